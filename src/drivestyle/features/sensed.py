"""What a trip's motion sensors showed of the vehicle, at the common rate."""

from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import MOVING_MPS, RATE_HZ, SAMPLES, at_common_rate, sampled
from drivestyle.filters import bridged, shifted
from drivestyle.trip import Flags, Floats, Trip


class Sensed(NamedTuple):
    """The level acceleration in m/s², NaN where the sensors do not show it.

    ``x`` is forward and ``y`` sideways where they are ``aligned``. ``straight`` is where a
    gyroscope shows no turning. ``speed_mps`` is the logged speed without its lag.
    """

    x: Floats
    y: Floats
    aligned: Flags
    straight: Flags
    handled: Flags
    speed_mps: Floats

    @classmethod
    def of(cls, trip: Trip) -> "Sensed | None":
        """None for a trip without three usable axes of an accelerometer."""
        if "sensed_x_mps2" not in trip.signals:
            return None
        names = "x_mps2", "y_mps2", "aligned", "straight", "handling", "speed_mps"
        x, y, aligned, straight, handled, speed = (
            sampled(trip.signals[f"sensed_{n}"], trip) for n in names
        )
        for flags in trip.set_aside.values():
            x, y, aligned = (
                np.where(flags[:: trip.rate_hz // RATE_HZ], np.nan, v) for v in (x, y, aligned)
            )
        return cls(x, y, aligned > 0, straight > 0, handled > 0, speed)

    def over_a_second(self) -> "Sensed":
        """With the acceleration averaged over each sample's half second and the next."""
        x, y = ((own + np.nan_to_num(shifted(own, -1))) / 2 for own in (self.x, self.y))
        return self._replace(x=x, y=y)


def handling_s(trip: Trip) -> float:
    """For how long the phone was handled, but for while the speed shows the vehicle standing."""
    if (sensed := Sensed.of(trip)) is None:
        return 0.0
    standing = bridged(at_common_rate(trip.speed_mps, trip)) <= MOVING_MPS
    return float((sensed.handled & ~standing).sum() / RATE_HZ)


def handled_windows(trip: Trip, count: int) -> Flags:
    """The windows in which the phone was handled for any time."""
    if (sensed := Sensed.of(trip)) is None:
        return np.zeros(count, dtype=bool)
    return sensed.handled[: count * SAMPLES].reshape(count, SAMPLES).sum(axis=1) > 0
