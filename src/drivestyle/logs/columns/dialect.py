"""A log's dialect: all that is settled about how to read it, as one record."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.clock import ClockFormat, infer_clock
from drivestyle.logs.columns.coordinates import plain_coordinates
from drivestyle.logs.columns.identity import find_owners
from drivestyle.logs.columns.match import LONG_TABLE, assign_columns, load_columns, other_columns
from drivestyle.logs.columns.numbers import numbers_in
from drivestyle.logs.columns.reshape import reshaped
from drivestyle.logs.columns.table import Column, Shape, Table
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, distinct
from drivestyle.tables.grid import TextFormat
from drivestyle.trip import Floats


@dataclass(frozen=True)
class Dialect:
    """How to read any block of a log's rows. It is inferred once, from real rows of that log.

    Attributes
    ----------
    text : TextFormat or None
        The encoding, separator, header and decimal mark of delimited text.
    shape : Shape
        What has to be done for the rows to have one column a signal.
    headers : tuple of str
        The headers after that. The columns' positions count along them.
    columns : mapping
        Each signal's columns, best first, with their units and decimal marks.
    others : tuple of Column
        The columns that hold no known signal, if they were asked for.
    clock : ClockFormat
        The clock's column, kind and unit, and the order of day and month.
    owners : mapping
        The columns that name each row's vehicle, driver, run and trip.
    options : ReadOptions
        What the user has said.
    """

    text: TextFormat | None
    shape: Shape
    headers: tuple[str, ...]
    columns: Mapping[str, tuple[Column, ...]]
    others: tuple[Column, ...]
    clock: ClockFormat
    owners: Mapping[str, Column]
    options: ReadOptions

    @classmethod
    def infer(
        cls, table: Table, options: ReadOptions, owners: Mapping[str, Column] | None = None
    ) -> "Dialect":
        """Settle the clock and, unless they are known, the owners of a table of matched columns.

        The table is left as :meth:`read` would give it, so that no row is parsed twice.
        """
        clock = infer_clock(table, options, best_speed(table))
        table.provenance.used["time"] = str(clock)
        table.owners = find_owners(table) if owners is None else dict(owners)
        columns = {signal: tuple(found) for signal, found in table.columns.items()}
        others, owners = tuple(table.others), dict(table.owners)
        return cls(table.text, table.shape, table.headers, columns, others, clock, owners, options)

    def read(self, raw: RawTable) -> Table:
        """The table of any rows of the log. Their times are ``dialect.clock.read(table)``.

        Rows may bring headers or channels that the dialect has not met. Those are matched too.
        """
        raw = self._aligned(reshaped(replace(raw, text=self.text), self.shape))
        own = self.extended(raw.headers)
        columns = {signal: list(found) for signal, found in own.columns.items()}
        table = load_columns(raw, columns, own.others, keep_units=True)
        table.shape, table.owners = self.shape, dict(self.owners)
        plain_coordinates(raw, table)
        return table

    def after(self, table: Table) -> "Dialect":
        """The dialect with what a table that it read has added, such as a column that was blank."""
        columns = {signal: tuple(found) for signal, found in table.columns.items()}
        others = tuple(table.others)
        return replace(self, text=table.text, headers=table.headers, columns=columns, others=others)

    def extended(self, headers: Sequence[str]) -> "Dialect":
        """The dialect under headers that begin with its own. What is settled stays so."""
        if len(headers) == (count := len(self.headers)):
            return self
        settled = {c.position: c for found in self.columns.values() for c in found}
        matched = assign_columns(headers, self.options)
        columns = {
            signal: tuple(
                settled.get(column.position, column)
                for column in found
                if column.position in settled or column.position >= count
            )
            for signal, found in matched.items()
            if signal not in LONG_TABLE
        }
        # A better column that comes late must not push out the one that is in use.
        for column in settled.values():
            if column not in columns.get(column.signal, ()):
                columns[column.signal] = (*columns.get(column.signal, ()), column)
        more = [c for c in other_columns(headers, matched, self.options) if c.position >= count]
        return replace(self, headers=tuple(headers), columns=columns, others=(*self.others, *more))

    def _aligned(self, raw: RawTable) -> RawTable:
        """Rows with the dialect's headers in their places, blank if absent, and new ones last."""
        if tuple(raw.headers) == self.headers:
            return raw
        own = {key: at for at, key in enumerate(distinct(raw.headers))}
        places = [own.pop(key, None) for key in distinct(self.headers)] + list(own.values())

        def load(positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
            found = {at: place for at in positions if (place := places[at]) is not None}
            names = {place for at, place in found.items() if at in textual}
            cells = raw.load(list(found.values()) or [0], names)
            loaded = dict(zip(found, cells, strict=False))
            blank = pl.Series([None], dtype=pl.Float64).new_from_index(0, len(cells[0]))
            return [loaded.get(at, blank) for at in positions]

        headers = [*self.headers, *(raw.headers[at] for at in own.values())]
        return replace(raw, headers=headers, load=load)


def best_speed(table: Table) -> Floats | None:
    """The numbers of the best column of speeds that holds any."""
    for column in table.filled("speed"):
        with suppress(LogError):
            if np.isfinite(speed := numbers_in(table, column)).any():
                return speed
    return None
