"""Labels to a model, and how good that model is."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from typing import Any

from drivestyle.errors import UsageError
from drivestyle.features.catalogue import HABIT_NAMES, PAPER, TAG_FEATURES, needs_other_signals
from drivestyle.files import Place
from drivestyle.logs import Logs, Progress, ReadOptions, warn_of_unread
from drivestyle.roads import File, ReferenceInput, open_roads
from drivestyle.style.model import StyleModel
from drivestyle.style.model_file import check_replaceable
from drivestyle.training.corpus import Corpus, read_sample
from drivestyle.training.feature_sets import ChosenFeatures, FeaturesInput, read_chosen
from drivestyle.training.fit_behaviours import (
    BEHAVIOUR_LEARNERS,
    find_behaviour_learner,
    with_behaviours,
)
from drivestyle.training.fit_styles import fit_model
from drivestyle.training.labels.match import Labels
from drivestyle.training.labels.read import LabelsInput, Problems, read_label_rows
from drivestyle.training.learners import find_learner
from drivestyle.training.recipes import (
    CLUSTERS_CAVEAT,
    PAPER_RECIPE,
    find_recipe,
    labelled_by_clusters,
)
from drivestyle.training.rosters import check_shifts, with_roster
from drivestyle.training.targets import Examples, find_targets
from drivestyle.training.window_table import describe
from drivestyle.trip import Trip
from drivestyle.workers import Workers

__all__ = ["train"]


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
    roster: Any = None,
    time_zone: str | None = None,
    map: File | None = None,
    reference: ReferenceInput | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | PathLike[str] | None = None,
    date_order: str | None = None,
) -> StyleModel:
    """Learn your own styles and behaviours from a few labels. Other windows are unlabelled data.

    Parameters
    ----------
    logs : path, address, glob, Polars or pandas frame, Trip, or a list of these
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
        Your own style names, from gentlest to most aggressive. By default, any order that
        ``drivestyle label`` was given for this file.
    seed : int, default=0
        Draws the unlabelled trips, if there are more than 250 hours of them.
    roster, time_zone, map, reference, jobs, scheduler
        As in :func:`~drivestyle.analyze`.
    columns, units, rate_hz, dbc, date_order
        As in :func:`~drivestyle.read_trips`.

    Returns
    -------
    StyleModel

    Raises
    ------
    InputError
        Naming each row of the labels that cannot be used.
    """
    trainer = Trainer(labels, order, recipe, learner, behaviour_learner, read_chosen(features))
    if out is not None:
        check_replaceable(Place(out))
    options = ReadOptions(
        columns or {}, units or {}, rate_hz, dbc, date_order, roads=open_roads(map, reference)
    )
    options = with_roster(options, roster, time_zone)
    corpus = trainer.read(logs, options, Workers(jobs, scheduler), seed)
    warn_of_unread(corpus.skipped, corpus.failed)
    model, unused = trainer.fit(corpus)
    for warning in unused:
        warnings.warn(warning, stacklevel=2)
    if out is not None:
        model.save(out)
    return model


def read_for_labels(
    logs: Logs,
    options: ReadOptions,
    labels: LabelsInput | None,
    order: Sequence[str] | None,
    workers: Workers,
    seed: int = 0,
    progress: Progress | None = None,
    also: Collection[str] | None = None,
    attach: Callable[[Trip], Any] | None = None,
) -> Corpus:
    """Read every labelled trip, and all the others or, in a large fleet, a sample of them.

    With ``also``, the windows get those features and what the default learners need for these
    labels. Otherwise they get every feature, which takes longer and thrice the memory. What
    ``attach`` makes of each trip is kept too. A phone's sensors will do in place of a speed.
    """
    spared = set[str]()
    if also is not None:
        rows = [] if labels is None else read_label_rows(labels, Problems(labels))
        for_tags = () if any(row.tags is not None for row in rows) else TAG_FEATURES
        spared = {*HABIT_NAMES, *PAPER, *for_tags}.difference(also)

    def labelled_trips(corpus: Corpus) -> set[str]:
        spans = [] if labels is None else Labels.read(corpus, labels, order).spans
        return {span.trip.name for span in spans}

    options = replace(options, speed_optional=True)
    job = partial(describe, spared=spared, attach=attach)
    corpus = read_sample(logs, options, workers, labelled_trips, seed, progress, job)
    check_shifts(corpus.trips, options)
    return corpus


@dataclass(frozen=True)
class Trainer:
    """The choices of :func:`~drivestyle.train`. Raises ``UsageError`` if they clash."""

    labels: LabelsInput | None
    order: Sequence[str] | None = None
    recipe: str = "default"
    learner: str | None = None
    behaviour_learner: str | None = None
    features: ChosenFeatures = field(default_factory=ChosenFeatures)

    def __post_init__(self) -> None:
        recipe = find_recipe(self.recipe)
        if any(self.features) and recipe.name == PAPER_RECIPE.name:
            raise UsageError("The paper's recipe has its own six features. Drop it, or --features.")
        if self.learner in BEHAVIOUR_LEARNERS.keys() - recipe.learners.keys():
            raise UsageError(
                f'"{self.learner}" learns behaviours. Give it with --behaviour-learner.'
            )
        if self.learner:
            find_learner(self.learner, recipe.learners)
        if self.labels is None and recipe.name != PAPER_RECIPE.name:
            raise UsageError(
                "Training needs --labels FILE. `drivestyle label` helps you to write one, and "
                "`drivestyle analyze` needs none."
            )
        find_behaviour_learner(self.behaviour_learner)

    def read(
        self,
        logs: Logs,
        options: ReadOptions,
        workers: Workers,
        seed: int,
        progress: Progress | None = None,
    ) -> Corpus:
        """Read logs for learning, with the columns that chosen features need."""
        also = [*self.features.style, *self.features.behaviours]
        options = replace(options, other_signals=needs_other_signals(also))
        also += find_recipe(self.recipe).feature_sets[0]
        return read_for_labels(
            logs, options, self.labels, self.order, workers, seed, progress, also
        )

    def fit(self, corpus: Corpus) -> tuple[StyleModel, list[str]]:
        """The model, and a warning for each label that was of no use."""
        model, unused = self._fit(corpus)
        types = {trip.vehicle_type for trip in corpus.trips if trip.rows}
        facts: dict[str, Any] = {"vehicle_types": sorted(types, key=str)}
        if reference := corpus.trips[0].reference:
            facts["reference"] = reference
        return replace(model, training=model.training | facts), unused

    def _fit(self, corpus: Corpus) -> tuple[StyleModel, list[str]]:
        recipe, learner, features = find_recipe(self.recipe), self.learner, self.features
        if self.labels is None:
            clustered = labelled_by_clusters(Examples.unlabelled(corpus))
            return replace(fit_model(clustered, recipe, learner), summary=CLUSTERS_CAVEAT), []
        examples, tagged, unused = find_targets(corpus, self.labels, self.order)
        taught = (examples and features.style) or (tagged and features.behaviours)
        if any(features) and not taught:
            target = "style" if features.style else "behaviours"
            raise UsageError(
                f"--features were chosen for {target}, which these labels do not teach."
            )
        learnt = fit_model(examples, recipe, learner, features.style) if examples else None
        if tagged:
            name = self.behaviour_learner or (None if examples else learner)
            learnt = with_behaviours(learnt, tagged, name, features.behaviours)
        elif self.behaviour_learner:
            unused.append(
                f'"{self.behaviour_learner}" is not used: these labels teach no behaviours.'
            )
        assert learnt is not None
        return learnt, unused
