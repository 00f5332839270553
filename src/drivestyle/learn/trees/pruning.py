"""C4.5's pruning of a tree of classes. ``X`` has a row for each feature."""

import numpy as np
from scipy.special import ndtri

from drivestyle.learn.trees.gain_ratio import LEAF, ROUNDING, entry, helper, loop
from drivestyle.learn.trees.growth import Tree, branch_of, take_branch

_MARGIN = 0.1  # The smaller tree wins unless it is expected to make this many more errors.


def prune(
    tree: Tree, X: np.ndarray, y: np.ndarray, confidence: float | None, raising: bool
) -> None:
    """Undo the tests that mend no training error, then those not expected to mend a new one."""
    _collapse(tree, np.empty(len(tree.counts)))
    if confidence is not None:
        root = 0, np.arange(len(y), dtype=np.uint32), np.ones(len(y))
        _prune(tree, X, y, root, (float(confidence), float(-ndtri(confidence))), bool(raising))


@entry
def _collapse(tree: Tree, errors: np.ndarray) -> None:
    for node in range(len(errors) - 1, -1, -1):
        errors[node] = as_leaf = _errors(tree.counts[node])
        if tree.first_child[node] != LEAF:
            errors[node] = 0
            for k in range(tree.n_children[node]):
                errors[node] += errors[tree.first_child[node] + k]
            if errors[node] >= as_leaf - 1e-3:
                tree.first_child[node] = LEAF


@entry
def _prune(
    tree: Tree, X: np.ndarray, y: np.ndarray, root: tuple, level: tuple, raising: bool
) -> None:
    """From the leaves up, keep a node, make it a leaf, or put its largest branch in its place."""
    expected, branch = np.empty(len(tree.counts)), np.empty(len(y), np.int64)
    # A node is met on the way down, and again, as ~node, once its branches are pruned.
    pending = [root]
    while pending:
        node, rows, weights = pending.pop()
        if node >= 0:
            _count(y, rows, weights, tree.counts[node])
            expected[node] = _expected_errors(tree.counts[node], level)
            if tree.first_child[node] != LEAF:
                pending.append((~node, rows, weights))
                _send_down(tree, X, node, rows, weights, branch, pending)
            continue
        node, as_tree, as_branch = ~node, 0.0, np.inf
        largest = first = tree.first_child[node]
        for child in range(first, first + tree.n_children[node]):
            as_tree += expected[child]
            if tree.counts[child, -1] > tree.counts[largest, -1] - ROUNDING:
                largest = child
        if raising:
            as_branch = _errors_if_raised(tree, X, y, largest, rows, weights, branch, level)
        if expected[node] < min(as_tree, as_branch) + _MARGIN + ROUNDING:
            tree.first_child[node] = LEAF
        elif as_branch < as_tree + _MARGIN + ROUNDING:
            tree.feature[node], tree.threshold[node] = (
                tree.feature[largest],
                tree.threshold[largest],
            )
            tree.first_child[node] = tree.first_child[largest]
            tree.n_children[node] = tree.n_children[largest]
            pending.append((node, rows, weights))
        else:
            expected[node] = as_tree


@helper
def _errors_if_raised(
    tree: Tree,
    X: np.ndarray,
    y: np.ndarray,
    node: int,
    rows: np.ndarray,
    weights: np.ndarray,
    branch: np.ndarray,
    level: tuple,
) -> float:
    errors, counts, pending = 0.0, np.empty(tree.counts.shape[1]), [(node, rows, weights)]
    while pending:
        node, rows, weights = pending.pop()
        if tree.first_child[node] == LEAF:
            _count(y, rows, weights, counts)
            errors += _expected_errors(counts, level)
        else:
            _send_down(tree, X, node, rows, weights, branch, pending)
    return errors


@helper
def _send_down(
    tree: Tree,
    X: np.ndarray,
    node: int,
    rows: np.ndarray,
    weights: np.ndarray,
    branch: np.ndarray,
    pending: list,
) -> None:
    for i in rows:
        branch[i] = branch_of(X[tree.feature[node], i], tree.threshold[node])
    for k in range(tree.n_children[node]):
        own, shares = take_branch(rows, weights, branch, k, tree.n_children[node])
        pending.append((tree.first_child[node] + k, own, shares))


@loop
def _count(y: np.ndarray, rows: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for k in range(len(counts)):
        counts[k] = 0
    for at in range(len(rows)):
        counts[y[rows[at]]] += weights[at]
        counts[-1] += weights[at]


@loop
def _errors(counts: np.ndarray) -> float:
    most = 0.0
    for k in range(len(counts) - 1):
        most = max(most, counts[k])
    return counts[-1] - most


@loop
def _expected_errors(counts: np.ndarray, level: tuple) -> float:
    """A leaf's rows times the upper confidence limit of its error rate.

    The limit is exact for no error, Wilson's with a continuity correction from one error on, and
    linear in between. ``level`` is the confidence and its normal deviate.
    """
    (confidence, z), n, wrong = level, counts[-1], _errors(counts)
    if n < ROUNDING:
        return 0.0
    rate, upper = (max(wrong, 1.0) + 0.5) / n, max(n, 1.0)
    if rate < 1:
        reach = z * np.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
        upper = n * (rate + z * z / (2 * n) + reach) / (1 + z * z / n)
    if wrong >= 1:
        return upper
    flawless = n * (1 - confidence ** (1 / n))
    return flawless + wrong * (upper - flawless)
