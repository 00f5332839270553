"""What is known of the roads beyond a trip's own log: a map, and the fleet's own reference."""

import os
from dataclasses import dataclass

from drivestyle.roads.maps import RoadMap
from drivestyle.trip import Trip

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Roads:
    """Called with a trip, it adds what it knows as signals. Scores and features read those."""

    map: RoadMap | None = None

    def __call__(self, trip: Trip) -> Trip:
        return self.map.annotate(trip) if self.map else trip


def open_roads(map: File | None, reference: File | None) -> Roads | None:
    """The files of ``--map`` and ``--reference``. None if neither is given."""
    if map is None and reference is None:
        return None
    return Roads(None if map is None else RoadMap.open(map))
