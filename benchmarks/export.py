"""How well an export agrees with ``watch`` on real driving, and what its C costs.

    python -m benchmarks.export DRIVES [cost] [samples] [logs]

``samples`` gives the same 2 Hz samples to both. ``logs`` gives ``watch`` the logger's own file, and
the export what the reader makes of all of that file. Each source gives about ``HOURS`` of its fine
trips. The models are trained on simulated driving: SUMO's speeds, and our study with its pedal
and bends. It needs gcc, arm-none-eabi-gcc and onnxruntime.
"""

import io
import subprocess
import sys
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import onnxruntime
import polars as pl

from benchmarks.drives import SOURCES, trips_of
from drivestyle import Watcher, export, export_scorer, read_trips, train
from drivestyle.export.vectors import trailing
from drivestyle.features.events import HARSH_KINDS
from drivestyle.features.windows import MOVING_MPS, RATE_HZ, WINDOW_S, Windows
from drivestyle.live import judging as live_judging
from drivestyle.live.follow import to_the_end
from drivestyle.live.streams import verdicts_of
from drivestyle.simulate import simulate_study
from drivestyle.trip import KMH, MAX_FINE_STEP_S

OTHERS = {"cycles": "", "advisor": "cycles.parquet"}
"""The standard cycles, which most often come from real driving."""
HOURS, MAX_TRIP_S = 1, 1200
CONTEXT_S = 600
TOLERANCE = 0.5
HEADERS = {
    "speed_mps": "speed [m/s]",
    "pedal": "pedal [fraction]",
    "lateral_mps2": "lateral_acceleration [m/s2]",
    "speed_limit_mps": "speed_limit [m/s]",
    "headway_s": "headway [s]",
    "brake": "brake [fraction]",
}
STRICT = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"
CORTEX_M4 = "-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"
SCORER = "drivestyle.c", "drivestyle_scorer.c"
TIMER = """
#include <stdio.h>
#include <time.h>
#include "drivestyle.h"
static drivestyle_state state;
int main(void) {
    drivestyle_sample sample;
    printf("%lu\\n", (unsigned long)sizeof state);
    drivestyle_reset(&state);
    while (fread(&sample, sizeof sample, 1, stdin)) {
        clock_t start = clock();
        if (drivestyle_push(&state, &sample))
            printf("%f\\n", 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC);
    }
    return 0;
}
"""


def run(folder, *words, data=b""):
    return subprocess.run(words, cwd=folder, input=data, stdout=subprocess.PIPE, check=True).stdout


class Built:
    """An export, compiled and loaded."""

    def __init__(self, folder, model):
        self.folder, self.model = folder, model
        self.export = export_scorer(folder, model)
        run(folder, "gcc", *STRICT, "-O2", "replay.c", *SCORER, "-lm", "-o", "replay")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(folder / "scorer.onnx", options)

    def taken(self, samples):
        blank = np.full(len(samples["speed_mps"]), np.nan)
        return {name: samples.get(name, blank).astype(np.float32) for name in self.export.inputs}

    def verdicts(self, samples):
        """The C's, with the ONNX model's score beside them."""
        samples = self.taken(samples)
        text = run(self.folder, "./replay", data=pl.DataFrame(samples).write_csv().encode())
        pasts = trailing(samples, self.export.length)
        scores = [
            self.session.run(["score"], {k: v.astype(np.float32) for k, v in past.items()})[0][0]
            for past in pasts
        ]
        found = pl.read_csv(text, infer_schema=False).cast(float)
        return found.with_columns(onnx=pl.Series(scores, dtype=float).fill_nan(None))


def samples_of(trip):
    """With the bends that the score goes by: the route's, even beside a phone's sensors."""
    if "route_lateral_mps2" in trip.signals:
        route = {"lateral_mps2": trip.signals["route_lateral_mps2"]}
        trip = replace(trip, signals=trip.signals | route)
    return {each.name: each.to_numpy() for each in export.samples_of(trip).drop("time_s")}


def all_trips(drives, name):
    return trips_of(drives, name) if name in SOURCES else read_trips(drives / name / OTHERS[name])


