"""Cells as people and spreadsheets write them, turned into numbers and names."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from drivestyle.errors import LogError
from drivestyle.tables.words import WORDS, entries

Floats = NDArray[np.float64]

PLACEHOLDERS = ["", *(text.replace(" ", "") for text in entries(WORDS["placeholders"]))]
ANSWERS = dict.fromkeys(entries(WORDS["yes"]), 1.0) | dict.fromkeys(entries(WORDS["no"]), 0.0)
MAX_PLACEHOLDERS = 2000
"""So many cells that are no numbers are quicker to look through one by one."""
TIDY_NAME = re.compile(r"(?a)(?!NaN$)[\w-]+( [\w-]+)*")
# A mark that is followed by other than three digits, or that follows what no group can be.
_DECIMAL_MARK = r"\dM(?:\d\d?(?!\d)|\d{4})|(?<![\dM])(?:0\d*|\d{4,})M\d|\dG\d{3}M\d"
_SHOWS_COMMA = re.compile(_DECIMAL_MARK.replace("M", ",").replace("G", r"\."))
_SHOWS_POINT = re.compile(_DECIMAL_MARK.replace("M", r"\.").replace("G", ",") + r"|,\d{3},\d{3}")
_BESIDE_THOUSANDS = re.compile(r"(?m)\.|^[-+]?[1-9]\d{0,2}$")
_GROUPED_BY_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$"
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|[\d.]+,(\d\d?|\d{4,}))")


def as_text(cell: Any) -> str | None:
    """One value as a file would hold it; None if it is blank."""
    return None if cell is None or cell != cell else str(cell).strip() or None


def only_text(cells: pl.Series) -> str | None:
    """The text that all the filled cells hold, if they are alike, as a file's names mostly are.

    An expression on a column, such as ``unique``, costs as much as parsing 500 rows.
    """
    least = cells.min()
    return least if isinstance(least, str) and least == cells.max() else None


def as_names(cells: pl.Series) -> pl.Series:
    """Trimmed text in one spelling, with blanks as null and a spreadsheet's 7.0 as 7."""
    text = cells.cast(pl.String)
    if TIDY_NAME.fullmatch(only_text(text) or ""):
        return text
    spelt = text.drop_nulls().unique()
    names = spelt.str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars()
    # Among other text, as with SUMO's "1.0" and "1.1", the ".0" is part of a name.
    if cells.dtype.is_float() or names.str.contains(r"^(\d+(\.0)?)?$").all():
        names = names.str.strip_suffix(".0").replace("NaN", None)
    names = names.replace("", None)
    return text if names.equals(spelt) else text.replace_strict(spelt, names, default=None)


