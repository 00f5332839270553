"""Fitting one classifier on a fixed list of features."""

from collections.abc import Sequence

import numpy as np

from drivestyle.style.classifier import Classifier, Linear, class_scores, stack
from drivestyle.style.verdicts import typical_scores
from drivestyle.training.examples import Examples, evenly_spaced
from drivestyle.training.learners import Learner, Settings
from drivestyle.training.recipes import Recipe
from drivestyle.trip import Floats, Indices

FEWEST_WINDOWS_A_ROW = 3


def fit_classifier(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner, settings: Settings
) -> Classifier:
    """Fit the scaling on all windows and the learner on as many as it takes.

    Every window of ``examples`` must have all the features.
    """
    features = stack(examples.features, names, len(examples))
    scaling = recipe.fit_scaling(features, names, examples.trip)
    kept = thinned(examples, learner.most_labelled, learner.most_unlabelled)
    examples, inputs = examples.take(kept), scaling.apply(features[kept])
    known, weights = examples.labelled, examples.weights()
    if recipe.balances_styles:
        weights = _balanced(examples, weights)
    predictor = learner.fit(inputs, examples, weights, **settings)

    scores = class_scores(predictor, inputs[known])
    style, weights = examples.style[known], weights[known]
    return Classifier(
        features=list(names),
        scaling=scaling,
        predictor=predictor,
        sharpness=1.0 if learner.gives_likelihoods else _sharpness(scores, style, weights),
        to_score=_to_score(scores, style, weights, examples.styles) if examples.ordered else None,
    )


def thinned(examples: Examples, most: int, most_unlabelled: int) -> Indices:
    """Evenly spaced windows: about ``most`` labelled ones, from every row, and some others."""
    known, free = np.flatnonzero(examples.labelled), np.flatnonzero(~examples.labelled)
    free = evenly_spaced(free, most_unlabelled)
    if len(known) > most:
        known = known[np.argsort(examples.row[known], kind="stable")]
        _, firsts, sizes = np.unique(examples.row[known], return_index=True, return_counts=True)
        quota = np.minimum(sizes, max(most // len(sizes), FEWEST_WINDOWS_A_ROW))
        row = np.repeat(np.arange(len(sizes)), quota)
        nth = np.arange(len(row)) - np.repeat(np.cumsum(quota) - quota, quota)
        known = known[firsts[row] + ((nth + 0.5) * sizes[row] / quota[row]).astype(int)]
    return np.sort(np.concatenate([known, free]))


def _balanced(examples: Examples, weights: Floats) -> Floats:
    """Make styles weigh alike. Rows that give one trip one style are nearly one observation."""
    styles = len(examples.styles)
    cell = examples.trip * styles + np.maximum(examples.style, 0)
    weights = weights / np.maximum(np.bincount(cell, weights), 1)[cell]
    totals = np.bincount(np.maximum(examples.style, 0), weights, styles)
    return weights * (totals.mean() / totals)[examples.style]


def _sharpness(scores: Floats, style: Indices, weights: Floats) -> float:
    """The factor that makes margins into probabilities, by Platt's softened targets."""
    styles = scores.shape[1]
    rows = np.bincount(style, weights, styles)[style, None]
    targets = (rows * np.eye(styles)[style] + 1) / (rows + styles)
    factors = np.geomspace(0.1, 30, 25) / max(scores.std(), 1e-9)
    # With a row a style, the sums run along whole arrays.
    margins = np.ascontiguousarray((scores - scores.max(axis=1, keepdims=True)).T)
    weighted = np.ascontiguousarray(targets.T * weights)
    odds = (np.exp(factor * margins) for factor in factors)
    losses = [-np.vdot(weighted, np.log(each / each.sum(axis=0) + 1e-12)) for each in odds]
    return float(factors[np.argmin(losses)])


def _to_score(scores: Floats, style: Indices, weights: Floats, styles: Sequence[str]) -> Linear:
    """A straight line that puts a typical cautious window at 25, and an aggressive one at 75."""
    anchors = typical_scores(styles)
    direction = (anchors - anchors.mean()) / 50
    means = np.bincount(style, weights * (scores @ direction)) / np.bincount(style, weights)
    centred = means - means.mean()
    slope = max(centred @ anchors / (centred @ centred + 1e-12), 0)
    return Linear(slope * direction[None], np.array([anchors.mean() - slope * means.mean()]))
