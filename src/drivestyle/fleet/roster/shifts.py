"""When each row of a roster holds."""

import math
import re
from bisect import bisect
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from drivestyle.fleet.roster.sheet import WORDS, Cells, RosterError, Sheet
from drivestyle.tables.dates import DAY_S, ORDERS, Moment, day_readings, likely_orders, read_moment
from drivestyle.tables.words import words_of

EPOCH = datetime(1970, 1, 1)
NOTHING = Moment()
RANGE = re.compile(r"\s+(?:-|to|bis)\s+|\s*[–—]\s*|(?<=[\dmh])-(?=\d[^-]*$)")


class Time(NamedTuple):
    """Seconds from 1970 as the roster's clock shows them, and that clock's offset from UTC."""

    wall_s: float
    offset_s: float | None = None

    @property
    def utc_s(self) -> float:
        """The instant. In a roster with no zones, this is the same as ``wall_s``."""
        return self.wall_s - (self.offset_s or 0)


class Period(NamedTuple):
    """From a start up to an end. An open one is infinite."""

    start: Time
    end: Time


def read_spans(sheet: Sheet) -> list[Period | None]:
    """Each row's span; None for a row with no times. Either all have offsets, or none."""
    own_days, starts, ends = _moments(sheet)
    rows = list(zip(sheet.rows, own_days, starts, ends, strict=True))
    order = _order(rows)
    spans = [_span(*row, order) for row in rows]
    spans = _with_offsets(spans, read_zones(sheet))
    for row, span in zip(sheet.rows, spans, strict=True):
        if span and span.end.utc_s < span.start.utc_s:
            raise RosterError(f"row {row} ends before it starts. Correct its times.")
    return spans


def _moments(sheet: Sheet) -> tuple[list[Moment], list[Moment], list[Moment]]:
    """What each row says of its day, its start and its end, from however many columns."""
    parts: dict[str, list[list[Moment]]] = {"day": [], "start": [], "end": []}
    for role in parts:
        for cells in sheet.columns.get(role, ()):
            if role == "day" and (halves := _ranges(cells)):
                parts["start"].append(_read(halves[0], sheet.rows))
                parts["end"].append(_read(halves[1], sheet.rows))
            elif role != "day" or _holds_days(cells, sheet):
                parts[role].append(_read(cells, sheet.rows))
    parts["day"] = [_as_days(column) for column in parts["day"]]
    for role in "start", "end":
        if len(parts[role]) > 1:
            parts[role] = [_as_days(column) for column in parts[role]]
    days, starts, ends = (_merged(columns, sheet.rows) for columns in parts.values())
    if sheet.typed and not any(m.time_s for m in starts + ends) and not _meet(starts, ends):
        starts, ends = _as_days(starts), _as_days(ends)
    return days, starts, ends


def _holds_days(cells: Cells, sheet: Sheet) -> bool:
    """Beside the dates, a rota may have weekdays, the names of shifts and hours worked."""
    if set(words_of(cells.header)) & set(WORDS["date"]):
        return True
    texts = set(filter(None, cells.values))
    if "start" not in sheet.columns and (
        any(":" in text for text in texts)
        or (len(sheet.columns["day"]) == 1 and "day" in words_of(cells.header))
    ):
        return True
    return any((read_moment(text) or NOTHING).day for text in texts)


def _meet(starts: Sequence[Moment], ends: Sequence[Moment]) -> bool:
    """Whether ends are other rows' starts, as they would not be if they named the last day."""
    pairs = [(start.day, end.day) for start, end in zip(starts, ends, strict=True) if end.day]
    begun = {start.day for start in starts}
    return not any(start == end for start, end in pairs) and (
        2 * sum(end in begun for _, end in pairs) >= len(pairs)
    )


def _as_days(column: list[Moment]) -> list[Moment]:
    """A workbook writes its dates with a time of 00:00."""
    if any(moment.time_s for moment in column):
        return column
    return [moment._replace(time_s=None) if moment.day else moment for moment in column]


def _ranges(cells: Cells) -> tuple[Cells, Cells] | None:
    """The two sides of a column of cells such as ``06:00-14:00``."""
    sides = {}
    for text in filter(None, set(cells.values)):
        both = RANGE.split(text, maxsplit=1) if len(text) < 200 else []
        whole = read_moment(text)
        if (
            len(both) == 2
            and all(map(read_moment, both))
            and not (whole and whole.day and f" {both[1]}" not in text)
        ):
            sides[text] = both
    if not sides:
        return None
    first, second = (
        Cells(cells.header, [sides.get(text or "", (text, text))[at] for text in cells.values])
        for at in (0, 1)
    )
    return first, second


def _read(cells: Cells, rows: Sequence[int]) -> list[Moment]:
    in_utc = re.search(r"(?i)(?<![a-z])(utc|gmt)\W*$", cells.header)
    known: dict[str | None, Moment] = {None: NOTHING, "": NOTHING}
    for row, text in zip(rows, cells.values, strict=True):
        if text and text not in known:
            if not (moment := read_moment(text)):
                raise RosterError(
                    f'row {row}: cannot read "{text[:40]}" under "{cells.header}" as a date or a '
                    "time. Use YYYY-MM-DD, HH:MM or both."
                )
            known[text] = moment._replace(offset_s=moment.offset_s or 0) if in_utc else moment
    return [known[text] for text in cells.values]


