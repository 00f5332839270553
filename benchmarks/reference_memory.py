"""Peak memory and time to build a reference from a large fleet, and to open it.

usage: python -m benchmarks.reference_memory [HOURS]

Every road is driven by four drivers, once each, which gives nearly the most places that so many
hours can.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import streets

HOURS_A_FILE, DRIVERS, DRIVERS_A_ROAD = 10, 200, 4


def write_logs(folder, hours):
    rng, day, seconds = np.random.default_rng(0), [], 0
    while seconds < HOURS_A_FILE * 3600:
        road = streets.road(rng, len(day), hard=len(day) % 2, km=25)
        day.append(streets.drive(road, 1.5, rng).with_columns(trip=len(day)))
        seconds += len(day[-1])
    log = pl.concat(day).head(HOURS_A_FILE * 3600)
    for number in range(hours // HOURS_A_FILE):
        north, east = divmod(number // DRIVERS_A_ROAD, 50)
        log.with_columns(
            pl.col("latitude") + north / 2,
            pl.col("longitude") + east / 2,
            driver=pl.lit(f"D{number % DRIVERS}"),
        ).write_parquet(folder / f"{number}.parquet")


def measure(*arguments):
    command = [sys.executable, "-m", "drivestyle", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL if "analyze" in command else None)
    usage = os.wait4(process.pid, 0)[2]
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{arguments[0]}: {usage.ru_maxrss / 1000:,.0f} MB, {seconds:,.0f} s of processor time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (logs := Path(scratch, "logs")).mkdir()
        write_logs(logs, int(sys.argv[1]) if sys.argv[1:] else 10_000)
        measure("reference", logs, "--out", out := Path(scratch, "fleet.json"), "--jobs", 1)
        print(f"The file has {out.stat().st_size / 1e6:.1f} MB.")
        measure("analyze", logs / "0.parquet", "--reference", out, "--out", Path(scratch, "out"))
