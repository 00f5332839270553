"""Speeds, positions and the clock are held against each other, on drives whose truth is known."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import cleaning
from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.logs import ReadOptions, load_trips
from drivestyle.logs.clean.resample import Stretches
from tests.drives import cycle, log_of, trip_of, verdict, with_positions
from tests.logs.drives import events

METRE = 1 / 111_195
TOWN = with_positions(log_of(cycle("udds")["speed_kmh"][:506]), 3000)
ROUTE = TOWN.drop("speed_kmh")
KNOWN = [with_positions(log_of(cycle(name)["speed_kmh"][:766]), 1500) for name in ("udds", "hwfet")]
TIME, SPEED, NORTH = pl.col("time_s"), pl.col("speed_kmh"), pl.col("latitude")
PLACE = pl.col("latitude", "longitude")
NOISE = np.random.default_rng(0).normal(0, METRE, len(TOWN))


def during(start_s, end_s, faulty, column=SPEED):
    return pl.when(~TIME.is_between(start_s, end_s)).then(column).otherwise(faulty)


def held_and_blended():
    """A reading every 4.5 s, exported as the mean over each 1.5 s."""
    fine = np.arange(0, 505.5, 0.1)
    held = np.interp((fine - 0.4) // 4.5 * 4.5, TOWN["time_s"], TOWN["speed_kmh"]).round()
    return log_of(held.reshape(-1, 15).mean(axis=1).round(), 1.5)


def left_running():
    """The speed sticks during the last stop, and the logger goes on for a quarter of an hour."""
    parked = TOWN[[-1] * 180].with_columns(time_s=510 + 5.0 * np.arange(180))
    return pl.concat([TOWN, parked]).with_columns(during(499, 2000, TOWN["speed_kmh"][499]))


FAULTY = {
    "zero speed": TOWN.with_columns(during(200, 285, 0)),
    "stuck speed": TOWN.with_columns(during(100, 220, TOWN["speed_kmh"][100])),
    "stale after the drive": left_running(),
    "divided twice": TOWN.with_columns(SPEED / 3.6**2),
    "unit changes": TOWN.with_columns(during(0, 150, SPEED / 3.6)).rename({"speed_kmh": "speed"}),
    "unit changes at speed": TOWN.with_columns(during(250, 600, SPEED / 1.609344)),
    "held and blended": held_and_blended(),
    "seconds repeat": ROUTE.with_columns(TIME - (TIME % 7 == 3)),
    "bursts": TOWN.with_columns(TIME // 5 * 5 + 4 + TIME % 5 / 1000),
    "wobble at rest": ROUTE.with_columns(PLACE + 2 * NOISE * (TOWN["speed_kmh"] == 0).to_numpy()),
    "unmarked network fixes": ROUTE.with_columns(NORTH + (TIME % 6 == 5) * pl.Series(80 * NOISE)),
    "four decimals": ROUTE.with_columns(PLACE.round(4)),
    "one late fix": ROUTE.with_columns(during(250, 250, PLACE.shift(3), PLACE))[::5],
    "positions freeze": TOWN.with_columns(during(200, 300, None, PLACE).forward_fill()),
    "positions leap": TOWN.with_columns(during(200, 300, NORTH + 0.05, NORTH)),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_fault_leaves_the_drive_as_it_was(fault):
    row = verdict(FAULTY[fault])
    assert row["distance_km"] == pytest.approx(5.78, rel=0.03)
    assert row["max_speed_kmh"] == pytest.approx(91.3, rel=0.03)
    assert row["score"] == pytest.approx(verdict(TOWN)["score"], abs=4)
    assert not events(trip_of(FAULTY[fault]))


def test_uneven_steps_keep_the_distance():
    rows = np.cumsum([0, *[31, 4, 25, 28, 21, 4] * 4, 30, 23])
    assert trip_of(ROUTE[rows]).distance_km == pytest.approx(5.78, rel=0.04)


@pytest.mark.parametrize("lag_s", [0, 3])
@pytest.mark.parametrize("name", ["udds", "us06", "hwfet"])
def test_a_sound_speed_is_left_exactly_as_it_is(name, lag_s):
    log = with_positions(cycle(name), 300).with_columns(PLACE.shift(lag_s))
    trip = trip_of(log)
    assert np.allclose(trip.speed_mps[::2] * 3.6, log["speed_kmh"], rtol=0, atol=1e-9)
    assert not trip.provenance.repairs


@pytest.mark.parametrize("dropped", [[], ["speed_kmh"]])
@pytest.mark.parametrize("lasts_s", [2, 3.5])
def test_an_emergency_stop_that_the_positions_show_is_kept(dropped, lasts_s):
    kmh = np.interp(np.arange(900) / 10, [30, 30 + lasts_s], [28 * lasts_s, 0])
    log = with_positions(log_of(kmh, 0.1))[::10].drop(dropped)
    assert events(trip_of(log)) == ["harsh_braking"]


def test_braking_between_two_bursts_of_speed_is_kept():
    kmh = np.interp(np.arange(900) / 10, [0, 30, 40, 42, 50, 90], [0, 60, 110, 85, 125, 125])
    log = with_positions(log_of(kmh, 0.1))[::20]
    assert np.allclose(trip_of(log).speed_mps * 3.6, kmh[:881:5])


def test_cruise_control_through_a_tunnel_is_kept():
    log = with_positions(log_of(np.interp(np.arange(400), [0, 60, 340, 400], [0, 80, 80, 0])))
    assert np.isfinite(trip_of(log.with_columns(during(100, 200, None, PLACE))).speed_mps).all()


def test_sources_that_both_look_like_driving_and_disagree_make_a_gap_with_a_cause():
    other = np.interp(TOWN["time_s"], [180, 230, 270, 330], [0, 55, 45, 0])
    trip = trip_of(TOWN.with_columns(SPEED - other * (TOWN["speed_kmh"].to_numpy() > other)))
    assert np.isnan(trip.speed_mps[2 * 225 : 2 * 275]).all()
    assert np.isfinite(trip.speed_mps[: 2 * 160]).all()
    assert "speed and positions disagree" in str(trip.provenance.repairs)


def fleet(**per_kmh):
    logs = (
        TOWN.select(TIME, PLACE, speed=SPEED * f, vehicle=pl.lit(v)) for v, f in per_kmh.items()
    )
    return pl.concat(logs)


def test_each_vehicle_has_its_own_unit():
    trips = read_trips(fleet(a=1, b=1, c=1 / 1.609344, d=1 / 1.852))
    assert [trip.distance_km for trip in trips] == pytest.approx([5.78] * 4, abs=0.01)
    assert [t.provenance.origins["speed"].unit for t in trips] == ["km/h", "km/h", "mph", "knots"]


@pytest.mark.parametrize(("per_kmh", "read"), [(1, 3), (1 / 3.6, 2)])
def test_a_vehicle_with_no_positions_takes_a_unit_only_if_the_others_share_one(per_kmh, read):
    log = fleet(a=1, b=per_kmh, c=1).with_columns(pl.when(pl.col("vehicle") != "c").then(PLACE))
    batch = load_trips(log, ReadOptions())
    assert [round(trip.distance_km, 2) for trip in batch.results.values()] == [5.78] * read


@pytest.mark.parametrize("radius_m", [150, 300, 3000])
@pytest.mark.parametrize("step_s", [1, 10, 30, 60])
@pytest.mark.parametrize(("unit", "kmh"), [("knots", 1.852), ("mph", 1.609344)])
def test_knots_and_mph_are_never_taken_for_each_other(unit, kmh, step_s, radius_m):
    drive = log_of(np.tile(cycle("udds")["speed_kmh"], 3))
    driven = np.cumsum(drive["speed_kmh"].to_numpy() / 3.6)
    path = np.cumsum(np.diff(driven, prepend=0) * np.exp(0.8j * np.sin(driven / radius_m))) * METRE
    log = drive.select(TIME, speed=SPEED / kmh, lat=20 + path.imag, lon=path.real / 0.94)[::step_s]
    try:
        assert trip_of(log).provenance.origins["speed"].unit == unit
    except LogError:
        assert step_s >= 10


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(KNOWN), st.booleans(), st.integers(0, 2**32))
def test_a_random_mix_of_faults_is_right_or_a_named_gap(log, speed, seed):
    faulty = cleaning.random_mix(log, np.random.default_rng(seed), speed=speed)
    assert cleaning.outcome(faulty, trip_of(log)) in ("right", "gap", "refused")


@given(*[st.lists(st.booleans(), min_size=20, max_size=20)] * 2)
def test_stretches_combine_as_their_seconds_do(first, second):
    seconds, every = np.arange(20.0), Stretches(np.arange(20.0), np.arange(1.0, 21))
    a, b = every.only(np.array(first)), every.only(np.array(second))
    assert ((a | b).hold(seconds + 0.5) == np.logical_or(first, second)).all()
    assert ((a & b).hold(seconds + 0.5) == np.logical_and(first, second)).all()
    assert (a.overlap_s(every) == first).all()


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(2, 40), st.booleans(), st.integers(0, 2**32))
def test_any_few_rows_give_a_possible_speed_or_a_refusal(rows, speed, seed):
    rng = np.random.default_rng(seed)
    log = pl.DataFrame(
        {
            "time_s": np.cumsum(rng.choice(rng.choice([0, 0.001, 0.1, 1, 1, 5, 40], 3), rows)),
            "speed_kmh": rng.choice(rng.choice([0, 0, 3, 30, 33, 255, 900, np.nan], 3), rows),
            "lat": 48 + METRE * np.cumsum(rng.choice(rng.choice([0, 0, -3, 9, 50, 900], 2), rows)),
            "lon": 9.0,
        }
    )
    try:
        trips = read_trips(log if speed else log.drop("speed_kmh"))
    except LogError:
        return
    for trip in trips:
        assert not ((trip.speed_mps < 0) | (trip.speed_mps > 400 / 3.6)).any()


def test_real_drives_with_sound_speeds_are_not_disputed(data):
    for logs in map(cleaning.real_logs(data).get, ("polidriving", "columbus")):
        for log in logs:
            alone = trip_of(log.select("time_s", "speed_kmh"))
            assert np.array_equal(trip_of(log).speed_mps, alone.speed_mps, equal_nan=True)


def test_a_gap_between_sources_that_disagree_is_named_in_the_note():
    other = np.interp(TOWN["time_s"], [180, 230, 270, 330], [0, 55, 45, 0])
    log = TOWN.with_columns(SPEED - other * (TOWN["speed_kmh"].to_numpy() > other))
    assert "a gap where speed and positions disagree" in verdict(log)["note"]


def test_a_logger_that_freezes_for_good_leaves_the_drive_before_it_scored():
    frozen = TOWN[[300] * 900].with_columns(time_s=301.0 + np.arange(900))
    row, before = verdict(pl.concat([TOWN[:301], frozen])), verdict(TOWN[:301])
    assert row["score"] == pytest.approx(before["score"], abs=1)
    assert row["note"] == "set aside: a stuck speed"


@pytest.mark.parametrize(("kmh", "step"), [(4, 1), (7, 10), (40, 1)])
def test_a_speed_frozen_for_minutes_while_parked_does_not_count(kmh, step):
    parked = TOWN[[-1] * 400].with_columns(time_s=506.0 + np.arange(400), speed_kmh=float(kmh))
    assert trip_of(pl.concat([TOWN, parked])[::step]).distance_km == pytest.approx(5.78, rel=0.02)


def test_waves_of_traffic_are_not_vehicles_that_take_turns():
    waves = log_of(50 + 15 * np.sin(np.arange(181) * np.pi / 3), 10)
    assert trip_of(waves).distance_km == pytest.approx(25, rel=0.01)
    with pytest.raises(LogError, match="mixes vehicles"):
        trip_of(log_of(np.tile([35, 50, 65], 60) + np.arange(180) / 50, 10))


@pytest.mark.parametrize("step", [1, 10])
def test_positions_cut_to_three_decimals_give_the_distance_and_no_style(step):
    row = verdict(KNOWN[1].drop("speed_kmh").with_columns(PLACE.round(3))[::step])
    assert row["style"] == "unknown"
    assert row["distance_km"] == pytest.approx(16.5, rel=0.03)


def test_seconds_that_often_repeat_and_skip_are_no_higher_rate():
    trip = trip_of(TOWN.with_columns(TIME - (TIME % 3 == 2)))
    assert np.allclose(trip.speed_mps[:1000:2] * 3.6, TOWN["speed_kmh"][:500])


def test_whole_metres_a_second_show_no_more_events_than_the_drive_had():
    log = cycle("us06")
    rounded = log.with_columns((SPEED / 3.6).round() * 3.6)
    assert len(events(trip_of(rounded))) <= len(events(trip_of(log)))
    stop = log_of(np.append(rounded["speed_kmh"][:300], [108, 86.4, 64.8, 43.2, 21.6, 0, 0, 0]))
    assert events(trip_of(stop)).count("harsh_braking") == 1


@pytest.mark.parametrize("factor", [3.6, 3.6**-2])
def test_a_change_of_unit_in_a_coarse_log_is_placed_by_the_track(factor):
    log = with_positions(cycle("udds"), 1500).with_columns(during(685, 2000, SPEED * factor))
    assert trip_of(log[::10]).max_speed_kmh == pytest.approx(91, abs=1)
