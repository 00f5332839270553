"""What the vehicle did, from an accelerometer and a gyroscope that may lie any way round.

The recording is cut wherever the sensor was handled, and each pose between is fitted on its own.
Level vectors are complex numbers, anticlockwise seen from above. Once they are turned to the
vehicle, the real part is forward and the imaginary part is to the left. A reversed sign or an
upside-down "up" only swaps left and right, so no platform's convention has to be known.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from drivestyle.filters import (
    bell_sum,
    bridged,
    moving_sum,
    reduce_runs,
    runs,
    shifted,
    slope,
    smooth,
    within,
)
from drivestyle.logs.clean.channels import Axes, Channels
from drivestyle.logs.clean.imu import GRAVITY_MPS2, size_by_gravity
from drivestyle.logs.clean.speed import TOP_SPEED_MPS
from drivestyle.logs.clean.speed_source import ChosenSpeed
from drivestyle.logs.clean.timeline import Segment, taken
from drivestyle.logs.vocabulary import units_of
from drivestyle.trip import SENSORS, Flags, Floats

Level = NDArray[np.complex128]

RATE_HZ = 2
MAX_STEP_S = 1.7
"""Readings further apart miss a manoeuvre."""
MAX_TIMED_READINGS = 10_000
MIN_PEAK_MPS2 = 1.0
"""Driving passes this many m/s², and hardly ever this many g."""
MAX_PEAK_RADPS = 3.5
"""A gyroscope that often reads more is in degrees a second."""

MAX_UNFELT_MPS2 = 1.5
"""A sensor that keeps one reading while the acceleration varies by more has frozen."""
MIN_FROZEN_S = 30

MAX_YAW_RADPS = 1.3
MAX_FORCE_MPS2 = 16.0
MAX_VERTICAL_MPS2 = 2.5
MAX_TILT_RAD, TILT_S = np.radians(15), 2
"""A vehicle stays within each of these. Beyond them, the sensor has moved in the vehicle."""
MAX_UNFELT_TILT_RAD = np.radians(30)
"""With gravity taken out a tilt adds no force, so a mount may wobble further."""
MAX_SHIFT_RAD, SHIFT_S = np.radians(20), 30
"""The sensor has also moved if gravity's mean direction differs so between two such spans."""
OVER_USUAL = 2
"""On a race track, a sign of handling must also be so many times the usual force."""
MAX_FALLING_SHARE, MIN_FALL_S = 0.2, 0.15
"""A sensor that feels so little of its usual gravity for so long is falling."""
STEPS_HZ, STEPS_S = (1.3, 3.2), 6
MIN_STEPS_MPS2 = 0.7
"""Footsteps are one rhythm in this band, this strong, that outweighs all else span after span."""
HANDLING_MARGIN_S = 2
MIN_POSE_S = 10
"""A shorter rest beside handling is part of it."""

REST_S = 60
"""Slopes and the sensor's bias are taken to be steady for about this long."""
CALM_MPS2 = 0.5
MIN_TURN_RADPS = 0.08
MIN_TURNED_RAD = 2.0
"""Without a speed, it takes more than one corner to tell sideways from forward."""
HEADING_S = 90
"""An integrated gyroscope holds the heading for about this long."""
MIN_COHERENCE, SURE_COHERENCE = 0.6, 0.95
MAX_SCALE_ERROR = 4.0
LAGS_S = (1, 0.5, 1.5, 0, 2, -0.5, 2.5, 3, -1)
MIN_TESTED_S = 60
"""A briefer pose may hold too little driving to show whether the sensor follows the speed."""
MIN_DIRECTED_MPS2 = 2.0
"""With nothing stronger in such a pose, it hardly matters which way the sensor points."""


class Blend(NamedTuple):
    """The sensor is believed for what is briefer than ``crossover_s``, and the speed for the rest.

    The speed adds at most ``max_mps2``, so that no fault of it can make an event alone.
    """

    crossover_s: float
    max_mps2: float


