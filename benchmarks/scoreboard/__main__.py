"""Is the built-in score true, repeatable, and fair to roads, loggers and vehicles?

usage: python -m benchmarks.scoreboard DRIVES_FOLDER [--split SPLIT] [PART ...]

Each source is scored with a reference from which it is left out. ``benchmarks/drives.py`` names
the development drivers, on whom the scorer is designed. All the others are held out.
"""

import argparse
from pathlib import Path

from benchmarks.scoreboard import (
    headway,
    hops,
    levels,
    loggers,
    references,
    repeatability,
    trackers,
    vans,
)
from benchmarks.scoreboard.board import SPLITS, Board

PARTS = {
    "styles": levels.known_styles,
    "ordinary": levels.ordinary_driving,
    "drivers": repeatability.drivers,
    "intervals": repeatability.intervals,
    "loggers": loggers.report,
    "trackers": trackers.report,
    "hops": hops.report,
    "headway": headway.report,
    "vans": vans.report,
    "references": references.report,
    "routes": references.mixed_routes,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drives", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--split", choices=SPLITS, default="held-out")
    given = parser.parse_intermixed_args()
    board = Board(given.drives, given.split)
    for part in given.parts or PARTS:
        print(f"\n## {part}, {given.split}\n")
        PARTS[part](board)
