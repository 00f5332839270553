"""Where on the network a trip was at each sample.

The engine needs a table of all short routes, which for a whole map would not fit in memory. It is
given only the corridor along each leg of a trip.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from drivestyle.filters import bridged, runs, smooth
from drivestyle.roads.grid import Points, along, cells_around, distinct, moves_m
from drivestyle.roads.maps import engine
from drivestyle.roads.maps.network import CELL_M, Network
from drivestyle.trip import MAX_FINE_STEP_S, METRES_PER_DEGREE, Floats, Indices, Trip

SPACING_M = 30.0
"""Fixes that are closer together tell the engine nothing more."""
SMOOTHING_S = 0.8
MAX_STEP_S = 35.0
MAX_HOP_M = 1500.0
MAX_LEG_M = 50_000.0
FALSE_ORIGIN_M = 2 * MAX_LEG_M * (1 + 1j)
"""The engine finds the roads near a fix many times more slowly where coordinates are negative."""
CORRIDOR_SHARE = 0.4
"""The road may stray from the line between two fixes by this share of their distance."""
MAX_DETOUR = 2.0
MAX_OFF_ROAD_M = 25.0
LENGTH_TOLERANCE, LENGTH_TOLERANCE_M = 0.3, 25.0
"""How far the matched path between two fixes may differ from the distance that was driven."""
MIN_FIXES = 3
UNMATCHED = -1


class Match(NamedTuple):
    """For each sample of a trip: its edge or ``UNMATCHED``, and how it lies on that edge.

    ``position`` is in degrees, ``heading`` has length 1, and ``step_s`` is the time between the
    real fixes around the sample.
    """

    edge: Indices
    position: Points
    heading: Points
    step_s: Floats


class _Plane(NamedTuple):
    """Metres around a point, true enough for one leg. That point lies at ``FALSE_ORIGIN_M``."""

    origin: complex

    def metres(self, degrees: Points) -> Points:
        return moves_m(np.array(self.origin), degrees) + FALSE_ORIGIN_M

    def degrees(self, metres: Points) -> Points:
        metres = metres - FALSE_ORIGIN_M
        east = metres.real / np.cos(np.radians(self.origin.imag))
        return self.origin + (east + 1j * metres.imag) / METRES_PER_DEGREE


def match_trip(trip: Trip, network: Network) -> Match:
    """Match a trip that has positions. Where the match is in doubt, there is none."""
    count = len(trip.speed_mps)
    position = trip.signals["longitude_deg"] + 1j * trip.signals["latitude_deg"]
    fixes = np.flatnonzero((trip.signals["position_fix"] > 0) & np.isfinite(position))
    found = Match(np.full(count, UNMATCHED), position.copy(), position * 0, np.zeros(count))
    if len(fixes) < MIN_FIXES:
        return found
    speed = np.nan_to_num(bridged(trip.speed_mps))
    odometer = (np.cumsum(speed) - speed / 2) / trip.rate_hz
    step_s = np.diff(fixes) / trip.rate_hz
    # A receiver repeats its fix while the vehicle stands.
    step_s = np.where(
        np.diff(odometer[fixes]) < SPACING_M, np.minimum(step_s, MAX_FINE_STEP_S), step_s
    )
    found.step_s[fixes[0] : fixes[-1]] = np.repeat(step_s, np.diff(fixes))
    sigma = SMOOTHING_S * trip.rate_hz
    steadied = smooth(position.real, sigma) + 1j * smooth(position.imag, sigma)
    position = np.where(found.step_s <= MAX_FINE_STEP_S / 2, steadied, position)
    for leg in _legs(fixes, position, odometer, step_s):
        plane = _Plane(position[leg[len(leg) // 2]])
        spots = plane.metres(position[leg])
        if edges := _corridor(network, position[leg], plane):
            max_route_m = MAX_DETOUR * np.abs(np.diff(spots)).max() + SPACING_M
            for run in engine.match(edges, _pairs(spots), max_route_m):
                if len(run.places) >= MIN_FIXES:
                    own = slice(run.first_fix, run.first_fix + len(run.places))
                    _lay_out(found, run, leg[own], spots[own], odometer, network, plane, trip)
    return found


def _legs(fixes: Indices, position: Points, odometer: Floats, step_s: Floats) -> Iterator[Indices]:
    """The fixes to match, in stretches with no gap."""
    for start, stop in zip(*runs(step_s <= MAX_STEP_S), strict=True):
        some = fixes[start : stop + 1]
        kept = np.diff(odometer[some] // SPACING_M, prepend=-1) > 0
        kept[-1] = True
        some = some[kept]
        hop_m = np.abs(moves_m(position[some[:-1]], position[some[1:]]))
        for first, last in zip(*runs(hop_m <= MAX_HOP_M), strict=True):
            legs = hop_m[first:last].sum() // MAX_LEG_M + 1
            for hops in np.array_split(np.arange(first, last), legs):
                if len(hops) + 1 >= MIN_FIXES:
                    yield some[hops[0] : hops[-1] + 2]


def _corridor(network: Network, fixes: Points, plane: _Plane) -> list[engine.Edge]:
    hop_m = np.abs(moves_m(fixes[:-1], fixes[1:]))
    reaches = np.maximum(np.ceil(hop_m * CORRIDOR_SHARE / CELL_M), 1).astype(int)
    keys = []
    for reach in set(reaches.tolist()):
        _, spots = along(fixes[:-1][reaches == reach], fixes[1:][reaches == reach], CELL_M * reach)
        keys.append(cells_around(spots, CELL_M, reach).ravel())
    _, sections = network.sections_in(distinct(np.concatenate(keys)))
    _, edges = network.edges_of(distinct(sections))
    owner, shape = network.shapes(edges)
    points = _pairs(plane.metres(shape))
    bounds = np.searchsorted(owner, np.arange(len(edges) + 1)).tolist()
    nodes = (network.nodes[edges // 2, end].tolist() for end in (edges % 2, 1 - edges % 2))
    shapes = map(points.__getitem__, map(slice, bounds, bounds[1:]))
    return list(zip(edges.tolist(), *nodes, shapes, strict=True))


def _lay_out(
    found: Match,
    run: engine.Run,
    fixes: Indices,
    spots: Points,
    odometer: Floats,
    network: Network,
    plane: _Plane,
    trip: Trip,
) -> None:
    """Share the path between each two fixes among the samples, by the distance driven."""
    path = np.array(run.path)
    owner, shape = network.shapes(path)
    shape = plane.metres(shape)
    moves = np.diff(shape)
    point_m = np.append(0, np.abs(moves).cumsum())
    fix_m = point_m[np.searchsorted(owner, run.places)] + run.offsets_m
    near = np.abs(np.interp(fix_m, point_m, shape) - spots) <= MAX_OFF_ROAD_M
    driven, matched = np.diff(odometer[fixes]), np.diff(fix_m)
    # A speed from positions cuts every corner.
    longest = MAX_DETOUR if trip.speed_from_positions else 1 + LENGTH_TOLERANCE
    sure = near[1:] & near[:-1] & (matched <= longest * driven + LENGTH_TOLERANCE_M)
    sure &= matched >= (1 - LENGTH_TOLERANCE) * driven - LENGTH_TOLERANCE_M

    samples = np.arange(fixes[0], fixes[-1])[np.repeat(sure, np.diff(fixes))]
    sample_m = np.interp(odometer[samples], odometer[fixes], fix_m)
    segment = np.clip(np.searchsorted(point_m, sample_m) - 1, 0, len(moves) - 1)
    found.edge[samples] = path[owner[segment]]
    found.position[samples] = plane.degrees(np.interp(sample_m, point_m, shape))
    found.heading[samples] = (moves / (np.abs(moves) + 1e-9))[segment]


def _pairs(metres: Points) -> engine.Shape:
    return list(zip(metres.real.tolist(), metres.imag.tolist(), strict=True))
