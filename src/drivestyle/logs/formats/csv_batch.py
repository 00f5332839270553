"""The rows of many small files, parsed in one call. A call costs as much as 6,000 rows do."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import polars as pl

from drivestyle.logs.formats.csv import Section
from drivestyle.logs.raw_table import RawTable
from drivestyle.tables.grid import TextFormat

MAX_PARSES = 3
"""Files that ask for yet other columns, or other types, are parsed alone."""


def load_together(tables: Iterable[RawTable]) -> None:
    """Let the tables that are written alike load their cells at once. Each gets the same cells."""
    alike: dict[TextFormat, list[tuple[RawTable, Section]]] = defaultdict(list)
    for table in tables:
        if isinstance(section := table.load, Section) and _has_plain_rows(section):
            alike[section.text].append((table, section))
    for members in alike.values():
        if len(members) > 1:
            batch = _Batch([section for _, section in members])
            for at, (table, _) in enumerate(members):
                table.load = partial(batch.load, at)


def _has_plain_rows(section: Section) -> bool:
    """Whether every line is a row, and is read the same wherever it stands in a text."""
    content, start, stop = section.grid.content, section.start, section.stop
    if start == stop or any(content.find(mark, start, stop) >= 0 for mark in (b'"', b"#")):
        return False
    first = content[start : content.find(b"\n", start, stop) + 1]
    last = content[content.rfind(b"\n", 0, stop - 1) + 1 : stop]
    marks = {line.count(section.grid.separator.encode()) for line in (first, last)}
    return first[:1].isalnum() and marks == {len(section.text.headers) - 1} != {0}


class _Batch:
    """Sections under one header, as one."""

    def __init__(self, sections: Sequence[Section]) -> None:
        bodies = [one.grid.content[one.start : one.stop] for one in sections]
        bodies = [body if body.endswith(b"\n") else body + b"\n" for body in bodies]
        lines = (np.count_nonzero(np.frombuffer(body, np.uint8) == ord("\n")) for body in bodies)
        self._sections, self._edges = sections, [0, *accumulate(map(int, lines))]
        grid = replace(sections[0].grid, content=b"".join(bodies))
        self._whole = replace(sections[0], grid=grid, start=0, stop=len(grid.content))
        self._parsed: dict[tuple[tuple[int, ...], frozenset[int]], list[pl.Series] | None] = {}

    def load(self, at: int, positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
        """The columns of one of the sections."""
        own = self._sections[at]
        key = tuple(positions), own.floats_among(positions, textual)
        if key not in self._parsed and len(self._parsed) < MAX_PARSES:
            self._parsed[key] = self._parse(*key)
        if not (columns := self._parsed.get(key)):
            return own(positions, textual)
        first, stop = self._edges[at : at + 2]
        return [column.slice(first, stop - first) for column in columns]

    def _parse(self, positions: Sequence[int], floats: Collection[int]) -> list[pl.Series] | None:
        try:
            columns = self._whole.parse(positions, floats)
        except pl.exceptions.PolarsError:
            return None
        is_whole = all(len(column) == self._edges[-1] for column in columns)
        return [column.rechunk() for column in columns] if is_whole else None
