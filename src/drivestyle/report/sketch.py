"""A trip reduced to what the report draws, and to nothing that says where it was."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drivestyle.features.windows import RATE_HZ, WINDOW_S
from drivestyle.filters import runs
from drivestyle.trip import KMH, METRES_PER_DEGREE, Floats, Indices, Trip

MAX_TRACE_POINTS = 1800
MAX_ERROR_KMH = 3
CLOSE_UP_S = 15
MAX_ROUTE_POINTS = 400
HIDDEN_RADIUS_M = 500
GAP = -32768
"""Stands for NaN among the 16-bit integers that the page unpacks."""


@dataclass(frozen=True)
class Sketch:
    """A speed every ``step_s``, a style code each window, and the route if there is one.

    It is plain data, so ``vars(sketch)`` can be stored as JSON.
    """

    step_s: float
    speed_kmh: str
    styles: str
    route: dict[str, Any] | None
    tags: dict[str, list[list[int]]]
    """For each behaviour, the first window of each run of it and the one after its last."""
    worst: list[float] | None = None
    """The middle, in seconds, and the score of the window that scored highest."""
    limits: list[list[float]] | None = None
    """The start and end, in seconds, and the km/h of each stretch with one speed limit."""
    steps: str | None = None
    """Once it is thinned, how many times ``step_s`` lies before each speed."""

    def speeds(self, some: slice = slice(None)) -> Floats:
        """The speeds in km/h, with NaN in gaps."""
        whole = np.frombuffer(base64.b64decode(self.speed_kmh), "<i2")[some]
        return np.where(whole == GAP, np.nan, whole)

    def thinned(self, moments: Sequence[tuple[float, float]] = ()) -> "Sketch":
        """With every second only around some moments, and where a straight line would err most."""
        speeds = self.speeds()
        if (every := int(np.ceil((len(speeds) - 1) / MAX_TRACE_POINTS))) <= 1:
            return self
        at = np.arange(len(speeds))
        kept = (at % every == 0) | (at == at[-1])
        error = np.abs(speeds - np.interp(at, at[kept], speeds[kept]))
        error = np.fmax.reduceat(np.nan_to_num(error), at[::every])
        worst = np.argsort(-error)[: MAX_TRACE_POINTS // every]
        kept |= np.isin(at // every, worst[error[worst] > MAX_ERROR_KMH])
        for start_s, end_s in moments:
            end_s = min(end_s, start_s + CLOSE_UP_S)
            kept[max(int(start_s) - CLOSE_UP_S, 0) : int(end_s) + CLOSE_UP_S] = True
        steps = np.diff(at[kept], prepend=0).astype(float)
        return replace(self, speed_kmh=_packed(speeds[kept]), steps=_packed(steps))


def sketch_trip(
    trip: Trip,
    styles: Indices,
    *,
    show_locations: bool,
    tags: dict[str, Floats] | None = None,
    scores: Floats | None = None,
    limits_mps: Floats | None = None,
) -> Sketch:
    """Reduce a trip for the pages. Each second keeps its speed: any may be shown close up."""
    return Sketch(
        step_s=1,
        speed_kmh=_packed(trip.speed_mps[:: trip.rate_hz] / KMH),
        styles=_packed(styles.astype(float)),
        route=_route(trip, show_locations),
        tags={tag: np.column_stack(runs(has == 1)).tolist() for tag, has in (tags or {}).items()},
        worst=None if scores is None else _worst(scores),
        limits=None if limits_mps is None else _limits(limits_mps[::RATE_HZ]),
    )


def _limits(each_second_mps: Floats) -> list[list[float]]:
    kmh = np.nan_to_num(each_second_mps / KMH).round(1)
    starts = np.flatnonzero(np.diff(kmh, prepend=-1))
    stretches = np.column_stack([starts, np.append(starts[1:], len(kmh) - 1), kmh[starts]])
    return stretches[kmh[starts] > 0].tolist()


def _worst(scores: Floats) -> list[float] | None:
    if not np.isfinite(scores).any():
        return None
    at = int(np.nanargmax(scores))
    return [(at + 0.5) * WINDOW_S, round(float(scores[at]), 1)]


def _route(trip: Trip, show_locations: bool) -> dict[str, Any] | None:
    """The route's shape, from its own corner, without anything near its start or its end."""
    on_earth = "latitude_deg" in trip.signals
    north = trip.signals.get("latitude_deg" if on_earth else "y_m")
    if north is None or not len(known := np.flatnonzero(np.isfinite(north))):
        return None
    if on_earth:
        east_m = METRES_PER_DEGREE * np.cos(np.radians(np.median(north[known]).round(1)))
        points = trip.signals["longitude_deg"] * east_m + 1j * north * METRES_PER_DEGREE
    else:
        # Metres may be a simulator's or a real map's, so their ends are hidden all the same.
        points = trip.signals["x_m"] + 1j * north
    if not show_locations:
        # A first or last fix may be a stray, so hide by distance driven as well.
        driven = np.cumsum(np.nan_to_num(trip.speed_mps)) / trip.rate_hz
        ends = np.minimum(driven - driven[known[0]], driven[known[-1]] - driven) < HIDDEN_RADIUS_M
        # Hide squares of a fixed grid. The edge of a circle would give away its centre.
        cells = np.floor(np.column_stack([points.real, points.imag]) / HIDDEN_RADIUS_M)
        for cell in cells[known[[0, -1]]]:
            ends |= np.abs(cells - cell).max(axis=1) <= 1
        points[ends] = np.nan
    step_s = max(WINDOW_S // 3, int(np.ceil(trip.duration_s / MAX_ROUTE_POINTS)))
    points = points[:: step_s * trip.rate_hz]
    if np.isfinite(points).sum() < 2:
        return None
    points[np.isnan(points)] = complex(np.nan, np.nan)
    corner = complex(np.nanmin(points.real), np.nanmin(points.imag))
    points -= corner
    unit_m = max(1.0, float(np.ceil(np.nanmax(np.abs(points)) / 30_000)))
    route = {
        "step_s": step_s,
        "unit_m": unit_m,
        "east": _packed(points.real / unit_m),
        "north": _packed(points.imag / unit_m),
    }
    if show_locations and on_earth:
        km_per_degree = [METRES_PER_DEGREE / 1000, east_m / 1000]
        route["corner"] = [corner.imag / METRES_PER_DEGREE, corner.real / east_m, *km_per_degree]
    return route


def _packed(values: Floats) -> str:
    whole = np.where(np.isfinite(values), np.rint(values), GAP).astype("<i2")
    return base64.b64encode(whole.tobytes()).decode()
