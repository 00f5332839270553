"""A log's true resolution, where the spacing of its rows misleads.

An export that is filled in with straight lines is coarser than its rows. One that keeps only the
corners of the speed's curve, as Geotab's do, is finer.
"""

from collections.abc import Iterator

import numpy as np

from drivestyle.filters import quantile
from drivestyle.logs.clean.resample import MAX_BRIDGE_S, MAX_HEARTBEAT_S, Readings
from drivestyle.trip import KMH, Floats, Indices

MIN_READINGS = 12
MAX_TRACKER_STEP_S = 65
MIN_CONTINUED = 0.12
"""Of a tracker's changes of speed, so many go on into the next step. A drawn ramp never does."""
MIN_PROMINENCE = 4
"""How far above the median of a spectrum a line stands that chance hardly gives."""
MAX_FINE_ROUNDING_MPS = 0.5 * KMH
"""Coarser rounding hides single corners, so that only an even step gives them away."""
MAX_LINE_ERROR = 0.62
"""In steps of the rounding, as a root mean square. Rows that lie on lines miss them by 0.3 to 0.6.
Smooth driving can be cut into short lines too, but it bows away from them further."""
MAX_CURVE_ERROR_MPS = 8 * KMH
"""A logger that lets the curve stray further from its lines has lost the driving's detail."""
MAX_CURVE_STEP_S = 300
FLAT, FLAT_ON_A_TIMER = 0.25, 0.17
"""A bend under this share of the median is flat, as at least so many of a timer's rows are."""


def without_interpolation(speed: Readings, unit_mps: float) -> Readings:
    """Only the real readings, if the other rows lie on straight lines between them.

    A drawn cycle is made of straight lines too, but of uneven lengths, or one to a manoeuvre.
    """
    if len(speed) < 3 * MIN_READINGS:
        return speed
    stride = max(int(1.01 / quantile(np.diff(speed.time_s[:200]), 0.5)), 1)
    time, values = speed.time_s[::stride], speed.values[::stride]
    if len(time) < 3 * MIN_READINGS:
        return speed
    levels = np.diff(np.sort(values))
    rounding = 1.01 * max(float(np.min(levels[levels > 1e-9], initial=np.inf)), 1e-6)
    bends = np.abs(np.concatenate([[0], _off_the_chord(time, values), [0]]))
    corners = np.flatnonzero(bends > rounding)
    if len(corners) > 0.55 * np.count_nonzero(values) or not np.isfinite(rounding):
        return speed
    fine = rounding * unit_mps <= MAX_FINE_ROUNDING_MPS
    for inner in (
        [_with_gentle_corners(time, values, corners, rounding)] if fine else _lattices(values)
    ):
        rows = _with_ends(inner, len(time))
        off = _off_the_lines(time, values, rows) / rounding
        between = np.delete(values, rows)
        is_curved = fine and off @ off > MAX_LINE_ERROR**2 * np.count_nonzero(between)
        if not is_curved and np.count_nonzero(off > 1.5) <= 0.01 * np.count_nonzero(values):
            rows = _sharpest_of_neighbours(rows, bends)
            if step_s := _tracker_step_s(time[rows], values[rows], rounding):
                # A reading on a straight line leaves no corner. It is put back where it was due.
                missed = np.maximum(np.rint(np.diff(time[rows]) / step_s - 0.2), 1)
                counts = np.append(0, np.cumsum(missed))
                due = np.interp(np.arange(counts[-1] + 1), counts, rows).round().astype(int)
                return speed.only(np.isin(np.arange(len(speed)), due * stride))
    return speed


def _lattices(values: Floats) -> Iterator[Indices]:
    """Evenly spaced rows, at each period with which the bends may recur, longest first.

    A bend is taken over two rows each way, where it stands out better from the rounding. The
    strongest line of the bends' spectrum may be any harmonic of the tracker's step.
    """
    strength = np.abs(values[4:] - 2 * values[2:-2] + values[:-4])
    size = 2 ** int(np.ceil(np.log2(4 * len(strength))))
    lowest = size // MAX_HEARTBEAT_S
    spectrum = np.abs(np.fft.rfft(strength - strength.mean(), size))[lowest : size // 4 + 2]
    if spectrum.max() <= MIN_PROMINENCE * quantile(spectrum, 0.5):
        return
    harmonic = size / (lowest + np.argmax(spectrum))
    for period in np.rint(harmonic * np.arange(MAX_TRACKER_STEP_S // harmonic, 0, -1)).astype(int):
        phase = int(np.argmax(np.bincount(np.arange(len(strength)) % period, strength)))
        yield np.arange(phase + 2, len(values), period)


def _with_gentle_corners(
    time: Floats, values: Floats, corners: Indices, rounding: float
) -> Indices:
    """Add the row that lies furthest from each line, until the lines give all the others."""
    rows = _with_ends(corners, len(time))
    for _ in range(8):
        off = _off_the_lines(time, values, rows)[:-1]
        worst = np.maximum.reduceat(off, rows[:-1]).repeat(rows[1:] - rows[:-1])
        if not len(more := np.flatnonzero((off == worst) & (off > 1.5 * rounding))):
            break
        rows = _with_ends(np.append(rows, more), len(time))
    return rows


def _sharpest_of_neighbours(rows: Indices, bends: Floats) -> Indices:
    """A reading that falls between two rows bends both. One of them stands for it."""
    pair = np.flatnonzero(np.diff(rows) == 1)
    return np.delete(rows, np.where(bends[rows[pair]] < bends[rows[pair + 1]], pair, pair + 1))


def _with_ends(rows: Indices, count: int) -> Indices:
    kept = np.zeros(count, dtype=bool)
    kept[rows] = kept[0] = kept[-1] = True
    return kept.nonzero()[0]


def _off_the_lines(time: Floats, values: Floats, rows: Indices) -> Floats:
    return np.abs(np.interp(time, time[rows], values[rows]) - values)


def _tracker_step_s(time: Floats, values: Floats, rounding: float) -> float:
    """The usual step of some readings, if they come as a tracker's do; else 0."""
    steps, changes = np.diff(time), np.diff(values)
    lively = np.abs(changes) > max(3 * rounding, np.abs(changes).mean() / 4)
    signs = np.sign(changes) * lively
    continued = np.count_nonzero(signs[1:] * signs[:-1] > 0) >= MIN_CONTINUED * lively.sum()
    if not continued or lively.sum() < MIN_READINGS:
        return 0.0
    short, usual, long = (quantile(steps[lively], share) for share in (0.25, 0.5, 0.75))
    even = MAX_BRIDGE_S <= usual <= MAX_TRACKER_STEP_S and long <= 1.6 * short
    return usual if even and len(np.unique(np.round(changes[lively], 2))) >= MIN_READINGS else 0.0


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
