"""Window scores to styles, and to a trip's or a driver's score with its interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import COARSEST_STEP_S, WINDOW_S, Windows
from drivestyle.trip import KMH, Floats, Indices, Trip

STYLES = ("cautious", "normal", "aggressive")
UNKNOWN = "unknown"
CUT_OFFS = (40.0, 60.0)
SHORTEST_S = 60
LEAST_SCORED_SHARE = 0.5
LEAST_MOVING_SHARE = 0.25
MOST_NOISE_MPS = 0.6

# Measured on real trips: window scores spread by 8 points, and drift so slowly that a trip
# gains one independent look at its driver every 10 minutes.
USUAL_SPREAD = 8.0
WINDOWS_PER_LOOK = 100
Z_95 = 1.96


@dataclass(frozen=True)
class Judgement:
    """A trip's window scores, NaN where there is none.

    A trained model adds each style's probability, and the likeliest style is then the verdict;
    ``ordered`` says whether its styles run from gentlest to most aggressive.
    ``note`` is a caveat, or the cause if no window has a score. ``extras`` are more columns for
    the table of windows.
    """

    score: Floats
    probabilities: Mapping[str, Floats] = field(default_factory=dict)
    ordered: bool = False
    note: str | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)


class Estimate(NamedTuple):
    """A score and its standard errors.

    ``error`` averages out over trips. ``bias``, which the logger's step adds, does not.
    """

    score: float
    error: float
    bias: float = 0.0

    def columns(self) -> dict[str, float]:
        """The score and its 95% interval."""
        reach = Z_95 * float(np.hypot(self.error, self.bias))
        low, high = max(self.score - reach, 0), min(self.score + reach, 100)
        return {"score": self.score, "score_low": low, "score_high": high}


def style_codes(score: Floats, probabilities: Mapping[str, Floats]) -> Indices:
    """Each verdict's place among the styles, or -1 where there is no score."""
    if probabilities:
        codes = np.nan_to_num(np.array(list(probabilities.values()))).argmax(axis=0)
    else:
        shown = np.round(score, 1)
        codes = (shown >= CUT_OFFS[0]).astype(np.intp) + (shown > CUT_OFFS[1])
    return np.where(np.isnan(score), -1, codes)


def typical_scores(styles: Sequence[str]) -> Floats:
    """Where a model puts each of its ordered styles: evenly from 25 to 75.

    Any two of the usual three keep their places.
    """
    scale = STYLES if [style for style in STYLES if style in styles] == list(styles) else styles
    return 25 + 50 * np.array([scale.index(style) for style in styles]) / (len(scale) - 1)


def score_cut_offs(styles: Sequence[str]) -> Floats:
    """The scores at which one of a model's ordered styles gives way to the next."""
    typical = typical_scores(styles)
    return (typical[1:] + typical[:-1]) / 2


def style_of(score: float, probabilities: Mapping[str, float], *, ordered: bool) -> str:
    """The style of a trip or driver: by its score or, if styles have no order, the likeliest."""
    if not probabilities:
        return STYLES[style_codes(np.array([score]), {})[0]]
    styles = list(probabilities)
    if ordered:
        return styles[np.searchsorted(score_cut_offs(styles), score)]
    return max(styles, key=probabilities.__getitem__)


def why_unknown(trip: Trip, windows: Windows) -> str | None:
    """The cause, if a trip cannot be given a style."""
    known = np.isfinite(trip.speed_mps)
    moving, scorable = windows.moving, windows.scorable
    if trip.duration_s < SHORTEST_S:
        return f"too short: {trip.duration_s:.0f} s, and a style needs {SHORTEST_S} s of driving"
    if not known.any():
        return "no valid speed readings"
    if (
        windows.mean_speed_mps[moving].sum() * WINDOW_S
        <= LEAST_MOVING_SHARE * 1000 * trip.distance_km
    ):
        return "standing: the vehicle hardly ever went above walking pace"
    too_few = scorable.sum() < LEAST_SCORED_SHARE * (moving | windows.hidden).sum()
    if too_few and (coarse := moving & windows.coarse).sum() > windows.hidden.sum():
        return (
            f"too coarsely sampled: a speed every {np.median(windows.step_s[coarse]):.2g} s, "
            f"and a style needs one every {COARSEST_STEP_S:.0f} s"
        )
    if too_few:
        return "too many gaps: most of the driving has no speed readings"
    if windows.noise_mps > MOST_NOISE_MPS:
        return f"too noisy: the speed jitters by {windows.noise_mps / KMH:.1f} km/h"
    if (driven := scorable.sum() * WINDOW_S) < SHORTEST_S:
        return f"too short: {driven} s of driving, and a style needs {SHORTEST_S} s"
    return None


def trip_estimate(scores: Floats) -> Estimate:
    """The mean of the window scores, and how far it may be from the driver's long-run mean."""
    scores = scores[np.isfinite(scores)]
    looks = 1 + len(scores) / WINDOWS_PER_LOOK
    variance = (USUAL_SPREAD**2 + (looks - 1) * scores.var()) / looks
    return Estimate(float(scores.mean()), float(np.sqrt(variance / looks)))


def pooled_estimate(trips: Sequence[Estimate], weights: Floats) -> Estimate:
    """The weighted mean of trips. Trips that differ more than their own errors say widen it."""
    scores, errors, _ = np.array(trips).T
    share = weights / weights.sum()
    mean, concentration = share @ scores, share @ share
    variance = share**2 @ errors**2
    if len(trips) > 1:
        between = share @ (scores - mean) ** 2 / (1 - concentration)
        variance = max(variance, between * concentration)
    return Estimate(float(mean), float(np.sqrt(variance)))
