"""Features to a learner's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drivestyle.trip import Floats, Indices

MAX_DEVIATIONS = 4
MIN_SUPPORT = 0.1
FAMILIAR_SPREADS = 3


@dataclass(frozen=True)
class Projection:
    """Centre the features, then multiply by a matrix: standardisation, with or without PCA."""

    centre: Floats
    matrix: Floats

    def apply(self, features: Floats) -> Floats:
        """The inputs for each row."""
        return (features - self.centre) @ self.matrix

    def familiarity(self, features: Floats) -> Floats:
        """How like the training data each row is: not judged here, so 1."""
        return np.ones(len(features))


@dataclass(frozen=True)
class Peers:
    """Standardise each row among the training driving on roads of a similar pace.

    Column ``pace`` of the features is the logarithm of the speed. ``centres`` and ``spreads``
    have a row for each value in ``grid``. ``support`` is 1 where training had driving at that
    pace and falls to 0 away from it, where the pace itself would say nothing about style.
    """

    pace: int
    grid: Floats
    centres: Floats
    spreads: Floats
    support: Floats
    most_discord: float = MAX_DEVIATIONS

    def apply(self, features: Floats) -> Floats:
        """The inputs for each row."""
        inputs = np.clip(self._standardised(features), -MAX_DEVIATIONS, MAX_DEVIATIONS)
        # Faster than all the training is fast on any road. Otherwise it may be another road.
        fastest = self.grid[self.support > 0.99].max()
        inputs[:, self.pace] *= np.where(
            features[:, self.pace] > fastest, 1, self._support(features)
        )
        return inputs

    def familiarity(self, features: Floats) -> Floats:
        """1 for a row on a known kind of road whose habits go together as in training, else 0.

        Habits that are all far out the same way are familiar: that is an extreme style.
        """
        habits = np.delete(self._standardised(features), self.pace, axis=1)
        usual = habits.std(axis=1) < self.most_discord if habits.shape[1] else True
        return ((self._support(features) > MIN_SUPPORT) & usual).astype(float)

    def _standardised(self, features: Floats) -> Floats:
        pace = features[:, self.pace]
        centres, spreads = (
            np.column_stack([np.interp(pace, self.grid, column) for column in table.T])
            for table in (self.centres, self.spreads)
        )
        return (features - centres) / spreads

    def _support(self, features: Floats) -> Floats:
        return np.interp(features[:, self.pace], self.grid, self.support)


@dataclass(frozen=True)
class Bounded:
    """Standardise, and hold each feature within the range that training saw."""

    centre: Floats
    spread: Floats
    low: Floats
    high: Floats

    @classmethod
    def fit(cls, features: Floats) -> "Bounded":
        """Take the figures from rows with no NaN."""
        spread = features.std(axis=0)
        spread = np.where(spread > 1e-9, spread, 1)
        return cls(features.mean(axis=0), spread, features.min(axis=0), features.max(axis=0))

    def apply(self, features: Floats) -> Floats:
        """The inputs for each row."""
        return (np.clip(features, self.low, self.high) - self.centre) / self.spread

    def familiarity(self, features: Floats) -> Floats:
        """1 for a row near the range in every feature, else 0."""
        beyond = np.maximum(self.low - features, features - self.high) / self.spread
        return (beyond.max(axis=1) < FAMILIAR_SPREADS).astype(float)


@dataclass(frozen=True)
class BesidePeers:
    """Every feature among its ``peers``, after the columns ``plain`` among all the training.

    The first tell drivers on one road apart. The second serve styles that go with the road.
    """

    peers: Peers
    plain: Indices
    centre: Floats
    spread: Floats

    def apply(self, features: Floats) -> Floats:
        """The inputs for each row."""
        plain = (features[:, self.plain] - self.centre) / self.spread
        return np.hstack(
            [np.clip(plain, -MAX_DEVIATIONS, MAX_DEVIATIONS), self.peers.apply(features)]
        )

    def familiarity(self, features: Floats) -> Floats:
        """1: a classifier's :class:`Domain` judges it, in the longest context."""
        return np.ones(len(features))


@dataclass(frozen=True)
class Domain:
    """The driving that a classifier was trained on, as a Gaussian of some named features.

    The last of ``features`` is how long the driving is that the others are pooled over. Distances
    are taken along ``axes``. The variance along each is that of the training, plus the sampling
    variance ``per_second`` over that time. ``reach`` has the mean squared distances at which
    driving starts to be strange, and at which it is wholly so.
    """

    features: Sequence[str]
    centre: Floats
    axes: Floats
    variances: Floats
    per_second: Floats
    reach: Floats

    def distance(self, features: Floats) -> Floats:
        """Each row's mean squared distance from the training, in standard deviations."""
        variances = self.variances + self.per_second / np.maximum(features[:, -1:], 1)
        return (((features[:, :-1] - self.centre) @ self.axes) ** 2 / variances).mean(axis=1)

    def familiarity(self, features: Floats) -> Floats:
        """From 1 for driving like the training, evenly to 0 for driving far from it."""
        return np.interp(self.distance(features), self.reach, (1, 0))


Scaling = Projection | Peers | Bounded | BesidePeers
