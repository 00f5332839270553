"""The study's design, and its recordings as ordinary logs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from numbers import Integral

import numpy as np
import polars as pl

from drivestyle.errors import UsageError
from drivestyle.simulate._course import SCENES, Road, build_road
from drivestyle.simulate._drivers import draw_character, draw_habits
from drivestyle.simulate._driving import Drives, Trace
from drivestyle.simulate._vehicle import STEP_S, VEHICLES, Build
from drivestyle.trip import STYLES

MAX_RUNS = 2000
_RUNS_A_PART = 100
_MAX_RECORDING_S = 900.0
_CHANGE_S = 600.0
_CHANGE_LAPS = 5


@dataclass(frozen=True)
class Study:
    """Simulated recordings and their true styles.

    Attributes
    ----------
    logs : polars.DataFrame
        Every valid recording at 10 Hz, one after another.
    labels : polars.DataFrame
        ``driver``, ``trip`` and ``style`` of each recording in ``logs``.
    void : tuple of str
        The trips that left the road, which are in neither table.
    """

    logs: pl.DataFrame
    labels: pl.DataFrame
    void: tuple[str, ...]


def simulate_study(
    *, drivers: int = 20, runs: int = 10, seed: int = 0, vehicle: str = "car"
) -> Study:
    """Let every driver drive each of the three scenes ``runs`` times.

    Parameters
    ----------
    drivers : int, default=20
        They are cautious, normal and aggressive in turn.
    runs : int, default=10
        A run is one recording of each scene, all with the same habits.
    seed : int, default=0
        With the same seed, a smaller study is a part of a larger one.
    vehicle : {"car", "van"}, default="car"
        The van has 20 W/kg to the car's 54. With the same seed, the same people drive either.

    Returns
    -------
    Study

    Examples
    --------
    >>> simulate_study(drivers=3, runs=1).labels.row(-1)
    ('d03', 'd03-run01-s-bend', 'aggressive')
    """
    parts = [part() for part in study_parts(drivers, runs, seed, vehicle)]
    return Study(
        pl.concat(part.logs for part in parts),
        pl.concat(part.labels for part in parts),
        tuple(trip for part in parts for trip in part.void),
    )


def study_parts(drivers: int, runs: int, seed: int, vehicle: str) -> list[Callable[[], Study]]:
    """Return calls that each simulate a part of a study, of bounded size, without the others.

    Parameters
    ----------
    drivers, runs, seed, vehicle
        As in :func:`simulate_study`.

    Returns
    -------
    list of callable
        Each takes no argument, and returns a :class:`Study`.
    """
    _check_whole("drivers", drivers, least=1)
    _check_whole("runs", runs, least=1)
    _check_whole("seed", seed, least=0)
    if (build := VEHICLES.get(str(vehicle).strip().lower())) is None:
        raise UsageError(f"vehicle must be one of {', '.join(VEHICLES)}; got {vehicle!r}.")
    if drivers * runs > MAX_RUNS:
        raise UsageError(
            f"{drivers} drivers with {runs} runs each make {drivers * runs:,} runs, and the most "
            f"is {MAX_RUNS:,}. Ask for fewer, or simulate several studies with different seeds."
        )
    everyone = list(product(range(drivers), range(runs)))
    return [
        partial(_simulate_runs, everyone[start : start + _RUNS_A_PART], seed, build)
        for start in range(0, len(everyone), _RUNS_A_PART)
    ]


def _simulate_runs(runs: Sequence[tuple[int, int]], seed: int, build: Build) -> Study:
    scenes = [build_road([scene]) for scene in SCENES]
    labels, roads, habits, rngs = [], [], [], []
    for driver, run in runs:
        name, style = f"d{driver + 1:02d}", STYLES[driver % len(STYLES)]
        today = draw_habits(style, draw_character(_rng(seed, driver)), _rng(seed, driver, run))
        for scene, road in enumerate(scenes):
            labels.append((name, f"{name}-run{run + 1:02d}-{SCENES[scene]}", style))
            roads.append(road)
            habits.append(today)
            rngs.append(_rng(seed, driver, run, scene))

    drives = Drives(roads, rngs, build)
    drives.drive(habits, _MAX_RECORDING_S)
    logs, void = [], []
    for (name, trip, _), road, trace in zip(labels, roads, drives.traces(), strict=True):
        if trace.left_road():
            void.append(trip)
            trace = Trace(*(signal[:0] for signal in trace))
        logs.append(_log(name, trip, road, trace))
    table = pl.DataFrame(labels, schema=["driver", "trip", "style"], orient="row")
    return Study(pl.concat(logs), table.filter(~pl.col("trip").is_in(void)), tuple(void))


def simulate_style_change(first: str, second: str, *, seed: int = 0) -> tuple[pl.DataFrame, float]:
    """Simulate 20 minutes round the joined scenes, by one driver who changes style half-way.

    A drive that leaves the road is void, and the same driver sets out again.

    Parameters
    ----------
    first, second : {"cautious", "normal", "aggressive"}
        The style before and after the change.
    seed : int, default=0
        Chooses the driver and the drive.

    Returns
    -------
    log : polars.DataFrame
        One trip, with the columns of ``Study.logs``.
    change_s : float
        The ``time_s`` after which the second style holds.
    """
    for style in first, second:
        if style not in STYLES:
            raise UsageError(f"A style must be one of {', '.join(STYLES)}; got {style!r}.")
    _check_whole("seed", seed, least=0)
    road, rng = build_road(SCENES * _CHANGE_LAPS), _rng(seed)
    character = draw_character(rng)
    while True:
        drives = Drives([road], [rng])
        for style in first, second:
            drives.drive([draw_habits(style, character, rng)], _CHANGE_S)
        (trace,) = drives.traces()
        if not trace.left_road():
            driver = f"c{seed:02d}"
            return _log(driver, f"{driver}-{first}-to-{second}", road, trace), _CHANGE_S


def _check_whole(name: str, value: int, *, least: int) -> None:
    if not isinstance(value, Integral) or value < least:
        raise UsageError(f"{name} must be a whole number of at least {least}; got {value!r}.")


def _rng(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _log(driver: str, trip: str, road: Road, trace: Trace) -> pl.DataFrame:
    metre, rows = trace.along_m.astype(np.intp), len(trace.along_m)
    step_m = (trace.speed_mps - trace.acceleration_mps2 * STEP_S / 2) * STEP_S
    turn_rad = trace.curvature * step_m
    place = np.cumsum(step_m * np.exp(1j * (np.cumsum(turn_rad) - turn_rad / 2)))
    signals = {
        "time_s": (np.arange(rows) * STEP_S, 1),
        "speed_kmh": (trace.speed_mps * 3.6, 2),
        "longitudinal_acceleration_mps2": (trace.acceleration_mps2, 3),
        "lateral_acceleration_mps2": (trace.speed_mps**2 * trace.curvature, 3),
        "throttle_pct": (trace.pedal * 100, 1),
        "steering_deg": (np.degrees(trace.steering_rad), 1),
        "x_m": (place.real, 2),
        "y_m": (place.imag, 2),
        "speed_limit_kmh": (road.limit_kmh[metre], 0),
    }
    return pl.DataFrame(
        {
            "driver": pl.Series([driver]).new_from_index(0, rows),
            "trip": pl.Series([trip]).new_from_index(0, rows),
            "scene": pl.Series(SCENES).gather(road.scene[metre]),
            # Adding zero turns a rounded -0.0 into 0.0.
            **{
                name: pl.Series(values.round(digits) + 0.0, nan_to_null=True)
                for name, (values, digits) in signals.items()
            },
        }
    )
