"""The figures of several trips taken together."""

from collections.abc import Sequence

import polars as pl

from drivestyle.features.events import KINDS
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import (
    AMOUNTS,
    EVENTS_PER_HOUR,
    EXCESS,
    FIGURES,
    NO_SPEED,
    RATED_KM,
    ROAD_MIX,
    SCORED_SHARE,
    SECONDS,
)
from drivestyle.style.builtin import MOTION_CAUSES
from drivestyle.style.builtin.scoring import score_of
from drivestyle.style.uncertainty import DAY_SD

OWNER = ("driver", "vehicle_type")
"""Scores are compared within these: a driver who moves from a van to a car has not changed."""
MIN_COMPARED_S = 600


def pooled(
    ledger: pl.DataFrame, keys: Sequence[str], settings: AnalysisSettings, **more: pl.Expr
) -> pl.DataFrame:
    """One row for each group of trips, with the ledger's columns. Trips count by their evidence."""
    by_time = ["aggressive_share", *(f"p_{style}" for style in settings.learnt_styles)]
    groups = _scored(
        ledger,
        keys,
        *map(known_sum, ("distance_km", "handling_s")),
        pl.col("scored_km", "driven_km", *NO_SPEED, *(f"{kind}_km" for kind in KINDS)).sum(),
        # Events with no distance to divide them by are counted by the hour.
        pl.col(KINDS).filter(pl.col("no_speed_s").is_null()).sum(),
        *(_mean(pl.col(name), pl.col("scored_s")) for name in by_time),
        pl.col("max_speed_kmh").filter(pl.col("scored_s") > 0).max(),
        *(_mean(pl.col(f"tag_{tag}"), pl.col("tagged_windows")) for tag in settings.tags),
        _median(pl.col("logged_step_s"), pl.col("driven_km")),
        trips=pl.len().cast(pl.Int64),
        **more,
    )
    return groups.with_columns(
        scored_share=SCORED_SHARE, rated_km=RATED_KM, events_per_hour=EVENTS_PER_HOUR
    )


def known_sum(name: str) -> pl.Expr:
    """A column's sum, which is null where no row has a value."""
    return pl.when(pl.col(name).count() > 0).then(pl.col(name).sum())


def totals() -> dict[str, pl.Expr]:
    """For ``pooled``: the figures behind the score, the use of the vehicles, and their energy.

    A sum is null where no trip has the figure, and a cost where any trip's fuel has no price.
    """
    found = {name: known_sum(name) for name in ("hours", *SECONDS, *AMOUNTS)}
    origin = pl.col("energy_origin")
    priced = pl.col("cost").count() == origin.count()
    weights = {name: _weight_of(name.rpartition("_")[0]) for name in FIGURES}
    weights |= dict.fromkeys(ROAD_MIX, pl.col("distance_km"))
    # A vehicle that never moves burns fuel too.
    weights["energy_error"] = pl.col("distance_km") + 0.001
    weights["night_share"] = pl.col("moving_s")
    return {
        **found,
        **{name: pl.when(priced).then(found[name]) for name in found if name.endswith("cost")},
        **{
            name: _mean(pl.col(name), weight * pl.col(name).is_not_null())
            for name, weight in weights.items()
        },
        "energy_origin": pl.when(origin.drop_nulls().n_unique() > 1)
        .then(pl.lit("mixed"))
        .otherwise(origin.max()),
    }


def before_and_after(
    counted: pl.DataFrame, before: pl.Expr, after: pl.Expr, settings: AnalysisSettings
) -> pl.DataFrame:
    """Each ``OWNER``'s unshrunk score, variance and scored seconds on two sets of days.

    The columns are ``before``, ``before_variance`` and ``before_s``, and the same for ``after``,
    which are null for those who drove too little then. What a logger's step adds to a score
    cancels, unless the logger changed.
    """
    needed = *OWNER, *EXCESS, "id", "day", "mean_score", "error", "bias", "scored_s", "evidence_s"
    trips = counted.select(*needed, "kind").drop_nulls(["kind", "mean_score"])
    sides = _scored(trips.filter(before | after).with_columns(late=after), [*OWNER, "late"])
    sides = sides.filter(pl.col("scored_s") >= MIN_COMPARED_S)
    built_in = score_of(sides.select(pl.sum_horizontal(*EXCESS)).to_series().to_numpy())
    sides = sides.with_columns(score="mean_score" if settings.ordered else pl.Series(built_in))
    early, late = (
        sides.filter(late=name == "after").select(
            *OWNER,
            pl.col("score").alias(name),
            (pl.col("error") ** 2).alias(f"{name}_variance"),
            pl.col("scored_s").alias(f"{name}_s"),
            pl.col("bias").alias(f"{name}_bias"),
        )
        for name in ("before", "after")
    )
    both = early.join(late, on=OWNER, how="left", nulls_equal=True, maintain_order="left")
    new_bias = pl.col("after_bias") - pl.col("before_bias")
    return both.with_columns(pl.col("after_variance") + new_bias**2)


def _scored(
    ledger: pl.DataFrame, keys: Sequence[str], *others: pl.Expr, **more: pl.Expr
) -> pl.DataFrame:
    """Group trips, and pool what their score and its error are made of.

    The score's variance is that of the model in ``style.uncertainty``, or what the spread of the
    group's own days implies if that is more. A day's trips share its weather, load and hurry, so
    many short hops are not many independent samples of a driver.
    """
    score, weight = pl.col("mean_score"), pl.col("weight")
    day = [*keys, "day"]
    trips = ledger.with_columns(
        weight=pl.col("evidence_s"),
        day=pl.col("day").cast(pl.Int64).fill_null(-1_000_000 - pl.col("id")),
    ).with_columns(day_weight=weight.sum().over(day), day_score=_mean(score, weight).over(day))
    variance = pl.max_horizontal(
        (
            weight**2 * (pl.col("error") ** 2 - DAY_SD**2)
            + weight * pl.col("day_weight") * DAY_SD**2
        ).sum()
        / weight.sum() ** 2,
        _variance_from_spread(pl.col("day_score"), pl.col("day_weight")),
    )
    return trips.group_by(keys, maintain_order=True).agg(
        pl.col("scored_s").sum(),
        *(_mean(pl.col(name), _weight_of(name.removesuffix("_excess"))) for name in EXCESS),
        _mean(score, weight),
        _mean(pl.col("bias"), weight),
        *others,
        error=variance.sqrt(),
        **more,
    )


def _weight_of(cause: str) -> pl.Expr:
    return pl.col("evidence_s" if cause in MOTION_CAUSES else "scored_s")


def _mean(values: pl.Expr, weight: pl.Expr) -> pl.Expr:
    """A missing value counts as 0, as a cause does that a logger cannot show. None if all are."""
    return pl.when(values.count() > 0).then((values * weight).sum() / weight.sum())


def _median(values: pl.Expr, weight: pl.Expr) -> pl.Expr:
    reached = weight.sort_by(values, nulls_last=True).cum_sum() >= weight.sum() / 2
    return values.sort(nulls_last=True).filter(reached).first()


def _variance_from_spread(cluster_score: pl.Expr, cluster_weight: pl.Expr) -> pl.Expr:
    """The variance of the weighted mean, if clusters of trips were drawn independently."""
    weight = pl.col("weight")
    spread = _mean(cluster_score**2, weight) - _mean(cluster_score, weight) ** 2
    concentration = _mean(cluster_weight, weight) / weight.sum()
    return pl.when(concentration < 1 - 1e-9).then(spread * concentration / (1 - concentration))
