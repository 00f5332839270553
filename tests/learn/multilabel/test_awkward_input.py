"""Input on which a learner could run without complaint and learn nothing."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from drivestyle.errors import UsageError
from drivestyle.learn.comparison import available_learners, parse_learners
from drivestyle.learn.metrics import average_precision, hamming_loss
from drivestyle.learn.multilabel import FFMLLA, IMLLA, MLC45, MMP, LabelFrequency, MLkNN

ALL = [*available_learners(), "RankSVM(kernel='rbf')"]
MIXTURES = ("McCallumMixture", "PMM1", "PMM2")
STAMP = 1.7e9 + 0.1


def table(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 6))
    return X, (X @ rng.normal(size=(6, 5)) + 0.4 * rng.normal(size=(300, 5)) > 0.5).astype(int)


def text():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 60)) < 0.06) * 1.0
    return X, (X @ rng.normal(size=(60, 4)) > 0.3).astype(int)


def fit(specification, X, Y):
    (learner,) = parse_learners([specification]).values()
    if "random_state" in learner.get_params():
        learner.set_params(random_state=0)
    return learner.fit(X[:150], Y[:150])


def scores(specification, X, Y):
    return fit(specification, X, Y).decision_function(X[150:])


@pytest.mark.parametrize("learner", [name for name in ALL if name not in MIXTURES])
def test_features_far_from_zero(learner):
    X, Y = table()
    expected = average_precision(Y[150:], scores(learner, X, Y))
    stamped = np.insert(X, 0, STAMP, axis=1)
    for far in (X + 1e8, stamped, sparse.csr_array(stamped)):
        assert average_precision(Y[150:], scores(learner, far, Y)) > expected - 0.015


@pytest.mark.parametrize("learner", ["BinaryRelevance", "LabelPowerset", "RAkEL", "RankSVM"])
def test_a_constant_beside_sparse_words_changes_no_linear_score(learner):
    X, Y = text()
    stamped = sparse.csr_array(np.insert(X, 0, STAMP, axis=1))
    expected = scores(learner, sparse.csr_array(X), Y)
    assert_allclose(scores(learner, stamped, Y), expected, atol=0.02)


@pytest.mark.parametrize("learner", ["KernelELM", "LIFT", "RankSVM(kernel='rbf')", "StackedSVM"])
def test_sparse_cells_stored_in_parts(learner):
    X, Y = table()
    X = sparse.csr_array(X)
    parts = sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), X.shape)
    assert_allclose(scores(learner, parts, Y), scores(learner, X, Y))


@pytest.mark.parametrize("learner", [name for name in ALL if name != "LabelFrequency"])
def test_a_single_label_is_learned(learner):
    X, Y = table()
    Y = Y[:, :1]
    assert hamming_loss(Y[150:], fit(learner, X, Y).predict(X[150:])) < 0.6 * Y[150:].mean()


@pytest.mark.parametrize("learner", ["BPMLL", "FFMLLA", "IMLLA", "PMM1", "PMM2", "RankSVM"])
def test_constant_labels_beside_a_single_one_change_nothing(learner):
    X, Y = table()
    found = scores(learner, X, np.column_stack([np.ones(len(Y)), Y[:, 0], np.zeros(len(Y))]))
    assert_allclose(found[:, [1]], scores(learner, X, Y[:, :1]))
    assert (np.diff(found) < 0).all()


def test_mmp_minds_neither_units_nor_a_running_clock():
    X, Y = table()
    expected = scores("MMP", X, Y)
    assert_allclose(scores("MMP", X * np.geomspace(1e-6, 1e6, 6) + 5, Y), expected, atol=1e-6)
    clocked = np.insert(X, 0, STAMP + 60 * np.arange(300), axis=1)
    assert average_precision(Y[150:], scores("MMP", clocked, Y)) > 0.9
    assert average_precision(Y[150:], scores("MMP(rescale=False)", clocked, Y)) < 0.7


def test_a_single_label_in_a_stream():
    X, Y = table()
    online = MMP()
    for rows in np.split(np.arange(len(Y)), [1, 40]):
        online.partial_fit(X[rows], Y[rows, :1])
    assert_allclose(online.decision_function(X), MMP().fit(X, Y[:, :1]).decision_function(X))


@pytest.mark.parametrize("kind", [FFMLLA, IMLLA, MLkNN])
@pytest.mark.parametrize("rows", [11, 16])
def test_few_rows_still_beat_label_frequencies(kind, rows):
    def precision(learner):
        return np.mean(
            [
                average_precision(Y[50:], learner.fit(X[:rows], Y[:rows]).decision_function(X[50:]))
                for X, Y in map(table, range(12))
            ]
        )

    assert precision(kind()) > precision(LabelFrequency()) + 0.03


@pytest.mark.parametrize("name", ["FFMLLA", "IMLLA", "MLkNN"])
def test_a_bad_distance_is_refused_before_any_fit(name):
    with pytest.raises(UsageError, match="p must be"):
        parse_learners([f"{name}(p=-1)"])


def test_a_rule_can_tell_timestamps_apart():
    X, Y = 1.7e9 + np.arange(8.0)[:, None], np.repeat([[0], [1]], 4, axis=0)
    tree = MLC45().fit(X, Y)
    assert_array_equal(tree.predict(X), Y)
    assert "x0 > 1700000003.5 then y0" in tree.rules()


@pytest.mark.parametrize(
    "learner",
    [
        *("ADTBoostMH(n_estimators=3)", "BoosTexter(n_estimators=3)", "MLC45(max_depth=2)"),
        *("BPMLL(n_epochs=1, n_hidden=8)", "CML", "MaximalMarginLabelling", "MFoM", "MMP"),
        *("RAkEL", "StackedSVM", *MIXTURES),
    ],
)
def test_text_stays_sparse(learner):
    rng = np.random.default_rng(0)
    cells = np.arange(1500).repeat(5), rng.integers(4000, size=7500)
    X, Y = sparse.csr_array((np.ones(7500), cells), (1500, 4000)), rng.random((1500, 3)) < 0.3
    model = fit(learner, X, Y)  # Compiling takes memory too.
    model.predict(X[:2])
    tracemalloc.start()
    try:
        model.fit(X, Y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2 * np.prod(X.shape)  # A quarter of the dense size.
