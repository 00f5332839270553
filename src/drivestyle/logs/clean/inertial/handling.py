"""When a sensor moved in the vehicle: picked up, dropped, remounted or carried."""

import numpy as np

from drivestyle.filters import moving_sum, runs, sliding_max, within
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.imu import GRAVITY_MPS2
from drivestyle.logs.clean.inertial.levelling import TILT_S, levelled
from drivestyle.logs.clean.inertial.readings import MAX_FORCE_MPS2
from drivestyle.logs.clean.inertial.vectors import RATE_HZ, lengths, mean_over, part_of
from drivestyle.logs.clean.timeline import Segment, taken
from drivestyle.trip import Flags, Floats

MAX_YAW_RADPS = 1.3
MAX_VERTICAL_MPS2 = 2.5
MAX_TILT_RAD = np.radians(15)
"""A vehicle stays within each of these. Beyond them, the sensor has moved in the vehicle."""
MAX_UNFELT_TILT_RAD = np.radians(30)
"""With gravity taken out a tilt adds no force, so a mount may wobble further.

It also takes this much to overrule a gyroscope that shows no tilt.
"""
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
"""A shorter rest beside handling is part of it, and so is one of under ``SHIFT_S`` amid it."""

MAX_TIMED_READINGS = 10_000


def poses(handled: Flags) -> list[slice]:
    """The stretches between handling, in each of which the sensor lies one way."""
    return list(map(slice, *runs(~handled)))


def handled_times(
    force: Floats, turning: Floats | None, known: Flags, has_gravity: bool, loose: Flags
) -> Flags:
    """When the sensor moved in the vehicle. Some signs need no "up"; the others, that of a pose."""
    moved = loose | (lengths(force) > np.hypot(MAX_FORCE_MPS2, GRAVITY_MPS2 * has_gravity))
    if turning is not None:
        moved |= lengths(turning) > MAX_YAW_RADPS
    if has_gravity:
        moved |= _shifts(force, known)
    for at in poses(_widened(moved)):
        if known[at].sum() < RATE_HZ:
            continue
        level, vertical, spin, _ = levelled(force[at], part_of(turning, at), known[at], has_gravity)
        size, vertical = np.abs(mean_over(level, 1)), mean_over(vertical, 1)
        usual = OVER_USUAL * np.median(size)
        # A phone that takes gravity out misjudges "up" in a hard bend, by less than the bend.
        bend = size if has_gravity else sliding_max(size, TILT_S * RATE_HZ)
        moved[at] |= np.abs(vertical) > np.maximum(max(MAX_VERTICAL_MPS2, usual), bend)
        if spin is not None:
            angles = mean_over(spin, TILT_S) * TILT_S
            least = MAX_TILT_RAD if has_gravity else MAX_UNFELT_TILT_RAD
            moved[at] |= lengths(angles[:, :2]) > np.maximum(least, np.abs(angles[:, 2]))
        if has_gravity:
            # A tilt takes from the vertical what it adds to the level. A manoeuvre takes nothing.
            lost = GRAVITY_MPS2 - np.sqrt(np.maximum(GRAVITY_MPS2**2 - size**2, 0))
            least = MAX_TILT_RAD if spin is None else MAX_UNFELT_TILT_RAD
            tilted = size > max(GRAVITY_MPS2 * np.sin(least), usual)
            for start, stop in zip(*runs(tilted), strict=True):
                if -vertical[start:stop].sum() > 0.7 * lost[start:stop].sum():
                    moved[at][start:stop] = True
    return _widened(moved)


def footsteps(force: Floats, rate_hz: int, count: int) -> Flags:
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


def falls(channels: Channels, trip: Segment) -> Floats:
    """When the logged readings were weightless. Once averaged, the impact hides the fall."""
    columns = (channels.first(f"accel_{axis}") for axis in "xyz")
    squares = np.zeros(len(trip.rows))
    for column in filter(None, columns):
        squares += taken(channels.numbers(column), trip.rows) ** 2
    if not (known := np.isfinite(squares)).any():
        return np.empty(0)
    time_s, squares = (each if known.all() else each[known] for each in (trip.time_s, squares))
    usual = np.median(squares[:MAX_TIMED_READINGS])
    starts, stops = runs(squares < MAX_FALLING_SHARE**2 * usual)
    return time_s[starts[time_s[stops - 1] - time_s[starts] >= MIN_FALL_S]]


def _shifts(force: Floats, known: Flags) -> Flags:
    """The moments after which gravity stays in another direction."""
    span = SHIFT_S * RATE_HZ
    before, after = moving_sum(force, span, -1), moving_sum(force, 0, span - 1)
    enough = np.minimum(moving_sum(known, span, -1), moving_sum(known, 0, span - 1)) >= span / 2
    cosine = np.einsum("ij,ij->i", before, after) / (lengths(before) * lengths(after) + 1e-9)
    counts = np.maximum(moving_sum(known, span, span - 1), 1)[:, None]
    usual = np.median(lengths(force - (before + after) / counts)[known])
    least = max(MAX_SHIFT_RAD, np.arctan(OVER_USUAL * usual / GRAVITY_MPS2))
    found = np.zeros_like(known)
    for start, stop in zip(*runs(enough & (cosine < np.cos(least))), strict=True):
        found[start + cosine[start:stop].argmin()] = True
    return found


def _widened(moved: Flags) -> Flags:
    if not moved.any():
        return moved.copy()
    starts, stops = runs(mean_over(moved, 2 * HANDLING_MARGIN_S) == 0)
    between = (starts > 0) & (stops < len(moved))
    lasts = stops - starts >= np.where(between, SHIFT_S, MIN_POSE_S) * RATE_HZ
    return ~within(starts[lasts], stops[lasts], len(moved))
