"""Harsh braking, acceleration and cornering, and speeding."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from drivestyle.errors import UsageError
from drivestyle.features.sensed import Sensed
from drivestyle.features.vehicles import CAR, vehicle_type
from drivestyle.features.windows import MOVING_MPS, RATE_HZ, at_common_rate, driven_speed, sampled
from drivestyle.filters import bell_sum, bridged, nearest, reduce_runs, runs, shifted, slope, smooth
from drivestyle.trip import KMH, Flags, Floats, Indices, Trip, certainly, possibly

HARSH_KINDS = ("harsh_braking", "harsh_acceleration", "harsh_cornering")
KINDS = (*HARSH_KINDS, "speeding")
MANOEUVRE = "harsh_manoeuvre"
"""A harsh event of motion sensors that cannot tell forward from sideways."""
COARSEST_STEP_S = 1.7
LONGEST_TURN_STEP_S = 2.5
"""A bend is still followed across one missed reading."""
COARSEST_SPEEDING_STEP_S = 12.0
COARSEST_MAPPED_STEP_S = 32.0
"""A map shows every limit between two readings, so longer steps will do than with a column."""
MAX_UNLIMITED_S = 15.0
"""A spell of speeding goes on across so short a stretch for which the map has no sure limit."""
MAX_NOISE_MPS = 0.35
MIN_JITTER_MPS, JITTER_CONTEXT_S, MAX_TURNS_NEARBY = 0.5, 25, 1.1
"""A speed is noise where it turns so sharply more often than this, under a bell of this width."""
JITTER_BLUR_S = 1.2
"""Noise fades under this blur, and a stop that is hard for three seconds does not."""
ROUNDED_BLUR_S = 0.7
MIN_SEEN_SHARE = 0.5
MIN_SEEN_KM = 1.0
SAME_EVENT_S = 5.0
"""A tracker's report this near to a measured event of its kind is that event."""
RELEASE = 0.7
"""An event lasts while its signal stays above this share of the threshold."""
BEYOND_A_CAR_MPS2 = 15
STOPPED_WITHIN_S = 2
REBOUND_S = 1.5
"""A phone that takes gravity out feels a push the other way so soon after a hard stop."""
UNALIGNED = "the motion sensors cannot tell forward from sideways"
TOO_FAR_APART = "the speed readings are too far apart, or have too many gaps"


@dataclass(frozen=True)
class Thresholds:
    """When driving counts as an event.

    Attributes
    ----------
    harsh_braking, harsh_acceleration, harsh_cornering : float
        The peak, in m/s², over about a second.
    harsh_duration, speeding_duration : float
        The least length of an event, in seconds.
    harsh_speed : float
        A harsh event must reach this speed, in km/h.
    speeding : float
        How far above the limit, in km/h.
    speed_limit : float or None
        A limit of your own, in km/h, that holds wherever the log states none or a higher one.
    """

    harsh_braking: float = CAR.harsh_braking
    harsh_acceleration: float = CAR.harsh_acceleration
    harsh_cornering: float = CAR.harsh_cornering
    harsh_duration: float = 1.0
    harsh_speed: float = 15.0
    speeding: float = 10.0
    speeding_duration: float = 5.0
    speed_limit: float | None = None

    @property
    def harsh_manoeuvre(self) -> float:
        """That of braking, which is the commonest harsh event."""
        return self.harsh_braking


