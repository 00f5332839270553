"""The ledger to the tables of drivers: their verdicts, by vehicle type and by week."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from drivestyle.features.events import KINDS
from drivestyle.fleet.overlaps import find_copies
from drivestyle.fleet.pooling import OWNER, known_sum, pooled, totals
from drivestyle.fleet.ranks import ranked
from drivestyle.fleet.roster import Roster
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import (
    DAY,
    ENERGY,
    FIGURES,
    REASONS,
    SCORE,
    SENSED,
    TREND,
    USAGE,
    Schema,
    as_minutes,
    learnt_columns,
    numbers,
    rounded,
    texts,
)
from drivestyle.fleet.verdict import Figures, estimate_of, event_rates, verdict_columns
from drivestyle.style.units import METRIC, Units
from drivestyle.style.verdicts import MIN_SCORED_SHARE, SHORTEST_S, UNKNOWN
from drivestyle.tables.names import match_key, name_key

NO_DRIVER = "(not named)"
ENOUGH_SCORED_S = 3600
MIN_KM = 10
"""A driver is called cautious or aggressive only on so much scored driving."""
MIN_OF_A_DEPOT = 3
DRIVERS: Schema = {
    **texts("driver"),
    **dict.fromkeys(("rank", "trips"), pl.Int64),
    **numbers("distance_km", "scored_share", "events_per_100km"),
    **texts("style"),
    **SCORE,
    **texts("note", "trip_styles"),
    **numbers(*(f"{kind}_per_100km" for kind in KINDS)),
    **REASONS,
    **texts("vehicle_type", "kind"),
    **dict.fromkeys(("peers", "rank_low", "rank_high"), pl.Int64),
    **numbers("scored_km", "logged_step_s"),
    **texts("group"),
    "coach": pl.Boolean,
    **TREND,
    **dict.fromkeys(KINDS, pl.Int64),
    **numbers(*(f"{kind}_km" for kind in KINDS)),
    **FIGURES,
    **USAGE,
    **ENERGY,
    **SENSED,
}
GROUPS: Schema = {
    **texts("group", "vehicle_type"),
    **dict.fromkeys(("drivers", "trips"), pl.Int64),
    **numbers("distance_km", "scored_km", "events_per_100km"),
    **SCORE,
    **USAGE,
    **ENERGY,
}
WEEKS: Schema = {
    **texts("driver", "vehicle_type"),
    "week": pl.Date,
    "trips": pl.Int64,
    **numbers("distance_km", "scored_km", "events_per_100km"),
    **SCORE,
}


def with_owners(ledger: pl.DataFrame, roster: Roster) -> pl.DataFrame:
    """Add each trip's day, week and group, whom it is ``counted_for``, and of what ``kind``.

    A trip with no driver counts for its vehicle. A copy counts for nobody.
    """
    ledger = _without_depots(ledger)
    drivers = _spellings(ledger["driver"], name_key)
    people = set(map(name_key, drivers))
    vehicles = {
        name: f"{usual} (vehicle)" if name_key(name) in people else usual
        for name, usual in _spellings(ledger["vehicle"], match_key).items()
    }

    def looked_up(column: str, table: dict[Any, str]) -> pl.Expr:
        return pl.col(column).replace_strict(table, default=None, return_dtype=pl.String)

    original = looked_up("id", find_copies(ledger))
    owner = pl.coalesce(
        looked_up("driver", drivers), looked_up("vehicle", vehicles), pl.lit(NO_DRIVER)
    )
    pairs = ledger.select("driver", "vehicle").unique()
    groups = pl.Series("group", [roster.group_of(*pair) for pair in pairs.rows()], pl.String)
    placed = ledger.select(pairs.columns).join(
        pairs.with_columns(groups), on=pairs.columns, nulls_equal=True, maintain_order="left"
    )
    return ledger.with_columns(
        counted_for=pl.when(original.is_null()).then(owner),
        kind=pl.coalesce(
            pl.when(pl.col(kind).is_not_null()).then(pl.lit(kind)) for kind in ("driver", "vehicle")
        ),
        note=pl.coalesce(pl.format("a copy of {}, so not counted again", original), "note"),
        group=placed["group"],
        day=DAY,
        week=DAY.dt.truncate("1w"),
        hours=pl.col("duration_s") / 3600,
    )


def _without_depots(ledger: pl.DataFrame) -> pl.DataFrame:
    """A folder in which several vehicles are on the road at once is not named after a person."""
    start, end = pl.col("start_epoch_s"), pl.col("start_epoch_s") + pl.col("duration_s")
    driven = ledger.filter("by_folder", pl.col("scored_km") > 0)
    driven = driven.drop_nulls(["vehicle", "start_epoch_s"]).sort(start)
    at_once = (start < end.cum_max().shift()) | (end > start.shift(-1))
    depots = (
        driven.group_by("driver")
        .agg(pl.col("vehicle").filter(at_once).n_unique())
        .filter(pl.col("vehicle") >= MIN_OF_A_DEPOT)
    )
    depot = pl.col("by_folder") & pl.col("driver").is_in(depots["driver"].implode())
    return ledger.with_columns(pl.when(~depot).then("driver"))


def _spellings(names: pl.Series, key: Callable[[str], str]) -> dict[str, str]:
    """For each name, the first of those that differ from it only in how they were typed."""
    first: dict[str, str] = {}
    distinct = names.drop_nulls().unique(maintain_order=True)
    return {name: first.setdefault(key(name), name) for name in distinct}


def counted_trips(ledger: pl.DataFrame) -> pl.DataFrame:
    """The trips that count, with their owner as ``driver``."""
    return ledger.drop("events").drop_nulls("counted_for").with_columns(driver="counted_for")


def ranking_table(
    counted: pl.DataFrame, trends: pl.DataFrame, settings: AnalysisSettings
) -> pl.DataFrame:
    """One row for each driver and vehicle type."""
    unscored, note = pl.col("scored_s") == 0, pl.col("note")
    group_km = pl.col("distance_km").sum().over(*OWNER, "group")
    groups = pooled(
        counted.with_columns(group_km=pl.when(pl.col("group").is_not_null()).then(group_km)),
        OWNER,
        settings,
        kind=pl.col("kind").first(),
        styles=pl.col("style"),
        caveats=note.filter(pl.col("style") != UNKNOWN).drop_nulls(),
        cause=note.filter(unscored).sort_by(pl.col("driven_km").filter(unscored)).last(),
        group=pl.col("group").sort_by("group_km", "group").last(),
        **totals(),
    )
    shared = _shared_kinds(counted)
    rows = [_driver(group, shared, settings) for group in groups.iter_rows(named=True)]
    schema = DRIVERS | learnt_columns(settings)
    table = pl.DataFrame(rows, schema | texts("coaching") | numbers("rated_km")).drop(*TREND)
    table = table.join(trends, on=OWNER, how="left", nulls_equal=True)
    advice = pl.when("coach").then("coaching").otherwise("advice")
    return ranked(rounded(table), settings.units).with_columns(advice=advice).select(*schema)


def week_table(counted: pl.DataFrame, settings: AnalysisSettings) -> pl.DataFrame:
    """One row for each driver, vehicle type and week."""
    return _summary(counted, [*OWNER, "week"], WEEKS, settings)


def group_table(counted: pl.DataFrame, settings: AnalysisSettings) -> pl.DataFrame:
    """One row for each of the roster's groups and each vehicle type."""
    if not counted["group"].count():
        return pl.DataFrame(schema=GROUPS)
    drivers = pl.col("driver").filter(pl.col("kind").is_not_null()).n_unique()
    keys = ["group", "vehicle_type"]
    return _summary(counted, keys, GROUPS, settings, drivers=drivers, **totals())


