"""The learners with a loss or an update rule, against numerical gradients and other solvers."""

from functools import partial
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp, softmax
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from drivestyle.learn.matrices import compressed, row_arrays
from drivestyle.learn.multilabel import (
    CML,
    CMLF,
    MLME,
    MMP,
    BinaryRelevance,
    IterativeStratifiedKFold,
    MaximalMarginLabelling,
    MFoM,
    StackedSVM,
)
from drivestyle.learn.multilabel._bpmll import descend
from drivestyle.learn.multilabel._maxent import SetLoss
from drivestyle.learn.multilabel._mfom import smooth_f1_loss

X, Y = make_multilabel_classification(60, 6, n_classes=4, random_state=1)
X, Y = (X - 8) / 4, Y.astype(bool)
SETS = np.array(list(product([False, True], repeat=4)))


def test_bpmll_steps_down_the_gradient_of_the_pairwise_loss():
    rng, shapes = np.random.default_rng(0), [(6, 5), (5,), (4, 5), (4,)]
    start, order = rng.normal(0, 0.5, 59), np.flatnonzero(Y.sum(axis=1) == 2)[:3]

    def unpack(point):
        return [p.reshape(s) for p, s in zip(np.split(point, [30, 35, 55]), shapes, strict=True)]

    def loss(point, i):
        V, v, W, w = unpack(point)
        c = np.tanh(W @ np.tanh(X[i] @ V + v) + w)
        return np.mean([np.exp(q - p) for p in c[Y[i]] for q in c[~Y[i]]])

    expected, losses = start, []
    for i in order:
        losses.append(loss(expected, i))
        expected = expected - 0.3 * approx_fprime(expected, loss, 1e-7, i) - 0.1 * expected
    found = start.astype(np.float32)
    mean = descend(row_arrays(compressed(X)), Y, order, tuple(unpack(found)), 0.3, 0.1)
    assert_allclose(found, expected, atol=1e-5)
    assert mean == pytest.approx(np.mean(losses), rel=1e-5)


