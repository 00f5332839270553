"""One scaling of the features, so that no learner's result depends on their units."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.preprocessing import normalize
from sklearn.utils import assert_all_finite

from drivestyle.learn.matrices import (
    column_means,
    compressed,
    dense,
    is_text,
    mostly_filled,
    scale_columns,
    without_origin,
)
from drivestyle.learn.settings import check_choice

_SCALES = ("auto", True, False)
_MEDIAN_ROWS, _CORRELATION_ROWS = 2048, 1024
_OUTLIER = 20
_MANY_FEATURES = 50
_DENSE_RATIO, _TEXT_RATIO = 7, 25
_NO_AGREEMENT, _AGREEMENT = 0.25, 0.5
_LOST_RELEVANCE, _KEPT_RELEVANCE = 0.8, 0.95
_FAR_APART = 100
_ROUNDING = 1e-12
_BITS = 20


class ScalingMixin:
    """Gives a learner that has the setting ``scale`` the factors of :func:`feature_scale`.

    Attributes
    ----------
    feature_scale_ : ndarray of shape (n_features,) or None
        What each feature is multiplied by, or None if the features are used as given.
    """

    feature_scale_: np.ndarray | None = None
    _unit_rows = False

    def _relies_on_units(self) -> bool:
        """Say whether a setting speaks of ``X`` as given, so that ``scale="auto"`` leaves it."""
        return False

    def _fit_scale(self, X: Any, y: np.ndarray, weight: np.ndarray | None = None) -> Any:
        """Find the factors, and return the scaled rows."""
        scale = getattr(self, "scale", False)
        check_choice("scale", bool(scale) if isinstance(scale, np.bool_) else scale, _SCALES)
        wanted = not self._relies_on_units() if scale == "auto" else scale
        self.feature_scale_ = feature_scale(X, weight, self._unit_rows, y) if wanted else None
        if scale == "auto" and not wanted and getattr(self, "estimator", None) is None:
            _warn_of_mixed_units(feature_scale(X, weight))
        return self._scaled(X)

    def _scaled(self, X: Any) -> Any:
        """Scale rows. The same product turns weights on scaled rows into weights on given ones."""
        return X if self.feature_scale_ is None else scale_columns(X, self.feature_scale_)

    def _unscaled(self, rows: Any, X: Any) -> Any:
        """Return scaled ``rows`` in the units of the training rows ``X``."""
        if (scale := self.feature_scale_) is None:
            return rows
        rows = scale_columns(rows, 1 / np.where(scale, scale, 1))
        return without_origin(rows, -dense(X[:1])[0] * (scale == 0))[0]


def is_width(setting: Any) -> bool:
    """Say whether a kernel's setting is one or more numbers, which have the features' units."""
    return any(isinstance(value, Real) and value != 0 for value in np.ravel(setting).tolist())


def feature_scale(
    X: Any, weight: np.ndarray | None = None, unit_rows: bool = False, y: np.ndarray | None = None
) -> np.ndarray:
    """Return a factor for each feature, such that its unit no longer matters.

    A feature's spread is the root mean square distance from its median, over the rows that differ
    from the median. That is near the standard deviation of a measurement, and is 1 for an indicator
    however rare, so that seldom used pixels and categories are not magnified. Values over 20 times
    the mean distance have no say.

    All features get the same spread, unless they evidently share a unit. Words do, and so do 50 or
    more measurements of like spread among which the wider ones correlate more with the rest, as
    pixels do. Those keep their proportions, but each spread is held between the first and last
    deciles, so that no single feature's unit matters. Weaker evidence keeps less of them.

    The squared spreads of ``d`` varying features then sum to ``sqrt(d)``. In text, which is 100 or
    more features that are under 15% filled, the typical word's largest value becomes 1 instead.

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
    weight : ndarray of shape (n_rows,), optional
        A weight of 2 counts a row twice.
    unit_rows : bool, default=False
        Scale all features alike at the end, until rows lie about 1 from the medians.
    y : ndarray of shape (n_rows,) or (n_rows, n_labels), optional
        Class numbers, with -1 for none, or a label matrix. Measurements do not keep proportions
        that would favour the features that say less about it.

    Returns
    -------
    ndarray of shape (n_features,)
        The factors, with 0 for a constant feature.

    Examples
    --------
    >>> X = np.array([[0.0, 5.0, 7.0], [0.001, 5.0, 7.0], [0.0, 2005.0, 7.0]])
    >>> (np.ptp(X * feature_scale(X), axis=0) * 2**0.25).round(3).tolist()
    [1.0, 1.0, 0.0]
    """
    assert_all_finite(X, input_name="X")
    weight = np.ones(X.shape[0]) if weight is None else weight
    if not weight.all():
        X, y, weight = X[weight > 0], y if y is None else y[weight > 0], weight[weight > 0]
    rows = compressed(X) if sparse.issparse(X) else X
    spread, share, peak = _spreads(rows, weight, _medians(rows, weight))
    if not (varying := spread > 0).any():
        return spread
    spread, text = np.where(varying, spread, np.inf), is_text(X)
    # Measurements beside words have units of their own, and indicators beside measurements none.
    alike = varying & (share <= 0.5 if text else spread < 0.999 * peak)
    wanted = np.ones(len(spread))
    if alike.sum() >= _MANY_FEATURES:
        low, high = np.quantile(spread[alike], [0.1, 0.9])
        kept = np.clip(1 - np.log2(high / low / (_TEXT_RATIO if text else _DENSE_RATIO)), 0, 1)
        held = alike if text else varying
        wanted[held] = np.clip(spread[held] / high, low / high, 1)
        if kept and not text:
            agreement = _agreement(X, weight, alike, spread)
            kept *= np.interp(agreement, [_NO_AGREEMENT, _AGREEMENT], [0, 1])
        if kept and not text and y is not None and (y >= 0).any():
            relevance = _relevance(X, y, weight, varying, spread)
            found = np.average(relevance, weights=wanted[varying] ** 2) / (relevance.mean() or 1)
            kept *= np.interp(found, [_LOST_RELEVANCE, _KEPT_RELEVANCE], [0, 1])
        wanted **= kept
    scale = wanted / spread
    if text:
        scale /= np.median((peak * scale)[varying])
    else:
        scale *= varying.sum() ** 0.25 / np.linalg.norm(wanted[varying])
    if unit_rows:
        scale /= np.sqrt(share[varying] @ (scale[varying] * spread[varying]) ** 2)
    # Short factors are the same for dense and sparse rows, and keep equal distances equal.
    fraction, exponent = np.frexp(scale)
    return np.ldexp(np.round(fraction * 2**_BITS), exponent - _BITS)


def without_outliers(X: Any) -> Any:
    """Return ``X`` with each value that has no say in the spread moved in to the furthest that has.

    Only features that most rows have are changed, so words keep their counts.
    """
    filled, weight = np.flatnonzero(mostly_filled(X)), np.ones(X.shape[0])
    rows = dense(X[:, filled])
    # The mean distance from the median is at least half of that from the mean.
    if (np.ptp(rows, axis=0) <= _OUTLIER / 2 * abs(rows - rows.mean(axis=0)).mean(axis=0)).all():
        return X
    peak = _spreads(rows, weight, centre := _medians(rows, weight))[2]
    if not (far := abs(rows - centre) > peak).any():
        return X
    rows = np.where(far, np.clip(rows, centre - peak, centre + peak), rows)
    if not sparse.issparse(X):
        X = X.copy()
        X[:, filled] = rows
        return X
    placed = sparse.csr_array(rows) @ sparse.eye_array(X.shape[1], format="csr")[filled]
    return compressed(scale_columns(X, ~np.isin(np.arange(X.shape[1]), filled)) + placed)


def _agreement(X: Any, weight: np.ndarray, columns: np.ndarray, spread: np.ndarray) -> float:
    """Return the rank correlation of the features' spreads with how much each shares with the rest.

    It is high where one noise lies over signals of several sizes, and near 0 for arbitrary units.
    """
    at = np.arange(len(weight))[:: -(-len(weight) // _CORRELATION_ROWS)]
    rows = _unit_columns(dense(X[at])[:, columns] / spread[columns], weight[at])
    shared = np.einsum("ij,ij->j", rows, np.linalg.multi_dot([rows, rows.T, rows]))
    ranks = rankdata(np.array([spread[columns] / spread[columns].max(), shared], "f4"), axis=1)
    first, second = normalize(ranks - ranks.mean(axis=1, keepdims=True))
    return float(first @ second)


def _relevance(
    X: Any, y: np.ndarray, weight: np.ndarray, columns: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """Return the sum of each feature's squared correlations with the classes or labels."""
    at = np.flatnonzero(y >= 0) if y.ndim == 1 else np.arange(len(y))
    at = at[:: -(-len(at) // _CORRELATION_ROWS)]
    labels = y[at, None] == np.unique(y[at]) if y.ndim == 1 else y[at]
    rows = _unit_columns(dense(X[at])[:, columns] / spread[columns], weight[at])
    return np.square(rows.T @ _unit_columns(labels * 1.0, weight[at])).sum(axis=1)


def _unit_columns(rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Return columns whose products are their weighted correlations."""
    return normalize((rows - column_means(rows, weight)) * np.sqrt(weight)[:, None], axis=0)


def _warn_of_mixed_units(scale: np.ndarray) -> None:
    if scale.any() and (ratio := scale.max() / scale[scale > 0].min()) > _FAR_APART:
        warnings.warn(
            f"The features' spreads differ by a factor of {ratio:,.0f}, so the widest may drown "
            'the others. They are not scaled, since a numeric gamma or sigma, or form="published", '
            "refers to X as given. Pass scale=True to scale them, or scale=False to keep them.",
            stacklevel=4,
        )


def _spreads(
    X: Any, weight: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each feature's spread, the share of rows off its median, and its furthest value."""
    if sparse.issparse(X):
        away = abs(without_origin(X, centre)[0])
        values, column = away.data, away.indices
    else:
        away = values = X - centre
        column = slice(None)
        np.abs(values, out=values)
    while True:
        share = column_means(away > 0, weight)
        mean = column_means(away, weight) / np.where(share, share, 1)
        peak = dense(away.max(axis=0)).ravel()
        if (peak <= _OUTLIER * mean).all():
            break
        values[values > _OUTLIER * mean[column]] = 0
    values /= np.where(peak, peak, 1)[column]  # So that no square overflows.
    values *= values
    spread = peak * np.sqrt(column_means(away, weight) / np.where(share, share, 1))
    return np.where(spread > _ROUNDING * abs(centre), spread, 0), share, peak


def _medians(X: Any, weight: np.ndarray) -> np.ndarray:
    """Return the lower medians of evenly spaced rows."""
    step = -(-len(weight) // _MEDIAN_ROWS)
    X, weight = X[::step], weight[::step]
    medians, filled = np.zeros(X.shape[1]), column_means(X != 0, weight) > 0.499
    rows = dense(X[:, filled])
    if np.ptp(weight) and filled.any():
        medians[filled] = np.quantile(rows, 0.5, axis=0, weights=weight, method="inverted_cdf")
    else:
        medians[filled] = np.partition(rows, middle := (len(rows) - 1) // 2, axis=0)[middle]
    return medians
