"""Logs to one table of window features."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.features.catalogue import NAMES, STATISTICS, all_names, driving, window_features
from drivestyle.features.phone import phone_only
from drivestyle.features.reference import builtin_reference
from drivestyle.features.windows import WINDOW_S, Windows
from drivestyle.logs import Batch, Logs, Progress, ReadOptions, map_trips
from drivestyle.style.builtin import BuiltinScorer
from drivestyle.style.model import why_not_judged
from drivestyle.trip import Floats, Trip


class TripEntry(NamedTuple):
    """A trip, its rows among the corpus's windows, and the cause if it has none.

    ``settings`` has each condition and scene that occurs in it, as ``("scene", "bends")``.
    """

    name: str
    driver: str | None
    duration_s: float
    rows: range
    cause: str | None
    settings: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def of(cls, trip: Trip, cause: str | None, count: int = 0) -> "TripEntry":
        """The entry of a trip with ``count`` windows, before it has a place in a corpus."""
        settings = ((kind, v) for kind, values in trip.settings.items() for v in set(values) if v)
        return cls(
            trip.name, trip.driver, trip.duration_s, range(count), cause, frozenset(settings)
        )


class Described(NamedTuple):
    """A trip, its windows' columns if it has any, and the cause for each column not used."""

    entry: TripEntry
    columns: dict[str, Floats]
    unused: dict[str, str]


@dataclass(frozen=True)
class Corpus:
    """The scorable windows of many trips, in trip and time order.

    ``windows`` has ``trip``, ``driver``, ``start_s``, ``end_s``, ``builtin_score``, and then
    every feature that any trip has. A trip with a phone's sensors and no speed has no
    built-in score. ``left_out`` has the cause for each column or signal that was not used.
    ``unsampled_windows`` counts those of the trips that a sample has passed over.
    """

    trips: list[TripEntry]
    windows: pl.DataFrame
    failed: dict[str, str]
    skipped: dict[str, str]
    left_out: dict[str, str] = field(default_factory=dict)
    unsampled_windows: int = 0

    def features(self) -> dict[str, Floats]:
        """Each feature as an array, with NaN where a trip lacks its signal."""
        return {name: self.windows[name].to_numpy() for name in self.windows.columns[5:]}


def read_corpus(logs: Logs, options: ReadOptions, progress: Progress | None = None) -> Corpus:
    """Read logs and describe their windows. Raises ``LogError`` if nothing can be read."""
    return corpus_from(map_trips(describe, logs, options, progress=progress))


def corpus_from(batch: Batch[Described]) -> Corpus:
    """Join the windows of trips. Raises ``LogError`` if there are no trips."""
    if not batch.results:
        raise LogError(batch.why_incomplete())
    total = sum(len(found.columns.get("start_s", ())) for found in batch.results.values())
    joined: dict[str, Floats] = defaultdict(lambda: np.full(total, np.nan))
    trips, count, left_out = [], 0, dict[str, str]()
    for name, (entry, columns, unused) in batch.results.items():
        left_out |= unused
        rows = range(count, count := count + len(columns.get("start_s", ())))
        trips.append(entry._replace(name=name, rows=rows))
        for column, values in columns.items():
            joined[column][rows.start : rows.stop] = values
    owner = np.repeat(np.arange(len(trips)), [len(trip.rows) for trip in trips])
    start_s, score = (joined.pop(name, np.empty(0)) for name in ("start_s", "builtin_score"))
    names = [name for name in dict.fromkeys([*NAMES, *STATISTICS, *joined]) if name in joined]
    windows = pl.DataFrame(
        [
            pl.Series("trip", [trip.name for trip in trips]).gather(owner),
            pl.Series("driver", [trip.driver for trip in trips], dtype=pl.String).gather(owner),
            pl.Series("start_s", start_s),
            pl.Series("end_s", start_s + WINDOW_S),
            pl.Series("builtin_score", score),
            *(pl.Series(name, joined[name], nan_to_null=True) for name in names),
        ]
    )
    return Corpus(trips, windows, batch.failed, batch.skipped, left_out)


def describe(trip: Trip) -> Described:
    """The features of a trip's scorable windows."""
    windows = Windows.of(trip)
    cause = why_not_judged(trip, windows)
    entry = TripEntry.of(trip, cause)
    if cause:
        return Described(entry, {}, {})
    unscored = np.full(len(windows), np.nan)
    columns = {
        "start_s": windows.start_s,
        "builtin_score": unscored if phone_only(trip) else BuiltinScorer().points(windows).score,
        **window_features(trip, windows, builtin_reference(), all_names(trip)),
    }
    kept = driving(trip, windows)
    return Described(
        entry, {name: values[kept] for name, values in columns.items()}, trip.provenance.unused
    )
