"""Everything that is worked out from one trip alone. Nothing here sees another trip."""

import json
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np

from drivestyle.features.energy import energy_use
from drivestyle.features.events import (
    KINDS,
    Event,
    Thresholds,
    find_events,
    speed_limits,
    speeding_figures,
)
from drivestyle.features.rde import trip_dynamics
from drivestyle.features.sensed import Sensed, handling_s
from drivestyle.features.usage import usage
from drivestyle.features.windows import RATE_HZ, WINDOW_S
from drivestyle.fleet.overlaps import identifying_marks
from drivestyle.fleet.roster.attribution import Claim, Turn, turns
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.verdict import verdict_columns
from drivestyle.fleet.windows import packed_windows
from drivestyle.report.sketch import sketch_trip
from drivestyle.roads import Roads
from drivestyle.style.builtin import MOTION_CAUSES, Scores
from drivestyle.style.builtin.settings import SETTINGS as SCORER
from drivestyle.style.judging import Judged, judge_trip
from drivestyle.style.model import TAG_SCORE
from drivestyle.style.verdicts import CUT_OFFS, UNKNOWN
from drivestyle.tables.words import words_of
from drivestyle.trip import KMH, Floats, Trip

SPEEDING_DOUBLES_IN_KMH = 30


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
    trip = on_local_clock(trip, settings)
    return [
        _assess(trip, turn, end_s, said, settings) for turn, end_s, said in turns_in(trip, settings)
    ]


def assess_rests(
    trip: Trip, settings: AnalysisSettings, starts_s: Mapping[str, Collection[float]]
) -> list[Assessment]:
    """Assess what is left of some turns from given times, up to which another log covers them."""
    trip = on_local_clock(trip, settings)
    return [
        _assess(trip, turn._replace(from_s=from_s), end_s, said, settings)
        for from_s in starts_s.get(trip.name, ())
        for turn, end_s, said in turns_in(trip, settings)
        if turn.from_s < from_s < end_s
    ]


def on_local_clock(trip: Trip, settings: AnalysisSettings) -> Trip:
    """With its start in the fleet's time zone, if that and the log's own are known."""
    start, zone = trip.start_time, settings.local_zone
    if start and not start.tzinfo and _headed_utc(trip) and zone:
        start = start.replace(tzinfo=UTC)
    if not (start and start.tzinfo and zone):
        return trip
    offset = start.astimezone(zone).utcoffset() or timedelta()
    return replace(trip, start_time=start.astimezone(timezone(offset)))


def _headed_utc(trip: Trip) -> bool:
    clocks = (header for header, signal in trip.provenance.headers.items() if signal == "time")
    return any({"utc", "gmt"}.intersection(words_of(header)) for header in clocks)


def in_utc(trip: Trip) -> bool:
    """A clock with no zone is the local one. UTC is what loggers write wherever they are."""
    start = trip.start_time
    return bool(start and (not start.utcoffset() if start.tzinfo else _headed_utc(trip)))


def turns_in(trip: Trip, settings: AnalysisSettings) -> Iterator[tuple[Turn, float, str]]:
    """Each driver's turn, with its end and, as JSON, what the trip was shared out by."""
    claim = Claim.of(trip)
    found = turns(claim, settings.roster)
    ends_s = [turn.from_s for turn in found[1:]] + [trip.duration_s]
    for turn, end_s in zip(found, ends_s, strict=True):
        yield turn, end_s, json.dumps([claim, found])


def turn_of(whole: Trip, turn: Turn, end_s: float) -> Trip:
    """One driver's part of a trip."""
    return replace(
        whole.part(turn.from_s, end_s) if turn.from_s or end_s < whole.duration_s else whole,
        driver=turn.driver,
        vehicle=turn.vehicle,
        vehicle_type=turn.vehicle_type,
    )


def _assess(
    whole: Trip, turn: Turn, end_s: float, attribution: str, settings: AnalysisSettings
) -> Assessment:
    trip = turn_of(whole, turn, end_s)
    roads = settings.roads or Roads()
    trip, for_model = roads.for_judging(trip, settings.model, settings.reference)
    thresholds = settings.thresholds.for_type(trip.vehicle_type)
    judged = judge_trip(trip, settings.model, thresholds, settings.reference, for_model)
    judgement, scored, shown, codes = judged.judgement, judged.scored, judged.shown, judged.styles
    tags = {
        name.removeprefix(TAG_SCORE): np.heaviside(scores, 0)
        for name, scores in judgement.extras.items()
        if name.startswith(TAG_SCORE)
    }
    marks, identity = identifying_marks(trip)
    zone_unknown = in_utc(trip) and not settings.local_zone
    figures = _figures(judged.built_in) if judged.built_in and scored.any() else {}
    row = {
        **trip.describe(),
        **identity,
        "vehicle_type": trip.vehicle_type,
        "by_folder": turn.by_folder,
        "note": judged.note,
        **_scores(judged),
        **_tag_shares(tags),
        **speeding_figures(trip, thresholds),
        **_events(trip, thresholds, settings),
        **(settings.roads.of_trip(trip) if settings.roads else {}),
        **figures,
        "zone_unknown": zone_unknown,
        **usage(trip, None if zone_unknown else trip.start_time),
        **_energy(trip, turn, figures, thresholds),
        **trip_dynamics(trip),
        **{key: _in_turn(names) for key, names in trip.settings.items()},
    }
    row |= _sensed(trip, row)
    row |= verdict_columns(row, settings) if shown.any() else {"style": UNKNOWN}
    sketch = None
    if settings.report:
        drawn = sketch_trip(
            trip,
            codes,
            show_locations=settings.show_locations,
            tags=tags,
            limits_mps=speed_limits(trip, thresholds) if row["limit_share"] else None,
            scores=np.where(shown, judgement.score, np.nan),
        )
        sketch = zlib.compress(json.dumps(vars(drawn)).encode(), 1)
    del row["used"], row["unused"], row["repairs"]
    row.pop("coaching", None)
    text = json.dumps({name: value for name, value in row.items() if value == value})
    windows = packed_windows(trip, judged, settings)
    return Assessment(turn.from_s, attribution, text, marks, *windows, sketch)


