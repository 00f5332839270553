"""Which harsh events a tracker's words name, from the table in ``vocabulary.toml``."""

import re
from functools import cache

import numpy as np
import polars as pl

from drivestyle.logs.vocabulary import TABLE, entries, plain, unit_named, words_of

EVENTS = TABLE["events"]
KINDS = ("harsh_braking", "harsh_acceleration", "harsh_cornering")
LONGEST_CELL = 5000
STATED_PEAK = re.compile(r"(?<![\d.,])(\d+(?:[.,]\d+)?)\s*(m?g|m/s\^?[2²])(?!\w)", re.IGNORECASE)
SET_TO_ZERO = re.compile(r"""[=:]["'\s]*0(\.0+)?["'\s}]*$""")


def named_in(cells: pl.Series, *, coded: bool = False) -> dict[str, dict[int, float]]:
    """For each kind, the rows that name it, with the peak in m/s² that each states, or NaN.

    A ``coded`` column holds only harsh events, so a kind's number or bare name is enough.
    """
    text = cells.cast(pl.String)
    spelt = text.drop_nulls().unique()
    if not coded:
        # A column of free text may differ in every row: look closely only at the likely ones.
        letters = spelt.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\pM\W_]", "")
        spelt = spelt.filter(letters.str.contains("|".join(_pattern(k, False) for k in KINDS)))
    read = {cell: _read(cell[:LONGEST_CELL], coded) for cell in spelt}
    rows = text.is_in([cell for cell, kinds in read.items() if kinds]).arg_true()
    found: dict[str, dict[int, float]] = {kind: {} for kind in KINDS}
    for row, cell in zip(rows, text.gather(rows), strict=True):
        for kind, peak in read[cell].items():
            found[kind][row] = peak
    return found


@cache
def _pattern(kind: str, bare: bool) -> str:
    harsh, stems, whole = (
        "|".join(map(plain, entries(text)))
        for text in (EVENTS["harsh"], EVENTS[kind]["stems"], EVENTS[kind]["whole"])
    )
    return f"{stems}|{whole}" if bare else f"(?:{harsh})(?:{stems})|(?:{stems})(?:{harsh})|{whole}"


def _read(cell: str, coded: bool) -> dict[str, float]:
    if coded and (number := re.fullmatch(r"\s*(\d)([.,]0+)?\s*", cell)):
        return {kind: np.nan for kind in KINDS if EVENTS[kind]["code"] == int(number[1])}
    found: dict[str, float] = {}
    for part in re.split(r"[;|]|,(?!\d)", cell):
        if SET_TO_ZERO.search(part) or set(words_of(part)) & set(entries(EVENTS["undone"])):
            continue
        stated = STATED_PEAK.search(part)
        unit = stated and unit_named(stated[2], "event_peak")
        peak = float(stated[1].replace(",", ".")) * unit.size if stated and unit else np.nan
        found |= {kind: peak for kind in KINDS if re.search(_pattern(kind, coded), plain(part))}
    return found
