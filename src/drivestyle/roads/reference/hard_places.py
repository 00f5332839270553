"""The places where many drivers brake or corner hard, each once however many cells it covers."""

from typing import Any

import numpy as np
import polars as pl

from drivestyle.roads.grid import moves_m
from drivestyle.roads.reference.observing import HARD_KINDS
from drivestyle.roads.reference.places import DIRECTIONS, PLACE_M

COLUMNS: dict[str, Any] = {
    "hard_place": pl.Int64,
    "kind": pl.String,
    "share_of_passes": pl.Float64,
    "passes": pl.Int64,
    "drivers": pl.Int64,
    "latitude": pl.Float64,
    "longitude": pl.Float64,
    "direction": pl.String,
    "rows": pl.List(pl.Int64),
}
LOCATING = ("latitude", "longitude", "direction")


def hard_places(places: pl.DataFrame) -> pl.DataFrame:
    """Numbered from the hardest. Each takes in the ``rows`` of ``places`` beside its own.

    The opposite carriageway stays a place of its own.
    """
    found = []
    for kind in HARD_KINDS:
        cells = (
            places.with_row_index("row")
            .drop_nulls(kind)
            .sort(kind, "passes", descending=True, maintain_order=True)
        )
        position = cells["longitude"].to_numpy() + 1j * cells["latitude"].to_numpy()
        direction, rows = cells["place"].to_numpy() % len(DIRECTIONS), cells["row"].to_numpy()
        free = np.arange(len(cells))
        while len(free):
            near = np.abs(moves_m(position[free[:1]], position[free])) <= PLACE_M
            near &= np.abs(direction[free] - direction[free[0]]) != len(DIRECTIONS) // 2
            figures = cells.select(kind, "passes", "drivers", "latitude", "longitude").row(free[0])
            found.append(
                (0, kind, *figures, DIRECTIONS[direction[free[0]]], rows[free[near]].tolist())
            )
            free = free[~near]
    table = pl.DataFrame(found, COLUMNS, orient="row")
    table = table.sort("share_of_passes", "passes", descending=True, maintain_order=True)
    return table.with_columns(hard_place=pl.int_range(1, len(table) + 1))
