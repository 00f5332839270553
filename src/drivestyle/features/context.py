"""Sums over the driving around each window, which stop at a clear change of manner.

This is pure array code: every shape follows from the number of windows, and no branch depends on
a value. A change is not searched for. It lengthens the time between the windows on its two sides,
as in the domain transform of Gastal and Oliveira (2011).
"""

import numpy as np

from drivestyle.features.windows import WINDOW_S
from drivestyle.filters import bell_sum, shifted, sliding_max
from drivestyle.trip import Flags, Floats

SIDE_WINDOWS = 100
"""A step is measured between so many windows before it and after it."""
MIN_SIDE_WINDOWS = 10
NOISE_WINDOWS = 4
"""Neighbouring windows share a manoeuvre, so the noise is measured over several at a time."""
SHORTER_SIDE_WINDOWS, CLEAR_STEPS = (50, 70), (3.0, 1.2)
"""The step, in standard errors, that starts to count as a change, by the length of its sides.

A needless cut does harm only if it leaves a short stretch, so one between long ones is cheaper.
"""
PARTING_STEP = 0.6
"""A step that is larger by so much parts the sides wholly."""
PARTED_S = 3000.0
REACHES = np.array([0.7, 1.4, 2.2])
"""The mean of boxes with these half-widths is nearly a Gaussian of standard deviation 1."""


def stretched_time_s(totals: Floats, weights: Floats, begun: Flags | None = None) -> Floats:
    """The time of each window's middle, with more of it at every change of manner.

    Rows are windows, and columns are measures that all point the same way: each a weighted value
    and its weight. Windows before the trip has ``begun`` are padding, and have no weight.
    """
    residuals = totals - weights * totals.sum(axis=0) / (weights.sum(axis=0) + 1e-9)
    spread = residuals.std(axis=0, where=True if begun is None else begun[:, None])
    # The floor keeps rounding error in a constant measure from counting as a change.
    evidence = (residuals / (spread + 1e-3)).sum(axis=1)
    first: int | np.integer = 0
    seen = evidence
    if begun is not None:
        first, seen = (~begun).sum(), np.where(begun, evidence, np.nan)
    at = np.arange(len(evidence), dtype=float)
    sums = np.append(0, np.cumsum(evidence))
    edges = np.clip(at + np.array([[-SIDE_WINDOWS], [0], [SIDE_WINDOWS]]), first, len(at))
    counts = np.maximum(np.diff(edges, axis=0), 1)
    before, after = np.diff(np.interp(edges, np.arange(len(sums)), sums), axis=0) / counts
    error = _noise(seen) * np.sqrt((1 / counts).sum(axis=0)) + 1e-3
    shorter = counts.min(axis=0)
    step = np.abs(after - before) / error * (shorter >= MIN_SIDE_WINDOWS)
    beyond = step - np.interp(shorter, SHORTER_SIDE_WINDOWS, CLEAR_STEPS)
    highest = step >= sliding_max(np.where(beyond > 0, step, 0), SHORTER_SIDE_WINDOWS[1])
    change = np.clip(beyond / PARTING_STEP, 0, 1) * highest
    return np.cumsum(WINDOW_S + PARTED_S * change**2)


def sums_around(values: Floats, time_s: Floats, context_s: float) -> Floats:
    """Sum each row of ``values`` around every window, under a bell of height 1."""
    starts = time_s - WINDOW_S / 2
    first, last = (_place(time_s + sign * context_s * REACHES[:, None], starts) for sign in (-1, 1))
    sums = np.concatenate([np.zeros((len(values), 1)), np.cumsum(values, axis=1)], axis=1)
    return (_between(sums, last) - _between(sums, first)).mean(axis=1)


def _place(time_s: Floats, starts: Floats) -> Floats:
    """How many windows have passed by each time."""
    count = np.arange(len(starts))
    edges, passed = np.stack([starts, starts + WINDOW_S]), np.stack([count, count + 1])
    return np.interp(time_s, edges.T.ravel(), passed.T.ravel())


def _between(sums: Floats, place: Floats) -> Floats:
    low = np.minimum(place.astype(np.intp), sums.shape[1] - 2)
    return sums[:, low] + (place - low) * (sums[:, low + 1] - sums[:, low])


def _noise(evidence: Floats) -> Floats:
    """From the differences between neighbouring blocks, which a step hardly enters."""
    blocks = sum((shifted(evidence, lag) for lag in range(1, NOISE_WINDOWS)), evidence)
    squares = (blocks - shifted(blocks, NOISE_WINDOWS)) ** 2 / (2 * NOISE_WINDOWS)
    known = np.isfinite(squares)
    total = bell_sum(np.nan_to_num(squares), SIDE_WINDOWS)
    return np.sqrt(total / (bell_sum(known.astype(float), SIDE_WINDOWS) + 1e-9))
