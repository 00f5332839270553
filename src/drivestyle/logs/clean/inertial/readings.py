"""An accelerometer's and a gyroscope's readings in SI units, whatever the logger wrote."""

from typing import NamedTuple

import numpy as np

from drivestyle.filters import reduce_runs, runs, slope, smooth, within
from drivestyle.logs.clean.channels import Axes
from drivestyle.logs.clean.imu import GRAVITY_MPS2, size_by_gravity
from drivestyle.logs.clean.inertial.alignment import MIN_TESTED_S
from drivestyle.logs.clean.inertial.vectors import RATE_HZ, lengths, mean_over, thinned
from drivestyle.logs.vocabulary import units_of
from drivestyle.trip import Flags, Floats

MAX_FORCE_MPS2 = 16.0
"""No vehicle gives more."""
MIN_PEAK_MPS2, MAX_PEAK_MPS2 = 1.0, 40.0
"""Driving passes the first in m/s², and hardly ever in g. It passes the second only in milli-g."""
LASTING_S, MAX_STANDING = 3, 0.04
"""With no more acceleration that lasts so long, the vehicle stands whatever the unit."""
MANOEUVRE_G, MAX_LASTING_G, MIN_OVER_MEDIAN = 0.1, 0.4, 5
MIN_MANOEUVRES, MIN_JUDGED_S = 3, 540
"""Driving in g has manoeuvres in that range, which stand out so far from the rest of it.

Driving in m/s² soon passes the range, and a cruise or a parked vehicle has nothing that stands out.
"""
MIN_RADIUS_M, MIN_CORNER_RADPS = 4.0, 0.15
"""No vehicle turns tighter than this radius, as corners seem to if g is taken for m/s²."""
MIN_BIAS_S = 60
WARM_UP_S, MIN_WARM_UP_MPS2 = 0.5, 7.0
"""A phone that takes gravity out may leave most of it in its first readings."""
MAX_PEAK_RADPS = 3.5
"""A gyroscope that often reads more is in degrees a second."""

MAX_UNFELT_MPS2 = 1.5
"""A sensor that keeps one reading while the acceleration varies by more has frozen."""
MIN_FROZEN_S = 30


class Force(NamedTuple):
    """An accelerometer's readings in m/s², at the trip's rate and at 2 Hz, where gaps hold 0.

    Gravity is in them if it was logged so, or if a column of its own could be added back.
    """

    fine: Floats
    values: Floats
    known: Flags
    has_gravity: bool
    logged_gravity: bool


def force_of(
    accel: Axes, gravity: Axes | None, rate_hz: int, speed: Floats, turning: Floats | None
) -> Force | str:
    """The readings, or why they cannot be used. ``speed`` and ``turning`` are at 2 Hz."""
    fine, force = accel.values, thinned(accel.values, rate_hz)
    known = np.isfinite(force.sum(axis=1)) & ~_frozen(force, speed)
    if known.sum() < RATE_HZ or not np.ptp(force[known], axis=0).any():
        return "its readings never change"
    units = [accel.unit] if accel.unit else units_of("acceleration", rare=True)
    sizes = [unit.size for unit in units]
    size = size_by_gravity(force[known], sizes)
    logged_gravity = size is not None
    if size is None and gravity and gravity.names == "xyz":
        # A phone takes part of any lasting acceleration for gravity. Their sum has all of it.
        own = gravity.unit.size / accel.unit.size if gravity.unit and accel.unit else 1
        total = thinned(both := fine + own * gravity.values, rate_hz)
        if size := size_by_gravity(total, sizes):
            fine, force, known = both, total, known & np.isfinite(total.sum(axis=1))
    has_gravity, force = size is not None, np.where(known[:, None], force, 0)
    size = size or (accel.unit.size if accel.unit else _unstated_size(fine, force, speed, turning))
    if size is None:
        return "it may be in g or in m/s2; say which with --unit accel_x=g (or m/s2)"
    if np.median(lengths(force[known])) * size > MAX_FORCE_MPS2:
        return "its readings are too large for g or m/s2"
    if not has_gravity and lengths(fine[:1])[0] * size > MIN_WARM_UP_MPS2:
        known[: round(WARM_UP_S * RATE_HZ)] = False
    return Force(fine * size, force * known[:, None] * size, known, has_gravity, logged_gravity)


