"""What a log's columns mean: settled from its opening rows by the batch reader, and then kept."""

import re
from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.live.spellings import Numbers, Sample, Ticker, as_text, text_table
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.columns.clock import PEAK_ACCELERATION, SURELY_SECONDS, Clock, read_clock
from drivestyle.logs.columns.identity import KEYS, group_rows
from drivestyle.logs.columns.match import assign_columns, tabulate
from drivestyle.logs.columns.table import CLOCKS, Column, Columns, Table
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.vocabulary import SIGNALS, Unit, units_of
from drivestyle.style.verdicts import SHORTEST_S
from drivestyle.tables.cells import as_names
from drivestyle.trip import SETTINGS, Floats, Trip

ONLY_FOR_MODELS = {"steering", "brake", "headway", "spacing", "lane", "lane_offset"}
INFERRED = ("speed", "acceleration", "lateral_acceleration")
"""The signals whose unit the batch reader may work out from the driving."""
MAX_SPELLINGS = 20_000
OPENING_S = 4
DOUBTFUL_NAMES_S = 100
RIVAL_TICKS = 4000
"""A clock that may count seconds or milliseconds must have run for 4 s under either."""
SPEED_NOISE = 5
CONFIRMED_AFTER_S = 120
METER = re.compile(r"\d+[.,]\d*[1-9]\d*")
CLOCK = Column(0, "time", None)

Owner = tuple[str | None, ...]
"""A row's names, in the order of ``KEYS``."""


class TooEarlyError(LogError):
    """An opening leaves in doubt what some more seconds of a sound log will settle."""


class Row(NamedTuple):
    """A sample's time, and its cells in the order of a layout's columns."""

    time_s: float
    numbers: list[float]
    words: tuple[str | None, ...]
    layout: "Layout"


class Layout:
    """Turns samples into rows, and rows into the table that the batch reader cleans.

    Raises
    ------
    LogError
        If the opening is no log, or leaves in doubt what later rows may settle. With ``last``
        there will be no later rows, so it is read as a whole file would be.
    """

    def __init__(
        self, opening: Sequence[Sample], options: ReadOptions, *, for_model: bool, last: bool
    ) -> None:
        self._opening, self._options, self._for_model = list(opening), options, for_model
        self.headers = dict.fromkeys(header for sample in opening for header in sample)
        table = tabulate(text_table(opening, list(self.headers)), options)
        channels = Channels(table)
        speed = channels.numbers(column) if (column := channels.first("speed")) else None
        clock = read_clock(table, options, speed)
        steps = np.diff(clock.seconds)
        if (steps < 0).sum() > 2 and not (steps > 0).any():
            raise LogError("its rows run newest first. Sort them, or use `drivestyle analyze`.")
        group_rows(table, clock.seconds, {})
        self._refused = table.provenance.unused.keys() - table.provenance.used.keys()
        if not last:
            _require_certainty(clock, speed, bool(self._refused & set(KEYS)))
        self._ticker = Ticker(table, clock, opening, options)
        self._numbers: dict[str, tuple[str, Numbers]] = {}
        self._words: dict[str, tuple[str, Column]] = {}
        self._names: dict[str, Column] = {}
        self._held: dict[str, Unit] = {}
        self._owner: Owner = (None,) * len(KEYS)
        self._names |= {
            signal: column
            for signal in KEYS
            for column in table.columns.get(signal, ())
            if table.provenance.used.get(signal) == str(column)
        }
        self._take(table.columns, table.others)

    def _take(self, columns: Columns, others: Sequence[Column]) -> None:
        self._order = [column.header for found in columns.values() for column in found]
        for signal, found in [*columns.items(), ("", others)]:
            unneeded = signal in ONLY_FOR_MODELS and not self._for_model
            for column in () if unneeded or signal in (*CLOCKS, *SETTINGS) else found:
                if signal in KEYS:
                    if signal not in self._refused:
                        self._names.setdefault(signal, column)
                elif signal and "text" in SIGNALS[signal]:
                    self._words.setdefault(column.header, (signal, column))
                elif column.header not in self._numbers:
                    reader = Numbers(signal or "fix", column, self._opening)
                    self._numbers[column.header] = signal, reader
        self.numeric, self.textual = tuple(self._numbers), tuple(self._words)

    def extended(self, sample: Sample) -> "Layout":
        """The layout with a sample's new headers too. Rows already made keep the old one."""
        wider = copy(self)
        wider.headers = self.headers | dict.fromkeys(sample)
        wider._numbers, wider._words = dict(self._numbers), dict(self._words)
        columns = assign_columns(list(wider.headers), self._options)
        known = {column.header for found in columns.values() for column in found}
        rest = [h for h in wider.headers if h not in known and self._options.other_signals]
        for signal in ("channel", "value", "units"):
            columns.pop(signal, None)
        wider._take(columns, [Column(0, header, None) for header in rest])
        return wider

    def inherit(self, earlier: "Layout") -> None:
        """Keep what is settled about the columns that a log still has under a new header."""
        self._held = {h: unit for h, unit in earlier._held.items() if h in self._numbers}
        if self._ticker.headers == earlier._ticker.headers == set():
            self._ticker = earlier._ticker

    def row(self, sample: Sample) -> Row:
        """Read a sample. Its time is NaN if that is unreadable."""
        numbers = [reader(sample.get(header)) for header, (_, reader) in self._numbers.items()]
        words = tuple(as_text(sample.get(header)) for header in self.textual)
        return Row(self._ticker(sample), numbers, words, self)

    def owner(self, sample: Sample) -> Owner:
        """Whose a sample is. One with no names continues the one before it."""
        if self._names:
            names = {
                signal: _name(as_text(sample.get(c.header))) for signal, c in self._names.items()
            }
            trip = names.get("trip")
            if trip and not self._names["trip"].chosen and METER.fullmatch(trip):
                del self._names["trip"]
                names["trip"] = self._owner[-1]
            if any(names.values()):
                self._owner = tuple(names.get(signal) for signal in KEYS)
        return self._owner

    def table(self, time_s: Floats, numbers: Floats, words: Sequence[Sequence[object]]) -> Table:
        """Rows as a table. Its clock is in dates, which leave the batch reader nothing to guess."""
        micros = pl.Series(np.rint(time_s * 1e6).astype(np.int64))
        table = Table({"time": [CLOCK]}, {0: micros.cast(pl.Datetime("us"))})

        def add(signal: str, column: Column, cells: pl.Series) -> None:
            unit, at = self._held.get(column.header), len(table.cells)
            column = Column(at, column.header, unit or column.unit, column.chosen or bool(unit))
            (table.columns.setdefault(signal, []) if signal else table.others).append(column)
            table.cells[at] = cells

        for (signal, reader), values in zip(self._numbers.values(), numbers, strict=True):
            if signal == "pedal" and not reader.column.unit and np.fmax.reduce(values) > 1.01:
                self._held.setdefault(reader.column.header, units_of(signal)[0])
            add(signal, reader.column, pl.Series(values))
        for (signal, column), cells in zip(self._words.values(), words, strict=True):
            add(signal, column, pl.Series(cells, dtype=pl.String))
        for found in table.columns.values():
            if len(found) > 1:
                found.sort(key=lambda column: (*self._order, column.header).index(column.header))
        return table

    def hold_units(self, trip: Trip, driven_s: float) -> bool:
        """Keep the units that the driving has shown, once there is enough of it for a style.

        Returns whether the trip's speed is in a unit that is stated or kept. A stated unit stands
        for good once the positions have had time to contradict it.
        """
        settled = True
        for header, (signal, reader) in self._numbers.items():
            if signal not in INFERRED or header in self._held:
                continue
            used, stated = trip.provenance.used.get(signal, "") + ",", reader.column.unit
            shown = (
                u for u in units_of(signal) if used.startswith(f"{reader.column}, in {u.name},")
            )
            if (unit := next(shown, None)) is None:
                continue
            if driven_s >= (CONFIRMED_AFTER_S if unit == stated else SHORTEST_S):
                self._held[header] = unit
            elif signal == "speed" and not stated:
                settled = False
        return settled


