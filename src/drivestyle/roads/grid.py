"""Square cells that cover the earth, each with a whole number as its key."""

import numpy as np
from numpy.typing import NDArray

from drivestyle.filters import expanded
from drivestyle.trip import METRES_PER_DEGREE, Indices

Points = NDArray[np.complex128]
"""East as the real part and north as the imaginary one, in degrees or in metres."""
Keys = NDArray[np.int64]
COLUMNS = 1 << 20
"""Enough for cells of 40 m or more around the equator."""


def cell_keys(degrees: Points, size_m: float) -> Keys:
    """Rows count from the south pole, and columns from 180° west along the middle of each row."""
    row = np.floor((degrees.imag + 90) * METRES_PER_DEGREE / size_m)
    column = np.floor((degrees.real + 180) % 360 * _east_m(row, size_m) / size_m)
    return (row * COLUMNS + column).astype(np.int64)


def cell_centres(keys: Keys, size_m: float) -> Points:
    """The middle of each cell, in degrees."""
    row, column = np.divmod(keys, COLUMNS)
    return (column + 0.5) * size_m / _east_m(row, size_m) - 180 + 1j * _latitude(row, size_m)


def cells_around(degrees: Points, size_m: float, reach: int) -> Keys:
    """For each point, a row with its cell and those up to ``reach`` cells away."""
    steps = np.arange(-reach, reach + 1)
    row = np.floor((degrees.imag + 90) * METRES_PER_DEGREE / size_m)[:, None] + steps
    column = np.floor(((degrees.real + 180) % 360)[:, None] * _east_m(row, size_m) / size_m)
    keys = (row * COLUMNS + column).astype(np.int64)
    return (keys[:, :, None] + steps).reshape(len(degrees), len(steps) ** 2)


def moves_m(start: Points, end: Points) -> Points:
    """The metres east and north from each point to another one nearby."""
    move = end - start
    east = (move.real - 360 * np.rint(move.real / 360)) * np.cos(np.radians(start.imag))
    return (east + 1j * move.imag) * METRES_PER_DEGREE


def distinct(keys: Keys) -> Keys:
    """As ``np.unique`` for keys that are not negative, which takes several times as long."""
    ordered = np.sort(keys)
    return ordered[np.diff(ordered, prepend=-1) != 0]


def along(start: Points, end: Points, spacing_m: float) -> tuple[Indices, Points]:
    """Points on each line, its ends among them, at most ``spacing_m`` apart; and whose they are."""
    parts = (np.abs(moves_m(start, end)) / spacing_m).astype(np.intp) + 1
    line, place = expanded(parts + 1)
    return line, start[line] + (end - start)[line] * (place / parts[line])


def _latitude(row: np.ndarray, size_m: float) -> np.ndarray:
    return (row + 0.5) * size_m / METRES_PER_DEGREE - 90


def _east_m(row: np.ndarray, size_m: float) -> np.ndarray:
    return METRES_PER_DEGREE * np.abs(np.cos(np.radians(_latitude(row, size_m))))
