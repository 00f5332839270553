"""Short trips count toward their driver as the same driving would in a long one."""

import numpy as np
import polars as pl
import pytest

from benchmarks.scoreboard.hops import by_the_clock, change, from_rest_to_rest
from drivestyle import analyze
from tests.drives import cycle, log_of, stop_and_go


@pytest.mark.parametrize("step_s", [1, 10])
@pytest.mark.parametrize("name", ["udds", "us06"])
def test_hops_between_standstills_score_as_one_trip(name, step_s):
    log = log_of(np.tile(cycle(name)["speed_kmh"].to_numpy(), 3))[::step_s]
    assert abs(change([from_rest_to_rest(log)])) < (2.5 if step_s == 1 else 4)


@pytest.mark.parametrize("hop_s", [60, 120, 180])
def test_a_town_drive_cut_anywhere_scores_as_one_trip(hop_s):
    log = log_of(np.tile(cycle("udds")["speed_kmh"].to_numpy(), 2))
    assert abs(change([by_the_clock(log, hop_s)])) < 1.5


@pytest.mark.parametrize(("mps2", "style"), [(0.45, "cautious"), (2.2, "aggressive")])
def test_hops_with_no_style_of_their_own_give_their_driver_one(mps2, style):
    log = log_of(stop_and_go(mps2, 2200, top_kmh=40), driver="a")
    found = analyze(log.with_columns(trip=pl.format("hop{}", pl.col("time_s") // 55)), report=False)
    assert found.trips["note"].str.starts_with("too short").all()
    assert found.drivers["style"].to_list() == [style]
