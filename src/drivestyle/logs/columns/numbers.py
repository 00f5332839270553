"""A signal's cells as numbers, with any unit that the cells state."""

import math
import re
from functools import partial
from typing import Any

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.vocabulary import Unit, meaning, unit_named
from drivestyle.tables.cells import as_numbers, as_text, plain_number, sample_of, with_decimal_point
from drivestyle.trip import Floats

UNIT_AFTER_NUMBER = r"\d\s*([^\d\s.,:+\-][^\d:]*\d?)$"
NUMBER_AND_UNIT = re.compile(r"""[="]*([-+]?\d[\d.,'’\s]*)([^\d:"]*)"?""")


def column_numbers(cells: pl.Series, column: Column) -> Floats:
    """A column's numbers in its logged unit, with NaN where a cell holds none."""
    check, answers = partial(_refuse_change_of_unit, column=column), column.signal != "speed"
    return as_numbers(cells, str(column), check, decimal=column.decimal, answers=answers)


def numbers_in(table: Table, column: Column) -> Floats:
    """The numbers of a table's column, which are parsed once."""
    if column not in table.numbers:
        table.numbers[column] = column_numbers(table.cells[column.position], column)
    return table.numbers[column]


def number_of(cell: Any, column: Column) -> float:
    """The number in a single cell, or NaN. A call on a column takes too long for that."""
    try:
        number = plain_number(cell, column.decimal)
    except (TypeError, ValueError, OverflowError):
        return _odd_number(as_text(cell), column)
    return number if math.isfinite(number) else math.nan


def _odd_number(text: str | None, column: Column) -> float:
    if not (text and (found := NUMBER_AND_UNIT.fullmatch(text[:100]))):
        return math.nan
    digits, ending = found.groups()
    unit = unit_named(ending, column.signal) if ending else column.unit
    if ending and not unit:
        return math.nan
    try:
        number = float(with_decimal_point(re.sub(r"[\s'’]", "", digits), column.decimal))
    except ValueError:
        return math.nan
    return number * unit.size / column.unit.size if unit and column.unit else number


def _refuse_change_of_unit(words: pl.Series, column: Column) -> None:
    """A later header that is spelt anew is not followed, so it must mean what the first did."""
    own = meaning(column.header)
    if not own or own.signal not in ("time", "speed"):
        return
    for word in words.head(100):
        later = meaning(word)
        unit = later.unit if later else unit_named(word, own.signal)
        if column.unit and unit and unit != column.unit and len(word) > 1:
            raise LogError(f'{column} goes on as "{word[:40]}". Split the file at that row.')


def without_units(
    cells: pl.Series, column: Column, wanted: Unit | None
) -> tuple[pl.Series, Unit] | None:
    """Cells such as ``48 km/h`` as numbers in one unit; None if they do not state units.

    That unit is the ``wanted`` one, or else the first that they state.
    """
    signal = column.signal
    if cells.dtype != pl.String:
        return None
    some = (re.search(UNIT_AFTER_NUMBER, cell.strip()[:100]) for cell in sample_of(cells, 10))
    if not (usual := next((end[1] for end in some if end and unit_named(end[1], signal)), None)):
        return None
    text = cells.str.strip_chars()
    if wanted and wanted == unit_named(usual, signal) and column.decimal != ",":
        # Most often every cell ends alike.
        plain = text.str.strip_suffix(usual).str.strip_chars_end().cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain, wanted
    endings = text.str.extract(UNIT_AFTER_NUMBER)
    units = {
        ending: unit
        for ending in endings.drop_nulls().unique(maintain_order=True)
        if (unit := unit_named(ending, signal))
    }
    first = wanted or next(iter(units.values()))
    bare = (column.unit or first).size / first.size
    sizes = {ending: unit.size / first.size for ending, unit in units.items()}
    scale = endings.fill_null("").replace_strict(sizes | {"": bare}, default=None)
    numbers = column_numbers(text.str.strip_suffix(endings.fill_null("")), column)
    return pl.Series(numbers * scale.to_numpy(), nan_to_null=True), first
