"""The rows of a roster as answers: a vehicle's type, and its driver at any moment."""

import hashlib
import math
import os
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from itertools import accumulate
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from drivestyle.errors import InputError, UsageError
from drivestyle.features.fuels import fuel_named
from drivestyle.features.vehicles import vehicle_type
from drivestyle.fleet.roster.sheet import RosterError, Sheet, read_columns
from drivestyle.fleet.roster.shifts import EPOCH, Period, Time, read_spans, read_zones
from drivestyle.tables.dates import DAY_S
from drivestyle.tables.names import Aliases
from drivestyle.tables.words import words_of
from drivestyle.trip import Floats

HANDOVER_S = 60
"""A shift that ends at 13:59 runs on to one that starts at 14:00."""
MASS_UNITS_KG = {"kg": 1, "t": 1000, "tonnes": 1000, "lb": 0.45359237, "lbs": 0.45359237}
MIN_MASS_KG, MAX_MASS_KG = 150, 120_000


class _Shift(NamedTuple):
    span: Period
    driver: str
    row: int


class _Timeline(NamedTuple):
    """One vehicle's drivers: ``drivers[n + 1]`` takes over at the n-th time, on either clock."""

    drivers: list[str | None]
    wall_s: list[float]
    utc_s: list[float]


@dataclass(frozen=True, repr=False, eq=False)
class Roster:
    """What :func:`read_roster` reads. ``Roster()`` is the empty one.

    Attributes
    ----------
    digest : str
        Changes whenever an answer of the roster could.
    zoned : bool
        Whether its times have zones. If not, they are read on each log's own clock.
    local_zone : tzinfo or None
        The fleet's time zone, if the roster names only one and that is not UTC.
    """

    _vehicles: Aliases = field(default_factory=Aliases)
    _drivers: Aliases = field(default_factory=Aliases)
    _types: dict[str, str] = field(default_factory=dict)
    _driver_types: dict[str, str] = field(default_factory=dict)
    _timelines: dict[str, _Timeline] = field(default_factory=dict)
    zoned: bool = False
    local_zone: tzinfo | None = None
    _fuels: dict[str, str] = field(default_factory=dict)
    _masses_kg: dict[str, float] = field(default_factory=dict)
    _groups: dict[tuple[str, str], str] = field(default_factory=dict)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        names = self._vehicles.spellings, self._drivers.spellings
        facts: list[Any] = [
            sorted(d.items()) for d in (*names, self._types, self._driver_types, self._timelines)
        ]
        facts += [sorted(d.items()) for d in (self._fuels, self._masses_kg, self._groups)]
        digest = hashlib.sha256(repr((facts, self.zoned, self.local_zone)).encode()).hexdigest()
        object.__setattr__(self, "digest", digest)

    def __repr__(self) -> str:
        return f"Roster({self.digest[:16]})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Roster) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def names_drivers(self) -> bool:
        """Whether it gives any vehicle a driver."""
        return bool(self._timelines)

    @property
    def lists_vehicles(self) -> bool:
        """Whether it names any vehicle."""
        return bool(self._vehicles.spellings)

    @property
    def needs_zone(self) -> bool:
        """Whether any vehicle changes hands at a time of day, and no time has a zone."""
        changes_s = (time_s for line in self._timelines.values() for time_s in line.wall_s)
        return not self.zoned and any(time_s % DAY_S for time_s in changes_s)

    @property
    def people(self) -> list[str]:
        """Every driver that it lists."""
        return sorted(set(self._drivers.spellings.values()))

    def vehicle(self, name: str | None) -> str | None:
        """The roster's spelling of a vehicle; None if it has no such vehicle."""
        return self._vehicles.find(name)

    def driver(self, name: str | None) -> str | None:
        """The roster's spelling of a driver; None if it has no such driver."""
        return self._drivers.find(name)

    def has_driver(self, name: str | None) -> bool:
        """Whether it lists a driver."""
        return self.driver(name) is not None

    def type_of(self, vehicle: str | None) -> str | None:
        """A vehicle's type, as :func:`~drivestyle.features.vehicles.vehicle_type` names it."""
        return self._types.get(self.vehicle(vehicle) or "")

    def fuel_of(self, vehicle: str | None) -> str | None:
        """What a vehicle runs on."""
        return self._fuels.get(self.vehicle(vehicle) or "")

    def mass_of(self, vehicle: str | None) -> float | None:
        """A vehicle's mass in kg."""
        return self._masses_kg.get(self.vehicle(vehicle) or "")

    def group_of(self, driver: str | None, vehicle: str | None) -> str | None:
        """The group of a driver, if they have only one, or else that of the vehicle."""
        own = self._groups.get(("driver", self.driver(driver) or ""))
        return own or self._groups.get(("vehicle", self.vehicle(vehicle) or ""))

    def type_of_driver(self, name: str | None) -> str | None:
        """The type in a driver's row with no vehicle, or else the one that all theirs have."""
        return self._driver_types.get(self.driver(name) or "")

    def staffed_s(self, vehicle: str | None, wall_s: Floats) -> Floats:
        """How long a vehicle has some driver with no break, around each time; 0 if it has none.

        The times are seconds since 1970 on the wall clock.
        """
        line = self._timelines.get(self.vehicle(vehicle) or "", _Timeline([None], [], []))
        has_driver = np.array([driver is not None for driver in line.drivers])
        lasts_s = np.where(has_driver, np.diff([-math.inf, *line.wall_s, math.inf]), 0)
        spell = np.cumsum(~has_driver)
        spell_s = np.where(has_driver, np.bincount(spell, lasts_s)[spell], 0)
        return spell_s[np.searchsorted(line.wall_s, wall_s, side="right")]

    def shifts(
        self, vehicle: str | None, start: datetime | None, duration_s: float
    ) -> list[tuple[float, str | None]]:
        """Who drove a trip: seconds from its start and a driver or None, at 0 and at each change.

        Where both have zones, instants are compared; otherwise, what the two clocks show. A trip
        with no ``start`` has a driver only if its vehicle always has that one.
        """
        line = self._timelines.get(self.vehicle(vehicle) or "")
        if line is None or (start is None and line.wall_s):
            return [(0.0, None)]
        if start is None:
            return [(0.0, line.drivers[0])]
        if self.zoned and start.tzinfo:
            changes, start_s = line.utc_s, start.timestamp()
        else:
            changes, start_s = line.wall_s, (start.replace(tzinfo=None) - EPOCH).total_seconds()
        at = bisect_right(changes, start_s)
        found = [(0.0, line.drivers[at])]
        while at < len(changes) and changes[at] < start_s + duration_s:
            change_s, at = changes[at], bisect_right(changes, changes[at])
            if line.drivers[at] != found[-1][1]:
                found.append((change_s - start_s, line.drivers[at]))
        return found


