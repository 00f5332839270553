"""One trip to the scores of its windows. Batch and live runs both take this step."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from drivestyle.features.events import Thresholds
from drivestyle.features.phone import phone_only
from drivestyle.features.sensed import Sensed, handling_s
from drivestyle.features.windows import WINDOW_S, Windows
from drivestyle.filters import or_zero
from drivestyle.style.builtin import Scores, score_of, score_windows
from drivestyle.style.builtin.reference import Reference
from drivestyle.style.builtin.sensors import score_sensors
from drivestyle.style.classifier import on_models_scale
from drivestyle.style.model import StyleModel, obstacle_to_models
from drivestyle.style.uncertainty import Estimate
from drivestyle.style.verdicts import (
    SHORTEST_S,
    Judgement,
    obstacle,
    obstacle_to_sensors,
    style_codes,
)
from drivestyle.trip import Flags, Floats, Gap, Indices, SetAside, Trip

NO_SPEED = "no speed: judged by the motion sensors"
NAME_THE_SPEED = "if a column holds the speed, name it with --column speed=NAME"
MEAN_SCORE = "score"
"""A model with ordered styles has this one term, in place of the built-in scorer's causes."""


@dataclass(frozen=True)
class Judged:
    """A trip's windows, their scores, and the built-in scorer's reasons if it could give any.

    ``cause`` says why the trip has no style of its own. ``estimate`` is None if no window has a
    score, and ``evidence_s`` is its weight among its driver's trips. ``set_aside`` has the kinds
    of stretch that did not count as driving, and ``gaps`` why some driving has no speed.
    """

    windows: Windows
    judgement: Judgement
    built_in: Scores | None
    cause: str | None
    estimate: Estimate | None
    evidence_s: float
    set_aside: list[SetAside]
    gaps: list[Gap]

    @cached_property
    def scored(self) -> Flags:
        """Without a speed, styles that have no order have probabilities and no score."""
        return np.isfinite(next(iter(self.judgement.probabilities.values()), self.judgement.score))

    @cached_property
    def shown(self) -> Flags:
        """A trip too short for a style counts toward its driver, but shows no scores of its own."""
        return self.scored & (self.cause is None)

    @cached_property
    def styles(self) -> Indices:
        """Each window's place among the styles, or -1 where its style is unknown."""
        judgement, known = self.judgement, self.shown
        known = known if judgement.unfamiliar is None else known & ~judgement.unfamiliar
        return np.where(known, style_codes(or_zero(judgement.score), judgement.probabilities), -1)

    @property
    def note(self) -> str | None:
        """Why the trip has no style, or a caveat; what was set aside; and why there are gaps."""
        aside = self.set_aside and f"set aside: {', '.join(kind.value for kind in self.set_aside)}"
        gaps = self.gaps and f"a gap where {' and where '.join(kind.value for kind in self.gaps)}"
        notes = self.cause or self.judgement.note, aside or None, gaps or None
        return "; ".join(filter(None, notes)) or None


def score_terms(judgement: Judgement, built_in: Scores | None) -> dict[str, Floats]:
    """For each term of a trip's score, every window's weighted value and its weight."""
    if built_in and (judgement.stand_in or not judgement.ordered):
        causes = built_in.by_cause.items()
        return {name: np.array([value * weight, weight]) for name, (value, weight) in causes}
    return {MEAN_SCORE: np.array([or_zero(judgement.score), np.isfinite(judgement.score)])}


def overall_score(sums: Mapping[str, Floats], *, stand_in: bool) -> float:
    """A trip's score from its :func:`score_terms`, summed over its windows. NaN with no weight."""
    means = {name: float(total / weight) for name, (total, weight) in sums.items() if weight}
    if MEAN_SCORE in means or not means:
        return means.get(MEAN_SCORE, np.nan)
    return float(on_models_scale(np.array(score_of(means)))) if stand_in else score_of(means)


def judge_trip(
    trip: Trip,
    model: StyleModel | None,
    thresholds: Thresholds,
    reference: Reference | None = None,
    for_model: Trip | None = None,
) -> Judged:
    """Judge a trip with a model, or with the built-in scorer.

    A trip that is only too short for a style keeps its scores, which count toward its driver.
    ``for_model`` is the trip as the model must see it, if that differs.
    """
    trip = trip.with_legacy_axes() if model and model.legacy_axes else trip
    windows = Windows.of(trip)
    as_built_in, phone = model is None or model.reads_coarse_logs, phone_only(trip)
    by_sensors = phone and not (model and model.legacy_axes and not model.leaves_phones_to_built_in)
    if by_sensors:
        built_in = score_sensors(trip, len(windows), reference)
        found = obstacle_to_sensors(trip, Sensed.of(trip), built_in)
    else:
        built_in = None if phone else score_windows(trip, windows, thresholds, reference)
        found = (obstacle_to_models if model else obstacle)(
            trip, windows, built_in if as_built_in else None
        )
    usable = found is None or found.merely_short
    built_in = built_in if usable else None
    score = built_in.score if built_in else np.full(len(windows), np.nan)
    judgement = Judgement(score, note=NO_SPEED if phone else None)
    if model and (
        usable or (phone and model.tags_phones and not obstacle_to_models(trip, windows, None))
    ):
        judgement = model.judge(for_model or trip, windows, score, thresholds)

    aside = [kind for kind, flags in trip.set_aside.items() if flags.any()]
    aside += [SetAside.HANDLING] * bool(phone and handling_s(trip))
    scored, estimate, evidence_s = np.isfinite(judgement.score), None, 0.0
    if scored.any():
        sums = {name: terms.sum(axis=1) for name, terms in score_terms(judgement, built_in).items()}
        overall = overall_score(sums, stand_in=judgement.stand_in)
        evidence_s = telling_s = float(scored.sum()) * WINDOW_S
        if built_in and (as_built_in or by_sensors or not judgement.ordered):
            evidence_s, telling_s = max(built_in.evidence_s, 1), built_in.telling_s
            aside += [SetAside.WALK] * int(built_in.measures.walking.sum() * WINDOW_S >= SHORTEST_S)
        step_s = float(built_in.measures.step_s[scored].mean()) if built_in else 1
        estimate = Estimate.of_trip(overall, telling_s, step_s)
        estimate = estimate.without_speed(telling_s) if by_sensors else estimate
    cause = found.cause if found else None
    if phone and None in trip.provenance.headers.values() and (cause or by_sensors):
        cause = cause and f"{cause}; {NAME_THE_SPEED}"
        judgement = replace(judgement, note=f"{judgement.note}; {NAME_THE_SPEED}")
    gaps = [kind for kind, flags in trip.gaps.items() if flags.any()]
    return Judged(windows, judgement, built_in, cause, estimate, evidence_s, aside, gaps)
