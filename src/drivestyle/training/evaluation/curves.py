"""Learning curves: balanced accuracy against the number of labels, with intervals."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from sklearn import config_context

from drivestyle.errors import InputError
from drivestyle.features.catalogue import PAPER, TRAIT_NAMES
from drivestyle.logs import Progress
from drivestyle.training.evaluation.contenders import NO_LABELS, OURS, Contender, contenders
from drivestyle.training.evaluation.earlier_work import earlier_work
from drivestyle.training.evaluation.plan import ALL, SIZES, Plan, draws, one_row_a_window
from drivestyle.training.fit_styles import thinned, usable_features
from drivestyle.training.folds import (
    MAX_FOLDS,
    accuracy_interval,
    balanced_accuracy,
    groups_per_style,
)
from drivestyle.training.parallel import in_parallel
from drivestyle.training.targets import Examples
from drivestyle.trip import Floats, Indices

MIN_GROUPS_FOR_INTERVAL = 3
MAX_LOSS = 0.02
"""Labels are enough if they come so near the balanced accuracy of all."""
MIN_LEAD = 0.05
MAX_LABELLED_WINDOWS, MAX_OTHER_WINDOWS = 20_000, 10_000


@dataclass(frozen=True)
class Evaluation:
    """``curves`` has a row for each learner and number of labels; ``confusion`` their errors."""

    curves: pl.DataFrame
    confusion: pl.DataFrame
    unit: str
    groups: int
    repeats: int
    single_windows: bool
    notes: list[str]

    def advice(self) -> str:
        """How many labels are enough: the fewest beyond which the default gains next to nothing."""
        curve = self.curves.filter(learner=OURS)
        *steps, (_, full) = curve.select("labels_per_style", "balanced_accuracy").rows()
        chance = 1 / self.confusion["true"].n_unique()
        if full < chance + MIN_LEAD or (curve["low"][-1] or 1) <= chance:
            return (
                "These labels are not enough: the styles are not clearly told apart on held-out "
                f"{self.unit}s. Label more {self.unit}s, and check that the logs show the styles."
            )
        unlabelled = self.curves.filter(learner=NO_LABELS)["balanced_accuracy"]
        if len(unlabelled) and unlabelled[-1] >= full:
            return (
                f"These labels add nothing yet: with none, the built-in score reaches "
                f"{unlabelled[-1]:.2f}, and with all of them the default reaches {full:.2f}."
            )
        for at, (size, accuracy) in enumerate(steps):
            level = min(later for _, later in steps[at:]) >= full - MAX_LOSS
            # A level end of the curve shows only if there are many more labels than these.
            if level and (at < len(steps) - 1 or full >= 1 - MAX_LOSS):
                label = "labelled window" if self.single_windows else "label"
                enough = f"{label} a style is" if size == "1" else f"{label}s a style are"
                return (
                    f"{size} {enough} enough: that gives a balanced accuracy of {accuracy:.2f}, "
                    f"and all your labels give {full:.2f}."
                )
        gain = f" from {steps[0][1]:.2f} with one a style" if steps else ""
        return (
            f"More labels may help: the balanced accuracy has gone{gain} to {full:.2f} with all "
            "of yours, and has not been seen to level off."
        )

    def summary(self) -> str:
        """The outcome in a sentence."""
        ours = self.curves.filter(learner=OURS, labels_per_style=ALL).row(0, named=True)
        interval = "" if ours["low"] is None else " ({low:.2f} to {high:.2f})".format(**ours)
        return (
            f"With all your labels, the default's balanced accuracy on held-out {self.unit}s is "
            f"{ours['balanced_accuracy']:.2f}{interval}. Chance is "
            f"{1 / self.confusion['true'].n_unique():.2f}."
        )


def evaluate_examples(
    examples: Examples,
    *,
    learners: Sequence[str] = (),
    repeats: int = 2,
    seed: int = 0,
    single_windows: bool = False,
    quick: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Cross-validate every contender at each number of labels. Each label row counts once."""
    kinds = examples.only([*TRAIT_NAMES, *PAPER]).by_kind()
    phone, examples = max(kinds, key=lambda kind: kind[1].labelled.sum())
    plan = Plan.of(examples.take(thinned(examples, MAX_LABELLED_WINDOWS, MAX_OTHER_WINDOWS)))
    examples, rng = plan.examples, np.random.default_rng(seed)
    coarse = not (phone or usable_features(examples, PAPER))
    methods = contenders(examples.styles, learners, quick=quick, phone=phone, coarse=coarse)
    rounds = [found for _ in range(repeats) if (found := plan.splits(rng))]
    splits = [split for found in rounds for split in found]
    if not splits:
        raise InputError("Too few labels to evaluate: no split leaves every style to train on.")
    pools = (one_row_a_window(train) if single_windows else train for train, _ in splits)
    most = min(pool.rows_per_style().min() for pool in pools)
    sizes = [size for size in SIZES if size <= most]

    styles, weights = len(examples.styles), examples.weights()
    shape = (plan.groups.max() + 1, styles, styles)
    tallies: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(shape))
    refused: dict[tuple[str, str], str] = {}
    trials, calls = [], []
    # The earlier work takes most of the time, and no advice rests on it.
    repeated = {name: method for name, method in methods.items() if name not in earlier_work()}
    for at, (train, held) in enumerate(splits):
        test, fitted = examples.take(held), methods if at < len(rounds[0]) else repeated
        for size, drawn in draws(train, sizes, rng, single_windows=single_windows):
            trials.append((size, held))
            calls.append(partial(_predictions, fitted, drawn, test))
    outcomes = in_parallel(calls, progress, jobs)
    for (size, held), outcome in zip(trials, outcomes, strict=True):
        for name, predicted in outcome.items():
            if isinstance(predicted, str):
                refused[name, size] = predicted
            else:
                cells = plan.groups[held], examples.style[held], predicted
                np.add.at(tallies[name, size], cells, weights[held])

    scarce = int(groups_per_style(examples, plan.groups).min()) < MIN_GROUPS_FOR_INTERVAL
    keys = [(n, s) for n in methods for s in (*map(str, sizes), ALL) if (n, s) not in refused]
    notes = plan.notes + _limits(plan, int(most), scarce, phone or NO_LABELS in methods)
    if coarse:
        notes.append(
            "The paper's learners and the earlier work need finer logs, so they are left out."
        )
    if len(kinds) > 1:
        notes.append(f"Only the logs {'without' if phone else 'with'} a speed are evaluated.")
    notes += [
        f"{name} cannot be fitted with {size} a style: {why}"
        for (name, size), why in refused.items()
    ]
    return Evaluation(
        curves=_curves({key: tallies[key] for key in keys}, with_intervals=not scarce),
        confusion=_confusion({key: tallies[key] for key in keys}, examples.styles),
        unit=plan.unit,
        groups=len(np.unique(plan.groups[examples.labelled])),
        repeats=repeats,
        single_windows=single_windows,
        notes=notes,
    )


