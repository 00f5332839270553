"""Features whose inner products are an RBF kernel, so that linear solvers fit kernel machines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack, solve_triangular
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from drivestyle.learn.matrices import without_origin

BATCH = 2048
"""Rows to take at a time wherever each is compared with every landmark."""
_STRIP = 128
_ALL = slice(None)
_MIN_EXPONENT = -23.0
"""Smaller entries would lead to subnormal numbers in single precision, which are very slow."""

Strip = tuple[slice, np.ndarray]


class _Distances:
    """Rows and landmarks, prepared so that a block of squared distances is one matrix product."""

    def __init__(self, X: Any, landmarks: Any) -> None:
        self.is_sparse = sparse.issparse(X) or sparse.issparse(landmarks)
        if self.is_sparse:
            self.right, origin = without_origin(landmarks)
            self.left = without_origin(X, origin)[0]
            self.norms = row_norms(self.left, squared=True), row_norms(self.right, squared=True)
            return
        centre = landmarks.mean(axis=0)  # Far from 0, digits would cancel.
        X, landmarks = X - centre, landmarks - centre
        self.left = np.column_stack([X, row_norms(X, squared=True), np.ones(len(X))])
        self.right = np.column_stack(
            [-2 * landmarks, np.ones(len(landmarks)), row_norms(landmarks, squared=True)]
        )

    def block(self, rows: slice = _ALL, columns: slice = _ALL, factor: float = 1.0) -> np.ndarray:
        """Return them times ``factor``. Rounding may give one that is near 0 the wrong sign."""
        if not self.is_sparse:
            return factor * self.left[rows] @ self.right[columns].T
        found = safe_sparse_dot(self.left[rows], self.right[columns].T, dense_output=True)
        found *= -2 * factor
        found += factor * self.norms[0][rows, None]
        found += factor * self.norms[1][columns]
        return found

    def rbf(self, gamma: float, rows: slice = _ALL, columns: slice = _ALL) -> np.ndarray:
        found = self.block(rows, columns, -gamma)
        return np.exp(np.minimum(found, 0, out=found), out=found)


def squared_distances(X: Any, landmarks: Any) -> np.ndarray:
    """Return the squared distance from each row to each landmark, dense or sparse."""
    found = _Distances(X, landmarks).block()
    return np.maximum(found, 0, out=found)


def rbf(X: Any, landmarks: Any, gamma: float) -> np.ndarray:
    """Return ``exp(-gamma |x - landmark|^2)`` for each row and landmark."""
    return _Distances(X, landmarks).rbf(gamma)


def rbf_strips(X: Any, gamma: float) -> Iterator[Strip]:
    """Yield some rows at a time, and their kernel with themselves and all later rows."""
    distances = _Distances(X, X)
    for rows in gen_batches(X.shape[0], _STRIP):
        yield rows, distances.rbf(gamma, rows, slice(rows.start, None))


def single_rbf(X: Any, gamma: float) -> np.ndarray:
    """Return a matrix whose upper triangle is the kernel among the rows, in single precision."""
    distances, kernel = _Distances(X, X), np.zeros((X.shape[0],) * 2, np.float32)
    for rows in gen_batches(len(kernel), _STRIP):
        later = slice(rows.start, None)
        exponents, strip = distances.block(rows, later, -gamma), kernel[rows, later]
        np.exp(exponents.clip(_MIN_EXPONENT, 0, out=exponents), out=strip, dtype=np.float32)
    return kernel


def rbf_scores(X: Any, landmarks: Any, gamma: float, dual_coef: np.ndarray) -> np.ndarray:
    """Return the kernel expansions ``dual_coef`` (outputs, landmarks), in bounded memory."""
    scores = []
    for batch in gen_batches(X.shape[0], BATCH):
        distances = _Distances(X[batch], landmarks)
        strips = gen_batches(batch.stop - batch.start, _STRIP)
        scores += [distances.rbf(gamma, rows) @ dual_coef.T for rows in strips]
    return np.vstack(scores)


def choose_landmarks(first: np.ndarray, count: int, rng: np.random.RandomState) -> np.ndarray:
    """Draw ``count`` row numbers; rows marked ``first`` get up to half the places before others."""
    order = rng.permutation(len(first))
    preferred = first[order] & (np.cumsum(first[order]) <= count // 2)
    return np.sort(order[np.argsort(~preferred, kind="stable")[:count]])


@dataclass
class KernelMap:
    """The Nyström map on ``landmarks``, whose kernel matrix is ``factor @ factor.T``."""

    landmarks: Any
    factor: np.ndarray

    def dual_coef(self, coef: np.ndarray) -> np.ndarray:
        """Turn weights on the features into weights on the landmarks' kernel columns."""
        return solve_triangular(self.factor, coef.T, lower=True, trans="T", check_finite=False).T


def map_rows(X: Any, chosen: np.ndarray, gamma: float) -> tuple[np.ndarray, KernelMap]:
    """Return the features of all rows, and their map. It is exact among the ``chosen`` rows.

    A pivoted Cholesky factorisation drops the landmarks that the others already span.
    """
    landmarks = X[chosen]
    kernel = rbf(landmarks, landmarks, gamma)
    packed, pivots, rank, _ = lapack.dpstrf(kernel.T, tol=1e-9, lower=True, overwrite_a=True)
    order, factor = chosen[pivots - 1], np.tril(packed[:, :rank])
    kernel_map = KernelMap(X[order[:rank]], factor[:rank])
    features = np.empty((X.shape[0], rank))
    features[order] = factor
    others = np.setdiff1d(np.arange(X.shape[0]), chosen, assume_unique=True)
    for at in range(0, len(others), BATCH):
        batch = others[at : at + BATCH]
        columns = rbf(X[batch], kernel_map.landmarks, gamma).T
        features[batch] = blas.dtrsm(1.0, factor[:rank].T, columns, trans_a=1, overwrite_b=1).T
    return features, kernel_map
