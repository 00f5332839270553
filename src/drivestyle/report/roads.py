"""What the pages say of a map and a reference, and a drawing of the hard places."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.trip import METRES_PER_DEGREE, Flags

WIDTH, HEIGHT = 800, 560
MARGIN_M = 1000
MAX_DRAWN = 20


class ReferenceFacts(NamedTuple):
    """Which reference it is, and what it was built from."""

    name: str | None
    digest: str
    hours: float
    drivers: int
    types: list[str]
    places: int


class PlacesDrawing(NamedTuple):
    """In pixels: an SVG path of the fleet's roads, each hard place's centre, and a scale bar."""

    roads: str
    marks: list[tuple[float, float]]
    bar_px: float
    bar_km: float
    width: int = WIDTH
    height: int = HEIGHT


class RoadFacts(NamedTuple):
    """``limit_share`` is None without a map. ``drawing`` is None unless locations may be shown."""

    limit_share: float | None
    reference: ReferenceFacts | None
    hard_places: list[dict[str, Any]]
    drawing: PlacesDrawing | None
    max_listed: int = MAX_DRAWN


def places_drawing(hard_places: pl.DataFrame, known: np.ndarray, level: Flags) -> PlacesDrawing:
    """The hardest places among all the ``known`` ones, which trace the roads that the fleet drives.

    Those are complex degrees, and ``level`` where they are passed to the east or the west.
    """
    some = hard_places.head(MAX_DRAWN)
    hard = some["longitude"].to_numpy() + 1j * some["latitude"].to_numpy()
    east_m = METRES_PER_DEGREE * np.cos(np.radians(hard.imag.mean()))
    hard, known = (p.real * east_m - 1j * p.imag * METRES_PER_DEGREE for p in (hard, known))
    middle = complex(hard.real.min() + hard.real.max(), hard.imag.min() + hard.imag.max()) / 2
    spans = 1.1 * np.array([np.ptp(hard.real), np.ptp(hard.imag)]) + 2 * MARGIN_M
    scale = float((np.array([WIDTH, HEIGHT]) / spans).min())
    hard, known = ((p - middle) * scale + complex(WIDTH, HEIGHT) / 2 for p in (hard, known))
    half = max(round(75 * scale), 1)
    seen = (np.abs(known.real - WIDTH / 2) < WIDTH / 2) & (
        np.abs(known.imag - HEIGHT / 2) < HEIGHT / 2
    )
    dashes = np.column_stack([known.real // 2 * 2, known.imag // 2 * 2, level])[seen].astype(int)
    roads = "".join(
        f"M{x - half} {y}h{2 * half}" if is_level else f"M{x} {y - half}v{2 * half}"
        for x, y, is_level in np.unique(dashes, axis=0).tolist()
    )
    bar_km = float(10 ** np.floor(np.log10(WIDTH / 2.5 / scale / 1000)))
    marks = list(zip(hard.real.round(1).tolist(), hard.imag.round(1).tolist(), strict=True))
    return PlacesDrawing(roads, marks, round(bar_km * 1000 * scale, 1), bar_km)
