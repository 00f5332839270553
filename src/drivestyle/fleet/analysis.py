"""The results of a run, and the files that hold them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.features.windows import WINDOW_S
from drivestyle.files import publishing, write_csv
from drivestyle.fleet.cache import Store
from drivestyle.fleet.coaching import coaching_changes
from drivestyle.fleet.collecting import Collected
from drivestyle.fleet.display import plot_ranking, plot_trip, summary_of
from drivestyle.fleet.drivers import (
    counted_trips,
    group_table,
    one_row_each,
    ranking_table,
    week_table,
    with_owners,
)
from drivestyle.fleet.notes import run_notes
from drivestyle.fleet.output import GEOJSON, RECORD, WORKBOOK
from drivestyle.fleet.periods import Days, calendar_periods, compared_days, within
from drivestyle.fleet.roads import hard_place_table, road_facts, road_notes, write_geojson
from drivestyle.fleet.roster.zones import check_zone
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import (
    event_table,
    trip_table,
    with_costs,
    with_miles,
    with_quiet_trips,
    without_heartbeats,
)
from drivestyle.fleet.trends import trends
from drivestyle.fleet.windows import window_table
from drivestyle.fleet.workbook import with_real_times, write_workbook
from drivestyle.report.results import Period, Results
from drivestyle.summary import count_of
from drivestyle.trip import SETTINGS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WINDOWS_AT_ONCE = 200_000
MIN_PERIODS, MAX_PERIOD_ROWS = 2, 10_000
"""The report holds a ranking for each of its periods, so a large fleet gets fewer of them."""


@dataclass(frozen=True, repr=False)
class Analysis:
    """The results of a run.

    Attributes
    ----------
    trips, drivers, ranking, weeks, events, windows : polars.DataFrame
        The tables that ``drivestyle analyze`` writes. ``windows`` is loaded when first used.
        A trip's ``start_time`` and an event's ``time`` are datetimes as the local clock showed
        them. ``start_time_utc`` and ``time_utc`` are the instants, where the log has a zone.
    groups : polars.DataFrame
        Empty unless the roster has groups.
    changes : polars.DataFrame or None
        What coaching changed, if the coached drivers were given.
    hard_places : polars.DataFrame or None
        Where many drivers brake or corner hard, if a reference was given.
    failed, skipped : dict
        The cause for each file that could not be read, and for each that is not a log.
    notes : list of str
        What a reader of the tables should know, such as how much driving was logged twice.
    """

    _trips: pl.DataFrame
    """With times as text, as in the CSV files, where each can have its own zone."""
    drivers: pl.DataFrame
    ranking: pl.DataFrame
    weeks: pl.DataFrame
    _events: pl.DataFrame
    groups: pl.DataFrame
    changes: pl.DataFrame | None
    hard_places: pl.DataFrame | None
    failed: dict[str, str]
    skipped: dict[str, str]
    notes: list[str]
    settings: AnalysisSettings
    store: Store
    ids: pl.Series
    history: pl.DataFrame
    """The ledger of all trips that count, also outside the chosen days."""

    @classmethod
    def of(cls, collected: Collected, settings: AnalysisSettings, store: Store) -> "Analysis":
        """Build the tables."""
        options = settings.tables
        everything = without_heartbeats(with_quiet_trips(collected.ledger))
        check_zone(everything, settings.roster)
        everything = with_costs(with_owners(everything, settings.roster), options.prices)
        ledger = within(everything, options)
        counted, history = counted_trips(ledger), counted_trips(everything)
        compared = compared_days(counted, history, options.first_day)
        ranking = ranking_table(counted, trends(history, compared, settings), settings)
        notes = list(run_notes(collected, ledger, ranking, settings))
        if ledger is not everything and (undated := everything["day"].null_count()):
            notes.append(f"--from and --to leave out {count_of(undated, 'trip')} with no date.")
        notes += road_notes(ledger, settings)
        changes = None
        if options.coached is not None:
            so_far = history.filter(
                pl.col("day").fill_null(date.min) <= (options.last_day or date.max)
            )
            changes = coaching_changes(so_far, options.coached, settings)
        tables = {
            "_trips": trip_table(ledger, settings),
            "drivers": one_row_each(ranking, settings.units),
            "ranking": ranking,
            "weeks": week_table(counted, settings),
            "_events": event_table(ledger),
            "groups": group_table(counted, settings),
        }
        if settings.miles:
            tables = {name: with_miles(table) for name, table in tables.items()}
        return cls(
            **tables,
            changes=changes,
            hard_places=hard_place_table(tables["_events"], settings),
            failed=collected.failed,
            skipped=collected.skipped,
            notes=notes,
            settings=settings,
            store=store,
            ids=ledger["id"],
            history=history,
        )

    @cached_property
    def trips(self) -> pl.DataFrame:
        """One row a trip."""
        return with_real_times(self._trips)

    @cached_property
    def events(self) -> pl.DataFrame:
        """One row an event."""
        return with_real_times(self._events)

    @cached_property
    def windows(self) -> pl.DataFrame:
        """One row for every 6 s."""
        return pl.concat(self._window_parts())

    def windows_of(self, trip: str) -> pl.DataFrame:
        """The rows of ``windows`` for the trip of that name, without loading the others."""
        if not isinstance(trip, str) or trip not in self._trips["trip"]:
            raise UsageError(f"No trip is called {trip!r}. The table trips has the names.")
        return pl.concat(self._window_parts(pl.col("trip") == trip))

    def plot(self, trip: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the scores with their intervals, or one trip. Needs the extra ``plot``.

        Parameters
        ----------
        trip : str, optional
            The name of a trip, whose speed is then drawn, coloured by style, with its events.
            Without it, the highest scores of the drivers are drawn or, if there are not several,
            those of the trips.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_ranking(self, ax) if trip is None else plot_trip(self, trip, ax)

    def __repr__(self) -> str:
        return summary_of(self).text()

    def _repr_html_(self) -> str:
        return summary_of(self).html()

    def write(self, out: str | os.PathLike[str], *, remark: str | None = None) -> None:
        """Write the tables and the pages, with ``remark`` under the report's title, into a folder.

        Earlier results there are replaced only once all the new ones are complete. One that
        may have been edited is kept under another name, which ``notes`` then gives.
        """
        with publishing(out, RECORD, tell=self.notes.append) as folder:
            tables = self._tables()
            for name, table in tables.items():
                write_csv(table, folder / f"{name}.csv")
                if self.settings.tables.parquet:
                    with_real_times(table).write_parquet(folder / f"{name}.parquet")
            if self.settings.tables.workbook:
                write_workbook(tables, folder / WORKBOOK)
            if self.hard_places is not None and self.settings.show_locations:
                write_geojson(self.hard_places, folder / GEOJSON)
            self._write_windows(folder / "windows.parquet")
            if self.settings.report:
                from drivestyle.report.fleet import write_report

                write_report(folder, self.for_pages(remark))

    def _tables(self) -> dict[str, pl.DataFrame]:
        names = ["drivers", "ranking", *["groups"] * bool(self.groups.height)]
        names += [*["changes"] * (self.changes is not None), "weeks", "trips", "events"]
        names += ["hard_places"] * (self.hard_places is not None)
        as_text = {"trips": "_trips", "events": "_events"}
        return {name: getattr(self, as_text.get(name, name)) for name in names}

    def _window_parts(self, *wanted: pl.Expr) -> Iterator[pl.DataFrame]:
        study = [key for key in SETTINGS if key in self._trips.columns]
        part = np.cumsum(self._trips["duration_s"].to_numpy()) // (WINDOWS_AT_ONCE * WINDOW_S)
        trips = self._trips.select("trip", id=self.ids, part=part).filter(True, *wanted)
        for some in trips.partition_by("part"):
            packed = [self.store.windows(trip) for trip in some["id"]]
            table = window_table(some["trip"].to_list(), packed, self.settings, study)
            yield with_miles(table) if self.settings.miles else table

    def _write_windows(self, path: Path) -> None:
        parts = []
        for number, table in enumerate(self._window_parts()):
            parts.append(path.with_suffix(f".{number}"))
            table.write_parquet(parts[-1])
        if len(parts) == 1:
            parts.pop().rename(path)
        else:
            pl.scan_parquet(parts, glob=False, low_memory=True).sink_parquet(path)
        for part in parts:
            part.unlink()

    def for_pages(self, remark: str | None = None) -> Results:
        """What the report and the drivers' pages are made from."""
        ids = dict(zip(self._trips["trip"], self.ids, strict=True))
        types = self._trips["vehicle_type"].unique().sort()
        return Results(
            trips=self._trips,
            ranking=self.ranking,
            drivers=self.drivers,
            weeks=self.weeks,
            events=self._events,
            sketches=lambda names: {name: self.store.sketch(ids[name]) for name in names},
            thresholds={name: self.settings.thresholds.for_type(name) for name in types},
            model=self.settings.model,
            failed=self.failed,
            remark=remark,
            notes=self.notes,
            people=self.settings.roster.people,
            roads=road_facts(self._trips, self.hard_places, self.settings),
            periods=list(self._periods()),
            skipped=self.skipped,
            changes=self.changes,
            units=self.settings.units,
        )

    def _periods(self) -> Iterator[Period]:
        settings, history = self.settings, self.history
        counted = within(history, settings.tables)
        compared = compared_days(counted, history, settings.tables.first_day)
        yield Period("", Days.of(counted), compared, self.ranking, self.groups)
        most = max(MIN_PERIODS, MAX_PERIOD_ROWS // self.ranking.height)
        for key, days in list(calendar_periods(counted).items())[:most]:
            own, compared = counted.filter(days.holds), (days.earlier, days)
            ranking = ranking_table(own, trends(history, compared, settings), settings)
            yield Period(key, days, compared, ranking, group_table(own, settings))