def _scores(judged: Judged) -> dict[str, Any]:
    windows, scored = judged.windows, judged.scored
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


def _sensed(trip: Trip, row: Mapping[str, Any]) -> dict[str, float]:
    """The handling of a phone and, with no speed, the times that stand in for distances."""
    if (sensed := Sensed.of(trip)) is None:
        return {}
    found = {"handling_s": handling_s(trip)}
    if row["distance_km"] is None and (row["scored_s"] or row["events"]):
        seen_s = float(np.isfinite(sensed.x).sum()) / RATE_HZ
        found |= {"no_speed_s": seen_s, "no_speed_scored_s": row["scored_s"]}
        found["no_speed_events"] = len(row["events"])
    return found


def _tag_shares(tags: Mapping[str, Floats]) -> dict[str, float]:
    tagged = np.isfinite(next(iter(tags.values()), []))
    shares = {f"tag_{tag}": float(has[tagged].mean()) for tag, has in tags.items() if tagged.any()}
    return {"tagged_windows": float(tagged.sum()), **shares}


def _figures(scores: Scores) -> dict[str, float]:
    """Each measure beside its ordinary value, and for how much of the time other causes counted."""
    found = {
        f"{cause}_{whose}": value
        for cause, pair in scores.figures.items()
        for whose, value in zip(("own", "ordinary"), pair, strict=True)
    }
    return found | {
        f"{cause}_own": float((value > 0) @ weight / weight.sum())
        for cause, (value, weight) in scores.by_cause.items()
        if cause not in MOTION_CAUSES and weight.any()
    }


def _energy(
    trip: Trip, turn: Turn, figures: Mapping[str, float], thresholds: Thresholds
) -> dict[str, Any]:
    own, ordinary = (
        figures.get(f"acceleration_{whose}", 0) + figures.get(f"braking_{whose}", 0)
        for whose in ("own", "ordinary")
    )
    limits = speed_limits(trip, thresholds)
    return energy_use(
        trip,
        fuel=turn.fuel,
        mass_kg=turn.mass_kg,
        briskness=own / ordinary if ordinary else None,
        limit_mps=np.where(np.isnan(limits), SCORER.default_limit_kmh * KMH, limits),
    )


def _event(event: Event, trip: Trip, thresholds: Thresholds, located: bool) -> dict[str, Any]:
    """An event with the speeds around it, and its ``severity``.

    That is a harsh event's peak over its threshold. Speeding has 1 there, and 2 at 30 km/h more.
    """

    def at(values: Floats, time_s: float) -> float:
        return float(values[min(max(round(time_s * trip.rate_hz), 0), len(values) - 1)])

    # A tracker gives an instant, and the readings on either side show what it did to the speed.
    reach_s = 0.0
    if event.origin == "tracker":
        reach_s = float(np.clip(np.nan_to_num(at(trip.logged_step_s, event.start_s)), 2, 60))
    severity = abs(event.peak) / max(getattr(thresholds, event.kind), 0.1)
    if event.kind == "speeding":
        severity = 1 + ((event.over_limit_kmh or 0) - thresholds.speeding) / SPEEDING_DOUBLES_IN_KMH
    speed = trip.signals.get("sensed_speed_mps", trip.speed_mps)
    found = event._asdict() | {
        "speed_before_kmh": round(at(speed, event.start_s - (reach_s or 0.5)) / KMH, 1),
        "speed_after_kmh": round(at(speed, event.end_s + reach_s) / KMH, 1),
        "severity": round(severity, 2),
    }
    if located and "latitude_deg" in trip.signals:
        north, east = (
            at(trip.signals[f"{n}_deg"], event.start_s) for n in ("latitude", "longitude")
        )
        found |= {"latitude": round(north, 6), "longitude": round((east + 180) % 360 - 180, 6)}
    return {name: value for name, value in found.items() if value == value}


def _events(trip: Trip, thresholds: Thresholds, settings: AnalysisSettings) -> dict[str, Any]:
    sightings = find_events(trip, thresholds)
    events = [event for seen in sightings.values() for event in seen.events or ()]
    return {
        "events": [
            _event(event, trip, thresholds, settings.show_locations)
            | (settings.roads.of_event(event, trip) if settings.roads else {})
            for event in sorted(events, key=lambda event: event.start_s)
        ],
        **{f"{kind}_cause": seen.cause for kind, seen in sightings.items() if seen.cause},
        **{f"{kind}_silent_km": km for kind, seen in sightings.items() if (km := seen.silent_km)},
        **{f"{kind}_tracked": True for kind, seen in sightings.items() if seen.tracked},
        **{kind: len(seen.events) for kind, seen in sightings.items() if seen.events is not None},
        **{f"{kind}_km": sightings[kind].seen_km for kind in KINDS},
    }


def _in_turn(names: np.ndarray) -> str | None:
    """A trip's conditions or scenes, in the order in which it met them."""
    return "; ".join(filter(None, dict.fromkeys(names))) or None
