"""What a reader of a run's tables should know about its logs and its roster."""

from collections.abc import Iterator

import polars as pl

from drivestyle.features.fuels import FUELS
from drivestyle.fleet.collecting import Collected
from drivestyle.fleet.roster import Roster
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.fleet.tables import POSSIBLE_STARTS
from drivestyle.summary import count_of

MAX_NAMED = 3


def run_notes(
    collected: Collected, ledger: pl.DataFrame, ranking: pl.DataFrame, settings: AnalysisSettings
) -> Iterator[str]:
    """Sentences on what was counted once, and on where the roster and the logs do not meet."""
    roster = settings.roster
    if collected.repeated_trips:
        yield (
            f"Exports overlap: {settings.units.far(collected.repeated_km)} in "
            f"{count_of(collected.repeated_trips, 'trip')} were logged again, and count once."
        )
    has_readings = pl.any_horizontal(pl.col(POSSIBLE_STARTS.values()).is_not_null())
    if len(undated := ledger.filter(has_readings, pl.col("start_time").is_null())["trip"]):
        yield (
            f"The logs leave the order of day and month open, so no date is given for "
            f"{_some(undated)}. "
            "Give it with --date-order dmy or mdy."
        )
    if len(copies := ledger.filter(pl.col("counted_for").is_null())["trip"]):
        yield f"Copies of other logs are listed, and count for nobody: {_some(copies)}."
    if (ranking.drop_nulls("rank")["kind"] == "vehicle").any():
        advice = "" if roster.names_drivers else " A roster can say who drove what when."
        yield f"Where no driver is known, vehicles are ranked.{advice}"
    if roster.digest != Roster().digest:
        yield from _roster_notes(ledger, settings)


def _roster_notes(ledger: pl.DataFrame, settings: AnalysisSettings) -> Iterator[str]:
    roster = settings.roster
    vehicles = ledger["vehicle"].drop_nulls().unique(maintain_order=True)
    if missing := [name for name in vehicles if not roster.vehicle(name)]:
        yield f"The roster lacks {count_of(len(missing), 'vehicle')}: {_some(pl.Series(missing))}."
    unnamed = ledger.filter(pl.col("vehicle").is_null(), pl.col("vehicle_type").is_null())["trip"]
    if len(unnamed) and roster.lists_vehicles:
        yield (
            f"The roster cannot be applied where a log names no vehicle: {_some(unnamed)}. "
            "Use --column vehicle=NAME, or name each file or folder after its vehicle."
        )
    fuels = ledger.filter(pl.col("energy_origin").is_null())["fuel"].drop_nulls()
    if len(fuels):
        yield (
            f"Fuel, CO2 and cost leave out {count_of(len(fuels), 'trip')} whose fuel has no "
            f"estimate: {_some(fuels.unique(maintain_order=True))}. "
            f"Those that have one are {', '.join(fuel.name for fuel in FUELS)}."
        )
    if roster.needs_zone and ledger["zone_unknown"].any():
        yield (
            "Logs are in UTC and the roster has no time zone. No other zone fits clearly better, "
            "so its shifts are read as UTC. If they are local times, give --time-zone."
        )
    undriven = ledger.filter(pl.col("driver").is_null(), pl.col("vehicle").is_not_null())
    if roster.names_drivers and len(undriven):
        undated = undriven["start_time"].null_count()
        distance = settings.units.far(float(undriven["distance_km"].sum()))
        cause = f" No dates are logged for {undated:,} of them." if undated else ""
        yield (
            f"The roster gives no driver for {count_of(len(undriven), 'trip')}, of "
            f"{distance}: {_some(undriven['trip'])}.{cause}"
        )


def _some(names: pl.Series) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names.head(MAX_NAMED)) + more
