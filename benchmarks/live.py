"""How quickly, in how much memory and how well ``watch`` answers.

    python -m benchmarks.live DRIVES [time] [replay] [memory] [agreement] [delay] [can] [mqtt]
    python -m benchmarks.live DRIVES vehicles=N
    python -m benchmarks.live DRIVES replay against=SRC

DRIVES holds ``sumo``, ``kit``, ``ohio`` and ``etios``. The model learns from SUMO's drivers d00 to
d17, and agreement and delay come from the others. Memory is read from /proc, so that part needs
Linux. ``mqtt`` needs Mosquitto, as does ``vehicles``, in which so many drive for 12 minutes in real
time. SRC is the ``src`` folder of another version, whose replays take turns with this one's.
"""

import io
import json
import os
import subprocess
import sys
import time
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.fleets import unbroken, write_candump
from benchmarks.live_links import show_can, show_mqtt, show_paced_mqtt
from drivestyle import Watcher, analyze, train
from drivestyle.simulate import STYLES, simulate_study, simulate_style_change

FIRST_HELD_OUT = "d18"
HOLD_WINDOWS = 5
TEN_HOURS_S = 36_000


def fed(log, **options):
    watcher = Watcher(**options)
    verdicts = [v for row in log.iter_rows(named=True) for v in watcher.feed(row)]
    rows = [(v.trip, v.start_s, v.end_s, v.style, v.score) for v in verdicts]
    schema = {"trip": str, "start_s": float, "end_s": float, "live": str, "live_score": float}
    return pl.DataFrame(rows, schema, orient="row")


def object_ms(log, model):
    """From each sample that completes a window to its verdict: on the clock, and in CPU time."""
    watcher, took = Watcher(model), []
    for row in log.iter_rows(named=True):
        start = time.perf_counter(), time.process_time()
        if watcher.feed(row):
            took.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return 1000 * np.array(took).T


def command(*arguments, model, output=subprocess.PIPE, source=None):
    words = [sys.executable, "-m", "drivestyle", "watch", *arguments]
    words += ["--model", model] if model else []
    environment = os.environ | {"PYTHONPATH": source} if source else None
    return subprocess.Popen(words, stdin=subprocess.PIPE, stdout=output, env=environment)


def command_ms(log, model):
    """From writing a row that completes a window into the pipe, to reading its JSON."""
    watcher, took, sent = Watcher(model), [], 0
    answers = [len(watcher.feed(row)) for row in log.iter_rows(named=True)]
    header, *lines = log.write_csv().encode().splitlines(keepends=True)
    with command(model=model) as process:
        process.stdin.write(header)
        for at in np.flatnonzero(answers):
            process.stdin.write(b"".join(lines[sent:at]))
            process.stdin.flush()
            # In a drive the other rows come over 6 s, so let it catch up with them.
            time.sleep(0.002 + 5e-5 * (at - sent) if took else 2)
            start, sent = time.perf_counter(), at + 1
            process.stdin.write(lines[at])
            process.stdin.flush()
            for _ in range(answers[at]):
                json.loads(process.stdout.readline())
            took.append(time.perf_counter() - start)
        process.communicate()
    return 1000 * np.array(took)


def joined(fleet, seconds):
    """The fleet's speeds, one trip after the other, as one drive."""
    speed = np.resize(fleet["speed_kmh"].to_numpy(), seconds)
    return pl.DataFrame({"time_s": np.arange(seconds), "speed_kmh": speed})


def timed_logs(drives, fleet, model, folder):
    """An hour of each kind of log, and the file of a model that suits it."""
    study = simulate_study(drivers=3, runs=1)
    train(study.logs, study.labels).save(own := folder / "simulator.json")
    model.save(general := folder / "sumo.json")
    simulated, _ = simulate_style_change("normal", "aggressive")
    simulated = pl.concat([simulated[:-1]] * 3).with_columns(time_s=pl.int_range(pl.len()) / 10)
    fine = np.arange(360_000) / 100
    names = "time_s", "speed_kmh", "longitudinal_acceleration_mps2", "throttle_pct"
    fast = {name: np.interp(fine, simulated["time_s"], simulated[name]).round(3) for name in names}
    obd = max((drives / "kit").glob("*.csv.gz"), key=lambda path: path.stat().st_size)
    obd = pl.read_csv(obd, infer_schema=False, encoding="utf8-lossy")
    clock = pl.col("Time").str.to_time("%T%.f").cast(pl.Int64) / 1e9
    return {
        "1 Hz, speed": (joined(fleet, 3600), general),
        "11 Hz OBD (KIT)": (obd.filter((clock - clock.first()).is_between(0, 3600)), general),
        "10 Hz, 12 columns": (simulated, own),
        "100 Hz, 4 columns": (pl.DataFrame(fast), own),
    }


