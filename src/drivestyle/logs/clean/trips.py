"""A table to trips: split by identity, then repair clocks, then clean each signal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.clean.channels import Axes, Channels
from drivestyle.logs.clean.extra_columns import ExtraColumns
from drivestyle.logs.clean.imu import size_by_gravity
from drivestyle.logs.clean.inertial import sensed_signals
from drivestyle.logs.clean.inertial.coverage import long_silences, mostly_missed
from drivestyle.logs.clean.motion import METRES_A_SECOND
from drivestyle.logs.clean.not_driving import without_non_driving
from drivestyle.logs.clean.signals import SignalReader
from drivestyle.logs.clean.simulator_runs import VoidRuns, split_at_resets
from drivestyle.logs.clean.speed import FINE_RATE_HZ, EvenSpeed, even_clock
from drivestyle.logs.clean.speed_source import ChosenSpeed, SpeedChooser
from drivestyle.logs.clean.timeline import Segment, segments
from drivestyle.logs.columns.clock import ClockFormat
from drivestyle.logs.columns.identity import Identity, group_rows, read_settings, trip_names
from drivestyle.logs.columns.match import has_motion_sensors
from drivestyle.logs.columns.starts import Start, trip_starts
from drivestyle.logs.columns.table import Table
from drivestyle.logs.limits import MAX_FILE_S, MAX_TRIP_S, MAX_TRIPS
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import NotALogError
from drivestyle.logs.sources.find import Source
from drivestyle.logs.vocabulary import units_of
from drivestyle.tables.cells import as_names
from drivestyle.trip import Floats, Gap, Indices, SetAside, Trip


class Omission(NamedTuple):
    """A trip that a file holds and that is left out, with the cause."""

    name: str
    cause: LogError


Owned = Sequence[tuple[str, Identity, Indices]]
"""Trips whose names are already known, with whose they are and their rows."""


class TripSpan(NamedTuple):
    """A trip's rows, and when it begins and ends. A clock that goes round tells no such times."""

    rows: Indices
    start_s: float
    end_s: float


def later_name(name: str, number: int) -> str:
    """The name of a log's part after some pauses, counted from 1."""
    return name if number == 1 else f"{name}#{number}"


def trip_spans(
    table: Table, clock: ClockFormat, source: Source, options: ReadOptions
) -> list[TripSpan]:
    """The trips into which the rows of one vehicle fall."""
    builder = _Builder(table, clock, source, options, [("", Identity(), np.arange(table.height))])
    seconds, goes_round = builder.clock.seconds, builder.clock.period_s
    return [
        TripSpan(part.rows, *((inf, -inf) if goes_round else seconds[part.rows[[0, -1]]]))
        for *_, parts in builder.logs
        for part in parts
    ]


def assemble_trips(
    table: Table,
    clock: ClockFormat,
    source: Source,
    options: ReadOptions,
    owned: Owned | None = None,
) -> Iterator[Trip | Omission]:
    """Build the trips of a table one by one, so that one vehicle's fault costs no other."""
    builder = _Builder(table, clock, source, options, owned)
    for name, who, parts in builder.logs:
        whole_run = np.concatenate([part.rows for part in parts]) if who.run or who.trip else None
        kind, drivers = stated_type(table, parts), drivers_of(table, who, parts)
        firsts = [part.rows[0] for part in parts]
        starts = trip_starts(builder.clock, firsts, source.label, options.date_order)
        for number, (part, driver) in enumerate(zip(parts, drivers, strict=True), start=1):
            own_name = later_name(name, number)
            try:
                if cause := builder.void.cause(part.rows if whole_run is None else whole_run):
                    raise NotALogError(cause)
                yield builder.trip(
                    own_name, who._replace(driver=driver), part, kind, starts[number - 1]
                )
            except LogError as error:
                yield Omission(own_name, error.with_traceback(None))


