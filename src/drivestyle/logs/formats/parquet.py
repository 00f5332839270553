"""Parquet files."""

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.tables.limits import MAX_ROWS


def read(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The table of a Parquet file."""
    frame = pl.scan_parquet(content)
    if frame.select(pl.len()).collect().item() > MAX_ROWS:
        raise LogError(f"it has over {MAX_ROWS:,} rows. Split it.")
    return [RawTable.of(frame)]
