"""Harsh braking, acceleration and cornering, and speeding."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from drivestyle.errors import UsageError
from drivestyle.features.noise import excess_noise_mps
from drivestyle.features.vehicles import CAR, vehicle_type
from drivestyle.features.windows import MOVING_MPS, RATE_HZ, at_common_rate
from drivestyle.filters import bridged, reduce_runs, runs, slope, smooth
from drivestyle.trip import KMH, Flags, Floats, Trip

HARSH_KINDS = ("harsh_braking", "harsh_acceleration", "harsh_cornering")
KINDS = (*HARSH_KINDS, "speeding")
COARSEST_STEP_S = 1.7
MOST_NOISE_MPS = 0.35
LEAST_SEEN_SHARE = 0.5
RELEASE = 0.7
"""An event lasts while its signal stays above this share of the threshold."""
BEYOND_A_CAR_MPS2 = 15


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

    @classmethod
    def of(cls, given: Mapping[str, float | str]) -> "Thresholds":
        """Check a user's thresholds, and fill in the rest."""
        return ThresholdRules.of(given).for_type(None)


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
    """

    kind: str
    start_s: float
    end_s: float
    peak: float


class Sighting(NamedTuple):
    """The events of one kind, and the distance on which the log could have shown them.

    ``events`` is None where the log cannot show the kind; ``cause`` then says why.
    """

    events: list[Event] | None
    seen_km: float
    cause: str | None


def find_events(trip: Trip, thresholds: Thresholds) -> dict[str, Sighting]:
    """Look for each kind of event."""
    speed = at_common_rate(trip.speed_mps, trip)
    step = trip.logged_step_s[:: trip.rate_hz // RATE_HZ]
    derived = np.where(step <= COARSEST_STEP_S, slope(speed, RATE_HZ), np.nan)
    if "acceleration_mps2" in trip.signals:
        derived = _confirmed(derived, at_common_rate(trip.signals["acceleration_mps2"], trip))
    unseen = "the speed readings are too far apart, or have too many gaps"
    if excess_noise_mps(trip) > MOST_NOISE_MPS:
        derived, unseen = np.full(len(speed), np.nan), "the speed is too noisy"
    found = {
        "harsh_braking": _harsh("harsh_braking", -derived, speed, thresholds, unseen),
        "harsh_acceleration": _harsh("harsh_acceleration", derived, speed, thresholds, unseen),
    }
    lateral = np.full(len(speed), np.nan)
    cause = trip.provenance.unused.get("lateral_acceleration")
    if "lateral_mps2" in trip.signals:
        lateral = np.abs(smooth(at_common_rate(trip.signals["lateral_mps2"], trip), 0.7))
        cause = "the sideways acceleration is mostly missing"
    cause = cause or "the log has no lateral acceleration, heading or positions"
    found["harsh_cornering"] = _harsh("harsh_cornering", lateral, speed, thresholds, cause)
    found["speeding"] = _speeding(trip, speed, thresholds)
    return found


def _confirmed(derived: Floats, measured: Floats) -> Floats:
    """Hold the speed's slope to twice what the accelerometer felt within 1.5 s.

    A spinning wheel or a GPS glitch changes the logged speed, and nobody in the car feels it.
    """
    nearby = sliding_window_view(np.pad(measured, 3, mode="edge"), 7)
    low, high = np.minimum(2 * nearby.min(axis=1), 0), np.maximum(2 * nearby.max(axis=1), 0)
    return np.where(np.isfinite(low), np.clip(derived, low, high), derived)


def _harsh(kind: str, force: Floats, speed: Floats, thresholds: Thresholds, cause: str) -> Sighting:
    threshold = getattr(thresholds, kind)
    starts, stops = runs(force > RELEASE * threshold)
    peaks = reduce_runs(np.fmax, force, starts, stops)
    # The slope at a sample spans its neighbours, so the speeds it came from reach one further.
    fastest = reduce_runs(np.fmax, speed, np.maximum(starts - 1, 0), stops)
    real = (
        (peaks >= threshold)
        & (peaks < BEYOND_A_CAR_MPS2)
        & (stops - starts >= thresholds.harsh_duration * RATE_HZ)
        & (fastest >= thresholds.harsh_speed * KMH)
    )
    sign = -1 if kind == "harsh_braking" else 1
    spans = np.column_stack([starts, stops, sign * peaks])[real]
    return _sighting(kind, spans, np.isfinite(force), speed, cause)


def _speeding(trip: Trip, speed: Floats, thresholds: Thresholds) -> Sighting:
    limit = np.full(len(speed), (thresholds.speed_limit or np.nan) * KMH)
    cause = "the log has no speed limit"
    if "speed_limit_mps" in trip.signals:
        limit = np.fmin(limit, trip.signals["speed_limit_mps"][:: trip.rate_hz // RATE_HZ])
        cause = "the speed limit is mostly missing"
    over = speed - limit
    margin = thresholds.speeding * KMH
    starts, stops = runs(over > RELEASE * margin)
    lasted = reduce_runs(np.add, (over > margin).astype(float), starts, stops) / RATE_HZ
    peaks = reduce_runs(np.fmax, speed, starts, stops) / KMH
    real = (lasted > 0) & (lasted >= thresholds.speeding_duration)
    spans = np.column_stack([starts, stops, peaks])[real]
    return _sighting("speeding", spans, np.isfinite(over), speed, cause)


def _sighting(kind: str, spans: Floats, visible: Flags, speed: Floats, cause: str) -> Sighting:
    last_s = (len(speed) - 1) / RATE_HZ
    events = [
        Event(kind, start / RATE_HZ, min(stop / RATE_HZ, last_s), round(peak, 2))
        for start, stop, peak in spans.tolist()
    ]
    moving = bridged(speed) > MOVING_MPS
    counted = moving if moving.any() else np.ones(len(speed), dtype=bool)
    if not events and visible[counted].mean() < LEAST_SEEN_SHARE:
        return Sighting(None, 0.0, cause)
    return Sighting(events, float(np.nansum(speed[visible])) / RATE_HZ / 1000, None)
