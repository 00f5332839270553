"""Arguments and options that several commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drivestyle.errors import UsageError
from drivestyle.files import Address, Place

if TYPE_CHECKING:
    from drivestyle.logs import ReadOptions

LogsArgument = Annotated[
    list[str], typer.Argument(metavar="LOGS", help="Files, folders, globs or addresses.")
]


def out_option(what: str, metavar: str = "DIR") -> Any:
    """``--out``, as a ``Place``: a path, or an address such as ``s3://bucket/results``."""
    return typer.Option("--out", metavar=metavar, help=what, parser=Place)


OutFolder = Annotated[Place, out_option("The folder or address to write into.")]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", metavar="N", help="Processes to use on this machine.")
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's cluster."),
]
ThresholdOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Change an event threshold: harsh_braking=3.5."),
]
ModelOption = Annotated[str | None, typer.Option(metavar="FILE", help="A model from `train`.")]
VehicleTypeOption = Annotated[
    str | None, typer.Option(metavar="TYPE", help="Judge it as a van, truck or bus.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="SIGNAL=NAME", help="The column that holds a signal."),
]
UnitOption = Annotated[
    list[str] | None,
    typer.Option(
        "--unit", metavar="SIGNAL=UNIT", help="The unit of a signal whose header has none."
    ),
]
RateOption = Annotated[
    float | None,
    typer.Option("--rate", metavar="HZ", help="Rows a second, for logs with no clock."),
]
DbcOption = Annotated[
    Path | None,
    typer.Option("--dbc", metavar="FILE", help="The DBC file that describes a CAN log's frames."),
]
RosterOption = Annotated[
    Path | None,
    typer.Option(
        "--roster", metavar="FILE", help="A table of vehicle types, and who drove what when."
    ),
]
TimeZoneOption = Annotated[
    str | None,
    typer.Option("--time-zone", metavar="ZONE", help="The local time, for logs that are in UTC."),
]
MapOption = Annotated[
    str | None,
    typer.Option("--map", metavar="FILE", help="Take speed limits from an OpenStreetMap extract."),
]
ReferenceOption = Annotated[
    str | None,
    typer.Option(
        "--reference", metavar="FILE", help="Compare with your own driving, from `reference`."
    ),
]
DateOrderOption = Annotated[
    str | None,
    typer.Option(
        "--date-order", metavar="ORDER", help="dmy, mdy or ymd, for dates such as 04/07/2026."
    ),
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    """Split the values of a repeated ``--option NAME=VALUE``."""
    found = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f'{option} takes NAME=VALUE; got "{text}".')
        found[name.strip().lower().replace("-", "_")] = value.strip()
    return found


def as_options(**given: Address | None) -> str:
    """Options as they are typed, for a command to run next. An address loses any login.

    >>> as_options(model="model.json", map=None, time_zone="Europe/Berlin")
    '--model model.json --time-zone Europe/Berlin'
    """
    return " ".join(f"--{k.replace('_', '-')} {Place(v)}" for k, v in given.items() if v)


def read_options(
    column: list[str] | None,
    unit: list[str] | None,
    rate: float | None,
    dbc: Path | None = None,
    date_order: str | None = None,
    map_file: str | None = None,
    reference: str | None = None,
) -> "ReadOptions":
    """The options of every command that reads logs."""
    from drivestyle.logs import ReadOptions
    from drivestyle.roads import open_roads

    options = ReadOptions(pairs("--column", column), pairs("--unit", unit), rate, dbc, date_order)
    return replace(options, roads=open_roads(map_file, reference))
