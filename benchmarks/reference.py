"""Fit the built-in scorer's ordinary driving to the openly licensed drives."""

from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.drives import CARS, SOURCES, trips_of
from drivestyle.features.events import Thresholds
from drivestyle.features.windows import RATE_HZ, Windows
from drivestyle.style.builtin.reference import SPEEDS_MPS, STEPS_S, Ordinary
from drivestyle.style.builtin.scoring import WEIGHTS, interpolation_weights, measure, restored
from drivestyle.style.builtin.trace import trace_of
from drivestyle.trip import KMH

OPEN_CARS = [name for name, source in CARS.items() if source.credit]
CREDIBLE_WINDOWS = 100
"""A source with so many windows at a speed has half of a full source's say there."""
MAX_FINE_STEP_S = 1.5


@cache
def fit_reference(drives, without=None):
    """The reference of cars and trucks, with a source of cars or the held-out trucks left out."""
    if without not in (None, "trucks", *OPEN_CARS):
        return fit_reference(drives)
    cars = [(drives, name, False) for name in OPEN_CARS if name != without]
    return {"car": _ordinary(*cars), "truck": _ordinary((drives, "trucks", without == "trucks"))}


@cache
def _ordinary(*sources):
    fine = [source for source in sources if _measures(*source, 1)]
    gains = {name: np.zeros((len(STEPS_S), len(SPEEDS_MPS))) for name in WEIGHTS}
    targets = {name: _means([_measures(*s, 1) for s in fine], name, gains) for name in WEIGHTS}
    for rung, step_s in list(enumerate(STEPS_S))[1:]:
        thinned = [_measures(*source, step_s) for source in fine]
        rough = [m._replace(values={"": m.roughness}, roughness=None) for m in thinned]
        roughness = _means(rough, "", {})
        for name, target in targets.items():
            for _ in range(6):
                lost = target - _means(thinned, name, {name: gains[name]})
                gains[name][rung] = np.maximum(gains[name][rung] + lost / roughness, 0)
    logged = [_measures(*source, None) for source in sources]
    names = [name for name in (*WEIGHTS, "pedal") if any(name in m.values for m in logged)]
    return Ordinary({name: _means(logged, name, gains) for name in names}, gains)


def _means(sources, name, gains):
    """A measure's mean at each speed, to which each source contributes equally."""
    total, say = np.zeros(len(SPEEDS_MPS)), np.full(len(SPEEDS_MPS), 1e-12)
    for measures in sources:
        if name in measures.values:
            values = restored(measures, {k: v for k, v in gains.items() if k == name})[name]
            weight = np.where(np.isfinite(values), measures.weight, 0)
            shares = interpolation_weights(measures.speed_mps, SPEEDS_MPS)
            count = weight @ shares
            total += (weight * np.nan_to_num(values)) @ shares / (count + CREDIBLE_WINDOWS)
            say += count / (count + CREDIBLE_WINDOWS)
    seen = say > 0.25
    return np.interp(SPEEDS_MPS, SPEEDS_MPS[seen], (total / say)[seen])


@cache
def _measures(drives, name, development_only, step_s):
    """A source's driven windows: as logged, or its fine trips as a tracker would log them."""
    found = []
    for trip in trips_of(drives, name):
        if development_only and not SOURCES[name].is_development(trip.driver, trip.name):
            continue
        windows = Windows.of(trip)
        trace = trace_of(trip, windows, Thresholds(), None)
        if step_s is not None and not np.nanmedian([*windows.step_s, 9]) <= MAX_FINE_STEP_S:
            continue
        if trace.bridged is not None:
            trace = replace(trace, speed_mps=windows.speed_mps.ravel())
        found.append(measure(_thinned(trace, step_s) if step_s and step_s > 1 else trace))
    return _joined(found) if found else None


def _thinned(trace, step_s):
    speed, samples = trace.speed_mps, np.arange(len(trace.speed_mps))
    readings = samples[:: step_s * RATE_HZ]
    coarse = np.interp(samples, readings, (speed[readings] / KMH).round() * KMH)
    return replace(trace, speed_mps=coarse, step_s=np.full(len(speed), float(step_s)))


def _joined(trips):
    def column(get, missing):
        each = ((get(trip), trip.driven & (trip.step_s <= STEPS_S[-1])) for trip in trips)
        return np.concatenate(
            [np.full(at.sum(), missing) if v is None else v[at] for v, at in each]
        )

    names = {name for trip in trips for name in trip.values}
    fields = (field for field in trips[0]._fields if field not in ("values", "factors"))
    return trips[0]._replace(
        values={name: column(lambda trip, n=name: trip.values.get(n), np.nan) for name in names},
        **{field: column(lambda trip, f=field: getattr(trip, f), 0.0) for field in fields},
    )
