"""A signal's cells as numbers, with any unit that the cells state."""

import re
from functools import partial

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.table import Column
from drivestyle.logs.vocabulary import Unit, meaning, unit_named
from drivestyle.tables.cells import as_numbers, sample_of
from drivestyle.trip import Floats

UNIT_AFTER_NUMBER = r"\d\s*([^\d\s.,:+\-][^\d:]*\d?)$"


def column_numbers(cells: pl.Series, column: Column) -> Floats:
    """A column's numbers in its logged unit, with NaN where a cell holds none."""
    return as_numbers(cells, str(column), partial(_refuse_change_of_unit, column=column))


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


def without_units(cells: pl.Series, column: Column, signal: str) -> tuple[pl.Series, Unit] | None:
    """Cells such as ``48 km/h`` as numbers in one unit; None if they do not state units."""
    if cells.dtype != pl.String:
        return None
    some = (re.search(UNIT_AFTER_NUMBER, cell.strip()[:100]) for cell in sample_of(cells, 10))
    if not any(ending and unit_named(ending[1], signal) for ending in some):
        return None
    text = cells.str.strip_chars()
    endings = text.str.extract(UNIT_AFTER_NUMBER)
    units = {
        ending: unit
        for ending in endings.drop_nulls().unique(maintain_order=True)
        if (unit := unit_named(ending, signal))
    }
    first = next(iter(units.values()))
    bare = (column.unit or first).size / first.size
    sizes = {ending: unit.size / first.size for ending, unit in units.items()}
    scale = endings.fill_null("").replace_strict(sizes | {"": bare}, default=None)
    numbers = column_numbers(text.str.strip_suffix(endings.fill_null("")), column)
    return pl.Series(numbers * scale.to_numpy(), nan_to_null=True), first