@dataclass(frozen=True)
class ThresholdRules:
    """A user's thresholds: each a type's name ("" for all types), a threshold and its value."""

    given: tuple[tuple[str, str, float], ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, float | str]) -> "ThresholdRules":
        """Check thresholds named as ``harsh_braking`` or, for one type, ``van.harsh_braking``."""
        names = [field.name for field in fields(Thresholds)]
        values: dict[tuple[str, str], float] = {}
        for key, text in given.items():
            kind, _, name = str(key).rpartition(".")
            kind, name = vehicle_type(kind).name or "", name.strip().lower().replace("-", "_")
            if name not in names:
                raise UsageError(
                    f'"{key}" is not a threshold. Use one of: {", ".join(names)}. '
                    "For one type of vehicle, put the type first, as in van.harsh_braking."
                )
            value = _number(key, text)
            if values.setdefault((kind, name), value) != value:
                raise UsageError(f"Threshold {key} is given twice, under two names. Keep one.")
        return cls(tuple(sorted((*key, value) for key, value in values.items())))

    @property
    def types(self) -> list[str]:
        """The types that have thresholds of their own here."""
        return sorted({kind for kind, _, _ in self.given if kind})

    def for_type(self, name: str | None) -> Thresholds:
        """A type's defaults, overruled by what is given for all types, and then for this one."""
        kind = vehicle_type(name)
        values = {harsh: getattr(kind, harsh) for harsh in HARSH_KINDS}
        for scope in ("", kind.name):
            values |= {key: value for owner, key, value in self.given if owner == scope}
        return Thresholds(**values)


def _number(key: str, text: float | str) -> float:
    try:
        value = float(text)
    except (TypeError, ValueError):
        value = math.nan
    if not 0 <= value < math.inf:
        raise UsageError(f'Threshold {key} must be a number, 0 or more; got "{text}".')
    return value


class Event(NamedTuple):
    """``peak`` is in m/s², negative for braking; for speeding it is the top speed in km/h.

    ``origin`` is "measured" for an event found in the signals, and "tracker" for one that only
    the tracker reported. Its ``peak`` is NaN if the tracker gave none.

    Speeding has the ``limit_kmh`` at the moment when it was furthest above it, by how much, and
    the distance that it covered.
    """

    kind: str
    start_s: float
    end_s: float
    peak: float
    origin: str = "measured"
    limit_kmh: float | None = None
    over_limit_kmh: float | None = None
    distance_km: float | None = None


class Sighting(NamedTuple):
    """The events of one kind, and the distance on which the log could have shown them.

    ``events`` is None where the log cannot show the kind on most of the trip; ``cause`` then says
    why. ``silent_km`` is the further distance on which a tracker had a column for the kind and
    never used it. It counts as seen once another of the vehicle's logs is ``tracked``.
    """

    events: list[Event] | None
    seen_km: float
    cause: str | None
    silent_km: float = 0.0
    tracked: bool = False


class _View(NamedTuple):
    """A signal at the common rate, NaN where it shows nothing, and why that might be.

    ``felt`` marks where it comes from motion sensors.
    """

    values: Floats
    coarse: Flags
    cause: str
    felt: Flags | None = None


def find_events(trip: Trip, thresholds: Thresholds) -> dict[str, Sighting]:
    """Look for each kind of event, and add those that the tracker reported."""
    speed = at_common_rate(driven_speed(trip), trip)
    ahead, aside, paced, more = _longitudinal(trip, speed), _lateral(trip), speed, {}
    if sensed := Sensed.of(trip):
        sensed = sensed.over_a_second()
        ahead, aside = _felt(ahead, sensed.x, sensed), _felt(aside, np.abs(sensed.y), sensed)
        paced = np.where(np.isfinite(sensed.x), sensed.speed_mps, speed)
        more = _manoeuvres(sensed, paced, thresholds)
    found, moving = {}, bridged(speed) > MOVING_MPS
    counted = moving if moving.any() else np.ones(len(speed), dtype=bool)
    for kind, view in _by_kind(ahead, aside):
        spans = _harsh_spans(kind, view, paced, thresholds)
        if kind == "harsh_acceleration" and view.felt is not None:
            spans = _without_rebounds(spans, view, thresholds)
        found[kind] = _with_reported(kind, _sighting(kind, spans, view, speed, counted), trip)
    return found | more | {"speeding": _speeding(trip, speed, counted, thresholds)}


def _without_rebounds(spans: Floats, ahead: _View, thresholds: Thresholds) -> Floats:
    starts = spans[:, 0].astype(np.intp)
    since = np.maximum(starts - round(REBOUND_S * RATE_HZ) - 1, 0)
    return spans[~(reduce_runs(np.fmin, ahead.values, since, starts) < -thresholds.harsh_braking)]


