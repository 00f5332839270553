"""A table's clock, as seconds."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.numbers import column_numbers
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.vocabulary import Unit, units_of
from drivestyle.tables.dates import DAY_S
from drivestyle.tables.timestamps import read_stamps
from drivestyle.trip import Floats

EPOCH = datetime(1970, 1, 1)
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
# Numbers from 1995 to 2100 in Unix time are dates; no elapsed clock runs that long.
EPOCH_RANGE_S = (7.9e8, 4.1e9)
SURELY_SECONDS = (1e-3, 2.5)
"""Steps that no clock in another unit has, unless the driving says otherwise."""
STEPS_S = (2e-4, 300)
PEAK_ACCELERATION = (0.04, 45)
"""A drive's peak change of speed in a second, in any unit from m/s to km/h."""
SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Clock:
    """Each row's time in seconds, NaN where it is unreadable.

    ``zero`` is the moment at which it read 0, where that is known. It starts again after
    ``period_s``, as a time of day does, if that is not 0.
    """

    seconds: Floats
    origin: str
    zero: datetime | None = None
    period_s: int = 0

    def moment(self, seconds: float) -> datetime | None:
        """The date and time of a reading, where the clock has dates."""
        try:
            return self.zero + timedelta(seconds=round(seconds, 3)) if self.zero else None
        except OverflowError:
            return None


def read_clock(table: Table, options: ReadOptions, speed: Floats | None = None) -> Clock:
    """Read the best clock that a table has, or count its rows at the user's rate.

    The best is the first that tells nearly all rows apart; failing that, the one that tells most.
    An elapsed clock takes its dates from another, if one has them.
    """
    times, dates = table.filled("time"), table.filled("date")
    clocks: list[tuple[float, Clock]] = []
    errors = []
    for column in times + dates:
        days = table.cells[dates[0].position] if dates and column in times else None
        try:
            clock = _parse(table.cells[column.position], column, days, speed)
        except LogError as error:
            errors.append(error)
            continue
        steps = np.abs(np.diff(clock.seconds[np.isfinite(clock.seconds)]))
        if (ticks := np.count_nonzero(steps)) or (
            table.height == 1 and np.isfinite(clock.seconds[0])
        ):
            merit = min(ticks / table.height, 0.8)
            clocks.append((merit / 2 if len(times) > 1 and _in_bursts(steps) else merit, clock))
            if clocks[-1][0] == 0.8 and clock.zero:
                break
    if clocks:
        most = max(merit for merit, _ in clocks)
        best = next(clock for merit, clock in clocks if merit >= 0.9 * most)
        best = _dated(best, [clock for _, clock in clocks], table.start)
        return _by_day(best, table.cells[dates[0].position]) if dates else best
    if rate := options.rate_hz:
        return Clock(np.arange(table.height) / rate, f"rows counted at {rate:g} Hz (--rate)")
    if errors:
        raise errors[0]
    raise LogError("its clock is empty or stands still. Give the rows a second with --rate HZ.")


def _in_bursts(steps: Floats) -> bool:
    """Whether rows bunch up, as under the clock of a server that receives them in batches."""
    steps = steps[:SAMPLE_ROWS]
    steps = steps[(steps > 0) & (steps <= 120)]
    waits = steps > 5 * np.median(steps) if len(steps) else steps > 0
    return bool(waits.sum() >= 5 and steps[waits].sum() > 0.8 * steps.sum())


def _dated(clock: Clock, others: list[Clock], start: datetime | None) -> Clock:
    if clock.zero:
        return clock
    for other in others:
        apart = other.seconds - clock.seconds if other.zero else np.empty(0)
        apart = apart[np.isfinite(apart)]
        # One that restarts has no single zero, so the dated clock is the better one after all.
        if len(apart) and np.ptp(np.quantile(apart, [0.05, 0.95])) > 5:
            steps = np.diff(clock.seconds)
            return other if (steps < -5).any() and not clock.period_s else clock
        if len(apart):
            return replace(clock, zero=other.moment(float(apart[0])))
    return replace(clock, zero=start)


def _by_day(clock: Clock, days: pl.Series) -> Clock:
    """Keep the days of a date column apart, where the clock beside it starts anew each day."""
    if clock.zero or "dates" in clock.origin:
        return clock
    turns = np.flatnonzero(np.diff(days.forward_fill().rle_id().to_numpy())) + 1
    if not 0 < len(turns) < 0.1 * len(days):
        return clock
    added = np.zeros(len(days))
    added[turns] = DAY_S * (
        bool(clock.period_s) | (clock.seconds[turns] < clock.seconds[turns - 1])
    )
    return replace(clock, seconds=clock.seconds + np.cumsum(added), period_s=0)


