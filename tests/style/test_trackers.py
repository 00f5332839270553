"""Coarse, interpolated and curve loggers, through the rows that they would write."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from benchmarks import fleets
from benchmarks.scoreboard.trackers import TRACKERS, interpolated, thinned
from tests.drives import cycle, log_of, stop_and_go, trip_of, verdict, with_positions

TOO_COARSE = [
    "15 s",
    "20 s",
    "30 s",
    "bursts in turns",
    "spells of 1 and 30 s",
    "1 to 30 s",
    "on a change of 10 km/h",
]


def repeated(name, times):
    return log_of(np.tile(cycle(name)["speed_kmh"].to_numpy(), times))


@pytest.mark.parametrize("tracker", TRACKERS)
def test_no_tracker_hides_aggressive_driving_or_invents_it(tracker):
    harsh, mild = (verdict(thinned(repeated(name, 4), tracker)) for name in ("us06", "hwfet"))
    for row, styles in (harsh, ["aggressive"]), (mild, ["cautious", "normal"]):
        if tracker in TOO_COARSE and row["style"] == "unknown":
            assert row["note"].startswith("too coarsely sampled")
        else:
            assert row["style"] in styles
            assert row["scored_share"] > 0.9


@pytest.mark.parametrize("step_s", [3, 5, 10])
def test_smooth_driving_keeps_its_credit_on_a_coarse_tracker(step_s):
    ramp = np.linspace(0, 60, 37)
    log = log_of(np.tile([*ramp, *[60] * 41, *ramp[::-1], *[0] * 12], 20))
    fine, coarse = verdict(log), verdict(thinned(log, "1 s")[::step_s])
    assert fine["style"] == "cautious"
    assert coarse["score"] == pytest.approx(fine["score"], abs=4)


@pytest.mark.parametrize("tracker", ["5 s", "10 s", "7 to 13 s"])
@pytest.mark.parametrize("name", ["us06", "udds"])
def test_an_interpolated_log_is_judged_by_its_real_readings(name, tracker):
    readings = thinned(repeated(name, 3), tracker)
    real, filled = verdict(readings), verdict(interpolated(readings))
    assert filled["score"] == pytest.approx(real["score"], abs=2.5)
    assert filled["logged_step_s"] == pytest.approx(real["logged_step_s"], abs=1)


@pytest.mark.parametrize(("fill_s", "offset_s", "digits"), [(1, 0, 0), (1, 0.4, 2), (0.1, 0, 1)])
@pytest.mark.parametrize("step_s", [8, 15, 30])
def test_the_true_step_is_found_however_it_was_filled_in(step_s, fill_s, offset_s, digits):
    time, kmh = repeated("udds", 2)[::step_s].to_numpy().T
    rows = np.arange(offset_s, time[-1], fill_s)
    filled = log_of(np.interp(rows, time, kmh.round()).round(digits), fill_s)
    assert verdict(filled)["logged_step_s"] == pytest.approx(step_s, abs=1)


@given(st.integers(0, 10_000), st.floats(0.3, 3), st.sampled_from([0, 1, 6]))
def test_drawn_ramps_are_not_taken_for_an_interpolated_log(seed, mps2, digits):
    trip = trip_of(log_of(stop_and_go(mps2, 1500, seed=seed).round(digits)))
    assert not any("interpolated" in repair for repair in trip.provenance.repairs)


def test_smooth_driving_is_seldom_taken_for_an_interpolated_log():
    pieces = np.concatenate([fleets.trip(n)["speed_kmh"] for n in range(24)]).reshape(-1, 180)
    steps_s = [np.median(trip_of(log_of(kmh)).logged_step_s) for kmh in pieces]
    assert np.count_nonzero(np.array(steps_s) > 2) <= 1


def test_interpolation_is_seen_through_whole_km_h():
    readings = thinned(repeated("us06", 3), "10 s")
    rounded = interpolated(readings).with_columns(pl.col("speed_kmh").round())
    assert verdict(rounded)["score"] == pytest.approx(verdict(readings)["score"], abs=2)


@pytest.mark.parametrize("tolerance", [1, 2, 4])
@pytest.mark.parametrize("name", ["us06", "udds", "hwfet"])
def test_the_corners_of_a_curve_stand_for_the_fine_log(name, tolerance):
    log = repeated(name, 2)
    fine, corners = verdict(log), verdict(thinned(log, f"corners, to {tolerance} km/h"))
    assert corners["score"] == pytest.approx(fine["score"], abs=4)
    assert corners["distance_km"] == pytest.approx(fine["distance_km"], rel=0.02)


@given(st.integers(0, 10_000))
def test_a_timer_with_uneven_steps_is_not_taken_for_a_curve_logger(seed):
    assert trip_of(thinned(repeated("udds", 2), "1 to 30 s", seed)).curve_error_mps == 0


def test_longer_steps_widen_the_interval():
    rows = [verdict(repeated("udds", 3)[::step]) for step in (1, 5, 10)]
    assert (np.diff([row["score_high"] - row["score_low"] for row in rows]) > 0).all()


@pytest.mark.parametrize("step_s", [15, 30, 60])
def test_the_coarsest_trackers_are_unknown_with_the_cause(step_s):
    row = verdict(repeated("udds", 4)[::step_s])
    assert row["style"] == "unknown"
    assert row["note"].startswith(f"too coarsely sampled: a speed every {step_s} s")


def test_silence_while_parked_is_not_missing_driving():
    log = log_of(np.tile(np.append(cycle("udds")["speed_kmh"].to_numpy()[:510], [0] * 200), 4))
    talkative = verdict(thinned(log, "10 s"))
    only_on_the_move = with_positions(log).pipe(thinned, "10 s").filter(pl.col("speed_kmh") > 0)
    for silent in verdict(thinned(log, "10 s, silent at rest")), verdict(only_on_the_move):
        assert silent["score"] == pytest.approx(talkative["score"], abs=3)
        assert silent["scored_share"] > 0.95


def test_silence_on_the_move_is_missing_driving():
    log = with_positions(repeated("hwfet", 3))[::10].filter(pl.col("time_s") % 400 < 280)
    assert verdict(log)["scored_share"] < 0.75


def test_a_fine_loggers_dropouts_stay_gaps():
    log = repeated("hwfet", 2).filter(pl.col("time_s") % 75 < 55)
    assert np.isnan(trip_of(log).speed_mps).mean() > 0.25


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(2, 45), st.integers(2, 150))
def test_any_steps_give_a_score_in_range_or_a_cause(seed, longest_s, rows):
    time = np.cumsum(np.random.default_rng(seed).integers(1, longest_s + 1, rows))
    speed = stop_and_go(1.2, time[-1] + 1, seed=seed)[time].round()
    row = verdict(pl.DataFrame({"time_s": time, "speed_kmh": speed}))
    if row["style"] == "unknown":
        assert row["note"]
    else:
        assert 0 <= row["score_low"] < row["score"] < row["score_high"] <= 100


def only_positions(log, error_m, drift_s):
    """Fixes along a straight road, with an error that lasts for so many seconds."""
    kept = np.exp(-1 / drift_s)
    white = np.random.default_rng(0).normal(0, error_m, (2, len(log)))
    north, east = lfilter([np.sqrt(1 - kept**2)], [1, -kept], white)
    north += np.cumsum(log["speed_kmh"].to_numpy()) / 3.6
    return log.select("time_s", latitude=48 + north / 111_195, longitude=9 + east / 74_400)


@pytest.mark.parametrize("drift_s", [0.1, 3, 20])
@pytest.mark.parametrize("error_m", [2, 5])
@pytest.mark.parametrize("name", ["udds", "hwfet"])
def test_the_error_of_positions_is_not_blamed_on_the_driver(name, error_m, drift_s):
    log = repeated(name, 2)
    noisy = verdict(only_positions(log, error_m, drift_s))
    assert noisy["score"] == pytest.approx(verdict(log)["score"], abs=7)


@pytest.mark.parametrize("drift_s", [0.1, 3, 20])
def test_very_noisy_positions_give_the_distance_and_no_style(drift_s):
    log = repeated("hwfet", 2)
    row = verdict(only_positions(log, 20, drift_s))
    assert row["style"] == "unknown"
    assert row["note"].startswith("too noisy: the positions")
    assert row["distance_km"] == pytest.approx(verdict(log)["distance_km"], rel=0.02)
