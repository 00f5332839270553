"""``drivestyle reproduce selection``."""

from pathlib import Path
from typing import Annotated

import typer

from drivestyle.cli._options import out_option
from drivestyle.files import Place


def run(
    out: Annotated[Place, out_option("Folder for the tables and report.html.")],
    datasets: Annotated[
        list[Path] | None,
        typer.Argument(help="ARFF files with the class last. By default, five built-in sets."),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, help="Folds held out from the searches.")] = 3,
    seconds: Annotated[float, typer.Option(min=0.001, help="Time limit of one search.")] = 20,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds sets and folds.")] = 0,
) -> None:
    """Compare feature-selection searches and criteria on accuracy, time and carry-over."""
    from drivestyle.cli._terminal import printable, progress_bar, show_table
    from drivestyle.experiments.selection import reproduce
    from drivestyle.experiments.selection.page import for_reading

    with progress_bar("Selecting") as progress:
        tables = reproduce(
            datasets or [], out, folds=folds, seconds=seconds, seed=seed, progress=progress
        )
    print("Criteria, under best-first search (balanced accuracy on held-out rows)")
    show_table(for_reading(tables["criteria"]))
    print("\nPoints that each classifier gains over using all features")
    show_table(tables["carry_over"], digits=1)
    print("\nSearches")
    show_table(for_reading(tables["searches"]))
    print(printable(f"\nWrote {out / 'report.html'}"))
