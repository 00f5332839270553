"""The figures of every case timed so far, in a file that outlasts an interrupted run."""

import json
from dataclasses import asdict

from benchmarks.everything.runner import Figures


def keep(path, name, sides):
    """Add a line with a case's figures: ours, then the rival's."""
    with path.open("a") as file:
        print(json.dumps([name, [asdict(side) for side in sides]]), file=file)


def kept(path):
    """Return each case's latest figures, by its name."""
    lines = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {name: [Figures(**side) for side in sides] for name, sides in lines}
