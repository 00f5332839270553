"""Maximal figure-of-merit learning: linear scores trained on a smooth F1."""

from functools import partial
from typing import Any

import numpy as np

from drivestyle.learn.multilabel._base import MultiLabelClassifier, varying
from drivestyle.learn.multilabel._linear import Linear, minimise_linear
from drivestyle.learn.multilabel._logistic import fit_logistic
from drivestyle.learn.settings import check_choice, check_number


class MFoM(MultiLabelClassifier):
    """MFoM (Gao, Wu, Lee and Chua, 2004): maximise a smooth F1.

    With linear ``g``, a label's score is its lead over its rivals::

        f_l = g_l - log(mean_{m != l} exp(eta g_m)) / eta + b_l

    Counting ``1 / (1 + exp(-f_l))`` as a prediction makes F1 smooth. We minimise ``1 - F1``, times
    the number of relevant labels in training, plus ``|coef|^2 / (2 C)``.

    This is our reconstruction, not checked against the paper's text. Ours: the constants, the
    penalty, the learned ``b`` (with a unit Gaussian prior), and L-BFGS from a logistic regression
    to a local optimum. The paper first reduces text by LSI; for that, put ``TruncatedSVD`` in
    front. Since a score is a lead, it suits rows with few labels and at least one.

    Parameters
    ----------
    average : {"micro", "macro"}, default="micro"
        F1 of the pooled counts, or the mean of each label's F1.
    C : float, default=3.0
    eta : float, default=1.0
        Higher gives the strongest rival more say.
    max_iter : int, default=1000
    tol : float, default=1e-5
        Stop when the objective falls by less than this share.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given.

    Attributes
    ----------
    fitted_labels_ : ndarray
        The labels that vary in training. The other attributes have a row for each.
    coef_, intercept_, offset_ : ndarray
        The weights of ``g``, and ``b``.
    n_iter_ : int
    """

    def __init__(
        self,
        *,
        average: str = "micro",
        C: float = 3.0,
        eta: float = 1.0,
        max_iter: int = 1000,
        tol: float = 1e-5,
        scale: bool | str = "auto",
    ) -> None:
        self.average = average
        self.C = C
        self.eta = eta
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale

    def _check_settings(self) -> None:
        check_choice("average", self.average, ("micro", "macro"))
        check_number("C", self.C, above=0)
        check_number("eta", self.eta, above=0)
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_number("tol", self.tol, at_least=0)

    def _linear(self) -> bool:
        return True

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        self.fitted_labels_ = varying(Y)
        Y = np.ascontiguousarray(Y[:, self.fitted_labels_])
        coef, intercept = fit_logistic(X, Y, self.C, exclusive=False)
        found, self.n_iter_ = Linear(coef, intercept, np.zeros(Y.shape[1])), 0
        if Y.size:
            truth = np.asfortranarray(Y, float)
            loss = partial(smooth_f1_loss, Y=truth, eta=self.eta, macro=self.average == "macro")
            bend = Y.sum(axis=0) / 20 + 0.5
            found, self.n_iter_ = minimise_linear(
                X, loss, found, self.C, (bend, bend + 1), self.max_iter, self.tol
            )
        self.coef_, self.intercept_, self.offset_ = found

    def _scores(self, X: Any) -> np.ndarray:
        linear = X @ self.coef_.T + self.intercept_
        leads = linear - _rivals(linear, self.eta)[0] + self.offset_
        return self._with_constant_labels(leads, self.fitted_labels_)


def _rivals(linear: np.ndarray, eta: float) -> tuple[np.ndarray, Any]:
    """Return each label's soft mean of its rivals, and the map that takes gradients back."""
    if linear.shape[1] < 2:
        return np.zeros_like(linear), np.zeros_like
    top = np.arange(len(linear)), linear.argmax(axis=1)
    # The top label is summed apart: taking it from a total that it dominates would leave noise.
    rest = eta * linear
    first, rest[top] = rest[top][:, None], -np.inf
    second = rest.max(axis=1, keepdims=True)
    rest = np.exp(rest - second)
    rest_total, gap = rest.sum(axis=1, keepdims=True), np.exp(second - first)
    totals = 1 + gap * (rest_total - rest)
    logs = first + np.log(totals)
    logs[top] = (second + np.log(rest_total))[:, 0]

    def back(slopes: np.ndarray) -> np.ndarray:
        shares = slopes / totals
        shares[top] = 0
        total = shares.sum(axis=1, keepdims=True)
        found = rest * (gap * (total - shares) + slopes[top][:, None] / rest_total)
        found[top] = total[:, 0]
        return found

    return (logs - np.log(linear.shape[1] - 1)) / eta, back


def smooth_f1_loss(
    linear: np.ndarray, offset: np.ndarray, *, Y: np.ndarray, eta: float, macro: bool
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return MFoM's loss, and its gradients in ``g`` and ``b``."""
    linear = np.asfortranarray(linear)  # Sums over a short last axis are slow.
    rivals, back = _rivals(linear, eta)
    predicted, axis = (1 + np.tanh((linear - rivals + offset) / 2)) / 2, 0 if macro else None
    hits, size = (predicted * Y).sum(axis=axis), predicted.sum(axis=axis) + Y.sum(axis=axis)
    f1, weight = 2 * hits / size, Y.sum() / np.size(hits)
    slopes = weight * (f1 - 2 * Y) / size * predicted * (1 - predicted)
    value = weight * np.sum(1 - f1) + offset @ offset / 2
    return value, slopes - back(slopes), slopes.sum(axis=0) + offset
