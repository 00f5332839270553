"""``drivestyle reproduce ffmlla``."""

from typing import Annotated

import typer

from drivestyle.cli import compare


def run(
    out: compare.Out,
    datasets: Annotated[
        list[str] | None,
        typer.Argument(help=f"{compare.DATASETS_HELP} By default, generated sets."),
    ] = None,
    folds: compare.Folds = 5,
    repeats: compare.Repeats = 1,
    standard_split: compare.Standard = False,
    seed: compare.Seed = 0,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="Fits at once. By default 1, or up to 4 on the generated sets."),
    ] = None,
) -> None:
    """Compare our reconstruction of FF-MLLA with its multi-label rivals."""
    from drivestyle.cli._terminal import progress_bar, show_table
    from drivestyle.experiments.ffmlla import RECONSTRUCTION, reproduce
    from drivestyle.workers import cores

    # A user's data set may fit in memory only once.
    jobs = jobs or (1 if datasets else cores())
    protocol = compare.checked_protocol(folds, repeats, standard_split, "auto", seed)
    with progress_bar("Fitting") as progress:
        study, tables = reproduce(datasets or [], out, protocol, n_jobs=jobs, progress=progress)
    print(RECONSTRUCTION)
    if "published" in tables:
        show_table(tables["published"], digits=4)
    compare.finish(study, out)
