"""What a selection works on, wherever it came from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.filters import expanded
from drivestyle.trip import Indices

FOLDS = 5
MAX_ROWS = 6000
MAX_CANDIDATES = 2000
EXCLUDED = "you excluded it"


@dataclass(frozen=True)
class SelectionTask:
    """Labelled rows, in time order within each group.

    Attributes
    ----------
    features : polars.DataFrame
    y : ndarray
        Class codes, or 0 and 1 with a column a behaviour.
    groups, folds : ndarray
        What must stay together, and the fold in which each row is held out.
    unit : str
        What a group is.
    signals : dict
        The signal that each feature needs. A plain table has none.
    left_out : dict
        The cause for each column or signal that is no candidate.
    """

    target: str
    features: pl.DataFrame
    y: np.ndarray
    groups: Indices
    folds: Indices
    unit: str
    signals: dict[str, str]
    left_out: dict[str, str]
    notes: list[str]


def blocks(groups: Indices, count: int) -> Indices:
    """Cut each group's rows, as they stand, into ``count`` runs of equal length."""
    sizes, order = np.bincount(groups), np.argsort(groups, kind="stable")
    place = np.empty(len(groups), dtype=np.intp)
    place[order] = expanded(sizes)[1]
    return place * count // sizes[groups]


def named(option: str, typed: Sequence[str], known: Collection[str]) -> list[str]:
    """The known names that an option means, whatever their case."""
    by_key = {name.casefold(): name for name in known} | {name: name for name in known}
    for name in typed:
        if name.casefold() not in by_key:
            like = get_close_matches(name.casefold(), known, 3, cutoff=0.3)
            hint = f" The nearest: {', '.join(like)}." if like else ""
            raise UsageError(f'{option} "{name}": nothing here has that name.{hint}')
    return [by_key.get(name) or by_key[name.casefold()] for name in typed]