def _summary(
    counted: pl.DataFrame,
    keys: Sequence[str],
    schema: Schema,
    settings: AnalysisSettings,
    **more: pl.Expr,
) -> pl.DataFrame:
    """Pooled trips with their unshrunk score. Those that lack a week or a group are left out."""
    shared, cause = _shared_kinds(counted), pl.col("note").filter(pl.col("scored_s") == 0).first()
    placed = counted.drop_nulls([key for key in keys if key not in OWNER])
    rows = [
        {**row, "events_per_100km": _event_total(row, shared)}
        | (found.columns() if _has_verdict(row) and (found := estimate_of(row, settings)) else {})
        for row in pooled(placed, keys, settings, cause=cause, **more).iter_rows(named=True)
    ]
    return rounded(pl.DataFrame(rows, schema)).sort(keys)


def one_row_each(ranking: pl.DataFrame, units: Units = METRIC) -> pl.DataFrame:
    """Each driver's row for the type in which most was scored, with their totals over all types.

    The advice is that of the type in which they need it most.
    """
    several = pl.len().over("driver") > 1
    also = pl.format(
        f"judged on {{}} {units.distance} in type {{}}; ranking.csv has the other types",
        (pl.col("distance_km") / units.km).round().cast(pl.Int64),
        pl.col("vehicle_type").fill_null("(not given)"),
    )
    main = pl.struct("scored_km", "distance_km").rank("ordinal", descending=True).over("driver")
    need = "coach", pl.col("rank").is_not_null(), "score_low"
    ranking = ranking.with_columns(
        pl.col("advice").sort_by(*need).last().over("driver"),
        pl.col("coach").any().over("driver"),
        note=pl.when(several)
        .then(pl.concat_str("note", also, separator="; ", ignore_nulls=True))
        .otherwise("note"),
        is_main=main == 1,
    )
    sums = {name: known_sum(name) for name in ("trips", "distance_km", "handling_s")}
    sums |= {name: total for name, total in totals().items() if name not in FIGURES}
    overall = ranking.group_by("driver").agg(**sums)
    return rounded(
        ranking.filter("is_main")
        .drop(*sums)
        .join(overall, on="driver", maintain_order="left")
        .select(ranking.drop("is_main").columns)
    )


