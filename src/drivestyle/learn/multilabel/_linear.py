"""Minimising a smooth loss of linear scores, for learners whose labels are coupled."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize

from drivestyle.learn.matrices import moments
from drivestyle.learn.multilabel._base import warn_unless_settled
from drivestyle.learn.solvers.hinge import Rows

Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""From scores and further parameters to a value and its gradient in each."""


class Linear(NamedTuple):
    """Scores ``X @ coef.T + intercept``, and any further parameters of a loss."""

    coef: np.ndarray
    intercept: np.ndarray
    extra: np.ndarray


def minimise_linear(
    X: Any, loss: Loss, start: Linear, C: float, bend: tuple, max_iter: int, tol: float
) -> tuple[Linear, int]:
    """Minimise ``loss + |coef|^2 / (2 C)`` by L-BFGS; return the result and the steps taken.

    ``bend`` guesses the loss's curvature in each label's scores, summed over rows, and in each
    further parameter. With centring, that makes the steps needed depend little on units.
    """
    mean, variance = moments(X)
    rows = Rows(X, mean)
    units = np.concatenate([(np.outer(bend[0], variance) + 1 / C).ravel(), *bend]) ** -0.5
    ends = np.cumsum([start.coef.size, start.intercept.size])

    def unpack(point: np.ndarray) -> Linear:
        coef, intercept, extra = np.split(point * units, ends)
        return Linear(coef.reshape(start.coef.shape), intercept, extra)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        coef, intercept, extra = unpack(point)
        value, slopes, extra_slopes = loss(rows.scores(coef, intercept), extra)
        parts = (rows.combine(slopes) + coef / C).ravel(), slopes.sum(axis=0), extra_slopes
        return value + np.vdot(coef, coef) / (2 * C), np.concatenate(parts) * units

    first = start.coef.ravel(), start.intercept + start.coef @ rows.centre, start.extra
    options = {"maxiter": max_iter, "ftol": tol, "gtol": 1e-8, "maxcor": 6}
    found = minimize(
        objective, np.concatenate(first) / units, jac=True, method="L-BFGS-B", options=options
    )
    warn_unless_settled(found.status != 1)
    coef, intercept, extra = unpack(found.x)
    return Linear(coef, intercept - coef @ rows.centre, extra), max(found.nit, 1)
