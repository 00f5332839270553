"""A page for each driver, or vehicle, that may be handed to them.

Names of trips and files, notes and a model's summary can hold anyone's name, so the template is
never given them. Other text from the user passes through :class:`Names`.
"""

import os
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from drivestyle.features.events import COARSEST_STEP_S, HARSH_KINDS, KINDS
from drivestyle.report import DRIVER_TITLE, drawing
from drivestyle.report.highlights import (
    STRETCH,
    Row,
    candidate_moments,
    moments,
    shortlist,
)
from drivestyle.report.names import Names
from drivestyle.report.rendering import render
from drivestyle.report.results import Results
from drivestyle.report.sketch import Sketch
from drivestyle.style.builtin import CAUSES
from drivestyle.style.verdicts import CUT_OFFS, STYLES, UNKNOWN

Shown = Callable[[str | None], str | None]

PAGES_AT_ONCE = 200
MIN_PEERS = 10
"""Among fewer, the others' mean would say too much of each. Their spread is never shown."""
MIN_CONTROLS = 3
"""The score to be expected without coaching follows how the others changed."""
MIN_RATED_KM = 100
"""Events are counted on any distance, but a rate per 100 km needs that much."""
TREND_DAYS = 365
EVENT_REACH_S = 15
STRETCH_REACH_S = 60
STANDING = (
    *("rank", "rank_low", "rank_high", "peers", "score", "score_low", "score_high", "why"),
    *("distance_km", "scored_km", "logged_step_s", "advice", "coach"),
    *("trend", "change", "change_low", "change_high"),
)
USAGE = (
    *("trips", "distance_km", "hours", "idle_s", "long_idle_s", "night_share", "co2_kg"),
    *("urban_share", "rural_share", "motorway_share", "energy_origin", "energy_error"),
    *(part + name for name in ("fuel_l", "energy_kwh", "cost") for part in ("", "style_", "idle_")),
)


def write_driver_pages(folder: Path, results: Results, names: Names) -> None:
    """Write a page for each driver, and for each vehicle that stands in for one."""
    drivers = results.with_pages()
    if drivers.is_empty():
        return
    folder.mkdir(exist_ok=True)
    peers, candidates = _peers(results), candidate_moments(results)
    spans = results.trips.group_by(driver="counted_for").agg(
        first_start=pl.col("start_time").min(), last_start=pl.col("start_time").max()
    )
    unit_km, coaching = results.units.km, {}
    if results.changes is not None:
        own = results.changes.head(-1).filter(pl.col("compared_with") >= MIN_CONTROLS).drop("note")
        coaching = {row["driver"]: row for row in own.rows(named=True)}
    dated = results.weeks.drop_nulls("week").sort("week")
    for batch in drivers.join(spans, on="driver", how="left").iter_slices(PAGES_AT_ONCE):
        rows = _of_each(results.ranking, "driver", batch)
        weeks = _of_each(dated, "driver", batch)
        lists = {
            name: shortlist(own) for name, own in _of_each(candidates, "counted_for", batch).items()
        }
        sketches = results.sketches(sorted({row["trip"] for own in lists.values() for row in own}))
        for driver in batch.iter_rows(named=True):
            name, kind = driver["driver"], driver["kind"]
            shown = partial(names.shown, reader=name if kind == "driver" else None)
            page = render(
                "driver.html",
                title=DRIVER_TITLE,
                name=names.heading(name, kind),
                person=kind == "driver",
                usage={column: driver[column] for column in USAGE},
                coaching=coaching.get(name),
                compared=results.periods[0].compared,
                unit_km=unit_km,
                unseen=[k for k in HARSH_KINDS if not any(_shows(row, k) for row in rows[name])],
                days=[_day(driver["first_start"]), _day(driver["last_start"])],
                standings=[
                    _standing(row, weeks[name], peers[row["vehicle_type"]], shown)
                    for row in sorted(rows[name], key=_need, reverse=True)
                ],
                moments=[
                    _moment(moment, sketches[moment["trip"]], shown, unit_km)
                    for moment in moments(lists[name], sketches)
                ],
                learnt_styles=results.learnt_styles,
                learnt_scores=results.learnt_scores,
                cut_offs=CUT_OFFS,
                roads=results.roads,
                coarse_s=COARSEST_STEP_S,
            )
            # Links spell the name in UTF-8, so the disk must too, whatever the locale.
            file = os.fsdecode(names.page_file(name, kind).encode())
            (folder / file).write_text(page, encoding="utf-8")


