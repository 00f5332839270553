"""One vehicle's drive: when a window is due, and what the batch steps say of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from drivestyle.errors import LogError
from drivestyle.features.events import ThresholdRules, find_events
from drivestyle.features.windows import WINDOW_S
from drivestyle.live.buffer import Buffer
from drivestyle.live.clock import Pacer
from drivestyle.live.events import Sightings
from drivestyle.live.samples import Row
from drivestyle.live.trip_score import TripScore
from drivestyle.live.verdict import LiveEvent, Verdict, findings
from drivestyle.logs.clean.timeline import JITTER_S, MIN_READINGS
from drivestyle.logs.clean.trips import later_name
from drivestyle.logs.options import ReadOptions
from drivestyle.roads import Roads
from drivestyle.style.judging import judge_trip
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
    """The trips of one owner, one after the other."""

    def __init__(
        self,
        name: str,
        driver: str | None,
        vehicle: str | None,
        first: Row,
        settings: WatchSettings,
    ) -> None:
        self._name, self._driver, self._vehicle, self._settings = name, driver, vehicle, settings
        self._pacer, self._buffer = Pacer(), Buffer(first.reader)
        self._sightings, self._trip_score = Sightings(), TripScore()
        self._next_s, self._due_s = 0.0, float(WINDOW_S)
        self.number, self.driven_s = 1, 0.0

    def feed(self, row: Row) -> list[Verdict]:
        """Take a row, and answer for the windows that it completes."""
        elapsed = self._pacer.elapsed_s(row)
        if 0 < elapsed < self._buffer.end_s - JITTER_S and self._buffer.holds(elapsed, row):
            return []
        verdicts = []
        for placed, begins in self._pacer.place(row):
            if begins and len(self._buffer):
                verdicts += self.finish()
                self._buffer = Buffer(placed.reader)
            self.driven_s += max(placed.time_s - self._buffer.end_s, 0)
            self._buffer.add(placed)
            late_s = placed.time_s - self._due_s
            if late_s >= 0 and late_s >= placed.reader.wait_s(placed.sample):
                verdicts += self._look(final=False)
        return verdicts

    def finish(self) -> list[Verdict]:
        """End the trip: answer for what is still waiting."""
        if row := self._pacer.last_row():
            self._buffer.add(row)
        verdicts = self._look(final=True) if len(self._buffer) >= MIN_READINGS else []
        self._begin_anew(counts=len(self._buffer) >= MIN_READINGS)
        return verdicts

    def _begin_anew(self, *, counts: bool) -> None:
        self.number += counts
        self._sightings, self._trip_score = Sightings(), TripScore()
        self._next_s, self._due_s = 0.0, float(WINDOW_S)

    def _look(self, *, final: bool) -> list[Verdict]:
        buffer = self._buffer
        buffer.forget(self._next_s + WINDOW_S - self._settings.kept_s(buffer))
        try:
            trips = buffer.cleaned(self._settings.options)
        except LogError as error:
            self._settings.complain(error, self.driven_s > SETTLING_S)
            return self._unknown(str(error), buffer.end_s)
        start_s, trip = trips[-1]
        if start_s <= max(buffer.start_s + 1e-3, self._next_s - WINDOW_S):
            # A cut long past, as the buffer's own start can make, leaves the windows in place.
            if (skip := -start_s % WINDOW_S) > 1e-3 and WINDOW_S - skip > 1e-3:
                start_s, trip = start_s + skip, trip.part(skip, trip.duration_s)
            return self._judge(round(start_s), trip, final=final)
        # The batch reader has cut the rows, as it does where a simulator puts the car back.
        verdicts = self._judge(round(trips[0][0]), trips[0][1], final=True) if trips[1:] else []
        self._begin_anew(counts=len(trips) > 1)
        self._pacer.restart(start_s)
        buffer.restart(start_s)
        return verdicts + self._judge(0, trip, final=final)

    def _judge(self, offset_s: float, trip: Trip, *, final: bool) -> list[Verdict]:
        trip = replace(trip, vehicle_type=self._settings.vehicle_type or trip.vehicle_type)
        roads = cast(Roads, self._settings.options.roads or Roads())
        trip, for_model = roads.for_judging(trip, self._settings.model)
        thresholds = self._settings.thresholds.for_type(trip.vehicle_type)
        judged = judge_trip(trip, self._settings.model, thresholds, for_model=for_model)
        windows, now_s = judged.windows, self._buffer.end_s
        moving_s = float(windows.moving.sum() * WINDOW_S)
        if not self._buffer.reader.hold_units(trip, moving_s) and not final:
            return self._unknown(UNSETTLED, now_s)
        self._trip_score.update(judged, offset_s)
        known = np.flatnonzero(np.isfinite(trip.signals.get("accel_x", trip.speed_mps)))
        known_s = offset_s + int(known[-1]) / trip.rate_hz if len(known) else -math.inf
        if final or now_s - known_s > PATIENCE_S:
            known_s = math.inf
        verdicts = []
        while 0 <= (at := round((self._next_s - offset_s) / WINDOW_S)) < len(windows):
            if not windows.complete[at] and known_s < self._next_s + WINDOW_S:
                break
            verdicts.append(self._verdict(**findings(trip, judged, at)))
        if not final:
            verdicts += self._unknown("gap: speed readings are missing", now_s - 2 * PATIENCE_S)
        if not (verdicts or final):
            return []
        sightings = find_events(trip, thresholds).values()
        found = [event for sighting in sightings for event in sighting.events or ()]
        due_s = math.inf if final else self._next_s
        events = self._sightings.new(found, trip, offset_s, known_s, due_s)
        if events and not verdicts:
            end_s = max(round(offset_s + trip.duration_s, 3), self._next_s)
            verdicts = [replace(self._verdict(note="the trip has ended"), end_s=end_s)]
        return _with_events(verdicts, events)

    def _unknown(self, note: str, until_s: float) -> list[Verdict]:
        """Give up on the windows that end by a time, and say when to look again."""
        count = int((until_s - self._next_s) / WINDOW_S + 1e-9)
        verdicts = [self._verdict(note=note) for _ in range(count)]
        end_s, now_s = self._next_s + WINDOW_S, self._buffer.end_s
        self._due_s = end_s if end_s > now_s else now_s + RETRY_S
        return verdicts

    def _verdict(self, **found: Any) -> Verdict:
        start_s, self._next_s = self._next_s, self._next_s + WINDOW_S
        name = later_name(self._name, self.number)
        found["trip_score"] = self._trip_score.score
        return Verdict(name, self._driver, self._vehicle, start_s, self._next_s, **found)


def _with_events(verdicts: list[Verdict], events: list[LiveEvent]) -> list[Verdict]:
    """Give each event to the first of the windows that does not end before it starts."""
    for event in events:
        at = next((at for at, v in enumerate(verdicts) if v.end_s > event.start_s), -1)
        verdicts[at] = replace(verdicts[at], events=(*verdicts[at].events, event))
    return verdicts
