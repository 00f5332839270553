"""Filters select for a regression target, and whatever needs classes refuses one."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SelectKBest, f_regression

from drivestyle.learn.selection import MRMR, ReliefF, SubsetSelector, TreeAugmentedNB

X, Y = load_diabetes(return_X_y=True)


@pytest.mark.parametrize("y", [Y, Y.astype(int), np.log(Y), Y - 100])
@pytest.mark.parametrize("selector", [MRMR(2), ReliefF(2), SubsetSelector("forward", "cfs", 2)])
def test_filters_agree_with_the_f_test(selector, y):
    expected = SelectKBest(f_regression, k=2).fit(X, Y).get_support()
    assert selector.fit(X, y).get_support().tolist() == expected.tolist()


@pytest.mark.parametrize("mark", [np.nan, -1])
def test_the_known_values_are_cut_at_their_quartiles(mark):
    y = np.where(np.arange(len(Y)) < 40, mark, Y)
    expected = MRMR().fit(X[40:], pd.qcut(Y[40:], 4, labels=False))
    assert_allclose(MRMR().fit(X, y).scores_, expected.scores_)


def test_many_classes_stay_classes():
    y = np.arange(320) % 40
    assert_allclose(MRMR(n_bins=40).fit(y[:, None], y).scores_, np.log2(40))


@pytest.mark.parametrize("y", [Y, np.log(Y)])
@pytest.mark.parametrize("model", [SubsetSelector("forward", "naive_bayes"), TreeAugmentedNB()])
def test_classifiers_refuse(model, y):
    with pytest.raises(ValueError, match="continuous, with 214 different numbers"):
        model.fit(X, y)
