"""The last minutes of a trip's rows, and the trip that the batch reader makes of them."""

import math
from array import array
from bisect import bisect_left, bisect_right

import numpy as np

from drivestyle.live.layout import Layout, Row
from drivestyle.logs.clean.trips import Omission, assemble_trips
from drivestyle.logs.columns.clock import EPOCH
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources.find import Source
from drivestyle.trip import Trip

MAX_BUFFERED_ROWS = 200_000
"""Ten minutes at over 300 Hz. A clock that sticks cannot fill the memory."""
SOURCE = Source(None, "", "")


class Buffer:
    """Rows in time order, from ``start_s`` on."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.start_s = layout, 0.0
        self._times, self._numbers = array("d"), array("d")
        self._words: list[tuple[str | None, ...]] = []

    def __len__(self) -> int:
        return len(self._times)

    @property
    def end_s(self) -> float:
        """The time of the latest row."""
        return self._times[-1] if self._times else self.start_s

    @property
    def numbers_per_s(self) -> float:
        """How densely the rows are filled. The work of cleaning them grows with it."""
        return (len(self._times) + len(self._numbers)) / max(self.end_s - self.start_s, 1)

    def add(self, row: Row) -> None:
        """Put a row in its place."""
        if row.layout is not self.layout:
            self._adopt(row.layout)
        if row.time_s < self.start_s:
            return
        at = len(self) if row.time_s >= self.end_s else bisect_right(self._times, row.time_s)
        width = len(row.numbers)
        self._times.insert(at, row.time_s)
        self._numbers[at * width : at * width] = array("d", row.numbers)
        if row.words:
            self._words.insert(at, row.words)
        if len(self) > MAX_BUFFERED_ROWS:
            self._drop(MAX_BUFFERED_ROWS // 10)

    def holds(self, time_s: float, row: Row) -> bool:
        """Whether the same readings are already there at a time, as when a block is sent twice."""
        width, wanted = len(row.numbers), array("d", row.numbers).tobytes()
        return row.layout is self.layout and any(
            self._numbers[at * width : (at + 1) * width].tobytes() == wanted
            for at in range(bisect_left(self._times, time_s), bisect_right(self._times, time_s))
        )

    def forget(self, before_s: float) -> None:
        """Drop the rows before a time."""
        if before_s > self.start_s:
            self.start_s = before_s
            self._drop(bisect_left(self._times, before_s))

    def restart(self, after_s: float) -> None:
        """Keep the rows from a time on, and count from there."""
        self.forget(after_s)
        self._times = array("d", (round(time - after_s, 6) for time in self._times))
        self.start_s = 0.0

    def cleaned(self, options: ReadOptions) -> list[tuple[float, Trip]]:
        """Each trip that the batch reader finds in the rows, and the time at which it starts.

        Raises
        ------
        LogError
            If the rows cannot be read as a log.
        """
        time, words = np.array(self._times), self._words
        numbers = np.array(self._numbers).reshape(len(time), -1).T
        if time[0] > self.start_s:
            # A row with no readings, so that the windows lie where those of the whole trip do.
            time = np.append(self.start_s, time)
            numbers = np.column_stack([np.full(len(numbers), np.nan), numbers])
            words = [(None,) * len(words[0]), *words] if words else words
        columns = list(zip(*words, strict=True))
        table = self.layout.table(time, np.ascontiguousarray(numbers), columns)
        found = list(assemble_trips(table, SOURCE, options))
        if isinstance(found[-1], Omission):
            raise found[-1].cause
        return [
            (((trip.start_time or EPOCH) - EPOCH).total_seconds(), trip)
            for trip in found
            if isinstance(trip, Trip)
        ]

    def _drop(self, count: int) -> None:
        del self._times[:count], self._words[:count]
        del self._numbers[: count * len(self.layout.numeric)]

    def _adopt(self, layout: Layout) -> None:
        """Move the cells to another layout's columns, by their headers."""
        old, count = self.layout, len(self)
        if layout.numeric != old.numeric:
            cells = np.array(self._numbers).reshape(count, len(old.numeric))
            moved = np.full((count, len(layout.numeric)), math.nan)
            for at, header in enumerate(layout.numeric):
                if header in old.numeric:
                    moved[:, at] = cells[:, old.numeric.index(header)]
            self._numbers = array("d", moved.tobytes())
        if layout.textual != old.textual:
            rows = [dict(zip(old.textual, row, strict=True)) for row in self._words] or [{}] * count
            self._words = [tuple(map(row.get, layout.textual)) for row in rows if layout.textual]
        self.layout = layout
