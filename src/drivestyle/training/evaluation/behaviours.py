"""How well behaviours are learnt, on held-out drivers, beside always giving the commonest tags."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from drivestyle.errors import InputError
from drivestyle.learn.metrics import all_metrics
from drivestyle.logs import Progress
from drivestyle.report.page import Page
from drivestyle.style.model import tag_scores
from drivestyle.training.fit_behaviours import (
    DEFAULT_BEHAVIOUR_LEARNER,
    find_behaviour_learner,
    fit_tagger,
    usable_for_behaviours,
)
from drivestyle.training.folds import (
    NOT_DRIVERS,
    behaviour_folds,
    behaviour_groups,
    precision_recall_f1,
)
from drivestyle.training.targets import ALWAYS_TAGGED, Tagged
from drivestyle.training.wording import in_words
from drivestyle.trip import Flags, Floats

OURS, COMMONEST = "default", "commonest tags"


@dataclass(frozen=True)
class BehaviourEvaluation:
    """``metrics`` has a row a learner; ``by_tag`` a row for each learner and tag."""

    metrics: pl.DataFrame
    by_tag: pl.DataFrame
    unit: str
    groups: int
    windows: int
    notes: list[str]

    def add_to(self, page: Page) -> None:
        """Write a section of the evaluation's page."""
        page.heading("Behaviours")
        page.text(
            f"{self.windows:,} labelled windows, each judged with its {self.unit} left out of "
            f"training ({self.groups} {self.unit}s). Higher is better for average precision and "
            "mean F1, and lower for the rest. The four measures of ranking leave out windows "
            "with no tag; Hamming loss and F1 count them."
        )
        for note in self.notes:
            page.text(note)
        page.table(in_words(self.metrics))
        page.heading("Each behaviour, by the default learner")
        page.table(in_words(self.by_tag.filter(learner=OURS).drop("learner")), digits=2)


def evaluate_behaviours(
    tagged: Tagged,
    *,
    learners: Sequence[str] = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> BehaviourEvaluation:
    """Cross-validate the default and the named learners. Measures pool the windows of all folds."""
    methods = {OURS: find_behaviour_learner(DEFAULT_BEHAVIOUR_LEARNER)}
    methods |= {name: find_behaviour_learner(name) for name in learners}
    total = int(tagged.labelled.sum())
    tagged, names = max(tagged.by_kind(), key=lambda kind: kind[0].labelled.sum())
    groups, unit = behaviour_groups(tagged)
    folds = list(behaviour_folds(tagged, groups, seed))
    scores = {name: np.full(tagged.has.shape, np.nan) for name in (*methods, COMMONEST)}
    for number, (rest, held) in enumerate(folds):
        train = tagged.take(rest)
        scores[COMMONEST][held] = train.has[train.labelled].mean(axis=0) - 0.5
        for name, method in methods.items():
            if train.varies().any():
                with warnings.catch_warnings(action="ignore"):
                    tagger = fit_tagger(train, usable_for_behaviours(train, names), method)
                scores[name][held] = tag_scores([tagger], tagged.features, held).scores[held]
            else:
                scores[name][held] = scores[COMMONEST][held]
        if progress:
            progress(number + 1, len(folds))

    judged = np.isfinite(scores[OURS][:, 0])
    if not judged.any():
        raise InputError("No held-out window has the signals that the others were learnt from.")
    notes = _notes(tagged, groups, unit, total - int(judged.sum()))
    metrics, by_tag = _tables(tagged.has[judged], {n: s[judged] for n, s in scores.items()}, tagged)
    count = len(np.unique(groups[judged]))
    return BehaviourEvaluation(metrics, by_tag, unit, count, int(judged.sum()), notes)


def _notes(tagged: Tagged, groups: np.ndarray, unit: str, unjudged: int) -> list[str]:
    notes = [NOT_DRIVERS[unit]] if unit in NOT_DRIVERS else []
    notes += [
        f'"{tag}" is labelled for one {unit} only, so it cannot be found with that one held out.'
        for tag, has in zip(tagged.tags, tagged.has.T, strict=True)
        if len(np.unique(groups[has])) < 2
    ]
    if unjudged:
        notes.append(
            f"{unjudged:,} labelled windows lack signals that most have, and are left out."
        )
    return notes + ([ALWAYS_TAGGED] if tagged.always_tagged else [])


def _tables(
    truth: Flags, scores: dict[str, Floats], tagged: Tagged
) -> tuple[pl.DataFrame, pl.DataFrame]:
    metrics, by_tag = [], []
    for name, found in scores.items():
        precision, recall, f1 = precision_recall_f1(truth, found > 0)
        metrics.append(
            {"learner": name, **all_metrics(truth, found > 0, found), "mean_f1": f1.mean()}
        )
        figures = {"windows": truth.sum(axis=0), "precision": precision, "recall": recall, "f1": f1}
        table = pl.DataFrame({"behaviour": tagged.tags, **figures})
        by_tag.append(table.select(pl.lit(name).alias("learner"), pl.all()))
    rounded = pl.col(pl.Float64).fill_nan(None).round(4)
    return pl.DataFrame(metrics).with_columns(rounded), pl.concat(by_tag).with_columns(rounded)
