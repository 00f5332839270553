"""Each learner against something independent: a published table, brute force or another solver."""

from functools import cache
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_multilabel_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from drivestyle.learn import metrics
from drivestyle.learn.datasets import read_arff
from drivestyle.learn.multilabel import (
    FFMLLA,
    IMLLA,
    LIFT,
    MLASRKELM,
    BinaryRelevance,
    IterativeStratifiedKFold,
    KernelELM,
    LabelPowerset,
    LearnedThreshold,
    MLkNN,
    RankSVM,
    apply_threshold,
    fit_threshold,
)

X, Y = make_multilabel_classification(60, 6, n_classes=4, random_state=1)
X = (X + np.random.default_rng(0).random(X.shape)) / 10
NEW = X[:20] + 0.05
read = cache(read_arff)


def measure(data, name, learner):
    train, test = (read(data / "multilabel" / name / f"{name}-{s}.arff") for s in ("train", "test"))
    learner.fit(train.X, train.Y)
    return metrics.all_metrics(test.Y, learner.predict(test.X), learner.decision_function(test.X))


@pytest.mark.parametrize(
    ("name", "learner", "printed"),
    [
        ("yeast", MLkNN(scale=False), "0.1980 0.2345 6.414 0.1715 0.7585"),
        ("yeast", MLkNN(15, scale=False), "0.1987 0.2410 6.432 0.1733 0.7567"),
        # The printed average precision repeats the row above, so it is left out.
        ("yeast", IMLLA(scale=False), "0.1948 0.2312 6.267 0.1662"),
        ("yahoo-arts", KernelELM(scale=False), "0.0548 0.4627 5.016 0.1256 0.6252"),
    ],
)
def test_published_figures_to_the_last_digit(data, name, learner, printed):
    for found, figure in zip(measure(data, name, learner).values(), printed.split(), strict=False):
        assert f"{found:.{len(figure) - 2}f}" == figure


@pytest.mark.parametrize(
    ("learner", "printed"),
    [(RankSVM(scale=False), 0.7638), (LIFT(random_state=0, scale=False), 0.7618)],
)
def test_near_published_precision(data, learner, printed):
    assert measure(data, "yeast", learner)["average_precision"] > printed - 0.01


def test_ffmlla_without_attenuation_is_imlla():
    plain = IMLLA().fit(X, Y).decision_function(NEW)
    assert_allclose(FFMLLA(gamma=0).fit(X, Y).decision_function(NEW), plain, atol=1e-12)
    assert not np.allclose(FFMLLA().fit(X, Y).decision_function(NEW), plain)


@pytest.mark.parametrize("output", ["svd", "kelm"])
def test_ffmlla_follows_its_formula(output):
    def counts(distances):
        near = distances <= np.sort(distances)[:, [4]]
        return (2 * near * np.exp(-0.7 * distances**2)) @ Y

    known = counts(cdist(X, X, "minkowski", p=3) + 99 * np.eye(len(X)))
    new = counts(cdist(NEW, X, "minkowski", p=3))
    if output == "svd":
        expected = new @ np.linalg.pinv(known) @ (2 * Y - 1)
    else:
        expected = (
            KernelRidge(1 / 4, kernel="rbf", gamma=2).fit(known / 5, 2 * Y - 1).predict(new / 5)
        )
    learner = FFMLLA(5, p=3, gamma=0.7, beta0=2, output=output, C=4, sigma=0.5)
    assert_allclose(learner.fit(X, Y).decision_function(NEW), expected, atol=1e-9)


def test_a_far_row_still_gets_a_ranking():
    assert len(np.unique(FFMLLA().fit(X, Y).decision_function(X[:1] + 1e3))) == Y.shape[1]


def test_kernel_elm_tunes_by_true_leave_one_out():
    held_out = {
        (C, sigma): cross_val_predict(
            KernelRidge(1 / C, kernel="rbf", gamma=1 / sigma), X, 2 * Y - 1, cv=LeaveOneOut()
        )
        for C, sigma in product([0.01, 2, 500], [0.05, 2])
    }
    best = min(held_out, key=lambda pair: np.square(held_out[pair] - (2 * Y - 1)).mean())
    tuned = KernelELM(C=[0.01, 2, 500], sigma=[0.05, 2]).fit(X, Y)
    assert (tuned.C_, tuned.sigma_) == best
    assert_allclose(tuned.loo_scores_, held_out[best], atol=1e-9)
    fixed = KernelELM(C=best[0], sigma=best[1]).fit(X, Y)
    assert_allclose(tuned.decision_function(NEW), fixed.decision_function(NEW), atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("C", "sigma"), [(1, 4), (1, 0.2), (1e7, 50)])
def test_kernel_elm_keeps_double_precision_however_ill_conditioned(form, C, sigma):
    rows, labels = np.random.default_rng(0).normal(size=(300, 2)), np.tile(Y, (5, 1))
    expected = KernelRidge(1 / C, kernel="rbf", gamma=1 / sigma).fit(rows, 2 * labels - 1)
    found = KernelELM(C=C, sigma=sigma).fit(form(rows), labels).decision_function(form(rows))
    assert_allclose(found, expected.predict(rows), atol=1e-8 * C**0.5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("C", "sigma"), [(1, 4), (1, 0.01), (256, 4), (1e4, 1), (1e7, 50)])
