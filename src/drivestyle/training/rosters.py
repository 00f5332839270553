"""A roster's vehicle types and drivers, given to the trips that are learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from drivestyle.fleet.assessment import on_local_clock
from drivestyle.fleet.roster import read_roster
from drivestyle.fleet.roster.attribution import Claim, turns
from drivestyle.fleet.roster.zones import check_zone
from drivestyle.fleet.settings import AnalysisSettings, read_zone
from drivestyle.logs import ReadOptions
from drivestyle.roads import Roads
from drivestyle.trip import Trip

if TYPE_CHECKING:
    from drivestyle.training.window_table import TripEntry


def with_roster(options: ReadOptions, roster: Any, time_zone: str | None) -> ReadOptions:
    """The options, under which trips get the types and drivers that ``analyze`` would give them."""
    settings = replace(settings_of(options), time_zone=read_zone(time_zone))
    if roster is not None:
        settings = replace(settings, roster=read_roster(roster))
    elif not time_zone:
        return options
    return replace(options, roads=_Rostered(settings))


def settings_of(options: ReadOptions) -> AnalysisSettings:
    """The roster, map and reference of some options, as ``analyze`` takes them."""
    if isinstance(options.roads, _Rostered):
        return options.roads.settings
    return AnalysisSettings(roads=cast(Roads | None, options.roads))


def check_shifts(trips: Sequence["TripEntry"], options: ReadOptions) -> None:
    """Refuse, as ``analyze`` does, to lay shifts in local time over logs in UTC."""
    settings = settings_of(options)
    rows = [(t.vehicle, t.utc_start, t.duration_s, True) for t in trips if t.utc_start]
    if rows and not settings.local_zone:
        schema = {"vehicle": str, "start_time": str, "duration_s": float, "zone_unknown": bool}
        check_zone(pl.DataFrame(rows, schema, orient="row"), settings.roster)


@dataclass(frozen=True)
class _Rostered:
    """Labels count their times from a trip's start, so a change of shift does not cut it."""

    settings: AnalysisSettings

    def __call__(self, trip: Trip) -> Trip:
        roster, roads = self.settings.roster, self.settings.roads
        first, *later = turns(Claim.of(on_local_clock(trip, self.settings)), roster)
        driver = trip.driver if later else first.driver or trip.driver
        trip = replace(trip, driver=driver, vehicle=first.vehicle, vehicle_type=first.vehicle_type)
        return roads(trip) if roads else trip
