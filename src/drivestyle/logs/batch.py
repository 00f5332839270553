"""Reading many logs, so that one that cannot be read does not stop the rest."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Generic, TypeVar

from drivestyle.errors import LogError
from drivestyle.logs.large.partition import in_parts, whole_if_it_fits
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import NotALogError
from drivestyle.logs.read import opened_together, source_trips
from drivestyle.logs.sources.download import downloaded
from drivestyle.logs.sources.find import Logs, Source, find_sources, unique_names
from drivestyle.memory import keep_freed_pages
from drivestyle.tables.dates import shared_order
from drivestyle.trip import Trip

Work = Callable[[Trip], Any]
Outcome = tuple[str, Any]
"""A trip's name with its result, or the name of what gave none with a ``LogError``."""
MAX_TRIPS_AT_ONCE = 50

Result = TypeVar("Result")
Progress = Callable[[int, int], None]


def read_ahead(sources: Sequence[Source], options: ReadOptions) -> Iterator[Source]:
    """Each source in turn, with the work done that is cheaper for several at once."""
    keep_freed_pages()
    return opened_together(downloaded(sources), options)


def outcomes(
    source: Source, work: Work, options: ReadOptions, is_part: bool
) -> Generator[Outcome, None, None]:
    """Apply work to each trip of a source, in a stable order."""
    with nullcontext([source]) if is_part else in_parts(source, options) as parts:
        for part in parts:
            for one in source_trips(part, options):
                if isinstance(one, Trip):
                    yield one.name, work(options.roads(one) if options.roads else one)
                else:
                    yield one.name, one.cause


@dataclass(frozen=True)
class TaskResults(Generic[Result]):
    """Some results of task number ``at``, by trip name. ``last`` marks that task's final piece."""

    at: int
    found: list[tuple[str, Result | LogError]]
    last: bool


def run_here(
    tasks: Sequence[tuple[Source, Callable[[Trip], Result]]], options: ReadOptions
) -> Iterator[TaskResults[Result]]:
    """Apply each task's work to the trips of its source, in this process."""
    for at, source in enumerate(read_ahead([source for source, _ in tasks], options)):
        with closing(outcomes(source, tasks[at][1], options, is_part=False)) as found:
            while len(some := list(islice(found, MAX_TRIPS_AT_ONCE))) == MAX_TRIPS_AT_ONCE:
                yield TaskResults(at, some, False)
        yield TaskResults(at, some, True)


@dataclass
class Batch(Generic[Result]):
    """One result for each trip by its final name, and the cause for each file that gave none.

    ``failed`` files could not be read; ``skipped`` ones lay in a folder and are not logs, or
    are void runs. One trip or sheet of a file is named in brackets after it. ``origins`` has
    each trip's name within its source, and that source.
    """

    results: dict[str, Result] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    origins: dict[str, tuple[str, Source]] = field(default_factory=dict, repr=False)

    def why_incomplete(self) -> str:
        """Each failure on a line, or why there was nothing to read."""
        causes = [f"{label}: {cause}" for label, cause in (self.failed or self.skipped).items()]
        return "\n".join(causes if self.failed else ["No logs were found.", *causes])


def omissions(
    source: Source, errors: Sequence[tuple[str, LogError]], trips: int
) -> tuple[dict[str, str], dict[str, str]]:
    """What failed and what was skipped in a source that gave ``trips`` trips, with the causes."""
    failed: dict[str, str] = {}
    skipped: dict[str, str] = {}
    for name, error in errors:
        passed_over = isinstance(error, NotALogError) and (trips or not source.asked_for)
        label = source.label if len(errors) + trips == 1 else f"{source.label} ({name})"
        (skipped if passed_over else failed)[label] = str(error)
    return failed, skipped


def gathered(
    pieces: Iterable[TaskResults[Result]],
    sources: Sequence[Source],
    progress: Progress | None = None,
) -> Batch[Result]:
    """The results of one task for each source, in the order of the sources."""
    outcomes: list[list[tuple[str, Result | LogError]]] = [[] for _ in sources]
    done = 0
    for piece in pieces:
        outcomes[piece.at] += piece.found
        if piece.last and progress:
            progress(done := done + 1, len(sources))
    batch: Batch[Result] = Batch()
    named, results = [], []
    for source, outcome in zip(sources, outcomes, strict=True):
        errors = []
        for name, result in outcome:
            if isinstance(result, LogError):
                errors.append((name, result))
            else:
                named.append((name, source))
                results.append(result)
        failed, skipped = omissions(source, errors, len(outcome) - len(errors))
        batch.failed |= failed
        batch.skipped |= skipped
    names = unique_names(named)
    batch.results = dict(zip(names, results, strict=True))
    batch.origins = dict(zip(names, named, strict=True))
    return batch


def load_trips(logs: Logs, options: ReadOptions) -> Batch[Trip]:
    """Read the logs and keep their trips."""
    sources = list(map(whole_if_it_fits, find_sources(logs)))
    batch = gathered(run_here([(one, lambda trip: trip) for one in sources], options), sources)
    order = shared_order(trip.possible_starts_s for trip in batch.results.values())
    batch.results = {
        name: replace(
            trip, name=name, start_time=trip.start_time or trip.possible_starts.get(order or "")
        )
        for name, trip in batch.results.items()
    }
    return batch
