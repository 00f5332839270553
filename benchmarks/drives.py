"""The public sets of real driving, and which of their drivers the scorer may be designed on."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache

from drivestyle import read_trips


def _nobody(driver, trip):
    return False


def _everyone(driver, trip):
    return True


def _drivers(*names):
    return lambda driver, trip: driver in names


def _drivers_before(name):
    return lambda driver, trip: driver < name


@dataclass(frozen=True)
class Source:
    """A folder of trips. Statistics ship only from those that have a ``credit``.

    ``develops`` takes a driver's and a trip's name, and says whether designs may be chosen on
    that trip. All the others are held out.
    """

    develops: Callable[[str, str], bool]
    credit: str | None = None
    options: dict = field(default_factory=dict)

    def is_development(self, driver, trip):
        return self.develops(driver or "", trip)


CARS = {
    "kit": Source(
        lambda driver, trip: trip < "2017-07-15",
        "M. Weber, Automotive OBD-II Dataset, Karlsruhe Institute of Technology, "
        "doi 10.35097/1130, CC BY 4.0",
    ),
    "polidriving": Source(_drivers("1", "2"), "Marcillo et al. 2024, POLIDriving, MIT licence"),
    "mafalda": Source(
        _nobody,
        "Ruta et al. 2019, Mafalda, Apache-2.0",
        {"rate_hz": 1, "units": {"speed": "km/h"}},
    ),
    "chicago": Source(
        _drivers_before("4114"),
        "CMAP Travel Tracker Survey 2007, through NREL's FASTSim, Apache-2.0",
    ),
    "envirocar": Source(_drivers_before("U"), "enviroCar's volunteers, ODbL"),
    "twizy": Source(_everyone, "Y. Nait Malek 2021, Renault Twizy trips, CC BY 4.0"),
    "one_route": Source(_drivers(*(f"s{number}" for number in range(1, 10)))),
    "ohio": Source(_drivers("D-1", "D-2")),
    "tehran": Source(_drivers("t201", "t203")),
    "etios": Source(_everyone),
    "bmw_i3": Source(_nobody),
}
SOURCES = CARS | {
    "trucks": Source(
        lambda driver, trip: int(trip.rpartition("data")[2]) <= 200,
        "Deng et al., TrackATruck, Apache-2.0",
    ),
    "buses": Source(_nobody),
    "sumo": Source(_drivers_before("d12")),
}


@cache
def trips_of(drives, name):
    """A source's trips. Where it has one car and names no driver, that car stands for one."""
    with warnings.catch_warnings(action="ignore"):  # A folder may hold its licence too.
        trips = read_trips(drives / name, **SOURCES[name].options)
    return [replace(trip, driver=trip.driver or name) for trip in trips]
