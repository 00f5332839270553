"""Who does the work on logs: this process, others on this machine, or a cluster."""

from dataclasses import dataclass

from drivestyle.errors import UsageError

BYTES_FOR_PROCESSES = 250_000_000
"""Processes take a second to start, which so much input repays."""


@dataclass(frozen=True)
class Workers:
    """Where logs are worked on.

    Attributes
    ----------
    jobs : int, optional
        How many processes of this machine. By default one a core, up to four.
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