def _merged(columns: list[list[Moment]], rows: Sequence[int]) -> list[Moment]:
    if len(columns) < 2:
        return columns[0] if columns else [NOTHING] * len(rows)
    merged = []
    for row, *moments in zip(rows, *columns, strict=True):
        stated = [set(values) - {None} for values in zip(*moments, strict=True)]
        if any(len(values) > 1 for values in stated):
            raise RosterError(f"row {row} has two dates, starts or ends. Keep one column of each.")
        merged.append(Moment(*(values.pop() if values else None for values in stated)))
    return merged


def _order(rows: Sequence[tuple[int, Moment, Moment, Moment]]) -> str:
    """The order of day and month: one for the whole roster."""
    first_rows: dict[str, int] = {}
    for row, *moments in rows:
        for moment in moments:
            if moment.day:
                first_rows.setdefault(moment.day, row)
    orders, settler = list(ORDERS), ""
    for day, row in first_rows.items():
        fitting = [order for order in orders if order in day_readings(day)]
        if not fitting:
            raise RosterError(
                f'{settler} and "{day}" in row {row} have day and month in different orders. '
                "Write the dates as YYYY-MM-DD."
            )
        if fitting != orders:
            orders, settler = fitting, f'"{day}" in row {row}'
    pairs = {(start.day, end.day) for _, _, start, end in rows if start.day and end.day}
    forward = [o for o in orders if all(day_readings(a)[o] <= day_readings(b)[o] for a, b in pairs)]
    orders = forward or orders
    # A vehicle may well change hands on the first of each month, however close another order is.
    monthly = any(all(_is_first_of_month(day, order) for day in first_rows) for order in orders)
    orders = likely_orders(list(first_rows), orders, 0 if monthly else 28 * DAY_S) or orders
    for day, row in first_rows.items():
        if len({day_readings(day)[order] for order in orders}) > 1:
            raise RosterError(
                f'row {row}: in "{day}", day and month could be either way round, and no other '
                "date settles it. Write the dates as YYYY-MM-DD."
            )
    return orders[0]


def _is_first_of_month(day: str, order: str) -> bool:
    return (datetime(1970, 1, 1) + timedelta(seconds=day_readings(day)[order])).day == 1


def _span(row: int, own: Moment, start: Moment, end: Moment, order: str) -> Period | None:
    if own == start == end == NOTHING:
        return None
    if own.time_s is not None and start == NOTHING:
        own, start = (NOTHING if own.day and end == NOTHING else Moment(own.day)), own
    first_day = start.day or own.day
    last_day = end.day or own.day or (start.day if end.time_s is not None else None)
    if not first_day and (start.time_s is not None or not last_day):
        raise RosterError(f"row {row} has a time of day and no date. Give each such row its date.")
    start_s, end_s = -math.inf, math.inf
    if first_day:
        start_s = day_readings(first_day)[order] + (start.time_s or 0)
    if last_day:
        end_s = day_readings(last_day)[order] + (DAY_S if end.time_s is None else end.time_s)
        # A night shift ends on the next day.
        end_s += DAY_S * (not end.day and end_s <= start_s)
        if end.time_s is None and end_s <= start_s:
            raise RosterError(f"row {row} ends before it starts. Correct its dates.")
    return Period(Time(start_s, start.offset_s), Time(end_s, end.offset_s))


def read_zones(sheet: Sheet) -> Sequence[tzinfo | None]:
    """Each row's time zone. A zone that is the only one named holds for all rows."""
    for cells in sheet.columns.get("zone", ()):
        zones = {name: zone_named(name) for name in set(cells.values) if name}
        if not any(zones.values()) and cells.header.lower() == "zone":
            continue  # A delivery area.
        for row, name in zip(sheet.rows, cells.values, strict=True):
            if name and not zones[name]:
                raise RosterError(
                    f'row {row}: "{name[:40]}" is no time zone. Use a name such as Europe/Berlin, '
                    "or an offset such as +01:00."
                )
        only = next(iter(zones.values())) if len(zones) == 1 else None
        return [zones[name] if name else only for name in cells.values]
    return [None] * len(sheet.rows)


@lru_cache(maxsize=256)
def zone_named(name: str) -> tzinfo | None:
    """The time zone that a name or an offset stands for."""
    if re.fullmatch(r"(?i)(UTC|GMT|Z)?\s*([-+]\d\d?(:?\d\d)?)?", name):
        moment = read_moment(f"0:00 {name}")
        return timezone(timedelta(seconds=moment.offset_s or 0)) if moment else None
    wanted = name.lower().replace(" ", "_")
    return next((ZoneInfo(key) for key in available_timezones() if key.lower() == wanted), None)


def _with_offsets(
    spans: list[Period | None], zones: Sequence[tzinfo | None]
) -> list[Period | None]:
    """A time with no offset takes its row's zone, or else the offset of the nearest with one."""
    stated = sorted({t for span in spans for t in span or () if t.offset_s is not None})
    if not stated and not any(zones):
        return spans

    def placed(time: Time, other: Time, zone: tzinfo | None) -> Time:
        if time.offset_s is not None or math.isinf(time.wall_s):
            return time
        if zone:
            offset = zone.utcoffset(EPOCH + timedelta(seconds=time.wall_s)) or timedelta()
            return Time(time.wall_s, offset.total_seconds())
        if other.offset_s is not None:
            return Time(time.wall_s, other.offset_s)
        if not stated:
            raise RosterError("its rows have several time zones, and some have none. Fill them in.")
        at = bisect(stated, (time.wall_s,))
        nearest = min(stated[max(at - 1, 0) : at + 1], key=lambda t: abs(t.wall_s - time.wall_s))
        return Time(time.wall_s, nearest.offset_s)

    return [
        span and Period(placed(*span, zone), placed(span.end, span.start, zone))
        for span, zone in zip(spans, zones, strict=True)
    ]
