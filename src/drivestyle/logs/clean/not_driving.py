"""Stretches of a log that are provably not driving: a speed that is stuck, a train, a plane."""

from dataclasses import replace

import numpy as np

from drivestyle.filters import bridged, reduce_runs, runs, slope, within
from drivestyle.trip import KMH, METRES_PER_DEGREE, Flags, Floats, SetAside, Trip

MIN_STUCK_S = 600
"""Cruise control on a real road does not keep one reading for so long."""
MIN_REVERSALS = 10
"""A log with fewer changes between speeding up and slowing down may well be drawn by hand."""
MAX_SMOOTH_MPS = 3.5
"""A driver who ends a long cruise changes the speed by less in the first second."""
MAX_CAR_MPS, MIN_TRANSIT_S = 250 * KMH, 120
MAX_RAIL_MPS2, MIN_AIRBORNE_MPS = 1.5, 330 * KMH
"""A car that goes so fast changes speed harder than a train, and is slower than a plane."""
STANDING_MPS = 1.0


def without_non_driving(trip: Trip, marked_s: Floats) -> Trip:
    """The trip with no speed in those stretches, and with a record of them.

    ``marked_s`` has the times of the speeds that the logger itself marks as invalid.
    """
    found = {
        SetAside.STUCK: _stuck(trip),
        SetAside.INVALID: _marked_ends(trip, marked_s),
        SetAside.TRANSIT: _transit(trip),
    }
    aside = {cause: flags for cause, flags in found.items() if flags is not None and flags.any()}
    if not aside:
        return trip
    for cause, flags in aside.items():
        trip.provenance.repaired(flags.sum() // trip.rate_hz, f"seconds set aside as {cause.value}")
    speed = np.where(np.any(list(aside.values()), axis=0), np.nan, trip.speed_mps)
    return replace(trip, speed_mps=speed, set_aside=aside)


def _marked_ends(trip: Trip, marked_s: Floats) -> Flags | None:
    """Invalid rows before the first speed or after the last, as when the ignition is off."""
    if not len(marked_s) or not len(known := np.flatnonzero(np.isfinite(trip.speed_mps))):
        return None
    time, (first_s, last_s) = trip.time_s, known[[0, -1]] / trip.rate_hz
    return (time < first_s) & (marked_s[0] < first_s) | (time > last_s) & (marked_s[-1] > last_s)


def _stuck(trip: Trip) -> Flags | None:
    """One reading for many minutes, which an otherwise lively log never leaves smoothly."""
    speed, rate = trip.speed_mps, trip.rate_hz
    change = np.diff(speed)
    starts, stops = runs((change == 0) & (speed[1:] > STANDING_MPS))
    long = stops - starts >= MIN_STUCK_S * rate
    if not long.any():
        return None
    signs = np.sign(change[np.abs(change) > 0])
    if np.count_nonzero(np.diff(signs)) < MIN_REVERSALS:
        return None
    starts, stops = starts[long], stops[long]
    after = np.append(speed, np.full(rate, np.nan))[stops + rate]
    stuck = ~(np.abs(after - speed[stops]) <= MAX_SMOOTH_MPS)
    stuck &= [not _travelled(trip, start, stop) for start, stop in zip(starts, stops, strict=True)]
    return within(starts[stuck] + 1, stops[stuck] + 1, len(speed))


def _travelled(trip: Trip, start: int, stop: int) -> bool:
    """Whether the positions bear out most of the distance that the speed claims."""
    if "latitude_deg" not in trip.signals:
        return False
    some = slice(start, stop, 10 * trip.rate_hz)
    north, east = trip.signals["latitude_deg"][some], trip.signals["longitude_deg"][some]
    moves = np.hypot(np.diff(north), np.diff(east) * np.cos(np.radians(north[1:])))
    claimed_m = trip.speed_mps[start] * (stop - start) / trip.rate_hz
    return bool(abs(np.nansum(moves) * METRES_PER_DEGREE / claimed_m - 1) < 0.2)


def _transit(trip: Trip) -> Flags | None:
    """Each leg between standstills that stays above 250 km/h for minutes as no car does."""
    if not trip.max_speed_kmh * KMH > MAX_CAR_MPS:
        return None
    speed = bridged(trip.speed_mps)
    fast_from, fast_to = runs(speed > MAX_CAR_MPS)
    starts, stops = runs(speed > STANDING_MPS)
    lasting = fast_from[fast_to - fast_from >= MIN_TRANSIT_S * trip.rate_hz]
    legs = np.unique(np.searchsorted(starts, lasting, "right") - 1)
    starts, stops = starts[legs], stops[legs]
    rates = np.nan_to_num(np.abs(slope(speed, trip.rate_hz, reach=3 * trip.rate_hz)))
    no_car = reduce_runs(np.fmax, rates, starts, stops) <= MAX_RAIL_MPS2
    no_car |= reduce_runs(np.fmax, speed, starts, stops) >= MIN_AIRBORNE_MPS
    return within(starts[no_car], stops[no_car], len(speed))
