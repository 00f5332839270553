"""Lines of delimited text, JSON or NMEA to samples, and so to verdicts."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from operator import xor
from typing import Any

from drivestyle.errors import LogError
from drivestyle.live.following import NEW_FILE, Splitter
from drivestyle.live.spellings import Sample
from drivestyle.live.verdict import Verdict
from drivestyle.live.watcher import PATIENT_SAMPLES, Watcher, next_attempt
from drivestyle.logs.columns import assign_columns, tabulate
from drivestyle.logs.formats import BINARY, NMEA, TEXT, delimited, nmea
from drivestyle.logs.formats.content import damage_explained
from drivestyle.logs.formats.grids import SEPARATORS, WORKBOOK_MAGIC
from drivestyle.logs.formats.sections import DECIMAL_COMMA, HAS_VALUE
from drivestyle.logs.limits import MAX_COLUMNS, MAX_PREAMBLE_LINES
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw import with_unit
from drivestyle.logs.table import CLOCKS

NOT_FOLLOWED = (
    "it cannot be read line by line. Delimited text, JSON Lines and NMEA can; "
    "for other logs, use `drivestyle analyze`."
)
GROUPED = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")
VALUE = re.compile(rb"""(?:^|[,;\t| ])["']?[-+]?\.?\d""")
DEEPEST = 8


def _cells(line: bytes, separator: str) -> list[str]:
    text = line.decode(errors="replace").strip("\ufeff\0")
    if separator == " ":
        return re.split(
            r"(?:(?<![-/.]\d\d)|(?!\s+\d\d?:))\s+(?![\s(\[]|[AP]M\b)", text.strip("# \t")
        )
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    try:
        return [
            c.strip() for c in next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        ]
    except csv.Error:
        return []


def _is_header(line: bytes, options: ReadOptions) -> bool:
    """Whether a line names a log's columns. Rows hold values, so most need no closer look."""
    for separator in SEPARATORS + " ":
        cells = _cells(line, separator)[:MAX_COLUMNS]
        if any(map(HAS_VALUE.match, cells)):
            return False
        found = assign_columns(cells, options).keys()
        moves = found & {"speed", "latitude", "x", "value", "accel_x"}
        if moves and (found & CLOCKS or options.rate_hz):
            return True
    return False


class Delimited:
    """Rows under the header that the batch reader found.

    Raises
    ------
    LogError
        If some lines do not hold a log's header and a row.
    """

    def __init__(self, lines: Sequence[bytes], options: ReadOptions) -> None:
        with damage_explained():
            raw = delimited.read(b"\n".join([*lines, b""]), options)[0]
            tabulate(raw, options)
        wanted = [_ascii(header) for header in raw.headers]
        for at, line in enumerate(lines):
            for separator in SEPARATORS + " ":
                cells = [_ascii(cell) for cell in _cells(line, separator)]
                named = any(cells) and sum(map(bool, cells)) >= min(2, len(wanted))
                if named and all(map(str.startswith, wanted, cells)):
                    self.body, self._separator = at + 1, separator
                    self.header, self._width, self._commas = line, 0, False
                    seen: dict[str, None] = {}
                    for header in raw.headers:
                        while header in seen:
                            header += " "
                        seen[header] = None
                    self.headers = list(seen)
                    return
        raise LogError(NOT_FOLLOWED)

    def sample(self, line: bytes) -> Sample:
        """A line's cells. If it is shorter than the rest, its last may have been cut."""
        cells = _cells(line, self._separator)
        cut = len(cells) < min(self._width, len(self.headers))
        self._width = len(cells)
        if cut and cells:
            cells.pop()
        if self._separator != "," or b'"' in line:
            self._commas = self._commas or any(map(DECIMAL_COMMA.fullmatch, cells))
            if self._commas and b"." in line:
                cells = [c.replace(".", "") if GROUPED.fullmatch(c) else c for c in cells]
        return dict(zip(self.headers, cells, strict=False))

    def looks_whole(self, line: bytes, before: bytes) -> bool:
        """Whether a line with no end has all the cells and digits that the one before it has."""
        own, above = _cells(line, self._separator), _cells(before, self._separator)
        return len(own) == len(above) > 0 and len(own[-1]) >= len(above[-1])