@pytest.mark.filterwarnings("ignore:sigma=.* is far below")
def test_kernel_elm_stays_near_the_exact_scores_on_many_rows(form, C, sigma):
    rows, labels = np.random.default_rng(0).normal(size=(600, 2)), np.tile(Y, (10, 1))
    expected = KernelRidge(1 / C, kernel="rbf", gamma=1 / sigma).fit(rows, 2 * labels - 1)
    found = KernelELM(C=C, sigma=sigma).fit(form(rows), labels).decision_function(form(rows + 0.01))
    assert_allclose(found, expected.predict(rows + 0.01), atol=1e-4)


@pytest.mark.parametrize("C", [1, 16, 256, 1e4, 1e6])
@pytest.mark.filterwarnings("ignore:sigma=.* is far below")
def test_kernel_elm_stays_near_the_exact_scores_where_a_few_rows_almost_coincide(C):
    rng = np.random.default_rng(0)
    rows, labels = 5 * rng.normal(size=(600, 10)), rng.random((600, 3)) < 0.3
    rows[1:30] = 1e-3 * rng.normal(size=(29, 10))
    expected = KernelRidge(1 / C, kernel="rbf", gamma=1).fit(rows, 2 * labels - 1)
    found = KernelELM(C=C, sigma=1).fit(rows, labels).decision_function(rows + 0.1)
    assert_allclose(found, expected.predict(rows + 0.1), atol=1e-4)


def test_lift_calibrates_many_rows_on_some_of_its_folds(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(600, 3))
    labels = rows[:, :1] + np.random.default_rng(1).logistic(size=(600, 1)) > 0
    expected = LIFT(random_state=0).fit(rows, labels).predict_proba(rows)
    monkeypatch.setattr("drivestyle.learn.multilabel._lift._ENOUGH_ROWS", 300)
    found = LIFT(random_state=0).fit(rows, labels).predict_proba(rows)
    assert 0 < abs(found - expected).mean() < 0.05


def test_kernel_elm_default_follows_the_scale_of_the_features():
    expected = KernelELM().fit(X, Y).decision_function(NEW)
    assert_allclose(KernelELM().fit(X * 64, Y).decision_function(NEW * 64), expected)


def test_kernel_elm_says_when_it_cannot_work():
    with pytest.warns(UserWarning, match='sigma="scale"'):
        KernelELM(sigma=1).fit(X * 100, Y)
    with pytest.raises(ValueError, match="limit is 20,000 rows"):
        KernelELM().fit(np.zeros((20_001, 1)), np.zeros((20_001, 2)))


@given(st.integers(0, 10**6))
def test_association_rules_equal_brute_force(seed):
    labels = np.random.default_rng(seed).random((10, 4)) < [0.8, 0.6, 0.6, 0.4]
    best = np.zeros(4)
    for sides in map(np.array, product(range(3), repeat=4)):
        a, b, both = (labels[:, s].all(axis=1).sum() for s in (sides == 1, sides == 2, sides > 0))
        if {1, 2} <= set(sides) and both >= 3 and both / a > 0.6 and 10 * both >= a * b:
            best[sides > 0] = np.maximum(best[sides > 0], both / a)
    plain = KernelELM().fit(X[:10], labels).decision_function(NEW)
    found = MLASRKELM().fit(X[:10], labels).decision_function(NEW)
    assert_allclose(found, plain * np.where(best, best, 1), atol=1e-8)


def test_runaway_rule_mining_is_refused():
    with pytest.raises(ValueError, match="min_support"):
        MLASRKELM().fit(X, np.ones((len(X), 40)))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_rank_svm_reaches_the_optimum(kernel):
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.5)
    values, vectors = np.linalg.eigh(K)
    features = vectors[:, values > 1e-9] * np.sqrt(values[values > 1e-9])
    i, p, q = np.nonzero(Y[:, :, None] > Y[:, None, :])
    w, b = cp.Variable((features.shape[1], 4)), cp.Variable((1, 4))
    f = features @ w + np.ones((len(X), 1)) @ b
    loss = 3 / np.bincount(i)[i] @ cp.pos(1 - f[i, p] + f[i, q])
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)).solve(cp.CLARABEL)
    learner = RankSVM(C=3, kernel=kernel, gamma=0.5, tol=1e-7, scale=False).fit(X, Y)
    assert learner.objective_ == pytest.approx(optimum, rel=1e-5)
    # The weights are unique; an intercept need not be.
    difference = np.diff(learner.decision_function(X) - f.value)
    assert np.ptp(difference, axis=0).max() < 0.02
    scores = learner.decision_function(X)
    found = 3 / np.bincount(i)[i] @ np.maximum(1 - scores[i, p] + scores[i, q], 0)
    assert found == pytest.approx(loss.value, rel=1e-2)


