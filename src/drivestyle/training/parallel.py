"""Independent fits on several cores."""

import time
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from drivestyle.logs import Progress
from drivestyle.workers import cores

Result = TypeVar("Result")
MIN_PARALLEL_S = 10.0
"""A process takes 2 s and 200 MB to import the learners, so less work hardly repays any."""
TRIAL_SHARE = 0.2
"""So much of that is done here in any case, since the first call also loads what it needs."""


def in_parallel(
    calls: Sequence[Callable[[], Result]], progress: Progress | None = None, jobs: int | None = None
) -> list[Result]:
    """The results of the calls, in order. Each has one thread, so the cores change no result."""
    results = []
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1, max_nbytes=None):
        for result in _results(calls, jobs or cores()):
            results.append(result)
            if progress:
                progress(len(results), len(calls))
    return results


def _results(calls: Sequence[Callable[[], Result]], jobs: int) -> Iterator[Result]:
    """Make calls in this process, until they show that the others are worth sharing out."""
    spent: list[float] = []
    for done, call in enumerate(calls, start=1):
        began = time.process_time()
        yield call()
        spent.append(time.process_time() - began)
        left_s = median(spent) * (len(calls) - done)
        if min(left_s, sum(spent) / TRIAL_SHARE) >= MIN_PARALLEL_S and done < len(calls):
            yield from Parallel(jobs, return_as="generator")(delayed(c)() for c in calls[done:])
            return
