"""Everything that is worked out from one trip alone. Nothing here sees another trip."""

import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from drivestyle.features.events import Sighting, find_events, speeding_figures
from drivestyle.features.rde import trip_dynamics
from drivestyle.features.windows import WINDOW_S
from drivestyle.fleet.overlaps import identifying_marks
from drivestyle.fleet.roster.attribution import Claim, Turn, turns
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.verdict import verdict_columns
from drivestyle.fleet.windows import packed_windows, scored_windows
from drivestyle.report.sketch import sketch_trip
from drivestyle.style.judging import Judged, judge_trip
from drivestyle.style.model import TAG_SCORE
from drivestyle.style.verdicts import CUT_OFFS, UNKNOWN, style_codes
from drivestyle.trip import Floats, Trip


class Assessment(NamedTuple):
    """The results of one driver's part of a trip, packed by the worker as they are stored.

    ``row`` and ``attribution`` are JSON. The row has the columns of ``tables.ledger_schema``.
    """

    from_s: float
    attribution: str
    row: str
    marks: bytes
    windows: bytes
    window_text: str | None
    sketch: bytes | None


def assess_turns(
    trip: Trip, settings: AnalysisSettings, done: Collection[str] = ()
) -> list[Assessment]:
    """Assess each driver's turn in a trip, unless a killed run has ``done`` so."""
    if trip.name in done:
        return []
    return [
        _assess(trip, turn, end_s, said, settings) for turn, end_s, said in _turns(trip, settings)
    ]


def assess_rests(
    trip: Trip, settings: AnalysisSettings, starts_s: Mapping[str, Collection[float]]
) -> list[Assessment]:
    """Assess what is left of some turns from given times, up to which another log covers them."""
    return [
        _assess(trip, turn._replace(from_s=from_s), end_s, said, settings)
        for from_s in starts_s.get(trip.name, ())
        for turn, end_s, said in _turns(trip, settings)
        if turn.from_s < from_s < end_s
    ]


def _turns(trip: Trip, settings: AnalysisSettings) -> Iterator[tuple[Turn, float, str]]:
    claim = Claim.of(trip)
    found = turns(claim, settings.roster)
    ends_s = [turn.from_s for turn in found[1:]] + [trip.duration_s]
    for turn, end_s in zip(found, ends_s, strict=True):
        yield turn, end_s, json.dumps([claim, found])


def _assess(
    whole: Trip, turn: Turn, end_s: float, attribution: str, settings: AnalysisSettings
) -> Assessment:
    trip = replace(
        whole.part(turn.from_s, end_s) if turn.from_s or end_s < whole.duration_s else whole,
        driver=turn.driver,
        vehicle=turn.vehicle,
        vehicle_type=turn.vehicle_type,
    )
    trip = settings.roads(trip) if settings.roads else trip
    thresholds = settings.thresholds.for_type(trip.vehicle_type)
    judged = judge_trip(trip, settings.model, thresholds, settings.reference)
    judgement, scored = judged.judgement, scored_windows(judged)
    # A trip too short for a style counts toward its driver, but shows no verdict of its own.
    shown = scored & (judged.cause is None)
    codes = style_codes(
        np.where(shown, np.nan_to_num(judgement.score), np.nan), judgement.probabilities
    )
    tags = {
        name.removeprefix(TAG_SCORE): np.heaviside(scores, 0)
        for name, scores in judgement.extras.items()
        if name.startswith(TAG_SCORE)
    }
    marks, identity = identifying_marks(trip)
    row = {
        **trip.describe(),
        **identity,
        "vehicle_type": trip.vehicle_type,
        "by_folder": turn.by_folder,
        "note": judged.note,
        **_scores(judged),
        **_tag_shares(tags),
        **_events(find_events(trip, thresholds)),
        **speeding_figures(trip, thresholds),
        **trip_dynamics(trip),
        **{key: _in_turn(names) for key, names in trip.settings.items()},
    }
    row |= verdict_columns(row, settings) if shown.any() else {"style": UNKNOWN}
    sketch = None
    if settings.report:
        drawn = sketch_trip(
            trip,
            codes,
            judged.built_in.figures if judged.built_in and shown.any() else {},
            show_locations=settings.show_locations,
            tags=tags,
            scores=np.where(shown, judgement.score, np.nan),
        )
        sketch = zlib.compress(json.dumps(vars(drawn)).encode(), 1)
    del row["used"], row["unused"], row["repairs"]
    text = json.dumps({name: value for name, value in row.items() if value == value})
    windows = packed_windows(trip, judged, codes, settings)
    return Assessment(turn.from_s, attribution, text, marks, *windows, sketch)


def _scores(judged: Judged) -> dict[str, Any]:
    windows, scored = judged.windows, scored_windows(judged)
    found = {
        "scored_s": float(scored.sum() * WINDOW_S),
        "scored_km": float(np.nansum(windows.mean_speed_mps[scored])) * WINDOW_S / 1000,
        "driven_km": windows.driven_km,
        "evidence_s": judged.evidence_s,
    }
    if judged.estimate:
        found |= zip(("mean_score", "error", "bias"), judged.estimate, strict=True)
    if scored.any():
        excess = judged.built_in.excess if judged.built_in else {}
        probabilities = judged.judgement.probabilities
        found |= {f"{cause}_excess": part for cause, part in excess.items()}
        found["aggressive_share"] = float(
            np.mean(judged.judgement.score[scored].round(1) > CUT_OFFS[1])
        )
        found |= {f"p_{style}": float(p[scored].mean()) for style, p in probabilities.items()}
    return found


def _tag_shares(tags: Mapping[str, Floats]) -> dict[str, float]:
    tagged = np.isfinite(next(iter(tags.values()), []))
    shares = {f"tag_{tag}": float(has[tagged].mean()) for tag, has in tags.items() if tagged.any()}
    return {"tagged_windows": float(tagged.sum()), **shares}


def _events(sightings: Mapping[str, Sighting]) -> dict[str, Any]:
    events = [event for seen in sightings.values() for event in seen.events or ()]
    return {
        "events": [
            {name: value for name, value in event._asdict().items() if value == value}
            for event in sorted(events, key=lambda event: event.start_s)
        ],
        **{f"{kind}_cause": seen.cause for kind, seen in sightings.items() if seen.cause},
        **{f"{kind}_silent_km": km for kind, seen in sightings.items() if (km := seen.silent_km)},
        **{f"{kind}_tracked": True for kind, seen in sightings.items() if seen.tracked},
        **{kind: len(seen.events) for kind, seen in sightings.items() if seen.events is not None},
        **{f"{kind}_km": seen.seen_km for kind, seen in sightings.items()},
    }


def _in_turn(names: np.ndarray) -> str | None:
    """A trip's conditions or scenes, in the order in which it met them."""
    return "; ".join(filter(None, dict.fromkeys(names))) or None
