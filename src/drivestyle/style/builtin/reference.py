"""Ordinary driving: the mean of each measure at each speed, and what coarse logs lose of it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from drivestyle.trip import KMH, Floats

SPEEDS_MPS = np.array([10, 25, 40, 55, 70, 90, 115]) * KMH
STEPS_S = np.array([1, 2, 3, 4, 5, 7, 10, 15, 22])


@dataclass(frozen=True)
class Ordinary:
    """The driving that a kind of vehicle is compared with.

    Values between ``SPEEDS_MPS`` and between ``STEPS_S`` are interpolated, and held beyond them.

    Attributes
    ----------
    means : mapping of ndarray of shape (n_speeds,)
        The mean of each measure.
    gains : mapping of ndarray of shape (n_steps, n_speeds)
        What a measure loses between a coarse log's readings, for each unit of the roughness
        that the readings still show.
    """

    means: Mapping[str, Floats]
    gains: Mapping[str, Floats]

    def as_data(self) -> dict[str, Any]:
        """Plain lists, for JSON."""
        return {
            part: {name: values.round(4).tolist() for name, values in tables.items()}
            for part, tables in vars(self).items()
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Ordinary":
        """The inverse of :meth:`as_data`."""
        return cls(**{part: {k: np.array(v) for k, v in own.items()} for part, own in data.items()})


Reference = Mapping[str, Ordinary]
"""By type of vehicle. A type that has none of its own is compared with ``"car"``."""


@cache
def shipped_reference() -> Reference:
    """The reference that ships with the package, made by ``scripts/build_reference.py``."""
    text = files(__package__).joinpath("ordinary.json").read_text(encoding="utf-8")
    return {kind: Ordinary.from_data(data) for kind, data in json.loads(text)["types"].items()}
