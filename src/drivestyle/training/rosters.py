"""A roster's vehicle types and drivers, given to the trips that are learnt from."""

from dataclasses import dataclass, replace
from typing import Any, cast

from drivestyle.fleet.assessment import on_local_clock
from drivestyle.fleet.roster import read_roster
from drivestyle.fleet.roster.attribution import Claim, turns
from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.logs import ReadOptions
from drivestyle.roads import Roads
from drivestyle.trip import Trip


def with_roster(options: ReadOptions, roster: Any) -> ReadOptions:
    """The options, under which trips get the types and drivers that ``analyze`` would give them."""
    if roster is None:
        return options
    settings = replace(settings_of(options), roster=read_roster(roster))
    return replace(options, roads=_Rostered(settings))


def settings_of(options: ReadOptions) -> AnalysisSettings:
    """The roster, map and reference of some options, as ``analyze`` takes them."""
    if isinstance(options.roads, _Rostered):
        return options.roads.settings
    return AnalysisSettings(roads=cast(Roads | None, options.roads))


@dataclass(frozen=True)
class _Rostered:
    """Labels count their times from a trip's start, so a change of shift does not cut it."""

    settings: AnalysisSettings

    def __call__(self, trip: Trip) -> Trip:
        roster, roads = self.settings.roster, self.settings.roads
        first, *later = turns(Claim.of(on_local_clock(trip, self.settings)), roster)
        driver = trip.driver if later else first.driver or trip.driver
        trip = replace(trip, driver=driver, vehicle_type=first.vehicle_type)
        return roads(trip) if roads else trip
