"""Logs in delimited text or in a workbook: their stacked headers, and their rows."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice, pairwise

import polars as pl

from drivestyle.logs.formats.grids import WORD, Found, Judge, Row, SheetGrid, TextGrid, find_headers
from drivestyle.logs.formats.sections import HAS_VALUE, Section, read_section, stacked
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw import RawTable
from drivestyle.logs.vocabulary import meaning, squash, unit_named
from drivestyle.trip import Provenance

WEIGHTS = {"speed": 4, "time": 2, "latitude": 2, "longitude": 2, "channel": 1, "value": 2}
MOST_HEADERS = 1000
TITLE_LINES = 6
TITLE = re.compile(r"([^:,;\t|]+)[:,;\t|]++\s*+[,;\t|]?([^;\t|,]+)")


def read(content: bytes, options: ReadOptions, *, decoded: bool = False) -> list[RawTable]:
    """The table of a text, or of each sheet of a workbook."""
    tables = []
    for found in find_headers(content, header_judge(options), decoded=decoded):
        grid = found.grid
        tables += (
            _from_text(found, grid)[0] if isinstance(grid, TextGrid) else [_from_sheet(found, grid)]
        )
    return tables


def read_on(text: bytes, options: ReadOptions) -> tuple[list[RawTable], bytes | None]:
    """The tables of a stretch of UTF-8, and the header under which the next stretch goes on.

    There is none if the text had to be respelt, or if its headers have titles that name vehicles.
    """
    (found,) = find_headers(text, header_judge(options), decoded=True)
    if not (isinstance(found.grid, TextGrid) and found.grid.content is text):
        return [], None
    return _from_text(found, found.grid)


def header_judge(options: ReadOptions) -> Judge:
    named = {squash(name) for name in options.columns.values()}

    def judge(cells: Sequence[str]) -> int:
        known = {
            cell: found.signal for cell in filter(WORD.search, cells) if (found := meaning(cell))
        }
        # A row of units names nothing, though "mph" among names does.
        signals = set() if all(unit_named(*pair) for pair in known.items()) else set(known.values())
        chosen = len(named & set(map(squash, cells))) if named else 0
        merit = sum(WEIGHTS.get(signal, 1) for signal in signals) + 4 * chosen
        # "Speed,km/h" or "Time,10:15" in a preamble is a remark, and holds a value.
        return merit if not any(map(HAS_VALUE.match, cells[:2])) or merit > 4 else min(merit, 1)

    return judge


def _from_sheet(found: Found, grid: SheetGrid) -> RawTable:
    headers, body = stacked(found.head[found.at :])
    rows = grid.frame.slice(body - 1)
    return RawTable(headers, lambda wanted, _: [rows.to_series(at) for at in wanted], grid.name)


def _from_text(found: Found, grid: TextGrid) -> tuple[list[RawTable], bytes | None]:
    record = Provenance()
    stream = io.BytesIO(grid.content)
    first = sum(map(len, islice(stream, found.head[found.at].number - 1)))
    end = end_of_whole_rows(grid, first, record)
    starts = [first, *_later_headers(found, grid, first + len(stream.readline()), end)]
    sections = [read_section(grid, start, stop) for start, stop in pairwise([*starts, end])]
    titled_later = any(owner_above(grid, start) for start in starts[1:])
    last_header = None if titled_later else grid.content[starts[-1] : sections[-1].start]
    # A header with no rows, as when one is written twice, is no log of its own.
    kept = [at for at, section in enumerate(sections) if section.sample] or [0]
    sections, starts = [sections[at] for at in kept], [starts[at] for at in kept]
    if len(sections) == 1:
        return [RawTable(sections[0].headers, sections[0].load, provenance=record)], last_header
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
        tables[name] = _joined([section for section, _ in alike], name, record.copy())
    return list(tables.values()), last_header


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
        name for name in section.headers if (found := meaning(name)) and found.signal == "speed"
    }


def _joined(sections: list[Section], name: str, record: Provenance) -> RawTable:
    keys = [
        {(text, section.headers[:at].count(text)): at for at, text in enumerate(section.headers)}
        for section in sections
    ]
    union = list(dict.fromkeys(key for own in keys for key in own))

    def load(positions: Sequence[int], _: Collection[int]) -> list[pl.Series]:
        frames = []
        for section, own in zip(sections, keys, strict=True):
            places = {str(at): own[union[at]] for at in positions if union[at] in own}
            cells = section.load(list(places.values()), places.values()) if places else []
            frames.append(pl.DataFrame(dict(zip(places, cells, strict=True))))
        joined = pl.concat(frames, how="diagonal")
        return [joined[str(at)] for at in positions]

    return RawTable([header for header, _ in union], load, name, provenance=record)


def _later_headers(found: Found, grid: TextGrid, start: int, stop: int) -> Iterator[int]:
    """Where lines begin that repeat the header's name for its clock or its speed."""
    content = grid.content
    cells = found.head[found.at].cells
    known = {m.signal: cell for cell in cells[::-1] if (m := meaning(cell))}
    name = known.get("time") or known.get("speed")
    if not name:
        return
    word = name.encode()
    # Looking for one byte is many times quicker than looking for a word.
    rare = next((bytes([b]) for b in word if b not in content[start : start + 2000]), word)
    at = start if content.find(rare, start, stop) >= 0 else -1
    for _ in range(MOST_HEADERS):
        if at < 0 or (at := content.find(word, at, stop)) < 0:
            return
        line = content.rfind(b"\n", 0, at) + 1
        row = next(grid.rows(line)).cells
        if name in row and sum(map(bool, row)) > 1 and not any(map(HAS_VALUE.match, row[:2])):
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
