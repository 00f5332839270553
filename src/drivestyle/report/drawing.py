"""Where things go in the small charts of a driver's page. The template turns it into SVG."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from drivestyle.report.highlights import Row
from drivestyle.report.sketch import Sketch

LEFT, RIGHT = 30, 330
"""The edges of every plot, in a picture 340 wide."""
MAX_POINTS = 180


class Axis(NamedTuple):
    """Values from ``low`` to ``high``, drawn from ``start`` to ``end``."""

    low: float
    high: float
    start: float = LEFT
    end: float = RIGHT

    def at(self, value: Any) -> Any:
        """Where a value, or each of an array, is drawn."""
        return self.start + (value - self.low) * (self.end - self.start) / (self.high - self.low)

    def ticks(self, step: int) -> list[tuple[int, int]]:
        """The place and value of each multiple of a step."""
        values = range(math.ceil(self.low / step) * step, int(self.high) + 1, step)
        return [(round(self.at(value)), value) for value in values]


def trend(weeks: Sequence[Row], fleet: Mapping[date, float]) -> Row:
    """Weekly scores with their intervals, beside the fleet's in the same weeks."""
    days = [week["week"].toordinal() for week in weeks]
    theirs = [fleet.get(week["week"], math.nan) for week in weeks]
    values = [week[end] for week in weeks for end in ("score_low", "score_high")]
    values += [score for score in theirs if score == score]
    x = Axis(days[0] - 3, days[-1] + 3)
    y = Axis(min(values) // 10 * 10, min(max(values) // 10 * 10 + 10, 110), 110, 8)
    xs = [x.at(day) for day in days]
    ys = [y.at(week["score"]) for week in weeks]
    labelled = [len(weeks) - 1]
    for at in reversed(range(len(weeks))):
        if xs[labelled[-1]] - xs[at] > 48:
            labelled.append(at)
    return {
        "line": _line(xs, ys),
        "dots": "".join(f"M{a:.0f} {b:.0f}h0" for a, b in zip(xs, ys, strict=True)),
        "ranges": "".join(
            f"M{a:.0f} {y.at(week['score_low']):.0f}V{y.at(week['score_high']):.0f}"
            for a, week in zip(xs, weeks, strict=True)
        ),
        "fleet": _line(xs, [y.at(score) for score in theirs]),
        "x_ticks": [(min(round(xs[at]), RIGHT - 10), weeks[at]["week"]) for at in labelled],
        "y_ticks": y.ticks(10 if y.high - y.low <= 50 else 20),
    }


def trace(
    sketch: Sketch, start_s: float, end_s: float, reach_s: float, unit_km: float
) -> Row | None:
    """The speed from ``reach_s`` before a moment to as long after it. None if none was logged."""
    first = max(0, int((start_s - reach_s) / sketch.step_s))
    speeds = sketch.speeds(slice(first, int((end_s + reach_s) / sketch.step_s) + 1)) / unit_km
    if np.count_nonzero(np.isfinite(speeds)) < 2:
        return None
    seconds = (first + np.arange(len(speeds))) * sketch.step_s - start_s
    every = math.ceil(len(speeds) / MAX_POINTS)
    step_kmh = 20 if (top := float(np.fmax.reduce(speeds))) < 80 else 50
    x = Axis(-reach_s, end_s - start_s + reach_s)
    y = Axis(0, max(top // step_kmh + 1, 1) * step_kmh, 80, 16)
    step_s = next(
        (s for s in (5, 10, 15, 30, 60, 120, 300, 900) if (x.high - x.low) / s <= 6), 3600
    )
    return {
        "line": _line(x.at(seconds[::every]).tolist(), y.at(speeds[::every]).tolist()),
        "from": round(x.at(0)),
        "width": max(3, round(x.at(end_s - start_s) - x.at(0))),
        "x_ticks": [(min(at, RIGHT - 6), value) for at, value in x.ticks(step_s)],
        "y_ticks": y.ticks(step_kmh),
    }


def _line(xs: Sequence[float], ys: Sequence[float]) -> str:
    """A path that lifts the pen at each NaN."""
    parts, pen = [], "M"
    for x, y in zip(xs, ys, strict=True):
        if y == y:
            parts.append(f"{pen}{x:.0f} {y:.1f}")
        pen = " " if y == y else "M"
    return "".join(parts)
