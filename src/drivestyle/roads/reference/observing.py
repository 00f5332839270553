"""What one trip adds to a reference. A worker works this out, and keeps nothing else of it."""

from typing import NamedTuple

import numpy as np

from drivestyle.features.events import Sighting, Thresholds, find_events
from drivestyle.features.vehicles import vehicle_type
from drivestyle.features.windows import RATE_HZ, SAMPLES, WINDOW_S, sampled
from drivestyle.filters import reduce_runs, within
from drivestyle.roads.reference.places import NOWHERE, odometer_m, place_keys, positions
from drivestyle.style.builtin import Scores
from drivestyle.style.builtin.reference import SPEEDS_MPS, Reference
from drivestyle.style.builtin.scoring import WEIGHTS, interpolation_weights
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.style.judging import judge_trip
from drivestyle.trip import KMH, Flags, Floats, Trip

PLACE_MEASURES = tuple(WEIGHTS)
MEASURES = (*PLACE_MEASURES, "pedal")
HARD_KINDS = ("harsh_braking", "harsh_cornering")
PRIVATE_M = 500.0
"""So much of each end of a trip is in no place, whoever else passes there."""
PACE_REACH_M = 200.0
"""A pass's pace is its top speed within this distance, so a red light does not lower it."""
EVENT_MARGIN_S = 1.0

PASS = np.dtype(
    [
        *(("place", "i8"), ("driver", "i4")),
        *((name, "f4") for name in ("windows", *PLACE_MEASURES, "speed_mps", "pace_kmh")),
        *((name, "f4") for name in (*HARD_KINDS, "latitude", "longitude")),
    ]
)
"""One passage through a place. Each measure is its mean ratio to the built-in reference. A kind of
event is 1, 0, or NaN if the log cannot show it. The position is the events', if there were any."""


class Observed(NamedTuple):
    """``windows`` weighs each measure at each speed, and ``ratios`` are sums with those weights."""

    hours: float
    windows: Floats
    ratios: Floats
    passes: np.ndarray


def observe(trip: Trip, thresholds: Thresholds, built_in: Reference) -> Observed | None:
    """None for a trip that the built-in scorer cannot judge."""
    scores = judge_trip(trip, None, thresholds, built_in).built_in
    if scores is None or not np.isfinite(scores.score).any():
        return None
    measures = scores.measures
    weight = np.where(measures.step_s <= SETTINGS.max_step_s, scores.by_cause["braking"].weight, 0)
    kind = vehicle_type(trip.vehicle_type)
    # Of a weak vehicle's pedal the scorer sees only whether it is floored.
    seen = PLACE_MEASURES if kind.power_w_per_kg else MEASURES
    ratios = np.array(
        [scores.ratios.get(m, np.nan) + weight * (0 if m in seen else np.nan) for m in MEASURES]
    )
    weights = np.where(np.isfinite(ratios), weight, 0)
    shares = np.nan_to_num(interpolation_weights(measures.speed_mps, SPEEDS_MPS))
    return Observed(
        float((weight > 0).sum()) * WINDOW_S / 3600,
        weights @ shares,
        (weights * np.nan_to_num(ratios)) @ shares,
        _passes(trip, thresholds, scores, weight)
        if "latitude_deg" in trip.signals
        else np.empty(0, PASS),
    )


def _passes(trip: Trip, thresholds: Thresholds, scores: Scores, weight: Floats) -> np.ndarray:
    count, odometer, position = len(weight) * SAMPLES, odometer_m(trip), positions(trip)
    private = np.minimum(odometer, odometer[-1] - odometer) < PRIVATE_M
    keys = np.where(private, NOWHERE, place_keys(position, odometer))[:count]
    starts = np.flatnonzero(np.diff(keys, prepend=NOWHERE - 1))
    stops = np.append(starts[1:], count)
    weight = np.repeat(weight, SAMPLES) / SAMPLES

    def mean(values: Floats, weight: Floats) -> Floats:
        total = np.add.reduceat(np.nan_to_num(values[:count]) * weight, starts)
        return total / (np.add.reduceat(weight, starts) + 1e-30)

    passes, speed = np.zeros(len(starts), PASS), sampled(trip.speed_mps, trip)
    passes["place"], passes["windows"] = keys[starts], np.add.reduceat(weight, starts)
    for name in PLACE_MEASURES:
        passes[name] = mean(np.repeat(scores.ratios[name], SAMPLES), weight)
    passes["speed_mps"] = mean(speed, weight)
    back = np.searchsorted(odometer, odometer[starts] - PACE_REACH_M)
    ahead = np.searchsorted(odometer, odometer[stops - 1] + PACE_REACH_M)
    passes["pace_kmh"] = reduce_runs(np.fmax, speed, back, ahead) / KMH
    sightings, eventful = find_events(trip, thresholds), np.full(count, 1e-6)
    for kind in HARD_KINDS:
        eventful += (during := _during(sightings[kind], count))
        shown = sightings[kind].events is not None
        passes[kind] = np.maximum.reduceat(during, starts) if shown else np.nan
    passes["latitude"], passes["longitude"] = (
        mean(position.imag, eventful),
        mean(position.real, eventful),
    )
    return passes[(passes["place"] != NOWHERE) & (passes["windows"] > 0)]


def _during(sighting: Sighting, count: int) -> Flags:
    spans = np.array([(event.start_s, event.end_s) for event in sighting.events or ()])
    samples = (spans.reshape(-1, 2) + np.array([-1, 1]) * EVENT_MARGIN_S) * RATE_HZ
    starts, stops = np.clip(samples, 0, count).astype(np.intp).T
    return within(starts, stops, count)