def show_time(logs):
    print("ms a window, median and 99th percentile: Watcher, its CPU time, and the command")
    for title, (log, trained) in logs.items():
        half = log[: len(log) // 2]
        for scorer, model in ("built-in", None), ("model", trained):
            took = *object_ms(half, model), command_ms(half, model)
            figures = ("{:5.1f} {:5.1f}".format(*np.quantile(ms, [0.5, 0.99])) for ms in took)
            print(f"  {title:18} {scorer:8}", *figures, sep="   ", flush=True)


def show_replay(logs, folder):
    print("A finished hour: seconds to the first line and to the last, and rows a second")
    for title, (log, trained) in logs.items():
        log.write_csv(path := folder / "hour.csv")
        for scorer, model in ("built-in", None), ("model", trained):
            start = time.perf_counter()
            with command(path, "--no-follow", model=model) as process:
                first, *_, last = (time.perf_counter() - start for _ in process.stdout)
            print(f"  {title:18} {scorer:8} {first:5.2f} {last:5.1f} {len(log) / last:8,.0f}")


def replay_s(path, source):
    """Seconds on the clock and of CPU time, start-up and workers included."""
    start, before = time.perf_counter(), os.times()
    with command(path, "--no-follow", model=None, output=subprocess.DEVNULL, source=source) as one:
        assert one.wait() == 0
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def show_long_replays(drives, folder, others):
    """Only the built-in scorer, since another version may not open this one's models."""
    print("Ten finished hours: seconds, and CPU seconds. The quickest of three runs.")
    real = {
        "1 Hz, speed (Ohio)": ("ohio", "speed_kmh"),
        "2 s, speed and pedal (Etios)": ("etios", "speed_kmh", "pedal_pct"),
    }
    logs = {"1 Hz, speed (simulator)": (simulated := unbroken(TEN_HOURS_S))}
    for title, (name, *signals) in real.items():
        log = pl.read_parquet(drives / name / f"{name}.parquet").select("trip", "time_s", *signals)
        driven_s = pl.col("time_s").diff().over("trip").fill_null(0).cum_sum()
        logs[title] = log.filter(driven_s < TEN_HOURS_S)
    paths = {title: folder / f"{at}.csv" for at, title in enumerate(logs)}
    for title, log in logs.items():
        log.write_csv(paths[title])
    write_candump(paths.setdefault("candump", folder / "can.log"), simulated["speed_kmh"])
    for title, path in paths.items():
        runs = [[replay_s(path, source) for source in (None, *others)] for _ in range(3)]
        (own_s, own_cpu_s), *theirs = np.min(runs, axis=0)
        beside = (f"{s:5.1f} {cpu_s:5.1f} ({s / own_s:.1f} times)" for s, cpu_s in theirs)
        print(f"  {title:30} {own_s:5.2f} {own_cpu_s:5.2f}", *beside, sep="   ", flush=True)


def show_memory(fleet, rate_hz):
    """The command's resident memory while one unbroken day of dated rows is piped in."""
    day, seen = joined(fleet, 86_401), []
    seconds = np.arange(86_400 * rate_hz) / rate_hz
    log = pl.DataFrame({"time": seconds * 1000, "speed_kmh": np.interp(seconds, *day).round(2)})
    log = log.with_columns(pl.col("time").cast(int).cast(pl.Datetime("ms")).dt.offset_by("54y"))
    with command(model=None, output=subprocess.DEVNULL) as process:
        for hour, rows in enumerate(log.iter_slices(3600 * rate_hz)):
            rows.write_csv(text := io.BytesIO(), include_header=not hour)
            process.stdin.write(text.getvalue())
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            seen.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
    print(f"MB after 2, 12 and 24 hours at {rate_hz} Hz:", *(f"{seen[h]:.1f}" for h in (1, 11, 23)))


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


def show_delay(fleet, labels, model):
    simulated = [
        simulate_style_change(*pair, seed=seed)
        for pair in permutations(STYLES, 2)
        for seed in (21, 22)
    ]
    sumo = list(sumo_changes(fleet, labels, 3))
    for title, changes, chosen in (
        ("simulator, built-in", simulated, None),
        ("joined SUMO trips, built-in", sumo, None),
        ("joined SUMO trips, model", sumo, model),
    ):
        delays = [delay_s(log, change_s, chosen) for log, change_s in changes]
        low, middle, high = np.quantile(delays, [0.25, 0.5, 0.75], method="nearest")
        print(f"{title}: {middle:.0f} s (quartiles {low:.0f}, {high:.0f}), {len(delays)} changes")


def main(drives, *wanted):
    parts = set(wanted) or {"time", "replay", "memory", "agreement", "delay", "can", "mqtt"}
    fleet = pl.read_parquet(drives / "sumo" / "fleet.parquet")
    labels = pl.read_csv(drives / "sumo" / "labels.csv")
    held_out = pl.col("driver") >= FIRST_HELD_OUT
    model = train(fleet.filter(~held_out), labels.filter(~held_out))
    fleet, labels = fleet.filter(held_out), labels.filter(held_out)
    with TemporaryDirectory() as folder:
        logs = timed_logs(drives, fleet, model, Path(folder)) if parts & {"time", "replay"} else {}
        if "time" in parts:
            show_time(logs)
        if "replay" in parts:
            show_replay(logs, Path(folder))
            others = [part.partition("=")[2] for part in wanted if part.startswith("against=")]
            show_long_replays(drives, Path(folder), others)
        speed_kmh = fleet["speed_kmh"].to_list()
        if "can" in parts:
            show_can(speed_kmh[:1000], Path(folder))
        if "mqtt" in parts:
            show_mqtt(speed_kmh, Path(folder))
        for count in (part[9:] for part in parts if part.startswith("vehicles=")):
            show_paced_mqtt(speed_kmh, Path(folder), int(count))
    if "memory" in parts:
        for rate_hz in 1, 10:
            show_memory(fleet, rate_hz)
    if "agreement" in parts:
        show_agreement(fleet, model)
    if "delay" in parts:
        show_delay(fleet, labels, model)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
