"""The logs against kinematics, the course and the study's design."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.spatial import KDTree

from drivestyle.errors import UsageError
from drivestyle.simulate import STYLES, _vehicle, simulate_study, simulate_style_change
from drivestyle.simulate._course import build_road
from drivestyle.simulate._drivers import Habits, draw_character, draw_habits, plan_speed

SPEED, LATERAL = pl.col("speed_kmh") / 3.6, pl.col("lateral_acceleration_mps2")


@pytest.fixture(scope="module")
def study():
    return simulate_study()


@pytest.fixture(scope="module")
def some_logs(study):
    return study.logs.partition_by("trip")[::23]


@pytest.fixture(scope="module")
def change():
    return simulate_style_change("cautious", "aggressive", seed=0)


def test_the_design_is_the_papers(study):
    assert ",".join(study.logs.columns) == (
        "driver,trip,scene,time_s,speed_kmh,longitudinal_acceleration_mps2,"
        "lateral_acceleration_mps2,throttle_pct,steering_deg,x_m,y_m,speed_limit_kmh"
    )
    assert study.labels["trip"].n_unique() + len(study.void) == 600
    assert len(study.void) < 12
    assert study.logs["trip"].unique(maintain_order=True).equals(study.labels["trip"])
    styles = study.labels.unique(["driver", "style"])["style"].value_counts()
    assert dict(styles.rows()) == {"cautious": 7, "normal": 7, "aggressive": 6}
    durations = study.logs.group_by("scene", "trip").agg(pl.max("time_s"))
    means = durations.group_by("scene").agg(pl.mean("time_s"))["time_s"].to_list()
    assert means == pytest.approx([200] * 3, rel=0.1)
    assert study.logs["throttle_pct"].is_between(0, 100).all()
    assert study.logs.drop("speed_limit_kmh").null_count().sum_horizontal().item() == 0
    limits = set(study.logs.select("scene", "speed_limit_kmh").unique().rows())
    assert limits == {("bends", 60), ("bends", None), ("obstacles", None), ("s-bend", None)}


def test_speed_is_the_integral_of_acceleration(some_logs, change):
    for log in (*some_logs, change[0]):
        assert np.allclose(np.diff(log["time_s"]), 0.1)
        integral = log["longitudinal_acceleration_mps2"].cum_sum() * 0.1
        assert (integral - log["speed_kmh"] / 3.6).abs().max() < 0.02


def test_positions_give_the_logged_speed_and_lateral_acceleration(some_logs, change):
    for log in (*some_logs, change[0]):
        place = log["x_m"].to_numpy() + 1j * log["y_m"].to_numpy()
        velocity = (place[6:] - place[:-6]) / 0.6
        acceleration = (place[6:] - 2 * place[3:-3] + place[:-6]) / 0.3**2
        sideways = (acceleration * np.exp(-1j * np.angle(velocity))).imag
        assert np.abs(np.abs(velocity) - log["speed_kmh"][3:-3].to_numpy() / 3.6).max() < 0.15
        error = sideways - log["lateral_acceleration_mps2"][3:-3].to_numpy()
        assert np.sqrt(np.mean(error**2)) < 0.15


def test_lateral_acceleration_in_bends_is_v_squared_over_r(study):
    bends = study.logs.filter(scene="bends").with_columns(
        metre=(SPEED * 0.1).cum_sum().over("trip")
    )
    start = 0.0
    for radius, degrees in (200, 45), (100, -90), (50, 45), (200, 90), (100, -45), (50, -90):
        start += 450
        end = start + radius * np.radians(abs(degrees))
        arc = bends.filter(pl.col("metre").is_between(start + 14, end - 14))
        measured = arc.select((SPEED**2).mean() / LATERAL.mean()).item()
        assert measured == pytest.approx(radius * np.sign(degrees), rel=0.05)
        start = end


def test_cars_stay_in_their_lane_to_its_end(some_logs):
    for log in some_logs:
        heading = build_road([log["scene"][0]]).heading_rad
        fine = np.interp(np.arange(0.05, len(heading), 0.1), np.arange(len(heading)), heading)
        line = np.cumsum(np.c_[np.cos(fine), np.sin(fine)], axis=0) * 0.1
        away, nearest = KDTree(line).query(log.select("x_m", "y_m").to_numpy())
        assert 0.1 < away.max() < 3.75 / 2
        assert len(line) - nearest[-1] < 40


@pytest.mark.parametrize(
    "measure",
    [SPEED.mean(), LATERAL.abs().max(), pl.col("throttle_pct").std()],
    ids=["speed", "lateral", "throttle"],
)
def test_styles_are_ordered_but_overlap_and_runs_differ(study, measure):
    trips = study.logs.filter(scene="bends").group_by("trip").agg(value=measure)
    trips = trips.join(study.labels, on="trip")
    for gentler, harder in pairwise(trips.filter(style=style)["value"] for style in STYLES):
        assert gentler.mean() < harder.mean()
        assert gentler.max() > harder.min()
    variation = trips.group_by("driver").agg(pl.std("value") / pl.mean("value"))
    assert variation["value"].min() > 0.005


def test_the_speed_plan_needs_no_more_than_the_drivers_slowing():
    rng = np.random.default_rng(0)
    for style in STYLES:
        habits = draw_habits(style, draw_character(rng), rng)
        plan = plan_speed(build_road(["bends"]), habits, rng)
        assert -np.diff(plan**2).min() / 2 == pytest.approx(habits.slowing_mps2)


def test_the_speed_plan_follows_signs_and_bends():
    road, rng = build_road(["bends"]), np.random.default_rng(0)
    habits = Habits(80, 1.1, 3.0, 0.4, 0.02, 1.0, 2.0, 1.0)
    plan = np.mean([plan_speed(road, habits, rng) for _ in range(100)], axis=0)
    assert plan[[100, 500]] * 3.6 == pytest.approx([80, 66], rel=0.02)
    assert plan[-190] ** 2 / 50 == pytest.approx(3 * np.sqrt(2), rel=0.03)


def test_a_seed_reproduces_and_a_small_study_is_part_of_a_large_one(study):
    small = simulate_study(drivers=2, runs=2)
    part = study.logs.filter(pl.col("trip").is_in(small.labels["trip"].to_list()))
    assert_frame_equal(small.logs, part)
    other = simulate_study(drivers=2, runs=2, seed=1)
    assert not other.logs["speed_kmh"][:1000].equals(small.logs["speed_kmh"][:1000])


def test_batches_do_not_change_the_study(monkeypatch):
    whole = simulate_study(drivers=2, runs=1)
    monkeypatch.setattr("drivestyle.simulate._study._RUNS_A_PART", 2)
    assert_frame_equal(simulate_study(drivers=2, runs=1).logs, whole.logs)


def test_on_a_slippery_road_the_fast_recordings_are_void(monkeypatch):
    monkeypatch.setattr(_vehicle, "GRIP_MPS2", 3.5)
    wet = simulate_study(drivers=3, runs=1)
    assert "d03-run01-bends" in wet.void
    assert "d01-run01-bends" not in wet.void
    assert len(wet.void) + wet.labels.height == 9
    assert set(wet.logs["trip"]) == set(wet.labels["trip"])
    assert set(wet.void).isdisjoint(wet.logs["trip"])


def test_a_style_change_comes_half_way_through_one_drive(change):
    log, change_s = change
    assert (log["trip"].n_unique(), log["time_s"].max(), change_s) == (1, 1200, 600)
    before, after = log.filter(pl.col("time_s") <= 600), log.filter(pl.col("time_s") > 600)
    assert after["speed_kmh"].mean() > before["speed_kmh"].mean() + 5
    assert after["throttle_pct"].std() > 1.2 * before["throttle_pct"].std()
    steady, _ = simulate_style_change("cautious", "cautious", seed=0)
    assert_frame_equal(steady.drop("trip")[:6001], before.drop("trip"))
    assert not steady["throttle_pct"][:6050].equals(log["throttle_pct"][:6050])


@pytest.mark.parametrize("wrong", [{"drivers": 0}, {"runs": 1.5}, {"seed": -1}, {"runs": 10**9}])
def test_wrong_settings_are_named(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        simulate_study(**wrong)


def test_an_unknown_style_is_named():
    with pytest.raises(UsageError, match="cautious, normal, aggressive; got 'wild'"):
        simulate_style_change("normal", "wild", seed=0)


def test_no_slow_library_is_imported():
    code = "import sys, drivestyle.simulate; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numba", "scipy", "sklearn"}.isdisjoint(loaded)
