"""A cleaned trip, carried on through rows that leave the cleaning nothing to repair."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from drivestyle.live.samples import SoleSpeed
from drivestyle.logs.clean.not_driving import MAX_CAR_MPS
from drivestyle.logs.clean.resample import MAX_BRIDGE_S, Readings
from drivestyle.logs.clean.speed import BRISK_MPS2, MAX_SPIKE_S, SENSOR_NOISE_MPS, has_jumps
from drivestyle.logs.clean.timeline import BURST_S
from drivestyle.trip import Floats, Trip

MAX_EXTENSION_S = 300
"""Some faults show only over minutes, such as a logger that begins to repeat its readings."""
MAX_EXTENSION_SHARE = 0.25
"""Of the trip so far. Little driving can hide a fault that a little more shows."""
MAX_ALTERED_SHARE = 0.02


@dataclass
class Extension:
    """A ``trip`` that has nothing but a speed, begins at ``start_s``, and has room to grow.

    Its samples are filled in up to ``end_s``, and those before that never change. The contexts of
    many windows can therefore be parts of this one trip.
    """

    trip: Trip
    start_s: float
    end_s: float
    speed: SoleSpeed
    _time_s: list[float]
    _speed_mps: list[float]

    @classmethod
    def of(
        cls, trip: Trip, start_s: float, sole: SoleSpeed, logged: Readings
    ) -> "Extension | None":
        """None unless the cleaning has only joined the speeds by lines, apart from a few faults."""
        if trip.set_aside or trip.gaps or trip.curve_error_mps or len(logged) < 2:
            return None
        time_s, mps, rate = logged.time_s - start_s, logged.values * sole.unit_mps, trip.rate_hz
        speed, step = _on_clock(time_s, mps, trip.time_s)
        same = (np.abs(trip.speed_mps - speed) < 1e-6) & (np.abs(trip.logged_step_s - step) < 1e-6)
        known = np.isfinite(trip.speed_mps)
        # Whether a long step is a gap depends on the steps that follow.
        bridged = known & (step > MAX_BRIDGE_S)
        if (bridged[1:] & bridged[:-1]).any():
            return None
        altered = np.count_nonzero(~same & known)
        if altered > MAX_ALTERED_SHARE * len(same) or not same[-MAX_SPIKE_S * rate :].all():
            return None
        end_s = float(logged.time_s[-1])
        room = np.full(int(min(MAX_EXTENSION_SHARE * end_s, MAX_EXTENSION_S) * rate), np.nan)
        roomy = replace(
            trip,
            duration_s=(len(same) + len(room) - 1) / rate,
            speed_mps=np.append(trip.speed_mps, room),
            logged_step_s=np.append(trip.logged_step_s, room),
        )
        last = time_s > time_s[-1] - MAX_SPIKE_S - MAX_BRIDGE_S
        return cls(roomy, start_s, end_s, sole, time_s[last].tolist(), mps[last].tolist())

    def take(self, time_s: Sequence[float], logged: Floats) -> bool:
        """Go on through some rows. False if they need cleaning, or if there is no room for them."""
        times, speeds, trip = self._time_s, self._speed_mps, self.trip
        old, end_s, is_brisk = len(times), self.end_s, False
        for row_s, speed in zip(time_s, (logged * self.speed.unit_mps).tolist(), strict=True):
            if math.isnan(speed):
                continue
            step_s, change, end_s = row_s - end_s, abs(speed - speeds[-1]), row_s
            if not (BURST_S < step_s <= MAX_BRIDGE_S and 0 <= speed <= MAX_CAR_MPS):
                return False
            is_brisk |= change > SENSOR_NOISE_MPS and change > BRISK_MPS2 * step_s
            times.append(row_s - self.start_s)
            speeds.append(speed)
        if len(times) == old:
            return True
        if times[-1] > trip.duration_s:
            return False
        if is_brisk:
            # A spike can be told only from what follows it, so the last old rows are tested too.
            since = max(bisect_right(times, times[old - 1] - MAX_SPIKE_S) - 1, 0)
            if has_jumps(Readings.of(np.array(times[since:]), np.array(speeds[since:]))):
                return False
        rate = trip.rate_hz
        new = slice(math.ceil(times[old - 1] * rate - 1e-6), int(times[-1] * rate + 1e-6) + 1)
        grid_s = np.arange(new.start, new.stop) / rate
        mps, step = _on_clock(np.array(times[old - 1 :]), np.array(speeds[old - 1 :]), grid_s)
        np.copyto(trip.speed_mps[new], mps, where=np.isnan(trip.speed_mps[new]))
        trip.logged_step_s[new] = step
        self.end_s = end_s
        return True


def _on_clock(time_s: Floats, speed: Floats, grid_s: Floats) -> tuple[Floats, Floats]:
    """The speed at some times, and how far apart the readings around them are."""
    before = time_s[1:-1].searchsorted(grid_s + 1e-7)
    return np.interp(grid_s, time_s, speed), (time_s[1:] - time_s[:-1])[before]
