"""Searches and criteria compared on accuracy, time, and how well a subset carries over."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from drivestyle.experiments.selection.page import make_page
from drivestyle.experiments.selection.sets import built_in, read_set
from drivestyle.experiments.selection.study import run_study, summarise
from drivestyle.files import Place, publishing, write_csv


def reproduce(
    paths: Sequence[Path],
    out: Place,
    *,
    folds: int = 3,
    seconds: float = 20,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, pl.DataFrame]:
    """Run the comparison on ARFF files, or the built-in sets, and write its tables and page."""
    sets = [read_set(path, folds) for path in dict.fromkeys(paths)] or built_in(seed)
    with publishing(out, ".drivestyle-selection-study.json") as scratch:
        runs = run_study(sets, folds=folds, seconds=seconds, seed=seed, progress=progress)
        tables = {"runs": runs, **summarise(runs)}
        for name, table in tables.items():
            write_csv(table, scratch / f"{name}.csv")
        make_page(sets, tables, folds).write(scratch / "report.html")
    return tables
