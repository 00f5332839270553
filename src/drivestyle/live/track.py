"""One vehicle's drive: when a window is due, and the last minutes by which it is judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import numpy as np

from drivestyle.errors import LogError
from drivestyle.features.events import ThresholdRules
from drivestyle.features.windows import WINDOW_S, Windows, window_count
from drivestyle.live.buffer import Buffer
from drivestyle.live.clock import Pacer
from drivestyle.live.context import Context
from drivestyle.live.extension import Extension
from drivestyle.live.looks import Look, TripState
from drivestyle.live.samples import Row
from drivestyle.live.verdict import GAP
from drivestyle.logs.clean.timeline import JITTER_S, MIN_READINGS
from drivestyle.logs.clean.trips import later_name
from drivestyle.logs.columns.identity import Identity
from drivestyle.logs.options import ReadOptions
from drivestyle.roads import Roads
from drivestyle.style.model import StyleModel
from drivestyle.trip import Trip

CONTEXT_MINUTES = (3, 10)
MAX_NUMBERS = 20_000
"""More could not be cleaned and judged within 10 ms."""
SETTLING_S = 120
"""What the batch reader cannot tell from less of a drive than this is not worth a warning."""
PATIENCE_S = 35
"""How long a window waits for the speed reading that would complete it."""
RETRY_S = 1
UNSETTLED = "too short: the speed's unit is not settled yet"
thresholds_for = lru_cache(maxsize=64)(ThresholdRules.for_type)


@dataclass(frozen=True)
class WatchSettings:
    """The choices that verdicts depend on, and where a log's faults are told."""

    options: ReadOptions
    thresholds: ThresholdRules
    model: StyleModel | None
    vehicle_type: str | None
    context_s: float | None
    complain: Callable[[LogError, bool], None]

    def kept_s(self, buffer: Buffer) -> float:
        """How much of the past a window is judged by."""
        fewest, most = CONTEXT_MINUTES
        minutes = MAX_NUMBERS // (60 * buffer.numbers_per_s() + 1)
        return self.context_s or 60 * min(max(minutes, fewest), most)


