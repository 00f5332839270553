"""Garmin's FIT files, as watches, cameras and navigators write them."""

import io
from typing import Any

import fitdecode
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import CUT_SHORT, RawTable
from drivestyle.tables.text import damage_explained
from drivestyle.trip import Provenance

EPOCH_S = 631_065_600
"""FIT counts seconds from the last day of 1989, or from switching on if they are under 2**28."""
FIRST_DATE_S = 1 << 28
DEGREES_PER_SEMICIRCLE = 180 / 2**31
FIELDS = ("timestamp", "position_lat", "position_long", "enhanced_speed", "speed")


def read(content: bytes, options: ReadOptions) -> list[RawTable]:
    """The ``record`` messages of a file."""
    rows: list[list[Any]] = []
    record = Provenance()
    with damage_explained(Exception):
        try:
            for frame in fitdecode.FitReader(
                io.BytesIO(content),
                processor=None,
                check_crc=fitdecode.CrcCheck.RAISE,
                error_handling=fitdecode.ErrorHandling.IGNORE,
            ):
                if isinstance(frame, fitdecode.FitDataMessage) and frame.name == "record":
                    rows.append([frame.get_value(name, fallback=None) for name in FIELDS])
        except fitdecode.FitEOFError:
            record.repairs.append(CUT_SHORT)
        fields = pl.DataFrame(rows, dict.fromkeys(FIELDS, pl.Float64), orient="row")
    if fields.is_empty():
        raise LogError("its FIT holds no track. Export the activity, and not a workout or setting.")
    time = pl.col("timestamp")
    table = RawTable.of(
        fields.select(
            (time + EPOCH_S * (time.max() >= FIRST_DATE_S)).alias("time [s]"),
            pl.coalesce("enhanced_speed", "speed").alias("speed [m/s]"),
            latitude=pl.col("position_lat") * DEGREES_PER_SEMICIRCLE,
            longitude=pl.col("position_long") * DEGREES_PER_SEMICIRCLE,
        )
    )
    table.provenance = record
    return [table]
