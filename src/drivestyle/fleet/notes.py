"""What a reader of a run's tables should be told."""

from collections.abc import Iterator

import polars as pl

from drivestyle.fleet.collecting import Collected
from drivestyle.fleet.roster import Roster

MOST_NAMED = 3


def run_notes(
    collected: Collected, ledger: pl.DataFrame, ranking: pl.DataFrame, roster: Roster
) -> Iterator[str]:
    """Sentences on what was counted once, and on where the roster and the logs do not meet."""
    if collected.repeated_trips:
        yield (
            f"Exports overlap: {collected.repeated_km:,.1f} km in "
            f"{_count(collected.repeated_trips, 'trip')} were logged again, and count once."
        )
    if len(copies := ledger.filter(pl.col("counted_for").is_null())["trip"]):
        yield f"Copies of other logs are listed, and count for nobody: {_some(copies)}."
    if (ranking.drop_nulls("rank")["kind"] == "vehicle").any():
        advice = "" if roster.names_drivers else " A roster can say who drove what when."
        yield f"Where no driver is known, vehicles are ranked.{advice}"
    if roster.digest != Roster().digest:
        yield from _roster_notes(ledger, roster)


def _roster_notes(ledger: pl.DataFrame, roster: Roster) -> Iterator[str]:
    vehicles = ledger["vehicle"].drop_nulls().unique(maintain_order=True)
    if missing := [name for name in vehicles if not roster.vehicle(name)]:
        yield f"The roster lacks {_count(len(missing), 'vehicle')}: {_some(pl.Series(missing))}."
    unnamed = ledger.filter(pl.col("vehicle").is_null(), pl.col("vehicle_type").is_null())["trip"]
    if len(unnamed):
        yield (
            f"The roster cannot be applied where a log names no vehicle: {_some(unnamed)}. "
            "Use --column vehicle=NAME, or name each file or folder after its vehicle."
        )
    if roster.has_hours and not roster.zoned and ledger["start_time"].str.ends_with("+00:00").any():
        yield (
            "Logs are in UTC and the roster has no time zone, so its shifts are read as UTC. "
            'If they are local times, add a column "time zone".'
        )
    undriven = ledger.filter(pl.col("driver").is_null(), pl.col("vehicle").is_not_null())
    if roster.names_drivers and len(undriven):
        undated = undriven["start_time"].null_count()
        cause = f" No dates are logged for {undated:,} of them." if undated else ""
        yield (
            f"The roster gives no driver for {_count(len(undriven), 'trip')}, of "
            f"{undriven['distance_km'].sum():,.1f} km: {_some(undriven['trip'])}.{cause}"
        )


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def _some(names: pl.Series) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names.head(MOST_NAMED)) + more