def _manoeuvres(sensed: Sensed, speed: Floats, thresholds: Thresholds) -> dict[str, Sighting]:
    """Events of unknown direction. What may be a bend must be harsh for a bend too."""
    size = np.where(sensed.aligned, np.nan, np.hypot(sensed.x, sensed.y))
    if not (felt := np.isfinite(size)).any():
        return {}
    spans = _harsh_spans(MANOEUVRE, _View(size, np.zeros_like(felt), "", felt), speed, thresholds)
    starts, stops = spans[:, :2].T.astype(np.intp)
    straight = (
        reduce_runs(np.add, sensed.straight.astype(float), starts, stops) > (stops - starts) / 2
    )
    spans = spans[straight | (spans[:, 2] >= thresholds.harsh_cornering)]
    events: list[Event] = []
    for event in _events(MANOEUVRE, spans, len(speed)):
        if events and event.start_s - events[-1].end_s <= REBOUND_S:
            events[-1] = events[-1]._replace(
                end_s=event.end_s, peak=max(event.peak, events[-1].peak)
            )
        else:
            events.append(event)
    return {MANOEUVRE: Sighting(events, 0.0, None)}


def _felt(view: _View, force: Floats, sensed: Sensed) -> _View:
    """Believe the motion sensors wherever they show the vehicle, and the speed elsewhere."""
    felt = np.isfinite(force)
    values = np.where(sensed.aligned, force, np.where(felt, np.nan, view.values))
    cause = UNALIGNED if (felt & ~sensed.aligned).sum() > MIN_SEEN_SHARE * len(felt) else view.cause
    return _View(values, view.coarse & ~felt, cause, sensed.aligned)


def _longitudinal(trip: Trip, speed: Floats) -> _View:
    coarse = sampled(trip.logged_step_s, trip) > COARSEST_STEP_S
    derived = np.where(coarse, np.nan, slope(speed, RATE_HZ))
    if trip.rounding_mps:
        # Rounding alone can add a whole notch to one second's change.
        derived = smooth(derived, ROUNDED_BLUR_S * RATE_HZ)
    # Reception may be poor for only a part of a trip.
    turns = sharp_turns(speed, RATE_HZ, max(MIN_JITTER_MPS, 1.1 * trip.rounding_mps)) & ~coarse
    # A driver may brake straight after accelerating, but does not turn again so soon.
    if possibly(turns.any()):
        turns = turns & (np.fmax(*(shifted(turns.astype(float), s * RATE_HZ) for s in (1, 2))) > 0)
    if possibly(np.count_nonzero(turns) > MAX_TURNS_NEARBY * RATE_HZ):
        nearby = bell_sum(turns.astype(float), JITTER_CONTEXT_S * RATE_HZ) / RATE_HZ
        derived = np.where(
            nearby > MAX_TURNS_NEARBY, smooth(derived, JITTER_BLUR_S * RATE_HZ), derived
        )
    noisy = ~coarse.all() & (trip.excess_noise_mps > MAX_NOISE_MPS)
    if possibly(noisy):
        derived = np.where(noisy, np.nan, derived)
    if "acceleration_mps2" in trip.signals:
        derived = _confirmed(derived, at_common_rate(trip.signals["acceleration_mps2"], trip))
    return _View(derived, coarse, "the speed is too noisy" if certainly(noisy) else TOO_FAR_APART)


def sharp_turns(speed: Floats, rate_hz: int, least_mps: float) -> Flags:
    """Where a second's rise is followed by a second's fall, or the reverse. Noise makes many."""
    before, after = speed - shifted(speed, rate_hz), shifted(speed, -rate_hz) - speed
    return (before * after < 0) & (np.minimum(np.abs(before), np.abs(after)) > least_mps)


def _lateral(trip: Trip) -> _View:
    step = sampled(trip.signals.get("lateral_step_s", trip.logged_step_s), trip)
    coarse = step > COARSEST_STEP_S
    if "lateral_mps2" not in trip.signals:
        cause = trip.provenance.unused.get(
            "lateral_acceleration", "the log has no lateral acceleration, heading or positions"
        )
        return _View(np.full(len(step), np.nan, like=step), coarse, cause)
    lateral = at_common_rate(trip.signals["lateral_mps2"], trip)
    if "route_lateral_mps2" in trip.signals and (sensed := Sensed.of(trip)):
        route = at_common_rate(trip.signals["route_lateral_mps2"], trip)
        lateral = np.where(sensed.handled, route, lateral)
    lateral = np.abs(smooth(lateral, 0.7))
    cause = "the readings of sideways acceleration are too far apart, or mostly missing"
    return _View(np.where(step > LONGEST_TURN_STEP_S, np.nan, lateral), coarse, cause)