def fine_trips(drives, name):
    def is_fine(trip):
        steps = trip.logged_step_s[trip.speed_mps > MOVING_MPS]
        return trip.duration_s > 120 and len(steps) and np.median(steps) <= MAX_FINE_STEP_S

    trips = [trip for trip in all_trips(drives, name) if is_fine(trip)]
    return [trips[at] for at in np.random.default_rng(0).permutation(len(trips))]


def starts_of(trips):
    """The starts of as many trips as make up the hours."""
    left_s = HOURS * 3600
    for trip in trips:
        if left_s > 120:
            yield (start := trip.part(0, min(MAX_TRIP_S, left_s)))
            left_s -= start.duration_s


def table_of(verdicts, repaired):
    rows = [(v.end_s, v.style, v.score, flag) for v, flag in zip(verdicts, repaired, strict=True)]
    schema = {"end_s": float, "name": str, "watch": float, "repaired": bool}
    return pl.DataFrame(rows, schema, orient="row")


def is_repaired(trip, samples, stop):
    """Whether what ``watch`` judged is not just the last samples before ``stop``."""
    seen = samples_of(trip)
    start = max(stop - CONTEXT_S * RATE_HZ - 1, 0)
    for name, values in (samples | {"step_s": np.full(stop, 1 / RATE_HZ)}).items():
        own = seen.get(name, np.full(stop - start, np.nan))
        if len(own) != stop - start:
            return True
        counted = np.isfinite(seen["speed_mps"]) if name == "step_s" else slice(None)
        if not np.allclose(own[counted], values[start:stop][counted], atol=1e-3, equal_nan=True):
            return True
    return False


def on_samples(trip, built):
    samples = {name: row for name, row in samples_of(trip).items() if name in HEADERS}
    samples = {name: row for name, row in samples.items() if name in built.export.inputs}
    log = pl.DataFrame({HEADERS[name]: row for name, row in samples.items()}).fill_nan(None)
    watcher = Watcher(built.model, context_s=CONTEXT_S, vehicle_type="car", warn=lambda _: None)
    verdicts, repaired = [], []
    with patch.object(live_judging, "judge_trip", wraps=live_judging.judge_trip) as judging:
        for at, row in enumerate(log.iter_rows(named=True)):
            for verdict in watcher.feed(row, time_s=at / RATE_HZ):
                on_time = judging.called and verdict.end_s * RATE_HZ == at
                verdicts.append(verdict)
                repaired.append(
                    not on_time or is_repaired(judging.call_args[0][0], samples, at + 1)
                )
            if judging.called:
                judging.reset_mock()
    return verdicts, repaired, samples


