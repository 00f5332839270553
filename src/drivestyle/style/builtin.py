"""The scorer that needs no labels. Its scale is absolute: 50 is ordinary driving."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drivestyle.features.coarse import builtin_ladder, measure_spans, rank_at_step
from drivestyle.features.engine import FlatOut, flat_out
from drivestyle.features.measures import Observations, measure
from drivestyle.features.reference import Reference, builtin_reference
from drivestyle.features.spans import Spans
from drivestyle.features.windows import (
    COARSEST_SPAN_S,
    LONGEST_FINE_STEP_S,
    SAMPLES,
    WINDOW_S,
    Windows,
)
from drivestyle.filters import bell_sum, reduce_runs, row_means, runs
from drivestyle.trip import KMH, Flags, Floats

ORDINARY = 50.0
CONTEXT_S = 45
WEIGHTS = {"acceleration": 0.3, "braking": 0.3, "unsteadiness": 0.4}
WEIGHTS_WITH_PEDAL = WEIGHTS | {"acceleration": 0.2, "pedal": 0.1}
PRIOR_MPS_PER_WINDOW = 0.15
"""Each window counts as this much ordinary speed change, so scarce evidence counts less."""
GAIN_STEPS_S = (3, 5, 10, 20, 30)
GAINS = {
    "acceleration": (0.95, 0.95, 1, 1.15, 1.3),
    "braking": (0.95, 0.95, 1, 1.15, 1.3),
    "unsteadiness": (1, 0.85, 0.55, 0.3, 0.25),
    "pedal": (1, 1, 1, 1, 1),
}
"""What a rank counts for at each step. Over long steps, unsteadiness is mostly the road's."""
HOP_S = (45, 300)
HOP_LOSS_S = 1.7
"""Measured by cutting trips into hops, at standstills and by the clock."""
HIGH_SPEED_KMH = (130, 190)
OVER_LIMIT = (1.1, 1.5)
FAST_BEND_RANK = 0.9
BEND_GAIN = 3
EMERGENCY_MPS2 = (2.8, 4.3)
EMERGENCY_CONTEXT_S = 300
FORGIVEN_EMERGENCIES = 1.5
EMERGENCY_PULL = 0.08
CAUSES = (*WEIGHTS_WITH_PEDAL, "speed", "bends")


@dataclass(frozen=True)
class Points:
    """Each window's score, NaN where it has none, and the points that each cause adds to 50.

    ``measured`` is what the fine windows showed, which was ranked in ``reference``.
    """

    score: Floats
    by_cause: dict[str, Floats]
    measured: dict[str, Observations]
    reference: Reference

    @cached_property
    def figures(self) -> dict[str, tuple[float, float]]:
        """For each measure, its median over the trip and the ordinary value at the same speeds."""
        return {
            name: (
                _weighted_median(seen.value, seen.weight),
                _weighted_median(self.reference[name].level(0.5, seen.speed_mps), seen.weight),
            )
            for name, seen in self.measured.items()
            if len(seen.window)
        }


class Evidence(NamedTuple):
    """For each window: a measure's weighted rank less 0.5, its weight, and the prior's weight."""

    total: Floats
    weight: Floats
    prior: Floats


