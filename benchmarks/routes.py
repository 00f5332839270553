"""Drives simulated over an OpenStreetMap extract, with the true limit at every second.

The map is read here on its own, with none of the product's code, so that the two can disagree.
"""

import re

import numpy as np
import osmium
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

METRES_PER_DEGREE = 111_195
UNTAGGED_KMH = {
    "motorway": 120,
    "trunk": 100,
    "primary": 70,
    "secondary": 60,
    "tertiary": 55,
    "motorway_link": 80,
    "trunk_link": 70,
    "primary_link": 50,
    "secondary_link": 50,
    "tertiary_link": 45,
    "unclassified": 50,
    "residential": 40,
    "service": 20,
}
"""How fast the driver goes where the map has no limit."""
ACCELERATION_MPS2, BRAKING_MPS2, LATERAL_MPS2 = 1.2, 1.5, 2.0
STEP_M = 2.0


def _tagged_kmh(tags, direction):
    text = tags.get(f"maxspeed:{direction}", tags.get("maxspeed", ""))
    numbers = [float(number) for number in re.findall(r"\d+", text)]
    return max(numbers, default=np.nan) * (1.609344 if "mph" in text else 1)


class Roads:
    """Every segment of a map's roads, once for each direction in which it may be driven."""

    def __init__(self, path):
        places, self.segments = {}, {}
        for way in osmium.FileProcessor(path).with_locations():
            if not way.is_way() or (kind := way.tags.get("highway")) not in UNTAGGED_KMH:
                continue
            ring = way.tags.get("junction") == "roundabout"
            oneway = way.tags.get("oneway", "yes" if ring or kind == "motorway" else "no")
            nodes = [
                places.setdefault(node.ref, (len(places), complex(node.lon, node.lat)))[0]
                for node in way.nodes
                if node.location.valid()
            ]
            for direction, order in ("forward", nodes), ("backward", nodes[::-1]):
                if oneway not in (("-1",) if direction == "forward" else ("yes", "1")):
                    limit = _tagged_kmh(way.tags, direction)
                    kmh = limit if limit > 0 else UNTAGGED_KMH[kind]
                    self.segments |= dict.fromkeys(zip(order, order[1:]), (limit, kmh))  # noqa: B905, RUF007
        degrees = np.array([place for _, place in places.values()])
        self.east_m = METRES_PER_DEGREE * np.cos(np.radians(degrees.imag.mean()))
        self.metres = degrees.real * self.east_m + 1j * degrees.imag * METRES_PER_DEGREE
        self.ends = np.array(list(self.segments)).T
        self.limit_kmh, self.kmh = np.array(list(self.segments.values())).T

    def route(self, rng, min_km=3):
        """The quickest route between two roads with a limit, for a driver with whims."""
        length = np.abs(np.diff(self.metres[self.ends], axis=0))[0] + 0.01
        cost = length / self.kmh * rng.lognormal(0, 0.5, len(length))
        graph = sparse.csr_array((cost, tuple(self.ends)), shape=(len(self.metres),) * 2)
        while True:
            start, end = rng.choice(self.ends[0][self.limit_kmh > 0], 2)
            before = dijkstra(graph, indices=start, return_predecessors=True)[1]
            nodes = [end]
            while before[nodes[-1]] >= 0:
                nodes.append(before[nodes[-1]])
            if np.abs(np.diff(self.metres[nodes])).sum() > min_km * 1000:
                return nodes[::-1]

    def drive(self, nodes, rng, noise_m=5.0, drift_s=0.0, over_kmh=0.0):
        """A row a second, by a driver who holds each limit plus ``over_kmh`` from sign to sign.

        The noise on each axis is white, or wanders with a time constant of ``drift_s``.
        """
        node_m = np.append(0, np.abs(np.diff(self.metres[nodes])).cumsum())
        at_m = np.arange(0, node_m[-1], STEP_M)
        each = [self.segments[pair] for pair in zip(nodes, nodes[1:])]  # noqa: B905, RUF007
        limit, kmh = np.array(each)[np.searchsorted(node_m, at_m, "right") - 1].T
        ahead, here, back = (np.interp(at_m + m, node_m, self.metres[nodes]) for m in (15, 0, -15))
        bend = np.abs(np.angle((ahead - here) * (here - back).conj())) / 15 + 1e-9
        squared = np.minimum(((kmh + over_kmh) / 3.6) ** 2, LATERAL_MPS2 / bend)
        squared[[0, -1]] = 1
        gain, loss = 2 * ACCELERATION_MPS2 * at_m, 2 * BRAKING_MPS2 * at_m
        squared = np.minimum.accumulate(squared - gain) + gain
        speed = np.sqrt(np.minimum.accumulate((squared + loss)[::-1])[::-1] - loss)
        clock = np.append(0, (2 * STEP_M / (speed[1:] + speed[:-1])).cumsum())
        time_s = np.arange(0, clock[-1])
        noise = rng.normal(0, noise_m, (len(time_s), 2)) @ [1, 1j]
        kept = np.exp(-1 / drift_s) if drift_s else 0
        for second in range(1, len(noise)):
            noise[second] = kept * noise[second - 1] + np.sqrt(1 - kept**2) * noise[second]
        seen = np.interp(time_s, clock, here) + noise
        return pl.DataFrame(
            {
                "time_s": time_s,
                "latitude": seen.imag / METRES_PER_DEGREE,
                "longitude": seen.real / self.east_m,
                "speed_kmh": (np.interp(time_s, clock, speed) * 3.6).round(1),
                "truth": limit[np.searchsorted(clock, time_s, "right") - 1],
            }
        )

    def drives(self, km, seed=0, **manner):
        """Drives that add up to a distance."""
        rng, found = np.random.default_rng(seed), []
        while km > 0:
            found.append(self.drive(self.route(rng), rng, **manner))
            km -= found[-1]["speed_kmh"].sum() / 3600
        return found
