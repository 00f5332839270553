"""The folder of results, as an earlier run left it."""

import os
from collections.abc import Sequence
from pathlib import Path

from drivestyle.files import EDITED, Place, check_writable, refuse_foreign, writing_to
from drivestyle.fleet.drivers import DRIVERS, WEEKS
from drivestyle.fleet.tables import EVENT, TRIPS
from drivestyle.logs import Source, find_sources
from drivestyle.report import DRIVER_PAGES, REPORT, REPORT_TITLE

RECORD = ".drivestyle-analyze.json"
SHEETS = {
    "trips.csv": TRIPS,
    "drivers.csv": DRIVERS,
    "ranking.csv": DRIVERS,
    "weeks.csv": WEEKS,
    "events.csv": ("trip", *EVENT),
}
WORKBOOK = "results.xlsx"
GEOJSON = "hard_places.geojson"
TABLES = [*SHEETS, "groups.csv", "changes.csv", "hard_places.csv"]
FILES = (
    *TABLES,
    *(n.replace(".csv", ".parquet") for n in TABLES),
    "windows.parquet",
    WORKBOOK,
    GEOJSON,
    REPORT,
)


def store_folder(out: str) -> Path:
    """Where a run's store is kept: with its results or, if they are remote, in the user's cache."""
    return Place(out).cache_folder()


def stamps(out: str) -> list[str | None]:
    """Changes when any result in the folder is edited or removed."""
    results = [Place(out) / name for name in (*FILES, DRIVER_PAGES)]
    return [source.stamp() for source in find_sources(results)]


def check_replaceable(out: str, *, report: bool) -> None:
    """Refuse, before any work is done, what writing the results would refuse after it."""
    folder = Place(out)
    # The store tries a local folder. One that holds results has taken files before.
    with writing_to(folder):
        is_new = folder.is_remote and not (folder / "trips.csv").exists()
    if is_new:
        check_writable(folder)
    refuse_foreign(folder, RECORD, {**SHEETS, REPORT: [REPORT_TITLE]} if report else SHEETS)


def without_results(sources: Sequence[Source], out: str) -> list[Source]:
    """Leave out the results, if their folder lies among the logs."""
    folder = str(place) if (place := Place(out)).is_remote else os.path.realpath(place)

    def is_result(label: str) -> bool:
        parent, name = os.path.split(label)
        if name.endswith(".html") and parent.endswith(DRIVER_PAGES):
            parent, name = parent.removesuffix(DRIVER_PAGES), REPORT
        name = EDITED.sub("", name) if ".edited-" in name else name
        return name in FILES and folder in (parent.rstrip("/"), os.path.realpath(parent))

    return [source for source in sources if not is_result(source.label)]
