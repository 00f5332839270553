"""A fleet on disk, and real servers on loopback."""

import json
import logging
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest

from drivestyle import analyze
from tests.cluster.helpers import PRIVATE, until
from tests.drives import drive

# Makes a worker on this machine as blind to the client's files as one on another. The
# scheduler, and a worker named "bare", have no drivestyle.
BLINDFOLD = f"""
import sys

if "scheduler" in sys.orig_argv or "bare" in sys.orig_argv:
    sys.modules["drivestyle"] = None

def refuse(event, arguments):
    if event in ("open", "os.listdir") and {PRIVATE!r} in str(arguments[0]):
        raise FileNotFoundError(2, "No such file or directory")

sys.addaudithook(refuse)
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
KEY, SECRET = "testing-key", "testing-secret"


@pytest.fixture(scope="package")
def logs(tmp_path_factory):
    """Sixty trips by four drivers, and a file that is no log."""
    folder = tmp_path_factory.mktemp(PRIVATE)
    for number in range(60):
        (own := folder / f"d{number % 4}").mkdir(exist_ok=True)
        start = f"2026-03-{number // 4 + 1:02}T08:00:00"
        drive(0.6 + number % 4, start, 400, seed=number).write_csv(own / f"{number:02}.csv")
    (folder / "d0" / "photo.jpg").write_bytes(b"\xff\xd8\xff")
    return folder


@pytest.fixture(scope="package")
def expected(logs):
    return analyze(logs, jobs=1)


@pytest.fixture(scope="package")
def s3_server(tmp_path_factory):
    """The environment in which ``s3://`` means a moto server, and nothing else is asked."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache")),
        }.items():
            patch.setenv(name, value)
        yield
    server.stop()


@pytest.fixture
def bucket(s3_server):
    """The address of a new, empty bucket."""
    import fsspec

    fsspec.filesystem("s3").mkdir(name := f"fleet-{uuid4().hex[:8]}")
    return f"s3://{name}"


@pytest.fixture
def closed_port():
    """A port that is ours, and that nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Cluster:
    """``dask scheduler``, and ``dask worker`` on demand."""

    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        (folder / "sitecustomize.py").write_text(BLINDFOLD)
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, *options):
        from distributed import Client

        with Client(self.address, set_as_default=False) as client:
            before = client.nthreads().keys()
            worker = self._start("worker", self.address, "--no-nanny", "--nthreads", "1", *options)
            until(lambda: client.nthreads().keys() - before)
        return worker

    def _start(self, *arguments):
        paths = [self._folder, Path(__file__).parents[2], os.environ.get("PYTHONPATH", "")]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *LOOPBACK],
            cwd=self._folder,
            env=os.environ
            | {
                "PYTHONPATH": os.pathsep.join(map(str, paths)),
                "DASK_TEMPORARY_DIRECTORY": str(self._folder),
            },
            stderr=subprocess.DEVNULL,
        )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@contextmanager
def _cluster(folder):
    with ExitStack() as stack:
        yield Cluster(folder, stack)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3_server):
    """A scheduler with one worker."""
    with _cluster(tmp_path_factory.mktemp("dask")) as started:
        started.add_worker()
        yield started


@pytest.fixture
def empty_cluster(tmp_path):
    with _cluster(tmp_path) as started:
        yield started
