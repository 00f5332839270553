"""Choosing a node's test by C4.5's gain ratio.

Each numeric feature is sorted once. A node keeps its rows' places in that order, so its work
follows the values that it holds. Entropies are in nats, times the weight of their rows.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import njit

LEAF = -1
ROUNDING = 1e-6  # Sums of fractions of rows that differ by less are equal.
_TIE = 1e-9
_MAX_SIDE = 25.0  # C4.5 never asks for more rows on each side of a cut.


class Columns(NamedTuple):
    """The training values. Numeric ones are listed feature after feature, ascending within each."""

    starts: np.ndarray  # Each feature's first place in the list, then the number of places.
    values: np.ndarray
    rows: np.ndarray  # The row of each value.
    unlisted: np.ndarray  # Each feature's value in the rows that it does not list; NaN is missing.
    cuts_per_value: np.ndarray  # The raw cuts that a cut stands for; 0 turns the guards off.
    n_categories: np.ndarray  # 0 for a numeric feature. Nominal ones need exclusive labels.
    codes: np.ndarray  # (n_features, n_rows): a category's position, or NaN. Only if nominal.
    max_values: int  # No feature has more distinct values.


class Labels(NamedTuple):
    """Row ``i`` has the labels ``indices[indptr[i]:indptr[i + 1]]``."""

    indptr: np.ndarray
    indices: np.ndarray
    n_labels: int
    exclusive: bool  # Whether the entropy is that of one class, or the sum of each label's.


class Limits(NamedTuple):
    """What a test must meet."""

    min_rows: float  # On at least two branches.
    max_depth: int  # -1 for none.
    side_share: float  # Of a node's rows, on each side of a guarded cut.
    copies: int  # How many of the labels say the same thing, which multiplies every gain.
    slack: float  # How far a test's gain per row may be below the average.
    tie: float  # Ratios, and cuts' gains in bits per row, that differ by less are equal.


class Scratch(NamedTuple):
    """Arrays that every node uses again."""

    weight: np.ndarray  # Of each row, in this node.
    column: np.ndarray  # Each label's column in ``total`` and ``below``; 0 is for all rows.
    total: np.ndarray  # The node's weight, and that of each label that varies in it.
    seen: np.ndarray  # One feature's distinct values.
    below: np.ndarray  # Row v has the sums over the first v of those values.
    offers: np.ndarray  # Each feature's gain, entropy of branch sizes, low value and high value.
    xlogx: np.ndarray  # x log x of the whole numbers.


def make_scratch(columns: Columns, labels: Labels) -> Scratch:
    """Make room for any node of a tree."""
    whole, width = np.arange(len(labels.indptr)), labels.n_labels + 2
    return Scratch(
        weight=np.empty(len(whole)),
        column=np.empty(width, np.uint32),
        total=np.empty(width),
        seen=np.empty(columns.max_values + 1),
        below=np.zeros((columns.max_values + 2, width)),
        offers=np.empty((len(columns.unlisted), 4)),
        xlogx=whole * np.log(np.maximum(whole, 1)),
    )


_compiler: Any = njit  # Its annotations lack some of its options.
# Wrappers take long to compile, and only the functions that Python calls need one.
entry = _compiler(cache=True, no_cfunc_wrapper=True)
_inner = partial(_compiler, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")
helper = _inner()
# Loops that allocate nothing would spend half their time counting references to arrays.
loop = _inner(_nrt=False)


@loop
def best_test(
    columns: Columns,
    labels: Labels,
    limits: Limits,
    scratch: Scratch,
    features: np.ndarray,
    averaged: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Return the feature with the best ratio among those of at least average gain, or ``LEAF``."""
    offers, below, xlogx = scratch.offers, scratch.below, scratch.xlogx
    # From a literal number, Numba would compile each function that takes it a second time.
    n, at, width = counts[-1], int(np.int64(0)), int(np.int64(1))
    scratch.total[0] = n
    for k in range(labels.n_labels):
        scratch.column[k] = labels.n_labels + 1
        if ROUNDING < counts[k] < n - ROUNDING:
            scratch.column[k], scratch.total[width] = width, counts[k]
            width += 1
    if width == 1:
        return LEAF
    gains, n_gains = 0.0, 0
    for j in features:
        n_values = columns.n_categories[j]
        if n_values:
            _sum_categories(columns.codes[j], n_values, rows, labels, scratch, width)
            gain, spread = _branch_test(below, n_values, width, limits, xlogx)
        else:
            at, n_values = _sum_values(columns, j, places, at, labels, scratch, width)
            cuts = columns.cuts_per_value[j]
            gain, spread, cut = _cut(below, n_values, width, labels.exclusive, limits, xlogx, cuts)
            offers[j, 2], offers[j, 3] = scratch.seen[cut - 1], scratch.seen[cut]
        offers[j, 0] = gain
        if gain > -np.inf:
            offers[j, 1] = spread + _xlogx(n, xlogx) - _xlogx(n - below[n_values, 0], xlogx)
            gains, n_gains = gains + gain * averaged[j], n_gains + averaged[j]
    best, most = LEAF, _TIE
    enough = gains / n_gains - limits.slack * n - _TIE if n_gains else np.inf
    for j in features:
        if offers[j, 0] >= enough and offers[j, 0] / offers[j, 1] > most + limits.tie:
            best, most = j, offers[j, 0] / offers[j, 1]
    return best


