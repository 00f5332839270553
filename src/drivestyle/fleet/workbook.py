"""The tables for programs that know types: one workbook, and Parquet with real dates."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import polars as pl

from drivestyle.fleet.tables import WALL_CLOCK

TIMES = ("start_time", "time")
MAX_ROWS = 1_048_575
"""Under its header, a sheet holds no more. The rest goes on to further sheets."""
MAX_WIDTH = 45


def with_real_times(table: pl.DataFrame) -> pl.DataFrame:
    """Times as the log's clock showed them and, where it has a zone, also as instants.

    One column cannot hold both kinds, nor several zones.
    """
    for name in set(TIMES).intersection(table.columns):
        text = pl.col(name)
        instant = text.str.to_datetime(f"{WALL_CLOCK}%:z", time_zone="UTC", strict=False)
        table = table.with_columns(
            text.str.head(19).str.to_datetime(WALL_CLOCK), instant.alias(f"{name}_utc")
        )
    return table


def write_workbook(tables: Mapping[str, pl.DataFrame], path: Path) -> None:
    """A sheet for each table, with numbers as numbers, dates as dates, and text never a formula."""
    from xlsxwriter import Workbook

    with Workbook(path, {"constant_memory": True, "remove_timezone": True}) as book:
        # The same tables give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        bold = book.add_format({"bold": True})
        formats = {
            pl.Date: book.add_format({"num_format": "yyyy-mm-dd"}),
            pl.Datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for name, table in tables.items():
            table = with_real_times(table)
            styles = [formats.get(kind.base_type()) for kind in table.dtypes]
            for number, part in enumerate(list(table.iter_slices(MAX_ROWS)) or [table], 1):
                sheet = book.add_worksheet(name if number == 1 else f"{name} {number}")
                sheet.add_write_handler(str, type(sheet).write_string)
                for at, cells in enumerate(part.head(200).cast(pl.String)):
                    longest = max(map(len, [cells.name, *cells.drop_nulls()]))
                    sheet.set_column(at, at, min(longest + 3, MAX_WIDTH))
                sheet.write_row(0, 0, part.columns, bold)
                for row, values in enumerate(part.iter_rows(), 1):
                    for at, value in enumerate(values):
                        if value is not None:
                            sheet.write(row, at, value, styles[at])
                sheet.freeze_panes(1, 1)
                sheet.autofilter(0, 0, part.height, part.width - 1)
