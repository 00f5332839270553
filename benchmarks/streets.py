"""Simulated drivers of known style on straight roads, of which some are easy and some hard."""

import numpy as np
import polars as pl

METRES_PER_DEGREE = 111_195
LATITUDE = 48.0
STEP_M = 2.0


def road(rng, number, hard, km=6):
    """A road to the east with spots where traffic slows: many and sudden on a hard road.

    Each spot has a distance, a speed in m/s, and a factor on how firmly drivers change speed.
    """
    count = int(km * (2.5 if hard else 0.8))
    spots = (
        rng.uniform(0, km * 1000, count),
        rng.uniform(3, 11, count),
        np.full(count, 1.5 if hard else 1),
    )
    return {
        "north_m": 1000.0 * number,
        "length_m": km * 1000,
        "mps": rng.uniform(14, 22),
        "spots": np.column_stack(spots),
    }


def drive(road, briskness, rng, pace=1.0, heed=0.8):
    """One pass at 1 Hz. ``briskness`` is in m/s², and ``heed`` the chance of slowing at a spot."""
    at_m = np.arange(0, road["length_m"], STEP_M)
    wander = np.interp(at_m, at_m[::100], rng.normal(0, 0.03 * briskness, len(at_m[::100])))
    squared = (road["mps"] * pace * rng.normal(1, 0.03) * (1 + wander)) ** 2
    ends = [(0, 1, 1), (road["length_m"], 1, 1)]
    for spot_m, mps, factor in [*ends, *(s for s in road["spots"] if rng.random() < heed)]:
        rate = briskness * factor * rng.lognormal(0, 0.15)
        rate = np.where(at_m < spot_m, rate, min(0.8 * rate, 2.2))
        squared = np.minimum(squared, mps**2 + 2 * rate * np.maximum(np.abs(at_m - spot_m) - 10, 0))
    speed = np.sqrt(squared)
    clock = np.append(0, (2 * STEP_M / (speed[1:] + speed[:-1])).cumsum())
    time_s = np.arange(0, clock[-1])
    north, east = rng.normal(0, 3, (2, 1)) + rng.normal(0, 0.1, (2, len(time_s)))
    east_m = METRES_PER_DEGREE * np.cos(np.radians(LATITUDE))
    return pl.DataFrame(
        {
            "time_s": time_s,
            "speed_kmh": (np.interp(time_s, clock, speed) * 3.6).round(),
            "latitude": LATITUDE + (road["north_m"] + north) / METRES_PER_DEGREE,
            "longitude": 11 + (np.interp(time_s, clock, at_m) + east) / east_m,
        }
    )


def fast_and_smooth(rng, paces, trips=3):
    """Logs of equally gentle drivers on one easy road, each at a multiple of its usual speed."""
    easy = road(rng, 0, hard=False, km=10)
    return pl.concat(
        drive(easy, 1.0, rng, pace).with_columns(driver=pl.lit(f"D{n}"), trip=pl.lit(f"{n}-{trip}"))
        for n, pace in enumerate(paces)
        for trip in range(trips)
    )


def mixed_fleet(rng, drivers, trips):
    """Logs of drivers who get from 5% to 95% hard roads, and each one's true briskness."""
    roads = {hard: [road(rng, 2 * n + hard, hard) for n in range(3)] for hard in (0, 1)}
    truth = {f"D{n}": brisk for n, brisk in enumerate(np.geomspace(0.8, 1.6, drivers))}
    logs = [
        drive(
            roads[rng.random() < mix][rng.integers(3)], brisk * rng.lognormal(0, 0.08), rng
        ).with_columns(driver=pl.lit(name), trip=pl.lit(f"{name}-{trip}"))
        for (name, brisk), mix in zip(
            truth.items(), rng.permutation(np.linspace(0.05, 0.95, drivers)), strict=True
        )
        for trip in range(trips)
    ]
    return pl.concat(logs), truth
