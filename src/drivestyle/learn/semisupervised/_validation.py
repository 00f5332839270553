"""Cross-validation for partly labelled data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.utils import indexable

from drivestyle.learn.splits import choose_splitter, with_unlabelled
from drivestyle.learn.unlabelled import gaps_marked, is_labelled


class LabelledSplit(BaseCrossValidator):
    """Folds that test on labelled rows only, and train on the other labelled and all unlabelled.

    With ``groups``, and an integer or a splitter that uses them, unlabelled rows of a tested group
    are left out of training too, so the score is that of a group never seen.

    Parameters
    ----------
    cv : int or splitter, default=5
        Splits the labelled rows. An integer gives stratified folds, which split no group;
        with fewer groups than that, each is a fold.

    Examples
    --------
    >>> for train, test in LabelledSplit(2).split([[0]] * 6, [0, 0, 1, 1, -1, -1]):
    ...     print(train, test)
    [1 3 4 5] [0 2]
    [0 2 4 5] [1 3]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, cv: Any = 5) -> None:
        self.cv = cv

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield the row numbers to train and to test on."""
        X, y, groups = indexable(X, y, groups)
        splitter, arguments = self._on_labelled(y, groups)
        names = None if groups is None else np.asarray(groups)
        for train, test in with_unlabelled(splitter.split(*arguments), is_labelled(y), names):
            yield np.sort(train), test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        if y is None:
            return check_cv(self.cv).get_n_splits()
        splitter, arguments = self._on_labelled(y, groups)
        return splitter.get_n_splits(*arguments)

    def _on_labelled(self, y: Any, groups: Any) -> tuple[Any, tuple]:
        if y is None:
            raise ValueError("LabelledSplit needs y, with -1 for each unlabelled row.")
        known = is_labelled(y)
        labels = np.array(np.asarray(gaps_marked(y))[known].tolist())
        own = None if groups is None else np.asarray(groups)[known]
        return choose_splitter(self.cv, labels, own), (labels, labels, own)
