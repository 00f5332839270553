"""Harsh events that a tracker reports itself: in words, as codes, as flags or by a counter.

What a tracker is able to report is judged from its own vehicle's rows alone, so that the other
vehicles of an export change nothing.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.columns.identity import group_rows
from drivestyle.logs.columns.numbers import column_numbers
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.vocabulary import TABLE, unit_named
from drivestyle.tables.words import entries, plain, words_of
from drivestyle.trip import Floats, Indices

G_MPS2 = 9.80665
NO_PEAK = -1.0
PEAKS_MPS2 = (1.0, 20.0)
SAME_EVENT_S = 3.0
"""Reports that follow each other this closely are one event."""
MAX_IN_A_ROW = 5

EVENTS = TABLE["events"]
KINDS = ("harsh_braking", "harsh_acceleration", "harsh_cornering")
MAX_CELL_CHARACTERS = 5000
STATED_PEAK = re.compile(r"(?<![\d.,])(\d+(?:[.,]\d+)?)\s*(m?g|m/s\^?[2²])(?!\w)", re.IGNORECASE)
SET_TO_ZERO = re.compile(r"""[=:]["'\s]*0(\.0+)?["'\s}]*$""")


@dataclass
class _Source:
    """What one column says of one kind.

    ``values`` is each row's number of events, or a running total; NaN where the row says nothing
    of the kind, not even that there was none.
    """

    column: Column
    values: Floats
    peaks: dict[int, float] = field(default_factory=dict)
    numeric: bool = False
    manners: dict[int, str | None] = field(default_factory=dict)

    @cached_property
    def silent(self) -> bool:
        return bool(np.isnan(self.values).all())


class _Report(NamedTuple):
    time_s: float
    peak: float
    apart: bool = False


class TrackerEvents:
    """The event columns of one table."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._sources: dict[str, list[_Source]] = {kind: [] for kind in KINDS}
        for signal in "event", "status", "green_driving":
            for column in table.columns.get(signal, ()):
                self._add_named(column, coded=signal == "green_driving")
        for kind in KINDS:
            for column in table.columns.get(kind, ()):
                self._sources[kind].append(_Source(column, self._sizes(column), numeric=True))

    def signals(self, trip: Segment, grid_s: Floats) -> dict[str, Floats]:
        """``tracker_KIND`` for each kind that the table has a column for.

        It is 0, but for one sample at each event: the peak in m/s², or -1 if none is given. It is
        NaN throughout if nothing shows that this vehicle's tracker reports the kind.
        """
        signals = {}
        for kind, sources in self._sources.items():
            name = f"tracker_{kind}"
            if live := [source for source in sources if self._manner(source, trip)]:
                found = [report for source in live for report in self._read(source, trip, kind)]
                signals[name] = _on_clock(_distinct(found), grid_s)
                columns = " and ".join(str(source.column) for source in live)
                count = np.count_nonzero(signals[name])
                trip.provenance.used[kind] = f"{columns}, the tracker's own events: {count}"
            elif sources:
                signals[name] = np.broadcast_to(np.nan, len(grid_s))
                for source in sources:
                    if source.column not in self._table.columns.get("status", ()):
                        cause = f"{source.column} never reports it for this vehicle"
                        trip.provenance.unused.setdefault(kind, cause)
        return signals

    def _sizes(self, column: Column) -> Floats:
        """A column's numbers without their signs. A flag may also be the event's name."""
        cells = self._table.cells[column.position]
        values = np.full(len(cells), np.nan)
        with suppress(LogError):
            values = np.abs(column_numbers(cells, column))
        if not cells.dtype.is_numeric():
            values[[row for rows in named_in(cells).values() for row in rows]] = 1
        return values

    def _add_named(self, column: Column, *, coded: bool) -> None:
        cells = self._table.cells[column.position]
        for kind, peaks in named_in(cells, coded=coded).items():
            values = np.broadcast_to(np.nan, len(cells))
            if peaks or coded:
                values = np.where(coded & cells.is_not_null().to_numpy(), 0.0, np.nan)
                values[list(peaks)] = 1
            self._sources[kind].append(_Source(column, values, peaks))

    @cached_property
    def _vehicles(self) -> tuple[Indices, list[Indices]]:
        """Each row's vehicle, and each vehicle's rows. With none named, drivers stand in."""
        groups: dict[str | None, list[Indices]] = {}
        for who, rows in group_rows(self._table, np.empty(0), {}).items():
            groups.setdefault(who.vehicle or who.driver, []).append(rows)
        rows_of = [np.sort(np.concatenate(parts)) for parts in groups.values()]
        owners = np.zeros(self._table.height, dtype=np.intp)
        for number, rows in enumerate(rows_of):
            owners[rows] = number
        return owners, rows_of

    def _manner(self, source: _Source, trip: Segment) -> str | None:
        if source.silent:
            return None
        owners, rows_of = self._vehicles
        if (owner := int(owners[trip.rows[0]])) not in source.manners:
            source.manners[owner] = _manner_of(source.values[rows_of[owner]], source)
        return source.manners[owner]

    def _read(self, source: _Source, trip: Segment, kind: str) -> Iterator[_Report]:
        values, manner = source.values[trip.rows], self._manner(source, trip)
        counts = np.nan_to_num(values) if manner == "counts" else (values > 0).astype(float)
        if manner == "total":
            known = np.flatnonzero(np.isfinite(values))
            counts[:] = 0
            counts[known[1:]] = np.diff(values[known])
            # A counter that comes back from a lost reading leaps.
            counts[counts > MAX_IN_A_ROW] = 0
        for at in np.flatnonzero(counts > 0).tolist():
            row, time_s = int(trip.rows[at]), float(trip.time_s[at])
            peak = source.peaks.get(row, np.nan)
            if manner == "peaks" and source.column.unit:
                peak = values[at] * source.column.unit.size
            yield _Report(time_s, peak if peak > 0 else self._peak(row, kind))
            # The others that a counter adds lie somewhere since the row before.
            since_s = time_s - trip.time_s[max(int(np.searchsorted(trip.time_s, time_s)) - 1, 0)]
            for nth in range(1, int(counts[at])):
                yield _Report(time_s - since_s * nth / counts[at], np.nan, apart=True)

    @cached_property
    def _peaks(self) -> list[tuple[Floats, bool]]:
        """Columns of peaks in m/s², and whether each holds for cornering too."""
        stated = [column for column in self._table.filled("event_peak") if column.unit]
        found = [(self._sizes(c) * c.unit.size, True) for c in stated if c.unit]
        for column in self._table.filled("green_driving_value"):
            values = self._sizes(column)
            # Some platforms have already divided by 100. For cornering, the value may be an angle.
            found.append((np.where(values < 2, values, values / 100) * G_MPS2, False))
        return found

    def _peak(self, row: int, kind: str) -> float:
        fitting = (values[row] for values, turns in self._peaks if turns or "corner" not in kind)
        return next((float(peak) for peak in fitting if peak > 0), np.nan)


def _manner_of(values: Floats, source: _Source) -> str | None:
    """How one vehicle's column tells of events; None if it does not.

    ``flags`` and ``peaks`` mark one event a row, ``counts`` say how many there were since the row
    before, and a ``total`` rises with each. A flag that stays set is read as a total.
    """
    known = values[np.isfinite(values)]
    if not len(known) or not source.numeric:
        return "flags" if len(known) else None
    raised = known > 0
    usual = raised.sum() > 0.5 * len(values)
    if source.column.unit or (known % 1 != 0).any():
        return None if usual else "peaks"
    if not usual and (known == 1).all():
        return "flags"
    stays = (known[1:] == known[:-1])[raised[1:] & raised[:-1]].sum()
    moves = np.count_nonzero(np.diff(known))
    if (usual and known.max() > MAX_IN_A_ROW) or (stays >= 2 and stays > 2 * moves):
        return "total"
    return "counts" if known.max() <= MAX_IN_A_ROW and not raised.all() else "flags"


def _distinct(reports: list[_Report]) -> list[_Report]:
    """One report an event: the first, with the highest peak of those that follow on from it."""
    events: list[_Report] = []
    last_s = -np.inf
    for report in sorted(report for report in reports if not report.apart):
        if report.time_s - last_s <= SAME_EVENT_S:
            events[-1] = events[-1]._replace(peak=np.fmax(events[-1].peak, report.peak))
        else:
            events.append(report)
        last_s = report.time_s
    return events + list({report.time_s: report for report in reports if report.apart}.values())


def _on_clock(events: list[_Report], grid_s: Floats) -> Floats:
    signal = np.zeros(len(grid_s))
    for time_s, peak, _ in events:
        # Never on the first sample, which a part of a trip shares with the part before it.
        at = min(max(int(np.searchsorted(grid_s, time_s - 1e-6)), 1), len(grid_s) - 1)
        signal[at] = peak if PEAKS_MPS2[0] <= peak <= PEAKS_MPS2[1] else NO_PEAK
    return signal


def named_in(cells: pl.Series, *, coded: bool = False) -> dict[str, dict[int, float]]:
    """For each kind, the rows that name it, with the peak in m/s² that each states, or NaN.

    A ``coded`` column holds only harsh events, so a kind's number or bare name is enough.
    """
    text = cells.cast(pl.String)
    spelt = text.drop_nulls().unique()
    if not coded:
        # A column of free text may differ in every row: look closely only at the likely ones.
        letters = spelt.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\pM\W_]", "")
        spelt = spelt.filter(letters.str.contains("|".join(_pattern(k, False) for k in KINDS)))
    read = {cell: _read(cell[:MAX_CELL_CHARACTERS], coded) for cell in spelt}
    rows = text.is_in([cell for cell, kinds in read.items() if kinds]).arg_true()
    found: dict[str, dict[int, float]] = {kind: {} for kind in KINDS}
    for row, cell in zip(rows, text.gather(rows), strict=True):
        for kind, peak in read[cell].items():
            found[kind][row] = peak
    return found


@cache
def _pattern(kind: str, bare: bool) -> str:
    harsh, stems, whole = (
        "|".join(map(plain, entries(text)))
        for text in (EVENTS["harsh"], EVENTS[kind]["stems"], EVENTS[kind]["whole"])
    )
    return f"{stems}|{whole}" if bare else f"(?:{harsh})(?:{stems})|(?:{stems})(?:{harsh})|{whole}"


def _read(cell: str, coded: bool) -> dict[str, float]:
    if coded and (number := re.fullmatch(r"\s*(\d)([.,]0+)?\s*", cell)):
        return {kind: np.nan for kind in KINDS if EVENTS[kind]["code"] == int(number[1])}
    found: dict[str, float] = {}
    for part in re.split(r"[;|]|,(?!\d)", cell):
        if SET_TO_ZERO.search(part) or set(words_of(part)) & set(entries(EVENTS["undone"])):
            continue
        stated = STATED_PEAK.search(part)
        unit = stated and unit_named(stated[2], "event_peak")
        peak = float(stated[1].replace(",", ".")) * unit.size if stated and unit else np.nan
        found |= {kind: peak for kind in KINDS if re.search(_pattern(kind, coded), plain(part))}
    return found
