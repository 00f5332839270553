"""JSON: one record a line, lists of records, GeoJSON, and the OwnTracks Recorder's files."""

import json
import re
from codecs import BOM_UTF8
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.formats.json_tracks import Record, Track, cells_of, find_tracks
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.vocabulary import signals_in
from drivestyle.tables.limits import MAX_COLUMNS
from drivestyle.tables.text import damage_explained

TWO_LINES = re.compile(rb"(?:[^\r\n{\[]*+[\r\n]++)?\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
SAMPLE_BYTES = 4096
MAX_POLARS_DEPTH = 50
OWNTRACKS_TYPE = "_type"
NO_FIXES = ("waypoint", "transition", "lwt", "beacon", "card", "cmd", "status", "steps")
"""Its other records, of which a region has a place and a time as a fix does."""


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The table of a JSON or JSON Lines file."""
    text = text.removeprefix(BOM_UTF8).strip()
    with damage_explained(ValueError, RecursionError):
        if not TWO_LINES.match(text):
            return _tables(json.loads(text))
        with suppress(pl.exceptions.PolarsError):
            if _depth(text) <= MAX_POLARS_DEPTH:
                fields = _fields(text)
                if not any(map(_holds_rows, fields.values())):
                    rows = pl.read_ndjson(text, schema=fields)
                    if OWNTRACKS_TYPE in fields and "tst" in fields:
                        rows = rows.filter(
                            ~pl.col(OWNTRACKS_TYPE).cast(pl.String).fill_null("").is_in(NO_FIXES)
                        )
                    return [RawTable.of(rows)]
        return _line_by_line(text)


def read_recorder(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The fixes in a file of the OwnTracks Recorder, whose lines end with a record."""
    return read(re.sub(rb"(?m)^[^{\n]*", b"", text), options)


def _holds_rows(kind: Any) -> bool:
    """Whether each line may hold a track or a GeoJSON geometry, which Polars would pass over."""
    if isinstance(kind, pl.Struct):
        return any(f.name == "coordinates" or _holds_rows(f.dtype) for f in kind.fields)
    inner = kind.inner if isinstance(kind, pl.List) else None
    return isinstance(inner, pl.Struct) and "time" in signals_in(f.name for f in inner.fields)


def _depth(text: bytes) -> int:
    """Polars follows nesting by recursion, and would take the process down with it."""
    cells = np.frombuffer(text, np.uint8)
    deepest = level = 0
    for start in range(0, len(cells), 1 << 18):
        folded = cells[start : start + (1 << 18)] | 0x20
        opens = folded == ord("{")
        levels = level + np.cumsum(np.where(opens[opens | (folded == ord("}"))], 1, -1))
        deepest, level = max(deepest, levels.max(initial=0)), levels[-1] if len(levels) else level
    return deepest


def _fields(text: bytes) -> pl.Schema:
    """The fields of lines from all through a file. A later line of another type fails the read."""
    lines = []
    for at in range(0, len(text), max(len(text) // 100, SAMPLE_BYTES)):
        start = text.rfind(b"\n", 0, at) + 1
        lines.append(text[start : text.find(b"\n", at + SAMPLE_BYTES) + 1 or len(text)].rstrip())
    fields = pl.read_ndjson(b"\n".join(lines), infer_schema_length=None).schema
    return pl.Schema({name: _widened(kind) for name, kind in fields.items()})


def _widened(kind: Any) -> Any:
    """Polars would cut a later 12.5 down to a whole number, and drop what follows nulls."""
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: _widened(field.dtype) for field in kind.fields})
    return pl.Float64 if kind.is_integer() else pl.String if kind == pl.Null else kind


def _line_by_line(text: bytes) -> list[RawTable]:
    """The slower way, which takes Python's NaN and passes over a line that is cut short."""
    lines, records = [line for line in text.splitlines() if line.strip()], []
    for line in lines:
        with suppress(ValueError):
            records.append(json.loads(line))
    if (lost := len(lines) - len(records)) > 2 + 0.1 * len(lines):
        raise LogError(f"{lost:,} of its {len(lines):,} lines are not JSON.")
    tables = _tables(records)
    for table in tables:
        table.provenance.repaired(lost, "lines that are not JSON left out")
    return tables


def _tables(document: Any) -> list[RawTable]:
    return [
        RawTable.failed(name, track.fault)
        if track.fault
        else _with_owners(_from_records(track.records), name, track)
        for name, track in find_tracks(document)
    ]


def _with_owners(table: RawTable, name: str | None, track: Track) -> RawTable:
    """What the records around a track say of its owners, as further columns."""
    named = signals_in(header for header in table.headers if header != "id")
    added = {signal: owner for signal, owner in track.owners.items() if signal not in named}
    own, owners = len(table.headers), list(added.values())

    def column(at: int) -> pl.Series:
        if at < own:
            return table.load([at], ())[0]
        return pl.repeat(owners[at - own], len(track.records), eager=True)

    return RawTable([*table.headers, *added], lambda wanted, _: list(map(column, wanted)), name)


def _from_records(records: list[Record]) -> RawTable:
    columns: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    for row, record in enumerate(records):
        if "tst" in record and record.get(OWNTRACKS_TYPE) in NO_FIXES:
            continue
        for header, value in cells_of(record).items():
            rows, values = columns[header]
            rows.append(row)
            values.append(value)
        if len(columns) > MAX_COLUMNS:
            raise LogError(f"it has over {MAX_COLUMNS:,} columns.")
    headers = list(columns)

    def column(at: int) -> pl.Series:
        rows, values = columns[headers[at]]
        text = [None if value is None else str(value) for value in values]
        return (
            pl.Series(dtype=pl.String)
            .clear(len(records))
            .scatter(rows, pl.Series(text, dtype=pl.String))
        )

    return RawTable(headers, lambda positions, _: list(map(column, positions)))
