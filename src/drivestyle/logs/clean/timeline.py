"""One vehicle's rows in time order, cut into trips at long pauses."""

from dataclasses import dataclass
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from drivestyle.errors import LogError
from drivestyle.filters import runs, within
from drivestyle.logs.columns.clock import Clock, usual_step
from drivestyle.logs.limits import MAX_TRIPS
from drivestyle.tables.dates import DAY_S
from drivestyle.trip import Floats, Indices, Provenance

MAX_PAUSE_S = 300
JITTER_S = 5
MIN_READINGS = 3
MAX_WRAP_STEP_S = 60
"""A clock has wrapped or been put back only if its rows then follow on within this."""
COPY_ROWS = 600
BURST_S = 0.05
"""Rows this close together were stamped as they arrived, if they usually come far slower."""


@dataclass(frozen=True)
class Segment:
    """The rows of one trip in time order, and the times at which the logger's clock restarted."""

    rows: Indices
    time_s: Floats
    restarts_s: Floats
    provenance: Provenance

    def cut(self, edges: Indices, speed: Floats) -> list["Segment"]:
        """The parts that begin at some rows, each from time 0.

        A part too short to be driving, such as one wrong timestamp makes, is left out.
        """
        if len(edges) > MAX_TRIPS:
            raise LogError(f"it has over {MAX_TRIPS:,} pauses. Check --unit time=UNIT.")
        spans, record = list(pairwise([0, *edges, len(self.rows)])), self.provenance.copy()
        if len(edges):
            counts = np.add.reduceat(np.isfinite(speed), [start for start, _ in spans], dtype=int)
            kept = counts >= min(MIN_READINGS, counts.max())
            record.repaired(counts[~kept].sum(), "lone readings far from any trip left out")
            spans = list(compress(spans, kept))
        time, restarts = self.time_s, self.restarts_s
        return [
            Segment(
                self.rows[start:stop],
                _spaced(time[start:stop] - time[start], speed[start:stop], own := record.copy()),
                restarts[(restarts > time[start]) & (restarts <= time[stop - 1])] - time[start],
                own,
            )
            for start, stop in spans
        ]


def taken(values: Floats, rows: Indices) -> Floats:
    """Some rows of a column. Most often that is all of them as they are, which needs no copy."""
    whole = len(rows) == len(values) and (rows[1:] > rows[:-1]).all()
    return values if whole else values[rows]


def segments(rows: Indices, clock: Clock, speed: Floats, provenance: Provenance) -> list[Segment]:
    """Repair the clock of some rows of a table, and split them at pauses over 300 s.

    ``speed`` is any reading that changes as the vehicle moves, in any unit.
    """
    record, time = provenance.copy(), taken(clock.seconds, rows)
    if not (timed := np.isfinite(time)).all():
        untimed = np.isfinite(speed[rows[~timed]]).sum()
        record.repaired(untimed, "rows left out for an unreadable time")
        rows, time = rows[timed], time[timed]
    if not len(rows):
        return []
    steps, restarts = np.diff(time), np.empty(0)
    if (steps < 0).any():
        if (steps < 0).sum() > 9 * (steps > 0).sum() and len(steps) > 2:
            rows, time = rows[::-1], time[::-1]
            record.repairs.append("rows ran newest first and were turned round")
        stray = _strays(time)
        record.repaired(stray.sum(), "rows left out for a time far from their neighbours'")
        rows, time = rows[~stray], _unwrapped(time[~stray], speed[rows[~stray]], clock, record)
        time, restarts = _chained(time, speed[rows], record)
        record.repaired((np.diff(time) < 0).sum(), "steps back in time put in order")
        order = np.argsort(time, kind="stable")
        rows, time = rows[order], time[order]
    whole = Segment(rows, time, restarts, record)
    return whole.cut(_pauses(time, taken(speed, rows), restarts), taken(speed, rows))


