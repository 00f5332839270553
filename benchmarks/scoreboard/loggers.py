"""Does a fine logger's rounding, rate, noise or clock move the score? Does one emergency stop?"""

import numpy as np
import polars as pl

from benchmarks.scoreboard.board import print_table

FINE_SOURCES = ("kit", "polidriving", "chicago", "ohio", "bmw_i3")
MILE = 1.609344


def _at_10_hz(time, kmh, rng):
    ticks = (time[:, None] + np.arange(10) / 10)[:-1][np.diff(time) == 1].ravel()
    return ticks, np.interp(ticks, time, kmh)


LOGGERS = {
    "whole km/h": lambda time, kmh, rng: (time, kmh.round()),
    "whole mph": lambda time, kmh, rng: (time, (kmh / MILE).round() * MILE),
    "10 Hz": _at_10_hz,
    "0.3 km/h of noise": lambda time, kmh, rng: (time, abs(kmh + rng.normal(0, 0.3, len(kmh)))),
    "a clock off by up to 0.3 s": lambda time, kmh, rng: (
        time + rng.uniform(-0.3, 0.3, len(time)),
        kmh,
    ),
}


def _log(time_s, speed_kmh):
    return pl.DataFrame({"time_s": time_s, "speed_kmh": speed_kmh})


def relogged(log, logger, seed=0):
    """A 1 Hz log as another logger would have written it."""
    time, kmh = log["time_s"].to_numpy() * 1.0, log["speed_kmh"].to_numpy()
    return _log(*LOGGERS[logger](time, kmh, np.random.default_rng(seed)))


def with_emergency_stop(kmh):
    """A 1 Hz drive with a stop at 8 m/s² from its top speed, and the way back up."""
    at = int(np.argmax(kmh[300:-300])) + 300
    stop = np.concatenate([np.arange(kmh[at], 0, -28.8), np.zeros(3), np.arange(0, kmh[at], 5.0)])
    return np.concatenate([kmh[:at], stop, kmh[at:]])


def logger_changes(board, source):
    """For each logger, the change of each trip's score."""
    logs = board.logs(source)
    clean = board.scores(logs, source)
    return {
        logger: board.scores({n: relogged(log, logger) for n, log in logs.items()}, source) - clean
        for logger in LOGGERS
    }


def emergency_changes(board, source):
    """What one emergency stop adds to the first half hour of each trip that is so long."""
    halves = {n: log["speed_kmh"].to_numpy()[:1800] for n, log in board.logs(source, 1800).items()}
    whole = {
        n: kmh for n, kmh in halves.items() if board.logs(source)[n]["time_s"][:1800].max() < 1810
    }
    if not whole:
        return pl.Series([], dtype=float)
    before, after = (
        board.scores(
            {n: _log(np.arange(len(s := add(kmh))), s) for n, kmh in whole.items()}, source
        )
        for add in (np.array, with_emergency_stop)
    )
    return after - before


def report(board):
    sources = [source for source in FINE_SOURCES if board.logs(source)]
    found = [
        logger_changes(board, source) | {"one emergency stop": emergency_changes(board, source)}
        for source in sources
    ]
    rows = []
    for name in found[0]:
        change = pl.concat(each[name] for each in found).drop_nulls()
        figures = change.mean(), change.abs().quantile(0.95), change.abs().max()
        rows.append([name, len(change), *(f"{figure:.1f}" for figure in figures)])
    print_table(["Change", "Trips", "Mean", "95th percentile of its size", "Largest"], rows)
