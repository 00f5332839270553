"""Filters for evenly sampled signals in which NaN marks a gap."""

from functools import lru_cache, singledispatch

import numpy as np

from drivestyle.trip import Flags, Floats, Indices, certainly, possibly

UNROLLED_TAPS = 11
"""NumPy correlates with up to so many weights six times as fast as with a few more."""
SORTED_WINDOWS = 4096
"""So many sliding windows are sorted at a time, which bounds the memory of their copies."""


def bell_sum(values: np.ndarray, sigma: float) -> Floats:
    """Sum each sample's neighbours under a Gaussian of height 1 and ``sigma`` samples' width."""
    if not len(values):
        return values
    reach = min(int(3.5 * sigma) + 1, len(values))
    return correlated(values, _bell(sigma, reach))


@singledispatch
def correlated(values: np.ndarray, weights: Floats) -> Floats:
    """Sum each sample's neighbours under an odd number of weights, with 0 beyond the ends."""
    count, taps = len(values), len(weights)
    padded = np.zeros(count + taps - 1, np.result_type(values, weights))
    padded[taps // 2 : taps // 2 + count] = values
    if taps > 4 * UNROLLED_TAPS:
        return np.correlate(padded, weights)
    total = np.correlate(padded, weights[:UNROLLED_TAPS])[:count]
    for first in range(UNROLLED_TAPS, taps, UNROLLED_TAPS):
        total += np.correlate(padded[first:], weights[first : first + UNROLLED_TAPS])[:count]
    return total


@lru_cache(maxsize=64)
def _bell(sigma: float, reach: int) -> Floats:
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)


def smooth(values: Floats, sigma: float) -> Floats:
    """Gaussian mean of the known samples. Gaps stay gaps."""
    known = np.isfinite(values)
    weight = np.where(known, bell_sum(known, sigma), np.nan)
    return bell_sum(np.where(known, values, 0.0), sigma) / weight


def moving_sum(values: np.ndarray, back: int, ahead: int) -> np.ndarray:
    """Sum the rows from ``back`` before each to ``ahead`` after it. There must be no gaps."""
    zeros = np.zeros((back + 1, *values.shape[1:]))
    total = np.cumsum(np.concatenate([zeros, values, zeros[:1].repeat(max(ahead, 0), 0)]), axis=0)
    width = back + ahead + 1
    return total[width : width + len(values)] - total[: len(values)]


def slope(values: Floats, rate_hz: float, reach: int = 1) -> Floats:
    """Change per second over ``reach`` samples each way; NaN where that would touch a gap."""
    result = np.full(len(values), np.nan, like=values)
    if len(values) > 2 * reach:
        result[reach:-reach] = (values[2 * reach :] - values[: -2 * reach]) * rate_hz / (2 * reach)
        if possibly((gaps := np.isnan(values)).any()):
            # A gap at either end has made its own NaN.
            near = gaps if reach == 1 else sliding_max(gaps.astype(float), reach - 1) > 0
            result[near] = np.nan
    return result


def shifted(values: Floats, samples: int) -> Floats:
    """The signal delayed by some samples, or advanced if they are negative; NaN at the open end."""
    pad = np.full(abs(samples), np.nan)
    start = 0 if samples >= 0 else -2 * samples
    return np.concatenate([pad, values, pad])[start : start + len(values)]


def sliding_max(values: Floats, reach: int) -> Floats:
    """The largest known value within ``reach`` samples each way."""
    pad = np.full(reach, np.nan)
    highest, covered = np.concatenate([pad, values, pad]), 1
    while step := min(covered, 2 * reach + 1 - covered):
        highest, covered = np.fmax(highest[step:], highest[:-step]), covered + step
    return highest


def sliding_quantile(values: Floats, share: float, reach: int) -> Floats:
    """The value nearest to a quantile of those within ``reach`` samples each way. No gaps."""
    at, pad = np.arange(len(values)), np.full(reach, np.inf)
    others = np.minimum(at, reach) + np.minimum(at[::-1], reach)
    rank = (others * share + 0.5).astype(np.intp)
    padded, around = np.concatenate([pad, values, pad]), np.arange(2 * reach + 1)
    found = np.empty(len(values))
    for first in range(0, len(values), SORTED_WINDOWS):
        some = at[first : first + SORTED_WINDOWS]
        found[some] = np.sort(padded[some[:, None] + around])[some - first, rank[some]]
    return found


def runs(flags: Flags) -> tuple[Indices, Indices]:
    """Start and stop (one past the end) of every stretch of true samples."""
    padded = np.zeros(len(flags) + 2, dtype=bool)
    padded[1:-1] = flags
    (edges,) = (padded[1:] != padded[:-1]).nonzero()
    return edges[::2], edges[1::2]


def nearest(flags: Flags) -> tuple[Indices, Indices]:
    """For each sample, the last true one up to it and the first from it on; or else an end."""
    at = np.arange(len(flags))
    before = np.maximum.accumulate(np.where(flags, at, 0))
    return before, np.minimum.accumulate(np.where(flags, at, len(at) - 1)[::-1])[::-1]


def reduce_runs(operation: np.ufunc, values: Floats, starts: Indices, stops: Indices) -> Floats:
    """Apply ``np.add``, ``np.fmax`` or the like over each ``values[start:stop]``."""
    if not len(starts):
        return np.empty(0)
    return operation.reduceat(np.append(values, 0), np.column_stack([starts, stops]).ravel())[::2]


def within(starts: Indices, stops: Indices, length: int) -> Flags:
    """Flag the samples inside any of the stretches; the inverse of :func:`runs`."""
    if not len(starts):
        return np.zeros(length, dtype=bool)
    depth = np.bincount(starts, minlength=length + 1) - np.bincount(stops, minlength=length + 1)
    return depth[:length].cumsum() > 0


def expanded(counts: Indices) -> tuple[Indices, Indices]:
    """For things with ``counts`` parts: each part's thing, and its place within that thing.

    >>> [found.tolist() for found in expanded(np.array([2, 0, 1]))]
    [[0, 0, 2], [0, 1, 0]]
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def quantile(values: Floats, share: float) -> float:
    """As ``np.quantile``, with less overhead on the short arrays of a live log."""
    ordered, place = np.sort(values), share * (len(values) - 1)
    low, high = ordered[int(place)], ordered[-int(-place // 1)]
    return float(low + (high - low) * (place % 1)) if high > low else float(low)


def or_zero(values: Floats) -> Floats:
    """The values with 0 for NaN."""
    return np.where(np.isnan(values), 0.0, values)


def row_means(blocks: Floats) -> Floats:
    """Mean of the known values of each row; NaN where there is none."""
    known = np.isfinite(blocks)
    if blocks.size and certainly(known.all()):
        return np.einsum("ij->i", blocks, dtype=float) / blocks.shape[1]
    count = np.einsum("ij->i", known.astype(float))
    return np.einsum("ij->i", np.where(known, blocks, 0.0)) / np.where(count, count, np.nan)


def row_deviations(blocks: Floats) -> Floats:
    """Standard deviation of the known values of each row; NaN where there is none."""
    return np.sqrt(row_means((blocks - row_means(blocks)[:, None]) ** 2))


@singledispatch
def bridged(values: Floats) -> Floats:
    """Fill gaps with straight lines, to estimate what they hide. Never differentiate the result."""
    (gaps,) = (~(known := np.isfinite(values))).nonzero()
    if len(gaps) in (0, len(values)):
        return values
    filled = values.copy()
    filled[gaps] = np.interp(gaps, known.nonzero()[0], values[known])
    return filled
