"""Rows of the labels file to the trips that they name, and the stretches of them that they mean."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import WINDOW_S
from drivestyle.tables.names import loose_name, match_key, name_key, owner_key
from drivestyle.training.corpus import Corpus
from drivestyle.training.labels.preferences import Preferences
from drivestyle.training.labels.read import (
    LabelRow,
    LabelsInput,
    Problems,
    read_label_rows,
    styles_of,
)
from drivestyle.training.window_table import TripEntry
from drivestyle.trip import Floats, Indices

# From the exact name to ever looser spellings of it, then without the file's ending or folder.
SPELLINGS: tuple[Callable[[str], str], ...] = (
    lambda name: name,
    loose_name,
    lambda name: re.sub(r"\.[a-z][a-z0-9]{1,6}(\.gz)?$", "", name),
    lambda name: name.rpartition("/")[2],
)
MAX_SUGGESTIONS = 20
RUN_NUMBER = re.compile(r"(?<![a-z])(?:run|trial|session|recording)[ _-]?0*(\d+)")


def log_name(trip: TripEntry) -> str:
    """The name of a trip's first part: ``monday`` for ``monday#2``."""
    return re.sub(r"(?<=.)#\d+$", "", trip.name)


class TripFinder:
    """Finds the trips of label rows. Raises ``LookupError`` with what is wrong with a row."""

    def __init__(self, trips: Sequence[TripEntry]) -> None:
        self._trips, self._drivers = _NameIndex("trip", trips), _NameIndex("driver", trips)
        self._people = {owner_key(trip.driver) for trip in trips if trip.driver}

    def find(self, row: LabelRow) -> list[TripEntry]:
        """The row's trip, or those of its driver's that have its run, condition and scene."""
        if row.trip:
            (trip,) = self._trips.find(row.trip, row.driver)
            names = trip.driver, trip.name.partition("/")[0]
            # The logs' "drivers" may be folders named after days, which contradict nobody.
            who = (
                row.driver if trip.driver and owner_key(row.driver or "") in self._people else None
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


class _NameIndex:
    """Finds trips by a name as someone typed it."""

    def __init__(self, kind: str, trips: Iterable[TripEntry]) -> None:
        self._kind, self._suggestions = kind, 0
        self._key: Callable[[str], str] = str if kind == "trip" else match_key
        self._spellings: dict[str, str] = {}
        self._levels: list[dict[str, list[TripEntry]]] = [defaultdict(list) for _ in SPELLINGS]
        for trip in trips:
            if name := self._own(trip):
                for level, spell in zip(self._levels, SPELLINGS, strict=True):
                    level[self._key(name := spell(name))].append(trip)

    def _own(self, trip: TripEntry) -> str:
        """The trip's name or its driver's, in the first spelling that the logs have for it."""
        name = trip.name if self._kind == "trip" else trip.driver or ""
        return self._spellings.setdefault(self._key(name), name)

    def find(self, typed: str, driver: str | None = None) -> list[TripEntry]:
        name = typed
        for level, spell in zip(self._levels, SPELLINGS, strict=True):
            found = level.get(self._key(name := spell(name)), [])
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
        known = self._levels[0] if self._suggestions <= MAX_SUGGESTIONS else ()
        like = [self._spellings[key] for key in get_close_matches(self._key(typed), known, 1)]
        hint = f'Did you mean "{like[0]}"?' if like else "`drivestyle analyze` lists the names."
        raise LookupError(f'the logs have no {self._kind} "{typed}". {hint}')


def _same(name: str | None, other: str) -> bool:
    return name is not None and owner_key(name) == owner_key(other)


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


class LabelSpan(NamedTuple):
    """A label on a stretch of one trip, and the corpus's windows under it."""

    label: LabelRow
    trip: TripEntry
    start_s: float
    end_s: float
    rows: range


def find_spans(rows: Sequence[LabelRow], corpus: Corpus, problems: Problems) -> list[LabelSpan]:
    """Place each row, noting those that name nothing known, lie outside their trip or clash."""
    finder = TripFinder(corpus.trips)
    starts = corpus.windows["start_s"].to_numpy()
    placed = []
    for row in rows:
        try:
            placed += [_span(row, trip, starts) for trip in finder.find(row)]
        except LookupError as error:
            problems.add(row.row, str(error))
    spans = list(_with_later_parts(placed, corpus, starts))
    _note_contradictions(spans, problems)
    return spans


def _with_later_parts(
    spans: Sequence[LabelSpan], corpus: Corpus, starts: Floats
) -> Iterator[LabelSpan]:
    """Carry each whole trip's label on to the later parts of its log.

    A part keeps any styles of its own, and any behaviours that are given for the whole of it.
    """
    named = [span for span in spans if span.label.trip]
    styled = {span.trip.name for span in named if span.label.style}
    tagged = {s.trip.name for s in named if s.label.is_whole and s.label.tags is not None}
    parts = defaultdict(list)
    for trip in corpus.trips:
        if (first := log_name(trip)) != trip.name:
            parts[first].append(trip)
    for span in spans:
        yield span
        row = span.label
        for part in parts[span.trip.name] if row.trip and row.is_whole else ():
            shared = row._replace(
                style=None if part.name in styled else row.style,
                behaviours=None if part.name in tagged else row.behaviours,
            )
            yield _span(shared, part, starts)


def _span(row: LabelRow, trip: TripEntry, starts: Floats) -> LabelSpan:
    start = row.start_s or 0.0
    end = trip.duration_s if row.end_s is None else row.end_s
    if row.end_s is not None and end <= start:
        raise LookupError(f"it ends at {end:g} s, which is not after its start at {start:g} s.")
    if (start > 0 and start >= trip.duration_s) or end > trip.duration_s + WINDOW_S:
        raise LookupError(
            f'{start:g} to {max(start, end):g} s lies outside trip "{trip.name}", which lasts '
            f"{trip.duration_s:g} s. Times count from the trip's first sample, and after a pause "
            f'over 300 s a log goes on as "{trip.name}#2".'
        )
    own = starts[trip.rows.start : trip.rows.stop]
    first, last = np.searchsorted(own + WINDOW_S / 2, [start, end])
    if first == last:
        holding = (start + end) / 2 // WINDOW_S * WINDOW_S
        first, last = np.searchsorted(own, [holding, holding + 1])
    return LabelSpan(row, trip, start, end, trip.rows[first:last])


def _note_contradictions(spans: Sequence[LabelSpan], problems: Problems) -> None:
    reaching: dict[str, dict[str, LabelSpan]] = defaultdict(dict)
    for span in sorted(spans, key=lambda span: span.start_s):
        if span.label.style is None:
            continue
        furthest = reaching[span.trip.name]
        for style, other in furthest.items():
            if style != span.label.style and other.end_s > span.start_s:
                first, second = sorted([span.label, other.label], key=lambda label: label.row)
                problems.add(
                    second.row,
                    f'it calls trip "{span.trip.name}" {second.style} at {span.start_s:g} s, '
                    f"where row {first.row} calls it {first.style}. Change or narrow one of them.",
                )
        held = furthest.get(span.label.style)
        if held is None or span.end_s > held.end_s:
            furthest[span.label.style] = span


def _order_when_labelled(labels: LabelsInput, rows: Sequence[LabelRow]) -> list[str] | None:
    """The order that ``label`` was given, unless the file has gained other styles since."""
    order = Preferences.read(Path(labels)).order if isinstance(labels, str | os.PathLike) else []
    return order if {row.style for row in rows} <= {None, *map(name_key, order)} else None


@dataclass(frozen=True)
class Labels:
    """A labels file whose every row has been checked and found in the logs."""

    corpus: Corpus
    source: str
    spans: list[LabelSpan]
    styles: tuple[str, ...]
    ordered: bool

    @classmethod
    def read(
        cls, corpus: Corpus, labels: LabelsInput, order: Sequence[str] | None = None
    ) -> "Labels":
        """Raises ``InputError`` with a line for each row that cannot be used."""
        problems = Problems(labels)
        rows = read_label_rows(labels, problems)
        styles, ordered = styles_of(rows, order or _order_when_labelled(labels, rows), problems)
        spans = find_spans(rows, corpus, problems)
        problems.stop_if_any()
        return cls(corpus, problems.source, spans, styles, ordered)

    def drivers(self, logged: Indices) -> Indices:
        """Each window's driver: the ``logged`` one or, where a log names none, its labels'."""
        spans = [span for span in self.spans if span.label.driver and not span.trip.driver]
        if not spans:
            return logged
        drivers, first_free = logged.copy(), logged.max() + 1
        codes = {
            owner_key(trip.driver): logged[trip.rows.start]
            for trip in self.corpus.trips
            if trip.driver and trip.rows
        }
        for label, trip, *_ in spans:
            code = codes.setdefault(owner_key(label.driver or ""), first_free + len(codes))
            drivers[trip.rows.start : trip.rows.stop] = code
        return drivers
