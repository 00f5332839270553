"""Does a coarser tracker move the score?

usage: python -m benchmarks.trackers DRIVES_FOLDER [development]

Fine logs are written as each tracker would have written them, as CSV files, and analysed. The
table gives the mean and the largest change of a trip's score, and how many trips got one. It is of
the held-out trips, unless the development trips are asked for.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from drivestyle import analyze

POSITION_NOISE_M = 2


def every(step_s):
    return lambda kmh, rng: np.arange(rng.integers(step_s), len(kmh), step_s)


def jittered(kmh, rng):
    """Every 7 to 13 s."""
    return np.cumsum(rng.integers(7, 14, len(kmh)))


def missing_some(kmh, rng):
    """Every 10 s, and one report in five is lost."""
    due = every(10)(kmh, rng)
    return due[rng.random(len(due)) > 0.2]


def at_random(kmh, rng):
    return np.cumsum(rng.integers(1, 31, len(kmh)))


def in_spells(step_s):
    """Two minutes at 1 s, then two at the longer step."""
    return lambda kmh, rng: np.union1d(
        np.flatnonzero(np.arange(len(kmh)) % 240 < 120), np.arange(0, len(kmh), step_s)
    )


def on_change(kmh, rng):
    """Whenever the speed has changed by 10 km/h, and at least every 30 s."""
    kept = [0]
    for second, speed in enumerate(kmh):
        if second - kept[-1] >= 30 or abs(speed - kmh[kept[-1]]) >= 10:
            kept.append(second)
    return np.array(kept)


def in_bursts(kmh, rng):
    """Every 10 s, and each second while the speed changes by over 1 m/s2."""
    return np.union1d(np.flatnonzero(np.abs(np.diff(kmh)) > 3.6) + 1, every(10)(kmh, rng))


def in_turns(kmh, rng):
    """Every 15 s, and every 2 s around the slowest moments, where junctions and bends are."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(kmh, 15, mode="edge"), 31)
    turning = (kmh > 5) & (kmh < around.min(axis=1) + 5) & (kmh < around.max(axis=1) - 15)
    return np.union1d(2 * np.flatnonzero(turning[::2]), every(15)(kmh, rng))


def by_distance(kmh, rng):
    """Every 150 m, and at least every 30 s."""
    due = np.cumsum(np.maximum(kmh / 3.6 / 150, 1 / 30))
    return np.flatnonzero(np.diff(due.astype(int), prepend=-1))


def silent_at_rest(kmh, rng):
    """Every 10 s, but after one report of a standstill not until the vehicle moves."""
    due = every(10)(kmh, rng)
    return due[(kmh[due] > 0) | (np.roll(kmh[due], 1) > 0)]


TRACKERS = {
    **{f"{step} s": every(step) for step in (1, 2, 5, 10, 20, 30)},
    "7 to 13 s": jittered,
    "10 s, a fifth lost": missing_some,
    "10 s, silent at rest": silent_at_rest,
    "1 to 30 s": at_random,
    "spells of 1 and 10 s": in_spells(10),
    "spells of 1 and 30 s": in_spells(30),
    "on a change of 10 km/h": on_change,
    "bursts when brisk": in_bursts,
    "bursts in turns": in_turns,
    "every 150 m": by_distance,
}


def thinned(log, tracker, seed=0):
    """The rows of a log with ``time_s`` and ``speed_kmh`` that a tracker would have kept."""
    time = (log["time_s"] - log["time_s"][0]).to_numpy()
    kmh = np.interp(np.arange(int(time[-1]) + 1), time, log["speed_kmh"].to_numpy())
    wanted = TRACKERS[tracker](kmh, np.random.default_rng(seed))
    rows = np.unique(np.searchsorted(time, wanted - 1e-6))
    return log[rows[rows < len(log)]].with_columns(pl.col("speed_kmh").round())


def with_track(log, seed=0):
    """A log with positions: its own, or else those of a straight road with a receiver's noise."""
    if "latitude" in log:
        return log
    time, mps = log["time_s"].to_numpy(), log["speed_kmh"].to_numpy() / 3.6
    driven = np.append(0, np.cumsum(np.diff(time) * (mps[1:] + mps[:-1]) / 2))
    north, east = np.random.default_rng(seed).normal(0, POSITION_NOISE_M, (2, len(log)))
    return log.with_columns(latitude=48 + (driven + north) / 111_195, longitude=9 + east / 74_400)


