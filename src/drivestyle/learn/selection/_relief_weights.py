"""ReliefF's weights.

Features are scaled to whole numbers, so that a row's distance fits 32 bits. Sums of them are
exact: they vectorise well, and neither the processor nor the number of threads can change a tie.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from joblib import effective_n_jobs
from numba import njit

from drivestyle.learn.selection._table import Features, Targets

_BLOCK = 64  # rows whose distances are held at once
_TILE = 1024  # columns of that block that stay in the fastest cache
_FAR = np.iinfo(np.int32).max


def relief_weights(
    features: Features,
    targets: Targets,
    *,
    n_neighbors: int = 10,
    visited: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Mean weight of each feature over the targets. ``visited`` counts labelled rows only."""
    labelled = targets.labelled
    features = features.rows(labelled)
    n_features, n_rows = features.columns.shape
    unit = _FAR // (n_features + 1)
    unit -= unit % 60  # so that halves, thirds, quarters and fifths of a range stay exact
    columns, unknown = _fixed_point(features, unit)
    rows = np.ascontiguousarray(columns[:, :n_rows].T)
    awkward = (unknown >= 0) | (columns.min(axis=1) < 0)
    plain = np.flatnonzero(~awkward)
    plain = plain[: len(plain) // 4 * 4]
    others = np.setdiff1d(np.arange(n_features), plain)
    totals = columns[plain].sum(axis=0, dtype=np.int32)
    ys = [y[labelled] for y in targets.informative()]
    sizes = [np.bincount(y + 1)[1:] for y in ys]
    visited = np.arange(n_rows) if visited is None else visited

    def weigh(block: np.ndarray) -> np.ndarray:
        distances = _aligned_zeros(len(block) + len(block) % 2, n_rows)
        _add_plain(distances, columns, np.resize(block, len(distances)), plain, totals)
        if len(others):
            _add_awkward(distances, columns, block, others, unknown, unit)
        weights = np.zeros((len(ys), n_features))
        for y, size, out in zip(ys, sizes, weights, strict=True):
            nearest = np.full((len(block), len(size), min(n_neighbors, n_rows)), -1)
            held = np.zeros((len(block), len(size) + 1, nearest.shape[2] + 2), dtype=np.int32)
            held[:, 1:, :-1] = _FAR
            _find_nearest(distances, block, y, nearest, held)
            own = y[block, None]
            share = np.where(own == np.arange(len(size)), -1, size / (size.sum() - size[own]))
            share /= np.maximum((nearest >= 0).sum(axis=2), 1)
            _add_differences(out, rows, block, nearest, share, unknown, unit)
        return weights

    blocks = np.split(visited, range(_BLOCK, len(visited), _BLOCK))
    with ThreadPoolExecutor(jobs := effective_n_jobs(n_jobs)) as pool:
        weights = np.array(sum((pool.map if jobs > 1 else map)(weigh, blocks)))
    counted = np.array([max(np.count_nonzero(y[visited] >= 0), 1) for y in ys])
    return (weights / counted[:, None]).mean(axis=0) / unit


def _fixed_point(features: Features, unit: int) -> tuple[np.ndarray, np.ndarray]:
    """Values from 0 to ``unit`` or -1, and each nominal feature's distance to a missing value."""
    padded = _aligned_zeros(*features.columns.shape)
    columns = padded[:, : features.columns.shape[1]]
    unknown = np.full(len(columns), -1, dtype=np.int32)
    for j, (column, known) in enumerate(zip(features.columns, features.categories, strict=True)):
        low, high = np.fmin.reduce(column), np.fmax.reduce(column)
        if not high > low:
            columns[j] = 0
        elif known is None or (len(known) == 2 and not np.isnan(column).any()):
            columns[j] = np.fmax(np.rint((column - low) * (unit / (high - low))), -1)
        else:
            columns[j], unknown[j] = np.fmax(column, -1), unit - unit // len(known)
    return padded, unknown


def _aligned_zeros(height: int, width: int) -> np.ndarray:
    """Rows padded to start on cache lines, which makes the distances a third faster."""
    width = 16 * (width // 16 + 1 | 1)  # an odd number of lines, to spread them over the cache
    space = np.zeros(height * width + 16, dtype=np.int32)
    return space[-space.ctypes.data % 64 // 4 :][: height * width].reshape(height, width)


@njit(cache=True, nogil=True)
def _difference(a: int, b: int, unknown: int, unit: int) -> int:
    low, high = (a, b) if a < b else (b, a)
    if unknown >= 0:
        return unknown if low < 0 else (unit if low != high else 0)
    if low < 0:
        return unit if high < 0 else (high if 2 * high > unit else unit - high)
    return high - low


@njit(cache=True, nogil=True)
def _add_plain(
    out: np.ndarray, columns: np.ndarray, block: np.ndarray, plain: np.ndarray, totals: np.ndarray
) -> None:
    """Manhattan distances as sum a + sum b - 2 sum min(a, b): two rows by four features a pass."""
    for start in range(0, columns.shape[1], _TILE):
        stop = start + _TILE
        for f in range(0, len(plain), 4):
            c0, c1, c2, c3 = (
                columns[plain[f]],
                columns[plain[f + 1]],
                columns[plain[f + 2]],
                columns[plain[f + 3]],
            )
            t0, t1, t2, t3 = c0[start:stop], c1[start:stop], c2[start:stop], c3[start:stop]
            for r in range(0, len(block), 2):
                i, k = block[r], block[r + 1]
                a0, a1, a2, a3 = c0[i], c1[i], c2[i], c3[i]
                b0, b1, b2, b3 = c0[k], c1[k], c2[k], c3[k]
                first, second = out[r][start:stop], out[r + 1][start:stop]
                for j in range(len(first)):
                    v0, v1, v2, v3 = t0[j], t1[j], t2[j], t3[j]
                    first[j] += min(a0, v0) + min(a1, v1) + min(a2, v2) + min(a3, v3)
                    second[j] += min(b0, v0) + min(b1, v1) + min(b2, v2) + min(b3, v3)
    for r in range(len(block)):
        row, own = out[r], totals[block[r]]
        for j in range(len(row)):
            row[j] = own + totals[j] - 2 * row[j]


@njit(cache=True, nogil=True)
def _add_awkward(
    out: np.ndarray,
    columns: np.ndarray,
    block: np.ndarray,
    others: np.ndarray,
    unknown: np.ndarray,
    unit: int,
) -> None:
    for r in range(len(block)):
        row = out[r]
        for f in others:
            column, gap = columns[f], unknown[f]
            own = column[block[r]]
            for j in range(len(row)):
                row[j] += _difference(own, column[j], gap, unit)


@njit(cache=True, nogil=True)
def _find_nearest(
    distances: np.ndarray, block: np.ndarray, y: np.ndarray, nearest: np.ndarray, held: np.ndarray
) -> None:
    """Each class's nearest rows. A nearer row takes the first farthest place, as in Weka.

    ``held[r, c + 1]`` has the distance in each of class c's places, then the largest of them and
    its place. ``held[r, 0]`` is zero, so that no row of unknown class is ever nearer.
    """
    k = nearest.shape[2]
    for r in range(len(block)):
        own, row, mine = block[r], distances[r], held[r]
        if y[own] < 0:
            continue
        for j in range(len(y)):
            c = y[j]
            if row[j] < mine[np.uintp(c + 1), np.uintp(k)] and j != own:
                places = mine[c + 1]
                places[places[k + 1]], nearest[r, c, places[k + 1]] = row[j], j
                farthest = 0
                for place in range(k):
                    farthest = max(farthest, np.int64(places[place]) << 32 | (k - place))
                places[k], places[k + 1] = farthest >> 32, k - (farthest & 0xFFFFFFFF)


@njit(cache=True, nogil=True)
def _add_differences(
    weights: np.ndarray,
    rows: np.ndarray,
    block: np.ndarray,
    nearest: np.ndarray,
    share: np.ndarray,
    unknown: np.ndarray,
    unit: int,
) -> None:
    for r in range(len(block)):
        own = rows[block[r]]
        for c in range(nearest.shape[1]):
            for j in nearest[r, c]:
                if j >= 0:
                    other, part = rows[j], share[r, c]
                    for f in range(len(weights)):
                        weights[f] += part * _difference(own[f], other[f], unknown[f], unit)
