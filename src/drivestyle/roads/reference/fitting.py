"""Observed trips to a reference, in memory that does not grow with the hours.

A measure's ratio to the built-in reference is taken as the product of three factors: the driver's
level, one for the speed and one for the place. They are fitted in turn, so a road does not look
hard because brisk drivers use it. However much a driver drives, they have at most one say.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.features.vehicles import vehicle_type
from drivestyle.roads.reference.model import (
    MAX_PLACES,
    MIN_DRIVERS,
    PLACE_COLUMNS,
    FleetReference,
    TypeReference,
    is_heavy,
)
from drivestyle.roads.reference.observing import (
    HARD_KINDS,
    MEASURES,
    PASS,
    PLACE_MEASURES,
    Observed,
)
from drivestyle.style.builtin.reference import SPEEDS_MPS, Reference
from drivestyle.trip import Floats

CREDIBLE_WINDOWS = 50
"""A driver with so many windows, in all or at one speed, has half a say there."""
CREDIBLE_PASSES = 2
"""The same at one place."""
BUILT_IN_SAY = 0.5
"""What the built-in reference counts for beside the drivers, in level and at each speed."""
FLEET_SAY = 0.7
"""What the fleet's driving at the same speed counts for at one place."""
MIN_FACTOR = 0.25
ROUNDS = 8
FREE_FLOW_QUANTILE, FREE_FLOW_SHARE = 0.85, 0.9
"""Where traffic often queues, the usual pace is this share of that quantile of the passes."""
PACE_DOUBT_KMH = 20.0
"""Divided by the number of passes, it is added to the usual pace."""
MIN_HARD_SHARE, MIN_CALM_HARD_SHARE = 0.2, 0.1
"""A place is hard if so many of the passes are harsh, and so many of its calmer drivers'."""
PARTITIONS = 128
MAX_BUFFERED = 500_000


class Driver(NamedTuple):
    """Whose driving it is, in what type of vehicle. ``kind`` says what the name names."""

    kind: str | None
    name: str
    vehicle_type: str


class Folder(NamedTuple):
    """A driver who is only a folder's name, and the vehicle of the log in it, if that is known."""

    vehicle: str | None


@dataclass
class Tally:
    """Takes trips in any order. Their passes wait in ``folder``, in files by place."""

    folder: Path
    built_in: Reference
    _numbers: dict[Driver, int] = field(default_factory=dict)
    _witnesses: dict[str, int] = field(default_factory=dict)
    _totals: list[Observed] = field(default_factory=list)
    _buffer: list[np.ndarray] = field(default_factory=list)
    _buffered: int = 0

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, driver: Driver, seen: Observed, folder: Folder | None = None) -> None:
        """Count one driver's trip. Give ``folder`` if nothing else vouches for the name."""
        witness = (folder and folder.vehicle) or driver.name
        if driver.kind:
            self._witnesses.setdefault(witness, len(self._witnesses))
        number = self._numbers.setdefault(driver, len(self._numbers))
        if number == len(self._totals):
            self._totals.append(Observed(0.0, 0 * seen.windows, 0 * seen.ratios, np.empty(0)))
        hours, windows, ratios, none = self._totals[number]
        self._totals[number] = Observed(
            hours + seen.hours, windows + seen.windows, ratios + seen.ratios, none
        )
        if driver.kind and len(seen.passes):
            self._buffer.append(passes := seen.passes.copy())
            passes["driver"], passes["witness"] = number, self._witnesses[witness]
            passes["by_folder"] = folder is not None
            self._buffered += len(passes)
        if self._buffered >= MAX_BUFFERED:
            self._spill()

    def fit(self) -> FleetReference:
        """The reference of all that was added."""
        self._spill()
        drivers = list(self._numbers)
        windows = np.array([seen.windows for seen in self._totals])
        ratios = np.array([seen.ratios for seen in self._totals])
        kinds = np.array([driver.vehicle_type for driver in drivers])
        shapes, types = np.ones_like(windows), dict[str, TypeReference]()
        car = np.ones(windows.shape[1:])
        for kind in sorted(set(kinds.tolist()), key=lambda kind: (kind != "car", kind)):
            own = kinds == kind
            prior = np.ones_like(car) if kind in self.built_in else car
            level, shapes[own] = _by_speed(windows[own], ratios[own], prior)
            factors = level * shapes[own][0]
            car = factors if kind == "car" else car
            means = self.built_in.get(kind, self.built_in["car"]).means
            types[kind] = TypeReference(
                int(own.sum()),
                round(sum(self._totals[at].hours for at in np.flatnonzero(own)), 2),
                {
                    m: (means[m] * f).round(5)
                    for m, f in zip(MEASURES, factors, strict=True)
                    if m in means
                },
            )
        count = len(PLACE_MEASURES)
        places = self._places(drivers, windows[:, :count], ratios[:, :count], shapes[:, :count])
        headcount = max(min(_headcount(drivers), len(self._witnesses)), 1)
        return FleetReference.of(types, headcount, places)

    def _spill(self) -> None:
        passes = np.concatenate([np.empty(0, PASS), *self._buffer])
        self._buffer, self._buffered = [], 0
        partition = passes["place"] % 1009 % PARTITIONS
        for number in set(partition.tolist()):
            with (self.folder / f"{number}.passes").open("ab") as file:
                passes[partition == number].tofile(file)

    def _passes(self) -> Iterator[pl.DataFrame]:
        """All the passes, some places at a time."""
        paths, some = sorted(self.folder.glob("*.passes")), []
        for path in paths:
            some.append(np.fromfile(path, PASS))
            if path == paths[-1] or sum(map(len, some)) >= MAX_BUFFERED:
                passes, some = np.concatenate(some), []
                yield pl.DataFrame(
                    {name: passes[name] for name in PASS.names or ()}, nan_to_null=True
                )

    def _places(
        self, drivers: list[Driver], windows: Floats, ratios: Floats, shapes: Floats
    ) -> pl.DataFrame:
        people = pl.DataFrame(drivers, schema=Driver._fields, orient="row").select(
            person=pl.col("name").rank("dense"),
            named=(pl.col("kind") == "driver").fill_null(False),
            heavy=pl.Series([is_heavy(vehicle_type(d.vehicle_type)) for d in drivers]),
        )
        files = []
        for number, passes in enumerate(self._passes()):
            files.append(self.folder / f"{number}.visits")
            _visits(passes, people, shapes).write_ipc(files[-1])
        totals, expected = ratios.sum(axis=2), (windows * shapes).sum(axis=2)
        levels, say = _level(totals, expected), _say(windows.sum(axis=2), CREDIBLE_WINDOWS)
        mean = (levels * say).sum(axis=0)
        for _ in range(ROUNDS):
            more = sum(_due_to_places(pl.read_ipc(file), levels) for file in files)
            levels = _level(totals, np.maximum(expected + more, MIN_FACTOR * expected))
            levels *= mean / (levels * say).sum(axis=0)
        places = pl.DataFrame(schema=PLACE_COLUMNS)
        for file in files:
            places = pl.concat([places, _summary(pl.read_ipc(file), levels)])
            places = places.top_k(MAX_PLACES, by=["passes", "place"])
        return places.sort("place")


