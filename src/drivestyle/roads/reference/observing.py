"""What one trip adds to a reference. A worker works this out, and keeps nothing else of it."""

from typing import NamedTuple

import numpy as np

from drivestyle.features.events import Sighting, Thresholds, find_events
from drivestyle.features.vehicles import vehicle_type
from drivestyle.features.windows import RATE_HZ, SAMPLES, WINDOW_S, sampled
from drivestyle.filters import within
from drivestyle.roads.reference.places import (
    NOWHERE,
    odometer_m,
    paces_mps,
    passages,
    place_keys,
    positions,
)
from drivestyle.style.builtin.reference import SPEEDS_MPS, Reference
from drivestyle.style.builtin.scoring import (
    WEIGHTS,
    interpolation_weights,
    ordinary_means,
    restored,
)
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.style.judging import judge_trip
from drivestyle.trip import KMH, Flags, Floats, Trip

PLACE_MEASURES = tuple(WEIGHTS)
MEASURES = (*PLACE_MEASURES, "pedal")
HARD_KINDS = ("harsh_braking", "harsh_cornering")
PRIVATE_M = 500.0
"""So much of each end of a trip is in no place, whoever else passes there."""
EVENT_MARGIN_S = 1.0
MAX_RATIO = 20.0
"""Above the scorer's own cap, or a place where all brake hard would still count in full."""

PASS = np.dtype(
    [
        *(("place", "i8"), ("driver", "i4"), ("by_folder", "?"), ("witness", "i4")),
        *((name, "f4") for name in ("windows", *PLACE_MEASURES, "speed_mps", "pace_kmh")),
        *((name, "f4") for name in (*HARD_KINDS, "latitude", "longitude")),
    ]
)
"""One passage through a place. Each measure is its mean ratio to the built-in reference. A kind of
event is 1, 0, or NaN if the log cannot show it. The position is the events', if there were any.
The ``witness`` numbers the driver or, where only a folder names them, any known vehicle."""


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
    values = restored(measures, scores.ordinary.gains)
    ratios = np.full((len(MEASURES), len(weight)), np.nan)
    for name, usual in ordinary_means(measures, scores.ordinary).items():
        if name in seen:
            ratios[MEASURES.index(name)] = np.clip(values[name] / usual, 0, MAX_RATIO)
    weights = np.where(np.isfinite(ratios), weight, 0)
    shares = np.nan_to_num(interpolation_weights(measures.speed_mps, SPEEDS_MPS))
    return Observed(
        float((weight > 0).sum()) * WINDOW_S / 3600,
        weights @ shares,
        (weights * np.nan_to_num(ratios)) @ shares,
        _passes(trip, thresholds, ratios, weight)
        if "latitude_deg" in trip.signals
        else np.empty(0, PASS),
    )


def _passes(trip: Trip, thresholds: Thresholds, ratios: Floats, weight: Floats) -> np.ndarray:
    count, odometer, position = len(weight) * SAMPLES, odometer_m(trip), positions(trip)
    private = np.minimum(odometer, odometer[-1] - odometer) < PRIVATE_M
    keys = np.where(private, NOWHERE, place_keys(position, odometer))[:count]
    starts, stops = passages(keys)
    weight = np.repeat(weight, SAMPLES) / SAMPLES

    def mean(values: Floats, weight: Floats) -> Floats:
        total = np.add.reduceat(np.nan_to_num(values[:count]) * weight, starts)
        return total / (np.add.reduceat(weight, starts) + 1e-30)

    passes, speed = np.zeros(len(starts), PASS), sampled(trip.speed_mps, trip)
    passes["place"], passes["windows"] = keys[starts], np.add.reduceat(weight, starts)
    for name, ratio in zip(PLACE_MEASURES, ratios, strict=False):
        passes[name] = mean(np.repeat(ratio, SAMPLES), weight)
    passes["speed_mps"] = mean(speed, weight)
    passes["pace_kmh"] = paces_mps(speed, odometer, starts, stops) / KMH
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
