"""Kernel extreme learning machines."""

import warnings
from typing import Any

import numpy as np

from drivestyle.learn.multilabel._base import MultiLabelClassifier, signs
from drivestyle.learn.multilabel._kernels import (
    check_kernel_elm,
    fit_kernel_elm,
    mean_squared_distance,
)
from drivestyle.learn.multilabel._rules import rule_confidences
from drivestyle.learn.scaling import is_width
from drivestyle.learn.settings import check_number
from drivestyle.learn.solvers.kernel_map import rbf_scores

_TOO_NARROW = 50


class KernelELM(MultiLabelClassifier):
    """ML-RKELM (Wang, Cheng, He and Pei, 2018): kernel ridge regression on -1 and +1.

    The scores are ``k(x, .) inv(K + I / C) T`` with ``k(a, b) = exp(-|a - b|^2 / sigma)`` and no
    intercept. Memory grows with the square of the training rows, and time with the cube. Above
    500 rows, a fit with one ``C`` and ``sigma`` uses single precision where that is enough. Its
    scores may then differ from the exact ones in the fourth decimal.

    Parameters
    ----------
    C : float, sequence of float or "auto", default=1.0
        The inverse of the ridge penalty. "auto" is the powers of two from 1/8 to 256.
    sigma : float, sequence of float, "scale" or "auto", default="scale"
        The kernel's width. "scale" is the power of two nearest the summed variance of the
        features: the authors' 1 on their unit-length rows, and still usable on others. "auto" is
        1, 2, 4 and 8 times that. Given several values of either setting, the pair with the least
        exact leave-one-out squared error wins.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given, and so
        does "auto" if ``sigma`` is numeric.

    Attributes
    ----------
    C_, sigma_ : float
    dual_coef_ : ndarray of shape (n_rows, n_labels)
    loo_scores_ : ndarray of shape (n_rows, n_labels), or None if nothing was tuned
        Each training row's scores from a fit to all the others.
    """

    def __init__(self, *, C: Any = 1.0, sigma: Any = "scale", scale: bool | str = "auto") -> None:
        self.C = C
        self.sigma = sigma
        self.scale = scale

    def _check_settings(self) -> None:
        check_kernel_elm(self.C, self.sigma)

    def _relies_on_units(self) -> bool:
        return is_width(self.sigma)

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        fitted = fit_kernel_elm(X, signs(Y), self.C, self.sigma)
        self.dual_coef_, self.C_, self.sigma_, self.loo_scores_ = fitted
        self.X_fit_ = X.copy()
        if (
            is_width(self.sigma)
            and (spread := mean_squared_distance(X)) > _TOO_NARROW * self.sigma_
        ):
            warnings.warn(
                f"sigma={self.sigma_:g} is far below the mean squared distance between rows, "
                f'{spread:.3g}, so few rows inform each other. Use sigma="scale".',
                stacklevel=3,
            )

    def _scores(self, X: Any) -> np.ndarray:
        return rbf_scores(X, self.X_fit_, 1 / self.sigma_, self.dual_coef_.T)


class MLASRKELM(KernelELM):
    """ML-ASRKELM (Wang, Cheng, He and Pei, 2018): a kernel ELM weighted by association rules.

    Rules ``A -> B`` between sets of labels are kept if they have enough support and confidence
    and a lift of at least 1. The score of a label in a kept rule is multiplied by the rule's
    confidence; taking the largest of several is our choice. No sign changes, so this alters
    :class:`KernelELM`'s rankings and never its label sets.

    Parameters
    ----------
    C, sigma : float, sequence of float or str
        As in :class:`KernelELM`.
    min_support : float, default=0.3
        The least share of rows that have all of a rule's labels.
    min_confidence : float, default=0.6
        What ``P(B | A)`` must exceed. Both defaults come from the paper's worked example.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given, and so
        does "auto" if ``sigma`` is numeric.

    Attributes
    ----------
    confidence_ : ndarray of shape (n_labels,)
        Each label's factor, which is 1 for a label in no rule.
    """

    def __init__(
        self,
        *,
        C: Any = 1.0,
        sigma: Any = "scale",
        min_support: float = 0.3,
        min_confidence: float = 0.6,
        scale: bool | str = "auto",
    ) -> None:
        super().__init__(C=C, sigma=sigma, scale=scale)
        self.min_support = min_support
        self.min_confidence = min_confidence

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("min_support", self.min_support, above=0, at_most=1)
        check_number("min_confidence", self.min_confidence, at_least=0, at_most=1)

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        self.confidence_ = rule_confidences(Y, self.min_support, self.min_confidence)
        super()._fit(X, Y)
        self.dual_coef_ *= self.confidence_
        if self.loo_scores_ is not None:
            self.loo_scores_ *= self.confidence_