def read_roster(source: Any) -> Roster:
    """Read a roster, in the format of docs/reference/roster.md.

    Parameters
    ----------
    source : path, or Polars or pandas frame
        A frame's rows are numbered from 1 in messages.

    Raises
    ------
    InputError
        Naming the rows that cannot be read, or that contradict each other.
    """
    is_path = isinstance(source, str | os.PathLike)
    if not (is_path or hasattr(source, "columns")):
        raise UsageError(f"A roster is a path or a frame; got {type(source).__name__}.")
    try:
        return _roster(read_columns(source))
    except RosterError as error:
        raise InputError(f"{os.fspath(source) if is_path else 'The roster'}: {error}") from None


def _roster(sheet: Sheet) -> Roster:
    vehicles, drivers = _names(sheet, "vehicle"), _names(sheet, "driver")
    repeats = any(count > 1 for name, count in Counter(vehicles.of_rows).items() if name)
    if repeats and "driver" not in sheet.columns and sheet.columns.keys() & {"day", "start"}:
        raise RosterError('it has shifts and no column of drivers. Give that the header "driver".')
    nobody: list[Any] = [None] * len(sheet.rows)
    spans = read_spans(sheet) if drivers.spellings and vehicles.spellings else nobody
    types, driver_types = _Facts("types"), _Facts("types")
    standing = _Facts("drivers and no dates", ', or give times under the headers "from" and "to"')
    dated, driven = defaultdict(list), defaultdict(set)
    columns = vehicles.of_rows or nobody, drivers.of_rows or nobody, _types(sheet), spans
    for at, (row, vehicle, driver, kind, span) in enumerate(zip(sheet.rows, *columns, strict=True)):
        if kind and (owner := vehicle or driver):
            (types if vehicle else driver_types).add(owner, kind, row)
        if driver and vehicle:
            driven[driver].add(vehicle)
            if span:
                dated[vehicle].append(_Shift(span, driver, row))
            else:
                standing.add(vehicle, driver, row)
        elif driver and span and all(c.values[at] != "" for c in sheet.columns["vehicle"]):
            raise RosterError(
                f'row {row} has a driver and a date but no vehicle. Name it, or put "-" for none.'
            )
    fuels, masses = _fuels(sheet, vehicles), _masses_kg(sheet, vehicles)
    groups, zones = _groups(sheet, vehicles, drivers), set(read_zones(sheet))
    if not (types.values or driver_types.values or driven or fuels or masses or groups):
        raise RosterError("no row gives two of a vehicle, a type and a driver.")
    usual = {driver: {types.values.get(name) for name in own} for driver, own in driven.items()}
    return Roster(
        vehicles,
        drivers,
        types.values,
        {d: kind for d, kinds in usual.items() if len(kinds) == 1 and (kind := kinds.pop())}
        | driver_types.values,
        {
            name: _timeline(_in_turn(name, dated[name]), standing.values.get(name))
            for name in sorted({*dated, *standing.values})
        },
        any(time.offset_s is not None for span in spans for time in span or ()),
        zones.pop() if len(zones) == 1 and UTC not in zones else None,
        fuels,
        masses,
        groups,
    )