def on_logs(trips, built, options):
    """The start of each trip's file through ``watch``, until there are enough windows."""
    left = HOURS * 3600 // WINDOW_S
    for source in dict.fromkeys(trip.source for trip in trips):
        own, named = [trip for trip in trips if trip.source == source], defaultdict(list)
        watcher = Watcher(built.model, context_s=CONTEXT_S, warn=lambda _: None, **options)
        blocks = to_the_end(io.BytesIO(Path(source).read_bytes()).read)
        most = min(left, len(own) * MAX_TRIP_S // WINDOW_S)
        for verdict in islice(verdicts_of(blocks, watcher, lambda _: None), most):
            named[verdict.trip].append(verdict)
        for verdicts in named.values():
            if trip := next((trip for trip in own if is_of(trip, verdicts)), None):
                left -= len(verdicts)
                yield verdicts, [True] * len(verdicts), samples_of(trip.part(0, verdicts[-1].end_s))
        if left <= 0:
            return


def is_of(trip, verdicts):
    """Whether verdicts have a trip's speeds. ``watch`` may name and cut trips otherwise."""
    speeds = Windows.of(trip).mean_speed_mps[: len(verdicts)] / KMH
    told = np.array([verdict.speed_kmh for verdict in verdicts], float)
    return len(speeds) == len(told) and np.nanmedian(np.abs(told - speeds)[told > 5]) < 0.3


def show_row(title, pairs, built):
    """Windows agree if both are unknown, or their scores are near. Both unknown are not counted."""
    tables, events = [], np.zeros(3, int)
    for verdicts, repaired, samples in pairs:
        own = built.verdicts(samples)
        tables.append(own.join(table_of(verdicts, repaired), "end_s"))
        for kind in HARSH_KINDS:
            told = [e.end_s for v in verdicts for e in v.events if e.kind == kind]
            ends = own.drop_nulls(kind)["end_s"].to_numpy() - 5
            both = sum(bool((np.abs(ends - end_s) <= 4).any()) for end_s in told)
            events += len(told), both, len(ends)
    if not tables:
        return
    table = pl.concat(tables).filter(pl.any_horizontal(pl.col("watch", "score").is_not_null()))
    cells = []
    for part in table.filter(~pl.col("repaired")), table.filter("repaired"):
        near = [((part[c] - part["watch"]).abs() <= TOLERANCE).sum() for c in ("onnx", "score")]
        cells.append(f"{len(part):6,}" + "".join(f"{n / max(len(part), 1):8.1%}" for n in near))
    apart = (table["score"] - table["watch"]).abs().median()
    print(f"  {title:12}", *cells, f"{apart or 0:5.2f}", "{} {} {}".format(*events), sep=" | ")
    sys.stdout.flush()


def show_agreement(drives, builds, part):
    print(f"{part}: windows, and the share within {TOLERANCE} points in ONNX and in C, where watch")
    print("repaired nothing | in all others | median difference | events: watch, both, C")
    for title, built in builds.items():
        print(title, flush=True)
        for name in sorted((SOURCES | OTHERS).keys() - {"sumo"}):
            trips = fine_trips(drives, name)
            options = (SOURCES[name].options if name in SOURCES else {}) | {"vehicle_type": "car"}
            if part == "samples":
                show_row(name, (on_samples(trip, built) for trip in starts_of(trips)), built)
            else:
                show_row(name, on_logs(trips, built, options), built)


def show_cost(drives, builds):
    print("ms of CPU a verdict: median, 99th percentile | kB of code and constants: here at -O2,")
    print("Cortex-M4 at -Os with its library | kB of state, and the deepest function's stack")
    samples = samples_of(max(fine_trips(drives, "kit"), key=lambda trip: trip.duration_s))
    for title, built in builds.items():
        folder, rows = built.folder, np.column_stack(list(built.taken(samples).values()))
        (folder / "timer.c").write_text(TIMER)
        run(folder, "gcc", *STRICT, "-O2", "timer.c", *SCORER, "-lm", "-o", "timer")
        state, *took = map(float, run(folder, "./timer", data=rows.tobytes()).split())
        run(
            *(folder, "arm-none-eabi-gcc", *STRICT, *CORTEX_M4, "-Os", "-fstack-usage", *SCORER),
            *("-nostartfiles", "--specs=nano.specs", "-Wl,-e,drivestyle_push", "-lm", "-o", "m4"),
        )
        here, m4 = (int(run(folder, "size", name).split()[6]) / 1000 for name in ("timer", "m4"))
        frames = [line for su in folder.glob("*.su") for line in su.read_text().splitlines()]
        stack = max(int(line.split("\t")[1]) for line in frames) / 1000
        print(
            "  {:12} {:.2f} {:.2f}".format(title, *np.quantile(took, [0.5, 0.99])),
            f"{here:.0f} {m4:.0f}",
            f"{state / 1000:.1f} {stack:.2f}",
            sep=" | ",
        )


def main(drives, *parts):
    drives, parts = Path(drives), parts or ("cost", "samples", "logs")
    study = simulate_study(drivers=6, runs=1)
    models = {
        "built-in": None,
        "SUMO model": train(drives / "sumo/fleet.parquet", drives / "sumo/labels.csv"),
        "study model": train(study.logs.drop("steering_deg"), study.labels),
    }
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        builds = {title: Built(Path(folder, title), model) for title, model in models.items()}
        for part in parts:
            show_cost(drives, builds) if part == "cost" else show_agreement(drives, builds, part)


if __name__ == "__main__":
    main(*sys.argv[1:])
