"""The limit at each sample of a matched trip, given so that no doubt makes a speeder.

Wherever the vehicle is above the limit of its matched road, that limit must be the only one that
could apply. It is not if a road that may be faster runs alongside, or begins within the log's step.
"""

import numpy as np

from drivestyle.filters import reduce_runs
from drivestyle.roads.grid import cells_around, distinct, moves_m
from drivestyle.roads.maps.matching import UNMATCHED, Match
from drivestyle.roads.maps.network import CELL_M, Network
from drivestyle.roads.maps.tags import CLASSES
from drivestyle.trip import KMH, Flags, Floats, Indices, Trip

ALONGSIDE_M = 40.0
MAX_ANGLE_DEG = 30.0
TOWN_KMH, HIGHWAY_KMH = 48.0, 80.0
"""An untagged minor road is no faster than the first, and no lesser road than the second."""
MINOR_CLASS, STREET_CLASS = CLASSES.index("unclassified"), CLASSES.index("residential")
IS_LINK = np.array([name.endswith("_link") for name in CLASSES])
SLOW_CLASS = CLASSES.index("living_street")
"""From this class down, a road is faster than no other."""
MAX_OVER_IN_STREET_KMH = 50.0
"""Further above a street's limit, the vehicle is likelier on a road that the map lacks."""
DOUBT_STEPS = 1.5
"""A speed between two readings, each the mean over a step, depends on so many steps each way."""
READING_ERROR_KMH = 2.0
"""So little above a limit accuses nobody."""
PROBES_AT_ONCE = 5000


def limits_mps(trip: Trip, match: Match, network: Network, vehicle: int) -> Floats:
    """NaN where there is no match, no limit, or doubt. Beyond every limit in doubt, the highest."""
    matched, kmh = match.edge != UNMATCHED, trip.speed_mps / KMH
    limit = np.where(matched, network.limit_of(match.edge, vehicle), np.nan)
    over = np.flatnonzero(kmh > limit + READING_ERROR_KMH)
    if not len(over):
        return limit * KMH
    rank = network.class_of(match.edge)
    highest = np.where(
        np.isfinite(limit), limit, np.where(matched & (rank >= SLOW_CLASS), 0, np.inf)
    )
    probes = over[np.diff(over // trip.rate_hz, prepend=-1) > 0]
    for some in np.array_split(probes, len(probes) // PROBES_AT_ONCE + 1):
        highest[some] = np.maximum(highest[some], _alongside(match, some, network, vehicle))

    step_s = np.fmax(match.step_s[over], np.nan_to_num(trip.logged_step_s[over], posinf=0))
    reach = np.ceil(DOUBT_STEPS * np.maximum(step_s, 1) * trip.rate_hz).astype(np.intp)
    starts, stops = np.maximum(over - reach, 0), np.minimum(over + reach + 1, len(limit))
    ceiling = reduce_runs(np.maximum, highest, starts, stops)
    astray = (rank[over] >= STREET_CLASS) & (kmh[over] > ceiling + MAX_OVER_IN_STREET_KMH)
    if astray.any():
        highest[over[astray]] = np.inf
        ceiling = reduce_runs(np.maximum, highest, starts, stops)
    limit[over] = np.where(kmh[over] > ceiling, ceiling, np.nan)
    return limit * KMH


def _alongside(match: Match, samples: Indices, network: Network, vehicle: int) -> Floats:
    """For each sample, the highest limit that a road beside it and in its direction may have."""
    keys = cells_around(match.position[samples], CELL_M, 1)
    cell, sections = network.sections_in(keys.ravel())
    # A section runs through several of the cells around a sample.
    pairs = distinct(cell // keys.shape[1] * len(network.first) + sections)
    probe, sections = np.divmod(pairs, len(network.first))
    at, rivals = network.edges_of(sections)
    probe = probe[at]
    own = match.edge[samples][probe]
    own_kmh, kmh = network.limit_of(own, vehicle), network.limit_of(rivals, vehicle)
    lesser = _no_faster(network.class_of(rivals), network.class_of(own), own_kmh)
    lesser &= ~network.is_signed(rivals)
    kmh = np.where(np.isfinite(kmh), kmh, np.where(lesser, 0, np.inf))
    faster = kmh > own_kmh
    probe, kmh = probe[faster], kmh[faster]

    rival, shape = network.shapes(rivals[faster])
    sample = samples[probe[rival]]
    # Turned so that the vehicle is at 0 and heads along the real axis.
    seen = moves_m(match.position[sample], shape) * match.heading[sample].conj()
    back, ahead = seen[:-1], seen[1:]
    abreast = np.flatnonzero((rival[1:] == rival[:-1]) & (back.real <= 0) & (ahead.real > 0))
    back, move = back[abreast], (ahead - back)[abreast]
    aside_m = back.imag - back.real * move.imag / move.real
    beside = (np.abs(aside_m) <= ALONGSIDE_M) & (np.abs(np.angle(move, deg=True)) <= MAX_ANGLE_DEG)
    found, threats = np.zeros(len(samples)), rival[abreast[beside]]
    np.maximum.at(found, probe[threats], kmh[threats])
    return found


def _no_faster(rank: Indices, own_rank: Indices, own_kmh: Floats) -> Flags:
    """Whether its class alone shows that an untagged road is no faster than the matched one.

    A slip road has the class of the greater road that it joins, and is often the slowest of them.
    """
    minor = (rank >= MINOR_CLASS) & (own_kmh >= TOWN_KMH)
    beside_main = ~IS_LINK[own_rank] & (own_kmh >= np.where(IS_LINK[rank], TOWN_KMH, HIGHWAY_KMH))
    return (rank >= SLOW_CLASS) | ((rank > own_rank) & (minor | beside_main))
