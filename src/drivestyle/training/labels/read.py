"""A labels file, as typed into a spreadsheet, to rows that each say what they mean."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import polars as pl

from drivestyle.errors import InputError, UsageError
from drivestyle.features.windows import WINDOW_S
from drivestyle.files import Place
from drivestyle.logs.vocabulary import SIGNALS
from drivestyle.style.classifier import NO_TAGS
from drivestyle.style.verdicts import STYLES, UNKNOWN
from drivestyle.tables.cells import with_decimal_point
from drivestyle.tables.names import name_key
from drivestyle.tables.sheet import read_sheet
from drivestyle.tables.words import entries, squash


def _time_headers(*words: str) -> tuple[str, ...]:
    names = [
        f"{a}{w}{b}" for w in words for a, b in [("", ""), ("", " time"), ("t ", ""), ("time ", "")]
    ]
    return tuple(name + unit for name in names for unit in ("_s", "", " sec", " seconds"))


HEADERS = {
    "trip": ("trip", "trip id", "trip name"),
    "driver": tuple(entries(SIGNALS["driver"]["names"])),
    "start_s": _time_headers("start", "from", "begin", "onset"),
    "end_s": _time_headers("end", "to", "until", "stop", "offset"),
    "style": ("style", "driving style", "label"),
    "behaviours": ("behaviours", "behaviors", "behaviour", "behavior", "tags"),
}
WITHIN = {kind: tuple(entries(SIGNALS[kind]["names"])) for kind in ("run", "condition", "scene")}
"""Columns that narrow a driver's row to some of their trips, under the names that logs use."""
HEADER_WORDS = [name for names in HEADERS.values() for name in names]
TIME_WORDS = re.compile(
    r"\b(start|begin|end|stop|from|to|until|onset|offset|times?|duration|length|span|window"
    r"|t[012]?|min(ute)?s?|sec(ond)?s?|s|ms)\b"
)
NO_LABEL = {UNKNOWN, "-", "?", "n/a", "na"}
RARE_SHARE = 0.1
MAX_STYLES = 20
MAX_PROBLEMS_SHOWN = 20

LabelsInput = Any
"""The path of a labels file, or a Polars or pandas frame with the same columns."""


class LabelRow(NamedTuple):
    """One row. ``row`` counts as a spreadsheet does, so the first below the header is 2."""

    row: int
    trip: str | None
    driver: str | None
    start_s: float | None
    end_s: float | None
    style: str | None
    behaviours: str | None
    within: tuple[tuple[str, str], ...] = ()

    @property
    def is_whole(self) -> bool:
        """Whether it has no times."""
        return self.start_s is None and self.end_s is None

    @property
    def tags(self) -> frozenset[str] | None:
        """The row's behaviours: empty for ``none``, and None where the cell says nothing."""
        words = _words(self.behaviours)
        return words - {NO_TAGS} if words else None


def tag_key(name: str) -> str:
    """A tag without what only its typing decides."""
    return name_key(name).rstrip(". ")


def _words(cell: str | None) -> frozenset[str]:
    text = unicodedata.normalize("NFKC", cell or "")
    is_list = re.fullmatch(r"\[('[^']*',?\s*)*\]", text)  # as pandas saves one
    parts = re.findall(r"'([^']*)'", text) if is_list else re.split(r"[;,|\n]", text)
    return frozenset(filter(None, map(tag_key, parts))) - NO_LABEL


class Problems:
    """Collects what is wrong with a labels file, so that one run shows all of it."""

    def __init__(self, labels: LabelsInput) -> None:
        self.source = str(Place(labels)) if isinstance(labels, str | os.PathLike) else "labels"
        self._found: dict[int, str] = {}

    def add(self, row: int, problem: str) -> None:
        """Note a row's first problem."""
        self._found.setdefault(row, problem)

    def stop_if_any(self) -> None:
        """Raise ``InputError`` with a line for each problem, and the rows that have it."""
        rows_with = defaultdict(list)
        for row in sorted(self._found):
            rows_with[self._found[row]].append(row)
        lines = [f"{self.source}, {_listed(rows)}: {text}" for text, rows in rows_with.items()]
        if len(lines) > MAX_PROBLEMS_SHOWN:
            lines[MAX_PROBLEMS_SHOWN:] = [
                f"... and {len(lines) - MAX_PROBLEMS_SHOWN:,} more problems."
            ]
        if lines:
            raise InputError("\n".join(lines))


def _listed(rows: Sequence[int]) -> str:
    shown, more = ", ".join(map(str, rows[:MAX_PROBLEMS_SHOWN])), len(rows) - MAX_PROBLEMS_SHOWN
    return f"row{'s' * (len(rows) > 1)} {shown}" + (f" and {more:,} more" if more > 0 else "")


def read_label_rows(labels: LabelsInput, problems: Problems) -> list[LabelRow]:
    """The rows that give a style or behaviours. Rows with neither are simply not labelled yet."""
    rows = []
    for cells in _columns(labels, problems.source).iter_rows(named=True):
        style = name_key(cells["style"] or "").rstrip(".")
        cells["style"] = style if style and style not in NO_LABEL else None
        words = _words(cells["behaviours"])
        if not (cells["style"] or words):
            continue
        if NO_TAGS in words and len(words) > 1:
            problems.add(cells["row"], f'its behaviours have "{NO_TAGS}" beside a tag. Drop one.')
        try:
            cells["start_s"], cells["end_s"] = _span_s(cells["start_s"], cells["end_s"])
            within = tuple((kind, value) for kind in WITHIN if (value := cells.pop(kind)))
            rows.append(LabelRow(**cells, within=within))
        except ValueError as error:
            problems.add(cells["row"], str(error))
    return rows