def _pauses(time: Floats, speed: Floats, restarts: Floats) -> Indices:
    """The rows that follow a pause. A tracker that reports all week pauses when it is parked."""
    paused = np.diff(time) > MAX_PAUSE_S
    if paused.sum() > max(10, 0.9 * len(paused)):
        # Too coarse to score, so let it be one unknown trip a day and not one a row.
        paused = np.diff(time // DAY_S) > 0
    edges = np.flatnonzero(paused) + 1
    ends = np.concatenate([[0], edges, [len(time)]])
    if (time[ends[1:] - 1] - time[ends[:-1]]).max() > DAY_S:
        starts, stops = runs(~(speed > 0))
        parked = time[stops - 1] - time[starts] > MAX_PAUSE_S
        cuts = np.append(starts[parked & (starts > 0)] + 1, stops[parked & (stops < len(time))] - 1)
        # Nobody drives laps for a day, so each restart of the clock is then another trip.
        edges = np.union1d(edges, [*cuts, *np.searchsorted(time, restarts)]).astype(np.intp)
    return edges


class Wraps(NamedTuple):
    """The seconds to add at each step of a clock for it to run on, by their cause."""

    period: Floats
    noon: Floats
    hour: Floats


def wraps(clock: Clock, time: Floats, steps: Floats) -> Wraps:
    """Where a clock passes midnight or its hour, passes 12:59 with no AM or PM, or is put back.

    It is put back an hour when summer time ends, or on a drive into the next time zone.
    """
    period, none = clock.period_s, np.zeros(len(time))
    fell = (steps < -period / 2) & ((period == DAY_S) | (steps < MAX_PAUSE_S - period))
    around = none + period * fell - period * (steps > period - MAX_PAUSE_S)
    if not clock.on_wall:
        return Wraps(around, none, none)
    at_one = (np.abs(time % DAY_S - 3600 - JITTER_S) <= MAX_WRAP_STEP_S) & (
        np.abs(steps + DAY_S / 2) <= MAX_WRAP_STEP_S
    )
    put_back = (steps + 3600 >= 0) & (steps + 3600 <= MAX_WRAP_STEP_S)
    return Wraps(
        np.where(at_one, 0, around), np.where(at_one, DAY_S / 2, 0), np.where(put_back, 3600.0, 0)
    )


def _unwrapped(time: Floats, speed: Floats, clock: Clock, record: Provenance) -> Floats:
    found, period = wraps(clock, time, np.diff(time, prepend=time[0])), clock.period_s
    if period:
        record.repaired(
            round(np.ptp(np.cumsum(found.period)) / period),
            "midnights crossed" if period == DAY_S else "hours crossed",
        )
    if _is_shuffled(time):
        return time + period * (time < period / 2) * (np.ptp(time) > period - MAX_PAUSE_S)
    if len(falls := np.flatnonzero(found.hour)):
        # An hour of rows that is there twice is no hour that was driven twice.
        times, firsts = np.unique(time, return_index=True)
        for at, first in zip(falls, firsts[np.searchsorted(times, time[falls])], strict=True):
            again = speed[at : at + min(COPY_ROWS, at - first)]
            if first < at and np.array_equal(again, speed[first:][: len(again)], equal_nan=True):
                found.hour[at] = 0
    record.repaired(np.count_nonzero(found.noon), "steps from 12:59 to 1:00 carried on")
    record.repaired(np.count_nonzero(found.hour), "clocks put back an hour carried on")
    return time + np.cumsum(found.period + found.noon + found.hour)


def _is_shuffled(time: Floats) -> bool:
    return bool((np.diff(time) < 0).sum() > max(3, 0.1 * len(time)))


def _strays(time: Floats) -> np.ndarray:
    """Single rows whose neighbours agree with each other and not with them."""
    stray = np.zeros(len(time), dtype=bool)
    if not _is_shuffled(time):
        near = max(JITTER_S, 3 * usual_step(np.diff(time)))
        stray[1:-1] = (np.abs(time[2:] - time[:-2]) <= near) & (
            np.abs(time[1:-1] - time[:-2]) > 2 * near
        )
    return stray


def _chained(time: Floats, speed: Floats, record: Provenance) -> tuple[Floats, Floats]:
    """Where the clock runs through the same times again with other readings, carry it on.

    Blocks that are only out of order, or that repeat earlier rows, are left for sorting.
    """
    step = usual_step(np.diff(time))
    falls = -np.diff(time)
    to_zero = (time[1:] <= 2 * step) & (falls > 10 * step)
    drops = np.flatnonzero((falls > max(JITTER_S, 3 * step)) | to_zero) + 1
    if not len(drops) or _is_shuffled(time):
        return time, np.empty(0)
    order = np.argsort(time, kind="stable")
    block = np.searchsorted(drops, order, side="right")
    interleaved = np.diff(block) != 0
    repeated = interleaved & (np.diff(time[order]) == 0)
    if repeated.sum() > 2 * len(drops):
        differs = np.abs(np.diff(speed[order])) > 0
        # Clocks that run side by side share some times by chance; a copy shares them all.
        if repeated.sum() > 0.4 * interleaved.sum():
            interleaved = repeated & differs
    if interleaved.sum() <= 4 * len(drops):
        return time, np.empty(0)
    shift = np.zeros(len(time))
    shift[drops] = time[drops - 1] - time[drops] + step
    time = time + np.cumsum(shift)
    record.repaired(len(drops), "clock restarts joined on")
    return time, time[drops]


def _spaced(time: Floats, speed: Floats, record: Provenance) -> Floats:
    """The times at which rows were measured, where their stamps are bunched."""
    time = _spread(time, speed, record)
    if (spaced := _unbunched(time, speed)) is None:
        return time
    record.repaired(np.count_nonzero(spaced != time), "bunched times spaced out")
    return spaced - spaced[0]


def _unbunched(time: Floats, speed: Floats) -> Floats | None:
    """Lay each bunch of fresh readings out over the silence in which they were due.

    A clock that stalls leaves that silence after its bunches, and a late delivery before them.
    """
    if time[-1] < 4 * BURST_S * len(time) or not (bunched := np.diff(time) <= BURST_S).any():
        return None
    changes = np.where(speed[1:] != 0, np.abs(np.diff(speed)), np.nan)
    inside, across = (part[np.isfinite(part)] for part in (changes[bunched], changes[~bunched]))
    if not (len(inside) and len(across) > MIN_READINGS):
        return None
    # Doubled rows change far less than the others, and the rows of several vehicles far more.
    fresh = 1 / 4 < (inside > 0).mean() / max((across > 0).mean(), 1e-9) < 4
    if not fresh or np.median(inside) > np.nanstd(speed) / 2:
        return None
    firsts = np.flatnonzero(np.append(True, ~bunched))
    counts, silences = np.diff(firsts, append=len(time)), np.diff(time[firsts])
    step = np.median(silences / counts[:-1])
    after, before = (np.pad(silences, pad, constant_values=np.inf) for pad in ((0, 1), (1, 0)))
    needed, (first, stop) = (counts - 0.5) * step, runs(counts > 1)
    stalled = (after > needed)[stop - 1] & ~((before > needed) & (before < np.inf))[first]
    late = ~within(first[stalled], stop[stalled], len(counts))
    silence = np.where(late, before, after)
    spacing = np.where(silence < 1.2 * step * counts, silence / counts, step)
    place = np.arange(len(time)) - np.repeat(firsts + (counts - 1) * late, counts)
    spaced = np.repeat(time[firsts], counts) + place * np.repeat(spacing, counts)
    return np.maximum.accumulate(np.where(np.repeat(silence > needed, counts), spaced, time))


def _spread(time: Floats, speed: Floats, record: Provenance) -> Floats:
    """Where most rows share their timestamp, as with whole seconds at 10 Hz, space them evenly."""
    fresh = np.append(True, time[1:] > time[:-1])
    if not 1 < np.count_nonzero(fresh) < 0.8 * len(time):
        return time
    firsts = np.flatnonzero(fresh)
    tick = np.diff(time[firsts]).min()
    known = np.isfinite(speed)
    # Doubled rows, and rows that take turns to fill their columns, are really at one time.
    changes = np.diff(time[known])[np.diff(speed[known]) != 0]
    if not np.isclose(tick, 1) or (changes == 0).sum() <= 0.1 * len(changes):
        return time
    counts = np.diff(firsts, append=len(time))
    # A second that is written twice beside one that is skipped is no higher rate.
    silences = np.pad(np.diff(time[firsts]), 1)
    if (np.maximum(silences[1:], silences[:-1]) > counts - 0.5)[counts > 1].mean() > 0.8:
        return time
    place = np.arange(len(time)) - np.repeat(firsts, counts)
    # The log begins and ends within a second, so those two seconds have rows to spare.
    place[: counts[0]] += max(counts[1] - counts[0], 0)
    slots = counts.copy()
    slots[[0, -1]] = np.maximum(counts[[0, -1]], counts[[1, -2]])
    record.repairs.append("rows that share a whole second were spaced evenly within it")
    time = time + tick * place / np.repeat(slots, counts)
    return time - time[0]
