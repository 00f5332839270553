import numpy as np
import pytest

from drivestyle.features.rde import trip_dynamics
from tests.drives import cycle, log_of, stop_and_go, trip_of


def test_figures_equal_the_formulas_worked_row_by_row():
    v = cycle("udds")["speed_kmh"].to_list()
    urban = [i for i in range(1, len(v) - 1) if v[i] <= 60]
    power = sorted(v[i] * a / 3.6 for i in urban if (a := (v[i + 1] - v[i - 1]) / 7.2) > 0.1)
    found = trip_dynamics(trip_of(cycle("udds")))
    assert found["urban_va95"] == pytest.approx(power[int(0.95 * len(power)) - 1], rel=0.01)
    assert found["urban_rpa"] == pytest.approx(
        sum(power) / sum(v[i] / 3.6 for i in urban), rel=0.01
    )
    assert found["urban_dynamics"] == "within limits"
    assert found["motorway_va95"] is None
    assert found["motorway_dynamics"].startswith("unknown")


def test_both_limits_are_applied():
    gentle = 40 + 8 * np.sin(np.arange(3000) / 15)
    assert trip_dynamics(trip_of(log_of(gentle)))["urban_dynamics"] == "too gentle"
    assert trip_dynamics(trip_of(log_of(stop_and_go(2, 1500))))["urban_dynamics"] == "too dynamic"
