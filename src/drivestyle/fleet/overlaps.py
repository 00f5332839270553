"""Finding the driving that several exports hold, so that it counts once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.fleet.method import digest_of
from drivestyle.trip import KMH, Floats, Trip, name_key

MARK_S = 10
SLACK_S = 1.0
"""Logs that share no more than this merely follow each other."""
MOST_RIVALS = 32
FEWEST_MARKS = 6
SAME_LOGGER_KMH = 0.5
OTHER_LOGGER_KMH, OTHER_LOGGER_SHARE = 3, 0.1


@dataclass
class Overlaps:
    """Trips by their ids in the ledger.

    Attributes
    ----------
    repeats : dict
        For each trip that others hold whole, one of those.
    covered_s : dict
        For each trip whose start others hold, how many seconds of it.
    """

    repeats: dict[int, int] = field(default_factory=dict)
    covered_s: dict[int, float] = field(default_factory=dict)


class _Span(NamedTuple):
    id: int
    log: int
    vehicle: str | None
    driver: str | None
    start_epoch_s: float
    duration_s: float

    @property
    def end_s(self) -> float:
        return self.start_epoch_s + self.duration_s


def identifying_marks(trip: Trip) -> tuple[bytes, dict[str, Any]]:
    """The speed at each whole 10 s of the calendar, and the ledger's columns on identity."""
    moves = bool((trip.speed_mps > 0).any())
    identity: dict[str, Any] = {"samples": digest_of(trip.speed_mps.tobytes()) if moves else None}
    if not trip.start_time:
        return b"", identity
    start = trip.start_time.replace(tzinfo=trip.start_time.tzinfo or UTC).timestamp()
    time_s = np.arange(-start % MARK_S, trip.duration_s, MARK_S)
    marks = np.interp(time_s, trip.time_s, trip.speed_mps) / KMH
    return marks.astype("<f2").tobytes(), identity | {"start_epoch_s": start}


def find_overlaps(ledger: pl.DataFrame, marks_of: Callable[[int], bytes]) -> Overlaps:
    """Compare the dated trips of each vehicle or, where none is named, of each driver.

    Times alone do not prove an overlap, since clocks can be wrong: the speeds must agree too.
    """
    marks = lru_cache(4 * MOST_RIVALS)(
        lambda trip: np.frombuffer(marks_of(trip), "<f2").astype(float)
    )
    dated = ledger.drop_nulls("start_epoch_s").sort(
        "start_epoch_s", -pl.col("duration_s"), "logged_step_s", pl.col("driver").is_null(),
        maintain_order=True, nulls_last=True,
    )  # fmt: skip
    found = Overlaps()
    under_way: dict[tuple[str, str], list[_Span]] = defaultdict(list)
    originals: dict[tuple[object, ...], _Span] = {}
    for *values, samples in dated.select(*_Span._fields, "samples").iter_rows():
        trip = _Span(*values)
        owner = _owner(trip.vehicle, trip.driver)
        rivals = [t for t in under_way[owner] if t.end_s > trip.start_epoch_s + SLACK_S]
        first = originals.setdefault((owner, trip.start_epoch_s, samples or trip.id), trip)
        same = [first] if first.log != trip.log else _same_driving(trip, rivals, marks)
        furthest = max(same, key=lambda rival: rival.end_s, default=None)
        if furthest and furthest.end_s >= trip.end_s - SLACK_S:
            found.repeats[trip.id] = furthest.id
            continue
        if furthest:
            found.covered_s[trip.id] = furthest.end_s - trip.start_epoch_s
        under_way[owner] = [*rivals, trip][-MOST_RIVALS:]
    return found


def find_copies(ledger: pl.DataFrame) -> dict[int, str]:
    """For each undated trip that is another file's sample for sample, that other's name."""
    undated = ledger.filter(pl.col("start_epoch_s").is_null()).drop_nulls("samples")
    twins = undated.filter(pl.col("samples").is_duplicated())
    # "monday" is the original of "monday - Copy", which sorts first.
    twins = twins.sort(pl.col("trip").str.len_chars(), maintain_order=True)
    originals: dict[tuple[object, ...], tuple[int, str]] = {}
    copies = {}
    for row in twins.select("id", "log", "trip", "vehicle", "driver", "samples").iter_rows():
        number, log, name, vehicle, driver, samples = row
        key = (name_key(vehicle or ""), name_key(driver or ""), samples)
        first_log, first_name = originals.setdefault(key, (log, name))
        if first_log != log:
            copies[number] = first_name
    return copies


def _owner(vehicle: str | None, driver: str | None) -> tuple[str, str]:
    return (name_key(vehicle), "") if vehicle else ("", name_key(driver or ""))


def _same_driving(trip: _Span, rivals: list[_Span], marks: Callable[[int], Floats]) -> list[_Span]:
    same = []
    for rival in rivals:
        drivers = {name_key(span.driver) for span in (trip, rival) if span.driver}
        one_vehicle = trip.vehicle is not None and len(drivers) < 2
        if one_vehicle or rival.log != trip.log:
            later = int(-(-trip.start_epoch_s // MARK_S) + -rival.start_epoch_s // MARK_S)
            if _agree(marks(trip.id), marks(rival.id)[later:], one_vehicle):
                same.append(rival)
    return same


def _agree(own: Floats, other: Floats, one_vehicle: bool) -> bool:
    """Two loggers in one vehicle may differ a little. Otherwise only the same readings count."""
    count = min(len(own), len(other))
    apart = np.abs(own[:count] - other[:count])
    known = np.isfinite(apart)
    own, apart = own[:count][known], apart[known]
    if one_vehicle:
        return bool(apart.sum() <= (OTHER_LOGGER_KMH + OTHER_LOGGER_SHARE * own).sum())
    # Different vehicles also agree while they stand, or cruise at one limit.
    telling = np.abs(np.diff(own, prepend=own[:1])) > 4 * SAME_LOGGER_KMH
    return bool(telling.sum() >= FEWEST_MARKS and apart[telling].mean() <= SAME_LOGGER_KMH)
