"""What happens to the runs of a simulator study: some are void, and some are reset on the way."""

import numpy as np

from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.timeline import Segment, taken
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.vocabulary import TABLE
from drivestyle.tables.cells import as_names
from drivestyle.tables.words import entries
from drivestyle.trip import Flags, Floats, Indices

MIN_TELEPORT_M = 8


class VoidRuns:
    """Tells which rows belong to a run that the study itself has thrown out."""

    def __init__(self, table: Table, channels: Channels) -> None:
        self._marks: list[tuple[Column, Flags, bool]] = []
        self._is_study = channels.is_study
        if column := channels.first("void"):
            self._marks.append((column, channels.numbers(column) > 0, False))
        # In a tracker's log, these two are about the GPS fix or the ignition.
        if not channels.first("latitude"):
            if column := channels.first("valid"):
                self._marks.append((column, channels.numbers(column) == 0, True))
            for column in table.filled("status")[:1]:
                words = as_names(table.cells[column.position]).str.to_lowercase()
                void = words.is_in(entries(TABLE["void"])).fill_null(False).to_numpy()
                self._marks.append((column, void, True))

    def cause(self, rows: Indices) -> str | None:
        """Why some rows are a void run, if they are.

        A vaguer column must say so to the end; with no other sign of a study, for most of the run.
        There, ``valid`` marks single readings, unless it marks them all.
        """
        for column, marked, vague in self._marks:
            own = marked[rows]
            of_runs = self._is_study or "run" in column.header.lower()
            last = max(3, len(own) // (100 if of_runs else 1 if column.signal == "valid" else 2))
            if own[-last:].all() if vague else own.any():
                return f"{column} marks it as a void run"
        return None


def split_at_resets(trip: Segment, channels: Channels, speed: Floats) -> list[Segment]:
    """Split a run where a column says so, or where the car is put elsewhere and starts anew."""
    edges = np.empty(0, dtype=np.intp)
    values = taken(speed, trip.rows)
    if column := channels.first("reset"):
        flags = np.nan_to_num(taken(channels.numbers(column), trip.rows))
        edges = np.flatnonzero(np.diff(flags) > 0) + 1
    elif not channels.first("latitude") and (x := channels.first("x")) and channels.first("y"):
        axes = [column for axis in "xyz" if (column := channels.first(axis))]
        places = np.column_stack([taken(channels.numbers(axis), trip.rows) for axis in axes])
        edges = _teleports(trip, places * (x.unit.size if x.unit else 1), values)
    if not len(edges):
        return [trip]
    trip.provenance.repaired(len(edges), "resets at which the run was split")
    return trip.cut(edges, values)


def _teleports(trip: Segment, places: Floats, speed: Floats) -> Indices:
    """Moves far longer than those beside them, after which the car stands or the clock restarts."""
    rows = np.flatnonzero(np.isfinite(places.sum(axis=1) + speed))
    if len(rows) < 5:
        return rows[:0]
    time, speed = trip.time_s[rows], speed[rows]
    moved, took = (
        np.linalg.norm(np.diff(places[rows], axis=0), axis=1),
        np.maximum(np.diff(time), 1e-3),
    )
    pace = np.pad(moved / took, 1)
    expected = np.maximum(pace[:-2], pace[2:]) * took
    # The speed is in m/s or a smaller unit, so no real move is longer than it allows.
    allowed = np.maximum(speed[:-1], speed[1:]) * took
    jumped = (moved > 3 * expected + MIN_TELEPORT_M) & (moved > 1.5 * allowed) & (took <= 2.5)
    anew = (speed[1:] <= 0.5 * speed[:-1]) | (speed[1:] < 0.5)
    anew |= np.diff(np.searchsorted(trip.restarts_s, time + 1e-6)) > 0
    found = rows[1:][jumped & anew]
    return found if len(found) < 0.02 * len(rows) + 1 else rows[:0]
