"""Who the drivers are: their habits, and the speed that each wants along a road."""

from typing import NamedTuple

import numpy as np

from drivestyle.simulate._course import Road
from drivestyle.trip import STYLES


class Habits(NamedTuple):
    """How one run is driven, or with an array in each field, how several are."""

    free_speed_kmh: float | np.ndarray
    share_of_limit: float | np.ndarray
    lateral_mps2: float | np.ndarray
    throttle_depth: float | np.ndarray
    restlessness: float | np.ndarray
    slowing_mps2: float | np.ndarray
    anticipation_s: float | np.ndarray
    steering_noise_deg: float | np.ndarray


# The median of each habit for the normal style, and its factor from one style to the next.
_NORMAL = np.array(Habits(76.0, 1.02, 2.3, 0.36, 0.022, 0.75, 2.6, 1.1))
_FACTOR = np.array(Habits(1.13, 1.11, 1.33, 1.45, 1.5, 1.35, 0.8, 1.2))

# Standard deviations in steps of style: the part that all habits share, and each habit's own.
_BETWEEN_DRIVERS = (0.2, 0.45)
_BETWEEN_RUNS = (0.2, 0.25)

_REFERENCE_RADIUS_M = 100.0
_WANDER, _WANDER_M = 0.035, 200


def _scatter(rng: np.random.Generator, shared: float, own: float) -> np.ndarray:
    return rng.normal(0, shared) + rng.normal(0, own, len(_NORMAL))


def draw_character(rng: np.random.Generator) -> np.ndarray:
    """Draw how far each habit of a driver lies from the style's median, in steps of style."""
    return _scatter(rng, *_BETWEEN_DRIVERS)


def draw_habits(style: str, character: np.ndarray, rng: np.random.Generator) -> Habits:
    """Draw one run's habits: ``median * factor ** (style + character + mood)``, style -1 to 1."""
    steps = STYLES.index(style) - 1 + character + _scatter(rng, *_BETWEEN_RUNS)
    return Habits(*(_NORMAL * _FACTOR**steps))


def plan_speed(road: Road, habits: Habits, rng: np.random.Generator) -> np.ndarray:
    """Return the speed in m/s that the driver wants at each metre.

    It is the least of the free speed, the driver's share of the limit, and the speed at which a
    radius ``r`` gives a lateral acceleration of ``lateral_mps2 * sqrt(100 m / r)``. That is
    misjudged by a few per cent, and lowered so that ``slowing_mps2`` suffices for what is ahead.
    """
    metres = np.arange(len(road))
    curvature = np.maximum(np.abs(road.curvature), 1e-9)
    in_bend = np.sqrt(habits.lateral_mps2 * np.sqrt(_REFERENCE_RADIUS_M / curvature))
    signed = np.fmin(habits.free_speed_kmh, habits.share_of_limit * road.limit_kmh) / 3.6
    knots = np.arange(-rng.uniform(0, _WANDER_M), len(road) + _WANDER_M, _WANDER_M)
    wander = np.interp(metres, knots, rng.normal(1, _WANDER, len(knots)))
    shed = 2 * habits.slowing_mps2 * metres
    reach = (wander * np.minimum(in_bend, signed)) ** 2 + shed
    return np.sqrt(np.minimum.accumulate(reach[::-1])[::-1] - shed)
