"""Exact nearest neighbours under a Minkowski distance, for dense and sparse rows.

A cheap lower bound rules out nearly every pair: single-precision distances for dense Euclidean or
Manhattan rows, an inverted index for sparse ones. The pairs that remain are measured directly in
double precision, so the bound's rounding never reaches the result.
"""

from typing import Any

import numpy as np
from numba import njit
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from drivestyle.learn.matrices import compressed, dense
from drivestyle.learn.settings import check_number

# Distances this close, as a share of their size, are tied. Otherwise the order of a sum, which
# differs between dense and sparse rows, would choose among equally distant neighbours.
_TIE = 1e-12
_SPARSE_BELOW = 0.1
_TILE = 384
_RUN = 64


def nearest_neighbors(
    reference: Any, queries: Any = None, *, n_neighbors: int, p: float = 2
) -> tuple[np.ndarray, np.ndarray]:
    """Find each query's nearest rows of ``reference``. Of tied rows the earliest comes first.

    Parameters
    ----------
    reference : array or sparse matrix of shape (n_rows, n_features)
        Finite values.
    queries : array or sparse matrix of shape (n_queries, n_features), optional
        By default the rows of ``reference``, each of which then leaves out itself, but not its
        duplicates.
    n_neighbors : int
    p : float
        The distance is ``(sum |a - b|^p)^(1/p)``. From 1 to 20, or infinity.

    Returns
    -------
    distances, indices : ndarray of shape (n_queries, n_neighbors)
        Nearest first.

    Examples
    --------
    >>> nearest_neighbors(np.array([[0.0], [1.0], [2.0]]), n_neighbors=1)[1].ravel().tolist()
    [1, 0, 1]
    """
    own = queries is None
    available = reference.shape[0] - own
    check_number("n_neighbors", n_neighbors, at_least=1, at_most=available, integer=True)
    check_order(p)
    if not own and queries.shape[1] != reference.shape[1]:
        raise ValueError(f"queries have {queries.shape[1]} features, not {reference.shape[1]}.")

    filled = reference.nnz if sparse.issparse(reference) else np.count_nonzero(reference)
    is_sparse = p != np.inf and filled < _SPARSE_BELOW * np.prod(reference.shape)
    convert = compressed if is_sparse else _as_dense
    reference = convert(reference)
    queries = reference if own else convert(queries)
    shape = (queries.shape[0], n_neighbors)
    best = np.full(shape, np.inf), np.full(shape, -1), np.full(shape[0], np.inf)
    if is_sparse:
        by_column = _parts(reference.tocsc())
        _search_sparse(_parts(queries), _parts(reference), by_column, float(p), own, best)
    elif p in (1, 2):
        _search_in_tiles(queries, reference, float(p), own, best)
    else:
        _search_directly(queries, reference, float(p), own, best)
    powers, indices, _ = best
    if (indices < 0).any():
        raise ValueError("Distances are not finite. Scale the features, and fill missing values.")
    return (powers if p == np.inf else powers ** (1 / p)), indices


def check_order(p: float) -> None:
    """Raise ``ValueError`` unless distances can be taken to the power ``p``."""
    if p != np.inf:
        check_number("p", p, at_least=1, at_most=20)


def _as_dense(X: Any) -> np.ndarray:
    return np.require(dense(X), np.float64, ["C", "W", "E"])


