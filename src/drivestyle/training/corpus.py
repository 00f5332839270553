"""The trips and windows that a model learns from: all of a fleet, or a sample that fits in memory.

A sample has every labelled trip, and some of the others. Whole trips are drawn, since the learners
weigh and hold out by trip. A small fleet is read once and kept whole. A large one is counted first,
for a trip's name, and so whether a label means it, is known only once all logs are read.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import polars as pl

from drivestyle.errors import LogError
from drivestyle.features.windows import Windows
from drivestyle.logs import (
    Batch,
    Logs,
    Progress,
    ReadOptions,
    Source,
    TaskResults,
    find_sources,
    gathered,
)
from drivestyle.training.window_table import (
    LEADING_COLUMNS,
    Described,
    TripEntry,
    describe,
    join_windows,
    judgeable,
)
from drivestyle.trip import Floats, Trip
from drivestyle.workers import Workers, map_trips, run_tasks

MAX_WINDOWS = 150_000
"""Of unlabelled trips: 250 hours of driving. No one trip has as many."""

Result = TypeVar("Result")


class _TooManyError(Exception):
    """The fleet has more windows than are kept."""


@dataclass(frozen=True)
class Corpus:
    """The scorable windows of many trips, in trip and time order.

    ``windows`` is their :func:`~drivestyle.window_table`. ``left_out`` has the cause for each
    column or signal that was not used.
    ``unsampled_windows`` counts those of the trips that a sample has passed over. ``attached`` has
    what else was kept of each trip with windows, by its name.
    """

    trips: list[TripEntry]
    windows: pl.DataFrame
    failed: dict[str, str]
    skipped: dict[str, str]
    left_out: dict[str, str] = field(default_factory=dict)
    unsampled_windows: int = 0
    attached: dict[str, Any] = field(default_factory=dict)

    def features(self) -> dict[str, Floats]:
        """Each feature as an array, with NaN where a trip lacks its signal."""
        return {
            name: self.windows[name].to_numpy()
            for name in self.windows.columns[len(LEADING_COLUMNS) :]
        }


def read_corpus(logs: Logs, options: ReadOptions) -> Corpus:
    """Read logs and describe their windows. Raises ``LogError`` if nothing can be read."""
    return corpus_from(map_trips(describe, logs, options))


def corpus_from(batch: Batch[Described]) -> Corpus:
    """Join the windows of trips. Raises ``LogError`` if there are no trips."""
    trips, windows = join_windows(batch)
    left_out = {
        name: cause for found in batch.results.values() for name, cause in found.unused.items()
    }
    attached = {name: found.attached for name, found in batch.results.items() if found.attached}
    return Corpus(trips, windows, batch.failed, batch.skipped, left_out, attached=attached)


def read_sample(
    logs: Logs,
    options: ReadOptions,
    workers: Workers,
    find_labelled: Callable[[Corpus], Collection[str]],
    seed: int = 0,
    progress: Progress | None = None,
    job: Callable[[Trip], Described] = describe,
) -> Corpus:
    """Read logs as ``read_corpus`` does, but keep no windows of the trips that are not drawn.

    ``find_labelled`` names the trips that must be kept, given a corpus that has no windows yet.
    ``job`` describes each trip that is kept.
    """
    sources = find_sources(logs)
    with (
        suppress(_TooManyError),
        closing(run_tasks([(source, job) for source in sources], options, workers)) as pieces,
    ):
        return corpus_from(gathered(_while_few(pieces), sources, progress))

    def results(tasks: Sequence[tuple[Source, Callable[[Trip], Result]]]) -> Batch[Result]:
        with closing(run_tasks(tasks, options, workers)) as pieces:
            return gathered(pieces, [source for source, _ in tasks], progress)

    census = results([(source, _counted) for source in sources])
    trips = {name: Described(entry, {}, {}) for name, entry in census.results.items()}
    batch = Batch(trips, census.failed, census.skipped)
    labelled = find_labelled(corpus_from(batch))
    wanted: dict[int, dict[str, str]] = defaultdict(dict)
    for name in [*labelled, *_drawn(census, labelled, seed)]:
        own_name, source = census.origins[name]
        wanted[id(source)][own_name] = name
    again = results(
        [
            (source, partial(_described_if, names=frozenset(wanted[id(source)]), job=job))
            for source in sources
            if id(source) in wanted
        ]
    )
    for name, (own_name, source) in again.origins.items():
        if described := again.results[name]:
            trips[wanted[id(source)].pop(own_name)] = described
    for name in (name for missing in wanted.values() for name in missing.values()):
        raise LogError(f"{census.origins[name][1].label} could not be read again. Run again.")
    corpus = corpus_from(batch)
    windows = sum(len(entry.rows) for entry in census.results.values())
    return replace(corpus, unsampled_windows=windows - len(corpus.windows))


def _while_few(pieces: Iterable[TaskResults[Described]]) -> Iterator[TaskResults[Described]]:
    count = 0
    for piece in pieces:
        found = (one for _, one in piece.found if isinstance(one, Described))
        count += sum(len(one.columns.get("start_s", ())) for one in found)
        if count > MAX_WINDOWS:
            raise _TooManyError
        yield piece


def _counted(trip: Trip) -> TripEntry:
    """A trip with as many ``rows`` as describing it would give."""
    _, kept, cause = judgeable(trip, Windows.of(trip))
    return TripEntry.of(trip, cause, int(kept.sum()))


def _described_if(
    trip: Trip, names: Collection[str], job: Callable[[Trip], Described]
) -> Described | None:
    return job(trip) if trip.name in names else None


def _drawn(census: Batch[TripEntry], labelled: Collection[str], seed: int) -> Iterator[str]:
    """Trips in the order of a hash of their names, so a fleet that grows keeps most of its draw."""

    def lot(name: str) -> bytes:
        return hashlib.sha256(f"{seed} {name}".encode()).digest()

    room = MAX_WINDOWS
    for name in sorted(census.results.keys() - labelled, key=lot):
        if (room := room - (count := len(census.results[name].rows))) < 0:
            return
        if count:
            yield name
