"""Folds for rows of which only some have labels, and which may come in groups."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv


def choose_splitter(cv: Any, y: np.ndarray, groups: np.ndarray | None) -> Any:
    """Return a splitter for labelled rows. A number of folds splits no group, so it may shrink."""
    cv = 5 if cv is None else cv
    if groups is None or not isinstance(cv, Integral):
        return check_cv(cv, y, classifier=True)
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise ValueError(
            "The labelled rows are all of one group, so none can be held out. Label another "
            "group, or leave groups out and pass cv=KFold(5) to split the rows in blocks."
        )
    if y.ndim == 1 and n_groups > int(cv):
        return StratifiedGroupKFold(cv)
    return GroupKFold(min(int(cv), n_groups))


def with_unlabelled(
    splits: Iterator[tuple[Any, Any]], labelled: np.ndarray, groups: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Turn splits of the ``labelled`` rows into splits of all, with the others last in training.

    A group that is held out whole lends no unlabelled row.
    """
    rows, spare = np.flatnonzero(labelled), np.flatnonzero(~labelled)
    for train, test in splits:
        train, test, free = rows[train], rows[test], spare
        if groups is not None:
            free = spare[~np.isin(groups[spare], np.setdiff1d(groups[test], groups[train]))]
        yield np.concatenate([train, free]), test
