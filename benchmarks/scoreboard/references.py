"""Does a fleet's own reference take the road out of the score, and leave the driver in?"""

from functools import cache

import numpy as np
import polars as pl
from scipy import stats

from benchmarks import streets
from benchmarks.drives import trips_of
from benchmarks.reference import fit_reference
from benchmarks.scoreboard.board import print_table
from benchmarks.scoreboard.levels import road_difference
from benchmarks.scoreboard.repeatability import MIN_TRIP_S, icc
from drivestyle import analyze, build_reference
from drivestyle.features.events import Thresholds
from drivestyle.files import scratch_folder
from drivestyle.roads.reference.fitting import Driver, Tally
from drivestyle.roads.reference.observing import observe
from drivestyle.style.judging import judge_trip

NO_PACE = "place, without the pace"
WAYS = {
    "polidriving": ("built-in", "speed", "place", NO_PACE),
    "envirocar": ("built-in", "speed"),
    "chicago": ("built-in", "speed"),
}


@cache
def _observed(drives, source):
    built_in = fit_reference(drives, without=source)
    seen = ((t.driver, observe(t, Thresholds(), built_in)) for t in trips_of(drives, source))
    return [(driver, found) for driver, found in seen if found]


def _reference(drives, source, without, by_place):
    with scratch_folder() as folder:
        tally = Tally(folder, fit_reference(drives, without=source))
        for driver, seen in _observed(drives, source):
            if driver != without:
                passes = seen.passes if by_place else seen.passes[:0]
                tally.add(Driver("driver", driver, "car"), seen._replace(passes=passes))
        return tally.fit()


def figures(board, source, way):
    """Mean score, motorway less town, and the driver's share of the variance between trips.

    ``way`` is "built-in", or else what a reference from the other drivers goes by.
    """
    built_in, rows, windows = fit_reference(board.drives, without=source), [], []
    reference = cache(lambda driver: _reference(board.drives, source, driver, way != "speed"))
    for trip in trips_of(board.drives, source):
        if board.holds(source, trip.driver, trip.name):
            own = trip if way == "built-in" else reference(trip.driver).annotate(trip, built_in)
            if way == NO_PACE:
                own.signals.pop("relative_pace", None)
            judged = judge_trip(own, None, Thresholds(), built_in)
            if judged.cause is None:
                rows.append((trip.driver, judged.estimate.score, trip.duration_s))
                kmh, score = judged.windows.mean_speed_mps * 3.6, judged.judgement.score
                windows.append(
                    pl.DataFrame({"driver": trip.driver, "speed_kmh": kmh, "score": score})
                )
    trips = pl.DataFrame(rows, ["driver", "score", "duration_s"], orient="row")
    trips, windows = trips.filter(pl.col("duration_s") >= MIN_TRIP_S), pl.concat(windows)
    repeated = len(trips) > trips["driver"].n_unique() > 1
    return (
        trips["score"].mean(),
        road_difference(windows.drop_nans()),
        icc(trips)[0] if repeated else np.nan,
    )


def order_kept(seed, drivers=20, trips=12):
    """Spearman's correlation with the true order: built-in, and with the fleet's own reference."""
    logs, truth = streets.mixed_fleet(np.random.default_rng(seed), drivers, trips)
    found = []
    for reference in None, build_reference(logs, jobs=1):
        scores = analyze(logs, reference=reference, report=False, jobs=1).drivers
        found.append(stats.spearmanr(scores["score"], [truth[d] for d in scores["driver"]])[0])
    return found


def report(board):
    rows = []
    for source, ways in WAYS.items():
        for way in ways:
            mean, road, share = figures(board, source, way)
            rows.append([source, way, f"{mean:.1f}", f"{road or np.nan:+.1f}", f"{share:.2f}"])
    print_table(["Source", "Reference", "Mean", "Motorway less town", "Driver's share"], rows)


def mixed_routes(board):
    seeds = range(5) if board.split == "development" else range(100, 110)
    found = np.array([order_kept(seed) for seed in seeds])
    print_table(
        ["Reference", "Spearman, mean", "Least"],
        [
            [way, f"{r.mean():.2f}", f"{r.min():.2f}"]
            for way, r in zip(("built-in", "place"), found.T, strict=True)
        ],
    )
