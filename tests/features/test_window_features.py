import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle.features.catalogue import PAPER, window_features
from drivestyle.features.change_points import stretches_of_one_manner
from drivestyle.features.reference import builtin_reference
from drivestyle.features.windows import Windows
from drivestyle.simulate import simulate_study
from tests.drives import log_of, stop_and_go, trip_of


def stretches(totals):
    return stretches_of_one_manner(totals, np.ones(totals.shape), np.ones(3))


def features_of(log):
    trip = trip_of(log)
    return window_features(trip, Windows.of(trip), builtin_reference())


def test_the_papers_features_are_plain_statistics_of_each_six_seconds():
    log = simulate_study(drivers=1, runs=1).logs.filter(scene="bends")
    found, rows = features_of(log), log[600:660]
    speed, acceleration = rows["speed_kmh"] / 3.6, rows["longitudinal_acceleration_mps2"]
    expected = [speed.mean(), speed.std(0), acceleration.mean(), acceleration.std(0)]
    assert [found[name][10] for name in PAPER[:4]] == pytest.approx(expected, abs=0.01)
    assert found["pedal_std"][10] == pytest.approx(rows["throttle_pct"].std(0) / 100, rel=0.02)
    assert found["pedal_mean"][10] == pytest.approx(rows["throttle_pct"].mean() / 100, abs=0.01)


def test_habits_rise_with_aggression_and_need_their_signal():
    gentle, harsh = (features_of(log_of(stop_and_go(mps2))) for mps2 in (0.6, 2))
    for name in "acceleration_rank", "braking_rank", "unsteadiness_rank", "jerk":
        assert np.nanmax(gentle[name]) < np.nanmin(harsh[name])
    assert "pedal_rank" not in gentle


@given(st.integers(0, 1000), st.integers(20, 180))
def test_a_clear_change_is_found_where_it_is(seed, at):
    totals = np.random.default_rng(seed).normal(size=(200, 3))
    totals[at:] += 2
    starts = [part.start for part in stretches(totals)]
    assert min(abs(start - at) for start in starts[1:]) <= 2


def test_noise_is_rarely_cut():
    rng = np.random.default_rng(0)
    parts = [len(stretches(rng.normal(size=(90, 3)))) for _ in range(100)]
    assert parts.count(1) >= 95
    assert len(stretches(np.full((200, 3), 0.3))) == 1
