"""Small tables that people keep beside their logs, such as labels and rosters."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from drivestyle.errors import InputError, LogError
from drivestyle.files import Place
from drivestyle.tables.cells import as_names
from drivestyle.tables.frames import columns_of
from drivestyle.tables.grid import HeaderMatch, find_headers
from drivestyle.tables.text import damage_explained, read_content, read_whole
from drivestyle.tables.words import squash

MAX_WORDS_SHOWN = 10


def read_sheet(source: Any, header_words: Collection[str]) -> pl.DataFrame:
    """Read a small CSV, TSV or workbook as people save it, or take a frame as such a sheet.

    Parameters
    ----------
    source : path, address, or Polars or pandas frame
        Of a workbook, the sheet with the best header is read. A frame's header counts as row 1.
    header_words : collection of str
        Names that the header may have, in any case or joining. The row with most of them is the
        header, and whatever stands above it is left out.

    Returns
    -------
    polars.DataFrame
        ``row``, each row's 1-based line or row in the file, then each column that has a header,
        as trimmed text with null for blanks. Empty rows, lines that hold only a ``#`` comment
        and repeats of the header are left out. The file's own ``row`` column becomes ``row_``.

    Raises
    ------
    InputError
        Naming the file and the cause.
    """
    if not isinstance(source, str | os.PathLike):
        return _from_frame(source)
    place = Place(source)
    try:
        with damage_explained():
            content = _download(place) if place.is_remote else read_content(Path(place))
            return _frame(find_header(content, header_words))
    except LogError as error:
        raise InputError(f"{place}: {error}") from error


def find_header(content: bytes, header_words: Collection[str]) -> HeaderMatch:
    """The row with most of some names. Raises ``LogError`` if no row has any."""
    words = {squash(word) for word in header_words}
    found = find_headers(content, lambda cells: len(words & set(map(squash, cells))))
    best = max(found, key=lambda sheet: sheet.merit[0])
    if not best.merit[0]:
        some = ", ".join(list(header_words)[:MAX_WORDS_SHOWN])
        raise LogError(f"no row is a header with any of: {some}.")
    return best


def _download(place: Place) -> bytes:
    try:
        size = place.size()
        with place.open() as file:
            return read_whole(file, size)
    except OSError as error:
        raise LogError(f"{error.strerror or error}.") from error


def _from_frame(frame: Any) -> pl.DataFrame:
    if not isinstance(frame, pl.DataFrame):
        headers, load = columns_of(frame)
        frame = map(pl.Series.alias, load(range(len(headers)), ()), headers)
    text = pl.DataFrame(map(as_names, frame)).rename({"row": "row_"}, strict=False)
    return text.with_row_index("row", 2)


def _frame(found: HeaderMatch) -> pl.DataFrame:
    start, header = found.head[found.at]
    names = {at: "row_" if name == "row" else name for at, name in enumerate(header) if name}
    listed = list(names.values())
    if twice := [name for name in listed if listed.count(name) > 1]:
        raise LogError(f'row {start} has two columns named "{twice[0]}". Rename one.')
    rows = []
    for number, cells in found.grid.rows():
        comment = cells and cells[0].startswith(("#", "```")) and not any(cells[1:])
        if number <= start or not any(cells) or comment or cells == header:
            continue
        if any(cells[len(header) :]):
            raise LogError(
                f"row {number} has more cells than the header. Put quotes around a cell that "
                "holds the separator."
            )
        rows.append([number, *(cells[at] or None if at < len(cells) else None for at in names)])
    return pl.DataFrame(rows, {"row": pl.Int64} | dict.fromkeys(listed, pl.String), orient="row")
