"""Work on the trips of many logs: in this process, in others on this machine, or on a cluster."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass

import polars as pl

from drivestyle.errors import UsageError
from drivestyle.logs.batch import Batch, Progress, Result, TaskResults, gathered, run_here
from drivestyle.logs.large.partition import is_large, whole_if_it_fits
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources.find import Logs, Source, find_sources
from drivestyle.trip import Trip
from drivestyle.workers.dispatch import Dispatcher
from drivestyle.workers.local import Pool, local_pool
from drivestyle.workers.tasks import Task, weight

WEIGHT_FOR_PROCESSES = 130_000_000
"""Processes take a third of a second to start, which so much weight repays."""
MAX_DEFAULT_JOBS = 4


def cores() -> int:
    """How many processes to work with, where the user has not said. A container's limit counts."""
    return min(pl.thread_pool_size(), MAX_DEFAULT_JOBS)


@dataclass(frozen=True)
class Workers:
    """Where logs are worked on.

    Attributes
    ----------
    jobs : int, optional
        How many processes of this machine. By default one a core, up to four, if there is enough
        to do.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    """

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (hasattr(self.jobs, "__index__") and self.jobs >= 1):
            raise UsageError(f"--jobs must be 1 or more; got {self.jobs}.")
        if self.scheduler is None:
            return
        if not (isinstance(self.scheduler, str) and self.scheduler.strip()):
            raise UsageError("--scheduler takes an address, such as tcp://10.0.0.5:8786.")
        if self.jobs is not None:
            raise UsageError("Give --jobs or --scheduler, not both: a cluster has its own workers.")

    def pool_for(
        self, sources: Sequence[Source], weights: Sequence[int]
    ) -> AbstractContextManager[Pool] | None:
        """The workers for sources of some weights; None if this process had better do them."""
        if self.scheduler and sources:
            from drivestyle.workers.dask import cluster_pool

            return cluster_pool(self.scheduler)
        jobs = self.jobs or 1
        large, shared = any(map(is_large, sources)), sum(map(bool, weights))
        if self.jobs is None and (large or sum(weights) > WEIGHT_FOR_PROCESSES):
            jobs = cores()
        return local_pool(jobs) if jobs > 1 and (shared > 1 or large) else None


def run_tasks(
    tasks: Sequence[tuple[Source, Callable[[Trip], Result]]], options: ReadOptions, workers: Workers
) -> Generator[TaskResults[Result], None, None]:
    """Apply each task's work to the trips of its source. Close the generator to stop the workers.

    Tasks may end in any order, but the results of one always come in the same order. Work must be
    picklable, and the same object where tasks share it.
    """
    weights = [] if workers.jobs == 1 else [weight(source) for source, _ in tasks]
    if not (pool := workers.pool_for([source for source, _ in tasks], weights)):
        yield from run_here(tasks, options)
        return
    numbered = [Task(at, *task) for at, task in enumerate(tasks)]
    with ExitStack() as scratch, pool as running:
        for piece in Dispatcher(running, options, scratch).run(numbered, weights):
            yield TaskResults(*piece)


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
    with closing(run_tasks(tasks, options, workers or Workers())) as pieces:
        return gathered(pieces, [source for source, _ in tasks], progress)
