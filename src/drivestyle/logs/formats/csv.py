"""Logs in delimited text or in a workbook: their headers, and the rows that each governs."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, groupby, islice, pairwise, zip_longest
from typing import NamedTuple

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.match import tabulate
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, with_unit
from drivestyle.logs.vocabulary import meaning, meanings, signals_in, unit_named
from drivestyle.tables.cells import PLACEHOLDERS, shows_decimal_comma
from drivestyle.tables.grid import (
    WORD,
    WORKBOOK_MAGIC,
    HeaderMatch,
    Judge,
    Row,
    SheetGrid,
    TextFormat,
    TextGrid,
    find_headers,
)
from drivestyle.tables.limits import MAX_LINE_BYTES
from drivestyle.tables.text import as_utf8, encoding_of
from drivestyle.tables.words import squash
from drivestyle.trip import Provenance

MAX_STACKED_ROWS = 3
SAMPLE_ROWS = 8
MAX_CELL_LINES = 5
NOT_QUOTES = bytes(set(range(256)) - set(b'"\n'))
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")
# A time before its milliseconds, or words before more words, as in an address.
MAY_BE_SPLIT = re.compile(r":\d\d:\d\d\n\d{3}$|^[^:]*[^\W\d_]{2}\.?\n[^:]*[^\W\d_]{2}[^:]*$")
HAS_VALUE = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?$|.*\d:\d\d")

WEIGHTS = {"speed": 4, "time": 2, "latitude": 2, "longitude": 2, "channel": 1, "value": 2}
MAX_HEADERS = 1000
TITLE_LINES = 6
START_TIME = re.compile(rb"# ?StartTime ?= ?([ -~]{8,40})")
TITLE = re.compile(r"([^:,;\t|]+)[:,;\t|]++\s*+[,;\t|]?([^;\t|,]+)")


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
    if len(stack) > MAX_STACKED_ROWS:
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
    """A header and the bytes of its rows, which load when it is called.

    A logger that restarts may write another header.
    """

    grid: TextGrid
    text: TextFormat
    start: int
    stop: int
    sample: list[list[str]]

    def __call__(self, positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
        """Columns as floats where the sample promises that and all the rows keep the promise."""
        if floats := self.floats_among(positions, textual):
            with suppress(pl.exceptions.ComputeError):
                return self.parse(positions, floats)
        return self.parse(positions, ())

    def floats_among(self, positions: Sequence[int], textual: Collection[int]) -> frozenset[int]:
        """The columns in which the sample has only plain numbers."""
        return frozenset(
            at
            for at in (positions if self.text.decimal != "," else ())
            if at not in textual and all(NUMBER.fullmatch(r[at]) for r in self.sample if r[at:])
        )

    def parse(self, positions: Sequence[int], floats: Collection[int]) -> list[pl.Series]:
        """Columns as text, or as ``floats``."""
        content = self.grid.content
        skipped = content.count(b"\n", 0, self.start) if self.start < MAX_LINE_BYTES else 0
        if self.stop < len(content) or not skipped:
            content, skipped = content[self.start : self.stop], 0
        quoted = self.grid.content.find(b'"', self.start, self.stop) >= 0
        if quoted:
            content, skipped = _with_sound_quotes(self.grid, self.start, self.stop), 0
        # A row that begins with "#12", as a vehicle's name may, is no comment.
        comments = b"#" in content and not any(row[0].startswith("#") for row in self.sample)
        widest = max(len(row) for row in [self.text.headers, *self.sample])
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
        if opens and odd and odd[-1] - at <= MAX_CELL_LINES:
            odd.pop()
        else:
            lines[at] = lines[at].replace(b'"', b" ")
    return b"\n".join(lines)


def _section(grid: TextGrid, start: int, stop: int, encoding: str, decimal: str | None) -> Section:
    """The section whose header begins at a byte. ``decimal`` is the mark that is known."""
    content = grid.content
    head = list(
        islice(
            TextGrid(content[start : min(stop, start + MAX_LINE_BYTES)], grid.separator).rows(), 20
        )
    )
    headers, body = stacked(head)
    stream = io.BytesIO(content)
    stream.seek(start)
    header = b"".join(islice(stream, body - 1))[: stop - start]
    start += len(header)
    sample = [row.cells for row in head if row.number >= body]
    for share in 0.3, 0.6:
        offset = content.find(b"\n", start + int((stop - start) * share), stop) + 1
        lines = content[offset : min(stop, offset + 16_384)].split(b"\n", SAMPLE_ROWS)[:-1]
        if offset:
            sample += [row.cells for row in TextGrid(b"\n".join(lines), grid.separator).rows()]
    sample = [row for row in sample if any(row) and not _is_comment(row, len(headers))]
    if any(map(meaning, headers)):
        _refuse_wider_rows(headers, sample, grid.separator)
    if shows_decimal_comma(chain(*sample)):
        decimal = ","
    names = tuple(head[0].cells)
    text = TextFormat(
        encoding, grid.separator, grid.spacing, header, names, tuple(headers), decimal
    )
    return Section(grid, text, start, stop, sample)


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


def read(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The table of a text, or of each sheet of a workbook."""
    if not content.startswith(WORKBOOK_MAGIC):
        return read_text(as_utf8(content, encoding := encoding_of(content)), encoding, options)
    found = find_headers(content, header_judge(options))
    return [_from_sheet(one, one.grid) for one in found if isinstance(one.grid, SheetGrid)]


