"""What is known of the roads beyond a trip's own log: a map, and the fleet's own reference."""

import os
from dataclasses import dataclass

from drivestyle.errors import UsageError
from drivestyle.trip import Trip

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Roads:
    """Called with a trip, it adds what it knows as signals. Scores and features read those."""

    def __call__(self, trip: Trip) -> Trip:
        return trip


def open_roads(map: File | None, reference: File | None) -> Roads | None:
    """The files of ``--map`` and ``--reference``. None if neither is given."""
    if map is None and reference is None:
        return None
    raise UsageError("--map and --reference are not available yet.")