def _predictions(
    methods: dict[str, Contender], train: Examples, test: Examples
) -> dict[str, Indices | str]:
    """Each method's styles for the test windows, or why it cannot be fitted."""
    found: dict[str, Indices | str] = {}
    with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=True):
        for name, method in methods.items():
            try:
                found[name] = method(train, test).astype(np.min_scalar_type(len(train.styles)))
            except ValueError as error:
                found[name] = str(error).partition("\n")[0]
    return found


def _limits(plan: Plan, most: int, scarce: bool, has_no_label_scorer: bool) -> list[str]:
    notes = []
    if most < SIZES[-1]:
        notes.append(
            f"With {plan.unit}s held out, the rarest style keeps {most} "
            f"{'label' if most == 1 else 'labels'}, so the curves cannot say what more would give."
        )
    if scarce:
        notes.append(
            f"A style is labelled for under {MIN_GROUPS_FOR_INTERVAL} {plan.unit}s, so no "
            "interval can be estimated. Differences between learners may be chance."
        )
    if not has_no_label_scorer:
        notes.append(
            "The no-label scorer knows only cautious, normal and aggressive, so it is left out."
        )
    return notes


def _curves(tallies: dict[tuple[str, str], Floats], *, with_intervals: bool) -> pl.DataFrame:
    rows = [
        (
            *key,
            float(balanced_accuracy(tally.sum(axis=0))),
            *(accuracy_interval(tally, MAX_FOLDS) if with_intervals else (None, None)),
        )
        for key, tally in tallies.items()
    ]
    figures = dict.fromkeys(("balanced_accuracy", "low", "high"), pl.Float64)
    schema = {"learner": pl.String, "labels_per_style": pl.String, **figures}
    return pl.DataFrame(rows, schema, orient="row").with_columns(pl.col(pl.Float64).round(4))


def _confusion(tallies: dict[tuple[str, str], Floats], styles: Sequence[str]) -> pl.DataFrame:
    rows = [
        (*key, true, predicted, round(share, 4))
        for key, tally in tallies.items()
        for true, counts in zip(styles, tally.sum(axis=0), strict=True)
        for predicted, share in zip(styles, counts / max(counts.sum(), 1e-12), strict=True)
    ]
    return pl.DataFrame(
        rows, ["learner", "labels_per_style", "true", "predicted", "share"], orient="row"
    )