def _of_each(table: pl.DataFrame, key: str, batch: pl.DataFrame) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {name: [] for name in batch["driver"]}
    for row in table.filter(pl.col(key).is_in(batch["driver"].implode())).iter_rows(named=True):
        rows[row[key]].append(row)
    return rows


def _need(row: Row) -> tuple[bool, bool, float]:
    """Of a driver's types of vehicle, the one in which they most need advice comes first."""
    return row["coach"], row["rank"] is not None, row["score_low"] or 0


def _peers(results: Results) -> dict[str | None, Row]:
    """For each vehicle type, what a driver may know of the others: plain means of many."""
    weeks = (
        results.weeks.drop_nulls(["week", "score"])
        .group_by("vehicle_type", "week")
        .agg(pl.mean("score").round(), pl.len())
        .filter(pl.col("len") >= MIN_PEERS)
        .rows_by_key("vehicle_type", named=True)
    )
    peers = {}
    for (vehicle_type,), rows in results.ranking.group_by("vehicle_type"):
        ranked = rows.drop_nulls("rank")
        rates = {
            kind: ranked.filter(pl.col(f"{kind}_km") >= MIN_RATED_KM)[f"{kind}_per_100km"]
            for kind in KINDS
        }
        peers[vehicle_type] = {
            "kind": ranked["kind"].first(),
            "rates": {k: own.mean() for k, own in rates.items() if len(own) >= MIN_PEERS},
            "weeks": {week["week"]: week["score"] for week in weeks.get(vehicle_type, ())},
        }
    return peers


def _shows(row: Row, kind: str) -> bool:
    return bool(row[f"{kind}_km"]) or row["events_per_hour"] is not None


def _standing(row: Row, weeks: list[Row], peers: Row, shown: Shown) -> Row:
    """How someone drove one type of vehicle."""
    weeks = [week for week in weeks if week["vehicle_type"] == row["vehicle_type"]]
    scored = [week for week in weeks if week["score"] is not None]
    scored = [week for week in scored if (scored[-1]["week"] - week["week"]).days < TREND_DAYS]
    style = row["style"] if row["style"] in (*STYLES, UNKNOWN) else shown(row["style"])
    return {column: row[column] for column in STANDING} | {
        "typed": row["vehicle_type"] is not None,
        "vehicle_type": shown(row["vehicle_type"]),
        "style": None if style == UNKNOWN else style,
        "figures": sorted(
            (
                (cause, row[f"{cause}_points"], row[f"{cause}_own"], row.get(f"{cause}_ordinary"))
                for cause in CAUSES
                if (points := row[f"{cause}_points"]) is not None
                and (points or row[f"{cause}_own"] is not None)
            ),
            key=lambda figure: -figure[1],
        ),
        "among_others": peers["kind"] not in (None, row["kind"]),
        "events": [
            {
                "kind": kind,
                "count": row[kind],
                "seen_km": seen_km,
                "rate": row[f"{kind}_per_100km"] if seen_km >= MIN_RATED_KM else None,
                "usual": peers["rates"].get(kind) if seen_km >= MIN_RATED_KM else None,
            }
            for kind in KINDS
            if (seen_km := row[f"{kind}_km"])
        ],
        "tags": [
            (tag, share)
            for column, share in row.items()
            if column.startswith("tag_") and share is not None and (tag := shown(column[4:]))
        ],
        "weeks": weeks,
        "scored_weeks": scored,
        "chart": drawing.trend(scored, peers["weeks"]) if len(scored) > 1 else None,
    }


def _moment(moment: Row, sketch: Sketch, shown: Shown, unit_km: float) -> Row:
    start_s, end_s, step_s = moment["start_s"], moment["end_s"], moment["logged_step_s"] or 0
    reach_s = max(STRETCH_REACH_S if moment["kind"] == STRETCH else EVENT_REACH_S, 4 * step_s)
    started = moment["start_time"] and datetime.fromisoformat(moment["start_time"])
    return {
        **{key: moment[key] for key in ("kind", "peak", "origin", "duration_s", "distance_km")},
        **{key: moment[key] for key in ("speed_before_kmh", "speed_after_kmh", "limit_kmh")},
        "score": moment.get("score"),
        "when": started and started + timedelta(seconds=start_s),
        "start_s": start_s,
        "lasted_s": end_s - start_s,
        "step_s": step_s,
        "vehicle": shown(moment["vehicle"]),
        "trace": drawing.trace(sketch, start_s, end_s, reach_s, unit_km),
    }


def _day(start_time: str | None) -> date | None:
    return datetime.fromisoformat(start_time).date() if start_time else None
