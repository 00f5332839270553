"""Rows that wait on disk for their turn."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle.logs.clean.trips import Owned
from drivestyle.logs.columns.dialect import Dialect
from drivestyle.logs.columns.identity import Identity
from drivestyle.logs.columns.table import Table
from drivestyle.logs.raw_table import RawTable
from drivestyle.trip import Provenance

OWNER = "owner"
"""The column that says whose a row is. The others are named after their place in the file."""


def append(path: Path, rows: pl.DataFrame) -> None:
    """Add rows to a spill file. Their types may differ from those of earlier ones."""
    # Numbers alone take about the room of their text, and longer to compress than to parse.
    has_text = pl.String in rows.dtypes
    packed = rows.write_ipc_stream(None, compression="lz4" if has_text else "uncompressed")
    with path.open("ab") as file:
        file.writelines([len(packed.getbuffer()).to_bytes(8), packed.getbuffer()])


def appended(spill: Path | bytes) -> Iterator[pl.DataFrame]:
    """The rows of a spill file, as they were added."""
    with BytesIO(spill) if isinstance(spill, bytes) else spill.open("rb") as file:
        while size := int.from_bytes(file.read(8)):
            yield pl.read_ipc_stream(file.read(size))


def joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Rows as one table. A column that is text anywhere is text."""
    return pl.concat(frames, how="diagonal_relaxed", rechunk=True)


def as_table(rows: pl.DataFrame, headers: list[str], provenance: Provenance) -> RawTable:
    """Spilled rows as their file held them. A column that was not spilled is blank."""

    def column(at: int) -> pl.Series:
        return rows.get_column(str(at), default=blank)

    blank = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    return RawTable(headers, lambda wanted, _: list(map(column, wanted)), None, None, provenance)


@dataclass(frozen=True)
class LargeFile:
    """What the parts of one file share.

    ``motion`` has the headers of the speeds and positions that any row fills, so that a part
    that has none is still read as a part of that log.
    """

    headers: list[str]
    dialect: Dialect
    motion: frozenset[str]
    provenance: Provenance

    def table(self, rows: pl.DataFrame) -> Table:
        """The table of some spilled rows."""
        table = self.dialect.read(as_table(rows, self.headers, self.provenance.copy()))
        table.filled_elsewhere = self.motion
        return table


@dataclass(frozen=True)
class Part:
    """Whole trips of a large file. ``owners`` gives the name and identity behind each number."""

    spill: Path | bytes
    file: LargeFile
    owners: dict[int, tuple[str, Identity]]

    def read(self) -> tuple[Table, Owned]:
        """Its table, and the rows of each trip."""
        rows = joined(list(appended(self.spill)))
        numbers = rows.drop_in_place(OWNER).to_numpy()
        order = np.argsort(numbers, kind="stable")
        ordered, wanted = numbers[order], np.array(list(self.owners), numbers.dtype)
        starts, stops = (ordered.searchsorted(wanted, side) for side in ("left", "right"))
        owned = [
            (name, who, order[start:stop])
            for (name, who), start, stop in zip(self.owners.values(), starts, stops, strict=True)
        ]
        return self.file.table(rows), owned