def _fuels(sheet: Sheet, vehicles: Aliases) -> dict[str, str]:
    """What each vehicle runs on. A column of numbers holds the litres that were bought."""
    facts = _Facts("fuels")
    for cells in sheet.columns.get("fuel", ()):
        for row, vehicle, text in zip(sheet.rows, vehicles.of_rows, cells.values, strict=False):
            if vehicle and text and text[0].isalpha():
                facts.add(vehicle, fuel.name if (fuel := fuel_named(text)) else text.lower(), row)
    return facts.values


def _masses_kg(sheet: Sheet, vehicles: Aliases) -> dict[str, float]:
    """Each vehicle's mean mass, since its load may differ from row to row."""
    found = defaultdict(list)
    for cells in sheet.columns.get("mass", ())[:1]:
        for row, vehicle, text in zip(sheet.rows, vehicles.of_rows, cells.values, strict=False):
            if vehicle and text:
                found[vehicle].append(_mass_kg(text, cells.header, row))
    return {vehicle: fmean(own) for vehicle, own in found.items()}


def _mass_kg(text: str, header: str, row: int) -> float:
    """In kg, unless the cell or the header says otherwise.

    Only one reading of "1.500" is a vehicle's mass, so its mark needs no other cell to settle it.
    """
    units = [word for word in (*words_of(header), *words_of(text)) if word in MASS_UNITS_KG]
    number = re.sub(r"[\s'’]|[^\W\d]+$", "", text)
    readings = [number.replace(",", "."), re.sub(r"[.,](?=\d{3}\b)", "", number).replace(",", ".")]
    for reading in filter(re.compile(r"\d+(\.\d*)?([eE]\+?\d\d?)?").fullmatch, readings):
        kg = float(reading) * MASS_UNITS_KG[units[-1] if units else "kg"]
        if MIN_MASS_KG <= kg <= MAX_MASS_KG:
            return kg
    raise RosterError(
        f'row {row}: "{text[:40]}" under "{header}" is no mass of a vehicle. Give it in kg or '
        'with its unit, as in "3.5 t", or rename a column that holds something else.'
    )


