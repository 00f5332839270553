"""The vehicle's forward and left axes in a sensor's own, whatever its mounting or platform.

Gravity gives up. Forward is the level direction in which the sensor varies with the change in
speed, and left is square to both. Signs come from the driving, so they need no convention.
"""

import numpy as np

from drivestyle.logs.clean.agreement import MIN_CORRELATION, agreement, blurred
from drivestyle.logs.clean.channels import Axes
from drivestyle.logs.vocabulary import units_of
from drivestyle.trip import Flags, Floats

POSE_COSINE = np.cos(np.radians(20))
MAX_POSES = 4
TREND_S = 40
MAX_LAG_S = 2
GRAVITY_MPS2 = 9.80665


def along_vehicle(
    sensor: Axes, gravity: Axes | None, forward: Floats, left: Floats | None, rate_hz: int
) -> tuple[Floats, Floats] | str:
    """Longitudinal and lateral acceleration in m/s², NaN where unknown; or why neither is known.

    ``forward`` and ``left`` are what the speed and the route show of them. A phone that is moved
    on the way is fitted anew in each pose that it keeps.
    """
    values, up = sensor.values, None
    sizes = [unit.size for unit in ([sensor.unit] if sensor.unit else units_of("acceleration"))]
    if gravity is not None and gravity.names == sensor.names == "xyz":
        if size_by_gravity(values, sizes) is None and gravity.unit == sensor.unit:
            # A phone takes part of any lasting acceleration for gravity. Their sum has all of it.
            values = values + gravity.values
        up = gravity.values
    if size := size_by_gravity(values, sizes):
        sizes, slow = [size], _trend(values, TREND_S * rate_hz)
        up = slow if up is None else np.where(np.isfinite(up), up, slow)
    result = np.full((2, len(values)), np.nan)
    left = None if left is None or not np.isfinite(left).any() or np.nanstd(left) < 0.3 else left
    for pose, vertical in _poses(up, np.isfinite(values.sum(axis=1))):
        held = np.where(pose[:, None], values, np.nan)
        result[:, pose] = _turned(held, vertical, sizes, forward, left, rate_hz)[:, pose]
    if np.isnan(result[0]).all():
        return "no direction of the sensor follows the change in speed"
    return result[0], result[1]


def _trend(values: Floats, width: int) -> Floats:
    """The mean of the known samples within half ``width`` each way."""
    known = np.isfinite(values)
    at = np.arange(len(values))
    low, high = np.maximum(at - width // 2, 0), np.minimum(at + width // 2 + 1, len(values))
    total, count = (
        np.insert(np.cumsum(part, axis=0), 0, 0, axis=0)
        for part in (np.where(known, values, 0), known)
    )
    return (total[high] - total[low]) / np.where(known, count[high] - count[low], np.nan)


def size_by_gravity(values: Floats, sizes: list[float]) -> float | None:
    """The unit in which a sensor's readings are about 1 g long, if they include gravity."""
    lengths = np.linalg.norm(values[np.isfinite(values).all(axis=1)], axis=1)
    typical = np.quantile(lengths, [0.2, 0.5]) if len(lengths) else np.zeros(2)
    return next((s for s in sizes if (np.abs(typical * s / GRAVITY_MPS2 - 1) < 0.15).all()), None)


def _poses(up: Floats | None, known: Flags) -> list[tuple[Flags, Floats | None]]:
    """The samples of each way that the sensor lay, commonest first, and which way was up."""
    if up is None:
        return [(known, None)]
    up = up / np.maximum(np.linalg.norm(up, axis=1, keepdims=True), 1e-9)
    left_over = known & np.isfinite(up).all(axis=1)
    poses: list[tuple[Flags, Floats | None]] = []
    while left_over.any() and len(poses) < MAX_POSES:
        some = up[left_over][:: left_over.sum() // 200 + 1]
        centre = some[((some @ some.T) > POSE_COSINE).sum(axis=1).argmax()]
        pose = left_over & (up @ centre > POSE_COSINE)
        if not pose.any():
            break
        vertical = up[pose].mean(axis=0)
        poses.append((pose, vertical / np.linalg.norm(vertical)))
        left_over = left_over & ~pose
    return poses


def _turned(
    values: Floats,
    up: Floats | None,
    sizes: list[float],
    forward: Floats,
    left: Floats | None,
    rate_hz: int,
) -> Floats:
    """Both accelerations in one pose. Slopes and sensor bias are slow, so trends are set aside."""
    result = np.full((2, len(values)), np.nan)
    width = TREND_S * rate_hz
    quick = values - _trend(values, width)
    if up is not None:
        quick -= np.outer(quick @ up, up)
    known = np.isfinite(values[:, 0])
    if known.sum() < 20 * rate_hz:
        return result
    references = [forward] if left is None else [forward, blurred(np.nan_to_num(left), rate_hz)]
    wanted = np.column_stack([np.where(known, reference, np.nan) for reference in references])
    trends = _trend(wanted, width)
    wanted -= trends
    soft = np.column_stack([blurred(axis, rate_hz) for axis in quick.T])
    reach = MAX_LAG_S * rate_hz
    lag = max(
        range(-reach, reach + 1, rate_hz // 2), key=lambda by: _fit(_later(soft, by), wanted)[1]
    )
    soft, quick = _later(soft, lag), _later(quick, lag)
    ahead, *aside = _fit(soft, wanted)[0]
    ahead /= max(np.linalg.norm(ahead), 1e-12)
    size = _size(soft @ ahead, wanted[:, 0], sizes, up is not None)
    if size is None:
        return result
    result[0] = quick @ ahead * size + np.nan_to_num(trends[:, 0])
    if aside:
        side = aside[0] - (aside[0] @ ahead) * ahead
        side /= max(np.linalg.norm(side), 1e-12)
        if _size(soft @ side, wanted[:, 1], [size], up is not None):
            result[1] = quick @ side * size + trends[:, 1]
    elif up is not None:
        result[1] = quick @ np.cross(up, ahead) * size
    return result


def _later(values: Floats, samples: int) -> Floats:
    """GPS and OBD speeds come late, and the trip runs on their clock."""
    moved = np.roll(values, samples, axis=0)
    moved[slice(samples) if samples >= 0 else slice(samples, None)] = np.nan
    return moved


def _fit(sensor: Floats, references: Floats) -> tuple[Floats, float]:
    """The direction in which the sensor moves with each reference, and the share so explained."""
    both = np.isfinite(sensor).all(axis=1) & np.isfinite(references).all(axis=1)
    sensor, references = sensor[both], references[both]
    directions = np.linalg.pinv(references.T @ references) @ (references.T @ sensor)
    return directions, float(((references @ directions) ** 2).sum() / ((sensor**2).sum() + 1e-12))


def _size(measured: Floats, reference: Floats, sizes: list[float], proven: bool) -> float | None:
    """The unit in which a direction follows its reference. Gravity may have proven one already."""
    found = agreement(measured, reference)
    if found is None or found.correlation < MIN_CORRELATION:
        return None
    close = (s for s in sizes if found.fits(s) or (proven and 0.5 < found.scale / s < 1.5))
    return next(close, None)
