"""The scorer that needs no labels. Its scale is absolute: 50 is ordinary driving."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from drivestyle.features.events import Thresholds
from drivestyle.features.vehicles import vehicle_type
from drivestyle.features.windows import WINDOW_S, Windows
from drivestyle.style.builtin import scoring
from drivestyle.style.builtin.reference import Ordinary, Reference, shipped_reference
from drivestyle.style.builtin.scoring import Excess, Measures
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.style.builtin.trace import trace_of
from drivestyle.trip import Floats, Trip

ORDINARY = 50.0
SENSOR_CAUSE = "manoeuvres"
"""The one cause of a trip that has motion sensors in place of a speed."""
MOTION_CAUSES = (*scoring.WEIGHTS, "pedal", SENSOR_CAUSE)
"""These are averaged by ``Scores.evidence_s``, and the other causes by time."""
CAUSES = (*MOTION_CAUSES, "speed", "bends", "headway")


@dataclass(frozen=True)
class Scores:
    """What the built-in scorer makes of a trip.

    Attributes
    ----------
    score : ndarray
        Each window's, or NaN if it shows no driving that can be judged.
    around : ndarray
        The score of the driving around every window.
    by_cause : dict of Excess
        What each cause that the log has the signals for adds in each window.
    measures, ratios, ordinary
        What the windows showed, how that compares, and with what.
    only_flat_out : bool
        Whether the pedal counts only while the engine is flat out, and so has no mean to show.
    """

    score: Floats
    around: Floats
    by_cause: dict[str, Excess]
    measures: Measures
    ratios: dict[str, Floats]
    ordinary: Ordinary
    only_flat_out: bool = False

    @cached_property
    def excess(self) -> dict[str, float]:
        """What each cause adds over the whole trip."""
        return {
            cause: float(value @ weight / (weight.sum() + 1e-12))
            for cause, (value, weight) in self.by_cause.items()
        }

    @property
    def _weight(self) -> Floats:
        return (self.by_cause.get(SENSOR_CAUSE) or self.by_cause["braking"]).weight

    @property
    def evidence_s(self) -> float:
        """The time driven, of which stretches in which nothing happens count for little."""
        return float(self._weight.sum()) * WINDOW_S

    @property
    def telling_s(self) -> float:
        """The same, but a quiet stretch that is too fast or too close counts in full."""
        beyond = sum(e.value * e.weight for c, e in self.by_cause.items() if c not in MOTION_CAUSES)
        least = np.maximum(self._weight, SETTINGS.quiet_weight * self.measures.driven)
        return float(np.clip(beyond, least, 1).sum()) * WINDOW_S

    @property
    def figures(self) -> dict[str, tuple[float, float]]:
        """For each measure, its mean over the trip and the ordinary mean at the same speeds.

        Their ratio is the one that made the score.
        """
        found = {}
        for name, usual in scoring.ordinary_means(self.measures, self.ordinary).items():
            if name == "pedal" and self.only_flat_out:
                continue
            weight = self.by_cause[name].weight
            if (seen := np.isfinite(self.ratios[name]) & (weight > 0)).any():
                level, ratio = (
                    float(each[seen] @ weight[seen] / weight[seen].sum())
                    for each in (usual, self.ratios[name])
                )
                found[name] = ratio * level, level
        return found


def score_windows(
    trip: Trip,
    windows: Windows,
    thresholds: Thresholds = Thresholds(),  # noqa: B008
    reference: Reference | None = None,
) -> Scores:
    """Compare a trip with the ordinary driving of its type of vehicle, or else of cars."""
    reference, kind = reference or shipped_reference(), vehicle_type(trip.vehicle_type)
    own = reference.get(kind.name or "")
    ordinary = own or reference["car"]
    power_w_per_kg = None if own else kind.power_w_per_kg
    trace = trace_of(trip, windows, thresholds, power_w_per_kg)
    if "pedal" not in ordinary.means:
        trace = replace(trace, pedal=None)
    measures = scoring.measure(trace)
    ratios = scoring.ratios(measures, ordinary)
    by_cause = scoring.excesses(trace, measures, ratios)
    around = scoring.window_scores(by_cause)
    score = np.where(measures.driven & windows.complete & windows.moving, around, np.nan)
    return Scores(score, around, by_cause, measures, ratios, ordinary, bool(power_w_per_kg))


def score_of(excess: Mapping[str, float]) -> float:
    """The score of a trip, or of several pooled, from what each cause adds."""
    return float(scoring.score_of(np.array(sum(excess.values()))))


def points_of(excess: Mapping[str, float], score: float) -> dict[str, float]:
    """Share out the distance of a score from 50 among the causes, in proportion."""
    total = sum(excess.values())
    rate = (score - ORDINARY) / total if abs(total) > 1e-9 else 25 * SETTINGS.steepness
    return {cause: rate * part for cause, part in excess.items()}
