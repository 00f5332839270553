"""Speed limits and road classes from an OpenStreetMap extract."""

import shutil
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from drivestyle.errors import DrivestyleError, InputError, MissingExtraError, UsageError
from drivestyle.features.vehicles import vehicle_type
from drivestyle.files import Address, Place, scratch_folder
from drivestyle.fingerprint import code_digest
from drivestyle.roads.maps.network import Network
from drivestyle.roads.maps.tags import CLASSES, VEHICLE_KEYS
from drivestyle.trip import Trip

MAX_BYTES = 1_000_000_000
FORMATS = (".pbf", ".osm", ".osm.gz", ".osm.bz2")
NO_FASTMM = "If pip finds no fastmm for your Python, install drivestyle under Python 3.11 or 3.12."


@dataclass(frozen=True)
class RoadMap:
    """An extract by its address and its hash. That is all that a worker is sent."""

    address: str = field(repr=False)
    digest: str

    @classmethod
    def open(cls, address: Address) -> "RoadMap":
        """Prepare an extract, unless the user's cache has it from an earlier run."""
        if not all(map(find_spec, ("fastmm", "osmium", "platformdirs"))):
            raise MissingExtraError("--map", "maps", NO_FASTMM)
        place = Place(address)
        try:
            size, digest = place.size(), None
            if place.name.lower().endswith(FORMATS) and size <= MAX_BYTES:
                digest = place.digest()
        except OSError as error:
            raise UsageError(f"--map {place}: {error.strerror or error}.") from error
        if size > MAX_BYTES:
            raise InputError(
                f"--map {place} is over {MAX_BYTES / 1e9:g} GB. "
                "Cut out your region with `osmium extract`."
            )
        if not digest:
            raise UsageError(
                f"--map {place}: give an OpenStreetMap extract, whose name ends in .osm.pbf."
            )
        found = cls(place.__fspath__() if place.is_remote else str(Path(place).resolve()), digest)
        network_of(found)
        return found

    def annotate(self, trip: Trip) -> Trip:
        """Add ``road_class``. ``map_limit_mps`` fills the gaps of the log's ``speed_limit_mps``."""
        from drivestyle.roads.maps.limits import limits_mps
        from drivestyle.roads.maps.matching import UNMATCHED, match_trip

        record = trip.provenance.copy()
        if "latitude_deg" not in trip.signals:
            record.unused["map"] = "the log has no latitude and longitude"
            return replace(trip, provenance=record)
        network, kind = network_of(self), vehicle_type(trip.vehicle_type).name
        match = match_trip(trip, network)
        if not (matched := match.edge != UNMATCHED).any():
            record.unused["map"] = "the trip is not on its roads, or has too few positions"
            return replace(trip, provenance=record)
        vehicle = list(VEHICLE_KEYS).index(kind) if kind in VEHICLE_KEYS else 0
        limit = limits_mps(trip, match, network, vehicle)
        classes = np.where(matched, network.class_of(match.edge), np.nan)
        signals = trip.signals | {"road_class": classes}
        if np.isfinite(limit).any():
            logged = signals.get("speed_limit_mps", np.full(len(limit), np.nan))
            signals["speed_limit_mps"] = np.where(np.isnan(logged), limit, logged)
            signals["map_limit_mps"] = np.where(np.isnan(logged), limit, np.nan)
        record.used["map"] = (
            f"{trip.distance_share(matched):.0%} of the distance is on its roads, "
            f"and {trip.distance_share(np.isfinite(limit)):.0%} has a limit"
        )
        return replace(trip, signals=signals, provenance=record)


def class_shares(trip: Trip) -> dict[str, float]:
    """The share of a trip's distance on each class of road, largest first."""
    if (classes := trip.signals.get("road_class")) is None:
        return {}
    speed, known = np.nan_to_num(trip.speed_mps), np.isfinite(classes)
    shares = np.bincount(classes[known].astype(int), speed[known]) / (speed.sum() + 1e-9)
    return {CLASSES[at]: float(shares[at]) for at in np.argsort(-shares) if shares[at] > 0}


@lru_cache(maxsize=2)
def network_of(road_map: RoadMap) -> Network:
    """The prepared map. Of the processes that want it at once, one prepares it."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    cache = user_cache_path("drivestyle") / "maps"
    name = road_map.digest[:24]
    folder = cache / f"{name}-{code_digest(Path(__file__).parents[1])}"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / f"{name}.lock"):
            try:
                return Network.load(folder)
            except (OSError, ValueError, EOFError):
                for copy in cache.glob(f"{name}-*/"):  # Damaged, or prepared by other code.
                    shutil.rmtree(copy, ignore_errors=True)
            with scratch_folder(cache) as scratch:
                (draft := scratch / "network").mkdir()
                _read(road_map, scratch).save(draft)
                draft.replace(folder)
            return Network.load(folder)
    except OSError as error:
        raise DrivestyleError(
            f"Cannot prepare the map in {cache}: {error.strerror or error}. "
            "Set XDG_CACHE_HOME to a folder that can be written to."
        ) from error


def _read(road_map: RoadMap, scratch: Path) -> Network:
    from drivestyle.roads.maps.extract import read_network

    place = Place(road_map.address)
    if place.digest() != road_map.digest:
        raise InputError(
            f"--map {place} is missing or different on a worker. Put it where every worker finds "
            "it under that name, or give an address such as s3://bucket/map.osm.pbf."
        )
    path = scratch / "extract" if place.is_remote else Path(place)
    if place.is_remote:
        with place.open() as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    ending = next(filter(place.name.lower().endswith, FORMATS), FORMATS[0])
    try:
        return read_network(path, ending[1:])
    except InputError as error:
        raise InputError(f"--map {place} {error}.") from error
