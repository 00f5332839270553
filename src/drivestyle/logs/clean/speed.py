"""What a car can physically do, and which of a log's speeds are real readings of that."""

from dataclasses import dataclass, field, replace

import numpy as np

from drivestyle.errors import LogError
from drivestyle.filters import quantile, reduce_runs, runs, within
from drivestyle.logs.clean.resample import MAX_BRIDGE_S, Readings, Stretches
from drivestyle.logs.clean.resolution import curve_error_mps, filled_in, without_interpolation
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.vocabulary import Unit
from drivestyle.trip import KMH, Flags, Floats, Gap, Indices, Provenance

TOP_SPEED_MPS = 400 * KMH
AIRLINER_MPS = (550 * KMH, 1200 * KMH)
SPEED_CODES_KMH = (255, 255.996, 327.67)
"""What a field with all its bits set decodes to: in OBD, in J1939, and in signed hundredths."""
MIN_REVERSING_CHANGES, MAX_CODES = 2, 10
MAX_GRIP_MPS2 = 11.0
BRISK_MPS2 = 2.0
SENSOR_NOISE_MPS = 1.5
MAX_POWER_W_PER_KG = 60
MAX_SPIKE_S = 5
MAX_DROPOUT_S = 120
MIN_NOTCHES, MIN_COARSE_NOTCH_MPS = 20, 0.9
FINE_STEP_S = 0.25
FINE_RATE_HZ, COARSE_RATE_HZ = 10, 2


@dataclass(frozen=True)
class EvenSpeed:
    """A trip's speed on the even clock that its other signals will share."""

    rate_hz: int
    grid_s: Floats
    mps: Floats
    logged_step_s: Floats
    curve_error_mps: float = 0.0
    fix_step_s: float = 0.0
    rounding_mps: float = 0.0
    from_track: Stretches = field(default_factory=Stretches.none)
    disbelieved: dict[Gap, Stretches] = field(default_factory=dict)


def without_codes(rows: Readings, unit: Unit, record: Provenance) -> Readings:
    """Leave out codes: a negative one, or one such as OBD's 255 that the car never approached."""
    if not len(rows):
        return rows
    if (negative := rows.values < -0.5).any():
        reversing = _reversing(rows, negative, unit)
        record.repaired(np.count_nonzero(reversing), "negative speeds read as reversing")
        rows = replace(rows, values=np.where(reversing, -rows.values, rows.values))
    invalid = rows.values < -0.5
    if rows.values.max() * unit.size > 254 * KMH:
        kmh = rows.values * unit.size / KMH
        for value in SPEED_CODES_KMH:
            code = np.abs(kmh - value) < 0.75
            if not ((kmh > value - 15) & (kmh < value) & ~code & ~invalid).any():
                invalid |= code
    record.repaired(np.count_nonzero(invalid), "error codes in the speed treated as missing")
    return rows.only(~invalid)


def _reversing(rows: Readings, negative: Flags, unit: Unit) -> Flags:
    """Negative speeds that go on changing, and that the car reached and left by way of a stop.

    Codes and numbers that overflow come with a leap. A sign that gives the direction of much of
    the driving may do so too.
    """
    backward = rows.values[negative]
    is_common = len(backward) > np.count_nonzero(rows.values > 0.5) / 2
    if is_common and len(np.unique(backward)) > MAX_CODES:
        return negative
    starts, stops = runs(negative)
    changes = np.append(0, np.cumsum(rows.changes != 0))
    moves = changes[stops - 1] - changes[starts] >= MIN_REVERSING_CHANGES
    most_mps = SENSOR_NOISE_MPS + BRISK_MPS2 * np.maximum(rows.steps_s, 1)
    leaps = np.pad(np.abs(rows.changes) * unit.size > most_mps, 1)
    moves &= ~(leaps[starts] | leaps[stops])
    return within(starts[moves], stops[moves], len(rows))


def within_range(rows: Readings, origin: str, unit: Unit, record: Provenance) -> Readings:
    """Leave out the speeds beyond any car. If they are many, the unit is wrong."""
    beyond = rows.values > TOP_SPEED_MPS / unit.size
    too_fast = rows.values[beyond]
    if (
        len(too_fast) > max(2, 0.1 * len(rows))
        and len(np.unique(too_fast)) > 3
        and not _flew(rows.values * unit.size)
    ):
        raise LogError(
            f"{origin}: speeds reach {too_fast.max():g} {unit.name}, which no car does. "
            "Correct the unit in the header."
        )
    record.repaired(len(too_fast), "impossible speeds treated as missing")
    return rows.only(~beyond)


