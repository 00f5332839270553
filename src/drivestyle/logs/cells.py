"""Cells as people and spreadsheets write them, turned into numbers and names."""

import re

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.table import Column
from drivestyle.logs.vocabulary import TABLE, Unit, entries, meaning, unit_named
from drivestyle.trip import Floats

PLACEHOLDERS = ["", *(text.replace(" ", "") for text in entries(TABLE["placeholders"]))]
ANSWERS = dict.fromkeys(entries(TABLE["yes"]), 1.0) | dict.fromkeys(entries(TABLE["no"]), 0.0)
TIDY_NAME = re.compile(r"(?a)(?!NaN$)[\w-]+( [\w-]+)*")
UNIT_AFTER_NUMBER = r"\d\s*([^\d\s.,:+\-][^\d:]*\d?)$"


def as_names(cells: pl.Series) -> pl.Series:
    """Trimmed text in one spelling, with blanks as null and a spreadsheet's 7.0 as 7."""
    text = cells.cast(pl.String)
    spelt = text.drop_nulls().unique()
    # Most files hold one tidy name, and each call on a column costs as much as parsing 1,000 rows.
    if len(spelt) == 1 and TIDY_NAME.fullmatch(spelt[0]):
        return text
    names = spelt.str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars()
    # Among other text, as with SUMO's "1.0" and "1.1", the ".0" is part of a name.
    if cells.dtype.is_float() or names.str.contains(r"^(\d+(\.0)?)?$").all():
        names = names.str.strip_suffix(".0").replace("NaN", None)
    names = names.replace("", None)
    return text if names.equals(spelt) else text.replace_strict(spelt, names, default=None)


def sample_of(cells: pl.Series, size: int = 200) -> pl.Series:
    """Some of the filled cells, from all through a column."""
    if not cells.has_nulls():
        return cells.gather_every(len(cells) // size + 1)
    filled = np.flatnonzero(cells.is_not_null().to_numpy())
    return cells.gather(filled[:: len(filled) // size + 1])


def as_numbers(cells: pl.Series, column: Column) -> Floats:
    """Numbers, with NaN for blanks, placeholders and anything else that is not finite."""
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)):
        cells = cells.cast(pl.String)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = _from_text(cells, column)
    values = numbers.to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _from_text(cells: pl.Series, column: Column) -> pl.Series:
    # Loggers repeat themselves, so each spelling is worked out once.
    spelt = cells.drop_nulls().unique(maintain_order=True)
    text = spelt.str.normalize("NFKC").str.replace_all(r"""[\s'’"=\x00]""", "")
    text = text.str.replace(r"^(?:−(.*)|(.*\d)-|\((.*\d)\))$", "-$1$2$3")
    numbers = _with_decimal_point(text, column).cast(pl.Float64, strict=False)
    lower = text.str.to_lowercase()
    # Among real numbers, a stray "x" or "off" is a missing reading and no answer.
    if numbers.is_in([0.0, 1.0]).all():
        numbers = numbers.fill_null(lower.replace_strict(ANSWERS, default=None))
    words = spelt.filter(numbers.is_null() & ~lower.is_in(PLACEHOLDERS))
    _refuse_change_of_unit(words, column)
    result = cells.replace_strict(spelt, numbers, default=None, return_dtype=pl.Float64)
    if len(words) and cells.is_in(words.implode()).sum() > max(result.count(), 3):
        raise LogError(f'{column} holds "{words[0][:40]}" where a plain number should be.')
    return result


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


def _with_decimal_point(text: pl.Series, column: Column) -> pl.Series:
    """Settle from the whole column whether a comma marks decimals or groups thousands."""
    commas = text.filter(text.str.contains(r"\d,\d"))
    if commas.is_empty():
        return text
    grouped = commas.str.contains(r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$").all()
    if not grouped:
        thousands = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
        return pl.select(
            pl.when(text.str.contains(thousands))
            .then(text.str.replace_all(".", "", literal=True))
            .otherwise(text)
            .str.replace(",", ".", literal=True)
        ).to_series()
    if text.str.contains(r"\.|,.*,|^[-+]?[1-9]\d{0,2}$").any():
        return text.str.replace_all(",", "", literal=True)
    raise LogError(
        f'{column}: "{commas[0]}" could have a decimal comma or a thousands separator. '
        "Save the file without thousands separators, with a decimal point."
    )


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
    numbers = as_numbers(text.str.strip_suffix(endings.fill_null("")), column)
    return pl.Series(numbers * scale.to_numpy(), nan_to_null=True), first
