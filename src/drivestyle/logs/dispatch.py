"""Keeping a pool busy with errands, and doing again those whose worker is lost."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass

from drivestyle.errors import LogError
from drivestyle.logs.errands import Errand, Outcome, Packer, carried, is_in_reach, outcomes
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.parts import in_parts, is_large
from drivestyle.logs.pools import Pool
from drivestyle.logs.processes import WorkerLostError, answer

BATCH_WEIGHT = 6_000_000
"""A fifth of a second or so: handing it over costs little, and so does losing it."""
MOST_UNSPLIT_WEIGHT = 250_000_000
MOST_BYTES_IN_FLIGHT = 250_000_000
ATTEMPTS = 3
DEADLY = (
    f"its worker process died {ATTEMPTS} times while reading it. It may be damaged, or need more "
    "memory than there is."
)


@dataclass
class _Flight:
    """Errands on their way, as a ``future``, or back, with the outcomes ``found`` for each."""

    errands: list[Errand]
    future: Future[bytes] | None = None
    found: list[list[Outcome]] | None = None
    sent_bytes: int = 0
    attempt: int = 1


class Dispatcher:
    """One run of errands on a pool. ``stack`` clears the scratch files if the run is cut short."""

    def __init__(self, pool: Pool, options: ReadOptions, stack: ExitStack) -> None:
        self._pool, self._options, self._stack = pool, options, stack
        self._packer = Packer(options, for_here=pool.is_here)
        self._flights: list[_Flight] = []
        self._scratch: dict[int, ExitStack] = {}
        self._parts_left: dict[int, int] = {}

    def run(
        self, errands: Sequence[Errand], weights: Sequence[int]
    ) -> Iterator[tuple[int, list[Outcome], bool]]:
        """Yield a task's number, some of its outcomes, and whether those are its last."""
        for flight in self._launches(errands, weights):
            self._flights.append(flight)
            yield from self._landed()
            while self._is_full():
                yield from self._landed(waiting=True)
        while self._flights:
            yield from self._landed(waiting=True)

    def _is_full(self) -> bool:
        sent_bytes = sum(flight.sent_bytes for flight in self._flights)
        return len(self._flights) >= 2 * self._pool.width() or sent_bytes > MOST_BYTES_IN_FLIGHT

    def _launches(self, errands: Sequence[Errand], weights: Sequence[int]) -> Iterator[_Flight]:
        """Batches shrink towards the end, so that the workers finish together."""
        left, held, batch = sum(weights), 0, list[Errand]()
        for errand, weight in zip(errands, weights, strict=True):
            share, left = left / (2 * self._pool.width()), left - weight
            is_heavy = weight > min(share, MOST_UNSPLIT_WEIGHT) or not self._reaches(errand)
            if weight and is_heavy and is_large(errand.source):
                for part in self._parts(errand):
                    ready = self._ready(part)
                    yield self._sent([ready]) if ready else self._done_here(part)
            elif weight and (ready := self._ready(errand)):
                batch.append(ready)
                if (held := held + weight) >= min(share, BATCH_WEIGHT):
                    yield self._sent(batch)
                    held, batch = 0, []
            else:
                yield self._done_here(errand)
        if batch:
            yield self._sent(batch)

    def _parts(self, errand: Errand) -> list[Errand]:
        scratch = self._scratch[errand.at] = self._stack.enter_context(ExitStack())
        parts = list(scratch.enter_context(in_parts(errand.source, self._options)))
        self._parts_left[errand.at] = len(parts)
        return [errand._replace(source=part, is_part=True) for part in parts]

    def _reaches(self, errand: Errand) -> bool:
        return is_in_reach(errand.source, from_here=self._pool.is_here)

    def _ready(self, errand: Errand) -> Errand | None:
        source = errand.source if self._reaches(errand) else carried(errand.source)
        return errand._replace(source=source) if source else None

    def _sent(self, errands: list[Errand], attempt: int = 1) -> _Flight:
        call = self._packer.call(errands)
        return _Flight(errands, self._pool.submit(call), None, len(call), attempt)

    def _done_here(self, errand: Errand) -> _Flight:
        found = outcomes(errand.source, errand.work, self._options, errand.is_part)
        return _Flight([errand], found=[list(found)])

    def _landed(self, *, waiting: bool = False) -> Iterator[tuple[int, list[Outcome], bool]]:
        """Hand on all that is back, but for the parts that have overtaken another of their file."""
        if waiting:
            running = [flight.future for flight in self._flights if flight.future]
            wait(running, timeout=1, return_when=FIRST_COMPLETED)
            self._pool.width()
        flights = [new for old in self._flights for new in self._settled(old)]
        self._flights, behind = [], set()
        for flight in flights:
            if flight.found is None or flight.errands[0].at in behind:
                self._flights.append(flight)
                behind.add(flight.errands[0].at)
                continue
            for errand, found in zip(flight.errands, flight.found, strict=True):
                yield errand.at, found, not errand.is_part or self._is_last_part(errand.at)

    def _is_last_part(self, at: int) -> bool:
        self._parts_left[at] -= 1
        if not self._parts_left[at]:
            self._scratch.pop(at).close()
        return not self._parts_left[at]

    def _settled(self, flight: _Flight) -> list[_Flight]:
        """What has become of a flight. One that is lost goes again, each errand on its own."""
        if flight.future is None or not flight.future.done():
            return [flight]
        try:
            return [_Flight(flight.errands, found=answer(self._pool.reply(flight.future)))]
        except WorkerLostError:
            if flight.attempt < ATTEMPTS:
                return [self._sent([errand], flight.attempt + 1) for errand in flight.errands]
            (errand,) = flight.errands
            return [_Flight([errand], found=[[(errand.source.name, LogError(DEADLY))]])]
