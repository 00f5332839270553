"""``drivestyle reproduce mdassvm``."""

from pathlib import Path
from typing import Annotated

import typer

from drivestyle.cli._options import out_option
from drivestyle.files import Place

_DATA = (
    "Folder with liver.csv, ionosphere.csv, wine.csv and diabetes.csv, each with a header and a "
    'column named "class". Without it, only the synthetic set is run.'
)


def run(
    out: Annotated[Place, out_option("Folder for the tables and report.html.")],
    data: Annotated[Path | None, typer.Option(help=_DATA, exists=True, file_okay=False)] = None,
    runs: Annotated[
        int | None,
        typer.Option(min=2, help="Splits of each set. The paper: 100 synthetic, 10 UCI."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the splits.")] = 0,
) -> None:
    """Compare the SVM, PTSVM and our reconstruction of MDASSVM, and test the paper's claims."""
    from drivestyle.cli._terminal import printable, progress_bar, show_table, warn
    from drivestyle.experiments.mdassvm import CAVEAT, reproduce

    if data is None:
        warn("Running the synthetic set only. Pass --data FOLDER for the four UCI sets.")
    with progress_bar("Fitting") as progress:
        tables = reproduce(data, out, runs=runs, seed=seed, progress=progress)
    print(CAVEAT)
    for name in ("summary", "claims"):
        print()
        show_table(tables[name], digits=1)
    print(printable(f"\nWrote {out / 'report.html'}"))
