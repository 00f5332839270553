"""Time the pages of a large fleet: making them, their size, and opening them in Chromium.

    python benchmarks/report.py [--trips 100000] [--drivers 3000] [--out DIR]

The tables are made up, with a year of dates and about 20 events a trip. Every trip has the sketch
of one half-hour drive with a route, parsed from JSON each time that it is asked for. A run a
tenth of the size goes first, for comparison.
"""

import argparse
import json
import resource
import shutil
import time
from datetime import datetime
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from drivestyle import analyze, read_trips
from drivestyle.features.events import KINDS, Thresholds
from drivestyle.report.fleet import write_report
from drivestyle.report.results import Results
from drivestyle.report.sketch import Sketch, sketch_trip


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
    """A fleet of cars and vans whose rows vary those of one real analysis."""
    rng, log = np.random.default_rng(0), half_hour()
    real = analyze(log, report=False)
    owner = np.arange(trips) % drivers
    start = pl.lit(datetime(2025, 1, 6)) + pl.duration(
        minutes=pl.Series(rng.integers(0, 364 * 1440, trips))
    )
    score = pl.col("score")
    verdict = {
        "score_low": score - 4,
        "score_high": score + 4,
        "style": pl.when(score > 60).then(pl.lit("aggressive")).otherwise(pl.lit("normal")),
    }
    table = real.trips[[0] * trips].with_columns(
        trip=pl.format("trip {}", pl.int_range(trips)),
        driver=pl.format("driver {}", pl.Series(owner)),
        vehicle=pl.format("KA-{}", pl.Series(owner)),
        vehicle_type=pl.Series(["car", "van"]).gather(owner % 2),
        start_time=start.dt.strftime("%Y-%m-%dT%H:%M:%S"),
        week=start.dt.truncate("1w").dt.date(),
        score=(rng.normal(55, 6, drivers)[owner] + rng.normal(0, 3, trips)).round(1),
        scored_km="distance_km",
        logged_step_s=1.0,
    )
    table = table.with_columns(**verdict, counted_for="driver")

    def pooled(*keys):
        sums = pl.col("distance_km", "scored_km").sum()
        return (
            table.group_by(keys)
            .agg(sums, score.mean().round(1), trips=pl.len())
            .with_columns(**verdict, events_per_100km=score / 5)
            .sort(keys)
        )

    ranking = pooled("driver", "vehicle_type").with_columns(
        rank=score.rank("min").over("vehicle_type").cast(pl.Int64),
        peers=pl.len().over("vehicle_type"),
        kind=pl.lit("driver"),
        logged_step_s=1.0,
    )
    ranking = ranking.with_columns(rank_low="rank", rank_high="rank").join(
        real.drivers.drop([*ranking.columns, "rank_low", "rank_high"], strict=False), how="cross"
    )
    count = trips * events_per_trip
    events = pl.DataFrame(
        {
            "trip": table["trip"].gather(np.arange(count) // max(events_per_trip, 1)),
            "kind": pl.Series(KINDS).gather(rng.integers(0, 3, count)),
            "start_s": rng.integers(0, 1790, count).astype(float),
            "peak": (3.5 + rng.exponential(0.5, count)).round(2),
        }
    ).with_columns(end_s=pl.col("start_s") + 2, origin=pl.lit("measured"))
    (trip,) = read_trips(log)
    scores = real.windows["score"].to_numpy()
    sketch = sketch_trip(trip, np.ones(len(scores), int), show_locations=False, scores=scores)
    stored = json.dumps(vars(sketch))
    return Results(
        trips=table,
        ranking=ranking.with_columns(note=pl.lit(None, pl.String)),
        drivers=ranking,
        weeks=pooled("driver", "vehicle_type", "week"),
        events=events,
        sketches=lambda names: {name: Sketch(**json.loads(stored)) for name in names},
        thresholds={"car": Thresholds(), "van": Thresholds(harsh_braking=2.5)},
        model=None,
        failed={},
        remark=None,
        notes=[],
    )


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def seconds_to_open(path):
    """Until the page has loaded and drawn its charts: the best of three."""
    from playwright.sync_api import sync_playwright

    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.resolve().as_uri())
            page.wait_for_selector("#trace .scatterlayer path", state="attached")
            times.append(time.perf_counter() - start)
            page.close()
    return min(times)


def measure(trips, drivers, folder):
    results = made_up_results(trips, drivers)
    before, start = peak_mb(), time.perf_counter()
    write_report(folder, results)
    seconds = time.perf_counter() - start
    pages = [path.stat().st_size for path in (folder / "drivers").iterdir()]
    print(
        f"{trips:,} trips, {drivers:,} drivers: made in {seconds:.1f} s; peak memory "
        f"{before:.0f} MB with the tables, {peak_mb():.0f} MB after; report.html "
        f"{(folder / 'report.html').stat().st_size / 1e6:.1f} MB, opens in "
        f"{seconds_to_open(folder / 'report.html'):.1f} s; pages {np.mean(pages) / 1e3:.0f} kB each"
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
