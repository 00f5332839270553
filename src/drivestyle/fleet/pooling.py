"""The figures of several trips taken together."""

from collections.abc import Sequence

import polars as pl

from drivestyle.features.events import KINDS
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import DAY, EXCESS, SCORED_SHARE
from drivestyle.style.builtin import MOTION_CAUSES
from drivestyle.style.uncertainty import DAY_SD


def pooled(
    ledger: pl.DataFrame, keys: Sequence[str], settings: AnalysisSettings, **more: pl.Expr
) -> pl.DataFrame:
    """One row for each group of trips, with the ledger's columns. Trips count by their evidence.

    The score's variance is that of the model in ``style.uncertainty``, or what the spread of the
    group's own days implies if that is more. A day's trips share its weather, load and hurry, so
    many short hops are not many independent samples of a driver.
    """
    score, weight = pl.col("mean_score"), pl.col("weight")
    day = [*keys, "day"]
    trips = ledger.with_columns(
        weight=pl.col("evidence_s"),
        day=DAY.cast(pl.Int64).fill_null(-1_000_000 - pl.col("id")),
    ).with_columns(day_weight=weight.sum().over(day), day_score=_mean(score, weight).over(day))
    variance = pl.max_horizontal(
        (
            weight**2 * (pl.col("error") ** 2 - DAY_SD**2)
            + weight * pl.col("day_weight") * DAY_SD**2
        ).sum()
        / weight.sum() ** 2,
        _variance_from_spread(pl.col("day_score"), pl.col("day_weight")),
    )
    by_evidence = [f"{cause}_excess" for cause in MOTION_CAUSES]
    by_time = [name for name in EXCESS if name not in by_evidence]
    by_time += ["aggressive_share", *(f"p_{style}" for style in settings.learnt_styles)]
    groups = trips.group_by(keys, maintain_order=True).agg(
        pl.col("distance_km", "scored_km", "driven_km", "scored_s").sum(),
        pl.col(*KINDS, *(f"{kind}_km" for kind in KINDS)).sum(),
        *(_mean(pl.col(name), pl.col("scored_s")) for name in by_time),
        *(_mean(pl.col(name), weight) for name in by_evidence),
        pl.col("max_speed_kmh").filter(pl.col("scored_s") > 0).max(),
        *(_mean(pl.col(f"tag_{tag}"), pl.col("tagged_windows")) for tag in settings.tags),
        _mean(score, weight),
        _mean(pl.col("bias"), weight),
        _median(pl.col("logged_step_s"), pl.col("driven_km")),
        error=variance.sqrt(),
        trips=pl.len().cast(pl.Int64),
        **more,
    )
    return groups.with_columns(scored_share=SCORED_SHARE)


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
