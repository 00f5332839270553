"""Splits that give each part its share of every label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import njit
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state

from drivestyle.learn.metrics import label_matrix
from drivestyle.learn.settings import check_number

_SWAPS_PER_ROW = 30
_MAX_SWAPS = 300_000


def iterative_stratification(Y: Any, shares: Any, *, random_state: Any = 0) -> np.ndarray:
    """Deal rows into parts, so that each part has its share of the rows and of every label.

    As in Sechidis, Tsoumakas and Vlahavas (2011), the label with the fewest rows left goes first,
    and each of its rows goes to the part that most lacks it. Two additions are ours: a full part
    takes no more, so sizes are exact; and random pairs of rows then swap parts whenever that
    lowers the chi-squared distance of the label counts from their targets.

    Parameters
    ----------
    Y : array, sparse matrix or data frame of shape (n_rows, n_labels)
    shares : sequence of float
        The relative sizes of the parts.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    ndarray of shape (n_rows,)
        Each row's part.

    Examples
    --------
    >>> Y = np.array([[1, 0]] * 8 + [[1, 1]] * 4)
    >>> test = iterative_stratification(Y, [0.75, 0.25]) == 1
    >>> Y[test].sum(axis=0).tolist()
    [3, 1]
    """
    Y = label_matrix(Y)
    for share in shares:
        check_number("Each share", share, above=0)
    sizes = np.diff(np.floor(np.cumsum([0, *shares]) / np.sum(shares) * len(Y) + 0.5)).astype(int)
    if not len(sizes) or not sizes.all():
        raise ValueError(f"{len(Y)} rows are too few for {len(sizes)} parts of these sizes.")
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    order = rng.permutation(len(Y))
    by_row = sparse.csr_array(Y[order])
    by_label = by_row.tocsc()
    totals = np.diff(by_label.indptr).astype(int)
    lacking = np.outer(sizes / len(Y), totals)
    labels = by_row.indices, by_row.indptr
    dealt, room = np.full(len(Y), -1), sizes.copy()
    lots = rng.random((np.count_nonzero(Y.any(axis=1)), len(sizes)))
    _deal(labels, (by_label.indices, by_label.indptr), totals.copy(), room, lacking, lots, dealt)
    dealt[dealt < 0] = np.repeat(np.arange(len(room)), room)
    pairs = rng.integers(len(Y), size=(min(_SWAPS_PER_ROW * len(Y), _MAX_SWAPS), 2))
    _swap(labels, dealt, lacking, 1 / np.maximum(totals, 1), pairs)
    parts = np.empty_like(dealt)
    parts[order] = dealt
    return parts


class IterativeStratifiedKFold(BaseCrossValidator):
    """K-fold cross-validation by :func:`iterative_stratification`.

    Rows are taken to be independent. Windows of one trip or driver are not: split those by group.

    Parameters
    ----------
    n_splits : int, default=5
    random_state : int, RandomState or None, default=0
    """

    def __init__(self, n_splits: int = 5, *, random_state: Any = 0) -> None:
        check_number("n_splits", n_splits, at_least=2, integer=True)
        self.n_splits = n_splits
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield the training and test row numbers of each fold."""
        if groups is not None:
            raise ValueError("Stratified folds would split groups. Use GroupKFold for them.")
        check_consistent_length(X, y)
        if np.ndim(y) == 1:  # Each class is a label.
            y = np.asarray(y)[:, None] == np.unique(y)
        folds = iterative_stratification(y, [1] * self.n_splits, random_state=self.random_state)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


@njit(cache=True)
def _deal(
    labels: tuple,
    rows: tuple,
    left: np.ndarray,
    room: np.ndarray,
    lacking: np.ndarray,
    lots: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Fill ``parts`` for the rows that have a label. Each turn's row of ``lots`` breaks ties."""
    turn = 0
    while turn < len(lots):
        label, fewest = 0, len(parts) + 1
        for other in range(len(left)):
            if 0 < left[other] < fewest:
                label, fewest = other, left[other]
        for place in range(rows[1][label], rows[1][label + 1]):
            i = rows[0][place]
            if parts[i] >= 0:
                continue
            best = (-np.inf, 0, 0.0)
            for part in range(len(room)):
                claim = (lacking[part, label], room[part], lots[turn, part])
                if room[part] and claim > best:
                    best, parts[i] = claim, part
            room[parts[i]] -= 1
            turn += 1
            for at in range(labels[1][i], labels[1][i + 1]):
                lacking[parts[i], labels[0][at]] -= 1
                left[labels[0][at]] -= 1


@njit(cache=True)
def _swap(
    labels: tuple, parts: np.ndarray, lacking: np.ndarray, weights: np.ndarray, pairs: np.ndarray
) -> None:
    for turn in range(len(pairs)):
        i, j = pairs[turn, 0], pairs[turn, 1]
        a, b = parts[i], parts[j]
        if a == b:
            continue
        change = _move(labels, i, a, b, lacking, weights) + _move(labels, j, b, a, lacking, weights)
        if change < -1e-12:
            parts[i], parts[j] = b, a
        else:
            _move(labels, i, b, a, lacking, weights)
            _move(labels, j, a, b, lacking, weights)


@njit(cache=True, inline="always")
def _move(
    labels: tuple, i: int, source: int, target: int, lacking: np.ndarray, weights: np.ndarray
) -> float:
    """Move a row's counts, and return half the change in the weighted sum of ``lacking^2``."""
    change = 0.0
    for at in range(labels[1][i], labels[1][i + 1]):
        label = labels[0][at]
        change += weights[label] * (1 + lacking[source, label] - lacking[target, label])
        lacking[source, label] += 1
        lacking[target, label] -= 1
    return change
