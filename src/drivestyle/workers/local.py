"""Worker processes that can be killed at any moment, and that end with their parent.

Each has pipes of its own. In the pools of ``multiprocessing`` and joblib the workers share one,
so a death there breaks the pool, blames no task, and hangs it if a reply was half written.
"""

import gc
import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import IO, Any, Protocol

from drivestyle.errors import DrivestyleError

ONE_THREAD = dict.fromkeys(
    ["POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"
)
MAX_IDLE_S = 60
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class WorkerLostError(Exception):
    """A worker ended before it had answered."""


def answer(reply: bytes) -> Any:
    """What a call returned in a worker. What it raised there is raised here."""
    error, value = pickle.loads(reply)
    if error:
        raise error
    return value


class Processes:
    """Runs pickled calls, in as many processes as there are threads that call at once."""

    def __init__(self) -> None:
        self._idle: list[subprocess.Popen[bytes]] = []
        self._all: set[subprocess.Popen[bytes]] = set()
        self._lock, self._closed = Lock(), False

    def run(self, call: bytes) -> bytes:
        """The reply to a pickled function of no arguments, for :func:`answer`."""
        process, is_new = self._take()
        assert process.stdin
        assert process.stdout
        try:
            if is_new:
                pickle.load(process.stdout)
                is_new = False
            _send(call, process.stdin)
            reply = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            self._end(process)
            if is_new and process.returncode > 0:
                raise DrivestyleError("A worker process cannot start. Use --jobs 1.") from None
            raise WorkerLostError from None
        self._idle.append(process)
        return reply

    def kill(self) -> None:
        """Stop all work, and take no more."""
        with self._lock:
            self._closed = True
            for process in self._all:
                process.kill()

    def close(self) -> None:
        """Clear away the processes, once no thread uses them."""
        for process in list(self._all):
            self._end(process)

    def _take(self) -> tuple["subprocess.Popen[bytes]", bool]:
        while True:
            with self._lock:
                if self._closed:
                    raise WorkerLostError
                if not self._idle:
                    self._all.add(process := _started())
                    return process, True
                process = self._idle.pop()
            if process.poll() is None:
                return process, False
            self._end(process)

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        with suppress(OSError), process:
            process.kill()
        with self._lock:
            self._all.discard(process)


def _started() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD,
        # Ctrl+C is for the parent.
        start_new_session=True,
    )


def _send(message: bytes, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """Be a worker: answer calls until the parent goes, or has long sent none."""
    replies, calls = os.fdopen(os.dup(1), "wb"), SimpleQueue[bytes]()
    os.dup2(2, 1)

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    gc.set_threshold(100_000)
    with suppress(Empty, OSError):
        _send(b"", replies)
        while True:
            _send(_reply(calls.get(timeout=MAX_IDLE_S)), replies)
    os._exit(0)


def _reply(call: bytes) -> bytes:
    try:
        function: Callable[[], object] = pickle.loads(call)
        return pickle.dumps((None, function()))
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return pickle.dumps((error, None))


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
