"""The unit of a speed column that states none, from positions or acceleration. Never a guess."""

from collections.abc import Iterator

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.clean.agreement import agreement, blurred, blurred_acceleration
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.gps import Fixes
from drivestyle.logs.clean.resample import Readings
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.trip import Floats

SPAN_S = 5
MIN_SPANS = 5
MAX_SAMPLED_TRIPS = 50
TOLERANCE = 0.15
# Knots are 15% from mph and rare on roads, so they must fit closely.
KNOTS_TOLERANCE = 0.04
FOOT_M = 0.3048
RACING_MPS = 60
RACING_W_PER_KG = 80


def settle_speed_unit(column: Column, channels: Channels, trips: list[Segment]) -> tuple[Unit, str]:
    """The unit, and what settled it. All trips of a file are evidence together."""
    trips = sorted(trips, key=lambda trip: -len(trip.rows))[:MAX_SAMPLED_TRIPS]
    if column.unit:
        return _corrected(column, column.unit, channels, trips)
    if not (channels.numbers(column) > 0).any():
        return units_of("speed")[0], ", as it is never above 0"
    speeds = [channels.readings(column, trip) for trip in trips]
    speeds = [s.only((s.values >= 0) & (s.values != 255) & (s.values < 500)) for s in speeds]
    for evidence, sizes in (
        ("positions", _sizes_from_positions(speeds, channels, trips)),
        ("acceleration", _sizes_from_acceleration(speeds, channels, trips)),
        ("other speed", _sizes_from_other_speeds(column, channels)),
    ):
        fitting = {unit for size in sizes if (unit := _nearest(size))}
        if len(fitting) == 1:
            return fitting.pop(), f", settled by the {evidence}"
    doubt = " (x and y with no unit may be feet)" if channels.first("x") else ""
    raise LogError(
        f"{column} states no unit, and no positions or acceleration settle it{doubt}. "
        "Say which with --unit speed=km/h (or mph, m/s, knots, ft/s)."
    )


def _nearest(size: float) -> Unit | None:
    # Feet a second, as some simulators log, are only 10% from km/h.
    if abs(np.log(size / FOOT_M)) < 0.02:
        return None
    misfit = {unit: abs(np.log(size / unit.size)) for unit in units_of("speed")}
    fitting = [
        unit
        for unit in misfit
        if misfit[unit] < (KNOTS_TOLERANCE if unit.name == "knots" else TOLERANCE)
    ]
    return min(fitting, key=misfit.__getitem__, default=None)


def _corrected(
    column: Column, stated: Unit, channels: Channels, trips: list[Segment]
) -> tuple[Unit, str]:
    """The stated unit, unless GPS positions fit another one closely and steadily."""
    if column.chosen or not channels.first("latitude"):
        return stated, ""
    ratios = _ratios([channels.readings(column, trip) for trip in trips], channels, trips)
    if len(ratios) >= 4 * MIN_SPANS:
        low, size, high = np.quantile(ratios, [0.25, 0.5, 0.75])
        for unit in units_of("speed"):
            far = abs(np.log(unit.size / stated.size)) > 2 * TOLERANCE
            if far and high < 1.1 * low and abs(size / unit.size - 1) < 0.05:
                return unit, f", as the positions show, and not in {stated.name}"
    return stated, ""


def _sizes_from_positions(
    speeds: list[Readings], channels: Channels, trips: list[Segment]
) -> Iterator[float]:
    """The median, over short spans, of metres moved to speed logged. A total would follow jumps."""
    ratios = _ratios(speeds, channels, trips)
    if len(ratios) < MIN_SPANS or (size := float(np.median(ratios))) <= 0:
        return
    measured = any(channels.measured_fixes(trip) for trip in trips)
    if measured or not _may_be_feet(size, speeds):
        yield size


def _may_be_feet(size: float, speeds: list[Readings]) -> bool:
    """Whether x and y with no unit are as likely feet as metres.

    They are if a unit of speed fits feet better, or if only a racing car could do it in metres.
    """
    in_metres, in_feet = (
        min(abs(np.log(size * length / unit.size)) for unit in units_of("speed"))
        for length in (1, FOOT_M)
    )
    if in_feet < min(in_metres - 0.02, 0.02):
        return True
    seconds = [s.resampled(np.arange(0, min(s.time_s[-1], 7200), 2.0)) for s in speeds if len(s)]
    mps = size * np.concatenate([np.append(each, np.nan) for each in seconds])
    power = np.nan_to_num(np.diff(mps**2) / 4)
    racing = np.nanquantile(mps, 0.95) > RACING_MPS or np.quantile(power, 0.99) > RACING_W_PER_KG
    return bool(racing and abs(np.log(size)) < TOLERANCE)


def _sizes_from_other_speeds(column: Column, channels: Channels) -> Iterator[float]:
    values = channels.numbers(column)
    for other in channels.sources("speed"):
        found = agreement(values, channels.numbers(other)) if other.unit else None
        if other.unit and found and found.correlation > 0.95:
            yield found.scale * other.unit.size


def _ratios(speeds: list[Readings], channels: Channels, trips: list[Segment]) -> Floats:
    return np.concatenate(
        [
            _span_ratios(speed, fixes.thinned(SPAN_S))
            for speed, trip in zip(speeds, trips, strict=True)
            if len(speed) > 1 and (fixes := channels.measured_fixes(trip, bare=True))
        ]
        or [np.empty(0)]
    )


def _span_ratios(speed: Readings, fixes: Fixes) -> Floats:
    odometer = np.cumsum(np.diff(speed.time_s) * (speed.values[1:] + speed.values[:-1]) / 2)
    driven = np.diff(np.interp(fixes.time_s, speed.time_s, np.append(0, odometer)))
    pace = driven / np.diff(fixes.time_s)
    moving = pace > max(0, 0.3 * np.quantile(speed.values[:: len(speed) // 5000 + 1], 0.95))
    return np.hypot(*fixes.moves_m())[moving] / driven[moving]


def _sizes_from_acceleration(
    speeds: list[Readings], channels: Channels, trips: list[Segment]
) -> Iterator[float]:
    grids = [np.arange(0, min(trip.time_s[-1], 7200) + 0.5, 0.5) for trip in trips]
    for column in channels.sources("acceleration") if trips else ():
        measured, derived = [], []
        for speed, trip, grid in zip(speeds, trips, grids, strict=True):
            measured.append(blurred(channels.readings(column, trip).resampled(grid), 2))
            derived.append(blurred_acceleration(speed.without_holds().resampled(grid), 2))
        found = agreement(np.concatenate(derived), np.concatenate(measured))
        if found is None or abs(found.correlation) < 0.8:
            continue
        if column.unit:
            yield found.scale * column.unit.size
        # With no unit of its own, a column equal to the speed's slope may be in the speed's unit.
        elif abs(np.log(found.scale)) > TOLERANCE:
            yield from (found.scale * unit.size for unit in units_of("acceleration"))
