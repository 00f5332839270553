"""Maximum-entropy models of the whole label set, with a term for each pair of labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.utils import gen_batches

from drivestyle.learn.matrices import column_means
from drivestyle.learn.multilabel._base import LogOddsClassifier, smoothed_log_odds, varying
from drivestyle.learn.multilabel._linear import Linear, minimise_linear
from drivestyle.learn.settings import check_choice, check_number

_FEW_LABELS = 10
_MAX_LABELS = 16
_MAX_CELLS = 10_000_000
_BLOCK_CELLS = 2**17
_MIN_SINGLE_TOL = 1e-5
"""Rounding in single precision changes the objective by far less than this share."""
_MIN_SINGLE_EXPONENT = -60.0
"""Subnormal numbers are very slow."""
_NO_PAIRS = np.empty((0, 2), int)


class _Pairwise(LogOddsClassifier):
    """``P(y | x)`` is proportional to ``exp(y . (W x + b) + sum_{l<m} R_lm y_l y_m)``."""

    _variances: tuple[float, float]  # Of W and R, when the paper's own weights have variance 1.

    def __init__(
        self,
        *,
        C: float = 1.0,
        pair_C: float = 1.0,
        inference: str = "auto",
        decision: str = "set",
        max_iter: int = 1000,
        tol: float = 1e-5,
        scale: bool | str = "auto",
    ) -> None:
        self.C = C
        self.pair_C = pair_C
        self.inference = inference
        self.decision = decision
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale

    def _check_settings(self) -> None:
        check_number("C", self.C, above=0)
        check_number("pair_C", self.pair_C, above=0)
        check_choice("inference", self.inference, ("auto", "exact", "supported"))
        check_choice("decision", self.decision, ("set", "marginal"))
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("tol", self.tol, at_least=0)

    def _linear(self) -> bool:
        return True

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        self.fitted_labels_ = varying(Y)
        Y = Y[:, self.fitted_labels_]
        self.label_sets_, labels = self._candidates(Y), Y.shape[1]
        upper, truth = np.triu_indices(labels, 1), Y.astype(float)
        self.linked_pairs_, unit = self._links(X, truth)
        terms = _with_products(Y, self.linked_pairs_)
        coef = np.zeros((terms.shape[1], X.shape[1]))
        found = Linear(coef, smoothed_log_odds(terms), np.zeros(len(upper[0])))
        self.n_iter_, share = 0, terms.mean(axis=0)
        units = np.where(np.arange(len(share)) < labels, 1, unit)
        if labels:
            C, pair_C = np.multiply(self._variances, (self.C, self.pair_C))
            spread = share * (1 - share) * units**2
            bend = len(Y) * spread / 2, len(Y) * np.outer(spread, spread)[upper] + 1 / pair_C
            dtype = np.float32 if self.tol >= _MIN_SINGLE_TOL else float
            loss = SetLoss(truth, self.label_sets_, pair_C, self.linked_pairs_, unit, dtype)
            found, self.n_iter_ = minimise_linear(X, loss, found, C, bend, self.max_iter, self.tol)
        self.coef_, self.pair_coef_ = found.coef * units[:, None], _symmetric(found.extra, labels)
        own = found.intercept[:labels] - self.pair_coef_ @ share[:labels]
        self.intercept_ = np.append(own, -self.coef_[labels:] @ column_means(X))

    def _links(self, X: Any, Y: np.ndarray) -> tuple[np.ndarray, float]:
        """The pairs whose terms depend on ``x``, and their prior spread over that of ``W``."""
        return _NO_PAIRS, 1.0

    def _candidates(self, Y: np.ndarray) -> np.ndarray:
        labels = Y.shape[1]
        if self.inference == "supported" or (self.inference == "auto" and labels > _FEW_LABELS):
            return np.unique(Y, axis=0)
        if labels > _MAX_LABELS:
            raise ValueError(
                f"Exact inference over {labels} labels is too slow; the limit is {_MAX_LABELS}. "
                'Use inference="supported".'
            )
        return (np.arange(2**labels)[:, None] >> np.arange(labels)) % 2 == 1

    def _posteriors(self, X: Any) -> Iterator[np.ndarray]:
        linear = X @ self.coef_.T + self.intercept_
        terms = _cheapest(_with_products(self.label_sets_, self.linked_pairs_))
        blocks = _posteriors(linear, self.pair_coef_, self.label_sets_, terms)
        return ((weights / total).T for _, weights, total, _ in blocks)

    def _scores(self, X: Any) -> np.ndarray:
        marginals = np.vstack([block @ self.label_sets_ for block in self._posteriors(X)])
        odds = logit(np.clip(marginals, 1e-300, 1 - 1e-15))
        return self._with_constant_labels(odds, self.fitted_labels_)

    def _label_sets(self, X: Any) -> np.ndarray:
        if self.decision == "marginal":
            return super()._label_sets(X)
        best = np.concatenate([block.argmax(axis=1) for block in self._posteriors(X)])
        return self._with_constant_labels(self.label_sets_[best] - 0.5, self.fitted_labels_) > 0


class CML(_Pairwise):
    """The collective multi-label classifier of Ghamrawi and McCallum (2005).

    ``P(y | x)`` is proportional to ``exp(y . (W x + b) + sum_{l<m} R_lm y_l y_m)`` for ``y`` of 0
    and 1. We minimise the convex ``-log likelihood + |W|^2 / (2 C) + |R|^2 / (8 pair_C)``. The
    last term is what a prior of variance ``pair_C`` on the paper's four indicators of a pair comes
    to. Scores are the log odds of each label's marginal probability.

    This is our reconstruction, not checked against the paper's text. Ours: the free ``b`` and the
    defaults. In :class:`CMLF` the pair terms depend on ``x``.

    Parameters
    ----------
    C, pair_C : float, default=1.0
    inference : {"auto", "exact", "supported"}, default="auto"
        Sum over all label sets (for at most 16 labels), or over those seen in training. "auto" is
        exact up to 10 labels. Time grows with the rows times the sets.
    decision : {"set", "marginal"}, default="set"
        Predict the most probable set or, best for Hamming loss, each label above one half.
    max_iter : int, default=1000
    tol : float, default=1e-5
        Stop when the objective falls by less than this share.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given.

    Attributes
    ----------
    fitted_labels_ : ndarray
        The labels that vary in training, which the other attributes describe.
    coef_, intercept_, pair_coef_ : ndarray
        ``W``, ``b`` and the symmetric ``R``.
    label_sets_ : ndarray of shape (n_sets, n_fitted_labels)
    n_iter_ : int
    """

    _variances = (1.0, 4.0)


class CMLF(_Pairwise):
    """The collective multi-label classifier with features, of Ghamrawi and McCallum (2005).

    It is :class:`CML` with ``R_lm + v_lm . (x - mean)`` in place of ``R_lm``, so that two labels
    may go together in some rows and exclude each other in others. ``|V|^2 / (2 triplet_C)`` is
    added to the objective, where a triplet is a feature and two labels.

    This is our reconstruction, not checked against the paper's text. Ours: one weight for each
    triplet, only for the pairs that some training row has, the centring, and the defaults.

    Parameters
    ----------
    C, pair_C, inference, decision, max_iter, tol, scale : float, str, int or bool
        As in :class:`CML`.
    triplet_C : float, default=0.1
        The prior variance of each weight in ``V``. Near 0, the model is :class:`CML`.

    Attributes
    ----------
    fitted_labels_, pair_coef_, label_sets_, n_iter_ : ndarray or int
        As in :class:`CML`.
    linked_pairs_ : ndarray of shape (n_pairs, 2)
        The pairs that have a ``v``, as positions in ``fitted_labels_``.
    coef_, intercept_ : ndarray
        ``W`` and ``b``, then ``v`` and ``-v . mean`` for each of those pairs.
    """

    _variances = (1.0, 4.0)

    def __init__(
        self,
        *,
        C: float = 1.0,
        pair_C: float = 1.0,
        triplet_C: float = 0.1,
        inference: str = "auto",
        decision: str = "set",
        max_iter: int = 1000,
        tol: float = 1e-5,
        scale: bool | str = "auto",
    ) -> None:
        super().__init__(
            C=C,
            pair_C=pair_C,
            inference=inference,
            decision=decision,
            max_iter=max_iter,
            tol=tol,
            scale=scale,
        )
        self.triplet_C = triplet_C

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("triplet_C", self.triplet_C, above=0)

    def _links(self, X: Any, Y: np.ndarray) -> tuple[np.ndarray, float]:
        linked = np.argwhere(np.triu(Y.T @ Y, 1))
        if len(linked) * sum(X.shape) > _MAX_CELLS:
            raise ValueError(
                f"{len(linked):,} pairs of labels occur together, which is too many for "
                f"{X.shape[0]:,} rows and {X.shape[1]:,} features. The limit for pairs × (rows + "
                f"features) is {_MAX_CELLS:,}. Use CML, or fewer labels."
            )
        return linked, (self.triplet_C / self.C) ** 0.5


class MLME(_Pairwise):
    """The multi-labelled maximum-entropy model of Zhu, Ji, Xu and Gong (2005).

    It is :class:`CML` with labels coded -1 and +1, which changes only the penalty: in the terms
    used there, ``|W|^2 / (8 C) + |R|^2 / (32 pair_C)``. This is our reconstruction, not checked
    against the paper's text; the free intercepts and supported inference are ours.

    Parameters
    ----------
    C, pair_C, inference, decision, max_iter, tol, scale : float, str, int or bool
        As in :class:`CML`, whose attributes it also has, for labels of 0 and 1.
    """

    _variances = (4.0, 16.0)


def _symmetric(upper: np.ndarray, labels: int) -> np.ndarray:
    matrix = np.zeros((labels, labels))
    matrix[np.triu_indices(labels, 1)] = upper
    return matrix + matrix.T


def _with_products(sets: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Return what the linear scores multiply: each label, then each linked pair's product."""
    return np.hstack([sets, sets[:, linked[:, 0]] * sets[:, linked[:, 1]]], dtype=float)


