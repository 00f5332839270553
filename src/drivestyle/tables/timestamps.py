"""Timestamps written as text.

All of a stamp but its minutes and seconds changes once an hour. So those two are cut out as
arrays, and only the few distinct hours are parsed, however they are spelt.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from drivestyle.errors import LogError
from drivestyle.tables.cells import Floats, sample_of, some_cells
from drivestyle.tables.dates import (
    COMPACT,
    DAY_S,
    NO_CHOICE,
    ORDERS,
    DateOrders,
    midnight,
    ranked_orders,
    read_hour,
)

WITHOUT_COLONS = r"(^|[T _])(\d\d?)[.\-_h](\d\d)[.\-_m](\d\d(?:[.,]\d+)?)s?(\s*[APap][Mm])?\s*$"
TIME_AFTER_DAY = re.compile(r"[\sT]+\d\d?:.*")
SHEET_DAY_ZERO = re.compile(r"^(?:1899-12-3[01]|1904-01-01) ")
STAMP = re.compile(r"([^:]*\d):(\d\d?)(?::(\d\d?(?:[.,:]\d+)?)|(?![:\d]))(.*)", re.ASCII)
MINUTES_AND_SECONDS = re.compile(r"(\d{1,4}):(\d\d?(?:[.,]\d+)?)", re.ASCII)
DAY_BEFORE_MINUTES = r"^[^:]*\d[-/. ]\w+[-/., ]+\d+[\sT,]+"
FEW_STAMPS = 3000
"""Python joins fewer in less time than Polars takes to start on them."""

Respelling = tuple[str, str]
"""A pattern, and what takes its place, with ``${1}`` for a group."""


@dataclass(frozen=True)
class StampFormat:
    """How a column spells its times.

    Attributes
    ----------
    respellings : tuple
        What brings a stamp to hours, minutes and seconds with colons between them.
    has_hours : bool
    takes_days : bool
        Whether the days stand in another column.
    orders : tuple of str
        The orders of day, month and year that can read its days, the likeliest first. A time of
        day has none.
    dates : DateOrders
        What the column shows of that order, and so whether its dates can be given out.
    zone : tzinfo or None
    unknown_day : str or None
        What stands where a day would, and is none.
    """

    respellings: tuple[Respelling, ...] = ()
    has_hours: bool = True
    takes_days: bool = False
    orders: tuple[str, ...] = ()
    dates: DateOrders = NO_CHOICE
    zone: tzinfo | None = None
    unknown_day: str | None = None

    @property
    def period_s(self) -> int:
        """After how long its times start again; 0 if they never do."""
        return 0 if self.orders else DAY_S if self.has_hours else 3600

    def __str__(self) -> str:
        if self.orders:
            doubt = " (the log leaves the order of day and month open; see --date-order)"
            return "dates" if self.dates.certain else f"dates{doubt}"
        if self.unknown_day:
            return f'time of day ("{self.unknown_day[:40]}" is no date that drivestyle knows)'
        return "time of day" if self.has_hours else "minutes and seconds"

    def read(self, text: pl.Series, days: pl.Series | None) -> Floats:
        """The seconds of any stamps that are spelt so, with NaN for the others."""
        return _seconds(self, _cut(self, _respelt(text, self.respellings), days))

    def midnight(self, day: str) -> float:
        """Seconds from 1970 to a day, under the likeliest order that can read it."""
        readings = (midnight(day, order) for order in self.orders)
        return next(filter(math.isfinite, readings), math.nan) if self.orders else 0.0


class StampReader:
    """Reads stamps one at a time, where a call on a column would take too long.

    An order that is still in doubt does no harm: a new day is counted on from the one before it,
    under the order that puts them closest.
    """

    def __init__(self, spelling: StampFormat) -> None:
        self._format = spelling
        self._respellings = [
            (re.compile(pattern), re.sub(r"\$\{(\d)\}", r"\\g<\1>", new))
            for pattern, new in spelling.respellings
        ]
        self._day_cell, self._day, self._midnight_s = "", "", math.nan

    def __call__(self, text: str, day: str | None) -> float:
        """The seconds of the next stamp, or NaN."""
        for pattern, new in self._respellings:
            text = pattern.sub(new, text, 1)
        if not self._format.has_hours:
            found = MINUTES_AND_SECONDS.match(text)
            return _past_hour_s(found[1], found[2], longest_minute=9999) if found else math.nan
        if self._format.takes_days:
            self._day_cell = TIME_AFTER_DAY.sub("", day) if day else self._day_cell
            text = f"{self._day_cell} {SHEET_DAY_ZERO.sub('', text)}"
        if not (found := STAMP.fullmatch(text)):
            return math.nan
        day, hour_s, offset_s = read_hour(f"{found[1]}|{found[4]}")
        start_s = self._midnight(day) if self._format.orders else 0.0
        return start_s + hour_s - (offset_s or 0) + _past_hour_s(found[2], found[3] or "0")

    def _midnight(self, day: str) -> float:
        if day != self._day:
            apart = (midnight(day, o) - midnight(self._day, o) for o in self._format.orders)
            step_s = min(filter(math.isfinite, apart), key=abs, default=None)
            seconds = self._format.midnight(day) if step_s is None else self._midnight_s + step_s
            if math.isnan(seconds):
                return seconds
            self._day, self._midnight_s = day, seconds
        return self._midnight_s


def _past_hour_s(minute: str, second: str, longest_minute: int = 59) -> float:
    seconds = float(second.replace(",", ".").replace(":", "."))
    return (
        int(minute) * 60 + seconds if int(minute) <= longest_minute and seconds < 61 else math.nan
    )


class _Cut(NamedTuple):
    """Seconds past the hour for each row, and each run of rows that share all the rest."""

    past_hour_s: Floats
    hours: list[str]
    lengths: NDArray[np.intp]


def infer_stamps(text: pl.Series, days: pl.Series | None) -> tuple[StampFormat, Floats] | None:
    """How some times are spelt, and their seconds; None if they are no times.

    They take their days from ``days`` if they have none of their own.
    """
    sample = _sample(text)
    respellings: list[Respelling] = []

    def mostly(pattern: str) -> bool:
        search, half = re.compile(pattern).search, len(sample) // 2 + 1
        fitting = sum(map(bool, map(search, sample[:half])))
        if 0 < fitting < half:
            fitting += sum(map(bool, map(search, sample[half:])))
        return fitting >= half

    def respell(*more: Respelling) -> pl.Series:
        respellings.extend(more)
        return _respelt(text, more)

    if mostly(r"^\s*\d+:\d\d:\d{2,3}\s*$") and _ends_in_fractions(text):
        text = respell((r":(\d+\s*)$", ".${1}"))
        sample = _sample(text)
    elif mostly(r"\d:\d\d?:\d\d?:\d{1,3}\s*$") and text.str.contains(r":\d{3}\s*$").any():
        # Milliseconds in a field of their own are a whole number: ":50" is 0.05 s.
        text = respell((r"(:\d+:\d+):(\d{1,2})\s*$", "${1}:00${2}"), (r":0(\d{3})$", ":${1}"))
    # A spreadsheet's "mm:ss.0" has lost the hour, so the day before it dates nothing.
    lost_hours = mostly(DAY_BEFORE_MINUTES + r"\d\d:\d\d(?:[.,]\d+)?\s*$") and (
        text.str.contains(r"\s(?:2[5-9]|[3-5]\d):|:\d\d[.,]\d").sum() > 0.02 * len(text)
    )
    if lost_hours:
        text = respell((DAY_BEFORE_MINUTES, ""))
    if lost_hours or mostly(r"^\s*\d+:\d\d[.,]\d+\s*$"):
        spelling = StampFormat(tuple(respellings), has_hours=False)
        return spelling, _seconds(spelling, _cut(spelling, text, None))
    if mostly(r"^\s*(19|20)\d\d[01]\d[0-3]\d[T _-]?[0-2]\d[0-5]\d[0-5]\d(\D|$)"):
        text = respell((COMPACT, "${1} ${2}:${3}:${4}"))
    elif not mostly(r"\d:\d"):
        if not mostly(WITHOUT_COLONS):
            return None
        text = respell((WITHOUT_COLONS, "${1}${2}:${3}:${4}${5}"))
    lacks_days = mostly(r"^\s*(1899-12-3[01] |1904-01-01 )?\D{0,3}\d\d?[:.]")
    takes_days = days is not None and lacks_days and _are_days(days)
    spelling = StampFormat(tuple(respellings), takes_days=takes_days)
    spelling = _with_days(spelling, cut := _cut(spelling, text, days))
    seconds = _seconds(spelling, cut)
    text = _after_days(text, days) if takes_days and np.isnan(seconds).any() else text
    if np.count_nonzero(np.isfinite(seconds)) * 2 < len(text) - text.null_count():
        unread = text.filter(np.isnan(seconds)).drop_nulls()[0]
        raise LogError(f'cannot read "{unread[:40]}" as a time. Use YYYY-MM-DD HH:MM:SS.')
    if mostly(r"^[^:]*\d:\d\d($|[^:\d])"):
        repeated = np.count_nonzero(np.diff(seconds) == 0) > (len(seconds) - 1) / 2
        if repeated or spelling.period_s:
            raise LogError(
                f'"{sample[0][:40]}" has no seconds, or no hours. Export the times with both, or '
                "give the rows a second with --rate HZ."
            )
    return spelling, seconds


def _sample(text: pl.Series) -> list[str]:
    return [cell[:100] for cell in some_cells(text, 20)]


def _respelt(text: pl.Series, respellings: Sequence[Respelling]) -> pl.Series:
    for pattern, new in respellings:
        text = text.str.replace(pattern, new)
    return text


def _after_days(text: pl.Series, days: pl.Series | None) -> pl.Series:
    if days is None:
        return text
    day = days.cast(pl.String).str.replace(TIME_AFTER_DAY.pattern, "").forward_fill()
    return day.fill_null("") + " " + text.str.replace(SHEET_DAY_ZERO.pattern, "")


def _cut(spelling: StampFormat, text: pl.Series, days: pl.Series | None) -> _Cut:
    if not spelling.has_hours:
        return _cut_apart("0:" + text.str.strip_chars(), longest_minute=9999)
    text = _after_days(text, days) if spelling.takes_days else text
    return _cut_in_place(text) or _cut_apart(text)


def _ends_in_fractions(text: pl.Series) -> bool:
    """Whether the last of three fields cannot be seconds, as in a stopwatch's 01:05:80."""
    first = text.drop_nulls().head(1000)
    return first.str.contains(r":(\d{3}|[7-9]\d)\s*$").sum() > 0.1 * len(first)


