"""Whose a trip is: what its log says, put right by the roster."""

import re
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from drivestyle.features.vehicles import vehicle_type
from drivestyle.fleet.roster.roster import Roster
from drivestyle.fleet.roster.sheet import names_nobody
from drivestyle.tables.names import match_key, name_key
from drivestyle.trip import Trip

PERIOD = re.compile(r"(?i)(?<!\d)20\d\d([-_. ]?[wq]?\d\d?){0,2}(?!\d)|^(week|wk|kw)[-_ ]?\d\d?$")
"""In a folder's name, as in "2026-03", "March 2026" or "week 12"."""


class Claim(NamedTuple):
    """What a log says of a trip, as plain data. ``folder`` stands in for a missing driver."""

    vehicle: str | None
    driver: str | None
    folder: str | None
    source: str
    start_time: str | None
    duration_s: float
    vehicle_type: str | None

    @classmethod
    def of(cls, trip: Trip) -> "Claim":
        """Tell a driver's column from a sub-folder's name."""
        driver = trip.driver if "driver" in trip.provenance.origins else None
        folder = None if driver else trip.driver
        start = trip.start_time.isoformat() if trip.start_time else None
        driver = None if names_nobody(driver or "") else driver
        # Any other name is as likely to be a model of vehicle, or a simulator's kind of driver.
        kind = vehicle_type(trip.vehicle_type)
        known = kind.name if kind.known else None
        return cls(trip.vehicle, driver, folder, trip.source, start, trip.duration_s, known)


class Turn(NamedTuple):
    """One driver's turn at the wheel, from some seconds into a trip.

    ``by_folder`` says that nothing but a sub-folder's name vouches for the driver.
    """

    from_s: float
    driver: str | None
    vehicle: str | None
    vehicle_type: str | None
    by_folder: bool
    fuel: str | None
    mass_kg: float | None


def turns(claim: Claim, roster: Roster) -> list[Turn]:
    """Share a trip out among its drivers. Where the roster names one, it overrules the log."""
    vehicle = _vehicle(claim, roster)
    logged = claim.driver or _folder_as_driver(claim.folder, vehicle, roster)
    logged = roster.driver(logged) or logged
    start = datetime.fromisoformat(claim.start_time) if claim.start_time else None
    build = roster.fuel_of(vehicle), roster.mass_of(vehicle)
    found: list[Turn] = []
    for from_s, rostered in roster.shifts(vehicle, start, claim.duration_s):
        driver = rostered or logged
        kind = roster.type_of(vehicle) or claim.vehicle_type or roster.type_of_driver(driver)
        if not found or name_key(found[-1].driver or "") != name_key(driver or ""):
            by_folder = bool(driver) and not (claim.driver or roster.has_driver(driver))
            found.append(Turn(float(from_s), driver, vehicle, kind, by_folder, *build))
    return found


def _vehicle(claim: Claim, roster: Roster) -> str | None:
    """The log's vehicle or, if it names none, the roster's that its file or folder is called."""
    if claim.vehicle:
        return roster.vehicle(claim.vehicle) or claim.vehicle
    path = PurePosixPath(claim.source)
    stem = path.name.partition(".")[0]
    names = [stem, claim.folder, path.parent.name]
    # In "van7_monday.csv". A bare number there is as likely to be a date or a count.
    names += [word for word in stem.split("_") if not word.replace("-", "").isdigit()]
    return next(filter(None, map(roster.vehicle, names)), None)


def _folder_as_driver(folder: str | None, vehicle: str | None, roster: Roster) -> str | None:
    """A sub-folder may as well be named after a vehicle, a depot or a month."""
    if not folder or roster.has_driver(folder):
        return folder
    if match_key(folder) == match_key(vehicle or "") or roster.vehicle(folder):
        return None
    # A bare 2017 may be a staff number.
    if vehicle and PERIOD.search(folder) and len(folder) > 4:
        return None
    return None if roster.names_drivers and roster.vehicle(vehicle) else folder