def _posteriors(
    linear: np.ndarray, pairs: np.ndarray, sets: np.ndarray, terms: Any
) -> Iterator[tuple]:
    """Yield some rows at a time, the sets' weights and their total for each, and the summed log Z.

    The weights have a column for each row, and the precision of ``terms``.
    """
    members = sets.astype(float)
    prior = (np.einsum("sl,sl->s", members @ pairs, members)[:, None] / 2).astype(terms.dtype)
    for rows in gen_batches(len(linear), max(_BLOCK_CELLS // len(sets), 64)):
        weights = terms @ linear[rows].T.astype(terms.dtype, copy=False)
        weights += prior
        weights -= (top := weights.max(axis=0))
        if terms.dtype == np.float32:
            np.maximum(weights, _MIN_SINGLE_EXPONENT, out=weights)
        total = np.ones(len(sets), terms.dtype) @ np.exp(weights, out=weights)
        yield rows, weights, total, np.sum(top + np.log(total, dtype=float))


def _cheapest(members: np.ndarray) -> Any:
    return sparse.csr_array(members) if 15 * members.sum() < members.size else members


class SetLoss:
    """The negative log likelihood with the pairs' penalty. A call also gives both its gradients.

    Pair terms multiply centred labels here, which keeps them from trading off with intercepts.
    After the labels' scores come those of the ``linked`` pairs, which count ``unit`` times their
    distance from their mean. The sums over ``sets`` are taken in the precision of ``dtype``.
    """

    def __init__(
        self,
        Y: np.ndarray,
        sets: np.ndarray,
        pair_C: float,
        linked: np.ndarray = _NO_PAIRS,
        unit: float = 1.0,
        dtype: type = float,
    ) -> None:
        self.sets, self.pair_C, self.unit = sets, pair_C, unit
        self.share, self.together = Y.mean(axis=0), Y.T @ Y
        self.observed = _with_products(Y, linked).nonzero()
        self.terms = _cheapest(_with_products(sets, linked).astype(dtype))

    def __call__(
        self, linear: np.ndarray, upper: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        labels, members = len(self.share), self.sets.astype(float)
        pairs = _symmetric(upper, labels)
        units = np.where(np.arange(linear.shape[1]) < labels, 1, self.unit)
        linear = linear - np.append(pairs @ self.share, linear[:, labels:].mean(axis=0))
        linear *= units
        value = upper @ upper / (2 * self.pair_C) - np.vdot(pairs, self.together) / 2
        value -= linear[self.observed].sum()
        slopes, mass = np.empty(linear.shape), np.zeros(len(members))
        for rows, weights, total, log_z in _posteriors(linear, pairs, self.sets, self.terms):
            value += log_z
            slopes[rows] = weights.T @ self.terms / total[:, None]
            mass += weights @ (1 / total)
        slopes[self.observed] -= 1
        sums = np.ones(len(slopes)) @ slopes
        slopes -= np.append(np.zeros(labels), sums[labels:] / len(slopes))
        slopes *= units
        shift = np.outer(sums[:labels], self.share)
        excess = (members.T * mass) @ members - self.together - shift - shift.T
        return value, slopes, excess[np.triu_indices(labels, 1)] + upper / self.pair_C
