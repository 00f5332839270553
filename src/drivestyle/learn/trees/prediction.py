"""The classes that a tree gives new rows. ``X`` has a row for each feature."""

import numpy as np

from drivestyle.learn.trees.gain_ratio import LEAF, entry
from drivestyle.learn.trees.growth import MISSING, Tree, branch_of


@entry
def class_shares(tree: Tree, X: np.ndarray) -> np.ndarray:
    """Return the shares of the classes in each row's leaf, or in its parent if that is empty.

    A missing value takes every branch, in proportion to the training rows that did.
    """
    counts = tree.counts
    shares = np.zeros((X.shape[1], counts.shape[1] - 1))
    # A row reaches no node twice, so these hold all that wait.
    nodes, weights = np.empty(len(counts), np.int64), np.empty(len(counts))
    for i in range(len(shares)):
        nodes[0], weights[0], waiting = 0, 1.0, 1
        while waiting:
            waiting -= 1
            node, weight, first = nodes[waiting], weights[waiting], tree.first_child[nodes[waiting]]
            taken = (
                branch_of(X[tree.feature[node], i], tree.threshold[node]) if first != LEAF else 0
            )
            if first == LEAF or (taken != MISSING and not counts[first + taken, -1]):
                for k in range(shares.shape[1]):
                    shares[i, k] += weight * counts[node, k] / counts[node, -1]
            elif taken != MISSING:
                nodes[waiting] = first + taken
                waiting += 1
            else:
                for child in range(first, first + tree.n_children[node]):
                    if counts[child, -1]:
                        nodes[waiting] = child
                        weights[waiting] = weight * counts[child, -1] / counts[node, -1]
                        waiting += 1
    return shares
