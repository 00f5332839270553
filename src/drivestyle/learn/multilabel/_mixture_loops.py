"""The inner loops of the word mixtures: the E step, and the search for a label set."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from drivestyle.learn.matrices import row_arrays

_NONE = -1


class SetTable(NamedTuple):
    """The label sets seen in training, by rising key. Empty for a model with a flat prior."""

    keys: np.ndarray
    log_counts: np.ndarray
    mixing: np.ndarray
    label_log_odds: np.ndarray


def set_keys(sets: np.ndarray) -> np.ndarray:
    """Hash each row of labels to the sum of one fixed 64-bit number for each label."""
    return sets @ np.random.PCG64(0).random_raw(sets.shape[1])


def expect(rows: tuple, mixing: np.ndarray, theta: np.ndarray) -> tuple:
    """Return the log likelihood, and the counts due to each component by word and by label set.

    ``rows`` has the word counts of each label set.
    """
    counts, drawn, chances = np.zeros_like(theta), np.zeros_like(mixing), np.ones(len(rows[0]))
    _share_out(rows, mixing, theta, counts, drawn, chances, np.empty(theta.shape[1], np.uint64))
    return rows[0] @ np.log(chances, out=chances), counts * theta, drawn * mixing


@njit(cache=True, error_model="numpy")
def _share_out(
    rows: tuple,
    mixing: np.ndarray,
    theta: np.ndarray,
    counts: np.ndarray,
    drawn: np.ndarray,
    chances: np.ndarray,
    members: np.ndarray,
) -> None:
    """Note each word's probability, and add up the likelihood's slopes in both parameters."""
    data, indices, indptr = rows
    for s in range(len(drawn)):
        size = 0
        for k in range(len(members)):
            members[size] = k
            size += mixing[s, k] > 0
        if not size:
            continue
        # Unsigned indices need no test for counting from the end.
        for at in range(np.uint64(indptr[s]), np.uint64(indptr[s + 1])):
            word, phi = np.uint64(indices[at]), 0.0
            for m in range(size):
                phi += mixing[s, members[m]] * theta[word, members[m]]
            chances[at] = phi
        for m in range(size):
            k, total = members[m], 0.0
            weight = mixing[s, k]
            for at in range(np.uint64(indptr[s]), np.uint64(indptr[s + 1])):
                word, ratio = np.uint64(indices[at]), data[at] / chances[at]
                counts[word, k] += ratio * weight
                total += ratio * theta[word, k]
            drawn[s, k] = total


def search(
    words: Any, theta: np.ndarray, bias: np.ndarray, table: SetTable, frequency: np.ndarray
) -> np.ndarray:
    """Grow each row's label set greedily, and return scores that are positive on that set.

    Components beyond the labels are in every set.
    """
    n, labels = words.shape[0], len(frequency)
    keys, nobody = (
        set_keys(np.eye(labels, dtype=bool)),
        -np.logaddexp(0, table.label_log_odds).sum(),
    )
    # Copies, since a model mapped read-only from disk would compile the loop again.
    model = np.array(theta.T, order="C"), np.array(bias), SetTable(*map(np.array, table)), keys
    rows, seen = row_arrays(words), frequency > 0
    lean = 1e-9 * frequency  # Where the words cannot tell, the commoner label wins.
    chosen = np.tile(np.arange(len(theta)) >= labels, (n, 1))
    members = np.empty(len(theta), int), np.empty(len(theta))

    def log_joint(which: np.ndarray, tried: np.ndarray) -> np.ndarray:
        """Score some rows' sets with each ``tried`` label flipped; ``_NONE`` flips nothing."""
        found = np.full((len(which), len(tried)), -np.inf)
        _log_joints(rows, which, chosen, tried, *model, nobody, *members, found)
        return found

    growing, flipped = np.arange(n), np.full((n, labels), -np.inf)
    value, runner_up = log_joint(growing, np.array([_NONE]))[:, 0], np.zeros(n)
    while len(growing) and seen.any():
        flipped[np.ix_(growing, seen)] = log_joint(growing, np.flatnonzero(seen))
        values = np.where(chosen[growing, :labels], -np.inf, flipped[growing])
        best, reached = (values + lean).argmax(axis=1), value[growing]
        top = values[np.arange(len(best)), best]
        if not chosen.any():
            runner_up = np.sort(values)[:, -2] if seen.sum() > 1 else top
            gained = np.ones(n, bool)
        else:
            gained = top > reached + 1e-9 * np.abs(reached)
        growing = growing[gained]
        chosen[growing, best[gained]], value[growing] = True, top[gained]

    lone, inside = chosen.sum(axis=1, keepdims=True) == 1, chosen[:, :labels]
    others = np.where(inside & lone, runner_up[:, None], flipped)
    change = np.subtract(others, value[:, None], out=np.zeros((n, labels)), where=seen)
    gains = np.minimum(change, 0) * np.where(inside, -1, 1)
    gains = gains / np.maximum(words.sum(axis=1), 1).reshape(-1, 1) + lean - 2e-9 * ~inside
    return np.where(seen, gains, gains.min(axis=1, keepdims=True) - 1)


@njit(cache=True)
def _log_joints(
    rows: tuple,
    which: np.ndarray,
    chosen: np.ndarray,
    tried: np.ndarray,
    theta: np.ndarray,
    bias: np.ndarray,
    table: SetTable,
    keys: np.ndarray,
    nobody: float,
    members: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out`` with the log probability of a row's words and of its set, one label flipped."""
    data, indices, indptr = rows
    for r in range(len(which)):
        i = which[r]
        for t in range(len(tried)):
            size = 0
            for k in range(len(members)):
                members[size] = k
                size += chosen[i, k] != (k == tried[t])
            if not size:
                continue
            value, known = 0.0, _NONE
            if len(table.keys):
                key, value = np.uint64(0), nobody
                for m in range(size - 1):
                    key += keys[members[m]]
                    value += table.label_log_odds[members[m]]
                known = _place(table.keys, key)
                if known != _NONE:
                    value = np.logaddexp(value, table.log_counts[known])
            for m in range(size):
                weight = 0.0
                for other in range(size):
                    weight += 2 * bias[members[m], members[other]] / (size * size)
                weights[m] = weight if known == _NONE else table.mixing[known, members[m]]
            for at in range(indptr[i], indptr[i + 1]):
                phi = 0.0
                for m in range(size):
                    phi += weights[m] * theta[indices[at], members[m]]
                value += data[at] * np.log(phi)
            out[r, t] = value


@njit(cache=True, inline="always")
def _place(keys: np.ndarray, key: np.uint64) -> int:
    """Bisect; ``np.searchsorted`` would take a second to compile."""
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if keys[low] == key else _NONE
