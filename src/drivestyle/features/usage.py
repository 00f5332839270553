"""How a vehicle was used: for how long, at what time of day, and on what kind of road."""

from datetime import datetime

import numpy as np

from drivestyle.features.rde import BINS_KMH
from drivestyle.features.windows import RATE_HZ, sampled
from drivestyle.filters import runs, within
from drivestyle.trip import KMH, Flags, Trip

STANDING_MPS = 1 * KMH
LONG_IDLE_S = 120
"""A shorter stop may be a red light, which is not the driver's choice."""
NIGHT_HOURS = (22, 5)
ENGINE_SIGNALS = ("engine_rpm", "fuel_rate_lph", "air_flow_gps")


def idling(trip: Trip) -> tuple[Flags, Flags]:
    """At 2 Hz, where the vehicle stands with its engine not known to be off, and where for long."""
    idle = sampled(trip.speed_mps, trip) < STANDING_MPS
    for name in ENGINE_SIGNALS:
        # A sensor that a vehicle lacks reads 0 throughout.
        if name in trip.signals and (trip.signals[name] > 0).any():
            idle &= ~(sampled(trip.signals[name], trip) <= 0)
            break
    starts, stops = runs(idle)
    long = stops - starts >= LONG_IDLE_S * RATE_HZ
    return idle, within(starts[long], stops[long], len(idle))


def usage(trip: Trip, local_start: datetime | None) -> dict[str, float]:
    """Seconds of moving, idling and night, and the share of the distance in each band of speed.

    What the log cannot tell is left out: everything without a speed, and the night without
    ``local_start``.
    """
    speed = sampled(trip.speed_mps, trip)
    if np.isnan(speed).all():
        return {}
    moving, (idle, for_long) = speed >= STANDING_MPS, idling(trip)
    found: dict[str, float] = {
        "moving_s": np.count_nonzero(moving) / RATE_HZ,
        "idle_s": np.count_nonzero(idle) / RATE_HZ,
        "long_idle_s": np.count_nonzero(for_long) / RATE_HZ,
    }
    if not moving.any():
        return found
    kmh = (speed[moving] / KMH).round(6)
    total = kmh.sum()
    for name, (low, high) in BINS_KMH.items():
        found[f"{name}_share"] = float(kmh[(kmh > low) & (kmh <= high)].sum() / total)
    if local_start:
        first = local_start.hour + local_start.minute / 60 + local_start.second / 3600
        hours = first + np.flatnonzero(moving) / RATE_HZ / 3600
        hours -= 24 * np.floor(hours / 24)
        at_night = (hours >= NIGHT_HOURS[0]) | (hours < NIGHT_HOURS[1])
        found["night_share"] = np.count_nonzero(at_night) / len(hours)
    return found
