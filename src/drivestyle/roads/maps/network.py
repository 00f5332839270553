"""The roads of a map as flat arrays, which every worker maps from the same files."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from drivestyle.filters import expanded
from drivestyle.roads.grid import Keys, Points
from drivestyle.trip import Indices

CELL_M = 60.0
UNITS_PER_DEGREE = 10_000_000


@dataclass(frozen=True)
class Network:
    """A *section* is a piece of a way between junctions. Section ``s`` is driven as the *edge*
    ``2 * s`` in the order of its points, and as ``2 * s + 1`` against it.

    Attributes
    ----------
    points : ndarray of shape (n_points, 2)
        Longitude and latitude, in ``UNITS_PER_DEGREE``.
    first, last : ndarray of shape (n_sections,)
        Each section's first and last point. Those between are its shape.
    nodes : ndarray of shape (n_sections, 2)
        The OpenStreetMap ids of those two points.
    kind : ndarray of shape (n_sections,)
        Its row in the next four. Sections with the same tags share one.
    classes : ndarray of shape (n_kinds,)
        A place in ``tags.CLASSES``.
    allowed : ndarray of shape (n_kinds, 2)
        Whether each direction may be driven.
    limits_kmh : ndarray of shape (n_kinds, 2, n_vehicles)
    signed : ndarray of shape (n_kinds,)
        Whether the tags speak of a limit, even if they leave it open.
    cell_keys, cell_sections : ndarray
        Each pair of a cell and a section that runs through it, in the order of the keys.
    """

    points: np.ndarray
    first: np.ndarray
    last: np.ndarray
    nodes: np.ndarray
    kind: np.ndarray
    classes: np.ndarray
    allowed: np.ndarray
    limits_kmh: np.ndarray
    signed: np.ndarray
    cell_keys: np.ndarray
    cell_sections: np.ndarray

    def save(self, folder: Path) -> None:
        """Write a file for each array."""
        for name, values in vars(self).items():
            np.save(folder / f"{name}.npy", values)

    @classmethod
    def load(cls, folder: Path) -> "Network":
        """Map the files into memory. Only the pages that a trip touches are read."""
        paths = (folder / f"{field.name}.npy" for field in fields(cls))
        return cls(*(np.asarray(np.load(path, mmap_mode="r")) for path in paths))

    def sections_in(self, keys: Keys) -> tuple[Indices, Indices]:
        """Each pair of a place in ``keys`` and a section in that cell."""
        starts = np.searchsorted(self.cell_keys, keys)
        at, place = expanded(np.searchsorted(self.cell_keys, keys, "right") - starts)
        return at, self.cell_sections[starts[at] + place].astype(np.intp)

    def edges_of(self, sections: Indices) -> tuple[Indices, Indices]:
        """Each pair of a place in ``sections`` and an edge on which it may be driven."""
        at, backward = np.nonzero(self.allowed[self.kind[sections]])
        return at, 2 * sections[at] + backward

    def shapes(self, edges: Indices) -> tuple[Indices, Points]:
        """The points of the edges as they are driven, each with its edge's place in ``edges``."""
        first, last = self.first[edges // 2], self.last[edges // 2]
        at, place = expanded(last - first + 1)
        points = np.where(edges[at] % 2, last[at] - place, first[at] + place)
        return at, in_degrees(self.points[points])

    def class_of(self, edges: Indices) -> Indices:
        """Each edge's place in ``tags.CLASSES``."""
        return self.classes[self.kind[edges // 2]]

    def is_signed(self, edges: Indices) -> np.ndarray:
        """Whether each edge's tags speak of a limit."""
        return self.signed[self.kind[edges // 2]]

    def limit_of(self, edges: Indices, vehicle: int) -> np.ndarray:
        """Each edge's limit in km/h for the vehicle with a place in ``tags.VEHICLE_KEYS``."""
        return self.limits_kmh[self.kind[edges // 2], edges % 2, vehicle]


def in_degrees(points: np.ndarray) -> Points:
    """Stored points as complex numbers."""
    return (points[:, 0] + 1j * points[:, 1]) / UNITS_PER_DEGREE
