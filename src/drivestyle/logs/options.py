"""What a user can say about logs that their headers do not."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from drivestyle.errors import UsageError
from drivestyle.logs.vocabulary import SIGNALS, Unit, unit_named, units_of
from drivestyle.tables.dates import ORDERS
from drivestyle.tables.words import squash
from drivestyle.trip import Trip


@dataclass(frozen=True)
class ReadOptions:
    """How to read logs.

    Attributes
    ----------
    columns : mapping
        The column that holds a signal, such as ``{"speed": "ch3"}``.
    units : mapping
        The unit of a signal whose header states none, such as ``{"speed": "mph"}``.
    rate_hz : float, optional
        Rows a second, for logs with no clock.
    dbc : path, optional
        A DBC file that describes the frames of CAN logs.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates that can be read in more than one.
    speed_optional : bool, default=False
        Read logs that have motion sensors and no speed, as trips whose speed is all NaN.
    other_signals : bool, default=False
        Put every other measured column into :attr:`Trip.others <drivestyle.trip.Trip>`.
    roads : callable, optional
        Adds what a map or a reference knows to each trip, before any work is done on it.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    rate_hz: float | None = None
    dbc: str | os.PathLike[str] | None = None
    date_order: str | None = None
    speed_optional: bool = False
    other_signals: bool = False
    roads: Callable[[Trip], Trip] | None = None

    def __post_init__(self) -> None:
        for signal in (*self.columns, *self.units):
            if signal not in SIGNALS:
                raise UsageError(f'"{signal}" is not a signal. Use one of: {", ".join(SIGNALS)}.')
        for signal, name in self.units.items():
            if self.unit(signal) is None:
                known = ", ".join(unit.name for unit in units_of(signal, rare=True))
                advice = f"Use one of: {known}." if known else "It takes none."
                raise UsageError(f'"{name}" is not a unit of {signal}. {advice}')
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise UsageError(
                f"--rate must be a number of rows a second above 0; got {self.rate_hz}."
            )
        if self.date_order not in (None, *ORDERS):
            raise UsageError(f'--date-order must be dmy, mdy or ymd; got "{self.date_order}".')
        if self.dbc is not None and not Path(self.dbc).is_file():
            raise UsageError(f"--dbc {os.fspath(self.dbc)}: no such file.")

    def names(self, *spellings: str) -> bool:
        """Whether the user has named a column under any of its spellings.

        :meta private:
        """
        return any(squash(one) == squash(own) for own in self.columns.values() for one in spellings)

    def unit(self, signal: str) -> Unit | None:
        """The unit that the user gave for a signal."""
        return unit_named(self.units[signal], signal) if signal in self.units else None
