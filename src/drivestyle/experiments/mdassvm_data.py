"""The data of the MDASSVM paper, and its ways to split them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivestyle.errors import InputError, LogError
from drivestyle.tables.cells import as_numbers
from drivestyle.tables.sheet import read_sheet

LABELLED_PER_CLASS = {"liver": 40, "ionosphere": 20, "wine": 20, "diabetes": 20}
TESTED_PER_CLASS = 20


class Split(NamedTuple):
    """Training rows, with -1 for the unlabelled ones, and test rows."""

    X: np.ndarray
    y: np.ndarray
    test_X: np.ndarray
    test_y: np.ndarray


@dataclass
class Study:
    """One data set: how to draw a split, and how many the paper drew."""

    name: str
    draw: Callable[[np.random.Generator], Split]
    runs: int


def synthetic() -> Study:
    """Return two simulated unit Gaussians, at (0, 0) and (3, 3), with priors 0.6 and 0.4."""

    def draw(rng: np.random.Generator) -> Split:
        y = np.repeat([0, 1], [180, 120])
        X, test_X = rng.normal(size=(2, len(y), 2)) + 3 * y[:, None]
        return Split(X, np.where(np.arange(len(y)) % 5, -1, y), test_X, y)

    return Study("synthetic", draw, 100)


def uci(folder: Path) -> list[Study]:
    """Read the four UCI sets from ``folder``, or from its sub-folder ``semisupervised``."""
    files = {
        path.name.lower(): path
        for place in (folder / "semisupervised", folder)
        for path in place.glob("*")
    }
    if missing := [f"{name}.csv" for name in LABELLED_PER_CLASS if f"{name}.csv" not in files]:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}. Save each UCI set there, with a header row "
            'and its classes in a column named "class".'
        )
    return [
        Study(name, partial(_draw, *read_set(files[f"{name}.csv"], each), each), 10)
        for name, each in LABELLED_PER_CLASS.items()
    ]


def read_set(path: Path, labelled: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a table's features and class numbers, if each class has the rows that it needs."""
    table = read_sheet(path, ["class"])
    target = next((name for name in table.columns if name.lower() == "class"), None)
    features = [name for name in table.columns if name not in ("row", target)]
    if target is None or not features:
        raise InputError(f'{path} needs a column named "class", and features beside it.')
    try:
        X = np.column_stack([as_numbers(table[name], f'column "{name}"') for name in features])
    except LogError as error:
        raise InputError(f"{path}: {error}") from error
    blank = np.column_stack([np.isnan(X), table[target].is_null()])
    if blank.any():
        row, column = np.argwhere(blank)[0].tolist()
        raise InputError(
            f'{path}, row {table["row"][row]}: "{[*features, target][column]}" is empty or not '
            "a number. Correct the row or remove it."
        )
    _, y, counts = np.unique(table[target].to_list(), return_inverse=True, return_counts=True)
    if len(counts) < 2 or counts.min() < labelled + TESTED_PER_CLASS:
        raise InputError(
            f"{path} needs two classes or more, each with {labelled + TESTED_PER_CLASS} rows or "
            f"more. It has {len(counts)}, and the smallest has {min(counts, default=0)}."
        )
    return X, y


def _draw(X: np.ndarray, y: np.ndarray, labelled: int, rng: np.random.Generator) -> Split:
    classes = [rng.permutation(np.flatnonzero(y == code)) for code in range(y.max() + 1)]
    test = np.concatenate([rows[:TESTED_PER_CLASS] for rows in classes])
    known = np.concatenate([rows[TESTED_PER_CLASS:][:labelled] for rows in classes])
    shown = np.where(np.isin(np.arange(len(y)), known), y, -1)
    return Split(np.delete(X, test, axis=0), np.delete(shown, test), X[test], y[test])
