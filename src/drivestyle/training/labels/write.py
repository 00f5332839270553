"""Changing rows of a labels file that someone else may be editing too.

Every other byte stays as it was typed.
"""

import csv
import io
import os
import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from drivestyle.errors import DrivestyleError, InputError
from drivestyle.files import FORMULA_START, staged
from drivestyle.tables.grid import WORKBOOK_MAGIC, TextGrid
from drivestyle.tables.sheet import find_header, read_sheet
from drivestyle.tables.text import ENCODINGS, as_utf8
from drivestyle.training.labels.read import HEADER_WORDS, HEADERS, places_of

COLUMNS = tuple(HEADERS)
SAVE_AS_CSV = 'Save it as "CSV UTF-8", and give that file as --labels.'

Cells = Mapping[str, str | None]
"""Some of a row's cells, by their names in ``COLUMNS``."""

PACKED_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".gz"}
MAX_BYTES = 20_000_000
LOCK_WAIT_S = 10
ATTEMPTS = 5


@dataclass(frozen=True)
class Edit:
    """Rows to add at the end, cells to set by row number, and rows to drop.

    A dropped row in which someone has typed anything else only loses its style and behaviours.
    """

    add: Sequence[Cells] = ()
    change: Mapping[int, Cells] = field(default_factory=dict)
    drop: Sequence[int] = ()


def inert(text: str) -> str:
    """Text that a spreadsheet will not run. ``train`` reads names through the apostrophe."""
    return re.sub(FORMULA_START, r"'\1", text.strip())


class Records:
    """Delimited text as the records that it was typed in, by the line at which each begins."""

    def __init__(self, content: bytes, path: Path) -> None:
        self._path, as_read = path, as_utf8(content).decode("utf-8-sig")
        # These keep a byte-order mark as a character, so it is written back as it was.
        codecs = [c for c in ENCODINGS if c not in ("ascii", "utf_16", "utf_32")]
        same = [c for c in codecs if content.decode(c, "replace").lstrip("\ufeff") == as_read]
        found = find_header(content, HEADER_WORDS)
        assert isinstance(found.grid, TextGrid)
        if not same or found.grid.separator not in as_read:
            raise InputError(f"{path} is laid out in a way that we cannot write. {SAVE_AS_CSV}")
        self._codec, self._separator = same[0], found.grid.separator
        text = content.decode(self._codec)
        lines = io.StringIO(text, newline="\n" if "\n" in text else "\r").readlines()
        self._header_at, self._header = found.head[found.at]
        self._newline = _ending(lines[self._header_at - 1]) or _ending(lines[0]) or "\n"
        self._cells = dict(found.grid.rows())
        ends = [*list(self._cells)[1:], len(lines) + 1]
        self._records = {
            start: "".join(lines[start - 1 : end - 1])
            for start, end in zip(self._cells, ends, strict=True)
        }

    def apply(self, edit: Edit, before: Mapping[int, Cells]) -> list[Cells]:
        """Make the edit, and return what the rows that were read ``before`` should now be."""
        written = [*edit.add, *edit.change.values()]
        self._widen([c for c in COLUMNS if c != "driver" and any(row.get(c) for row in written)])
        places, change, rows = places_of(self._header), dict(edit.change), dict(before)
        for number in edit.drop:
            if any(c for at, c in enumerate(self._cells[number]) if at not in places.values()):
                change[number] = {"style": None, "behaviours": None}
            else:
                del self._records[number], rows[number]
        last = max(self._records)
        if edit.add and not _ending(self._records[last]):
            self._records[last] += self._newline
        change |= dict(enumerate(edit.add, start=max(self._cells) + 1))
        for number, given in change.items():
            new = {c: inert(given[c] or "") for c in given if c in places}
            lines = io.StringIO(self._records.get(number, "").rstrip("\r\n"), newline="")
            cells = next(csv.reader(lines, delimiter=self._separator, skipinitialspace=True), [])
            cells += [""] * (len(self._header) - len(cells))
            for column, value in new.items():
                cells[places[column]] = value
            record = io.StringIO()
            csv.writer(record, delimiter=self._separator).writerow(cells)
            self._records[number] = record.getvalue().removesuffix("\r\n") + self._newline
            rows[number] = {**rows.get(number, {}), **{c: v or None for c, v in new.items()}}
        return list(rows.values())

    def _widen(self, needed: Sequence[str]) -> None:
        """Add the columns that the file lacks on its right, with empty cells below them."""
        added = [column for column in needed if column not in places_of(self._header)]
        if not added:
            return
        width = len(self._header) + len(added)
        for number, cells in self._cells.items():
            if cells == self._header:
                more = "".join(self._separator + name for name in added)
            elif number > self._header_at and len(cells) > 1:
                more = self._separator * (width - len(cells))
            else:
                continue
            record = self._records[number]
            self._records[number] = record.rstrip("\r\n") + more + _ending(record)
        self._header = [*self._header, *added]

    def encoded(self) -> bytes:
        """The whole file, in its own encoding."""
        try:
            return "".join(self._records.values()).encode(self._codec)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self._path} is in an encoding ({self._codec}) that has no "
                f"{error.object[error.start]!r}. {SAVE_AS_CSV}"
            ) from error


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


