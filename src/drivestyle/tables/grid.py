"""Rows of cells as people save them, in delimited text or a workbook, and where the header is."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

import polars as pl

from drivestyle.errors import LogError
from drivestyle.tables.limits import (
    MAX_COLUMNS,
    MAX_LINE_BYTES,
    MAX_PREAMBLE_LINES,
    MAX_SHEET_CELLS,
)
from drivestyle.tables.text import BlankError, as_utf8, damage_explained, open_zip

SEPARATORS = ",;\t|"
WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
LOOKAHEAD_ROWS = 20
SURE_MERIT = 5
"""A header this good, with rows of numbers below it, ends the search."""
WORD = re.compile(r"[^\W\d_]")

Judge = Callable[[Sequence[str]], int]
"""How much a row looks like the header that is sought; 0 if not at all."""


class Row(NamedTuple):
    """Trimmed cells, and the 1-based line or row of the file at which they begin."""

    number: int
    cells: list[str]


class Spacing(Enum):
    """How spaces set columns apart: whether a day and the time after it are one cell."""

    DAY_WITH_TIME = auto()
    DAY_APART = auto()


@dataclass(frozen=True)
class TextFormat:
    """How a table is written as delimited text.

    Attributes
    ----------
    encoding, separator : str
    spacing : Spacing or None
    header : bytes
        The header's lines, in UTF-8.
    names, headers : tuple of str
        The header's own cells, and the same with any units that stand below them.
    decimal : str or None
        A comma, if the rows have shown that to be their decimal mark.
    start : str or None
        The date and time at which its clock read 0, as a line above the header spells it.
    """

    encoding: str
    separator: str
    spacing: Spacing | None
    header: bytes
    names: tuple[str, ...]
    headers: tuple[str, ...]
    decimal: str | None
    start: str | None = None

    def cells(self, line: bytes) -> list[str]:
        """The cells of one line; none if it cannot be split."""
        if self.spacing:
            line = spaces_as_tabs(line.rstrip(), self.spacing)
        text = line.decode(self.encoding, "replace").removeprefix("\ufeff")
        if '"' not in text:
            return text.split(self.separator)
        try:
            return next(TextGrid(text.encode(), self.separator).rows()).cells
        except (csv.Error, LogError):
            return []


@dataclass(frozen=True)
class TextGrid:
    """Delimited text in UTF-8. Where spaces set its columns apart, they have become tabs."""

    content: bytes
    separator: str
    spacing: Spacing | None = None

    def rows(self, offset: int = 0) -> Iterator[Row]:
        """Every row from a byte on, parsed as it is asked for."""
        stream = io.BytesIO(self.content)
        stream.seek(offset)

        def lines() -> Iterator[str]:
            while line := stream.readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    raise LogError(f"it has a line of over {MAX_LINE_BYTES:,} bytes.")
                yield line.decode(errors="replace").removeprefix("\ufeff").replace("\r", "")

        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True)
        number = 1
        for cells in reader:
            yield Row(number, list(map(str.strip, cells)))
            number = reader.line_num + 1


@dataclass(frozen=True)
class SheetGrid:
    """One sheet of a workbook, as text, from its cell A1."""

    frame: pl.DataFrame
    name: str

    def rows(self) -> Iterator[Row]:
        """Every row."""
        for number, cells in enumerate(self.frame.iter_rows(), start=1):
            yield Row(number, [(cell or "").strip() for cell in cells])


Grid = TextGrid | SheetGrid


class HeaderMatch(NamedTuple):
    """A grid's first rows, the place of its header among them, and how well that matched."""

    grid: Grid
    head: list[Row]
    at: int
    merit: tuple[int, int]


def find_headers(content: bytes, judge: Judge, *, decoded: bool = False) -> list[HeaderMatch]:
    """The best header of a text, or of each sheet of a workbook that is not empty."""
    if content.startswith(WORKBOOK_MAGIC):
        found = [header for grid in _sheets(content) if (header := _best([grid], judge))]
    else:
        header = _in_text(content if decoded else as_utf8(content), judge)
        found = [header] if header else []
    if not found:
        raise BlankError("it is empty.")
    return found