def read_text(text: bytes, encoding: str, options: ReadOptions) -> list[RawTable]:
    """The tables of a text that has been turned from some encoding into UTF-8."""
    return _from_text(*_first_header(text, options), encoding)


def read_stretch(text: bytes, before: TextFormat | str, options: ReadOptions) -> RawTable | None:
    """A stretch of a long text, given the format of the stretch before or, first, the encoding.

    It is None if the text is not one plain table, as when titles name the vehicles of its parts.
    """
    if isinstance(before, str):
        (grid, first), encoding, earlier = _first_header(text, options), before, None
        if grid.content is not text:
            return None
    else:
        grid, first = TextGrid(before.header + text, before.separator), 0
        encoding, earlier = before.encoding, before
    tables = _from_text(grid, first, encoding, earlier, titles=False)
    return tables[0] if len(tables) == 1 else None


class Opening(NamedTuple):
    """How a text is written, the lines above its first row, and the owner that a title names."""

    text: TextFormat
    lines: int
    owner: str


def read_opening(content: bytes, options: ReadOptions) -> Opening:
    """What the first lines of a text show.

    Raises
    ------
    LogError
        If they do not hold a log's header and a row.
    """
    encoding = encoding_of(content)
    grid, first = _first_header(as_utf8(content, encoding), options)
    section = _section(grid, first, len(grid.content), encoding, None)
    lines = grid.content.count(b"\n", 0, section.start)
    tabulate(RawTable(list(section.text.headers), section, text=section.text), options)
    if not any(HAS_VALUE.match(cell) for row in section.sample for cell in row):
        raise LogError("it has a header but no rows.")
    return Opening(section.text, lines, owner_above(grid, first))


def _first_header(text: bytes, options: ReadOptions) -> tuple[TextGrid, int]:
    """A text's grid, and the byte at which its header begins."""
    (found,) = find_headers(text, header_judge(options), decoded=True)
    assert isinstance(found.grid, TextGrid)
    above = islice(io.BytesIO(found.grid.content), found.head[found.at].number - 1)
    return found.grid, sum(map(len, above))


# The rows below a header mostly repeat their words, such as the vehicle's name.
@lru_cache(maxsize=64)
def _signals_merit(words: tuple[str, ...], holds_value: bool) -> int:
    meant = map(meaning, words) if holds_value else meanings(words)
    known = {cell: found.signal for cell, found in zip(words, meant, strict=True) if found}
    # A row of units names nothing, though "mph" among names does.
    signals = set() if all(unit_named(*pair) for pair in known.items()) else set(known.values())
    return sum(WEIGHTS.get(signal, 1) for signal in signals)


def header_judge(options: ReadOptions) -> Judge:
    named = {squash(name) for name in options.columns.values()}

    def judge(cells: Sequence[str]) -> int:
        holds_value = any(map(HAS_VALUE.match, cells[:2]))
        chosen = len(named & set(map(squash, cells))) if named else 0
        merit = _signals_merit(tuple(filter(WORD.search, cells)), holds_value) + 4 * chosen
        # "Speed,km/h" or "Time,10:15" in a preamble is a remark, and holds a value.
        return merit if not holds_value or merit > 4 else min(merit, 1)

    return judge


def _from_sheet(found: HeaderMatch, grid: SheetGrid) -> RawTable:
    headers, body = stacked(found.head[found.at :])
    rows = grid.frame.slice(body - 1)
    return RawTable(headers, lambda wanted, _: [rows.to_series(at) for at in wanted], grid.name)


