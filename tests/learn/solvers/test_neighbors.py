import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from drivestyle.learn.solvers.neighbors import nearest_neighbors


def check(reference, queries, k, p, form=np.asarray):
    table = cdist(reference if queries is None else queries, reference, "minkowski", p=p)
    if queries is None:
        np.fill_diagonal(table, np.inf)
    expected = table.round(10).argsort(axis=1, kind="stable")[:, :k]
    distances, indices = nearest_neighbors(
        form(reference), None if queries is None else form(queries), n_neighbors=k, p=p
    )
    assert_array_equal(indices, expected)
    assert_allclose(distances, np.take_along_axis(table, expected, axis=1))


@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@given(
    seed=st.integers(0, 10**6),
    n=st.sampled_from([8, 70, 401]),
    density=st.sampled_from([0.05, 0.5, 1]),
    tied=st.booleans(),
    form=st.sampled_from([np.asarray, sparse.csr_matrix]),
)
def test_equals_brute_force(p, seed, n, density, tied, form):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (n + 9, 7)) / 10 if tied else rng.normal(size=(n + 9, 7))
    X *= rng.random(X.shape) < density
    check(X[:n], None, 7, p, form)
    check(X[:n], X[n:], 8, p, form)


@pytest.mark.parametrize("p", [1, 2])
def test_single_precision_never_decides(p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 20)) * 1e-3 + rng.integers(2, size=(900, 1)) * 1e4
    X[5] = 1e15
    check(X, None, 5, p)
    check(X, X[:500] + 1e-4, 5, p)


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.eye(3), {"n_neighbors": 3}, "at most 2"),
        (np.eye(3), {"n_neighbors": 1, "p": 0.5}, "p must be"),
        (np.eye(3) * 1e300, {"n_neighbors": 1}, "Scale the features"),
    ],
)
def test_impossible_searches_are_refused(X, settings, message):
    with pytest.raises(ValueError, match=message):
        nearest_neighbors(X, **settings)
