"""A table's signal columns as numbers, parsed when first asked for."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.clean.gps import Fixes
from drivestyle.logs.clean.resample import Readings
from drivestyle.logs.clean.timeline import Segment, taken
from drivestyle.logs.clean.track import Track
from drivestyle.logs.clean.tracker_events import TrackerEvents
from drivestyle.logs.columns.numbers import numbers_in
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.vocabulary import SECOND_HAND_RANK, Unit, listed, meaning
from drivestyle.tables.words import plain, words_of
from drivestyle.trip import Flags, Floats

MAX_POSITION_ERROR_M = 50
MAX_MARKS = 100
MAX_FLAGGED_SHARE = 0.98
STUDY_SIGNALS = {"run", "condition", "scene", "reset", "x", "steering", "lane", "lane_offset"}


class Axes(NamedTuple):
    """A sensor's axes on a trip's clock, one to a column, in the unit that it logs."""

    names: str
    values: Floats
    unit: Unit | None
    origin: str


class Channels:
    """The numeric columns of one table."""

    def __init__(self, table: Table) -> None:
        self._table, self.recall = table, table.recall
        self._sources: dict[Column, bool] = {}
        self._fixes: tuple[Floats, Fixes | None] | None = None
        self._track: tuple[Fixes, Track | None] | None = None
        self._disowned: dict[Column, Flags] = {}
        self.unreadable: dict[str, str] = {}
        for column in table.filled("lane"):
            if (cells := table.cells[column.position]).dtype == pl.String:
                # SUMO names a lane after its road: "edge7_1".
                table.cells[column.position] = cells.str.replace(r"^.*[_ ](\d+)$", "$1")

    @cached_property
    def reports(self) -> TrackerEvents:
        """The harsh events that the table's trackers report themselves."""
        return TrackerEvents(self._table)

    def numbers(self, column: Column) -> Floats:
        """Every row of a column, in its logged unit."""
        return numbers_in(self._table, column)

    def sources(self, signal: str) -> Iterator[Column]:
        """The columns of a signal that hold numbers, best first."""
        for column in self._table.filled(signal):
            if column not in self._sources:
                try:
                    holds = bool(np.isfinite(self.numbers(column)).any())
                    self._sources[column] = holds or column.header in self._table.filled_elsewhere
                except LogError as error:
                    self._sources[column] = False
                    self.unreadable.setdefault(signal, str(error))
            if self._sources[column]:
                yield column

    def first(self, signal: str) -> Column | None:
        """A signal's best column that holds numbers."""
        return next(self.sources(signal), None) if signal in self._table.columns else None

    def readings(self, column: Column, trip: Segment) -> Readings:
        """One trip's values of a column, in its logged unit."""
        return Readings.of(trip.time_s, taken(self.numbers(column), trip.rows))

    def held(self, column: Column, trip: Segment, grid_s: Floats) -> Floats:
        """A column's latest value at each time. A blank is one, unless rows take turns to fill."""
        time, values = trip.time_s, taken(self.numbers(column), trip.rows)
        if self._is_sparse and (known := np.isfinite(values)).any():
            time, values = time[known], values[known]
        return np.append(np.nan, values)[np.searchsorted(time, grid_s + 1e-6)]

    @cached_property
    def _is_sparse(self) -> bool:
        speed = self.first("speed")
        return speed is not None and bool(np.isnan(self.numbers(speed)).mean() > 0.3)

    def axes(self, sensor: str, trip: Segment, grid_s: Floats) -> Axes | None:
        """Those of a sensor's x, y and z that the table has."""
        columns = {axis: column for axis in "xyz" if (column := self.first(f"{sensor}_{axis}"))}
        if not columns:
            return None
        values = [self.readings(column, trip).resampled(grid_s) for column in columns.values()]
        first, *_, last = [*columns.values()] * 2
        origin = f'columns "{first.header}" to "{last.header}"' if first != last else str(first)
        return Axes("".join(columns), np.column_stack(values), first.unit, origin)

    def motion_sensors(self, trip: Segment, grid_s: Floats) -> dict[str, Axes | None]:
        """The axes of the accelerometer, of gravity and of the gyroscope."""
        return {name: self.axes(name, trip, grid_s) for name in ("accel", "gravity", "gyro")}

    @cached_property
    def is_study(self) -> bool:
        """Whether the table has runs, so that a column such as ``valid`` is about a whole run."""
        headers = (column.header.lower() for column in self._table.filled("valid"))
        return bool(STUDY_SIGNALS & self._table.columns.keys()) or any("run" in h for h in headers)

    @cached_property
    def no_fix(self) -> Flags:
        """The rows in which the receiver says that it has no fix, or a very poor one."""
        lost = self._marked("fix", "invalid") | self._marked("fix_source", "from_network")
        if self.first("latitude") or not self.is_study:
            lost |= self._marked("valid", "invalid")
        if column := self.first("accuracy"):
            metres = self.numbers(column) * (column.unit.size if column.unit else 1)
            lost |= _if_telling(metres > MAX_POSITION_ERROR_M, np.isfinite(metres).sum())
        return lost

    def disowned(self, speed: Column) -> Flags:
        """The rows whose speed the logger marks as invalid, or took from a receiver with no fix."""
        if speed not in self._disowned:
            by_gps = [c for c in self.sources("speed") if _names_the_receiver(c)]
            on_board = listed("on_board").intersection(words_of(speed.header))
            needs_fix = speed in by_gps or not (by_gps or on_board)
            self._disowned[speed] = self._marked("speed_valid", "invalid") | self.no_fix & needs_fix
        return self._disowned[speed]

    def _marked(self, signal: str, words: str) -> Flags:
        """The rows in which a column of marks holds one of the vocabulary's lists of words."""
        for column in self._table.filled(signal)[:1]:
            cells = self._table.cells[column.position]
            marks = cells.drop_nulls().unique().head(MAX_MARKS)
            spelt = ("0" if (text := str(mark)) in ("0.0", "-1") else plain(text) for mark in marks)
            marks = marks.gather([at for at, text in enumerate(spelt) if text in listed(words)])
            flagged = cells.is_in(marks.implode()).fill_null(False).to_numpy()
            # A mark may be written only where something is wrong.
            read = self.first("latitude") or self.first("speed")
            rows = self._table.cells[read.position].count() if read else 0
            return _if_telling(flagged, max(cells.count(), rows))
        return np.zeros(self._table.height, dtype=bool)

    def fixes(self, trip: Segment) -> Fixes | None:
        """One trip's GPS positions, if it has any."""
        if self._fixes is None or self._fixes[0] is not trip.time_s:
            fixes = None
            if (north := self.first("latitude")) and (east := self.first("longitude")):
                latitude, longitude = (self._scaled(column, trip) for column in (north, east))
                if self.no_fix.any():
                    latitude = np.where(self.no_fix[trip.rows], np.nan, latitude)
                fixes = Fixes.of(trip.time_s, latitude, longitude)
            self._fixes = trip.time_s, fixes if fixes and len(fixes) > 1 else None
        return self._fixes[1]

    def track(self, fixes: Fixes, trip: Segment) -> Track | None:
        """The path through a trip's fixes."""
        if self._track is None or self._track[0] is not fixes:
            self._track = fixes, Track.of(fixes, trip.time_s)
        return self._track[1]

    def planes(self, trip: Segment) -> Iterator[tuple[tuple[Column, Column], Fixes]]:
        """Each pair of x, y and z as positions. Which pair is the ground depends on the engine."""
        columns = [column for axis in "xyz" if (column := self.first(axis))]
        for pair in combinations(columns, 2):
            fixes = Fixes.on_plane(trip.time_s, *(self._scaled(column, trip) for column in pair))
            if len(fixes) > 1:
                yield pair, fixes

    def measured_fixes(self, trip: Segment, *, bare: bool = False) -> Fixes | None:
        """GPS positions, or the widest plane. With ``bare``, x and y with no unit are metres."""
        planes = (fixes for (x, y), fixes in self.planes(trip) if bare or (x.unit and y.unit))
        return self.fixes(trip) or max(
            planes, key=lambda fixes: np.abs(fixes.moves_m).sum(), default=None
        )

    def _scaled(self, column: Column, trip: Segment) -> Floats:
        values = taken(self.numbers(column), trip.rows)
        return values * column.unit.size if column.unit and column.unit.size != 1 else values


def _if_telling(flagged: Flags, filled: int) -> Flags:
    """A column that flags nearly every row means something else, or is never set."""
    return flagged & (flagged.sum() < MAX_FLAGGED_SHARE * filled)


def _names_the_receiver(speed: Column) -> bool:
    named = meaning(speed.header)
    return bool(named and named.rank >= SECOND_HAND_RANK)
