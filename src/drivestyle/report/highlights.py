"""Which trips the report details, and which moments a driver is shown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from drivestyle.features.events import KINDS
from drivestyle.report.results import Results
from drivestyle.report.sketch import Sketch

Row = dict[str, Any]

ALL_TRIPS_UP_TO = 1500
DETAILED_TRIPS = 400
SEVERE_TRIPS = 150
SEVEREST = 5
MOMENTS = 3
APART_S = 90
STRETCH = "stretch"
"""The kind of a moment that is no event: where a trip's score was highest."""
EVENTS_AT_ONCE = 250_000
EVENT_FACTS: tuple[str, ...] = ("trip", "start_s", "end_s", "peak", "origin", "limit_kmh")
EVENT_FACTS += ("speed_before_kmh", "speed_after_kmh")
TRIP_FACTS = ("vehicle", "start_time", "duration_s", "distance_km", "logged_step_s")


def detailed_trips(results: Results) -> pl.DataFrame:
    """All trips of a small run. Of a large one, three lists take turns to give a trip.

    They are the worst trip of each driver, from the highest-scoring driver down; the worst trips
    of all; and those with the most events. Worst is by the low end of the score's interval,
    so that a few uncertain minutes do not outrank a long drive. The trips with the severest events
    come on top of these.
    """
    trips = results.trips
    if trips.height <= ALL_TRIPS_UP_TO:
        return trips
    worst = (
        trips.select(
            "trip", "counted_for", "score_low", "distance_km", events=pl.sum_horizontal(KINDS)
        )
        .drop_nulls("counted_for")
        .sort("score_low", "distance_km", "trip", descending=True, nulls_last=True)
    )
    each_driver = (
        worst.unique("counted_for", keep="first", maintain_order=True)
        .join(results.drivers.select("score", counted_for="driver"), on="counted_for")
        .sort("score", "trip", descending=True, nulls_last=True)
    )
    eventful = worst.filter(pl.col("events") > 0).sort(
        "events", descending=True, maintain_order=True
    )
    turns = pl.concat(
        each.select("trip").head(DETAILED_TRIPS).with_row_index("turn")
        for each in (each_driver, worst, eventful)
    )
    chosen = turns.sort("turn", maintain_order=True)["trip"].unique(maintain_order=True)
    chosen = pl.concat([chosen.head(DETAILED_TRIPS), _severe_trips(results)])
    return trips.filter(pl.col("trip").is_in(chosen.implode()))


def _severe_trips(results: Results) -> pl.Series:
    """Those with the severest events of each period, the hardest stops, and then each group's."""
    severest = results.events.group_by("trip").agg(pl.col("severity").fill_null(1).max())
    trips = (
        results.trips.drop_nulls("counted_for")
        .select("trip", "group", "peak_braking_mps2", "start_time")
        .join(severest, on="trip")
        .sort("severity", "trip", descending=True)
    )
    periods = [period.of(trips) for period in results.periods]
    lists = [own.head(SEVEREST) for own in periods]
    lists += [own.sort("peak_braking_mps2", nulls_last=True).head(SEVEREST) for own in periods]
    place = pl.int_range(pl.len()).over("group")
    lists += [own.filter(place == at) for at in range(SEVEREST) for own in periods]
    return pl.concat(lists)["trip"].unique(maintain_order=True).head(SEVERE_TRIPS)


def candidate_moments(results: Results) -> pl.DataFrame:
    """Each driver's severest events of each kind, then their highest-scoring trips.

    An event whose peak is not known counts as one that just reached its threshold.
    """
    trips = results.trips.drop_nulls("counted_for").lazy()
    owners = trips.select("trip", "counted_for")

    def rated(events: pl.DataFrame) -> pl.LazyFrame:
        own = events.lazy().select("kind", *EVENT_FACTS, pl.col("severity").fill_null(1))
        return own.join(owners, on="trip").select("counted_for", pl.exclude("counted_for"))

    # A slice at a time: sorting millions of events at once would copy them all.
    events = rated(results.events.clear()).collect()
    for part in results.events.iter_slices(EVENTS_AT_ONCE):
        both = _severest_first(pl.concat([events.lazy(), rated(part)]))
        events = both.group_by("counted_for", "kind").head(2 * MOMENTS).collect()
    stretches = (
        trips.filter(pl.col("scored_km") > 0)
        .select("counted_for", "trip", "score")
        .sort("score", "trip", descending=[True, False], nulls_last=True)
        .group_by("counted_for")
        .head(MOMENTS)
        .select("counted_for", "trip", kind=pl.lit(STRETCH))
    )
    both = pl.concat([events.lazy(), stretches], how="diagonal")
    return _severest_first(both.join(trips.select("trip", *TRIP_FACTS), on="trip")).collect()


def _severest_first(events: pl.LazyFrame) -> pl.LazyFrame:
    return events.sort(-pl.col("severity"), "trip", "start_s", "kind", nulls_last=True)


def shortlist(candidates: Sequence[Row]) -> list[Row]:
    """A driver's few events, apart in time and not all of one kind if there are others.

    Where there are too few, trips follow whose highest-scoring stretch may make up the number.
    """
    events: list[Row] = []
    for most_of_a_kind in (MOMENTS - 1, MOMENTS):
        for event in candidates:
            alike = Counter(chosen["kind"] for chosen in events)[event["kind"]]
            wanted = len(events) < MOMENTS and event["kind"] != STRETCH and alike < most_of_a_kind
            if wanted and _apart(event, events):
                events.append(event)
    if len(events) == MOMENTS:
        return events
    return events + [row for row in candidates if row["kind"] == STRETCH]


def moments(shortlisted: Sequence[Row], sketches: Mapping[str, Sketch]) -> list[Row]:
    """The shortlist's events, then its stretches, each placed in time and given its score."""
    chosen = [row for row in shortlisted if row["kind"] != STRETCH]
    stretches = [
        row | {"start_s": worst[0], "end_s": worst[0], "score": worst[1]}
        for row in shortlisted[len(chosen) :]
        if (worst := sketches[row["trip"]].worst)
    ]
    for stretch in sorted(stretches, key=lambda row: -row["score"]):
        if _apart(stretch, chosen):
            chosen.append(stretch)
    return chosen[:MOMENTS]


def _apart(moment: Row, others: Sequence[Row]) -> bool:
    return all(
        other["trip"] != moment["trip"] or abs(other["start_s"] - moment["start_s"]) >= APART_S
        for other in others
    )
