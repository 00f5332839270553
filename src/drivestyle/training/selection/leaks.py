"""Columns that would give the answer away without saying anything about it."""

import numpy as np
import polars as pl

from drivestyle.logs.clean.extra_columns import header_words, kind_by_name, only_rises
from drivestyle.logs.vocabulary import meaning
from drivestyle.trip import Floats, Indices

MAX_CATEGORIES = 30
ALIKE_SHARE = 0.99
# With one of these, a word such as "time" or "target" is part of a measurement's name.
MEASUREMENTS = {"collision", "headway", "gap", "reaction", "speed", "acceleration", "error"}
# In a table, these are what a decision is taken on.
CIRCUMSTANCES = ("condition", "scene", "status", "vehicle_type", "event", "green_driving")


def why_no_feature(values: pl.Series, y: Indices, groups: Indices) -> str | None:
    """The cause, by a column's name or by its values, if it must not be a candidate."""
    if kind := _kind_by_name(values.name):
        return f"it is {kind}"
    known = (values.is_not_nan() if values.dtype.is_float() else values.is_not_null()).to_numpy()
    values, y, groups = values.filter(known), y[known], groups[known]
    distinct = values.n_unique()
    if distinct < 2:
        return "it never changes"
    if repeats_target(values, y):
        return "it is the target under other names"
    if not values.dtype.is_float():
        many = distinct > min(MAX_CATEGORIES, len(values) / 2)
        return f"it is text with {distinct:,} values, as an identifier is" if many else None
    numbers, order = values.to_numpy(), np.argsort(groups, kind="stable")
    steps = np.diff(numbers[order])[np.diff(groups[order]) == 0]
    if moves_one_way(steps):
        return "it only moves one way, as a clock or a counter does"
    if distinct == len(numbers) == np.ptp(numbers) + 1 and (numbers % 1 == 0).all():
        return "it numbers the rows"
    return None


def moves_one_way(steps: Floats) -> bool:
    """Whether a column with these steps tells the time, as a counter or the fuel left does."""
    return only_rises(steps) or only_rises(-steps)


def repeats_target(values: pl.Series, y: Indices) -> bool:
    """Whether a column has one value for each class, in all but a stray row."""
    pairs = pl.DataFrame({"value": values, "class": y}).group_by("value", "class").len()
    classes = pairs["class"].n_unique()
    usual = pairs.top_k(classes, by="len")
    one_each = usual["value"].n_unique() == usual["class"].n_unique() == classes > 1
    shares = usual["len"].to_numpy() / np.bincount(y)[usual["class"].to_numpy()]
    return one_each and bool((shares >= ALIKE_SHARE).all())


def _kind_by_name(header: str) -> str | None:
    if known := meaning(header):
        return None if known.signal in CIRCUMSTANCES else kind_by_name(header, known.signal)
    return None if header_words(header) & MEASUREMENTS else kind_by_name(header, None)
