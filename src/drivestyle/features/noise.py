"""How noisy a log's speed is."""

import weakref

import numpy as np

from drivestyle.trip import KMH, Trip

USUAL_NOISE_MPS = 0.2
"""Rounding and the driving itself give up to this much in a good log."""
FEWEST_SAMPLES = 12
LONGEST_STEP_S = 3.2
"""Between readings further apart, noise cannot be told from driving."""

_latest: list[tuple["weakref.ref[Trip]", float]] = []


def excess_noise_mps(trip: Trip) -> float:
    """The standard deviation of white noise in the speed, beyond what good logs have.

    Third differences a second apart multiply the noise's variance by 20, and first differences
    by 2. Taking the one from the other cancels the driving, even on a race track. The answer
    for the latest trip is kept, as its score and its events both ask.
    """
    for asked, noise in _latest:
        if asked() is trip:
            return noise
    noise = _excess(trip)
    _latest[:] = [(weakref.ref(trip), noise)]
    return noise


def _excess(trip: Trip) -> float:
    speed = trip.speed_mps[:: trip.rate_hz]
    third = np.abs(np.diff(speed, 3))
    counted = (speed[3:] > 10 * KMH) & np.isfinite(third)
    counted &= trip.logged_step_s[:: trip.rate_hz][1:-2] <= LONGEST_STEP_S
    if counted.sum() < FEWEST_SAMPLES:
        return 0.0
    first = np.abs(np.diff(speed[2:]))
    variance = (np.median(third[counted]) ** 2 - np.median(first[counted]) ** 2) / 0.6745**2 / 18
    return float(np.sqrt(max(variance - USUAL_NOISE_MPS**2, 0)))
