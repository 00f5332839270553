"""What these tests share, and work that their workers can import."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import psutil

from drivestyle.files import Place
from drivestyle.fleet import AnalysisSettings, analysis_in
from drivestyle.logs import ReadOptions
from tests.drives import assert_same_tables

PRIVATE = "client-only"
"""The workers of a test cluster cannot open a path that has this in it."""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return found


def worker_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with suppress(psutil.Error):
            found += [child] if "drivestyle.workers.local" in " ".join(child.cmdline()) else []
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def written(out):
    """The tables in a folder of results."""
    sheets = "trips", "drivers", "ranking", "weeks", "events"
    return SimpleNamespace(
        **{name: pl.read_csv((Place(out) / f"{name}.csv").read_bytes()) for name in sheets},
        windows=pl.read_parquet((Place(out) / "windows.parquet").read_bytes()),
    )


def assert_survives(mishap, logs, workers, out, expected):
    """Analyze with a mishap part of the way through."""
    happened = []

    def progress(done, total):
        if done == total // 4:
            happened.append(mishap())

    with analysis_in(str(out), logs, ReadOptions(), AnalysisSettings(), workers, progress) as found:
        assert happened
        assert not found.failed
        assert_same_tables(found, expected)


def make_parts_small(monkeypatch):
    monkeypatch.setattr("drivestyle.logs.large.partition.LARGE_BYTES", 1000)
    monkeypatch.setattr("drivestyle.logs.large.partition.PART_CELLS", 6000)
    monkeypatch.setattr("drivestyle.logs.large.chunks.CHUNK_BYTES", 20_000)


def process_id(trip):
    return os.getpid()


def deadly_to_one(trip):
    if trip.name == "d1/21":
        os.kill(os.getpid(), signal.SIGKILL)
    return trip.distance_km


def faulty(trip):
    print("noise on standard output")
    raise ZeroDivisionError(trip.name)


def slow_at_first(trip):
    time.sleep(0.5 * (trip.name == "t00"))
    return trip.distance_km


def endless(folder, trip):
    """Leave this process's id in a folder, and never finish."""
    Path(folder, str(os.getpid())).touch()
    time.sleep(600)
