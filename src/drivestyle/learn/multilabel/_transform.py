"""Multi-label problems as binary or multi-class ones."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.utils import gen_batches
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed

from drivestyle.learn.multilabel._base import (
    LogOddsClassifier,
    log_odds,
    smoothed_log_odds,
    varying,
)
from drivestyle.learn.multilabel._logistic import fit_logistic
from drivestyle.learn.settings import check_number

_MAX_CELLS = 60_000_000


def _gives_probabilities(wrapper: Any) -> bool:
    return wrapper.estimator is None or hasattr(wrapper.estimator, "predict_proba")


class LabelFrequency(LogOddsClassifier):
    """The baseline that ignores the features: rank labels by frequency, predict those above half.

    Attributes
    ----------
    log_odds_ : ndarray of shape (n_labels,)
    """

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        self.log_odds_ = smoothed_log_odds(Y)

    def _scores(self, X: Any) -> np.ndarray:
        return np.tile(self.log_odds_, (X.shape[0], 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class _Transformed(LogOddsClassifier):
    """Wraps a scikit-learn classifier. The default, a logistic regression, is kept as weights."""

    estimator: Any
    C: float

    def _check_settings(self) -> None:
        check_number("C", self.C, above=0)

    def _linear(self) -> bool:
        return self.estimator is None

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each label's probability, of shape (n_rows, n_labels)."""
        return super().predict_proba(X)


class BinaryRelevance(_Transformed):
    """One binary classifier for each label.

    The score is the classifier's log odds, or its ``decision_function`` if it gives no
    probabilities. A label that is constant in training gets the log odds of its frequency.

    Parameters
    ----------
    estimator : classifier, optional
        By default a logistic regression.
    C : float, default=1.0
        The inverse penalty of that default.
    n_jobs : int, optional
        How many copies of ``estimator`` to fit at once.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given, and so
        does "auto" if you give an ``estimator``.

    Attributes
    ----------
    coef_, intercept_ : ndarray of shape (n_labels, n_features) and (n_labels,)
        With the default classifier.
    estimators_ : list
        With any other: one for each label in ``fitted_labels_``.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        C: float = 1.0,
        n_jobs: int | None = None,
        scale: bool | str = "auto",
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.n_jobs = n_jobs
        self.scale = scale

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        self.fitted_labels_, self.intercept_ = varying(Y), smoothed_log_odds(Y)
        labels = self.fitted_labels_
        if self.estimator is None:
            self.coef_ = np.zeros((Y.shape[1], X.shape[1]))
            fitted = fit_logistic(X, np.ascontiguousarray(Y[:, labels]), self.C, exclusive=False)
            self.coef_[labels], self.intercept_[labels] = fitted
        else:
            self.estimators_ = Parallel(self.n_jobs)(
                delayed(clone(self.estimator).fit)(X, Y[:, j].astype(int)) for j in labels
            )

    def _scores(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            return X @ self.coef_.T + self.intercept_
        scores = np.tile(self.intercept_, (X.shape[0], 1))
        for j, model in zip(self.fitted_labels_, self.estimators_, strict=True):
            scores[:, j] = (
                log_odds(model.predict_proba(X)[:, 1])
                if _gives_probabilities(self)
                else model.decision_function(X)
            )
        # A constant label must not outrank scores on a scale that is not the log odds'.
        never = self.label_frequency_ == 0
        scores[:, never] = np.minimum(scores[:, never], scores.min(axis=1, keepdims=True) - 1)
        return scores


class LabelPowerset(_Transformed):
    """One multi-class classifier, whose classes are the label sets seen in training.

    It predicts the most probable set, so never an unseen one. A label's score is the log odds of
    the summed probability of the sets that hold it, which need not be above 0 for a predicted
    label. If the classifier gives no probabilities, the softmax of its scores stands in.

    Parameters
    ----------
    estimator : classifier, optional
        By default a multinomial logistic regression.
    C : float, default=1.0
        The inverse penalty of that default.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given, and so
        does "auto" if you give an ``estimator``.

    Attributes
    ----------
    label_sets_ : ndarray of shape (n_sets, n_labels)
    coef_, intercept_ : ndarray
        With the default classifier.
    estimator_ : classifier
        With any other.
    """

    def __init__(
        self, estimator: Any = None, *, C: float = 1.0, scale: bool | str = "auto"
    ) -> None:
        self.estimator = estimator
        self.C = C
        self.scale = scale

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        packed = np.ascontiguousarray(np.packbits(Y, axis=1))
        _, first, classes = np.unique(
            packed.view(f"V{packed.shape[1]}"), return_index=True, return_inverse=True
        )
        self.label_sets_ = Y[first]
        if len(self.label_sets_) == 1:
            self.coef_, self.intercept_ = np.zeros((1, X.shape[1])), np.zeros(1)
            return
        if self.estimator is None:
            if (cells := len(self.label_sets_) * sum(X.shape)) > _MAX_CELLS:
                raise ValueError(
                    f"{len(self.label_sets_):,} label sets need about {1e-7 * cells:.0f} GB here. "
                    "Use fewer labels, or BinaryRelevance."
                )
            members = classes.reshape(-1, 1) == np.arange(len(self.label_sets_))
            self.coef_, self.intercept_ = fit_logistic(X, members, self.C, exclusive=True)
            return
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes is greater")
            self.estimator_ = clone(self.estimator).fit(X, classes.ravel())

    def _set_probabilities(self, X: Any) -> np.ndarray:
        if len(self.label_sets_) == 1:
            return np.ones((X.shape[0], 1))
        if self.estimator is None:
            scores = X @ self.coef_.T + self.intercept_
        elif _gives_probabilities(self):
            return self.estimator_.predict_proba(X)
        else:
            scores = self.estimator_.decision_function(X).reshape(X.shape[0], -1)
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        return softmax(scores, axis=1)

    def _in_blocks(self, X: Any) -> Iterator[np.ndarray]:
        return (self._set_probabilities(X[rows]) for rows in gen_batches(X.shape[0], 4096))

    def _scores(self, X: Any) -> np.ndarray:
        return log_odds(np.vstack([block @ self.label_sets_ for block in self._in_blocks(X)]))

    def _label_sets(self, X: Any) -> np.ndarray:
        return np.vstack([self.label_sets_[block.argmax(axis=1)] for block in self._in_blocks(X)])
