"""The convex problem behind the SVM, Rank-SVM, iMLCU and every semi-supervised SVM here.

With one linear score ``f_k(x) = w_k . (x - centre) + b_k`` for each output, minimise::

    1/2 sum_k |w_k|^2 + sum_r cost_r max(0, margin_r - f_plus_r(x_r) + f_minus_r(x_r))

over the weights and, unless they are given, the unpenalised intercepts. For a kernel, pass the
rows of a feature map.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from drivestyle.learn.solvers.hinge_descent import descend
from drivestyle.learn.solvers.hinge_newton import newton
from drivestyle.learn.solvers.hinge_problem import NONE, Rows, Solution, Terms

__all__ = ["NONE", "Rows", "Solution", "Terms", "solve_hinge", "warn_unless_converged"]

_FEW_WEIGHTS = 200
_MAX_SYSTEM_SIZE = 3000


def solve_hinge(
    rows: Rows,
    terms: Terms,
    n_outputs: int = 1,
    *,
    intercept: np.ndarray | None = None,
    start: Solution | None = None,
    tol: float = 1e-5,
    correlated: bool = False,
) -> Solution:
    """Solve a hinge problem to a relative duality gap of ``tol``.

    Few weights go to Newton's method. Many go to dual coordinate descent, and on to Newton's
    method if that is slow and the system fits in memory.

    Parameters
    ----------
    rows, terms : Rows, Terms
        The problem.
    n_outputs : int
        The number of scores.
    intercept : ndarray of shape (n_outputs,), optional
        Fixed values of the scores at ``rows.centre``. By default they are fitted.
    start : Solution, optional
        A solution on the same rows, whose ``alpha`` has one entry for each of ``terms``.
    tol : float
        The duality gap to reach, as a share of the objective.
    correlated : bool
        Whether the features are so alike that descent need not be tried while a system fits.

    Examples
    --------
    Rank-SVM on two rows and two labels:

    >>> Y = np.array([[True, False], [False, True]])
    >>> rows, terms = Rows(np.array([[1.0], [-1.0]])), Terms.ranking(np.arange(2), Y, 10.0)
    >>> solve_hinge(rows, terms, n_outputs=2).coef.round(3).tolist()
    [[0.5], [-0.5]]
    """
    if start is None:
        coef = np.zeros((n_outputs, rows.shape[1]))
        bias = np.zeros(n_outputs) if intercept is None else np.array(intercept, dtype=float)
        start = Solution(coef, bias, np.zeros(len(terms)), np.tile(bias, (rows.shape[0], 1)))
    else:
        bias = start.intercept if intercept is None else np.array(intercept, dtype=float)
        alpha = np.minimum(start.alpha, terms.cost)
        start = Solution(start.coef, bias, alpha, start.scores + (bias - start.intercept))
    total = terms.cost.sum()
    if total == 0:
        return descend(rows, terms, start, 0.0, tol, 0)
    reach = 0.0 if intercept is not None else max(rows.mean_squared_norm / 10, 10 / total)

    if start.coef.size > (_MAX_SYSTEM_SIZE if correlated else _FEW_WEIGHTS):
        start = descend(rows, terms, start, reach, tol, 200)
        inside = np.count_nonzero((start.alpha > 0) & (start.alpha < terms.cost))
        if start.converged:
            return start
        if min(start.coef.size, 4 * int(inside)) > _MAX_SYSTEM_SIZE:
            return descend(rows, terms, start, reach, tol, 5000)
    return newton(rows, terms, start, 1000 * reach, tol, 1000)


def warn_unless_converged(converged: bool) -> None:
    """Tell an estimator's user that a solver ran out of steps."""
    if not converged:
        warnings.warn(
            "The solver stopped short of its tolerance. Lower the costs, or pass scale=True.",
            ConvergenceWarning,
            stacklevel=3,
        )
