"""A header in delimited text, the rows of units below it, and the rows that it governs."""

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.cells import PLACEHOLDERS
from drivestyle.logs.formats.grids import Row, TextGrid
from drivestyle.logs.limits import MAX_LINE_BYTES
from drivestyle.logs.raw import with_unit
from drivestyle.logs.vocabulary import meaning, signals_in

MOST_STACKED_ROWS = 3
SAMPLE_ROWS = 8
LONGEST_CELL_LINES = 5
NOT_QUOTES = bytes(set(range(256)) - set(b'"\n'))
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")
DECIMAL_COMMA = re.compile(r"-?(0,\d+|[\d.]+,(\d\d?|\d{4,}))")
# A time before its milliseconds, or words before more words, as in an address.
MAY_BE_SPLIT = re.compile(r":\d\d:\d\d\n\d{3}$|^[^:]*[^\W\d_]{2}\.?\n[^:]*[^\W\d_]{2}[^:]*$")
HAS_VALUE = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?$|.*\d:\d\d")


def stacked(rows: Sequence[Row]) -> tuple[list[str], int]:
    """The headers that a row of names and the rows of units below it make, and the next line."""
    names, *later = rows
    stack = []
    for row in later:
        if not any(row.cells) or (_is_comment(row.cells, len(names.cells)) and not row.cells[1:]):
            continue
        if any(map(HAS_VALUE.match, row.cells)) or row.cells == names.cells:
            body = row.number
            break
        stack.append(row.cells)
    else:
        body, stack = names.number + 1, []
    if len(stack) > MOST_STACKED_ROWS:
        body, stack = later[0].number, []
    headers = []
    for name, *below in zip_longest(names.cells, *stack, fillvalue=""):
        below = [text.strip("[]()") for text in below if text.lower() not in PLACEHOLDERS]
        if not name and below:
            name = below.pop(0)
        # As much of what stands below the name as still makes sense of it.
        spelt = [with_unit(name, " ".join(below))]
        spelt += [with_unit(name, text) for text in below]
        if (alone := meaning(name)) and (alone.unit or alone.signal != "speed"):
            spelt.append(name)
        headers.append(next(filter(meaning, spelt), spelt[0]))
    return headers, body


