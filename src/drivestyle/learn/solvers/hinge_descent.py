"""Dual coordinate descent for hinge problems with many features (Hsieh et al., ICML 2008).

Free intercepts add the dual constraints ``sum alpha = 0``. They are met by an augmented
Lagrangian whose multipliers are the intercepts themselves.
"""

import numpy as np
from numba import njit
from scipy import sparse

from drivestyle.learn.solvers.hinge_problem import NONE, Rows, Solution, Terms, loss_and_slackness

_NO_INDEX = np.empty(0, np.int32)
_MAX_DRIFT = 0.5


def descend(
    rows: Rows, terms: Terms, start: Solution, reach: float, tol: float, max_passes: int
) -> Solution:
    """Improve ``start.alpha``, with at most the work of ``max_passes`` passes over the terms.

    ``reach`` is the squared value of the intercepts' constant feature; 0 holds them fixed.
    """
    alpha, intercept = start.alpha.copy(), start.intercept.copy()
    X = rows.stored
    storage = (
        (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X.ravel(), _NO_INDEX, _NO_INDEX)
    )
    budget = max_passes * max(len(terms), 1000)
    while True:
        weights = terms.spread(alpha, start.scores.shape)
        coef, excess = rows.combine(weights), weights.sum(axis=0)
        scores = rows.scores(coef, intercept)
        shortfall = terms.margin - terms.differences(scores)
        loss, gap = loss_and_slackness(shortfall, alpha, terms.cost)
        gap += np.abs(excess) @ (1 + np.abs(intercept)) if reach else 0.0
        objective = float(np.vdot(coef, coef)) / 2 + loss
        converged = gap <= tol * objective
        if converged or budget <= 0:
            return Solution(coef, intercept, alpha, scores, objective, gap, converged)
        band = 0.1 if reach == 0 else max(0.1, reach * np.abs(excess).max())
        settled = np.where(shortfall > 0, alpha == terms.cost, alpha == 0)
        active = np.flatnonzero(~settled | (np.abs(shortfall) < band))
        budget -= len(terms) + _sweeps(
            storage,
            (rows.squared_norms, rows.along_pending, rows.pending @ rows.pending),
            (terms.row, terms.plus, terms.minus, terms.margin, terms.cost),
            (coef + np.outer(excess, rows.pending), coef @ rows.pending, excess, intercept, alpha),
            active,
            reach,
            max(0.02 * min(gap, objective), 0.3 * tol * objective),
            min(budget, 50 * max(len(terms), 1000)),
        )


@njit(cache=True, fastmath=True, inline="always")
def _dot(storage: tuple, i: int, w: np.ndarray) -> float:
    data, indices, indptr = storage
    total = 0.0
    if len(indptr):
        for at in range(indptr[i], indptr[i + 1]):
            total += data[at] * w[indices[at]]
    else:
        x = data[i * len(w) : (i + 1) * len(w)]
        for j in range(len(w)):
            total += x[j] * w[j]
    return total


@njit(cache=True, fastmath=True, inline="always")
def _add(storage: tuple, i: int, w: np.ndarray, step: float) -> None:
    data, indices, indptr = storage
    if len(indptr):
        for at in range(indptr[i], indptr[i + 1]):
            w[indices[at]] += step * data[at]
    else:
        x = data[i * len(w) : (i + 1) * len(w)]
        for j in range(len(w)):
            w[j] += step * x[j]


@njit(cache=True, fastmath=True)
def _sweeps(
    storage: tuple,
    geometry: tuple,
    terms: tuple,
    state: tuple,
    active: np.ndarray,
    reach: float,
    target: float,
    budget: int,
) -> int:
    """Sweep ``active`` in shuffled order until its gap is below ``target``; count the visits.

    The weights are ``uncentred - excess * centre``, so that sparse rows cost their non-zeros.
    """
    squared_norms, along, centre_norm = geometry
    row, plus, minus, margin, cost = terms
    uncentred, at_centre, excess, intercept, alpha = state
    size, visits, cutoff, seed = len(active), 0, np.inf, budget % 2147483647
    began = intercept.copy()
    while visits < budget:
        for at in range(size - 1, 0, -1):
            seed = (seed * 48271 + 1) % 2147483647
            other = (seed * (at + 1)) >> 31
            active[at], active[other] = active[other], active[at]
        kept, gap, worst = 0, 0.0, 0.0
        for r in active[:size]:
            i, shortfall, curvature = row[r], margin[r], 1e-300
            sides = ((plus[r], 1.0), (minus[r], -1.0))
            for k, sign in sides:
                if k != NONE:
                    offset = intercept[k] - at_centre[k] + excess[k] * (reach - along[i])
                    shortfall -= sign * (_dot(storage, i, uncentred[k]) + offset)
                    curvature += squared_norms[i] + reach
            if (alpha[r] == 0 and shortfall < -cutoff) or (
                alpha[r] == cost[r] and shortfall > cutoff
            ):
                continue
            active[kept] = r
            kept += 1
            gap += cost[r] * max(shortfall, 0.0) - alpha[r] * shortfall
            new = min(max(alpha[r] + shortfall / curvature, 0.0), cost[r])
            if new != alpha[r]:
                worst = max(worst, abs(shortfall))
                for k, sign in sides:
                    if k != NONE:
                        step = sign * (new - alpha[r])
                        _add(storage, i, uncentred[k], step)
                        excess[k] += step
                        at_centre[k] += step * (along[i] - centre_norm)
                alpha[r] = new
        visits += size + 1
        size, cutoff = kept, worst
        if reach:
            for k in range(len(excess)):
                intercept[k] += 0.5 * reach * excess[k]
                gap += abs(excess[k])
        # Terms set aside cannot push back, so an intercept that moves far must meet them again.
        if gap <= target or size == 0 or np.abs(intercept - began).max() > _MAX_DRIFT:
            break
    return visits
