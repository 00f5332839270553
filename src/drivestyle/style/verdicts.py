"""Scores to styles, and what keeps a trip from having one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from drivestyle.features.sensed import Sensed
from drivestyle.features.windows import RATE_HZ, WINDOW_S, Windows
from drivestyle.style.builtin import Scores
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.style.builtin.trace import MEAN_BLUR
from drivestyle.style.units import METRIC, MILES
from drivestyle.trip import (
    KMH,
    MAX_FINE_STEP_S,
    SENSORS,
    STYLES,
    Flags,
    Floats,
    Indices,
    Trip,
    median,
    possibly,
)

UNKNOWN = "unknown"
HANDLED = "no driving: the phone did not lie still in a vehicle"
CUT_OFFS = (40.0, 60.0)
SHORTEST_S = 60
MIN_READINGS = 12
MIN_SCORED_SHARE = 0.5
MIN_MOVING_SHARE = 0.25
MAX_UNSEEN_MPS = 10
"""So much change of speed may lie in gaps even if there is none outside them."""


@dataclass(frozen=True)
class Judgement:
    """A trip's window scores, NaN where there is none.

    A trained model adds each style's probability, and the likeliest style is then the verdict;
    ``ordered`` says whether its styles run from gentlest to most aggressive.
    ``note`` is a caveat, or the cause if no window has a score. ``extras`` are more columns for
    the table of windows. A ``stand_in`` is the built-in score, in place of a model's own.
    An ``unfamiliar`` window is so far from the training that its styles are equally likely.
    """

    score: Floats
    probabilities: Mapping[str, Floats] = field(default_factory=dict)
    ordered: bool = False
    note: str | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    stand_in: bool = False
    unfamiliar: Flags | None = None


class Obstacle(NamedTuple):
    """Why a trip has no style. One that is ``merely_short`` is sound, and counts for its driver."""

    cause: str
    merely_short: bool = False


class Cause(IntEnum):
    """Why a window has no style, as an exported scorer tells it. The numbers are fixed."""

    NONE = 0
    GAP = 1
    STANDING = 2
    TOO_SHORT = 3
    TOO_NOISY = 4
    TOO_COARSE = 5
    TOO_MANY_GAPS = 6
    LACKS_SIGNAL = 7
    UNFAMILIAR = 8


class Check(NamedTuple):
    """Whether a trip ``fails`` for some cause, and how to ``tell`` of it if so."""

    cause: Cause
    fails: bool | np.bool_
    tell: Callable[[], Obstacle]


def style_codes(score: Floats, probabilities: Mapping[str, Floats]) -> Indices:
    """Each verdict's place among the styles, or -1 where there is no score."""
    if probabilities:
        codes = np.nan_to_num(np.array(list(probabilities.values()), like=score)).argmax(axis=0)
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


def obstacle(trip: Trip, windows: Windows, built_in: Scores | None) -> Obstacle | None:
    """What keeps the built-in scores, or with None a model's, from giving a trip a style."""
    return next((check.tell() for check in checks(trip, windows, built_in) if check.fails), None)


def checks(trip: Trip, windows: Windows, built_in: Scores | None) -> Iterator[Check]:
    """What a trip must pass to have a style, in order. A check counts only if all before it pass.

    No branch depends on a value, so that the checks can be exported with the scorer.
    """
    moving, usable = windows.moving, windows.scorable
    if built_in:
        moving, usable = moving & ~built_in.measures.walking, np.isfinite(built_in.score)
    brief = trip.duration_s < SHORTEST_S
    short = f"too short: {trip.duration_s:.0f} s, and a style needs {SHORTEST_S} s of driving"
    yield Check(Cause.TOO_SHORT, brief and ~moving.any(), lambda: Obstacle(short))
    yield from _faults(trip, windows, moving, usable, built_in)
    yield Check(Cause.TOO_SHORT, brief, lambda: Obstacle(short, merely_short=True))
    step, driven = windows.step_s[usable].mean(), usable.sum() * WINDOW_S
    needed = np.fmax(SHORTEST_S, MIN_READINGS * step)

    def too_little() -> Obstacle:
        cause = f"too short: {driven} s of driving, and a style needs {needed:.0f} s"
        if needed > SHORTEST_S:
            cause += f" with a speed every {step:.0f} s"
        return Obstacle(cause, merely_short=True)

    yield Check(Cause.TOO_SHORT, driven < needed, too_little)


