"""Where driving of a known style comes out, and where ordinary driving does."""

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.drives import CARS
from benchmarks.scoreboard.board import print_table
from drivestyle.trip import STYLES

AGGRESSIVE_CYCLES = ("US06", "ARB02", "HL07", "REP05")
MIN_TRIP_S = 480
TOWN_KMH, MOTORWAY_KMH = 60, 90
MIN_WINDOWS_OF_A_ROAD = 50


def cycle_scores(board):
    """The scores of the cycles that were designed to be aggressive, and of the mild ones."""
    advisor = pl.read_parquet(board.drives / "advisor" / "cycles.parquet")
    hard = advisor.filter(pl.col("trip").is_in(AGGRESSIVE_CYCLES))
    mild = [board.drives / "cycles" / f"{name}.csv" for name in ("udds", "hwfet", "wltc_3b")]
    return dict(board.analyze([hard, *mild]).trips.select("trip", "score").iter_rows())


def sumo_auc(board, trips):
    """How well the scores put aggressive trips above cautious ones, or None with few scores."""
    labels = pl.read_csv(board.drives / "sumo" / "labels.csv").filter(pl.col("style") != "normal")
    ends = labels.join(trips.select("trip", "score"), on="trip").drop_nulls("score")
    return roc_auc_score(ends["style"] == "aggressive", ends["score"]) if len(ends) > 9 else None


def known_styles(board):
    print_table(["Cycle", "Score"], cycle_scores(board).items())
    print(f"SUMO, simulated: AUC {sumo_auc(board, board.trips('sumo')):.3f}")


def style_shares(board, source):
    """Of a source's longer trips: how many there are, their mean score, and each style's share."""
    trips = board.trips(source).filter(pl.col("duration_s") >= MIN_TRIP_S * (source in CARS))
    return len(trips), trips["score"].mean(), [(trips["style"] == s).mean() for s in STYLES]


def motorway_less_town(board, source):
    """The mean over drivers of their windows' difference, or None under an hour of motorway."""
    windows = board.as_logged(source).windows.drop_nulls("score")
    return road_difference(
        windows.join(board.trips(source).select("trip", "driver"), on="trip"), 3600
    )


def road_difference(windows, min_motorway_s=0):
    """Motorway less town in a table of scored windows with their drivers."""
    speed, score = pl.col("speed_kmh"), pl.col("score")
    roads = {"motorway": speed > MOTORWAY_KMH, "town": speed < TOWN_KMH}
    drivers = windows.group_by("driver").agg(
        difference=score.filter(roads["motorway"]).mean() - score.filter(roads["town"]).mean(),
        **{road: on_it.sum() for road, on_it in roads.items()},
    )
    if drivers["motorway"].sum() * 6 < min_motorway_s:
        return None
    return drivers.filter(pl.min_horizontal(*roads) >= MIN_WINDOWS_OF_A_ROAD)["difference"].mean()


def ordinary_driving(board):
    rows, shares, roads = [], [], []
    for source in *CARS, "trucks", "buses":
        count, mean, styles = style_shares(board, source)
        if count:
            road = motorway_less_town(board, source)
            cells = [f"{share:.0%}" for share in styles]
            rows.append([source, count, f"{mean:.1f}", *cells, f"{road:+.1f}" if road else ""])
            shares += [styles] * (source in CARS)
            roads += [abs(road)] if road and source in CARS else []
    cells = [f"{share:.1%}" for share in np.mean(shares, axis=0)]
    rows.append(["cars, sources weighted equally", "", "", *cells, f"{np.mean(roads):.1f} in size"])
    print_table(["Source", "Trips", "Mean", *STYLES, "Motorway less town"], rows)
