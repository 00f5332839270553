"""Ridge regression with no intercept, whose penalty is chosen on held-out rows."""

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from drivestyle.learn.solvers.kernel_map import BATCH


def ridge_leave_one_out(features: np.ndarray, targets: np.ndarray, costs: np.ndarray) -> tuple:
    """Return ridge weights at the best of the inverse penalties, and leave-one-out outputs."""
    values, vectors = linalg.eigh(features.T @ features, driver="evd")
    inverses = 1 / (np.maximum(values, 0)[:, None] + 1 / costs)
    batches = gen_batches(len(features), BATCH)
    leverage = np.vstack([np.square(features[rows] @ vectors) @ inverses for rows in batches])
    rotated = vectors.T @ (features.T @ targets)

    def solve(at: int) -> tuple[np.ndarray, np.ndarray]:
        coef = vectors @ (inverses[:, [at]] * rotated)
        return coef, (targets - features @ coef) / (1 - leverage[:, [at]])

    coef, residuals = min(map(solve, range(len(costs))), key=lambda fit: np.vdot(fit[1], fit[1]))
    return coef, targets - residuals


def ridge_in_folds(
    features: np.ndarray, targets: np.ndarray, costs: np.ndarray, folds: list
) -> tuple:
    """Return ridge weights at the best of the inverse penalties, and each fold's outputs."""
    gram, moment = features.T @ features, features.T @ targets
    outputs = np.empty((len(costs), *targets.shape))
    for _, held in folds:
        part = features[held]
        values, vectors = linalg.eigh(gram - part.T @ part, driver="evd")
        rotated = vectors.T @ (moment - part.T @ targets[held])
        for cost, output in zip(costs, outputs, strict=True):
            output[held] = part @ (vectors @ (rotated / (values.clip(0)[:, None] + 1 / cost)))
    best = np.square(outputs - targets).sum(axis=(1, 2)).argmin()
    return np.linalg.solve(gram + np.eye(len(gram)) / costs[best], moment), outputs[best]
