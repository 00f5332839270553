"""Single cells to numbers and times, as the batch reader would read them.

The batch reader takes a millisecond a call, however few the cells. So it is asked once about each
way of spelling a number, and once about each minute of a clock, and its answer is remembered.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.columns.clock import EPOCH_RANGE_S, Clock, read_clock
from drivestyle.logs.columns.match import load_columns
from drivestyle.logs.columns.reshape import sign_positions
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.vocabulary import units_of
from drivestyle.tables.dates import DAY_S

Sample = Mapping[str, Any]
"""One row of a log: its cells by their headers."""

MAX_REMEMBERED = 2000
CONTEXT_CELLS = 100
ONE_NUMBER = re.compile(r"\D*(\d[\d.,' ]*)(?:\D+2)?\D*")
SHAPE = str.maketrans("0123456789", "1" * 10)
SECONDS = re.compile(
    r"\d:\d\d:(\d\d(?:[.,]\d+|:\d{3})?)(?![\d:])|^(?:[^:]*\d{4}|\d+:)(\d\d(?:[.,]\d+)?)Z?$"
)


def as_text(cell: Any) -> str | None:
    """A cell as a file would hold it; None if it is blank."""
    return None if cell is None or cell != cell else str(cell).strip() or None


def text_table(samples: Sequence[Sample], headers: Sequence[str]) -> RawTable:
    """Samples as the table that the batch reader takes."""

    def column(at: int) -> pl.Series:
        return pl.Series([as_text(sample.get(headers[at])) for sample in samples], dtype=pl.String)

    return RawTable(list(headers), lambda positions, _: list(map(column, positions)))


def distinct(headers: Sequence[str]) -> list[str]:
    """Headers as a sample's keys. One that is repeated gains a space, which changes no meaning."""
    seen: dict[str, None] = {}
    for header in headers:
        while header in seen:
            header += " "
        seen[header] = None
    return list(seen)


def samples_in(raw: RawTable) -> Iterator[Sample]:
    """The rows of a table that the batch reader gave."""
    columns = raw.load(range(len(raw.headers)), range(len(raw.headers)))
    frame = pl.DataFrame(dict(zip(distinct(raw.headers), columns, strict=True)))
    return frame.iter_rows(named=True)


def _plain(cell: Any) -> float:
    number = float(cell)
    return number if math.isfinite(number) else math.nan


def _remember(memory: dict[Any, float], key: Any, value: float) -> None:
    if len(memory) >= MAX_REMEMBERED:
        memory.clear()
    memory[key] = value


class Numbers:
    """Reads the cells of one column. ``column`` gains a unit if the cells state one."""

    def __init__(self, signal: str, column: Column, opening: Sequence[Sample]) -> None:
        self.column, self._signal = column, signal
        cells = (as_text(sample.get(column.header)) for sample in opening)
        self._context = [cell for cell in cells if cell and ONE_NUMBER.fullmatch(cell)]
        del self._context[:-CONTEXT_CELLS]
        self._values: dict[str, float] = {}
        self._divisors: dict[str, float] = {}

    def __call__(self, cell: Any) -> float:
        """The number in a cell, or NaN."""
        if cell is None:
            return math.nan
        try:
            return _plain(cell)
        except (TypeError, ValueError, OverflowError):
            return self._spelt(str(cell)[:100])

    def _spelt(self, text: str) -> float:
        if not text:
            return math.nan
        if text in self._values:
            return self._values[text]
        found = ONE_NUMBER.fullmatch(text)
        digits = int(re.sub(r"\D", "", found[1])) if found else 0
        shape = text.translate(SHAPE)
        if digits and shape in self._divisors:
            return digits / self._divisors[shape]
        try:
            value = self._ask(text)
        except LogError:
            # "1,234" may be either of two numbers until another cell shows which.
            return math.nan
        if found and math.isfinite(value):
            self._context = [*self._context[-CONTEXT_CELLS:], text]
        if digits and math.isfinite(value) and value:
            _remember(self._divisors, shape, float(f"{digits / value:.12g}"))
            return digits / self._divisors[shape]
        _remember(self._values, text, value)
        return value

    def _ask(self, text: str) -> float:
        header, unit = self.column.header, self.column.unit
        raw = text_table([{header: cell} for cell in [*self._context, text]], [header])
        table = load_columns(raw, {self._signal: [replace(self.column, position=0)]})
        sign_positions(raw, table)
        (column,) = table.columns[self._signal]
        value = float(Channels(table).numbers(column)[-1])
        if unit is None:
            self.column = replace(self.column, unit=column.unit)
        return value * column.unit.size / unit.size if unit and column.unit else value


