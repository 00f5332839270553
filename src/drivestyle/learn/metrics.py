"""The five usual measures of a multi-label prediction, and scorers for grid search.

``Y`` is an (n_rows, n_labels) matrix of 0 and 1: an array, a sparse matrix or a data frame. For a
row, P is its set of relevant labels and N the rest; rank 1 is the highest score.

The four ranking measures take a ``convention`` for ties and for rows that have no ranking:

``"strict"``, the default
    A tie never helps: tied labels all take their worst rank. Rows with P or N empty are left
    out, except that coverage keeps rows with N empty. With no row left, the result is NaN.
``"matlab"``
    As in Zhang's MATLAB code, which most published tables come from. Of tied labels the later
    column ranks first, but ranking loss counts a tie as an error, and one-error forgives a row if
    any top label is relevant. Rows are left out as above, but coverage counts an empty P as -1.
``"sklearn"``
    Ties as in ``"strict"``. No row is left out: those with P or N empty are perfect, and
    coverage counts an empty P as -1. This is scikit-learn's value, less 1 for coverage.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from drivestyle.learn.matrices import dense
from drivestyle.learn.settings import check_choice

_ONE_ERROR, _COVERAGE, _RANKING_LOSS, _PRECISION = range(4)
# Up to this many relevant labels, a vectorised count for each one is quicker than a sort.
_MOST_COUNTED = 256


def hamming_loss(Y: ArrayLike, predicted: ArrayLike) -> float:
    """Return the share of (row, label) cells that are predicted wrongly. Lower is better.

    Examples
    --------
    >>> hamming_loss([[1, 0], [0, 1]], [[1, 1], [0, 1]])
    0.25
    """
    truth, predicted = label_matrix(Y), label_matrix(predicted, "predicted")
    _check_shapes(truth, predicted, "predicted")
    return float(np.count_nonzero(truth != predicted) / truth.size)


def one_error(Y: ArrayLike, scores: ArrayLike, *, convention: str = "strict") -> float:
    """Return the share of rows whose top label is not relevant. Lower is better."""
    return _measure(Y, scores, convention, _ONE_ERROR)


def coverage(Y: ArrayLike, scores: ArrayLike, *, convention: str = "strict") -> float:
    """Return the mean over rows of ``max(rank of p for p in P) - 1``. Lower is better."""
    return _measure(Y, scores, convention, _COVERAGE)


def ranking_loss(Y: ArrayLike, scores: ArrayLike, *, convention: str = "strict") -> float:
    """Return the mean share of pairs in P x N that are not in order. Lower is better."""
    return _measure(Y, scores, convention, _RANKING_LOSS)


def average_precision(Y: ArrayLike, scores: ArrayLike, *, convention: str = "strict") -> float:
    """Return the share of relevant labels among those ranked at or above a relevant one.

    It is averaged over P, then over rows. Higher is better.

    Examples
    --------
    >>> average_precision([[1, 0, 0], [0, 1, 0]], [[0.9, 0.5, 0.1], [0.9, 0.5, 0.1]])
    0.75
    """
    return _measure(Y, scores, convention, _PRECISION)


METRICS: dict[str, Callable[..., float]] = {
    metric.__name__: metric
    for metric in (hamming_loss, one_error, coverage, ranking_loss, average_precision)
}
HIGHER_IS_BETTER = frozenset({"average_precision"})


def all_metrics(
    Y: ArrayLike, predicted: ArrayLike, scores: ArrayLike, *, convention: str = "strict"
) -> dict[str, float]:
    """Return the five measures by name, in the order that papers print them."""
    return {
        name: hamming_loss(Y, predicted)
        if metric is hamming_loss
        else metric(Y, scores, convention=convention)
        for name, metric in METRICS.items()
    }


def scorer(name: str, *, convention: str = "strict") -> Any:
    """Return one of the five measures as a ``scoring=`` for scikit-learn's searches.

    Losses are negated, since scikit-learn always maximises.
    """
    from sklearn.metrics import make_scorer

    check_choice("name", name, METRICS)
    if name == "hamming_loss":
        return make_scorer(hamming_loss, greater_is_better=False)
    return make_scorer(
        METRICS[name],
        greater_is_better=name in HIGHER_IS_BETTER,
        response_method=("decision_function", "predict_proba"),
        convention=convention,
    )


def scorers(*, convention: str = "strict") -> dict[str, Any]:
    """Return :func:`scorer` for all five measures, by name."""
    return {name: scorer(name, convention=convention) for name in METRICS}


def label_scores(estimator: Any, X: Any) -> NDArray[np.float64]:
    """Return a fitted multi-label classifier's scores for the rows ``X``, with the boundary at 0.

    They are its ``decision_function`` or, if it has none, its probabilities less one half.
    """
    if hasattr(estimator, "decision_function"):
        scores = estimator.decision_function(X)
        return scores.reshape(len(scores), -1)
    chances = estimator.predict_proba(X)
    if isinstance(chances, list):  # Forests give a table for each label.
        pairs = zip(chances, estimator.classes_, strict=True)
        chances = np.column_stack([table @ classes for table, classes in pairs])
    return chances - 0.5


def label_matrix(Y: Any, name: str = "Y") -> NDArray[np.bool_]:
    """Return a matrix of 0 and 1 as booleans, or raise ``ValueError`` naming the first fault."""
    values = dense(Y)
    if values.ndim != 2 or not values.size:
        raise ValueError(
            f"{name} must have a row per sample and a column per label; got shape {values.shape}."
        )
    relevant = values == 1
    wrong = relevant != values
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(
            f"{name} must hold only 0 and 1, but {name}[{row}, {column}] is {values[row, column]}. "
            "Write an absent label as 0, and leave out rows whose labels are unknown."
        )
    return np.ascontiguousarray(relevant)


def _check_shapes(truth: NDArray[Any], other: NDArray[Any], name: str) -> None:
    if truth.shape != other.shape:
        raise ValueError(f"Y has shape {truth.shape}, but {name} has shape {other.shape}.")


def _measure(Y: ArrayLike, scores: ArrayLike, convention: str, which: int) -> float:
    check_choice("convention", convention, ("strict", "matlab", "sklearn"))
    truth, values = label_matrix(Y), np.ascontiguousarray(dense(scores), dtype=np.float64)
    _check_shapes(truth, values, "scores")
    if np.isnan(values.max()):
        raise ValueError(f"scores has NaN in row {np.argwhere(np.isnan(values))[0, 0]}.")
    if convention == "matlab" and which != _RANKING_LOSS:
        # Ties go to the relevant label for one-error, and to the later column otherwise.
        keys = (truth, values) if which == _ONE_ERROR else (values,)
        values = np.lexsort(keys).argsort().astype(np.float64)
    rows = _measure_rows(truth, values, which)
    if convention == "sklearn" or (convention, which) == ("matlab", _COVERAGE):
        rows[np.isnan(rows)] = {_COVERAGE: -1, _PRECISION: 1}.get(which, 0)
    rows = rows[~np.isnan(rows)]
    return float(rows.mean()) if rows.size else float("nan")


@njit(cache=True, inline="always")
def _at_or_above(values: NDArray[np.float64], level: float, ordered: bool) -> int:
    if ordered:
        return len(values) - int(np.searchsorted(values, level))
    count = 0
    for j in range(len(values)):
        count += values[j] >= level
    return count


@njit(cache=True, nogil=True)
def _measure_rows(truth: NDArray[np.bool_], scores: NDArray[np.float64], which: int) -> NDArray:
    """Return each row's measure with ties at their worst, or NaN where it has none."""
    result = np.full(len(truth), np.nan)
    inside, outside = np.empty(truth.shape[1]), np.empty(truth.shape[1])
    for i in range(len(truth)):
        p = n = 0
        for j in range(truth.shape[1]):
            inside[p] = outside[n] = scores[i, j]
            p += truth[i, j]
            n += not truth[i, j]
        if p == 0 or (n == 0 and which != _COVERAGE):
            continue
        relevant, others = inside[:p], outside[:n]
        if which == _ONE_ERROR:
            result[i] = _at_or_above(others, relevant.max(), False) > 0
        elif which == _COVERAGE:
            result[i] = p + _at_or_above(others, relevant.min(), False) - 1
        else:
            ordered = p > _MOST_COUNTED
            if ordered:
                relevant.sort()
                others.sort()
            total = 0.0
            for level in relevant:
                wrong = _at_or_above(others, level, ordered)
                if which == _RANKING_LOSS:
                    total += wrong / n
                else:
                    right = _at_or_above(relevant, level, ordered)
                    total += right / (right + wrong)
            result[i] = total / p
    return result
