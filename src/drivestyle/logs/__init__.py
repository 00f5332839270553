"""Files to trips."""

import os
import warnings
from collections.abc import Mapping

from drivestyle.errors import LogError
from drivestyle.logs.batch import Batch, Progress, TaskResults, gathered, load_trips, omissions
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources.find import Logs, Source, find_sources, unique_names
from drivestyle.trip import Trip

__all__ = [
    "Batch",
    "Logs",
    "Progress",
    "ReadOptions",
    "Source",
    "TaskResults",
    "find_sources",
    "gathered",
    "load_trips",
    "omissions",
    "read_trips",
    "unique_names",
    "warn_of_unread",
]


def read_trips(
    logs: Logs,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | os.PathLike[str] | None = None,
    date_order: str | None = None,
    other_signals: bool = False,
) -> list[Trip]:
    """Read and clean logs.

    Every function that takes logs also takes these trips, or some of them, and gives the same
    results as from their files. A log with motion sensors and no speed gives a trip whose speed is
    all NaN.

    Parameters
    ----------
    logs : path, glob, Polars or pandas frame, or a list of these
        Folders and zip archives are searched through. A file in them that is not a log is passed
        over, with a warning.
    columns : mapping, optional
        The column that holds a signal, such as ``{"speed": "ch3"}``.
    units : mapping, optional
        The unit of a signal whose header states none, such as ``{"speed": "mph"}``.
    rate_hz : float, optional
        Rows a second, for logs with no clock.
    dbc : path, optional
        A DBC file that describes the frames of CAN logs. OBD-II replies need none.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year, where the logs together do not settle it.
    other_signals : bool, default=False
        Whether to keep the numeric columns that are no known signal, as a model that was trained
        on one needs.

    Returns
    -------
    list of Trip

    Raises
    ------
    LogError
        If any log cannot be read, naming each with its cause.

    Examples
    --------
    >>> import polars as pl
    >>> (trip,) = read_trips(pl.DataFrame({"time_s": range(61), "speed_kmh": [60] * 61}))
    >>> trip.duration_s, round(trip.distance_km, 2)
    (60.0, 1.0)
    """
    options = ReadOptions(
        columns or {},
        units or {},
        rate_hz,
        dbc,
        date_order,
        speed_optional=True,
        other_signals=other_signals,
    )
    batch = load_trips(logs, options)
    if batch.failed or not batch.results:
        raise LogError(batch.why_incomplete())
    warn_of_unread(batch.skipped, {})
    return list(batch.results.values())


def warn_of_unread(skipped: Mapping[str, str], failed: Mapping[str, str]) -> None:
    """Warn the caller of a public function of each file that gave no trip, with the cause."""
    for start, causes in ("Skipped ", skipped), ("", failed):
        for label, cause in causes.items():
            warnings.warn(f"{start}{label}: {cause}", stacklevel=3)
