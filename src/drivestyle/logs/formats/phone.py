"""A phone recording, with a file or a sheet for each sensor, as one table."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.columns.clock import Clock, infer_clock
from drivestyle.logs.columns.match import assign_columns, load_columns
from drivestyle.logs.columns.numbers import column_numbers
from drivestyle.logs.columns.table import CLOCKS, Column
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, Stream, merged, with_unit
from drivestyle.logs.vocabulary import SIGNALS, TABLE
from drivestyle.tables.words import entries, squash
from drivestyle.trip import Floats, Provenance

SENSOR_RATE_HZ = 10
AXIS = re.compile(r"(?i)(?:.*[\s_])?([xyz])\s*(?:[(\[](.*)[)\]])?")
PAUSES = ("metatime", "metadatatime")
"""phyphox's list of when its clock ran, as a file and as a sheet."""
DEVICE = ("metadevice", "metadatadevice")

Parts = Mapping[str, Callable[[], RawTable]]


@cache
def _roles() -> dict[str, str]:
    names = TABLE["recordings"]
    lists = {"location": names["location"], **names["axes"], "beside": names["beside"]}
    roles = dict.fromkeys(PAUSES + DEVICE, "beside")
    return roles | {squash(name): role for role, text in lists.items() for name in entries(text)}


def role_of(name: str) -> str | None:
    """What a file or sheet of this name is in a recording: a sensor, "beside", or nothing."""
    return _roles().get(squash(name))


def is_recording(names: list[str]) -> bool:
    """Whether files or sheets of these names belong together."""
    roles = [role for name in names if (role := role_of(name))]
    return len(roles) > 1 and set(roles) != {"beside"}


def read(parts: Parts, options: ReadOptions) -> RawTable:
    """Join the best part for each sensor on the clock that they share."""
    record, rank = Provenance(), list(_roles())
    sensors: dict[str, tuple[Clock, dict[str, Floats]]] = {}
    used = []
    for name in sorted(parts, key=lambda name: rank.index(squash(name))):
        role = role_of(name) or "beside"
        if role == "beside" or role in sensors:
            continue
        try:
            sensors[role] = _sensor(parts[name](), role, options)
            used.append(name)
        except LogError as error:
            if role == "location" and not options.speed_optional:
                raise LogError(f"{name}: {error}") from error
            record.unused[name] = str(error)
    if not sensors:
        raise LogError("; ".join(f"{name}: {cause}" for name, cause in record.unused.items()))
    clock = next(iter(sensors.values()))[0]
    first = float(np.nanmin(clock.seconds))
    pauses = next((parts[name] for name in parts if squash(name) in PAUSES), None)
    on_wall, start = _wall_clock(pauses, record) if pauses else (None, None)
    streams = []
    for name, (role, (own, channels)) in zip(used.copy(), sensors.items(), strict=True):
        if np.nanmax(own.seconds) < first or np.nanmin(own.seconds) > np.nanmax(clock.seconds):
            record.unused[name] = f"its clock never meets that of {used[0]}"
            used.remove(name)
            continue
        stream = Stream(on_wall(own.seconds) if on_wall else own.seconds - first, channels)
        streams.append(stream if role == "location" else _averaged(stream))
    record.used["files"] = ", ".join(used)
    if rest := [name for name in parts if name not in (*used, *record.unused)]:
        record.unused["files"] = f"{', '.join(rest)} (no further signal is needed from them)"
    return replace(merged(streams, start or clock.moment(first)), provenance=record)


def _sensor(raw: RawTable, role: str, options: ReadOptions) -> tuple[Clock, dict[str, Floats]]:
    if role != "location":
        raw.headers = [
            with_unit(f"{role} {axis[1]}", axis[2]) if (axis := AXIS.fullmatch(header)) else header
            for header in raw.headers
        ]
    columns = assign_columns(raw.headers, options)
    if not CLOCKS & columns.keys():
        raise LogError("no clock column.")
    table = load_columns(raw, columns)
    if not table.height:
        raise LogError("it has a header but no rows.")
    channels = {}
    for signal, found in table.columns.items():
        if signal not in CLOCKS and "text" not in SIGNALS[signal]:
            column = found[0]
            header = with_unit(signal, column.unit and column.unit.name)
            values = column_numbers(table.cells[column.position], column)
            channels[column.header if column.chosen else header] = values
    return infer_clock(table, options).read(table), channels


def _averaged(stream: Stream) -> Stream:
    """A fast sensor at the finest rate that a trip keeps."""
    timed = np.flatnonzero(np.isfinite(stream.time_s + sum(stream.channels.values())))
    ticks, tick, counts = np.unique(
        np.rint(stream.time_s[timed] * SENSOR_RATE_HZ), return_inverse=True, return_counts=True
    )
    return Stream(
        ticks / SENSOR_RATE_HZ,
        {name: np.bincount(tick, v[timed]) / counts for name, v in stream.channels.items()},
    )


def _wall_clock(
    load: Callable[[], RawTable], record: Provenance
) -> tuple[Callable[[Floats], Floats], datetime] | tuple[None, None]:
    """phyphox stops its clock in a pause. Put the pauses back, so no change is read across one."""
    try:
        events, *times = load().load([0, 1, 2], [0])
        starts = (events == "START").fill_null(False).to_numpy()
        own, wall = (column_numbers(cells, Column(0, "time", None))[starts] for cells in times)
        start = datetime.fromtimestamp(wall[0] - own[0], UTC)
    except (LogError, LookupError, ValueError, OverflowError, OSError):
        return None, None
    lost = np.nan_to_num((wall - own) - (wall[0] - own[0]))
    record.repaired(len(own) - 1, "pauses in the recording put back into its clock")
    return lambda time: time + lost[np.maximum(np.searchsorted(own, time, "right") - 1, 0)], start