@pytest.mark.parametrize("loss", ["is_error", "error_set", "normalised"])
@pytest.mark.parametrize("update", ["uniform", "max", "random"])
def test_mmp_follows_its_update_rule(loss, update):
    rows = X + np.random.default_rng(0).random(X.shape)
    model = MMP(loss=loss, update=update, fit_intercept=False, rescale=False, random_state=0)
    W, history, rng = np.zeros((4, 6)), [], np.random.default_rng(model.fit(rows, Y).seed_)
    for x, y in zip(rows, Y, strict=True):
        f, pairs = W @ x, list(product(np.flatnonzero(y), np.flatnonzero(~y)))
        if wrong := [(p, q) for p, q in pairs if f[p] <= f[q]]:
            size = {"is_error": 1, "error_set": len(wrong)}.get(loss, len(wrong) / len(pairs))
            wrong = wrong if update != "max" else [min(wrong, key=lambda e: f[e[0]] - f[e[1]])]
            shares = 1 - rng.random(len(wrong)) * (update == "random")
            for (p, q), share in zip(wrong, shares / shares.sum(), strict=True):
                W[[p, q]] += np.outer([1, -1], x) * size * share
        history.append(W.copy())
    assert_allclose(model.fit(rows, Y).coef_, np.mean(history, axis=0), atol=1e-9)
    assert_allclose(model.set_params(average=False).fit(rows, Y).coef_, W, atol=1e-9)
    assert_allclose(model.coef_.sum(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("update", ["uniform", "random"])
def test_mmp_in_batches_is_mmp_at_once(update):
    rows, labels = make_multilabel_classification(1300, 6, n_classes=4, random_state=0)
    online, whole = (MMP(update=update, random_state=0) for _ in range(2))
    for batch in np.split(np.arange(1300), [1, 2, 700, 1299]):
        online.partial_fit(rows[batch], labels[batch])
    assert_allclose(online.decision_function(rows), whole.fit(rows, labels).decision_function(rows))
    with pytest.raises(ValueError, match="3 labels, but had 4"):
        online.partial_fit(rows, labels[:, :3])
    with pytest.raises(ValueError, match="not among"):
        MMP().partial_fit(rows[:2], ["a", "c"], classes=["a", "b"])


@pytest.mark.parametrize(
    ("loss", "extras"),
    [
        (partial(smooth_f1_loss, Y=Y[:9], eta=1.0, macro=False), 4),
        (partial(smooth_f1_loss, Y=Y[:9], eta=30.0, macro=True), 4),
        (SetLoss(Y[:9] * 1.0, sets=SETS, pair_C=2.0), 6),
        (SetLoss(Y[:9] * 1.0, sets=np.unique(Y[:9], axis=0), pair_C=2.0), 6),
    ],
)
def test_gradients_match_differences(loss, extras):
    point = np.random.default_rng(0).normal(size=36 + extras)
    _, slopes, others = loss(point[:36].reshape(9, 4), point[36:])
    expected = approx_fprime(point, lambda p: loss(p[:36].reshape(9, 4), p[36:])[0], 1e-7)
    assert_allclose(np.append(slopes, others), expected, atol=1e-5)


def test_mfom_scores_are_leads_over_rivals_at_a_local_optimum():
    model = MFoM(eta=2.0, C=30.0, tol=1e-12, scale=False).fit(X, Y)
    g = X @ model.coef_.T + model.intercept_
    rivals = [logsumexp(2 * np.delete(g, k, axis=1), axis=1, b=1 / 3) / 2 for k in range(4)]
    leads = g - np.transpose(rivals) + model.offset_
    assert_allclose(model.decision_function(X), leads)
    value, slopes, _ = smooth_f1_loss(g, model.offset_, Y=Y, eta=2.0, macro=False)
    smooth = 2 * (expit(leads) * Y).sum() / (expit(leads).sum() + Y.sum())
    assert value == pytest.approx(Y.sum() * (1 - smooth) + np.sum(model.offset_**2) / 2)
    start = BinaryRelevance(C=30.0).fit(X, Y).decision_function(X)
    assert value < 0.9 * smooth_f1_loss(start, np.zeros(4), Y=Y, eta=2.0, macro=False)[0]
    assert_allclose(slopes.T @ X, -model.coef_ / 30, atol=1e-3)


def test_without_pairs_maximum_entropy_is_logistic_regression():
    found = CML(pair_C=1e-9, tol=1e-13, scale=False).fit(X, Y).predict_proba(X)
    expected = [LogisticRegression(tol=1e-9).fit(X, y).predict_proba(X)[:, 1] for y in Y.T]
    assert_allclose(found.T, expected, atol=1e-4)


@pytest.mark.parametrize("size", [1, 100])
def test_the_set_loss_in_single_precision_is_near_the_exact_one(size):
    rng, linked = np.random.default_rng(0), np.array([[0, 1], [1, 3]])
    point = size * rng.normal(size=(len(Y), 6)), rng.normal(size=6)
    exact, rough = (SetLoss(Y * 1.0, SETS, 2.0, linked, 0.3, t)(*point) for t in (float, "f4"))
    assert rough[0] == pytest.approx(exact[0], rel=1e-6)
    assert_allclose(np.append(*rough[1:]), np.append(*exact[1:]), atol=1e-4)


@pytest.mark.parametrize("kind", [CML, MLME])
@pytest.mark.parametrize("inference", ["exact", "supported"])
def test_maximum_entropy_matches_a_convex_solver_in_each_papers_coding(kind, inference):
    rows, labels = X[:25], Y[:25]
    sets = SETS if inference == "exact" else np.unique(labels, axis=0)
    coded, (a, b) = sets * 1.0 if kind is CML else 2.0 * sets - 1, np.triu_indices(4, 1)
    indicators = np.hstack([2 * sets[:, a] + sets[:, b] == k for k in range(4)]) * 1.0
    pairs = indicators if kind is CML else coded[:, a] * coded[:, b]
    W, bias, R = cp.Variable((6, 4)), cp.Variable((1, 4)), cp.Variable((1, pairs.shape[1]))
    s = rows @ W @ coded.T + np.ones((25, 1)) @ (bias @ coded.T + R @ pairs.T)
    own = (labels[:, None] == sets).all(axis=2)
    loss = cp.sum(cp.log_sum_exp(s, axis=1)) - cp.sum(cp.multiply(own, s))
    cp.Problem(cp.Minimize(loss + (cp.sum_squares(W) + cp.sum_squares(R)) / 2)).solve("CLARABEL")
    model = kind(inference=inference, tol=1e-13, scale=False).fit(rows, labels)
    assert_allclose(model.predict_proba(rows), softmax(s.value, axis=1) @ sets, atol=1e-3)
    assert_array_equal(model.predict(rows), sets[s.value.argmax(axis=1)])


@pytest.mark.parametrize("inference", ["exact", "supported"])
def test_cmlf_matches_a_convex_solver(inference):
    rows, labels = X[:25], Y[:25].copy()
    labels[:, 3] &= ~labels[:, 0]  # A pair that no row has gets no weights on the features.
    sets = SETS if inference == "exact" else np.unique(labels, axis=0)
    a, b = np.triu_indices(4, 1)
    both, met = 1.0 * sets[:, a] * sets[:, b], (labels[:, a] & labels[:, b]).any(axis=0)
    W, V, bias, R = (cp.Variable(shape) for shape in [(6, 4), (6, 6), (1, 4), (1, 6)])
    ones, centred = np.ones((25, 1)), rows - rows.mean(axis=0)
    s = (rows @ W + ones @ bias) @ (1.0 * sets.T) + (
        centred @ V @ np.diag(1.0 * met) + ones @ R
    ) @ both.T
    own = (labels[:, None] == sets).all(axis=2)
    loss = cp.sum(cp.log_sum_exp(s, axis=1)) - cp.sum(cp.multiply(own, s))
    penalty = cp.sum_squares(W) / 4 + cp.sum_squares(V) + cp.sum_squares(R) / 8
    cp.Problem(cp.Minimize(loss + penalty)).solve("CLARABEL")
    model = CMLF(C=2, triplet_C=0.5, inference=inference, tol=1e-13, scale=False).fit(rows, labels)
    assert_allclose(model.predict_proba(rows), softmax(s.value, axis=1) @ sets, atol=1e-3)
    assert_array_equal(model.predict(rows), sets[s.value.argmax(axis=1)])


def test_only_cmlf_learns_that_labels_agree_in_some_rows_and_differ_in_others():
    x, first = np.random.default_rng(0).integers(2, size=(2, 400, 1))
    labels = np.hstack([first, first ^ x])
    for model, right in (CMLF(triplet_C=1), 1), (CML(), x.mean()):
        found = model.fit(x, labels).predict(x)
        assert np.mean(found[:, :1] ^ found[:, 1:] == x) == pytest.approx(right, abs=0.1)


def test_cmlf_refuses_too_many_pairs():
    labels = np.random.default_rng(0).integers(2, size=(len(X), 600))
    with pytest.raises(ValueError, match="Use CML"):
        CMLF().fit(X, labels)


def test_exact_inference_refuses_many_labels():
    with pytest.raises(ValueError, match="limit is 16"):
        CML(inference="exact").fit(X, np.tile(Y, 5))


@pytest.mark.parametrize("empty", [False, True])
def test_maximal_margin_labelling_matches_a_convex_solver_on_dice_prototypes(empty):
    kept = np.flatnonzero(Y.any(axis=1) | empty)[:30]
    rows, labels, sets = normalize(X[kept]), Y[kept], SETS[not empty :]
    assert labels.any(axis=1).all() != empty
    members = np.column_stack([sets, ~sets.any(axis=1)]) * 1.0
    sizes = members.sum(axis=1)
    values, vectors = np.linalg.eigh(2 * members @ members.T / np.add.outer(sizes, sizes))
    phi, flips = vectors * np.sqrt(values.clip(0)), (labels[:, None] != sets).sum(axis=2)
    row, rival = np.nonzero(flips == 1)
    W, apart = cp.Variable((6, len(sets))), normalize(phi[flips.argmin(axis=1)[row]] - phi[rival])
    hinge = cp.pos(1 - cp.sum(cp.multiply(rows[row] @ W, apart), axis=1))
    best = cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + cp.sum(hinge))).solve("CLARABEL")
    model = MaximalMarginLabelling(tol=1e-8, max_iter=20_000, scale=False).fit(X[kept], labels)
    assert model.objective_ == pytest.approx(best, rel=1e-5)
    assert_array_equal(model.predict(X[kept]), sets[(rows @ W.value @ phi.T).argmax(axis=1)])


def test_stacked_svm_is_two_stages_of_libsvm():
    def svms(rows, labels, new):
        fits = (SVC(kernel="linear", C=5, tol=1e-8).fit(rows, y) for y in labels.T)
        return np.transpose([fit.decision_function(new) for fit in fits])

    def joined(first):
        z = first.clip(-1, 1) + 1
        return np.hstack([0.8 * unit, 0.6 * z / np.linalg.norm(z, axis=1)[:, None].clip(1)])

    unit, held_out = normalize(X), np.empty(Y.shape)
    for kept, held in IterativeStratifiedKFold(3).split(X, Y):
        held_out[held] = svms(unit[kept], Y[kept], unit[held])
    expected = svms(joined(held_out), Y, joined(svms(unit, Y, unit)))
    model = StackedSVM(C=5, label_weight=0.36, tol=1e-9, scale=False).fit(X, Y)
    assert_allclose(model.decision_function(X), expected, atol=1e-3)
