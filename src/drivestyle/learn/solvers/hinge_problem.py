"""The data of a hinge problem and of its solution; :mod:`.hinge` solves it."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
from numba import njit
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from drivestyle.learn.matrices import compressed, dense

NONE = -1
"""In :class:`Terms`, the side of a term that has no score."""


class Rows:
    """The rows of ``X`` less a common ``centre``. Sparse rows stay sparse.

    Centring changes nothing but speed when intercepts are free, and it is worth doing.
    """

    def __init__(self, X: Any, centre: np.ndarray | None = None) -> None:
        self.shape: tuple[int, int] = X.shape
        self.centre = np.zeros(X.shape[1]) if centre is None else centre
        if sparse.issparse(X) and X.nnz < 0.2 * X.shape[0] * X.shape[1]:
            self.stored = compressed(X)
            self.pending = self.centre
        else:
            self.stored = np.subtract(dense(X), self.centre, dtype=np.float64, order="C")
            self.pending = np.zeros(X.shape[1])

    def scores(self, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        """Return the (rows, outputs) scores of ``coef`` (outputs, features)."""
        scores = self.stored @ coef.T
        scores += intercept - coef @ self.pending
        return scores

    def combine(self, weights: np.ndarray) -> np.ndarray:
        """Return one weighted sum of the rows for each column of ``weights``."""
        return weights.T @ self.stored - np.outer(weights.sum(axis=0), self.pending)

    def take(self, index: np.ndarray) -> np.ndarray:
        """Return some rows, dense."""
        part = self.stored[index]
        return part.toarray() - self.pending if sparse.issparse(part) else part

    def gram(self, index: np.ndarray) -> np.ndarray:
        """Return the inner products among some rows."""
        part = self.stored[index]
        shift = part @ self.pending - self.pending @ self.pending / 2
        return safe_sparse_dot(part, part.T, dense_output=True) - shift - shift[:, None]

    @cached_property
    def along_pending(self) -> np.ndarray:
        """Each stored row's inner product with the part of the centre not yet subtracted."""
        return self.stored @ self.pending

    @cached_property
    def squared_norms(self) -> np.ndarray:
        """Each row's squared length."""
        stored = row_norms(self.stored, squared=True)
        return np.maximum(stored - 2 * self.along_pending + self.pending @ self.pending, 0)

    @cached_property
    def mean_squared_norm(self) -> float:
        """The scale of the rows."""
        return float(self.squared_norms.mean())


@dataclass
class Terms:
    """Losses ``cost * max(0, margin - (f_plus(x_row) - f_minus(x_row)))``, one for each entry.

    ``plus`` or ``minus`` may be ``NONE``. Scalars are broadcast.
    """

    row: Any
    plus: Any
    minus: Any
    margin: Any
    cost: Any

    def __post_init__(self) -> None:
        for field in fields(self):
            dtype = np.float64 if field.name in ("margin", "cost") else np.int32
            value = np.asarray(getattr(self, field.name), dtype=dtype, order="C")
            if not value.ndim or not value.flags.writeable:
                value = np.full(len(self.row), value)
            setattr(self, field.name, value)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @classmethod
    def signed(cls, row: Any, positive: Any, cost: Any, output: Any = 0, margin: Any = 1.0) -> Self:
        """Ask ``f_output`` to be above ``margin`` where ``positive``, else below ``-margin``."""
        plus, minus = np.where(positive, output, NONE), np.where(positive, NONE, output)
        return cls(row, plus, minus, margin, cost)

    @classmethod
    def ranking(cls, row: np.ndarray, relevant: np.ndarray, cost: Any) -> Self:
        """Ask each row's relevant outputs to beat its others; its pairs share its ``cost``.

        ``relevant`` is boolean, (len(row), outputs). A row with no pair gives no term.
        """
        at, plus = np.nonzero(relevant)
        pair, minus = np.nonzero(~relevant[at])
        at, plus = at[pair], plus[pair]
        pairs = np.bincount(at, minlength=len(row))
        return cls(row[at], plus, minus, 1.0, (cost / np.maximum(pairs, 1))[at])

    @classmethod
    def join(cls, *parts: Self) -> Self:
        """Put several sets of terms end to end."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def differences(self, scores: np.ndarray) -> np.ndarray:
        """Return ``f_plus - f_minus`` for each term, given the (rows, outputs) scores."""
        return _gather(scores, self.row, self.plus, self.minus)

    def spread(self, values: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Apply the transpose of :meth:`differences` to one value for each term."""
        return _scatter(values, self.row, self.plus, self.minus, np.zeros(shape))

    def loss(self, scores: np.ndarray) -> float:
        """Return the sum of the terms."""
        return float(self.cost @ np.maximum(self.margin - self.differences(scores), 0))


@dataclass
class Solution:
    """A primal and dual point of a hinge problem.

    Attributes
    ----------
    coef, intercept : ndarray of shape (outputs, features) and (outputs,)
        ``f(x) = coef @ (x - centre) + intercept``.
    alpha : ndarray of shape (terms,)
        Dual variables, each between 0 and its term's cost.
    scores : ndarray of shape (rows, outputs)
        ``f`` on the rows.
    objective, gap : float
        The primal value, and how far above the optimum it can be. With free intercepts the gap
        takes them to be within 1 of their optimum.
    converged : bool
        Whether the gap met the tolerance.
    """

    coef: np.ndarray
    intercept: np.ndarray
    alpha: np.ndarray
    scores: np.ndarray
    objective: float = np.inf
    gap: float = np.inf
    converged: bool = False


@njit(cache=True)
def _gather(scores: np.ndarray, row: np.ndarray, plus: np.ndarray, minus: np.ndarray) -> np.ndarray:
    out = np.empty(len(row))
    for r in range(len(row)):
        i, p, n = row[r], plus[r], minus[r]
        out[r] = scores[i, p] * (p != NONE) - scores[i, n] * (n != NONE)
    return out


@njit(cache=True)
def _scatter(
    values: np.ndarray, row: np.ndarray, plus: np.ndarray, minus: np.ndarray, out: np.ndarray
) -> np.ndarray:
    for r in range(len(row)):
        out[row[r], plus[r]] += values[r] * (plus[r] != NONE)
        out[row[r], minus[r]] -= values[r] * (minus[r] != NONE)
    return out


@njit(cache=True, fastmath=True)
def loss_and_slackness(
    shortfall: np.ndarray, alpha: np.ndarray, cost: np.ndarray
) -> tuple[float, float]:
    """Return the total hinge loss, and the part of the duality gap that is owed to the terms."""
    loss = slackness = 0.0
    for r in range(len(cost)):
        term = cost[r] * max(shortfall[r], 0.0)
        loss += term
        slackness += term - alpha[r] * shortfall[r]
    return loss, slackness
