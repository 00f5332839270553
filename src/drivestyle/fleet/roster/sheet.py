"""A roster's columns: which is which, and what their cells hold."""

import os
import re
from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from drivestyle.errors import InputError
from drivestyle.logs.vocabulary import SIGNALS, TABLE
from drivestyle.tables.cells import PLACEHOLDERS, as_names
from drivestyle.tables.dates import read_moment
from drivestyle.tables.frames import columns_of
from drivestyle.tables.sheet import read_sheet
from drivestyle.tables.words import entries, plain, words_of

WORDS = {role: entries(text) for role, text in TABLE["roster"].items()}
for _role in ("vehicle", "driver"):
    WORDS[_role] += entries(SIGNALS[_role]["names"])
NAMED_ROLES = ("vehicle", "driver", "type", "zone", "group", "fuel", "mass")
BLANK = {*PLACEHOLDERS, *(word.replace(" ", "") for word in WORDS["blank"])} - {"nan", "na"}
NO_KEY = re.compile("0{8,}|f{8,}")
BRACKETS = re.compile(r"[(\[（].*")


class Cells(NamedTuple):
    """A column. Its ``values`` are None where blank, and "" where they say "nobody" or the like."""

    header: str
    values: list[str | None]


class Sheet(NamedTuple):
    """Each row's number, and the columns of each role, best first.

    ``typed`` says that cells had types, so that a date may have come out with a time of 00:00.
    """

    rows: list[int]
    columns: dict[str, list[Cells]]
    typed: bool


def read_columns(source: Any) -> Sheet:
    """Sort the columns of a file or frame into ``NAMED_ROLES``, ``start``, ``end`` and ``day``."""
    if isinstance(source, str | os.PathLike):
        frame = read_sheet(source, _header_words())
        rows, found = frame["row"].to_list(), [(c.name, c) for c in frame.drop("row")]
        typed = os.fspath(source).lower().endswith((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"))
    else:
        raw = columns_of(source)
        loaded = raw.load(list(range(len(raw.headers))), set())
        found = list(zip(raw.headers, loaded, strict=True))
        rows, typed = list(range(1, len(loaded[0]) + 1)) if loaded else [], True
    columns = defaultdict(list)
    known = [(*place, header, cells) for header, cells in found if (place := _role_of(header))]
    for role, _, header, cells in sorted(known, key=lambda entry: entry[:2]):
        # Beside a better name, a bare "ID" only numbers the rows.
        if plain(header) != "id" or role not in columns:
            columns[role].append(Cells(header, _text(cells)))
    days = [Cells(name, _text(cells)) for name, cells in found if _is_a_day(name)]
    if days and len(columns.keys() & {"vehicle", "driver", "day", "start", "end"}) == 1:
        return _from_grid(Sheet(rows, columns, typed), days)
    roles = columns.keys() - {"zone", "day", "start", "end"}
    if len(roles) < 2 or not roles & {"vehicle", "driver"}:
        headers = ", ".join(f'"{header}"' for header, _ in found[:20])
        raise RosterError(
            f"it needs two of the columns vehicle, type and driver. It has {headers}."
        )
    return Sheet(rows, columns, typed)


def _is_a_day(header: str) -> bool:
    moment = read_moment(header)
    return bool(moment and moment.day and not moment.time_s)


def _from_grid(sheet: Sheet, days: list[Cells]) -> Sheet:
    """A rota with a column for each day, as one with a row for each of its cells."""
    columns = {
        role: [Cells(cells.header, cells.values * len(days)) for cells in found]
        for role, found in sheet.columns.items()
    }
    named = [name or "" for day in days for name in day.values]
    dates = [read_moment(day.header) for day in days for _ in sheet.rows]
    columns["vehicle" if "driver" in columns else "driver"] = [Cells("name", [*named])]
    columns["day"] = [Cells("date", [moment and moment.day for moment in dates])]
    return Sheet(sheet.rows * len(days), columns, sheet.typed)


class RosterError(InputError):
    """A fault in a roster, told without the name of its file."""


def _header_words() -> list[str]:
    return [
        "vehicle",
        "type",
        "driver",
        "registration",
        "plate",
        "class",
        "from",
        "to",
        "start",
        "date",
        *_names(),
    ]


@cache
def _names() -> dict[str, tuple[str, int]]:
    return {
        spelt: (role, rank)
        for role in NAMED_ROLES
        for rank, name in reversed(list(enumerate(WORDS[role])))
        for spelt in (name, plain(name))
    }


def _role_of(header: str) -> tuple[str, int] | None:
    name = BRACKETS.sub("", header[:200])
    name = re.sub(r"(?i)[\s_](in[\s_])?(kg|t|lbs?)$", "", name)
    if found := _names().get(plain(name)) or _names().get(plain(name).removesuffix("s")):
        return found
    words = set(map(plain, words_of(name)))
    start, end, around = ({*map(plain, WORDS[role])} for role in ("start", "end", "around"))
    if len(words) == 1 and not words & (start | end | around):
        (joined,) = words
        pairs = ({joined[:at], joined[at:]} for at in range(2, len(joined) - 2))
        words = next((p for p in pairs if p & around and p & (start | end)), words)
    if not words or words - start - end - around:
        return None
    if bool(words & end) == bool(words & start - around):
        return ("start" if words <= start and not words & end else "day"), 0
    return ("end" if words & end else "start"), 0


def names_nobody(name: str) -> bool:
    """Whether a cell only stands in for a name, as "Unknown" and a key reader's zeros do."""
    bare = re.sub(r"[\s_()<>\[\]]", "", name.lower())
    return bare in BLANK or name in ("NA", "NaN", "nan") or bool(NO_KEY.fullmatch(bare))


def _text(cells: pl.Series) -> list[str | None]:
    names = as_names(cells)
    nobody = list(filter(names_nobody, names.drop_nulls().unique()))
    return names.replace(nobody, "").to_list() if nobody else names.to_list()
