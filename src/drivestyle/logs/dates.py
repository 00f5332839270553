"""Days in any spelling, with the order of day and month settled from the whole column."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cache

import numpy as np

from drivestyle.logs.vocabulary import TABLE, entries, plain
from drivestyle.trip import Floats

DAY_S = 86_400
ORDERS = ("dmy", "mdy", "ymd")


def midnights(days: Sequence[str], time_of_day_s: Floats) -> tuple[Floats, bool]:
    """Seconds from 1970 to each of a column's days, in row order, and whether that is certain.

    Of the orders that read the most days, the one that spans the fewest is taken. That is certain
    if the log runs on through midnight under it, or if three or more days agree on it.
    """
    readings = []
    for order in ORDERS:
        known = {text: midnight(text, order) for text in set(days)}
        readings.append(np.array([known[text] for text in days]))
    most = max(np.isfinite(reading).sum() for reading in readings)
    if not most:
        return readings[0], False
    fitting = [reading for reading in readings if np.isfinite(reading).sum() == most]
    best = min(fitting, key=_span)
    rivals = [other for other in fitting if not np.array_equal(other, best, equal_nan=True)]
    if any(_span(rival) == _span(best) for rival in rivals):
        return best, False
    through_midnight = (np.diff(best) == DAY_S) & (np.diff(best + time_of_day_s) <= 3600)
    return best, bool(not rivals or through_midnight.any() or len(set(days)) > 2)


def _span(seconds: Floats) -> float:
    return float(np.nanmax(seconds) - np.nanmin(seconds))


def midnight(text: str, order: str) -> float:
    """Seconds from 1970 to a day, or NaN. ``order`` counts only if the spelling is unclear."""
    digits = re.findall(r"\d+", text[:100])
    month = _month(text[:100])
    if marked := re.search(r"(\d+)\s*[月월]", text[:100]):
        month = int(marked[1])
        digits.remove(marked[1])
    if len(digits) == 1 and len(digits[0]) == 8:
        digits = [digits[0][:4], digits[0][4:6], digits[0][6:]]
    if len(digits) == 2 and month:
        digits.insert(1, str(month))
        order = "dmy"
    if len(digits) != 3:
        return np.nan
    if len(digits[0]) == 4:
        order = "ymd"
    elif "." in text or (order == "ymd" and ("/" in text or len(digits[2]) == 4)):
        order = "dmy"
    part = {letter: int(number) for letter, number in zip(order, digits, strict=True)}
    year = part["y"] + (0 if part["y"] > 99 else 2000 if part["y"] < 80 else 1900)
    try:
        return float((date(year, part["m"], part["d"]) - date(1970, 1, 1)).days * DAY_S)
    except (ValueError, OverflowError):
        return np.nan


@cache
def _month_names() -> list[tuple[str, int]]:
    names = [(plain(n), m) for m, text in enumerate(TABLE["months"], 1) for n in entries(text)]
    return sorted(names, key=lambda entry: -len(entry[0]))


def _month(text: str) -> int | None:
    """The last word that is a month's name: a weekday such as "mar." comes before it."""
    for word in map(plain, re.findall(r"[^\W\d_]{3,}", text)[::-1]):
        for name, month in _month_names():
            if word.startswith(name):
                return month
    return None
