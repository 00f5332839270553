"""Work on the trips of many logs, with results that stream out as they are ready."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from drivestyle.errors import LogError
from drivestyle.logs.dispatch import Dispatcher
from drivestyle.logs.errands import Errand, downloaded, outcomes, weight
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources import Source
from drivestyle.logs.workers import Workers
from drivestyle.trip import Trip

Result = TypeVar("Result")
TRIPS_A_PIECE = 50


@dataclass(frozen=True)
class Piece(Generic[Result]):
    """Some results of task number ``at``, by trip name. ``last`` marks that task's final piece."""

    at: int
    found: list[tuple[str, Result | LogError]]
    last: bool


def each_piece(
    tasks: Sequence[tuple[Source, Callable[[Trip], Result]]], options: ReadOptions, workers: Workers
) -> Generator[Piece[Result], None, None]:
    """Apply each task's work to the trips of its source. Close the generator to stop the workers.

    Tasks may end in any order, but the results of one always come in the same order. Work must be
    picklable, and the same object where tasks share it.
    """
    weights = [] if workers.jobs == 1 else [weight(source) for source, _ in tasks]
    if not (pool := workers.pool_for([source for source, _ in tasks], weights)):
        yield from _in_this_process(tasks, options)
        return
    errands = [Errand(at, *task) for at, task in enumerate(tasks)]
    with ExitStack() as scratch, pool as running:
        for piece in Dispatcher(running, options, scratch).run(errands, weights):
            yield Piece(*piece)


def _in_this_process(
    tasks: Sequence[tuple[Source, Callable[[Trip], Result]]], options: ReadOptions
) -> Iterator[Piece[Result]]:
    for at, source in enumerate(downloaded([source for source, _ in tasks])):
        with closing(outcomes(source, tasks[at][1], options, is_part=False)) as found:
            while len(some := list(islice(found, TRIPS_A_PIECE))) == TRIPS_A_PIECE:
                yield Piece(at, some, False)
        yield Piece(at, some, True)
