"""How quickly, in how much memory and how well ``watch`` answers.

    python benchmarks/live.py DRIVES [time] [memory] [agreement] [delay] [--all]

DRIVES holds ``sumo`` and ``kit``. The context's length was chosen on SUMO's drivers d00 to d11,
and the figures come from the others. Without ``--all``, which takes about five minutes, the day of
samples is at 1 Hz only and there is one simulated driver for each change of style.
"""

import gzip
import os
import sys
import time
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle import Watcher, analyze, train
from drivestyle.live.lines import LineReader
from drivestyle.simulate import STYLES, simulate_study, simulate_style_change

FIRST_HELD_OUT = "d12"
HOLD_WINDOWS = 5


def fed(log, **options):
    watcher = Watcher(**options)
    verdicts = [v for row in log.iter_rows(named=True) for v in watcher.feed(row)]
    rows = [(v.trip, v.start_s, v.end_s, v.style, v.score) for v in verdicts]
    schema = {"trip": str, "start_s": float, "end_s": float, "live": str, "live_score": float}
    return pl.DataFrame(rows, schema, orient="row")


def answer_times(lines, model):
    """Milliseconds from each line that completes a window to its JSON, and of all lines."""
    reader, took, began = LineReader(Watcher(model), print), [], time.perf_counter()
    for line in lines:
        start = time.perf_counter()
        if [verdict.as_json() for verdict in reader.feed([line])]:
            took.append(time.perf_counter() - start)
    return 1000 * np.array(took), 1000 * (time.perf_counter() - began) / len(took)


def as_lines(log):
    return log.write_csv(float_precision=3).encode().splitlines()


def joined(fleet, seconds):
    """The fleet's speeds, one trip after the other, as one drive."""
    speed = np.resize(fleet["speed_kmh"].to_numpy(), seconds)
    return pl.DataFrame({"time_s": np.arange(seconds), "speed_kmh": speed})


def show_time(drives, fleet, model):
    study = simulate_study(drivers=3, runs=1)
    own = train(study.logs, study.labels)
    simulated, _ = simulate_style_change("normal", "aggressive")
    fine = np.arange(0, 1200, 0.01)
    fast = pl.DataFrame(
        {
            name: np.interp(fine, simulated["time_s"], simulated[name])
            for name in ("time_s", "speed_kmh", "longitudinal_acceleration_mps2", "throttle_pct")
        }
    )
    obd = max((drives / "kit").glob("*.csv.gz"), key=lambda path: path.stat().st_size)
    logs = {
        "1 Hz, speed": (as_lines(joined(fleet, 1800)), model),
        "11 Hz OBD (KIT)": (gzip.decompress(obd.read_bytes()).splitlines()[:20_000], model),
        "10 Hz simulator, 12 columns": (as_lines(simulated), own),
        "100 Hz, 4 columns": (as_lines(fast), own),
    }
    print("ms a window: median and 99th percentile to answer; all work, its other rows included")
    for title, (lines, trained) in logs.items():
        for scorer, chosen in ("built-in", None), ("model", trained):
            took, whole = answer_times(lines, chosen)
            middle, top = np.quantile(took, [0.5, 0.99])
            print(f"  {title:28} {scorer:8} {middle:5.1f} {top:5.1f} {whole:5.1f}")


def resident_mb():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def show_memory(fleet, rate_hz):
    hour = joined(fleet, 3601)
    speeds = np.interp(np.arange(3600 * rate_hz) / rate_hz, *hour.get_columns()).tolist()
    watcher, seen = Watcher(), []
    for hours in range(24):
        for at, speed in enumerate(speeds):
            watcher.feed(time_s=3600 * hours + at / rate_hz, speed_kmh=speed)
        seen.append(resident_mb())
    print(f"MB after 1, 12 and 24 hours at {rate_hz} Hz:", *(f"{seen[h]:.1f}" for h in (0, 11, 23)))


def balanced(windows):
    right = windows.group_by("style").agg((pl.col("live") == pl.col("style")).mean())
    return right["live"].mean()


