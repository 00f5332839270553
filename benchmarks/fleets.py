"""A simulated fleet of any size, as dated 1 Hz logs of half an hour."""

from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from drivestyle.simulate import simulate_study

TRIP_S = 1800
VEHICLES = 200
TRIPS_A_DAY = 4
FIRST_DAY = datetime(2026, 1, 5, 7)


@cache
def _speeds():
    """Each simulated driver's runs, end to end, in km/h at 1 Hz."""
    from drivestyle import read_trips

    by_driver = {}
    for trip in read_trips(simulate_study(drivers=12, runs=4, seed=404).logs):
        by_driver.setdefault(trip.driver, []).append(trip.speed_mps[:: trip.rate_hz] * 3.6)
    return [np.nan_to_num(np.tile(np.concatenate(runs), 4)) for runs in by_driver.values()]


def trip(number):
    """The fleet's trip of some number. Vehicles take turns, and no two trips are the same."""
    rng, (nth, vehicle) = np.random.default_rng(number), divmod(number, VEHICLES)
    speeds = _speeds()[vehicle % len(_speeds())]
    first = rng.choice(np.flatnonzero(speeds[:-TRIP_S] < 1))
    day, slot = divmod(nth, TRIPS_A_DAY)
    start = FIRST_DAY + timedelta(days=day, hours=2 * slot, seconds=int(rng.integers(3600)))
    return pl.DataFrame(
        {
            "timestamp": np.datetime64(start, "ms") + np.arange(TRIP_S).astype("timedelta64[s]"),
            "vehicle": f"V{vehicle:03}",
            "speed_kmh": (speeds[first : first + TRIP_S] * rng.uniform(0.9, 1.1)).round(1),
        }
    )


def unbroken(seconds):
    """The trips' speeds, one after the other, as one drive."""
    speeds = pl.concat(map(trip, range(seconds // TRIP_S + 1)))["speed_kmh"].head(seconds)
    time = np.datetime64(FIRST_DAY, "ms") + 1000 * np.arange(len(speeds))
    return pl.DataFrame({"timestamp": time, "speed_kmh": speeds})


def write_candump(path, speeds_kmh):
    """An OBD-II speed and 9 other frames a second."""
    with path.open("w") as file:
        for second, kmh in enumerate(speeds_kmh, start=1_767_600_000):
            file.write(f"({second}.000000) can0 7E8#03410D{round(kmh):02X}00000000\n")
            file.writelines(f"({second}.{n}00000) can0 1{n}0#0011\n" for n in range(1, 10))


def write_logs(folder, hours, first_hour=0):
    """One file a trip."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(round(2 * first_hour), round(2 * hours)):
        trip(number).write_csv(folder / f"{number:06}.csv", datetime_format="%F %T")
    return folder


def write_export(path, hours):
    """One file, with the vehicles' rows interleaved."""
    with path.open("wb") as file:
        for first in range(0, 2 * hours, VEHICLES):
            trips = pl.concat(map(trip, range(first, min(first + VEHICLES, 2 * hours))))
            trips.sort("timestamp").write_csv(
                file, include_header=not first, datetime_format="%F %T"
            )
    return path


def write_roster(path):
    """Half are vans, and each has a driver."""
    rows = [(f"V{n:03}", "van" if n % 2 else "car", f"driver {n:03}") for n in range(VEHICLES)]
    pl.DataFrame(rows, ["vehicle", "type", "driver"], orient="row").write_csv(path)
    return path
