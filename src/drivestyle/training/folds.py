"""Splits that keep a driver, a trip or a label row on one side, and scores that count rows."""

from collections.abc import Iterator

import numpy as np

from drivestyle.training.targets import Examples, Tagged
from drivestyle.trip import Flags, Floats, Indices

MAX_FOLDS = 5
NOT_DRIVERS = {
    "trip": "Under two drivers have behaviours labelled, so trips are held out instead. "
    "That says nothing about new drivers.",
    "block": "One trip has behaviours labelled, so blocks of it are held out. "
    "That says nothing about other trips.",
}


def deal(order: Indices, groups: Indices, count: int) -> Indices:
    """Each row's fold, with the groups dealt out in turn. A group not in ``order`` gets -1."""
    fold = np.full(groups.max() + 1, -1)
    fold[order] = np.arange(len(order)) % count
    return fold[groups]


def groups_per_style(examples: Examples, groups: Indices) -> Indices:
    """In how many groups each style is labelled."""
    known = examples.labelled
    pairs = np.unique(groups[known] * len(examples.styles) + examples.style[known])
    return np.bincount(pairs % len(examples.styles), minlength=len(examples.styles))


def assign_folds(
    examples: Examples, groups: Indices, count: int, rng: np.random.Generator
) -> Indices:
    """A fold for each window, dealt out by group so that every style is spread over the folds.

    A group goes with the rarest style that it has. Groups with no label get -1: always trained on.
    """
    known = examples.labelled
    rarity = np.argsort(np.argsort(groups_per_style(examples, groups), kind="stable"))
    rarest = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(rarest, groups[known], rarity[examples.style[known]])
    order = np.lexsort((rng.random(len(rarest)), rarest))
    return deal(order[rarest[order] < len(rarity)], groups, count)


def confusion(truth: Indices, predicted: Indices, weights: Floats, styles: int) -> Floats:
    """Weighted counts, with true styles as rows and predicted ones as columns."""
    cells = np.bincount(truth * styles + predicted, weights, styles * styles)
    return cells.reshape(styles, styles).astype(float)


def balanced_accuracy(matrix: Floats) -> Floats:
    """The mean recall of the styles that occur, of one confusion matrix or a stack of them."""
    totals = matrix.sum(axis=-1)
    recall = np.diagonal(matrix, axis1=-2, axis2=-1) / np.where(totals > 0, totals, 1)
    return recall.sum(axis=-1) / np.maximum((totals > 0).sum(axis=-1), 1)


def accuracy_interval(by_group: Floats, folds: int) -> tuple[float, float]:
    """A 95% interval of a cross-validated balanced accuracy, from each group's confusion matrix.

    It is a jackknife over groups, widened as by Nadeau and Bengio because folds share their
    training data. Half a group is always in doubt, so a perfect score has an interval too.
    """
    from scipy.stats import t

    by_group = by_group[by_group.any(axis=(1, 2))]
    count, whole = len(by_group), by_group.sum(axis=0)
    variance = (count - 1) * balanced_accuracy((whole - by_group).round(9)).var()
    variance = variance * (1 + folds / (folds - 1)) + (0.5 / count) ** 2
    reach, accuracy = t.ppf(0.975, count - 1) * np.sqrt(variance), balanced_accuracy(whole)
    return float(max(accuracy - reach, 0)), float(min(accuracy + reach, 1))


def trips_joined_by_rows(examples: Examples) -> Indices:
    """A group for each trip, except that trips under one label row, a driver's, share one."""
    known = examples.labelled
    first_trip = np.full(examples.row.max() + 1, examples.trip.max())
    np.minimum.at(first_trip, examples.row[known], examples.trip[known])
    group = np.arange(examples.trip.max() + 1)
    np.minimum.at(group, examples.trip[known], first_trip[examples.row[known]])
    return group[examples.trip]


def behaviour_groups(tagged: Tagged) -> tuple[Indices, str]:
    """What can be held out, and its name: drivers, else trips, else stretches of the one trip."""
    for groups, unit in (tagged.driver, "driver"), (tagged.trip, "trip"):
        if len(np.unique(groups[tagged.labelled])) > 1:
            return groups, unit
    before = np.maximum(np.cumsum(tagged.labelled) - 1, 0)
    return before * MAX_FOLDS // tagged.labelled.sum(), "block"


def behaviour_folds(
    tagged: Tagged, groups: Indices, seed: int = 0
) -> Iterator[tuple[Flags, Flags]]:
    """The windows to train on and the labelled ones held out, with each group on one side."""
    order = np.random.default_rng(seed).permutation(np.unique(groups[tagged.labelled]))
    folds = deal(order, groups, MAX_FOLDS)
    for fold in range(min(MAX_FOLDS, len(order))):
        held = folds == fold
        yield ~held, held & tagged.labelled


def precision_recall_f1(truth: Flags, predicted: Flags) -> tuple[Floats, Floats, Floats]:
    """Of each tag. The precision of a tag that is never given is NaN."""
    hits, given, real = (part.sum(axis=0) for part in (truth & predicted, predicted, truth))
    f1 = 2 * hits / np.maximum(given + real, 1)
    return hits / np.where(given, given, np.nan), hits / np.maximum(real, 1), f1