class _Builder:
    """Holds what the trips of one table share."""

    def __init__(
        self,
        table: Table,
        clock: ClockFormat,
        source: Source,
        options: ReadOptions,
        owned: Owned | None,
    ) -> None:
        self._source = source
        self._sensors_will_do = options.speed_optional and has_motion_sensors(table.columns)
        self._channels = channels = Channels(table)
        table.provenance.headers = dict.fromkeys(filter(None, table.headers)) | {
            best[0].header: signal for signal in table.columns if (best := table.filled(signal))
        }
        speed = channels.first("speed")
        motion = speed or channels.first("latitude") or channels.first("x")
        if not motion and self._sensors_will_do:
            motion = channels.first("accel_x") or channels.first("gyro_z")
        if not motion:
            causes = [*channels.unreadable.values(), "it holds no speeds and no positions."]
            raise LogError(causes[0])
        moves = channels.numbers(motion)
        for other in list(channels.sources("speed"))[1:]:
            moves = np.where(np.isnan(moves), channels.numbers(other), moves)
        self.clock = clock.read(table)
        self._settings = read_settings(table)
        self._others = ExtraColumns(table, channels) if options.other_signals else None
        self.void = VoidRuns(table, channels)

        def cut(rows: Indices) -> list[Segment]:
            found = segments(rows, self.clock, moves, table.provenance)
            return [part for whole in found for part in split_at_resets(whole, channels, moves)]

        if owned is None:
            groups = group_rows(table, self.clock.seconds, self._settings)
            found = {who: parts for who, rows in groups.items() if (parts := cut(rows))}
            names = trip_names(list(found), source.name)
            self.logs = [(name, who, found[who]) for who, name in names.items()]
        else:
            self.logs = [(name, who, parts) for name, who, rows in owned if (parts := cut(rows))]
        parts = [part for *_, own in self.logs for part in own]
        if len(parts) > MAX_TRIPS or sum(part.time_s[-1] for part in parts) > MAX_FILE_S:
            raise LogError(
                f"it holds over {MAX_TRIPS:,} trips or 5 years of driving. Check --unit time=UNIT, "
                "or split it."
            )
        # A part of a large file may hold nothing but its footer.
        if parts or owned is None:
            vehicles: dict[str | None, list[Segment]] = {}
            for _, who, own in self.logs:
                vehicles.setdefault(who.vehicle, []).extend(own)
            self._chooser = SpeedChooser(channels, vehicles)

    def trip(
        self, name: str, who: Identity, part: Segment, vehicle_type: str | None, start: Start
    ) -> Trip:
        """Clean one segment of rows."""
        if part.time_s[-1] > MAX_TRIP_S:
            raise LogError("a trip runs for over 7 days with no pause. Check --unit time=UNIT.")
        chosen = self._chooser.choose(who.vehicle, part)
        if chosen and self._sensors_will_do and self._misses_the_driving(part, chosen):
            chosen, part = None, replace(part, provenance=part.provenance.copy())
            part.provenance.unused["speed"] = "it is missing, 0 or frozen for most of the driving"
        if chosen and (np.isfinite(chosen.speed.mps).any() or not self._sensors_will_do):
            reader = SignalReader(self._channels, chosen)
            signals, used = reader.read(), reader.columns_used
            used |= {chosen.column.position} if chosen.column else set()
        elif self._sensors_will_do:
            chosen, used = _without_speed(part, chosen), set()
            sensors = self._channels.motion_sensors(part, chosen.speed.grid_s)
            signals = self._raw_axes(part, sensors, used)
            signals |= sensed_signals(self._channels, chosen, sensors)
        else:
            raise LogError(f"it holds no speeds, and no two valid positions.{self._scale_advice()}")
        speed, part = chosen.speed, chosen.trip
        part.provenance.unused.update(self._channels.unreadable)
        if (north := self._channels.first("latitude")) and not self._channels.fixes(part):
            cause = f"{north} gives no two valid positions in degrees"
            part.provenance.unused.setdefault("latitude", cause)
        trip = Trip(
            name=name,
            source=self._source.label,
            driver=who.driver or self._source.driver,
            vehicle=who.vehicle,
            start_time=start.time,
            possible_starts=start.possible,
            duration_s=float(part.time_s[-1]),
            rate_hz=speed.rate_hz,
            speed_mps=speed.mps,
            logged_step_s=speed.logged_step_s,
            signals=signals,
            provenance=part.provenance,
            others=self._others.read(part, speed.grid_s, used) if self._others else {},
            others_read=self._others is not None,
            settings=self._settings_at(part, speed.grid_s) if self._settings else {},
            vehicle_type=vehicle_type,
            logged_type=vehicle_type,
            speed_from_positions=chosen.from_positions,
            fix_step_s=speed.fix_step_s,
            rounding_mps=speed.rounding_mps,
            curve_error_mps=speed.curve_error_mps,
        )
        marked = chosen.column is not None and self._channels.disowned(chosen.column)[part.rows]
        return _with_causes(without_non_driving(trip, part.time_s[np.flatnonzero(marked)]), speed)

    def _misses_the_driving(self, part: Segment, chosen: ChosenSpeed) -> bool:
        if np.isnan(chosen.speed.mps).all() or (silent := long_silences(chosen.speed)) is None:
            return False
        bare = _without_speed(replace(part, provenance=part.provenance.copy()), None)
        sensors = self._channels.motion_sensors(part, bare.speed.grid_s)
        return mostly_missed(chosen.speed, silent, sensed_signals(self._channels, bare, sensors))

    def _scale_advice(self) -> str:
        north = self._channels.first("latitude")
        if not north or north.unit or not (np.abs(self._channels.numbers(north)) > 1e5).any():
            return ""
        return (
            " If they are millionths of a degree, give --unit latitude=E6 --unit longitude=E6; "
            "for ten-millionths, E7."
        )

    def _settings_at(self, part: Segment, grid_s: Floats) -> dict[str, np.ndarray]:
        latest = part.rows[np.searchsorted(part.time_s, grid_s + 1e-6) - 1]
        return {key: names.gather(latest).to_numpy() for key, names in self._settings.items()}

    def _raw_axes(
        self, part: Segment, sensors: Mapping[str, Axes | None], used: set[int]
    ) -> dict[str, Floats]:
        signals = {}
        for sensor, si_unit in ("accel", "m/s2"), ("gyro", "rad/s"):
            if axes := sensors[sensor]:
                unit = axes.unit or next(
                    (
                        u
                        for u in units_of(f"{sensor}_x")
                        if size_by_gravity(axes.values, [u.size]) and sensor == "accel"
                    ),
                    None,
                )
                size, how = (unit.size, unit.name) if unit else (1, f"{si_unit} (none stated)")
                part.provenance.used[sensor] = f"{axes.origin}, in {how}"
                for axis, values in zip(axes.names, axes.values.T, strict=True):
                    signals[f"{sensor}_{axis}"] = values * size
                    used.update(c.position for c in self._channels.sources(f"{sensor}_{axis}"))
        return signals


