"""A plain table, with a target column and perhaps a group column, as a task for selection."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle.errors import InputError, LogError, UsageError
from drivestyle.logs.vocabulary import meaning
from drivestyle.tables.cells import PLACEHOLDERS, as_numbers
from drivestyle.tables.names import owner_key
from drivestyle.tables.sheet import read_sheet
from drivestyle.training.folds import deal
from drivestyle.training.labels.read import MAX_STYLES
from drivestyle.training.selection.leaks import why_no_feature
from drivestyle.training.selection.task import (
    EXCLUDED,
    FOLDS,
    MAX_ROWS,
    SelectionTask,
    blocks,
    named,
)
from drivestyle.training.targets import evenly_spaced
from drivestyle.trip import Indices

MIN_ROWS = 20
MAX_BYTES = 100_000_000


def table_task(
    path: Path,
    target: str,
    group: str | None = None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> SelectionTask:
    """Read a CSV, workbook or Parquet file. With no group or driver, rows are in time order."""
    cells = _read(path, target, group)
    if patterns := [name for name in cells.columns if re.fullmatch(r"\*|\^.*\$", name)]:
        raise InputError(f'{path}: a column cannot be named "{patterns[0]}". Rename it.')
    (target,) = named("--target", [target], cells.columns)
    group = named("--group", [group], cells.columns)[0] if group else None
    if group == target:
        raise UsageError("--group and --target name the same column.")
    include = named("--include", include, cells.columns)
    left_out = dict.fromkeys(named("--exclude", exclude, cells.columns), EXCLUDED)

    classes, notes = _classes(cells[target], path)
    if not group and (group := _driver_column(cells.drop(target, *include))):
        notes.append(f'No --group was given, so the drivers in "{group}" are held out.')
    cells, y = cells.filter(classes.is_not_null()), _codes(classes.drop_nulls())
    groups = _groups(cells[group], path) if group else np.zeros(len(y), np.intp)
    features = []
    for name in cells.columns:
        if name not in (target, group, *left_out):
            values = _values(cells[name], path)
            if name not in include and (cause := why_no_feature(values, y, groups)):
                left_out[name] = cause
            else:
                features.append(values)

    unit = group or "block"
    if not groups.any():
        groups, unit = _time_blocks(y), "block"
        notes.append(_how_cut(y, group))
    folds = _dealt(groups, y)
    notes += [
        f'Class "{name}" lies in one fold, so it cannot be recognised with that one held out.'
        for code, name in enumerate(classes.drop_nulls().unique().sort())
        if np.ptp(folds[y == code]) == 0
    ]
    if not features:
        causes = "; ".join(f"{name}: {cause}" for name, cause in left_out.items())
        raise InputError(f"{path} has no column that could be a feature. {causes}".strip())
    kept = _sample(y)
    return SelectionTask(
        target,
        pl.DataFrame(features)[kept],
        y[kept],
        groups[kept],
        folds[kept],
        unit,
        {},
        left_out,
        notes,
    )


def _read(path: Path, target: str, group: str | None) -> pl.DataFrame:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give one table, or logs with --labels FILE.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES / 1e6:g} MB. Give a sample of its rows.")
    try:
        is_parquet = path.suffix.lower() in (".parquet", ".pq")
        source = pl.read_parquet(path, glob=False) if is_parquet else path
        sheet = read_sheet(source, [target, *filter(None, [group])])
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path} is not a Parquet table of numbers and text.") from error
    return sheet.drop("row").rename({"row_": "row"}, strict=False)


def _categories(cells: pl.Series) -> pl.Series:
    """Text without its case, and a spreadsheet's 1.0 as 1. Among classes, "none" is one."""
    text = cells.str.normalize("NFKC").str.to_lowercase().str.replace(r"(\pL)\.$", "$1")
    text = text.str.replace(r"^(-?\d+)[.,]0+$", "$1")
    return text.replace(list(set(PLACEHOLDERS) - {"none"}), None)


def _codes(names: pl.Series) -> Indices:
    return names.rank("dense").to_numpy().astype(np.intp) - 1


def _classes(cells: pl.Series, path: Path) -> tuple[pl.Series, list[str]]:
    """Each row's class, and a note on those that are too rare to test, such as typing slips."""
    classes = _categories(cells)
    names = classes.drop_nulls()
    counts = dict(names.rename("class").value_counts().rows())
    rare = sorted(name for name, count in counts.items() if count < FOLDS)
    if len(counts) > MAX_STYLES or len(counts) - len(rare) < 2 or len(names) < MIN_ROWS:
        raise InputError(
            f'{path}: column "{cells.name}" has {names.n_unique():,} different values in '
            f"{len(names):,} rows. A target needs 2 to {MAX_STYLES} classes of {FOLDS} "
            f"rows or more, and {MIN_ROWS} rows in all."
        )
    note = f"Classes with under {FOLDS} rows are left out: {', '.join(rare)}."
    return (classes.replace(rare, None), [note]) if rare else (classes, [])


def _driver_column(cells: pl.DataFrame) -> str | None:
    """A driver who is in both training and test is recognised, and flatters every feature."""
    for column in cells:
        known = meaning(column.name)
        if known and known.signal == "driver" and column.drop_nulls().n_unique() > 1:
            return column.name
    return None


def _groups(cells: pl.Series, path: Path) -> Indices:
    if blank := cells.null_count():
        raise InputError(f'{path}: column "{cells.name}" is blank in {blank:,} rows. Fill it in.')
    return _codes(cells.replace({name: owner_key(name) for name in cells.unique()}))


def _values(cells: pl.Series, path: Path) -> pl.Series:
    """Numbers if most of the cells are; categories if not."""
    words = _categories(cells)
    if (words.str.contains(r"^[-+−]?[\d.,\s'’]*\d(e[-+]?\d+)?$").sum() or 0) <= words.count() / 2:
        return words
    try:
        return pl.Series(cells.name, as_numbers(cells, f'column "{cells.name}"'))
    except LogError as error:
        if words.str.contains(r"\d\.\d+\.\d").any():  # dates, or versions
            return words
        raise InputError(f"{path}: {error}") from error


def _sorted_by_class(y: Indices) -> bool:
    return bool(np.count_nonzero(np.diff(y)) <= y.max())


def _time_blocks(y: Indices) -> Indices:
    return blocks(y if _sorted_by_class(y) else np.zeros_like(y), FOLDS)


def _how_cut(y: Indices, group: str | None) -> str:
    why = f'Column "{group}" has one value' if group else "No --group was given"
    if _sorted_by_class(y):
        return (
            f"{why}, and each class is one run of rows, so blocks of each run are held out. "
            "Anything that drifts with time will then look useful."
        )
    return f"{why}, so the rows are taken to be in time order, and blocks of them are held out."


def _dealt(groups: Indices, y: Indices) -> Indices:
    """Folds of whole groups, dealt out in the order of their commonest class."""
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    return deal(np.argsort(counts.argmax(axis=1), kind="stable"), groups, FOLDS)


def _sample(y: Indices) -> Indices:
    """Evenly spaced rows of each class, in their order."""
    quota = MAX_ROWS // (int(y.max()) + 1) if len(y) > MAX_ROWS else len(y)
    own = (np.flatnonzero(y == code) for code in range(y.max() + 1))
    return np.sort(np.concatenate([evenly_spaced(rows, quota) for rows in own]))
