"""What the page draws of a stretch, beside ordinary driving at the same speeds."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from drivestyle.features.reference import builtin_reference
from drivestyle.features.windows import RATE_HZ, Windows, at_common_rate
from drivestyle.labelling.stretches import Stretch
from drivestyle.logs import Batch, Logs, Progress, ReadOptions, map_trips
from drivestyle.report.sketch import GAP, sketch_trip
from drivestyle.training.corpus import Corpus, Described, corpus_from, describe
from drivestyle.trip import KMH, Trip

CONTEXT_S = 20
ORDINARY_RANKS = (0.5, 0.9)


@dataclass(frozen=True)
class Trace:
    """A trip's signals as the features see them, and its route as the report hides it."""

    signals: dict[str, np.ndarray]
    route: dict[str, Any] | None

    @classmethod
    def of(cls, trip: Trip) -> "Trace":
        """Keep what is drawn, at 2 Hz in single precision."""
        windows = Windows.of(trip)
        controls = {
            name: at_common_rate(trip.signals[name], trip)[: windows.speed_mps.size]
            for name in ("brake", "steering_deg")
            if name in trip.signals
        }
        signals = (
            windows.signals
            | controls
            | {
                "speed_mps": windows.speed_mps,
                "acceleration_mps2": windows.acceleration_mps2,
            }
        )
        return cls(
            {name: values.ravel().astype(np.float32) for name, values in signals.items()},
            sketch_trip(trip, np.empty(0, np.intp), {}, show_locations=False, tags={}).route,
        )

    def view(self, stretch: Stretch) -> dict[str, Any]:
        """A stretch and a little around it, as plain data with None in gaps.

        Each of ``ordinary`` is the level that half, and nine tenths, of ordinary driving stay
        under at each moment's speed.
        """
        from_s = max(stretch.start_s - CONTEXT_S, 0)
        part = slice(from_s * RATE_HZ, (stretch.end_s + CONTEXT_S) * RATE_HZ)
        signals = {name: values[part] for name, values in self.signals.items()}
        speed, reference = signals["speed_mps"], builtin_reference()
        units = {"speed_mps": KMH, "speed_limit_mps": KMH, "pedal": 0.01, "brake": 0.01}
        return {
            **stretch._asdict(),
            "from_s": from_s,
            "rate_hz": RATE_HZ,
            "signals": {
                name.removesuffix("_mps").removesuffix("_mps2"): _plain(values / units.get(name, 1))
                for name, values in signals.items()
                if np.isfinite(values).any()
            },
            "ordinary": {
                name: [
                    _plain(reference[name].level(rank, speed) / units.get(name, 1))
                    for rank in ORDINARY_RANKS
                ]
                for name in ("acceleration", "braking", "pedal", "bends")
            },
            "route": self.route and _unpacked(self.route),
        }


def read_with_traces(
    logs: Logs, options: ReadOptions, progress: Progress | None = None
) -> tuple[Corpus, dict[str, Trace]]:
    """Read logs once, for their corpus and for the trace of each trip that can be shown."""
    batch = map_trips(_described_and_traced, logs, options, progress=progress)
    described = {name: found for name, (found, _) in batch.results.items()}
    corpus = corpus_from(Batch(described, batch.failed, batch.skipped))
    return corpus, {name: trace for name, (_, trace) in batch.results.items() if trace}


def _described_and_traced(trip: Trip) -> tuple[Described, Trace | None]:
    described = describe(trip)
    return described, None if described.entry.cause else Trace.of(trip)


def _unpacked(route: dict[str, Any]) -> dict[str, Any]:
    axes = {a: np.frombuffer(base64.b64decode(route[a]), "<i2") for a in ("east", "north")}
    return {"step_s": route["step_s"]} | {
        f"{axis}_m": _plain(np.where(values == GAP, np.nan, values * route["unit_m"]))
        for axis, values in axes.items()
    }


def _plain(values: np.ndarray) -> list[float | None]:
    return [value if value == value else None for value in values.astype(float).round(2).tolist()]