def rows_of(path):
    """A KIT or POLIDriving file's own rows, under common headers."""
    table = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy")
    names = {
        "Vehicle Speed Sensor [km/h]": "speed_kmh",
        "Accelerator Pedal Position D [%]": "pedal_pct",
        "speed": "speed_kmh",
        "throttle_position": "throttle_pct",
        "latitude": "latitude",
        "longitude": "longitude",
    }
    clock = pl.nth(0).str.split(":").cast(pl.List(pl.Float64)).list
    return (
        table.select(
            (3600 * clock.get(0) + 60 * clock.get(1) + clock.get(2)).alias("time_s"),
            *(pl.col(old).cast(float).alias(new) for old, new in names.items() if old in table),
        )
        .drop_nulls("speed_kmh")
        .filter(pl.col("time_s") == pl.col("time_s").cum_max())
    )


def public_logs(drives, *, held_out=True):
    """The KIT, POLIDriving and SUMO logs, by source and name."""
    kit, quito = sorted(drives.glob("kit/*.csv*")), sorted(drives.glob("polidriving/*/*.csv"))
    sumo = pl.read_parquet(drives / "sumo" / "fleet.parquet")
    sumo = sumo.filter((pl.col("driver") >= "d12") == held_out).drop("driver")
    return {
        "KIT": {p.stem: rows_of(p) for p in kit if (p.name >= "2017-07-15") == held_out},
        "POLIDriving": {
            p.stem: rows_of(p) for p in quito if (p.parent.name >= "driver3") == held_out
        },
        "SUMO": {name: log.drop("trip") for (name,), log in sumo.group_by("trip")},
    }


def analysed(logs):
    """The trips of named logs, read from CSV files."""
    with TemporaryDirectory() as folder:
        for name, log in logs.items():
            log.write_csv(Path(folder) / f"{name}.csv")
        return analyze(folder, report=False, jobs=1).trips


def as_tracked(logs, tracker, *, positions_only=False):
    """The trips that a tracker would have given."""
    if positions_only:
        logs = {name: with_track(log) for name, log in logs.items()}
    dropped = ["speed_kmh", "pedal_pct", "throttle_pct"] if positions_only else []
    return analysed(
        {
            name: thinned(logs[name], tracker, seed).drop(dropped, strict=False)
            for seed, name in enumerate(sorted(logs))
        }
    )


def changes(fine, coarse):
    """The change of each trip's score; null where the coarse log has none."""
    both = fine.drop_nulls("score").join(coarse, on="trip", how="left")
    return both["score_right"] - both["score"]


def sumo_auc(trips, drives):
    """How well the scores put aggressive trips above cautious ones, or None with no scores."""
    labels = pl.read_csv(drives / "sumo" / "labels.csv").filter(pl.col("style") != "normal")
    ends = labels.join(trips.select("trip", "score"), on="trip").drop_nulls("score")
    return roc_auc_score(ends["style"] == "aggressive", ends["score"]) if len(ends) > 9 else None


def _cell(change):
    if not change.count():
        return "`unknown`"
    worst = change[change.abs().arg_max()]
    return f"{change.mean():+.1f} ({worst:+.1f}), {change.count()} of {len(change)}"


def main(drives, held_out):
    sources = public_logs(drives, held_out=held_out)
    fine = {source: analysed(logs) for source, logs in sources.items()}
    print("| Tracker |", " | ".join(sources), "| SUMO AUC |\n|---|---|---|---|---|")
    print(f"| as logged | | | | {sumo_auc(fine['SUMO'], drives):.2f} |")
    cases = [(name, False) for name in TRACKERS] + [(f"{s} s", True) for s in (1, 2, 5, 10, 20)]
    for tracker, positions in cases:
        found = {
            s: as_tracked(logs, tracker, positions_only=positions) for s, logs in sources.items()
        }
        cells = [_cell(changes(fine[source], found[source])) for source in sources]
        auc = sumo_auc(found["SUMO"], drives)
        title = f"{tracker}, positions only" if positions else tracker
        print(f"| {title} |", " | ".join(cells), f"| {auc:.2f} |" if auc else "| |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), held_out=sys.argv[2:] != ["development"])
