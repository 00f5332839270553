"""Fitted paths from named features to style probabilities, and to behaviour tags."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from drivestyle.style.scaling import Bounded, Scaling
from drivestyle.trip import Floats


class Predictor(Protocol):
    """A fitted learner: one decision value a class, or one in all for two classes."""

    def decision_function(self, inputs: Floats, /) -> Floats:
        """Decision values for each row."""


@dataclass(frozen=True)
class Linear:
    """Any linear learner once it is fitted. Using it does not import scikit-learn."""

    coef: Floats
    intercept: Floats

    def decision_function(self, inputs: Floats) -> Floats:
        """Decision values for each row."""
        return inputs @ self.coef.T + self.intercept


@dataclass(frozen=True)
class Transformed:
    """A predictor that was fitted on its inputs times a matrix."""

    matrix: Floats
    predictor: Predictor

    def decision_function(self, inputs: Floats) -> Floats:
        """Decision values for each row."""
        return self.predictor.decision_function(inputs @ self.matrix)


def class_scores(predictor: Predictor, inputs: Floats) -> Floats:
    """Decision values with one column a class, also for two classes."""
    scores = predictor.decision_function(inputs).reshape(len(inputs), -1)
    return np.column_stack([-scores, scores]) / 2 if scores.shape[1] == 1 else scores


def softmax(scores: Floats) -> Floats:
    """Rows of scores as probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def stack(features: Mapping[str, Floats], names: Sequence[str], count: int) -> Floats:
    """The named features as columns, with NaN for one that is absent."""
    return np.column_stack([features.get(name, np.full(count, np.nan)) for name in names])


@dataclass(frozen=True)
class Classifier:
    """Scaling and a predictor on a fixed list of features.

    Probabilities are the softmax of ``sharpness`` times the decision values. For ordered styles,
    ``to_score`` maps the decision values on to the scale from 0 to 100.
    """

    features: Sequence[str]
    scaling: Scaling
    predictor: Predictor
    sharpness: float
    to_score: Linear | None

    def apply(self, features: Floats) -> tuple[Floats, Floats | None]:
        """Each row's style probabilities and, for ordered styles, its score."""
        scores = class_scores(self.predictor, self.scaling.apply(features))
        probabilities = softmax(self.sharpness * scores)
        if self.to_score is None:
            return probabilities, None
        return probabilities, np.clip(self.to_score.decision_function(scores)[:, 0], 0, 100)


NO_TAGS = "none"


@dataclass(frozen=True)
class Tagger:
    """Scaling and a multi-label predictor on a fixed list of features.

    The predictor may have one more label than there are ``tags``: that of having none.
    """

    tags: Sequence[str]
    features: Sequence[str]
    scaling: Bounded
    predictor: Predictor

    def scores(self, features: Floats) -> Floats:
        """A score for each row and tag. A row has the tags whose score is above 0."""
        return self.predictor.decision_function(self.scaling.apply(features))[:, : len(self.tags)]
