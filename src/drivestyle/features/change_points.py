"""Where, within a trip, the manner of driving changes."""

import numpy as np

from drivestyle.trip import Floats

SHORTEST_WINDOWS = 10
NOISE_WINDOWS = 4
# A needless cut does harm only if it leaves a short stretch, so one between long ones is cheaper.
SHORTER_SIDE_WINDOWS = (50, 70)
THRESHOLDS = (4.5, 2.0)


def stretches_of_one_manner(totals: Floats, weights: Floats, emphasis: Floats) -> list[slice]:
    """Cut a trip wherever its habits, taken together, clearly step up or down.

    Binary segmentation by the CUSUM statistic. Rows are windows and columns are habits, each a
    weighted total and its weight, all pointing the same way. ``emphasis`` is how much each counts.
    """
    pending, found = [slice(0, len(totals))], []
    while pending:
        part = pending.pop()
        if cut := _best_cut(totals[part], weights[part], emphasis):
            pending += [slice(part.start + cut, part.stop), slice(part.start, part.start + cut)]
        else:
            found.append(part)
    return found


def _best_cut(totals: Floats, weights: Floats, emphasis: Floats) -> int | None:
    count = len(totals)
    if count < 2 * SHORTEST_WINDOWS:
        return None
    residuals = totals - weights * totals.sum(axis=0) / (weights.sum(axis=0) + 1e-9)
    # The floor keeps rounding error in a constant habit from counting as a change.
    evidence = residuals / (residuals.std(axis=0) + 1e-3) @ emphasis
    cuts = np.arange(SHORTEST_WINDOWS, count - SHORTEST_WINDOWS + 1)
    sums = np.abs(np.cumsum(evidence)[cuts - 1])
    # Scaled, the sums see short spells; plain, they place a faint change between long ones best.
    for step, lowest in (
        (sums / np.sqrt(cuts * (count - cuts) / count), THRESHOLDS[0]),
        (sums / np.sqrt(count / 4), THRESHOLDS[1]),
    ):
        cut = int(cuts[step.argmax()])
        threshold = np.interp(min(cut, count - cut), SHORTER_SIDE_WINDOWS, (THRESHOLDS[0], lowest))
        if step.max() > threshold * _noise(evidence, cut) + 1e-3:
            return cut
    return None


def _noise(evidence: Floats, cut: int) -> float:
    """Neighbouring windows share a manoeuvre, so the noise is measured over several at a time."""
    rest = np.concatenate([side - side.mean() for side in np.split(evidence, [cut])])
    sums = np.convolve(rest, np.ones(NOISE_WINDOWS), "valid")
    return float(np.sqrt(np.mean(sums**2) / NOISE_WINDOWS))