def _confirmed(derived: Floats, measured: Floats) -> Floats:
    """Hold the speed's slope to twice what the accelerometer felt within 1.5 s.

    A spinning wheel or a GPS glitch changes the logged speed, and nobody in the car feels it.
    """
    nearby = measured.take(np.arange(-3, 4)[:, None] + np.arange(len(measured)), mode="clip")
    low, high = np.minimum(2 * nearby.min(axis=0), 0), np.maximum(2 * nearby.max(axis=0), 0)
    return np.where(np.isfinite(low), np.clip(derived, low, high), derived)


def _harsh_spans(kind: str, view: _View, speed: Floats, thresholds: Thresholds) -> Floats:
    """The first sample of each event, the one after its last, and its peak."""
    force, threshold = view.values, getattr(thresholds, kind)
    if not (force >= threshold).any():
        return np.empty((0, 3))
    starts, stops = runs(force > RELEASE * threshold)
    peaks, real = _judge_spans(kind, view, speed, thresholds, starts, stops)
    return np.column_stack([starts, stops, _sign(kind) * peaks])[real]


def harsh_peaks(trip: Trip, thresholds: Thresholds, stops: Indices) -> dict[str, Floats]:
    """The peak of the strongest event of each kind that ends just before one of ``stops``, or NaN.

    This is :func:`find_events` in fixed shapes, for export. It reads no tracker's reports and no
    three-axis sensors, and only the last minute of a longer event.
    """
    speed, found = at_common_rate(trip.speed_mps, trip), {}
    views = _by_kind(_longitudinal(trip, speed), _lateral(trip))
    first = max(int(stops.min()) - 60 * RATE_HZ, 0)
    speed, stops = speed[first:], stops - first
    for kind, whole in views:
        view = whole._replace(values=whole.values[first:])
        above = view.values > RELEASE * getattr(thresholds, kind)
        starts = nearest(~above)[0][stops - 1] + 1
        peaks, real = _judge_spans(kind, view, speed, thresholds, starts, stops)
        real = real & above[stops - 1] & ~above[stops]
        found[kind] = _sign(kind) * np.fmax.reduce(np.where(real, peaks, np.nan))
    return found


def _by_kind(ahead: _View, aside: _View) -> Iterator[tuple[str, _View]]:
    return zip(HARSH_KINDS, (ahead._replace(values=-ahead.values), ahead, aside), strict=True)


def _judge_spans(
    kind: str, view: _View, speed: Floats, thresholds: Thresholds, starts: Indices, stops: Indices
) -> tuple[Floats, Flags]:
    """The peak of each stretch, and whether the stretch is an event."""
    force, threshold = view.values, getattr(thresholds, kind)
    peaks, lasted_s = reduce_runs(np.fmax, force, starts, stops), (stops - starts) / RATE_HZ
    # The slope at a sample spans its neighbours, so the speeds it came from reach one further.
    fastest = reduce_runs(np.fmax, speed, np.maximum(starts - 1, 0), stops)
    if view.felt is not None:
        felt = view.felt[starts]
        lasted_s += felt * (1 - 1 / RATE_HZ)  # each sample is a whole second's mean
        if kind == "harsh_braking":
            # A hard stop from a low speed is over before a GPS speed has shown how fast it began.
            ends = np.minimum(stops + STOPPED_WITHIN_S * RATE_HZ, len(speed))
            slowest = reduce_runs(np.fmin, speed, starts, ends)
            stop = felt & (slowest <= MOVING_MPS) & (fastest > MOVING_MPS)
            fastest = np.maximum(fastest, stop * Thresholds.harsh_speed * KMH)
        fastest = np.where(felt & np.isnan(fastest), np.inf, fastest)
    real = (
        (peaks >= threshold)
        & (peaks < BEYOND_A_CAR_MPS2)
        & (lasted_s >= thresholds.harsh_duration)
        & (fastest >= thresholds.harsh_speed * KMH)
    )
    return peaks, real


