"""The paper's protocol, and a split by driver beside it.

The paper counts 600 samples, so a sample here is a recording: the mean of its windows' six
features. They are standardised, and K-means runs on their principal components.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from scipy import stats

from drivestyle.features.catalogue import PAPER
from drivestyle.logs import Progress, ReadOptions
from drivestyle.simulate import simulate_study
from drivestyle.style.classifier import stack
from drivestyle.style.verdicts import STYLES
from drivestyle.training.corpus import read_corpus
from drivestyle.training.evaluation.contenders import predicted_styles
from drivestyle.training.evaluation.plan import draw_labels
from drivestyle.training.fit_styles import fit_classifier, fit_model
from drivestyle.training.folds import assign_folds, balanced_accuracy, confusion
from drivestyle.training.parallel import in_parallel
from drivestyle.training.recipes import (
    DEFAULT_RECIPE,
    PAPER_RECIPE,
    cluster_styles,
    principal_components,
)
from drivestyle.training.targets import Examples, place_labels
from drivestyle.trip import Flags, Indices

PERCENTS = (10, 20, 30, 40, 50, 55, 60)
LEARNERS = {"SVM": "svm", "iMLCU": "imlcu"}
PAPER_SPLIT, DRIVER_SPLIT = "paper", "by driver"
KMEANS, TRUE = "K-means", "true styles"
UNLABELLED_SHARE, TEST_SHARE = 0.5, 0.3
DRIVER_FOLDS = 3
Trial = Callable[[], list[dict]]
PUBLISHED = {("iMLCU", 10): 0.8104, ("SVM", 50): 0.7916} | {
    ("iMLCU", percent): 0.87 for percent in PERCENTS if percent >= 40
}


@dataclass(frozen=True)
class Results:
    """PCA, K-means against the true styles, the paper's curves, and our default beside them."""

    components: pl.DataFrame
    clusters: pl.DataFrame
    accuracy: pl.DataFrame
    comparison: pl.DataFrame
    recordings: int
    repeats: int


def run_study(
    *,
    drivers: int = 20,
    runs: int = 10,
    repeats: int = 10,
    seed: int = 0,
    progress: Progress | None = None,
) -> Results:
    """Simulate the study and run every learner on it."""
    study = simulate_study(drivers=drivers, runs=runs, seed=seed)
    windows, _ = place_labels(read_corpus(study.logs, ReadOptions()), study.labels)
    recordings = _recordings(windows)
    features = stack(recordings.features, PAPER, len(recordings))
    clustered = cluster_styles(features, seed)
    rng = np.random.default_rng(seed)
    trials: list[Trial] = []
    for _ in range(repeats):
        trials += [*_curves(recordings, clustered, rng), _comparison(windows, recordings, rng)]
    rows = [row for some in in_parallel(trials, progress) for row in some]
    curves = [row for row in rows if "split" in row]
    compared = [row for row in rows if "judges" in row]

    shares, loadings = principal_components(features)
    counts = confusion(recordings.style, clustered, np.ones(len(clustered)), len(STYLES)).astype(
        int
    )
    accuracy = _summarised(
        pl.DataFrame(curves), ["split", "trained_on", "learner", "percent_labelled"]
    )
    published = [
        PUBLISHED.get((learner, percent)) if (split, target) == (PAPER_SPLIT, KMEANS) else None
        for split, target, learner, percent, *_ in accuracy.iter_rows()
    ]
    return Results(
        components=pl.DataFrame(
            {
                "component": range(1, len(shares) + 1),
                "variance": shares,
                "cumulative": shares.cumsum(),
            }
            | dict(zip(PAPER, loadings, strict=True))
        ),
        clusters=pl.DataFrame(
            {"true style": STYLES}
            | {f"cluster {s}": c for s, c in zip(STYLES, counts.T, strict=True)}
        ),
        accuracy=accuracy.with_columns(published=pl.Series(published, dtype=pl.Float64)),
        comparison=_summarised(pl.DataFrame(compared), ["learner", "judges"]),
        recordings=len(recordings),
        repeats=repeats,
    )


def _recordings(windows: Examples) -> Examples:
    """One example a recording, in the order of the trips' codes."""
    first = np.unique(windows.trip, return_index=True)[1]
    count = np.bincount(windows.trip)
    means = {name: np.bincount(windows.trip, windows.features[name]) / count for name in PAPER}
    return replace(windows.take(first), features=means)


