"""Cells as people and spreadsheets write them, turned into numbers and names."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from drivestyle.errors import LogError
from drivestyle.tables.words import WORDS, entries

Floats = NDArray[np.float64]

PLACEHOLDERS = ["", *(text.replace(" ", "") for text in entries(WORDS["placeholders"]))]
ANSWERS = dict.fromkeys(entries(WORDS["yes"]), 1.0) | dict.fromkeys(entries(WORDS["no"]), 0.0)
GROUPED_BY_COMMAS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
GROUPED_BY_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
TIDY_NAME = re.compile(r"(?a)(?!NaN$)[\w-]+( [\w-]+)*")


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


def as_numbers(
    cells: pl.Series, column: str, check_words: Callable[[pl.Series], None] | None = None
) -> Floats:
    """Numbers, with NaN for blanks, placeholders and anything else that is not finite.

    ``column`` names the cells in an error. ``check_words`` sees those that are no numbers.
    """
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)):
        cells = cells.cast(pl.String)
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = _from_text(cells, column, check_words)
    values = numbers.to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _from_text(
    cells: pl.Series, column: str, check_words: Callable[[pl.Series], None] | None
) -> pl.Series:
    # Loggers repeat themselves, so each spelling is worked out once.
    spelt = cells.drop_nulls().unique(maintain_order=True)
    text = spelt.str.normalize("NFKC").str.replace_all(r"""[\s'’"=\x00]""", "")
    text = text.str.replace(r"^(?:−(.*)|(.*\d)-|\((.*\d)\))$", "-$1$2$3")
    numbers = _column_with_decimal_point(text, column).cast(pl.Float64, strict=False)
    lower = text.str.to_lowercase()
    # Among real numbers, a stray "x" or "off" is a missing reading and no answer.
    if numbers.is_in([0.0, 1.0]).all():
        numbers = numbers.fill_null(lower.replace_strict(ANSWERS, default=None))
    words = spelt.filter(numbers.is_null() & ~lower.is_in(PLACEHOLDERS))
    if check_words:
        check_words(words)
    result = cells.replace_strict(spelt, numbers, default=None, return_dtype=pl.Float64)
    if len(words) and cells.is_in(words.implode()).sum() > max(result.count(), 3):
        raise LogError(f'{column} holds "{words[0][:40]}" where a plain number should be.')
    return result


def with_decimal_point(cell: str) -> str:
    """A number with a point and no thousands, by its own cell alone, for sheets that many type in.

    Examples
    --------
    >>> [with_decimal_point(cell) for cell in ("90,5", "1.234,5", "1,234.5", "1.234")]
    ['90.5', '1234.5', '1234.5', '1.234']
    """
    if re.match(GROUPED_BY_COMMAS, cell):
        if cell.count(",") == 1 and "." not in cell:
            raise ValueError(f'"{cell}" could be thousands or decimals. Drop the comma.')
        return cell.replace(",", "")
    if "," in cell and re.match(GROUPED_BY_POINTS, cell):
        cell = cell.replace(".", "")
    return cell.replace(",", ".")


def _column_with_decimal_point(text: pl.Series, column: str) -> pl.Series:
    """Settle from the whole column whether a comma marks decimals or groups thousands."""
    commas = text.filter(text.str.contains(r"\d,\d"))
    if commas.is_empty():
        return text
    grouped = commas.str.contains(GROUPED_BY_COMMAS).all()
    if not grouped:
        return pl.select(
            pl.when(text.str.contains(GROUPED_BY_POINTS))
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
