"""Does the score tell drivers apart, and do its intervals hold?"""

import numpy as np
import polars as pl
from scipy import stats

from benchmarks.scoreboard.board import print_table, together

MIN_TRIP_S = 180
SPLITS = 20


def icc(trips):
    """ICC(1) of scores by driver, from a one-way analysis of variance, with its 95% interval."""
    drivers = trips.group_by("driver").agg(pl.len(), pl.mean("score"), var=pl.var("score"))
    sizes, count, total = drivers["len"].to_numpy(), len(drivers), len(trips)
    between = (sizes * (drivers["score"].to_numpy() - trips["score"].mean()) ** 2).sum()
    within = np.nansum((sizes - 1) * drivers["var"].to_numpy())
    ratio = (between / (count - 1)) / (within / (total - count))
    ratios = ratio / np.append(1, stats.f.ppf([0.975, 0.025], count - 1, total - count))
    usual_size = (total - (sizes**2).sum() / total) / (count - 1)
    return (ratios - 1) / (ratios + usual_size - 1)


def driver_share(board, source):
    return icc(board.trips(source).filter(pl.col("duration_s") >= MIN_TRIP_S))


def _one_route(board):
    rows = pl.read_parquet(board.drives / "one_route" / "one_route.parquet")
    rows = rows.filter(pl.col("driver").is_in(board.trips("one_route")["driver"].implode()))
    step = pl.col("time_s").diff().over("driver").fill_null(0)
    return rows.with_columns(
        km=pl.col("speed_kmh") * step / 3600, air_g=pl.col("mass air flow (g/s)") * step
    )


def _route_halves(board):
    """Each driver's two halves of the route, by distance, as drivers of their own."""
    second = (pl.col("km").cum_sum() > pl.col("km").sum() / 2).over("driver").cast(int)
    half = pl.format("{}/{}", "driver", second)
    rows = _one_route(board).select("time_s", "speed_kmh", "throttle_pct", driver=half)
    return _paired(board.analyze(rows, "one_route").drivers)


def _paired(halves):
    names = pl.col("driver").str.splitn("/", 2).struct.rename_fields(["who", "half"])
    halves = halves.drop_nulls("score").with_columns(names.alias("names")).unnest("names")
    halves = halves.with_columns(error=(pl.col("score_high") - pl.col("score_low")) / 3.92)
    return halves.filter(half="0").join(halves.filter(half="1"), on="who")


def route_figures(board):
    """How well the route's halves agree, and how well the score follows the air used per km."""
    halves = _route_halves(board)
    air = _one_route(board).group_by("driver").agg(air=pl.sum("air_g") / pl.sum("km"))
    both = air.join(board.trips("one_route"), on="driver")
    return (
        stats.pearsonr(halves["score"], halves["score_right"])[0],
        stats.spearmanr(both["score"], both["air"])[0],
    )


def drivers(board):
    for source in "chicago", "ohio", "tehran":
        print(
            "{}: ICC(1) {:.2f}, from {:.2f} to {:.2f}".format(source, *driver_share(board, source))
        )
    print("one_route: halves r {:.2f}, air per km Spearman {:.2f}".format(*route_figures(board)))
    for source in "chicago", "one_route":
        ranked = board.as_logged(source).drivers.drop_nulls("rank")
        places = (ranked["rank_high"] - ranked["rank_low"] + 1).median()
        styles = dict(ranked["style"].value_counts().iter_rows())
        print(f"{source}, every driver: median rank range {places:g} of {len(ranked)}, {styles}")


def _apart(pairs):
    errors = np.hypot(pairs["error"], pairs["error_right"])
    return ((pairs["score"] - pairs["score_right"]).abs() / errors).to_numpy()


def halves_apart(board, source, splits=SPLITS):
    """How many standard errors lie between two random halves of each driver's trips."""
    rng, logs, apart = np.random.default_rng(0), board.logs(source, 60), []
    for _ in range(splits):
        seen, dealt = {}, {}
        for name in rng.permutation(list(logs)).tolist():
            driver = logs[name]["driver"][0]
            seen[driver] = seen.get(driver, 0) + 1
            dealt[name] = logs[name].with_columns(driver=pl.lit(f"{driver}/{seen[driver] % 2}"))
        apart += [*_apart(_paired(board.analyze(together(dealt), source).drivers))]
    return np.array(apart)


def intervals(board):
    found = {"one_route, halves of the route": _apart(_route_halves(board))}
    for source in "chicago", "ohio", "tehran", "kit", "bmw_i3":
        if board.logs(source, 60):
            found[source] = halves_apart(board, source)
    print_table(
        ["Source", "Pairs of halves", "Within the 95% interval", "Within one standard error"],
        [
            [s, len(z), f"{np.mean(z < 1.96):.0%}", f"{np.mean(z < 1):.0%}"]
            for s, z in found.items()
        ],
    )
