"""ML-C4.5: one decision tree for all labels, which reads as rules."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numba import njit
from scipy.special import betaincinv, logit, xlogy
from sklearn.utils.validation import check_is_fitted

from drivestyle.learn.multilabel._base import LogOddsClassifier
from drivestyle.learn.multilabel._splits import LEAF, bin_features, find_leaves, is_above, sum_below
from drivestyle.learn.settings import check_number

_MAX_SIDE = 25  # C4.5 never asks for more rows on each side of a cut.


class MLC45(LogOddsClassifier):
    """ML-C4.5 (Clare and King, 2001): C4.5 with the entropy summed over labels.

    With ``p_l`` the share of a node's rows that have label ``l``, its entropy is
    ``-sum_l p_l log p_l + (1 - p_l) log(1 - p_l)``. Each feature offers its threshold of most gain.
    Of the offers with at least average gain, the best ratio of gain to the entropy of the branch
    sizes wins. A subtree becomes a leaf unless it lowers some label's pessimistic count of errors:
    the rows times the upper binomial confidence limit of the error rate.

    C4.5's two guards keep a numeric feature from fitting noise (Quinlan, 1996). Each side of a cut
    needs a tenth of the node's rows per class, up to 25, where a label counts as two classes. The
    gain is lowered by ``log(cuts to choose from) / rows``. A feature of two values is nominal.

    The entropy is the paper's; the rest follows C4.5, unchecked against the paper's text. Ours:
    binning, smoothing, and the exact limit taken label by label, since its sum over many rare
    labels prunes a tree to the root. Tests are binary, so nominal features come one-hot. Missing
    values and subtree raising are left out.

    Parameters
    ----------
    confidence : float or None, default=0.25
        Lower prunes more. None does not prune.
    min_samples_leaf : int, default=2
    max_depth : int, optional
    smoothing : float, default=20.0
        A node's probabilities count its parent's as this many more rows. With 0 they are ``p_l``,
        as in the paper.
    max_bins : int, default=64
        A feature with more distinct values is tested only at that many quantiles of them.
    guard_cuts : bool, default=True
        Whether to apply the guards on numeric features.

    Attributes
    ----------
    feature_, threshold_ : ndarray of shape (n_nodes,)
    children_ : ndarray of shape (n_nodes, 2)
        The nodes at or below the threshold and above it; -1 at a leaf.
    n_rows_, counts_ : ndarray of shape (n_nodes,) and (n_nodes, n_labels)
        The training rows in each node, and those with each label.
    log_odds_ : ndarray of shape (n_nodes, n_labels)
    label_names_ : ndarray of shape (n_labels,)

    Examples
    --------
    >>> X, Y = np.arange(8.0)[:, None], [[1, 0]] * 4 + [[1, 1]] * 4
    >>> print(MLC45().fit(X, Y).rules(["speed"], ["moving", "fast"]))
    if speed <= 3.5 then moving (4/4)  [4 rows]
    if speed > 3.5 then moving (4/4), fast (4/4)  [4 rows]
    """

    def __init__(
        self,
        *,
        confidence: float | None = 0.25,
        min_samples_leaf: int = 2,
        max_depth: int | None = None,
        smoothing: float = 20.0,
        max_bins: int = 64,
        guard_cuts: bool = True,
    ) -> None:
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.smoothing = smoothing
        self.max_bins = max_bins
        self.guard_cuts = guard_cuts

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from features ``X`` and 0/1 labels ``y``, whose columns may have names."""
        super().fit(X, y)
        numbered = [f"y{k}" for k in self.classes_]
        names = getattr(y, "columns", numbered) if self.multilabel_ else self.classes_
        self.label_names_ = np.array(list(names), dtype=str)
        return self

    def rules(
        self, feature_names: Sequence[str] | None = None, label_names: Sequence[str] | None = None
    ) -> str:
        """Return a line for each leaf: its conditions, its labels, and the rows that have them.

        By default names are those of the data frames that were fitted, or ``x0``, ``y0``...
        """
        check_is_fitted(self)
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        features = _names("feature", feature_names, getattr(self, "feature_names_in_", numbered))
        labels = _names("label", label_names, self.label_names_)
        lines = []
        pending: list[tuple[int, dict]] = [(0, {})]
        while pending:
            node, limits = pending.pop()
            low, high = self.children_[node]
            if low != LEAF:
                j, cut = self.feature_[node], self.threshold_[node]
                pending += [(high, limits | {(j, ">"): cut}), (low, limits | {(j, "<="): cut})]
                continue
            n, odds = self.n_rows_[node], self.log_odds_[node]
            chosen = np.flatnonzero(odds > 0) if self.multilabel_ else [odds.argmax()]
            tests = [f"{features[j]} {sign} {_printed(cut)}" for (j, sign), cut in limits.items()]
            found = ", ".join(f"{labels[k]} ({self.counts_[node, k]}/{n})" for k in chosen)
            condition = f"if {' and '.join(tests)} then" if tests else "always"
            lines.append(f"{condition} {found or 'no label'}  [{n} rows]")
        return "\n".join(lines)

    def _check_settings(self) -> None:
        if self.confidence is not None:
            check_number("confidence", self.confidence, above=0, at_most=0.5)
        if self.max_depth is not None:
            check_number("max_depth", self.max_depth, at_least=1, integer=True)
        check_number("min_samples_leaf", self.min_samples_leaf, at_least=1, integer=True)
        check_number("smoothing", self.smoothing, at_least=0)
        check_number("max_bins", self.max_bins, at_least=2, integer=True)

    def _fit(self, X: Any, Y: np.ndarray) -> None:
        bins = bin_features(X, self.max_bins)
        tests, children, sums = self._grow(bins, Y)
        counts, sizes = sums[:, :-1], sums[:, -1]
        if self.confidence is not None:
            _prune(children, counts, sizes, self.confidence)
        kept, shares = np.arange(len(sizes)) == 0, counts / sizes[:, None]
        for node, pair in enumerate(children):
            if kept[node] and pair[0] != LEAF:
                kept[pair] = True
                lent = self.smoothing * shares[node]
                shares[pair] = (counts[pair] + lent) / (sizes[pair, None] + self.smoothing)
        self.children_ = np.where(children == LEAF, LEAF, kept.cumsum()[children] - 1)[kept]
        self.feature_, self.threshold_ = bins.feature[tests[kept]], bins.threshold[tests[kept]]
        self.counts_, self.n_rows_ = counts[kept], sizes[kept]
        self.log_odds_ = logit(np.clip(shares[kept], 1e-12, 1 - 1e-12))

    def _grow(self, bins: Any, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values = np.ascontiguousarray(np.column_stack([Y, np.ones(len(Y))]))
        below, whole = np.empty((len(bins.feature), values.shape[1])), np.arange(len(Y) + 1)
        table = xlogy(whole, whole)
        guarded = (bins.n_values > 2) & bool(self.guard_cuts)
        per_bin = guarded * bins.n_values / np.diff(bins.starts)
        n_classes = 2 if self.multilabel_ else Y.shape[1]
        # Two classes are two labels that say the same, which doubles every gain.
        cost = 2.0 if not self.multilabel_ and n_classes == 2 else 1.0
        nodes: list[Any] = [(whole[:-1], 0)]
        tests, children, sums = [], [], []
        for node, (rows, depth) in enumerate(nodes):
            offered, total = sum_below(bins, rows, values, below)
            test, nodes[node] = LEAF, None
            if depth != self.max_depth:
                side = min(len(rows) / (10 * n_classes), _MAX_SIDE)
                feature, low = bins.feature[offered], below[offered, -1]
                least = np.maximum(side * guarded[feature], self.min_samples_leaf)
                allowed = offered[np.minimum(low, len(rows) - low) >= least]
                test = _best_ratio(allowed, total, below, bins.feature, table, per_bin, cost)
            tests.append(test)
            sums.append(total)
            children.append((LEAF, LEAF) if test == LEAF else (len(nodes), len(nodes) + 1))
            if test != LEAF:
                above = is_above(bins, rows, test)
                nodes += [(rows[~above], depth + 1), (rows[above], depth + 1)]
        return np.array(tests), np.array(children), np.array(sums, dtype=int)

    def _scores(self, X: Any) -> np.ndarray:
        tests = self.children_, self.feature_, self.threshold_
        return self.log_odds_[find_leaves(X, np.zeros(1, int), *tests)[:, 0]]


def _printed(cut: float) -> str:
    """Ten digits hide rounding noise, but would move a cut between timestamps."""
    return f"{cut:.10g}" if abs(cut) < 1e5 else f"{cut:.16g}"


def _names(kind: str, given: Any, default: Any) -> list[str]:
    if given is not None and len(given) != len(default):
        raise ValueError(f"{kind}_names must have {len(default)} names; got {len(given)}.")
    return list(default if given is None else given)


def _prune(children: np.ndarray, counts: np.ndarray, sizes: np.ndarray, confidence: float) -> None:
    n = sizes[:, None]
    wrong = np.minimum(counts, n - counts)
    as_leaf = n * betaincinv(wrong + 1, n - wrong, 1 - confidence)
    errors = as_leaf.copy()
    for node in np.flatnonzero(children[:, 0] != LEAF)[::-1]:
        split = errors[children[node]].sum(axis=0)
        if (split < as_leaf[node]).any():
            errors[node] = np.minimum(split, as_leaf[node])
        else:
            children[node] = LEAF


@njit(cache=True)
def _best_ratio(
    tests: np.ndarray,
    total: np.ndarray,
    below: np.ndarray,
    feature: np.ndarray,
    xlogx: np.ndarray,
    per_bin: np.ndarray,
    cost: float,
) -> int:
    """Choose a test by C4.5's rule. Entropies are times the rows, from the table ``xlogx``.

    A test stands for ``per_bin`` cuts between raw values, which is 0 if the feature is unguarded.
    """
    n = int(total[-1])
    mixed = np.flatnonzero((total[:-1] > 0) & (total[:-1] < n))
    offers, gains, found = np.empty(len(tests), np.int64), np.empty(len(tests)), 0
    before, choices = 0.0, np.zeros(len(tests))
    for k in mixed:
        before += xlogx[n] - xlogx[int(total[k])] - xlogx[n - int(total[k])]
    for test in tests:
        m = int(below[test, -1])
        gain = before - len(mixed) * (xlogx[m] + xlogx[n - m])
        for k in mixed:
            low, high = int(below[test, k]), int(total[k] - below[test, k])
            gain += xlogx[low] + xlogx[m - low] + xlogx[high] + xlogx[n - m - high]
        first = not found or feature[offers[found - 1]] != feature[test]
        if first:
            found += 1
        choices[found - 1] += 1
        if first or gain > gains[found - 1] + 1e-9:
            offers[found - 1], gains[found - 1] = test, gain
    kept = 0
    for at in range(found):
        cuts = min(choices[at] * per_bin[feature[offers[at]]], n - 1)
        gain = gains[at] - cost * np.log(max(cuts, 1))
        if gain > 1e-9 or not cuts:
            offers[kept], gains[kept] = offers[at], gain
            kept += 1
    best, most, enough = LEAF, 1e-9, gains[:kept].sum() / max(kept, 1) - 1e-9
    for at in range(kept):
        m = int(below[offers[at], -1])
        ratio = gains[at] / (xlogx[n] - xlogx[m] - xlogx[n - m])
        if gains[at] >= enough and ratio > most + 1e-12:
            best, most = offers[at], ratio
    return best
