"""Who improved or slipped between two spans of days, beyond doubt."""

from statistics import NormalDist

import polars as pl

from drivestyle.fleet.periods import Days
from drivestyle.fleet.pooling import OWNER, before_and_after
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import TREND
from drivestyle.style.uncertainty import Z_95

FALSE_ALARMS = 0.05
"""The chance that anyone at all is named in a fleet in which nobody changed."""


def trends(
    counted: pl.DataFrame, days: tuple[Days, Days] | None, settings: AnalysisSettings
) -> pl.DataFrame:
    """Each driver's change of score in each type of vehicle, with its 95% interval.

    ``trend`` names a direction only where the change stands out among so many drivers, by
    Bonferroni's rule. Otherwise one driver in twenty would be named by chance.
    """
    if days is None:
        return counted.select(OWNER).clear().hstack(pl.DataFrame(schema=TREND))
    both = before_and_after(counted, days[0].holds, days[1].holds, settings).drop_nulls("after")
    change = pl.col("after") - pl.col("before")
    error = (pl.col("before_variance") + pl.col("after_variance")).sqrt()
    z = -NormalDist().inv_cdf(FALSE_ALARMS / 2 / max(both.height, 1))
    return both.select(
        *OWNER,
        trend=direction(change - z * error, change + z * error),
        change=change,
        change_low=change - Z_95 * error,
        change_high=change + Z_95 * error,
    )


def direction(low: pl.Expr, high: pl.Expr) -> pl.Expr:
    """What the interval of a change of score shows. Lower is gentler."""
    return (
        pl.when(high < 0)
        .then(pl.lit("improved"))
        .when(low > 0)
        .then(pl.lit("slipped"))
        .when(low.is_not_null())
        .then(pl.lit("no clear change"))
    )
