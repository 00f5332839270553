"""Time the pages of a large fleet: making them, their size, and opening them in Chromium.

    python -m benchmarks.report [--trips 100000] [--drivers 3000] [--out DIR]

The ledger is made up, with a year of dates and about 20 events a trip. Every trip has the sketch
of one half-hour drive with a route, parsed from JSON each time that it is asked for. A run a
tenth of the size goes first, for comparison.
"""

import argparse
import json
import resource
import time
from dataclasses import replace
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from drivestyle.features.events import KINDS
from drivestyle.fleet import Analysis, AnalysisSettings
from drivestyle.fleet.cache import Store
from drivestyle.fleet.collecting import Collector
from drivestyle.fleet.roster import read_roster
from drivestyle.fleet.tables import EVENT, EXCESS
from drivestyle.logs import ReadOptions, find_sources
from drivestyle.report.fleet import write_report
from drivestyle.report.sketch import Sketch
from drivestyle.style.builtin.scoring import score_of
from drivestyle.workers import Workers


def half_hour():
    """Two EPA cycles in a row, driven round a circle."""
    samples = files("drivestyle").joinpath("samples")
    cycles = [pl.read_csv(samples.joinpath(f"{n}.csv").read_bytes()) for n in ("us06", "udds")]
    speed = pl.concat(cycles)["speed_kmh"].head(1801)
    turned = speed.cum_sum() / 3.6 / 5000
    return pl.DataFrame({"time_s": range(1801), "speed_kmh": speed}).with_columns(
        latitude=48 + 0.045 * turned.sin(), longitude=11 + 0.067 * turned.cos()
    )


def made_up_results(trips, drivers, events_per_trip=20):
    """A fleet of cars and vans in five depots, whose ledger varies that of one real trip."""
    rng, log, store = np.random.default_rng(0), half_hour(), Store()
    names = pl.select(number=pl.int_range(drivers)).select(
        vehicle=pl.format("KA-{}", "number"), depot=pl.format("depot {}", pl.col("number") % 5)
    )
    settings = AnalysisSettings(roster=read_roster(names))
    collector = Collector(store, ReadOptions(), settings, Workers(1))
    real = collector.collect(find_sources(log), lasting=False)
    owner, count = np.arange(trips) % drivers, trips * events_per_trip
    minutes = pl.Series(rng.integers(0, 364 * 1440, trips))
    start = pl.lit(datetime(2025, 1, 6)) + pl.duration(minutes=minutes)
    excess = rng.normal(0.15, 0.2, drivers)[owner] + rng.normal(0, 0.1, trips)
    score = pl.Series(score_of(excess))
    kind, force = rng.integers(0, 3, count), 3.5 + rng.exponential(0.5, count)
    some = {
        "kind": pl.Series(KINDS).gather(kind),
        "start_s": (start_s := rng.integers(0, 1790, count).astype(float)),
        "end_s": start_s + 2,
        "peak": np.where(kind, force, -force).round(2),
        "severity": (force / 3).round(2),
    }
    events = pl.DataFrame(some).with_columns(
        origin=pl.lit("measured"), speed_before_kmh=60.0, speed_after_kmh=30.0
    )
    listed = pl.concat([pl.DataFrame(schema=EVENT), events], how="diagonal").to_struct()
    ledger = real.ledger[[0] * trips].with_columns(
        **dict.fromkeys(EXCESS, 0.0) | {"braking_excess": pl.Series(excess)},
        id=pl.int_range(trips),
        trip=pl.format("trip {}", pl.int_range(trips)),
        driver=pl.format("driver {}", pl.Series(owner)),
        vehicle=pl.format("KA-{}", pl.Series(owner)),
        vehicle_type=pl.Series(["car", "van"]).gather(owner % 2),
        start_time=start.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        start_epoch_s=start.dt.epoch("s").cast(pl.Float64),
        mean_score=score,
        score=score,
        score_low=score - 4,
        score_high=score + 4,
        events=pl.DataFrame({"at": np.arange(count) // events_per_trip, "event": listed})
        .group_by("at", maintain_order=True)
        .agg("event")["event"],
    )
    stored = json.dumps(vars(store.sketch(real.ledger["id"][0])))
    return replace(
        Analysis.of(replace(real, ledger=ledger), settings, store).for_pages(),
        sketches=lambda names: {name: Sketch(**json.loads(stored)) for name in names},
    )


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(trips, drivers, folder):
    from benchmarks.everything import browser

    results = made_up_results(trips, drivers)
    before, start = peak_mb(), time.perf_counter()
    write_report(folder, results)
    seconds = time.perf_counter() - start
    pages = [path.stat().st_size for path in (folder / "drivers").iterdir()]
    opens_s = min(browser.report(folder / "report.html"))
    print(
        f"{trips:,} trips, {drivers:,} drivers: made in {seconds:.1f} s; peak memory "
        f"{before:.0f} MB with the tables, {peak_mb():.0f} MB after; report.html "
        f"{(folder / 'report.html').stat().st_size / 1e6:.1f} MB, opens in "
        f"{opens_s:.1f} s; pages {np.mean(pages) / 1e3:.0f} kB each"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trips", type=int, default=100_000)
    parser.add_argument("--drivers", type=int, default=3000)
    parser.add_argument("--out", type=Path, help="Keep the large run's pages here.")
    arguments = parser.parse_args()
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        measure(arguments.trips // 10, max(arguments.drivers // 10, 1), Path(small))
        (out := arguments.out or Path(large)).mkdir(parents=True, exist_ok=True)
        measure(arguments.trips, arguments.drivers, out)


if __name__ == "__main__":
    main()
