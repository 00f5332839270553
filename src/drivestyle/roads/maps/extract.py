"""An OpenStreetMap extract to a network."""

from array import array
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium

from drivestyle.errors import InputError
from drivestyle.filters import expanded
from drivestyle.roads.grid import along, cell_keys
from drivestyle.roads.maps.network import CELL_M, Network, in_degrees
from drivestyle.roads.maps.tags import (
    CLASSES,
    DIRECTIONS,
    KEY_STARTS,
    VEHICLE_KEYS,
    directions,
    is_signed,
    limit_kmh,
)
from drivestyle.trip import Indices

MAX_ROAD_POINTS = 50_000_000
"""Preparing takes about 70 bytes for each."""
MAX_SECTION_POINTS = 16
MAX_SEGMENT_DEGREES = 1.0
"""A longer jump is a fault of the map, or crosses 180°."""
SECTIONS_AT_ONCE = 20_000


class _Ways(NamedTuple):
    """The nodes of all roads end to end. ``line`` numbers the unbroken runs of each way."""

    nodes: np.ndarray
    points: np.ndarray
    line: Indices
    kind: Indices
    tags: list[dict[str, str]]
    mph_signs: bool


def read_network(path: Path, file_format: str) -> Network:
    """Raises ``InputError`` if the file is no extract, or holds no roads or too many."""
    try:
        ways = _read_ways(osmium.io.File(str(path), file_format))
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(
            f"is not an OpenStreetMap extract, or is cut short ({error}). Download it again"
        ) from error
    first, last = _sections(ways)
    if not len(first):
        raise InputError("holds no roads with their positions. Download it again")
    limits = [
        [
            [limit_kmh(tags, way, vehicle, mph_signs=ways.mph_signs) for vehicle in VEHICLE_KEYS]
            for way in DIRECTIONS
        ]
        for tags in ways.tags
    ]
    return Network(
        ways.points,
        first,
        last,
        np.column_stack([ways.nodes[first], ways.nodes[last]]),
        ways.kind[first],
        np.array([CLASSES.index(tags["highway"]) for tags in ways.tags]),
        np.array([directions(tags) for tags in ways.tags]),
        np.array(limits),
        np.array([is_signed(tags) for tags in ways.tags]),
        *_index(ways.points, first, last),
    )


def _read_ways(file: osmium.io.File) -> _Ways:
    roads = (
        osmium.FileProcessor(file, osmium.osm.NODE | osmium.osm.WAY)
        .with_locations()
        .with_filter(osmium.filter.EntityFilter(osmium.osm.WAY))
        .with_filter(osmium.filter.TagFilter(*(("highway", name) for name in CLASSES)))
    )
    nodes, points, sizes, kinds = array("q"), array("i"), array("i"), array("i")
    known: dict[tuple[tuple[str, str], ...], int] = {}
    for way in roads:
        assert isinstance(way, osmium.osm.Way)
        tags = tuple((key, value) for key, value in way.tags if key.startswith(KEY_STARTS))
        kinds.append(known.setdefault(tags, len(known)))
        sizes.append(len(way.nodes))
        if len(nodes) + sizes[-1] > MAX_ROAD_POINTS:
            raise InputError(
                f"has over {MAX_ROAD_POINTS:,} points on its roads, too many to prepare. "
                "Cut out your region with `osmium extract`"
            )
        for node in way.nodes:
            nodes.append(node.ref)
            points.extend((node.x, node.y))
    owner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    located = np.frombuffer(points, np.int32).reshape(-1, 2)
    # A way that leaves the extract has nodes whose location is the largest number.
    valid = located[:, 1] != np.iinfo(np.int32).max
    leaps = np.abs(np.diff(located[:, 0] / 1e7)) > MAX_SEGMENT_DEGREES
    leaps |= np.abs(np.diff(located[:, 1] / 1e7)) > MAX_SEGMENT_DEGREES
    begins = np.append(True, (np.diff(owner) > 0) | leaps)[: len(owner)]
    each, signs = list(map(dict, known)), Counter[bool]()
    for kind, count in Counter(kinds).items():
        if (limit := each[kind].get("maxspeed", ""))[:1].isdigit():
            signs["mph" in limit] += count
    return _Ways(
        np.frombuffer(nodes, np.int64)[valid],
        located[valid],
        np.cumsum(begins, dtype=np.int32)[valid],
        np.frombuffer(kinds, np.int32)[owner[valid]],
        each,
        signs[True] > signs[False],
    )


def _sections(ways: _Ways) -> tuple[Indices, Indices]:
    """Cut the ways where they meet. Loops and long ones are cut as well."""
    ordered = np.sort(ways.nodes)
    cut = np.isin(ways.nodes, ordered[1:][ordered[1:] == ordered[:-1]])
    cut |= (np.diff(ways.line, prepend=-1) > 0) | (np.diff(ways.line, append=-1) != 0)
    cut[::MAX_SECTION_POINTS] = True
    ends = np.flatnonzero(cut)
    loops = ways.nodes[ends[1:]] == ways.nodes[ends[:-1]]
    cut[(ends[1:] + ends[:-1])[loops] // 2] = True
    ends = np.flatnonzero(cut)
    first, last = ends[:-1], ends[1:]
    real = (ways.line[first] == ways.line[last]) & (ways.nodes[first] != ways.nodes[last])
    return first[real], last[real]


def _index(points: np.ndarray, first: Indices, last: Indices) -> tuple[np.ndarray, np.ndarray]:
    keys, sections = [], []
    for start in range(0, len(first), SECTIONS_AT_ONCE):
        some = slice(start, start + SECTIONS_AT_ONCE)
        section, place = expanded(last[some] - first[some])
        at = first[some][section] + place
        segment, spots = along(in_degrees(points[at]), in_degrees(points[at + 1]), CELL_M / 3)
        key, section = cell_keys(spots, CELL_M), section[segment]
        new = (np.diff(key, prepend=-1) != 0) | (np.diff(section, prepend=-1) != 0)
        keys.append(key[new])
        sections.append((section[new] + start).astype(np.int32))
    order = np.argsort(joined := np.concatenate(keys), kind="stable")
    return joined[order], np.concatenate(sections)[order]
