"""KML: ``gx:Track`` elements, and placemarks that each have a time and a point."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.raw_table import NotALogError, RawTable
from drivestyle.logs.vocabulary import meaning

NO_TIMES = (
    "its line has no times, so it is a route and not a drive. Export it as a track, or as GPX."
)
PLACE = r"^\s*(?<longitude>[^,\s]+)[,\s]+(?<latitude>[^,\s]+)"
Cells = dict[str, str | None]


def tables(elements: Iterator[Element]) -> list[RawTable]:
    """A table for each placemark with tracks, and for each folder of timed points."""
    found: list[RawTable] = []
    routes: list[str | None] = []
    points: list[Cells] = []
    folders: list[tuple[str | None, list[Cells]]] = []
    for element in elements:
        element.tag = tag = element.tag.rpartition("}")[2]
        if tag == "Placemark":
            name = (element.findtext("name") or "").strip() or None
            if tracks := element.findall(".//Track"):
                found.append(_of_tracks(tracks, name))
            elif point := _point(element):
                points.append(point)
            elif element.find(".//LineString") is not None:
                routes.append(name)
            element.clear()
        elif tag == "Folder" and points:
            folders.append((element.findtext("name"), points))
            points = []
    folders += [(None, points)] if points else []
    # Beside tracks, a few timed points only mark their starts and ends.
    for name, own in folders:
        if len(own) > 2 or not found:
            found.append(_table(pl.DataFrame(own, infer_schema_length=None), name))
    if not found:
        raise LogError(NO_TIMES) if routes else NotALogError("its KML holds no track")
    # Many programs draw each track once more, as a line.
    names = {table.name for table in found}
    lost = [name for name in routes if name not in names] if len(routes) > len(found) else []
    return found + [RawTable.failed(name or "line", LogError(NO_TIMES)) for name in lost]


def _point(placemark: Element) -> Cells | None:
    time = placemark.findtext("TimeStamp/when") or placemark.findtext("TimeSpan/begin")
    if not (time and (place := placemark.findtext(".//Point/coordinates"))):
        return None
    cells: Cells = {}
    for field in *placemark.iter("Data"), *placemark.iter("SimpleData"):
        if _is_reading(name := field.get("name", "")):
            cells[name] = field.findtext("value", field.text)
    return cells | {"timestamp": time.strip(), "place": place}


def _is_reading(name: str) -> bool:
    found = meaning(name)
    return bool(found) and not re.fullmatch("time|date|.*itude|id", name, re.IGNORECASE)


def _of_tracks(tracks: list[Element], name: str | None) -> RawTable:
    frames = []
    for track in tracks:
        columns: dict[str, list[str | None]] = defaultdict(list)
        columns["timestamp"] = [(when.text or "").strip() for when in track.findall("when")]
        columns["place"] = [coord.text for coord in track.findall("coord")]
        if (times := len(columns["timestamp"])) != (places := len(columns["place"])):
            cause = f"its track has {times:,} times for {places:,} positions. Export it again."
            return RawTable.failed(name or "track", LogError(cause))
        for array in track.iter("SimpleArrayData"):
            if len(array) == times and _is_reading(header := array.get("name", "")):
                columns[header] = [value.text for value in array]
        frames.append(pl.DataFrame(columns, dict.fromkeys(columns, pl.String)))
    return _table(pl.concat(frames, how="diagonal"), name)


def _table(rows: pl.DataFrame, name: str | None) -> RawTable:
    table = RawTable.of(rows.with_columns(pl.col("place").str.extract_groups(PLACE)))
    table.headers = [header.removeprefix("place.") for header in table.headers]
    table.name = name
    return table
