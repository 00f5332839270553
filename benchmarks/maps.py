"""Are a map's limits right, do they accuse only speeders, and what do they cost?

usage: python -m benchmarks.maps MAPS_FOLDER [--km KM] [--seed N] [--grid SIDE] [PART ...]

Each sub-folder has ``map.osm.pbf``, and real drives on it in ``traces.parquet``.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import osmium
import polars as pl

from benchmarks.routes import Roads
from benchmarks.scoreboard.board import print_table, together
from drivestyle import analyze, read_trips
from drivestyle.features.events import Thresholds, find_events, speeding_figures
from drivestyle.roads.maps import RoadMap, engine

LOGGERS = {
    "1 s": (1, (), 0),
    "15 s": (15, (), 0),
    "1 s, drifting": (1, (), 30),
    "1 s, no speed": (1, ("speed_kmh",), 0),
    "15 s, no speed": (15, ("speed_kmh",), 0),
}
"""The step, the columns that are missing, and the time constant of the positions' error."""


def judged(drives, road_map, step_s=1, missing=()):
    """Kilometres by how the limit came out, speeding events, and the seconds beyond the limit."""
    total = dict.fromkeys(("km", "true", "given", "right", "events", "over_s"), 0.0)
    for drive in drives:
        log = drive.drop("truth", *missing).gather_every(step_s)
        trip = road_map.annotate(read_trips(log)[0])
        limit = trip.signals.get("speed_limit_mps", trip.speed_mps * np.nan)[:: trip.rate_hz] * 3.6
        truth, km = drive["truth"].to_numpy(), drive["speed_kmh"].to_numpy() / 3600
        truth, km = truth[: len(limit)], km[: len(limit)]
        found = (
            *(km.sum(), km[truth > 0].sum(), km[limit > 0].sum()),
            km[np.abs(limit - truth) < 0.5].sum(),
            len(find_events(trip, Thresholds())["speeding"].events or ()),
            speeding_figures(trip, Thresholds()).get("over_limit_s", 0),
        )
        total = {name: total[name] + more for name, more in zip(total, found, strict=True)}
    return total


def simulated(folder, given):
    roads, road_map, rows = Roads(folder / "map.osm.pbf"), RoadMap.open(folder / "map.osm.pbf"), []
    for logger, (step_s, missing, drift_s) in LOGGERS.items():
        drives = roads.drives(given.km, given.seed, drift_s=drift_s)
        keeper = judged(drives, road_map, step_s, missing)
        drives = roads.drives(given.km / 5, given.seed, drift_s=drift_s, over_kmh=20)
        beyond = sum(
            (drive["speed_kmh"] > drive["truth"].fill_nan(None) + 10).sum() for drive in drives
        )
        speeder = judged(drives, road_map, step_s, missing)
        shares = (keeper["right"] / keeper["true"], keeper["right"] / keeper["given"])
        rows.append(
            [
                *(logger, f"{keeper['km']:,.0f}", *(f"{share:.1%}" for share in shares)),
                *(f"{keeper['events']:.0f}", f"{speeder['over_s'] / beyond:.0%}"),
            ]
        )
    rights = ["Right, of the distance that has a limit", "Right, of the distance given one"]
    print_table(["Logger", "km", *rights, "False events", "A speeder's time found"], rows)


def real(folder, given):
    found = analyze(folder / "traces.parquet", map=folder / "map.osm.pbf", report=False)
    km, events = found.trips["distance_km"], found.events.filter(kind="speeding")
    print(
        f"{km.sum():.0f} km, {(found.trips['limit_share'] * km).sum() / km.sum():.0%} with a limit"
    )
    shown = events.select("trip", "start_s", "end_s", "peak", "limit_kmh", "road_class")
    print_table(shown.columns, shown.iter_rows())


