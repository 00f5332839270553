"""What can be tested with the labels at hand, and the draws that test it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from drivestyle.errors import InputError
from drivestyle.training.folds import (
    MAX_FOLDS,
    assign_folds,
    groups_per_style,
    trips_joined_by_rows,
)
from drivestyle.training.targets import UNLABELLED, Examples
from drivestyle.trip import Flags, Indices

SIZES = (1, 2, 4, 10, 20, 50, 200)
ALL = "all"


@dataclass(frozen=True)
class Plan:
    """``groups`` are held out whole, and ``unit`` says what they are. ``notes`` say what is not."""

    examples: Examples
    groups: Indices
    unit: str
    notes: list[str]

    @classmethod
    def of(cls, examples: Examples) -> "Plan":
        """Hold out drivers; trips where drivers are too few. Drop styles that cannot be tested."""
        notes = []
        named = examples.named_driver
        unit, groups = "driver", examples.driver if named is None else named
        if (groups_per_style(examples, groups) >= 2).sum() < 2:
            unit, groups = "trip", trips_joined_by_rows(examples)
            notes.append(
                "Too few drivers are labelled to hold any out, so trips are held out instead. "
                "That says nothing about new drivers. If the logs name none, give the labels a "
                "driver column."
            )
        testable = groups_per_style(examples, groups) >= 2
        if testable.sum() < 2:
            raise InputError(
                "Too few labels to evaluate: two styles must each have two label rows or more, in "
                "different trips, so that one can be held out."
            )
        styles = np.array(examples.styles)
        notes += [
            f'Style "{style}" is labelled for one {unit} only, so how well it is recognised '
            "cannot be estimated. It is left out."
            for style in styles[~testable]
        ]
        examples = examples.keep_labels(examples.labelled & testable[examples.style])
        code = np.where(examples.labelled, np.cumsum(testable)[examples.style] - 1, UNLABELLED)
        examples = replace(examples, style=code, styles=tuple(styles[testable].tolist()))
        return cls(examples, groups, unit, notes)

    def folds(self, rng: np.random.Generator) -> Indices:
        """The fold in which each window is held out, or -1 if its group has no label."""
        return assign_folds(self.examples, self.groups, MAX_FOLDS, rng)

    def splits(self, rng: np.random.Generator) -> list[tuple[Examples, Flags]]:
        """Training examples that have every style, and the labelled windows held out from them."""
        examples, folds = self.examples, self.folds(rng)
        splits = [
            (examples.take(folds != k), (folds == k) & examples.labelled)
            for k in range(folds.max() + 1)
        ]
        return [(train, held) for train, held in splits if train.rows_per_style().all()]


def one_row_a_window(examples: Examples) -> Examples:
    """Treat each labelled window as a label of its own."""
    return replace(examples, row=np.where(examples.labelled, np.arange(len(examples)), UNLABELLED))


def draw_labels(train: Examples, counts: Indices | int, rng: np.random.Generator) -> Examples:
    """Keep a number of label rows of each style, at random. The other windows lose their labels."""
    counts = np.broadcast_to(counts, len(train.styles))
    rows = [
        rng.permutation(np.unique(train.row[train.style == code]))[:count]
        for code, count in enumerate(counts)
    ]
    return train.keep_labels(np.isin(train.row, np.concatenate(rows)))


def draws(
    train: Examples, sizes: list[int], rng: np.random.Generator, *, single_windows: bool
) -> Iterator[tuple[str, Examples]]:
    """The training examples with each number of labels a style, then with all of them."""
    pool = one_row_a_window(train) if single_windows else train
    for size in sizes:
        yield str(size), draw_labels(pool, size, rng)
    yield ALL, train
