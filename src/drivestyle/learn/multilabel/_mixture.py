"""Generative models in which a document's words come from a mixture of its labels' words."""

from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from drivestyle.learn.matrices import compressed, row_arrays
from drivestyle.learn.multilabel._base import (
    MultiLabelClassifier,
    smoothed_log_odds,
    warn_unless_settled,
)
from drivestyle.learn.multilabel._mixture_loops import SetTable, expect, search, set_keys
from drivestyle.learn.settings import check_number


class _WordMixture(MultiLabelClassifier):
    """Expectation-maximisation, and the greedy search for a label set.

    A model supplies the weights with which each label set mixes its components, and their update.
    """

    _needs_rival = True

    def __init__(self, *, smoothing: float = 1.0, max_iter: int = 300, tol: float = 1e-6) -> None:
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol

    def _check_settings(self) -> None:
        check_number("smoothing", self.smoothing, above=0)
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("tol", self.tol, at_least=0)

    @abstractmethod
    def _start(self, sets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return the first mixing weights, of shape (n_sets, n_components)."""

    @abstractmethod
    def _remix(self, mixing: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, float]:
        """Return new weights, given the words ``drawn`` from each, and the old ones' log prior."""

    def _words(self, X: Any) -> Any:
        X = compressed(X)
        if (X.data < 0).any() or len(self.negative_features_):
            X = sparse.hstack([X.maximum(0), (-X[:, self.negative_features_]).maximum(0)], "csr")
        return X

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        X = compressed(X)
        self.negative_features_ = np.unique(X.indices[X.data < 0])
        words = self._words(X)
        _, first, which = np.unique(set_keys(Y), return_index=True, return_inverse=True)
        # Rows with the same labels share their mixture, so only their summed counts matter.
        members = sparse.csr_array((np.ones(len(Y)), (which, np.arange(len(Y)))))
        rows, mixing = row_arrays(members @ words), self._start(Y[first], np.bincount(which))
        theta = np.full((words.shape[1], mixing.shape[1]), 1 / words.shape[1])
        path: list[float] = []
        for _ in range(self.max_iter):
            likelihood, counts, drawn = expect(rows, mixing, theta)
            mixing, prior = self._remix(mixing, drawn)
            path.append(likelihood + prior + self.smoothing * np.log(theta).sum())
            counts += self.smoothing
            theta = counts / counts.sum(axis=0)
            if settled := len(path) > 1 and path[-1] - path[-2] <= self.tol * abs(path[-1]):
                break
        warn_unless_settled(settled)
        self.word_probabilities_ = np.ascontiguousarray(theta.T)
        self.objective_path_, self.n_iter_ = np.array(path), len(path)

    def _pair_bias(self) -> np.ndarray:
        return np.full((len(self.word_probabilities_),) * 2, 0.5)

    def _set_table(self) -> SetTable:
        return SetTable(np.empty(0, np.uint64), np.empty(0), np.empty((0, 0)), np.empty(0))

    def _scores(self, X: Any) -> np.ndarray:
        shares = self.label_frequency_
        if (j := self.lone_label_) is not None:
            shares = np.array([shares[j], 1 - shares[j]])
        model = self.word_probabilities_, self._pair_bias(), self._set_table()
        return search(self._words(X), *model, shares)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # On features that are not counts.
        return tags


class PMM1(_WordMixture):
    """The first parametric mixture model of Ueda and Saito (2002), for word counts.

    Label ``l`` has a distribution ``theta_l`` over words, and a document draws each word from the
    mean ``phi`` of its labels' distributions. Expectation-maximisation finds the one maximum of::

        sum_rows sum_words x_w log phi_w + smoothing * sum_l sum_words log theta_lw

    Prediction takes the likeliest label, then adds labels while the likelihood rises, so it is
    never empty, unless only one label varies. Training rows with no label are ignored.

    This is our reconstruction: only the paper's opening was compared. Two things are ours. A
    label's score is the log likelihood per word with it in the chosen set, less that without it
    or, if it stands alone, with the runner-up. And a feature's negative values count as a word of
    their own, so that any data can be compared; the model is still meant for counts.

    Parameters
    ----------
    smoothing : float, default=1.0
        The count added to each word of each label. Lower it for rows scaled to unit length.
    max_iter : int, default=300
    tol : float, default=1e-6
        Stop when the objective rises by less than this share.

    Attributes
    ----------
    word_probabilities_ : ndarray of shape (n_labels, n_words)
    negative_features_ : ndarray
        The features whose negative values are the last words.
    objective_path_ : ndarray of shape (n_iter_,)
    """

    def _start(self, sets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return _shares(sets)

    def _remix(self, mixing: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, float]:
        return mixing, 0.0


class PMM2(_WordMixture):
    """The second parametric mixture model of Ueda and Saito (2002), for word counts.

    It is :class:`PMM1` in which one label of a pair may supply more of the words. In a set S,
    label ``l`` weighs ``2 sum_{m in S} a_lm / |S|^2``, where ``a_lm + a_ml = 1``, and the objective
    gains ``sum_{l != m} log a_lm``. Our reconstruction, with the additions of :class:`PMM1`.

    Parameters
    ----------
    smoothing, max_iter, tol : float, int and float
        As in :class:`PMM1`.

    Attributes
    ----------
    word_probabilities_, negative_features_, objective_path_ : ndarray
        As in :class:`PMM1`.
    pair_bias_ : ndarray of shape (n_labels, n_labels)
        ``a``.
    """

    def _start(self, sets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        self.pair_bias_ = np.full((sets.shape[1],) * 2, 0.5)
        return _shares(sets)

    def _remix(self, mixing: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, float]:
        even, bias = _shares(mixing > 0), self.pair_bias_
        per_weight = np.divide(drawn, mixing, out=np.zeros_like(drawn), where=mixing > 0)
        pairs = 2 * bias * ((per_weight * even).T @ even) + 1
        self.pair_bias_ = pairs / (pairs + pairs.T)
        return 2 * even * (even @ self.pair_bias_.T), np.log(bias).sum() + len(bias) * np.log(2)

    def _pair_bias(self) -> np.ndarray:
        return self.pair_bias_


class McCallumMixture(_WordMixture):
    """The mixture model of McCallum (1999), for word counts.

    It is :class:`PMM1` with a background distribution in every label set, with learned mixing
    weights ``lam`` for each set seen in training, and with a prior on sets. The objective gains
    ``mixing_smoothing * sum log lam``. Unseen sets mix evenly. The empty set is the background
    alone, so it can be learned and predicted.

    This is our reconstruction, not checked against the paper's text, and without its leave-one-out
    E step. Ours, besides the additions of :class:`PMM1`: the prior of a set is its count, plus its
    probability if labels were independent.

    Parameters
    ----------
    smoothing : float, default=0.2
        The count added to each word of each label. Much more leaves all words to the background.
    mixing_smoothing : float, default=100.0
        The count added to each component of each set, which keeps a rare set from overfitting.
    max_iter, tol : int and float
        As in :class:`PMM1`.

    Attributes
    ----------
    word_probabilities_, negative_features_, objective_path_ : ndarray
        As in :class:`PMM1`, with the background as a last label.
    label_sets_, set_counts_ : ndarray of shape (n_sets, n_labels) and (n_sets,)
    mixing_ : ndarray of shape (n_sets, n_labels + 1)
    label_log_odds_ : ndarray of shape (n_labels,)
    """

    _needs_rival = False  # The background is one.

    def __init__(
        self,
        *,
        smoothing: float = 0.2,
        mixing_smoothing: float = 100.0,
        max_iter: int = 300,
        tol: float = 1e-6,
    ) -> None:
        super().__init__(smoothing=smoothing, max_iter=max_iter, tol=tol)
        self.mixing_smoothing = mixing_smoothing

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("mixing_smoothing", self.mixing_smoothing, above=0)

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        self.label_log_odds_ = smoothed_log_odds(Y)
        super()._fit(X, Y)

    def _start(self, sets: np.ndarray, counts: np.ndarray) -> np.ndarray:
        self.label_sets_, self.set_counts_ = sets, counts
        return _shares(np.column_stack([sets, np.ones(len(sets), bool)]))

    def _remix(self, mixing: np.ndarray, drawn: np.ndarray) -> tuple[np.ndarray, float]:
        self.mixing_ = _shares(drawn + self.mixing_smoothing * (mixing > 0))
        return self.mixing_, self.mixing_smoothing * np.log(mixing[mixing > 0]).sum()

    def _set_table(self) -> SetTable:
        keys, counts = set_keys(self.label_sets_), np.log(self.set_counts_)
        return SetTable(keys, counts, self.mixing_, self.label_log_odds_)


def _shares(amounts: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1, unless it is all zeros."""
    totals = amounts.sum(axis=1, keepdims=True)
    return np.ascontiguousarray(amounts / np.where(totals > 0, totals, 1))