def _seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(folder, given):
    """Processor time of ``analyze``, beside the engine alone on the very same inputs."""
    extract, rows = folder / "map.osm.pbf", []
    drives = Roads(extract).drives(given.km, given.seed)
    simulated = together({f"t{at}": drive.drop("truth") for at, drive in enumerate(drives)})
    for name, logs in ("real", pl.read_parquet(folder / "traces.parquet")), ("1 s", simulated):
        with mock.patch.object(engine, "match", wraps=engine.match) as spy:
            hours = analyze(logs, map=extract, jobs=1).trips["duration_s"].sum() / 3600
        works = (
            lambda: analyze(logs, jobs=1),  # noqa: B023
            lambda: [engine.match(*call.args) for call in spy.call_args_list],
            lambda: analyze(logs, map=extract, jobs=1),  # noqa: B023
        )
        plain, bare, both = np.min([[_seconds(work) for work in works] for _ in range(3)], axis=0)
        times = (f"{each:.2f}" for each in (hours, plain, bare, both, both / (plain + bare)))
        rows.append([name, *times])
    print_table(["Drives", "Hours", "No map, s", "Engine, s", "With the map, s", "Ratio"], rows)


def preparing(folder, given):
    """A new process prepares the map, and another finds it in the cache."""
    script = (
        "import sys, time; from drivestyle.roads.maps import RoadMap; start = time.process_time();"
        "RoadMap.open(sys.argv[1]); status = open('/proc/self/status').read();"
        "peak = int(status.split('VmHWM:')[1].split()[0]) / 1000;"
        "print(f'{time.process_time() - start:.2f} s, {peak:.0f} MB in all')"
    )
    with tempfile.TemporaryDirectory() as cache:
        for state in "prepared", "from the cache":
            print(state, end=": ", flush=True)
            command = [sys.executable, "-c", script, folder / "map.osm.pbf"]
            subprocess.run(command, env=os.environ | {"XDG_CACHE_HOME": cache}, check=True)
        print(f"{sum(f.stat().st_size for f in Path(cache).rglob('*.npy')) / 1e6:.1f} MB on disk")


def write_grid(path, side, between=8, degrees=0.003):
    """``side`` by ``side`` junctions, joined by ways that each have some points of their own."""
    rng, number, ways = np.random.default_rng(0), side * side, []
    with osmium.SimpleWriter(str(path)) as writer:

        def add(number, at):
            location = (5 + at.real * degrees, 50 + at.imag * degrees)
            writer.add_node(osmium.osm.mutable.Node(id=number, location=location))

        junctions = [complex(at % side, at // side) for at in range(number)]
        for at, junction in enumerate(junctions, 1):
            add(at, junction)
        for at, junction in enumerate(junctions, 1):
            for step, on in (1, 1), (1j, side):
                if max((junction + step).real, (junction + step).imag) < side:
                    line = np.linspace(junction, junction + step, between + 2)[1:-1]
                    ways.append([at, *range(number + 1, number + between + 1), at + on])
                    for point in (line + rng.normal(0, 0.01, (between, 2)) @ [1, 1j]).tolist():
                        add(number := number + 1, point)
        for at, nodes in enumerate(ways, 1):
            tags = {"highway": "residential", "maxspeed": str(30 + 10 * (at % 5))}
            writer.add_way(osmium.osm.mutable.Way(id=at, nodes=nodes, tags=tags))


PARTS = {part.__name__: part for part in (simulated, real, speed, preparing)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--km", type=float, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--grid", type=int, help="only prepare a grid with so many streets a side")
    given = parser.parse_intermixed_args()
    if given.grid:
        with tempfile.TemporaryDirectory() as scratch:
            write_grid(Path(scratch) / "map.osm.pbf", given.grid)
            sys.exit(preparing(Path(scratch), given))
    for part in given.parts or PARTS:
        for folder in sorted(path.parent for path in given.maps.glob("*/map.osm.pbf")):
            print(f"\n## {part}, {folder.name}\n")
            PARTS[part](folder, given)
