"""The built-in scorer on drives whose style is known by construction."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scoreboard.loggers import LOGGERS, relogged, with_emergency_stop
from benchmarks.scoreboard.vans import legs, redriven
from drivestyle import analyze
from tests.drives import cycle, log_of, stop_and_go, verdict, with_positions


def test_only_the_aggressive_cycle_is_aggressive():
    styles = [verdict(cycle(name))["style"] for name in ("us06", "udds", "hwfet")]
    assert [style == "aggressive" for style in styles] == [True, False, False]


def test_harder_driving_scores_higher():
    rows = [verdict(log_of(stop_and_go(mps2))) for mps2 in (0.35, 0.8, 1.5, 2.5)]
    assert (np.diff([row["score"] for row in rows]) > 3).all()
    assert (rows[0]["style"], rows[-1]["style"]) == ("cautious", "aggressive")


@pytest.mark.parametrize("logger", LOGGERS)
@pytest.mark.parametrize("name", ["us06", "udds", "hwfet"])
def test_the_logger_does_not_move_the_score(name, logger):
    other = verdict(relogged(cycle(name), logger))
    assert other["score"] == pytest.approx(verdict(cycle(name))["score"], abs=2)


def test_changing_speed_more_often_scores_higher():
    def surges(period_s):
        surge = 10 * (1 - np.cos(np.linspace(0, 2 * np.pi, 20)))
        return verdict(log_of(70 + np.tile([*surge, *[0] * (period_s - 20)], 1200 // period_s)))

    seldom, often = surges(60), surges(20)
    assert (seldom["style"], often["style"]) == ("normal", "aggressive")


def test_a_coarse_log_in_fine_rows_is_still_coarse():
    held = np.repeat(cycle("us06")["speed_kmh"].to_numpy()[::10], 10)
    thinned = verdict(log_of(held[::10], step_s=10))
    assert verdict(log_of(held))["score"] == pytest.approx(thinned["score"], abs=2)


def test_one_emergency_stop_does_not_ruin_a_trip():
    drive = np.tile(cycle("hwfet")["speed_kmh"].to_numpy(), 3)[:1800]
    calm, stopped = (verdict(log_of(kmh))["score"] for kmh in (drive, with_emergency_stop(drive)))
    assert 0 < stopped - calm < 3


def test_speed_and_bends_raise_a_smooth_drive():
    smooth = verdict(log_of([80] * 600))["score"]
    assert verdict(log_of([160] * 600))["style"] == "aggressive"
    assert verdict(log_of([80] * 600, speed_limit_kmh=50))["style"] == "aggressive"
    assert verdict(log_of([80] * 600, speed_limit_kmh=80))["score"] == smooth
    bends = verdict(with_positions(log_of([80] * 600), radius_m=120))
    assert (bends["style"], bends["why"][:10]) == ("aggressive", "Fast bends")
    assert verdict(with_positions(log_of([80] * 600), radius_m=800))["score"] == smooth


def test_a_deeper_pedal_raises_the_score():
    speed = stop_and_go(1)
    pressed = np.clip(np.gradient(speed) / 3.6, 0, None)
    light, deep = (verdict(log_of(speed, pedal_pct=depth * pressed))["score"] for depth in (20, 80))
    assert deep > light + 3


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        (log_of([0] * 600), "standing"),
        (log_of([50] * 30), "too short"),
        (log_of([50]), "too short"),
        (log_of([*[0] * 300, 5, 10, *[15] * 20, 10, 5, 0]), "too short"),
        (log_of([50] * 100, step_s=60), "too coarsely sampled"),
    ],
)
def test_what_cannot_be_told_is_unknown_with_its_cause(log, cause):
    row = verdict(log)
    assert (row["style"], row["score"], row["score_low"]) == ("unknown", None, None)
    assert row["note"].startswith(cause)


def test_a_score_does_not_depend_on_the_other_trips():
    names = ("udds", "us06")
    together = analyze([cycle(name).with_columns(trip=pl.lit(name)) for name in names]).trips
    assert together["score"].to_list() == [verdict(cycle(name))["score"] for name in names]


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.floats(0.05, 2.5), st.integers(2, 400))
def test_any_drive_has_a_score_in_range_made_of_its_points(seed, roughness, seconds):
    steps = np.random.default_rng(seed).normal(0, 3.6 * roughness, seconds)
    row = verdict(log_of(np.clip(60 + np.cumsum(steps), 0, 220)))
    if row["style"] == "unknown":
        assert row["note"]
    else:
        assert 0 <= row["score_low"] <= row["score"] <= row["score_high"] <= 100
        points = sum(value or 0 for name, value in row.items() if name.endswith("_points"))
        assert row["score"] == pytest.approx(50 + points, abs=0.3)


def test_intervals_narrow_with_more_driving():
    short, long = (verdict(log_of(stop_and_go(1, seconds))) for seconds in (120, 6000))
    assert long["score_high"] - long["score_low"] < 0.5 * (short["score_high"] - short["score_low"])


def test_repeated_emergency_stops_are_a_habit():
    lap = [*[90] * 80, 68, 46, 24, 2, 0, 0, *np.arange(0, 90, 2.5)]
    assert verdict(log_of(lap * 14))["style"] == "aggressive"


def test_noise_is_not_blamed_on_the_driver():
    clean = cycle("hwfet")["speed_kmh"].to_numpy()
    noise = np.random.default_rng(0).normal(size=len(clean))
    noisy, hopeless = (verdict(log_of(np.abs(clean + kmh * noise))) for kmh in (1.5, 4))
    assert noisy["score"] == pytest.approx(verdict(log_of(clean))["score"], abs=3)
    assert (hopeless["note"][:9], hopeless["harsh_braking"]) == ("too noisy", None)


def test_gaps_count_as_driving_that_was_not_seen():
    second = pl.col("time_s")
    assert verdict(cycle("hwfet").filter(second % 100 < 75))["scored_share"] < 0.76
    patchy = verdict(cycle("hwfet").filter(second % 100 < 40))
    assert (patchy["note"][:13], patchy["harsh_braking"]) == ("too many gaps", None)


def test_a_limit_of_ones_own_counts_as_a_logged_one():
    given = verdict(log_of([120] * 1800), thresholds={"speed_limit": 80})
    assert given["score"] == verdict(log_of([120] * 1800, speed_limit_kmh=80))["score"]
    assert (given["style"], given["why"][:10]) == ("aggressive", "High speed")
    assert given["advice"].startswith("Slow down")


def test_the_time_over_the_limit_counts_and_not_the_episodes():
    def points(over_s, episodes):
        spell = [100] * (over_s // episodes) + [130] * ((1800 - over_s) // episodes)
        row = verdict(log_of([120] * 1800, speed_limit_kmh=np.tile(spell, episodes)))
        return row["score"]

    assert points(600, 1) == pytest.approx(points(600, 10), abs=0.3)
    assert points(1200, 1) > points(600, 10) + 8


def test_close_following_counts_where_the_headway_is_logged():
    def following(headway_s):
        return verdict(cycle("hwfet").with_columns(headway_s=headway_s))

    unlogged = verdict(cycle("hwfet"))
    assert unlogged["headway_points"] is None
    assert following(2.0)["score"] == unlogged["score"]
    close = following(0.7)
    assert (close["style"], close["why"][:15]) == ("aggressive", "Close following")


def test_the_pedal_counts_against_its_own_travel():
    log = redriven(stop_and_go(1.2, 900, top_kmh=80), 20, pedal=True)
    full, short = (verdict(log.with_columns(pl.col("pedal_pct") * end)) for end in (1, 0.7))
    assert short["score"] == pytest.approx(full["score"], abs=0.2)


def test_the_pedal_counts_for_more_where_the_engine_is_the_limit():
    floored = redriven(legs(90, 90), 12, pedal=True)
    assert verdict(floored.drop("pedal_pct"))["style"] == "normal"
    row = verdict(floored)
    assert (row["style"], row["why"][:21]) == ("aggressive", "Deep use of the pedal")


@pytest.mark.parametrize("range_kmh", [1, 3])
def test_quiet_hours_do_not_wash_out_the_rest(range_kmh):
    harsh = np.tile(cycle("us06")["speed_kmh"].to_numpy(), 2)
    cruise = 100 + range_kmh * np.sin(np.arange(7200) / 9) / 2
    drive = [*harsh, *np.arange(0, 100, 3), *cruise, *np.arange(100, 0, -3)]
    assert verdict(log_of(drive))["style"] == "aggressive"


def test_smoothness_does_not_cancel_speeding():
    assert verdict(log_of([42] * 1800, speed_limit_kmh=30))["style"] == "aggressive"


def test_a_walk_is_set_aside():
    walk = 5.3 + np.sin(np.arange(600) / 3) + 5 * (np.arange(600) % 80 == 40)
    row = verdict(log_of([*cycle("us06")["speed_kmh"], *walk]))
    assert row["score"] == pytest.approx(verdict(cycle("us06"))["score"], abs=0.3)
    assert row["note"] == "set aside: walking pace"


def test_a_stuck_speed_is_set_aside_unless_the_positions_bear_it_out():
    before = cycle("udds")["speed_kmh"].to_numpy()[:1000]
    log = log_of([*before, *[before[-1]] * 1800])
    stuck, right = verdict(log), verdict(log_of(before))
    assert stuck["note"] == "set aside: a stuck speed"
    for column in "score", "distance_km", "scored_share", "harsh_braking":
        assert stuck[column] == pytest.approx(right[column], rel=0.01)
    assert verdict(with_positions(log))["note"] is None


@pytest.mark.parametrize("top_kmh", [300, 850])
def test_a_train_or_a_plane_is_set_aside(top_kmh):
    away = np.arange(0, top_kmh, 2.0)
    ride = [*away, *top_kmh + 3 * np.sin(np.arange(1200) / 30), *away[::-1], 0]
    row, right = verdict(log_of([*cycle("udds")["speed_kmh"], *ride])), verdict(cycle("udds"))
    assert row["note"] == "set aside: a train or a plane"
    for column in "score", "distance_km", "max_speed_kmh":
        assert row[column] == pytest.approx(right[column], rel=0.01)


def test_a_gap_proves_the_change_of_speed_across_it():
    speed = stop_and_go(2.0, 1200, top_kmh=80)
    changing = np.abs(np.gradient(speed)) > 1
    whole = verdict(log_of(speed))
    some = verdict(log_of(speed).filter(~(changing & (np.arange(1200) % 300 < 100))))
    assert some["score"] == pytest.approx(whole["score"], abs=3)
    assert verdict(log_of(speed).filter(~changing))["style"] in ("aggressive", "unknown")


def test_the_reasons_name_what_the_mean_hides():
    mild = np.tile(cycle("udds")["speed_kmh"].to_numpy(), 4)
    dash = [*np.arange(0, 184, 4), 184, *np.arange(184, 0, -4)]
    row = verdict(log_of([*mild, *dash]))
    assert row["style"] == "normal"
    assert "Aggressive for" in row["why"]
    assert row["why"].endswith("Top speed 184 km/h.")
    assert not row["advice"].startswith("Nothing")


def test_a_very_fast_car_is_no_train():
    dash = [*np.arange(0, 255, 7), *255 + np.sin(np.arange(150)), *np.arange(255, 0, -8), 0]
    row = verdict(log_of([*cycle("udds")["speed_kmh"], *dash]))
    assert (row["style"], row["note"]) == ("aggressive", None)


def test_a_long_cruise_that_ends_in_firm_braking_is_not_stuck():
    cruise = [*np.arange(0, 120, 4), *[120] * 1800, *np.arange(120, 0, -9)]
    assert verdict(log_of([*cycle("udds")["speed_kmh"], *cruise]))["note"] is None
