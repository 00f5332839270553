"""A log's table: its cells, and which of its columns hold which signals."""

from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from drivestyle.logs.vocabulary import Unit
from drivestyle.trip import Provenance


@dataclass(frozen=True)
class Column:
    """A column that may hold a signal, with its unit where the header or the user states one."""

    position: int
    header: str
    unit: Unit | None
    chosen: bool = False

    def __str__(self) -> str:
        return f'column "{self.header}"'


Columns = dict[str, list[Column]]
CLOCKS = {"time", "date"}


@dataclass
class Table:
    """The rows of a log as they were saved.

    ``columns`` lists each signal's sources, best first; ``others`` are the loaded columns that
    hold no known signal.
    """

    columns: Columns
    cells: dict[int, pl.Series]
    others: list[Column] = field(default_factory=list)
    start: datetime | None = None
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(next(iter(self.cells.values())))

    def filled(self, signal: str) -> list[Column]:
        """The sources of a signal that are not blank throughout."""
        found = self.columns.get(signal, [])
        return [c for c in found if self.cells[c.position].null_count() < self.height]