def _sign(kind: str) -> int:
    return -1 if kind == "harsh_braking" else 1


def _with_reported(kind: str, measured: Sighting, trip: Trip) -> Sighting:
    """Add the tracker's own events. It watches the whole trip, however seldom it writes a row."""
    reported = trip.signals.get(f"tracker_{kind}")
    if reported is None:
        return measured
    if np.isnan(reported[0]):
        return measured._replace(silent_km=max(trip.distance_km - measured.seen_km, 0.0))
    events = measured.events or []
    # A part of a trip shares its first sample with the part before it.
    samples = np.flatnonzero(reported[1:]) + 1
    times = samples / trip.rate_hz
    ends = np.array([event.end_s for event in events])
    next_starts = np.array([*(event.start_s for event in events), np.inf])
    own = next_starts[np.searchsorted(ends, times - SAME_EVENT_S)] > times + SAME_EVENT_S
    events = events + [
        Event(kind, at, at, round(_sign(kind) * peak, 2) if peak > 0 else math.nan, "tracker")
        for at, peak in zip(times[own].tolist(), reported[samples[own]].tolist(), strict=True)
    ]
    events.sort(key=lambda event: event.start_s)
    return Sighting(events, trip.distance_km, None, tracked=True)


def speed_limits(trip: Trip, thresholds: Thresholds) -> Floats:
    """The lower of the logged limit and the user's own, in m/s at 2 Hz; NaN with neither."""
    step = sampled(trip.logged_step_s, trip)
    limit = np.full(len(step), (thresholds.speed_limit or np.nan) * KMH)
    if "speed_limit_mps" not in trip.signals:
        return limit
    stated = sampled(trip.signals["speed_limit_mps"], trip)
    # Only a column's limits can have come late, and an exported scorer has none of those.
    if certainly((np.isfinite(stated) & ~(mapped := _mapped(trip))).any()):
        stated = np.where(mapped, stated, _raised_early(stated, step))
    return np.fmin(limit, stated)


def _has_limits(trip: Trip, thresholds: Thresholds) -> bool:
    return bool(thresholds.speed_limit) or "speed_limit_mps" in trip.signals


def _mapped(trip: Trip) -> Flags | np.bool_:
    """Where the limit is a map's, which has already allowed for the log's step."""
    limit = trip.signals.get("map_limit_mps")
    return np.False_ if limit is None else np.isfinite(sampled(limit, trip))


def _too_coarse_for_speeding(trip: Trip) -> Flags:
    coarsest = (
        COARSEST_MAPPED_STEP_S if "map_limit_mps" in trip.signals else COARSEST_SPEEDING_STEP_S
    )
    return sampled(trip.logged_step_s, trip) > coarsest


def _speeding(trip: Trip, speed: Floats, counted: Flags, thresholds: Thresholds) -> Sighting:
    if not _has_limits(trip, thresholds):
        return Sighting(None, 0.0, "the log has no speed limit")
    limit, cause = speed_limits(trip, thresholds), "the speed limit is mostly missing"
    coarse = _too_coarse_for_speeding(trip)
    over = np.where(coarse, np.nan, speed - limit)
    if np.isfinite(limit).mean() >= MIN_SEEN_SHARE:
        cause = TOO_FAR_APART
    margin = thresholds.speeding * KMH
    # One long step within a spell of speeding does not make it two.
    above = speed - limit > RELEASE * margin
    starts, stops = _spells(above, limit) if "map_limit_mps" in trip.signals else runs(above)
    lasted = reduce_runs(np.add, (over > margin).astype(float), starts, stops) / RATE_HZ
    peaks = reduce_runs(np.fmax, speed, starts, stops) / KMH
    real = (lasted > 0) & (lasted >= thresholds.speeding_duration)
    spans = np.column_stack([starts, stops, peaks])[real]
    found = _sighting("speeding", spans, _View(over, coarse, cause), speed, counted)
    if not found.events:
        return found
    stretches = zip(found.events, map(slice, starts[real], stops[real]), strict=True)
    return found._replace(events=[_with_extent(e, speed[at], limit[at]) for e, at in stretches])


