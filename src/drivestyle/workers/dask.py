"""The workers of a Dask scheduler, as a pool.

A Dask thread hands each call to a process of its own. So threads do not wait for one interpreter
lock, and a log that crashes its reader does not take the worker with it.
"""

import asyncio
import logging
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

from drivestyle.errors import DrivestyleError, MissingExtraError, UsageError
from drivestyle.files import without_secrets
from drivestyle.fingerprint import code_digest
from drivestyle.workers.local import Pool, Processes, WorkerLostError

CONNECT_S = 5
FIRST_WORKER_S = 10
NEXT_WORKER_S = 120
"""How long a run waits once it has lost all its workers, as when machines are replaced."""

SAME_VERSIONS = "Install the same versions on every machine, and restart the workers."

_processes = Processes()


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    """Connect to a scheduler, and refuse one that has no workers or other versions."""
    try:
        import dask
        from distributed import Client
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        raise MissingExtraError("--scheduler", "cluster") from None
    shown = without_secrets(address)
    with ExitStack() as stack:
        # Dask logs tracebacks of the failures that are explained here.
        log = logging.getLogger("distributed")
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL + 1)
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
        )
        try:
            # In a thread, since a notebook's own has an event loop already.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, _greet(address.strip())).result()
            with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
                client = Client(address.strip(), timeout=CONNECT_S, set_as_default=False)
        except (ValueError, TypeError):
            raise UsageError(
                f"--scheduler takes an address, such as tcp://10.0.0.5:8786; got {shown}. "
                "One with tls:// needs certificates in Dask's configuration."
            ) from None
        except Exception:
            raise DrivestyleError(
                f"No Dask scheduler answers at {shown}. Start one with `dask scheduler`, and give "
                'the address that it prints after "Scheduler at".'
            ) from None
        stack.callback(client.close)
        yield _Cluster(client, shown)


async def _greet(address: str) -> None:
    """A ``Client`` would wait for ever at a port that is open and silent, as a web server's is."""
    from distributed import Security, rpc

    connection_args = Security().get_connection_args("client")
    async with rpc(address, connection_args=connection_args) as peer:
        if (await asyncio.wait_for(peer.identity(), CONNECT_S))["type"] != "Scheduler":
            raise ConnectionError


class _Cluster:
    is_here = False

    def __init__(self, client: Any, shown: str) -> None:
        self._client, self._shown = client, shown
        self._executor = client.get_executor(pure=False)
        self._width, self._counted = self._threads(FIRST_WORKER_S), time.monotonic()
        self._refuse_other_dask()
        self._task, self._versions = _task(), pickle.dumps(versions())

    def width(self) -> int:
        if time.monotonic() > self._counted + 2:
            self._width, self._counted = self._threads(NEXT_WORKER_S), time.monotonic()
        return self._width

    def submit(self, call: bytes) -> Future[bytes]:
        with self._connected():
            return self._executor.submit(self._task, self._versions, call)

    def reply(self, future: Future[bytes]) -> bytes:
        from distributed import KilledWorker

        try:
            reply = future.result()
        except (KilledWorker, CancelledError, OSError):
            self._threads(NEXT_WORKER_S)
            raise WorkerLostError from None
        if isinstance(reply, str):
            raise DrivestyleError(f"A worker of {self._shown} {reply}. {SAME_VERSIONS}")
        if reply is None:
            raise WorkerLostError
        return reply

    def _threads(self, patience_s: float) -> int:
        deadline = time.monotonic() + patience_s
        while time.monotonic() < deadline:
            with self._connected():
                if threads := sum(self._client.nthreads().values()):
                    return threads
            time.sleep(0.2)
        raise DrivestyleError(
            f"The scheduler at {self._shown} has had no workers for {patience_s:g} s. "
            f"Start some with `dask worker {self._shown}`, and run again."
        )

    def _refuse_other_dask(self) -> None:
        """Tasks cannot even be unpacked by another Python or Dask."""
        with self._connected():
            found = self._client.get_versions()
        others = {f"The worker {name}": facts for name, facts in found["workers"].items()}
        for who, facts in {"The scheduler": found["scheduler"], **others}.items():
            for name in "python", "dask", "distributed":
                theirs, ours = (
                    ".".join(str(side["packages"][name]).split(".")[:2])
                    for side in (facts, found["client"])
                )
                if theirs != ours:
                    raise DrivestyleError(
                        f"{who} has {name} {theirs}, and this machine has {ours}. {SAME_VERSIONS}"
                    )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise DrivestyleError(
                f"The connection to the scheduler at {self._shown} is lost. Run again once it is "
                "back: `analyze` keeps what was done."
            ) from error


def _task() -> Callable[[bytes, bytes], object]:
    """A nested function is sent whole, so the scheduler itself needs no drivestyle."""

    def drivestyle(expected: bytes, call: bytes) -> object:
        try:
            from drivestyle.workers.dask import visit
        except ImportError as error:
            return f"cannot run this drivestyle ({error})"
        return visit(expected, call)

    return drivestyle


@cache
def versions() -> dict[str, str]:
    """All that must be alike for two machines to give the same results."""
    found = {name: version(name) for name in ("drivestyle", "numpy", "polars")}
    return found | {"drivestyle": f"{found['drivestyle']} (code {code_digest()[:8]})"}


def visit(expected: bytes, call: bytes) -> bytes | None:
    """The reply to a call, or None if its process died."""
    try:
        return _processes.run(pickle.dumps(partial(_checked, expected, call)))
    except WorkerLostError:
        return None


def _checked(expected: bytes, call: bytes) -> object:
    """Every call is checked, since workers may join at any time."""
    for name, wanted in pickle.loads(expected).items():
        if (found := versions().get(name)) != wanted:
            raise DrivestyleError(
                f"A worker has {name} {found}, and this machine has {wanted}. {SAME_VERSIONS}"
            )
    return pickle.loads(call)()
