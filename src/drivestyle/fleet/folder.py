"""The folder of results, as an earlier run left it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from drivestyle.files import (
    WRITTEN,
    Place,
    check_writable,
    outline,
    refuse_unlike,
    staged,
    writing_to,
)
from drivestyle.fleet.drivers import DRIVERS
from drivestyle.fleet.method import digest_of
from drivestyle.fleet.tables import EVENT, TRIPS
from drivestyle.logs import Source, find_sources
from drivestyle.report import DRIVER_PAGES, REPORT, REPORT_TITLE

SHEETS = ("trips.csv", "drivers.csv", "ranking.csv", "weeks.csv", "events.csv")
FILES = (*SHEETS, "windows.parquet", REPORT)


def store_folder(out: str) -> Path:
    """Where a run's store is kept: with its results or, if they are remote, in the user's cache."""
    return Place(out).cache_folder()


def stamps(out: str) -> list[str | None]:
    """Changes when any result in the folder is edited or removed."""
    results = [Place(out) / name for name in (*FILES, DRIVER_PAGES)]
    return [source.stamp() for source in find_sources(results)]


def check_replaceable(out: str) -> None:
    """Refuse, before any work is done, what writing the results would refuse after it."""
    folder = Place(out)
    # The store tries a local folder. One that holds results has taken files before.
    with writing_to(folder):
        is_new = folder.is_remote and not (folder / "trips.csv").exists()
    if is_new:
        check_writable(folder)
    for name, columns in {"trips": TRIPS, "drivers": DRIVERS, "events": ["trip", *EVENT]}.items():
        refuse_unlike(folder / f"{name}.csv", columns)


def without_results(sources: Sequence[Source], out: str) -> list[Source]:
    """Leave out the results, if their folder lies among the logs."""
    folder = str(place) if (place := Place(out)).is_remote else os.path.realpath(place)

    def is_result(label: str) -> bool:
        parent, name = os.path.split(label)
        if name.endswith(".html") and parent.endswith(DRIVER_PAGES):
            parent, name = parent.removesuffix(DRIVER_PAGES), REPORT
        return name in FILES and folder in (parent.rstrip("/"), os.path.realpath(parent))

    return [source for source in sources if not is_result(source.label)]


def sheet_digests(out: str) -> dict[str, str]:
    """A hash of each of the CSV files."""
    digests = {}
    for name in SHEETS:
        with writing_to(out), suppress(FileNotFoundError, IsADirectoryError):
            digests[name] = digest_of((Place(out) / name).read_bytes())
    return digests


def keep_edited(out: str, written: dict[str, str]) -> list[Place]:
    """Copy aside each CSV file that was edited since it was written, as to add labels."""
    kept = []
    for name, digest in sheet_digests(out).items() if written else ():
        if written.get(name, digest) != digest:
            kept.append(Place(out) / name.replace(".csv", f".edited-{digest[:6]}.csv"))
            with staged(out) as scratch:
                (scratch / kept[-1].name).write_bytes((Place(out) / name).read_bytes())
    return kept


def remove_pages(out: str) -> None:
    """Remove an earlier run's pages, which would contradict new tables beside them."""
    folder = Place(out)
    with staged(folder) as scratch:
        if (folder / DRIVER_PAGES / WRITTEN).exists():
            (scratch / DRIVER_PAGES).mkdir()
        if outline(folder / REPORT) == {REPORT_TITLE}:
            (folder / REPORT).remove()