@dataclass(frozen=True)
class Section:
    """A header and the bytes of its rows. A logger that restarts may write another header."""

    grid: TextGrid
    headers: list[str]
    start: int
    stop: int
    sample: list[list[str]]

    def load(self, positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
        """Columns as floats where the sample promises that and all the rows keep the promise."""
        plain = {
            at
            for at in positions
            if at not in textual and all(NUMBER.fullmatch(r[at]) for r in self.sample if r[at:])
        }
        commas = any(DECIMAL_COMMA.fullmatch(cell) for row in self.sample for cell in row)
        if plain and not commas:
            try:
                return self._parse(positions, plain)
            except pl.exceptions.ComputeError:
                pass
        columns = self._parse(positions, ())
        return [
            _without_grouping_points(cells) if commas and at not in textual else cells
            for at, cells in zip(positions, columns, strict=True)
        ]

    def _parse(self, positions: Sequence[int], floats: Collection[int]) -> list[pl.Series]:
        content = self.grid.content
        skipped = content.count(b"\n", 0, self.start) if self.start < MAX_LINE_BYTES else 0
        if self.stop < len(content) or not skipped:
            content, skipped = content[self.start : self.stop], 0
        quoted = self.grid.content.find(b'"', self.start, self.stop) >= 0
        if quoted:
            content, skipped = _with_sound_quotes(self.grid, self.start, self.stop), 0
        # A row that begins with "#12", as a vehicle's name may, is no comment.
        comments = b"#" in content and not any(row[0].startswith("#") for row in self.sample)
        widest = max(len(row) for row in [self.headers, *self.sample])
        frame = pl.read_csv(
            content,
            has_header=False,
            skip_lines=skipped,
            separator=self.grid.separator,
            quote_char='"' if quoted else None,
            comment_prefix="#" if comments else None,
            schema={str(at): pl.Float64 if at in floats else pl.String for at in range(widest)},
            columns=sorted(positions),
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
            raise_if_empty=False,
        )
        return [frame[str(at)] for at in positions]


def _with_sound_quotes(grid: TextGrid, start: int, stop: int) -> bytes:
    """Rows in which a stray quote, as in a note on 17" wheels, cannot swallow the rows below."""
    mark, rows = grid.separator.encode(), grid.content[start:stop]
    if mark + b' "' in rows[:65_536]:
        rows = rows.replace(mark + b' "', mark + b'"')
    if b'"' not in rows.translate(None, NOT_QUOTES).replace(b'""', b""):
        return rows
    lines = rows.split(b"\n")
    odd = [at for at, line in enumerate(lines) if line.count(b'"') % 2][::-1]
    while odd:
        at = odd.pop()
        opens = (mark + lines[at].replace(b'""', b"")).rpartition(b'"')[0].endswith(mark)
        if opens and odd and odd[-1] - at <= LONGEST_CELL_LINES:
            odd.pop()
        else:
            lines[at] = lines[at].replace(b'"', b" ")
    return b"\n".join(lines)


def _without_grouping_points(cells: pl.Series) -> pl.Series:
    """Beside decimal commas, the point in 1.200 groups thousands."""
    dotted = cells.filter(cells.str.contains(".", literal=True))
    if len(dotted) and dotted.str.contains(r"^\s*-?[1-9]\d{0,2}(\.\d{3})+\s*$").all():
        return cells.str.replace_all(".", "", literal=True)
    return cells


def read_section(grid: TextGrid, start: int, stop: int) -> Section:
    """The section whose header begins at a byte."""
    content = grid.content
    head = list(
        islice(
            TextGrid(content[start : min(stop, start + MAX_LINE_BYTES)], grid.separator).rows(), 20
        )
    )
    headers, body = stacked(head)
    stream = io.BytesIO(content)
    stream.seek(start)
    start = min(stop, start + sum(map(len, islice(stream, body - 1))))
    sample = [row.cells for row in head if row.number >= body]
    for share in 0.3, 0.6:
        offset = content.find(b"\n", start + int((stop - start) * share), stop) + 1
        lines = content[offset : min(stop, offset + 16_384)].split(b"\n")[:-1][:SAMPLE_ROWS]
        if offset:
            sample += [row.cells for row in TextGrid(b"\n".join(lines), grid.separator).rows()]
    sample = [row for row in sample if any(row) and not _is_comment(row, len(headers))]
    if any(map(meaning, headers)):
        _refuse_wider_rows(headers, sample, grid.separator)
    return Section(grid, headers, start, stop, sample)


def _is_comment(cells: list[str], width: int) -> bool:
    return cells[0].startswith("#") and not (
        len(cells) == width and any(map(HAS_VALUE.match, cells[1:]))
    )


def _refuse_wider_rows(headers: list[str], sample: list[list[str]], separator: str) -> None:
    """Cells past the header are harmless, unless there are signs that they moved the others."""
    width = len(headers)
    wider = [row for row in sample if any(row[width:]) and any(map(HAS_VALUE.match, row))]
    if len(wider) * 4 <= len(sample):
        return
    counted = [row[0] for row in sample[:3]] in (["1", "2", "3"], ["0", "1", "2"])
    if separator == "," and not any("." in cell for row in sample for cell in row[1:]):
        raise LogError(
            "its rows have more cells than its header, as when commas mark both columns and "
            "decimals. Save it with semicolons between the columns, or with decimal points."
        )
    speeds = [at for at, header in enumerate(headers) if "speed" in signals_in([header])]
    for row in wider:
        for cell, following in pairwise(row[: max(speeds, default=0) + 1]):
            if MAY_BE_SPLIT.search(f"{cell[:200]}\n{following[:200]}"):
                raise LogError(
                    f'its rows have more cells than its header, and "{cell[:40]}{separator}'
                    f'{following[:40]}" may be one cell. Put quotes around such cells.'
                )
    if counted and all(len(row) == width + 1 for row in sample):
        raise LogError(
            "its rows have one cell more than its header, so the first may be a row number. "
            "Give every column a header."
        )
