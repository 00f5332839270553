"""Examples to a model of styles: choose features and settings, then fit each classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from drivestyle.errors import InputError
from drivestyle.features.catalogue import CONTEXTS_S, POOLED, signal_of
from drivestyle.features.reference import builtin_reference
from drivestyle.filters import expanded
from drivestyle.style.builtin.reference import shipped_reference
from drivestyle.style.classifier import Classifier, Linear, class_scores, stack
from drivestyle.style.model import StyleModel
from drivestyle.style.verdicts import typical_scores
from drivestyle.training.feature_sets import present_together, require_all
from drivestyle.training.folds import (
    assign_folds,
    balanced_accuracy,
    confusion,
    groups_per_style,
    trips_joined_by_rows,
)
from drivestyle.training.learners import DEFAULT, Learner, Settings, find_learner
from drivestyle.training.priors import agreement, fit_domain, fit_prior
from drivestyle.training.recipes import (
    DEFAULT_RECIPE,
    PAPER_RECIPE,
    PHONE_RECIPE,
    Recipe,
    recipe_on,
    with_noise,
)
from drivestyle.training.targets import Examples, evenly_spaced
from drivestyle.training.views import Views, contexts_to_try
from drivestyle.trip import MAX_FINE_STEP_S, Floats, Indices

MIN_ROWS_TO_TUNE = 8
FOLDS = 3
MAX_TUNING_WINDOWS = 2000
MIN_GAIN = 0.01

MIN_WINDOWS_A_ROW = 3

SAMPLE_WINDOWS, SAMPLE_WINDOWS_A_ROW = 3000, 15
"""Traits are means over many windows, so a sample of them says as much as all do."""


def fit_model(
    examples: Examples,
    recipe: Recipe = DEFAULT_RECIPE,
    learner: str | None = None,
    chosen: Sequence[str] = (),
    *,
    fallback: bool = True,
) -> StyleModel:
    """Fit a recipe's learner, its first unless named.

    ``chosen`` features get the logistic learner, which ``select`` scores with, and no classifier
    to fall back on: the speed alone may say nothing of styles that another signal shows.
    Without ``fallback`` nothing does, which spares a fit where every signal will be there.
    """
    name = learner or ("logistic" if chosen else next(iter(recipe.learners)))
    if chosen:
        require_all(chosen, usable_features(examples, chosen))
    kinds = [(examples, recipe_on(chosen))] if chosen else _kinds(examples, recipe)
    classifiers, facts = [], []
    for part, own in kinds:
        part = part.only([*(name for names in own.feature_sets for name in names), *POOLED])
        method, names = find_learner(name, own.learners), _required(part, own)
        least = signal_of(own.feature_sets[0][0])  # the speed, or a phone's accelerometer
        basic = [n for n in names if signal_of(n) == least]
        fit = _fit_on_traits if own.name in (DEFAULT_RECIPE.name, PHONE_RECIPE.name) else _fit_on
        classifier, found = fit(part.having(names), names, own, method)
        classifiers.append(classifier)
        facts.append({"recipe": own.name, "learner": name, **found})
        needs_more = any(signal_of(n) != least for n in classifier.features)
        if fallback and not chosen and basic and needs_more:
            classifiers.append(fit(part.having(basic), basic, own, method)[0])
    rows = dict(zip(examples.styles, examples.rows_per_style().tolist(), strict=True))
    counted = ", ".join(f"{count:,} {style}" for style, count in rows.items())
    return StyleModel(
        styles=examples.styles,
        summary=f"The styles come from a model trained on labels ({counted})."
        + ("" if examples.ordered else " They have no order, so the scores are the built-in ones."),
        training={
            **facts[0],
            "label_rows": rows,
            "labelled_windows": int(examples.labelled.sum()),
            "unlabelled_windows": int((~examples.labelled).sum()),
        },
        classifiers=classifiers,
        reference=builtin_reference(),
        ordinary=shipped_reference(),
    )


def _kinds(examples: Examples, recipe: Recipe) -> list[tuple[Examples, Recipe]]:
    """The windows with a speed under the recipe, and those of phones under their own."""
    kinds = [(part, PHONE_RECIPE if phone else recipe) for phone, part in examples.by_kind()]
    if recipe.name == PAPER_RECIPE.name and kinds[0][1] is PHONE_RECIPE:
        raise InputError("The paper's recipe needs a speed, and these logs have none.")
    return kinds[:1] if recipe.name == PAPER_RECIPE.name else kinds


def usable_features(examples: Examples, names: Sequence[str]) -> list[str]:
    """The features that most labels of every style have, together."""
    members = examples.style[:, None] == np.arange(len(examples.styles))
    return present_together(examples.features, names, members * examples.weights()[:, None])


def _required(examples: Examples, recipe: Recipe) -> list[str]:
    if names := usable_features(examples, recipe.feature_sets[0]):
        return names
    raise InputError(
        f'The "{recipe.name}" recipe needs a speed every {MAX_FINE_STEP_S:g} s, which too much of '
        "the labelled driving lacks. The default recipe takes coarser logs."
    )


def _fit_on(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner
) -> tuple[Classifier, dict[str, Any]]:
    """A classifier on features that every window has, and what was chosen for it."""
    settings, tuned = _choose_settings(examples, names, recipe, learner)
    classifier = fit_classifier(examples, names, recipe, learner, settings)
    return classifier, {"settings": dict(settings), "tuned": tuned}


def _fit_on_traits(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner
) -> tuple[Classifier, dict[str, Any]]:
    """The same in the view that the labels choose, with a domain and a prior."""
    sample = _sample(examples)
    is_default = learner is recipe.learners[DEFAULT]
    views = Views.of(sample, names, contexts_to_try(examples), single_traits=is_default)
    view = views.best()
    classifier, facts = _fit_on(sample if is_default else examples, view.names, recipe, learner)
    prior = fit_prior(sample, views) if examples.ordered else None
    facts["context_s"] = CONTEXTS_S[view.suffix]
    if is_default:
        classifier = replace(classifier, sharpness=view.sharpness)
        facts["left_out"] = agreement(sample, views)
    return replace(classifier, domain=fit_domain(sample), prior=prior), facts


def _sample(examples: Examples) -> Examples:
    """The same share of labelled and other windows, but all those of a brief label."""
    share, labelled = SAMPLE_WINDOWS / len(examples), int(examples.labelled.sum())
    most = max(int(share * labelled), SAMPLE_WINDOWS_A_ROW * int(examples.rows_per_style().sum()))
    return examples.take(thinned(examples, most, int(share * (len(examples) - labelled))))


def _choose_settings(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner
) -> tuple[Settings, bool]:
    """Settings by cross-validation, or the fixed ones where labels are too few."""
    candidates = learner.candidates()
    if len(candidates) == 1 or examples.rows_per_style().min() < MIN_ROWS_TO_TUNE:
        return candidates[0], False
    sample = examples.take(thinned(examples, MAX_TUNING_WINDOWS, MAX_TUNING_WINDOWS))
    accuracy = np.array([_cross_validated(sample, names, recipe, learner, s) for s in candidates])
    best = int(accuracy.argmax()) if accuracy.max() > accuracy[0] + MIN_GAIN else 0
    return candidates[best], True


def _cross_validated(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner, settings: Settings
) -> float:
    examples = examples.having(names)
    learner = replace(learner, gives_likelihoods=True)  # the likeliest style needs no calibration
    # Windows of one trip share their context, so label rows are the last resort.
    units = examples.driver, trips_joined_by_rows(examples)
    groups = next((g for g in units if groups_per_style(examples, g).min() >= 2), examples.row + 1)
    folds = assign_folds(examples, groups, FOLDS, np.random.default_rng(0))
    features, weights = stack(examples.features, names, len(examples)), examples.weights()
    matrix = np.zeros((len(examples.styles),) * 2)
    for fold in range(FOLDS):
        held, rest = (folds == fold) & examples.labelled, examples.take(folds != fold)
        if held.any() and rest.rows_per_style().all():
            probabilities, _ = fit_classifier(rest, names, recipe, learner, settings).apply(
                features[held]
            )
            matrix += confusion(
                examples.style[held], probabilities.argmax(axis=1), weights[held], len(matrix)
            )
    return float(balanced_accuracy(matrix))


def fit_classifier(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner, settings: Settings
) -> Classifier:
    """Fit the scaling on all windows and the learner on as many as it takes.

    Every window of ``examples`` must have all the features.
    """
    features = stack(examples.features, names, len(examples))
    scaling = recipe.fit_scaling(features, names, examples.trip)
    kept = thinned(examples, learner.max_labelled, learner.max_unlabelled)
    examples = with_noise(examples.take(kept), names, scaling)
    inputs = scaling.apply(features[kept])
    known = examples.labelled
    weights = examples.balanced_weights(names) if recipe.balances_styles else examples.weights()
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


def thinned(examples: Examples, most: int, max_unlabelled: int) -> Indices:
    """Evenly spaced windows: about ``most`` labelled ones, from every row, and some others."""
    known, free = np.flatnonzero(examples.labelled), np.flatnonzero(~examples.labelled)
    free = evenly_spaced(free, max_unlabelled)
    if len(known) > most:
        known = known[np.argsort(examples.row[known], kind="stable")]
        _, firsts, sizes = np.unique(examples.row[known], return_index=True, return_counts=True)
        quota = np.minimum(sizes, max(most // len(sizes), MIN_WINDOWS_A_ROW))
        row, nth = expanded(quota)
        known = known[firsts[row] + ((nth + 0.5) * sizes[row] / quota[row]).astype(int)]
    return np.sort(np.concatenate([known, free]))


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
    slope = max(float(centred @ anchors / (centred @ centred + 1e-12)), 0)
    return Linear(slope * direction[None], np.array([anchors.mean() - slope * means.mean()]))
