"""The units in which distances and speeds are told."""

from typing import NamedTuple

from drivestyle.trip import KM_PER_MILE


class Units(NamedTuple):
    """The names of a unit of distance and of its speed, and its length in km."""

    distance: str
    speed: str
    km: float

    def far(self, km: float, digits: int = 1) -> str:
        """A distance in words.

        >>> METRIC.far(1609.3), MILES.far(1609.3)
        ('1,609.3 km', '1,000.0 miles')
        """
        return f"{km / self.km:,.{digits}f} {self.distance}"

    def bound(self, km: int) -> str:
        """A whole number of km, which is no whole number of miles."""
        return self.far(km, int(self != METRIC))

    def fast(self, kmh: float, digits: int = 0) -> str:
        """A speed in words."""
        return f"{kmh / self.km:.{digits}f} {self.speed}"


METRIC = Units("km", "km/h", 1)
MILES = Units("miles", "mph", KM_PER_MILE)
