"""A weak engine earns no credit, and a gentle driver is not taken for one."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr

from benchmarks.scoreboard.vans import ROUTES, driver_scores, legs, redriven
from drivestyle.simulate import simulate_study
from tests.drives import log_of, stop_and_go

TYPES = [None, "van"]


@pytest.fixture(scope="module")
def studies():
    return [simulate_study(drivers=12, runs=1, seed=3, vehicle=v).logs for v in ("car", "van")]


@pytest.mark.parametrize("stated", TYPES)
@pytest.mark.parametrize("columns", [pl.all(), ["driver", "trip", "time_s", "speed_kmh"]])
def test_simulated_drivers_keep_their_order_in_the_van(studies, stated, columns):
    car, van = (logs.select(columns) for logs in studies)
    in_van = driver_scores(van, stated)
    assert spearmanr(driver_scores(car), in_van)[0] >= 0.9
    assert in_van[2::3].min() > 50


@pytest.mark.parametrize("stated", TYPES)
def test_drivers_keep_their_order_under_a_plain_cap_on_power(stated):
    wanted = [stop_and_go(mps2, 900, 70, seed) for seed, mps2 in enumerate(np.geomspace(0.4, 3, 9))]
    car, van = (
        pl.concat(drive(kmh).with_columns(driver=pl.lit(f"d{n}")) for n, kmh in enumerate(wanted))
        for drive in (log_of, lambda kmh: redriven(kmh, 15, drag=False))
    )
    assert spearmanr(driver_scores(car), driver_scores(van, stated))[0] >= 0.9


def flat_out(w_per_kg, **options):
    return pl.concat(
        redriven(legs(*route), w_per_kg, governor_kmh=100, **options).with_columns(
            driver=pl.lit(name)
        )
        for name, route in ROUTES.items()
    )


@pytest.mark.parametrize("stated", TYPES)
@pytest.mark.parametrize("pedal", [False, True])
@pytest.mark.parametrize("w_per_kg", [12, 25])
def test_a_van_driven_flat_out_is_not_cautious(stated, pedal, w_per_kg):
    assert driver_scores(flat_out(w_per_kg, pedal=pedal), stated).min() > 40


def test_a_pedal_or_the_type_shows_that_the_van_set_the_pace():
    floored = flat_out(18, pedal=True).filter(driver="motorway")
    bare, short_of_100 = floored.drop("pedal_pct"), floored.with_columns(pl.col("pedal_pct") * 0.8)
    allowed = driver_scores(floored), driver_scores(bare, "van"), driver_scores(short_of_100, "van")
    assert np.min(allowed) > driver_scores(bare)[0] + 3


def test_a_gentle_driver_stays_cautious_in_any_vehicle():
    log = log_of(legs(80, 90, up_mps2=0.4, down_mps2=0.4), driver="a")
    unstated, car, van = (driver_scores(log, stated)[0] for stated in (None, "car", "van"))
    assert unstated == car < 40
    assert van < car + 1
