"""A table's clock: which column it is, how that is written, and its times as seconds."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from enum import Enum
from typing import Any, TypeVar

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.numbers import number_of, numbers_in
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.tables.cells import as_text
from drivestyle.tables.dates import DAY_S, NO_CHOICE, SHEET_EPOCH, DateOrders, is_sheet_day
from drivestyle.tables.timestamps import StampFormat, StampReader, infer_stamps
from drivestyle.tables.words import words_of
from drivestyle.trip import Floats

EPOCH = datetime(1970, 1, 1)
# Numbers from 1995 to 2100 in Unix time are dates; no elapsed clock runs that long.
EPOCH_RANGE_S = (7.9e8, 4.1e9)
SURELY_SECONDS = (1e-3, 2.5)
"""Steps that no clock in another unit has, unless the driving says otherwise."""
STEPS_S = (2e-4, 300)
PEAK_ACCELERATION = (0.04, 45)
"""A drive's peak change of speed in a second, in any unit from m/s to km/h."""
SAMPLE_ROWS = 200_000
"""A clock's steps are judged by so many of its first rows."""
SECOND = Unit("s", 1.0)

Numbers = TypeVar("Numbers", float, Floats)


class ClockKind(Enum):
    """What a clock's cells hold, and the words for that."""

    COUNTED = "rows counted"
    NUMBERS = "in {unit}"
    UNIX = "Unix time in {unit}"
    SPREADSHEET = "a spreadsheet's dates"
    HHMMSS = "time of day as hhmmss"
    STAMPS = "{stamps}"
    DATETIMES = "dates"
    DURATIONS = "elapsed time"


@dataclass(frozen=True)
class Clock:
    """Each row's time in seconds, NaN where it is unreadable.

    ``zero`` is the moment at which it read 0, where that is known. It starts again after
    ``period_s``, as a time of day does, if that is not 0. One that is ``on_wall`` tells the time
    of day, with or without a date. Its dates are those under the first of its ``orders``.
    """

    seconds: Floats
    zero: datetime | None = None
    period_s: int = 0
    on_wall: bool = False
    orders: DateOrders = NO_CHOICE

    def moment(self, seconds: float) -> datetime | None:
        """The date and time of a reading, where the clock has dates."""
        try:
            return self.zero + timedelta(seconds=round(seconds, 3)) if self.zero else None
        except OverflowError:
            return None


@dataclass(frozen=True)
class ClockFormat:
    """How a log tells the time.

    Attributes
    ----------
    kind : ClockKind
    column : Column or None
        None where the rows are counted, at ``rate_hz``.
    unit : Unit
        Of a clock that holds numbers.
    step : float or None
        Its usual step, if no unit is stated and it was inferred from that.
    stamps : StampFormat or None
        How a clock that holds text is spelt.
    days : Column or None
        A column of dates beside it.
    zero : datetime or None
        The moment at which it read 0, where that is known.
    orders : DateOrders
        The orders of day and month that its dates may be in. ``zero`` goes by the first.
    """

    kind: ClockKind
    column: Column | None = None
    unit: Unit = SECOND
    step: float | None = None
    stamps: StampFormat | None = None
    days: Column | None = None
    zero: datetime | None = None
    rate_hz: float = math.nan
    orders: DateOrders = NO_CHOICE

    def __str__(self) -> str:
        if self.kind is ClockKind.COUNTED:
            return f"{self.kind.value} at {self.rate_hz:g} Hz (--rate)"
        words = self.kind.value.format(unit=self.unit.name, stamps=self.stamps)
        inferred = "" if self.step is None else f" (none stated; steps of {self.step:.3g})"
        return f"{self.column}, {words}{inferred}"

    @property
    def has_days(self) -> bool:
        """Whether its own times tell the days apart."""
        dated = ClockKind.UNIX, ClockKind.SPREADSHEET, ClockKind.DATETIMES
        return bool(self.stamps.orders) if self.stamps else self.kind in dated

    def clock(self, seconds: Floats) -> Clock:
        """The clock that some of its readings make. Seconds that end at 86,400 are a day's."""
        period_s = self.stamps.period_s if self.stamps else DAY_S * (self.kind is ClockKind.HHMMSS)
        if self.kind is ClockKind.NUMBERS and DAY_S - 300 < np.fmax.reduce(seconds) <= DAY_S + 1:
            period_s = DAY_S
        return Clock(seconds, self.zero, period_s, self.has_days or period_s == DAY_S, self.orders)

    def read(self, table: Table) -> Clock:
        """The times of any rows of the log."""
        if self.column is None:
            return Clock(np.arange(table.height) / self.rate_hz)
        if (seconds := table.seconds.get(self.column)) is None:
            seconds = self._seconds(table, self.column)
        clock = self.clock(seconds)
        if self.days and not (self.zero or self.has_days):
            return _by_day(clock, table.cells[self.days.position])
        return clock

    def of_numbers(self, numbers: Numbers) -> Numbers:
        """The seconds of one number or of many."""
        if self.kind is ClockKind.SPREADSHEET:
            return (numbers * DAY_S * 1000 + 0.5) // 1 / 1000
        if self.kind is ClockKind.HHMMSS:
            return numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
        return numbers if self.unit.size == 1 else numbers * self.unit.size

    @property
    def range_s(self) -> tuple[float, float]:
        """The readings that can be true."""
        return EPOCH_RANGE_S if self.kind is ClockKind.UNIX else (-1e20, 1e20)

    def _seconds(self, table: Table, column: Column) -> Floats:
        cells = table.cells[column.position]
        if self.kind is ClockKind.DATETIMES:
            return cells.cast(pl.Datetime("us")).to_physical().to_numpy() / 1e6
        if self.kind is ClockKind.DURATIONS:
            return cells.dt.total_microseconds().to_numpy() / 1e6
        if self.stamps:
            days = table.cells[self.days.position] if self.days else None
            return self.stamps.read(_as_stamps(cells), days)
        seconds, (earliest, latest) = self.of_numbers(numbers_in(table, column)), self.range_s
        return np.where((seconds < earliest) | (seconds > latest), np.nan, seconds)


