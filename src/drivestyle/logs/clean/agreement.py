"""How well one signal follows another: the test that a column is what its header says."""

from typing import NamedTuple

import numpy as np

from drivestyle.filters import slope, smooth
from drivestyle.trip import Floats

MIN_SAMPLES = 20
BANDWIDTH_S = 1.0
MIN_CORRELATION = 0.7
MAX_SCALE_ERROR = 1.35


class Agreement(NamedTuple):
    """Pearson's r, and the ratio of spreads that turns the column into the reference."""

    correlation: float
    scale: float

    def fits(self, size: float) -> bool:
        """Whether one unit of the column is about ``size`` units of the reference."""
        return 1 / MAX_SCALE_ERROR < self.scale / size < MAX_SCALE_ERROR


def agreement(column: Floats, reference: Floats) -> Agreement | None:
    """Compare two signals where both are known; None if either hardly varies."""
    both = np.isfinite(column + reference)
    if both.sum() < MIN_SAMPLES:
        return None
    x, y = column[both], reference[both]
    x, y = x - x.mean(), y - y.mean()
    spread_x, spread_y = np.sqrt((x * x).mean()), np.sqrt((y * y).mean())
    if min(spread_x, spread_y) < 1e-6:
        return None
    return Agreement(float((x * y).mean() / spread_x / spread_y), float(spread_y / spread_x))


def blurred(values: Floats, rate_hz: float) -> Floats:
    """A signal at the bandwidth at which signals are compared."""
    return smooth(values, BANDWIDTH_S * rate_hz)


def blurred_acceleration(speed: Floats, rate_hz: float) -> Floats:
    """The speed's rate of change at that bandwidth."""
    return blurred(slope(speed, rate_hz), rate_hz)
