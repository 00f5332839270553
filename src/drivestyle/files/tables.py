"""Writing a table for spreadsheets, and telling what table or page a file holds."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from drivestyle.files.places import Address, Place

if TYPE_CHECKING:
    import polars as pl

FORMULA_START = r"^([=+\-@\t\r])"
"""Matches the start of a cell that a spreadsheet would run."""


def write_csv(table: "pl.DataFrame", path: Path) -> None:
    """Write a table for spreadsheets: text that would run as a formula gets an apostrophe."""
    import polars as pl

    table = table.rename(lambda name: re.sub(FORMULA_START, r"'\1", name))
    table.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'$1")).write_csv(path)


def outline(address: Address) -> list[str]:
    """A table's column names in order, or a page's title. Empty for any other file, or none."""
    import polars as pl

    suffix = Path(address).suffix
    if not Place(address).is_remote and not Path(address).is_file():
        return []
    with suppress(OSError, pl.exceptions.PolarsError), Place(address).open() as file:
        if suffix == ".parquet":
            return list(pl.read_parquet_schema(_footer(file)))
        start = file.read(8192).decode(errors="replace")
        if suffix == ".html":
            return re.findall(r"(?is)<title>(.*?)</title>", start)
        names = re.findall(r'[^,;\t\r"\ufeff]+', start.partition("\n")[0])
        return names if "\n" in start.strip() or len(names) > 1 else []
    return []


def _footer(file: IO[bytes]) -> bytes:
    """A Parquet file without its rows, which Polars would otherwise download."""
    end = file.seek(-8, os.SEEK_END)
    file.seek(max(end - int.from_bytes(file.read(4), "little"), 0))
    return b"PAR1" + file.read()
