"""Positions in any notation as signed degrees, and a velocity's parts as a speed."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.columns.numbers import column_numbers
from drivestyle.logs.columns.table import Column, Columns, Table
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.vocabulary import unit_named
from drivestyle.tables.cells import sample_of
from drivestyle.tables.words import squash

AXES = ("latitude", "NS"), ("longitude", "EW")
SEXAGESIMAL = (
    r"^\s*(?P<sign>[-−]?)\+?(?P<degrees>\d{1,3})(?:\s*[°º˚d:]\s*|\s+)"
    r"(?P<minutes>[0-5]?\d(?:[.,]\d+)?)(?:(?:\s*['′’m:]\s*|\s+)(?P<seconds>\d\d?(?:[.,]\d+)?))?\D*$"
)
MAX_EXTENT_DEG = 15
"""No log in degrees spans more, and no drive in metres spans less."""
MAX_STEP_DEG = 0.05
MIN_ROUTE_ROWS = 10
MIN_STRAIGHTNESS = 0.6
"""How far two steps of a route lead, as a share of their lengths. Noise doubles back."""


def with_geographic_axes(raw: RawTable, columns: Columns) -> Columns:
    """The columns with x and y as longitude and latitude, if they are in degrees, as in a GIS."""
    if not {"x", "y"} <= columns.keys():
        return columns
    x, y = columns["x"][0], columns["y"][0]
    in_angles = [bool(c.unit and unit_named(c.unit.name, "latitude")) for c in (x, y)]
    rest = {signal: found for signal, found in columns.items() if signal not in ("x", "y")}
    if "latitude" not in columns and (all(in_angles) or not (x.unit or y.unit)):
        with suppress(LogError):
            east, north = map(column_numbers, raw.load([x.position, y.position], ()), (x, y))
            rows = _of_one_owner(raw, columns)
            if all(in_angles) or _are_degrees(east[rows], north[rows], has_z="z" in columns):
                if (np.abs(north) > 90).mean() > 0.5:
                    x, y = y, x
                rest.pop("z", None)
                rest["longitude"] = [replace(x, signal="longitude")]
                return rest | {"latitude": [replace(y, signal="latitude")]}
    return rest if any(in_angles) else columns


def _of_one_owner(raw: RawTable, columns: Columns) -> np.ndarray | slice:
    """The rows of the vehicle that has most, since the steps between vehicles show nothing."""
    for column in (*columns.get("vehicle", ()), *columns.get("trip", ())):
        (names,) = raw.load([column.position], [column.position])
        rows = (
            (names == names.drop_nulls().mode().min()).fill_null(False) if names.count() else None
        )
        if rows is not None and rows.sum() > MIN_ROUTE_ROWS:
            return rows.to_numpy()
    return slice(None)


def _are_degrees(x: np.ndarray, y: np.ndarray, *, has_z: bool) -> bool:
    places = (x + 1j * y)[np.isfinite(x + y) & ((x != 0) | (y != 0))]
    steps = np.diff(places)
    if len(steps := steps[steps != 0]) < 2:
        return False
    ends = np.quantile([places.real, places.imag], [0.02, 0.98], axis=1)
    furthest = sorted(np.abs(ends).max(axis=0))
    # A sensor's axes are small numbers too, and so is a made-up route from 0, 0.
    if furthest[0] > 90 or not (MAX_EXTENT_DEG if has_z else 1) < furthest[1] <= 180:
        return False
    sizes = np.abs(steps)
    straightness = np.median(np.abs(steps[1:] + steps[:-1]) / (sizes[1:] + sizes[:-1]))
    extent = np.ptp(ends, axis=0).max()
    is_route = np.median(sizes) < MAX_STEP_DEG and straightness > MIN_STRAIGHTNESS
    return bool(extent < MAX_EXTENT_DEG and (is_route or np.median(sizes) < 1e-3))


def plain_coordinates(raw: RawTable, table: Table) -> None:
    """Rewrite a table's cells, so that each position and speed is one plain number."""
    for signal, letters in AXES:
        for column in table.filled(signal):
            cells, beside = table.cells[column.position], column.position + 1
            marks = cells
            if "".join(map(squash, raw.headers[beside : beside + 1])) == letters.lower():
                (marks,) = raw.load([beside], [beside])
            if _any_match(rf"^\s*[{letters}]([\s\d]|$)|[\d\s°'′\"″][{letters}]\s*$", marks):
                bare = cells.cast(pl.String).str.strip_chars(f"{letters}° ")
                negative = marks.str.contains(letters[1]).fill_null(False)
                cells = ("-" + bare.str.strip_prefix("-")).zip_with(negative, bare)
            if _any_match(SEXAGESIMAL, cells):
                cells = _from_sexagesimal(cells)
            table.cells[column.position] = cells
    with suppress(LogError):
        for pair in zip(*(table.columns.get(signal, ()) for signal, _ in AXES), strict=False):
            _unpack_minutes(table, *pair)
        for sideways in table.columns.get("velocity_y", ()):
            _add_sideways(table, sideways)


def _any_match(pattern: str, cells: pl.Series) -> bool:
    some = sample_of(cells, 20).to_list() if cells.dtype == pl.String else []
    return any(re.search(pattern, cell[:100]) for cell in some)


def _from_sexagesimal(cells: pl.Series) -> pl.Series:
    """Degrees and minutes, with or without seconds: ``-33 51.12`` or ``48°7'2.3"``."""
    parts = cells.str.extract_groups(SEXAGESIMAL)
    number = {
        name: parts.struct[name].str.replace(",", ".").cast(pl.Float64, strict=False)
        for name in ("degrees", "minutes", "seconds")
    }
    size = number["degrees"] + number["minutes"] / 60 + number["seconds"].fill_null(0) / 3600
    return size.zip_with(parts.struct["sign"] == "", -size)


def _unpack_minutes(table: Table, north: Column, east: Column) -> None:
    """Receivers write 48° 7.038' as 4807.038, which no latitude in degrees can be."""
    some = sample_of(table.cells[north.position], 20).to_list()
    if not any(re.match(r"-?\d{3,4}[.,]", str(cell)) for cell in some):
        return
    packed = [column_numbers(table.cells[column.position], column) for column in (north, east)]
    sizes = np.abs(packed)
    sound = (sizes % 100 < 60).all(axis=0) & (sizes[0] <= 9000) & (sizes[1] <= 18_000)
    known = np.isfinite(sizes).all(axis=0)
    if np.nanmax(sizes[0], initial=0) > 180 and sound.sum() > 0.99 * known.sum():
        for column, own, size in zip((north, east), packed, sizes, strict=True):
            degrees = np.copysign(size // 100 + size % 100 / 60, own)
            table.cells[column.position] = pl.Series(degrees, nan_to_null=True)


def _add_sideways(table: Table, sideways: Column) -> None:
    """Whether x points ahead or east, the speed is the length of x and y."""
    for column in table.columns.get("speed", ()):
        if squash(column.header)[:-1] == squash(sideways.header)[:-1]:
            x, y = (column_numbers(table.cells[c.position], c) for c in (column, sideways))
            speed = np.hypot(x, np.nan_to_num(y))
            table.cells[column.position] = pl.Series(speed, nan_to_null=True)