def _parts(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return X.data, X.indices.astype(np.uint32), X.indptr.astype(np.int64)


def _search_in_tiles(
    queries: np.ndarray, reference: np.ndarray, p: float, own: bool, best: tuple
) -> None:
    centre = np.median(reference[:: max(1, len(reference) // 64)], axis=0)
    extent = max(max(rows.max(initial=0), -rows.min(initial=0)) for rows in (queries, reference))
    scale = 1 / max(extent, 1e-100)
    right = _augmented(reference, centre, scale, p)
    left = right if own else _augmented(queries, centre, scale, p)
    if p == 2:  # [-2a, 1, |a|^2] . [b, |b|^2, 1] is the squared distance.
        left = np.hstack([-2 * left[:, :-2], left[:, :-3:-1]])
    bound = np.matmul if p == 2 else _manhattan_bounds
    tiles = {j: right[j : j + _TILE].T.copy() for j in range(0, len(reference), _TILE)}
    cutoffs, nobody = np.full(len(queries), np.inf, np.float32), np.full(_TILE, -np.inf, np.float32)
    buffer, flags = np.empty(_TILE * _TILE, np.float32), np.zeros(_TILE, np.uint8)
    pairs, marks = (queries, reference, p, own), (flags, flags.view(np.uint64))
    for i in range(0, len(queries), _TILE):
        for j in range(i if own else 0, len(reference), _TILE):
            a, b = left[i : i + _TILE], tiles[j]
            bounds = buffer[: len(a) * b.shape[1]].reshape(len(a), -1)
            bound(a, b, bounds)
            theirs = cutoffs[j:] if own else nobody
            _scan(bounds, i, j, pairs, best, cutoffs, theirs, marks, scale**p)


def _augmented(rows: np.ndarray, centre: np.ndarray, scale: float, p: float) -> np.ndarray:
    """Return the rows in single precision, and after each what makes its distances a lower bound.

    That is ``[|x|^2, 1]`` for ``p = 2``, with the norm lowered by the worst rounding. For ``p = 1``
    it is minus the worst rounding, after zeros that make the features a multiple of four.
    """
    (n, d), rounding = rows.shape, (rows.shape[1] + 8) * 2.0**-23
    out = np.zeros((n, d + 2 if p == 2 else d + -d % 4 + 1), np.float32)
    for at in gen_batches(n, _TILE) if n else ():
        out[at, :d] = moved = (rows[at] - centre) * scale
        if p == 2:
            out[at, d], out[at, -1] = row_norms(moved, squared=True) * (1 - rounding) - 1e-30, 1
        else:
            out[at, -1] = -rounding * np.abs(moved).sum(axis=1) - 1e-30
    return out


@njit(cache=True, nogil=True)
def _manhattan_bounds(rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Sum the differences, four features a pass, on top of both rows' last entries."""
    for i in range(len(rows)):
        own = rows[i, -1]
        for j in range(columns.shape[1]):
            out[i, j] = own + columns[-1, j]
        for f in range(0, len(columns) - 1, 4):
            a, b, c, d = rows[i, f], rows[i, f + 1], rows[i, f + 2], rows[i, f + 3]
            for j in range(columns.shape[1]):
                out[i, j] += (abs(a - columns[f, j]) + abs(b - columns[f + 1, j])) + (
                    abs(c - columns[f + 2, j]) + abs(d - columns[f + 3, j])
                )


@njit(cache=True, nogil=True)
def _scan(
    bounds: np.ndarray,
    first_query: int,
    first_row: int,
    pairs: tuple,
    best: tuple,
    cutoffs: np.ndarray,
    theirs: np.ndarray,
    marks: tuple,
    scale: float,
) -> None:
    """Measure the pairs of a tile that may beat a cutoff. Among ``own`` rows both ends gain."""
    (queries, reference, p, own), (flags, words), width = pairs, marks, bounds.shape[1]
    for a in range(len(bounds)):
        i, row = first_query + a, bounds[a]
        mine = cutoffs[i]
        for b in range(width):
            flags[b] = (row[b] <= mine) | (row[b] <= theirs[b])
        for word in range((width + 7) // 8):
            if not words[word]:
                continue
            for b in range(8 * word, min(8 * word + 8, width)):
                j = first_row + b
                if (row[b] > cutoffs[i] and row[b] > theirs[b]) or (own and j <= i):
                    continue
                power = _dense_power(queries, i, reference, j, p)
                if power < best[2][i]:
                    cutoffs[i] = _insert(best, i, j, power) * scale
                if own and power < best[2][j]:
                    cutoffs[j] = _insert(best, j, i, power) * scale


@njit(cache=True, nogil=True)
def _search_directly(
    queries: np.ndarray, reference: np.ndarray, p: float, own: bool, best: tuple
) -> None:
    cutoffs = best[2]
    for start in range(0, len(queries), _RUN):
        for j in range(start if own else 0, len(reference)):
            for i in range(start, min(start + _RUN, j if own else len(queries))):
                power = _dense_power(queries, i, reference, j, p)
                if power < cutoffs[i]:
                    _insert(best, i, j, power)
                if own and power < cutoffs[j]:
                    _insert(best, j, i, power)


@njit(cache=True, nogil=True)
def _search_sparse(
    queries: tuple, reference: tuple, by_column: tuple, p: float, own: bool, best: tuple
) -> None:
    """Start from ``|a|^p + |b|^p``, and correct it on the features that both rows have."""
    values, features, ends = queries
    column_values, column_rows, column_ends = by_column
    norms = np.zeros(len(reference[2]) - 1)
    for at in range(len(column_values)):
        norms[column_rows[at]] += _power(column_values[at], p) * (1 - 1e-13)
    for i in range(len(ends) - 1):
        bounds, norm = norms.copy(), 0.0
        for entry in range(ends[i], ends[i + 1]):
            a, feature = values[entry], features[entry]
            alone = _power(a, p)
            norm += alone * (1 - 1e-13)
            for at in range(column_ends[feature], column_ends[feature + 1]):
                b = column_values[at]
                bounds[column_rows[at]] += _power(a - b, p) - alone - _power(b, p)
        for j in range(len(bounds)):
            if bounds[j] + norm < best[2][i] and not (own and i == j):
                power = _sparse_power(queries, i, reference, j, p)
                if power < best[2][i]:
                    _insert(best, i, j, power)


@njit(cache=True, inline="always")
def _power(value: float, p: float) -> float:
    return value * value if p == 2 else abs(value) if p == 1 else abs(value) ** p


@njit(cache=True, fastmath={"reassoc", "contract"})
def _dense_power(A: np.ndarray, i: int, B: np.ndarray, j: int, p: float) -> float:
    total = 0.0
    if p == 2:
        for f in range(A.shape[1]):
            total += (A[i, f] - B[j, f]) ** 2
    elif p == 1:
        for f in range(A.shape[1]):
            total += abs(A[i, f] - B[j, f])
    else:
        for f in range(A.shape[1]):
            gap = abs(A[i, f] - B[j, f])
            total = max(total, gap) if p == np.inf else total + gap**p
    return total


@njit(cache=True)
def _sparse_power(A: tuple, i: int, B: tuple, j: int, p: float) -> float:
    a, a_end, b, b_end, total = A[2][i], A[2][i + 1], B[2][j], B[2][j + 1], 0.0
    while a < a_end and b < b_end:
        in_a, in_b = A[1][a] <= B[1][b], B[1][b] <= A[1][a]
        total += _power(A[0][a] * in_a - B[0][b] * in_b, p)
        a, b = a + in_a, b + in_b
    for value in A[0][a:a_end]:
        total += _power(value, p)
    for value in B[0][b:b_end]:
        total += _power(value, p)
    return total


@njit(cache=True)
def _insert(best: tuple, i: int, j: int, power: float) -> float:
    """Put ``j`` behind all that are no farther, and return what a later row has to beat.

    Every search offers rows in ascending order, so ties go to the earliest.
    """
    powers, indices, cutoffs = best
    at = powers.shape[1] - 1
    while at and power < powers[i, at - 1] * (1 - _TIE):
        powers[i, at], indices[i, at] = powers[i, at - 1], indices[i, at - 1]
        at -= 1
    powers[i, at], indices[i, at] = power, j
    cutoffs[i] = powers[i, -1] * (1 - _TIE)
    return cutoffs[i]