def _parse(cells: pl.Series, column: Column, days: pl.Series | None, speed: Floats | None) -> Clock:
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone is None:
        micros = cells.cast(pl.Datetime("us")).to_physical().to_numpy()
        return Clock(micros / 1e6, f"{column}, dates", EPOCH)
    if cells.dtype == pl.Duration:
        return Clock(cells.dt.total_microseconds().to_numpy() / 1e6, f"{column}, elapsed time")
    if cells.dtype.is_numeric():
        numbers = column_numbers(cells, column)
        if column.unit or not 1.99e13 < np.fmax.reduce(numbers[:1000]) < 2.1e13:
            return _from_numbers(numbers, column, speed)
        cells = cells.cast(pl.Int64, strict=False)
    text = cells.dt.to_string("%T%.9f") if cells.dtype == pl.Time else cells.cast(pl.String)
    try:
        stamps = read_stamps(text, days)
    except LogError as error:
        raise LogError(f"{column}: {error}") from error
    if stamps is None:
        return _from_numbers(column_numbers(cells, column), column, speed)
    zero = EPOCH.replace(tzinfo=UTC).astimezone(stamps.zone) if stamps.zone else EPOCH
    origin = f"{column}, {stamps.kind}"
    return Clock(stamps.seconds, origin, zero if stamps.dated else None, stamps.period_s)


def _from_numbers(numbers: Floats, column: Column, speed: Floats | None) -> Clock:
    numbers = np.where(np.abs(numbers) < 1e20, numbers, np.nan)
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return Clock(numbers, str(column))
    some = known[:: len(known) // 1000 + 1]
    typical = np.median(some)
    earliest, latest = EPOCH_RANGE_S
    for unit in [column.unit] if column.unit else units_of("time"):
        if unit.size <= 1 and earliest < typical * unit.size < latest:
            seconds = numbers * unit.size
            seconds[(seconds < earliest) | (seconds > latest)] = np.nan
            if column.unit or not _is_uptime(seconds, speed):
                return Clock(
                    seconds, f"{column}, Unix time in {unit.name}", EPOCH.replace(tzinfo=UTC)
                )
    # Some receivers head their hhmmss with "s".
    if column.unit and not (
        column.unit.size == 1 and (some % 100 < 60).all() and _is_hhmmss(known, _step(known))
    ):
        return _elapsed(numbers, column.unit, f"{column}, in {column.unit.name}")
    step = _step(known)
    if step < 1e-3 and 20_000 < typical < 80_000:
        origin = f"{column}, a spreadsheet's dates"
        return Clock(np.round(numbers * DAY_S, 3), origin, SPREADSHEET_EPOCH)
    if _is_hhmmss(known, step):
        seconds = numbers // 10_000 * 3600 + numbers // 100 % 100 * 60 + numbers % 100
        return Clock(seconds, f"{column}, time of day as hhmmss", period_s=DAY_S)
    unit = _unit_from_driving(numbers, step, speed, column)
    return _elapsed(numbers, unit, f"{column}, in {unit.name} (none stated; steps of {step:.3g})")


def _step(known: Floats) -> float:
    steps = np.abs(np.diff(known[:SAMPLE_ROWS]))
    return float(np.median(steps[steps > 0])) if steps.any() else 1


def _elapsed(numbers: Floats, unit: Unit, origin: str) -> Clock:
    seconds = numbers if unit.size == 1 else numbers * unit.size
    from_midnight = DAY_S - 300 < np.fmax.reduce(seconds) <= DAY_S + 1
    return Clock(seconds, origin, period_s=DAY_S if from_midnight else 0)


def _is_uptime(seconds: Floats, speed: Floats | None) -> bool:
    """Whether a count since boot only looks like a date.

    Its rows are then hours apart or, at a step that no tracker has, follow closely in speed.
    """
    rows = np.flatnonzero(np.isfinite(seconds))[:5000]
    steps = np.abs(np.diff(seconds[rows]))
    step = np.median(steps[steps > 0]) if (steps > 0).any() else 0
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
    steps = np.diff(time_s[known])
    if not (steps > 0).any():
        return np.nan
    rows = known[:: int(np.ceil(1 / np.median(steps[steps > 0])))]
    took, change = np.diff(time_s[rows]), np.diff(speed[rows])
    rates = np.abs(change[took > 0] / took[took > 0])
    return float(np.quantile(rates[rates > 0], 0.9)) if (rates > 0).sum() >= 2 else np.nan
