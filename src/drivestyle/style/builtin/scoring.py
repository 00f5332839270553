"""From a clean, even trace to window scores.

This is pure array code. Every shape follows from the trace's length, and no result depends on a
branch on a value. A signal that a log lacks may be None or all NaN, with the same scores.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import BANDWIDTH_S, MOVING_MPS, RATE_HZ, SAMPLES, WINDOW_S
from drivestyle.filters import bell_sum, or_zero, row_means, shifted, sliding_max, slope, smooth
from drivestyle.style.builtin.reference import SPEEDS_MPS, STEPS_S, Ordinary
from drivestyle.style.builtin.settings import SETTINGS, Ramp
from drivestyle.trip import KMH, Flags, Floats, possibly

WEIGHTS = {
    "acceleration": SETTINGS.acceleration_weight,
    "braking": SETTINGS.braking_weight,
    "unsteadiness": SETTINGS.unsteadiness_weight,
}
NOISE_GAINS = {"acceleration": 0.25, "braking": 0.25, "unsteadiness": 0.155}
"""What 1 m/s of white noise in a 1 Hz speed adds to each measure, in quadrature."""
THIRD_DIFFERENCE_GAIN = 12.5
"""The same noise's variance in third differences a second apart, once resampled to 2 Hz."""
MINUTE = 60 // WINDOW_S
WINDOWS_OF_A_STOP = 2


@dataclass(frozen=True)
class Trace:
    """Whole windows of signals at 2 Hz, with NaN where they are not known.

    Attributes
    ----------
    speed_mps : ndarray
    bridged : ndarray or None
        Whether the speed is only the straight line across a gap.
    step_s : ndarray or None
        How far apart the readings are. None for a second or less.
    limit_mps, lateral_mps2, headway_s : ndarray or None
    pedal : ndarray or None
        As a share of its own travel.
    flat_out : ndarray or None
        Whether the engine had no more to give.
    dropped_mps : float
        The standard deviation of the detail that the logger left out of the speed.
    factors : mapping of ndarray, or None
        For some measures, by how much a fleet's own ordinary driving differs at each sample.
    pace : ndarray or None
        The top speed nearby, over the one that is usual there in that fleet.
    hard_braking, hard_cornering : ndarray or None
        The share of that fleet's passes that are harsh, in the places where many are.
    begun : ndarray or None
        For each window, whether it is the trip's own and no padding before it.
    """

    speed_mps: Floats
    bridged: Flags | None = None
    step_s: Floats | None = None
    limit_mps: Floats | None = None
    lateral_mps2: Floats | None = None
    headway_s: Floats | None = None
    pedal: Floats | None = None
    flat_out: Flags | None = None
    dropped_mps: float = 0.0
    factors: Mapping[str, Floats] | None = None
    pace: Floats | None = None
    hard_braking: Floats | None = None
    hard_cornering: Floats | None = None
    begun: Flags | None = None


class Measures(NamedTuple):
    """What each window shows, before it is compared with anything.

    ``weight`` is 0 where a window is not ``driven``, and small where nothing happens.
    ``roughness`` is the jerk that lasts over several of a coarse log's steps.
    """

    values: dict[str, Floats]
    speed_mps: Floats
    step_s: Floats
    roughness: Floats | None
    noise_mps: Floats
    walking: Flags
    driven: Flags
    weight: Floats
    factors: Mapping[str, Floats] | None = None


class Excess(NamedTuple):
    """What a cause adds to each window's ratio, and the weight with which windows are averaged."""

    value: Floats
    weight: Floats


