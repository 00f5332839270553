"""Every criterion under one search, and every search under two criteria."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from drivestyle.errors import InputError
from drivestyle.experiments.selection.sets import TableSet
from drivestyle.learn.selection import CLASSIFIERS, NestedValidation, SubsetSelector
from drivestyle.training.parallel import in_parallel

CRITERIA = {
    "distance": ("euclidean", "sqeuclidean", "seuclidean", "chebyshev", "mahalanobis", "relieff"),
    "information": ("information_gain", "symmetric_uncertainty", "mrmr"),
    "correlation": ("cfs", "cfs_pearson"),
    "consistency": ("consistency",),
    "wrapper": CLASSIFIERS,
}
SEARCHES = {
    "complete": ("exhaustive", "breadth_first", "branch_and_bound"),
    "heuristic": (
        "ranking",
        "forward",
        "backward",
        "floating_forward",
        "floating_backward",
        "best_first",
    ),
    "random": ("las_vegas", "annealing", "genetic"),
}
DRAWS = 400


def _plan() -> list[dict[str, str]]:
    criteria = [
        {"part": "criteria", "family": family, "search": "best_first", "criterion": name}
        for family, names in CRITERIA.items()
        for name in names
    ]
    searches = [
        {"part": "searches", "family": family, "search": name, "criterion": criterion}
        for criterion in ("consistency", "cfs")
        for family, names in SEARCHES.items()
        for name in names
        if criterion == "consistency" or name not in ("breadth_first", "branch_and_bound")
    ]
    return criteria + searches


def run_study(
    sets: list[TableSet],
    *,
    folds: int,
    seconds: float,
    seed: int,
    progress: Callable[[int, int], None],
) -> pl.DataFrame:
    """One row for each set and method, with each classifier's held-out balanced accuracy."""
    cv = StratifiedKFold(folds, shuffle=True, random_state=seed)
    calls = [partial(_rows, *trial, cv, seconds, seed) for trial in product(sets, _plan())]
    rows = [row for some in in_parallel(calls, progress) for row in some]
    return pl.DataFrame(rows, infer_schema_length=None).select(*rows[1]).fill_nan(None)


def _rows(
    table: TableSet, method: dict[str, str], cv: StratifiedKFold, seconds: float, seed: int
) -> list[dict[str, Any]]:
    """A method's row. Before a set's first comes the row for all features."""
    rows = []
    try:
        with warnings.catch_warnings(action="ignore"):  # empty or cut short: both are columns
            outer = NestedValidation(table.X, table.y, cv=cv, categorical_features=table.nominal)
            if method == _plan()[0]:
                full = {name: outer.score(name).score for name in CLASSIFIERS}
                size = float(table.X.shape[1])
                rows.append({"set": table.name, "part": "all", "size": size, **full})
            selector = _selector(table, method, seconds, seed)
            return [*rows, {"set": table.name, **method, **_measure(outer, selector)}]
    except ValueError as error:
        raise InputError(f"{table.name}: {error}") from error


def _selector(table: TableSet, method: dict[str, str], seconds: float, seed: int) -> SubsetSelector:
    # A distance between classes grows with every feature, so it has to be told a size.
    sized = method["family"] == "distance" and method["criterion"] != "relieff"
    return SubsetSelector(
        method["search"],
        method["criterion"],
        n_features=max(1, table.X.shape[1] // 2) if sized else None,
        cv=StratifiedKFold(3, shuffle=True, random_state=seed),
        max_evaluations=DRAWS if method["family"] == "random" else None,
        max_time=seconds,
        categorical_features=table.nominal,
        random_state=seed,
        verbose=False,
    )


def _measure(outer: NestedValidation, selector: SubsetSelector) -> dict[str, Any]:
    report = outer.validate(selector, CLASSIFIERS[0])
    fitted, selected = report.selectors, report.selected
    return {
        "size": selected.size,
        "stability": selected.stability,
        "seconds": report.seconds,
        "subsets": np.mean([one.n_evaluations_ for one in fitted]),
        "criterion_score": np.mean([one.score_ for one in fitted]),
        "out_of_time": sum(one.stop_reason_ == "max_time" for one in fitted),
        **{name: outer.score(name, selected.supports).score for name in CLASSIFIERS},
    }


def summarise(runs: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Means over the sets. ``accuracy`` is also a mean over the classifiers."""
    runs = runs.with_columns(accuracy=pl.mean_horizontal(CLASSIFIERS))
    full, criteria, searches = (runs.filter(part=p) for p in ("all", "criteria", "searches"))
    milliseconds = (1000 * pl.col("seconds").mean()).alias("milliseconds")
    usual = [pl.col("accuracy", "size", "stability").mean(), milliseconds]
    late = pl.col("out_of_time").sum()

    def means(table: pl.DataFrame, keys: list[str], *columns: pl.Expr) -> pl.DataFrame:
        return table.group_by(keys, maintain_order=True).agg(*columns)

    named = ["family", "criterion"]
    everything = full.with_columns(family=pl.lit("none"), criterion=pl.lit("all features"))
    beside_all = pl.concat([everything, criteria])
    gains = criteria.join(full, on="set", suffix="_all", maintain_order="left")
    points = [(pl.col(c) - pl.col(f"{c}_all")).mean() * 100 for c in CLASSIFIERS]
    score = pl.col("criterion_score")
    best = score >= score.max().over("set", "criterion") - 1e-5
    return {
        "criteria": means(beside_all, named, *usual, late),
        "by_set": beside_all.pivot("set", index="criterion", values="accuracy"),
        "carry_over": means(gains, named, *points),
        "searches": means(
            searches.with_columns(sets_at_best=best),
            ["criterion", "family", "search"],
            *usual,
            pl.col("subsets").mean().round().cast(int),
            pl.col("sets_at_best").sum(),
            late,
        ),
    }
