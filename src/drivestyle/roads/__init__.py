"""What is known of the roads beyond a trip's own log: a map, and the fleet's own reference."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Union

import numpy as np

from drivestyle.features.events import Event
from drivestyle.files import Place
from drivestyle.style.builtin.reference import Reference
from drivestyle.style.model import StyleModel, as_in_training
from drivestyle.trip import Trip

# A run with neither file does not pay for importing these.
if TYPE_CHECKING:
    from drivestyle.roads.maps import RoadMap
    from drivestyle.roads.reference import FleetReference

File = str | os.PathLike[str]
ReferenceInput = Union["FleetReference", File]


@dataclass(frozen=True)
class Roads:
    """Called with a trip, it adds what it knows as signals. Scores and features read those."""

    map: "RoadMap | None" = None
    reference: "FleetReference | None" = None
    reference_name: str | None = None

    def __call__(self, trip: Trip, built_in: Reference | None = None) -> Trip:
        return self.for_judging(trip, None, built_in)[0]

    def for_judging(
        self, trip: Trip, model: StyleModel | None, built_in: Reference | None = None
    ) -> tuple[Trip, Trip | None]:
        """The trip and, if a model takes it for another type of vehicle, the trip as of that type.

        A reference has other factors for each type.
        """
        trip = self.map.annotate(trip) if self.map else trip
        if not self.reference:
            return trip, None
        known, seen = self.reference.annotate(trip, built_in), model and as_in_training(model, trip)
        if seen and seen.vehicle_type != trip.vehicle_type:
            return known, self.reference.annotate(seen, built_in)
        return known, None

    def of_trip(self, trip: Trip) -> dict[str, str | None]:
        """The columns of a trip that has been through here."""
        from drivestyle.roads.maps import class_shares

        shares = (f"{name} {s:.0%}" for name, s in class_shares(trip).items() if s >= 0.005)
        return {"road_classes": "; ".join(shares) or None}

    def of_event(self, event: Event, trip: Trip) -> dict[str, str | int | None]:
        """The class of road on which an event began, and the hard place that it was in."""
        from drivestyle.roads.maps.tags import CLASSES

        def first(signal: str) -> int | None:
            start, end = (round(at * trip.rate_hz) for at in (event.start_s, event.end_s))
            values = trip.signals.get(signal, np.empty(0))[start : end + 1]
            return next(map(int, values[np.isfinite(values)]), None)

        rank = first("road_class")
        return {
            "road_class": None if rank is None else CLASSES[rank],
            "hard_place": first(f"{event.kind}_place"),
        }


def open_roads(map: File | None, reference: ReferenceInput | None) -> Roads | None:
    """The files of ``--map`` and ``--reference``. None if neither is given."""
    if map is None and reference is None:
        return None
    from drivestyle.roads.maps import RoadMap
    from drivestyle.roads.reference import FleetReference, load_reference

    name = None
    if not (reference is None or isinstance(reference, FleetReference)):
        name, reference = Place(reference).name, load_reference(reference)
    return Roads(None if map is None else RoadMap.open(map), reference, name)
