"""Does driving score the same in short hops as in one long trip?"""

from itertools import pairwise

import numpy as np
import polars as pl

from benchmarks.scoreboard.board import print_table
from benchmarks.scoreboard.trackers import thinned
from drivestyle import analyze


def by_the_clock(log, hop_s):
    """A log's rows, numbered by hop."""
    return log.with_columns(hop=(pl.col("time_s") - pl.min("time_s")) // hop_s)


def from_rest_to_rest(log):
    """Only the stretches of 1 to 3 minutes between standstills, laid end to end and numbered."""
    time, rests = log["time_s"].to_numpy(), []
    for row in np.flatnonzero(log["speed_kmh"].to_numpy() == 0):
        if not rests or time[row] - time[rests[-1]] >= 60:
            rests.append(row)
    hops, clock = [log.clear().with_columns(hop=0.0)], 0.0
    for first, last in pairwise(rests):
        if (lasted := time[last] - time[first]) <= 180:
            shifted = pl.col("time_s") - time[first] + clock
            hops.append(log[first : last + 1].with_columns(shifted, hop=float(first)))
            clock += lasted
    return pl.concat(hops, how="vertical_relaxed")


def change(logs):
    """The score of logs as one driver's numbered hops, less their score as whole trips."""
    rows = pl.concat(
        log.select("time_s", "speed_kmh", "hop", driver=pl.lit("a"), trip=pl.lit(str(number)))
        for number, log in enumerate(logs)
    )
    hops = rows.with_columns(trip=pl.format("{}/{}", "trip", "hop"))
    whole, cut = (analyze(r.drop("hop"), report=False, jobs=1).drivers for r in (rows, hops))
    return cut["score"][0] - whole["score"][0]


def report(board):
    rows = []
    for source in "kit", "chicago", "ohio":
        for tracker in "1 s", "10 s":
            logs = [thinned(log, tracker) for log in board.logs(source, 480).values()]
            found = [change(by_the_clock(log, hop_s) for log in logs) for hop_s in (60, 120, 180)]
            found.append(change(map(from_rest_to_rest, logs)))
            rows.append([f"{source}, {tracker}", *(f"{each:+.1f}" for each in found)])
    print_table(["Trips", "60 s", "120 s", "180 s", "Rest to rest"], rows)
