"""Ridge regression with no intercept, whose penalty is chosen on held-out rows."""

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from drivestyle.learn.solvers.kernel_map import BATCH


def ridge(features: np.ndarray, targets: np.ndarray, cost: float) -> np.ndarray:
    """Return the weights at one inverse penalty."""
    system = features.T @ features + np.eye(features.shape[1]) / cost
    return linalg.cho_solve(linalg.cho_factor(system.T, overwrite_a=True), features.T @ targets)


def ridge_leave_one_out(features: np.ndarray, targets: np.ndarray, costs: np.ndarray) -> tuple:
    """Return ridge weights at the best of the inverse penalties, and leave-one-out outputs."""
    values, vectors = linalg.eigh(features.T @ features, driver="evd")
    inverses = 1 / (np.maximum(values, 0)[:, None] + 1 / costs)
    rotated = inverses[:, :, None] * (vectors.T @ (features.T @ targets))[:, None]
    errors, kept = np.zeros(len(costs)), np.empty((len(features), len(costs), 1))
    for rows in gen_batches(len(features), BATCH):
        part = features[rows] @ vectors
        kept[rows, :, 0] = 1 - np.square(part) @ inverses
        residuals = (targets[rows, None] - np.tensordot(part, rotated, 1)) / kept[rows]
        errors += np.einsum("icl,icl->c", residuals, residuals)
    coef = vectors @ rotated[:, errors.argmin()]
    return coef, targets - (targets - features @ coef) / kept[:, errors.argmin()]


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