def real_readings(
    rows: Readings, origin: str, unit: Unit, record: Provenance
) -> tuple[Readings, float]:
    """The speeds that were measured, in m/s, and the tolerance of a logger that keeps corners."""
    real = without_interpolation(rows, unit.size)
    record.repaired(len(rows) - len(real), "speeds interpolated between readings left out")
    rows = real
    fresh = rows.without_blends().without_holds()
    if len(fresh) < 0.7 * len(rows):
        held = f"speeds held for {np.median(fresh.refresh_s):.2g} s; repeated rows left out"
        record.repaired(len(rows) - len(fresh), held)
    fresh = replace(fresh, values=np.maximum(fresh.values, 0) * unit.size)
    lone = _lone_zeros(fresh)
    record.repaired(np.count_nonzero(lone), "lone zeros treated as missing")
    fresh = fresh.only(~lone)
    if np.count_nonzero(_impossible(fresh)) > max(10, 0.25 * len(fresh)):
        raise mixed_vehicles(origin)
    spikes = _spikes(fresh)
    record.repaired(np.count_nonzero(spikes), "speed spikes and dropouts treated as missing")
    corners = fresh.only(~spikes)
    error = curve_error_mps(corners)
    fresh = filled_in(corners) if error else corners
    record.repaired(len(fresh) - len(corners), "speeds filled in between the corners of a curve")
    return fresh, error


def _rounding_mps(speed: Readings) -> float:
    """The notch of a speed that is logged in whole m/s or coarser; else 0."""
    changes = speed.changes
    sizes = np.abs(changes[changes != 0])
    if len(sizes) < MIN_NOTCHES or (notch := float(sizes.min())) < MIN_COARSE_NOTCH_MPS:
        return 0.0
    # A trace that is drawn by hand has long, even ramps.
    uneven = np.count_nonzero(np.diff(np.sign(changes))) > len(sizes) / 2
    return notch * bool(uneven and np.abs(sizes / notch - np.rint(sizes / notch)).max() < 0.05)


