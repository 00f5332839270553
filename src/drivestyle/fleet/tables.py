"""The ledger, which holds every figure of each trip, and the tables of trips and events."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from drivestyle.features.events import HARSH_KINDS, KINDS, MANOEUVRE
from drivestyle.features.fuels import ELECTRIC
from drivestyle.features.rde import BINS_KMH
from drivestyle.features.windows import MOVING_MPS
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.style.builtin import CAUSES, MOTION_CAUSES
from drivestyle.style.units import MILES
from drivestyle.style.verdicts import UNKNOWN
from drivestyle.tables.dates import ORDERS
from drivestyle.trip import KMH, MAX_FINE_STEP_S, SETTINGS

Schema = dict[str, Any]


def numbers(*names: str) -> Schema:
    """A schema of floats."""
    return dict.fromkeys(names, pl.Float64)


def texts(*names: str) -> Schema:
    """A schema of strings."""
    return dict.fromkeys(names, pl.String)


SCORE = numbers("score", "score_low", "score_high")
POINTS = numbers(*(f"{cause}_points" for cause in CAUSES))
EXCESS = numbers(*(f"{cause}_excess" for cause in CAUSES))
REASONS = texts("why", "advice") | POINTS
FIGURES = numbers(*(f"{c}_own" for c in CAUSES), *(f"{c}_ordinary" for c in MOTION_CAUSES))
SECONDS = numbers("moving_s", "idle_s", "long_idle_s")
ROAD_MIX = numbers(*(f"{name}_share" for name in BINS_KMH))
USAGE = numbers("hours") | SECONDS | numbers("night_share") | ROAD_MIX
PARTS = ("", "style_", "idle_")
"""Of the fuel, energy and cost: the whole, what style adds, and what long idling takes."""
AMOUNTS = numbers(*(part + name for name in ("fuel_l", "energy_kwh", "cost") for part in PARTS))
AMOUNTS |= numbers("co2_kg")
ENERGY = AMOUNTS | texts("energy_origin") | numbers("energy_error")
SENSED = numbers("events_per_hour", "handling_s")
NO_SPEED = numbers("no_speed_s", "no_speed_scored_s", "no_speed_events")
"""Of trips with motion sensors and no speed: the time seen, the time scored, and the events."""
TREND = texts("trend") | numbers("change", "change_low", "change_high")
POSITION = numbers("latitude", "longitude")
EVENT = texts("kind") | numbers("start_s", "end_s", "peak") | texts("origin")
EVENT |= numbers("limit_kmh", "over_limit_kmh", "distance_km")
EVENT |= numbers("speed_before_kmh", "speed_after_kmh", "severity")
EVENT |= texts("road_class") | {"hard_place": pl.Int64}
TRIPS: Schema = {
    **texts("trip", "driver", "vehicle", "source", "start_time"),
    **numbers("duration_s", "distance_km", "max_speed_kmh"),
    **texts("style"),
    **SCORE,
    **texts("note"),
    **numbers("scored_share"),
    **dict.fromkeys(KINDS, pl.Int64),
    **texts("events_note"),
    **REASONS,
    **{
        f"{name}_{figure}": kind
        for name in BINS_KMH
        for figure, kind in (("va95", pl.Float64), ("rpa", pl.Float64), ("dynamics", pl.String))
    },
    **texts("vehicle_type", "counted_for"),
    **numbers("scored_km", "logged_step_s"),
    "week": pl.Date,
    **numbers("limit_share", "over_limit_s", "over_limit_km", "max_over_limit_kmh"),
    **texts("group"),
    **numbers("peak_braking_mps2"),
    **FIGURES,
    **USAGE,
    **ENERGY,
    **texts("fuel"),
    "fuel_assumed": pl.Boolean,
    **texts("road_classes"),
    MANOEUVRE: pl.Int64,
    **SENSED,
}
TWINS = {
    "_per_100km": ("_per_100mi", MILES.km),
    "_km": ("_mi", 1 / MILES.km),
    "_kmh": ("_mph", 1 / MILES.km),
}
WALL_CLOCK = "%Y-%m-%dT%H:%M:%S"
NO_SPEED_KMH = 30
"""Where a least distance is needed, scored driving with no speed counts as if it were this fast."""
_TIMED_KM = pl.col("no_speed_scored_s").fill_null(0) * NO_SPEED_KMH / 3600
RATED_KM = pl.col("scored_km") + _TIMED_KM
SCORED_SHARE = (RATED_KM / (pl.col("driven_km") + _TIMED_KM)).fill_nan(0).clip(0, 1)
EVENTS_PER_HOUR = (3600 * pl.col("no_speed_events") / pl.col("no_speed_s")).fill_nan(None)
DAY = pl.col("start_time").str.head(10).str.to_date("%Y-%m-%d")
"""By the log's own clock."""
POSSIBLE_STARTS = {order: f"start_{order}_s" for order in ORDERS}
"""The ledger's columns for ``Trip.possible_starts_s``."""
ZONED = pl.col("start_time").str.contains(r"[-+]\d\d:\d\d$").alias("zoned")


