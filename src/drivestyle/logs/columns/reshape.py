"""Tables that are not one column a signal on one clock, brought to that shape."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.numbers import column_numbers
from drivestyle.logs.columns.table import Column, Columns, Shape, Table
from drivestyle.logs.raw_table import RawTable, with_unit
from drivestyle.logs.vocabulary import trailing_unit, unit_named
from drivestyle.tables.cells import as_names, sample_of
from drivestyle.tables.limits import MAX_COLUMNS
from drivestyle.tables.words import squash

MAX_OWN_CLOCK_S = 1.5
MAX_LOOPED_ROWS = 1000
"""Polars takes longer to plan a grouping than Python to group so few, as of a live window."""


def _unit_columns(columns: Columns) -> list[Column]:
    """A column named "unit" may be a unit of measure or a tracking unit."""
    vehicles = columns.get("vehicle", [])
    return columns.get("units") or [c for c in vehicles if squash(c.header) == "unit"]


def find_shape(raw: RawTable, columns: Columns) -> Shape:
    """Whether a table is long, or has a column that states the unit of its speeds."""
    units = next((column.position for column in _unit_columns(columns)), None)
    if "speed" not in columns and {"channel", "value"} <= columns.keys():
        return Shape(columns["channel"][0].position, columns["value"][0].position, units)
    if units is None or "speed" not in columns:
        return Shape()
    (stated,) = raw.load([units], [units])
    if not any(unit_named(text, "speed") for text in sample_of(as_names(stated), 10)):
        return Shape()
    bare = (c.position for c in columns["speed"] if not trailing_unit(c.header, "speed"))
    return Shape(units=units, speeds=frozenset(bare))


def reshaped(raw: RawTable, shape: Shape) -> RawTable:
    """Rows of some shape, with one column a signal."""
    if shape.channel is not None and shape.value is not None:
        keys = [shape.channel] if shape.units is None else [shape.channel, shape.units]
        return _widened(raw, keys, shape.value)
    return raw if shape.units is None else _with_units(raw, shape.units, shape.speeds)


def _with_units(raw: RawTable, units: int, speeds: frozenset[int]) -> RawTable:
    """Put the unit that a column states into the cells of the speeds."""
    suffix = raw.load([units], [units])[0].cast(pl.String)
    suffix = suffix.fill_null("") if suffix.has_nulls() else suffix

    def load(positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
        loaded = zip(positions, raw.load(positions, textual), strict=True)
        return [cells.cast(pl.String) + suffix if at in speeds else cells for at, cells in loaded]

    return replace(raw, load=load)


def _widened(raw: RawTable, keys: list[int], value: int) -> RawTable:
    """A long table, with a row for each reading, as one with a column for each channel."""
    *names, values = raw.load([*keys, value], keys)
    if values.is_empty():
        raise LogError("it has a header but no rows.")
    labels, rows = _channels([own if own.dtype == pl.String else own.cast(str) for own in names])
    blank = pl.Series([None], dtype=values.dtype)
    kept = [at for at in range(len(raw.headers)) if at not in (*keys, value)]

    def load(positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
        shared = [kept[at] for at in positions if at < len(kept)]
        as_text = {kept[at] for at in textual if at < len(kept)}
        loaded = iter(raw.load(shared, as_text) if shared else ())
        return [next(loaded) if at < len(kept) else channel(at - len(kept)) for at in positions]

    def channel(number: int) -> pl.Series:
        own = np.zeros(len(values), dtype=bool)
        own[rows[number]] = True
        return values.zip_with(pl.Series(own), blank)

    added = [with_unit(*label) for label in labels]
    return replace(raw, headers=[*(raw.headers[at] for at in kept), *added], load=load)


def _channels(names: list[pl.Series]) -> tuple[list[tuple[str, ...]], list[Any]]:
    """Each channel's name and unit, in order of appearance, and the rows of each."""
    if len(names[0]) <= MAX_LOOPED_ROWS:
        found: dict[tuple[str, ...], list[int]] = {}
        for row, label in enumerate(zip(*(own.to_list() for own in names), strict=True)):
            if label[0] is not None:
                found.setdefault(label, []).append(row)
        return list(found), list(found.values())
    frame = pl.DataFrame({str(at): cells for at, cells in enumerate(names)})
    groups = frame.lazy().with_row_index().group_by(frame.columns, maintain_order=True)
    table = groups.agg("index").drop_nulls("0").head(MAX_COLUMNS + 1).collect()
    return table.drop("index").rows(), [rows.to_numpy() for rows in table["index"]]


def keep_one_clock(table: Table) -> None:
    """Where each channel has a clock to its left, take the speed's, and what runs in step."""
    clocks = sorted(table.filled("time"), key=lambda column: column.position)
    speeds = table.filled("speed")
    if len(clocks) < 2 or not speeds or len({squash(clock.header) for clock in clocks}) > 1:
        return

    def clock_of(column: Column) -> Column:
        return next((c for c in clocks[::-1] if c.position < column.position), clocks[0])

    main = clock_of(speeds[0])
    try:
        times = {clock: column_numbers(table.cells[clock.position], clock) for clock in clocks}
    except LogError:
        return
    reach = MAX_OWN_CLOCK_S / (main.unit.size if main.unit else 1)
    apart = {c for c in clocks if (np.abs(times[c] - times[main]) > reach).mean() > 0.1}
    for signal, found in [*table.columns.items(), ("others", table.others)]:
        for column in [c for c in found if signal != "time" and clock_of(c) in apart]:
            found.remove(column)
            table.provenance.unused.setdefault(signal, f"{column} runs on another clock")
    table.columns["time"] = [main]
