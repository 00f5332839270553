"""One vehicle's clock, repaired as it runs. Only the next row can show what a jump was."""

import math
from collections import deque
from collections.abc import Iterator
from statistics import median

import numpy as np

from drivestyle.live.samples import Row
from drivestyle.logs.clean.resample import GAP_IN_STEPS, MAX_BRIDGE_S
from drivestyle.logs.clean.timeline import JITTER_S, MAX_PAUSE_S, wraps


class Pacer:
    """Gives rows their seconds from the start of their trip."""

    def __init__(self) -> None:
        self._zero = self._last = math.nan
        self._steps: deque[float] = deque(maxlen=9)
        self._suspect: Row | None = None
        self._blind_until = -math.inf

    def in_step(self, row: Row) -> Row | None:
        """Place a row that simply follows the last one, as nearly all do; None for any other."""
        if self._suspect or not 0 < (step := row.time_s - self._last) <= JITTER_S:
            return None
        self._last = row.time_s
        self._steps.append(step)
        return self._placed(row)

    def place(self, row: Row) -> Iterator[tuple[Row, bool]]:
        """The rows that are now certain, each with whether it begins a trip."""
        if suspect := self._suspect:
            self._suspect = None
            jump, onward = self._step(suspect), row.time_s - suspect.time_s
            nearer_before = abs(self._step(row)) < abs(onward)
            if not nearer_before and (onward >= -JITTER_S or jump > 0):
                yield self._accept(suspect)
        if math.isnan(self._last) or self._is_near(self._step(row)):
            yield self._accept(row)
        else:
            self._suspect = row

    def last_row(self) -> Row | None:
        """At a trip's end, the row that waited for the next one, if it may belong to the trip."""
        suspect, self._suspect = self._suspect, None
        if suspect and 0 < self._step(suspect) <= MAX_PAUSE_S:
            return self._accept(suspect)[0]
        return None

    def elapsed_s(self, row: Row) -> float:
        """Where a row would lie in the trip, if its time is right."""
        return round(row.time_s - self._zero, 6)

    def restart(self, after_s: float) -> None:
        """Count from a later moment, at which a new trip has begun."""
        self._zero += after_s
        self._blind_until -= after_s

    def _usual_s(self) -> float:
        return median(self._steps) if self._steps else 1.0

    def _is_near(self, step: float) -> bool:
        if abs(step) <= JITTER_S:
            return True
        return 0 < step <= min(GAP_IN_STEPS * self._usual_s(), MAX_PAUSE_S)

    def _step(self, row: Row) -> float:
        """The time from the last row to this one, if the clock has only wrapped on the way."""
        step = row.time_s - self._last
        if step < -MAX_PAUSE_S:
            clock = row.reader.clock.clock(np.array([self._last]))
            step += float(np.sum(wraps(clock, np.array([row.time_s]), np.array([step]))))
        return step

    def _accept(self, row: Row) -> tuple[Row, bool]:
        step = self._step(row)
        wrong_start = step < -JITTER_S and not self._steps
        begins = math.isnan(step) or step > MAX_PAUSE_S or wrong_start
        if begins:
            self._zero, self._last, self._blind_until = row.time_s, row.time_s, -math.inf
            self._steps.clear()
        elif step < -JITTER_S:
            # The clock has started again. Nobody knows for how long it stood, so the readings on
            # either side must not be joined: leave a gap too wide to bridge.
            usual, elapsed = self._usual_s(), self._last - self._zero
            self._blind_until = elapsed + max(MAX_BRIDGE_S, GAP_IN_STEPS * usual)
            self._zero, self._last = row.time_s - elapsed - usual, row.time_s
        elif step > 0 or row.time_s < self._last - JITTER_S:
            self._zero -= round(step - (row.time_s - self._last))
            self._last = row.time_s
            self._steps.append(step)
        return self._placed(row), begins

    def _placed(self, row: Row) -> Row:
        elapsed = self.elapsed_s(row)
        return Row(elapsed, row.sample, row.reader, elapsed <= self._blind_until)