def _from_text(
    grid: TextGrid,
    first: int,
    encoding: str,
    before: TextFormat | None = None,
    *,
    titles: bool = True,
) -> list[RawTable]:
    """The tables from the header at a byte on; none if later ones have unwanted ``titles``."""
    record = Provenance()
    end = end_of_whole_rows(grid, first, record)
    starts = [first, *_later_headers(grid, first, end)]
    if not titles and any(owner_above(grid, start) for start in starts[1:]):
        return []
    decimal = before.decimal if before else None
    sections = [_section(grid, *span, encoding, decimal) for span in pairwise([*starts, end])]
    decimal = next((section.text.decimal for section in sections if section.text.decimal), None)
    text = replace(sections[-1].text, decimal=decimal)
    # A header with no rows, as when one is written twice, is no log of its own.
    kept = [at for at, section in enumerate(sections) if section.sample] or [0]
    sections, starts = [sections[at] for at in kept], [starts[at] for at in kept]
    if len(sections) == 1:
        if stated := START_TIME.search(grid.content, 0, first):
            text = replace(text, start=stated[1].decode())
        elif before:
            text = replace(text, start=before.start)
        return [RawTable(list(sections[0].text.headers), sections[0], None, None, record, text)]
    record.repaired(len(sections) - 1, "later headers followed")
    # Where the speed changes its name or unit, or a title names another vehicle, what follows
    # is a log of its own.
    owners = [""]
    for start in starts:
        owners.append(owner_above(grid, start) or owners[-1])
    titled = zip(sections, owners[1:], strict=True)
    logs = groupby(titled, lambda pair: (_speeds_of(pair[0]), pair[1]))
    tables: dict[str, RawTable] = {}
    for number, ((_, owner), alike) in enumerate(logs, start=1):
        name = owner if owner and owner not in tables else f"{owner} part{number}".strip()
        tables[name] = _joined([section for section, _ in alike], name, record.copy(), text)
    return list(tables.values())


def owner_above(grid: TextGrid, start: int) -> str:
    """The vehicle or driver that titles above a header name, as in "Vehicle: Truck 7"."""
    lines = grid.content[max(start - 2000, 0) : start].decode("utf-8-sig", "replace").splitlines()
    names = []
    for line in lines[-TITLE_LINES:]:
        title = TITLE.fullmatch(line.replace('"', "").strip(f"#{grid.separator} "))
        if title and (found := meaning(title[1])) and found.signal in ("vehicle", "driver"):
            names.append(title[2])
    return " ".join(names)


def _speeds_of(section: Section) -> set[str]:
    return {
        name
        for name in section.text.headers
        if (found := meaning(name)) and found.signal == "speed"
    }


def _joined(sections: list[Section], name: str, record: Provenance, text: TextFormat) -> RawTable:
    keys = [
        {(header, headers[:at].count(header)): at for at, header in enumerate(headers)}
        for headers in (section.text.headers for section in sections)
    ]
    union = list(dict.fromkeys(key for own in keys for key in own))

    def load(positions: Sequence[int], _: Collection[int]) -> list[pl.Series]:
        frames = []
        for section, own in zip(sections, keys, strict=True):
            places = {str(at): own[union[at]] for at in positions if union[at] in own}
            cells = section(list(places.values()), places.values()) if places else []
            frames.append(pl.DataFrame(dict(zip(places, cells, strict=True))))
        joined = pl.concat(frames, how="diagonal")
        return [joined[str(at)] for at in positions]

    return RawTable([header for header, _ in union], load, name, provenance=record, text=text)


def header_word(names: Sequence[str]) -> str | None:
    """The name by which a header is known when it comes again: its clock's, or its speed's."""
    known = {found.signal: name for name in names[::-1] if (found := meaning(name))}
    return known.get("time") or known.get("speed")


def repeats_header(cells: Sequence[str], word: str | None) -> bool:
    """Whether a row is a header again, perhaps with other columns."""
    return word in cells and sum(map(bool, cells)) > 1 and not any(map(HAS_VALUE.match, cells[:2]))


def _later_headers(grid: TextGrid, first: int, stop: int) -> Iterator[int]:
    """Where the lines begin that repeat the header at ``first``."""
    content = grid.content
    start = content.find(b"\n", first) + 1 or len(content)
    if not (name := header_word(next(grid.rows(first)).cells)):
        return
    word = name.encode()
    # Looking for one byte is many times quicker than looking for a word.
    rare = next((bytes([b]) for b in word if b not in content[start : start + 2000]), word)
    at = start if content.find(rare, start, stop) >= 0 else -1
    for _ in range(MAX_HEADERS):
        if at < 0 or (at := content.find(word, at, stop)) < 0:
            return
        line = content.rfind(b"\n", 0, at) + 1
        if repeats_header(next(grid.rows(line)).cells, name):
            yield line
        at = content.find(b"\n", at)


def end_of_whole_rows(grid: TextGrid, first: int, record: Provenance) -> int:
    """Where the text ends, less a last line that the logger did not finish."""
    content = grid.content
    last = content.rfind(b"\n") + 1
    if last == len(content) or last <= first:
        return len(content)
    before = content.rfind(b"\n", 0, last - 1) + 1
    above, cut = (next(grid.rows(at), Row(0, [])).cells for at in (before, last))
    short = len(cut) < len(above) or content.count(b'"', last) % 2
    if not short and cut and above and cut[-1].isdigit():
        # What is left of 57.3 may be 5.
        whole = re.match(r"\d*", above[-1])[0]  # type: ignore[index]
        short = len(cut[-1]) < len(whole) < 9 and 0 < 2 * int(cut[-1]) < int(whole)
    if not short:
        return len(content)
    record.repairs.append("the last line was cut short and is left out")
    return last
