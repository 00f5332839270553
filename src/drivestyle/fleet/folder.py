"""The folder of results, as an earlier run left it."""

import json
import os
import re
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
DIGESTS = ".drivestyle-tables"
"""Holds hashes of the CSV files as they were written. Unlike the store, it stays with them."""
EDITED = re.compile(r"\.edited-[0-9a-f]{6}(?=\.csv$)")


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
        name = EDITED.sub("", name) if ".edited-" in name else name
        return name in FILES and folder in (parent.rstrip("/"), os.path.realpath(parent))

    return [source for source in sources if not is_result(source.label)]


def keep_edited(out: str, new: Path) -> list[Place]:
    """Copy aside each CSV file that was edited since it was written, as to add labels.

    The hashes of those in the folder ``new``, which are about to replace them, are put beside them.
    """
    folder, written, kept, digests = Place(out), {}, [], {}
    with suppress(FileNotFoundError, ValueError, TypeError):
        written = dict(json.loads((folder / DIGESTS).read_bytes()))
    for name in SHEETS:
        digests[name] = digest_of((new / name).read_bytes())
        with suppress(FileNotFoundError, IsADirectoryError):
            digest = digest_of(content := (folder / name).read_bytes())
            if digest in str(written.get(name, digest)):
                # A run that is killed may replace the hashes and not the table.
                digests[name] += f" {digest}"
            else:
                kept.append(folder / name.replace(".csv", f".edited-{digest[:6]}.csv"))
                with staged(out) as scratch:
                    (scratch / kept[-1].name).write_bytes(content)
    (new / DIGESTS).write_text(json.dumps(digests))
    return kept


def remove_pages(out: str) -> None:
    """Remove an earlier run's pages, which would contradict new tables beside them."""
    folder = Place(out)
    with staged(folder) as scratch:
        if (folder / DRIVER_PAGES / WRITTEN).exists():
            (scratch / DRIVER_PAGES).mkdir()
        if outline(folder / REPORT) == {REPORT_TITLE}:
            (folder / REPORT).remove()
