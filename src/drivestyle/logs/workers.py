"""Who does the work on logs: this process, others on this machine, or a cluster."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from drivestyle.errors import UsageError
from drivestyle.logs.parts import is_large
from drivestyle.logs.pools import Pool, local_pool
from drivestyle.logs.sources import Source

BYTES_FOR_PROCESSES, LOGS_FOR_PROCESSES = 100_000_000, 200
"""Processes take half a second to start, which so much weight, or so many logs, repay."""
MOST_DEFAULT_JOBS = 4


def cores() -> int:
    """How many processes to work with, where the user has not said."""
    from joblib import cpu_count

    return min(cpu_count(), MOST_DEFAULT_JOBS)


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
            from drivestyle.logs.cluster import cluster_pool

            return cluster_pool(self.scheduler)
        jobs = self.jobs or 1
        large, shared = any(map(is_large, sources)), sum(map(bool, weights))
        pays = large or shared >= LOGS_FOR_PROCESSES or sum(weights) > BYTES_FOR_PROCESSES
        if self.jobs is None and pays:
            jobs = cores()
        return local_pool(jobs) if jobs > 1 and (shared > 1 or large) else None