def _ascii(text: str) -> str:
    """Enough of a header to know it by, whatever its encoding."""
    return text.encode("ascii", "ignore").decode().strip("# ")


def _flat(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and "value" in value:
            name, value = with_unit(name, str(value.get("unit") or "")), value["value"]
        if isinstance(value, dict) and depth < DEEPEST:
            yield from _flat(value, f"{prefix}{name}.", depth + 1)
        elif not isinstance(value, dict | list):
            yield prefix + name, value


def _record(line: bytes) -> Sample | None:
    try:
        record = json.loads(line.decode(errors="replace").strip("\ufeff\0 \t,"))
        # Half of a surrogate pair is no text.
        cells = dict(_flat(record)) if isinstance(record, dict) else None
        if b"\\ud" in line.lower():
            json.dumps(cells, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return cells


class Sentences:
    """Fixes from NMEA sentences: from RMC or, until there is one, from GGA and its VTG."""

    def __init__(self, skip: Callable[[str], None]) -> None:
        self._skip = skip
        self._has_rmc = self._has_checksums = False
        self._waiting: list[bytes] = []
        self._ggas = 0

    def samples(self, lines: Sequence[bytes]) -> list[Sample]:
        """The fixes that some lines complete."""
        ready: dict[bool, list[bytes]] = {False: [], True: []}
        for found in nmea.SENTENCE.finditer(b"\n".join(lines)):
            body, checksum = found.groups()
            sound = bool(checksum) and reduce(xor, body) == int(checksum, 16)
            self._has_checksums |= sound
            if self._has_checksums and not sound:
                self._skip("sentences with a wrong checksum")
            elif body[2:5] == b"RMC":
                self._has_rmc = True
                ready[True].append(b"$" + body)
            elif not self._has_rmc:
                self._ggas += body[2:5] == b"GGA"
                if body[2:5] == b"GGA" and self._ggas > 3:
                    ready[False] += self._waiting
                    self._waiting = []
                self._waiting = [*self._waiting[-20:], b"$" + body]
        return [sample for part in ready.values() if part for sample in _fixes(part)]


def _fixes(sentences: list[bytes]) -> list[Sample]:
    try:
        with damage_explained():
            (raw,) = nmea.read(b"\n".join(sentences), ReadOptions())
    except LogError:
        return []
    columns = [cells.to_list() for cells in raw.load(range(len(raw.headers)), ())]
    return [dict(zip(raw.headers, row, strict=True)) for row in zip(*columns, strict=True)]


class LineReader:
    """Feeds a watcher from the lines of a log. How they are grouped changes nothing."""

    def __init__(self, watcher: Watcher, warn: Callable[[str], None]) -> None:
        self._watcher, self._options, self._warn = watcher, watcher.options, warn
        self._opening: list[bytes] | None = []
        self._attempt_at, self._count, self._warned = 2, 0, False
        self._table: Delimited | None = None
        self._sentences: Sentences | None = None
        self._is_json = False
        self._before = b""
        self._fault = LogError("it is empty.")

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
        if self._opening is None and self._table and not self._is_json:
            rest = rest if self._table.looks_whole(rest, self._before) else b""
        elif self._opening is not None:
            rest = rest if len(self._opening) < 2 else b""
        yield from self.feed([rest])
        if self._opening:
            yield from self._open()
        if not (self._table or self._sentences or self._is_json):
            raise self._fault
        yield from self._watcher.drain()

    def _line(self, line: bytes) -> Iterator[Verdict]:
        if not line.strip(b' \t,;|\0"'):
            if self._opening:
                self._opening.append(line)
            return
        self._count += 1
        if self._count == 1:
            _refuse_whole_file_formats(line)
        if b"{" in line[:8] and (record := _record(line)) is not None:
            self._is_json, self._opening = True, None
            yield from self._watcher.feed(record)
        elif self._opening is not None:
            self._opening.append(line)
            if re.search(NMEA, line) and not any(
                _is_header(above, self._options) for above in self._opening[:1]
            ):
                self._sentences, self._opening = Sentences(self._watcher.skip), None
                yield from self.feed([line])
            elif len(self._opening) >= self._attempt_at and VALUE.search(line):
                yield from self._open()
        elif not re.match(rb"[\d\"]\d", line) and _is_header(line, self._options):
            self._opening, self._attempt_at = [line], 2
        elif self._is_json or self._table is None:
            self._watcher.skip("lines that are not JSON")
        else:
            yield from self._row(self._table, line)

    def _row(self, table: Delimited, line: bytes) -> Iterator[Verdict]:
        if not re.search(rb"\d", line):
            self._watcher.skip("lines with no numbers")
            return
        self._before = line
        yield from self._watcher.feed(table.sample(line))

    def _open(self) -> Iterator[Verdict]:
        lines, earlier = self._opening or [], self._table
        try:
            table = Delimited(lines, self._options)
        except LogError as error:
            self._fault = error.with_traceback(None)
            if len(lines) >= PATIENT_SAMPLES / 3 and not self._warned:
                self._warned = True
                self._warn(f"Waiting for more rows: {error}")
            if len(lines) >= MAX_PREAMBLE_LINES:
                # A header may yet come. One that has come stays, for the error at the end.
                del lines[MAX_PREAMBLE_LINES // 5 : -MAX_PREAMBLE_LINES // 5]
            self._attempt_at = next_attempt(len(lines))
            if not earlier or len(lines) < PATIENT_SAMPLES / 3:
                return
            # What looked like a header was none.
            table, earlier.body = earlier, 1
        if earlier and _ascii(str(table.header)) == _ascii(str(earlier.header)):
            # A header may be repeated without the row of units below it.
            alone = bool(lines[table.body :]) and bool(VALUE.search(lines[table.body]))
            table.headers = earlier.headers if alone else table.headers
        if self._is_json or (earlier and table.headers != earlier.headers):
            yield from self._watcher.new_header()
        self._table, self._opening, self._is_json = table, None, False
        body = lines[table.body :]
        while body and not (VALUE.search(body[0]) or _is_header(body[0], self._options)):
            del body[0]
        for line in body:
            yield from self._line(line)


def _refuse_whole_file_formats(line: bytes) -> None:
    signs = [sign for sign in BINARY | TEXT if sign != NMEA and b"{" not in sign]
    if re.search(next(sign for sign in TEXT if "candump" in TEXT[sign]), line):
        raise LogError(CAN_REFUSAL)
    packed = line.startswith((*WORKBOOK_MAGIC, b"\x1f\x8b"))
    if packed or line.strip() in (b"[", b"{") or any(re.search(sign, line) for sign in signs):
        raise LogError(NOT_FOLLOWED)


CAN_REFUSAL = (
    "watch does not decode CAN frames: which sender to believe is settled from a whole trace. "
    "Give the saved trace to `drivestyle analyze --dbc FILE`, or pipe in decoded rows."
)


def verdicts_of(
    blocks: Iterable[bytes], watcher: Watcher, warn: Callable[[str], None]
) -> Iterator[Verdict]:
    """The verdicts of a log that comes in blocks of any size."""
    reader, splitter = LineReader(watcher, warn), Splitter()
    for block in blocks:
        if block == NEW_FILE:
            splitter = Splitter()
        yield from reader.feed(splitter.lines(block))
    yield from reader.end(splitter.rest)