class Ticker:
    """Reads a clock one row at a time, from cells by their headers."""

    def __init__(self, clock: ClockFormat) -> None:
        self.clock, self._count, self._range_s = clock, -1, clock.range_s
        self._stamps = clock.stamps and StampReader(clock.stamps)

    def __call__(self, cells: Mapping[str, Any]) -> float:
        """The time of the next row in seconds, or NaN."""
        clock = self.clock
        if clock.column is None:
            self._count += 1
            return self._count / clock.rate_hz
        cell = cells.get(clock.column.header)
        if self._stamps:
            day = as_text(cells.get(clock.days.header)) if clock.days else None
            return self._stamps((as_text(cell) or "")[:100], day and day[:100])
        seconds = clock.of_numbers(number_of(cell, clock.column))
        return seconds if self._range_s[0] <= seconds <= self._range_s[1] else math.nan


def infer_clock(table: Table, options: ReadOptions, speed: Floats | None = None) -> ClockFormat:
    """Find the best clock that a table has, or count its rows at the user's rate.

    The best is the first that tells nearly all rows apart; failing that, the one that tells most.
    An elapsed clock takes its dates from another, if one has them.
    """
    times, dates = table.filled("time"), table.filled("date")
    found: dict[ClockFormat, Clock] = {}
    merits: dict[ClockFormat, float] = {}
    errors = []
    for column in times + dates:
        try:
            own, seconds = _infer(table, column, dates[0] if dates else None, speed)
        except LogError as error:
            errors.append(error)
            continue
        steps = np.abs(np.diff(seconds[np.isfinite(seconds)]))
        if (ticks := np.count_nonzero(steps)) or (table.height == 1 and np.isfinite(seconds[0])):
            merit = min(ticks / table.height, 0.8)
            merits[own] = merit / 2 if len(times) > 1 and _in_bursts(steps) else merit
            found[own] = own.clock(seconds)
            if merits[own] == 0.8 and own.zero and own.orders.certain:
                break
    if found:
        best = next(own for own, merit in merits.items() if merit >= 0.9 * max(merits.values()))
        best = _dated(best, found, table.start)
        if best.kind is ClockKind.NUMBERS and not best.zero and table.text and table.text.start:
            best = _from_start(best, table.text.start)
        table.seconds = {
            own.column: clock.seconds
            for own, clock in found.items()
            if own.column and own.column == best.column
        }
        return best
    if options.rate_hz:
        return ClockFormat(ClockKind.COUNTED, rate_hz=options.rate_hz)
    if errors:
        raise errors[0]
    raise LogError("its clock is empty or stands still. Give the rows a second with --rate HZ.")


def _in_bursts(steps: Floats) -> bool:
    """Whether rows bunch up, as under the clock of a server that receives them in batches."""
    steps = steps[:SAMPLE_ROWS]
    steps = steps[(steps > 0) & (steps <= 120)]
    waits = steps > 5 * np.median(steps) if len(steps) else steps > 0
    return bool(waits.sum() >= 5 and steps[waits].sum() > 0.8 * steps.sum())


