"""The demo's logs: standard speed traces and a small simulated fleet."""

from datetime import datetime
from importlib.resources import files

import polars as pl

from drivestyle.fleet import Analysis, analyze
from drivestyle.simulate import simulate_study

CYCLES = ("udds", "hwfet", "us06")
FIRST_DAY = datetime(2026, 3, 2, 8)
REMARK = (
    "Demo data. udds, hwfet and us06 are US EPA test cycles; us06 was designed to be aggressive. "
    "The other trips are simulated."
)


def analyze_demo() -> Analysis:
    """Analyze the bundled cycles and six simulated drivers."""
    samples = files("drivestyle").joinpath("samples")
    cycles = [
        pl.read_csv(samples.joinpath(f"{name}.csv").read_bytes()).with_columns(trip=pl.lit(name))
        for name in CYCLES
    ]
    fleet = simulate_study(drivers=6, runs=3).logs
    # A run has three recordings. Each run gets a week, and each recording a day.
    nth = pl.col("trip").rle_id().over("driver")
    fleet = fleet.with_columns(
        pl.col("driver", "trip").str.replace("^", "simulated-"),
        timestamp=FIRST_DAY
        + pl.duration(weeks=nth // 3, days=nth % 3, milliseconds=(1000 * pl.col("time_s")).round()),
    )
    return analyze([*cycles, fleet.drop("time_s")])
