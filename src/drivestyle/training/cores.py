"""Sharing independent fits between this process and helpers on the other cores."""

import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from threadpoolctl import threadpool_limits

from drivestyle.logs import Progress
from drivestyle.logs.processes import Processes, answer
from drivestyle.logs.workers import cores

Result = TypeVar("Result")
SECONDS_FOR_HELPERS = 3.0
"""A helper takes about two seconds to import the learners, so less work does not repay one."""


def share_out(
    calls: Sequence[Callable[[], Result]], progress: Progress | None = None
) -> list[Result]:
    """The results of picklable calls, in order. Helpers join in if enough work is left."""
    results, began = [], time.perf_counter()
    helpers = cores() - 1
    with threadpool_limits(1):
        for done, call in enumerate(calls, start=1):
            results.append(call())
            if progress:
                progress(done, len(calls))
            left_s = (time.perf_counter() - began) / done * (len(calls) - done)
            if helpers and left_s > SECONDS_FOR_HELPERS:
                return results + _with_helpers(calls, done, helpers, progress)
    return results


def _with_helpers(
    calls: Sequence[Callable[[], Result]], first: int, helpers: int, progress: Progress | None
) -> list[Result]:
    """Helpers work from the last call back. This process never waits: it redoes what they lack."""
    with closing(Processes()) as processes, ThreadPoolExecutor(helpers) as threads:

        def elsewhere(call: Callable[[], Result]) -> Result:
            return answer(processes.run(pickle.dumps(call)))

        try:
            futures = [threads.submit(elsewhere, call) for call in reversed(calls[first:])][::-1]
            results = []
            for call, future in zip(calls[first:], futures, strict=True):
                lacking = future.cancel() or not future.done() or future.exception()
                results.append(call() if lacking else future.result())
                if progress:
                    progress(first + sum(one.done() for one in futures), len(calls))
            return results
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            processes.kill()
