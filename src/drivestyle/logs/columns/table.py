"""A log's table: its cells, and which of its columns hold which signals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import polars as pl

from drivestyle.logs.vocabulary import Unit
from drivestyle.tables.grid import TextFormat
from drivestyle.trip import Floats, Provenance


@dataclass(frozen=True)
class Column:
    """A column that may hold a signal.

    It has a ``unit`` where its header, its cells or the user state one. The user has named a
    ``chosen`` one. ``decimal`` is its decimal mark, where its cells or its table show one.
    """

    position: int
    header: str
    unit: Unit | None
    chosen: bool = False
    signal: str = ""
    decimal: str | None = None

    def __str__(self) -> str:
        return f'column "{self.header}"'


Columns = dict[str, list[Column]]
CLOCKS = {"time", "date"}


class Shape(NamedTuple):
    """The positions of the columns that keep a table from having one column a signal.

    A long table has a ``channel`` and a ``value``. Without those, ``units`` states the unit of
    the ``speeds`` beside it.
    """

    channel: int | None = None
    value: int | None = None
    units: int | None = None
    speeds: frozenset[int] = frozenset()


@dataclass
class Table:
    """The rows of a log as they were saved.

    ``columns`` lists each signal's sources, best first; ``others`` are the loaded columns that
    hold no known signal; ``owners`` name each row's vehicle, driver, run and trip. A part of a
    file has the headers of the columns that are ``filled_elsewhere``. ``numbers``, ``seconds``
    and ``names`` keep what has been parsed.

    A running log has forgotten its older rows. ``recall`` takes what was made of a column, as rows
    of samples at 2 Hz, and gives the same of the whole drive, or None if nothing is forgotten yet.
    """

    columns: Columns
    cells: dict[int, pl.Series]
    others: list[Column] = field(default_factory=list)
    start: datetime | None = None
    provenance: Provenance = field(default_factory=Provenance)
    headers: tuple[str, ...] = ()
    shape: Shape = field(default_factory=Shape)
    text: TextFormat | None = None
    owners: dict[str, Column] = field(default_factory=dict)
    filled_elsewhere: frozenset[str] = frozenset()
    recall: Callable[[Column, Floats], Floats | None] | None = field(default=None, repr=False)
    numbers: dict[Column, Floats] = field(default_factory=dict, repr=False)
    seconds: dict[Column, Floats] = field(default_factory=dict, repr=False)
    names: dict[Column, pl.Series] = field(default_factory=dict, repr=False)

    @property
    def height(self) -> int:
        """The number of rows."""
        return len(next(iter(self.cells.values())))

    def filled(self, signal: str) -> list[Column]:
        """The sources of a signal that are not blank throughout."""
        if signal not in self.columns:
            return []
        return [
            column
            for column in self.columns[signal]
            if self.cells[column.position].null_count() < self.height
            or column.header in self.filled_elsewhere
        ]
