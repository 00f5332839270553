"""Labelled logs as a task for selection."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.features.catalogue import HABIT_NAMES, PAPER, POOLED, signal_of
from drivestyle.features.statistics import COLUMN, source_of
from drivestyle.training.corpus import Corpus
from drivestyle.training.evaluation.plan import Plan
from drivestyle.training.feature_sets import BEHAVIOURS, STYLE, target_key
from drivestyle.training.fit_behaviours import usable_for_behaviours
from drivestyle.training.fit_styles import thinned, usable_features
from drivestyle.training.folds import NOT_DRIVERS, behaviour_folds, behaviour_groups
from drivestyle.training.selection.leaks import moves_one_way, repeats_target
from drivestyle.training.selection.task import EXCLUDED, MAX_ROWS, SelectionTask, named
from drivestyle.training.targets import Examples, Tagged, Targets
from drivestyle.trip import MAX_FINE_STEP_S, Floats, Indices

TINY = 1e-9
COARSE = f"they need a speed every {MAX_FINE_STEP_S:g} s, which labelled driving lacks"
PATCHY = "too much of the labelled driving of some class lacks it, so it would tell loggers apart"


class _Rows(NamedTuple):
    features: dict[str, Floats]
    y: np.ndarray
    groups: Indices
    folds: Indices
    unit: str
    notes: list[str]


def window_task(
    corpus: Corpus, targets: Targets, target: str | None = None, exclude: Sequence[str] = ()
) -> SelectionTask:
    """Every window feature as a candidate, for the styles or, if there are none, the behaviours."""
    target = target_key(target or (STYLE if targets.examples else BEHAVIOURS))
    # The paper's six are among the statistics, at a bandwidth that does not depend on the logger.
    # The built-in score draws on every signal, so it could not say which are needed.
    # The habits of older models say what the traits say.
    passed_over = {*PAPER, *POOLED, *HABIT_NAMES}
    signals = {name: signal_of(name) for name in corpus.features() if name not in passed_over}
    plain = {
        signal: source_of(name).removeprefix(COLUMN) if name.startswith(COLUMN) else signal
        for name, signal in signals.items()
    }
    excluded = named("--exclude", exclude, [*signals, *plain.values()])
    names = [
        n for n, signal in signals.items() if n not in excluded and plain[signal] not in excluded
    ]
    if target == STYLE and targets.examples:
        rows = _style_rows(targets.examples, names)
    elif target == BEHAVIOURS and targets.tagged:
        rows = _tag_rows(targets.tagged, names)
    else:
        raise UsageError(
            f'These labels do not teach "{target}". With --labels, --target is style or behaviours.'
        )

    left_out = corpus.left_out | dict.fromkeys(excluded, EXCLUDED)
    kept = {n: v for n, v in rows.features.items() if np.nanmax(v) - np.nanmin(v) > TINY}
    giveaways = _giveaways(corpus, rows)
    left_out |= giveaways
    kept = {name: values for name, values in kept.items() if signals[name] not in giveaways}
    used = {signals[name] for name in kept}
    for name in names:
        if name not in kept and signals[name] not in giveaways:
            if signals[name] == "speed" and name not in rows.features and source_of(name):
                left_out["statistics of the speed"] = COARSE
                continue
            cause = "it never changes" if name in rows.features else PATCHY
            left_out[name if signals[name] in used else signals[name]] = cause
    return SelectionTask(
        target,
        pl.DataFrame(kept),
        rows.y,
        rows.groups,
        rows.folds,
        rows.unit,
        {name: signals[name] for name in kept},
        left_out,
        rows.notes,
    )


def _giveaways(corpus: Corpus, rows: _Rows) -> dict[str, str]:
    """Columns that only the trips and the labels show to be identifiers or labels."""
    found = {}
    for signal in dict.fromkeys(source_of(n) for n in rows.features if n.startswith(COLUMN)):
        low, high = f"{signal}:min", f"{signal}:max"
        swings = corpus.windows.group_by("trip").agg(swing=pl.max(high) - pl.min(low))["swing"]
        if not (swings > TINY).any():
            found[signal_of(low)] = "it is fixed in each trip, as an identifier or a label is"
        elif moves_one_way(_steps(corpus, f"{signal}:mean")):
            found[signal_of(low)] = "it only moves one way, as a counter or a countdown does"
        elif {low, high} <= rows.features.keys():
            steady = rows.features[high] - rows.features[low] < TINY
            values = pl.Series(rows.features[low][steady]).round(6)
            targets = rows.y.reshape(len(steady), -1)[steady].T
            if steady.mean() > 0.5 and any(repeats_target(values, y) for y in targets):
                found[signal_of(low)] = "it is a label under other names"
    return found


def _steps(corpus: Corpus, feature: str) -> Floats:
    steps = corpus.windows.select(pl.col(feature).diff().over("trip")).to_series()
    return steps.filter(steps.abs() > TINY).to_numpy()


def _style_rows(examples: Examples, names: Sequence[str]) -> _Rows:
    plan = Plan.of(examples.only(usable_features(examples, names)))
    folds = plan.folds(np.random.default_rng(0))
    kept = thinned(plan.examples, MAX_ROWS, 0)
    rows = plan.examples.take(kept)
    return _Rows(rows.features, rows.style, plan.groups[kept], folds[kept], plan.unit, plan.notes)


def _tag_rows(tagged: Tagged, names: Sequence[str]) -> _Rows:
    tagged = tagged.only(usable_for_behaviours(tagged, names)).thinned(MAX_ROWS)
    groups, unit = behaviour_groups(tagged)
    folds = np.argmax([held for _, held in behaviour_folds(tagged, groups)], axis=0)
    notes = [NOT_DRIVERS[unit]] if unit in NOT_DRIVERS else []
    y = tagged.has.astype(int)
    return _Rows(tagged.features, y if y.shape[1] > 1 else y[:, 0], groups, folds, unit, notes)
