import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivestyle import read_trips
from drivestyle.features.events import HARSH_KINDS, Thresholds, find_events

BRAKING, ACCELERATION, CORNERING = HARSH_KINDS
ROWS = 41


def tracker(step_s=30, **columns):
    """A log at about 60 km/h. A column given as a dict is blank in the other rows."""
    cells = {
        name: [values.get(row) for row in range(ROWS)] if isinstance(values, dict) else values
        for name, values in columns.items()
    }
    speed = 60 + 5 * np.sin(np.arange(ROWS))
    return pl.DataFrame({"time_s": np.arange(ROWS) * step_s, "speed_kmh": speed, **cells})


def seen(log):
    (trip,) = read_trips(log)
    return find_events(trip, Thresholds())


def times(log, kind=BRAKING):
    events = seen(log)[kind].events
    return events and [event.start_s for event in events]


@pytest.mark.parametrize(
    ("header", "cell", "kind"),
    [
        ("Event", "Harsh Braking", BRAKING),
        ("alarm", "overspeed,hardBraking", BRAKING),
        ("Status", "HARSH_BRAKE", BRAKING),
        ("Event Type", "Rapid Acceleration", ACCELERATION),
        ("alarmType", "sharp_left_turn_alarm", CORNERING),
        ("attributes", '{"ignition":false,"alarm":"hardCornering"}', CORNERING),
        ("Événement", "Freinage brusque", BRAKING),
        ("Событие", "Резкий поворот", CORNERING),
        ("报警类型", "急加速", ACCELERATION),
        ("io253", 2, BRAKING),
        ("Green Driving Type", "Cornering", CORNERING),
        ("harsh.braking.event", True, BRAKING),
        ("Hard Accel", "yes", ACCELERATION),
        ("harsh_turn", 1, CORNERING),
    ],
)
def test_a_report_however_it_is_exported(tmp_path, header, cell, kind):
    log = tracker(**{header: {0: cell, 7: cell, 8: cell}})
    log.write_csv(tmp_path / "van.csv")
    for source in log, tmp_path / "van.csv":
        found = seen(source)
        assert [event.start_s for event in found[kind].events] == [0.5, 210, 240]
        assert all(e.origin == "tracker" and math.isnan(e.peak) for e in found[kind].events)
        assert found[kind].seen_km == pytest.approx(20, rel=0.01)
        assert not any(found[other].events for other in HARSH_KINDS if other != kind)


@pytest.mark.parametrize(
    "cell",
    ["Ignition on", "Braking", "Harsh braking end", "No harsh braking", "harshBrake=0", "2", None],
)
def test_a_column_that_never_names_a_kind_gives_no_zero(cell):
    found = seen(tracker(event=pl.Series([cell] * ROWS, dtype=pl.String)))
    assert [(s.events, s.seen_km) for s in found.values()] == [(None, 0)] * 4
    assert found[BRAKING].silent_km == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0] * 41, []),
        ([1] * 41, []),
        ([0] * 5 + [1, 1] + [0] * 34, [150, 180]),
        ([0] * 5 + [2] + [0] * 35, [135, 150]),
        ([0] * 5 + [1] * 36, [150]),
        ([57] * 5 + [58] * 5 + [60] * 31, [150, 285, 300]),
        ([57] * 5 + [0] + [57] * 4 + [58] * 31, [300]),
        ({5: 1, 10: 2, 20: 3}, [150, 300, 600]),
        ([0.0] * 5 + [-0.45] + [0.0] * 35, [150]),
    ],
)
def test_flags_and_counters(values, expected):
    assert times(tracker(harsh_braking=values)) == expected
    assert times(tracker(harsh_braking=values).reverse()) == expected


def test_peaks_are_in_si_units_with_our_signs():
    for columns in (
        {"event": {5: "Harsh braking (0,45 g)"}},
        {"event": {5: "Harsh braking"}, "G-Force": {5: -0.45}},
        {"io253": {5: 2}, "io254": {5: 45}},
        {"Harsh braking (mg)": {5: 450}},
    ):
        assert [event.peak for event in seen(tracker(**columns))[BRAKING].events] == [-4.41]
    assert math.isnan(seen(tracker(io253={5: 3}, io254={5: 45}))[CORNERING].events[0].peak)