def _are_days(cells: pl.Series) -> bool:
    """A column named "data" is a date only in some languages."""
    some = [TIME_AFTER_DAY.sub("", day) for day in sample_of(cells, 20).cast(pl.String)]
    return bool(ranked_orders(some))


def _cut_in_place(text: pl.Series) -> _Cut | None:
    """The quick way, for stamps of one width."""
    first = (text[0] or "").encode()
    found = re.match(rb"[^:]*\d:(\d\d:\d\d(?:[.,]\d{1,9})?)(?![\d:])", first)
    if not found or text.has_nulls():
        return None
    width, joined = len(first) + 1, _as_lines(text)
    if len(joined) != width * len(text) or joined[width - 1 :: width].strip(b"\n"):
        return None
    cells, (start, stop) = np.frombuffer(joined, np.uint8), found.span(1)
    zeros, bases, worth = _digit_places(re.sub(rb"\d", b"0", found[1]))
    digits = np.subtract(cells.reshape(-1, width).T[start:stop], zeros, order="C")
    if (digits.max(axis=1) >= bases).any():
        return None
    ticks = np.einsum("i,ij->j", worth, digits)
    changed = (cells[width:] != cells[:-width]).reshape(-1, width)
    changed.T[start:stop] = False
    starts = np.zeros(len(text) + 1, dtype=bool)
    starts[changed.ravel().nonzero()[0] // width + 1] = starts[0] = starts[-1] = True
    (edges,) = starts.nonzero()
    rows = (joined[at : at + width - 1] for at in (edges[:-1] * width).tolist())
    hours = [(b"%b|%b" % (row[: start - 1], row[stop:])).decode(errors="replace") for row in rows]
    return _Cut(ticks / 10 ** max(stop - start - 6, 0), hours, edges[1:] - edges[:-1])


def _as_lines(text: pl.Series) -> bytes:
    if len(text) < FEW_STAMPS:
        return "\n".join(text.to_list()).encode() + b"\n"
    return text.str.join("\n").cast(pl.Binary).item() + b"\n"


@cache
def _digit_places(zero: bytes) -> tuple[NDArray[np.uint8], NDArray[np.intp], Floats]:
    """For each place of a time such as ``00:00.0``: its lowest byte, its base and its worth."""
    bases = np.array([6, 10, 1, 6, 10, 1, *[10] * 9][: len(zero)])
    worth = bases.prod() / bases.cumprod()
    return np.frombuffer(zero, np.uint8)[:, None], bases, worth


def _cut_apart(text: pl.Series, longest_minute: float = 59) -> _Cut:
    parts = text.str.splitn(":", 3).struct.unnest()
    if (
        parts["field_2"].null_count() > parts["field_1"].null_count()
        or parts["field_1"].str.len_bytes().gt(2).any()
    ):
        text = text.str.replace(r"^([^:]*\d:\d\d)($|[^:\d])", "$1:00$2")
        parts = text.str.splitn(":", 3).struct.unnest()
    hour, minute, tail = parts.get_columns()
    second = tail.str.extract(r"^\d\d?(?:[.,:]\d+)?", 0)
    runs = (hour + "|" + tail.str.strip_prefix(second)).fill_null("").rle().struct.unnest()
    second = second.str.replace(",", ".", literal=True).str.replace(":", ".", literal=True)
    minutes, seconds = (part.cast(pl.Float64, strict=False).to_numpy() for part in (minute, second))
    sound = (minutes >= 0) & (minutes <= longest_minute) & (seconds < 61)
    past_hour = np.where(sound, minutes, np.nan) * 60 + seconds
    return _Cut(past_hour, runs["value"].to_list(), runs["len"].to_numpy().astype(np.intp))


def _with_days(spelling: StampFormat, cut: _Cut) -> StampFormat:
    """Settle the order of day and month, and the zone.

    Besides what settles it in any table, an order is certain if the log runs on through midnight.
    """
    known = {text: read_hour(text) for text in set(cut.hours)}
    days, starts, offsets = zip(*(known[text] for text in cut.hours), strict=True)
    hour_s = np.array(starts)
    if cut.lengths[[bool(day) for day in days]].sum() * 2 <= cut.lengths[np.isfinite(hour_s)].sum():
        return spelling
    orders = ranked_orders(days)
    spelt = {day for day, start in zip(days, starts, strict=True) if day and start >= 0}
    if not orders and len(spelt) == 1:
        return replace(spelling, unknown_day=spelt.pop())
    offset = next((offset for offset in offsets if offset is not None), None)
    zone = None if offset is None else timezone(timedelta(seconds=offset))
    dates = DateOrders.of(days)
    spelling = replace(spelling, orders=tuple(orders or ORDERS), dates=dates, zone=zone)
    if len(dates.possible) < 2:
        return spelling
    midnights = {day: spelling.midnight(day) for day in set(days)}
    midnight_s = np.array([midnights[day] for day in days])
    through_midnight = (np.diff(midnight_s) == DAY_S) & (np.diff(midnight_s + hour_s) <= 3600)
    proven = DateOrders(dates.possible[:1])
    return replace(spelling, dates=proven) if through_midnight.any() else spelling


def _seconds(spelling: StampFormat, cut: _Cut) -> Floats:
    if not spelling.has_hours:
        return cut.past_hour_s
    starts = {}
    for text in set(cut.hours):
        day, hour_s, offset_s = read_hour(text)
        starts[text] = spelling.midnight(day) + hour_s - (offset_s or 0)
    return np.repeat([starts[text] for text in cut.hours], cut.lengths) + cut.past_hour_s
