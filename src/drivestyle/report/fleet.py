"""The report of an analysis."""

from itertools import islice
from pathlib import Path, PurePath

import polars as pl
from plotly.offline import get_plotlyjs

from drivestyle.features.events import COARSEST_STEP_S, KINDS
from drivestyle.features.vehicles import vehicle_type
from drivestyle.report import DRIVER_PAGES, REPORT, REPORT_TITLE
from drivestyle.report.driver import write_driver_pages
from drivestyle.report.highlights import Row, detailed_trips
from drivestyle.report.names import Names
from drivestyle.report.rendering import render
from drivestyle.report.results import Results
from drivestyle.report.sketch import HIDDEN_RADIUS_M
from drivestyle.style.verdicts import CUT_OFFS, STYLES

MAX_LISTED = 100
"""Of failed files, and of notes."""
MAX_EVENTS = 200_000
"""Shared evenly among the detailed trips, if they have more."""
RANKING = (
    *("driver", "kind", "vehicle_type", "rank", "rank_low", "rank_high", "trips", "trip_styles"),
    *("distance_km", "scored_share", "logged_step_s", "style", "score", "score_low", "score_high"),
    *("why", "advice", "note", "events_per_100km", *(f"{kind}_per_100km" for kind in KINDS)),
)
WEEKLY = ("trips", "distance_km", "score", "events_per_100km")


def write_report(folder: Path, results: Results) -> None:
    """Write ``report.html`` into a folder, and beside it a page for each driver."""
    names = Names.of(results)
    write_driver_pages(folder / DRIVER_PAGES, results, names)
    (folder / REPORT).write_text(_report(results, names), encoding="utf-8")


def _report(results: Results, names: Names) -> str:
    """One HTML file. Its tables and charts are drawn from data as they are asked for."""
    model, trips, detailed = results.model, results.trips, _detailed(results)
    counted = trips.select("style", "distance_km", "logged_step_s", "week").filter(
        trips["counted_for"].is_not_null()
    )
    ranking = results.ranking.select(RANKING).with_row_index("row")
    weeks = (
        results.weeks.drop_nulls("week")
        .join(ranking, on=["driver", "vehicle_type"], nulls_equal=True, suffix="_")
        .select("row", "week", *WEEKLY, "score_low", "score_high")
        .sort("row", "week")
    )
    pages = {
        name: f"{DRIVER_PAGES}/{names.page_file(name, kind)}"
        for name, kind in results.with_pages().select("driver", "kind").rows()
    }
    data = {
        "styles": model.styles if model else STYLES,
        "cutOffs": None if results.learnt_styles else CUT_OFFS,
        "learntScores": results.learnt_scores,
        "tags": model.tags if model else [],
        "coarseS": COARSEST_STEP_S,
        "totals": {
            "trips": counted.height,
            "km": round(counted["distance_km"].sum(), 1),
            "styles": sorted(counted["style"].value_counts().rows()),
        },
        "ranking": _columns(ranking.drop("row")),
        "pages": [pages.get(name) for name in ranking["driver"]],
        "weeks": _columns(weeks, digits=1),
        "fleetWeeks": _columns(results.fleet_weeks().select("vehicle_type", "week", *WEEKLY), 1),
        "trips": detailed,
        "allTrips": len(detailed) == trips.height,
    }
    return render(
        "fleet.html",
        title=REPORT_TITLE,
        data=data,
        remark=results.remark,
        roads=results.roads,
        notes=results.notes[:MAX_LISTED],
        more_notes=len(results.notes[MAX_LISTED:]),
        model=model and model.summary,
        learnt_styles=results.learnt_styles,
        learnt_scores=results.learnt_scores,
        thresholds=[
            (name, vehicle_type(name).known, results.thresholds[name])
            for name in sorted(results.thresholds, key=lambda name: (name is None, name))
        ],
        cut_offs=CUT_OFFS,
        kinds=set(ranking.drop_nulls("rank")["kind"]) or set(ranking["kind"]),
        trip_count=trips.height,
        undated=counted["week"].null_count(),
        coarse=(counted["logged_step_s"] > COARSEST_STEP_S).sum(),
        from_trackers=(results.events["origin"] == "tracker").sum(),
        failed_count=len(results.failed),
        failed=[
            (PurePath(label).name, cause)
            for label, cause in islice(results.failed.items(), MAX_LISTED)
        ],
        located=any("corner" in (trip["sketch"]["route"] or ()) for trip in detailed),
        hidden_radius_m=HIDDEN_RADIUS_M,
        plotly=get_plotlyjs(),
    )


def _detailed(results: Results) -> list[Row]:
    """The trips that the report lists, each with its sketch and events."""
    trips = detailed_trips(results).drop("source", "week")
    events = results.events.filter(pl.col("trip").is_in(trips["trip"].implode()))
    if events.height > MAX_EVENTS:
        events = events.group_by("trip").head(MAX_EVENTS // trips.height)
    by_trip = events.select(
        "trip", "kind", "start_s", "end_s", pl.col("peak").fill_nan(None), "origin"
    ).rows_by_key("trip")
    sketches = results.sketches(trips["trip"].to_list())
    return [
        {name: value for name, value in row.items() if value is not None}
        | {"sketch": vars(sketches[row["trip"]].thinned()), "events": by_trip.get(row["trip"], [])}
        for row in trips.iter_rows(named=True)
    ]


def _columns(table: pl.DataFrame, digits: int = 3) -> dict[str, list[object]]:
    """A table by columns, so that its names are written once. Dates count days from 1970."""
    return table.with_columns(
        pl.col(pl.Date).cast(pl.Int32), pl.col(pl.Float64).fill_nan(None).round(digits)
    ).to_dict(as_series=False)
