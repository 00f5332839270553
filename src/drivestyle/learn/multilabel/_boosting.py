"""Real AdaBoost.MH, over stumps and over an alternating decision tree."""

from typing import Any

import numpy as np
from numba import njit
from sklearn.utils import gen_batches

from drivestyle.learn.matrices import dense
from drivestyle.learn.multilabel._base import LogOddsClassifier
from drivestyle.learn.multilabel._splits import bin_features, is_above, sum_below
from drivestyle.learn.settings import check_number

_TIE = 1e-9


class _Boosted(LogOddsClassifier):
    """A sum of votes. Node 0 holds all rows, and round ``r`` divides an earlier node in two.

    Node ``2 r + 1`` has the rows at or below the round's threshold, and ``2 r + 2`` the others.
    """

    n_estimators: int
    learning_rate: float
    max_bins: int
    _alternating: bool

    def _check_settings(self) -> None:
        check_number("n_estimators", self.n_estimators, at_least=1, integer=True)
        check_number("learning_rate", self.learning_rate, above=0, at_most=1)
        check_number("max_bins", self.max_bins, at_least=2, integer=True)

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        bins, nodes = bin_features(X, self.max_bins), [np.arange(len(Y))]
        # Each row has its relevant labels' weights, then the other labels'.
        weights = np.ascontiguousarray(np.hstack([Y, ~Y]) / Y.size)
        below = np.empty((len(bins.feature), weights.shape[1]))
        votes = [_vote(weights, nodes[0], 1.0) if self._alternating else np.zeros(Y.shape[1])]
        normalisers, rules = [weights.sum()], []
        for _ in range(self.n_estimators):
            weights /= normalisers[-1]
            least, rule, row_weights = np.inf, None, np.einsum("ij->i", weights)
            for node, rows in enumerate(nodes):
                outside = 1 - row_weights[rows].sum()
                if outside < least:  # Z is at least that, which rules out most small nodes.
                    offered, total = sum_below(bins, rows, weights, below)
                    test, inside = _best_test(offered, total, below)
                    if outside + inside < least - _TIE:
                        least, rule = outside + inside, (node, test)
            if rule is None:
                break
            rows = nodes[rule[0]]
            above = is_above(bins, rows, rule[1])
            halves = [rows[~above], rows[above]]
            votes += [_vote(weights, half, float(self.learning_rate)) for half in halves]
            nodes += halves if self._alternating else []
            rules.append(rule)
            normalisers.append(weights.sum())
        self.parent_, tests = np.array(rules, dtype=int).reshape(-1, 2).T
        self.feature_, self.threshold_ = bins.feature[tests], bins.threshold[tests]
        self.votes_, self.loss_bound_ = np.array(votes), np.cumprod(normalisers)

    def _scores(self, X: Any) -> np.ndarray:
        return np.vstack([self._log_odds(X[rows]) for rows in gen_batches(X.shape[0], 2048)])

    def _log_odds(self, X: Any) -> np.ndarray:
        above = (dense(X[:, self.feature_]) > self.threshold_).T
        reached = np.ones((len(self.votes_), X.shape[0]), bool)
        for r, parent in enumerate(self.parent_):
            reached[2 * r + 1] = reached[parent] & ~above[r]
            reached[2 * r + 2] = reached[parent] & above[r]
        return 2 * (reached.T @ self.votes_)


