"""Labels to a model, and how good that model is."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike

from drivestyle.errors import UsageError
from drivestyle.features.catalogue import needs_other_signals
from drivestyle.logs import Logs, ReadOptions, Workers
from drivestyle.style.model import StyleModel
from drivestyle.training import clusters
from drivestyle.training.chosen import Chosen, FeaturesInput, read_chosen
from drivestyle.training.corpus import Corpus
from drivestyle.training.examples import Examples
from drivestyle.training.fitting import fit_model
from drivestyle.training.label_file import LabelsInput
from drivestyle.training.learners import find_learner
from drivestyle.training.lessons import find_lessons, with_behaviours
from drivestyle.training.recipes import PAPER_RECIPE, Recipe, find_recipe
from drivestyle.training.sampling import read_sample
from drivestyle.training.tagging import TAG_LEARNERS, find_tag_learner

__all__ = ["checked_recipe", "options_for", "train", "train_on"]


def checked_recipe(
    name: str, learner: str | None, *, has_labels: bool, has_features: bool = False
) -> Recipe:
    """The recipe, once it is known to go with the learner and the labels."""
    recipe = find_recipe(name)
    if has_features and recipe is PAPER_RECIPE:
        raise UsageError("The paper's recipe has its own six features. Drop it, or --features.")
    if learner in TAG_LEARNERS.keys() - recipe.learners.keys():
        raise UsageError(f'"{learner}" learns behaviours. Give it with --behaviour-learner.')
    if learner:
        find_learner(learner, recipe.learners)
    if not has_labels and recipe is not PAPER_RECIPE:
        raise UsageError("Training needs --labels FILE. With no labels, use `drivestyle analyze`.")
    return recipe


def options_for(options: ReadOptions, features: Chosen) -> ReadOptions:
    """How to read logs for learning: a phone's sensors will do, and chosen columns are kept."""
    others = needs_other_signals([*features.style, *features.behaviours])
    return replace(options, speed_optional=True, other_signals=others)


def train_on(
    corpus: Corpus,
    labels: LabelsInput | None,
    recipe: Recipe,
    learner: str | None,
    order: Sequence[str] | None,
    *,
    behaviour_learner: str | None = None,
    features: Chosen | None = None,
) -> tuple[StyleModel, list[str]]:
    """A model of logs that are already read, and a warning for each label that was of no use."""
    if labels is None:
        model = fit_model(
            clusters.labelled_by_clusters(Examples.unlabelled(corpus)), recipe, learner
        )
        return replace(model, summary=clusters.CAVEAT), []
    examples, tagged, unused = find_lessons(corpus, labels, order)
    features = features or Chosen()
    if any(features) and not ((examples and features.style) or (tagged and features.behaviours)):
        target = "style" if features.style else "behaviours"
        raise UsageError(f"--features were chosen for {target}, which these labels do not teach.")
    learnt = fit_model(examples, recipe, learner, features.style) if examples else None
    if tagged:
        tag_learner = behaviour_learner or (None if examples else learner)
        learnt = with_behaviours(learnt, tagged, tag_learner, features.behaviours)
    elif behaviour_learner:
        unused.append(f'"{behaviour_learner}" is not used: these labels teach no behaviours.')
    assert learnt is not None
    return learnt, unused


def train(
    logs: Logs,
    labels: LabelsInput | None = None,
    out: str | PathLike[str] | None = None,
    *,
    recipe: str = "default",
    learner: str | None = None,
    behaviour_learner: str | None = None,
    features: FeaturesInput | None = None,
    order: Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | PathLike[str] | None = None,
) -> StyleModel:
    """Learn your own styles and behaviours from a few labels. Other windows are unlabelled data.

    Parameters
    ----------
    logs : path, address, glob, Polars or pandas frame, or a list of these
        A log that cannot be read is left out, with a warning.
    labels : path, or Polars or pandas frame
        ``trip`` or ``driver``, optionally ``start_s`` and ``end_s``, and ``style``,
        ``behaviours`` or both. Only the paper's recipe works without: it clusters.
    out : path or address, optional
        Where to save the model.
    recipe : {"default", "paper"}
    learner : str, optional
        By default ``"discriminant"``, or ``"imlcu"`` for the paper's recipe.
    behaviour_learner : str, optional
        The multi-label learner, such as ``"mlknn"`` or ``"imlcu"``.
    features : path or sequence of str, optional
        The folder that ``drivestyle select`` wrote, or names of features, in place of the usual.
    order : sequence of str, optional
        Your own style names, from gentlest to most aggressive.
    seed : int, default=0
        Draws the unlabelled trips, if there are more than 250 hours of them.
    jobs, scheduler
        As in :func:`~drivestyle.analyze`.
    columns, units, rate_hz, dbc
        As in :func:`~drivestyle.read_trips`.

    Raises
    ------
    InputError
        Naming each row of the labels that cannot be used.
    """
    chosen = checked_recipe(
        recipe, learner, has_labels=labels is not None, has_features=features is not None
    )
    find_tag_learner(behaviour_learner)
    selected = read_chosen(features)
    options = ReadOptions(columns or {}, units or {}, rate_hz, dbc)
    workers = Workers(jobs, scheduler)
    corpus = read_sample(logs, options_for(options, selected), workers, labels, order, seed)
    for label, cause in corpus.failed.items():
        warnings.warn(f"{label}: {cause}", stacklevel=2)
    model, unused = train_on(
        corpus,
        labels,
        chosen,
        learner,
        order,
        behaviour_learner=behaviour_learner,
        features=selected,
    )
    for warning in unused:
        warnings.warn(warning, stacklevel=2)
    if out is not None:
        model.save(out)
    return model