def sample_of(cells: pl.Series, size: int = 200) -> pl.Series:
    """Some of the filled cells, from all through a column."""
    has_blanks = cells.has_nulls()
    filled = np.flatnonzero(cells.is_not_null().to_numpy()) if has_blanks else np.arange(len(cells))
    return cells[filled[:: len(filled) // size + 1]]


def some_cells(cells: pl.Series, size: int) -> list[Any]:
    """The values of a small :func:`sample_of`, which are quicker to fetch one by one."""
    if cells.has_nulls():
        return sample_of(cells, size).to_list()
    return [cells[row] for row in range(0, len(cells), len(cells) // size + 1)]


def shows_decimal_comma(cells: Iterable[str]) -> bool:
    """Whether any of some cells is a number that shows its table to have decimal commas."""
    return any(map(_DECIMAL_COMMA.fullmatch, [cell for cell in cells if "," in cell]))


def decimal_mark(cells: Iterable[str], otherwise: str | None = None) -> str | None:
    """The decimal mark of some cells of one column, or None if they leave it open.

    ``otherwise`` is the mark of the table's other cells, which settles "1,234" and "1.234".

    >>> decimal_mark(["1,234", "12,5"]), decimal_mark(["1,234", "980"]), decimal_mark(["1,234"])
    (',', '.', None)
    """
    text = "\n".join(cells)
    has_commas = "," in text
    if has_commas and _SHOWS_COMMA.search(text):
        return ","
    if _SHOWS_POINT.search(text):
        return "."
    return otherwise or ("." if has_commas and _BESIDE_THOUSANDS.search(text) else None)


def as_numbers(
    cells: pl.Series,
    column: str,
    check_words: Callable[[pl.Series], None] | None = None,
    *,
    decimal: str | None = None,
    answers: bool = True,
) -> Floats:
    """Numbers, with NaN for blanks, placeholders and anything else that is not finite.

    ``column`` names the cells in an error. ``check_words`` sees those that are no numbers.
    ``decimal`` is the mark, where the cells leave it open. With ``answers``, yes is 1 and no is 0.
    """
    if not (cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean)):
        cells = cells.cast(pl.String)
    plain = cells
    if decimal == "," and cells.dtype == pl.String:
        # A point may group thousands here, so it is made to fail the quick way.
        plain = cells.str.replace_many([".", ","], ["?", "."])
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() > cells.null_count():
        odd = cells.filter(numbers.is_null()).drop_nulls()
        if len(odd) > MAX_PLACEHOLDERS or not set(odd.to_list()) <= set(PLACEHOLDERS):
            numbers = _from_text(cells, column, check_words, decimal, answers)
    values = numbers.to_numpy()
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _from_text(
    cells: pl.Series,
    column: str,
    check_words: Callable[[pl.Series], None] | None,
    decimal: str | None,
    answers: bool,
) -> pl.Series:
    # Loggers repeat themselves, so each spelling is worked out once.
    spelt = cells.drop_nulls().unique(maintain_order=True)
    text = spelt.str.normalize("NFKC").str.replace_all(r"""[\s'’"=\x00]""", "")
    text = text.str.replace(r"^(?:−(.*)|(.*\d)-|\((.*\d)\))$", "-$1$2$3")
    numbers = _column_with_decimal_point(text, column, decimal).cast(pl.Float64, strict=False)
    lower = text.str.to_lowercase()
    # Among real numbers, a stray "x" or "off" is a missing reading and no answer.
    if answers and numbers.is_in([0.0, 1.0]).all():
        numbers = numbers.fill_null(lower.replace_strict(ANSWERS, default=None))
    words = spelt.filter(numbers.is_null() & ~lower.is_in(PLACEHOLDERS))
    if check_words:
        check_words(words)
    result = cells.replace_strict(spelt, numbers, default=None, return_dtype=pl.Float64)
    if len(words) and cells.is_in(words.implode()).sum() > max(result.count(), 3):
        raise LogError(f'{column} holds "{words[0][:40]}" where a plain number should be.')
    return result


def plain_number(cell: Any, decimal: str | None) -> float:
    """The number in a cell that has nothing but its decimal mark. Raises as ``float`` does."""
    if decimal == "," and isinstance(cell, str):
        return float(cell.replace(".", "?").replace(",", "."))
    return float(cell)


def with_decimal_point(cell: str, decimal: str | None = None) -> str:
    """A single number with a point and no thousands. ``decimal`` is its column's mark, if known.

    Examples
    --------
    >>> [with_decimal_point(cell) for cell in ("90,5", "1.234,5", "1,234.5", "1.234")]
    ['90.5', '1234.5', '1234.5', '1.234']
    """
    mark = decimal_mark([cell], decimal)
    if mark is None and re.search(r"\d,\d", cell):
        raise ValueError(f'"{cell}" could be thousands or decimals. Drop the comma.')
    if mark == ".":
        return cell.replace(",", "")
    is_grouped = mark and re.match(_GROUPED_BY_POINTS, cell)
    return (cell.replace(".", "") if is_grouped else cell).replace(",", ".")


def _column_with_decimal_point(text: pl.Series, column: str, decimal: str | None) -> pl.Series:
    commas = text.filter(text.str.contains(r"\d,\d"))
    if commas.is_empty() and decimal != ",":
        return text
    mark = decimal_mark([text.str.join("\n").item()], decimal)
    if mark is None:
        raise LogError(
            f'{column}: "{commas[0]}" could have a decimal comma or a thousands separator. '
            "Save the file without thousands separators, with a decimal point."
        )
    if mark == ".":
        return text.str.replace_all(",", "", literal=True)
    ungrouped = text.str.replace_all(".", "", literal=True)
    text = ungrouped.zip_with(text.str.contains(_GROUPED_BY_POINTS), text)
    return text.str.replace(",", ".", literal=True)
