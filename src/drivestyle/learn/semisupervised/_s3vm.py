"""What the semi-supervised SVMs share: costs, class ratios, kernels and pairs of classes."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import betainc
from sklearn.utils import check_random_state

from drivestyle.learn.matrices import column_means, moments
from drivestyle.learn.scaling import is_width
from drivestyle.learn.semisupervised._base import (
    UNLABELLED,
    PartlyLabelledClassifier,
    read_training_data,
)
from drivestyle.learn.semisupervised._calibration import (
    USUAL_SLOPE,
    couple,
    fit_slope,
    held_out_margins,
    places,
)
from drivestyle.learn.settings import check_choice, check_number
from drivestyle.learn.solvers.hinge import Rows, Solution, warn_unless_converged
from drivestyle.learn.solvers.kernel_map import choose_landmarks, map_rows, rbf_scores
from drivestyle.learn.solvers.s3vm import TwoClassProblem

_EXACT_ROWS, _LANDMARKS = 2000, 500
_RARELY = 0.01
DEFAULT_COST = {"linear": 3.0, "rbf": 10.0}

SETTINGS = """C : float, optional
        Cost of a labelled row's hinge loss, as in ``SVC``. By default 3 (linear) or 10 (RBF) over
        the rows' variance in the kernel's space, so that the unit of ``X`` does not matter.
    Cu : float, optional
        Cost of an unlabelled row's loss. By default ``C min(1, l / u) ** 0.75`` for ``l`` labelled
        and ``u`` unlabelled rows, so that they count for more, slowly, as they grow in number.
    kernel : {"linear", "rbf"}, default="rbf"
        The RBF kernel is ``exp(-gamma |x - x'|^2)``.
    gamma : float, "variance" or "scale", default="variance"
        "variance" is one over the features' summed variances. "scale" is ``SVC``'s rule, which is
        the same on centred features and too wide a kernel when their means differ.
    n_landmarks : int, optional
        Rank of the kernel's Nyström map. By default the kernel is exact up to 2,000 rows, and has
        500 landmarks beyond. Memory is rows times landmarks.
    scale : "auto" or bool, default="auto"
        Scale the features, so that their units do not matter. False uses them as given, and so
        does "auto" if the RBF kernel has a numeric ``gamma``.
    class_weight : dict or "balanced", optional
        Multiplies the cost of each class's labelled rows, as in ``SVC``; "balanced" evens out the
        classes' shares. A class that gains unlabelled rows by this in the supervised SVM gains as
        many in the class ratio.
    random_state : int, RandomState or None, default=0
        Draws the landmarks and other samples of rows."""

CLASS_RATIO = """class_ratio : dict or sequence, optional
        How common each class is among the unlabelled rows, by class or in the order of
        ``classes_``, on any scale. By default, two classes are as common as among the labelled
        rows, and more are as common as the supervised SVM finds them. So are two with equally many
        labels, if the SVM's ratio would give that in under 1% of draws. Give it if you chose how
        many of each class to label."""

ATTRIBUTES = """classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_pairs, n_features)
        Linear kernel only. Each pair of classes, in the order (0, 1), (0, 2), ..., has a score
        that is positive for the later one. It learns from the unlabelled rows that the supervised
        SVM puts in either class, and the pairs vote.
    landmarks_, dual_coef_, gamma_ : (n_landmarks, n_features), (n_pairs, n_landmarks), float
        RBF kernel only. The landmarks are training rows, sparse if those were. The kernel compares
        rows and landmarks times ``feature_scale_``.
    feature_scale_ : ndarray of shape (n_features,) or None
        What each feature is multiplied by, or None if the features are used as given.
    intercept_ : ndarray of shape (n_pairs,)
    slope_ : float
        A pair's score times this is its log odds.
    C_ : float
        The cost that was used.
    objective_ : ndarray of shape (n_pairs,)
        The objective that each pair reached."""


def shared_docs(cls: Any) -> Any:
    """Fill the shared descriptions into a class's docstring."""
    if cls.__doc__:
        # Python 3.13 strips a docstring's indentation, and earlier versions keep it.
        parts = {"settings": SETTINGS, "class_ratio": CLASS_RATIO, "attributes": ATTRIBUTES}
        flush = {name: text.replace("\n    ", "\n") for name, text in parts.items()}
        cls.__doc__ = inspect.cleandoc(cls.__doc__).format(**flush)
    return cls