def _unstated_size(
    fine: Floats, force: Floats, speed: Floats, turning: Floats | None
) -> float | None:
    """The unit of readings that have no gravity to show it, or None if they cannot tell."""
    sizes = lengths(fine)
    sizes = sizes[np.isfinite(sizes)]
    if (peak := np.quantile(sizes, 0.99)) > MIN_PEAK_MPS2:
        return GRAVITY_MPS2 / 1000 if peak > MAX_PEAK_MPS2 else 1.0
    change = smooth(slope(speed, RATE_HZ), RATE_HZ)
    if np.isfinite(change).any():
        in_g = bool(np.nanmean(change**2) > GRAVITY_MPS2 * np.mean(sizes**2))
        return GRAVITY_MPS2 if in_g and len(speed) > MIN_TESTED_S * RATE_HZ else 1.0
    lasting = lengths(mean_over(force - np.median(force, axis=0), LASTING_S))
    if lasting.max() < MAX_STANDING:
        return 1.0  # the vehicle stands, in either unit
    if turning is not None:
        rates = lengths(mean_over(turning, LASTING_S))
        corners = (rates > MIN_CORNER_RADPS) & (lasting > MAX_STANDING)
        if corners.sum() >= LASTING_S * RATE_HZ:
            radius = np.median(lasting[corners] / rates[corners] ** 2)
            if radius < MIN_RADIUS_M < radius * GRAVITY_MPS2:
                return GRAVITY_MPS2
    in_g = bool(
        len(force) >= MIN_JUDGED_S * RATE_HZ
        and MIN_OVER_MEDIAN * np.median(lasting) < lasting.max() < MAX_LASTING_G
        and len(runs(lasting > MANOEUVRE_G)[0]) >= MIN_MANOEUVRES
    )
    return GRAVITY_MPS2 if in_g else None


def _frozen(force: Floats, speed: Floats) -> Flags:
    starts, stops = runs(np.append((np.abs(np.diff(force, axis=0)) < 1e-9).all(axis=1), False))
    starts, stops = np.array([starts, stops])[:, stops - starts >= MIN_FROZEN_S * RATE_HZ]
    if not len(starts):
        return np.zeros(len(force), dtype=bool)
    change = smooth(slope(speed, RATE_HZ), RATE_HZ)
    high, low = (reduce_runs(extreme, change, starts, stops) for extreme in (np.fmax, np.fmin))
    frozen = high - low > MAX_UNFELT_MPS2
    return within(starts[frozen], stops[frozen] + 1, len(force))


def turning_of(gyro: Axes | None, rate_hz: int) -> Floats | None:
    """The rates of turn in rad/s, without the gyroscope's bias."""
    if gyro is None or gyro.names != "xyz":
        return None
    rates = thinned(gyro.values, rate_hz)
    known = np.isfinite(rates.sum(axis=1))
    if known.mean() < 0.5 or not np.ptp(rates[known], axis=0).any():
        return None
    in_degrees = np.quantile(lengths(rates[known]), 0.99) > MAX_PEAK_RADPS
    rates = np.nan_to_num(rates) * (gyro.unit.size if gyro.unit else np.radians(1) ** in_degrees)
    bias = np.zeros(3)
    if known.sum() > MIN_BIAS_S * RATE_HZ:  # most of a longer drive is straight
        for _ in range(4):
            weight = known / (lengths(rates - bias) + 0.01)
            bias = weight @ rates / weight.sum()
    return (rates - bias) * known[:, None]
