"""Numeric features to intervals, by Fayyad and Irani's minimum description length rule."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numba import njit
from numba.extending import register_jitable
from scipy.special import xlogy
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from drivestyle.learn.selection._table import (
    MAX_CATEGORIES,
    Features,
    TableInputMixin,
    read_like,
    read_training_data,
)
from drivestyle.learn.settings import check_number

_SCREEN_BINS, _SCREEN_CLASSES = 256, 3
_SIDES = np.arange(2**_SCREEN_CLASSES)[:, None] >> np.arange(_SCREEN_CLASSES)[:, None, None] & 1


@dataclass(frozen=True)
class Binned:
    """Discrete features: 0 is missing, and feature j's values run from 1 to ``levels[j]``."""

    codes: np.ndarray  # (n_features, n_rows)
    levels: np.ndarray


def find_cuts(features: Features, y: np.ndarray, n_bins: int | None) -> list[np.ndarray | None]:
    """Each numeric feature's cuts: by the MDL rule, or at quantiles if ``n_bins`` is given."""
    if n_bins is not None:
        check_number("n_bins", n_bins, at_least=2, at_most=MAX_CATEGORIES, integer=True)
    counts = np.arange(len(y) + 1)
    n_log_n = xlogy(counts, counts) / math.log(2)
    present = np.bincount(y) > 0
    y, n_classes = (present.cumsum() - 1)[y], int(present.sum())
    gapped = np.isnan(features.columns).any(axis=1)
    cuts: list[np.ndarray | None] = []
    for values, known, has_gaps in zip(features.columns, features.categories, gapped, strict=True):
        if known is not None:
            cuts.append(None)
            continue
        labels = y
        if has_gaps:
            values, labels = values[values == values], y[values == values]
        if len(values) < 2 or (n_bins is None and _hopeless(values, labels, n_classes, n_log_n)):
            cuts.append(np.empty(0))
        elif n_bins is None:
            order = values.argsort()
            cuts.append(_mdl_cuts(values.take(order), labels.take(order), n_classes, n_log_n))
        else:
            cuts.append(_quantile_cuts(values, n_bins))
    return cuts


def apply_cuts(features: Features, cuts: list[np.ndarray | None]) -> Binned:
    """Number the intervals and categories. A value on a cut belongs to the interval below."""
    codes = np.ones(features.columns.shape, dtype=np.int32)
    levels = np.ones(len(cuts), dtype=int)
    for j, (column, known, at) in enumerate(
        zip(features.columns, features.categories, cuts, strict=True)
    ):
        if known is not None:
            codes[j], levels[j] = np.fmax(column + 1, 0), max(len(known), 1)
        elif at is not None and len(at):
            codes[j], levels[j] = at.searchsorted(column) + 1, len(at) + 1
    codes[np.isnan(features.columns)] = 0
    return Binned(codes, levels)


def discretise(features: Features, y: np.ndarray, n_bins: int | None) -> Binned:
    """Find the cuts and apply them to the same rows."""
    return apply_cuts(features, find_cuts(features, y, n_bins))


def _quantile_cuts(values: np.ndarray, n_bins: int) -> np.ndarray:
    distinct = np.unique(values)
    if len(distinct) <= n_bins:
        return distinct[:-1]
    quantiles = np.quantile(values, np.arange(1, n_bins) / n_bins, method="lower")
    return np.unique(np.minimum(quantiles, distinct[-2]))


def _hopeless(values: np.ndarray, y: np.ndarray, n_classes: int, n_log_n: np.ndarray) -> bool:
    """Whether a histogram proves that no cut pays, which spares sorting a feature of mere noise.

    The bits left after a cut are concave in the class counts below it. So no cut inside a bin
    beats the best way of putting each class's rows in that bin wholly on one side.
    """
    n = len(y)
    if n < 8 * _SCREEN_BINS or n_classes > _SCREEN_CLASSES:
        return False
    low, span = values.min(), np.ptp(values)
    if not 1e-300 < span < np.inf:
        return False
    bins = ((values - low) * ((_SCREEN_BINS - 1) / span)).astype(np.intp)
    flat = np.bincount(y * _SCREEN_BINS + bins, minlength=n_classes * _SCREEN_BINS)
    counts = flat.reshape(n_classes, 1, _SCREEN_BINS)
    below = counts.cumsum(axis=2)
    total = below[:, :, -1:]
    left = below - counts * _SIDES[:n_classes, : 2**n_classes]
    size = left.sum(axis=0)
    bits = n_log_n[size] + n_log_n[n - size] - (n_log_n[left] + n_log_n[total - left]).sum(axis=0)
    before, after = n_log_n[n] - n_log_n[total].sum(), bits.min()
    k, n_candidates = int(np.count_nonzero(total)), np.count_nonzero(counts.any(axis=0)) - 1
    # One side keeps at least the mean entropy after / n, and so at least two classes.
    least_cost = math.log2(n_candidates * (3**k - 2)) + (2 * after - k * before) / n
    return before - after < least_cost - 1e-6