def measure(trace: Trace) -> Measures:
    """Each window's peak acceleration, peak deceleration, mean absolute jerk and mean pedal."""
    acceleration = smooth(slope(trace.speed_mps, RATE_HZ), BANDWIDTH_S * RATE_HZ)
    jerk = np.abs(slope(acceleration, RATE_HZ))
    found = {
        "acceleration": np.maximum(_peaks(acceleration), 0),
        "braking": np.maximum(_peaks(-acceleration), 0),
        "unsteadiness": _means(jerk),
    }
    noise = _noise_variance(trace.speed_mps)
    missing = SETTINGS.noise_floor_mps**2 + trace.dropped_mps**2 - noise
    values = {
        name: np.sqrt(np.maximum(value**2 + NOISE_GAINS[name] ** 2 * missing, 0))
        for name, value in found.items()
    }
    if trace.pedal is not None:
        values["pedal"] = _means(trace.pedal)

    speed, top, bottom = _means(trace.speed_mps), _peaks(trace.speed_mps), _peaks(-trace.speed_mps)
    step = np.ones_like(speed) if trace.step_s is None else _means(trace.step_s)
    slow = ~(sliding_max(speed, 3 * MINUTE // 4) >= SETTINGS.walking_kmh * KMH)
    walking = slow = slow if trace.begun is None else slow & trace.begun
    if possibly(slow.any()):
        walking = (sliding_max(slow.astype(float), 3 * MINUTE // 4) > 0) & (speed > MOVING_MPS)
    known = _shares(np.isfinite(jerk)) > 0.5
    readable = known & (step <= SETTINGS.max_span_s) & (noise <= SETTINGS.max_noise_mps**2)
    driven = readable & (speed > MOVING_MPS) & ~walking
    weight = np.ones_like(speed)
    for reach, allowance in (MINUTE // 2, 1), (5 * MINUTE // 2, 2):
        range_kmh = (sliding_max(top, reach) + sliding_max(bottom, reach)) / KMH / allowance
        weight = weight * np.interp(range_kmh, SETTINGS.quiet_range_kmh, (SETTINGS.quiet_weight, 1))
    roughness = None if trace.step_s is None else _roughness(jerk, trace.step_s)
    weight = np.where(driven, weight, 0)
    factors = trace.factors and {
        name: np.nan_to_num(_means(factor), nan=1) for name, factor in trace.factors.items()
    }
    return Measures(
        values, speed, step, roughness, np.sqrt(noise), walking, driven, weight, factors
    )


def ordinary_means(measures: Measures, ordinary: Ordinary) -> dict[str, Floats]:
    """The mean of each measure in ordinary driving at each window's speed and place."""
    factors = measures.factors or {}
    return {
        name: np.interp(measures.speed_mps, SPEEDS_MPS, ordinary.means[name]) * factors.get(name, 1)
        for name in measures.values
    }


def restored(measures: Measures, gains: Mapping[str, Floats]) -> dict[str, Floats]:
    """Each measure as a fine log would have shown it, on average."""
    if measures.roughness is None:
        return measures.values
    steps = interpolation_weights(measures.step_s, STEPS_S)
    speeds = interpolation_weights(measures.speed_mps, SPEEDS_MPS)
    return measures.values | {
        name: measures.values[name] + (steps @ gain * speeds).sum(axis=1) * measures.roughness
        for name, gain in gains.items()
    }


def ratios(measures: Measures, ordinary: Ordinary) -> dict[str, Floats]:
    """Each measure over its ordinary mean."""
    values, usual = restored(measures, ordinary.gains), ordinary_means(measures, ordinary)
    return {name: _capped(values[name] / usual[name]) for name in values}


def excesses(trace: Trace, measures: Measures, ratio: dict[str, Floats]) -> dict[str, Excess]:
    """What each cause that the trace has the signals for adds to each window's ratio."""
    weight, timed = measures.weight, measures.driven.astype(float)
    pedal_share = np.zeros_like(weight)
    if trace.pedal is not None:
        flat_out = np.zeros_like(weight) if trace.flat_out is None else _shares(trace.flat_out)
        limited = _in_context(flat_out, timed, 3 * SETTINGS.context_s)
        share = np.interp(limited, (0, SETTINGS.limited_share), SETTINGS.pedal_weight)
        pedal_share = or_zero(share) * _shares(np.isfinite(trace.pedal))
    found = {name: (1 - pedal_share) * part * (ratio[name] - 1) for name, part in WEIGHTS.items()}
    found["braking"] = found["braking"] + _repeated_emergencies(measures, trace.hard_braking)
    # The line across a gap or a long step is the least that can have happened: it is never calm.
    unseen = measures.step_s > SETTINGS.max_step_s
    if trace.bridged is not None:
        unseen = unseen | (_shares(trace.bridged) > 1 / 3)
    weight = np.where(unseen & ~(reduce(np.add, found.values()) > 0), 0, weight)
    if trace.pedal is not None:
        found["pedal"] = pedal_share * (ratio["pedal"] - 1)

    kmh, limit = trace.speed_mps / KMH, SETTINGS.default_limit_kmh
    limits = (
        limit
        if trace.limit_mps is None
        else np.where(np.isnan(trace.limit_mps), limit, trace.limit_mps / KMH)
    )
    beyond = {"speed": _ramp(kmh - limits, SETTINGS.over_limit_kmh)}
    if trace.pace is not None:
        # Traffic decides the pace of any one pass. What lasts over many places is the driver's.
        pace, sigma = _means(trace.pace), SETTINGS.pace_context_s / WINDOW_S
        known_s = bell_sum(np.isfinite(pace).astype(float), sigma) * WINDOW_S
        faster = np.nan_to_num(_ramp(smooth(pace, sigma), SETTINGS.pace))
        faster = faster * np.interp(known_s, SETTINGS.pace_known_s, (0, 1))
        # It is shared among the windows around, since the known places are mostly main roads.
        faster = _in_context(faster, timed, SETTINGS.pace_context_s)
        beyond["speed"] = np.fmax(beyond["speed"], np.repeat(faster, SAMPLES))
    if trace.lateral_mps2 is not None:
        lateral = np.abs(smooth(trace.lateral_mps2, BANDWIDTH_S * RATE_HZ))
        beyond["bends"] = _ramp(lateral, SETTINGS.lateral_mps2) * _own_doing(trace.hard_cornering)
    if trace.headway_s is not None:
        following = kmh > SETTINGS.min_headway_kmh
        beyond["headway"] = following * _ramp(trace.headway_s, SETTINGS.headway_s)
    found = {name: or_zero(value) for name, value in found.items()}
    beyond = {name: _means(or_zero(value)) for name, value in beyond.items()}
    credit = np.interp(reduce(np.add, beyond.values()), (0, SETTINGS.calm_until), (1, 0))
    credit = np.where(reduce(np.add, found.values()) < 0, credit, 1)
    return {name: Excess(credit * value, weight) for name, value in found.items()} | {
        name: Excess(value, timed) for name, value in beyond.items()
    }


def window_scores(by_cause: dict[str, Excess]) -> Floats:
    """The score of the driving around each window."""
    # Causes that share their weights are added first, which saves most of the smoothing.
    alike = (list(some) for _, some in groupby(by_cause.values(), lambda cause: id(cause.weight)))
    sums = (Excess(reduce(np.add, [e.value for e in some]), some[0].weight) for some in alike)
    return score_of(reduce(np.add, [_in_context(*each, SETTINGS.context_s) for each in sums]))


def score_of(excess: Floats) -> Floats:
    """From 0 to 100: 50 where the causes add up to nothing, so that the ratio is 1."""
    return 100 / (1 + np.exp(-SETTINGS.steepness * excess))


def interpolation_weights(values: Floats, nodes: np.ndarray) -> Floats:
    """For each value, the share of each node in a linear interpolation."""
    place = np.interp(values, nodes, np.arange(len(nodes)))
    return np.maximum(1 - np.abs(place[:, None] - np.arange(len(nodes))), 0)


def _means(samples: Floats) -> Floats:
    return row_means(samples.reshape(-1, SAMPLES))


def _shares(flags: Flags) -> Floats:
    return np.einsum("ij->i", flags.astype(float).reshape(-1, SAMPLES)) / SAMPLES


def _peaks(samples: Floats) -> Floats:
    return np.fmax.reduce(samples.reshape(-1, SAMPLES).T.copy())


def _capped(ratio: Floats) -> Floats:
    return np.minimum(np.maximum(ratio, 0), SETTINGS.max_ratio)


def _ramp(values: Floats, ramp: Ramp) -> Floats:
    return _capped((values - ramp[0]) / (ramp[1] - ramp[0]))


def _in_context(values: Floats, weight: Floats, sigma_s: float) -> Floats:
    sigma = sigma_s / WINDOW_S
    return bell_sum(values * weight, sigma) / (bell_sum(weight, sigma) + 1e-12)


def _own_doing(harsh_share: Floats | None) -> Floats | float:
    """How much of a harsh manoeuvre is the driver's, where so many of all passes are harsh."""
    return 1.0 if harsh_share is None else 1 - or_zero(harsh_share)


def _repeated_emergencies(measures: Measures, harsh_share: Floats | None) -> Floats | float:
    """One very hard stop may be forced on a driver. Each counts by the others around it."""
    peak = np.where(measures.driven, measures.values["braking"], 0)
    if not possibly((peak > SETTINGS.emergency_mps2[0]).any()):
        return 0.0
    severity = np.interp(peak, SETTINGS.emergency_mps2, (0, 1))
    severity = severity * _own_doing(None if harsh_share is None else _peaks(harsh_share))
    others = bell_sum(severity, 5 * MINUTE) - WINDOWS_OF_A_STOP
    return severity * 2 * _capped(others)


def _noise_variance(speed: Floats) -> Floats:
    """The variance of the white noise in the speed, around each window.

    Noise shows in third differences, but so does abrupt driving. Beyond the floor, only what
    they exceed the first differences by over half a minute is put down to noise.
    """
    back, ahead = shifted(speed, RATE_HZ), shifted(speed, -RATE_HZ)
    third = _means((shifted(speed, -2 * RATE_HZ) - 3 * ahead + 3 * speed - back) ** 2)
    known, first = np.isfinite(third).astype(float), or_zero(_means((ahead - speed) ** 2))
    third = or_zero(third) / THIRD_DIFFERENCE_GAIN
    beyond = _in_context(third - 2 * first / THIRD_DIFFERENCE_GAIN, known, 15) / 0.8
    nearby = np.minimum(_in_context(third, known, 4), SETTINGS.noise_floor_mps**2)
    return np.maximum(nearby, beyond)


def _roughness(jerk: Floats, step_s: Floats) -> Floats:
    """The least of the mean jerk over one step, over the step before, and over the step after.

    Driving that is restless between the readings bends the speed at every one of them. A smooth
    ramp bends it only at its ends, and so is credited with no lost detail.
    """
    at, total = np.arange(len(jerk) + 1.0), np.cumsum(np.append(0, or_zero(jerk)))
    width = np.clip(step_s, 1, SETTINGS.max_span_s) * RATE_HZ
    edges = at[:-1] + 0.5 + np.array([[-1.5], [-0.5], [0.5], [1.5]]) * width
    # The first and the last reading show no bend, so the half steps beside them say nothing.
    edges = np.where(np.minimum(edges, len(jerk) - edges) >= width / 2, edges, np.nan)
    steps = np.diff(np.interp(edges, at, total), axis=0) / width
    least = _means(steps.min(axis=0))
    known = np.isfinite(least)
    nearby = _in_context(or_zero(least), known.astype(float), SETTINGS.context_s)
    return np.where(known, least, nearby)
