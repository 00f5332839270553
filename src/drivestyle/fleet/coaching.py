"""What coaching changed: each coached driver's later score against the one expected without it.

Drivers are picked for a bad score, part of which was bad luck, so they improve anyway. The expected
score is therefore built in two steps. The earlier score is shrunk toward the fleet's mean by its
own uncertainty. Then the drivers who were not coached show, over the same days, how later scores
follow such shrunk ones. This is an analysis of covariance, and it holds for any choice of drivers
that was made from the earlier logs.
"""

import os
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import InputError, UsageError
from drivestyle.fleet.options import EPOCH
from drivestyle.fleet.pooling import MIN_COMPARED_S, before_and_after
from drivestyle.fleet.roster.sheet import WORDS
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import Schema, numbers, texts
from drivestyle.fleet.trends import direction
from drivestyle.style.uncertainty import DRIVER_SD, Z_95
from drivestyle.tables.dates import day_readings, likely_orders, read_moment
from drivestyle.tables.names import Aliases
from drivestyle.tables.sheet import read_sheet
from drivestyle.tables.words import plain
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
HEADERS = {
    "driver": [*WORDS["driver"], "name", "coached driver", *WORDS["vehicle"]],
    "date": [
        *("coached on", "date coached", "coaching date", "date of coaching", "session date"),
        *("training date", *WORDS["date"], "coached", "day", "when", "from"),
    ],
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


def read_coached(source: Any) -> dict[str, date]:
    """The first day on which each driver was coached, from a sheet or a frame of driver and date.

    Raises
    ------
    InputError
        Naming the row that cannot be read.
    """
    is_path = isinstance(source, str | os.PathLike)
    if not (is_path or hasattr(source, "columns")):
        raise UsageError(f"The coached drivers are a path or a frame; got {type(source).__name__}.")
    label = os.fspath(source) if is_path else "The coached drivers"
    sheet = read_sheet(source, ["driver", "date", *HEADERS["driver"], *HEADERS["date"]])
    headers, columns = {plain(name.partition("(")[0]): name for name in sheet.columns}, []
    for role, names in HEADERS.items():
        columns += [headers[key] for key in map(plain, names) if key in headers][:1]
        if len(columns) <= list(HEADERS).index(role):
            raise InputError(f'{label}: it needs a column "{role}". It has {sheet.columns[1:]}.')
    rows = []
    for row, driver, text in sheet.select("row", *columns).rows():
        moment = read_moment(text or "")
        if driver and moment and moment.day:
            rows.append((row, driver, moment.day))
        elif driver or text:
            fault = f'cannot read "{(text or "")[:40]}" as a date' if driver else "it has no driver"
            raise InputError(f"{label}: row {row}: {fault}. Give a driver and YYYY-MM-DD.")
    if not rows:
        raise InputError(f"{label}: it lists nobody.")
    # Sessions may be months apart, so days that lie close together settle nothing.
    orders = likely_orders([day for *_, day in rows], max_span_s=0)
    first: dict[str, date] = {}
    for row, driver, day in rows:
        readings = {day_readings(day).get(order) for order in orders}
        if len(readings) != 1 or (seconds := readings.pop()) is None:
            raise InputError(
                f'{label}: row {row}: in "{day}", the order of day and month is not clear. '
                "Write the dates as YYYY-MM-DD."
            )
        first[driver] = min(first.get(driver, date.max), EPOCH + timedelta(seconds=seconds))
    return first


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
    note = f"the mean of {len(each):,} of the {len(days):,} who were coached"
    rows.append({"driver": PROGRAMME, "note": note if each else "nobody can be compared"} | whole)
    return pl.DataFrame(rows, CHANGES).with_columns(
        pl.col(pl.Float64).round(2) + 0.0,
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