class Track:
    """The trips of one owner, one after the other. ``number`` is that of the latest."""

    def __init__(
        self, name: str, owner: Identity, number: int, first: Row, settings: WatchSettings
    ) -> None:
        self._name, self._owner, self._settings = name, owner, settings
        self._pacer, self._buffer = Pacer(), Buffer(first.reader)
        self.number, self.driven_s = number, 0.0
        self._begin_anew(counts=False)

    def feed(self, row: Row) -> list[Look]:
        """Take a row, and look at the windows that it completes."""
        if placed := self._pacer.in_step(row):
            return self._add(placed)
        elapsed = self._pacer.elapsed_s(row)
        if 0 < elapsed < self._buffer.end_s - JITTER_S and self._buffer.holds(elapsed, row):
            return []
        looks = []
        for placed, begins in self._pacer.place(row):
            if begins and len(self._buffer):
                looks += self.finish()
                self._buffer = Buffer(placed.reader)
            looks += self._add(placed)
        return looks

    def finish(self) -> list[Look]:
        """End the trip: look at what is still waiting."""
        if row := self._pacer.last_row():
            self._buffer.add(row)
        looks = self._look(final=True) if len(self._buffer) >= MIN_READINGS else []
        self._begin_anew(counts=len(self._buffer) >= MIN_READINGS)
        return looks

    def _add(self, row: Row) -> list[Look]:
        if (step_s := row.time_s - self._buffer.end_s) > 0:
            self.driven_s += step_s
        self._buffer.add(row)
        late_s = row.time_s - self._due_s
        is_due = late_s >= 0 and late_s >= row.reader.wait_s(row.sample)
        return self._look(final=False) if is_due else []

    def _begin_anew(self, *, counts: bool) -> None:
        self.number += counts
        name = later_name(self._name, self.number)
        self._state = TripState(name, self._owner.driver, self._owner.vehicle)
        self._next_s, self._due_s = 0.0, float(WINDOW_S)

    def _look(self, *, final: bool) -> list[Look]:
        buffer = self._buffer
        buffer.forget(self._next_s + WINDOW_S - self._settings.kept_s(buffer))
        if not final and (extension := buffer.extension()):
            return [self._look_on(extension)]
        try:
            trips = buffer.cleaned(self._settings.options)
        except LogError as error:
            self._settings.complain(error, self.driven_s > SETTLING_S)
            return [self._unknown(str(error))]
        start_s, trip = trips[-1]
        if start_s <= max(buffer.start_s + 1e-3, self._next_s - WINDOW_S):
            # A cut long past, as the buffer's own start can make, leaves the windows in place.
            if (skip := -start_s % WINDOW_S) > 1e-3 and WINDOW_S - skip > 1e-3:
                start_s, trip = start_s + skip, trip.part(skip, trip.duration_s)
            is_all = start_s == buffer.start_s
            return [self._look_at(round(start_s), trip, final=final, is_all=is_all)]
        # The batch reader has cut the rows, as it does where a simulator puts the car back.
        looks = [self._look_at(round(trips[0][0]), trips[0][1], final=True)] if trips[1:] else []
        self._begin_anew(counts=len(trips) > 1)
        self._pacer.restart(start_s)
        buffer.restart(start_s)
        return [*looks, self._look_at(0, trip, final=final)]

    def _look_at(self, offset_s: float, trip: Trip, *, final: bool, is_all: bool = False) -> Look:
        """Look at a trip that was just cleaned, and that ``is_all`` of the buffer or its end."""
        settings = self._settings
        trip = replace(trip, vehicle_type=settings.vehicle_type) if settings.vehicle_type else trip
        roads = cast(Roads | None, settings.options.roads)
        trip, for_model = roads.for_judging(trip, settings.model) if roads else (trip, None)
        if not self._buffer.reader.hold_units(trip) and not final:
            return self._unknown(UNSETTLED)
        if is_all and not (trip.signals or roads):
            self._buffer.extend(trip)
        thresholds = thresholds_for(settings.thresholds, trip.vehicle_type)
        context = Context(
            trip, slice(0, len(trip.speed_mps)), offset_s, trip.duration_s, thresholds
        )
        context.for_model = for_model
        return self._look_in(context, offset_s + _last_known_s(trip), final=final)

    def _look_on(self, extension: Extension) -> Look:
        """Look at a trip that was cleaned earlier, and has been carried on."""
        trip, start_s, end_s = extension.trip, self._buffer.start_s, extension.end_s
        first, rate = round((start_s - extension.start_s) * trip.rate_hz), trip.rate_hz
        last = int((end_s - start_s) * rate + 1e-6)
        thresholds = thresholds_for(self._settings.thresholds, trip.vehicle_type)
        context = Context(
            trip, slice(first, first + last + 1), start_s, end_s - start_s, thresholds
        )
        return self._look_in(context, start_s + last / rate, final=False)

    def _look_in(self, context: Context, known_s: float, *, final: bool) -> Look:
        now_s, start_s = self._buffer.end_s, self._next_s
        if final or now_s - known_s > PATIENCE_S:
            known_s = math.inf
        first = at = round((start_s - context.offset_s) / WINDOW_S)
        while 0 <= at < window_count(context.duration_s) and (
            known_s >= self._next_s + WINDOW_S or Windows.of(context.trip).complete[at]
        ):
            at, self._next_s = at + 1, self._next_s + WINDOW_S
        context.due = range(first, at)
        unknown = 0 if final else self._give_up(now_s - 2 * PATIENCE_S)
        return Look(self._state, start_s, unknown, GAP, context, known_s, final)

    def _unknown(self, note: str) -> Look:
        start_s = self._next_s
        return Look(self._state, start_s, self._give_up(self._buffer.end_s), note)

    def _give_up(self, until_s: float) -> int:
        """Pass over the windows that end by a time, count them, and set when to look again."""
        count = max(int((until_s - self._next_s) / WINDOW_S + 1e-9), 0)
        self._next_s += count * WINDOW_S
        end_s, now_s = self._next_s + WINDOW_S, self._buffer.end_s
        self._due_s = end_s if end_s > now_s else now_s + RETRY_S
        return count


def _last_known_s(trip: Trip) -> float:
    (known,) = np.isfinite(trip.signals.get("accel_x", trip.speed_mps)).nonzero()
    return int(known[-1]) / trip.rate_hz if len(known) else -math.inf
