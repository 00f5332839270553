"""Days and times of day in any spelling, and the order of day and month."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from drivestyle.tables.words import WORDS, entries, plain

DAY_S = 86_400
ORDERS = ("dmy", "mdy", "ymd")

COMPACT = r"^\s*(\d{8}[T _-]?)(\d\d)(\d\d)(\d\d(?:[.,]\d+)?(?:Z|[-+][\d:]+)?)\s*$"
HOUR = re.compile(r"(?s)(?P<day>(?:.*\D)?)(?P<hour>\d{1,3})\|(?P<rest>.*)")
HALF = re.compile(r"(?i)(?<![a-z])([ap])\.?\s?m\b|([上下])午")
ZONE = re.compile(r"(?i)(?:([-+])(\d\d?):?(\d\d)?\b|\bZ\b|\bUTC\b(?![-+])|\bGMT\b(?![-+]))")
NO_DAY = re.compile(
    r"\W*(1899-12-3[01]|1904-01-01|"
    r"0?1[/.]0?1[/.]1904|(?:3[01][/.]12|12/3[01])[/.]1899|1900-01-0[01]|00?[/.]01[/.]1900)?[\WT]*"
)

SHEET_EPOCH = datetime(1899, 12, 30)
SHEET_DAYS = (20_000, 80_000)
"""A spreadsheet counts days from its epoch. These are the years from 1954 to 2119."""
WITH_COLONS = re.compile(r"([^:]*\d):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?![\d:])(.*)")
WITHOUT_COLONS = re.compile(
    r"(?i)(.*\d{4}.*[\sT]|.*[/.-]\d\d\s+)?(\d\d?)(?:[.h]?([0-5]\d))?\s*(?:h|hrs|uhr)?\s*([ap]\.?m\.?)?"
)
DAYS_IN_NAMES = (
    r"(?<!\d)(?:199|20\d)\d([-_.]?)\d\d\1\d\d(?=(?:\d{4}|\d{6})?(?!\d))",
    r"(?<!\d)20\d\d[-_ ][^\W\d_]{3,9}[-_ ]\d\d?(?!\d)",
    r"(?<!\d)\d\d?(?:([-_.])\d\d?\1|[-_ ]?[^\W\d_]{3,9}[-_ ]?)20\d\d(?!\d)",
)
MAX_RUN_DAYS = 45
NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}


def ranked_orders(days: Sequence[str], orders: Sequence[str] = ORDERS) -> list[str]:
    """The orders that read the most of some days. Those under which they lie closest are first."""
    counts = Counter(days)
    read = {
        order: sum(count for day, count in counts.items() if math.isfinite(midnight(day, order)))
        for order in orders
    }
    fitting = [order for order in orders if read[order] == max(read.values()) > 0]
    return sorted(fitting, key=lambda order: _span_s(counts, order))


def likely_orders(
    days: Sequence[str], orders: Sequence[str] = ORDERS, max_span_s: float = math.inf
) -> list[str]:
    """Those of some orders that remain in doubt, one for each different reading of the days.

    Three or more days settle it for the order under which they lie closest together, if that is
    within ``max_span_s``.

    >>> likely_orders(["03/04/2026"]), likely_orders(["03/04/2026", "03/05/2026", "03/09/2026"])
    (['dmy', 'mdy'], ['mdy'])
    """
    distinct = list(set(days) - {""})
    readings: dict[bytes, str] = {}
    for order in ranked_orders(days, orders):
        readings.setdefault(np.array([midnight(day, order) for day in distinct]).tobytes(), order)
    likely = list(readings.values())
    if len(likely) > 1 and len({midnight(day, likely[0]) for day in distinct}) > 2:
        closest, rival = (_span_s(distinct, order) for order in likely[:2])
        return likely[:1] if closest < min(rival, max_span_s) else likely
    return likely


def _span_s(days: Collection[str], order: str) -> float:
    seconds = [second for day in days if math.isfinite(second := midnight(day, order))]
    return max(seconds) - min(seconds)


@lru_cache(maxsize=16_384)
def midnight(text: str, order: str) -> float:
    """Seconds from 1970 to a day, or NaN. ``order`` counts only if the spelling is unclear."""
    digits, orders = _day_fields(text)
    if len(digits) != 3:
        return np.nan
    order = order if order in orders else orders[0]
    part = {letter: int(number) for letter, number in zip(order, digits, strict=True)}
    year = part["y"] + (0 if part["y"] > 99 else 2000 if part["y"] < 80 else 1900)
    try:
        return float((date(year, part["m"], part["d"]) - date(1970, 1, 1)).days * DAY_S)
    except (ValueError, OverflowError):
        return np.nan


def _day_fields(text: str) -> tuple[list[str], tuple[str, ...]]:
    """The numbers in a day, and the orders that its spelling allows."""
    digits = re.findall(r"\d+", text[:100])
    month = _month(text[:100])
    if marked := re.search(r"(\d+)\s*[月월]", text[:100]):
        month = int(marked[1])
        digits.remove(marked[1])
    if len(digits) == 1 and len(digits[0]) == 8:
        digits = [digits[0][:4], digits[0][4:6], digits[0][6:]]
    if is_named := len(digits) == 2 and bool(month):
        digits.insert(1, str(month))
    if len(digits) != 3 or len(digits[0]) == 4:
        return digits, ("ymd",)
    if is_named or "." in text:
        return digits, ("dmy",)
    return digits, ORDERS[:2] if "/" in text or len(digits[2]) == 4 else ORDERS


class DateOrders(NamedTuple):
    """What some days show of the order of day, month and year.

    ``possible`` has the orders that can read them all, the likeliest first; none if their spelling
    leaves no choice. They are ``certain`` if no other reading is likely.
    """

    possible: tuple[str, ...] = ()
    certain: bool = True

    @classmethod
    def of(cls, days: Sequence[str]) -> "DateOrders":
        """The orders of some days as they are spelt."""
        ranked = ranked_orders(days)
        read = (day for day in days if ranked and math.isfinite(midnight(day, ranked[0])))
        allowed = _day_fields(next(read, ""))[1]
        possible = tuple(order for order in ranked if order in allowed and len(allowed) > 1)
        return cls(possible, len(likely_orders(days)) == 1)


NO_CHOICE = DateOrders()


def reordered(moment: datetime, read_as: str, meant_as: str) -> datetime | None:
    """The moment that the same numbers mean in another order, if they mean one.

    >>> reordered(datetime(2026, 7, 4, 9), "dmy", "mdy")
    datetime.datetime(2026, 4, 7, 9, 0)
    """
    numbers = {"d": moment.day, "m": moment.month, "y": moment.year % 100}
    new = {letter: numbers[old] for letter, old in zip(meant_as, read_as, strict=True)}
    try:
        year = moment.year - numbers["y"] + new["y"]
        return moment.replace(year=year, month=new["m"], day=new["d"])
    except ValueError:
        return None


def shared_order(starts: Iterable[Mapping[str, float]]) -> str | None:
    """The order that the logs of a run share, from each trip's seconds under its possible ones.

    Logs that show an order settle it, unless they disagree. So do three or more days that lie
    within some weeks under one order alone. It is None where nothing is in doubt.
    """
    known = [own for own in starts if own]
    readings = {
        tuple(own[order] // DAY_S for own in known): order
        for order in ORDERS[::-1]
        if all(order in own for own in known)
    }
    if not (readings and any(len(set(own.values())) > 1 for own in known)):
        return None
    closest, *rivals = sorted(readings, key=np.ptp)
    is_close = not rivals or np.ptp(closest) < min(np.ptp(rivals[0]), MAX_RUN_DAYS)
    return readings[closest] if is_close and (len(set(closest)) > 2 or not rivals) else None


def day_in_name(name: str) -> str | None:
    """The one day that a file's name holds, as it is spelt.

    >>> day_in_name("van7_20260325-0930.csv"), day_in_name("2026-03-01 to 2026-03-31.csv")
    ('20260325', None)
    """
    for pattern in DAYS_IN_NAMES:
        days = {found[0] for found in re.finditer(pattern, name[:300]) if day_readings(found[0])}
        if days:
            return days.pop() if len(days) == 1 else None
    return None


@cache
def _month_names() -> list[tuple[str, int]]:
    names = [(plain(n), m) for m, text in enumerate(WORDS["months"], 1) for n in entries(text)]
    return sorted(names, key=lambda entry: -len(entry[0]))


def _month(text: str) -> int | None:
    """The last word that is a month's name: a weekday such as "mar." comes before it."""
    for word in map(plain, re.findall(r"[^\W\d_]{3,}", text)[::-1]):
        for name, month in _month_names():
            if word.startswith(name):
                return month
    return None


