"""Association rules among labels."""

import numpy as np

_MAX_SETS = 200_000
_MAX_RULES = 3_000_000


def rule_confidences(Y: np.ndarray, min_support: float, min_confidence: float) -> np.ndarray:
    """Return for each label the best confidence of a kept rule that holds it, or else 1."""
    n = len(Y)
    counts = _frequent_sets(Y, min_support)
    if sum(2 ** labels.bit_count() for labels in counts) > _MAX_RULES:
        raise _too_many(min_support)
    best = np.zeros(Y.shape[1])
    for labels, both in counts.items():
        confidence, premise = 0.0, labels
        while premise := (premise - 1) & labels:
            # In integers, since a lift of exactly 1 is common and is kept.
            if both * n >= counts[premise] * counts[labels ^ premise]:
                confidence = max(confidence, both / counts[premise])
        if confidence > min_confidence:
            members = [label for label in range(len(best)) if labels >> label & 1]
            best[members] = np.maximum(best[members], confidence)
    return np.where(best > 0, best, 1.0)


def _frequent_sets(Y: np.ndarray, min_support: float) -> dict[int, int]:
    """Count the frequent sets depth first (Eclat). Sets of labels and of rows are bit masks."""
    counts: dict[int, int] = {}
    pending = [(0, [(1 << j, int.from_bytes(np.packbits(has))) for j, has in enumerate(Y.T)])]
    while pending:
        prefix, candidates = pending.pop()
        frequent = [pair for pair in candidates if pair[1].bit_count() / len(Y) >= min_support]
        for at, (label, rows) in enumerate(frequent):
            counts[prefix | label] = rows.bit_count()
            pending.append((prefix | label, [(j, rows & has) for j, has in frequent[at + 1 :]]))
        if len(counts) > _MAX_SETS:
            raise _too_many(min_support)
    return counts


def _too_many(min_support: float) -> ValueError:
    return ValueError(
        f"min_support={min_support:g} leaves more than {_MAX_SETS:,} frequent label sets or "
        f"{_MAX_RULES:,} rules. Raise it."
    )
