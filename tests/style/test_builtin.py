"""The built-in scorer on drives whose style is known by construction."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.scorer import as_other_loggers, emergency_stop_change
from drivestyle import analyze
from tests.drives import cycle, log_of, stop_and_go, verdict, with_positions


def test_only_the_aggressive_cycle_is_aggressive():
    styles = [verdict(cycle(name))["style"] for name in ("us06", "udds", "hwfet")]
    assert [style == "aggressive" for style in styles] == [True, False, False]


def test_harder_driving_scores_higher():
    rows = [verdict(log_of(stop_and_go(mps2))) for mps2 in (0.35, 0.8, 1.5, 2.5)]
    assert (np.diff([row["score"] for row in rows]) > 3).all()
    assert (rows[0]["style"], rows[-1]["style"]) == ("cautious", "aggressive")


@pytest.mark.parametrize("name", ["us06", "udds", "hwfet"])
def test_the_logger_does_not_move_the_score(name):
    changes = as_other_loggers(cycle(name))
    assert changes.pop("30 s") is None
    assert max(abs(changes.pop(step)) for step in ("5 s", "10 s")) < 5
    assert max(map(abs, changes.values())) < 3


def test_a_coarse_log_in_fine_rows_is_still_coarse():
    held = np.repeat(cycle("us06")["speed_kmh"].to_numpy()[::10], 10)
    thinned = verdict(log_of(held[::10], step_s=10))
    assert verdict(log_of(held))["score"] == pytest.approx(thinned["score"], abs=2)


def test_one_emergency_stop_does_not_ruin_a_trip():
    assert 0 < emergency_stop_change(np.full(1800, 110.0)) < 3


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
        (log_of([*[0] * 300, 5, *[10] * 20, 5, 0]), "too short"),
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
