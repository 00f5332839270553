"""The choices that shape a run's tables. No trip's results depend on them, nor does the cache."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from drivestyle.errors import UsageError
from drivestyle.features.fuels import ELECTRIC, FUELS, fuel_named
from drivestyle.tables.dates import day_readings

EPOCH = date(1970, 1, 1)
MONTHS = {
    r"(\d{4})[-/.](\d\d?)": r"\1-\2-01",
    r"(\d\d?)[-/.](\d{4})": r"\2-\1-01",
    r"([^\W\d]+)\.?[ -](\d{4})": r"1 \1 \2",
}
"""The spellings of a month, each with that of its first day."""
LITRES_PER_GALLON = 3.785411784
PRICE = re.compile(r"(?i)\s*(\d{1,9}(?:\.\d+|,\d\d?)?)\s*(?:/\s*(l|gal|kwh))?\s*")


@dataclass(frozen=True)
class TableOptions:
    """Which trips the tables cover, and how they are written.

    Attributes
    ----------
    first_day, last_day : date or None
        Both are included.
    coached : mapping or None
        The day on which each driver was coached.
    prices : mapping
        For a litre or a kWh, by the fuel's name. "" stands for every fuel that is sold by volume.
    workbook, parquet : bool
    """

    first_day: date | None = None
    last_day: date | None = None
    coached: Mapping[str, date] | None = None
    prices: Mapping[str, float] = field(default_factory=dict)
    workbook: bool = False
    parquet: bool = False

    def __post_init__(self) -> None:
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise UsageError(f"--to {self.last_day} is before --from {self.first_day}.")


def read_day(given: date | str | None, option: str) -> date | None:
    """The day that ``--from`` or ``--to`` names. A month stands for its first or its last day.

    >>> print(read_day("2024-02", "--to"), read_day("31 March 2026", "--from"))
    2024-02-29 2026-03-31
    >>> print(read_day("March 2026", "--to"), read_day("04/2026", "--from"))
    2026-03-31 2026-04-01
    """
    if not isinstance(given, str):
        return given.date() if isinstance(given, datetime) else given
    month = next(filter(None, (re.fullmatch(each, given.strip()) for each in MONTHS)), None)
    first = month and month.expand(MONTHS[month.re.pattern])
    readings = set(day_readings(first or given).values())
    if len(readings) != 1:
        fault = "could have day and month either way round" if readings else "is no date"
        raise UsageError(f'{option}: "{given}" {fault}. Write it as YYYY-MM-DD.')
    day = EPOCH + timedelta(seconds=readings.pop())
    if month and option == "--to":
        return date.max if day > date(9999, 11, 1) else month_end(day)
    return day


def month_end(day: date) -> date:
    """The last day of a day's month."""
    return (day.replace(day=1) + timedelta(31)).replace(day=1) - timedelta(1)


def read_prices(given: Iterable[tuple[str, float | str]]) -> dict[str, float]:
    """Check prices, each with its fuel's name or with "".

    >>> read_prices([("", "1,80"), ("EV", 0.3), ("diesel", "3.785411784/gal")])
    {'': 1.8, 'electric': 0.3, 'diesel': 1.0}
    """
    prices = {}
    for name, text in given:
        fuel, found = fuel_named(name), PRICE.fullmatch(str(text))
        if name and not fuel:
            known = ", ".join(fuel.name for fuel in FUELS)
            raise UsageError(f'--price: "{name}" is no known fuel. Use one of: {known}.')
        unit = ((found and found[2]) or "").lower()
        if not found or (fuel and unit and (unit == "kwh") != (fuel is ELECTRIC)):
            raise UsageError(f'--price takes 1.80, diesel=3.90/gal or the like; got "{text}".')
        key = fuel.name if fuel else ELECTRIC.name if unit == "kwh" else ""
        prices[key] = float(found[1].replace(",", ".")) / (
            LITRES_PER_GALLON if unit == "gal" else 1
        )
    return prices
