"""Compute the statistics of ordinary driving that ship with the package.

usage: python scripts/build_reference.py KIT_FOLDER POLIDRIVING_FOLDER
"""

import json
import sys
from pathlib import Path

from drivestyle import read_trips
from drivestyle.features.coarse import fit_ladder, thinned_measures
from drivestyle.features.measures import measure
from drivestyle.features.reference import fit_reference, reference_as_data
from drivestyle.features.windows import Windows

FOLDER = Path(__file__).parents[1] / "src" / "drivestyle" / "features"
CREDIT = [
    "M. Weber, Automotive OBD-II Dataset, Karlsruhe Institute of Technology, "
    "doi 10.35097/1130, CC BY 4.0",
    "Marcillo et al. 2024, POLIDriving, MIT licence",
]


def write(name, **tables):
    data = {"computed_from": CREDIT, **tables}
    (FOLDER / name).write_text(json.dumps(data) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sources = [read_trips(logs) for logs in sys.argv[1:]]
    fine = fit_reference([[measure(Windows.of(trip)) for trip in trips] for trips in sources])
    write("reference.json", scales=reference_as_data(fine))
    ladder = fit_ladder([[thinned_measures(trip) for trip in trips] for trips in sources])
    write("coarse_reference.json", steps={s: reference_as_data(r) for s, r in ladder.items()})