def show_agreement(fleet, model):
    for scorer, chosen in ("built-in", None), ("model", model):
        batch = analyze(fleet, report=False, model=chosen).windows
        batch = batch.select(
            pl.col("trip", "style").cast(str), pl.col("start_s").cast(float), "score"
        )
        both = batch.filter(pl.col("style") != "unknown").join(
            fed(fleet, model=chosen), on=["trip", "start_s"]
        )
        known = both.filter(pl.col("live") != "unknown")
        apart = (known["score"] - known["live_score"]).abs().mean()
        print(
            f"{scorer}: balanced agreement {balanced(known):.3f} on {len(known):,} windows with a "
            f"live style, {balanced(both):.3f} on all {len(both):,}; scores {apart:.1f} apart"
        )


def delay_s(log, change_s, model):
    """Until the score passes half-way between its two levels, and stays there for 30 s."""
    live = fed(log, model=model).drop_nulls("live_score")
    end_s, score = live["end_s"].to_numpy(), live["live_score"].to_numpy()
    before, after = score[end_s <= change_s].mean(), score[end_s > change_s + 180].mean()
    past = ((score - (before + after) / 2) * np.sign(after - before) > 0)[end_s > change_s]
    held = np.convolve(past, np.ones(HOLD_WINDOWS), "valid") == HOLD_WINDOWS
    return end_s[end_s > change_s][held.argmax()] - change_s if held.any() else np.inf


def sumo_changes(fleet, labels, pairs):
    """A cautious and an aggressive driver's trips on one kind of road, joined either way round."""
    for road in "town", "rural", "motorway":
        trips = labels.filter(pl.col("trip").str.ends_with(road))
        ends = [trips.filter(style=style)["trip"][:pairs] for style in ("cautious", "aggressive")]
        for pair in zip(*ends, strict=True):
            for names in pair, pair[::-1]:
                first, second = (fleet.filter(trip=name)["speed_kmh"].to_numpy() for name in names)
                # Join them where their speeds meet, so that the seam is no manoeuvre.
                apart = np.abs(first[-60:, None] - second[:60])
                last, start = np.unravel_index(apart.argmin(), apart.shape)
                first = first[: len(first) - 60 + last]
                speed = np.append(first, second[start:])
                yield pl.DataFrame({"time_s": range(len(speed)), "speed_kmh": speed}), len(first)


def show_delay(fleet, labels, model, many):
    simulated = [
        simulate_style_change(*pair, seed=seed)
        for pair in permutations(STYLES if many else STYLES[::2], 2)
        for seed in range(1, 4 if many else 2)
    ]
    sumo = list(sumo_changes(fleet, labels, 8 if many else 2))
    for title, changes, chosen in (
        ("simulator, built-in", simulated, None),
        ("joined SUMO trips, built-in", sumo, None),
        ("joined SUMO trips, model", sumo, model),
    ):
        delays = [delay_s(log, change_s, chosen) for log, change_s in changes]
        low, middle, high = np.quantile(delays, [0.25, 0.5, 0.75], method="nearest")
        print(f"{title}: {middle:.0f} s (quartiles {low:.0f}, {high:.0f}), {len(delays)} changes")


def main(drives, *wanted):
    many = "--all" in wanted
    parts = set(wanted) - {"--all"} or {"time", "memory", "agreement", "delay"}
    fleet = pl.read_parquet(drives / "sumo" / "fleet.parquet")
    labels = pl.read_csv(drives / "sumo" / "labels.csv")
    held_out = pl.col("driver") >= FIRST_HELD_OUT
    model = train(fleet.filter(~held_out), labels.filter(~held_out))
    fleet, labels = fleet.filter(held_out), labels.filter(held_out)
    if "time" in parts:
        show_time(drives, fleet, model)
    for rate_hz in (1, 10)[: 1 + many] if "memory" in parts else ():
        show_memory(fleet, rate_hz)
    if "agreement" in parts:
        show_agreement(fleet, model)
    if "delay" in parts:
        show_delay(fleet, labels, model, many)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
