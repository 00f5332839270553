"""A log's true resolution, where the spacing of its rows misleads.

An export that is filled in with straight lines is coarser than its rows. One that keeps only the
corners of the speed's curve, as Geotab's do, is finer.
"""

import numpy as np

from drivestyle.logs.clean.resample import MAX_BRIDGE_S, MAX_HEARTBEAT_S, Readings
from drivestyle.trip import KMH, Floats, Indices

MIN_READINGS = 12
MAX_FINE_ROUNDING_MPS = 0.5 * KMH
"""Coarser rounding hides single corners, so that only an even step gives them away."""
MAX_CURVE_ERROR_MPS = 8 * KMH
"""A logger that lets the curve stray further from its lines has lost the driving's detail."""
MAX_CURVE_STEP_S = 300
FLAT, FLAT_ON_A_TIMER = 0.25, 0.17
"""A bend under this share of the median is flat, as at least so many of a timer's rows are."""


def without_interpolation(speed: Readings, unit_mps: float) -> Readings:
    """Only the real readings, if the other rows lie on straight lines between them.

    A drawn cycle is made of straight lines too, but they have uneven lengths or few slopes.
    """
    time, values = speed.time_s, speed.values
    if len(speed) < 3 * MIN_READINGS:
        return speed
    bends, levels = np.abs(_off_the_chord(time, values)), np.diff(np.sort(values[:5000]))
    rounding = 1.01 * max(float(np.min(levels[levels > 1e-9], initial=np.inf)), 1e-6)
    corners = np.flatnonzero(bends > rounding) + 1
    if len(corners) > len(speed) / 3 or not np.isfinite(rounding):
        return speed
    found = _lattices(values)
    if rounding * unit_mps <= MAX_FINE_ROUNDING_MPS:
        found.append(_with_gentle_corners(speed, corners, rounding))
    for rows in found:
        if step_s := _tracker_step_s(speed, rows, rounding):
            # A reading on a straight line leaves no corner. It is put back where it was due.
            counts = np.append(
                0, np.cumsum(np.maximum(np.rint(np.diff(time[rows]) / step_s - 0.2), 1))
            )
            rows = np.unique(np.interp(np.arange(counts[-1] + 1), counts, rows).round().astype(int))
            return Readings(time[rows], values[rows], speed.refresh_s[rows], speed.bridge_s)
    return speed


def _lattices(values: Floats) -> list[Indices]:
    """Evenly spaced rows, at the period with which the bends recur most, and at twice that.

    A bend is taken over two rows each way, where it stands out better from the rounding.
    """
    strength = np.abs(values[4:] - 2 * values[2:-2] + values[:-4])
    periods = np.arange(4, MAX_HEARTBEAT_S + 1)
    size = 2 ** int(np.ceil(np.log2(4 * len(strength))))
    spectrum = np.abs(np.fft.rfft(np.diff(strength), size))
    period = int(periods[np.argmax(spectrum[np.rint(size / periods).astype(int)] * periods**0.5)])
    found = []
    for rows in 2 * period, period:
        phase = int(np.argmax(np.bincount(np.arange(len(strength)) % rows, strength)))
        found.append(
            np.concatenate([[0], np.arange(phase + 2, len(values) - 1, rows), [len(values) - 1]])
        )
    return found


def _with_gentle_corners(speed: Readings, corners: Indices, rounding: float) -> Indices:
    """Add the row that lies furthest from each line, until the lines give all the others."""
    rows = np.concatenate([[0], corners, [len(speed) - 1]])
    for _ in range(8):
        off = _off_the_lines(speed, rows)[:-1]
        worst = np.repeat(np.maximum.reduceat(off, rows[:-1]), np.diff(rows))
        rows = np.union1d(rows, np.flatnonzero((off == worst) & (off > 1.5 * rounding)))
    return rows


def _off_the_lines(speed: Readings, rows: Indices) -> Floats:
    return np.abs(np.interp(speed.time_s, speed.time_s[rows], speed.values[rows]) - speed.values)


def _tracker_step_s(speed: Readings, rows: Indices, rounding: float) -> float:
    """The step of some rows, if they come as a tracker's do and their lines give the rest; or 0."""
    time, values = speed.time_s[rows], speed.values[rows]
    steps, changes = np.diff(time), np.diff(values)
    lively = np.abs(changes) > 3 * rounding
    if lively.sum() < MIN_READINGS:
        return 0.0
    if np.count_nonzero(_off_the_lines(speed, rows) > 1.5 * rounding) > 0.01 * np.count_nonzero(
        speed.values
    ):
        return 0.0
    short, usual, long = np.quantile(steps[lively], [0.25, 0.5, 0.75])
    varied = len(np.unique(np.round(changes[lively], 2))) >= MIN_READINGS
    steady = MAX_BRIDGE_S <= usual <= MAX_HEARTBEAT_S and long <= 1.6 * short
    return float(usual) if varied and steady else 0.0


def curve_error_mps(speed: Readings) -> float:
    """A curve logger's tolerance, if some readings in m/s are only a curve's corners; else 0.

    A tracker on a timer writes many rows that lie on the line between their neighbours. A curve
    logger writes hardly any, and its steps are as uneven as the driving.
    """
    values, steps = speed.values, speed.steps_s
    if steps[steps > MAX_BRIDGE_S].sum() <= steps.sum() / 2:
        return 0.0
    moving = (values[1:] > 0) | (values[:-1] > 0)
    bends = np.abs(_off_the_chord(speed.time_s, values))[moving[1:] | moving[:-1]]
    if len(bends) < MIN_READINGS:
        return 0.0
    short, long = np.quantile(steps[moving], [0.15, 0.85])
    low, middle = np.quantile(bends, [0.15, 0.5])
    flat, expected = np.count_nonzero(bends <= FLAT * middle), FLAT_ON_A_TIMER * len(bends)
    cornered = flat < min(expected / 2, expected - 2 * np.sqrt(expected))
    return float(low) if cornered and long >= 2 * short and low <= MAX_CURVE_ERROR_MPS else 0.0


def filled_in(corners: Readings) -> Readings:
    """The fine log that a curve's corners stand for: a reading every second along its lines."""
    time = corners.time_s
    seconds = np.arange(time[0], time[-1], 1.0)
    before = np.searchsorted(time, seconds, "right") - 1
    clear = np.minimum(seconds - time[before], time[before + 1] - seconds) >= 0.5
    filled = np.union1d(time, seconds[clear & (corners.steps_s[before] <= MAX_CURVE_STEP_S)])
    return Readings.of(filled, np.interp(filled, time, corners.values))


def _off_the_chord(time: Floats, values: Floats) -> Floats:
    """How far each inner value lies from the line between its neighbours."""
    along = (time[1:-1] - time[:-2]) / (time[2:] - time[:-2])
    return values[1:-1] - values[:-2] - along * (values[2:] - values[:-2])