@dataclass(frozen=True)
class BuiltinScorer:
    """Scores fine windows against ``reference``, and coarse ones against the shipped ladder."""

    reference: Reference = field(default_factory=builtin_reference)

    def points(self, windows: Windows) -> Points:
        """Average each measure's rank over the surrounding minutes, then add speed and bends.

        Comparing at equal speed hides speed itself, so very high speed, speeding and fast bends
        each pull the score part of the way to 100. So do repeated emergency stops.
        """
        measured, scored = measure(windows), windows.scorable | windows.spanned
        floored = flat_out(windows)
        if windows.power_w_per_kg:
            # The same driving takes more pedal than in the reference's cars.
            measured.pop("pedal", None)
        weights = WEIGHTS_WITH_PEDAL if "pedal" in measured else WEIGHTS
        evidence = {name: self._fine(name, measured[name], windows, floored) for name in weights}
        stretch = 1.0
        if windows.spans and windows.spanned.any():
            coarse = self._coarse(windows, windows.spans, floored)
            evidence = {name: Evidence(*np.add(evidence[name], coarse[name])) for name in weights}
            stretch = np.sqrt(max(1, windows.step_s[scored].mean() / LONGEST_FINE_STEP_S))

        def in_context(values: np.ndarray) -> Floats:
            return bell_sum(values, stretch * CONTEXT_S / WINDOW_S)

        by_cause, lost = {}, stretch * _lost_by_a_hop(int(scored.sum()) * WINDOW_S)
        for name, own in evidence.items():
            known = np.where(scored, in_context(own.weight + own.prior) + 1e-12, np.nan)
            above = in_context(own.total) / known + (0 if name == "unsteadiness" else lost)
            by_cause[name] = 100 * weights[name] * above.clip(-0.5, 0.5)
        score = ORDINARY + np.sum(list(by_cause.values()), axis=0)
        by_cause["braking"] += (100 - score) * (pull := _repeated_emergencies(windows, scored))
        score += (100 - score) * pull
        for name, excess in self._excesses(windows).items():
            pull = np.where(scored & (excess > 0), excess, 0.0)
            if pull.any():
                pull = in_context(pull) / np.where(scored, in_context(scored), np.nan)
            by_cause[name] = (100 - score) * np.minimum(pull, 1)
            score = score + by_cause[name]
        return Points(score, by_cause, measured, self.reference)

    def _fine(
        self, name: str, seen: Observations, windows: Windows, floored: FlatOut | None
    ) -> Evidence:
        rank = self.reference[name].rank(seen)
        if floored:
            rank = floored.allowed_for(name, rank, seen.window)
        return Evidence(
            np.bincount(seen.window, seen.weight * (rank - 0.5), len(windows)).astype(float),
            np.bincount(seen.window, seen.weight, len(windows)).astype(float),
            _prior(name, windows.scorable),
        )

    def _coarse(
        self, windows: Windows, spans: Spans, floored: FlatOut | None
    ) -> dict[str, Evidence]:
        """Rank each span at its own step, and share it out among the windows that it covers."""
        pedal = windows.signals["pedal"].ravel() if "pedal" in windows.signals else None
        borders = np.arange(len(windows) + 1) * SAMPLES
        middles = (spans.edges[1:] + spans.edges[:-1]) // (2 * SAMPLES)
        read = windows.coarse & ~(windows.step_s > COARSEST_SPAN_S)
        found = {}
        for name, seen in measure_spans(spans, pedal).items():
            step_s = spans.step_s[seen.window]
            rank = rank_at_step(builtin_ladder(), name, seen, step_s)
            if floored:
                rank = floored.allowed_for(name, rank, middles[seen.window])
            above = np.interp(step_s, GAIN_STEPS_S, GAINS[name]) * (rank - 0.5)
            weight = seen.weight / (WINDOW_S if name == "unsteadiness" else 1)
            total, weight = (
                read * spans.shared_out(np.bincount(seen.window, each, len(spans)), borders)
                for each in (weight * above, weight)
            )
            found[name] = Evidence(total, weight, _prior(name, windows.spanned))
        return found

    def _excesses(self, windows: Windows) -> dict[str, Floats]:
        speed = windows.mean_speed_mps
        excesses = {"speed": np.interp(speed / KMH, HIGH_SPEED_KMH, (0, 1))}
        if "speed_limit_mps" in windows.signals:
            over = row_means(
                _as_read(windows.speed_mps / windows.signals["speed_limit_mps"], windows)
            )
            excesses["speed"] = np.fmax(excesses["speed"], np.interp(over, OVER_LIMIT, (0, 1)))
        if "lateral_mps2" in windows.signals:
            fast = self.reference["bends"].level(FAST_BEND_RANK, speed)
            beyond = _as_read(np.abs(windows.signals["lateral_mps2"]) / fast[:, None], windows) - 1
            excesses["bends"] = BEND_GAIN * row_means(np.clip(beyond, 0, 1))
        return excesses


def _lost_by_a_hop(driven_s: float) -> float:
    """The rank that a short trip's changes of speed lose, against the same driving in a long one.

    There a brisk change of speed outweighs the calm minutes around it. A hop has no such minutes.
    """
    return HOP_LOSS_S * (1 / np.clip(driven_s, *HOP_S) - 1 / HOP_S[1])


def _prior(name: str, scored: Flags) -> Floats:
    return np.where(scored, 0.0 if name == "unsteadiness" else PRIOR_MPS_PER_WINDOW, 0.0)


def _as_read(values: Floats, windows: Windows) -> Floats:
    """In coarse windows, the value just after the nearest reading, when all signals are fresh.

    The lines between readings would flatten every bend, and run ahead of a limit that is held.
    """
    if not windows.spans:
        return values
    held = values.ravel().take(windows.spans.nearest_edges() + 1, mode="clip")
    return np.where(windows.coarse[:, None], held.reshape(values.shape), values)


def _repeated_emergencies(windows: Windows, scored: Flags) -> Floats:
    """One very hard stop may be forced on a driver; several within minutes are a habit."""
    braking = np.where(scored[:, None], -windows.acceleration_mps2, 0).ravel()
    if not (braking > EMERGENCY_MPS2[0]).any():
        return np.zeros(len(windows))
    starts, stops = runs(braking > EMERGENCY_MPS2[0])
    severity = np.interp(reduce_runs(np.fmax, braking, starts, stops), EMERGENCY_MPS2, (0, 1))
    stops_at = np.bincount(starts // SAMPLES, severity, len(windows)).astype(float)
    nearby = bell_sum(stops_at, EMERGENCY_CONTEXT_S / WINDOW_S)
    return np.clip((nearby - FORGIVEN_EMERGENCIES) * EMERGENCY_PULL, 0, 0.6)


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    total = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(total, total[-1] / 2)]])
