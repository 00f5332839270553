"""Samples under a log's dialect: each one's time and owner at once, its readings in blocks."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.features.windows import WINDOW_S, Windows
from drivestyle.logs.columns.clock import Ticker
from drivestyle.logs.columns.dialect import Dialect
from drivestyle.logs.columns.identity import KEYS, Identity
from drivestyle.logs.columns.match import assign_columns, holding_names
from drivestyle.logs.columns.numbers import numbers_in
from drivestyle.logs.columns.table import CLOCKS, Column, Columns, Shape
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.vocabulary import Unit, unit_named
from drivestyle.signals import TRIP_SIGNALS
from drivestyle.style.verdicts import SHORTEST_S
from drivestyle.tables.cells import as_names, as_text, plain_number
from drivestyle.tables.grid import TextFormat
from drivestyle.trip import SETTINGS, Trip

Sample = Mapping[str, Any]
"""One row of a log: its cells by their headers."""
Block = dict[str, np.ndarray]
"""The readings of some rows by their headers: numbers, or objects for columns of words."""

INFERRED = ("speed", "acceleration", "lateral_acceleration")
"""The signals whose unit the cleaning may work out from the driving."""
REWRITTEN = {"latitude", "longitude", "velocity_y"}
"""The signals whose cells ``plain_coordinates`` may change."""
CONFIRMED_AFTER_S = 120
SPEED_WAIT_S = 5
MAX_HEADERS = 2000
"""Past this many, the keys and channels that later samples bring are not looked at."""
MAX_SPELLINGS = 20_000
METER = re.compile(r"\d+[.,]\d*[1-9]\d*")


class Limits(NamedTuple):
    """The most that one watcher keeps.

    ``numbers`` are those in the buffer of one of its ``names``: ten minutes at over 300 Hz, in ten
    columns. ``opening`` counts the samples that wait for the dialect to be settled, and ``unread``
    those that do so although they make no log yet.
    """

    numbers: int = 2_000_000
    names: int = 100_000
    opening: int = 20_000
    unread: int = 20_000


class Row(NamedTuple):
    """A sample with its time. The numbers of a ``blind`` one are not to be used."""

    time_s: float
    sample: Sample
    reader: "SampleReader"
    blind: bool = False


class SoleSpeed(NamedTuple):
    """The one column of a log that shows the driving."""

    header: str
    unit_mps: float


def table_of(
    samples: Sequence[Sample],
    headers: Sequence[str],
    text: TextFormat | None,
    *,
    quick: bool = False,
) -> RawTable:
    """Samples as a table of text. If it is to be ``quick``, plain numbers are loaded as numbers."""
    decimal = text.decimal if text else None

    def column(at: int, is_text: bool) -> pl.Series:
        header = headers[at]
        cells = [sample.get(header) for sample in samples]
        if quick and not is_text:
            with suppress(TypeError, ValueError, OverflowError):
                numbers = [
                    None if c is None or c == "" else plain_number(c, decimal) for c in cells
                ]
                return pl.Series(numbers, dtype=pl.Float64)
        return pl.Series(list(map(as_text, cells)), dtype=pl.String)

    def load(positions: Sequence[int], textual: Collection[int]) -> list[pl.Series]:
        return [column(at, at in textual) for at in positions]

    return RawTable(list(headers), load, text=text)


class SampleReader:
    """Reads the samples of one log.

    Parameters
    ----------
    dialect : Dialect
    headers : list of str
        The keys of the samples that it was inferred from.
    refused : collection of str
        Those of a row's owners whose columns have turned out to name nothing.
    limits : Limits
    for_model : bool
        Whether the signals that only trained models use are needed.
    """

    def __init__(
        self,
        dialect: Dialect,
        headers: list[str],
        refused: Collection[str],
        limits: Limits,
        *,
        for_model: bool,
    ) -> None:
        unused = (name for name, signal in TRIP_SIGNALS.items() if not signal.built_in)
        self._unneeded = {*CLOCKS, *KEYS, *SETTINGS, *(() if for_model else unused)}
        self.limits = limits
        self._headers, self._refused = dict.fromkeys(headers), set(refused)
        self.clock, self._ticker = dialect.clock, Ticker(dialect.clock)
        self._names, self._owner = dict(dialect.owners), Identity()
        self._held: dict[str, Unit] = {}
        self._units = None if dialect.shape.units is None else headers[dialect.shape.units]
        self._add_names(dialect.columns)
        self._use(dialect)
        self._speed = next((column.header for column in dialect.columns.get("speed", ())), None)

    def inherit(self, earlier: "SampleReader") -> None:
        """Under a new header, keep the units and the owner that the columns above it gave."""
        self._held = {h: unit for h, unit in earlier._held.items() if h in self._dialect.headers}
        self._owner = earlier._owner if self._names else self._owner
        if self.clock.column is earlier.clock.column is None:
            self._ticker = earlier._ticker

    def row(self, sample: Sample) -> Row:
        """Take the next sample. Its time is NaN if that is unreadable."""
        if not sample.keys() <= self._headers.keys() and len(self._headers) < MAX_HEADERS:
            self._headers |= dict.fromkeys(sample)
            self._add_names(assign_columns(list(self._headers), self._dialect.options))
        return Row(self._ticker(sample), sample, self)

    def owner(self, sample: Sample) -> Identity:
        """Whose a sample is. One with no names continues the one before it."""
        if self._names:
            names = {key: name_in(sample.get(c.header)) for key, c in self._names.items()}
            trip = names.get("trip")
            if trip and not self._names["trip"].chosen and METER.fullmatch(trip):
                del self._names["trip"]
                self._refused.add("trip")
                names["trip"] = self._owner.trip
            if any(names.values()):
                self._owner = Identity(**names)
        return self._owner

    def wait_s(self, sample: Sample) -> float:
        """How long a window that is over by this sample may wait for one that has a speed."""
        lacks = self._speed in self._headers and not as_text(sample.get(self._speed))
        return SPEED_WAIT_S if lacks else 0

    def read(self, samples: Sequence[Sample]) -> Block:
        """The readings of some samples. A column that cannot be read in them is left out."""
        if plain := self._plain_block(samples):
            return plain
        text = self._dialect.text
        try:
            table = self._dialect.read(table_of(samples, list(self._headers), text, quick=True))
        except LogError:
            return {}
        if len(table.headers) < MAX_HEADERS:
            self._use(self._dialect.after(table))
        block: Block = {}
        words = holding_names(table.columns)
        for found in *self._dialect.columns.values(), self._dialect.others:
            for column in found:
                if column.position in words:
                    cells = table.cells[column.position].to_list()
                    block[column.header] = np.array(cells, dtype=object)
                else:
                    with suppress(LogError):
                        block[column.header] = numbers_in(table, column)
        return block

    def _plain_block(self, samples: Sequence[Sample]) -> Block | None:
        """Bare numbers that need no rewriting are quicker to take with no table."""
        dialect = self._dialect
        if not self._is_plain or len(dialect.headers) != len(self._headers):
            return None
        block, decimal = {}, dialect.text.decimal if dialect.text else None
        try:
            for column in chain(*dialect.columns.values(), dialect.others):
                cells = [sample.get(column.header) for sample in samples]
                numbers = np.array(
                    [np.nan if c is None else plain_number(c, decimal) for c in cells]
                )
                numbers[np.isinf(numbers)] = np.nan
                block[column.header] = numbers
        except (TypeError, ValueError, OverflowError):
            return None
        return block

    def columns(self) -> tuple[Columns, list[Column]]:
        """Each signal's columns, with the units that the driving has shown, and the others."""

        def settled(column: Column) -> Column:
            unit = self._held.get(column.header)
            return replace(column, unit=unit, chosen=True) if unit else column

        columns = {name: list(map(settled, own)) for name, own in self._dialect.columns.items()}
        return columns, list(self._dialect.others)

    def sole_speed(self) -> SoleSpeed | None:
        """The column of speeds, if its unit is settled and nothing else is read of the driving."""
        columns, speeds = self._dialect.columns, self._dialect.columns.get("speed", ())
        if len(speeds) != 1 or self._dialect.others or columns.keys() - {"speed", "vehicle_type"}:
            return None
        unit = self._held.get(speeds[0].header)
        return unit and SoleSpeed(speeds[0].header, unit.size)

    def hold_units(self, trip: Trip) -> bool:
        """Keep the units that the driving has shown, once there is enough of it for a style.

        Returns whether the trip's speed is in a unit that is stated or kept. A stated unit stands
        for good once the positions have had time to contradict it.
        """
        settled, speed = True, trip.provenance.origins.get("speed")
        self._speed = speed.header if speed else None
        for signal in (*INFERRED, "pedal"):
            origin = trip.provenance.origins.get(signal)
            if not (origin and origin.unit) or origin.header in self._held:
                continue
            columns = self._dialect.columns.get(signal, ())
            stated = next((c.unit for c in columns if c.header == origin.header), None)
            unit = unit_named(origin.unit, signal)
            needed_s = CONFIRMED_AFTER_S if unit == stated else SHORTEST_S
            if unit and (signal == "pedal" or _driven_s(trip) >= needed_s):
                self._held[origin.header] = unit
            elif signal == "speed" and not stated:
                settled = False
        return settled

    def _add_names(self, columns: Mapping[str, Sequence[Column]]) -> None:
        """A column of names that was blank or absent in the opening is taken on trust."""
        for key in set(KEYS) - self._refused:
            for column in columns.get(key, ()):
                if column.header != self._units:
                    self._names.setdefault(key, column)

    def _use(self, dialect: Dialect) -> None:
        columns = {name: own for name, own in dialect.columns.items() if name not in self._unneeded}
        self._dialect = replace(dialect, columns=columns)
        is_bare = not (columns.keys() & REWRITTEN or holding_names(columns))
        self._is_plain = is_bare and dialect.shape == Shape()


def _driven_s(trip: Trip) -> int:
    return int(Windows.of(trip).moving.sum()) * WINDOW_S


def name_in(cell: Any) -> str | None:
    """A cell as the name that a whole column would give it."""
    text = as_text(cell)
    return _name(text and text[:200])


@lru_cache(maxsize=MAX_SPELLINGS)
def _name(text: str | None) -> str | None:
    return text and as_names(pl.Series([text]))[0]
