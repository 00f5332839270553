"""Recipes: which features a model has, how they are scaled, and which learners it takes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from drivestyle.errors import UsageError
from drivestyle.features.catalogue import HABITS, PAPER, PHONE_HABITS
from drivestyle.features.habits import CONTEXTS_S, PACE
from drivestyle.style.scaling import Bounded, Scaling
from drivestyle.training.learners import ANY_FEATURE_LEARNERS, LEARNERS, PAPER_LEARNERS, Learner
from drivestyle.training.scalings import fit_pca, fit_peers
from drivestyle.trip import Floats, Indices


@dataclass(frozen=True)
class Recipe:
    """``feature_sets`` are alternatives, the usual one first. The first learner is the default."""

    name: str
    feature_sets: Sequence[Sequence[str]]
    fit_scaling: Callable[[Floats, Sequence[str], Indices], Scaling]
    learners: Mapping[str, Learner]
    balances_styles: bool


def _peers(features: Floats, names: Sequence[str], trip: Indices) -> Scaling:
    pace = next(at for at, name in enumerate(names) if name.startswith(PACE))
    return fit_peers(features, pace, trip)


def _components(features: Floats, *_: object) -> Scaling:
    return fit_pca(features)


DEFAULT_RECIPE = Recipe(
    "default",
    [[name + suffix for name in HABITS] for suffix in CONTEXTS_S],
    _peers,
    LEARNERS,
    balances_styles=True,
)
PAPER_RECIPE = Recipe("paper", [PAPER], _components, PAPER_LEARNERS, balances_styles=False)


def recipe_on(features: Sequence[str], name: str = "chosen features") -> Recipe:
    """The default's learners on any features, standardised."""
    return Recipe(
        name,
        [features],
        lambda rows, *_: Bounded.fit(rows),
        ANY_FEATURE_LEARNERS,
        balances_styles=True,
    )


PHONE_RECIPE = recipe_on(PHONE_HABITS, "phone")


def find_recipe(name: str) -> Recipe:
    """The recipe of that name."""
    for recipe in (DEFAULT_RECIPE, PAPER_RECIPE):
        if recipe.name == name:
            return recipe
    raise UsageError(f'"{name}" is not a recipe. Use default or paper.')
