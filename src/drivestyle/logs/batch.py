"""Reading many logs, so that one that cannot be read does not stop the rest."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.parts import whole_if_it_fits
from drivestyle.logs.pieces import Piece, each_piece
from drivestyle.logs.sources import Logs, Source, find_sources, unique_names
from drivestyle.logs.table import NotALogError
from drivestyle.logs.workers import Workers
from drivestyle.trip import Trip

Result = TypeVar("Result")
Progress = Callable[[int, int], None]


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


def map_trips(
    work: Callable[[Trip], Result],
    logs: Logs,
    options: ReadOptions,
    *,
    workers: Workers | None = None,
    progress: Progress | None = None,
    whole: bool = False,
) -> Batch[Result]:
    """Read the logs and apply ``work`` to each trip. Only its results are kept in memory.

    With ``whole``, only the very largest files are read in parts.
    """
    tasks = [(whole_if_it_fits(one) if whole else one, work) for one in find_sources(logs)]
    with closing(each_piece(tasks, options, workers or Workers())) as pieces:
        return gathered(pieces, [source for source, _ in tasks], progress)


def gathered(
    pieces: Iterable[Piece[Result]], sources: Sequence[Source], progress: Progress | None = None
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
    batch = map_trips(lambda trip: trip, logs, options, workers=Workers(1), whole=True)
    batch.results = {name: replace(trip, name=name) for name, trip in batch.results.items()}
    return batch
