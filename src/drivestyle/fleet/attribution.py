"""Whose a trip is: what its log says, put right by the roster."""

from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from drivestyle.fleet.roster import Roster
from drivestyle.trip import Trip, name_key


class Claim(NamedTuple):
    """What a log says of a trip, as plain data. ``folder`` stands in for a missing driver."""

    vehicle: str | None
    driver: str | None
    folder: str | None
    source: str
    start_time: str | None
    duration_s: float

    @classmethod
    def of(cls, trip: Trip) -> "Claim":
        """Tell a driver's column from a sub-folder's name."""
        driver = trip.driver if "driver" in trip.provenance.used else None
        folder = None if driver else trip.driver
        start = trip.start_time and trip.start_time.isoformat()
        return cls(trip.vehicle, driver, folder, trip.source, start, trip.duration_s)


class Turn(NamedTuple):
    """One driver's turn at the wheel, from some seconds into a trip."""

    from_s: float
    driver: str | None
    vehicle: str | None
    vehicle_type: str | None


def turns(claim: Claim, roster: Roster) -> list[Turn]:
    """Share a trip out among its drivers. Where the roster names one, it overrules the log."""
    vehicle = _vehicle(claim, roster)
    logged = claim.driver or _folder_as_driver(claim.folder, vehicle, roster)
    logged = roster.driver(logged) or logged
    start = datetime.fromisoformat(claim.start_time) if claim.start_time else None
    found: list[Turn] = []
    for from_s, rostered in roster.shifts(vehicle, start, claim.duration_s):
        driver = rostered or logged
        kind = roster.type_of(vehicle) or roster.type_of_driver(driver)
        if not found or name_key(found[-1].driver or "") != name_key(driver or ""):
            found.append(Turn(float(from_s), driver, vehicle, kind))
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
    if name_key(folder) == name_key(vehicle or "") or roster.vehicle(folder):
        return None
    return None if roster.names_drivers and roster.vehicle(vehicle) else folder
