"""The measures of a coarse log, and their ranks among ordinary driving logged at the same step."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from drivestyle.features.measures import DRIFT_MPS2, Observations
from drivestyle.features.reference import Reference, fit_reference, reference_from_data
from drivestyle.features.spans import Spans
from drivestyle.features.windows import MOVING_MPS, RATE_HZ, at_common_rate
from drivestyle.trip import KMH, Floats, Trip

STEPS_S = (2, 3, 5, 7, 10, 15, 20, 30, 45)
DRIFT_MPS = 0.5
"""A smaller change from one reading to the next is within what rounding and noise can fake."""
STEADY_MPS = 0.8
SHARPENING = 0.4
HEAVIEST_MPS2 = 2.0

Ladder = Mapping[int, Reference]
"""A reference for each of several steps, in seconds."""


def measure_spans(spans: Spans, pedal: Floats | None = None) -> dict[str, Observations]:
    """What :func:`~drivestyle.features.measures.measure` gives, with spans in place of windows.

    ``unsteadiness`` is how far a span's acceleration lies from that of its neighbours.
    """
    slope, moving = spans.acceleration_mps2, spans.speed_mps > MOVING_MPS

    def seen(value: Floats, weight: Floats) -> Observations:
        at = np.flatnonzero(moving & (weight > 0) & np.isfinite(value))
        return Observations(at, spans.speed_mps[at], value[at], (weight * spans.length_s)[at])

    drift = np.minimum(DRIFT_MPS / spans.step_s, DRIFT_MPS2)
    gained, lost = (np.clip(change - drift, 0, HEAVIEST_MPS2) for change in (slope, -slope))
    turns = np.pad(np.diff(slope) ** 2, 1, constant_values=np.nan)
    before, after = turns[:-1], turns[1:]
    swing = np.sqrt((np.fmax(before, after) + np.fmin(before, after)) / 2)
    # A change that goes on in the spans beside it filled its own. A lone one was likely brisker.
    beside = np.concatenate([[0], np.nan_to_num(slope), [0]])
    shared = np.clip([beside[:-2], beside[2:]], np.minimum(slope, 0), np.maximum(slope, 0))
    sharp = slope + SHARPENING * (slope / 2 - shared.mean(axis=0))
    found = {
        "acceleration": seen(sharp, gained),
        "braking": seen(-sharp, lost),
        "unsteadiness": seen(swing, np.ones(len(spans))),
    }
    if pedal is not None:
        found["pedal"] = seen(spans.at_ends(pedal), gained)
    return found


def rank_at_step(ladder: Ladder, name: str, seen: Observations, step_s: Floats) -> Floats:
    """Each value's rank at its own step, between the ranks at the two nearest steps."""
    place = np.interp(np.log(step_s), np.log(list(ladder)), np.arange(len(ladder)))
    ranks = np.zeros(len(place))
    low, high = place.min(initial=len(ladder)), place.max(initial=-1)
    for rung, reference in enumerate(ladder.values()):
        if not low - 1 < rung < high + 1:
            continue
        share = 1 - np.abs(place - rung)
        if len(at := np.flatnonzero(share > 0)):
            ranks[at] += share[at] * reference[name].rank(seen.only(at))
    return ranks


def thinned_measures(trip: Trip) -> dict[int, dict[str, Observations]]:
    """A fine trip's measures at each step, from every reading that such a logger could start at."""
    speed = np.round(at_common_rate(trip.speed_mps, trip) / KMH) * KMH
    pedal = at_common_rate(trip.signals["pedal"], trip) if "pedal" in trip.signals else None
    found = {}
    for step in STEPS_S:
        each = []
        for first in range(0, step * RATE_HZ, RATE_HZ):
            edges = np.arange(first, len(speed), step * RATE_HZ)
            steps, ends = np.full(len(edges) - 1, float(step)), speed[edges]
            spans = Spans(edges, steps, steps, (ends[1:] + ends[:-1]) / 2, np.diff(ends) / step)
            each.append(measure_spans(spans, pedal))
        found[step] = {
            name: Observations(*map(np.concatenate, zip(*(m[name] for m in each), strict=True)))
            for name in each[0]
        }
    return found


def fit_ladder(sources: Sequence[Sequence[Mapping[int, Mapping[str, Observations]]]]) -> Ladder:
    """Rank the :func:`thinned_measures` of trips, giving each source of trips equal weight."""
    return {
        step: fit_reference([[trip[step] for trip in trips] for trips in sources], _levels(step))
        for step in STEPS_S
    }


def _levels(step_s: int) -> dict[str, Floats]:
    changes = np.geomspace(min(DRIFT_MPS / step_s, DRIFT_MPS2), min(6, 35 / step_s), 16)
    return {
        "acceleration": changes,
        "braking": changes,
        # Rounding alone gives swings up to the first level, so all below it tie.
        "unsteadiness": np.geomspace(STEADY_MPS / step_s, min(6, 45 / step_s), 16),
        "pedal": np.linspace(0, 1, 16),
    }


@cache
def builtin_ladder() -> Ladder:
    """The ladder that ships with the package, made by ``scripts/build_reference.py``."""
    text = files(__package__).joinpath("coarse_reference.json").read_text(encoding="utf-8")
    return {
        int(step): reference_from_data(data) for step, data in json.loads(text)["steps"].items()
    }