def _shared_kinds(counted: pl.DataFrame) -> list[str]:
    """The kinds of event in the total. Whatever each logger can show would count against the best.

    Logs that cannot even show braking do not take the total away from all the others.
    """
    owners = counted.select(*OWNER, "kind", *(f"{k}_km" for k in KINDS)).drop_nulls("kind")
    seen = owners.group_by(OWNER).agg(**{kind: pl.sum(f"{kind}_km") > 0 for kind in KINDS})
    seen = seen.filter("harsh_braking" if seen["harsh_braking"].any() else pl.any_horizontal(KINDS))
    return [kind for kind in KINDS if len(seen) and seen[kind].all()]


def _event_total(figures: Figures, shared: Sequence[str]) -> float | None:
    """Events that happened, over the distance on which any could be seen.

    A sum of the kinds' own rates would stretch what a few km showed over all the driving.
    """
    seen_km = {kind: km for kind in KINDS if (km := figures[f"{kind}_km"])}
    kinds = shared or list(seen_km)
    if not seen_km or not set(kinds) <= seen_km.keys():
        return None
    return 100 * sum(figures[kind] for kind in kinds) / max(seen_km[kind] for kind in kinds)


def _has_verdict(figures: Figures) -> bool:
    """Not on under a minute, nor on a sliver of driving of which most has no score."""
    sliver = figures["scored_share"] < MIN_SCORED_SHARE and figures["scored_s"] < ENOUGH_SCORED_S
    return figures["scored_s"] >= SHORTEST_S and not (sliver and figures["cause"])


def _driver(group: Figures, shared: Sequence[str], settings: AnalysisSettings) -> dict[str, Any]:
    row, timed = dict(group), group["distance_km"] is None
    caveats = Counter[str](group["caveats"]).most_common(2)
    notes = [f"{count} of {group['trips']} trips: {note}" for note, count in caveats]
    if _has_verdict(group):
        row |= verdict_columns(group, settings, shrink=True)
        if (
            group["rated_km"] < MIN_KM
            and not settings.learnt_styles
            and (seen := verdict_columns(group, settings)["style"]) != "normal"
        ):
            least = f"{as_minutes(MIN_KM):.0f} min" if timed else settings.units.bound(MIN_KM)
            notes.insert(0, f"too little driving to be called {seen}: that needs {least}")
            row["style"] = UNKNOWN
    else:
        row |= dict.fromkeys([*REASONS, *(f"p_{style}" for style in settings.learnt_styles)])
        row["style"] = UNKNOWN
        cause = group["cause"] or f"too short: {group['scored_s']:.0f} s of driving in all"
        share = f"{group['scored_share']:.0%} of the distance has a score ({cause})"
        notes = [cause if timed else share]
    styles = Counter[str](group["styles"]).most_common()
    return {
        **row,
        "events_per_100km": _event_total(group, shared),
        **{f"{kind}_per_100km": rate for kind, rate in event_rates(group).items()},
        **{kind: None for kind in KINDS if not group[f"{kind}_km"]},
        "note": "; ".join(notes) or None,
        "trip_styles": ", ".join(f"{count} {style}" for style, count in styles),
    }
