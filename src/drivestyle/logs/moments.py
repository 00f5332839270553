"""Days and times as people type them into a sheet, where each cell may be spelt its own way."""

import math
import re
from collections.abc import Collection
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from drivestyle.logs.dates import DAY_S, ORDERS, midnight
from drivestyle.logs.stamps import COMPACT, HALF, read_hour

SHEET_DAY_ZERO = date(1899, 12, 30)
WITH_COLONS = re.compile(r"([^:]*\d):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?![\d:])(.*)")
WITHOUT_COLONS = re.compile(
    r"(?i)(.*\d{4}.*[\sT]|.*[/.-]\d\d\s+)?(\d\d?)(?:[.h]?([0-5]\d))?\s*(?:h|hrs|uhr)?\s*([ap]\.?m\.?)?"
)
WORDS = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}


class Moment(NamedTuple):
    """What a cell states of a day (as spelt), a time of day and an offset from UTC."""

    day: str | None = None
    time_s: float | None = None
    offset_s: int | None = None


def read_moment(text: str) -> Moment | None:
    """A day, a time of day or both; None if the text is neither.

    >>> read_moment("3 March 2026 2.30pm")
    Moment(day='3 March 2026', time_s=52200, offset_s=None)
    """
    if len(text) > 80:
        return None
    if found := WITH_COLONS.fullmatch(text):
        day, hour_s, offset_s = _hour(f"{found[1]}|{found[4]}")
        if not hour_s <= DAY_S or (day and not day_readings(day)):
            return None
        return Moment(day or None, hour_s + int(found[2]) * 60 + int(found[3] or 0), offset_s)
    if re.fullmatch(r"([3-6]\d{4}([.,]\d+)?|0[.,](5|[1-9]\d{2,}|[6-9]\d|25|0\d{2,}))", text):
        return _from_number(text)
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return _from_number(str(int(text[:10]) / DAY_S + 25_569))._replace(offset_s=0)
    if day_readings(text):
        return Moment(text)
    if found := WITHOUT_COLONS.fullmatch(text):
        return read_moment(f"{found[1] or ''}{found[2]}:{found[3] or '00'} {found[4] or ''}")
    if found := re.match(COMPACT, text):
        return read_moment(f"{found[1]} {found[2]}:{found[3]}:{found[4]}")
    return read_moment(WORDS[text.lower()]) if text.lower() in WORDS else None


_hour = lru_cache(maxsize=4096)(read_hour)


def _from_number(text: str) -> Moment:
    """A spreadsheet counts days, and a time of day is a fraction of one."""
    days, seconds = divmod(round(float(text.replace(",", ".")) * DAY_S), DAY_S)
    day = str(SHEET_DAY_ZERO + timedelta(days)) if days else None
    return Moment(day, None if text.isdigit() else seconds)


@lru_cache(maxsize=4096)
def day_readings(day: str) -> dict[str, float]:
    """Seconds from 1970 to a day, under each order of day, month and year that can read it."""
    readings = {} if HALF.search(day) else {order: midnight(day, order) for order in ORDERS}
    return {order: seconds for order, seconds in readings.items() if math.isfinite(seconds)}


def likely_orders(days: Collection[str], orders: Collection[str]) -> list[str]:
    """Those of some orders that remain in doubt, one for each different reading of the days.

    Three or more days of one month count before the same day of as many months, unless that is
    the first: a vehicle may well change hands on the first of each month.
    """
    distinct = {tuple(day_readings(day)[order] for day in days): order for order in orders}
    close = [
        order
        for seconds, order in distinct.items()
        if len(set(seconds)) > 2 and max(seconds) - min(seconds) < 28 * DAY_S
    ]
    monthly = any(
        all((date(1970, 1, 1) + timedelta(seconds=second)).day == 1 for second in seconds)
        for seconds in distinct
    )
    return close if close and not monthly else list(distinct.values())
