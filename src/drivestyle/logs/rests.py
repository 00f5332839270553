"""The standstills that a tracker passes over in silence."""

import numpy as np

from drivestyle.logs.positions import Fixes
from drivestyle.logs.readings import LONGEST_BRIDGE_S, Readings

BRISKEST_MPS2 = 2.5
PARKING_M = 50


def with_rests(speed: Readings, unit_mps: float, fixes: Fixes | None) -> Readings:
    """Add a speed of 0 one step inside each silence that a coarse tracker spent parked.

    It was parked if the positions hardly moved or, with none, if it last reported a standstill.
    Otherwise the silence would count as driving that nobody saw.
    """
    time, steps, heartbeat = speed.time_s, speed.steps_s, speed.heartbeat_s()
    if not heartbeat or not len(at := np.flatnonzero(steps > heartbeat)):
        return speed
    step = np.median(steps[(steps > LONGEST_BRIDGE_S) & (steps <= heartbeat)])
    before, after = speed.values[at] * unit_mps, speed.values[at + 1] * unit_mps
    parked = before == 0
    if fixes:
        driven = np.interp(time, fixes.time_s, np.append(0, np.cumsum(np.hypot(*fixes.moves_m()))))
        parked = np.diff(driven)[at] < (before + after) * step + PARKING_M
    parked &= (np.maximum(before, after) < BRISKEST_MPS2 * step) & (steps[at] > 2 * step)
    halts, starts = at[parked & (before > 0)], at[parked & (after > 0)]
    rests = np.sort(np.append(time[halts] + step, time[starts + 1] - step))
    places = np.searchsorted(time, rests)
    return Readings.of(np.insert(time, places, rests), np.insert(speed.values, places, 0))
