"""Spans of days: the one that a run covers, those that its report offers, and what came before."""

from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from drivestyle.errors import InputError
from drivestyle.fleet.options import TableOptions, month_end

MAX_PERIODS = 12
RECENT = timedelta(28)
ONE_DAY = timedelta(1)


class Days(NamedTuple):
    """From one day to another, both included."""

    first: date
    last: date

    @classmethod
    def of(cls, ledger: pl.DataFrame) -> "Days | None":
        """From the first dated trip to the last."""
        first, last = ledger.select(pl.min("day"), last=pl.max("day")).row(0)
        return first and cls(first, last)

    @property
    def holds(self) -> pl.Expr:
        """Whether a trip starts within these days."""
        return pl.col("day").is_between(self.first, self.last)

    @property
    def earlier(self) -> "Days":
        """As many days just before these, or four weeks if that is more."""
        length = max(self.last - self.first + ONE_DAY, RECENT)
        return Days(self.first - min(length, self.first - date.min), self.first - ONE_DAY)


def within(ledger: pl.DataFrame, options: TableOptions) -> pl.DataFrame:
    """The trips of the chosen days. Raises ``InputError`` if there is none."""
    if not (options.first_day or options.last_day):
        return ledger
    chosen = ledger.filter(Days(options.first_day or date.min, options.last_day or date.max).holds)
    if chosen.is_empty():
        span = Days.of(ledger)
        known = f"run from {span.first} to {span.last}" if span else "have no dates"
        raise InputError(f"No trip starts within --from and --to. The logs {known}.")
    return chosen


def calendar_periods(ledger: pl.DataFrame) -> dict[str, Days]:
    """The latest months that have trips, newest first, by their ISO names.

    Logs of one month are cut into weeks instead, and those of one week not at all.
    """
    span = Days.of(ledger)
    for every, name in ("1mo", "%Y-%m"), ("1w", "%G-W%V"):
        starts = ledger["day"].drop_nulls().dt.truncate(every).unique().sort(descending=True)
        if span and len(starts) > 1:
            return {
                day.strftime(name): Days(
                    max(day, span.first),
                    min(month_end(day) if every == "1mo" else day + timedelta(6), span.last),
                )
                for day in starts.head(MAX_PERIODS)
            }
    return {}


def compared_days(
    chosen: pl.DataFrame, everything: pl.DataFrame, first_day: date | None = None
) -> tuple[Days, Days] | None:
    """The earlier and the later days between which a run looks for changes.

    A run is compared with the days before its ``first_day``, or before its first trip. Where
    those have no trips, its last four weeks, or its later half if that is less, are compared with
    the rest.
    """
    span = Days.of(chosen)
    if not span:
        return None
    asked = Days(max(first_day or span.first, date.min + ONE_DAY), span.last)
    if everything.select(asked.earlier.holds.any()).item():
        return asked.earlier, asked
    if span.first == span.last:
        return None
    last_earlier = span.last - min(RECENT, timedelta(((span.last - span.first).days + 1) // 2))
    return Days(span.first, last_earlier), Days(last_earlier + ONE_DAY, span.last)
