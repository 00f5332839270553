"""From the trailing samples to the last window's verdict, by the steps that ``watch`` takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from drivestyle.export.signals import INPUTS
from drivestyle.features.events import Thresholds, harsh_peaks
from drivestyle.features.windows import RATE_HZ, SAMPLES, Windows, per_window
from drivestyle.style.builtin import score_windows
from drivestyle.style.model import MIN_FAMILIARITY, StyleModel, as_in_training, mean_familiarity
from drivestyle.style.traits import trait_features
from drivestyle.style.verdicts import Cause, checks, style_codes
from drivestyle.trip import STYLES, Floats, Provenance, Trip, certainly

EVENT_DELAY = 4
"""An event is told once so many samples have followed it, which is all that its filters read."""


@dataclass(frozen=True)
class Scorer:
    """All that a verdict depends on besides the samples."""

    model: StyleModel | None
    thresholds: Thresholds
    vehicle_type: str | None
    context_s: int
    inputs: tuple[str, ...] = tuple(INPUTS)

    @property
    def length(self) -> int:
        """How many samples it takes: the context's, and the one that ends its last window."""
        return self.context_s * RATE_HZ + 1

    @property
    def styles(self) -> list[str]:
        """The names of the styles, by their number."""
        return list(self.model.styles if self.model else STYLES)

    def verdict(self, samples: Mapping[str, Floats]) -> dict[str, Any]:
        """Judge the window that has just ended. The samples may be numbers, or traced."""
        trip = self._trip(samples)
        stops = self.length - 1 - EVENT_DELAY - np.arange(SAMPLES)[::-1]
        events = harsh_peaks(trip, self.thresholds, stops)
        begun = np.cumsum(np.isfinite(per_window(trip.speed_mps, trip)).any(axis=1)) > 0
        windows = Windows.of(trip, begun)
        built_in = score_windows(trip, windows, self.thresholds)
        score, probabilities = built_in.score, None
        causes: list[tuple[Cause, Any]] = [
            (Cause.GAP, ~windows.complete[-1]),
            (Cause.STANDING, ~windows.moving[-1] | built_in.measures.walking[-1]),
        ]
        for check in checks(trip, windows, built_in):
            causes.append((check.cause, check.fails))
            if certainly(check.fails):
                break
        unscored = np.isnan(score[-1])
        causes += [(Cause.TOO_COARSE, unscored & windows.coarse[-1]), (Cause.TOO_NOISY, unscored)]
        if self.model:
            score, probabilities, more = self._by_model(self.model, trip, windows, score)
            causes += more

        cause: Any = Cause.NONE
        for number, holds in reversed(causes):
            cause = np.where(holds, number, cause)
        score = np.where(cause == Cause.NONE, score[-1:], np.nan)
        found = {"style": style_codes(score, {}), "cause": cause, "score": score}
        if probabilities is not None:
            last = found["probabilities"] = np.where(np.isnan(score), np.nan, probabilities[-1])
            found["style"] = style_codes(score, dict(zip(self.styles, last[:, None], strict=True)))
        return found | events

    def verdict_on_any(self, samples: Mapping[str, Floats]) -> dict[str, Any]:
        """The same for samples that may be out of range. The C tests each once, as it comes."""
        return self.verdict({name: INPUTS[name].valid(row) for name, row in samples.items()})

    def _trip(self, samples: Mapping[str, Floats]) -> Trip:
        signals = dict(samples)
        speed, step = signals.pop("speed_mps"), signals.pop("step_s")
        if "speed_limit_mps" in signals:
            # A vehicle knows the limit at every sample, as a map does, however slow its speed is.
            signals["map_limit_mps"] = signals["speed_limit_mps"]
        return Trip(
            *("", "", None, None, None),
            duration_s=self.context_s,
            rate_hz=RATE_HZ,
            speed_mps=speed,
            logged_step_s=np.where(np.isnan(step), 1 / RATE_HZ, step),
            signals=signals,
            provenance=Provenance(),
            vehicle_type=self.vehicle_type,
        )

    def _by_model(
        self, model: StyleModel, trip: Trip, windows: Windows, built_in: Floats
    ) -> tuple[Floats, Floats, list[tuple[Cause, Any]]]:
        trip = as_in_training(model, trip)
        scores = score_windows(trip, windows, self.thresholds, model.ordinary)
        found = model.predict(trait_features(trip, windows, scores), np.isfinite(built_in))
        causes = [(Cause.LACKS_SIGNAL, found.classifier[-1] < 0)]
        if not model.classifiers[-1].prior:
            causes.append((Cause.UNFAMILIAR, mean_familiarity(found) < MIN_FAMILIARITY))
        if (unfamiliar := model.unfamiliar(found)) is not None:
            causes.append((Cause.UNFAMILIAR, unfamiliar[-1]))
        return found.score if model.ordered else built_in, found.probabilities, causes
