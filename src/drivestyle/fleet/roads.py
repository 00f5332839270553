"""What a run says of its map and its reference: hard places, and notes."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from drivestyle.fleet.settings import AnalysisSettings
from drivestyle.report.roads import ReferenceFacts, RoadFacts, places_drawing

LOCATING = ("latitude", "longitude", "direction")


def hard_place_table(events: pl.DataFrame, settings: AnalysisSettings) -> pl.DataFrame | None:
    """The reference's hard places, each with the number of this run's events in it."""
    if not (reference := settings.roads and settings.roads.reference):
        return None
    counts = events.group_by("hard_place").agg(events=pl.len().cast(pl.Int64))
    table = reference.hard_places.drop("rows", *(() if settings.show_locations else LOCATING))
    table = table.join(counts, on="hard_place", how="left", maintain_order="left")
    return table.with_columns(pl.col("events").fill_null(0))


def write_geojson(hard_places: pl.DataFrame, path: Path) -> None:
    """A point for each place."""
    features = []
    for place in hard_places.iter_rows(named=True):
        point = {"type": "Point", "coordinates": [place.pop("longitude"), place.pop("latitude")]}
        features.append({"type": "Feature", "geometry": point, "properties": place})
    collection = {"type": "FeatureCollection", "features": features}
    path.write_text(json.dumps(collection) + "\n", encoding="utf-8")


def road_notes(ledger: pl.DataFrame, settings: AnalysisSettings) -> Iterator[str]:
    """Where a file that was given did not help."""
    roads = settings.roads
    if roads and roads.map and (missed := ledger["road_classes"].null_count()):
        yield (
            f"Trips that are not on the map, or have no positions: {missed:,} of {len(ledger):,}. "
            "`drivestyle inspect LOG --map FILE` gives the cause."
        )


def road_facts(
    trips: pl.DataFrame, hard_places: pl.DataFrame | None, settings: AnalysisSettings
) -> RoadFacts | None:
    """What the pages say."""
    if not (roads := settings.roads):
        return None
    km, facts, drawing = trips["distance_km"], None, None
    share = float((trips["limit_share"] * km).sum()) / (float(km.sum()) + 1e-9)
    if reference := roads.reference:
        facts = ReferenceFacts(
            roads.reference_name,
            reference.digest,
            reference.hours,
            reference.drivers,
            list(reference.types),
            len(reference.places),
        )
        if settings.show_locations and hard_places is not None and len(hard_places):
            from drivestyle.roads.reference.places import centres

            drawing = places_drawing(hard_places, *centres(reference.places["place"].to_numpy()))
    listed = [] if hard_places is None else hard_places.to_dicts()
    return RoadFacts(share if roads.map else None, facts, listed, drawing)