def _groups(sheet: Sheet, vehicles: Aliases, drivers: Aliases) -> dict[tuple[str, str], str]:
    """The group of each driver and vehicle that has only one. A depot and a team are joined."""
    columns = [Aliases([cells.values]).of_rows for cells in sheet.columns.get("group", ())]
    names = [" / ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]
    found = defaultdict(set)
    for role, owners in ("driver", drivers), ("vehicle", vehicles):
        for owner, name in zip(owners.of_rows, names, strict=False):
            if owner and name:
                found[role, owner].add(name)
    return {owner: own.pop() for owner, own in found.items() if len(own) == 1}


def _names(sheet: Sheet, role: str) -> Aliases:
    columns = [cells.values for cells in sheet.columns.get(role, ())]
    for column in columns:
        for name in dict.fromkeys(column):
            if name and re.fullmatch(r"\d[.,]\d{1,6}E\+\d\d", name):
                raise RosterError(
                    f"row {sheet.rows[column.index(name)]}: a spreadsheet has rounded the {role} "
                    f'to "{name}". Format the column as text, and enter the number again.'
                )
    return Aliases(columns)


def _types(sheet: Sheet) -> Sequence[str | None]:
    """Each row's type, from the column that has most known ones."""
    columns = [list(map(vehicle_type, cells.values)) for cells in sheet.columns.get("type", ())]
    if not columns:
        return [None] * len(sheet.rows)
    return [kind.name for kind in max(columns, key=lambda kinds: sum(k.known for k in kinds))]


class _Facts:
    """One value for each name, whichever rows state it."""

    def __init__(self, what: str, advice: str = "") -> None:
        self._what, self._advice = what, advice
        self._rows: dict[str, int] = {}
        self.values: dict[str, str] = {}

    def add(self, name: str, value: str, row: int) -> None:
        first = self._rows.setdefault(name, row)
        if (earlier := self.values.setdefault(name, value)) != value:
            raise RosterError(
                f'rows {first} and {row} give "{name}" two {self._what}: "{earlier}" and '
                f'"{value}". Correct one of them{self._advice}.'
            )


def _in_turn(vehicle: str, shifts: Iterable[_Shift]) -> list[_Shift]:
    """A vehicle's shifts in order, with no overlap. Of two open ends, the later takes over."""
    done: list[_Shift] = []
    for shift in sorted(shifts, key=lambda s: (s.span.start.utc_s, s.span.end.utc_s)):
        start, end = shift.span
        if done and start.utc_s < done[-1].span.end.utc_s + HANDOVER_S + 1e-3:
            last = done.pop()
            began, ended = last.span
            if last.driver == shift.driver:
                longer = shift if end.utc_s > ended.utc_s else last
                done.append(longer._replace(span=Period(began, longer.span.end)))
                continue
            if began.utc_s == start.utc_s == -math.inf and ended.utc_s < end.utc_s:
                start = ended
            relieved = ended.utc_s == end.utc_s == math.inf and began.utc_s < start.utc_s
            if start.utc_s < ended.utc_s and not relieved:
                raise _clash(vehicle, last, shift)
            done.append(last._replace(span=Period(began, start)))
        done.append(shift._replace(span=Period(start, end)))
    return done


def _clash(vehicle: str, first: _Shift, second: _Shift) -> RosterError:
    advice = "Correct their times; an end with no time of day includes that whole day."
    if first.span.end.wall_s == math.inf:
        advice = f"Give row {first.row} an end, or no dates at all if that is the usual driver."
    first, second = sorted((first, second), key=lambda shift: shift.row)
    return RosterError(
        f'rows {first.row} and {second.row} put "{first.driver}" and "{second.driver}" in '
        f'"{vehicle}" at the same time. {advice}'
    )


def _timeline(shifts: Sequence[_Shift], usual: str | None) -> _Timeline:
    changes: dict[float, tuple[Time, str | None]] = {-math.inf: (Time(-math.inf), usual)}
    for (start, end), driver, _ in shifts:
        changes[start.utc_s], changes[end.utc_s] = (start, driver), (end, usual)
    changes.pop(math.inf, None)
    drivers: list[str | None] = []
    times = []
    for time, who in changes.values():
        if not drivers or who != drivers[-1]:
            drivers.append(who)
            times.append(time)
    # When summer time ends, a clock shows an hour twice.
    wall_s = list(accumulate((time.wall_s for time in times[1:]), max))
    return _Timeline(drivers, wall_s, [time.utc_s for time in times[1:]])
