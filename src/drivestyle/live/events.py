"""Each event once, although every look at the buffer finds it again."""

import math
from collections.abc import Iterable

import numpy as np

from drivestyle.features.events import Event
from drivestyle.live.verdict import LiveEvent, rounded
from drivestyle.logs.clean.speed import MAX_SPIKE_S
from drivestyle.trip import Trip

PROVEN_AFTER_S = MAX_SPIKE_S + 2
"""Until then, the speed may jump back and show that a sensor's fault made the event."""
OVER_AFTER_S = 1.5
MAX_WAIT_S = 12
HOLD_SHOWN_AFTER_S = 90
"""It takes the batch reader some leaps to see that a logger holds each speed for seconds."""
FLAT_S = 3


class Sightings:
    """Remembers how far each kind of event has been reported."""

    def __init__(self) -> None:
        self._until_s: dict[str, float] = {}

    def new(
        self, events: Iterable[Event], trip: Trip, offset_s: float, known_s: float, due_s: float
    ) -> list[LiveEvent]:
        """The events that begin by ``due_s`` and are certain, given the speed up to ``known_s``.

        ``offset_s`` is when the buffer begins, from which the events' own times count.
        """
        found = []
        for event in sorted(events, key=lambda event: event.start_s):
            start, end = event.start_s + offset_s, event.end_s + offset_s
            until = self._until_s.get(event.kind, -math.inf)
            if start <= until:
                self._until_s[event.kind] = max(until, end)
                continue
            ongoing = known_s - end < OVER_AFTER_S
            wait_s = MAX_WAIT_S if ongoing else PROVEN_AFTER_S
            proven = known_s - start >= (HOLD_SHOWN_AFTER_S if _is_leap(event, trip) else wait_s)
            # What the buffer's own start cuts through is no news.
            cut_off = offset_s > 0 and event.start_s < PROVEN_AFTER_S
            if proven and start <= due_s and not cut_off:
                self._until_s[event.kind] = end
                peak = rounded(event.peak, 2)
                found.append(LiveEvent(event.kind, start, end, peak, event.origin, ongoing))
        return found


def _is_leap(event: Event, trip: Trip) -> bool:
    """Whether an event is one step between two steady speeds, as a held reading makes."""
    if event.origin != "measured" or event.kind not in ("harsh_braking", "harsh_acceleration"):
        return False
    around = trip.part(max(event.start_s - FLAT_S, 0), event.end_s + FLAT_S)
    changing_s = np.count_nonzero(np.abs(np.diff(around.speed_mps)) > 0) / trip.rate_hz
    return bool(changing_s <= around.logged_step_s.max() + 1.5 / trip.rate_hz)
