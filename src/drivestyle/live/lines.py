"""Lines of delimited text, JSON or NMEA to a watcher: which they are, and where headers stand."""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from drivestyle.errors import LogError
from drivestyle.live.rows import VALUE, Delimited, is_header
from drivestyle.live.sentences import Sentences
from drivestyle.live.spellings import Sample
from drivestyle.live.verdict import Verdict
from drivestyle.live.watcher import Watcher, next_attempt
from drivestyle.logs.formats import NMEA
from drivestyle.logs.formats.csv import TITLE_LINES
from drivestyle.logs.formats.json import cells_of
from drivestyle.tables.limits import MAX_PREAMBLE_LINES

PATIENT_LINES = 24
DIGIT = re.compile(rb"\d")


def _record(line: bytes) -> Sample | None:
    try:
        record = json.loads(line.decode(errors="replace").strip("\ufeff \t,"))
        if b"\\ud" in line.lower():  # Half of a surrogate pair is no text.
            json.dumps(record, ensure_ascii=False).encode()
        return cells_of(record) if isinstance(record, dict) else None
    except (ValueError, RecursionError):
        return None


class LineReader:
    """Feeds a watcher from the lines of a log. How they are grouped changes nothing."""

    def __init__(self, watcher: Watcher, warn: Callable[[str], None]) -> None:
        self._watcher, self._options, self._warn = watcher, watcher.options, warn
        self._opening: list[bytes] | None = []
        self._attempt_at, self._warned = 2, False
        self._table: Delimited | None = None
        self._sentences: Sentences | None = None
        self._is_json = False
        self._recent = deque([b""], maxlen=TITLE_LINES)
        self._title: dict[str, str] = {}

    @property
    def has_begun(self) -> bool:
        """Whether the lines have shown what kind of log they are."""
        return bool(self._table or self._sentences or self._is_json)

    def feed(self, lines: Sequence[bytes]) -> Iterator[Verdict]:
        """The verdicts that some whole lines complete, each as soon as it is there."""
        for at, line in enumerate(lines):
            if self._sentences:
                for sample in self._sentences.samples(lines[at:]):
                    yield from self._watcher.feed(sample)
                return
            yield from self._line(line)

    def end(self, rest: bytes) -> Iterator[Verdict]:
        """Take a last line that has no end, if it seems whole, and what was held for more.

        Raises
        ------
        LogError
            If the lines never made a log.
        """
        table = None if self._is_json else self._table
        if rest and (not table or table.is_whole(rest, self._recent[-1])):
            yield from self.feed([rest])
        if self._opening:
            yield from self._open()
        if not self.has_begun:
            raise self._watcher.fault or LogError("it is empty.")

    def _line(self, line: bytes) -> Iterator[Verdict]:
        if not line.strip(b' \t,;|"'):
            if self._opening and self._opening[-1]:
                self._opening.append(b"")
        elif b"{" in line[:8] and (record := _record(line)) is not None:
            self._is_json, self._opening = True, None
            yield from self._watcher.feed(record)
        elif self._opening is not None:
            self._opening.append(line)
            # A tracker's table may keep each raw sentence in a column.
            if re.search(NMEA, line) and not (
                self._table or is_header(self._opening[0], self._options)
            ):
                self._sentences, self._opening = Sentences(self._watcher.skip), None
                yield from self.feed([line])
            elif len(self._opening) >= self._attempt_at and VALUE.search(line):
                yield from self._open()
        else:
            yield from self._row(line)

    def _row(self, line: bytes) -> list[Verdict]:
        table = None if self._is_json else self._table
        cells = table.cells(line) if table else []
        repeated = table and not table.words.isdisjoint(cells)
        if (repeated or not VALUE.search(line)) and is_header(line, self._options):
            titles = [above for above in self._recent if len(VALUE.findall(above)) < 2]
            self._opening = [*titles, line]
            self._attempt_at = len(self._opening) + 1
            self._recent.extend([b""] * TITLE_LINES)
            return []
        self._recent.append(line)
        if table and DIGIT.search(line):
            return self._watcher.feed(table.sample(cells), **self._title)
        self._watcher.skip("lines with no numbers" if table else "lines that are not JSON")
        return []

    def _open(self) -> Iterator[Verdict]:
        lines, earlier = self._opening or [], self._table
        try:
            table = Delimited(lines, self._options)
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
        if earlier and table.names == earlier.names == table.headers:
            # A header may be repeated without the row of units below it.
            table.headers = earlier.headers
        if self._is_json or (earlier and table.headers != earlier.headers):
            yield from self._watcher.new_header()
        if earlier and table.owner not in ("", earlier.owner):
            self._title = {"trip": table.owner}
        table.owner = table.owner or (earlier.owner if earlier else "")
        self._table, self._opening, self._is_json = table, None, False
        for line in lines[table.body :]:
            yield from self._line(line)