def learnt_columns(settings: AnalysisSettings) -> Schema:
    """A model's probabilities and shares of behaviours."""
    return numbers(
        *(f"p_{s}" for s in settings.learnt_styles), *(f"tag_{t}" for t in settings.tags)
    )


def as_minutes(km: float) -> float:
    """The scored time with no speed that counts for a distance."""
    return 60 * km / NO_SPEED_KMH


def ledger_schema(settings: AnalysisSettings) -> Schema:
    """The trips' own columns, and those that pooling and the search for overlaps need.

    ``mean_score`` and each ``CAUSE_excess`` are there also for a trip too short to show a score.
    ``KIND_km`` is the distance
    on which a kind of event could be seen, and ``samples`` a hash of the speeds. The other columns
    of a kind are its ``Sighting``'s.
    """
    later: tuple[str, ...] = (
        "trip",
        "scored_share",
        "counted_for",
        "week",
        "events_note",
        "group",
        "hours",
    )
    later += ("peak_braking_mps2", "events_per_hour", *(f"{part}cost" for part in PARTS))
    return {
        **{name: kind for name, kind in TRIPS.items() if name not in later},
        **learnt_columns(settings),
        **texts(*SETTINGS, "samples"),
        **numbers("mean_score", "error", "bias", "scored_s", "driven_km", "tagged_windows"),
        **numbers("evidence_s", "aggressive_share", *EXCESS, *NO_SPEED),
        **numbers(*POSSIBLE_STARTS.values()),
        **numbers("start_epoch_s", *(f"{kind}_km" for kind in KINDS)),
        **texts(*(f"{kind}_cause" for kind in KINDS)),
        **numbers(*(f"{kind}_silent_km" for kind in HARSH_KINDS)),
        **{f"{kind}_tracked": pl.Boolean for kind in HARSH_KINDS},
        "zone_unknown": pl.Boolean,
        "by_folder": pl.Boolean,
        "events": pl.List(pl.Struct(EVENT | (POSITION if settings.show_locations else {}))),
    }


def without_heartbeats(ledger: pl.DataFrame) -> pl.DataFrame:
    """What a tracker sends between trips is no trip. A vehicle that never moves stays listed."""
    tracker, top_kmh = pl.coalesce("vehicle", "driver", "source"), pl.col("max_speed_kmh")
    parked = (top_kmh <= MOVING_MPS / KMH) & (pl.col("logged_step_s") > MAX_FINE_STEP_S)
    idle = parked & (top_kmh > MOVING_MPS / KMH).any().over(tracker)
    return ledger.filter(~idle.fill_null(False) | (pl.col("events").list.len() > 0))


