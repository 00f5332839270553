"""Looks that wait, so that many are judged together, and on other cores if there are any."""

import pickle
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from drivestyle.errors import DrivestyleError
from drivestyle.live.judging import Outcome, judge_contexts
from drivestyle.live.looks import Look, verdicts_for
from drivestyle.live.verdict import Verdict
from drivestyle.style.model import StyleModel
from drivestyle.workers.local import Pool, WorkerLostError, answer

BATCH_NUMBERS = 300_000
"""Looks are judged once their contexts hold so many. That is 120 looks at a speed alone."""
BATCHES_A_WORKER = 2


class _Batch(NamedTuple):
    looks: list[Look]
    outcomes: list[Outcome] | Future[bytes]


class Backlog:
    """Takes looks, and gives their verdicts in the same order. A ``pool`` may share the work."""

    def __init__(self, model: StyleModel | None) -> None:
        self.pool: Pool | None = None
        self._model = model
        self._looks: list[Look] = []
        self._numbers = 0
        self._batches: deque[_Batch] = deque()
        self._greetings: list[Future[bytes]] = []

    def add(self, looks: list[Look]) -> Iterator[Verdict]:
        """Take some looks, and give the verdicts that are ready."""
        for look in looks:
            self._looks.append(look)
            self._numbers += look.numbers
        if self._numbers < BATCH_NUMBERS:
            return
        self._start(self._free_pool())
        most = (BATCHES_A_WORKER + 1) * (len(self._greetings) + 1)
        while self._batches and (len(self._batches) > most or not _is_out(self._batches[0])):
            yield from self._finish()

    def drain(self) -> Iterator[Verdict]:
        """Give the verdicts of all the looks so far."""
        if self._looks:
            self._start(None)
        while self._batches:
            yield from self._finish()

    def _free_pool(self) -> Pool | None:
        """Workers start at the first full batch. Nothing waits for them until they have."""
        if self.pool and not self._greetings:
            greeting = self._call([])
            self._greetings = [self.pool.submit(greeting) for _ in range(self.pool.width())]
        ready = sum(reply.done() and not reply.exception() for reply in self._greetings)
        return self.pool if sum(map(_is_out, self._batches)) < BATCHES_A_WORKER * ready else None

    def _start(self, pool: Pool | None) -> None:
        looks, self._looks, self._numbers = self._looks, [], 0
        outcomes = pool.submit(self._call(looks)) if pool else self._work(looks)()
        self._batches.append(_Batch(looks, outcomes))

    def _finish(self) -> Iterator[Verdict]:
        looks, outcomes = self._batches.popleft()
        if isinstance(outcomes, Future):
            with suppress(WorkerLostError, DrivestyleError):
                return verdicts_for(looks, answer(outcomes.result()))
            outcomes = self._work(looks)()
        return verdicts_for(looks, outcomes)

    def _work(self, looks: list[Look]) -> partial[list[Outcome]]:
        contexts = [look.context for look in looks if look.context]
        return partial(judge_contexts, contexts, self._model)

    def _call(self, looks: list[Look]) -> bytes:
        return pickle.dumps(self._work(looks), pickle.HIGHEST_PROTOCOL)


def _is_out(batch: _Batch) -> bool:
    return isinstance(batch.outcomes, Future) and not batch.outcomes.done()
