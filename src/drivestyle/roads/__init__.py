"""What is known of the roads beyond a trip's own log: a map, and the fleet's own reference."""

import os
from dataclasses import dataclass

from drivestyle.roads.maps import RoadMap
from drivestyle.roads.reference import FleetReference, load_reference
from drivestyle.style.builtin.reference import Reference
from drivestyle.trip import Trip

File = str | os.PathLike[str]
ReferenceInput = FleetReference | File


@dataclass(frozen=True)
class Roads:
    """Called with a trip, it adds what it knows as signals. Scores and features read those."""

    map: RoadMap | None = None
    reference: FleetReference | None = None

    def __call__(self, trip: Trip, built_in: Reference | None = None) -> Trip:
        trip = self.map.annotate(trip) if self.map else trip
        return self.reference.annotate(trip, built_in) if self.reference else trip


def open_roads(map: File | None, reference: ReferenceInput | None) -> Roads | None:
    """The files of ``--map`` and ``--reference``. None if neither is given."""
    if map is None and reference is None:
        return None
    if not (reference is None or isinstance(reference, FleetReference)):
        reference = load_reference(reference)
    return Roads(None if map is None else RoadMap.open(map), reference)
