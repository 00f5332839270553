"""Lines of delimited text, JSON, NMEA or candump to a watcher: which, and where headers stand."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import polars as pl

from drivestyle.errors import LogError
from drivestyle.live.can import CandumpReader
from drivestyle.live.samples import Sample, table_of
from drivestyle.live.watcher import Watcher, next_attempt
from drivestyle.logs.columns.match import assign_columns, require_log
from drivestyle.logs.formats import NMEA, csv, is_candump, nmea
from drivestyle.logs.formats.json_tracks import cells_of
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, distinct
from drivestyle.tables.grid import TextFormat, TextGrid, find_headers
from drivestyle.tables.limits import MAX_PREAMBLE_LINES
from drivestyle.tables.text import damage_explained
from drivestyle.trip import Provenance

PATIENT_LINES = 24
OPENING_SENTENCES = 8
DIGIT = re.compile(rb"\d")
OBJECT = re.compile(rb"[^\[{]{0,7}\{")
VALUE = re.compile(rb"""(?:^|[,;\t| ])["']?[-+]?\.?\d""")


def samples_in(raw: RawTable) -> Iterator[Sample]:
    """The rows of a table that was read whole."""
    columns = raw.load(range(len(raw.headers)), range(len(raw.headers)))
    frame = pl.DataFrame(dict(zip(distinct(raw.headers), columns, strict=True)))
    return frame.iter_rows(named=True)


def _is_header(line: bytes, options: ReadOptions) -> bool:
    """Whether a line names the columns that a log needs."""
    try:
        with damage_explained():
            (found,) = find_headers(line, csv.header_judge(options), decoded=True)
            cells = found.head[0].cells
            columns = assign_columns(cells, options)
            if not {"channel", "value"} <= columns.keys():
                require_log(table_of([], cells, None), columns, options)
    except LogError:
        return False
    return found.merit[0] > 1


class _Delimited:
    """Gives the cells of lines their headers. ``owner`` is the last that a title has named."""

    def __init__(self, text: TextFormat, owner: str) -> None:
        self.text, self.owner, self.word = text, owner, csv.header_word(text.names)
        self._headers, self._width = distinct(text.headers), 0

    def sample(self, cells: list[str]) -> dict[str, str]:
        """Cells by their headers. If they are fewer than before, the last may have been cut."""
        cut = len(cells) < min(self._width, len(self._headers))
        self._width = len(cells)
        return dict(zip(self._headers, cells[:-1] if cut else cells, strict=False))

    def is_whole(self, line: bytes, before: bytes) -> bool:
        """Whether a last line that has no end would be kept in a file."""
        rows = (self.text.separator.join(self.text.cells(each)) for each in (before, line))
        grid = TextGrid("\n".join(rows).encode(), self.text.separator)
        with damage_explained():
            return csv.end_of_whole_rows(grid, 0, Provenance()) == len(grid.content)


class _Sentences:
    """Fixes from NMEA sentences, each judged by what the receiver has sent up to then."""

    def __init__(self, skip: Callable[[str], None]) -> None:
        self._skip, self._receiver, self._count = skip, nmea.Receiver(), 0
        self._waiting: list[nmea.Sentence] = []

    def samples(self, lines: Sequence[bytes], *, last: bool = False) -> Iterator[Sample]:
        """The fixes that some lines complete."""
        ready: list[tuple[bool, bytes]] = []
        for sentence in nmea.sentences_in(b"\n".join(lines)):
            self._receiver.see([sentence])
            self._count += 1
            self._waiting.append(sentence)
            # The first of a fix's GGA and VTG waits for the other.
            first = b"VTG" if self._receiver.speed_first else b"GGA"
            is_open = not self._receiver.sends_rmc and sentence[0][2:5] == first
            if self._count >= OPENING_SENTENCES:
                ready += self._release(len(self._waiting) - is_open)
        ready += self._release(len(self._waiting) if last else 0)
        for from_rmc, group in groupby(ready, lambda pair: pair[0]):
            with damage_explained():
                bodies = [body for _, body in group]
                fixes = nmea.fixes(bodies, from_rmc, self._receiver.speed_first, Provenance())
            yield from fixes.iter_rows(named=True)

    def _release(self, count: int) -> Iterator[tuple[bool, bytes]]:
        released, self._waiting = self._waiting[:count], self._waiting[count:]
        receiver = self._receiver
        for body, checks in released:
            if not receiver.is_sound((body, checks)):
                self._skip("sentences with a wrong checksum")
            elif (body[2:5] == b"RMC") == receiver.sends_rmc:
                yield receiver.sends_rmc, body


def records_in(text: bytes) -> list[dict[str, Any]]:
    """The cells of a JSON object, or of each in a list. Anything else has none."""
    try:
        found = json.loads(text.decode(errors="replace").strip("\ufeff \t,\0"))
        if b"\\ud" in text.lower():  # Half of a surrogate pair is no text.
            json.dumps(found, ensure_ascii=False).encode()
        records = found if isinstance(found, list) else [found]
        return [cells_of(record) for record in records if isinstance(record, dict)]
    except (ValueError, RecursionError):
        return []


