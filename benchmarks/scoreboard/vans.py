"""Does a weak engine move the score?

Vans come from the simulator, and from a crude model that shares nothing with it: a drive is
repeated as closely as a given power allows.
"""

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from benchmarks.scoreboard.board import together
from drivestyle import analyze
from drivestyle.simulate import simulate_study

SEEDS = (3, 4, 5)
ROUTES = {"town": (50, 40), "country": (80, 90), "motorway": (120, 600)}
"""The top speed in km/h, and the seconds from one halt to the next."""


def redriven(wanted_kmh, w_per_kg, *, governor_kmh=np.inf, drag=True, pedal=False):
    """Follow wanted speeds as closely as the power, 2.5 m/s2 of traction and a governor allow."""
    speed, load = [min(wanted_kmh[0], governor_kmh) / 3.6], [0.0]
    for wanted in np.asarray(wanted_kmh[1:]) / 3.6:
        now = speed[-1]
        resistance = (0.12 + 3e-4 * now**2) * drag
        full = min(2.5, w_per_kg / max(now, 1))
        speed.append(min(wanted, governor_kmh / 3.6, now + full - resistance))
        load.append(np.clip((wanted - now + resistance) / full, 0, 1) * (wanted > 0))
    log = pl.DataFrame({"time_s": np.arange(len(speed)), "speed_kmh": np.round(speed, 3) * 3.6})
    return log.with_columns(pedal_pct=100 * np.array(load)) if pedal else log


def legs(top_kmh, leg_s, *, up_mps2=9.0, down_mps2=1.0, seconds=1800, seed=0):
    """Wanted speeds: away from rest to about ``top_kmh``, and to a halt after about ``leg_s``."""
    rng, wanted = np.random.default_rng(seed), []
    while len(wanted) < seconds:
        top = top_kmh * rng.uniform(0.95, 1.05)
        away = np.minimum(np.arange(leg_s * rng.uniform(0.8, 1.2)) * 3.6 * up_mps2, top)
        wanted += [*away, *np.arange(away[-1], 0, -3.6 * down_mps2), 0, 0, 0, 0]
    return np.array(wanted[:seconds])


def driver_scores(logs, vehicle_type=None):
    """Each driver's score in the order of their names, with a roster if a type is given."""
    roster = pl.DataFrame({"vehicle": ["V1"], "type": [vehicle_type]}) if vehicle_type else None
    drivers = analyze(logs.with_columns(vehicle=pl.lit("V1")), report=False, roster=roster).drivers
    return drivers.sort("driver")["score"].to_numpy()


def fleet_redriven(fleet, w_per_kg):
    """Every trip of a 1 Hz fleet in a van governed at 120 km/h."""
    return pl.concat(
        redriven(log["speed_kmh"].to_numpy(), w_per_kg, governor_kmh=120).with_columns(
            driver=pl.lit(driver), trip=pl.lit(trip)
        )
        for (driver, trip), log in fleet.group_by("driver", "trip", maintain_order=True)
    )


def _compare(title, car, van):
    in_car, cells = driver_scores(car), []
    for stated in None, "van":
        in_van = driver_scores(van, stated)
        cells.append(f"{spearmanr(in_car, in_van)[0]:.2f}, {np.mean(in_van - in_car):+.1f}")
    print(f"| {title} |", " | ".join(cells), "|", flush=True)


def report(board):
    print("Spearman's correlation with the car, and the mean change; no roster, then with one")
    for seed in SEEDS:
        pair = [simulate_study(runs=2, seed=seed, vehicle=v).logs for v in ("car", "van")]
        _compare(f"simulator, seed {seed}", *pair)
        bare = [logs.select("driver", "trip", "time_s", "speed_kmh") for logs in pair]
        _compare("  speed alone", *(logs[::10] for logs in bare))
        _compare("  every 10 s", *(logs[::100] for logs in bare))
    fleet = together(board.logs("sumo", 0))
    for w_per_kg in 25, 15:
        _compare(f"SUMO at {w_per_kg} W/kg", fleet, fleet_redriven(fleet, w_per_kg))
    print("Flat out, lowest and highest score: speed alone, with the roster, with a pedal")
    for w_per_kg in 25, 15, 10:
        for step_s in 1, 10:
            logs = pl.concat(
                redriven(legs(*route), w_per_kg, governor_kmh=100, pedal=True)[
                    ::step_s
                ].with_columns(driver=pl.lit(name))
                for name, route in ROUTES.items()
            )
            bare = logs.drop("pedal_pct")
            scores = driver_scores(bare), driver_scores(bare, "van"), driver_scores(logs)
            cells = (f"{each.min():.0f} to {each.max():.0f}" for each in scores)
            print(f"| {w_per_kg} W/kg, every {step_s} s |", " | ".join(cells), "|")
