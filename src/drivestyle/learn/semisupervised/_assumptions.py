"""The kernels that ``AutoSemiSupervised`` weighs, each a belief about how rows relate to labels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd, safe_sparse_dot

from drivestyle.learn.matrices import dense, scale_columns, smallest
from drivestyle.learn.solvers.kernel_map import squared_distances

ASSUMPTIONS = ("supervised", "whitened", "cluster", "graph")
AXES = 64
WIDE = 1000


class Basis(NamedTuple):
    """Functions of a row, of which a model is a weighted sum.

    ``kind`` is "linear", "rbf" or "graph". ``dimensions`` is how many principal axes distances are
    taken along, 0 for all features. ``width`` is an RBF's gamma, or a number of neighbours.
    """

    kind: str
    dimensions: int = 0
    width: float = 0.0

    def columns(self, distances: np.ndarray, labelled: int) -> Any:
        """Return the functions' values, given the squared distances to the landmarks.

        RBFs sit on the first ``labelled`` landmarks. A graph shares a weight of 1 among each
        row's nearest landmarks, fading with distance.
        """
        if self.kind == "rbf":
            return np.exp(-self.width * distances[:, :labelled])
        count = min(int(self.width), distances.shape[1])
        nearest = smallest(distances, count)
        near = np.take_along_axis(distances, nearest, axis=1)
        weights = np.exp(-2 * near / (near.max(axis=1, keepdims=True) + 1e-300))
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, nearest.size + 1, count)
        return sparse.csr_array((weights.ravel(), nearest.ravel(), starts), shape=distances.shape)


class Candidate(NamedTuple):
    """A kernel between any row and the labelled landmarks.

    ``gram`` is its value among those, ``kernel`` gives it for other rows, and ``expand`` turns
    weights on its columns into weights on ``basis``.
    """

    assumption: str
    basis: Basis
    gram: np.ndarray
    kernel: Callable[[Any], np.ndarray]
    expand: Callable[[np.ndarray], np.ndarray]


@dataclass
class View:
    """A scale for each feature, and the principal axes of the scaled rows.

    The first ``labelled`` of the ``landmarks``, which are unscaled, have labels.
    """

    scale: np.ndarray
    axes: np.ndarray
    landmarks: Any
    labelled: int

    def embed(self, X: Any, dimensions: int = 0) -> Any:
        """Return the scaled rows, or their first principal components."""
        if dimensions:
            return X @ (self.axes[:dimensions] * self.scale).T
        return scale_columns(X, self.scale)

    def distances(self, X: Any, dimensions: int, graph: bool) -> np.ndarray:
        """Return the squared distances to the labelled landmarks or, for a graph, to all."""
        landmarks = self.landmarks if graph else self.landmarks[: self.labelled]
        points = self.embed(landmarks, dimensions)
        return squared_distances(points if X is landmarks else self.embed(X, dimensions), points)

    def find_axes(self, rng: np.random.RandomState) -> np.ndarray:
        """Set ``axes``, all or a few if rows are wide, and return the variances along them."""
        rows = self.embed(self.landmarks)
        if rows.shape[1] <= WIDE:
            centred = dense(rows)
            centred = centred - centred.mean(axis=0)
            values, vectors = np.linalg.eigh(centred.T @ centred)
            self.axes = vectors.T[::-1]
            return np.maximum(values[::-1], 0) / len(centred)
        gram = safe_sparse_dot(rows, rows.T, dense_output=True)
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1)[:, None]
        vectors, values, _ = randomized_svd(gram, min(AXES, len(gram)), n_iter=7, random_state=rng)
        lengths = np.sqrt(np.maximum(values, 1e-12 * values[0] + 1e-300))
        self.axes = (rows.T @ (vectors - vectors.mean(axis=0)) / lengths).T
        return values / len(gram)

    def candidates(self, total: float, rng: np.random.RandomState) -> Iterator[Candidate]:
        """Yield this view's kernels; ``total`` is the variance of its rows."""
        variances, width = self.find_axes(rng), len(self.scale)
        yield self._linear("supervised", np.zeros(0), 1.0)
        yield from self._radial("supervised", 0, np.array([0.25, 1, 4, 16]) / (total or 1.0))
        if self.landmarks.shape[0] == self.labelled or not variances.any():
            return
        for floor in (1, 0.1, 0.001) if width <= WIDE else ():
            yield self._linear("whitened", 1 / (variances + floor * variances.mean()), 0.0)
        counts = [n for n in (1, 2, 4, 8, 16, 32, AXES) if n < width and n <= len(variances)]
        for count in counts:
            yield self._linear("cluster", np.ones(count), 0.0)
            yield self._linear("cluster", np.ones(count), 0.1)
            if count > 1:
                gammas = np.array([0.5, 2]) / variances[:count].sum()
                yield from self._radial("cluster", count, gammas)
        for count in (0, 8) if 8 in counts else (0,):
            distances = self.distances(self.landmarks, count, graph=True)
            for neighbours in (6, 20):
                yield from self._diffusions(Basis("graph", count, neighbours), distances)

    def _linear(self, assumption: str, gains: np.ndarray, rest: float) -> Candidate:
        """Return ``rest x . x'`` plus the products along the leading axes, each times a gain."""
        rows, axes = self.embed(self.landmarks[: self.labelled]), self.axes[: len(gains)]
        along = rows @ axes.T * gains

        def kernel(X: Any) -> np.ndarray:
            X = self.embed(X)
            return X @ axes.T @ along.T + rest * safe_sparse_dot(X, rows.T, dense_output=True)

        def expand(dual: np.ndarray) -> np.ndarray:
            return self.scale[:, None] * (axes.T @ (along.T @ dual) + rest * (rows.T @ dual))

        gram = kernel(self.landmarks[: self.labelled])
        return Candidate(assumption, Basis("linear"), gram, kernel, expand)

    def _columns(self, basis: Basis, X: Any, mixing: np.ndarray | None = None) -> np.ndarray:
        distances = self.distances(X, basis.dimensions, basis.kind == "graph")
        columns = basis.columns(distances, self.labelled)
        return columns if mixing is None else columns @ mixing

    def _radial(self, assumption: str, dimensions: int, gammas: np.ndarray) -> Iterator[Candidate]:
        distances = self.distances(self.landmarks[: self.labelled], dimensions, graph=False)
        for gamma in gammas:
            basis = Basis("rbf", dimensions, float(gamma))
            gram = basis.columns(distances, self.labelled)
            yield Candidate(assumption, basis, gram, partial(self._columns, basis), np.asarray)

    def _diffusions(self, basis: Basis, distances: np.ndarray) -> Iterator[Candidate]:
        """Yield the first two powers of the inverse of the graph's regularised Laplacian."""
        edges = basis.columns(distances, self.labelled)
        graph = edges + edges.T - sparse.diags_array(2 * edges.diagonal())
        degree = graph.sum(axis=1) + 1e-12
        system = (sparse.diags_array(1.002 * degree) - graph).toarray()
        factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        source = edges[: self.labelled].T.toarray()
        for _ in range(2):
            mixing = linalg.cho_solve(factor, source, check_finite=False)
            gram, source = edges[: self.labelled] @ mixing, degree[:, None] * mixing
            kernel = partial(self._columns, basis, mixing=mixing)
            yield Candidate("graph", basis, gram, kernel, mixing.dot)
