"""A log's bytes to verdicts: line by line if its format allows, or else once it is all there."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path, PurePath

from drivestyle.errors import LogError
from drivestyle.live.follow import NEW_FILE, Splitter
from drivestyle.live.lines import LineReader, samples_in
from drivestyle.live.verdict import Verdict
from drivestyle.live.watcher import Watcher
from drivestyle.logs.columns.match import tabulate
from drivestyle.logs.formats import (
    HEAD_BYTES,
    NMEA,
    format_of_rows,
    is_candump,
    read_tables,
    suffix_of,
)
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.sources.bag import BAG_FILE, bag_tables
from drivestyle.logs.sources.find import find_sources
from drivestyle.tables.limits import MAX_BYTES
from drivestyle.tables.text import damage_explained, read_whole

LINES_AT_A_TIME = 500
REPLAYED = (
    "This kind of log is read to its end, and then replayed. "
    "Only delimited text, JSON Lines, NMEA and candump lines are answered as they grow."
)


def comes_whole(start: bytes) -> bool:
    """Whether a log that starts so cannot be read line by line."""
    first, end, _ = start.lstrip(b"\xef\xbb\xbf \r\n").partition(b"\n")
    if first.startswith(b"{"):
        return len(first) > HEAD_BYTES // 2 or (bool(end) and first.strip() == b"{")
    return start.startswith(b"\x1f\x8b") or not (
        format_of_rows(start) or re.search(NMEA.sign, start) or is_candump(start)
    )


def verdicts_of(
    blocks: Iterable[bytes],
    watcher: Watcher,
    warn: Callable[[str], None],
    *,
    is_finished: bool = False,
) -> Iterator[Verdict]:
    """The verdicts of a log that comes in blocks of any size. The watcher is left open.

    Unless the log ``is_finished``, each block is answered before the next is asked for.
    """
    reader, splitter, start = LineReader(watcher, warn), Splitter(), b""
    for block in (blocks := iter(blocks)):
        if block == NEW_FILE:
            splitter = Splitter()
        if not reader.has_begun and len(start) < HEAD_BYTES and comes_whole(start := start + block):
            warn(REPLAYED)
            yield from _replayed(chain([start], blocks), watcher)
            return
        lines = splitter.lines(block)
        for first in range(0, len(lines), LINES_AT_A_TIME):
            reader.feed(lines[first : first + LINES_AT_A_TIME])
            yield from watcher.verdicts(all_due=False)
        yield from watcher.verdicts(all_due=not is_finished)
    reader.end(splitter.rest)
    yield from watcher.verdicts()


def _replayed(blocks: Iterable[bytes], watcher: Watcher) -> Iterator[Verdict]:
    whole = io.BytesIO()
    for block in blocks:
        if whole.write(block) and whole.tell() > MAX_BYTES:
            break
    size = whole.tell()
    whole.seek(0)
    with damage_explained():
        tables = read_tables(read_whole(whole, size), PurePath(), watcher.options)
    yield from replay(tables, watcher)


def bag_at(path: Path, options: ReadOptions) -> list[RawTable] | None:
    """The tables of a bag's folder or file, which may be too large to load; else None."""
    if not (path.is_dir() or (path.is_file() and BAG_FILE.search(path.name))):
        return None
    with damage_explained():
        names = ((log.files, log.files[0].name.name) for log in find_sources(path) if log.files)
        logs = [files for files, name in names if suffix_of(name) or BAG_FILE.search(name)]
        return bag_tables(logs[0], options) if len(logs) == 1 else None


def replay(tables: list[RawTable], watcher: Watcher) -> Iterator[Verdict]:
    """The verdicts of a log that was read whole."""
    faults = []
    for raw in tables:
        title = {"trip": raw.name} if raw.name and len(tables) > 1 else {}
        try:
            with damage_explained():
                tabulate(raw, watcher.options)
                samples = samples_in(raw)
        except LogError as error:
            faults.append(error)
            watcher.skip("tables that are no log")
            continue
        watcher.new_header(raw.text)
        for sample in samples:
            watcher.take({**title, **sample})
            yield from watcher.verdicts(all_due=False)
    yield from watcher.verdicts()
    if len(faults) == len(tables):
        raise faults[0]