def _dated(
    best: ClockFormat, found: Mapping[ClockFormat, Clock], start: datetime | None
) -> ClockFormat:
    if best.zero and best.orders.certain:
        return best
    clock = found[best]
    for its_format, other in sorted(found.items(), key=lambda pair: not pair[1].orders.certain):
        tells_more = other.zero and (other.orders.certain or not best.zero)
        apart = other.seconds - clock.seconds if tells_more else np.empty(0)
        apart = apart[np.isfinite(apart)]
        # One that restarts has no single zero, so the dated clock is the better one after all.
        if len(apart) and np.ptp(np.quantile(apart, [0.05, 0.95])) > 5:
            steps = np.diff(clock.seconds)
            return its_format if (steps < -5).any() and not clock.period_s else best
        if len(apart):
            return replace(best, zero=other.moment(float(apart[0])), orders=other.orders)
    return best if best.zero else replace(best, zero=start)


def _from_start(elapsed: ClockFormat, start: str) -> ClockFormat:
    """With the zero that a preamble states, if that is a date and time."""
    with suppress(LogError):
        if (found := infer_stamps(pl.Series([start]), None)) and found[0].orders:
            stamps, (seconds,) = found
            if math.isfinite(seconds):
                zero = _epoch(stamps.zone) + timedelta(seconds=seconds)
                return replace(elapsed, zero=zero, orders=stamps.dates)
    return elapsed


def _epoch(zone: tzinfo | None) -> datetime:
    return EPOCH.replace(tzinfo=UTC).astimezone(zone) if zone else EPOCH


def _by_day(clock: Clock, days: pl.Series) -> Clock:
    """Keep the days of a date column apart, where the clock beside it starts anew each day."""
    turns = np.flatnonzero(np.diff(days.forward_fill().rle_id().to_numpy())) + 1
    if not 0 < len(turns) < 0.1 * len(days):
        return clock
    added = np.zeros(len(days))
    added[turns] = DAY_S * (
        bool(clock.period_s) | (clock.seconds[turns] < clock.seconds[turns - 1])
    )
    return replace(clock, seconds=clock.seconds + np.cumsum(added), period_s=0)


def _infer(
    table: Table, column: Column, days: Column | None, speed: Floats | None
) -> tuple[ClockFormat, Floats]:
    """How one column tells the time, and its seconds."""
    cells = table.cells[column.position]
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is None:
        own = ClockFormat(ClockKind.DATETIMES, column, zero=EPOCH)
    elif cells.dtype == pl.Duration:
        own = ClockFormat(ClockKind.DURATIONS, column)
    elif found := _infer_stamps(table, column, days if column.signal == "time" else None):
        stamps, seconds = found
        # A header such as "Time (UTC)" states the zone of dates that state none.
        zone = stamps.zone or (UTC if {"utc", "gmt"} & set(words_of(column.header)) else None)
        zero = _epoch(zone)
        own = ClockFormat(ClockKind.STAMPS, column, stamps=stamps, days=days)
        return replace(own, zero=zero if stamps.orders else None, orders=stamps.dates), seconds
    else:
        own = _from_numbers(numbers_in(table, column), column, speed)
    return replace(own, days=days), own._seconds(table, column)


def _infer_stamps(
    table: Table, column: Column, days: Column | None
) -> tuple[StampFormat, Floats] | None:
    cells = table.cells[column.position]
    # Among numbers, only those like 20260301125830 are stamps.
    if cells.dtype.is_numeric() and (
        column.unit or not 1.99e13 < np.fmax.reduce(numbers_in(table, column)[:1000]) < 2.1e13
    ):
        return None
    try:
        return infer_stamps(_as_stamps(cells), table.cells[days.position] if days else None)
    except LogError as error:
        raise LogError(f"{column}: {error}") from error


