"""Independent fits on several cores."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from drivestyle.logs import Progress
from drivestyle.workers import cores

Result = TypeVar("Result")
MIN_PARALLEL_S = 4.0
"""A process takes about two seconds to import the learners, so less work does not repay any."""


def in_parallel(
    calls: Sequence[Callable[[], Result]], progress: Progress | None = None
) -> list[Result]:
    """The results of the calls, in order. Each has one thread, so the cores change no result."""
    results = []
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
        for result in _results(calls):
            results.append(result)
            if progress:
                progress(len(results), len(calls))
    return results


def _results(calls: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Make calls in this process, until they show that the others are worth sharing out."""
    began = time.perf_counter()
    for done, call in enumerate(calls, start=1):
        yield call()
        if (time.perf_counter() - began) / done * (len(calls) - done) > MIN_PARALLEL_S:
            yield from Parallel(cores(), return_as="generator")(delayed(c)() for c in calls[done:])
            return
