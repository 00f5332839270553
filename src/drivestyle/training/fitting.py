"""Examples to a model: choose features and settings, then fit with and without extra signals."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from drivestyle.errors import InputError
from drivestyle.features.catalogue import signal_of
from drivestyle.features.reference import builtin_reference
from drivestyle.style.classifier import stack
from drivestyle.style.model import StyleModel
from drivestyle.training.classifiers import fit_classifier, thinned
from drivestyle.training.examples import Examples
from drivestyle.training.folds import (
    assign_folds,
    balanced_accuracy,
    confusion,
    groups_per_style,
    trips_joined_by_rows,
)
from drivestyle.training.learners import Learner, Settings, find_learner
from drivestyle.training.presence import complete_rows, present_together, require_all
from drivestyle.training.recipes import (
    DEFAULT_RECIPE,
    PAPER_RECIPE,
    PHONE_RECIPE,
    Recipe,
    recipe_on,
)

FEWEST_ROWS_TO_TUNE = 8
FOLDS = 3
MOST_TUNING_WINDOWS = 2000
LEAST_GAIN = 0.01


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
    classifiers, choices = [], []
    for part, own in kinds:
        part = part.only([feature for features in own.feature_sets for feature in features])
        method = find_learner(name, own.learners)
        names, settings, tuned = _choose(part, own, method)
        choices.append((own, settings, tuned))
        speed_only = [n for n in names if fallback and not chosen and signal_of(n) == "speed"]
        classifiers += [
            fit_classifier(having(part, features), features, own, method, settings)
            for features in dict.fromkeys([tuple(names), tuple(speed_only)])
            if features
        ]
    recipe, settings, tuned = choices[0]
    rows = dict(zip(examples.styles, examples.rows_per_style().tolist(), strict=True))
    counted = ", ".join(f"{count:,} {style}" for style, count in rows.items())
    scores = (
        "logs with no speed get no score"
        if recipe is PHONE_RECIPE
        else "the scores are the built-in ones"
    )
    return StyleModel(
        styles=examples.styles,
        summary=f"The styles come from a model trained on labels ({counted})."
        + ("" if examples.ordered else f" They have no order, so {scores}."),
        training={
            "recipe": recipe.name,
            "learner": name,
            "settings": dict(settings),
            "tuned": tuned,
            "label_rows": rows,
            "labelled_windows": int(examples.labelled.sum()),
            "unlabelled_windows": int((~examples.labelled).sum()),
        },
        classifiers=classifiers,
        reference=builtin_reference(),
    )


def _kinds(examples: Examples, recipe: Recipe) -> list[tuple[Examples, Recipe]]:
    """The windows with a speed under the recipe, and those of phones under their own."""
    kinds = [(part, PHONE_RECIPE if phone else recipe) for phone, part in examples.by_kind()]
    if recipe is PAPER_RECIPE and kinds[0][1] is PHONE_RECIPE:
        raise InputError("The paper's recipe needs a speed, and these logs have none.")
    return kinds[:1] if recipe is PAPER_RECIPE else kinds


def usable_features(examples: Examples, names: Sequence[str]) -> list[str]:
    """The features that most labels of every style have, together."""
    members = examples.style[:, None] == np.arange(len(examples.styles))
    return present_together(examples.features, names, members * examples.weights()[:, None])


def having(examples: Examples, names: Sequence[str]) -> Examples:
    """The windows that have all the named features."""
    whole = complete_rows(examples.features, names, len(examples))
    return examples if whole.all() else examples.take(whole)


def _choose(
    examples: Examples, recipe: Recipe, learner: Learner
) -> tuple[list[str], Settings, bool]:
    """Features and settings by cross-validation, or the fixed ones where labels are too few.

    Shorter contexts are tried only if the labels show style changing within a trip.
    """
    varies = groups_per_style(examples, examples.trip).sum() > len(
        np.unique(examples.trip[examples.labelled])
    )
    feature_sets = recipe.feature_sets if varies else recipe.feature_sets[:1]
    candidates = list(
        product([usable_features(examples, s) for s in feature_sets], learner.candidates())
    )
    if len(candidates) == 1 or examples.rows_per_style().min() < FEWEST_ROWS_TO_TUNE:
        return *candidates[0], False
    sample = examples.take(thinned(examples, MOST_TUNING_WINDOWS, MOST_TUNING_WINDOWS))
    accuracy = np.array([_cross_validated(sample, n, recipe, learner, s) for n, s in candidates])
    best = int(accuracy.argmax()) if accuracy.max() > accuracy[0] + LEAST_GAIN else 0
    return *candidates[best], True


def _cross_validated(
    examples: Examples, names: Sequence[str], recipe: Recipe, learner: Learner, settings: Settings
) -> float:
    examples = having(examples, names)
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
