"""Small drives with known answers, for any test."""

from importlib.resources import files

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from drivestyle import analyze, read_trips


def cycle(name):
    """One of the bundled EPA cycles."""
    return pl.read_csv(files("drivestyle").joinpath("samples", f"{name}.csv").read_bytes())


def log_of(speed_kmh, step_s=1.0, **columns):
    speed_kmh = np.asarray(speed_kmh, dtype=float)
    time_s = np.arange(len(speed_kmh)) * step_s
    return pl.DataFrame({"time_s": time_s, "speed_kmh": speed_kmh}).with_columns(
        **{k: pl.Series(v) if isinstance(v, np.ndarray) else pl.lit(v) for k, v in columns.items()}
    )


def trip_of(log):
    (trip,) = read_trips(log)
    return trip


def verdict(log, **options):
    """The row of a log's only trip."""
    return analyze(log, report=False, **options).trips.row(by_predicate=pl.lit(True), named=True)


def stop_and_go(mps2, seconds=600, top_kmh=60, seed=0):
    """Speeds at 1 Hz: up to about ``top_kmh`` and back to a halt at ``mps2``, over and over."""
    rng, speeds = np.random.default_rng(seed), []
    while len(speeds) < seconds:
        top = top_kmh * rng.uniform(0.8, 1.2)
        ramp = np.arange(0, top, 3.6 * mps2 * rng.uniform(0.9, 1.1))
        speeds += [0, 0, 0, *ramp, *[top] * rng.integers(10, 25), *ramp[::-1]]
    return np.array(speeds[:seconds])


def with_positions(log, radius_m=np.inf, latitude=48.123456, longitude=11.654321):
    """Add the GPS track of driving north, or round a left-hand circle, at the log's speed."""
    speed, time = log["speed_kmh"].to_numpy() / 3.6, log["time_s"].to_numpy()
    driven = np.append(0, np.cumsum(np.diff(time) * (speed[1:] + speed[:-1]) / 2))
    east, north = np.zeros(len(log)), driven
    if np.isfinite(radius_m):
        east, north = (
            radius_m * (np.cos(driven / radius_m) - 1),
            radius_m * np.sin(driven / radius_m),
        )
    return log.with_columns(
        latitude=latitude + north / 111_195,
        longitude=longitude + east / 111_195 / np.cos(np.radians(latitude)),
    )


HABITS_MPS2 = {"cautious": 0.6, "normal": 1.1, "aggressive": 2.0}


def small_fleet(drivers=9, first=0):
    """Logs and labels of stop-and-go drivers with two trips each, their styles in turn."""
    logs, labels = [], []
    for number in range(first, first + drivers):
        driver, style = f"d{number}", list(HABITS_MPS2)[number % 3]
        for run in range(2):
            speed = stop_and_go(HABITS_MPS2[style], 300, seed=2 * number + run)
            logs.append(log_of(speed, driver=driver, trip=f"{driver}-{run}"))
            labels.append({"driver": driver, "trip": f"{driver}-{run}", "style": style})
    return pl.concat(logs), pl.DataFrame(labels)


def dated(log, start):
    """A log with calendar times, from an ISO time, in place of its seconds."""
    since = pl.duration(milliseconds=1000 * pl.col("time_s"))
    return log.with_columns(time_s=pl.lit(start).str.to_datetime() + since).rename(
        {"time_s": "timestamp"}
    )


def drive(mps2, start, seconds=900, seed=0, **columns):
    """A dated stop-and-go log."""
    return dated(log_of(stop_and_go(mps2, seconds, seed=seed), **columns), start)


def assert_same_tables(found, expected, ignoring=()):
    for name in "trips", "drivers", "ranking", "weeks", "events", "windows":
        pair = (getattr(each, name).drop(ignoring, strict=False) for each in (found, expected))
        assert_frame_equal(*pair)
