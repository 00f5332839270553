"""Operations that mean the same on dense and on sparse rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

_TEXT_DENSITY = 0.15
_TEXT_FEATURES = 100


def dense(X: Any) -> np.ndarray:
    """Return a sparse matrix, data frame or list as an array."""
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def compressed(X: Any) -> sparse.csr_array:
    """Return a CSR copy with sorted columns and no stored zeros, the same for any form of ``X``."""
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    return X


def row_arrays(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a CSR matrix's three arrays, in the one set of types that loops are compiled for."""
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)


def is_text(X: Any) -> bool:
    """Say whether ``X`` is wide and mostly zeros, however it is stored."""
    filled = int(X.count_nonzero() if sparse.issparse(X) else np.count_nonzero(X))
    return X.shape[1] >= _TEXT_FEATURES and 0 < filled < _TEXT_DENSITY * X.shape[0] * X.shape[1]


def scale_columns(X: Any, factors: np.ndarray) -> Any:
    """Return a copy of an array or CSR matrix with each column times its factor."""
    if not sparse.issparse(X):
        return X * factors
    X = X.copy()
    X.data *= factors[X.indices]
    return X


def column_means(X: Any, weight: np.ndarray | None = None) -> np.ndarray:
    """Return the mean of the rows, which may have weights."""
    return np.ravel(X.mean(axis=0) if weight is None else X.T @ weight / weight.sum())


def moments(X: Any, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's mean and variance; the variance of a constant one is exactly 0."""
    weight = np.ones(X.shape[0]) if weight is None else weight
    mean = column_means(X, weight)
    if sparse.issparse(X):
        variance, rounding = column_means(X.multiply(X), weight) - mean**2, 1e-13
    else:
        parts = (weight[at] @ (X[at] - mean) ** 2 for at in gen_batches(len(X), 1024))
        variance, rounding = sum(parts) / weight.sum(), 1e-24
    return mean, np.where(variance > rounding * mean**2, variance, 0)


def far_centre(X: Any) -> np.ndarray:
    """Return the means that dwarf their feature's spread. Removing those costs no sparsity."""
    mean, variance = moments(X)
    return np.where(mean**2 > 999 * variance, mean, 0)


def mostly_filled(X: Any) -> np.ndarray:
    """Return which features are not 0 in most rows."""
    return column_means(X != 0) > 0.5 + 1e-9


def filled_centre(X: Any) -> np.ndarray:
    """Return the means of the features that most rows have. Removing those costs little memory."""
    return np.where(mostly_filled(X), column_means(X), 0)


def without_origin(X: Any, origin: np.ndarray | None = None) -> tuple[Any, np.ndarray]:
    """Return ``X`` less ``origin``, and that: by default the means that dwarf their spread.

    Such a feature, a timestamp say, would drown the others. Moving it costs no sparsity.
    """
    origin = far_centre(X) if origin is None else origin
    if not origin.any():
        return X, origin
    if not sparse.issparse(X):
        return X - origin, origin
    return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None]), origin


def smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's ``count`` smallest values, in no order.

    They lie in the ``count`` groups of columns with the smallest minima, and selecting twice among
    few values is quicker than once among all.
    """
    rows, width = values.shape
    if (size := int((width / count) ** 0.5)) < 3:
        return np.argpartition(values, count - 1, axis=1)[:, :count]
    groups = width // size
    minima = values[:, : size * groups].reshape(rows, size, groups).min(axis=1)
    best = np.argpartition(minima, count - 1, axis=1)[:, :count]
    left_over = np.tile(np.arange(size * groups, width), (rows, 1))
    columns = np.hstack([*(best + groups * place for place in range(size)), left_over])
    chosen = np.argpartition(np.take_along_axis(values, columns, 1), count - 1, axis=1)
    return np.take_along_axis(columns, chosen[:, :count], 1)
