"""What coaching changed: each coached driver's later score against the one expected without it.

Drivers are picked for a bad score, part of which was bad luck, so they improve anyway. The expected
score is therefore built in two steps. The earlier score is shrunk toward the fleet's mean by its
own uncertainty. Then the drivers who were not coached show, over the same days, how later scores
follow such shrunk ones. This is an analysis of covariance, and it holds for any choice of drivers
that was made from the earlier logs.
"""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.fleet.pooling import MIN_COMPARED_S, before_and_after
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import Schema, numbers, texts
from drivestyle.fleet.trends import direction
from drivestyle.style.uncertainty import DRIVER_SD, Z_95
from drivestyle.tables.names import Aliases
from drivestyle.trip import Floats

PROGRAMME = "(programme)"
CHANGES: Schema = {
    **texts("driver"),
    **numbers("change", "change_low", "change_high"),
    **texts("verdict"),
    "coached_on": pl.Date,
    **numbers("score_before", "score_expected", "score_after", "hours_before", "hours_after"),
    "compared_with": pl.Int64,
    **texts("note"),
}
NO_TRIPS = "no trip in the logs has this name"
NO_CONTROLS = "no driver who was not coached drove before and after"
REACH = timedelta(91)
"""Driving counts for so long before and after the day of coaching."""
DRIFT_SD = 1.0
SLOPE_SD = 0.1
PRIOR_DRIVERS = 4
"""Until the fleet shows otherwise, long-run scores drift by ``DRIFT_SD`` points, and keep their
distance from the mean to within ``SLOPE_SD``. Prior variances count as so many drivers."""


class _Effect(NamedTuple):
    """A change, the variance that is the driver's own, and the errors that others share.

    ``level_error`` comes from the controls' mean, and ``slope_error``, which has a sign, from
    their slope.
    """

    change: float
    own_variance: float
    level_error: float
    slope_error: float
    score_before: float
    score_after: float
    hours_before: float
    hours_after: float
    compared_with: int

    @classmethod
    def mean(cls, effects: "list[_Effect]") -> "_Effect":
        """Weighted by precision. Other dates have the same controls, so their errors add up."""
        table = cls(*np.array(effects).T)
        weights = 1 / np.array(table.own_variance)
        return cls(*np.average(effects, axis=0, weights=weights))._replace(
            own_variance=1 / weights.sum(),
            hours_before=float(np.sum(table.hours_before)),
            hours_after=float(np.sum(table.hours_after)),
            compared_with=int(np.min(table.compared_with)),
        )

    def columns(self) -> dict[str, float]:
        reach = Z_95 * (self.own_variance + self.level_error**2 + self.slope_error**2) ** 0.5
        return self._asdict() | {
            "change_low": self.change - reach,
            "change_high": self.change + reach,
            "score_expected": self.score_after - self.change,
        }