def with_quiet_trips(ledger: pl.DataFrame) -> pl.DataFrame:
    """Count a trip with no report as one with no event, if its tracker does report on others.

    Otherwise a vehicle with a file to each day would be rated on its eventful days alone.
    """
    tracker = pl.coalesce("vehicle", "driver")
    for kind in HARSH_KINDS:
        silent_km = pl.col(f"{kind}_silent_km")
        quiet = pl.col(f"{kind}_tracked").any().over(tracker) & tracker.is_not_null()
        quiet &= silent_km.is_not_null()
        ledger = ledger.with_columns(
            pl.when(quiet).then(pl.col(kind).fill_null(0)).otherwise(kind),
            pl.when(quiet).then(pl.col(f"{kind}_km") + silent_km).otherwise(f"{kind}_km"),
            pl.when(~quiet).then(f"{kind}_cause"),
        )
    return ledger


def with_costs(ledger: pl.DataFrame, prices: Mapping[str, float]) -> pl.DataFrame:
    """Add what each trip's fuel or energy cost. It is null where that has no price."""
    of_fuels = {"hybrid": prices.get("petrol", prices.get(""))} | dict(prices)
    litre = pl.col("fuel").replace_strict(of_fuels, default=prices.get(""), return_dtype=pl.Float64)
    kwh = pl.lit(prices.get(ELECTRIC.name), pl.Float64)
    return ledger.with_columns(
        pl.when(fuel=ELECTRIC.name)
        .then(pl.col(f"{part}energy_kwh") * kwh)
        .otherwise(pl.col(f"{part}fuel_l") * litre)
        .alias(f"{part}cost")
        for part in PARTS
    )


def settings_in(ledger: pl.DataFrame) -> list[str]:
    """Those of a study's settings that some trip has."""
    return [key for key in SETTINGS if ledger[key].count()]


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Numbers as they are worth reading."""
    tenths = [
        name
        for name in (*SCORE, *POINTS, *list(TREND)[1:], "max_speed_kmh")
        if name in table.columns
    ]
    table = table.with_columns(pl.col(pl.Float64).fill_nan(None).round(3))
    return table.with_columns(pl.col(tenths).round(1) + 0.0)


def with_miles(table: pl.DataFrame) -> pl.DataFrame:
    """Add a twin in miles or mph of each column in km or km/h."""
    return table.with_columns(
        (pl.col(name) * factor).round(3).alias(name.removesuffix(metric) + imperial)
        for name in table.columns
        for metric, (imperial, factor) in TWINS.items()
        if name.endswith(metric)
    )


def trip_table(ledger: pl.DataFrame, settings: AnalysisSettings) -> pl.DataFrame:
    """One row a trip. An event kind that a log cannot show is null, with the cause."""
    verdict = [f"p_{style}" for style in settings.learnt_styles]
    causes = [pl.format(f"{kind}: {{}}", f"{kind}_cause") for kind in KINDS]
    event = pl.element().struct
    braking_peak = pl.when(event.field("kind") == "harsh_braking").then(event.field("peak"))
    table = ledger.with_columns(
        pl.when(pl.col("style") != UNKNOWN).then(pl.col(verdict)).name.keep(),
        pl.when(pl.col("distance_km").is_not_null()).then("scored_km"),
        scored_share=SCORED_SHARE,
        events_per_hour=EVENTS_PER_HOUR,
        peak_braking_mps2=pl.col("events").list.eval(braking_peak).list.min(),
        events_note=pl.concat_str(causes, separator="; ", ignore_nulls=True).replace("", None),
    )
    return rounded(table.select(*TRIPS, *settings_in(ledger), *learnt_columns(settings)))


def event_table(ledger: pl.DataFrame) -> pl.DataFrame:
    """One row an event, in time order within each trip."""
    start, text = pl.col("start"), pl.col("start_time")
    eventful = ledger.filter(pl.col("events").list.len() > 0).select(
        "trip",
        "events",
        "driver",
        "vehicle",
        start=text.str.head(19).str.to_datetime(WALL_CLOCK),
        zone=text.str.slice(19),
    )
    events = eventful.explode("events", empty_as_null=False).unnest("events")
    moment = start + pl.duration(seconds=pl.col("start_s").floor())
    events = events.with_columns(time=moment.dt.to_string(WALL_CLOCK) + pl.col("zone"))
    first = ["trip", *list(EVENT)[:5], "driver", "vehicle", "time"]
    return events.select(*first, pl.exclude(*first, "start", "zone"))