def _as_stamps(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Time:
        return cells.dt.to_string("%T%.9f")
    return (cells.cast(pl.Int64, strict=False) if cells.dtype.is_numeric() else cells).cast(
        pl.String
    )


def _from_numbers(numbers: Floats, column: Column, speed: Floats | None) -> ClockFormat:
    known = numbers[np.abs(numbers) < 1e20]
    if not len(known):
        return ClockFormat(ClockKind.NUMBERS, column)
    some = known[:: len(known) // 1000 + 1]
    typical = np.median(some)
    earliest, latest = EPOCH_RANGE_S
    for unit in [column.unit] if column.unit else units_of("time"):
        like_dates = unit.size <= 1 and earliest < typical * unit.size < latest
        if like_dates and (column.unit or not _is_uptime(numbers * unit.size, speed)):
            return ClockFormat(ClockKind.UNIX, column, unit, zero=EPOCH.replace(tzinfo=UTC))
    # Some receivers head their hhmmss with "s".
    if column.unit and not (
        column.unit.size == 1 and (some % 100 < 60).all() and _is_hhmmss(known, _step(known))
    ):
        return ClockFormat(ClockKind.NUMBERS, column, column.unit)
    step = _step(known)
    if step < 1e-3 and is_sheet_day(typical):
        return ClockFormat(ClockKind.SPREADSHEET, column, zero=SHEET_EPOCH)
    if _is_hhmmss(known, step):
        return ClockFormat(ClockKind.HHMMSS, column)
    numbers = np.where(np.abs(numbers) < 1e20, numbers, np.nan)
    unit = _unit_from_driving(numbers, step, speed, column)
    return ClockFormat(ClockKind.NUMBERS, column, unit, step)


def _step(known: Floats) -> float:
    return usual_step(np.abs(np.diff(known[:SAMPLE_ROWS])))


def usual_step(steps: Floats, otherwise: float = 1.0) -> float:
    """The median of the steps by which a clock moves on, if it ever does."""
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else otherwise


def _is_uptime(seconds: Floats, speed: Floats | None) -> bool:
    """Whether a count since boot only looks like a date.

    Its rows are then hours apart or, at a step that no tracker has, follow closely in speed.
    """
    rows = np.flatnonzero((seconds >= EPOCH_RANGE_S[0]) & (seconds <= EPOCH_RANGE_S[1]))[:5000]
    steps = np.abs(np.diff(seconds[rows]))
    step = usual_step(steps, otherwise=0)
    whole_minutes = abs(step - 60 * round(step / 60)) < 3
    if step > 3600 or step < 95 or whole_minutes or speed is None:
        return bool(step > 3600)
    before, after = speed[rows[:-1]], speed[rows[1:]]
    moving = (before > 0) & (after > 0) & (steps > 0)
    return bool(
        moving.sum() > 60 and np.var((after - before)[moving]) < 0.1 * np.var(after[moving])
    )


def _is_hhmmss(known: Floats, step: float) -> bool:
    """Whether a clock skips from 59 to 100 every time, as 145959 does to 150000."""
    if step > 20 or known.min() < 0 or known.max() >= 240_000 or np.ptp(known) < 41:
        return False
    if (known % 100 >= 60).any() or (known % 10_000 >= 6000).any():
        return False
    steps = np.diff(known)
    return bool((np.abs(steps - 40 - step) <= step).any())


def _unit_from_driving(numbers: Floats, step: float, speed: Floats | None, column: Column) -> Unit:
    """The one unit in which the vehicle accelerates as vehicles do. Units are 1,000 times apart."""
    units = [
        u
        for u in [*units_of("time"), Unit("days", DAY_S)]
        if STEPS_S[0] <= step * u.size <= STEPS_S[1]
    ]
    if step > 1e-3:
        units = [unit for unit in units if unit.size <= 1]
    elif np.nanmin(numbers) <= step:
        # Counted from 0, such small steps are hours as likely as a spreadsheet's days.
        units.append(Unit("h", 3600))
    peaks = {} if speed is None else {u: _peak_change(numbers * u.size, speed) for u in units}
    lowest, highest = PEAK_ACCELERATION
    fitting = [unit for unit, peak in peaks.items() if lowest < peak < highest]
    if SURELY_SECONDS[0] <= step <= SURELY_SECONDS[1]:
        # A clock of 1, 2, 3 in ms is rare, and takes clear evidence.
        in_ms = len(fitting) == 1 and len(numbers) > 20_000 and peaks[fitting[0]] > 0.5
        return fitting[0] if in_ms else units_of("time")[0]
    if len(fitting) == 1:
        return fitting[0]
    raise LogError(
        f"{column} states no unit, and its step of {step:g} does not settle one. "
        "Say which with --unit time=s (or ms, us, ns, min, h)."
    )


def _peak_change(time_s: Floats, speed: Floats) -> float:
    """The 90th percentile of the changes of speed a second, each over a second at least."""
    known = np.flatnonzero(np.isfinite(time_s + speed) & (speed >= 0))[:SAMPLE_ROWS]
    if not (step := usual_step(np.diff(time_s[known]), otherwise=0)):
        return np.nan
    rows = known[:: int(np.ceil(1 / step))]
    took, change = np.diff(time_s[rows]), np.diff(speed[rows])
    rates = np.abs(change[took > 0] / took[took > 0])
    return float(np.quantile(rates[rates > 0], 0.9)) if (rates > 0).sum() >= 2 else np.nan
