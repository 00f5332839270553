"""The last minutes of a trip's rows, and the trip that the cleaning makes of them."""

from collections import defaultdict
from itertools import groupby
from operator import attrgetter

import numpy as np
import polars as pl

from drivestyle.live.extension import Extension
from drivestyle.live.history import History
from drivestyle.live.samples import Block, Row, SampleReader
from drivestyle.logs.clean.resample import Readings
from drivestyle.logs.clean.speed import COARSE_RATE_HZ
from drivestyle.logs.clean.trips import Omission, assemble_trips
from drivestyle.logs.columns.clock import EPOCH, ClockFormat, ClockKind
from drivestyle.logs.columns.match import holding_names
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources.find import Source
from drivestyle.trip import Floats, Trip

MAX_WAITING_ROWS = 250
"""Rows are read in blocks. More would hold up the answer for the window that they complete."""
SOURCE = Source(None, "", "")
TIME = Column(-1, "time", None)
CLOCK = ClockFormat(ClockKind.DURATIONS, TIME, zero=EPOCH)


class Buffer:
    """Rows in time order, from ``start_s`` to ``end_s``. ``reader`` is that of the latest."""

    def __init__(self, reader: SampleReader) -> None:
        self.reader, self.start_s, self.end_s = reader, 0.0, 0.0
        self._times: Floats = np.empty(0)
        self._cells: Block = {}
        self._waiting: list[Row] = []
        self._is_sorted = True
        self._histories: defaultdict[str, History] = defaultdict(History)
        self._extension: Extension | None = None

    def __len__(self) -> int:
        return len(self._times) + len(self._waiting)

    def numbers_per_s(self) -> float:
        """How densely the rows are filled. The work of cleaning them grows with it."""
        self._read_waiting()
        width = 1 + sum(cells.dtype != object for cells in self._cells.values())
        return len(self) * width / max(self.end_s - self.start_s, 1)

    def add(self, row: Row) -> None:
        """Take a row."""
        self.reader = row.reader
        if row.time_s >= self.start_s:
            self._waiting.append(row)
            if row.time_s >= self.end_s:
                self.end_s = row.time_s
            else:
                self._is_sorted = False
            if len(self._waiting) >= MAX_WAITING_ROWS:
                self._read_waiting()

    def holds(self, time_s: float, row: Row) -> bool:
        """Whether the same readings are already there at a time, as when a block is sent twice."""
        self._read_waiting()
        rows = np.arange(*np.searchsorted(self._times, [time_s, np.nextafter(time_s, np.inf)]))
        if row.reader is not self.reader or not len(rows):
            return False
        for header, (value,) in row.reader.read([row.sample]).items():
            if (cells := self._cells.get(header)) is not None and cells.dtype != object:
                rows = rows[np.isnan(cells[rows]) if np.isnan(value) else cells[rows] == value]
        return bool(len(rows))

    def forget(self, before_s: float) -> None:
        """Drop the rows before a time."""
        if before_s > self.start_s:
            self._read_waiting()
            self.start_s, self.end_s = before_s, max(self.end_s, before_s)
            self._keep(slice(self._times.searchsorted(before_s), None))

    def restart(self, after_s: float) -> None:
        """Keep the rows from a time on, and count from there."""
        self.forget(after_s)
        self._histories.clear()
        self._extension = None
        self._times = np.round(self._times - after_s, 6)
        self.start_s, self.end_s = 0.0, round(self.end_s - after_s, 6)

    def cleaned(self, options: ReadOptions) -> list[tuple[float, Trip]]:
        """Each trip that the rows make, and the time at which it starts.

        Raises
        ------
        LogError
            If the rows cannot be read as a log.
        """
        self._read_waiting()
        self._extension = None
        found = list(assemble_trips(self._table(), CLOCK, SOURCE, options))
        if isinstance(found[-1], Omission):
            raise found[-1].cause
        return [
            (((trip.start_time or EPOCH) - EPOCH).total_seconds(), trip)
            for trip in found
            if isinstance(trip, Trip)
        ]

    def extend(self, trip: Trip) -> None:
        """Carry the trip that all the rows make on through later ones, if it allows that."""
        if speed := self.reader.sole_speed():
            logged = Readings.of(self._times, self._cells[speed.header])
            self._extension = Extension.of(trip, self.start_s, speed, logged)

    def extension(self) -> Extension | None:
        """That trip, if it has got as far as the last row. The rows then need no cleaning."""
        self._read_waiting()
        found = self._extension
        return found if found and found.end_s == self.end_s > self.start_s else None

    def _recall(self, column: Column, rows: Floats) -> Floats | None:
        whole = self._histories[column.header].extended(round(self.start_s * COARSE_RATE_HZ), rows)
        return whole if self.start_s else None

    def _table(self) -> Table:
        # A row with no readings comes first, so that the windows lie where the whole trip's do.
        padding = int(not len(self._times) or self._times[0] > self.start_s)
        time = np.append([self.start_s] * padding, self._times)
        columns, others = self.reader.columns()
        table = Table({"time": [TIME]} | columns, {TIME.position: pl.Series(time)}, others)
        table.recall = self._recall
        table.seconds[TIME], words = time, holding_names(columns)
        for found in *columns.values(), others:
            for column in found:
                is_text = column.position in words
                cells = self._cells.get(column.header)
                if cells is None:
                    cells = np.full(len(time), None if is_text else np.nan)
                elif padding:
                    cells = np.concatenate([_blank(cells, 1), cells])
                if is_text:
                    table.cells[column.position] = pl.Series(cells.tolist(), dtype=pl.String)
                else:
                    table.cells[column.position], table.numbers[column] = pl.Series(cells), cells
        return table

    def _read_waiting(self) -> None:
        if not self._waiting:
            return
        waiting, self._waiting = self._waiting, []
        for reader, group in groupby(waiting, attrgetter("reader")):
            times, samples, _, blind = zip(*group, strict=True)
            block = reader.read(samples)
            if any(blind):
                block = {
                    header: cells if cells.dtype == object else np.where(blind, np.nan, cells)
                    for header, cells in block.items()
                }
            if (old := self._extension) and not (
                block.keys() == self._cells.keys()
                and reader.sole_speed() == old.speed
                and old.take(times, block[old.speed.header])
            ):
                self._extension = None
            self._append(np.array(times), block)
            if len(self._cells) > len(block):
                columns, others = self.reader.columns()
                known = {c.header for found in (*columns.values(), others) for c in found}
                self._cells = {h: cells for h, cells in self._cells.items() if h in known}
        if not self._is_sorted:
            self._keep(np.argsort(self._times, kind="stable"))
            self._is_sorted = True
        # A clock that sticks must not fill the memory.
        if len(self._times) > (most := self.reader.limits.numbers // (1 + len(self._cells))):
            self._keep(slice(-most * 9 // 10, None))

    def _append(self, times: Floats, block: Block) -> None:
        old, count = self._cells, len(self._times)
        self._cells = {
            header: np.concatenate(
                [
                    old[header] if header in old else _blank(like, count),
                    block[header] if header in block else _blank(like, len(times)),
                ]
            )
            for header, like in (old | block).items()
        }
        self._times = np.concatenate([self._times, times])

    def _keep(self, rows: slice | np.ndarray) -> None:
        self._times = self._times[rows]
        self._cells = {header: cells[rows] for header, cells in self._cells.items()}


def _blank(like: np.ndarray, count: int) -> np.ndarray:
    return np.full(count, None if like.dtype == object else np.nan)
