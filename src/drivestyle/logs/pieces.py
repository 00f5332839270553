"""Work on the trips of many logs, with results that stream out as they are ready."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.reading import source_trips
from drivestyle.logs.sources import Source
from drivestyle.logs.workers import Workers
from drivestyle.trip import Trip

Result = TypeVar("Result")


@dataclass(frozen=True)
class Piece(Generic[Result]):
    """Some results of task number ``at``, by trip name. ``last`` marks that task's final piece."""

    at: int
    found: list[tuple[str, Result | LogError]]
    last: bool


def each_piece(
    tasks: Sequence[tuple[Source, Callable[[Trip], Result]]], options: ReadOptions, workers: Workers
) -> Generator[Piece[Result], None, None]:
    """Apply each task's work to the trips of its source."""
    for at, (source, work) in enumerate(tasks):
        found = [
            (one.name, work(one) if isinstance(one, Trip) else one.cause)
            for one in source_trips(source, options)
        ]
        yield Piece(at, found, True)
