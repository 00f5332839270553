"""Kernel ridge classifiers on few labels: exact held-out scores, calibration and blending."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from scipy import linalg
from scipy.special import log_softmax, softmax

RIDGES = np.geomspace(1e-3, 10, 5)
"""The ridges tried, as multiples of a kernel's variance over the labelled rows."""

_TEMPERATURE, _SUPERVISED_PRIOR, _MAX_KERNELS = 2.0, 2.0, 24
_CELLS_AT_ONCE = 10_000


def blend(
    kernels: list[np.ndarray],
    supervised: np.ndarray,
    targets: np.ndarray,
    weight: np.ndarray,
    groups: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Weigh kernels by how well they predict held-out one-hot ``targets``.

    Returns each kernel's share, its ridges and their factors for :func:`fit_ridges`, and a common
    offset. A class that lies in one group cannot be predicted without it, and gives no evidence.
    """
    ridges = np.outer(RIDGES, [_variance(kernel, weight) for kernel in kernels]).T
    groups = np.unique_inverse(groups).inverse_indices
    pairs = np.unique(np.column_stack([targets.argmax(axis=1), groups]), axis=0)
    pieces = np.bincount(pairs[:, 0])
    if np.count_nonzero(pieces > 1) > 1:
        evidence = weight * (targets @ (pieces > 1))
        evidence *= pieces[pieces > 1].sum() / evidence.sum()
        held_out = HeldOutRidge(targets, weight, groups)
        scores, fits = map(held_out.scores, kernels, ridges), []
        while some := list(islice(scores, _CELLS_AT_ONCE // (len(RIDGES) * targets.size) + 1)):
            fits.append(calibrate(np.concatenate(some), targets, evidence))
        gains, offsets, losses = map(np.concatenate, zip(*fits, strict=True))
        gains, losses = gains.reshape(ridges.shape), losses.reshape(ridges.shape)
        trust = softmax(np.log(_SUPERVISED_PRIOR) * supervised[:, None] - losses / _TEMPERATURE)
        ranked = np.argsort(-trust.sum(axis=1), kind="stable")
        trust[ranked[_MAX_KERNELS:]] = 0
        trust[trust.sum(axis=1) < 0.002] = 0
        trust /= trust.sum()
        if (trust * gains).any():
            return trust.sum(axis=1), ridges, trust * gains, trust.ravel() @ offsets
    trust = np.outer(supervised / supervised.sum(), np.isclose(RIDGES, 0.1))
    return trust.sum(axis=1), ridges, 4 * trust, 4 * weight @ targets / weight.sum()


def _variance(kernel: np.ndarray, weight: np.ndarray) -> float:
    share = weight / weight.sum()
    return max(share @ kernel.diagonal() - share @ kernel @ share, 1e-9 * kernel.max(), 1e-100)


class HeldOutRidge:
    """Weighted kernel ridge regression with a free intercept, scored on rows it did not see.

    Each group of rows is held out in turn. For a smoother with residuals ``r = R y``, the held-out
    residuals of a group ``g`` are ``R_gg^-1 r_g``, so nothing is refitted.
    """

    def __init__(self, targets: np.ndarray, weight: np.ndarray, groups: np.ndarray) -> None:
        self.root = np.sqrt(weight)[:, None]
        self.targets = self.root * targets
        self.basis = linalg.null_space(self.root.T)
        order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
        self.groups = [
            order[sizes[groups[order]] == size].reshape(-1, size) for size in set(sizes) - {0}
        ]
        self.of_mean = self._residuals(self.basis, np.ones(len(weight) - 1))

    def _residuals(self, vectors: np.ndarray, kept: np.ndarray) -> np.ndarray:
        residuals = vectors * kept @ (vectors.T @ self.targets)
        for rows in self.groups:
            block = vectors[rows] * kept @ vectors[rows].transpose(0, 2, 1)
            own = residuals[rows]
            residuals[rows] = own / block if rows.shape[1] == 1 else np.linalg.solve(block, own)
        return residuals / self.root

    def scores(self, kernel: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """Return, for each ridge, the held-out predictions less the held-out mean target."""
        weighted = self.root * kernel * self.root.T
        values, vectors = np.linalg.eigh(self.basis.T @ weighted @ self.basis)
        values, vectors = np.maximum(values, 0), self.basis @ vectors
        return np.array([self.of_mean - self._residuals(vectors, r / (values + r)) for r in ridges])


def fit_ridges(
    kernel: np.ndarray,
    batches: Iterable[tuple[np.ndarray, ...]],
    ridges: np.ndarray,
    factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the dual weights and intercept of ``sum factor * (ridge fit - mean target)``.

    ``kernel`` is among the basis rows. Each batch holds some labelled rows' kernel columns,
    targets and weights; so there may be many more labelled rows than basis rows.
    """
    values, vectors = np.linalg.eigh(kernel)
    kept = values > 1e-12 * values[-1]
    whiten, sums = vectors[:, kept] / np.sqrt(values[kept]), np.zeros(())
    for columns, targets, weight in batches:
        joined = np.column_stack([np.ones(len(weight)), columns @ whiten, targets])
        sums = sums + joined.T * weight @ joined
    mean, rank = sums[0, 1:] / sums[0, 0], whiten.shape[1]
    scatter = sums[1:, 1:] - sums[0, 0] * np.outer(mean, mean)
    values, vectors = np.linalg.eigh(scatter[:rank, :rank])
    gain = (factors / (np.maximum(values, 0)[:, None] + ridges)).sum(axis=1)
    coef = vectors * gain @ (vectors.T @ scatter[:rank, rank:])
    return whiten @ coef, -mean[:rank] @ coef


def calibrate(
    scores: np.ndarray, targets: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit ``softmax(gain * score + offset)`` to each of several (rows, classes) score tables.

    The offset is a multiple of the class shares and the gain is not negative. A weak prior keeps
    both finite. Returns the gains, the offsets and the summed log losses.
    """
    shares = weight @ targets / weight.sum() - 1 / targets.shape[1]
    spread = np.sqrt(np.einsum("mik,mik,i->m", scores, scores, weight) / weight.sum()) + 1e-12
    # Classes come first, since sums over a short last axis are slow.
    inputs = np.stack(np.broadcast_arrays(scores / spread[:, None, None], shares))
    inputs = np.ascontiguousarray(inputs.transpose(3, 0, 1, 2))
    observed = np.einsum("kami,ik->ma", inputs, weight[:, None] * targets)
    fitted, prior = np.zeros((len(scores), 2)), 0.02
    for _ in range(12):
        chance = np.einsum("ma,kami->kmi", fitted, inputs)
        chance = np.exp(chance - chance.max(axis=0))  # SciPy's softmax is slow on small arrays.
        chance /= chance.sum(axis=0)
        expected = np.einsum("kami,kmi->ami", inputs, chance)
        centred = (inputs - expected) * np.sqrt(weight * chance)[:, None]
        hessian = np.einsum("kami,kbmi->mab", centred, centred) + prior * np.eye(2)
        gradient = observed - (expected @ weight).T - prior * fitted
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        fitted += step / np.maximum(1, np.abs(step[:, :1]) / 2)
        if np.abs(step).max() < 1e-4:
            break
    useless = (fitted[:, 0] <= 0) | (spread < 1e-8)
    fitted[useless] = 0, targets.shape[1]
    chance = log_softmax(np.einsum("ma,kami->kmi", fitted, inputs), axis=0)
    losses = -np.einsum("kmi,ik->m", chance, weight[:, None] * targets)
    return fitted[:, 0] / spread, fitted[:, 1:] * shares, losses
