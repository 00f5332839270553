"""The places where many drivers brake or corner hard, each once however many cells it covers."""

from typing import Any

import polars as pl

from drivestyle.roads.grid import cells_around
from drivestyle.roads.reference.observing import HARD_KINDS
from drivestyle.roads.reference.places import DIRECTIONS, PLACE_M, centres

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


def hard_places(places: pl.DataFrame) -> pl.DataFrame:
    """Numbered from the hardest. Each takes in the ``rows`` of ``places`` beside its own.

    The opposite carriageway stays a place of its own.
    """
    found, count = [], len(DIRECTIONS)
    for kind in HARD_KINDS:
        cells = places.with_row_index("row").drop_nulls(kind)
        cells = cells.sort(kind, "passes", descending=True, maintain_order=True)
        free = dict(cells.select("place", "row").iter_rows())
        around = cells_around(centres(cells["place"].to_numpy())[0], PLACE_M, 1)
        table = cells.select("place", kind, "passes", "drivers", "latitude", "longitude")
        for (key, *figures), near in zip(table.iter_rows(), around, strict=True):
            if key in free:
                keys = [
                    c * count + (key + turn) % count for c in near.tolist() for turn in (-1, 0, 1)
                ]
                rows = [free.pop(each) for each in keys if each in free]
                found.append((0, kind, *figures, DIRECTIONS[key % count], rows))
    table = pl.DataFrame(found, COLUMNS, orient="row")
    table = table.sort("share_of_passes", "passes", descending=True, maintain_order=True)
    return table.with_columns(hard_place=pl.int_range(1, len(table) + 1))