WITH_GRAVITY, WITHOUT_GRAVITY = Blend(2.0, 1.5), Blend(1.0, 2.5)
"""A phone that takes gravity out takes much of any lasting acceleration with it."""


class Motion(NamedTuple):
    """The vehicle's motion at 2 Hz, NaN where the sensors do not show it.

    ``level`` is its acceleration in m/s². Where it is not ``aligned`` with the vehicle, only its
    size and its changes mean anything. ``speed_mps`` is the logged speed without its lag.
    """

    level: Level
    aligned: Flags
    straight: Flags
    handled: Flags
    speed_mps: Floats


def sensed_motion(
    accel: Axes,
    gravity: Axes | None,
    gyro: Axes | None,
    rate_hz: int,
    speed_mps: Floats,
    route_lateral_mps2: Floats | None,
    falls_s: Floats,
) -> Motion | str:
    """The motion, or why the sensors do not show it. All inputs are on one clock of ``rate_hz``."""
    force, speed = _thinned(accel.values, rate_hz), _thinned(speed_mps, rate_hz)
    force = np.where(_frozen(force, speed)[:, None], np.nan, force)
    known = np.isfinite(force.sum(axis=1))
    if known.sum() < RATE_HZ or not np.ptp(force[known], axis=0).any():
        return "its readings never change"
    has_speed = bool(np.isfinite(speed).any())
    sizes = [unit.size for unit in ([accel.unit] if accel.unit else units_of("acceleration"))]
    size = size_by_gravity(force, sizes)
    falling = np.isin(np.arange(len(force)), np.rint(falls_s * RATE_HZ)) & (size is not None)
    if size is None and gravity and gravity.names == "xyz":
        # A phone takes part of any lasting acceleration for gravity. Their sum has all of it.
        own = gravity.unit.size / accel.unit.size if gravity.unit and accel.unit else 1
        total = force + own * _thinned(gravity.values, rate_hz)
        if size := size_by_gravity(total, sizes):
            force, known = total, np.isfinite(total.sum(axis=1))
    has_gravity = size is not None
    size = size or (accel.unit.size if accel.unit else _unstated_size(accel.values, speed))
    if size is None:
        return "it may be in g or in m/s2; say which with --unit accel_x=g (or m/s2)"
    force = np.where(known[:, None], force * size, 0)
    if np.median(_length(force[known])) > MAX_FORCE_MPS2:
        return "its readings are too large for g or m/s2"
    turning = _turning(gyro, rate_hz)
    carried = known & False if has_speed else _footsteps(accel.values * size, rate_hz, len(force))
    handled = _handled(force, turning, known, has_gravity, carried | falling)
    blend = WITH_GRAVITY if has_gravity else WITHOUT_GRAVITY
    route = None if route_lateral_mps2 is None else _thinned(route_lateral_mps2, rate_hz)

    found = Motion(
        np.full(len(force), np.nan + 0j), known & False, known & False, handled, speed.copy()
    )
    for at in _poses(handled):
        if known[at].sum() < RATE_HZ:
            continue
        level, _, spin = _levelled(force[at], _part(turning, at), known[at], has_gravity)
        yaw = None if spin is None else spin[:, 2]
        if yaw is not None:
            found.straight[at] = _mean(np.abs(yaw), 1) < MIN_TURN_RADPS
        if not has_speed:
            found.level[at], found.aligned[at] = _turned_by_bends(level, yaw)
        elif fused := _fused(level, yaw, speed[at], _part(route, at), blend):
            found.level[at], found.aligned[at], found.speed_mps[at] = fused
    found.level[~known] = np.nan
    return found._replace(aligned=found.aligned & np.isfinite(found.level))


