"""Threshold tests on binned features, for boosting and trees. Work follows the non-zero values."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from drivestyle.learn.matrices import compressed, row_arrays

LEAF = -1


class Bins(NamedTuple):
    """Training rows as bin numbers, which run on from one feature to the next."""

    indptr: np.ndarray
    entries: np.ndarray  # With indptr, the bin of each non-zero value, row by row.
    starts: np.ndarray  # Each feature's first bin, then the number of bins.
    zero: np.ndarray  # The bin that holds each feature's zeros.
    feature: np.ndarray  # Each bin's feature.
    threshold: np.ndarray  # Each bin's upper end.


def bin_features(X: Any, max_bins: int) -> Bins:
    """Give each value a bin or, past ``max_bins`` values, cut at quantiles of the distinct ones."""
    columns = compressed(X).tocsc()
    entries, starts, zero, ends = np.empty(columns.nnz, np.int32), [0], [], []
    for first, last in pairwise(columns.indptr.tolist()):
        stored = columns.data[first:last]
        cuts = _cuts(
            np.unique(stored if len(stored) == X.shape[0] else np.append(stored, 0)), max_bins
        )
        entries[first:last] = starts[-1] + cuts.searchsorted(stored)
        zero.append(starts[-1] + cuts.searchsorted(0))
        starts.append(starts[-1] + len(cuts) + 1)
        ends += [*cuts, np.inf]
    rows = sparse.csc_array((entries, columns.indices, columns.indptr), shape=X.shape).tocsr()
    feature = np.repeat(np.arange(X.shape[1]), np.diff(starts))
    indptr = rows.indptr.astype(np.int64)
    return Bins(indptr, rows.data, np.array(starts), np.array(zero), feature, np.array(ends))


def _cuts(values: np.ndarray, max_bins: int) -> np.ndarray:
    count = min(len(values), max_bins)
    at = np.arange(1, count) * len(values) // count
    low, high = values[at - 1], values[at]
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


@njit(cache=True)
def sum_below(bins: Bins, rows: np.ndarray, values: np.ndarray, out: np.ndarray) -> tuple:
    """Return the bins whose upper ends divide ``rows`` differently, and the sum of ``values``.

    For each of those bins, ``out[bin]`` becomes the sum over the rows at or below it.
    """
    counts, total = np.zeros(len(out), np.int64), np.zeros(values.shape[1])
    for i in rows:
        row = values[i]
        _add(total, row)
        for at in bins.entries[bins.indptr[i] : bins.indptr[i + 1]]:
            if not counts[at]:
                out[at] = 0
            counts[at] += 1
            _add(out[at], row)
    tests, found, rest = np.empty(len(out), np.int64), 0, np.empty_like(total)
    for j, zero in enumerate(bins.zero):
        first, end = bins.starts[j], bins.starts[j + 1]
        zeros = len(rows) - counts[first:end].sum()
        if zeros == len(rows):
            continue
        if zeros:
            _add_zeros(out, counts, first, end, zero, total, rest)
            counts[zero] += zeros
        before = -1
        for at in range(first, end):
            if counts[at]:
                if before >= 0:
                    _add(out[at], out[before])
                    tests[found] = before
                    found += 1
                before = at
    return tests[:found], total


@njit(cache=True, inline="always")
def _add(target: np.ndarray, source: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] += source[k]


@njit(cache=True, inline="always")
def _add_zeros(
    out: np.ndarray,
    counts: np.ndarray,
    first: int,
    end: int,
    zero: int,
    total: np.ndarray,
    rest: np.ndarray,
) -> None:
    """The bin with the zeros holds whatever the feature's other bins do not."""
    rest[:] = 0
    for at in range(first, end):
        if counts[at] and at != zero:
            _add(rest, out[at])
    for k in range(len(total)):
        out[zero, k] = total[k] - rest[k]


@njit(cache=True)
def is_above(bins: Bins, rows: np.ndarray, test: int) -> np.ndarray:
    """Return which of ``rows`` lie above the upper end of the bin ``test``."""
    j = bins.feature[test]
    above = np.full(len(rows), bins.zero[j] > test)
    for k, i in enumerate(rows):
        entries = bins.entries[bins.indptr[i] : bins.indptr[i + 1]]
        at = np.searchsorted(entries, bins.starts[j])
        if at < len(entries) and entries[at] < bins.starts[j + 1]:
            above[k] = entries[at] > test
    return above


def find_leaves(
    X: Any, roots: np.ndarray, children: np.ndarray, feature: np.ndarray, threshold: np.ndarray
) -> np.ndarray:
    """Return the leaf that each row reaches from each root, of shape (n_rows, n_roots)."""
    return _walk(row_arrays(compressed(X)), X.shape[1], roots, children, feature, threshold)


@njit(cache=True)
def _walk(
    rows: tuple,
    width: int,
    roots: np.ndarray,
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
) -> np.ndarray:
    (data, indices, indptr), row = rows, np.zeros(width)
    leaves = np.empty((len(indptr) - 1, len(roots)), np.int64)
    for i in range(len(leaves)):
        for at in range(indptr[i], indptr[i + 1]):
            row[indices[at]] = data[at]
        for tree, node in enumerate(roots):
            while children[node, 0] != LEAF:
                node = children[node, int(row[feature[node]] > threshold[node])]
            leaves[i, tree] = node
        for at in range(indptr[i], indptr[i + 1]):
            row[indices[at]] = 0
    return leaves
