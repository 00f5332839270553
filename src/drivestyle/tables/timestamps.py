"""Timestamps written as text.

All of a stamp but its minutes and seconds changes once an hour. So those two are cut out as
arrays, and only the few distinct hours are parsed, however they are spelt.
"""

import re
from datetime import timedelta, timezone, tzinfo
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from drivestyle.errors import LogError
from drivestyle.tables.cells import Floats, sample_of
from drivestyle.tables.dates import COMPACT, DAY_S, midnights, read_hour

WITHOUT_COLONS = r"(^|[T _])(\d\d?)[.\-_h](\d\d)[.\-_m](\d\d(?:[.,]\d+)?)s?(\s*[APap][Mm])?\s*$"
TIME_AFTER_DAY = re.compile(r"[\sT]+\d\d?:.*")


class Stamps(NamedTuple):
    """Each row's seconds, how they were spelt, and the period after which they start again."""

    seconds: Floats
    kind: str
    dated: bool = False
    period_s: int = 0
    zone: tzinfo | None = None


class _Cut(NamedTuple):
    """Seconds past the hour for each row, and each run of rows that share all the rest."""

    past_hour_s: Floats
    hours: list[str]
    lengths: NDArray[np.intp]


def read_stamps(text: pl.Series, days: pl.Series | None) -> Stamps | None:
    """Read times, with their days from another column if they lack them; None if they are none."""
    sample = sample_of(text, 20).to_list()

    def mostly(pattern: str) -> bool:
        search = re.compile(pattern).search
        return 2 * sum(1 for cell in sample if search(cell[:100])) > len(sample)

    if mostly(r"^\s*\d+:\d\d:\d{2,3}\s*$") and _ends_in_fractions(text):
        text = text.str.replace(r":(\d+\s*)$", ".$1")
        sample = sample_of(text, 20).to_list()
    elif mostly(r"\d:\d\d?:\d\d?:\d{1,3}\s*$") and text.str.contains(r":\d{3}\s*$").any():
        # Milliseconds in a field of their own are a whole number: ":50" is 0.05 s.
        text = text.str.replace(r"(:\d+:\d+):(\d{1,2})\s*$", "$1:00$2")
        text = text.str.replace(r":0(\d{3})$", ":$1")
    if mostly(r"^\s*\d+:\d\d[.,]\d+\s*$"):
        seconds = _cut_apart("0:" + text.str.strip_chars(), longest_minute=9999).past_hour_s
        return Stamps(seconds, "minutes and seconds", period_s=3600)
    if mostly(r"^\s*(19|20)\d\d[01]\d[0-3]\d[T _-]?[0-2]\d[0-5]\d[0-5]\d(\D|$)"):
        text = text.str.replace(COMPACT, "${1} $2:$3:$4")
    elif not mostly(r"\d:\d"):
        if not mostly(WITHOUT_COLONS):
            return None
        text = text.str.replace(WITHOUT_COLONS, "${1}$2:$3:$4$5")
    if days is not None and _are_days(days) and mostly(r"^\s*(1899-12-3[01] )?\D{0,3}\d\d?[:.]"):
        day = days.cast(pl.String).str.replace(TIME_AFTER_DAY.pattern, "").forward_fill()
        text = day.fill_null("") + " " + text.str.replace(r"^1899-12-3[01] ", "")
    stamps = _from_hours(_cut_in_place(text) or _cut_apart(text))
    if np.isfinite(stamps.seconds).sum() * 2 < len(text.drop_nulls()):
        unread = text.filter(np.isnan(stamps.seconds)).drop_nulls()[0]
        raise LogError(f'cannot read "{unread[:40]}" as a time. Use YYYY-MM-DD HH:MM:SS.')
    if mostly(r"^[^:]*\d:\d\d($|[^:\d])"):
        repeated = (np.diff(stamps.seconds) == 0).mean() > 0.5
        if repeated or stamps.period_s:
            raise LogError(
                f'"{sample[0][:40]}" has no seconds, or no hours. Export the times with both, or '
                "give the rows a second with --rate HZ."
            )
    return stamps


def _ends_in_fractions(text: pl.Series) -> bool:
    """Whether the last of three fields cannot be seconds, as in a stopwatch's 01:05:80."""
    first = text.drop_nulls().head(1000)
    return first.str.contains(r":(\d{3}|[7-9]\d)\s*$").sum() > 0.1 * len(first)


def _are_days(cells: pl.Series) -> bool:
    """A column named "data" is a date only in some languages."""
    some = [TIME_AFTER_DAY.sub("", day) for day in sample_of(cells, 20).cast(pl.String)]
    return bool(np.isfinite(midnights(some, np.zeros(len(some)))[0]).any())


def _cut_in_place(text: pl.Series) -> _Cut | None:
    """The quick way, for stamps of one width."""
    first = (text[0] or "").encode()
    found = re.match(rb"[^:]*\d:(\d\d:\d\d(?:[.,]\d{1,9})?)(?![\d:])", first)
    if not found or text.has_nulls() or not (text.str.len_bytes() == len(first)).all():
        return None
    grid = np.frombuffer(text.str.join("").cast(pl.Binary).item(), np.uint8).reshape(len(text), -1)
    start, stop = found.span(1)
    changed = np.zeros(len(text) - 1, dtype=bool)
    ticks = np.zeros(len(text), dtype=np.int64)
    for at, mark in enumerate(first):
        cells = grid[:, at]
        if not start <= at < stop:
            changed |= cells[1:] != cells[:-1]
        elif at - start in (2, 5):
            if (cells != mark).any():
                return None
        else:
            digits, base = cells - ord("0"), 6 if at - start in (0, 3) else 10
            if digits.max() >= base:
                return None
            ticks *= base
            ticks += digits
    firsts = np.append(0, np.flatnonzero(changed) + 1)
    hours = [b"%b|%b" % (row[: start - 1].tobytes(), row[stop:].tobytes()) for row in grid[firsts]]
    seconds = ticks / 10 ** max(stop - start - 6, 0)
    lengths = np.diff(firsts, append=len(text))
    return _Cut(seconds, [hour.decode(errors="replace") for hour in hours], lengths)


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


def _from_hours(cut: _Cut) -> Stamps:
    known = {text: read_hour(text) for text in set(cut.hours)}
    days, starts, offsets = zip(*(known[text] for text in cut.hours), strict=True)
    hour_s = np.array(starts)
    offset_s = np.array([offset or 0 for offset in offsets])
    spelt = sorted({day for day, start in zip(days, starts, strict=True) if day and start >= 0})

    def each_row(seconds: Floats) -> Floats:
        return np.repeat(seconds, cut.lengths) + cut.past_hour_s

    if cut.lengths[[bool(day) for day in days]].sum() * 2 <= cut.lengths[np.isfinite(hour_s)].sum():
        return Stamps(each_row(hour_s - offset_s), "time of day", period_s=DAY_S)
    midnight_s, settled = midnights(days, hour_s)
    if np.isnan(midnight_s).all() and len(spelt) == 1:
        kind = f'time of day ("{spelt[0][:40]}" is no date that drivestyle knows)'
        return Stamps(each_row(hour_s - offset_s), kind, period_s=DAY_S)
    offset = next((offset for offset in offsets if offset is not None), None)
    return Stamps(
        each_row(midnight_s + hour_s - offset_s),
        "dates" if settled else "dates (day and month could be either way round)",
        dated=settled,
        zone=None if offset is None else timezone(timedelta(seconds=offset)),
    )
