"""Does a coarser tracker move the score?

Fine logs are thinned as each tracker would have written them, in whole km/h, and analysed.
"""

import numpy as np
import polars as pl

from benchmarks.scoreboard.board import print_table
from benchmarks.scoreboard.levels import sumo_auc
from benchmarks.scoreboard.loggers import FINE_SOURCES

POSITION_NOISE_M = 2
MIN_TRIP_S = 480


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


def corners(tolerance_kmh):
    """Only the corners of the curve, by the algorithm of Ramer, Douglas and Peucker."""

    def kept(kmh, rng):
        found, open_ = {0, len(kmh) - 1}, [(0, len(kmh) - 1)]
        while open_:
            first, last = open_.pop()
            off = np.abs(kmh[first : last + 1] - np.linspace(*kmh[[first, last]], last - first + 1))
            if off.max() > tolerance_kmh:
                found.add(corner := first + int(off.argmax()))
                open_ += [(first, corner), (corner, last)]
        return np.array(sorted(found))

    return kept


TRACKERS = {
    **{f"{step} s": every(step) for step in (1, 2, 5, 10, 15, 20, 30)},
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
    **{f"corners, to {kmh} km/h": corners(kmh) for kmh in (1, 2, 4)},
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


def interpolated(log):
    """A coarse log filled in to 1 Hz with straight lines."""
    time = np.arange(log["time_s"][0], log["time_s"][-1] + 1)
    kmh = np.interp(time, log["time_s"], log["speed_kmh"])
    return pl.DataFrame({"time_s": time, "speed_kmh": kmh.round(1)})


EXPORTS = {
    "": lambda log, tracker, seed: thinned(log, tracker, seed),
    ", interpolated": lambda log, tracker, seed: interpolated(thinned(log, tracker, seed)),
    ", positions only": lambda log, tracker, seed: thinned(with_track(log), tracker, seed).drop(
        "speed_kmh"
    ),
}


def tracked_scores(board, source, tracker, export=""):
    """The scores of a source's trips as a tracker would have logged them."""
    logs = board.logs(source, MIN_TRIP_S * (source != "sumo")).items()
    write = EXPORTS[export]
    return board.scores({n: write(log, tracker, i) for i, (n, log) in enumerate(logs)}, source)


def _cells(change):
    if change.count() < 2:
        return ["`unknown`", "", ""]
    return [f"{change.count() / len(change):.0%}", f"{change.mean():+.1f}", f"{change.std():.1f}"]


def report(board):
    sources = [source for source in FINE_SOURCES if board.logs(source, MIN_TRIP_S)]
    fine = pl.concat(board.scores(board.logs(source, MIN_TRIP_S), source) for source in sources)
    smooth, simulated = fine <= fine.quantile(0.25), board.logs("sumo", 0)
    cases = [(tracker, "") for tracker in TRACKERS if tracker != "1 s"]
    cases += [(tracker, ", interpolated") for tracker in ("5 s", "10 s", "7 to 13 s")]
    cases += [(f"{step} s", ", positions only") for step in (1, 2, 5, 10)]

    def row(tracker, export):
        change = pl.concat(tracked_scores(board, s, tracker, export) for s in sources) - fine
        sumo = tracked_scores(board, "sumo", tracker, export)
        auc = sumo_auc(board, pl.DataFrame({"trip": list(simulated), "score": sumo}))
        gentlest = _cells(change.filter(smooth))[1]
        return [tracker + export, *_cells(change), gentlest, f"{auc:.2f}" if auc else ""]

    print(f"{fine.count()} real trips of 8 minutes or more\n")
    header = ["Tracker", "Scored", "Mean change", "Its spread", "Smoothest quarter", "SUMO AUC"]
    print_table(header, [row(*case) for case in cases])