def on_even_clock(
    fresh: Readings, origin: str, segment: Segment, unknown: Stretches, reach_s: float = 0.5
) -> EvenSpeed:
    """Real readings on the trip's clock, with NaN in gaps and wherever the speed is unknown."""
    record = segment.provenance
    steps, breaks = fresh.steps_s, _impossible(fresh)
    record.repaired(np.count_nonzero(breaks), "impossible jumps in speed treated as gaps")
    gaps = Stretches(fresh.time_s[:-1], fresh.time_s[1:]).only(fresh.gaps()) | unknown
    record.repaired(len(gaps), "gaps that nothing is computed across")
    if len(segment.restarts_s):
        breaks |= np.diff(np.searchsorted(segment.restarts_s, fresh.time_s, side="right")) > 0
    rate = FINE_RATE_HZ if len(steps) and quantile(steps, 0.5) <= FINE_STEP_S else COARSE_RATE_HZ
    grid = even_clock(segment, rate)
    logged_step = np.full(len(grid), np.inf)
    if len(steps):
        ticks = np.minimum(np.ceil(fresh.time_s[1:-1] * rate - 1e-6), len(grid)).astype(np.intp)
        logged_step = steps.repeat(np.diff(np.concatenate([[0], ticks, [len(grid)]])))
    mps = fresh.resampled(grid, breaks, reach_s)
    mps[unknown.hold(grid)] = np.nan
    # Rows that come quickly each change little, even under a clock that runs 60 times too slow.
    halves = np.abs(np.diff(mps[:: rate // 2]))
    if np.count_nonzero(halves > MAX_GRIP_MPS2 / 2 + SENSOR_NOISE_MPS) > max(2, 0.1 * len(halves)):
        raise mixed_vehicles(origin)
    return EvenSpeed(rate, grid, mps, logged_step, rounding_mps=_rounding_mps(fresh))


def even_clock(segment: Segment, rate_hz: int) -> Floats:
    """The times of a trip's samples."""
    return np.arange(int(segment.time_s[-1] * rate_hz + 1e-6) + 1) / rate_hz


def mixed_vehicles(origin: str) -> LogError:
    """The error for speeds or positions that cannot be one vehicle's."""
    return LogError(
        f"{origin} jumps as no one car can, all through the log. If it mixes vehicles, name their "
        "column with --column vehicle=NAME; else check the units of time and speed."
    )


def takes_turns(time_s: Floats, mps: Floats) -> bool:
    """Whether rows disagree at one time, or are far more like a row further back than the last."""
    known = (mps > 0) & (mps < 250 * KMH)
    time_s, mps = time_s[known], mps[known]
    changes = np.abs(np.diff(mps))
    if len(mps) < 30 or np.count_nonzero(changes > SENSOR_NOISE_MPS) < 0.3 * len(changes):
        return False
    at_once = (np.diff(time_s) == 0) & (changes > SENSOR_NOISE_MPS)
    if at_once.mean() > 0.2:
        return True
    # One car in waves of traffic repeats itself too, but gently, and it keeps on rising or falling.
    rises = np.diff(mps)
    if (changes < BRISK_MPS2 * np.diff(time_s)).all() and rises[1:] @ rises[:-1] > -0.1 * (
        rises @ rises
    ):
        return False
    further = (np.abs(mps[lag:] - mps[:-lag]).mean() for lag in range(2, 13))
    return bool(min(further) < 0.35 * changes.mean())


def _flew(mps: Floats) -> bool:
    """Whether the speeds beyond any car are an airliner's, while the others are a car's."""
    beyond, moving = mps > TOP_SPEED_MPS, mps > 1
    if not (moving & ~beyond).any():
        return False
    low, high = AIRLINER_MPS
    return bool(
        low < np.median(mps[beyond]) < high and np.median(mps[moving & ~beyond]) < 130 * KMH
    )


def _lone_zeros(speed: Readings) -> Flags:
    """A 0 between two readings of a moving car, as a logger writes when a reply is lost."""
    lone = np.zeros(len(speed), dtype=bool)
    at = np.flatnonzero(speed.values[1:-1] == 0) + 1
    slower = np.minimum(speed.values[at - 1], speed.values[at + 1])
    lone[at] = slower > 2 + 1.25 * (speed.time_s[at + 1] - speed.time_s[at - 1])
    return lone


def _impossible(speed: Readings) -> Flags:
    return np.abs(speed.changes) > MAX_GRIP_MPS2 * speed.steps_s + SENSOR_NOISE_MPS


def has_jumps(speed: Readings) -> bool:
    """Whether any change is one that the cleaning may take for a fault.

    None is unless it exceeds both ``SENSOR_NOISE_MPS`` and ``BRISK_MPS2`` times its step.
    """
    return bool((abrupt_steps(speed) | _impossible(speed)).any() or _lone_zeros(speed).any())


def abrupt_steps(speed: Readings) -> Flags:
    """Large changes out of nowhere. Real braking builds up over its neighbouring steps."""
    change = speed.changes
    abrupt = np.abs(change) > np.maximum(2, 2.5 * speed.steps_s)
    if abrupt.any():
        rate = change / speed.steps_s
        beside = np.concatenate([[0], rate, [0]])
        build_up = np.maximum(beside[:-2] * np.sign(rate), beside[2:] * np.sign(rate))
        abrupt &= build_up < 0.3 * np.abs(rate)
    return abrupt


def _spikes(speed: Readings) -> Flags:
    """Readings between an abrupt jump and the jump back, or cut off by one at an end."""
    count = len(speed)
    if count < 3:
        return np.zeros(count, dtype=bool)
    impossible, abrupt = _impossible(speed), abrupt_steps(speed)
    jumps = np.flatnonzero(abrupt | impossible)
    if not len(jumps):
        return np.zeros(count, dtype=bool)
    change = speed.changes
    rate = change / speed.steps_s
    time, out, back = speed.time_s, jumps[:-1], jumps[1:]
    lasted = time[back] - time[out + 1]
    zeros = reduce_runs(np.fmax, speed.values, out + 1, back + 1) == 0
    unreal = impossible[out] | impossible[back] | (rate[back] > 5)
    dropout = zeros & unreal & (lasted < MAX_DROPOUT_S)
    # A long step hides the build-up, so there only a rise that few engines could give is a fault.
    rise = np.where(change[out] > 0, out, back)
    power = rate[rise] * (speed.values[rise] + speed.values[rise + 1]) / 2
    sudden = np.maximum(speed.steps_s[out], speed.steps_s[back]) <= MAX_BRIDGE_S
    brief = (lasted < MAX_SPIKE_S) & (sudden | unreal | (power > MAX_POWER_W_PER_KG))
    faulty = (change[out] * change[back] < 0) & (brief | dropout)
    spike = within(out[faulty] + 1, back[faulty] + 1, count)
    spike |= _stuck(speed, jumps[abrupt[jumps]])
    first, last = jumps[0], jumps[-1]
    if impossible[first] and time[first] - time[0] < MAX_SPIKE_S:
        spike[: first + 1] = True
    if impossible[last] and time[-1] - time[last + 1] < MAX_SPIKE_S:
        spike[last + 1 :] = True
    return spike


def _stuck(speed: Readings, jumps: Indices) -> Flags:
    """A lively signal that repeats one value for seconds on end, and then jumps to catch up."""
    time, values = speed.time_s, speed.values
    changes = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    run = np.searchsorted(changes, jumps, "right") - 1
    inner = (run >= 2) & (run < len(changes) - 3)
    run, jumps = run[inner], jumps[inner]
    began = changes[run]
    lively = (began - changes[run - 2] <= 4) & (changes[run + 3] - jumps <= 6)
    stuck = lively & (jumps - began >= 4) & (time[jumps] - time[began] >= MAX_SPIKE_S)
    stuck &= (values[jumps] > 0) & (time[jumps + 1] - time[jumps] <= 2.5)
    return within(began[stuck] + 1, jumps[stuck] + 1, len(values))