def test_extra_rows_may_share_a_time_or_have_no_speed():
    extra = {"time_s": [60, 60, 75, 76, 300], "event": ["Harsh brake"] * 5}
    log = pl.concat([pl.DataFrame(extra), tracker()], how="diagonal").sort("time_s")
    assert times(log) == [60, 75, 300]


def test_what_both_saw_counts_once():
    log = tracker(1, event={22: "Harsh braking", 36: "Harsh braking"}).with_columns(
        speed_kmh=np.interp(np.arange(ROWS), [18, 22], [90, 20])
    )
    assert [(e.origin, round(e.end_s)) for e in seen(log)[BRAKING].events] == [
        ("measured", 22),
        ("tracker", 36),
    ]


def test_a_vehicle_is_judged_by_its_own_rows_on_all_its_trips():
    later = tracker(vehicle=["a"] * ROWS).with_columns(pl.col("time_s") + 9000)
    own = pl.concat(
        [tracker(vehicle=["a"] * ROWS, event={5: "hardBraking"}), later], how="diagonal"
    )
    export = pl.concat([own, tracker(vehicle=["b"] * ROWS)], how="diagonal").sort("time_s")

    def counts(log):
        found = [find_events(trip, Thresholds())[BRAKING] for trip in read_trips(log)]
        return sorted(
            (s.seen_km, s.silent_km, -1 if s.events is None else len(s.events)) for s in found
        )

    assert [count for *_, count in counts(export)] == [-1, 0, 1]
    assert counts(export) == counts(export.filter(vehicle="b")) + counts(own)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, ROWS - 1), min_size=1), st.integers(1, 79))
def test_the_parts_of_a_trip_share_its_events_out(rows, cut):
    (trip,) = read_trips(tracker(event=dict.fromkeys(rows, "Harsh braking")))
    parts = trip.part(0, cut * 15), trip.part(cut * 15, trip.duration_s)
    assert sum(len(find_events(part, Thresholds())[BRAKING].events) for part in parts) == len(rows)


def test_a_coarse_log_shows_no_cornering_or_speeding():
    lateral = {"lateral_acceleration_mps2": [0.0] * 20 + [4.0] + [0.0] * 20}
    found = seen(tracker(speed_limit_kmh=[100] * ROWS, **lateral))
    for kind in CORNERING, "speeding":
        assert found[kind].events is None
        assert "too far apart" in found[kind].cause


def test_a_fine_accelerometer_beside_a_coarse_speed_shows_cornering():
    speed = {row: 60.0 + row / 5 for row in range(0, ROWS, 5)}
    lateral = [0.0] * 20 + [4.0] * 5 + [0.0] * 16
    assert (
        len(times(tracker(1, speed_kmh=speed, lateral_acceleration_mps2=lateral), CORNERING)) == 1
    )


def test_speeding_up_after_a_sign_between_two_rows_is_not_speeding():
    limits = [50] * 20 + [100] * 21
    assert times(tracker(10, speed_kmh=limits, speed_limit_kmh=limits), "speeding") == []
    assert len(times(tracker(10, speed_kmh=limits, speed_limit_kmh=[50] * ROWS), "speeding")) == 1


def test_a_burst_of_rows_is_no_fair_sample():
    time = [*range(0, 600, 30), *range(600, 606), *range(630, 1200, 30)]
    log = pl.DataFrame({"time_s": time, "speed_kmh": np.interp(time, [600, 605], [90, 20])})
    assert seen(log)[BRAKING][:2] == (None, 0)


@pytest.mark.parametrize("header", ["vehicle_type", "Vehicle Class", "Fahrzeugtyp", "car type"])
def test_a_type_is_no_vehicle(header):
    (trip,) = read_trips(tracker(**{header: ["van"] * ROWS}))
    assert trip.vehicle is None


def test_inspect_shows_them(command, tmp_path):
    tracker(alarm={5: "hardBraking"}).write_csv(tmp_path / "van.csv")
    text = command("inspect", tmp_path / "van.csv").out
    assert """harsh_braking: column "alarm", the tracker's own events: 1""" in text
    assert 'harsh_cornering: column "alarm" never reports it' in text
    (trip,) = json.loads(command("inspect", tmp_path / "van.csv", "--json").out)["trips"]
    assert list(trip["unseen_events"]) == [ACCELERATION, CORNERING, "speeding"]