@njit(cache=True)
def _mdl_cuts(values: np.ndarray, y: np.ndarray, n_classes: int, n_log_n: np.ndarray) -> np.ndarray:
    """Cuts of sorted values. ``n_log_n[c]`` is c log2(c), so that entropies need no logarithm."""
    total, left = np.empty(n_classes, np.uint64), np.empty(n_classes, np.uint64)
    cuts, ends = np.empty(len(y)), np.empty(len(y), np.int64)
    # The rows from ``start`` on are still open, in spans whose ends are stacked, nearest on top.
    ends[0], n_open, start, n_cuts = len(y), 1, 0, 0
    while n_open:
        stop = ends[n_open - 1]
        for k in range(n_classes):
            total[k] = left[k] = 0
        for label in y[start:stop]:
            total[label] += 1
        least, split, n_candidates = np.inf, start, 0
        for at in range(start + 1, stop):
            left[y[at - 1]] += 1
            if values[at - 1] != values[at]:
                n_candidates += 1
                bits = n_log_n[np.uint64(at - start)] + n_log_n[np.uint64(stop - at)]
                for k in range(n_classes):
                    bits -= n_log_n[left[k]] + n_log_n[total[k] - left[k]]
                if bits < least - 1e-9:
                    least, split = bits, at
        if n_candidates and _worth_cutting(y[start:stop], split - start, n_classes, n_candidates):
            ends[n_open] = split
            n_open += 1
            continue
        start, n_open = stop, n_open - 1
        if n_open:
            low, high = values[stop - 1], values[stop]
            middle = (low + high) / 2
            cuts[n_cuts] = middle if low <= middle < high else low
            n_cuts += 1
    return cuts[:n_cuts].copy()


@register_jitable
def _worth_cutting(y: np.ndarray, split: int, n_classes: int, n_candidates: int) -> bool:
    """Whether the bits that a cut saves exceed the bits that describe it."""
    counts = np.zeros((2, n_classes))
    for at in range(len(y)):
        counts[int(at >= split), y[at]] += 1
    saved, cost = 0.0, np.log2(n_candidates)
    for sign, low, high in ((1, 1, 1), (-1, 1, 0), (-1, 0, 1)):
        size, bits, k = low * split + high * (len(y) - split), 0.0, 0
        for label in range(n_classes):
            count = low * counts[0, label] + high * counts[1, label]
            if count:
                bits, k = bits + count * np.log2(size / count), k + 1
        saved += sign * bits
        cost -= sign * k * bits / size
        if sign > 0:  # log2(3^k - 2), without overflow
            cost += k * np.log2(3) + np.log2(1 - 2 * 3.0**-k)
    return saved > max(cost, 1e-9)


class MDLDiscretizer(TableInputMixin, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Cut numeric features into the intervals that the classes justify.

    The cut that leaves the least class entropy is kept, and both sides are cut again, while::

        n gain > log2(m) + log2(3^k - 2) - k H + k_1 H_1 + k_2 H_2,

    for n rows, k classes and entropy H before the cut, and k_i, H_i on its two sides (Fayyad and
    Irani 1993). As in Weka's feature selection, m is the number of candidate cuts, not n - 1.
    The output numbers intervals and categories from 0, and keeps NaN for missing values.

    Parameters
    ----------
    categorical_features : "auto", "all", or names, positions or a mask, default="auto"
        Features to treat as nominal, besides text and a data frame's categories and booleans.

    Attributes
    ----------
    cuts_ : list of ndarray or None
        Each feature's cuts, ascending; None for a nominal one. For a multi-label target, the
        cuts of all labels together.

    Examples
    --------
    >>> MDLDiscretizer().fit([[v] for v in range(20)], [0] * 8 + [1] * 12).cuts_
    [array([7.5])]
    """

    def __init__(self, *, categorical_features: Any = "auto") -> None:
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any) -> Self:
        """Find the cuts from the labelled rows."""
        features, targets = read_training_data(self, X, y)
        per_target = [find_cuts(*task, None) for task in targets.tasks(features)]
        self.categories_ = features.categories
        self.cuts_ = [
            None if cuts[0] is None else np.unique(np.concatenate(cuts))
            for cuts in zip(*per_target, strict=True)
        ]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Replace each value by the number of its interval or category."""
        check_is_fitted(self)
        codes = apply_cuts(read_like(self, X, self.categories_), self.cuts_).codes.T
        return np.where(codes > 0, codes - 1.0, np.nan)
