"""A corpus of any fleet that fits in memory: every labelled trip, and a sample of the others.

Whole trips are drawn, since the learners weigh and hold out by trip. A small fleet is read once
and kept whole. A large one is counted first, for a trip's name, and so whether a label means it,
is known only once all logs are read.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from drivestyle.errors import LogError
from drivestyle.features.catalogue import driving
from drivestyle.features.windows import Windows
from drivestyle.logs import (
    Batch,
    Logs,
    Piece,
    Progress,
    ReadOptions,
    Source,
    Workers,
    each_piece,
    find_sources,
    gathered,
)
from drivestyle.style.model import why_not_judged
from drivestyle.training.corpus import Corpus, Described, TripEntry, corpus_from, describe
from drivestyle.training.examples import Labels
from drivestyle.training.label_file import LabelsInput
from drivestyle.trip import Trip

MOST_WINDOWS = 150_000
"""Of unlabelled trips: 250 hours of driving. No one trip has as many."""

Result = TypeVar("Result")


class _TooManyError(Exception):
    """The fleet has more windows than are kept."""


def read_sample(
    logs: Logs,
    options: ReadOptions,
    workers: Workers,
    labels: LabelsInput | None,
    order: Sequence[str] | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Corpus:
    """Read logs as ``read_corpus`` does, but keep no windows of the trips that are not drawn."""
    sources = find_sources(logs)
    with (
        suppress(_TooManyError),
        closing(each_piece([(source, describe) for source in sources], options, workers)) as pieces,
    ):
        return corpus_from(gathered(_while_few(pieces), sources, progress))

    def results(tasks: Sequence[tuple[Source, Callable[[Trip], Result]]]) -> Batch[Result]:
        with closing(each_piece(tasks, options, workers)) as pieces:
            return gathered(pieces, [source for source, _ in tasks], progress)

    census = results([(source, _counted) for source in sources])
    trips = {name: Described(entry, {}, {}) for name, entry in census.results.items()}
    batch = Batch(trips, census.failed, census.skipped)
    spans = [] if labels is None else Labels.read(corpus_from(batch), labels, order).spans
    labelled = {span.trip.name for span in spans}
    wanted: dict[int, dict[str, str]] = defaultdict(dict)
    for name in [*labelled, *_drawn(census, labelled, seed)]:
        own_name, source = census.origins[name]
        wanted[id(source)][own_name] = name
    again = results(
        [
            (source, partial(_described_if, names=frozenset(wanted[id(source)])))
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


def _while_few(pieces: Iterable[Piece[Described]]) -> Iterator[Piece[Described]]:
    count = 0
    for piece in pieces:
        found = (one for _, one in piece.found if isinstance(one, Described))
        count += sum(len(one.columns.get("start_s", ())) for one in found)
        if count > MOST_WINDOWS:
            raise _TooManyError
        yield piece


def _counted(trip: Trip) -> TripEntry:
    """A trip with as many ``rows`` as describing it would give."""
    cause = why_not_judged(trip, windows := Windows.of(trip))
    count = 0 if cause else int(driving(trip, windows).sum())
    return TripEntry.of(trip, cause, count)


def _described_if(trip: Trip, names: Collection[str]) -> Described | None:
    return describe(trip) if trip.name in names else None


def _drawn(census: Batch[TripEntry], labelled: Collection[str], seed: int) -> Iterator[str]:
    """Trips in the order of a hash of their names, so a fleet that grows keeps most of its draw."""

    def lot(name: str) -> bytes:
        return hashlib.sha256(f"{seed} {name}".encode()).digest()

    room = MOST_WINDOWS
    for name in sorted(census.results.keys() - labelled, key=lot):
        if (room := room - (count := len(census.results[name].rows))) < 0:
            return
        if count:
            yield name
