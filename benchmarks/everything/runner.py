"""Runs the sides of a case in new processes, and measures their time and memory."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.machinery import PathFinder
from itertools import groupby
from pathlib import Path
from statistics import median

import psutil

from benchmarks.everything.case import LARGE, SIZES, SMALL, Call, Visit

_ONE_THREAD = {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
_ONE_THREAD["POLARS_MAX_THREADS"] = "1"
_SAMPLE_S = 0.03
_MOST_RUNS, _ENOUGH_S, _ONCE_ONLY_S = 3, 3, 20


@dataclass
class Figures:
    """A side's seconds, and its peak memory on the large input. What did not end is left out.

    ``cold`` is a new process with an empty Numba cache on the small input, ``start`` is the same
    with the cache filled, and ``warm`` has the best time at each size.
    """

    name: str
    cold: float | None = None
    start: float | None = None
    warm: dict[str, float] = field(default_factory=dict)
    peak_mb: float | None = None
    fault: str = ""

    @property
    def failed(self):
        return self.fault == "failed"


@dataclass
class Finished:
    seconds: float
    peak_mb: float
    output: str
    fault: str


class Runner:
    """Measures each side once, however many cases it stands in."""

    def __init__(self, scratch, peers=None, timeout=300, sizes=SIZES):
        self.scratch, self.timeout, self.sizes = scratch, timeout, sizes
        self.peers = [str(peers.resolve())] if peers else []

    def races(self, cases, jobs=1):
        """Yield each case with the figures of ours and of its rival.

        Calls use one thread each, so ``jobs`` of them run at once. Others have the machine.
        """
        for is_call, alike in groupby(cases, lambda case: isinstance(case.ours, Call)):
            pairs = [(case, (case.ours, self._rival(case))) for case in alike]
            pool = ThreadPoolExecutor(jobs if is_call else 1)
            try:
                sides = dict.fromkeys(side for _, both in pairs for side in both)
                figures = {side: pool.submit(self.measure, side) for side in sides}
                for case, both in pairs:
                    yield case, [figures[side].result() for side in both]
            finally:
                pool.shutdown(cancel_futures=True)

    def _rival(self, case):
        path = [*self.peers, *sys.path]
        installed = (r for r in case.rivals if not r.needs or PathFinder.find_spec(r.needs, path))
        return next(installed, None)

    def measure(self, side):
        if side is None:
            return Figures("–")
        side = replace(side, sizes=tuple(size for size in side.sizes if size in self.sizes))
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (cache := folder / "cache").mkdir()
        environment = os.environ | dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(cache))
        if side.needs:
            path = [*self.peers, str(Path(__file__).parents[2])]
            environment["PYTHONPATH"] = os.pathsep.join(path)
        if isinstance(side, Call):
            return self._call(side, environment | _ONE_THREAD, folder)
        return (self._visit if isinstance(side, Visit) else self._command)(side, environment)

    def _visit(self, side, environment):
        found = Figures(side.name)
        for size in side.sizes:
            browser = [sys.executable, "-m", "benchmarks.everything.browser"]
            done = run([*browser, *side.arguments(size)], environment, self.timeout)
            if done.fault:
                return replace(found, fault=done.fault)
            first, *later = json.loads(done.output)
            found.cold, found.warm[size] = found.cold or first, median(later)
        return found

    def _command(self, side, environment):
        first = run(side.arguments(side.sizes[0]), environment, self.timeout)
        if first.fault:
            return Figures(side.name, fault=first.fault)
        found = Figures(side.name, cold=first.seconds)
        for size in side.sizes[first.seconds > _ONCE_ONLY_S :]:
            runs = []
            while len(runs) < _MOST_RUNS and sum(runs) < _ENOUGH_S:
                last = run(side.arguments(size), environment, self.timeout)
                if last.fault:
                    found.fault = last.fault
                    return found
                runs.append(last.seconds)
            found.warm[size] = min(runs)
            found.start = found.warm.get(SMALL)
        found.peak_mb = last.peak_mb if LARGE in found.warm else None
        return found

    def _call(self, side, environment, folder):
        worker = [sys.executable, "-P", Path(__file__).with_name("_worker.py")]
        for size in side.sizes:
            (folder / size).write_bytes(pickle.dumps(side.variables(size)))

        def work(sizes):
            files = [folder / size for size in sizes]
            done = run([*worker, side.setup, side.statement, *files], environment, self.timeout)
            return done, dict(zip(sizes, map(json.loads, done.output.splitlines()), strict=False))

        done, cold = work([SMALL] if side.compiles else side.sizes)
        if SMALL not in cold:
            return Figures(side.name, fault=done.fault)
        done, warm = work(side.sizes) if side.compiles else (done, cold)
        return Figures(
            side.name,
            cold[SMALL][0],
            warm[SMALL][0] if warm else None,
            {size: best for size, (_, best) in warm.items()},
            done.peak_mb if LARGE in warm else None,
            done.fault,
        )


def run(arguments, environment, timeout):
    """Run a command line to its end, or end it and its children after ``timeout`` seconds."""
    began = time.perf_counter()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    child = psutil.Popen(list(map(str, arguments)), env=environment, text=True, **pipes)
    with ThreadPoolExecutor(1) as watcher:
        watched = watcher.submit(_watch, child, began + timeout)
        output, errors = child.communicate()
        seconds = time.perf_counter() - began
    fault = "" if not child.returncode else f"over {timeout:g} s" if seconds > timeout else "failed"
    if fault == "failed":
        print(*arguments, "failed:", errors, sep="\n", file=sys.stderr)
    return Finished(seconds, watched.result() / 1e6, output, fault)


def _watch(child, deadline):
    """Return the most bytes that the process and its descendants were seen to hold together."""
    peak = 0
    while child.returncode is None:
        with suppress(psutil.NoSuchProcess):
            tree = [child, *child.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in tree))
            for process in tree if time.perf_counter() > deadline else ():
                process.kill()
        time.sleep(_SAMPLE_S)
    return peak
