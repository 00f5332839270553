"""Who is ranked, among whom, and how sure a rank is."""

from statistics import NormalDist

import numpy as np
import polars as pl

from drivestyle.fleet.tables import SCORE, as_minutes
from drivestyle.style.builtin import ORDINARY
from drivestyle.style.uncertainty import Z_95
from drivestyle.style.units import METRIC, Units
from drivestyle.style.verdicts import CUT_OFFS
from drivestyle.trip import Floats, Indices

MIN_KM = 5
USUAL_SHARE, ALWAYS_ENOUGH_KM = 0.25, 100
"""In a fleet that drives far, a rank needs this share of the median distance, up to so much."""
COACHED_SHARE = 0.2


def ranked(drivers: pl.DataFrame, units: Units = METRIC) -> pl.DataFrame:
    """Rank within each vehicle type, from the gentlest, and say why the rest are not ranked."""
    groups = drivers.partition_by("vehicle_type")
    return pl.concat(_ranked_peers(peers, units) for peers in groups).sort(
        "vehicle_type", "rank", "driver", nulls_last=True
    )


def _ranked_peers(peers: pl.DataFrame, units: Units) -> pl.DataFrame:
    kind, scored_km = pl.col("kind"), pl.col("rated_km")
    scored = peers.drop_nulls(["score", "kind"])
    usual_km = float(np.median(scored["rated_km"].to_numpy())) if len(scored) else 0.0
    least_km = round(min(max(MIN_KM, USUAL_SHARE * usual_km), ALWAYS_ENOUGH_KM))
    # A vehicle may pool several people, so it is never ranked against one.
    km = {k: scored.filter(kind == k)["rated_km"].sum() for k in ("driver", "vehicle")}
    basis = "driver" if (scored["kind"] == "driver").sum() > 1 else max(km, key=km.__getitem__)
    takes_part = (kind == basis) & (scored_km >= least_km) & pl.col("score").is_not_null()
    remark = (
        pl.when(pl.col("score").is_null())
        .then(None)
        .when(kind.is_null())
        .then(pl.lit("the logs name no driver, so these trips are pooled and not ranked"))
        .when((kind != basis) & (kind == "vehicle"))
        .then(pl.lit("a vehicle's trips with no known driver, so not ranked among drivers"))
        .when(kind != basis)
        .then(pl.lit("not ranked: no other driver is known, so vehicles are ranked"))
        .when(~takes_part & pl.col("distance_km").is_null())
        .then(
            pl.format(
                f"not ranked: {{}} min scored, and a rank needs {as_minutes(least_km):.0f} min",
                (scored_km * as_minutes(1)).round(1),
            )
        )
        .when(~takes_part)
        .then(
            pl.format(
                f"not ranked: {{}} {units.distance} scored, "
                f"and a rank needs {units.bound(least_km)}",
                (scored_km / units.km).round(1),
            )
        )
        .when(kind == "vehicle")
        .then(pl.lit("no driver is known, so this is a vehicle, ranked among vehicles"))
    )
    field = peers.filter(takes_part)
    low, high = rank_ranges(_posteriors(peers), _posteriors(field))
    rank = pl.when(takes_part).then("score").rank("min").cast(pl.Int64)
    return peers.with_columns(
        rank=rank,
        coach=_needs_coaching(rank, field["score"]) & kind.is_not_null() & (scored_km >= least_km),
        peers=pl.lit(len(field), pl.Int64),
        rank_low=pl.when(takes_part).then(pl.min_horizontal(rank, pl.Series(low))),
        rank_high=pl.when(takes_part).then(pl.max_horizontal(rank, pl.Series(high))),
        note=pl.concat_str(remark, "note", separator="; ", ignore_nulls=True).replace("", None),
    )


def _needs_coaching(rank: pl.Expr, field: pl.Series) -> pl.Expr:
    """Harsher than ordinary beyond doubt, and either aggressive or clearly among the harshest."""
    low = pl.col("score_low")
    harshest = (rank > (1 - COACHED_SHARE) * len(field)) & (
        low > pl.lit(field.median(), pl.Float64)
    )
    return ((low > ORDINARY) & ((pl.col("score") > CUT_OFFS[1]) | harshest)).fill_null(False)


def _posteriors(drivers: pl.DataFrame) -> tuple[Floats, Floats]:
    """Scores and standard errors. One end of an interval may have been cut off at 0 or 100."""
    score, low, high = (drivers[name].fill_null(0).to_numpy() for name in SCORE)
    return score, np.maximum(np.maximum(high - score, score - low) / Z_95, 0.01)


def rank_ranges(
    drivers: tuple[Floats, Floats], field: tuple[Floats, Floats]
) -> tuple[Indices, Indices]:
    """The 95% range of each driver's true rank in a field that includes them.

    Each is a pair of scores and standard errors. At any true score, the number of gentler peers
    has a known mean and variance. The doubt about the driver's own score adds to that variance.
    """
    z, grid = np.linspace(-5, 5, 101), np.linspace(0, 100, 201)
    cdf = [NormalDist().cdf(each) for each in z]
    gentler = np.interp((grid[:, None] - field[0]) / field[1], z, cdf)
    means, variances = gentler.sum(axis=1), (gentler * (1 - gentler)).sum(axis=1)
    score, error = drivers
    middle, ends = np.interp(score, grid, means) - 0.5, []
    for side in -1, 1:
        at, own = score + side * Z_95 * error, NormalDist().cdf(side * Z_95)
        moved = np.interp(at, grid, means) - own - middle
        spread = np.maximum(np.interp((score + at) / 2, grid, variances) - 0.14, 0)
        ends.append(1 + middle + side * np.sqrt(moved**2 + Z_95**2 * spread))
    low, high = np.rint(np.clip(ends, 1, max(len(field[0]), 1))).astype(np.intp)
    return low, high
