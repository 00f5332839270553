"""The demo's logs: three standard speed traces and a small simulated fleet."""

from importlib.resources import files

import polars as pl

from drivestyle.fleet import Analysis, analyze
from drivestyle.simulate import simulate_study

CYCLES = ("udds", "hwfet", "us06")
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
    fleet = simulate_study(drivers=6, runs=1).logs
    return analyze(
        [*cycles, fleet.with_columns(pl.col("driver", "trip").str.replace("^", "simulated-"))]
    )