def _spells(above: Flags, limit: Floats) -> tuple[Indices, Indices]:
    starts, stops = runs(above)
    limited = reduce_runs(np.add, np.isfinite(limit).astype(float), stops[:-1], starts[1:]) > 0
    apart = np.flatnonzero(limited | (starts[1:] - stops[:-1] > MAX_UNLIMITED_S * RATE_HZ))
    return np.append(starts[:1], starts[apart + 1]), np.append(stops[apart], stops[-1:])


def _with_extent(event: Event, speed: Floats, limit: Floats) -> Event:
    worst = np.fmax(speed - limit, -np.inf).argmax()
    return event._replace(
        limit_kmh=round(float(limit[worst]) / KMH, 1),
        over_limit_kmh=round(float(speed[worst] - limit[worst]) / KMH, 1),
        distance_km=round(float(speed[np.isfinite(speed)].sum()) / RATE_HZ / 1000, 3),
    )


def speeding_figures(trip: Trip, thresholds: Thresholds) -> dict[str, float]:
    """The share of the distance that has a limit, and the driving beyond the speeding threshold.

    Spells too short for an event count too. A log that cannot show speeding has only the share.
    """
    if not _has_limits(trip, thresholds):
        return {"limit_share": 0.0}
    speed = np.nan_to_num(at_common_rate(trip.speed_mps, trip))
    over = speed - speed_limits(trip, thresholds)
    share = {"limit_share": float(speed[np.isfinite(over)].sum() / (speed.sum() + 1e-9))}
    seen = np.isfinite(over) & ~_too_coarse_for_speeding(trip)
    if not speed[seen].any():
        return share
    beyond = seen & (over > thresholds.speeding * KMH)
    return share | {
        "over_limit_s": float(beyond.sum()) / RATE_HZ,
        "over_limit_km": float(speed[beyond].sum()) / RATE_HZ / 1000,
        "max_over_limit_kmh": round(float(over[seen].max(initial=0)) / KMH, 1),
    }


def _raised_early(limit: Floats, step_s: Floats) -> Floats:
    """A limit that rose or ended between two coarse rows may have done so just after the first."""
    raised = limit.copy()
    rises = np.isfinite(limit[:-1]) & ~(limit[1:] <= limit[:-1]) & (step_s[:-1] > COARSEST_STEP_S)
    for at in (np.flatnonzero(rises) + 1).tolist():
        since = slice(int(max(at - step_s[at - 1] * RATE_HZ + 1, 0)), at)
        raised[since] = np.maximum(raised[since], limit[at])
    return raised


def _sighting(kind: str, spans: Floats, view: _View, speed: Floats, counted: Flags) -> Sighting:
    """``counted`` marks the driving, or all of a trip that has none."""
    if not (len(spans) | np.count_nonzero(visible := np.isfinite(view.values))):
        return Sighting(None, 0.0, view.cause)
    logged = counted & (known := np.isfinite(speed))
    # A coarse tracker hurries when something happens, so its few short steps are no fair sample.
    if np.count_nonzero(view.coarse & logged) > MIN_SEEN_SHARE * np.count_nonzero(logged):
        return Sighting(None, 0.0, view.cause)
    events = _events(kind, spans, len(speed))
    seen_km = float(speed[visible & known].sum()) / RATE_HZ / 1000
    seen = np.count_nonzero(visible & counted)
    if not events and seen < MIN_SEEN_SHARE * np.count_nonzero(counted):
        # The distance still counts: leaving out only the trips with no event would raise the rate.
        return Sighting(None, seen_km if seen_km >= MIN_SEEN_KM else 0.0, view.cause)
    return Sighting(events, seen_km, None)


def _events(kind: str, spans: Floats, samples: int) -> list[Event]:
    return [
        Event(kind, start / RATE_HZ, min(stop, samples - 1) / RATE_HZ, round(peak, 2))
        for start, stop, peak in spans.tolist()
    ]
