"""`analyze` on a Dask cluster of this machine, and the memory of `train` as a fleet grows.

usage: python -m benchmarks.cluster [HOURS]

The fleet is simulated, and has 5,000 HOURS by default. The cluster gets a tenth of it.
"""

import os
import sys
import tempfile
from pathlib import Path

import polars as pl
from distributed import LocalCluster

from benchmarks import fleets
from benchmarks.everything.runner import run


def timed(title, *command):
    done = run([sys.executable, "-m", "drivestyle", *command], os.environ, 3600)
    print(f"{title:44}{done.seconds:8.1f} s{done.peak_mb:6.0f} MB {done.fault}", flush=True)


def main(hours, scratch):
    tenth = hours // 10
    logs, labels = fleets.write_logs(scratch / "logs", tenth), scratch / "labels.csv"
    timed(f"analyze {tenth:,} h, --jobs 2", "analyze", logs, "--out", scratch / "a", "--jobs", 2)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        options = "--out", scratch / "b", "--scheduler", cluster.scheduler_address
        timed("  on two Dask workers (the client's memory)", "analyze", logs, *options)
    styles = ["cautious", "normal", "aggressive"] * 4
    pl.DataFrame({"trip": [f"{n:06}" for n in range(12)], "style": styles}).write_csv(labels)
    for size in tenth, hours:
        fleets.write_logs(logs, size, first_hour=tenth)
        options = "--labels", labels, "--out", scratch / "model.json", "--jobs", 2
        timed(f"train {size:,} h, --jobs 2", "train", logs, *options)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 5000, Path(folder))