class S3VM(PartlyLabelledClassifier):
    """A semi-supervised SVM whose subclass gives ``_search``, for one pair of classes."""

    C: float | None
    Cu: float | None
    kernel: str
    gamma: float | str
    n_landmarks: int | None
    random_state: Any
    class_weight: Any
    slope_ = USUAL_SLOPE

    def _check_settings(self, n_unlabelled: int) -> None:
        if self.C is not None:
            check_number("C", self.C, above=0, at_most=1e12)
        if self.Cu is not None:
            check_number("Cu", self.Cu, at_least=0, at_most=1e12)
        check_choice("kernel", self.kernel, ("linear", "rbf"))
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ("variance", "scale"))
        else:
            check_number("gamma", self.gamma, above=0, at_most=1e300)
        if self.n_landmarks is not None:
            check_number("n_landmarks", self.n_landmarks, at_least=1, integer=True)

    def _relies_on_units(self) -> bool:
        return self.kernel == "rbf" and is_width(self.gamma)

    def _search(self, problem: TwoClassProblem, rng: np.random.RandomState) -> Solution:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on all rows; ``y`` is -1 where unlabelled. A weight multiplies its row's cost."""
        given, weight, self.classes_, codes = read_training_data(self, X, y, sample_weight)
        X, stray = self._scale_without_strays(given, codes, weight)
        if not (kept := (weight > 0) & ~(stray & (codes == UNLABELLED))).all():
            X, codes, weight, stray = X[kept], codes[kept], weight[kept], stray[kept]
        known = codes != UNLABELLED
        self._check_settings(int((~known).sum()))
        shares = self._shares(np.bincount(codes[known], weight[known]))
        rng, place = check_random_state(self.random_state), places(X)

        if self.kernel == "rbf":
            self.gamma_ = _gamma(self.gamma, X, weight * ~stray)
            count = self.n_landmarks or (_EXACT_ROWS if len(codes) <= _EXACT_ROWS else _LANDMARKS)
            X, kernel_map = map_rows(X, choose_landmarks(known, count, rng), self.gamma_)

        self.C_ = self.C or DEFAULT_COST[self.kernel] / (moments(X, weight * ~stray)[1].sum() or 1)
        members = np.where(known, codes, UNLABELLED if self.Cu == 0 else 0)
        guessed, many = getattr(self, "class_ratio", None) is None, len(self.classes_) > 2
        if self.Cu != 0 and not known.all() and (many or (guessed and np.isclose(*shares))):
            coef = self._fit_pairs(X, codes, codes, weight, shares, rng)
            members[~known] = _vote(X @ coef.T + self.intercept_)[~known].argmax(axis=1)
            found = np.bincount(members, weight)
            if guessed and (many or _chance_of_even_labels(shares[0], found) < _RARELY):
                shares = found
        coef = self._fit_pairs(X, codes, members, weight, shares, rng, place)

        if self.kernel == "rbf":
            self.landmarks_ = self._unscaled(kernel_map.landmarks, given)
            self.dual_coef_ = kernel_map.dual_coef(coef)
        else:
            self.coef_ = self._scaled(coef)
        return self

    def _shares(self, counted: np.ndarray) -> np.ndarray:
        given = getattr(self, "class_ratio", None)
        if given is None:
            return counted
        classes = self.classes_.tolist()
        if isinstance(given, Mapping):
            given = [given[name] for name in classes] if set(given) == set(classes) else []
        if np.shape(given) != counted.shape:
            raise ValueError(
                f"class_ratio must hold one number for each of the classes {classes}; "
                f"got {self.get_params()['class_ratio']!r}."
            )
        for share in given:
            check_number("Each entry of class_ratio", share, above=0, at_most=1e300)
        return np.asarray(given, dtype=float)

    def _class_weights(self, shares: np.ndarray) -> np.ndarray:
        given, classes = self.class_weight, self.classes_.tolist()
        if not isinstance(given, Mapping):
            check_choice("class_weight, unless a dict,", given, ("balanced", None))
            return shares.mean() / shares if given else np.ones(len(shares))
        # As in SVC, a fold that lacks a class may still be given its weight.
        if not set(given) <= set(classes) and not set(classes) <= set(given):
            raise ValueError(f"class_weight must name classes among {classes}; got {given!r}.")
        for value in given.values():
            check_number("Each entry of class_weight", value, above=0, at_most=1e12)
        return np.array([given.get(name, 1.0) for name in classes], dtype=float)

    def _fit_pairs(
        self,
        X: Any,
        codes: np.ndarray,
        members: np.ndarray,
        weight: np.ndarray,
        shares: np.ndarray,
        rng: np.random.RandomState,
        place: np.ndarray | None = None,
    ) -> np.ndarray:
        """Fit each pair of classes on its ``members``; keep the intercepts, return the weights.

        The final fit is given each row's ``place``. It weights the classes, and is calibrated.
        """
        fitted, held_out, smooth = [], [], getattr(self, "solver", None) == "smooth"
        emphasis = np.ones(len(shares)) if place is None else self._class_weights(shares)
        for first, second in combinations(range(len(shares)), 2):
            used = (members == first) | (members == second)
            sign = (codes[used] == second).astype(int) - (codes[used] == first)
            part, mass, hidden = X if used.all() else X[used], weight[used], sign == 0
            rows = Rows(part, column_means(part, mass * hidden if hidden.any() else mass))
            cost, ratio = self.C_ * mass, shares[second] / (shares[first] + shares[second])
            if hidden.any():
                Cu = self.C_ * min(1, mass[~hidden].sum() / mass[hidden].sum()) ** 0.75
                cost[hidden] = mass[hidden] * (Cu if self.Cu is None else self.Cu)
            problem = TwoClassProblem(rows, sign, cost, ratio, smooth)
            if (emphasis != 1).any():
                problem = _weighted(problem, emphasis[first], emphasis[second])
            found = self._search(problem, rng) if hidden.any() else problem.fit(0, tol=1e-6)
            warn_unless_converged(found.converged)
            if place is not None:
                held_out.append(held_out_margins(problem, found, place[used]))
            coef = found.coef[0]
            fitted.append((coef, found.intercept[0] - coef @ rows.centre, found.objective))
        if held_out:
            margins, costs = map(np.concatenate, zip(*held_out, strict=True))
            self.slope_ = fit_slope(margins, costs / self.C_)
        coef, self.intercept_, self.objective_ = map(np.array, zip(*fitted, strict=True))
        return coef

    def _pair_scores(self, X: Any) -> np.ndarray:
        if self.kernel == "linear":
            return X @ self.coef_.T + self.intercept_
        X, landmarks = self._scaled(X), self._scaled(self.landmarks_)
        return rbf_scores(X, landmarks, self.gamma_, self.dual_coef_) + self.intercept_

    def _scores(self, X: Any) -> np.ndarray:
        pairs = self._pair_scores(X)
        return pairs if len(self.classes_) == 2 else _vote(pairs)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, of shape (n_rows, n_classes).

        A pair's log odds is its score times ``slope_``, which is fitted to three folds of the
        labelled rows. There is no offset, so the most probable class is the predicted one.
        """
        pairs = self._pair_scores(self._query_data(X))
        return couple(self.slope_ * pairs, _vote(pairs).argmax(axis=1), len(self.classes_))


def _weighted(problem: TwoClassProblem, negative: float, positive: float) -> TwoClassProblem:
    """Weight the labelled rows, and move the ratio by the rows that this wins for the positives.

    A ratio that stayed would hold the boundary where it was.
    """
    factor = np.choose(problem.sign + 1, [negative, 1, positive])
    weighted = replace(problem, cost=problem.cost * factor)
    if len(problem.unlabelled):
        before, after = (p.hidden_scores(p.fit(0, tol=1e-3)) > 0 for p in (problem, weighted))
        ratio = float(np.clip(problem.ratio + after.mean() - before.mean(), 0, 1))
        return replace(weighted, ratio=ratio)
    return weighted


def _gamma(setting: float | str, X: Any, weight: np.ndarray) -> float:
    if not isinstance(setting, str):
        return float(setting)
    mean, variance = moments(X, weight)
    total = variance.sum() + (len(mean) * mean.var() if setting == "scale" else 0)
    return float(1 / total) if total > 0 else 1.0


def _chance_of_even_labels(each: float, found: np.ndarray) -> float:
    """Return how often a draw from classes of these sizes gives the rarer one half the labels."""
    return float(betainc(each, each + 1, found.min() / found.sum()))


def _vote(pairs: np.ndarray) -> np.ndarray:
    """Count each class's wins, and break ties by its summed scores, squeezed to within 1/3."""
    n_classes = round((1 + np.sqrt(1 + 8 * pairs.shape[1])) / 2)
    first, second = (np.eye(n_classes)[side] for side in np.triu_indices(n_classes, 1))
    summed = pairs @ (second - first)
    return (pairs > 0) @ second + (pairs <= 0) @ first + summed / (3 * (1 + np.abs(summed)))
