"""A fleet's reference, its file, and what it says of a trip."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.features.vehicles import VehicleType, vehicle_type
from drivestyle.features.windows import RATE_HZ, sampled
from drivestyle.files import Address, DataFile
from drivestyle.roads.reference.hard_places import hard_places
from drivestyle.roads.reference.observing import HARD_KINDS, MEASURES, PLACE_MEASURES
from drivestyle.roads.reference.places import odometer_m, paces_mps, passages, place_keys, positions
from drivestyle.style.builtin.reference import SPEEDS_MPS, Reference, shipped_reference
from drivestyle.trip import KMH, Floats, Indices, Trip

FILE = DataFile("reference", "drivestyle reference", version=1, max_bytes=200_000_000)
MIN_DRIVERS = 3
MAX_PLACES = 1_000_000
MAX_RELATIVE_PACE = 1.6
"""A faster pass is on another road through the same cell, such as a motorway beside a street."""
PLACE_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("place", "drivers", "passes"), pl.Int64),
    **dict.fromkeys((*PLACE_MEASURES, "pace_kmh", "heavy_pace_kmh"), pl.Float64),
    **dict.fromkeys((*HARD_KINDS, "latitude", "longitude"), pl.Float64),
}


class TypeReference(NamedTuple):
    """The mean of each measure at ``SPEEDS_MPS`` in one type of vehicle, and what it rests on."""

    drivers: int
    hours: float
    means: dict[str, Floats]


def is_heavy(kind: VehicleType) -> bool:
    """Whether a type is held to lower speeds than the traffic around it."""
    return kind.name in ("truck", "bus")


@dataclass(frozen=True, eq=False)
class FleetReference:
    """Ordinary driving as one fleet does it. See ``docs/reference/baseline-file.md``.

    Attributes
    ----------
    types : mapping of TypeReference
    drivers : int
    places : polars.DataFrame
        A row for each place and direction that three or more drivers pass.
    digest : str
        Changes with anything in it.
    """

    types: Mapping[str, TypeReference] = field(repr=False)
    drivers: int
    places: pl.DataFrame = field(repr=False)
    digest: str

    @classmethod
    def of(
        cls, types: Mapping[str, TypeReference], drivers: int, places: pl.DataFrame
    ) -> "FleetReference":
        """A reference with its digest."""
        digest = hashlib.sha256(json.dumps(_types_as_data(types), sort_keys=True).encode())
        for column in places:
            digest.update(column.fill_null(-1).to_numpy().tobytes())
        return cls(types, drivers, places, digest.hexdigest()[:12])

    @property
    def hours(self) -> float:
        """How much driving it was built from."""
        return sum(own.hours for own in self.types.values())

    @cached_property
    def hard_places(self) -> pl.DataFrame:
        """Where many drivers brake or corner hard, the hardest first."""
        return hard_places(self.places)

    def save(self, path: Address) -> None:
        """Write it atomically. Nothing but an earlier reference is ever replaced."""
        content = {
            "drivers": self.drivers,
            "speeds_kmh": (SPEEDS_MPS / KMH).round(3).tolist(),
            "types": _types_as_data(self.types),
            "places": self.places.to_dict(as_series=False),
        }
        FILE.write(content, path)

    def annotate(self, trip: Trip, built_in: Reference | None = None) -> Trip:
        """Add each ``MEASURE_factor`` by which ordinary driving here differs from the built-in.

        In known places also ``relative_pace``, and in hard ones their number as ``KIND_place``,
        and the ``KIND_share`` of their passes that are harsh.
        """
        kind, built_in = vehicle_type(trip.vehicle_type), built_in or shipped_reference()
        name = kind.name or "car"
        own = self.types.get(name, None if name in built_in else self.types.get("car"))
        base = built_in.get(name, built_in["car"]).means
        signals = {
            f"{m}_factor": np.interp(trip.speed_mps, SPEEDS_MPS, own.means[m] / base[m])
            for m in MEASURES
            if own and m in own.means and m in base and not (m == "pedal" and kind.power_w_per_kg)
        }
        record, rows = trip.provenance.copy(), self._rows_of(trip)
        record.used["reference"] = "by speed" if own else f"built-in, as the fleet's has no {name}"
        if (rows >= 0).any():
            light, heavy = (self._columns[name][rows] for name in ("pace_kmh", "heavy_pace_kmh"))
            usual = np.where(np.isnan(heavy), light, heavy) if is_heavy(kind) else light
            pace = _own_pace_mps(trip, rows) / (usual * KMH)
            rows = np.where(pace > MAX_RELATIVE_PACE, -1, rows)
            signals["relative_pace"] = np.where(rows >= 0, pace, np.nan)
            at = {name: values[rows] for name, values in self._columns.items()}
            for m in PLACE_MEASURES:
                signals[f"{m}_factor"] = signals.get(f"{m}_factor", 1) * np.nan_to_num(at[m], nan=1)
            signals |= {f"{hard}_share": np.nan_to_num(at[hard]) for hard in HARD_KINDS}
            signals |= {f"{hard}_place": at[f"{hard}_place"] for hard in HARD_KINDS}
            share = trip.distance_share(rows >= 0)
            record.used["reference"] += f"; by place on {share:.0%} of the distance"
        return replace(
            trip, signals=trip.signals | signals, provenance=record, reference=self.digest
        )

    def _rows_of(self, trip: Trip) -> Indices:
        """The row of ``places`` at each of a trip's samples, or -1."""
        if self.places.is_empty() or "latitude_deg" not in trip.signals:
            return np.full(len(trip.speed_mps), -1)
        known, keys = self.places["place"].to_numpy(), place_keys(positions(trip), odometer_m(trip))
        rows = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        rows = np.where(known[rows] == keys, rows, -1)
        return np.repeat(rows, trip.rate_hz // RATE_HZ)[: len(trip.speed_mps)]

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        """Each ends with a NaN, which is what row -1 gets."""
        names = (*PLACE_MEASURES, "pace_kmh", "heavy_pace_kmh", *HARD_KINDS)
        columns = {name: np.append(self.places[name].to_numpy(), np.nan) for name in names}
        columns |= {f"{kind}_place": np.full(len(self.places) + 1, np.nan) for kind in HARD_KINDS}
        for number, kind, rows in self.hard_places.select("hard_place", "kind", "rows").rows():
            columns[f"{kind}_place"][rows] = number
        return columns


def _own_pace_mps(trip: Trip, rows: Indices) -> Floats:
    starts, stops = passages(rows[:: trip.rate_hz // RATE_HZ])
    paces = paces_mps(sampled(trip.speed_mps, trip), odometer_m(trip), starts, stops)
    return np.repeat(paces, (stops - starts) * trip.rate_hz // RATE_HZ)[: len(rows)]


def load_reference(path: Address) -> FleetReference:
    """Open a file that ``drivestyle reference`` wrote.

    Parameters
    ----------
    path : path or address

    Returns
    -------
    FleetReference

    Raises
    ------
    InputError
        If the file is not a reference.
    """
    return FILE.read(path, _from_data)


def _types_as_data(types: Mapping[str, TypeReference]) -> dict[str, Any]:
    return {
        kind: own._asdict() | {"means": {m: means.tolist() for m, means in own.means.items()}}
        for kind, own in types.items()
    }


def _from_data(data: Mapping[str, Any]) -> FleetReference:
    speeds = np.array(data["speeds_kmh"]) * KMH
    types = {
        kind: TypeReference(
            int(own["drivers"]),
            float(own["hours"]),
            {m: np.interp(SPEEDS_MPS, speeds, means).round(5) for m, means in own["means"].items()},
        )
        for kind, own in data["types"].items()
    }
    places = pl.DataFrame({name: data["places"][name] for name in PLACE_COLUMNS}, PLACE_COLUMNS)
    return FleetReference.of(types, int(data["drivers"]), places)
