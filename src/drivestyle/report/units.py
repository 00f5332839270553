"""Miles and mph, for those who ask for them."""

import re
from functools import lru_cache

import polars as pl

KM_PER_MILE = 1.609344
COLUMNS = {
    "_per_100km": ("_per_100mi", KM_PER_MILE),
    "_km": ("_mi", 1 / KM_PER_MILE),
    "_kmh": ("_mph", 1 / KM_PER_MILE),
}
SENTENCES = ("why", "advice", "note")
QUANTITY = re.compile(r"(?<![\w.,-])(\d[\d,]*)(\.\d+)? km(/h)?\b")


def with_miles(table: pl.DataFrame) -> pl.DataFrame:
    """Add a twin in miles or mph of each column in km or km/h, and put sentences into miles."""
    twins = [
        (pl.col(name) * factor).round(3).alias(name.removesuffix(metric) + imperial)
        for name in table.columns
        for metric, (imperial, factor) in COLUMNS.items()
        if name.endswith(metric)
    ]
    sentences = [
        pl.col(name).replace({text: in_miles(text) for text in table[name].drop_nulls().unique()})
        for name in SENTENCES
        if name in table.columns
    ]
    return table.with_columns(*twins, *sentences)


@lru_cache(maxsize=4096)
def in_miles(sentence: str) -> str:
    """Restate the distances and speeds in a sentence.

    >>> in_miles("Top speed 161 km/h, in 1,609.3 km.")
    'Top speed 100 mph, in 1,000.0 miles.'
    """

    def restated(found: re.Match[str]) -> str:
        miles = float(found[1].replace(",", "") + (found[2] or "")) / KM_PER_MILE
        digits = int(bool(found[2]) or (miles < 10 and not found[3]))
        return f"{miles:,.{digits}f} {'mph' if found[3] else 'miles'}"

    return QUANTITY.sub(restated, sentence)
