"""Whole-process time and memory of `analyze` on the KIT logs, beside a script of your own.

usage: python -m benchmarks.kit DRIVES_FOLDER [BASELINE_SCRIPT]

The baseline takes a folder of unzipped KIT logs.
"""

import compileall
import gzip
import os
import sys
import tempfile
from pathlib import Path

import drivestyle
from benchmarks.everything.runner import run


def commands(folder, baseline, scratch):
    """Each with a new --out, so that no run is a rerun."""
    analyze = [sys.executable, "-m", "drivestyle", "analyze", folder, "--out"]
    yield "analyze --no-report", [*analyze, tempfile.mkdtemp(dir=scratch), "--no-report"]
    yield "analyze", [*analyze, tempfile.mkdtemp(dir=scratch)]
    if baseline:
        yield "baseline", [sys.executable, baseline, folder]


def main(drives, baseline, scratch):
    # An installed package has its byte code, as the baseline's libraries do.
    compileall.compile_dir(Path(drivestyle.__file__).parent, quiet=1)
    for copies, rounds in (1, 5), (10, 2):
        (folder := scratch / f"kit{copies}").mkdir()
        for path in (drives / "kit").glob("*.gz"):
            text = gzip.decompress(path.read_bytes())
            for copy in range(copies):
                (folder / f"{copy}-{path.stem}").write_bytes(text)
        runs = {}
        for _ in range(rounds):
            for name, command in commands(folder, baseline, scratch):
                runs.setdefault(name, []).append(run(command, os.environ, 600))
        for name, each in runs.items():
            best = min(each, key=lambda done: done.seconds)
            print(f"x {copies:<3}{name:22}{best.seconds:7.2f} s{best.peak_mb:6.0f} MB {best.fault}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None, Path(folder))
