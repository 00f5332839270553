"""The sheet of who was coached when."""

import os
from datetime import date, timedelta
from typing import Any

import polars as pl

from drivestyle.errors import InputError, UsageError
from drivestyle.fleet.options import EPOCH
from drivestyle.fleet.roster.sheet import BLANK, WORDS
from drivestyle.tables.cells import ANSWERS
from drivestyle.tables.dates import day_readings, likely_orders, read_moment
from drivestyle.tables.sheet import read_sheet
from drivestyle.tables.words import entries, plain

HEADERS = {
    "driver": [*WORDS["driver"], "name", "coached driver", "coachee", *WORDS["vehicle"]],
    "date": [
        *("coached on", "date coached", "coaching date", "date of coaching", "session date"),
        *("training date", *WORDS["date"], "completed on", "date completed"),
        *("coached", "coaching", "session", "completed", "day", "when", "from"),
    ],
}
OUTCOMES = entries("coached, attended, attendance, completed, done, held, status, outcome")
"""Headers of the columns that may say that a session did not take place."""
NOT_HELD = entries(
    "cancelled, canceled, no show, absent, missed, declined, postponed, rescheduled, planned, "
    "booked, scheduled, pending, not yet, not coached, not done, did not attend, waiting"
)


def read_coached(source: Any) -> dict[str, date]:
    """The first day on which each driver was coached, from a sheet or a frame of driver and date.

    Raises
    ------
    InputError
        Naming the row that cannot be read.
    """
    is_path = isinstance(source, str | os.PathLike)
    if not (is_path or hasattr(source, "columns")):
        raise UsageError(f"The coached drivers are a path or a frame; got {type(source).__name__}.")
    label = os.fspath(source) if is_path else "The coached drivers"
    sheet = read_sheet(source, ["driver", "date", *HEADERS["driver"], *HEADERS["date"]])
    headers, columns = {plain(name.partition("(")[0]): name for name in sheet.columns}, []
    for role, names in HEADERS.items():
        columns += [headers[key] for key in map(plain, names) if key in headers][:1]
        if len(columns) <= list(HEADERS).index(role):
            raise InputError(f'{label}: it needs a column "{role}". It has {sheet.columns[1:]}.')
    rows = []
    for key in map(plain, OUTCOMES):
        if key in headers:
            sheet = sheet.filter(_took_place(sheet[headers[key]]))
    for row, driver, text in sheet.select("row", *columns).drop_nulls(columns[1]).rows():
        moment = read_moment(text)
        if driver and moment and moment.day:
            rows.append((row, driver, moment.day))
        elif text.lower().replace(" ", "") not in BLANK and not _says_no(text):
            fault = f'cannot read "{text[:40]}" as a date' if driver else "it has no driver"
            raise InputError(f"{label}: row {row}: {fault}. Give a driver and YYYY-MM-DD.")
    if not rows:
        raise InputError(f"{label}: it lists nobody with a date of coaching.")
    # Sessions may be months apart, so days that lie close together settle nothing.
    orders = likely_orders([day for *_, day in rows], max_span_s=0)
    first: dict[str, date] = {}
    for row, driver, day in rows:
        readings = {day_readings(day).get(order) for order in orders}
        if len(readings) != 1 or (seconds := readings.pop()) is None:
            raise InputError(
                f'{label}: row {row}: in "{day}", the order of day and month is not clear. '
                "Write the dates as YYYY-MM-DD."
            )
        first[driver] = min(first.get(driver, date.max), EPOCH + timedelta(seconds=seconds))
    return first


def _took_place(cells: pl.Series) -> pl.Series:
    """Not where a cell says so, nor where it is empty among others that say yes."""
    ticked = any(ANSWERS.get(cell.lower()) for cell in cells.drop_nulls())
    return pl.Series([not (_says_no(cell) if cell else ticked) for cell in cells], dtype=pl.Boolean)


def _says_no(cell: str) -> bool:
    return ANSWERS.get(cell.lower()) == 0 or plain(cell) in map(plain, NOT_HELD)
