"""What happens on a worker of a cluster.

A Dask thread hands each call to a process of its own. So threads do not wait for one interpreter
lock, and a log that crashes its reader does not take the worker with it.
"""

import hashlib
import pickle
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from drivestyle.errors import DrivestyleError
from drivestyle.logs.processes import Processes, WorkerLostError

SAME_VERSIONS = "Install the same versions on every machine, and restart the workers."
PACKAGE = Path(__file__).parents[1]

_processes = Processes()


@cache
def versions() -> dict[str, str]:
    """All that must be alike for two machines to give the same results."""
    code = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.*"), key=Path.as_posix):
        if path.suffix in (".py", ".json"):
            code.update(path.read_bytes().replace(b"\r\n", b"\n"))
    found = {name: version(name) for name in ("drivestyle", "numpy", "polars")}
    return found | {"drivestyle": f"{found['drivestyle']} (code {code.hexdigest()[:8]})"}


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
