"""What the pages of an analysis are made from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import polars as pl

from drivestyle.features.events import Thresholds
from drivestyle.report.roads import RoadFacts
from drivestyle.report.sketch import Sketch
from drivestyle.style.model import StyleModel
from drivestyle.style.units import METRIC, Units


class Period(NamedTuple):
    """Some days, with their own ranking and groups.

    ``key`` is a month or a week as ISO 8601 spells it, or "" for the whole run. ``compared`` has
    the earlier and the later days of the ranking's ``trend``.
    """

    key: str
    days: tuple[date, date] | None
    compared: tuple[tuple[date, date], tuple[date, date]] | None
    ranking: pl.DataFrame
    groups: pl.DataFrame

    def of(self, trips: pl.DataFrame) -> pl.DataFrame:
        """Those of some trips that start within it."""
        if not (self.key and self.days):
            return trips
        first, last = (pl.lit(str(day)) for day in self.days)
        return trips.filter(pl.col("start_time").str.head(10).is_between(first, last))


@dataclass(frozen=True)
class Results:
    """The tables of a run, and how they were made.

    Attributes
    ----------
    trips : polars.DataFrame
        One row a trip. ``counted_for`` is the ``driver`` of the row that it is pooled into, or
        null for a copy that is not counted. ``week`` is its Monday, or null if it has no date.
    ranking : polars.DataFrame
        One row for each driver and vehicle type. ``kind`` is ``driver``, ``vehicle``, or null
        for the trips that name neither. ``rank`` is among the ``peers`` of that type.
    drivers : polars.DataFrame
        For each driver, the row of the type that they drove most, with ``trips`` and
        ``distance_km`` over all types.
    weeks : polars.DataFrame
        One row for each driver, vehicle type and week.
    events : polars.DataFrame
        One row an event. ``origin`` is ``measured`` or ``tracker``.
    sketches : callable
        Fetches the sketches of the named trips.
    thresholds : mapping
        For each vehicle type present.
    model : StyleModel or None
    periods : sequence of Period
        The whole run, and then the parts of it that the report offers.
    failed, skipped : mapping
        The cause for each file that could not be read, and for each that is not a log.
    remark : str or None
        Shown under the report's title.
    notes : sequence of str
        Sentences on the run. They may name anyone, so no driver's page has them.
    people : sequence of str
        More names to keep off drivers' pages, such as a roster's drivers who did not drive.
    roads : RoadFacts or None
        What ``--map`` and ``--reference`` gave.
    changes : polars.DataFrame or None
        What coaching changed: a row for each coached driver, and a last one for the programme.
    units : Units
    """

    trips: pl.DataFrame
    ranking: pl.DataFrame
    drivers: pl.DataFrame
    weeks: pl.DataFrame
    events: pl.DataFrame
    sketches: Callable[[Sequence[str]], dict[str, Sketch]]
    thresholds: Mapping[str | None, Thresholds]
    model: StyleModel | None
    periods: Sequence[Period]
    failed: Mapping[str, str]
    remark: str | None
    notes: Sequence[str]
    people: Sequence[str] = ()
    roads: RoadFacts | None = None
    skipped: Mapping[str, str] = field(default_factory=dict)
    changes: pl.DataFrame | None = None
    units: Units = METRIC

    @property
    def learnt_styles(self) -> bool:
        """Whether the styles are a model's own."""
        return bool(self.model and self.model.classifiers)

    @property
    def learnt_scores(self) -> bool:
        """Whether the scores are too. Styles with no order keep the built-in score."""
        return bool(self.model and any(c.to_score is not None for c in self.model.classifiers))

    def with_pages(self) -> pl.DataFrame:
        """The rows of ``drivers`` that get a page: no vehicles where drivers are ranked."""
        kind = pl.col("kind")
        of_drivers = self.ranking.filter(kind == "driver").drop_nulls("rank")
        vehicles = self.ranking.filter(kind == "vehicle").join(
            of_drivers, on="vehicle_type", how="anti", nulls_equal=True
        )
        return self.drivers.filter(
            (kind == "driver") | pl.col("driver").is_in(vehicles["driver"].implode())
        )

    def fleet_weeks(self) -> pl.DataFrame:
        """For each vehicle type and week, the means over its drivers, weighted by distance.

        The whole fleet's rows have no ``group``. Each group has rows of its own.
        """
        weeks, owner = self.weeks.drop_nulls("week"), ["driver", "vehicle_type"]
        groups = self.ranking.select(*owner, "group").drop_nulls("group")
        both = pl.concat([weeks, weeks.join(groups, on=owner, nulls_equal=True)], how="diagonal")

        def mean(column: str, weight: str) -> pl.Expr:
            km = pl.col(weight).filter(pl.col(column).is_not_null()).sum()
            return ((pl.col(column) * pl.col(weight)).sum() / km).fill_nan(None).round(1)

        return (
            both.group_by("group", "vehicle_type", "week")
            .agg(
                pl.col("trips").sum(),
                pl.when(pl.col("distance_km").count() > 0).then(pl.sum("distance_km")),
                mean("score", "scored_km"),
                mean("events_per_100km", "distance_km"),
            )
            .sort("group", "vehicle_type", "week")
        )