class BoosTexter(_Boosted):
    """BoosTexter (Schapire and Singer, 2000): real AdaBoost.MH on stumps that all labels share.

    Each pair of a row and a label has a weight, ``1 / (n Q)`` at first. Let ``W+`` and ``W-`` be a
    label's weight on the rows of one side of a stump that have it and lack it. A round takes the
    stump with the least ``Z = 2 sum_sides sum_labels sqrt(W+ W-)``, votes
    ``c = ln((W+ + e) / (W- + e)) / 2`` with ``e = 1 / (n Q)``, and multiplies each weight by
    ``exp(-c)`` if the row has the label and ``exp(c)`` if not. Scores are log odds, twice the sum
    of the votes.

    The criterion and votes agree with icsiboost, a re-implementation; we have not compared them
    with the paper's text. Binning and the learning rate are ours. Missing values and abstaining
    stumps are left out.

    Parameters
    ----------
    n_estimators : int, default=500
        The number of rounds.
    learning_rate : float, default=0.25
        Multiplies each vote. 1 is the paper's method, which overfits within 500 rounds.
    max_bins : int, default=64
        A feature with more distinct values is tested only at that many quantiles of them.

    Attributes
    ----------
    feature_, threshold_ : ndarray of shape (n_rounds,)
    votes_ : ndarray of shape (2 * n_rounds + 1, n_labels)
        Zeros, then each round's votes at or below its threshold, and above it.
    loss_bound_ : ndarray of shape (n_rounds + 1,)
        The running product of the weights' normalisers, which bounds the training Hamming loss.
    """

    _alternating = False

    def __init__(
        self, *, n_estimators: int = 500, learning_rate: float = 0.25, max_bins: int = 64
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_bins = max_bins


class ADTBoostMH(_Boosted):
    """ADTBoost.MH (De Comité, Gilleron and Tommasi, 2003): a boosted alternating decision tree.

    It is :class:`BoosTexter` with a first vote on all rows, and with stumps that may apply to just
    one side of any earlier stump. The weight of the rows that a stump leaves out is added to its
    ``Z``. So features can interact, and time grows with up to the square of the rounds.

    This is our reconstruction, not checked against the paper's text. Binning and the learning rate
    are ours.

    Parameters
    ----------
    n_estimators : int, default=50
        The number of rounds.
    learning_rate : float, default=0.5
        Multiplies each vote but the first. 1 is the paper's method.
    max_bins : int, default=64
        As in :class:`BoosTexter`.

    Attributes
    ----------
    feature_, threshold_, votes_, loss_bound_ : ndarray
        As in :class:`BoosTexter`, with the root's vote first.
    parent_ : ndarray of shape (n_rounds,)
        The row of ``votes_`` whose node each round divides.
    """

    _alternating = True

    def __init__(
        self, *, n_estimators: int = 50, learning_rate: float = 0.5, max_bins: int = 64
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_bins = max_bins


def _vote(weights: np.ndarray, rows: np.ndarray, rate: float) -> np.ndarray:
    """Return the vote on ``rows``, and reweight them by it."""
    total, labels = np.full(weights.shape[1], 2 / weights.size), weights.shape[1] // 2
    _add_rows(weights, rows, total)
    vote = rate * np.log(total[:labels] / total[labels:]) / 2
    _scale_rows(weights, rows, np.exp(np.concatenate((-vote, vote))))
    return vote


@njit(cache=True)
def _add_rows(weights: np.ndarray, rows: np.ndarray, total: np.ndarray) -> None:
    for i in rows:
        for k in range(len(total)):
            total[k] += weights[i, k]


@njit(cache=True)
def _scale_rows(weights: np.ndarray, rows: np.ndarray, factor: np.ndarray) -> None:
    for i in rows:
        for k in range(len(factor)):
            weights[i, k] *= factor[k]


@njit(cache=True, fastmath={"reassoc", "nsz", "nnan"})
def _best_test(tests: np.ndarray, total: np.ndarray, below: np.ndarray) -> tuple[int, float]:
    labels, best, least = len(total) // 2, -1, np.inf
    all_with, all_without = total[:labels], total[labels:]
    for test in tests:
        z, having, lacking = 0.0, below[test, :labels], below[test, labels:]
        for k in range(labels):
            z += np.sqrt(abs(having[k] * lacking[k]))
            z += np.sqrt(abs((all_with[k] - having[k]) * (all_without[k] - lacking[k])))
        if 2 * z < least - _TIE:
            best, least = test, 2 * z
    return best, least
