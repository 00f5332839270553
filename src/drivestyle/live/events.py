"""Each event once, although every look at the buffer finds it again."""

import math

import numpy as np

from drivestyle.features.events import (
    HARSH_KINDS,
    MANOEUVRE,
    MAX_NOISE_MPS,
    MAX_UNLIMITED_S,
    Event,
    find_events,
    sharp_turns,
)
from drivestyle.features.sensed import Sensed
from drivestyle.features.windows import MOVING_MPS, RATE_HZ
from drivestyle.live.context import Context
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
NOISE_SPANS_S = (15, 45)
"""Noise that has only just set in does not show in a whole trip's, so it is sought this near."""
MAX_NEARBY_NOISE_MPS = MAX_NOISE_MPS / 2
NOISE_OVER_AFTER_S = 60
MAX_TURNS = 1
"""Accelerating and then braking at once is one turn of the speed. Noise makes many."""
MIN_DRIVEN_S = 30
"""Less driving than this cannot show whether the speed is noisy."""
FROM_SPEED = ("harsh_braking", "harsh_acceleration")


class Sightings:
    """Remembers how far each kind of event has been dealt with, and which events are in doubt.

    Those before ``_open_s`` have all been dealt with, so only later driving calls for a search.
    """

    def __init__(self) -> None:
        self._until_s: dict[str, float] = {}
        self._in_doubt: list[Event] = []
        self._open_s = 0.0

    def new(
        self, context: Context, noise_mps: float, known_s: float, due_s: float
    ) -> list[LiveEvent]:
        """The events that begin by ``due_s`` and are certain, given the speed up to ``known_s``."""
        if (
            noise_mps > MAX_NOISE_MPS
            and _has_driven(context.trip)
            and not _is_felt(context.trip, -1)
        ):
            # What is rejected now must not come back when the noise has left the buffer.
            self._until_s |= dict.fromkeys(FROM_SPEED, known_s)
            self._in_doubt = []
        since_s, self._open_s = self._open_s, min(known_s, due_s) - PROVEN_AFTER_S
        if not self._in_doubt and _is_gentle(context, since_s):
            return []
        trip, offset_s, thresholds = context.trip, context.offset_s, context.thresholds
        events = [e for seen in find_events(trip, thresholds).values() for e in seen.events or ()]
        found, in_doubt, self._in_doubt = [], self._in_doubt, []
        for event in sorted(events, key=lambda event: event.start_s):
            start, end = event.start_s + offset_s, event.end_s + offset_s
            until = max(self._until_s.get(kind, -math.inf) for kind in _same_as(event.kind))
            waited = any(
                other.kind == event.kind and other.start_s <= end and start <= other.end_s
                for other in in_doubt
            )
            if start <= until and not waited:
                self._until_s[event.kind] = max(until, end)
                continue
            ongoing = known_s - end < (
                MAX_UNLIMITED_S if _lost_limit(event, trip) else OVER_AFTER_S
            )
            wait_s = MAX_WAIT_S if ongoing else PROVEN_AFTER_S
            proven = known_s - start >= (HOLD_SHOWN_AFTER_S if _is_leap(event, trip) else wait_s)
            # What the buffer's own start cuts through is no news.
            cut_off = offset_s > 0 and event.start_s < PROVEN_AFTER_S
            if not proven or start > due_s or cut_off:
                self._open_s = min(self._open_s, math.inf if cut_off else start - 1)
                continue
            self._until_s[event.kind] = max(until, end)
            if _is_from_speed(event, trip) and known_s < math.inf and _may_be_noise(event, trip):
                self._in_doubt.append(event._replace(start_s=start, end_s=end))
            else:
                peak = rounded(event.peak, 2)
                found.append(LiveEvent(event.kind, start, end, peak, event.origin, ongoing))
        return found


def _is_gentle(context: Context, since_s: float) -> bool:
    """Whether a trip has only been carried on, by speeds that change too slowly for an event."""
    whole, thresholds, rate = context.whole, context.thresholds, context.whole.rate_hz
    if not context.is_part or thresholds.speed_limit:
        return False
    first = int(min(max(since_s - context.offset_s, 0), context.duration_s) * rate)
    speed = whole.speed_mps[context.samples][first:]
    change = speed[rate:] - speed[:-rate]
    harsh = (change >= thresholds.harsh_acceleration) | (change <= -thresholds.harsh_braking)
    return not np.count_nonzero(harsh)


def _lost_limit(event: Event, trip: Trip) -> bool:
    """Whether speeding ends only because the map has had no sure limit since, as at the end."""
    if event.kind != "speeding" or "map_limit_mps" not in trip.signals:
        return False
    since = trip.signals["speed_limit_mps"][round(event.end_s * trip.rate_hz) + trip.rate_hz :]
    return not np.isfinite(since).any()


def _same_as(kind: str) -> tuple[str, ...]:
    """A harsh manoeuvre is found again under its own kind once forward is known."""
    if kind == MANOEUVRE:
        return kind, *HARSH_KINDS
    return (kind, MANOEUVRE) if kind in HARSH_KINDS else (kind,)


def _is_from_speed(event: Event, trip: Trip) -> bool:
    felt = _is_felt(trip, round(event.start_s * RATE_HZ))
    return event.origin == "measured" and event.kind in FROM_SPEED and not felt


def _is_felt(trip: Trip, sample: int) -> bool:
    sensed = Sensed.of(trip)
    return sensed is not None and bool(sensed.aligned[sample])


def _has_driven(trip: Trip) -> bool:
    return bool(np.count_nonzero(trip.speed_mps > MOVING_MPS) >= MIN_DRIVEN_S * trip.rate_hz)


def _may_be_noise(event: Event, trip: Trip) -> bool:
    """Whether the trip may yet turn out too noisy for events: the speed has jittered ever since."""

    def jitters(start_s: float, end_s: float) -> bool:
        return trip.part(max(start_s, 0), end_s).excess_noise_mps > MAX_NEARBY_NOISE_MPS

    if not _has_driven(trip):
        return True
    if _zigzags(trip, event.start_s, NOISE_SPANS_S[0]) and _zigzags(
        trip, trip.duration_s, NOISE_OVER_AFTER_S
    ):
        return True
    if not any(jitters(event.start_s - span, event.end_s + span) for span in NOISE_SPANS_S):
        return False
    is_recent = trip.duration_s - event.end_s < NOISE_OVER_AFTER_S
    return is_recent or jitters(event.start_s, trip.duration_s)


def _zigzags(trip: Trip, at_s: float, span_s: float) -> bool:
    """Whether the speed turns sharply more often than a driver makes it, near a time.

    Unlike the size of the noise, this shows within seconds. A speed is clean while the vehicle
    stands, so only the seconds of driving count towards the span.
    """
    speed = trip.speed_mps[:: trip.rate_hz]
    driven_s = np.cumsum(speed > MOVING_MPS)
    near = np.abs(driven_s - driven_s[min(int(at_s), len(speed) - 1)]) <= span_s
    return bool(sharp_turns(speed[near & np.isfinite(speed)], 1, MAX_NOISE_MPS).sum() > MAX_TURNS)


def _is_leap(event: Event, trip: Trip) -> bool:
    """Whether an event is one step between two steady speeds, as a held reading makes."""
    if not _is_from_speed(event, trip):
        return False
    around = trip.part(max(event.start_s - FLAT_S, 0), event.end_s + FLAT_S)
    changing_s = np.count_nonzero(np.abs(np.diff(around.speed_mps)) > 0) / trip.rate_hz
    return bool(changing_s <= around.logged_step_s.max() + 1.5 / trip.rate_hz)
