"""Logs to one table of window features, on which all learning stands."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.features.catalogue import NAMES, STATISTICS, all_names
from drivestyle.features.phone import phone_only
from drivestyle.features.reference import builtin_reference
from drivestyle.features.vehicles import vehicle_type
from drivestyle.features.windows import WINDOW_S, Windows
from drivestyle.fleet.assessment import in_utc
from drivestyle.logs import Batch, Logs, ReadOptions, warn_of_unread
from drivestyle.roads import File, ReferenceInput, open_roads
from drivestyle.style.builtin import Scores, score_windows
from drivestyle.style.builtin.sensors import score_sensors
from drivestyle.style.model import fine_windows, obstacle_to_models
from drivestyle.style.traits import model_features
from drivestyle.training.rosters import check_shifts, with_roster
from drivestyle.trip import Flags, Floats, Trip
from drivestyle.workers import Workers, map_trips

LEADING_COLUMNS = ("trip", "driver", "start_s", "end_s", "builtin_score")
"""The columns of the table that stand before the features."""


class TripEntry(NamedTuple):
    """A trip, its rows among the corpus's windows, and the cause if it has none.

    ``settings`` has each condition and scene that occurs in it, as ``("scene", "bends")``.
    ``vehicle_type`` is None unless it is one of the known types, and ``utc_start`` unless the
    log's clock is in UTC.
    """

    name: str
    driver: str | None
    duration_s: float
    rows: range
    cause: str | None
    settings: frozenset[tuple[str, str]] = frozenset()
    reference: str | None = None
    vehicle_type: str | None = None
    vehicle: str | None = None
    utc_start: str | None = None

    @classmethod
    def of(cls, trip: Trip, cause: str | None, count: int = 0) -> "TripEntry":
        """The entry of a trip with ``count`` windows, before it has a place in a corpus."""
        settings = ((kind, v) for kind, values in trip.settings.items() for v in set(values) if v)
        vehicle = vehicle_type(trip.vehicle_type)
        return cls(
            trip.name,
            trip.driver,
            trip.duration_s,
            range(count),
            cause,
            frozenset(settings),
            trip.reference,
            vehicle.name if vehicle.known else None,
            trip.vehicle,
            trip.start_time.isoformat() if trip.start_time and in_utc(trip) else None,
        )


class Described(NamedTuple):
    """A trip, its windows' columns if it has any, and the cause for each column not used.

    ``attached`` is whatever else the caller has asked to keep of it.
    """

    entry: TripEntry
    columns: dict[str, Floats]
    unused: dict[str, str]
    attached: Any = None


def window_table(
    logs: Logs,
    *,
    other_signals: bool = False,
    roster: Any = None,
    time_zone: str | None = None,
    map: File | None = None,
    reference: ReferenceInput | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | PathLike[str] | None = None,
    date_order: str | None = None,
) -> pl.DataFrame:
    """The features that :func:`~drivestyle.train` learns from, with a row for each 6 s of driving.

    Parameters
    ----------
    logs : path, address, glob, Polars or pandas frame, Trip, or a list of these
        A log that cannot be read, or a trip that a model could not judge, is left out with a
        warning.
    other_signals : bool, default=False
        Whether numeric columns that are no known signal get features too.
    roster, time_zone, map, reference, jobs, scheduler
        As in :func:`~drivestyle.analyze`.
    columns, units, rate_hz, dbc, date_order
        As in :func:`~drivestyle.read_trips`.

    Returns
    -------
    polars.DataFrame
        ``trip``, ``driver``, ``start_s``, ``end_s``, ``builtin_score``, and then every feature
        that any trip has, with null where its signal is missing. Rows are in trip and time order.
        Windows in which the vehicle stands, or the log has a gap, have none.

    Raises
    ------
    LogError
        If no log can be read.

    Examples
    --------
    >>> table = window_table(pl.DataFrame({"time_s": range(121), "speed_kmh": [72] * 121}))
    >>> len(table), table["end_s"][0]
    (20, 6.0)
    """
    options = ReadOptions(
        columns or {},
        units or {},
        rate_hz,
        dbc,
        date_order,
        speed_optional=True,
        other_signals=other_signals,
        roads=open_roads(map, reference),
    )
    options = with_roster(options, roster, time_zone)
    batch = map_trips(describe, logs, options, workers=Workers(jobs, scheduler))
    trips, windows = join_windows(batch)
    check_shifts(trips, options)
    causes = {trip.name: trip.cause for trip in trips if trip.cause}
    warn_of_unread(batch.skipped, batch.failed | causes)
    return windows


def judgeable(trip: Trip, windows: Windows) -> tuple[Scores | None, Flags, str | None]:
    """A trip's built-in scores, the windows that a model can learn from, and the cause if none."""
    phone = phone_only(trip)
    scores = score_sensors(trip, len(windows)) if phone else score_windows(trip, windows)
    if found := obstacle_to_models(trip, windows, scores):
        return scores, np.zeros(len(windows), bool), found.cause
    kept = np.isfinite(scores.score) if scores and not phone else fine_windows(trip, windows)
    return scores, kept, None


def describe(
    trip: Trip, spared: Collection[str] = (), attach: Callable[[Trip], Any] | None = None
) -> Described:
    """The features of a trip's windows of driving, but for the ``spared`` ones."""
    windows = Windows.of(trip)
    scores, kept, cause = judgeable(trip, windows)
    entry = TripEntry.of(trip, cause)
    if cause:
        return Described(entry, {}, {})
    names = dict.fromkeys(name for name in all_names(trip) if name not in spared)
    columns = {
        "start_s": windows.start_s,
        "builtin_score": scores.around if scores else np.full(len(windows), np.nan),
        **model_features(trip, windows, scores, builtin_reference(), names),
    }
    columns = {name: values[kept] for name, values in columns.items()}
    return Described(entry, columns, trip.provenance.unused, attach and attach(trip))


def join_windows(batch: Batch[Described]) -> tuple[list[TripEntry], pl.DataFrame]:
    """The trips with their rows, and the table. Raises ``LogError`` if there are no trips."""
    if not batch.results:
        raise LogError(batch.why_incomplete())
    total = sum(len(found.columns.get("start_s", ())) for found in batch.results.values())
    joined: dict[str, Floats] = defaultdict(lambda: np.full(total, np.nan))
    trips, count = [], 0
    for name, (entry, columns, *_) in batch.results.items():
        rows = range(count, count := count + len(columns.get("start_s", ())))
        trips.append(entry._replace(name=name, rows=rows))
        for column, values in columns.items():
            joined[column][rows.start : rows.stop] = values
    owner = np.repeat(np.arange(len(trips)), [len(trip.rows) for trip in trips])
    start_s, score = (joined.pop(name, np.empty(0)) for name in ("start_s", "builtin_score"))
    names = [name for name in dict.fromkeys([*NAMES, *STATISTICS, *joined]) if name in joined]
    windows = pl.DataFrame(
        [
            pl.Series("trip", [trip.name for trip in trips]).gather(owner),
            pl.Series("driver", [trip.driver for trip in trips], dtype=pl.String).gather(owner),
            pl.Series("start_s", start_s),
            pl.Series("end_s", start_s + WINDOW_S),
            pl.Series("builtin_score", score, nan_to_null=True),
            *(pl.Series(name, joined[name], nan_to_null=True) for name in names),
        ]
    )
    return trips, windows
