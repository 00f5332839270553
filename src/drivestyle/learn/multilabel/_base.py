"""What every multi-label learner shares: checked input, and labels from scores."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit, logit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from drivestyle.learn.label_names import LabelNamesMixin
from drivestyle.learn.matrices import dense, filled_centre, without_origin
from drivestyle.learn.metrics import label_matrix
from drivestyle.learn.scaling import ScalingMixin, without_outliers
from drivestyle.learn.unlabelled import refuse_marks

_BARELY = 1e-9
_SURE = 10.0


class MultiLabelClassifier(LabelNamesMixin, ScalingMixin, ClassifierMixin, BaseEstimator, ABC):
    """Base of the multi-label learners.

    A learner supplies ``_fit`` and ``_scores``, and ``_check_settings`` if it has settings. Both
    get ``X`` as a float array or CSR matrix. A label is predicted where its score is above 0; a
    learner that decides another way overrides ``_label_sets``. Fitted state belongs in attributes
    that end in an underscore, as plain arrays and numbers.

    A learner that has the setting ``scale`` gets scaled rows in both. If it is ``_linear``, its
    ``coef_`` is converted to the units of ``X`` after ``_fit``, and ``_scores`` gets rows as given.

    Attributes
    ----------
    classes_ : ndarray of shape (n_labels,)
        The column numbers of ``Y``, or the classes of a one-dimensional ``y``.
    multilabel_ : bool
        False if ``y`` had one class a row. Each class is then a label, and the top one wins.
    label_names_ : ndarray of shape (n_labels,) or None
        The column names, if ``y`` was a data frame that had them. After
        ``set_output(predict="pandas")`` or ``"polars"``, answers come as frames with those names.
    label_frequency_ : ndarray of shape (n_labels,)
        The share of training rows with each label. One that no row had is never predicted, and
        one that all had always is.
    feature_scale_ : ndarray of shape (n_features,) or None
        What each feature is multiplied by, or None if the features are used as given.
    lone_label_ : int or None
        The only label that varies, if the learner can only weigh labels against each other. It is
        then fitted to two labels, that one and its absence, which its other attributes describe.
    """

    _needs_rival = False
    coef_: np.ndarray
    lone_label_: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from features and labels.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
        y : array-like, sparse matrix or data frame of shape (n_rows, n_labels)
            The labels, as 0 and 1. A vector of classes is ordinary classification.

        Returns
        -------
        self
        """
        self._check_settings()
        X, Y = self._training_data(X, y)
        if self._needs_rival:
            self.lone_label_ = self._lone_label(Y)
        rows = self._fit_scale(X, Y)
        if self.feature_scale_ is not None and not self._linear():
            rows = without_outliers(rows)  # They would set the origin, kernel width or step size.
        self._fit(rows, self._with_rival(Y))
        self._restore_units(X)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return (n_rows, n_labels) scores: higher is more relevant, and 0 is the boundary."""
        scores = self._bounded_scores(self._query_data(X))
        binary = not self.multilabel_ and len(self.classes_) == 2
        return (scores[:, 1] - scores[:, 0]) / 2 if binary else self._named(scores, X)

    def predict(self, X: Any) -> np.ndarray:
        """Return an (n_rows, n_labels) matrix of 0 and 1."""
        rows = self._query_data(X)
        if self.multilabel_:
            return self._named(self._label_sets(rows).astype(int), X)
        return self.classes_[self._bounded_scores(rows).argmax(axis=1)]

    def _check_settings(self) -> None:
        """Raise ``ValueError`` for a setting that is out of range."""

    @abstractmethod
    def _fit(self, X: Any, Y: np.ndarray) -> None:
        """Learn from boolean ``Y``, which may have constant columns and empty rows."""

    @abstractmethod
    def _scores(self, X: Any) -> np.ndarray:
        """Return (n_rows, n_labels) scores."""

    def _label_sets(self, X: Any) -> np.ndarray:
        return self._bounded_scores(X) > 0

    def _linear(self) -> bool:
        """Say whether the features enter the scores only through ``X @ coef_.T``."""
        return False

    def _restore_units(self, X: Any) -> None:
        """Express the public attributes in the units of the training rows ``X``."""
        if self._linear():
            self.coef_ = self._scaled(self.coef_)

    def _relies_on_units(self) -> bool:
        return getattr(self, "estimator", None) is not None

    def _centred(self, X: Any) -> tuple[Any, np.ndarray]:
        """Return ``X`` less an origin, and that. Of rows as given, only far features are moved."""
        return without_origin(X, None if self.feature_scale_ is None else filled_centre(X))

    def _lone_label(self, Y: np.ndarray) -> int | None:
        labels = varying(Y)
        return int(labels[0]) if len(labels) == 1 else None

    def _with_rival(self, Y: np.ndarray) -> np.ndarray:
        j = self.lone_label_
        return Y if j is None else np.column_stack([Y[:, j], ~Y[:, j]])

    def _bounded_scores(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        if self.lone_label_ is not None:
            lead = (scores[:, :1] - scores[:, 1:]) / 2
            scores = self._with_constant_labels(lead, np.array([self.lone_label_]))
        lowest = np.where(self.label_frequency_ == 1, _BARELY, -np.inf)
        highest = np.where(self.label_frequency_ == 0, -_BARELY, np.inf)
        return np.clip(scores, lowest, highest)

    def _with_constant_labels(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Widen the scores of the varying ``labels`` to all, with the others first or last."""
        first = scores.max(axis=1, keepdims=True, initial=_SURE) + 1
        last = scores.min(axis=1, keepdims=True, initial=-_SURE) - 1
        widened = np.where(self.label_frequency_ == 1, first, last)
        widened[:, labels] = scores
        return widened

    def _training_data(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        _refuse_tags(y)
        given = y
        if self._is_plain(X) and _is_plain_matrix(y, [np.int64, np.bool_]) and len(y) == len(X):
            self.n_features_in_ = X.shape[1]
        else:
            X, y = validate_data(self, X, y, multi_output=True, **self._row_checks())
        y = dense(y)
        self.multilabel_ = y.ndim == 2 and (y.shape[1] > 1 or set(y[:, 0]) <= {0, 1})
        self._keep_names(given)
        if self.multilabel_:
            Y = label_matrix(y)
            self.classes_ = np.arange(Y.shape[1])
        else:
            if y.dtype == object and None in y:
                raise ValueError("y contains None. This learner needs a class for every row.")
            check_classification_targets(y.ravel())
            self.classes_ = np.unique(y)
            refuse_marks(self.classes_)
            Y = y.reshape(-1, 1) == self.classes_
        self.label_frequency_ = Y.mean(axis=0)
        return _canonical(X), Y

    def _query_data(self, X: Any) -> Any:
        check_is_fitted(self)
        if not (self._is_plain(X) and X.shape[1] == self.n_features_in_):
            X = _canonical(validate_data(self, X, reset=False, **self._row_checks()))
        return X if self._linear() else self._scaled(X)

    def _is_plain(self, X: Any) -> bool:
        """Say whether scikit-learn's checks would pass ``X`` as it is. They outlast a small fit."""
        named = hasattr(self, "feature_names_in_")
        return not named and _is_plain_matrix(X, [np.float64]) and bool(np.isfinite(X).all())

    def _row_checks(self) -> dict[str, Any]:
        """A learner that wraps a given classifier leaves missing values to that."""
        finite = True if getattr(self, "estimator", None) is None else "allow-nan"
        return {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if (inner := getattr(self, "estimator", None)) is not None:
            tags.input_tags.allow_nan = get_tags(inner).input_tags.allow_nan
        tags.target_tags.multi_output = True
        tags.classifier_tags.multi_label = True
        return tags


class LogOddsClassifier(MultiLabelClassifier):
    """Base of the learners whose scores are log odds."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each label's probability, of shape (n_rows, n_labels)."""
        scores = np.asarray(self.decision_function(X))
        if scores.ndim == 1:
            return expit(np.column_stack([-scores, scores]))
        if self.multilabel_:
            return self._named(expit(scores), X)
        return softmax(log_expit(scores), axis=1)


def _is_plain_matrix(values: Any, types: list[type]) -> bool:
    is_array = type(values) is np.ndarray
    return is_array and values.ndim == 2 and values.size > 0 and values.dtype in types


def _refuse_tags(y: Any) -> None:
    """Lists of names, sets and ragged lists are no matrix, and NumPy's errors do not say so."""
    is_column = getattr(y, "ndim", 0) == 1 and getattr(y, "dtype", None) == np.dtype(object)
    rows = y if is_column or isinstance(y, list | tuple) else ()
    lists = [row for row in rows if isinstance(row, list | tuple | set)]
    named = any(isinstance(label, str) for row in lists[:1] if len(row) > 1 for label in row)
    if named or any(
        is_column or isinstance(row, set) or len(row) != len(lists[0]) for row in lists
    ):
        raise ValueError(
            "y lists each row's labels, but needs a 0/1 column for each label. Convert it with "
            "sklearn.preprocessing.MultiLabelBinarizer."
        )


def _canonical(X: Any) -> Any:
    """Sum the entries of a sparse cell that is stored in parts, which would falsify row lengths."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def signs(Y: np.ndarray) -> np.ndarray:
    """Return boolean labels as -1 and +1."""
    return np.where(Y, 1.0, -1.0)


def log_odds(probability: np.ndarray) -> np.ndarray:
    """Return the logit, which stays finite at 0 and 1."""
    return logit(np.clip(probability, 1e-15, 1 - 1e-15))


def smoothed_log_odds(Y: np.ndarray, smoothing: float = 1.0) -> np.ndarray:
    """Return the log odds of each label, with ``smoothing`` rows added to either side."""
    count = Y.sum(axis=0)
    return np.log((count + smoothing) / (len(Y) - count + smoothing))


def varying(Y: np.ndarray) -> np.ndarray:
    """Return the columns that some rows have and some do not."""
    return np.flatnonzero(Y.any(axis=0) & ~Y.all(axis=0))


def warn_unless_settled(settled: bool) -> None:
    """Tell an estimator's user that it used up ``max_iter``."""
    if not settled:
        message = "The fit stopped short of tol. Raise max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
