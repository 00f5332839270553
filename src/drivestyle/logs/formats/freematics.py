"""Freematics loggers: a line of time, PID and value for each reading, or packed PID:value pairs."""

import re
from codecs import BOM_UTF8
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.vocabulary import TABLE
from drivestyle.tables.cells import as_numbers
from drivestyle.tables.grid import SEPARATORS
from drivestyle.tables.text import whole_lines
from drivestyle.trip import Floats

PAIR = r"(?:^|[,;|#\s])[[:xdigit:]]{1,3}[:=]-?[0-9][0-9.]*|^[[:xdigit:]]{1,3}[,;\t]-?[0-9][0-9.]*$"
GROUPED = r"^-?[1-9][0-9]{0,2}([.,][0-9]{3})+$"
CHANNELS = {f"1{code}": header for code, (header, *_) in TABLE["obd"].items()} | TABLE["freematics"]
"""OBD-II readings are already in their units, under their PID with a 1 before it."""


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The readings of a log, with a row for each."""
    text = whole_lines(text).removeprefix(BOM_UTF8)
    is_packed = re.search(rb'(?m)(?:^|#)"?0"?(?:[:=]|[,;\t]"?\d+"?[,;\t]*\r?$)', text[:16_384])
    has_names = re.search(rb'[,;\t|] ?"?(?:10[CD]|ACC|LAT|SPD)"?[,;\t|]', text[:16_384])
    rows = (_packed(text) if is_packed and not has_names else _timed(text)).drop_nulls()
    if rows.is_empty():
        raise LogError("it is a Freematics log with no readings.")
    # Older firmware logs whole millionths of a degree.
    value, channel = pl.col("value"), pl.col("channel")
    is_place = channel.is_in(["latitude", "longitude"])
    in_millionths = is_place & (value.filter(is_place).abs().max() > 1000)
    rows = rows.with_columns(value=pl.when(in_millionths).then(value / 1e6).otherwise(value))
    headers = set(rows["channel"]) - {"utc", "date"}
    columns: dict[str, pl.Expr] = {
        name: pl.when(channel == name).then(value) for name in sorted(headers)
    }
    if "longitude" in columns:
        # It follows the latitude of its fix.
        columns["longitude"] = columns["longitude"].shift(-1)
    table = RawTable.of(rows.select(pl.col("time").alias("time [ms]"), **columns))
    table.start = _start(rows)
    return [table]


def _readings(time_ms: Floats, pids: pl.Series, values: pl.Series) -> pl.DataFrame:
    channels = pids.str.to_uppercase().replace_strict(
        CHANNELS, default=None, return_dtype=pl.String
    )
    values = values.set(channels.is_null(), None)
    numbers = as_numbers(values, "a reading", answers=False)
    return pl.DataFrame({"time": time_ms, "channel": channels, "value": numbers}, nan_to_null=True)


def _timed(text: bytes) -> pl.DataFrame:
    """Times count from switching on, or from the line above wherever no "#" marks them."""
    start = text[:16_384]
    # Beside another separator, commas are decimal marks.
    separator = next(
        (m for m in SEPARATORS[1:] if start.count(m.encode()) >= 1.5 * start.count(b"\n")), ","
    )
    cells = pl.read_csv(
        text,
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(("time", "pid", "value"), pl.String),
        encoding="utf8-lossy",
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
    ).select(pl.all().str.strip_chars())
    time, value = pl.col("time").str.strip_prefix("#"), pl.col("value")
    # Times are whole numbers, and so are positions that have several groups of digits.
    is_whole = value.str.contains(GROUPED) & (value.str.len_bytes() > len("-123.456"))
    cells = cells.filter(time.str.contains(r"^\d"), pl.col("pid").is_not_null()).with_columns(
        absolute=pl.col("time").str.starts_with("#"),
        time=pl.when(time.str.contains(GROUPED))
        .then(time.str.replace_all("[.,]", ""))
        .otherwise(time),
        value=pl.when(is_whole).then(value.str.replace_all("[.,]", "")).otherwise(value),
    )
    time_ms = as_numbers(cells["time"], "the time", answers=False)
    steps = np.diff(time_ms)
    if cells["absolute"].any() or 10 * (steps < 0).sum() > (steps > 0).sum():
        runs = cells.with_columns(time=pl.Series(time_ms, nan_to_null=True))
        time_ms = runs.select(pl.col("time").cum_sum().over(pl.col("absolute").cum_sum()))[
            "time"
        ].to_numpy()
    return _readings(time_ms, cells["pid"], cells["value"])


def _packed(text: bytes) -> pl.DataFrame:
    """PID 0 gives the time of the readings that follow it."""
    lines = pl.Series(
        text.replace(b'"', b"").decode(errors="replace").splitlines(), dtype=pl.String
    )
    pairs = lines.str.strip_chars(" ,;\t").str.extract_all(PAIR).explode(empty_as_null=False)
    pids, values = pairs.str.extract_groups(r"([[:xdigit:]]+)[:=,;\t](.*)").struct.unnest()
    time_ms = values.cast(pl.Float64, strict=False).set(pids != "0", None).forward_fill()
    return _readings(time_ms.to_numpy(), pids, values)


def _start(rows: pl.DataFrame) -> datetime | None:
    """When the logger was switched on, by its receiver's day (DDMMYY) and time (HHMMSScc)."""
    days, times = (rows.filter(pl.col("value") > 0, channel=name) for name in ("date", "utc"))
    if days.is_empty() or times.is_empty():
        return None
    since_ms, _, day = days.row(0)
    since_ms, _, time = times.row((times["time"] - since_ms).abs().arg_min() or 0)
    try:
        moment = datetime.strptime(f"{day:06.0f}{time:08.0f}", "%d%m%y%H%M%S%f")
        return moment.replace(tzinfo=UTC) - timedelta(milliseconds=since_ms)
    except (ValueError, OverflowError):
        return None
