"""A trip's score so far, although only its last minutes are kept."""

from collections.abc import Mapping
from typing import Any

from drivestyle.features.windows import WINDOW_S
from drivestyle.live.judging import Outcome, Terms
from drivestyle.live.verdict import rounded
from drivestyle.style.judging import overall_score


class TripScore:
    """Keeps the weighted sums over windows of which a trip's score is a function.

    Every look judges the context's windows again. A window's terms are final once it lies in the
    older half of a full context, where it has been judged with driving on both sides of it.
    """

    def __init__(self) -> None:
        self.score: float | None = None
        self._final: Mapping[str, Any] = {}
        self._open: Terms | None = None
        self._first = 0
        self._has_style = self._stand_in = False

    def update(self, outcome: Outcome, offset_s: float) -> None:
        """Take the latest judgement of the context, which begins so far into the trip."""
        offset = round(offset_s / WINDOW_S)
        self._has_style = outcome.has_style or (self._has_style and offset > 0)
        if terms := outcome.terms:
            self._stand_in = outcome.stand_in
            first = max(self._first, offset and offset + terms.values.shape[-1] // 2)
            self._final = self._sums(first - self._first)
            self._open, self._first = Terms(terms.names, terms.values[..., first - offset :]), first
        self.score = None
        if self._has_style:
            self.score = rounded(overall_score(self._sums(None), stand_in=self._stand_in), 1)

    def _sums(self, count: int | None) -> Mapping[str, Any]:
        """The final sums, with so many of the open windows."""
        sums = dict(self._final)
        if self._open:
            more = self._open.values[..., :count].sum(axis=-1).tolist()
            for name, (total, weight) in zip(self._open.names, more, strict=True):
                before = sums.get(name, (0, 0))
                sums[name] = before[0] + total, before[1] + weight
        return sums
