"""Finding the driving that several exports hold, so that it counts once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.fleet.settings import digest_of
from drivestyle.fleet.tables import ZONED
from drivestyle.tables.names import match_key, name_key
from drivestyle.trip import KMH, Floats, Trip

MARK_S = 10
SLACK_S = 1.0
"""Logs that share no more than this merely follow each other."""
MAX_RIVALS = 32
MIN_MARKS = 6
SAME_LOGGER_KMH = 0.5
OTHER_LOGGER_KMH, OTHER_LOGGER_SHARE = 3, 0.1
FINER, FULLER = 0.6, 1.02
MAX_LOST_SHARE = 0.02
ZONE_STEP_S, FURTHEST_ZONE_S = 900, 14 * 3600


@dataclass
class Overlaps:
    """Trips by their ids in the ledger.

    Attributes
    ----------
    repeats : dict
        For each trip that others hold whole, one of those.
    covered_s : dict
        For each trip whose start others hold, how many seconds of it. The other may be a better
        record that begins a little later.
    """

    repeats: dict[int, int] = field(default_factory=dict)
    covered_s: dict[int, float] = field(default_factory=dict)

    def cover(self, trip: "_Span", other: "_Span") -> None:
        """Leave a trip out, up to where another ends."""
        if other.end_s >= trip.end_s - SLACK_S:
            self.covered_s.pop(trip.id, None)
            self.repeats[trip.id] = other.id
        else:
            self.covered_s[trip.id] = other.end_s - trip.start_epoch_s


class _Span(NamedTuple):
    id: int
    log: int
    vehicle: str | None
    driver: str | None
    start_epoch_s: float
    duration_s: float
    logged_step_s: float | None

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
    marks = lru_cache(4 * MAX_RIVALS)(
        lambda trip: np.frombuffer(marks_of(trip), "<f2").astype(float)
    )
    found = Overlaps(_in_another_zone(ledger))
    dated = ledger.drop_nulls("start_epoch_s").filter(~pl.col("id").is_in(list(found.repeats)))
    dated = dated.sort(
        "start_epoch_s", -pl.col("duration_s"), "logged_step_s", pl.col("driver").is_null(),
        maintain_order=True, nulls_last=True,
    )  # fmt: skip
    under_way: dict[tuple[str, str], list[_Span]] = defaultdict(list)
    originals: dict[tuple[object, ...], _Span] = {}
    for *values, samples in dated.select(*_Span._fields, "samples").iter_rows():
        trip = _Span(*values)
        listed, sought = _owners(trip)
        rivals = [
            rival
            for rival in dict.fromkeys(rival for key in sought for rival in under_way[key])
            if rival.end_s > trip.start_epoch_s + SLACK_S and rival.id not in found.repeats
        ]
        first = originals.setdefault((listed[0], trip.start_epoch_s, samples or trip.id), trip)
        same = [first] if first.log != trip.log else _same_driving(trip, rivals, marks)
        furthest = max(same, key=lambda rival: rival.end_s, default=None)
        if furthest and first is trip and _displaces(trip, furthest, found, marks):
            found.cover(furthest, trip)
        elif furthest:
            found.cover(trip, furthest)
        for key in listed if trip.id not in found.repeats else ():
            going = [rival for rival in under_way[key] if rival.end_s > trip.start_epoch_s]
            under_way[key] = [*going, trip][-MAX_RIVALS:]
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
        key = (match_key(vehicle or ""), name_key(driver or ""), samples)
        first_log, first_name = originals.setdefault(key, (log, name))
        if first_log != log:
            copies[number] = first_name
    return copies


def _in_another_zone(ledger: pl.DataFrame) -> dict[int, int]:
    """The trips with a time zone that another export has, sample for sample, on a local clock."""
    trips = ledger.drop_nulls(["start_epoch_s", "samples"]).select(
        "id", "samples", "start_epoch_s", ZONED, owner=pl.coalesce("vehicle", "driver")
    )
    pairs = trips.filter("zoned").join(trips.filter(~pl.col("zoned")), on=["owner", "samples"])
    offset_s = (pl.col("start_epoch_s") - pl.col("start_epoch_s_right")).round().abs()
    twins = pairs.filter(offset_s % ZONE_STEP_S == 0, offset_s.is_between(1, FURTHEST_ZONE_S))
    return dict(twins.select("id", "id_right").rows())


def _owners(trip: _Span) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Under what a trip is listed, and sought. Of two exports, only one may name the vehicle."""
    driver = name_key(trip.driver or "")
    alone, in_a_vehicle = ("driver", driver), ("driver of a vehicle", driver)
    if not trip.vehicle:
        return [alone], [alone, in_a_vehicle]
    vehicle = ("vehicle", match_key(trip.vehicle))
    return [vehicle, in_a_vehicle], [vehicle, alone]