def test_rank_svm_holds_the_intercepts_of_rare_labels(data):
    learner = RankSVM()
    assert measure(data, "yahoo-arts", learner)["average_precision"] > 0.55
    assert np.abs(learner.intercept_).max() < 10


def test_lift_is_an_svm_on_distances_to_centres():
    learner = LIFT(ratio=0.2, random_state=0, scale=False).fit(X, Y)
    for label, has in enumerate(Y.T):
        centres = learner.centres_[learner.centre_label_ == label]
        assert len(centres) == 2 * -(-np.bincount(has).min() // 5)
        svm = SVC(kernel="linear", tol=1e-6).fit(cdist(X, centres), has)
        pair = svm.decision_function(cdist(NEW, centres)), learner.decision_function(NEW)[:, label]
        assert abs(np.corrcoef(*pair)[0, 1]) > 0.999


@given(st.integers(0, 10**6), st.sampled_from([0.01, 1, 100]), st.booleans())
def test_logistic_fit_copes_with_unscaled_features(seed, C, as_sparse):
    rng = np.random.default_rng(seed)
    features = X * 10.0 ** rng.integers(-2, 5, X.shape[1])
    features = features * (rng.random(X.shape) < 0.15) if as_sparse else features + 1000
    learner = BinaryRelevance(C=C, scale=False).fit(sparse.csr_array(features), Y)
    features_near_0 = features - features.mean(axis=0)
    exact = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10)
    expected = exact.fit(features_near_0, Y[:, 0]).predict_proba(features_near_0)[:, 1]
    assert_allclose(learner.predict_proba(features)[:, 0], expected, atol=5e-3)


def test_binary_relevance_equals_one_versus_rest():
    expected = OneVsRestClassifier(LogisticRegression(tol=1e-9)).fit(X, Y).predict_proba(NEW)
    assert_allclose(BinaryRelevance(scale=False).fit(X, Y).predict_proba(NEW), expected, atol=2e-3)
    wrapped = BinaryRelevance(LinearSVC(random_state=0)).fit(X, Y)
    expected = OneVsRestClassifier(LinearSVC(random_state=0)).fit(X, Y).decision_function(NEW)
    assert_allclose(wrapped.decision_function(NEW), expected)
    assert not hasattr(wrapped, "predict_proba")


@pytest.mark.parametrize("n_labels", [1, 4])
def test_label_powerset_sums_the_probabilities_of_sets(n_labels):
    bits = 1 << np.arange(n_labels)
    # With two classes scikit-learn penalises one weight vector, where a softmax has two halves.
    reference = LogisticRegression(C=2 if n_labels == 1 else 1, tol=1e-9, max_iter=999)
    reference.fit(X, Y[:, :n_labels] @ bits)
    learner = LabelPowerset(scale=False).fit(X, Y[:, :n_labels])
    expected = reference.predict_proba(NEW) @ (reference.classes_[:, None] & bits > 0)
    assert_allclose(learner.predict_proba(NEW), expected, atol=5e-3)
    assert_array_equal(learner.predict(NEW) @ bits, reference.predict(NEW))


@pytest.mark.parametrize("wrapper", [BinaryRelevance, LabelPowerset])
def test_wrapped_trees_memorise(wrapper):
    labels = np.column_stack([Y, np.zeros(len(Y))])
    assert_array_equal(wrapper(DecisionTreeClassifier()).fit(X, labels).predict(X), labels)


def test_threshold_fits_the_lowest_best_cuts():
    scores = np.random.default_rng(0).integers(5, size=Y.shape).astype(float)
    targets = []
    for row, truth in zip(scores, Y, strict=True):
        levels = np.unique(row)
        cuts = [levels[0] - 0.1, *(levels[1:] + levels[:-1]) / 2, levels[-1] + 0.1]
        targets.append(min(cuts, key=lambda cut: ((row > cut) != truth).sum()))
    design = np.column_stack([scores, np.ones(len(Y))])
    assert_allclose(fit_threshold(scores, Y), np.linalg.lstsq(design, targets)[0])


def test_threshold_removes_a_shift_of_each_row():
    labels = Y[Y.any(axis=1) & ~Y.all(axis=1)]
    labels = labels[labels.sum(axis=1) == 2]
    scores = labels + np.arange(len(labels))[:, None] * 3.0
    assert_array_equal(apply_threshold(scores, fit_threshold(scores, labels)) > 0, labels)


def test_learned_threshold_keeps_the_ranking():
    found = LearnedThreshold(IMLLA()).fit(X, Y).decision_function(NEW)
    assert_allclose(np.diff(found), np.diff(IMLLA().fit(X, Y).decision_function(NEW)))


def test_grid_search():
    search = GridSearchCV(
        KernelELM(),
        {"sigma": [1e6, 1.0]},
        scoring=metrics.scorer("ranking_loss"),
        cv=IterativeStratifiedKFold(3),
    )
    assert search.fit(X, Y).best_params_ == {"sigma": 1.0}
