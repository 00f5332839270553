"""Rows so far from the rest that one of them would set the scale for all."""

from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from drivestyle.learn.matrices import dense
from drivestyle.learn.solvers.kernel_map import BATCH, squared_distances

_TIMES_AS_FAR = 10
_CENTRAL_ROWS = 64


def find_strays(X: Any, codes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Mark the rows over ten times as far from the labelled rows' median as is usual.

    Usual is the greatest median distance of any class, the unlabelled rows (code -1) being one.
    So a class may lie as far off as it likes. Rows of no ``weight`` have no say.
    """
    labelled = np.flatnonzero(codes >= 0)
    sample = labelled[:: -(-len(labelled) // _CENTRAL_ROWS)]
    centre = np.median(dense(X[sample]), axis=0, keepdims=True)
    batches = gen_batches(len(codes), BATCH)
    squares = np.concatenate([squared_distances(X[rows], centre)[:, 0] for rows in batches])
    counted, codes = squares[weight > 0], codes[weight > 0]
    if np.count_nonzero(codes < 0) < 3:  # Too few to outvote a stray among them.
        counted, codes = counted[codes >= 0], codes[codes >= 0]
    usual = max(np.median(counted[codes == code]) for code in np.unique(codes))
    return squares > _TIMES_AS_FAR**2 * (usual or np.inf)