class _ChangedMeanwhileError(Exception):
    pass


def content_of(path: Path) -> bytes:
    """The file's bytes, or none if it is blank or not there yet."""
    try:
        if not path.exists():
            return b""
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"{path} is no labels file: it must be a file of at most {MAX_BYTES / 1e6:g} MB."
            )
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return content if content.removeprefix(BOM_UTF8).strip() else b""


def is_packed(path: Path) -> bool:
    """Whether it is a workbook or compressed. We read those, and never write them."""
    content = content_of(path)
    if not content:
        return path.suffix.lower() in PACKED_SUFFIXES
    return content.startswith((*WORKBOOK_MAGIC, b"\x1f\x8b"))


def read_cells(path: Path) -> pl.DataFrame:
    """``row`` and ``COLUMNS`` as text, for every row: also blank ones, which ``train`` ignores."""
    sheet = read_sheet(path, HEADER_WORDS)
    places = places_of(sheet.columns)
    return sheet.select(
        "row",
        **{n: pl.nth(places[n]) if n in places else pl.lit(None, pl.String) for n in COLUMNS},
    )


def rewrite(path: Path, plan: Callable[[], Edit], *, rehearse: bool = False) -> None:
    """Apply the edit that ``plan`` makes from the file as it is now, and flush it to disk.

    The new file replaces the old only if it reads back as intended, and nobody has saved the old
    one meanwhile; if somebody has, ``plan`` is asked again. ``rehearse`` stops before that step.
    """
    if is_packed(path):
        raise InputError(
            f"{path} is a workbook or is compressed, and writing to it could lose its formulas, "
            f"charts or formatting. {SAVE_AS_CSV}"
        )
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        with FileLock(target.with_name(f".{target.name}.lock"), timeout=LOCK_WAIT_S):
            for _ in range(ATTEMPTS):
                with suppress(_ChangedMeanwhileError):
                    return _replace(target, plan, rehearse)
        raise Timeout(str(target))
    except (OSError, DrivestyleError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if isinstance(error, InputError) or not isinstance(cause, OSError):
            raise
        raise InputError(
            f"Cannot write to {path}: {cause.strerror or 'another program keeps it busy'}. "
            "If a spreadsheet has it open, close it and try again."
        ) from error


def _replace(path: Path, plan: Callable[[], Edit], rehearse: bool) -> None:
    before = content_of(path)
    rows = read_cells(path).rows_by_key("row", named=True, unique=True) if before else {}
    edit = plan()
    if content_of(path) != before:
        raise _ChangedMeanwhileError
    if edit == Edit():
        return
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    text = Records(before or f"{separator.join(COLUMNS)}\n".encode(), path)
    intended = text.apply(edit, rows)
    with staged(path.parent) as folder:
        draft = folder / path.name
        with draft.open("wb") as file:
            file.write(text.encoded())
            file.flush()
            os.fsync(file.fileno())
        if not _reads_as(draft, intended):
            raise InputError(
                f"{path} would not read back the same after a change, so it is left alone. "
                f"Look for a quote that never closes. Or else: {SAVE_AS_CSV}"
            )
        if before:
            shutil.copymode(path, draft)
        if rehearse:
            draft.unlink()
        if content_of(path) != before:
            raise _ChangedMeanwhileError
    # The new name survives a power cut only once its folder is flushed. Windows cannot do that.
    with suppress(OSError):
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _reads_as(path: Path, rows: Sequence[Cells]) -> bool:
    with suppress(InputError):
        found = [row for row in read_cells(path).drop("row").rows() if any(row)]
        return found == [tuple(map(row.get, COLUMNS)) for row in rows if any(row.values())]
    return False
