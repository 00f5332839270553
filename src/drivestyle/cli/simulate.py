"""``drivestyle simulate``."""

from typing import Annotated

import typer

from drivestyle.cli._options import out_option
from drivestyle.files import Place


def run(
    out: Annotated[Place, out_option("Folder for logs/ and labels.csv.")],
    drivers: Annotated[int, typer.Option(help="Cautious, normal and aggressive in turn.")] = 20,
    runs: Annotated[int, typer.Option(help="How often each driver drives each scene.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same study.")] = 0,
    vehicle: Annotated[
        str, typer.Option(metavar="car|van", help="The van has little power.")
    ] = "car",
) -> None:
    """Write a simulated driving study: logs and their true styles."""
    from drivestyle.cli._terminal import printable
    from drivestyle.simulate import study_parts, write_parts

    written = write_parts(study_parts(drivers, runs, seed, vehicle), out)
    print(
        printable(
            f"This data is simulated (seed {seed}): no person drove it.\n"
            f"Drivers: {drivers}\n"
            f"Recordings: {written.labels.height}, in {out / 'logs'}\n"
            f"Void (left the road, not written): {written.void}\n"
            f"True styles: {out / 'labels.csv'}"
        )
    )
