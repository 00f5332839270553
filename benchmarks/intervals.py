"""Do two random halves of a driver's trips agree as often as their intervals say?

usage: python -m benchmarks.intervals DRIVES_FOLDER

Halves agree when their scores differ by less than the root of the sum of their squared
half-widths. Honest intervals give 95%, and 68% at one standard error.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle import read_trips
from drivestyle.fleet import Method
from drivestyle.fleet.collecting import Collector
from drivestyle.fleet.pooling import pooled
from drivestyle.fleet.store import Store
from drivestyle.logs import ReadOptions, find_sources
from drivestyle.workers import Workers

SPLITS = 100


def logs_of(trips, step_s=1, hop_s=None):
    """Each trip as a log with a speed every ``step_s``, cut into hops if ``hop_s`` is given."""
    for trip in trips:
        log = pl.DataFrame({"time_s": trip.time_s, "speed_mps": trip.speed_mps})
        hop = (pl.col("time_s") // (hop_s or np.inf)).cast(int)
        yield log[:: step_s * trip.rate_hz].with_columns(
            driver=pl.lit(trip.driver or "one car"), trip=pl.format("{}/{}", pl.lit(trip.name), hop)
        )


def agreement(logs):
    """The share of pairs of halves within 1.96 and within 1 standard error, and how many pairs."""
    method, rng = Method(report=False), np.random.default_rng(0)
    collector = Collector(Store(), ReadOptions(), method, Workers())
    ledger = collector.collect(find_sources(logs), lasting=False).ledger.drop_nulls("mean_score")
    apart = []
    for _ in range(SPLITS):
        half = pl.int_range(pl.len()).over("driver") % 2
        halves = pooled(
            ledger[rng.permutation(len(ledger))].with_columns(half=half), ["driver", "half"], method
        )
        pairs = halves.group_by("driver").agg(
            count=pl.len(),
            z=(pl.max("mean_score") - pl.min("mean_score"))
            / (pl.col("error") ** 2 + pl.col("bias") ** 2).sum().sqrt(),
        )
        apart += pairs.filter(count=2)["z"].to_list()
    apart = np.array(apart)
    return (
        f"{np.mean(apart < 1.96):.0%} and {np.mean(apart < 1):.0%} ({len(apart) // SPLITS} pairs)"
    )


def main(drives):
    kit, quito = read_trips(drives / "kit"), read_trips(drives / "polidriving")
    sumo = read_trips(drives / "sumo")
    mafalda = read_trips(drives / "mafalda", rate_hz=1, units={"speed": "km/h"})
    mafalda = [replace(trip, driver=trip.name.partition("_")[0]) for trip in mafalda]
    print("KIT, as logged:", agreement(drives / "kit"))
    print("POLIDriving, as logged:", agreement(drives / "polidriving"))
    for name, trips in {"KIT": kit, "POLIDriving": quito, "Mafalda": mafalda, "SUMO": sumo}.items():
        print(f"{name}, 1 s:", agreement(list(logs_of(trips))))
        print(f"{name}, 10 s:", agreement(list(logs_of(trips, 10))))
        print(f"{name}, 3-minute hops:", agreement(list(logs_of(trips, hop_s=180))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
