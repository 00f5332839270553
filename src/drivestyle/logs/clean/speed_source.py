"""Which of a log's speeds to believe, trip by trip."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.gps import Fixes
from drivestyle.logs.clean.motion import METRES_A_SECOND, estimate_speed, speed_from_track
from drivestyle.logs.clean.resample import MAX_BRIDGE_S, Readings
from drivestyle.logs.clean.speed import EvenSpeed, mixed_vehicles, takes_turns
from drivestyle.logs.clean.speed_unit import settle_speed_unit
from drivestyle.logs.clean.timeline import Segment, taken
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.trip import METRES_PER_DEGREE, Floats

BLOCK_S = 20
SAMPLE_ROWS = 5000
GOOD_ENOUGH = 0.75
MIN_ROUTE_M = 500

MAX_PARKING_MPS2 = 2.5
PARKING_M = 50

Units = dict[Column, tuple[Unit, str]]
"""The unit of each column of speeds, and what settled it."""


class ChosenSpeed(NamedTuple):
    """A trip's clean speed, where it came from, and the trip with a record of that cleaning."""

    speed: EvenSpeed
    column: Column | None
    unit: Unit
    trip: Segment
    from_positions: bool = False


class SpeedChooser:
    """Takes the best-named speed, unless another shows clearly more of the driving."""

    def __init__(self, channels: Channels, vehicles: Mapping[str | None, list[Segment]]) -> None:
        self._channels = channels
        self._units: dict[str | None, Units] = {vehicle: {} for vehicle in vehicles}
        self._unsettled: dict[str | None, LogError] = {}
        stated = [column for column in channels.sources("speed") if column.unit]
        for units in self._units.values():
            units.update((column, (column.unit, "")) for column in stated if column.unit)
        moves = any((channels.numbers(column) > 0).any() for column in stated)
        for column in channels.sources("speed"):
            if not (column.unit or moves):
                moves = self._settle(column, vehicles)
        if moves:
            self._unsettled = {v: e for v, e in self._unsettled.items() if not self._units[v]}
        elif self._unsettled:
            raise next(iter(self._unsettled.values()))
        if not channels.first("speed") and "speed" in channels.unreadable:
            raise LogError(channels.unreadable["speed"])

    def _settle(self, column: Column, vehicles: Mapping[str | None, list[Segment]]) -> bool:
        """Find each vehicle's unit, and say whether any was seen to move.

        One with no evidence of its own takes that of the others, if they all have the same.
        """
        found, failed = {}, set()
        for vehicle, trips in vehicles.items():
            try:
                if settled := settle_speed_unit(column, self._channels, trips):
                    found[vehicle] = settled
            except LogError as error:
                self._unsettled.setdefault(vehicle, error)
                failed.add(vehicle)
        shared = {unit for unit, _ in found.values()}
        for vehicle, units in self._units.items():
            if vehicle in found:
                units[column] = found[vehicle]
            elif vehicle not in failed:
                units[column] = units_of("speed")[0], ", as it is never above 0"
            elif len(shared) == 1:
                units[column] = next(iter(shared)), ", as for the other vehicles"
        return bool(found)

    def choose(self, vehicle: str | None, trip: Segment) -> ChosenSpeed | None:
        """The speed of one trip; None if it has neither speeds nor positions."""
        if vehicle in self._unsettled:
            raise self._unsettled[vehicle]
        if (fixes := self._channels.fixes(trip)) and fixes.zigzag():
            raise mixed_vehicles("its position")
        if fixes and fixes.from_radians:
            trip = replace(trip, provenance=trip.provenance.copy())
            trip.provenance.repaired(len(fixes), "positions read as radians")
        found, errors = [], []
        for column, (unit, how) in self._units[vehicle].items():
            try:
                found.append(self._logged(column, unit, how, trip))
            except LogError as error:
                errors.append(error)
        if errors and not found:
            raise errors[0]
        known = [np.isfinite(_logged_part(chosen.speed)).mean() for chosen in found]
        dead = not any((chosen.speed.mps > 1).any() for chosen in found)
        if (dead or max(known) < 0.5) and (fixes := self._channels.measured_fixes(trip)):
            extent = np.hypot(np.ptp(fixes.latitude), np.ptp(fixes.longitude)) * METRES_PER_DEGREE
            if (not any(known) or extent > MIN_ROUTE_M) and (
                track := self._channels.track(fixes, trip)
            ):
                own = replace(trip, provenance=trip.provenance.copy())
                speed = speed_from_track(track, own)
                found.append(ChosenSpeed(speed, None, METRES_A_SECOND, own, from_positions=True))
        if len(found) < 2:
            return next(iter(found), None)
        merits = [_merit(chosen.speed) for chosen in found]
        best = next(c for c, m in zip(found, merits, strict=True) if m >= GOOD_ENOUGH * max(merits))
        if best is not found[0]:
            cause = "is missing, frozen or coarser for much of the trip"
            best.trip.provenance.unused["speed"] = f"{found[0].column} {cause}"
        return best

    def _logged(self, column: Column, unit: Unit, how: str, trip: Segment) -> ChosenSpeed:
        channels = self._channels
        trip = replace(trip, provenance=trip.provenance.copy())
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
        fixes = channels.fixes(trip)
        logged, rows = len(rows), with_rests(rows, unit.size, fixes)
        trip.provenance.repaired(
            len(rows) - logged, "standstills added where the tracker was silent"
        )
        track = fixes and channels.track(fixes, trip)
        speed, own = estimate_speed(rows, str(column), unit, track or None, trip)
        how = how if own == unit else f", as the positions show, and not in {unit.name}"
        trip.provenance.read_from("speed", column.header, own.name, f"in {own.name}{how}")
        return ChosenSpeed(speed, column, own, trip)


def _logged_part(speed: EvenSpeed) -> Floats:
    if not len(speed.from_track):
        return speed.mps
    return np.where(speed.from_track.hold(speed.grid_s), np.nan, speed.mps)


def _merit(speed: EvenSpeed) -> float:
    """In how many blocks of 20 s a speed is seen to change. Steps over 2 s count for less."""
    mps = _logged_part(speed)
    starts = np.arange(0, len(mps), BLOCK_S * speed.rate_hz)
    top = np.fmax.reduceat(mps, starts)
    lively = (top - np.fmin.reduceat(mps, starts) > 1) & (top > 2)
    detail = np.minimum(1, 2 / np.maximum(speed.logged_step_s[starts], 1e-3))
    return float((lively * detail).sum() + 0.01 * np.isfinite(mps).mean())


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
        driven = np.interp(time, fixes.time_s, np.append(0, np.cumsum(np.abs(fixes.moves_m))))
        parked = np.diff(driven)[at] < (before + after) * step + PARKING_M
    parked &= (np.maximum(before, after) < MAX_PARKING_MPS2 * step) & (steps[at] > 2 * step)
    halts, starts = at[parked & (before > 0)], at[parked & (after > 0)]
    rests = np.sort(np.append(time[halts] + step, time[starts + 1] - step))
    places = np.searchsorted(time, rests)
    return Readings.of(np.insert(time, places, rests), np.insert(speed.values, places, 0))
