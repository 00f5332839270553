"""The trips that a row of the labels file names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches

from drivestyle.training.corpus import TripEntry
from drivestyle.training.label_file import LabelRow
from drivestyle.trip import name_key


def loose_name(name: str) -> str:
    """A name whatever its case, our own guard against formulas, or a spreadsheet's zeros."""
    return re.sub(r"^'|^0+(?=\d+$)|(?<=\d)\.0$", "", name_key(name).replace("\\", "/"))


# From the exact name to ever looser spellings of it, then without the file's ending or folder.
SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda name: name,
    loose_name,
    lambda name: re.sub(r"\.[a-z][a-z0-9]{1,6}(\.gz)?$", "", name),
    lambda name: name.rpartition("/")[2],
)
MOST_SUGGESTIONS = 20
RUN_NUMBER = re.compile(r"(?<![a-z])(?:run|trial|session|recording)[ _-]?0*(\d+)")


def log_name(trip: TripEntry) -> str:
    """The name of a trip's first part: ``monday`` for ``monday#2``."""
    return re.sub(r"(?<=.)#\d+$", "", trip.name)


class TripFinder:
    """Finds the trips of label rows. Raises ``LookupError`` with what is wrong with a row."""

    def __init__(self, trips: Sequence[TripEntry]) -> None:
        self._trips, self._drivers = _Names("trip", trips), _Names("driver", trips)
        self._people = {loose_name(trip.driver) for trip in trips if trip.driver}

    def find(self, row: LabelRow) -> list[TripEntry]:
        """The row's trip, or those of its driver's that have its run, condition and scene."""
        if row.trip:
            (trip,) = self._trips.find(row.trip, row.driver)
            names = trip.driver, trip.name.partition("/")[0]
            # The logs' "drivers" may be folders named after days, which contradict nobody.
            who = (
                row.driver if trip.driver and loose_name(row.driver or "") in self._people else None
            )
            if who and not any(_same(name, who) for name in names):
                raise LookupError(
                    f'trip "{trip.name}" was driven by {trip.driver}, not {row.driver}.'
                )
            return [trip]
        if not row.driver:
            raise LookupError("it names no trip or driver.")
        if not self._people:
            raise LookupError(
                "the logs name no drivers. Name the files in a trip column, "
                "or put each driver's files in a folder of that name."
            )
        found = self._drivers.find(row.driver)
        for kind, value in row.within:
            found = _narrowed(found, kind, value)
        if len(found) > 1 and not row.is_whole:
            raise LookupError(
                f"times need a trip, and driver {row.driver} has {len(found)}. Name one."
            )
        return found


class _Names:
    """Finds trips by a name as someone typed it."""

    def __init__(self, kind: str, trips: Iterable[TripEntry]) -> None:
        self._kind, self._suggestions = kind, 0
        self._levels: list[dict[str, list[TripEntry]]] = [defaultdict(list) for _ in SPELLINGS]
        for trip in trips:
            if name := self._own(trip):
                for level, spell in zip(self._levels, SPELLINGS, strict=True):
                    level[name := spell(name)].append(trip)

    def _own(self, trip: TripEntry) -> str | None:
        return trip.name if self._kind == "trip" else name_key(trip.driver or "")

    def find(self, typed: str, driver: str | None = None) -> list[TripEntry]:
        name = typed
        for level, spell in zip(self._levels, SPELLINGS, strict=True):
            name = spell(name)
            found = level.get(name, [])
            if level is self._levels[-1] and "/" in (path := typed.replace("\\", "/").casefold()):
                found = [trip for trip in found if _fits_path(trip.name.casefold(), path)]
            names = list(dict.fromkeys(map(self._own, found)))
            if len(names) > 1 and driver:
                found = [trip for trip in found if _same(trip.driver, driver)] or found
                names = list(dict.fromkeys(map(self._own, found)))
            if len(names) > 1:
                raise LookupError(f'"{typed}" could be {names[0]} or {names[1]}. Give it in full.')
            if found:
                return found
        self._suggestions += 1
        known = self._levels[0] if self._suggestions <= MOST_SUGGESTIONS else ()
        like = get_close_matches(typed, known, 1)
        hint = f'Did you mean "{like[0]}"?' if like else "`drivestyle analyze` lists the names."
        raise LookupError(f'the logs have no {self._kind} "{typed}". {hint}')


def _same(name: str | None, other: str) -> bool:
    return name is not None and loose_name(name) == loose_name(other)


def _fits_path(name: str, path: str) -> bool:
    """Whether a typed path is a name with more folders before it, or with fewer."""
    return name in path or name.endswith(f"/{path}")


def _narrowed(trips: list[TripEntry], kind: str, value: str) -> list[TripEntry]:
    """Those of one driver's trips that are a run, or have a condition or a scene."""
    held = {trip.name: _values(trip, kind) for trip in trips}
    wanted = _run_or_name(value) if kind == "run" else loose_name(value)
    found = [trip for trip in trips if wanted in held[trip.name] or _named_for(trip, kind, wanted)]
    for trip in found:
        if len(held[trip.name]) > 1:
            raise LookupError(
                f'the {kind} changes within trip "{trip.name}". Give that trip, start_s and end_s.'
            )
    # A condition or scene that the logs know nothing of is a remark, such as the weather.
    is_remark = kind != "run" or len(set(map(log_name, trips))) == 1
    if not (found or (is_remark and not any(held.values()))):
        raise LookupError(
            f'no trip of driver {trips[0].driver} is known as {kind} "{value}". Add a trip column '
            f'with names such as "{trips[0].name}", or clear the {kind} to label all their trips.'
        )
    return found or trips


def _values(trip: TripEntry, kind: str) -> set[str]:
    """The run number in a trip's name, or the conditions or scenes in its log."""
    if kind == "run":
        return set(RUN_NUMBER.findall(log_name(trip).casefold())[-1:])
    return {loose_name(value) for own, value in trip.settings if own == kind}


def _run_or_name(value: str) -> str:
    number = RUN_NUMBER.fullmatch(value.casefold())
    return number[1] if number else loose_name(value)


def _named_for(trip: TripEntry, kind: str, wanted: str) -> bool:
    """Whether a name says what the log does not: ``P01_hurry``, or ``P01/2`` but not ``day_2``."""
    if _values(trip, kind):
        return False
    if wanted.isdigit():
        return loose_name(log_name(trip).rpartition("/")[2]) == wanted
    return bool(re.search(rf"(?:^|[/_]){re.escape(wanted)}(?:$|/)", loose_name(log_name(trip))))