def _with_causes(trip: Trip, speed: EvenSpeed) -> Trip:
    """Record why readings gave no speed. A logger that freezes for good has ended the drive."""
    if not speed.disbelieved:
        return trip
    known, aside = np.isfinite(speed.mps), dict(trip.set_aside)
    gaps = {cause: when.hold(speed.grid_s) & ~known for cause, when in speed.disbelieved.items()}
    if Gap.STUCK in gaps:
        ends = ~(np.maximum.accumulate(known) & np.maximum.accumulate(known[::-1])[::-1])
        if (frozen := gaps[Gap.STUCK] & ends).any():
            aside[SetAside.STUCK] = frozen | aside.get(SetAside.STUCK, False)
            gaps[Gap.STUCK] &= ~ends
    return replace(
        trip, set_aside=aside, gaps={c: flags for c, flags in gaps.items() if flags.any()}
    )


def _without_speed(part: Segment, rejected: ChosenSpeed | None) -> ChosenSpeed:
    grid = even_clock(part, FINE_RATE_HZ)
    unknown = EvenSpeed(FINE_RATE_HZ, grid, np.full(len(grid), np.nan), np.full(len(grid), np.inf))
    if rejected:
        return ChosenSpeed(unknown, rejected.column, rejected.unit, part)
    return ChosenSpeed(unknown, None, METRES_A_SECOND, part)


def stated_type(table: Table, parts: Sequence[Segment]) -> str | None:
    """The first type of vehicle that any of the rows gives."""
    for column in table.filled("vehicle_type"):
        cells = table.cells[column.position].gather(np.concatenate([part.rows for part in parts]))
        if name := as_names(cells.unique(maintain_order=True)).first(ignore_nulls=True):
            for part in parts:
                part.provenance.read_from("vehicle_type", column.header)
            return str(name)
    return None


def drivers_of(table: Table, who: Identity, parts: Sequence[Segment]) -> list[str | None]:
    """Each trip's driver. Where others name theirs row after row, a trip with no name has none.

    Someone drove without their key, and it need not be who drove the day before.
    """
    drivers = [who.driver] * len(parts)
    if who.driver and len(parts) > 1 and not (who.trip or who.run):
        column = table.owners.get("driver")
        if column and (cells := table.cells[column.position]).has_nulls():
            shares = [cells.gather(part.rows).count() / len(part.rows) for part in parts]
            if max(shares) > 0.5:
                drivers = [who.driver if share else None for share in shares]
    for part, driver in zip(parts, drivers, strict=True):
        if not driver:
            part.provenance.forget("driver")
    return drivers