def coaching_changes(
    counted: pl.DataFrame, coached: Mapping[str, date], settings: AnalysisSettings
) -> pl.DataFrame:
    """A row for each coached driver, and a last one for the programme.

    ``counted`` is the ledger of the trips that count, with ``driver`` as their owner.
    """
    counted = counted.drop_nulls("kind")
    known = Aliases([counted["driver"].unique(maintain_order=True).to_list()])
    days: dict[str, date] = {}
    for name, day in coached.items():
        name = known.find(settings.roster.driver(name)) or known.find(name) or name
        days[name] = min(days.get(name, day), day)
    # A vehicle whose driver is not known may have been driven by someone who was coached.
    kinds = counted.filter(pl.col("driver").is_in(list(days)))["kind"].unique()
    counted = counted.filter(pl.col("kind").is_in(kinds.implode()))
    effects: dict[str, list[_Effect]] = defaultdict(list)
    unknown = [name for name in days if not known.find(name)]
    uncompared: dict[str, dict[str, Any]] = {name: {"note": NO_TRIPS} for name in unknown}
    for day in sorted(set(days.values())):
        since = pl.col("day") - day
        before = since.is_between(-REACH, timedelta(0), "left")
        after = since.is_between(timedelta(0), REACH, "right")
        fleet = before_and_after(counted, before, after, settings)
        own = [name for name in days if days[name] == day]
        seen = pl.col("after").is_not_null()
        is_control, is_own = fleet.select(
            control=seen & ~pl.col("driver").is_in(list(days)),
            own=seen & pl.col("driver").is_in(own),
        )
        names = fleet["driver"].filter(is_own)
        if not is_control.any():
            for name, *scores in fleet.filter(is_own)["driver", "before", "after"].rows():
                bare = zip(("score_before", "score_after"), scores, strict=True)
                uncompared[name] = {**dict(bare), "note": NO_CONTROLS}
            continue
        found = _effects(fleet, is_control.to_numpy(), is_own.to_numpy())
        for name, effect in zip(names, found, strict=True):
            effects[name].append(effect)

    each = {name: _Effect.mean(own) for name, own in effects.items()}
    too_little = (
        f"it needs {MIN_COMPARED_S // 60} minutes of scored driving in one type of vehicle, "
        f"in the {REACH.days} days before and in those after"
    )
    rows: list[dict[str, Any]] = [
        {"driver": name, "coached_on": day}
        | (each[name].columns() if name in each else uncompared.get(name, {"note": too_little}))
        for name, day in sorted(days.items())
    ]
    whole = _Effect.mean(list(each.values())).columns() if each else {}
    some = "" if len(each) == len(days) else f"{len(each):,} of "
    note = f"the mean of {some}the {len(days):,} who were coached"
    if len(days) == 1:
        note = "the change of the one driver who was coached"
    rows.append({"driver": PROGRAMME, "note": note if each else "nobody can be compared"} | whole)
    return pl.DataFrame(rows, CHANGES).with_columns(
        pl.col("^hours_.*$").round(2),
        pl.col("^(change|score)(_.*)?$").round(1) + 0.0,  # As they are shown, so only once.
        verdict=direction(pl.col("change_low"), pl.col("change_high")),
    )


def _effects(fleet: pl.DataFrame, control: np.ndarray, coached: np.ndarray) -> list[_Effect]:
    """The effect on each coached row of a table from ``before_and_after``."""
    before, after, noise_before, noise_after = (
        fleet[name].to_numpy() for name in ("before", "after", "before_variance", "after_variance")
    )
    # Where the controls vary beyond their noise, any score holds that much more that will pass.
    step, noise, count = (
        (after - before)[control],
        (noise_before + noise_after)[control],
        control.sum(),
    )
    scatter = (step - np.average(step, weights=1 / noise)) ** 2 * count / max(count - 1, 1)
    beyond = np.average(scatter - noise, weights=1 / (noise + DRIFT_SD**2) ** 2)
    passing = _variance(beyond * (count - 1), count - 1, DRIFT_SD) / 2
    noise_before, noise_after = noise_before + passing, noise_after + passing

    typical = fleet.select(pl.mean("before").over("vehicle_type")).to_series().to_numpy()
    excess = ((before - typical) ** 2 - noise_before).sum()
    spread = _variance(excess, fleet.height - fleet["vehicle_type"].n_unique(), DRIVER_SD)
    trust = spread / (spread + noise_before)
    standing = trust * (before - typical)
    moved, variance = after - typical - standing, trust * noise_before + noise_after

    weight = 1 / variance[control]
    offset: Floats = standing - np.average(standing[control], weights=weight)
    slope_precision = weight @ offset[control] ** 2 + SLOPE_SD**-2
    slope = weight @ (offset * moved)[control] / slope_precision
    change = moved - np.average(moved[control], weights=weight) - slope * offset
    controls = fleet["driver"].filter(control).n_unique()
    hours = fleet.select("before_s", "after_s").to_numpy() / 3600
    return [
        _Effect(
            change[at],
            variance[at],
            weight.sum() ** -0.5,
            offset[at] * slope_precision**-0.5,
            before[at],
            after[at],
            hours[at, 0],
            hours[at, 1],
            controls,
        )
        for at in np.flatnonzero(coached)
    ]


def _variance(sum_of_squares: float, degrees: int, prior_sd: float) -> float:
    return (max(sum_of_squares, 0) + PRIOR_DRIVERS * prior_sd**2) / (degrees + PRIOR_DRIVERS)
