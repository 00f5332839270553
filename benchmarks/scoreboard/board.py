"""The trips of one split of the public drives, and their analysis."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from benchmarks.drives import SOURCES, trips_of
from benchmarks.reference import fit_reference
from drivestyle.fleet import AnalysisSettings, run_analysis
from drivestyle.logs import ReadOptions
from drivestyle.workers import Workers

SPLITS = {"held-out": {False}, "development": {True}, "all": {False, True}}


@dataclass(frozen=True)
class Board:
    drives: Path
    split: str = "held-out"

    def holds(self, source, driver, trip):
        return SOURCES[source].is_development(driver, trip) in SPLITS[self.split]

    def analyze(self, logs, source=None, **options):
        """Analyse any logs that come from a source, with that source left out of the reference."""
        settings = AnalysisSettings(
            report=False, reference=fit_reference(self.drives, without=source)
        )
        return run_analysis(logs, ReadOptions(**options), settings, Workers(1))

    @cache  # noqa: B019
    def as_logged(self, source):
        """The analysis of all of a source's files."""
        return self.analyze(self.drives / source, source, **SOURCES[source].options)

    def trips(self, source):
        """The split's rows of the table of trips, where they have a score."""
        trips = self.as_logged(source).trips.with_columns(pl.col("driver").fill_null(source))
        held = [self.holds(source, *names) for names in trips.select("driver", "trip").iter_rows()]
        return trips.filter(pl.Series(held)).drop_nulls("score")

    @cache  # noqa: B019
    def logs(self, source, min_s=180):
        """The split's trips, each as a log of its cleaned speed at 1 Hz."""
        return {
            trip.name: pl.DataFrame({"time_s": trip.time_s, "speed_kmh": trip.speed_mps * 3.6})
            .gather_every(trip.rate_hz)
            .drop_nans()
            .with_columns(driver=pl.lit(trip.driver))
            for trip in trips_of(self.drives, source)
            if self.holds(source, trip.driver, trip.name) and trip.duration_s >= min_s
        }

    def scores(self, logs, source=None):
        """The score of each named log; null where it has none."""
        trips = self.analyze(together(logs), source).trips
        return pl.DataFrame({"trip": list(logs)}).join(
            trips.select("trip", "score"), on="trip", how="left", maintain_order="left"
        )["score"]


def together(logs):
    """Named logs as one table."""
    named = (log.with_columns(trip=pl.lit(name)) for name, log in logs.items())
    return pl.concat(named, how="diagonal_relaxed")


def print_table(header, rows):
    """Print rows as a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