def _displaces(trip: _Span, rival: _Span, found: Overlaps, marks: Callable[[int], Floats]) -> bool:
    """Whether a trip is the better record, and next to nothing is lost of the rival's start."""
    later, counted_s = _marks_between(rival, trip), found.covered_s.get(rival.id, 0)
    if rival.start_epoch_s + counted_s > trip.start_epoch_s + SLACK_S:
        return False
    own, other = _side_by_side(marks(trip.id), marks(rival.id)[later:])
    lost = np.nansum(marks(rival.id)[int(counted_s // MARK_S) : later])
    if lost > MAX_LOST_SHARE * np.nansum(own):
        return False
    if bool(trip.driver) != bool(rival.driver):
        return bool(trip.driver)
    step = (trip.logged_step_s or np.inf) / (rival.logged_step_s or np.inf)
    fuller = np.isfinite(own).sum() > FULLER * np.isfinite(other).sum()
    return bool(step < FINER or (fuller and step < 1 / FINER))


def _marks_between(earlier: _Span, later: _Span) -> int:
    return int(-(-later.start_epoch_s // MARK_S) + -earlier.start_epoch_s // MARK_S)


def _side_by_side(own: Floats, other: Floats) -> tuple[Floats, Floats]:
    return own[: len(other)], other[: len(own)]


def _same_driving(trip: _Span, rivals: list[_Span], marks: Callable[[int], Floats]) -> list[_Span]:
    same = []
    for rival in rivals:
        drivers = {name_key(span.driver) for span in (trip, rival) if span.driver}
        one_vehicle = bool(trip.vehicle and rival.vehicle) and len(drivers) < 2
        if one_vehicle or rival.log != trip.log:
            other = marks(rival.id)[_marks_between(rival, trip) :]
            fine_s, coarse_s = sorted(span.logged_step_s or 0 for span in (trip, rival))
            blurred = coarse_s > MARK_S and fine_s < FINER * coarse_s
            if _agree(*_side_by_side(marks(trip.id), other), one_vehicle, blurred):
                same.append(rival)
    return same


def _agree(own: Floats, other: Floats, one_vehicle: bool, blurred: bool) -> bool:
    """Two loggers in one vehicle may differ a little. Otherwise only the same readings count.

    Where one is ``blurred`` by a much longer step, only their mean speeds can be compared.
    """
    apart = np.abs(own - other)
    known = np.isfinite(apart)
    # Driving that lies in the other's gap is not held by it.
    if 2 * own[known].sum() < np.nansum(own):
        return False
    own, apart = own[known], apart[known]
    if one_vehicle:
        total = abs((own - other[known]).sum()) if blurred else apart.sum()
        return bool(total <= (OTHER_LOGGER_KMH + OTHER_LOGGER_SHARE * own).sum())
    # Different vehicles also agree while they stand, or cruise at one limit.
    telling = np.abs(np.diff(own, prepend=own[:1])) > 4 * SAME_LOGGER_KMH
    return bool(telling.sum() >= MIN_MARKS and apart[telling].mean() <= SAME_LOGGER_KMH)
