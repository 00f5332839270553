"""What is measured of driving, to be ranked among ordinary driving at the same speed."""

from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import RATE_HZ, SAMPLES, Windows
from drivestyle.filters import row_deviations
from drivestyle.trip import Floats, Indices

DRIFT_MPS2 = 0.15
"""Slower changes of speed are within what rounding and noise can fake."""
STRAIGHT_MPS2 = 0.5
HEAVIEST_MPS2 = 1.0
NOISE_GAIN = 0.22
"""The spread of acceleration, in m/s², that 1 m/s of white noise in a 1 Hz speed fakes."""


class Observations(NamedTuple):
    """Weighted values of one measure, each with its window and the speed at the time."""

    window: Indices
    speed_mps: Floats
    value: Floats
    weight: Floats

    def only(self, at: Indices) -> "Observations":
        """Some of the values."""
        return Observations(self.window[at], self.speed_mps[at], self.value[at], self.weight[at])


def measure(windows: Windows) -> dict[str, Observations]:
    """The measures that a trip has the signals for, in its scorable windows.

    ``acceleration``, ``braking`` and ``bends`` weigh each moment by the change of velocity made
    in it, in m/s. They so ask how briskly speed and direction were changed, not how often the
    road forced a change. The weight is capped, so one emergency stop cannot outweigh a trip.
    ``pedal`` is its depth while gaining speed. ``unsteadiness`` is the standard deviation of
    each window's acceleration.
    """
    acceleration = windows.acceleration_mps2
    noise = NOISE_GAIN * windows.noise_mps
    found = {
        "acceleration": _moments(windows, acceleration, acceleration - DRIFT_MPS2),
        "braking": _moments(windows, -acceleration, -acceleration - DRIFT_MPS2),
    }
    if "pedal" in windows.signals:
        found["pedal"] = _moments(windows, windows.signals["pedal"], acceleration - DRIFT_MPS2)
    if "lateral_mps2" in windows.signals:
        lateral = np.abs(windows.signals["lateral_mps2"])
        found["bends"] = _moments(windows, lateral, lateral - STRAIGHT_MPS2)
    at = np.flatnonzero(windows.scorable)
    spread = np.sqrt(np.maximum(row_deviations(acceleration[at]) ** 2 - noise**2, 0))
    found["unsteadiness"] = Observations(at, windows.mean_speed_mps[at], spread, np.ones(len(at)))
    return found


def _moments(windows: Windows, values: Floats, effort_mps2: Floats) -> Observations:
    counted = (effort_mps2 > 0) & windows.scorable[:, None]
    at = np.flatnonzero(counted & np.isfinite(values + windows.speed_mps))
    weight = np.minimum(effort_mps2.ravel()[at], HEAVIEST_MPS2) / RATE_HZ
    return Observations(at // SAMPLES, windows.speed_mps.ravel()[at], values.ravel()[at], weight)