def _thinned(values: Floats, rate_hz: int) -> Floats:
    """At 2 Hz, each sample the mean of those around it."""
    stride = rate_hz // RATE_HZ
    if stride == 1:
        return values
    centres = np.arange(0, len(values), stride)
    starts = np.maximum(centres - stride // 2, 0)
    return (np.add.reduceat(values, starts).T / np.diff(starts, append=len(values))).T


def _frozen(force: Floats, speed: Floats) -> Flags:
    starts, stops = runs(np.append((np.abs(np.diff(force, axis=0)) < 1e-9).all(axis=1), False))
    starts, stops = np.array([starts, stops])[:, stops - starts >= MIN_FROZEN_S * RATE_HZ]
    if not len(starts):
        return np.zeros(len(force), dtype=bool)
    change = smooth(slope(speed, RATE_HZ), RATE_HZ)
    high, low = (reduce_runs(extreme, change, starts, stops) for extreme in (np.fmax, np.fmin))
    frozen = high - low > MAX_UNFELT_MPS2
    return within(starts[frozen], stops[frozen] + 1, len(force))


def _part(values: Floats | None, at: slice) -> Floats | None:
    return None if values is None else values[at]


def _length(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def _mean(values: np.ndarray, span_s: float) -> np.ndarray:
    """The mean around each sample, as if there were zeros beyond the ends."""
    reach = round(span_s * RATE_HZ / 2)
    return moving_sum(values, reach, reach) / (2 * reach + 1)


def _unstated_size(force: Floats, speed: Floats) -> float | None:
    """The unit of readings that have no gravity to show it."""
    lengths = _length(force[np.isfinite(force.sum(axis=1))])
    if not len(lengths) or np.quantile(lengths, 0.99) > MIN_PEAK_MPS2:
        return 1.0
    change = smooth(slope(speed, RATE_HZ), RATE_HZ)
    if not np.isfinite(change).any():
        return None
    in_g = np.nanmean(change**2) > GRAVITY_MPS2 * np.mean(lengths**2)
    return GRAVITY_MPS2 if in_g and len(speed) > MIN_TESTED_S * RATE_HZ else 1.0


def _turning(gyro: Axes | None, rate_hz: int) -> Floats | None:
    """The rates of turn in rad/s, without the gyroscope's bias."""
    if gyro is None or gyro.names != "xyz":
        return None
    rates = _thinned(gyro.values, rate_hz)
    known = np.isfinite(rates.sum(axis=1))
    if known.mean() < 0.5 or not np.ptp(rates[known], axis=0).any():
        return None
    in_degrees = np.quantile(_length(rates[known]), 0.99) > MAX_PEAK_RADPS
    rates = np.nan_to_num(rates) * (gyro.unit.size if gyro.unit else np.radians(1) ** in_degrees)
    bias = np.zeros(3)
    if known.sum() > REST_S * RATE_HZ:  # most of a longer drive is straight
        for _ in range(4):
            weight = known / (_length(rates - bias) + 0.01)
            bias = weight @ rates / weight.sum()
    return (rates - bias) * known[:, None]


def _poses(handled: Flags) -> list[slice]:
    return list(map(slice, *runs(~handled)))


def _footsteps(force: Floats, rate_hz: int, count: int) -> Flags:
    """At 2 Hz, when the sensor is carried on foot. A bump's bounce dies away, and steps go on."""
    span = STEPS_S * rate_hz
    hz = np.fft.rfftfreq(span, 1 / rate_hz)[1:]
    spans = force[: len(force) // span * span].reshape(-1, span, 3)
    spectrum = np.fft.rfft(np.nan_to_num(spans, posinf=0, neginf=0), axis=1)[:, 1:]
    power = 2 * (np.abs(spectrum / span) ** 2).sum(axis=2)
    band = power[:, (hz >= STEPS_HZ[0]) & (hz <= STEPS_HZ[1])]
    rhythm = (band[:, 1:] + band[:, :-1]).max(axis=1, initial=0)
    starts, stops = runs(rhythm > np.maximum(MIN_STEPS_MPS2**2, power.sum(axis=1) / 2))
    lasts, samples = stops - starts > 1, STEPS_S * RATE_HZ
    return within(starts[lasts] * samples, stops[lasts] * samples, count)


def _handled(
    force: Floats, turning: Floats | None, known: Flags, has_gravity: bool, loose: Flags
) -> Flags:
    """When the sensor moved in the vehicle. Some signs need no "up"; the others, that of a pose."""
    moved = loose | (_length(force) > np.hypot(MAX_FORCE_MPS2, GRAVITY_MPS2 * has_gravity))
    if turning is not None:
        moved |= _length(turning) > MAX_YAW_RADPS
    if has_gravity:
        moved |= _shifts(force, known)
    for at in _poses(_widened(moved)):
        if known[at].sum() < RATE_HZ:
            continue
        level, vertical, spin = _levelled(force[at], _part(turning, at), known[at], has_gravity)
        size, vertical = np.abs(_mean(level, 1)), _mean(vertical, 1)
        usual = OVER_USUAL * np.median(size)
        # A phone that takes gravity out misjudges "up" in a hard bend, by less than the bend.
        moved[at] |= np.abs(vertical) > np.maximum(max(MAX_VERTICAL_MPS2, usual), size)
        if spin is not None:
            angles = _mean(spin, TILT_S) * TILT_S
            least = MAX_TILT_RAD if has_gravity else MAX_UNFELT_TILT_RAD
            moved[at] |= _length(angles[:, :2]) > np.maximum(least, np.abs(angles[:, 2]))
        elif has_gravity:
            # A tilt takes from the vertical what it adds to the level. A manoeuvre takes nothing.
            lost = GRAVITY_MPS2 - np.sqrt(np.maximum(GRAVITY_MPS2**2 - size**2, 0))
            tilted = size > max(GRAVITY_MPS2 * np.sin(MAX_TILT_RAD), usual)
            for start, stop in zip(*runs(tilted), strict=True):
                if -vertical[start:stop].sum() > 0.7 * lost[start:stop].sum():
                    moved[at][start:stop] = True
    return _widened(moved)


def _shifts(force: Floats, known: Flags) -> Flags:
    """The moments after which gravity stays in another direction."""
    span = SHIFT_S * RATE_HZ
    before, after = moving_sum(force, span, -1), moving_sum(force, 0, span - 1)
    enough = np.minimum(moving_sum(known, span, -1), moving_sum(known, 0, span - 1)) >= span / 2
    cosine = np.einsum("ij,ij->i", before, after) / (_length(before) * _length(after) + 1e-9)
    counts = np.maximum(moving_sum(known, span, span - 1), 1)[:, None]
    usual = np.median(_length(force - (before + after) / counts)[known])
    least = max(MAX_SHIFT_RAD, np.arctan(OVER_USUAL * usual / GRAVITY_MPS2))
    found = np.zeros_like(known)
    for start, stop in zip(*runs(enough & (cosine < np.cos(least))), strict=True):
        found[start + cosine[start:stop].argmin()] = True
    return found


def _widened(moved: Flags) -> Flags:
    if not moved.any():
        return moved.copy()
    starts, stops = runs(_mean(moved, 2 * HANDLING_MARGIN_S) == 0)
    lasts = stops - starts >= MIN_POSE_S * RATE_HZ
    return ~within(starts[lasts], stops[lasts], len(moved))


def _levelled(
    force: Floats, turning: Floats | None, known: Flags, has_gravity: bool
) -> tuple[Level, Floats, Floats | None]:
    """One pose's level and vertical acceleration, and its rates of turn with the yaw last."""
    rest, weight = np.zeros_like(force), known.astype(float)
    # Manoeuvres count for less in each round, so that the rest is that of calm driving.
    for again in range(3):
        if again or not has_gravity:
            weight = known / (
                1 + (_length(_mean((force - rest) * known[:, None], 1)) / CALM_MPS2) ** 2
            )
        sums = _mean(_mean(np.column_stack([force * weight[:, None], weight]), REST_S), REST_S / 2)
        # With gravity taken out, a brief recording's rest is more likely 0 than its own mean.
        rest = sums[:, :3] / (sums[:, 3:] + (1e-12 if has_gravity else 0.05))
    force = (force - rest) * known[:, None]
    up = weight @ rest if has_gravity else _up_without_gravity(force, turning)
    up = up / max(float(np.linalg.norm(up)), 1e-12)
    across = np.linalg.svd(up[None])[2][1]
    axes = np.array([across, np.cross(up, across), up]).T
    x, y, vertical = (force @ axes).T
    return x + 1j * y, vertical, None if turning is None else turning @ axes


def _up_without_gravity(force: Floats, turning: Floats | None) -> Floats:
    """The axis of the lasting turns or, with none, the one with the least lasting acceleration."""
    if turning is not None:
        lasting = _mean(turning, 2 * TILT_S)
        if len(turns := lasting[_length(lasting) > MIN_TURN_RADPS]) >= TILT_S * RATE_HZ:
            return np.linalg.eigh(turns.T @ turns)[1][:, -1]
    lasting = _mean(force, TILT_S)
    return np.linalg.eigh(lasting.T @ lasting)[1][:, 0]


def _turned_by_bends(level: Level, yaw: Floats | None) -> tuple[Level, bool]:
    """Turn to the vehicle without a speed: in any bend, acceleration times yaw points left.

    If those products agree better in the earth's axes, the logger has turned its readings to
    them. Its heading then drifts too much between bends to tell forward by.
    """
    if yaw is None:
        return level, False
    bends = _mean(yaw, 1)
    bends = np.where(np.abs(bends) > MIN_TURN_RADPS, bends, 0)
    earthbound = level * np.exp(-1j * (np.cumsum(yaw) - yaw / 2) / RATE_HZ)
    pulls, earth_pulls = (_mean(each, 1) * bends for each in (level, earthbound))
    own, earth = (np.abs(_mean(each, 2 * HEADING_S)).sum() for each in (pulls, earth_pulls))
    left = pulls.sum()
    coherence = abs(left) / (np.abs(pulls).sum() + 1e-9)
    if earth > own and coherence < SURE_COHERENCE:
        return earthbound, False
    enough = np.abs(bends).sum() / RATE_HZ > MIN_TURNED_RAD
    return 1j * level * np.exp(-1j * np.angle(left)), bool(coherence > MIN_COHERENCE and enough)


def _fused(
    level: Level, yaw: Floats | None, speed: Floats, route: Floats | None, blend: Blend
) -> tuple[Level, bool, Floats] | None:
    """Turn to the vehicle by the speed, and take what lasts from it. None if the two disagree.

    Also gives whether the turn is sure, and the speed without its lag.
    """
    if np.isfinite(speed).sum() < RATE_HZ:
        return None
    felt, change, filled = _blurred(level), np.gradient(speed) * RATE_HZ, bridged(speed)
    ahead, ticks, fits = _blurred(change), np.arange(len(speed)), []
    for lag in (round(lag_s * RATE_HZ) for lag_s in LAGS_S):
        prompt = filled[np.clip(ticks + lag, 0, len(speed) - 1)]
        left = np.nan * prompt if yaw is None else np.where(np.isnan(speed), np.nan, prompt * yaw)
        expected = np.nan_to_num(shifted(ahead, -lag)) + 1j * _blurred(left)
        seen = felt * np.isfinite(speed)
        product, power = np.vdot(expected, seen), np.vdot(expected, expected).real + 1e-9
        if yaw is None:  # nothing foretells the sideways part
            seen = (seen * np.exp(-1j * np.angle(product))).real
        coherence = abs(product) / np.sqrt(power * np.vdot(seen, seen).real + 1e-9)
        fits.append((product, coherence, abs(product) / power, lag, prompt, left))
    product, coherence, scale, lag, prompt, left = max(fits, key=lambda fit: abs(fit[0]))
    sure = coherence > MIN_COHERENCE
    if len(speed) <= MIN_TESTED_S * RATE_HZ:
        sure |= np.abs(_mean(level, 1)).max() < MIN_DIRECTED_MPS2
    elif not (sure and 1 / MAX_SCALE_ERROR < scale < MAX_SCALE_ERROR):
        return None
    if sure:
        level = level * np.exp(-1j * np.angle(product))
        if yaw is None and route is not None:
            left = shifted(route, -lag)
            left = left * np.sign(np.nansum(left * level.imag))
        forward = _blended(level.real, shifted(change, -lag), blend)
        level = forward + 1j * _blended(level.imag, left, blend)
    return level, sure, np.where(np.isnan(speed), np.nan, prompt)


def _blurred(values: np.ndarray, sigma_s: float = 1.0) -> np.ndarray:
    """The Gaussian mean, with zeros in gaps and beyond the ends."""
    sigma = sigma_s * RATE_HZ
    return bell_sum(np.nan_to_num(values), sigma) / (sigma * np.sqrt(2 * np.pi))


def _blended(felt: Floats, expected: Floats, blend: Blend) -> Floats:
    """A complementary filter."""
    error = _blurred(expected - felt, blend.crossover_s)
    return felt + np.clip(error, -blend.max_mps2, blend.max_mps2)


def _falls(channels: Channels, trip: Segment) -> Floats:
    """When the logged readings were weightless. Once averaged, the impact hides the fall."""
    columns = (channels.first(f"accel_{axis}") for axis in "xyz")
    axes = [taken(channels.numbers(column), trip.rows) for column in columns if column]
    squares = np.einsum("ij,ij->j", axes, axes)
    if not (known := np.isfinite(squares)).any():
        return np.empty(0)
    time_s, squares = trip.time_s[known], squares[known]
    usual = np.median(squares[:MAX_TIMED_READINGS])
    starts, stops = runs(squares < MAX_FALLING_SHARE**2 * usual)
    return time_s[starts[time_s[stops - 1] - time_s[starts] >= MIN_FALL_S]]


def sensed_signals(
    channels: Channels,
    chosen: ChosenSpeed,
    sensors: Mapping[str, Axes | None],
    route_lateral_mps2: Floats | None = None,
) -> dict[str, Floats]:
    """The ``sensed_`` signals of :class:`~drivestyle.trip.Trip`, with a record of their origin."""
    trip, speed, accel, record = chosen.trip, chosen.speed, sensors["accel"], chosen.trip.provenance
    if accel is None or accel.names != "xyz" or not (column := channels.first("accel_x")):
        return {}
    time_s = trip.time_s[np.isfinite(taken(channels.numbers(column), trip.rows))]
    found: Motion | str = f"its readings are over {MAX_STEP_S} s apart"
    if len(time_s) > 1 and np.median(np.diff(time_s[:MAX_TIMED_READINGS])) <= MAX_STEP_S:
        mps = speed.mps
        if chosen.column and trip.time_s[-1] <= MIN_TESTED_S:
            # In so few readings a hard stop looks like a dropout, and cleaning has removed it.
            mps = channels.readings(chosen.column, trip).resampled(speed.grid_s) * chosen.unit.size
            mps[(mps < 0) | (mps > TOP_SPEED_MPS / 2)] = np.nan
        found = sensed_motion(
            accel,
            sensors["gravity"],
            sensors["gyro"],
            speed.rate_hz,
            mps,
            route_lateral_mps2,
            _falls(channels, trip),
        )
    if isinstance(found, str):
        record.unused[SENSORS] = f"{accel.origin}: {found}"
        return {}
    if np.isfinite(found.level).any():
        axes = "the vehicle's axes" if found.aligned.any() else "the level, but not forward"
        record.used[SENSORS] = f"{accel.origin}, from which {axes} could be found"
    record.repaired(found.handled.sum() // RATE_HZ, "seconds in which the phone was handled")
    stride = speed.rate_hz // RATE_HZ
    nearest = np.minimum((np.arange(len(speed.mps)) + stride // 2) // stride, len(found.level) - 1)
    level = found.level[nearest]
    return {
        "sensed_x_mps2": level.real,
        "sensed_y_mps2": np.where(np.isnan(level), np.nan, level.imag),
        "sensed_aligned": found.aligned[nearest].astype(float),
        "sensed_straight": found.straight[nearest].astype(float),
        "sensed_handling": found.handled[nearest].astype(float),
        "sensed_speed_mps": found.speed_mps[nearest],
    }
