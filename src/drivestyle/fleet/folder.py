"""The folder of results, as an earlier run left it."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from drivestyle.errors import UsageError
from drivestyle.files import is_remote, outline
from drivestyle.fleet.drivers import DRIVERS
from drivestyle.fleet.method import digest_of
from drivestyle.fleet.tables import EVENT, TRIPS
from drivestyle.logs import Source, find_sources
from drivestyle.report import DRIVER_PAGES, DRIVER_TITLE, REPORT, REPORT_TITLE

SHEETS = ("trips.csv", "drivers.csv", "ranking.csv", "weeks.csv", "events.csv")
FILES = (*SHEETS, "windows.parquet", REPORT)


def store_folder(out: str) -> Path:
    """Where a run's store is kept: with its results or, if they are remote, in the user's cache."""
    if not is_remote(out):
        return Path(out)
    from platformdirs import user_cache_path

    return user_cache_path("drivestyle") / digest_of(out.rstrip("/"))


def stamps(out: str) -> list[str | None]:
    """Changes when any result in the folder is edited or removed."""
    results = [f"{out.rstrip('/')}/{name}" for name in (*FILES, DRIVER_PAGES)]
    return [source.stamp() for source in find_sources(results)]


def check_replaceable(out: str) -> None:
    """Refuse, before any work is done, to write over tables that are not earlier results."""
    for name, schema in {"trips": TRIPS, "drivers": DRIVERS, "events": EVENT}.items():
        found = outline(path := f"{out.rstrip('/')}/{name}.csv")
        if found and len(found & schema.keys()) < 4:
            raise UsageError(f"{path} exists and is not an earlier result. Choose another --out.")


def without_results(sources: Sequence[Source], out: str) -> list[Source]:
    """Leave out the results, if their folder lies among the logs."""
    folder = out.rstrip("/") if is_remote(out) else os.path.realpath(out)

    def is_result(label: str) -> bool:
        parent, name = os.path.split(label)
        if name.endswith(".html") and parent.endswith(DRIVER_PAGES):
            parent, name = parent.removesuffix(DRIVER_PAGES), REPORT
        return name in FILES and folder in (parent.rstrip("/"), os.path.realpath(parent))

    return [source for source in sources if not is_result(source.label)]


def sheet_digests(out: str) -> dict[str, str]:
    """A hash of each of the local CSV files."""
    paths = [Path(out, name) for name in SHEETS]
    return {path.name: digest_of(path.read_bytes()) for path in paths if path.is_file()}


def keep_edited(out: str, written: dict[str, str]) -> list[Path]:
    """Copy aside each CSV file that was edited since it was written, as to add labels."""
    kept = []
    for name, digest in sheet_digests(out).items():
        if written.get(name, digest) != digest:
            kept.append(Path(out, name).with_suffix(f".edited-{digest[:6]}.csv"))
            shutil.copy2(Path(out, name), kept[-1])
    return kept


def remove_pages(out: str) -> None:
    """Remove an earlier run's pages, which would contradict new tables beside them."""
    pages = dict.fromkeys(Path(out, DRIVER_PAGES).glob("*.html"), DRIVER_TITLE)
    for page, title in (pages | {Path(out, REPORT): REPORT_TITLE}).items():
        if outline(page) == {title}:
            page.unlink()
    with suppress(OSError):
        Path(out, DRIVER_PAGES).rmdir()
