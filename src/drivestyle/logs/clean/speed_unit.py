"""The unit of a speed column that states none, from positions or acceleration. Never a guess."""

from collections.abc import Iterator

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.clean.agreement import Agreement, agreement, blurred, blurred_acceleration
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.gps import Fixes
from drivestyle.logs.clean.motion import SPAN_S, Ratio
from drivestyle.logs.clean.resample import Readings
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.trip import Floats

MIN_SPANS = 5
MAX_SAMPLED_TRIPS = 50
TOLERANCE = 0.15
KNOTS_SHORTFALL = 0.02
"""Only receivers log knots, and hardly overstate them. A speedometer in mph may come near."""
FOOT_M = 0.3048
RACING_MPS = 60
RACING_W_PER_KG = 80


def settle_speed_unit(
    column: Column, channels: Channels, trips: list[Segment]
) -> tuple[Unit, str] | None:
    """One vehicle's unit, and what settled it; None if its speed is never above 0."""
    trips = sorted(trips, key=lambda trip: -len(trip.rows))[:MAX_SAMPLED_TRIPS]
    speeds = [channels.readings(column, trip) for trip in trips]
    if not any((speed.values > 0).any() for speed in speeds):
        return None
    speeds = [s.only((s.values >= 0) & (s.values != 255) & (s.values < 500)) for s in speeds]
    for evidence, sizes in (
        ("positions", _sizes_from_positions(speeds, channels, trips)),
        ("acceleration", _sizes_from_acceleration(speeds, channels, trips)),
        ("other speed", _sizes_from_other_speeds(column, channels, trips)),
    ):
        fitting = {unit for size in sizes if (unit := _nearest(size))}
        if len(fitting) == 1:
            return fitting.pop(), f", settled by the {evidence}"
    doubt = " (x and y with no unit may be feet)" if channels.first("x") else ""
    raise LogError(
        f"{column} states no unit, and no positions or acceleration settle it{doubt}. "
        "Say which with --unit speed=km/h (or mph, m/s, knots, ft/s)."
    )


def _nearest(size: Ratio) -> Unit | None:
    # Feet a second, as some simulators log, are only 10% from km/h.
    if abs(np.log(size.value / FOOT_M)) < 0.02:
        return None
    units = units_of("speed")
    misfit = {unit: abs(np.log(size.value / unit.size)) for unit in units}
    unit = min(units, key=misfit.__getitem__)
    if misfit[unit] > TOLERANCE or not size.singles_out(unit.size, [u.size for u in units]):
        return None
    return None if unit.name == "knots" and size.value < (1 - KNOTS_SHORTFALL) * unit.size else unit


def _sizes_from_positions(
    speeds: list[Readings], channels: Channels, trips: list[Segment]
) -> Iterator[Ratio]:
    """Metres moved to speed logged, over short spans. A total would follow jumps."""
    found = [
        _span_ratios(speed, fixes.thinned(SPAN_S))
        for speed, trip in zip(speeds, trips, strict=True)
        if len(speed) > 1 and (fixes := channels.measured_fixes(trip, bare=True))
    ]
    ratios, took = np.concatenate(found or [np.empty((2, 0))], axis=1)
    if len(ratios) < MIN_SPANS:
        return
    # If the unit changes on the way, this is the commoner one. The rest is converted later.
    logs = np.sort(np.log(ratios))
    reach = np.searchsorted(logs, logs + 3 * TOLERANCE)
    first = (reach - np.arange(len(logs))).argmax()
    size = Ratio.of(logs[first : reach[first]], took)
    measured = any(channels.measured_fixes(trip) for trip in trips)
    if measured or not _may_be_feet(size.value, speeds):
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


def _sizes_from_other_speeds(
    column: Column, channels: Channels, trips: list[Segment]
) -> Iterator[Ratio]:
    rows = np.concatenate([trip.rows for trip in trips])
    values = channels.numbers(column)[rows]
    for other in channels.sources("speed"):
        found = agreement(values, channels.numbers(other)[rows]) if other.unit else None
        if other.unit and found and found.correlation > 0.95:
            yield _size_by(found, other.unit)


def _size_by(found: Agreement, unit: Unit) -> Ratio:
    """What two signals do not share may be noise in either, which widens its spread."""
    size, shared = found.scale * unit.size, abs(found.correlation)
    return Ratio(size, size * shared, size / shared)


def _span_ratios(speed: Readings, fixes: Fixes) -> Floats:
    odometer = np.cumsum(np.diff(speed.time_s) * (speed.values[1:] + speed.values[:-1]) / 2)
    driven = np.diff(np.interp(fixes.time_s, speed.time_s, np.append(0, odometer)))
    pace = driven / np.diff(fixes.time_s)
    moved = np.abs(fixes.moves_m)
    moving = pace > max(0, 0.3 * np.quantile(speed.values[:: len(speed) // 5000 + 1], 0.95))
    moving &= moved > 0
    return np.array([moved[moving] / driven[moving], np.diff(fixes.time_s)[moving]])


def _sizes_from_acceleration(
    speeds: list[Readings], channels: Channels, trips: list[Segment]
) -> Iterator[Ratio]:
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
            yield _size_by(found, column.unit)
        # With no unit of its own, a column equal to the speed's slope may be in the speed's unit.
        elif abs(np.log(found.scale)) > TOLERANCE:
            yield from (_size_by(found, unit) for unit in units_of("acceleration"))