class LineReader:
    """Feeds a watcher from the lines of a log. How they are grouped changes nothing."""

    def __init__(self, watcher: Watcher, warn: Callable[[str], None]) -> None:
        self._watcher, self._options, self._warn = watcher, watcher.options, warn
        self._opening: list[bytes] | None = []
        self._attempt_at, self._warned = 2, False
        self._table: _Delimited | None = None
        self._sentences: _Sentences | None = None
        self._candump: CandumpReader | None = None
        self._is_json = False
        self._recent = deque([b""], maxlen=csv.TITLE_LINES)
        self._title: dict[str, str] = {}

    @property
    def has_begun(self) -> bool:
        """Whether the lines have shown what kind of log they are."""
        return bool(self._table or self._sentences or self._candump or self._is_json)

    def feed(self, lines: Sequence[bytes]) -> None:
        """Take some whole lines."""
        for at, line in enumerate(lines):
            if self._opening is not None and not self.has_begun and is_candump(line):
                self._candump, self._opening = CandumpReader(self._watcher), None
            if self._candump:
                self._candump.feed_lines(lines[at:])
                return
            if self._sentences:
                for sample in self._sentences.samples(lines[at:]):
                    self._watcher.take(sample)
                return
            self._line(line)

    def end(self, rest: bytes) -> None:
        """Take a last line that has no end, if it seems whole, and what was held for more.

        Raises
        ------
        LogError
            If the lines never made a log.
        """
        if self._candump:
            self._candump.end()
            return
        table = None if self._is_json else self._table
        if rest and (not table or table.is_whole(rest, self._recent[-1])):
            self.feed([rest])
        if self._opening:
            self._open()
        for sample in self._sentences.samples([], last=True) if self._sentences else ():
            self._watcher.take(sample)
        if not self.has_begun:
            raise self._watcher.fault or LogError("it is empty.")

    def _line(self, line: bytes) -> None:
        if not line.strip(b' \t,;|"'):
            if self._opening and self._opening[-1]:
                self._opening.append(b"")
        elif OBJECT.match(line) and (records := records_in(line)):
            self._is_json, self._opening = True, None
            self._watcher.take(records[0])
        elif self._opening is not None:
            self._opening.append(line)
            # A tracker's table may keep each raw sentence in a column.
            if re.search(NMEA.sign, line) and not (
                self._table or _is_header(self._opening[0], self._options)
            ):
                self._sentences, self._opening = _Sentences(self._watcher.skip), None
                self.feed([line])
            elif len(self._opening) >= self._attempt_at and VALUE.search(line):
                self._open()
        else:
            self._row(line)

    def _row(self, line: bytes) -> None:
        table = None if self._is_json else self._table
        cells = table.text.cells(line) if table else []
        repeated = table and csv.repeats_header(cells, table.word)
        if (repeated or not VALUE.search(line)) and _is_header(line, self._options):
            titles = [above for above in self._recent if len(VALUE.findall(above)) < 2]
            self._opening = [*titles, line]
            self._attempt_at = len(self._opening) + 1
            self._recent.extend([b""] * csv.TITLE_LINES)
            return
        self._recent.append(line)
        if table and DIGIT.search(line):
            sample = table.sample(cells)
            self._watcher.take(sample | self._title if self._title else sample)
        else:
            self._watcher.skip("lines with no numbers" if table else "lines that are not JSON")

    def _open(self) -> None:
        lines, earlier = self._opening or [], self._table
        try:
            with damage_explained():
                content = b"\n".join(lines).rstrip(b"\n") + b"\n"
                text, above, owner = csv.read_opening(content, self._options)
        except LogError as error:
            if not self.has_begun:
                self._watcher.fault = error.with_traceback(None)
            if len(lines) >= PATIENT_LINES and not self._warned:
                self._warned = True
                self._warn(f"Waiting for more rows: {error}")
            if len(lines) >= MAX_PREAMBLE_LINES:
                # A header may yet come. One that has come stays, for the error at the end.
                del lines[MAX_PREAMBLE_LINES // 5 : -MAX_PREAMBLE_LINES // 5]
            self._attempt_at = next_attempt(len(lines))
            return
        before = earlier.text if earlier else None
        if before and text.names == before.names == text.headers:
            # A header may be repeated without the row of units below it.
            text = replace(text, headers=before.headers)
        if self._is_json or not before or text.headers != before.headers:
            self._watcher.new_header(text)
        if earlier and owner not in ("", earlier.owner):
            self._title = {"trip": owner}
        self._table = _Delimited(text, owner or (earlier.owner if earlier else ""))
        self._opening, self._is_json = None, False
        for line in lines[above:]:
            self._line(line)
