"""The stretches that a person is asked about, and what the page draws of each."""

import base64
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from drivestyle.errors import InputError
from drivestyle.features.catalogue import TRAIT_NAMES
from drivestyle.features.phone import phone_only
from drivestyle.features.reference import builtin_reference
from drivestyle.features.sensed import Sensed
from drivestyle.features.windows import RATE_HZ, WINDOW_S, Windows, at_common_rate
from drivestyle.report.sketch import GAP, sketch_trip
from drivestyle.training.corpus import Corpus
from drivestyle.training.targets import Examples
from drivestyle.trip import KMH, Indices, Trip

USUAL_WINDOWS = 10
MIN_WINDOWS = 5
MAX_STOP_S = 60

CONTEXT_S = 20
ORDINARY_RANKS = (0.5, 0.9)


class Stretch(NamedTuple):
    """A part of one trip, as a row of the labels file names it."""

    trip: str
    driver: str | None
    start_s: int
    end_s: int


@dataclass(frozen=True)
class Stretches:
    """About a minute of moving each, in trip and time order, without overlap.

    ``means`` has a row for each, with the mean of its windows' traits.
    """

    each: list[Stretch]
    means: Examples
    start_s: Indices
    end_s: Indices
    by_trip: dict[str, range]

    @classmethod
    def of(cls, corpus: Corpus) -> "Stretches":
        """Cut each trip at long stops and gaps, and what lies between into even parts.

        Logs with and without a speed are learnt apart, so the latter serve only if they are alone.
        """
        windows = Examples.unlabelled(corpus)
        shown = windows.by_phone == windows.by_phone.all()
        starts = corpus.windows["start_s"].to_numpy().astype(np.intp)
        each: list[Stretch] = []
        parts, by_trip = [], {}
        for trip in corpus.trips:
            rows, first = np.arange(trip.rows.start, trip.rows.stop), len(each)
            rows = rows[shown[rows]]
            stops = np.flatnonzero(np.diff(starts[rows]) > MAX_STOP_S + WINDOW_S) + 1
            for run in np.split(rows, stops):
                if len(run) < MIN_WINDOWS:
                    continue
                for part in np.array_split(run, max(1, round(len(run) / USUAL_WINDOWS))):
                    start, last = starts[part[[0, -1]]].tolist()
                    each.append(Stretch(trip.name, trip.driver, start, last + WINDOW_S))
                    parts.append(part)
            by_trip[trip.name] = range(first, len(each))
        if not each:
            raise InputError(
                f"No trip has {MIN_WINDOWS * WINDOW_S} s of driving without a long stop, "
                "so there is nothing to show. Label whole trips in a spreadsheet instead."
            )
        start_s, end_s = np.array([(stretch.start_s, stretch.end_s) for stretch in each]).T
        return cls(each, _means(windows.only(TRAIT_NAMES), parts), start_s, end_s, by_trip)

    def __len__(self) -> int:
        return len(self.each)

    def touched(self, trip: str, start_s: float, end_s: float) -> range:
        """The stretches that share any time with a span."""
        own = self.by_trip[trip]
        first = np.searchsorted(self.end_s[own.start : own.stop], start_s, side="right")
        return own[first : np.searchsorted(self.start_s[own.start : own.stop], end_s)]


def _means(windows: Examples, parts: list[Indices]) -> Examples:
    sizes, rows = np.array([len(part) for part in parts]), np.concatenate(parts)
    firsts = np.cumsum(sizes) - sizes
    features = {
        name: np.add.reduceat(values[rows], firsts) / sizes
        for name, values in windows.features.items()
    }
    return replace(windows.take(rows[firsts]), features=features)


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
        if phone_only(trip):
            signals |= _felt(trip, windows.speed_mps.size)
        return cls(
            {name: values.ravel().astype(np.float32) for name, values in signals.items()},
            sketch_trip(trip, np.empty(0, np.intp), show_locations=False, tags={}).route,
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


def _felt(trip: Trip, samples: int) -> dict[str, np.ndarray]:
    """What stands in for a speed: the level acceleration, by direction where that is known."""
    if (sensed := Sensed.of(trip)) is None:
        return {}
    x, y, aligned = (values[:samples] for values in sensed.over_a_second()[:3])
    return {
        "acceleration_mps2": np.where(aligned, x, np.nan),
        "lateral_mps2": np.where(aligned, y, np.nan),
        "force_mps2": np.where(aligned, np.nan, np.hypot(x, y)),
    }


def _unpacked(route: dict[str, Any]) -> dict[str, Any]:
    axes = {a: np.frombuffer(base64.b64decode(route[a]), "<i2") for a in ("east", "north")}
    return {"step_s": route["step_s"]} | {
        f"{axis}_m": _plain(np.where(values == GAP, np.nan, values * route["unit_m"]))
        for axis, values in axes.items()
    }


def _plain(values: np.ndarray) -> list[float | None]:
    return [value if value == value else None for value in values.astype(float).round(2).tolist()]
