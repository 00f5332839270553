"""Coarse trackers, through the files that they would write."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import trackers
from benchmarks.trackers import TRACKERS, analysed, as_tracked, changes, thinned
from drivestyle import train
from tests.drives import cycle, log_of, small_fleet, stop_and_go, trip_of, verdict, with_positions

SCORED = [name for name in TRACKERS if name != "30 s"]


def repeated(name, times):
    return log_of(np.tile(cycle(name)["speed_kmh"].to_numpy(), times))


@pytest.fixture(scope="module")
def public(data):
    sources = trackers.public_logs(data / "drives")
    sources["KIT"] = dict(list(sources["KIT"].items())[::3])
    return {source: (logs, analysed(logs)) for source, logs in sources.items()}


@pytest.mark.parametrize("source", ["KIT", "POLIDriving"])
@pytest.mark.parametrize("tracker", ["2 s", "5 s", "10 s", "7 to 13 s", "1 to 30 s"])
def test_real_trips_keep_their_scores(public, source, tracker):
    logs, fine = public[source]
    change = changes(fine, as_tracked(logs, tracker))
    assert abs(change.mean()) < 3
    assert tracker == "1 to 30 s" or not change.has_nulls()


@pytest.mark.parametrize("tracker", ["2 s", "10 s"])
def test_real_positions_alone_give_a_like_score(public, tracker):
    logs, fine = public["POLIDriving"]
    assert abs(changes(fine, as_tracked(logs, tracker, positions_only=True)).mean()) < 5


def test_the_simulated_fleet_keeps_its_order(public, data):
    assert trackers.sumo_auc(as_tracked(public["SUMO"][0], "5 s"), data / "drives") >= 0.9


@pytest.mark.parametrize("tracker", SCORED)
def test_no_tracker_hides_aggressive_driving_or_invents_it(tracker):
    trips = as_tracked({"harsh": repeated("us06", 5), "mild": repeated("hwfet", 8)}, tracker)
    harsh, mild = trips.sort("trip").to_dicts()
    assert harsh["style"] == "aggressive"
    assert mild["score"] < 50
    assert harsh["scored_share"] > 0.9


def test_longer_steps_widen_the_interval():
    rows = [verdict(repeated("udds", 3)[::step]) for step in (1, 5, 10, 20)]
    assert (np.diff([row["score_high"] - row["score_low"] for row in rows]) > 0).all()


@pytest.mark.parametrize("step_s", [30, 60])
def test_the_coarsest_trackers_are_unknown_with_the_cause(step_s):
    row = verdict(repeated("udds", 4)[::step_s])
    assert row["style"] == "unknown"
    assert row["note"].startswith(f"too coarsely sampled: a speed every {step_s} s")


def test_silence_while_parked_is_not_missing_driving():
    log = log_of(np.tile(np.append(cycle("udds")["speed_kmh"].to_numpy()[:510], [0] * 200), 4))
    talkative = verdict(thinned(log, "10 s"))
    only_on_the_move = with_positions(log).pipe(thinned, "10 s").filter(pl.col("speed_kmh") > 0)
    for silent in verdict(thinned(log, "10 s, silent at rest")), verdict(only_on_the_move):
        assert silent["score"] == pytest.approx(talkative["score"], abs=2)
        assert silent["scored_share"] > 0.95


def test_silence_on_the_move_is_missing_driving():
    log = with_positions(repeated("hwfet", 3))[::10].filter(pl.col("time_s") % 400 < 280)
    assert verdict(log)["scored_share"] < 0.75


def test_a_fine_loggers_dropouts_stay_gaps():
    log = repeated("hwfet", 2).filter(pl.col("time_s") % 75 < 55)
    assert np.isnan(trip_of(log).speed_mps).mean() > 0.25


def test_a_model_does_not_judge_what_is_too_coarse_for_it():
    model = train(*small_fleet(6))
    log = log_of(stop_and_go(2.0, 900))
    assert verdict(log, model=model)["style"] == "aggressive"
    row = verdict(log[::10], model=model)
    assert (row["style"], row["note"][:20]) == ("unknown", "too coarsely sampled")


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