@lru_cache(maxsize=MAX_SPELLINGS)
def _name(text: str | None) -> str | None:
    return text and as_names(pl.Series([text[:200]]))[0]


def _require_certainty(clock: Clock, speed: Floats | None, doubtful_names: bool) -> None:
    """Raise where more rows could make the batch reader take the clock or the names otherwise."""
    seconds = clock.seconds[np.isfinite(clock.seconds)]
    steps = np.diff(np.unique(seconds))
    # One wrong time must not pass for a long opening.
    span = float(np.median(steps)) * len(steps) if len(steps) > 1 else 0
    if span < OPENING_S:
        raise TooEarlyError("its clock has hardly moved. If it has none, give --rate HZ.")
    if doubtful_names and span < DOUBTFUL_NAMES_S:
        raise TooEarlyError("a column may name vehicles. If so, say --column vehicle=NAME.")
    advice = "Say --unit time=s (or ms, us, ns, min, h)."
    if guess := re.search(r"steps of ([^)]+)\)", clock.origin):
        step = float(guess[1])
        ticks = step * len(steps)
        # In so few milliseconds, no vehicle changes its speed by much.
        change = 0 if speed is None else np.subtract(*np.nanquantile(speed, [0.8, 0.2]))
        slow = change > SPEED_NOISE + PEAK_ACCELERATION[1] * ticks / 1000
        if step > SURELY_SECONDS[1] and ticks < RIVAL_TICKS and not (slow and len(steps) > 5):
            raise TooEarlyError(f"{clock.origin} may count seconds or milliseconds. {advice}")
    like_hhmmss = 100 <= seconds.min() <= seconds.max() < 240_000 and (seconds % 100 < 60).all()
    if like_hhmmss and ", in s" in clock.origin and span < 60:
        raise TooEarlyError(f"{clock.origin} may be a time of day, as hhmmss.")
