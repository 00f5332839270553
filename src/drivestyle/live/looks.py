"""Looks at a trip's last minutes, and the verdicts that they give once they are judged."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from drivestyle.features.windows import WINDOW_S
from drivestyle.live.context import Context
from drivestyle.live.events import Sightings
from drivestyle.live.judging import Outcome
from drivestyle.live.trip_score import TripScore
from drivestyle.live.verdict import LiveEvent, Verdict

MIN_NUMBERS = 100
"""What a look takes of the memory apart from its samples."""


@dataclass(frozen=True)
class TripState:
    """Whose a trip is, and what its looks hand on to one another."""

    name: str
    driver: str | None
    vehicle: str | None
    sightings: Sightings = field(default_factory=Sightings)
    score: TripScore = field(default_factory=TripScore)

    def verdict(self, start_s: float, **found: Any) -> Verdict:
        """That of the window which starts at a time."""
        whose = self.name, self.driver, self.vehicle
        return Verdict(*whose, start_s, start_s + WINDOW_S, trip_score=self.score.score, **found)


class Look(NamedTuple):
    """The windows from ``start_s`` on that are due.

    First come those of the ``context``, and then so many ``unknown`` ones, which are given up with
    the ``note``. The speed is known up to ``known_s``. A ``final`` look ends its trip.
    """

    state: TripState
    start_s: float
    unknown: int
    note: str
    context: Context | None = None
    known_s: float = math.inf
    final: bool = False

    @property
    def numbers(self) -> int:
        """How much it holds while it waits."""
        if (context := self.context) is None:
            return MIN_NUMBERS
        whole = context.whole
        return MIN_NUMBERS + len(context) * (2 + len(whole.signals) + len(whole.others))


def verdicts_for(looks: Iterable[Look], outcomes: Iterable[Outcome]) -> Iterator[Verdict]:
    """The verdicts of some looks, given the outcome of each that has a context."""
    outcomes = iter(outcomes)
    for look in looks:
        yield from _judged(look, look.context, next(outcomes)) if look.context else _lines(look, [])


def _lines(look: Look, findings: list[dict[str, Any]]) -> list[Verdict]:
    findings = findings + [{"note": look.note}] * look.unknown
    return [
        look.state.verdict(look.start_s + at * WINDOW_S, **found)
        for at, found in enumerate(findings)
    ]


def _judged(look: Look, context: Context, outcome: Outcome) -> list[Verdict]:
    state = look.state
    state.score.update(outcome, context.offset_s)
    verdicts = _lines(look, outcome.findings)
    if not (verdicts or look.final):
        return []
    due_s = math.inf if look.final else verdicts[-1].end_s
    events = state.sightings.new(context, outcome.noise_mps, look.known_s, due_s)
    if events and not verdicts:
        end_s = max(round(context.offset_s + context.duration_s, 3), look.start_s)
        verdicts = [replace(state.verdict(look.start_s, note="the trip has ended"), end_s=end_s)]
    return _with_events(verdicts, events)


def _with_events(verdicts: list[Verdict], events: list[LiveEvent]) -> list[Verdict]:
    """Give each event to the first of the windows that does not end before it starts."""
    for event in events:
        at = next((at for at, v in enumerate(verdicts) if v.end_s > event.start_s), -1)
        verdicts[at] = replace(verdicts[at], events=(*verdicts[at].events, event))
    return verdicts
