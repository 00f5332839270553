"""What is asked of any group of workers, and the group on this machine."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Protocol

from drivestyle.logs.processes import Processes


class Pool(Protocol):
    """Workers that take pickled calls. Those of a pool that ``is_here`` see this machine's disk."""

    is_here: bool

    def width(self) -> int:
        """How many calls can run at once. Raises ``DrivestyleError`` if the workers are gone."""

    def submit(self, call: bytes) -> Future[bytes]:
        """Start a call."""

    def reply(self, future: Future[bytes]) -> bytes:
        """The reply to a call that has ended. Raises ``WorkerLostError`` if there is none."""


@dataclass
class _LocalPool:
    jobs: int
    threads: ThreadPoolExecutor
    processes: Processes
    is_here: bool = True

    def width(self) -> int:
        return self.jobs

    def submit(self, call: bytes) -> Future[bytes]:
        return self.threads.submit(self.processes.run, call)

    def reply(self, future: Future[bytes]) -> bytes:
        return future.result()


@contextmanager
def local_pool(jobs: int) -> Iterator[Pool]:
    """So many processes, which end with the block."""
    with closing(Processes()) as processes, ThreadPoolExecutor(jobs) as threads:
        try:
            yield _LocalPool(jobs, threads, processes)
        finally:
            processes.kill()