def places_of(header: Sequence[str]) -> dict[str, int]:
    """Where each column of ``HEADERS`` stands in a header, under any of its names."""
    places = _places(header, HEADERS)
    if "end_s" not in places and _copies_trips(header):
        places.pop("start_s", None)
    return places


def _places(header: Sequence[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    names = [squash(cell) for cell in header]
    return {
        column: names.index(found[0])
        for column, spellings in wanted.items()
        if (found := [name for name in map(squash, spellings) if name in names])
    }


def _copies_trips(header: Sequence[str]) -> bool:
    """Whether it is a copy of trips.csv, whose times describe the whole trip."""
    return bool({"distance_km", "score"} & set(header)) and "start_s" not in header


def _columns(labels: LabelsInput, source: str) -> pl.DataFrame:
    sheet = read_sheet(labels, HEADER_WORDS)
    places = places_of(sheet.columns) | _places(sheet.columns, WITHIN)
    found = {n: sheet.columns[places[n]] if n in places else None for n in HEADERS | WITHIN}
    if not (found["trip"] or found["driver"]) or not (found["style"] or found["behaviours"]):
        raise InputError(
            f"{source} needs a trip or driver column and a style or behaviours column. "
            f"It has: {', '.join(sheet.columns[1:])}."
        )
    _check_time_columns(sheet, found, source)
    return sheet.select(
        "row", **{name: pl.col(at) if at else pl.lit(None, pl.String) for name, at in found.items()}
    )


def _check_time_columns(sheet: pl.DataFrame, found: dict[str, str | None], source: str) -> None:
    """A time that went unread would silently stretch a label over its whole trip."""
    if (found["start_s"] and found["end_s"]) or _copies_trips(sheet.columns):
        return
    for header in sheet.columns:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", header).casefold()
        if sheet[header].count() and (
            header in (found["start_s"], found["end_s"]) or TIME_WORDS.search(words)
        ):
            raise InputError(
                f'{source}: column "{header}" looks like a time. Give both start_s and end_s, in '
                "seconds from the start of the trip, or remove it."
            )


def _span_s(start: str | None, end: str | None) -> tuple[float | None, float | None]:
    start_s, end_s = _seconds(start, "start_s"), _seconds(end, "end_s")
    for text in start, end:
        brief = end_s is None or end_s - (start_s or 0) < WINDOW_S / 2
        if brief and re.fullmatch(r"[1-9]\d?\.\d{3}", text or ""):
            raise ValueError(f'"{text}" could be thousands or decimals. Drop the point.')
    return start_s, end_s


def _seconds(text: str | None, column: str) -> float | None:
    """Read ``90``, ``90.5``, ``90,5``, ``90 s``, ``1:30`` or ``0:01:30``."""
    if text is None or text == "-":
        return None
    try:
        text = with_decimal_point(re.sub(r"[\s']|s$", "", text))
    except ValueError as error:
        raise ValueError(f"{column} {error}") from None
    if not re.fullmatch(r"(\d+:){0,2}\d*\.?\d+([eE]\+?\d+)?", text):
        raise ValueError(
            f'{column} "{text[:40]}" is not a time. Give seconds from the start of the trip, '
            "or minutes:seconds."
        )
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def styles_of(
    rows: Sequence[LabelRow], order: Sequence[str] | None, problems: Problems
) -> tuple[tuple[str, ...], bool]:
    """The styles that the rows use, and whether they stand from gentlest to most aggressive."""
    counts = Counter(row.style for row in rows if row.style)
    known = tuple(map(name_key, order)) if order else STYLES
    if len(set(known)) < len(known):
        raise UsageError("--order names a style twice.")
    usual = sum(counts[style] for style in STYLES)
    for row in rows:
        if row.style is None or row.style in known:
            continue
        commoner = [style for style in counts if counts[style] > counts[row.style]]
        like = get_close_matches(row.style, [*known, *commoner][: 2 * MAX_STYLES], 1, cutoff=0.82)
        if order:
            problems.add(row.row, f'style "{row.style}" is not in --order ({", ".join(known)}).')
        elif like and not re.search(r"\d|\b\w\b|^(non|not|un|ab)", row.style):
            problems.add(
                row.row,
                f'style "{row.style}" looks like a slip for "{like[0]}". Correct it, or list '
                "your styles with --order if it is one of its own.",
            )
        elif usual and counts[row.style] <= max(1, RARE_SHARE * usual) < usual / 3:
            problems.add(
                row.row,
                f'"{row.style}" stands alone among the usual styles. Correct it, leave the cell '
                "blank, or list your styles with --order if it is one of its own.",
            )
    if len(counts) > MAX_STYLES:
        raise InputError(f"{problems.source} has {len(counts)} styles; at most {MAX_STYLES} work.")
    ordered = counts.keys() <= set(known)
    return tuple(s for s in known if s in counts) if ordered else tuple(sorted(counts)), ordered