def _in_text(text: bytes, judge: Judge) -> HeaderMatch | None:
    start = text[:MAX_LINE_BYTES]
    if b"\r" in start and start.count(b"\n", 0, 65_536) * 4 < start.count(b"\r", 0, 65_536):
        text = text.replace(b"\r", b"\n")
    marks = [mark for mark in SEPARATORS if mark.encode() in start] or [","]
    found = _best((TextGrid(text, mark) for mark in marks), judge)
    if found and not found.merit[0]:
        return (_aligned(text, judge) if len(found.head[-1].cells) < 2 else None) or found
    return found


def _aligned(text: bytes, judge: Judge) -> HeaderMatch | None:
    """A table set apart by spaces. Only the count of cells shows which header each is under."""
    for spacing in Spacing:
        found = _best([TextGrid(spaces_as_tabs(text[:MAX_LINE_BYTES], spacing), "\t")], judge)
        if not found or found.merit[0] <= 1:
            return None
        header, *rows = (sum(map(bool, row.cells)) for row in found.head[found.at :])
        if header in rows[-5:] or not _is_body(found.head[-3:]):
            return found._replace(grid=TextGrid(spaces_as_tabs(text, spacing), "\t", spacing))
    raise LogError(
        "spaces set its columns apart, and its header and rows have unequal numbers of them. "
        "Save it with commas or tabs, and a header for every column."
    )


def spaces_as_tabs(text: bytes, spacing: Spacing) -> bytes:
    """A bracketed unit stays with its name, and PM with its time."""
    text = re.sub(rb"(?m)^[ \t#]+", b"", text)
    text = re.sub(rb"[ \t]++(?![(\[]|[AP]M\b)", b"\t", text)
    if spacing is Spacing.DAY_APART:
        return text
    return re.sub(rb"(\d[-/.]\d\d?[-/.]\d+)\t(?=\d\d?:)", rb"\1 ", text)


def _best(grids: Iterable[Grid], judge: Judge) -> HeaderMatch | None:
    """The row that the judge likes best; failing that, the first of the widest."""
    best, best_rank = None, (0, False, 0)
    for grid in grids:
        head: list[Row] = []
        at, most = 0, (0, 0)
        # A quote that never closes ends the search under this separator, not under the others.
        with suppress(csv.Error):
            for row in islice(grid.rows(), MAX_PREAMBLE_LINES):
                if len(row.cells) > MAX_COLUMNS:
                    raise LogError(f"it has over {MAX_COLUMNS:,} columns.")
                head.append(row)
                filled = list(filter(None, row.cells))
                worded = any(map(WORD.search, filled))
                merit = (judge(row.cells) if worded else 0, len(filled) if worded else 1)
                # A list of channels may stand above the header, with an empty row between.
                again = merit[0] == most[0] > 0 and not any(head[-2].cells)
                if (filled and merit > most) or (
                    again and not any(_is_body([r]) for r in head[at:])
                ):
                    at, most = len(head) - 1, merit
                if (
                    most[0] >= SURE_MERIT
                    and len(head) > at + LOOKAHEAD_ROWS
                    and _is_body(head[-3:])
                ):
                    break
        # A mark that splits only the header is part of its names.
        rank = most[0], most[0] > 0 and any(row.cells[1:] for row in head[at + 1 :]), most[1]
        if most[1] and rank > best_rank:
            best, best_rank = HeaderMatch(grid, head, at, most), rank
    return best


def _is_body(rows: list[Row]) -> bool:
    """Whether rows are alike in width and each has a number, as a preamble's are not."""
    return len({len(row.cells) for row in rows}) == 1 and all(
        sum(cell[:1].isdigit() for cell in row.cells) >= min(2, len(row.cells)) > 0 for row in rows
    )


def _refuse_vast_sheets(content: bytes) -> None:
    """One stray cell in a sheet's far corner would make all the cells up to it take memory."""
    with damage_explained(RuntimeError, ValueError), open_zip(content) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})', member.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > MAX_SHEET_CELLS:
                    raise LogError(
                        f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past "
                        f"{MAX_SHEET_CELLS:,} cells. Clear that cell, or save the sheet as CSV."
                    )


def _sheets(content: bytes) -> Iterator[SheetGrid]:
    import fastexcel

    if content.startswith(b"PK"):
        _refuse_vast_sheets(content)
    with damage_explained(Exception):
        book = fastexcel.read_excel(content)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width:
                yield SheetGrid(pl.DataFrame(sheet), name)
