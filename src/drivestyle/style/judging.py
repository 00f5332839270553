"""One trip to the scores of its windows. Batch and live runs both take this step."""

from typing import NamedTuple

import numpy as np

from drivestyle.features.phone import phone_only
from drivestyle.features.windows import Windows
from drivestyle.style.builtin import BuiltinScorer, Points
from drivestyle.style.model import StyleModel, obstacle_to_models
from drivestyle.style.verdicts import Estimate, Judgement, obstacle, trip_estimate
from drivestyle.trip import Trip


class Judged(NamedTuple):
    """A trip's windows, their scores, and the built-in scorer's reasons if it could give any.

    ``cause`` says why the trip has no style of its own. ``estimate`` is None if no window has a
    score.
    """

    windows: Windows
    judgement: Judgement
    built_in: Points | None
    cause: str | None
    estimate: Estimate | None


def judge_trip(trip: Trip, model: StyleModel | None) -> Judged:
    """Judge a trip with a model, or with the built-in scorer.

    A trip that is only too short for a style keeps its scores, which count toward its driver.
    """
    windows = Windows.of(trip)
    found = obstacle_to_models(trip, windows) if model else obstacle(trip, windows)
    usable = found is None or found.merely_short
    built_in = BuiltinScorer().points(windows) if usable and not phone_only(trip) else None
    score = built_in.score if built_in else np.full(len(windows), np.nan)
    judgement = model.judge(trip, windows, score) if model and usable else Judgement(score)
    scored = np.isfinite(judgement.score).any()
    estimate = trip_estimate(judgement.score, windows) if scored else None
    return Judged(windows, judgement, built_in, found.cause if found else None, estimate)