def _held_out_drivers(recordings: Examples, rng: np.random.Generator) -> Flags:
    return assign_folds(recordings, recordings.driver, DRIVER_FOLDS, rng) == 0


def _labelled(examples: Examples, percent: int, rng: np.random.Generator) -> Examples:
    counts = np.maximum(np.rint(examples.rows_per_style() * percent / 100), 1).astype(np.intp)
    return draw_labels(examples, counts, rng)


def _paper_split(
    samples: Examples, percent: int, rng: np.random.Generator
) -> tuple[Examples, Indices]:
    """Half the samples are unlabelled, or all that the labels leave. 30% of those are tested."""
    train = _labelled(samples, percent, rng)
    free = rng.permutation(np.flatnonzero(~train.labelled))[: int(UNLABELLED_SHARE * len(samples))]
    test = free[: max(1, int(TEST_SHARE * len(free)))]
    return train.take(np.concatenate([np.flatnonzero(train.labelled), free])), test


def _curves(recordings: Examples, clustered: Indices, rng: np.random.Generator) -> Iterator[Trial]:
    held = _held_out_drivers(recordings, rng)
    targets = {KMEANS: replace(recordings, style=clustered), TRUE: recordings}
    for split, (target, samples), percent in product(
        (PAPER_SPLIT, DRIVER_SPLIT), targets.items(), PERCENTS
    ):
        if split == PAPER_SPLIT:
            train, test = _paper_split(samples, percent, rng)
        else:
            train, test = _labelled(samples.take(~held), percent, rng), np.flatnonzero(held)
        if train.rows_per_style().all():
            point = {"split": split, "trained_on": target, "percent_labelled": percent}
            truths = {"agrees_kmeans": clustered[test], "agrees_true": recordings.style[test]}
            yield partial(_point, point, train, samples.take(test), truths)


def _point(point: dict, train: Examples, test: Examples, truths: dict[str, Indices]) -> list[dict]:
    rows = []
    for name, learner in LEARNERS.items():
        with warnings.catch_warnings(action="ignore"):
            model = fit_model(train, PAPER_RECIPE, learner)
            predicted = predicted_styles(model, test)
            settings, began = model.training["settings"], time.perf_counter()
            fit_classifier(train, PAPER, PAPER_RECIPE, PAPER_RECIPE.learners[learner], settings)
        row = point | {"learner": name, "training_ms": 1000 * (time.perf_counter() - began)}
        rows.append(row | {key: float((predicted == y).mean()) for key, y in truths.items()})
    return rows


def _comparison(windows: Examples, recordings: Examples, rng: np.random.Generator) -> Trial:
    """True styles, held-out drivers, and the same 10% of the other recordings labelled for all."""
    held = _held_out_drivers(recordings, rng)
    chosen = _labelled(recordings.take(~held), PERCENTS[0], rng)
    return partial(_errors, windows, recordings, held, chosen.row[chosen.labelled])


def _errors(windows: Examples, recordings: Examples, held: Flags, rows: Indices) -> list[dict]:
    errors = []
    methods = [
        ("default", DEFAULT_RECIPE, None),
        *((f"paper {n}", PAPER_RECIPE, key) for n, key in LEARNERS.items()),
    ]
    for judges, examples in ("windows", windows), ("recordings", recordings):
        train, test = examples.take(~held[examples.trip]), examples.take(held[examples.trip])
        train = train.keep_labels(np.isin(train.row, rows))
        for name, recipe, learner in methods if judges == "windows" else methods[1:]:
            with warnings.catch_warnings(action="ignore"):
                predicted = predicted_styles(fit_model(train, recipe, learner), test)
            matrix = confusion(test.style, predicted, test.weights(), len(STYLES))
            error = 1 - float(balanced_accuracy(matrix))
            errors.append({"learner": name, "judges": judges, "error": error})
    return errors


def _summarised(rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """The mean of each figure over the repeats, and the half-width of its 95% interval."""
    figures = pl.exclude(keys)
    table = rows.group_by(keys, maintain_order=True).agg(
        figures.mean(),
        (figures.std() / pl.len().sqrt()).name.suffix("_plus_minus"),
        repeats=pl.len(),
    )
    factor = stats.t.ppf(0.975, np.maximum(table["repeats"].to_numpy(), 2) - 1)
    table = table.with_columns(pl.col("^.*_plus_minus$") * pl.Series(factor)).drop("repeats")
    return table.select(*keys, *sorted(table.columns[len(keys) :])).with_columns(
        pl.col(pl.Float64).round(4)
    )
