"""Which of a log's speeds to believe, trip by trip."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.gps import Fixes, frozen, speed_between
from drivestyle.logs.clean.resample import MAX_BRIDGE_S, Readings
from drivestyle.logs.clean.speed import EvenSpeed, clean_speed, mixed_vehicles, takes_turns
from drivestyle.logs.clean.speed_unit import settle_speed_unit
from drivestyle.logs.clean.timeline import Segment, taken
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit
from drivestyle.trip import METRES_PER_DEGREE

METRES_A_SECOND = Unit("m/s", 1.0)
BLOCK_S = 20
SAMPLE_ROWS = 5000
GOOD_ENOUGH = 0.75
MIN_ROUTE_M = 500

MAX_PARKING_MPS2 = 2.5
PARKING_M = 50


class ChosenSpeed(NamedTuple):
    """A trip's clean speed, where it came from, and the trip with a record of that cleaning."""

    speed: EvenSpeed
    column: Column | None
    unit: Unit
    trip: Segment
    from_positions: bool = False


class SpeedChooser:
    """Takes the best-named speed, unless another shows clearly more of the driving."""

    def __init__(self, channels: Channels, trips: list[Segment]) -> None:
        self._channels = channels
        self._units: dict[Column, tuple[Unit, str]] = {}
        unsettled = None
        for column in sorted(channels.sources("speed"), key=lambda column: column.unit is None):
            moving = any((channels.numbers(known) > 0).any() for known in self._units)
            try:
                if column.unit or not moving:
                    self._units[column] = settle_speed_unit(column, channels, trips)
            except LogError as error:
                unsettled = unsettled or error
        if unsettled and not any((channels.numbers(known) > 0).any() for known in self._units):
            raise unsettled
        if not self._units and "speed" in channels.unreadable:
            raise LogError(channels.unreadable["speed"])

    def choose(self, trip: Segment) -> ChosenSpeed | None:
        """The speed of one trip; None if it has neither speeds nor positions."""
        if (fixes := self._channels.fixes(trip)) and fixes.zigzag():
            raise mixed_vehicles("its position")
        if fixes and fixes.from_radians:
            trip = replace(trip, provenance=trip.provenance.copy())
            trip.provenance.repaired(len(fixes), "positions read as radians")
        found, errors = [], []
        for column in self._units:
            try:
                found.append(self._logged(column, trip))
            except LogError as error:
                errors.append(error)
        if errors and not found:
            raise errors[0]
        known = [np.isfinite(chosen.speed.mps).mean() for chosen in found]
        dead = not any((chosen.speed.mps > 1).any() for chosen in found)
        if (dead or max(known) < 0.5) and (fixes := self._channels.measured_fixes(trip)):
            extent = np.hypot(np.ptp(fixes.latitude), np.ptp(fixes.longitude)) * METRES_PER_DEGREE
            if not any(known) or extent > MIN_ROUTE_M:
                found.append(self._derived(fixes, trip))
        if len(found) < 2:
            return next(iter(found), None)
        merits = [_merit(chosen.speed) for chosen in found]
        best = next(c for c, m in zip(found, merits, strict=True) if m >= GOOD_ENOUGH * max(merits))
        if best is not found[0]:
            cause = "is missing, frozen or coarser for much of the trip"
            best.trip.provenance.unused["speed"] = f"{found[0].column} {cause}"
        return best

    def _logged(self, column: Column, trip: Segment) -> ChosenSpeed:
        channels, (unit, how) = self._channels, self._units[column]
        trip = replace(trip, provenance=trip.provenance.copy())
        trip.provenance.read_from("speed", column.header, unit.name, f"in {unit.name}{how}")
        values = taken(channels.numbers(column), trip.rows)
        if (marked := channels.disowned(column)).any():
            lost = marked[trip.rows] & np.isfinite(values)
            trip.provenance.repaired(lost.sum(), "speeds marked as invalid or without a fix")
            values = np.where(lost, np.nan, values)
        some = slice(max(len(values) // 2 - SAMPLE_ROWS, 0), len(values) // 2 + SAMPLE_ROWS)
        if takes_turns(trip.time_s[some], values[some] * unit.size):
            raise mixed_vehicles(str(column))
        rows = Readings.of(trip.time_s, values)
        repeats = np.count_nonzero(np.isfinite(values)) - len(rows)
        trip.provenance.repaired(repeats, "speeds left out for a later one at the same time")
        if fixes := channels.fixes(trip):
            stale = frozen(rows, unit.size, fixes)
            trip.provenance.repaired(stale.sum(), "speeds frozen with the fix treated as missing")
            rows = rows.only(~stale)
        logged, rows = len(rows), with_rests(rows, unit.size, fixes)
        trip.provenance.repaired(
            len(rows) - logged, "standstills added where the tracker was silent"
        )
        return ChosenSpeed(clean_speed(rows, str(column), unit, trip), column, unit, trip)

    def _derived(self, fixes: Fixes, trip: Segment) -> ChosenSpeed:
        trip = replace(trip, provenance=trip.provenance.copy())
        rows, span = speed_between(fixes, trip.time_s)
        trip.provenance.used["speed"] = f"the positions, over spans of {span:.2g} s"
        speed = clean_speed(rows, "the speed between its positions", METRES_A_SECOND, trip)
        return ChosenSpeed(speed, None, METRES_A_SECOND, trip, from_positions=True)


def _merit(speed: EvenSpeed) -> float:
    """In how many blocks of 20 s a speed is seen to change. Steps over 2 s count for less."""
    starts = np.arange(0, len(speed.mps), BLOCK_S * speed.rate_hz)
    lively = np.fmax.reduceat(speed.mps, starts) - np.fmin.reduceat(speed.mps, starts) > 1
    lively &= np.fmax.reduceat(speed.mps, starts) > 2
    detail = np.minimum(1, 2 / np.maximum(speed.logged_step_s[starts], 1e-3))
    return float((lively * detail).sum() + 0.01 * np.isfinite(speed.mps).mean())


def with_rests(speed: Readings, unit_mps: float, fixes: Fixes | None) -> Readings:
    """Add a speed of 0 one step inside each silence that a coarse tracker spent parked.

    It was parked if the positions hardly moved or, with none, if it last reported a standstill.
    Otherwise the silence would count as driving that nobody saw.
    """
    time, steps, heartbeat = speed.time_s, speed.steps_s, speed.heartbeat_s()
    if not heartbeat or not len(at := np.flatnonzero(steps > heartbeat)):
        return speed
    step = np.median(steps[(steps > MAX_BRIDGE_S) & (steps <= heartbeat)])
    before, after = speed.values[at] * unit_mps, speed.values[at + 1] * unit_mps
    parked = before == 0
    if fixes:
        driven = np.interp(time, fixes.time_s, np.append(0, np.cumsum(np.hypot(*fixes.moves_m()))))
        parked = np.diff(driven)[at] < (before + after) * step + PARKING_M
    parked &= (np.maximum(before, after) < MAX_PARKING_MPS2 * step) & (steps[at] > 2 * step)
    halts, starts = at[parked & (before > 0)], at[parked & (after > 0)]
    rests = np.sort(np.append(time[halts] + step, time[starts + 1] - step))
    places = np.searchsorted(time, rests)
    return Readings.of(np.insert(time, places, rests), np.insert(speed.values, places, 0))
