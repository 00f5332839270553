"""Tiny maps and drives over them. Places are complex metres east and north of one point."""

import numpy as np
import osmium
import polars as pl

NORTH, EAST = 52.0, 5.0
EAST_M = 111_195 * np.cos(np.radians(NORTH))


def write_map(path, *ways, missing=()):
    """Each way is its points and its tags. Ways meet where they share a point."""
    ids = {point: at + 1 for at, point in enumerate(dict.fromkeys(p for w, _ in ways for p in w))}
    with osmium.SimpleWriter(str(path)) as writer:
        for point, number in ids.items():
            if point not in missing:
                location = (EAST + point.real / EAST_M, NORTH + point.imag / 111_195)
                writer.add_node(osmium.osm.mutable.Node(id=number, location=location))
        for at, (points, tags) in enumerate(ways):
            nodes = [ids[point] for point in points]
            writer.add_way(osmium.osm.mutable.Way(id=at + 1, nodes=nodes, tags=tags))
    return path


def road(points, limit=None, highway="primary", **tags):
    tags = {key.replace("_", ":"): value for key, value in tags.items()}
    return points, {"highway": highway, **({"maxspeed": limit} if limit else {}), **tags}


def drive(points, kmh, step_s=1, noise_m=2.0, first_s=0):
    """``kmh`` is one speed, or pairs of a distance and the speed there."""
    point_m = np.append(0, np.abs(np.diff(points)).cumsum())
    at_m = np.arange(0, point_m[-1])
    speed = np.interp(at_m, *np.transpose([(0, kmh)] if np.isscalar(kmh) else kmh))
    clock = (3.6 / speed).cumsum()
    time_s = np.arange(first_s, clock[-1], step_s)
    noise = np.random.default_rng(0).normal(0, noise_m, (len(time_s), 2)) @ [1, 1j]
    seen = np.interp(np.interp(time_s, clock, at_m), point_m, points) + noise
    return pl.DataFrame(
        {
            "time_s": time_s,
            "speed_kmh": np.interp(time_s, clock, speed) + 0.3 * np.sin(time_s),
            "latitude": NORTH + seen.imag / 111_195,
            "longitude": EAST + seen.real / EAST_M,
        }
    )
