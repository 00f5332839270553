"""Time and memory of `analyze` as a simulated fleet grows, with one worker and with two.

usage: python -m benchmarks.scale [HOURS]

HOURS of 1 Hz logs, 10,000 by default, take 0.13 GB of disk for each thousand. Memory is that of
all processes together.
"""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import drivestyle
from benchmarks import fleets
from benchmarks.everything.runner import run


def main(hours, scratch):
    compileall.compile_dir(Path(drivestyle.__file__).parent, quiet=1)
    roster = fleets.write_roster(scratch / "roster.csv")

    def timed(title, logs, out, jobs=2):
        command = ["analyze", logs, "--out", scratch / out, "--roster", roster, "--jobs", jobs]
        done = run([sys.executable, "-m", "drivestyle", *command], os.environ, 3600)
        print(f"{title:44}{done.seconds:8.1f} s{done.peak_mb:6.0f} MB {done.fault}", flush=True)
        return done.seconds

    tenth = hours // 10
    logs = fleets.write_logs(scratch / "logs", tenth)
    alone = timed(f"{tenth:,} h, one worker", logs, "alone", jobs=1)
    small = timed(f"{tenth:,} h, two workers", logs, "small")
    again = timed("  again, with nothing new", logs, "small")
    print(f"Two workers: {alone / small:.2f} times one. The rerun: {again / small:.1%}.")
    fleets.write_logs(logs, hours, first_hour=tenth)
    alone = timed(f"{hours:,} h, one worker", logs, "large alone", jobs=1)
    large = timed(f"{hours:,} h, two workers", logs, "large")
    again = timed("  again, with nothing new", logs, "large")
    print(f"Two workers: {alone / large:.2f} times one. The rerun: {again / large:.1%}.")
    print(f"Ten times the hours take {large / small:.1f} times as long.")
    fleets.write_logs(logs, hours * 1.01, first_hour=hours)
    timed("  again, with 1% more", logs, "large")
    for path in sorted((scratch / "large").glob("*.*")):
        print(f"  {path.name}: {path.stat().st_size / 1e6:.1f} MB")
    for size in tenth, hours:
        export = fleets.write_export(scratch / "export.csv", size)
        timed(f"{size:,} h in one file, two workers", export, f"export {size}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(folder))