@lru_cache(maxsize=4096)
def read_hour(text: str) -> tuple[str, float, int | None]:
    """The day as it is spelt, the seconds from its midnight to the hour, and the zone's offset.

    ``text`` is a stamp with "|" in place of its minutes and seconds.
    """
    found = HOUR.fullmatch(text) if len(text) < 100 else None
    if not found:
        return "", np.nan, None
    day, hour, rest = found["day"], int(found["hour"]), found["rest"].partition("(")[0]
    if half := HALF.search(f"{day} {rest}"):
        hour = hour % 12 + 12 * ((half[1] or half[2]) in "pP下" or hour > 12)
    offset = None
    if zone := ZONE.search(rest):
        offset = int(zone[2] or 0) % 24 * 3600 + int(zone[3] or 0) % 60 * 60
        offset, rest = -offset if zone[1] == "-" else offset, rest[zone.end() :]
    if elapsed := re.fullmatch(r"\s*(\d{1,4}) days?,? *", day):
        day, hour = "", hour + 24 * int(elapsed[1])
    # Java puts the year last, and some people the whole date.
    day = re.sub(r"[\s,_T:-]+$", "", day.strip()) + (rest if re.search(r"\d", rest) else "")
    return "" if NO_DAY.fullmatch(day) or not re.search(r"\d", day) else day, hour * 3600, offset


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
        day, hour_s, offset_s = read_hour(f"{found[1]}|{found[4]}")
        if not hour_s <= DAY_S or (day and not day_readings(day)):
            return None
        return Moment(day or None, hour_s + int(found[2]) * 60 + int(found[3] or 0), offset_s)
    is_day = re.fullmatch(r"\d{5}([.,]\d+)?", text) and is_sheet_day(int(text[:5]))
    if is_day or re.fullmatch(r"0[.,](5|[1-9]\d{2,}|[6-9]\d|25|0\d{2,})", text):
        return _from_number(text)
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return _from_number(str(int(text[:10]) / DAY_S + 25_569))._replace(offset_s=0)
    if day_readings(text):
        return Moment(text)
    if found := WITHOUT_COLONS.fullmatch(text):
        return read_moment(f"{found[1] or ''}{found[2]}:{found[3] or '00'} {found[4] or ''}")
    if found := re.match(COMPACT, text):
        return read_moment(f"{found[1]} {found[2]}:{found[3]}:{found[4]}")
    return read_moment(NAMED_TIMES[text.lower()]) if text.lower() in NAMED_TIMES else None


def is_sheet_day(number: float) -> bool:
    """Whether a number may be a spreadsheet's date."""
    return bool(SHEET_DAYS[0] < number < SHEET_DAYS[1])


def _from_number(text: str) -> Moment:
    """A spreadsheet counts days, and a time of day is a fraction of one."""
    days, seconds = divmod(round(float(text.replace(",", ".")) * DAY_S), DAY_S)
    day = str(SHEET_EPOCH.date() + timedelta(days)) if days else None
    return Moment(day, None if text.isdigit() else seconds)


@lru_cache(maxsize=4096)
def day_readings(day: str) -> dict[str, float]:
    """Seconds from 1970 to a day, under each order of day, month and year that can read it."""
    readings = {} if HALF.search(day) else {order: midnight(day, order) for order in ORDERS}
    return {order: seconds for order, seconds in readings.items() if math.isfinite(seconds)}