def obstacle_to_sensors(
    trip: Trip, sensed: Sensed | None, scores: Scores | None
) -> Obstacle | None:
    """What keeps motion sensors from giving a style to a trip that has no speed."""
    if sensed is None or scores is None:
        cause = trip.provenance.unused.get(SENSORS, "all three axes are needed")
        return Obstacle(f"no speed, and no usable accelerometer: {cause}")
    if sensed.handled.sum() > np.isfinite(sensed.x).sum():
        return Obstacle(HANDLED)
    driven = np.isfinite(scores.score).sum() * WINDOW_S
    if not driven and trip.duration_s >= SHORTEST_S:
        return Obstacle("standing: the motion sensors show no manoeuvres")
    if driven < SHORTEST_S:
        cause = f"too short: {driven} s of driving, and a style needs {SHORTEST_S} s"
        return Obstacle(cause, merely_short=bool(driven))
    return None


def _faults(
    trip: Trip, windows: Windows, moving: Flags, usable: Flags, built_in: Scores | None
) -> Iterator[Check]:
    """Why a trip's windows cannot be trusted, however many more there were."""
    if trip.set_aside:
        yield Check(Cause.STANDING, ~moving.any(), lambda: Obstacle("no driving"))
    no_speed = ~np.isfinite(trip.speed_mps).any()
    yield Check(Cause.GAP, no_speed, lambda: Obstacle("no valid speed readings"))
    moved_km = windows.mean_speed_mps[moving].sum() * WINDOW_S / 1000
    yield Check(
        Cause.STANDING,
        moved_km <= MIN_MOVING_SHARE * trip.distance_km,
        lambda: Obstacle("standing: the vehicle hardly ever went above walking pace"),
    )
    step, needs = windows.step_s[moving], MAX_FINE_STEP_S
    if built_in:
        needs = SETTINGS.max_step_s / (MEAN_BLUR if trip.speed_from_positions else 1)
    too_few = too_coarse = usable.sum() < MIN_SCORED_SHARE * (moving | windows.hidden).sum()
    if possibly(too_few):
        too_coarse = too_few & ((moving & windows.coarse & ~usable).sum() > windows.hidden.sum())
    if built_in and possibly(step.max() > needs):
        too_coarse = too_coarse | (median(step) > needs)

    def coarse() -> Obstacle:
        usual = median(step[step > needs] if step.max() > needs else step)
        if 0 < trip.fix_step_s < needs / 2 < usual / 2:
            return Obstacle(f"too noisy: the positions give a steady speed only over {usual:.0f} s")
        return Obstacle(
            f"too coarsely sampled: a speed every {round(usual, 1):g} s, "
            f"and a {'style' if built_in else 'model'} needs one every {round(needs, 1):g} s"
        )

    yield Check(Cause.TOO_COARSE, too_coarse, coarse)
    noise = windows.noise_mps
    if built_in and possibly(too_few):
        noise = np.where(too_few, median(built_in.measures.noise_mps[moving]), noise).item()

    def noisy() -> Obstacle:
        metric, miles = (units.fast(noise / KMH, 1) for units in (METRIC, MILES))
        return Obstacle(f"too noisy: the speed jitters by {metric} ({miles})")

    yield Check(Cause.TOO_NOISY, noise > SETTINGS.max_noise_mps, noisy)
    yield Check(
        Cause.TOO_MANY_GAPS,
        too_few,
        lambda: Obstacle("too many gaps: most of the driving has no speed readings"),
    )
    if built_in:
        share = _change_in_gaps(windows)
        yield Check(
            Cause.TOO_MANY_GAPS,
            share > SETTINGS.max_gap_share,
            lambda: Obstacle(f"too many gaps: they hold {share:.0%} of the changes of speed"),
        )


def _change_in_gaps(windows: Windows) -> float:
    """The share of all the change of speed that is known only from the two ends of a gap.

    It is 0 where the gaps hold too little to matter.
    """
    speed = windows.speed_mps.ravel()
    if not possibly(np.isnan(speed).any()):
        return 0.0
    unseen = np.abs(np.diff(windows.bridged_mps))[np.isnan(np.diff(speed))].sum()
    if not possibly(unseen > SETTINGS.max_gap_share * MAX_UNSEEN_MPS):
        return 0.0
    seen = np.nansum(np.abs(windows.acceleration_mps2)) / RATE_HZ
    return (unseen / (seen + unseen + MAX_UNSEEN_MPS)).item()
