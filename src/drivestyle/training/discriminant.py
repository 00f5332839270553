"""The default learner: a linear discriminant whose prior comes from the unlabelled windows.

Styles are Gaussians with one covariance. With few labels their means are held near one axis,
the way in which all driving varies most; with no unlabelled windows that axis weighs every habit
alike, as the built-in score does. The covariance starts from how one driver's windows vary, so
habits that change with the road count for less. Both priors fade as label rows are added.
"""

import numpy as np

from drivestyle.style.classifier import Linear
from drivestyle.training.targets import Examples
from drivestyle.trip import Floats, Indices

# How many trips or label rows each prior is worth.
AXIS_PRIOR_TRIPS = 10
COVARIANCE_PRIOR_TRIPS = 10
COVARIANCE_PRIOR_ROWS = 20
OFF_AXIS_PRIOR_ROWS = 40
EVEN_SPACING_PRIOR_ROWS = 5
MIN_SPHERICAL_SHARE = 0.3


def fit_discriminant(inputs: Floats, examples: Examples, weights: Floats) -> Linear:
    """Fit on standardised inputs. Decision values are log-likelihoods: styles count equally."""
    known = examples.labelled
    rows, style, weights = inputs[known], examples.style[known], weights[known]
    means = _group_means(rows, style, weights)
    residuals = rows - means[style]
    covariance = (
        COVARIANCE_PRIOR_ROWS * _within_drivers(inputs, examples)
        + (residuals.T * weights) @ residuals
    ) / (COVARIANCE_PRIOR_ROWS + max(weights.sum() - len(means), 0))
    precision = np.linalg.inv(covariance)

    axis, centre = _axis(inputs, examples), means.mean(axis=0)
    places = (means - centre) @ precision @ axis / (axis @ precision @ axis)
    off_axis = means - centre - np.outer(places, axis)
    each = weights.sum() / len(means)
    if examples.ordered:
        steps = np.linspace(-1, 1, len(means))
        even = steps * (steps @ places) / (steps @ steps)
        places += (even - places) * EVEN_SPACING_PRIOR_ROWS / (EVEN_SPACING_PRIOR_ROWS + each)
    # Styles with no order, or that differ mostly in some other way, owe the axis nothing.
    spread_off = np.sum(off_axis @ precision * off_axis) / (len(means) - 1)
    from_noise = (inputs.shape[1] - 1) / each
    trust = max(each / (each + OFF_AXIS_PRIOR_ROWS), 1 - 2 * from_noise / (spread_off + 1e-12))
    means = (
        centre
        + np.outer(places, axis)
        + off_axis * (trust if examples.ordered else max(trust, 0.5))
    )
    coef = means @ precision
    return Linear(coef, -0.5 * np.sum(coef * means, axis=1))


def prior_direction(inputs: Floats, examples: Examples) -> Floats:
    """The unit vector along which styles are expected to differ, before any label is seen."""
    direction = np.linalg.solve(_within_drivers(inputs, examples), _axis(inputs, examples))
    return direction / np.linalg.norm(direction)


def _group_means(rows: Floats, group: Indices, weights: Floats) -> Floats:
    sums = np.column_stack([np.bincount(group, weights * column) for column in rows.T])
    return sums / np.maximum(np.bincount(group, weights), 1e-12)[:, None]


def _axis(inputs: Floats, examples: Examples) -> Floats:
    centred = inputs - inputs.mean(axis=0)
    first = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    alike = np.full(len(first), len(first) ** -0.5)
    first = -first if first.sum() < 0 else first
    return len(np.unique(examples.trip)) * first + AXIS_PRIOR_TRIPS * alike


def _within_drivers(inputs: Floats, examples: Examples) -> Floats:
    trips, drivers = len(np.unique(examples.trip)), len(np.unique(examples.driver))
    sphere = np.eye(inputs.shape[1])
    if trips == drivers:
        return sphere / 2
    means = _group_means(inputs, examples.driver, np.ones(len(inputs)))
    residuals = inputs - means[examples.driver]
    within = residuals.T @ residuals / len(inputs) * trips / (trips - drivers)
    sphere *= max(np.trace(within) / len(sphere), 0.05)
    share = COVARIANCE_PRIOR_TRIPS / (COVARIANCE_PRIOR_TRIPS + trips - drivers)
    share = max(share, MIN_SPHERICAL_SHARE)
    return (1 - share) * within + share * sphere
