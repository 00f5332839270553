"""Single lines of delimited text to samples, under the header that the batch reader found."""

import re
from collections.abc import Sequence
from csv import Error as CsvError

from drivestyle.errors import LogError
from drivestyle.live.spellings import Sample, distinct, text_table
from drivestyle.logs.columns.match import assign_columns, require_log, tabulate
from drivestyle.logs.formats import csv
from drivestyle.logs.formats.csv import DECIMAL_COMMA, HAS_VALUE, stacked
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.vocabulary import meaning
from drivestyle.tables.grid import TextGrid, find_headers, spaces_as_tabs
from drivestyle.tables.text import as_utf8, damage_explained, encoding_of
from drivestyle.trip import Provenance

GROUPED = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")
VALUE = re.compile(rb"""(?:^|[,;\t| ])["']?[-+]?\.?\d""")


def is_header(line: bytes, options: ReadOptions) -> bool:
    """Whether a line names the columns that a log needs."""
    try:
        with damage_explained():
            (found,) = find_headers(line, csv.header_judge(options), decoded=True)
            cells = found.head[0].cells
            columns = assign_columns(cells, options)
            if not {"channel", "value"} <= columns.keys():
                require_log(text_table([], cells), columns, options)
    except LogError:
        return False
    return found.merit[0] > 1


class Delimited:
    """Reads the rows below the header in some opening lines.

    Attributes
    ----------
    names, headers : list of str
        The header's own cells, and the same with any units that stand below them.
    words : set of str
        The names of signals among them, by which a repeated header is known.
    body : int
        The place of the first row among the lines.
    owner : str
        The vehicle or driver that a title above the header names, if any.

    Raises
    ------
    LogError
        If the lines do not hold a log's header and a row.
    """

    def __init__(self, lines: Sequence[bytes], options: ReadOptions) -> None:
        content = b"\n".join(lines).rstrip(b"\n") + b"\n"
        with damage_explained():
            text, self._encoding = as_utf8(content), encoding_of(content)
            tabulate(csv.read(text, options, decoded=True)[0], options)
            (found,) = find_headers(text, csv.header_judge(options), decoded=True)
        grid, head = found.grid, found.head[found.at :]
        assert isinstance(grid, TextGrid)
        if not any(HAS_VALUE.match(cell) for row in head[1:] for cell in row.cells):
            raise LogError("it has a header but no rows.")
        headers, body = stacked(head)
        self.names, self.headers, self.body = head[0].cells, distinct(headers), body - 1
        self.words = {name for name in self.names if meaning(name)}
        above = b"\n".join(text.split(b"\n")[: head[0].number - 1])
        self.owner = csv.owner_above(TextGrid(above, grid.separator), len(above))
        self._separator, self._aligned = grid.separator, grid.content != text
        self._dated = self._aligned and grid.content == spaces_as_tabs(text, True)
        self._width, self._commas = 0, False

    def cells(self, line: bytes) -> list[str]:
        """A line's cells."""
        if self._aligned:
            line = spaces_as_tabs(line.rstrip(), self._dated)
        text = line.decode(self._encoding, "replace").removeprefix("\ufeff")
        if '"' not in text:
            return text.split(self._separator)
        try:
            return next(TextGrid(text.encode(), self._separator).rows()).cells
        except (CsvError, LogError):
            return []

    def sample(self, cells: list[str]) -> Sample:
        """Cells by their headers. If they are fewer than before, the last may have been cut."""
        cut = len(cells) < min(self._width, len(self.headers))
        self._width = len(cells)
        # With commas between the cells, one within a cell is as likely to group thousands.
        if self._separator != ",":
            self._commas = self._commas or any(map(DECIMAL_COMMA.fullmatch, cells))
        if self._commas:
            cells = [c.replace(".", "") if GROUPED.fullmatch(c) else c for c in cells]
        return dict(zip(self.headers, cells[:-1] if cut else cells, strict=False))

    def is_whole(self, line: bytes, before: bytes) -> bool:
        """Whether the batch reader would keep a last line that has no end."""
        rows = (self._separator.join(self.cells(each)) for each in (before, line))
        grid = TextGrid("\n".join(rows).encode(), self._separator)
        with damage_explained():
            return csv.end_of_whole_rows(grid, 0, Provenance()) == len(grid.content)
