"""``drivestyle inspect``."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    MapOption,
    RateOption,
    ReferenceOption,
    UnitOption,
    read_options,
)

if TYPE_CHECKING:
    from drivestyle.trip import Trip


def run(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A file, folder or glob.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Show what was read from a log, and what was repaired."""
    import json
    from dataclasses import replace

    from drivestyle.cli._summary import name_unread
    from drivestyle.cli._terminal import printable
    from drivestyle.errors import LogError
    from drivestyle.tables.dates import shared_order
    from drivestyle.workers import map_trips

    batch = map_trips(
        _described,
        log,
        replace(
            read_options(column, unit, rate, dbc, date_order, map_file, reference),
            speed_optional=True,
        ),
        whole=True,
    )
    if not batch.results:
        raise LogError(batch.why_incomplete())
    name_unread(batch.skipped, batch.failed)
    order = shared_order(trip.starts_s for trip in batch.results.values())
    trips = [
        facts | {"trip": name, "start_time": facts["start_time"] or starts.get(order or "")}
        for name, (facts, starts, _) in batch.results.items()
    ]
    if as_json:
        print(
            json.dumps({"trips": trips, "failed": batch.failed, "skipped": batch.skipped}, indent=2)
        )
    else:
        print(printable("\n\n".join(map(_as_text, trips))))
    raise typer.Exit(1 if batch.failed else 0)


class _Described(NamedTuple):
    """A trip's facts, and its possible starts as text and in seconds."""

    facts: dict[str, Any]
    starts: dict[str, str]
    starts_s: dict[str, float]


def _described(trip: "Trip") -> _Described:
    from drivestyle.features.events import ThresholdRules, find_events
    from drivestyle.features.sensed import Sensed, handling_s
    from drivestyle.style.judging import judge_trip
    from drivestyle.style.verdicts import UNKNOWN, style_of

    thresholds = ThresholdRules.of({}).for_type(trip.vehicle_type)
    sightings = find_events(trip, thresholds)
    unseen = {kind: seen.cause for kind, seen in sightings.items() if seen.cause}
    starts = {order: at.isoformat(timespec="seconds") for order, at in trip.possible_starts.items()}
    more: dict[str, Any] = {
        "unseen_events": unseen,
        "unused_columns": trip.provenance.unused_columns(),
    }
    if Sensed.of(trip):
        judged = judge_trip(trip, None, thresholds)
        score = judged.estimate.score if judged.estimate and not judged.cause else None
        more["motion_sensors"] = {
            "style": UNKNOWN if score is None else style_of(score, {}, ordered=False),
            "score": score and round(score, 1),
            "note": judged.note,
            "handling_s": handling_s(trip),
            **{kind: len(seen.events) for kind, seen in sightings.items() if seen.events},
        }
    return _Described(trip.describe() | more, starts, trip.possible_starts_s)


def _as_text(trip: dict[str, Any]) -> str:
    lines = [f"{trip['trip']}  ({trip['source']})"]
    lines += [f"  {key}: {trip[key]}" for key in ("driver", "vehicle", "start_time") if trip[key]]
    lines.append(f"  {trip['duration_s']:,.0f} s, ")
    lines[-1] += "no speed" if trip["distance_km"] is None else f"{trip['distance_km']:,.2f} km"
    if trip["logged_step_s"] is not None:
        lines[-1] += (
            f", top speed {trip['max_speed_kmh']:.0f} km/h, a speed reading every "
            f"{trip['logged_step_s']:g} s, {trip['gaps_s']:,.0f} s in gaps"
        )
    sensors = trip.get("motion_sensors", {}).items()
    for title, entries in (
        ("Used", [f"{signal}: {origin}" for signal, origin in trip["used"].items()]),
        ("Not used", [f"{signal}: {cause}" for signal, cause in trip["unused"].items()]),
        ("Columns not used", trip["unused_columns"]),
        ("With the motion sensors", [f"{key}: {value}" for key, value in sensors if value]),
        ("Events it cannot show", [": ".join(pair) for pair in trip["unseen_events"].items()]),
        ("Repaired", trip["repairs"] or ["nothing"]),
    ):
        if entries:
            lines += [f"  {title}", *(f"    {entry}" for entry in entries)]
    return "\n".join(lines)