def _say(amount: Floats, credible: float) -> Floats:
    return amount / (amount + credible)


def _level(total: Floats, expected: Floats) -> Floats:
    """One ordinary window is added, so that no level is 0."""
    return (total + 1) / (expected + 1)


def _by_speed(windows: Floats, ratios: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The level of some drivers, for each measure, and how it varies with the speed."""
    shape, say = prior, _say(windows, CREDIBLE_WINDOWS)
    whole_say = _say(windows.sum(axis=2, keepdims=True), CREDIBLE_WINDOWS)
    for _ in range(ROUNDS):
        levels = _level(ratios.sum(axis=2), (windows * shape).sum(axis=2))[:, :, None]
        own = ratios / (windows * levels + 1e-12)
        shape = ((say * own).sum(axis=0) + BUILT_IN_SAY * prior) / (say.sum(axis=0) + BUILT_IN_SAY)
    level = ((whole_say * levels).sum(axis=0) + BUILT_IN_SAY) / (
        whole_say.sum(axis=0) + BUILT_IN_SAY
    )
    return level, np.maximum(shape, MIN_FACTOR)


def _headcount(drivers: list[Driver]) -> int:
    named, unnamed = ({d.name for d in drivers if d.kind == kind} for kind in ("driver", "vehicle"))
    return max(len(named), len(unnamed))


def _people(among: pl.Expr | bool = True) -> pl.Expr:
    """How many people there are at least. A vehicle with no driver's name may be a named one's."""
    person, named = pl.col("person"), pl.col("named")
    return pl.max_horizontal(person.filter(among & w).n_unique() for w in (named, ~named))


def _visits(passes: pl.DataFrame, people: pl.DataFrame, shapes: Floats) -> pl.DataFrame:
    """A row for each driver at each place that enough people pass.

    One person may keep several folders. So a pass that is copied into others counts once, and
    folders count for no more people than they hold vehicles.
    """
    passes = passes.hstack(people[passes["driver"].to_numpy()])
    if passes["by_folder"].any():
        same = pl.struct("by_folder", "place", "speed_mps", "latitude", "longitude")
        passes = passes.sort("person").filter(~pl.col("by_folder") | same.is_first_distinct())
    enough = pl.min_horizontal(_people(), pl.col("witness").n_unique()) >= MIN_DRIVERS
    driver, windows = passes["driver"].to_numpy(), pl.col("windows")
    node = np.interp(passes["speed_mps"].to_numpy(), SPEEDS_MPS, np.arange(len(SPEEDS_MPS)))
    low = np.minimum(node.astype(int), len(SPEEDS_MPS) - 2)
    share = (node - low)[:, None]
    shape = shapes[driver, :, low] * (1 - share) + shapes[driver, :, low + 1] * share
    harsh = pl.max_horizontal(*HARD_KINDS, 1e-6)
    return (
        passes.with_columns(
            pl.Series(f"{m}_shape", shape[:, at]) for at, m in enumerate(PLACE_MEASURES)
        )
        .filter(enough.over("place"))
        .with_columns(
            free_kmh=pl.col("pace_kmh")
            .quantile(FREE_FLOW_QUANTILE, "linear")
            .over("place", "heavy")
        )
        .group_by("place", "driver")
        .agg(
            pl.first(*people.columns, "free_kmh"),
            *((pl.col(m) * windows).sum() for m in PLACE_MEASURES),
            *((pl.col(f"{m}_shape") * windows).sum() for m in PLACE_MEASURES),
            pl.median("pace_kmh"),
            pl.mean(*HARD_KINDS),
            *(
                (pl.col(c).cast(float) * harsh).sum() / harsh.cast(float).sum()
                for c in ("latitude", "longitude")
            ),
            passes=pl.len(),
        )
        .sort("place", "person", "named")
    )


def _place_factors(visits: pl.DataFrame, levels: Floats) -> tuple[Floats, Floats]:
    """For each visit: its place's factors, and the ratios expected from its speeds alone."""
    starts = np.flatnonzero(new := np.diff(visits["place"].to_numpy(), prepend=-1) != 0)
    expected = visits.select(f"{m}_shape" for m in PLACE_MEASURES).to_numpy()
    own = visits.select(PLACE_MEASURES).to_numpy() / (
        expected * levels[visits["driver"].to_numpy()]
    )
    say = _say(visits["passes"].to_numpy(), CREDIBLE_PASSES)[:, None]
    factors = (np.add.reduceat(say * own, starts) + FLEET_SAY) / (
        np.add.reduceat(say, starts) + FLEET_SAY
    )
    return np.maximum(factors, MIN_FACTOR)[new.cumsum() - 1], expected


def _due_to_places(visits: pl.DataFrame, levels: Floats) -> Floats:
    """What the places that each driver passed add to the sum of the ratios expected of them."""
    factors, expected = _place_factors(visits, levels)
    more = np.zeros_like(levels)
    np.add.at(more, visits["driver"].to_numpy(), (factors - 1) * expected)
    return more


def _summary(visits: pl.DataFrame, levels: Floats) -> pl.DataFrame:
    factors, _ = _place_factors(visits, levels)
    level, harsh = pl.col("level"), pl.max_horizontal(*HARD_KINDS, 1e-6).cast(float)

    def pace(among: pl.Expr) -> pl.Expr:
        free = pl.col("free_kmh").filter(among).first() * FREE_FLOW_SHARE
        usual = pl.max_horizontal(pl.col("pace_kmh").filter(among).median(), free)
        doubt = PACE_DOUBT_KMH / pl.col("passes").filter(among).sum()
        return pl.when(_people(among) >= MIN_DRIVERS).then(usual + doubt).round(0)

    def hard_share(kind: str) -> pl.Expr:
        share = pl.col(kind)
        calm = share.filter(level <= level.filter(share.is_not_null()).median())
        hard = (share.mean() >= MIN_HARD_SHARE) & (calm.mean() >= MIN_CALM_HARD_SHARE)
        return pl.when(hard & (_people(share > 0) >= MIN_DRIVERS)).then(share.mean().round(2))

    is_hard = pl.any_horizontal(pl.col(HARD_KINDS).is_not_null())
    return (
        visits.with_columns(pl.Series(m, factors[:, at]) for at, m in enumerate(PLACE_MEASURES))
        .with_columns(level=levels.mean(axis=1)[visits["driver"].to_numpy()])
        .group_by("place")
        .agg(
            _people().alias("drivers"),
            pl.sum("passes"),
            pl.col(PLACE_MEASURES).first().round(2),
            pace(~pl.col("heavy")).alias("pace_kmh"),
            pace(pl.col("heavy")).alias("heavy_pace_kmh"),
            *(hard_share(kind).alias(kind) for kind in HARD_KINDS),
            *((pl.col(c) * harsh).sum() / harsh.sum() for c in ("latitude", "longitude")),
        )
        .with_columns(pl.when(is_hard).then(pl.col("latitude", "longitude").round(4)).name.keep())
        .select(pl.col(name).cast(kind) for name, kind in PLACE_COLUMNS.items())
    )
