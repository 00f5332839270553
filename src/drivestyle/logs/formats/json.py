"""JSON: one record a line, an array of records, or GeoJSON points as enviroCar writes them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress, zip_longest
from typing import Any

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import NotALogError, RawTable, with_unit
from drivestyle.logs.vocabulary import signals_in
from drivestyle.tables.limits import MAX_COLUMNS
from drivestyle.tables.text import damage_explained

TWO_LINES = re.compile(rb"(?:[^\r\n{\[]*+[\r\n]++)?\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
SAMPLE_BYTES = 4096
MAX_POLARS_DEPTH = 50
Records = list[dict[str, Any]]


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The table of a JSON or JSON Lines file."""
    text = text.removeprefix(b"\xef\xbb\xbf").strip()
    with damage_explained(ValueError, RecursionError):
        if not TWO_LINES.match(text):
            return _tables(json.loads(text))
        with suppress(pl.exceptions.PolarsError):
            if _depth(text) <= MAX_POLARS_DEPTH:
                return [RawTable.of(pl.read_ndjson(text, schema=_fields(text)))]
        return _line_by_line(text)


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
    """The longest list of records in a document, and any others with the same fields."""
    lists = dict(_lists(document, ()))
    if not lists:
        raise NotALogError("it is not a log: its JSON holds no list of records")
    fields = max(lists.values(), key=len)[0].keys()
    alike = {path: records for path, records in lists.items() if records[0].keys() == fields}
    telling = [len(set(keys)) > 1 for keys in zip_longest(*alike)]
    return [
        replace(_from_records(records), name="/".join(compress(path, telling)) or None)
        for path, records in alike.items()
    ]


def _lists(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Records]]:
    """Each list of records, with the keys that lead to it."""
    match node:
        case dict():
            columns = {k: v for k, v in node.items() if type(v) is list and _are_cells(v)}
            if _is_log(columns) and len(set(map(len, columns.values()))) == 1:
                rows = zip(*columns.values(), strict=True)
                yield path, [dict(zip(columns, row, strict=True)) for row in rows]
            for key, value in node.items():
                yield from _lists(value, (*path, key))
        case list() if records := [item for item in node if type(item) is dict]:
            if not any(_is_log(rows[0]) for _, rows in _lists(records[0], ())):
                yield path, records
                return
            # Each record is a vehicle or a trip, and holds its own rows.
            for number, record in enumerate(records, start=1):
                yield from _lists(record, (*path, str(number)))


def _is_log(names: Iterable[str]) -> bool:
    signals = signals_in(names)
    return "time" in signals and bool(signals & {"speed", "latitude"})


def _are_cells(values: list[Any]) -> bool:
    return bool(values) and not isinstance(values[0], dict | list)


def cells_of(record: dict[str, Any]) -> dict[str, Any]:
    """One record's values by their headers. Nested ones are named ``outer.inner``."""
    cells = {}

    def add(prefix: str, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            if type(value) is dict:
                if "value" not in value:
                    add(prefix if name == "phenomenons" else f"{prefix}{name}.", value)
                    continue
                name, value = with_unit(name, str(value.get("unit") or "")), value["value"]
            cells[prefix + name] = value

    match record:
        case {"geometry": {"coordinates": [east, north, *_]}, "properties": dict(fields)}:
            add("", {"longitude": east, "latitude": north, **fields})
        case _:
            add("", record)
    return cells


def _from_records(records: Records) -> RawTable:
    columns: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    for row, record in enumerate(records):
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
