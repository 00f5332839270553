"""Keeping a pool busy with tasks, and doing again those whose worker is lost."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass

from drivestyle.errors import LogError
from drivestyle.logs.batch import Outcome, outcomes
from drivestyle.logs.large.partition import in_parts, is_large
from drivestyle.logs.options import ReadOptions
from drivestyle.workers.local import Pool, WorkerLostError, answer
from drivestyle.workers.tasks import Packer, Task, carried, is_in_reach

BATCH_WEIGHT = 30_000_000
"""A fifth of a second or so: handing it over costs little, and so does losing it."""
MAX_UNSPLIT_WEIGHT = 250_000_000
MAX_BYTES_IN_FLIGHT = 250_000_000
ATTEMPTS = 3
DEADLY = (
    f"its worker process died {ATTEMPTS} times while reading it. It may be damaged, or need more "
    "memory than there is."
)


@dataclass
class _Submission:
    """Tasks on their way, as a ``future``, or back, with the outcomes ``found`` for each."""

    tasks: list[Task]
    future: Future[bytes] | None = None
    found: list[list[Outcome]] | None = None
    sent_bytes: int = 0
    attempt: int = 1


class Dispatcher:
    """One run of tasks on a pool. ``stack`` clears the scratch files if the run is cut short."""

    def __init__(self, pool: Pool, options: ReadOptions, stack: ExitStack) -> None:
        self._pool, self._options, self._stack = pool, options, stack
        self._packer = Packer(options, for_here=pool.is_here)
        self._submissions: list[_Submission] = []
        self._scratch: dict[int, ExitStack] = {}
        self._parts_left: dict[int, int] = {}

    def run(
        self, tasks: Sequence[Task], weights: Sequence[int]
    ) -> Iterator[tuple[int, list[Outcome], bool]]:
        """Yield a task's number, some of its outcomes, and whether those are its last."""
        for submission in self._launches(tasks, weights):
            self._submissions.append(submission)
            yield from self._landed()
            while self._is_full():
                yield from self._landed(waiting=True)
        while self._submissions:
            yield from self._landed(waiting=True)

    def _is_full(self) -> bool:
        sent_bytes = sum(submission.sent_bytes for submission in self._submissions)
        return len(self._submissions) >= 2 * self._pool.width() or sent_bytes > MAX_BYTES_IN_FLIGHT

    def _launches(self, tasks: Sequence[Task], weights: Sequence[int]) -> Iterator[_Submission]:
        """Batches shrink towards the end, so that the workers finish together."""
        left, held, batch = sum(weights), 0, list[Task]()
        for task, weight in zip(tasks, weights, strict=True):
            share, left = left / (2 * self._pool.width()), left - weight
            is_heavy = weight > min(share, MAX_UNSPLIT_WEIGHT) or not self._reaches(task)
            if weight and is_heavy and is_large(task.source):
                for part in self._parts(task):
                    ready = self._ready(part)
                    yield self._sent([ready]) if ready else self._done_here(part)
            elif weight and (ready := self._ready(task)):
                batch.append(ready)
                if (held := held + weight) >= min(share, BATCH_WEIGHT):
                    yield self._sent(batch)
                    held, batch = 0, []
            else:
                yield self._done_here(task)
        if batch:
            yield self._sent(batch)

    def _parts(self, task: Task) -> list[Task]:
        scratch = self._scratch[task.at] = self._stack.enter_context(ExitStack())
        parts = list(scratch.enter_context(in_parts(task.source, self._options)))
        self._parts_left[task.at] = len(parts)
        return [task._replace(source=part, is_part=True) for part in parts]

    def _reaches(self, task: Task) -> bool:
        return is_in_reach(task.source, from_here=self._pool.is_here)

    def _ready(self, task: Task) -> Task | None:
        source = task.source if self._reaches(task) else carried(task.source)
        return task._replace(source=source) if source else None

    def _sent(self, tasks: list[Task], attempt: int = 1) -> _Submission:
        call = self._packer.call(tasks)
        return _Submission(tasks, self._pool.submit(call), None, len(call), attempt)

    def _done_here(self, task: Task) -> _Submission:
        found = outcomes(task.source, task.work, self._options, task.is_part)
        return _Submission([task], found=[list(found)])

    def _landed(self, *, waiting: bool = False) -> Iterator[tuple[int, list[Outcome], bool]]:
        """Hand on all that is back, but for the parts that have overtaken another of their file."""
        if waiting:
            running = [submission.future for submission in self._submissions if submission.future]
            wait(running, timeout=1, return_when=FIRST_COMPLETED)
            self._pool.width()
        submissions = [new for old in self._submissions for new in self._settled(old)]
        self._submissions, behind = [], set()
        for submission in submissions:
            if submission.found is None or submission.tasks[0].at in behind:
                self._submissions.append(submission)
                behind.add(submission.tasks[0].at)
                continue
            for task, found in zip(submission.tasks, submission.found, strict=True):
                yield task.at, found, not task.is_part or self._is_last_part(task.at)

    def _is_last_part(self, at: int) -> bool:
        self._parts_left[at] -= 1
        if not self._parts_left[at]:
            self._scratch.pop(at).close()
        return not self._parts_left[at]

    def _settled(self, submission: _Submission) -> list[_Submission]:
        """What has become of a submission. One that is lost goes again, each task on its own."""
        if submission.future is None or not submission.future.done():
            return [submission]
        try:
            return [
                _Submission(submission.tasks, found=answer(self._pool.reply(submission.future)))
            ]
        except WorkerLostError:
            if submission.attempt < ATTEMPTS:
                return [self._sent([task], submission.attempt + 1) for task in submission.tasks]
            (task,) = submission.tasks
            return [_Submission([task], found=[[(task.source.name, LogError(DEADLY))]])]