@loop
def _sum_categories(
    codes: np.ndarray, n_values: int, rows: np.ndarray, labels: Labels, scratch: Scratch, width: int
) -> None:
    """Fill ``below`` for a nominal feature."""
    below = scratch.below
    for to in range(1, n_values + 1):
        for k in range(width):
            below[to, k] = 0
    for i in rows:
        if codes[i] == codes[i]:
            below[np.uint64(int(codes[i]) + 1), scratch.column[labels.indices[i]]] += (
                scratch.weight[i]
            )
    for to in range(1, n_values + 1):
        for k in range(1, width):
            below[to, k] += below[to - 1, k]
            below[to, 0] += below[to, k]


@loop
def _sum_values(
    columns: Columns,
    j: int,
    places: np.ndarray,
    at: int,
    labels: Labels,
    scratch: Scratch,
    width: int,
) -> tuple[int, int]:
    """Fill ``seen`` and ``below`` for the feature whose places start at ``at``.

    Return where they end, and the number of distinct values.
    """
    seen, below, total = scratch.seen, scratch.below, scratch.total
    end, n_values, previous = columns.starts[j + 1], 0, np.nan
    while at < len(places) and places[at] < end:
        if columns.values[places[at]] != previous:
            seen[np.uint32(n_values)] = previous = columns.values[places[at]]
            for k in range(width):
                below[np.uint32(n_values + 1), k] = below[np.uint32(n_values), k]
            n_values += 1
        i, last = columns.rows[places[at]], np.uint32(n_values)
        below[last, 0] += scratch.weight[i]
        if labels.exclusive:
            below[last, scratch.column[labels.indices[i]]] += scratch.weight[i]
        else:
            for k in range(labels.indptr[i], labels.indptr[i + 1]):
                below[last, scratch.column[labels.indices[k]]] += scratch.weight[i]
        at += 1
    rest, gap = columns.unlisted[j], 0
    if rest != rest or not n_values or below[n_values, 0] > total[0] - ROUNDING:
        return at, n_values
    while gap < n_values and seen[gap] < rest:
        gap += 1
    if gap == n_values or seen[gap] != rest:
        for to in range(n_values, gap - 1, -1):
            seen[to] = seen[to - 1] if to > gap else rest
            for k in range(width):
                below[to + 1, k] = below[to, k]
        n_values += 1
    for to in range(gap + 1, n_values + 1):
        for k in range(width):
            below[to, k] += total[k] - below[n_values, k]
    return at, n_values


@loop
def _branch_test(
    below: np.ndarray, n_values: int, width: int, limits: Limits, xlogx: np.ndarray
) -> tuple[float, float]:
    """Return the gain of a branch a value, or -inf; and the branches' sum of -size log size."""
    spread, n_large = 0.0, 0
    for at in range(n_values):
        size = below[at + 1, 0] - below[at, 0]
        spread -= _xlogx(size, xlogx)
        n_large += size >= limits.min_rows - ROUNDING
    if n_large < 2:
        return -np.inf, spread
    gain = spread + _xlogx(below[n_values, 0], xlogx)
    for k in range(1, width):
        gain -= _xlogx(below[n_values, k], xlogx)
        for at in range(n_values):
            gain += _xlogx(below[at + 1, k] - below[at, k], xlogx)
    return gain, spread


@loop
def _cut(
    below: np.ndarray,
    n_values: int,
    width: int,
    exclusive: bool,
    limits: Limits,
    xlogx: np.ndarray,
    cuts_per_value: float,
) -> tuple[float, float, int]:
    """The same for the best cut in two, less the cost of choosing it; and the values below it."""
    none, every = below[0], below[n_values]
    n, best, least, choices = every[0], 0, np.inf, 0
    side = min(n * limits.side_share, _MAX_SIDE) if cuts_per_value else 0.0
    side = max(side, limits.min_rows) - ROUNDING
    margin = max(limits.tie * n * np.log(2), _TIE)
    for at in range(1, n_values):
        low = below[np.uint32(at)]
        if side <= low[0] <= n - side:
            choices += 1
            after = _entropy(none, low, width, exclusive, xlogx)
            after += _entropy(low, every, width, exclusive, xlogx)
            if after < least - margin:
                best, least = at, after
    if not choices:
        return -np.inf, 0.0, best
    gain = _entropy(none, every, width, exclusive, xlogx) - least
    if cuts_per_value:
        cost = np.log(min(choices * cuts_per_value, max(n - 1, choices)))
        # Noise gains half a chi-square with a degree of freedom a label. The further terms of its
        # tail bound keep many labels from passing more often than one does.
        further = 0.0 if exclusive else max((width - 1) / limits.copies - 1, 0.0)
        gain -= limits.copies * (cost + further / 2 + np.sqrt(further * cost))
        gain = gain if gain > _TIE else -np.inf
    return gain, -_xlogx(below[best, 0], xlogx) - _xlogx(n - below[best, 0], xlogx), best


@_inner(_nrt=False, forceinline=True)
def _entropy(
    start: np.ndarray, end: np.ndarray, width: int, exclusive: bool, xlogx: np.ndarray
) -> float:
    """Of the rows between two running sums."""
    n = end[0] - start[0]
    entropy = _xlogx(n, xlogx) * (1 if exclusive else width - 1)
    for k in range(1, width):
        count = end[np.uint32(k)] - start[np.uint32(k)]
        entropy -= _xlogx(count, xlogx)
        if not exclusive:
            entropy -= _xlogx(n - count, xlogx)
    return entropy


@loop
def _xlogx(x: float, table: np.ndarray) -> float:
    if int(x) == x:
        return table[np.uint64(int(x))]
    return x * np.log(x) if x > 0 else 0.0