class Ticker:
    """Reads the clock that the batch reader chose for a log's opening rows."""

    def __init__(
        self, table: Table, clock: Clock, opening: Sequence[Sample], options: ReadOptions
    ) -> None:
        dates = table.filled("date")
        named = (c for c in table.filled("time") + dates if clock.origin.startswith(str(c)))
        self._column = column = next(named, None)
        self._rate_hz, self._count = options.rate_hz or math.nan, -1
        self._size: float | None = None
        self.headers: set[str] = set()
        if column is None:
            return
        self._columns = {"time": [replace(column, position=0)]}
        if dates and column not in dates:
            self._columns["date"] = [replace(dates[0], position=1)]
        self._headers = [found[0].header for found in self._columns.values()]
        self.headers = set(self._headers)
        self._numbers = Numbers("time", column, opening)
        self._unix = "Unix time" in clock.origin
        timed = np.flatnonzero(np.isfinite(clock.seconds))
        self._context = [opening[at] for at in timed.tolist()]
        self._latest = self._context[-1], float(clock.seconds[timed[-1]])
        self._minutes: dict[tuple[str, ...], float] = {}
        if any(word in clock.origin for word in (", in ", "Unix time", "spreadsheet")):
            numbers = np.array([self._numbers(row.get(column.header)) for row in self._context])
            sizes = [*(unit.size for unit in units_of("time", rare=True)), DAY_S]
            self._size = min(
                sizes, key=lambda size: np.nanmean(np.abs(numbers * size - clock.seconds[timed]))
            )

    def __call__(self, sample: Sample) -> float:
        """The time of the next sample in seconds, or NaN."""
        if self._column is None:
            self._count += 1
            return self._count / self._rate_hz
        cell = sample.get(self._column.header)
        if self._size is None:
            return self._stamped(sample, (as_text(cell) or "")[:100])
        seconds = self._numbers(cell) * self._size
        if self._unix and not EPOCH_RANGE_S[0] < seconds < EPOCH_RANGE_S[1]:
            return math.nan
        return round(seconds, 3) if self._size == DAY_S else seconds

    def _stamped(self, sample: Sample, text: str) -> float:
        seconds, key = 0.0, (text, "")
        if found := SECONDS.search(text):
            start, stop = found.span(found.lastindex or 1)
            seconds = float(text[start:stop].replace(",", ".").replace(":", "."))
            key = text[:start], text[stop:]
        if seconds >= 61 or not re.search(r"\d", text):
            # A stopwatch's hundredths, or a damaged stamp: only the batch reader can tell.
            return self._ask(sample) if seconds else math.nan
        minute = (*key, *(str(sample.get(day)) for day in self._headers[1:]))
        if minute not in self._minutes:
            _remember(self._minutes, minute, self._ask(sample) - seconds)
        return self._minutes[minute] + seconds

    def _ask(self, sample: Sample) -> float:
        """Count on from the last stamp asked about, which holds whichever way round dates are."""
        before, seconds = self._latest
        raw = text_table([*self._context, before, sample], self._headers)
        table = Table(self._columns, dict(enumerate(raw.load(range(len(self._headers)), ()))))
        try:
            read = read_clock(table, ReadOptions()).seconds
        except LogError:
            return math.nan
        seconds = round(seconds + float(read[-1] - read[-2]), 6)
        if math.isfinite(seconds):
            self._latest = sample, seconds
        return seconds
