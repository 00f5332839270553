"""Where the vehicle, and not its driver, set the pace."""

from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import RATE_HZ, Windows
from drivestyle.filters import runs
from drivestyle.trip import KMH, Flags, Floats, Indices

FLOORED_PEDAL = 0.9
DEEP_PEDAL = 0.6
"""Many pedal sensors read well below 100% when floored, but not below this."""
FULL_POWER_SHARE = 0.55
"""Of a type's typical power. Its vehicles differ in engine and load, and gear changes cost some."""
ROLLING_MPS2 = 0.1
DRAG_PER_M = 3e-4
LEAST_PULL_MPS2 = 0.15
SLOWEST_GOVERNOR_MPS = 75 * KMH
GOVERNED_MPS = 2 * KMH
RUN_UP_S = 90


class FlatOut(NamedTuple):
    """How much of each window, from 0 to 1, the vehicle had no more to give."""

    share: Floats

    def allowed_for(self, name: str, rank: Floats, window: Indices) -> Floats:
        """Raise the ranks of a measure that the vehicle held down.

        The driver wanted at least this acceleration, so its rank is the mean of all those above.
        A pace that the vehicle keeps steady says nothing, so it counts as ordinary.
        """
        if name == "acceleration":
            return rank + self.share[window] * (1 - rank) / 2
        if name == "unsteadiness":
            return rank + self.share[window] * np.maximum(0.5 - rank, 0)
        return rank


def flat_out(windows: Windows) -> FlatOut | None:
    """Find it by the pedal, or by the power of the vehicle's type. None if it is nowhere."""
    pedal = windows.signals.get("pedal", np.full(windows.speed_mps.shape, np.nan))
    floored = pedal >= FLOORED_PEDAL
    if windows.power_w_per_kg:
        floored |= _at_full_power(windows, windows.power_w_per_kg) & ~(pedal < DEEP_PEDAL)
    return FlatOut(floored.mean(axis=1)) if floored.any() else None


def _at_full_power(windows: Windows, typical_w_per_kg: float) -> Flags:
    """Pulls near the type's power; and the trip's top speed, if such a pull gave half of it."""
    speed, acceleration = windows.speed_mps.ravel(), windows.acceleration_mps2.ravel()
    power = speed * (acceleration + ROLLING_MPS2 + DRAG_PER_M * speed**2)
    pulling = (power >= FULL_POWER_SHARE * typical_w_per_kg) & (acceleration > LEAST_PULL_MPS2)
    top = np.fmax.reduce(speed, initial=0)
    if top >= SLOWEST_GOVERNOR_MPS:
        held = speed >= top - GOVERNED_MPS
        reached = runs(held)[0]
        gained = np.cumsum(np.where(pulling, acceleration, 0)) / RATE_HZ
        if (gained[reached] - gained[np.maximum(reached - RUN_UP_S * RATE_HZ, 0)]).max() > top / 2:
            pulling |= held
    return pulling.reshape(windows.speed_mps.shape)
