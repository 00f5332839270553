"""Kernel ridge regression, tuned by exact leave-one-out."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from drivestyle.learn.matrices import moments
from drivestyle.learn.settings import check_choice, check_number
from drivestyle.learn.solvers.kernel_map import Strip, rbf_strips, single_rbf

MAX_KERNEL_ROWS = 20_000
_MAX_DOUBLE_ROWS = 500
_MAX_LENGTH = 100.0
_REFINEMENTS, _RESIDUAL = 6, 1e-5
_COSTS = {"auto": 2.0 ** np.arange(-3, 9)}
_WIDTHS = {"auto": (1.0, 2.0, 4.0, 8.0), "scale": (1.0,)}


class KernelRidgeFit(NamedTuple):
    """Weights on the training rows, their settings, and any leave-one-out scores."""

    weights: np.ndarray
    C: float
    sigma: float
    held_out: np.ndarray | None


def mean_squared_distance(X: Any) -> float:
    """Return the mean of ``|a - b|^2`` over pairs of rows, or 1 if all rows are equal."""
    spread = moments(X)[1].sum()
    return 2 * float(spread) if spread > 0 else 1.0


def check_kernel_rows(n: int) -> None:
    """Refuse a kernel matrix that would not fit in an ordinary computer's memory."""
    if n > MAX_KERNEL_ROWS:
        raise ValueError(
            f"A kernel among {n:,} rows needs {8e-9 * n * n:.0f} GB; the limit is "
            f"{MAX_KERNEL_ROWS:,} rows. Take a sample, or use a linear or lazy learner."
        )


def _triangle(strips: Iterable[Strip], n: int) -> np.ndarray:
    """Return a matrix whose lower triangle is the kernel's, in the column order of LAPACK."""
    K = np.zeros((n, n))
    for rows, strip in strips:
        K[rows, rows.start :] = strip
    return K.T


def _solve_ridge(X: Any, targets: np.ndarray, C: float, sigma: float) -> np.ndarray:
    """Solve a small or ill-conditioned system in double precision, and any other in single."""
    n = len(targets)
    if n > _MAX_DOUBLE_ROWS and (weights := _solve_in_single(X, targets, C, sigma)) is not None:
        return weights
    K = _triangle(rbf_strips(X, 1 / sigma), n)
    K[np.diag_indices(n)] += 1 / C
    factor = linalg.cho_factor(K, lower=True, overwrite_a=True)
    return linalg.cho_solve(factor, targets, check_finite=False)


def _solve_in_single(X: Any, targets: np.ndarray, C: float, sigma: float) -> np.ndarray | None:
    """This takes half the time and memory. Return None if it is not accurate enough.

    No entry of the kernel exceeds 1, so rounding puts each equation off in proportion to the
    length of the weights. Long ones are refined with residuals taken in double precision.
    """
    K, size = single_rbf(X, 1 / sigma), abs(targets).max()
    K[np.diag_indices_from(K)] += 1 / C
    factor, failed = lapack.spotrf(K.T, lower=True, overwrite_a=True, clean=False)
    if failed:
        return None
    weights = lapack.spotrs(factor, targets, lower=True)[0].astype(float)
    if np.linalg.norm(weights, axis=0).max() <= _MAX_LENGTH * size:
        return weights
    for _ in range(_REFINEMENTS):
        residual = targets - weights / C
        for rows, strip in rbf_strips(X, 1 / sigma):
            residual[rows] -= strip @ weights[rows.start :]
            residual[rows.stop :] -= strip[:, len(strip) :].T @ weights[rows]
        weights += lapack.spotrs(factor, residual, lower=True)[0]
        if abs(residual).max() <= _RESIDUAL * size:
            return weights
    return None


def check_kernel_elm(C: Any, sigma: Any) -> None:
    """Raise ``ValueError`` unless each is a positive number, some of them, or a known word."""
    for name, setting, words in (("C", C, _COSTS), ("sigma", sigma, _WIDTHS)):
        if isinstance(setting, str):
            check_choice(f"{name}, unless numeric,", setting, words)
        else:
            for value in np.ravel(setting).tolist() or [setting]:
                check_number(name, value, above=0)


def fit_kernel_elm(X: Any, targets: np.ndarray, C: Any, sigma: Any) -> KernelRidgeFit:
    """Solve ``(K + I / C) A = targets`` with ``K = exp(-|a - b|^2 / sigma)``.

    Among several settings, take the one with the least squared leave-one-out error. Row ``i``'s
    residual is ``A_i / inv(K + I / C)_ii``, so one eigendecomposition serves every ``C``.
    """
    check_kernel_rows(X.shape[0])
    costs = _COSTS[C] if isinstance(C, str) else np.ravel(C)
    widths = (
        np.multiply(_WIDTHS[sigma], 2 ** np.round(np.log2(mean_squared_distance(X) / 2)))
        if isinstance(sigma, str)
        else np.ravel(sigma)
    )
    if len(costs) == len(widths) == 1:
        weights = _solve_ridge(X, targets, costs[0], widths[0])
        return KernelRidgeFit(weights, float(costs[0]), float(widths[0]), None)
    tuned = (_tune_cost(X, targets, costs, float(width)) for width in widths)
    return min(tuned, key=lambda found: found[0])[1]


def _tune_cost(
    X: Any, targets: np.ndarray, costs: np.ndarray, sigma: float
) -> tuple[float, KernelRidgeFit]:
    K = _triangle(rbf_strips(X, 1 / sigma), len(targets))
    values, vectors = linalg.eigh(K, lower=True, overwrite_a=True, driver="evd")
    inverses = 1 / (np.maximum(values, 0)[:, None] + 1 / costs)
    rotated, diagonals = vectors.T @ targets, np.square(vectors) @ inverses
    weights = np.tensordot(vectors, inverses[:, :, None] * rotated[:, None], 1)
    errors = np.einsum("icl,icl,ic->c", weights, weights, diagonals**-2.0)
    best = errors.argmin()
    held_out = targets - weights[:, best] / diagonals[:, [best]]
    return errors[best], KernelRidgeFit(
        weights[:, best].copy(), float(costs[best]), sigma, held_out
    )
