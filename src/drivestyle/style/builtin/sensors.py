"""The built-in score of a trip with no speed, from its level acceleration alone.

It does not matter which way is forward, so neither does the mounting.
"""

import numpy as np

from drivestyle.features.sensed import Sensed
from drivestyle.features.windows import BANDWIDTH_S, RATE_HZ, SAMPLES, WINDOW_S
from drivestyle.filters import row_means, shifted, sliding_max, slope, smooth
from drivestyle.style.builtin import SENSOR_CAUSE, Scores
from drivestyle.style.builtin.reference import SPEEDS_MPS, Ordinary
from drivestyle.style.builtin.scoring import MINUTE, Excess, Measures, window_scores
from drivestyle.style.builtin.settings import SETTINGS, ScorerSettings
from drivestyle.trip import Floats

VIBRATION_GAIN = 0.00147
"""White noise adds this much to the squared jerk, for each unit of its squared ``_vibration``."""
NOISE_CONTEXT_S = 12
SURE_OVER_NOISE, OVER_NOISE = 2.5, 1.2
"""The squared jerk over the noise's that proves driving, and that will do within a minute of it."""


def score_sensed(sensed: Sensed, windows: int, settings: ScorerSettings = SETTINGS) -> Scores:
    """Compare the jerk of a trip's manoeuvres with that of ordinary ones.

    Without a speed, a cruise cannot be told from standing, nor held to a standard of its own.
    So each window counts by how much happens in it.
    """

    def means(values: Floats) -> Floats:
        return row_means(values[: windows * SAMPLES].reshape(windows, SAMPLES))

    axes, sigma = (sensed.x, sensed.y), NOISE_CONTEXT_S / WINDOW_S
    squares = np.sum([slope(smooth(a, BANDWIDTH_S * RATE_HZ), RATE_HZ) ** 2 for a in axes], axis=0)
    power = np.where(means(np.isfinite(squares) * 1.0) > 0.5, means(squares), np.nan)
    vibration = means(np.sum([_vibration(axis) ** 2 for axis in axes], axis=0))
    noise = VIBRATION_GAIN * smooth(vibration, sigma)
    jerk, around = np.sqrt(np.maximum(power - noise, 0)), smooth(power, sigma)
    least = settings.min_level_jerk_mps3**2
    proven = sliding_max(around - SURE_OVER_NOISE * noise, MINUTE) > 4 * least
    driven = proven & (around > least + OVER_NOISE * noise) & (jerk**2 > least / 4)

    ratio = np.where(driven, jerk / settings.level_jerk_mps3, 0)
    weight = np.minimum(ratio, settings.max_level_weight)
    ratio = np.minimum(ratio**settings.level_exponent, settings.max_ratio)
    by_cause = {SENSOR_CAUSE: Excess(settings.level_gain * (ratio - 1), weight)}
    nothing, score = np.zeros(windows), window_scores(by_cause)
    measures = Measures(
        {SENSOR_CAUSE: jerk}, nothing, nothing + 1, None, nothing, nothing > 0, driven, weight
    )
    ordinary = Ordinary({SENSOR_CAUSE: np.full(len(SPEEDS_MPS), settings.level_jerk_mps3)}, {})
    ratios = {SENSOR_CAUSE: 1 + (ratio - 1) / settings.level_exponent}
    return Scores(np.where(driven, score, np.nan), score, by_cause, measures, ratios, ordinary)


def _vibration(values: Floats) -> Floats:
    """Fourth differences a second apart, which show what is just too quick to be driving."""
    values = smooth(values, 0.4 * RATE_HZ)
    for _ in range(2):
        values = shifted(values, RATE_HZ) - 2 * values + shifted(values, -RATE_HZ)
    return values
