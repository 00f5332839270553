"""Home Assistant's history: a row for each change in the state of any entity."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.filters import expanded
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable, with_unit
from drivestyle.logs.vocabulary import listed, meaning, meanings, unit_named
from drivestyle.tables.cells import as_numbers
from drivestyle.tables.timestamps import infer_stamps
from drivestyle.tables.words import squash

HEADERS = ("entityid", "state", "lastchanged")
UNIT = "attributesunitofmeasurement"
MAX_HOLD_S = 300
"""A state that stands for longer is a parked vehicle's, or a sensor's that has lost touch."""
MAX_STEADY_CHANGE = 5
"""A speed was steady until the next only if that is so near it, in the sensor's own unit."""
MIN_POLL_S = 1
MAX_REPORT_S = 0.1


def is_history(table: RawTable) -> bool:
    """Whether a table has the columns of a history."""
    return len(table.headers) < 1000 and set(HEADERS) <= set(map(squash, table.headers))


def vehicles(history: RawTable, options: ReadOptions) -> list[RawTable]:
    """A table for each vehicle: the sensors that share a name, as in ``sensor.van_speed``.

    Device trackers keep their positions in attributes, and are read from those if there are any.
    """
    keys = list(map(squash, history.headers))
    positions = [keys.index(key) for key in (*HEADERS, UNIT) if key in keys]
    columns = [cells.cast(pl.String) for cells in history.load(positions, positions)]
    rows = pl.DataFrame(dict(zip(("entity", "state", "time", "unit"), columns, strict=False)))
    rows = rows.with_columns(pl.col("entity").str.strip_chars().forward_fill())
    entities = rows.drop_nulls("time").drop_nulls("entity").partition_by("entity", as_dict=True)
    sensors: dict[str, dict[str, pl.DataFrame]] = {}
    for (entity,), own in entities.items():
        if entity == options.columns.get("speed"):
            sensors.setdefault(entity.partition(".")[2], {})[entity] = own
        elif found := next(_readings_of(entity), None):
            sensors.setdefault(found[0], {})[found[1]] = own
    tables = [
        _table(name, own)
        for name, own in sensors.items()
        if options.columns.get("speed") in own
        or ("speed" not in options.columns and {"speed", "latitude"} & set(map(_signal, own)))
    ]
    if tables:
        return tables
    headers = [header.removeprefix("attributes.") for header in history.headers]
    if any(found and found.signal == "latitude" for found in meanings(headers)):
        headers[positions[0]] = "vehicle"
        headers[keys.index("lastupdated") if "lastupdated" in keys else positions[2]] = "timestamp"
        return [replace(history, headers=headers)]
    names = ", ".join(str(entity)[:60] for (entity,) in list(entities)[:12])
    raise LogError(
        "no entity of this Home Assistant history is a vehicle's speed. Name it with "
        f"--column speed=ENTITY. Its entities are {names or 'none'}."
    )


def _signal(header: str) -> str | None:
    return found.signal if (found := meaning(header)) else None


def _readings_of(entity: str) -> Iterator[tuple[str, str]]:
    """The ways to split an entity's name into a vehicle's and a signal's."""
    words = entity[:200].rpartition(".")[2].split("_")
    for at in range(len(words) > 1, len(words)):
        if listed("other_speeds").isdisjoint(words[max(at - 2, 0) :]) and _signal(
            header := " ".join(words[at:])
        ) in ("speed", "latitude", "longitude", "heading", "pedal", "speed_limit"):
            yield "_".join(words[:at]), header


def _table(name: str, sensors: dict[str, pl.DataFrame]) -> RawTable:
    """Each sensor's changes, and the readings between them that the history leaves out."""
    frames, zoned = [], False
    for header, rows in sensors.items():
        if not (found := infer_stamps(rows["time"], None)) or not (
            found[0].orders and found[0].dates.certain
        ):
            raise LogError(f'cannot read "{rows["time"][0][:40]}" as a time. Export it again.')
        zoned = found[0].zone is not None
        states = rows["state"].replace(["unknown", "unavailable"], None)
        order = np.argsort(found[1], kind="stable")[: np.isfinite(found[1]).sum()]
        time_s, values = found[1][order], as_numbers(states, f'entity "{header}"')[order]
        signal = _signal(header) or "speed"
        if signal == "speed":
            time_s, values = _held(time_s, values)
        unit = rows["unit"].first(ignore_nulls=True) if "unit" in rows else None
        if isinstance(unit, str) and unit_named(unit, signal):
            header = with_unit(header, unit)
        frames.append(pl.DataFrame({"time": time_s, header: values}, nan_to_null=True))
    # The sensors of one report change within a moment of each other.
    time = pl.col("time")
    frame = pl.concat(frames, how="diagonal").sort("time")
    report = (time.diff() > MAX_REPORT_S).fill_null(False).cum_sum().alias("report")
    frame = frame.group_by(report, maintain_order=True).agg(pl.all().drop_nulls().first())
    stamps = (time * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
    frame = frame.drop("report").with_columns(
        time if zoned else stamps, vehicle=pl.lit(name or None, pl.String)
    )
    return replace(RawTable.of(frame), name=name or None)


def _held(time_s: np.ndarray, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sensor is polled at an even pace, so a speed that stood was read again at each poll."""
    waits = np.diff(time_s)
    if not len(waits):
        return time_s, speed
    poll_s = max(float(np.quantile(waits, 0.25)), MIN_POLL_S)
    stood = (speed[:-1] == 0) | (np.abs(np.diff(speed)) <= MAX_STEADY_CHANGE * poll_s)
    polls = np.where(stood & (waits <= MAX_HOLD_S), np.round(waits / poll_s).clip(1), 1)
    counts = np.append(polls, 1).astype(np.intp)
    change, since = expanded(counts)
    return time_s[change] + since * (np.append(waits, 0) / counts)[change], speed[change]
