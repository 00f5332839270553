"""Freematics loggers: a line of time, PID and value for each reading, or packed PID:value pairs."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.vocabulary import TABLE
from drivestyle.tables.text import whole_lines

TIMED = (
    r"^(?<absolute>#)?(?<time>\d+)[,;\t|] *(?<pid>\w{1,3})[,;\t|] *(?<value>-?\d[\d.]*(?:,\d+$)?)"
)
PAIR = r"(?:^|[,#\s])[[:xdigit:]]{1,3}[:=]-?\d[\d.]*|^[[:xdigit:]]{1,3}[,;\t]-?\d[\d.]*"
CHANNELS = {f"1{code}": header for code, (header, *_) in TABLE["obd"].items()} | TABLE["freematics"]
"""OBD-II readings are already in their units, under their PID with a 1 before it."""


def read(text: bytes, options: ReadOptions) -> list[RawTable]:
    """The readings of a log, with a row for each."""
    lines = pl.Series(
        whole_lines(text).decode("utf-8-sig", "replace").splitlines(), dtype=pl.String
    )
    lines = lines.str.replace_all('"', "", literal=True).str.strip_chars(" ,;\t")
    rows = max(_timed(lines), _packed(lines), key=lambda found: found["channel"].count())
    rows = rows.drop_nulls()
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


def _readings(parts: pl.DataFrame) -> pl.DataFrame:
    return parts.select(
        "time",
        channel=pl.col("pid").str.to_uppercase().replace_strict(CHANNELS, default=None),
        value=pl.col("value").cast(pl.Float64, strict=False),
    )


def _timed(lines: pl.Series) -> pl.DataFrame:
    """Times count from switching on, or from the line above wherever no "#" marks them."""
    parts = lines.str.extract_groups(TIMED).struct.unnest().drop_nulls("time")
    # Between commas, a further number is another axis. Elsewhere it follows a decimal comma.
    has_commas = lines.head(100).str.contains(r"^#?\d+,").any()
    parts = parts.with_columns(
        pl.col("time").cast(pl.Float64),
        pl.col("value").str.replace(",.*" if has_commas else ",", "" if has_commas else "."),
    )
    time, steps = pl.col("time"), np.diff(parts["time"].to_numpy())
    if parts["absolute"].count() or 10 * (steps < 0).sum() > (steps > 0).sum():
        parts = parts.with_columns(time.cum_sum().over(pl.col("absolute").cum_count()))
    return _readings(parts)


def _packed(lines: pl.Series) -> pl.DataFrame:
    """PID 0 gives the time of the readings that follow it."""
    pairs = lines.str.extract_all(PAIR).explode(empty_as_null=False)
    parts = pairs.str.extract_groups(r"(?<pid>[[:xdigit:]]+)[:=,;\t](?<value>.*)").struct.unnest()
    time = pl.when(pl.col("pid") == "0").then(pl.col("value").cast(pl.Float64, strict=False))
    return _readings(parts.with_columns(time=time.forward_fill()))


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
