"""The matching engine, FastMM (Yang and Gidófalvi's hidden Markov model), behind one call."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import fastmm

SEARCH_RADIUS_M = 40.0
GPS_ERROR_M = 10.0
MAX_CANDIDATES = 10
MAX_REVERSE_M = 15.0
"""Noise may put a fix so far behind the one before it, with no U-turn."""
_ONE_AT_A_TIME = threading.Lock()
_LOG_LINE = re.compile(rb"\[[\d :.-]{23}\] \[.+?\] \[\w+\.\w+:\d+\] .*\n")

Shape = list[tuple[float, float]]
Edge = tuple[int, int, int, Shape]
"""Its id, the nodes that it leads from and to, and its points in metres."""
_FAR_AWAY: Edge = (1 << 62, 1 << 62, (1 << 62) + 1, [(1e7, 0), (1e7, 1)])
"""The engine refuses an empty table of routes, which long roads with no junction would give."""


class Run(NamedTuple):
    """Consecutive fixes from ``first_fix`` on, and the path of edges that joins them.

    Each fix lies ``offsets_m`` along the edge that has the place ``places`` in the path.
    """

    first_fix: int
    path: list[int]
    places: list[int]
    offsets_m: list[float]


def match(edges: list[Edge], fixes: Shape, max_route_m: float) -> list[Run]:
    """The likeliest path through the edges, broken where no road is near or none connects."""
    with _ONE_AT_A_TIME, _without_log(), TemporaryDirectory() as tables:
        network = fastmm.Network()
        for edge in (*edges, _FAR_AWAY):
            network.add_edge(*edge)
        network.finalize()
        matcher = fastmm.FastMapMatch(network, fastmm.SHORTEST, max_route_m, cache_dir=tables)
        trajectory = fastmm.Trajectory.from_xy_tuples(fixes)
        found = matcher.match(
            trajectory, MAX_CANDIDATES, SEARCH_RADIUS_M, GPS_ERROR_M, MAX_REVERSE_M
        )
    return [_run(hops) for part in found.subtrajectories if (hops := part.segments)]


def _run(hops: list[fastmm.MatchSegment]) -> Run:
    start = hops[0].p0
    run = Run(
        start.trajectory_index, [hops[0].edges[0].edge_id], [0], [start.offset_from_start_of_edge]
    )
    for hop in hops:
        for edge in hop.edges[1:]:
            run.path.append(edge.edge_id)
        run.places.append(len(run.path) - 1)
        run.offsets_m.append(hop.p1.offset_from_start_of_edge)
    return run


@contextmanager
def _without_log() -> Iterator[None]:
    """The engine logs to standard output, where ``watch`` writes JSON. It has no switch.

    What other threads print meanwhile is passed on afterwards.
    """
    with TemporaryFile() as held, os.fdopen(os.dup(1), "wb") as output:
        try:
            os.dup2(held.fileno(), 1)
            yield
        finally:
            os.dup2(output.fileno(), 1)
            held.seek(0)
            output.write(_LOG_LINE.sub(b"", held.read()))
