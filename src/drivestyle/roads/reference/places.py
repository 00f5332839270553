"""A place is a cell of a fixed grid, passed in one of four directions."""

import numpy as np

from drivestyle.features.windows import RATE_HZ, sampled
from drivestyle.filters import bridged, reduce_runs
from drivestyle.roads.grid import Keys, Points, cell_centres, cell_keys, moves_m
from drivestyle.trip import Flags, Floats, Indices, Trip

# The keys are part of the file format.
PLACE_M = 150.0
DIRECTIONS = ("east", "north", "west", "south")
NOWHERE = -1
PACE_REACH_M = 200.0
HEADING_M = 30.0
"""The direction is that from so far behind to so far ahead, which a stop does not disturb."""


def odometer_m(trip: Trip) -> Floats:
    """The distance driven, at 2 Hz."""
    return np.nan_to_num(bridged(sampled(trip.speed_mps, trip))).cumsum() / RATE_HZ


def positions(trip: Trip) -> Points:
    """Longitude and latitude at 2 Hz, of a trip that has them."""
    east, north = (sampled(trip.signals[name], trip) for name in ("longitude_deg", "latitude_deg"))
    return np.asarray(east + 1j * north, complex)


def place_keys(position: Points, odometer: Floats) -> Keys:
    """The place of each sample, or ``NOWHERE``."""
    keys, known = np.full(len(position), NOWHERE), np.isfinite(position)
    if known.any():
        position, odometer = position[known], odometer[known]
        back, ahead = (np.interp(odometer + m, odometer, position) for m in (-HEADING_M, HEADING_M))
        move = moves_m(back, ahead)
        direction = np.rint(np.angle(move) / (np.pi / 2)).astype(int) % len(DIRECTIONS)
        own = cell_keys(position, PLACE_M) * len(DIRECTIONS) + direction
        keys[known] = np.where(np.abs(move) > HEADING_M / 2, own, NOWHERE)
    return keys


def passages(keys: Keys) -> tuple[Indices, Indices]:
    """The start and the stop of each stay in one place."""
    starts = np.flatnonzero(np.diff(keys, prepend=NOWHERE - 1))
    return starts, np.append(starts[1:], len(keys))


def paces_mps(speed: Floats, odometer: Floats, starts: Indices, stops: Indices) -> Floats:
    """Each passage's top speed within ``PACE_REACH_M``, which a red light does not lower."""
    back = np.searchsorted(odometer, odometer[starts] - PACE_REACH_M)
    ahead = np.searchsorted(odometer, odometer[stops - 1] + PACE_REACH_M)
    return reduce_runs(np.fmax, speed, back, ahead)


def centres(keys: Keys) -> tuple[Points, Flags]:
    """The middle of each place in degrees, and whether it is passed to the east or the west."""
    cell, direction = np.divmod(keys, len(DIRECTIONS))
    return cell_centres(cell, PLACE_M), direction % 2 == 0
