"""Compute the statistics of ordinary driving that ship with the package.

usage: python -m scripts.build_reference DRIVES_FOLDER

The built-in scorer's means come from every openly licensed source. The rank tables of a trained
model's features come from the two with pedals, and each model file keeps its own copy of them.
"""

import json
import sys
from pathlib import Path

from benchmarks import reference
from benchmarks.drives import SOURCES, trips_of
from drivestyle.features.measures import measure
from drivestyle.features.reference import fit_reference, reference_as_data
from drivestyle.features.windows import Windows

PACKAGE = Path(__file__).parents[1] / "src" / "drivestyle"
RANKED = ("kit", "polidriving")


def write(path, sources, **tables):
    data = {"computed_from": [SOURCES[name].credit for name in sources], **tables}
    (PACKAGE / path).write_text(json.dumps(data) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    drives = Path(sys.argv[1])
    types = {kind: own.as_data() for kind, own in reference.fit_reference(drives).items()}
    write("style/builtin/ordinary.json", [*reference.OPEN_CARS, "trucks"], types=types)
    ranks = fit_reference([[measure(Windows.of(t)) for t in trips_of(drives, s)] for s in RANKED])
    write("features/reference.json", RANKED, scales=reference_as_data(ranks))
