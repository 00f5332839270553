"""Fuel and energy from the speed alone, beside what the same trips logged.

    python -m benchmarks.fuel DRIVES

No mass is given, and nothing is fitted. Trips of under 2 km, or with no logged rate, are left out.
"Summed" compares the logged total with the trapezoid rule over the file's own rows, on the trips
that have no gaps.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr

from drivestyle import analyze
from drivestyle.features.fuels import PETROL

SETS = {
    "one_route": ("mass air flow (g/s)", "petrol", "fuel_l", 1 / PETROL.air_g),
    "bmw_i3": ("battery power (kW)", "electric", "energy_kwh", 1 / 3600),
    "envirocar": ("fuel rate (l/h)", "petrol", "fuel_l", 1 / 3600),
}


def compared(drives, name):
    """Each trip's ``estimate``, ``style`` and ``logged``; its rows' ``integral`` and ``per_km``."""
    column, fuel, amount, size = SETS[name]
    log = pl.read_parquet(drives / name / f"{name}.parquet").with_columns(vehicle=pl.lit("V"))
    roster = pl.DataFrame({"vehicle": ["V"], "fuel": [fuel]})
    logged, estimated = (
        analyze(each, roster=roster, report=False).trips for each in (log, log.drop(column))
    )
    rate, speed, step = pl.col(column), pl.col("speed_kmh"), pl.col("time_s").diff()
    both = (rate + speed).is_not_null() & (step <= 30)
    own = log.group_by("trip").agg(
        integral=((rate + rate.shift()) / 2 * step).sum() * size,
        per_km=(rate * step).filter(both).sum() * size * 3600 / (speed * step).filter(both).sum(),
        missing=(step * (rate.is_null() | (step > 30))).sum() / step.sum(),
    )
    return (
        estimated.select("trip", "distance_km", estimate=amount, style=f"style_{amount}")
        .join(logged.select("trip", "energy_origin", logged=amount), on="trip")
        .join(own, on="trip")
        .filter(pl.col("distance_km") >= 2, pl.col("energy_origin") != "estimated")
    )


def main(drives):
    print("| Set | Trips | Summed: all, worst trip | Spearman per km | Level | 9 in 10 within |")
    for name in SETS:
        trips = compared(drives, name)
        km, estimate, per_km = trips["distance_km", "estimate", "per_km"].to_numpy().T
        logged = per_km * km
        summed, integral = trips.filter(missing=0)["logged", "integral"].to_numpy().T
        print(
            f"| {name} | {len(km)} | {summed.sum() / integral.sum() - 1:+.1%}, "
            f"{np.abs(summed / integral - 1).max():.1%} "
            f"| {spearmanr(estimate / km, logged / km)[0]:.2f} "
            f"| {estimate.sum() / logged.sum() - 1:+.0%} "
            f"| {np.quantile(np.abs(logged / estimate - 1), 0.9):.0%} |"
        )
        if name == "one_route":
            style = trips["style"].to_numpy() / km
            slope = np.polyfit(style, logged / km, 1)[0]
            note = f"Spearman {spearmanr(style, logged / km)[0]:.2f}, slope {slope:.1f}"
    print(f"On one_route, the measured fuel against the part put down to style: {note}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
