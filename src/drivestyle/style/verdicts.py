"""Window scores to styles, and to a trip's or a driver's score with its interval."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import COARSEST_MEAN_STEP_S, LONGEST_FINE_STEP_S, WINDOW_S, Windows
from drivestyle.trip import KMH, STYLES, Flags, Floats, Indices, Trip

UNKNOWN = "unknown"
CUT_OFFS = (40.0, 60.0)
SHORTEST_S = 60
LONG_STEP_S = 10.5
LEAST_SCORED_SHARE = 0.5
LEAST_MOVING_SHARE = 0.25
MOST_NOISE_MPS = 0.6

# Measured on real trips: window scores spread by 8 points, and drift so slowly that a trip
# gains one independent look at its driver every 10 minutes.
USUAL_SPREAD = 8.0
WINDOWS_PER_LOOK = 100
Z_95 = 1.96
# Measured on thinned trips. What a log misses at steps of h seconds is partly luck, 5 h / √T points
# in T seconds, and partly the same on every trip of one driver on one kind of road.
LUCK_PER_STEP = 5.0
MOST_LUCK = 2.5
STEP_BIAS = {0: 0.0, 3: 1.0, 5: 1.5, 10: 2.5, 30: 4.5}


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


class Obstacle(NamedTuple):
    """Why a trip has no style. One that is ``merely_short`` is sound, and counts for its driver."""

    cause: str
    merely_short: bool = False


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


def obstacle(trip: Trip, windows: Windows, *, fine_only: bool = False) -> Obstacle | None:
    """What keeps a trip from having a style, if anything. A model reads ``fine_only``."""
    moving = windows.moving
    usable = windows.scorable if fine_only else windows.scorable | windows.spanned
    brief = trip.duration_s < SHORTEST_S
    short = f"too short: {trip.duration_s:.0f} s, and a style needs {SHORTEST_S} s of driving"
    if brief and not moving.any():
        return Obstacle(short)
    if fault := _fault(trip, windows, usable, fine_only):
        return Obstacle(fault)
    if brief:
        return Obstacle(short, merely_short=True)
    # Longer steps need so much driving that the luck of the readings stays near its limit.
    step = windows.step_s[usable].mean()
    needed = max(SHORTEST_S, (LUCK_PER_STEP / MOST_LUCK) ** 2 * (step**2 - LONG_STEP_S**2))
    if (driven := usable.sum() * WINDOW_S) < needed:
        cause = f"too short: {driven} s of driving, and a style needs {needed:.0f} s"
        if needed > SHORTEST_S:
            cause += f" with a speed every {step:.0f} s"
        return Obstacle(cause, merely_short=True)
    return None


def _fault(trip: Trip, windows: Windows, usable: Flags, fine_only: bool) -> str | None:
    """Why a trip's windows cannot be trusted, however many more there were."""
    moving = windows.moving
    if not np.isfinite(trip.speed_mps).any():
        return "no valid speed readings"
    if (
        windows.mean_speed_mps[moving].sum() * WINDOW_S
        <= LEAST_MOVING_SHARE * 1000 * trip.distance_km
    ):
        return "standing: the vehicle hardly ever went above walking pace"
    too_few = usable.sum() < LEAST_SCORED_SHARE * (moving | windows.hidden).sum()
    if too_few and (coarse := moving & windows.coarse & ~usable).sum() > windows.hidden.sum():
        step = windows.step_s[coarse]
        who, needs = (
            ("model", LONGEST_FINE_STEP_S) if fine_only else ("style", COARSEST_MEAN_STEP_S)
        )
        usual = np.median(
            step[step > LONGEST_FINE_STEP_S] if step.max() > LONGEST_FINE_STEP_S else step
        )
        return (
            f"too coarsely sampled: a speed every {round(usual, 1):g} s, "
            f"and a {who} needs one every {needs:g} s"
        )
    if too_few:
        return "too many gaps: most of the driving has no speed readings"
    if windows.noise_mps > MOST_NOISE_MPS:
        return f"too noisy: the speed jitters by {windows.noise_mps / KMH:.1f} km/h"
    return None


def trip_estimate(scores: Floats, windows: Windows | None = None) -> Estimate:
    """The mean of the window scores, and how far it may be from the driver's long-run mean.

    With the ``windows``, it allows for those that were coarsely logged.
    """
    scored = np.isfinite(scores)
    scores = scores[scored]
    looks = 1 + len(scores) / WINDOWS_PER_LOOK
    variance = (USUAL_SPREAD**2 + (looks - 1) * scores.var()) / looks
    luck = bias = 0.0
    if windows is not None and windows.spans is not None:
        steps = np.where(windows.coarse, np.maximum(windows.step_s, LONGEST_FINE_STEP_S), 0)[scored]
        luck = (LUCK_PER_STEP * steps.mean()) ** 2 / (len(scores) * WINDOW_S)
        bias = float(np.interp(steps, list(STEP_BIAS), list(STEP_BIAS.values())).mean())
    return Estimate(float(scores.mean()), float(np.sqrt(variance / looks + luck)), bias)
