"""Growing a tree from the root, with fractions of the rows whose value is missing."""

from typing import NamedTuple

import numpy as np

from drivestyle.learn.trees.gain_ratio import (
    LEAF,
    ROUNDING,
    Columns,
    Labels,
    Limits,
    Scratch,
    best_test,
    entry,
    helper,
    loop,
    make_scratch,
)

MISSING = -1
_TEST = 5  # The columns of a node before its counts.


class Tree(NamedTuple):
    """Nodes, parents first. Siblings are adjacent: one a category, or low and then high."""

    feature: np.ndarray
    threshold: np.ndarray  # NaN for a nominal test.
    first_child: np.ndarray  # LEAF at a leaf.
    n_children: np.ndarray
    counts: np.ndarray  # The weight of the rows with each label, then that of all rows.


def grow(
    columns: Columns, labels: Labels, limits: Limits, features: np.ndarray
) -> tuple[Tree, np.ndarray]:
    """Grow a tree on some ``features``, given in ascending order.

    A threshold is the greatest value on the low side. The least value on the high side of each
    node is returned too.
    """
    n_rows = len(labels.indptr) - 1
    chosen = np.zeros(len(columns.unlisted), dtype=bool)
    chosen[features] = True
    places = np.flatnonzero(chosen.repeat(np.diff(columns.starts))).astype(np.uint32)
    # A feature with a category for every few rows has a gain that says nothing of the others'.
    averaged = columns.n_categories < 0.3 * n_rows
    averaged |= not averaged[features].any()
    scratch, rows = make_scratch(columns, labels), np.arange(n_rows, dtype=np.uint32)
    root = 0, 0, rows, np.ones(n_rows), places
    nodes = _grow(columns, labels, limits, scratch, np.flatnonzero(chosen), averaged, root)
    tests, counts = nodes[:, :_TEST], nodes[:, _TEST:].copy()
    feature, first_child, n_children = tests[:, :3].T.astype(np.int64, order="C")
    return Tree(feature, tests[:, 3].copy(), first_child, n_children, counts), tests[:, 4]


def without_unreached(tree: Tree) -> Tree:
    """Drop the nodes that pruning has cut off."""
    _reach(tree.first_child, tree.n_children, kept := np.arange(len(tree.feature)) == 0)
    feature, threshold, first_child, n_children, counts = (part[kept] for part in tree)
    inner = first_child != LEAF
    first_child = np.where(inner, kept.cumsum()[first_child] - 1, LEAF)
    return Tree(feature * inner, threshold, first_child, n_children * inner, counts)


@entry
def _reach(first_child: np.ndarray, n_children: np.ndarray, reached: np.ndarray) -> None:
    for node in range(len(reached)):
        if reached[node] and first_child[node] != LEAF:
            for k in range(n_children[node]):
                reached[first_child[node] + k] = True


@entry
def _grow(
    columns: Columns,
    labels: Labels,
    limits: Limits,
    scratch: Scratch,
    features: np.ndarray,
    averaged: np.ndarray,
    root: tuple,
) -> np.ndarray:
    """Return each node's feature, first child, children, low value, high value and counts."""
    nodes, n_nodes = np.zeros((64, _TEST + labels.n_labels + 1)), 1
    branch, pending = np.zeros(len(scratch.weight), np.int64), [root]
    while pending:
        node, depth, rows, weights, places = pending.pop()
        nodes[node, 1], counts = LEAF, nodes[node, _TEST:]
        for at in range(len(rows)):
            scratch.weight[rows[at]] = weights[at]
            counts[-1] += weights[at]
            for k in range(labels.indptr[rows[at]], labels.indptr[rows[at] + 1]):
                counts[labels.indices[k]] += weights[at]
        if depth == limits.max_depth or counts[-1] < 2 * limits.min_rows - ROUNDING:
            continue
        j = best_test(columns, labels, limits, scratch, features, averaged, rows, places, counts)
        if j == LEAF:
            continue
        n_children, low = columns.n_categories[j] or 2, scratch.offers[j, 2]
        if columns.n_categories[j]:
            low = np.nan
            for i in rows:
                branch[i] = branch_of(columns.codes[j, i], low)
        else:
            for i in rows:
                branch[i] = branch_of(columns.unlisted[j], low)
            for place in places:
                if columns.starts[j] <= place < columns.starts[j + 1]:
                    branch[columns.rows[place]] = branch_of(columns.values[place], low)
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = j, n_nodes, n_children
        nodes[node, 3], nodes[node, 4] = low, scratch.offers[j, 3]
        for k in range(n_children):
            own, shares = take_branch(rows, weights, branch, k, n_children)
            held = _places_of(places, columns.rows, branch, k) if len(own) else places[:0]
            pending.append((n_nodes + k, depth + 1, own, shares, held))
        n_nodes += n_children
        if n_nodes > len(nodes):
            full, nodes = nodes, np.zeros((2 * n_nodes, nodes.shape[1]))
            for node in range(len(full)):
                for k in range(full.shape[1]):
                    nodes[node, k] = full[node, k]
    return nodes[:n_nodes]


@loop
def branch_of(value: float, threshold: float) -> int:
    """Return the branch that a value takes, or ``MISSING``."""
    if value != value:
        return MISSING
    return int(value) if threshold != threshold else int(value > threshold)


@helper
def take_branch(
    rows: np.ndarray, weights: np.ndarray, branch: np.ndarray, k: int, n_children: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of branch ``k`` and their weights. ``branch`` is indexed by row.

    A row with a missing value goes down every branch, in proportion to the other rows' weight.
    """
    own, known, size, n_missing = 0.0, 0.0, 0, 0
    for at in range(len(rows)):
        taken = branch[rows[at]]
        own += weights[at] * (taken == k)
        known += weights[at] * (taken != MISSING)
        size, n_missing = size + (taken == k), n_missing + (taken == MISSING)
    share = own / known if known else 1 / n_children
    size += n_missing if share else 0
    kept, shares, at, to = np.empty(size, np.uint32), np.empty(size), 0, 0
    while to < size:  # Writing every row and keeping some is quicker than deciding first.
        taken = branch[rows[at]]
        kept[to], shares[to] = rows[at], weights[at] * (share if taken == MISSING else 1.0)
        at, to = at + 1, to + ((taken == k) | (taken == MISSING))
    return kept, shares


@helper
def _places_of(places: np.ndarray, rows: np.ndarray, branch: np.ndarray, k: int) -> np.ndarray:
    """Return the places of the rows of branch ``k``, still in order."""
    kept, size = np.empty(len(places), np.uint32), 0
    for place in places:
        kept[np.uint64(size)], taken = place, branch[rows[place]]
        size += (taken == k) | (taken == MISSING)
    return kept[:size].copy()  # Or a small branch that waits its turn would hold all that memory.
