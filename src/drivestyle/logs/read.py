"""One source to its trips."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO

from drivestyle.errors import LogError
from drivestyle.logs.clean.trips import Omission, Owned, assemble_trips
from drivestyle.logs.columns.dialect import Dialect
from drivestyle.logs.columns.match import tabulate
from drivestyle.logs.formats import (
    DELIMITED,
    UNREAD_SUFFIXES,
    format_of_rows,
    phone,
    read_tables,
    suffix_of,
)
from drivestyle.logs.formats.csv import Section
from drivestyle.logs.formats.csv_batch import load_together
from drivestyle.logs.large.partition import is_large
from drivestyle.logs.large.spill import Part
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import NotALogError, RawTable
from drivestyle.logs.sources.bag import bag_tables
from drivestyle.logs.sources.file import File
from drivestyle.logs.sources.find import Source
from drivestyle.tables.limits import MAX_BYTES, MAX_LINE_BYTES
from drivestyle.tables.text import blocks, damage_explained, read_whole
from drivestyle.trip import Trip

SMALL_BYTES, BYTES_AT_ONCE, FILES_AT_ONCE = 500_000, 2_500_000, 64


def opened_together(sources: Iterable[Source], options: ReadOptions) -> Iterator[Source]:
    """Each source in turn. Small tables are opened ahead, so that their rows are parsed at once."""
    ahead: list[Source] = []
    room = BYTES_AT_ONCE
    for source in sources:
        ahead.append(source := _opened(source, options) if _is_small_table(source) else source)
        tables = source.content if isinstance(source.content, tuple) else ()
        sizes = [raw.load.stop for raw in tables if isinstance(raw.load, Section)]
        # What is not plain text has been parsed already, and its size is not known.
        room -= sum(sizes) if len(sizes) == len(tables) else BYTES_AT_ONCE
        if room <= 0 or len(ahead) == FILES_AT_ONCE or isinstance(source.content, File):
            yield from _sharing(ahead)
            ahead, room = [], BYTES_AT_ONCE
    yield from _sharing(ahead)


def _is_small_table(source: Source) -> bool:
    if not isinstance(file := source.content, File) or is_large(source):
        return False
    return suffix_of(file.name) in DELIMITED.suffixes and 0 < file.stored_bytes() < SMALL_BYTES


def _opened(source: Source, options: ReadOptions) -> Source:
    try:
        with damage_explained():
            return replace(source, content=tuple(_raw_tables(source, options)))
    except LogError as error:
        return replace(source, content=error.with_traceback(None))


def _sharing(sources: list[Source]) -> list[Source]:
    load_together(raw for one in sources if isinstance(one.content, tuple) for raw in one.content)
    return sources


def source_trips(source: Source, options: ReadOptions) -> Iterator[Trip | Omission]:
    """Read a source whole, and build its trips one by one."""
    if isinstance(source.content, list):
        yield from (_as_if_read(trip, options) for trip in source.content)
        return
    if isinstance(source.content, Part):
        yield from _part_trips(source.content, source, options)
        return
    try:
        with damage_explained():
            tables = _raw_tables(source, options)
    except LogError as error:
        yield Omission(source.name, error.with_traceback(None))
        return
    logs = []
    for raw in tables:
        try:
            with damage_explained():
                logs.append((raw.name, tabulate(raw, options)))
        except LogError as error:
            yield Omission(raw.name or source.name, error.with_traceback(None))
    del tables, raw
    seen: Counter[str | None] = Counter()
    taken: set[str] = set()
    for sheet, table in logs:
        seen[sheet] += 1
        # Tracks may share a name, or have none.
        sheet = f"{sheet or 'track'}{f' ({seen[sheet]})' if seen[sheet] > 1 else ''}"
        own = replace(source, name=f"{source.name}/{sheet}") if len(logs) > 1 else source
        try:
            trips = assemble_trips(table, Dialect.infer(table, options).clock, own, options)
            yield from _named_apart(trips, own.name, taken) if len(logs) > 1 else trips
        except LogError as error:
            yield Omission(own.name, error.with_traceback(None))


def _as_if_read(trip: Trip, options: ReadOptions) -> Trip | Omission:
    """A trip that was read before, as its log would give it now, or why it cannot be."""
    late = [name for name in ("columns", "units", "rate_hz") if getattr(options, name)]
    if options.other_signals and not trip.others_read and trip.provenance.unused_columns():
        cause = "its other columns are needed. Read it with read_trips(..., other_signals=True)."
        return Omission(trip.name, LogError(cause))
    if late:
        cause = f"it has been read already. Give {' and '.join(late)} to read_trips instead."
        return Omission(trip.name, LogError(cause))
    return replace(
        trip,
        start_time=trip.start_time or trip.possible_starts.get(options.date_order or ""),
        provenance=trip.provenance.copy(),
        others=trip.others if options.other_signals else {},
        others_read=options.other_signals,
    )


def _named_apart(
    trips: Iterator[Trip | Omission], table: str, taken: set[str]
) -> Iterator[Trip | Omission]:
    """Each table may number its trips from 1. A name that an earlier one has takes its table's."""
    names = []
    for trip in trips:
        if isinstance(trip, Trip):
            if trip.name in taken or trip.name.rpartition("#")[0] in taken:
                trip = replace(trip, name=f"{table}/{trip.name}")
            names.append(trip.name)
        yield trip
    taken.update(names)


