"""Logistic regression for many outputs at once, by Newton steps with conjugate gradients.

One pass over the rows serves every output. Centring and a diagonal preconditioner make the number
of passes nearly independent of how the features are scaled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from drivestyle.learn.matrices import column_means, without_origin
from drivestyle.learn.solvers.hinge import Rows, warn_unless_converged

_TOLERANCE = 1e-6
_MAX_STEPS = 200
_MAX_PRODUCTS = 200
_DIAGONAL_SHARE = 0.03  # The whole diagonal overrates the curvature along correlated features.


def fit_logistic(X: Any, Y: np.ndarray, C: float, *, exclusive: bool) -> tuple[Any, Any]:
    """Minimise ``|coef|^2 / (2 C)`` plus the log loss, and return ``coef`` and the intercepts.

    The columns of boolean ``Y``, none of them constant, are independent labels or, if
    ``exclusive``, the classes of one softmax.
    """
    X, origin = without_origin(X)
    problem = _Problem(X, Y, C, exclusive)
    weights = np.zeros((X.shape[1] + 1, Y.shape[1]))
    share = Y.mean(axis=0)
    weights[-1] = np.log(share if exclusive else share / (1 - share))
    (value, chances), converged = problem.objective(weights), False
    for _ in range(_MAX_STEPS):
        downhill = problem.backward(Y - chances) - problem.penalty * weights
        move = _conjugate_gradients(*problem.curvature(chances), downhill, problem.dot)
        promised = problem.dot(move, downhill)
        done, step = promised <= _TOLERANCE * value, np.ones_like(value)
        if converged := bool(done.all()):
            weights += move
            break
        for _ in range(40):
            tried = weights + step * move
            reached, chances = problem.objective(tried)
            short = ~done & (reached > value - 1e-4 * step * promised)
            if not short.any():
                break
            step = np.where(short, step / 2, step)
        weights, value = tried, reached
    warn_unless_converged(converged)
    return weights[:-1].T.copy(), weights[-1] - (problem.centre + origin) @ weights[:-1]


class _Problem:
    """Weights have a row per feature, and the intercepts last, for a column of ones.

    Sums run over each column alone, or over all if they are coupled. Curvature only steers the
    steps, so it is taken in single precision.
    """

    def __init__(self, X: Any, Y: np.ndarray, C: float, exclusive: bool) -> None:
        rows = Rows(X, column_means(X))
        self.centre, self._is_centred = rows.centre, not rows.pending.any()
        self.Y, self.exclusive, self._own = Y, exclusive, Y.nonzero()
        self.penalty = np.append(np.full(X.shape[1], 1 / C), 0)[:, None]
        X, ones = rows.stored, np.ones((X.shape[0], 1))
        X = sparse.hstack([X, ones], "csr") if sparse.issparse(X) else np.hstack([X, ones])
        self._stored: dict[Any, tuple[Any, Any]] = {
            np.dtype(kind): (X.astype(kind, copy=False), np.append(rows.pending, 0).astype(kind))
            for kind in (np.float32, np.float64)
        }
        X, centre = self._stored[np.dtype(np.float32)]
        # (x - c)^2 = x (x - 2 c) + c^2 keeps the zeros of sparse rows.
        self._squares = X.copy() if sparse.issparse(X) else X * X
        if sparse.issparse(X):
            self._squares.data *= X.data - 2 * centre[X.indices]

    def dot(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        columns = np.einsum("ij,ij->j", a, b)
        return columns.sum(keepdims=True) if self.exclusive else columns

    def forward(self, weights: np.ndarray) -> np.ndarray:
        X, centre = self._stored[weights.dtype]
        scores = X @ weights
        if not self._is_centred:
            scores -= centre @ weights
        return scores

    def backward(self, residuals: np.ndarray) -> np.ndarray:
        X, centre = self._stored[residuals.dtype]
        sums = X.T @ residuals
        if not self._is_centred:
            sums -= np.outer(centre, sums[-1])
        return sums

    def objective(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return its value, and each row's probabilities."""
        scores = self.forward(weights)
        if self.exclusive:
            scores -= scores.max(axis=1, keepdims=True)
            loss = -scores[self._own].sum()
            chances = np.exp(scores, out=scores)
            totals = chances.sum(axis=1, keepdims=True)
            chances *= 1 / totals
            loss += np.log(totals).sum()
        else:
            loss = np.logaddexp(0, np.where(self.Y, -scores, scores)).sum(axis=0)
            chances = expit(scores)
        return loss + self.dot(weights, self.penalty * weights) / 2, chances

    def curvature(self, chances: np.ndarray) -> tuple[Callable, Callable]:
        """Return the product with the Hessian, and with a rough inverse of it."""
        if self.exclusive:
            # Where a row's own class is unlikely, the true curvature is so slight that the step
            # overshoots, and holds back all other classes. Lend those rows some.
            lent = (1 - chances[self._own]) ** 2 / 5
            chances = np.multiply(chances, 1 - lent[:, None], dtype=np.float32)
            chances[self._own] += lent
            np.maximum(chances, 1e-12, out=chances)
        bend = np.maximum(chances * (1 - chances), 1e-12, dtype=np.float32)
        penalty = self.penalty.astype(np.float32)

        def product(direction: np.ndarray) -> np.ndarray:
            change = self.forward(direction)
            if self.exclusive:
                change -= np.einsum("ij,ij->i", chances, change)[:, None]
            change *= chances if self.exclusive else bend
            image = self.backward(change)
            image += penalty * direction
            return image

        diagonal = self._squares.T @ bend
        diagonal += np.outer(self._stored[bend.dtype][1] ** 2, diagonal[-1])
        inverse = 1 / (_DIAGONAL_SHARE * np.maximum(diagonal, 0) + penalty)
        evenly = np.ones((bend.shape[1], 1), np.float32) / bend.shape[1]

        def precondition(residual: np.ndarray) -> np.ndarray:
            scaled = residual * inverse
            # A softmax ignores what all classes share, so a step that way would be wasted.
            return scaled - scaled @ evenly if self.exclusive else scaled

        return product, precondition


def _conjugate_gradients(
    product: Callable, precondition: Callable, right: np.ndarray, dot: Callable
) -> np.ndarray:
    """Solve a Newton system roughly: until the preconditioned residual is a quarter as long."""
    residual = right.astype(np.float32)
    solution, direction = np.zeros_like(residual), precondition(residual)
    size = dot(residual, direction)
    enough = np.maximum(size / 16, 1e-20)
    for _ in range(_MAX_PRODUCTS):
        if not (active := size > enough).any():
            break
        image = product(direction)
        bend = dot(direction, image)
        step = np.divide(size, bend, out=np.zeros_like(size), where=active & (bend > 0))
        solution += step * direction
        residual -= step * image
        scaled, before = precondition(residual), size
        size = dot(residual, scaled)
        direction = scaled + size / np.maximum(before, enough) * direction
    return solution.astype(np.float64)
