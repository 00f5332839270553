"""Ordinary driving: where any value of a measure ranks at any speed."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from drivestyle.features.measures import Observations
from drivestyle.trip import KMH, Floats, Indices

SPEEDS_KMH = (10, 25, 40, 55, 70, 85, 100, 120, 150)
LEVELS = {
    "acceleration": np.geomspace(0.15, 4, 21),
    "braking": np.geomspace(0.15, 6, 21),
    "pedal": np.linspace(0, 1, 21),
    "bends": np.geomspace(0.5, 8, 21),
    # Rounding to whole mph alone gives a spread of 0.06, so all below it tie.
    "unsteadiness": np.append(0.06, np.geomspace(0.15, 2.5, 14)),
}
MIN_BAND_SHARE = 0.005


@dataclass(frozen=True)
class Scale:
    """One measure's rank, from 0 to 1, at each speed (rows) and level (columns)."""

    speeds_mps: Floats
    levels: Floats
    ranks: Floats

    @classmethod
    def fit(cls, observations: Sequence[tuple[Observations, float]], levels: Floats) -> "Scale":
        """Rank weighted observations. Their mean rank is 0.5 at every speed, by construction."""
        speeds = np.array(SPEEDS_KMH) * KMH
        mass = np.zeros(len(speeds) * len(levels))
        for seen, share in observations:
            for cell, part in _corners(seen, speeds, levels):
                mass += np.bincount(cell, part * seen.weight * share, len(mass))
        table = mass.reshape(len(speeds), len(levels))
        enough = table.sum(axis=1) > MIN_BAND_SHARE * mass.sum()
        table = table[enough] / table[enough].sum(axis=1, keepdims=True)
        return cls(speeds[enough], levels, np.cumsum(table, axis=1) - table / 2)

    def rank(self, seen: Observations) -> Floats:
        """The share of ordinary driving at the same speed that lies below each value."""
        row, column = _places(seen, self.speeds_mps, self.levels)
        low, left = row.astype(np.intp), column.astype(np.intp)
        cell, across = low * len(self.levels) + left, column - left

        def along(cell: Indices) -> Floats:
            # A cell beyond the table's edge has no weight, so any will do.
            first, second = (self.ranks.take(at, mode="clip") for at in (cell, cell + 1))
            return first + (second - first) * across

        slower = along(cell)
        return slower + (along(cell + len(self.levels)) - slower) * (row - low)

    def level(self, rank: float, speed_mps: Floats) -> Floats:
        """The value that has a given rank at each speed."""
        by_band = [np.interp(rank, band, self.levels) for band in self.ranks]
        return np.interp(speed_mps, self.speeds_mps, by_band)


Reference = Mapping[str, Scale]


def _places(seen: Observations, speeds: Floats, levels: Floats) -> tuple[Floats, Floats]:
    """Each observation's row and column in the table, with their fractions."""
    row = np.interp(seen.speed_mps, speeds, np.arange(len(speeds)))
    return row, np.interp(seen.value, levels, np.arange(len(levels)))


def _corners(
    seen: Observations, speeds: Floats, levels: Floats
) -> Iterator[tuple[Indices, Floats]]:
    """The four cells of the table around each observation, with their bilinear weights."""
    row, column = _places(seen, speeds, levels)
    for rows, down in _sides(row, len(speeds)):
        for columns, across in _sides(column, len(levels)):
            yield rows * len(levels) + columns, down * across


def _sides(place: Floats, count: int) -> list[tuple[Indices, Floats]]:
    low = place.astype(np.intp)
    return [(low, 1 - (place - low)), (np.minimum(low + 1, count - 1), place - low)]


def fit_reference(
    sources: Sequence[Sequence[Mapping[str, Observations]]], levels: Mapping[str, Floats] = LEVELS
) -> Reference:
    """Build a reference from the measures of trips, giving each source of trips equal weight."""
    shares = [1 / sum(len(trip["unsteadiness"].window) for trip in trips) for trips in sources]
    weighted = [
        (trip, share) for trips, share in zip(sources, shares, strict=True) for trip in trips
    ]
    return {
        name: Scale.fit([(trip[name], share) for trip, share in weighted if name in trip], own)
        for name, own in levels.items()
    }


def reference_as_data(reference: Reference) -> dict[str, Any]:
    """A reference as plain lists, for JSON."""
    return {
        name: {field: values.round(4).tolist() for field, values in vars(scale).items()}
        for name, scale in reference.items()
    }


def reference_from_data(data: Mapping[str, Any]) -> Reference:
    """The inverse of :func:`reference_as_data`."""
    return {
        name: Scale(**{field: np.array(values, dtype=float) for field, values in scale.items()})
        for name, scale in data.items()
    }


@cache
def builtin_reference() -> Reference:
    """The reference that ships with the package, made by ``scripts/build_reference.py``."""
    text = files(__package__).joinpath("reference.json").read_text(encoding="utf-8")
    return reference_from_data(json.loads(text)["scales"])