def _part_trips(part: Part, source: Source, options: ReadOptions) -> Iterator[Trip | Omission]:
    """The trips of a part of a large file, under the dialect of the whole."""
    owned = None
    try:
        with damage_explained():
            table, owned = part.read()
        yield from assemble_trips(table, part.file.dialect.clock, source, options, owned)
    except LogError as error:
        yield Omission(_names_of(owned) if owned else source.name, error.with_traceback(None))


def _names_of(owned: Owned) -> str:
    """Which trips of a large file a fault has cost."""
    return owned[0][0] + (f" and {len(owned) - 1:,} more" if len(owned) > 1 else "")


def _raw_tables(source: Source, options: ReadOptions) -> list[RawTable]:
    content = source.content
    if isinstance(content, LogError):
        raise content
    if isinstance(content, tuple):
        return list(content)
    if tables := bag_tables(source.files, options):
        return tables
    if isinstance(content, dict):
        parts = {name: partial(_first_table, file, options) for name, file in content.items()}
        return [phone.read(parts, options)]
    if not isinstance(content, File):
        return [RawTable.of(content)]
    _refuse_by_name(content, source.asked_for)
    return _file_tables(content, options)


def _refuse_by_name(file: File, asked_for: bool) -> None:
    if file.is_local and not file.member and os.path.isdir(file.address):  # noqa: PTH112
        os.listdir(file.address)  # noqa: PTH208 - it raises if the folder is closed to us
        raise LogError("the folder is empty.")
    ending = file.name.suffix.lower()
    if ending == ".dbc":
        raise NotALogError("it is a DBC file, not a log. Give it with --dbc, beside a CAN log")
    if ending in UNREAD_SUFFIXES.split():
        raise LogError(f"{ending} logs are not read. Export it as CSV or GPX.")
    if not (asked_for or suffix_of(file.name)):
        raise NotALogError("its name does not end as a log's does")
    if ending == ".zip":
        if file.member:
            raise LogError("it is an archive inside an archive. Unpack the outer one.")
        file.archive()
        raise NotALogError("the archive is empty")


def _file_tables(file: File, options: ReadOptions) -> list[RawTable]:
    with damage_explained():
        with file.open() as stream:
            size, name = file.stored_bytes(), file.name
            if size > MAX_LINE_BYTES or name.suffix.lower() == ".gz":
                _refuse_endless_line(stream, size)
            content = read_whole(stream, size)
        if content.startswith(b"SQLite"):
            file.refuse_unsaved_rows()
        return read_tables(content, name, options)


def _refuse_endless_line(stream: IO[bytes], size: int) -> None:
    """The start of a table shows this, so the rest need not be loaded."""
    start = next(blocks(stream, size, 2 * MAX_LINE_BYTES, MAX_BYTES), b"").rstrip(b"\0")
    stream.seek(0)
    if len(start) - max(start.rfind(b"\n"), start.rfind(b"\r")) <= MAX_LINE_BYTES:
        return
    # Binary formats are told by their bytes, and text formats also in UTF-16.
    narrowed = start.replace(b"\0", b"").lstrip(b"\xff\xfe")
    if format_of_rows(start) is format_of_rows(narrowed) is DELIMITED:
        raise LogError(f"it has a line of over {MAX_LINE_BYTES:,} bytes.")


def _first_table(file: File, options: ReadOptions) -> RawTable:
    return _file_tables(file, options)[0]
