"""What is said of one window of a drive."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from drivestyle.features.phone import phone_only
from drivestyle.features.sensed import handled_windows
from drivestyle.style.judging import Judged
from drivestyle.style.model import STRANGE
from drivestyle.style.verdicts import STYLES, UNKNOWN
from drivestyle.trip import KMH, SetAside, Trip

GAP = "gap: speed readings are missing"


class LiveEvent(NamedTuple):
    """An event, as far as it had come when it was reported.

    ``peak`` is None if a tracker reported the event and gave none. An ``ongoing`` event had not
    ended, and is not reported again.
    """

    kind: str
    start_s: float
    end_s: float
    peak: float | None
    origin: str
    ongoing: bool


@dataclass(frozen=True)
class Verdict:
    """One window's style, and the events that have become certain since the window before.

    Attributes
    ----------
    trip, driver, vehicle : str
        ``driver`` and ``vehicle`` are None where the log does not say.
    start_s, end_s : float
        Seconds from the trip's first sample.
    speed_kmh : float or None
    style : str
        ``unknown`` where the data cannot tell.
    score : float or None
        From 0 (gentlest) to 100.
    trip_score : float or None
        The score of the whole trip so far, as ``analyze`` would give it.
    note : str or None
        Why the style is unknown, or a caveat.
    events : tuple of LiveEvent
    extras : mapping
        A model's probabilities and behaviours, named as in ``windows.parquet``.
    """

    trip: str
    driver: str | None
    vehicle: str | None
    start_s: float
    end_s: float
    speed_kmh: float | None = None
    style: str = UNKNOWN
    score: float | None = None
    trip_score: float | None = None
    note: str | None = None
    events: tuple[LiveEvent, ...] = ()
    extras: Mapping[str, float | str | None] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """The verdict as plain data, with the extras beside the other keys."""
        own = {key: value for key, value in vars(self).items() if key != "extras"}
        return {**own, "events": [event._asdict() for event in self.events], **self.extras}

    def as_json(self) -> str:
        """The verdict as one line of strict JSON."""
        return json.dumps(self.as_dict(), allow_nan=False)


def rounded(value: float, digits: int) -> float | None:
    """A number for JSON, which has no NaN."""
    return round(float(value), digits) if math.isfinite(value) else None


def findings(trip: Trip, judged: Judged, at: int) -> dict[str, Any]:
    """The fields of a verdict that one window of a judged trip gives."""
    windows, judgement = judged.windows, judged.judgement
    speed = rounded(windows.mean_speed_mps[at] / KMH, 1)
    code = judged.styles[at]
    extras: dict[str, float | str | None] = {}
    if not judged.cause:
        columns = {f"p_{style}": p for style, p in judgement.probabilities.items()}
        for name, column in {**columns, **judgement.extras}.items():
            numeric = np.issubdtype(column.dtype, np.number)
            extras[name] = rounded(column[at], 3) if numeric else str(column[at])
    if code < 0:
        return {"speed_kmh": speed, "note": _why_not(trip, judged, at), "extras": extras}
    return {
        "speed_kmh": speed,
        "style": (tuple(judgement.probabilities) or STYLES)[code],
        "score": rounded(judgement.score[at], 1),
        "note": judgement.note,
        "extras": extras,
    }


def _why_not(trip: Trip, judged: Judged, at: int) -> str:
    windows, general = judged.windows, judged.cause or judged.judgement.note
    if judged.shown[at]:
        return f"not judged: {STRANGE}"
    if phone_only(trip):
        if handled_windows(trip, len(windows))[at]:
            return f"set aside: {SetAside.HANDLING.value}"
        caveat = None if judged.built_in else judged.judgement.note
        return judged.cause or caveat or "standing or cruising: the phone feels no manoeuvre"
    if not windows.complete[at]:
        return GAP
    if not windows.moving[at]:
        return "standing"
    if general:
        return general
    if judged.built_in and judged.built_in.measures.walking[at]:
        return f"set aside: {SetAside.WALK.value}"
    return "too coarsely sampled" if windows.coarse[at] else "too noisy: the speed jitters here"
