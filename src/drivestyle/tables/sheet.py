"""Small tables that people keep beside their logs, such as labels and rosters."""

import os
from collections.abc import Collection
from pathlib import Path

import polars as pl

from drivestyle.errors import InputError, LogError
from drivestyle.tables.grid import HeaderMatch, find_headers
from drivestyle.tables.text import damage_explained, read_content
from drivestyle.tables.words import squash

MAX_WORDS_SHOWN = 10


def read_sheet(path: str | os.PathLike[str], header_words: Collection[str]) -> pl.DataFrame:
    """Read a small CSV, TSV or workbook as people save it.

    Parameters
    ----------
    path : path
        Of a workbook, the sheet with the best header is read.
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
    words = {squash(word) for word in header_words}
    try:
        with damage_explained():
            found = find_headers(
                read_content(Path(path)), lambda cells: len(words & set(map(squash, cells)))
            )
            best = max(found, key=lambda sheet: sheet.merit[0])
            if not best.merit[0]:
                some = ", ".join(list(header_words)[:MAX_WORDS_SHOWN])
                raise LogError(f"no row is a header with any of: {some}.")
            return _frame(best)
    except LogError as error:
        raise InputError(f"{os.fspath(path)}: {error}") from error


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
