"""Simulator studies."""

import numpy as np
import polars as pl
import pytest

from drivestyle import analyze, read_trips
from drivestyle.logs import ReadOptions, load_trips
from tests.logs.drives import Drive, events, one_trip

DRIVE = Drive(120, 10)


def run(**more):
    return DRIVE.frame(x=DRIVE.x, y=DRIVE.y, **more)


def test_controls_and_positions():
    brake = np.maximum(-DRIVE.forward, 0) * 20
    spacing = np.where(DRIVE.time_s < 60, 2 * DRIVE.mps, -1)
    lane = 1 + (DRIVE.time_s > 50)
    signals = one_trip(
        run(steering_rad=DRIVE.left / 9, brake=brake, headway_m=spacing, lane=lane)
    ).signals
    assert np.allclose(signals["x_m"], DRIVE.x)
    assert np.allclose(signals["steering_deg"], np.degrees(DRIVE.left / 9))
    assert np.allclose(signals["brake"], brake / 100)
    assert np.allclose(signals["headway_s"], np.where(spacing > 0, 2, np.nan), equal_nan=True)
    assert np.array_equal(signals["lane"], lane)


def test_the_ground_is_found_where_y_is_up():
    trip = one_trip(DRIVE.frame(x=DRIVE.x, y=np.sin(DRIVE.time_s), z=DRIVE.y))
    assert np.allclose(trip.signals["y_m"], DRIVE.y)


def test_x_and_y_settle_the_speeds_unit():
    DRIVE.check(one_trip(run().rename({"speed_kmh": "speed"})))


def test_speed_from_metres():
    DRIVE.check(one_trip(DRIVE.frame(x_m=DRIVE.x, y_m=DRIVE.y).drop("speed_kmh")), 0.7)


def test_conditions_and_scenes_reach_the_tables():
    scene = np.where(DRIVE.time_s < 60, "town", "bends")
    frame = pl.concat(
        run(participant="P1", run=1, condition=name, scene=scene) for name in ("dry", "wet")
    )
    result = analyze([frame, DRIVE.frame()], show_locations=True)
    assert result.trips.select("trip", "driver", "condition", "scene").rows() == [
        ("frame1/dry", "P1", "dry", "town; bends"),
        ("frame1/wet", "P1", "wet", "town; bends"),
        ("frame2", None, None, None),
    ]
    assert result.windows["scene"][:20].to_list() == ["town"] * 10 + ["bends"] * 10
    assert [bool(result.store.sketch(trip).route) for trip in result.ids] == [True, True, False]


@pytest.mark.parametrize(
    ("column", "sound", "void"),
    [("void", 0, 1), ("void", "FALSE", "TRUE"), ("valid", True, False), ("status", "ok", "Void")],
)
def test_a_void_run_is_left_out_and_named(column, sound, void):
    marks = {1: [sound] * 1201, 2: [sound] * 900 + [void] * 301}
    batch = load_trips(
        pl.concat(run(run=n, **{column: m}) for n, m in marks.items()), ReadOptions()
    )
    assert list(batch.results) == ["frame1/run1"]
    assert "void run" in batch.skipped["frame1 (frame1/run2)"]
    assert not batch.failed


@pytest.mark.parametrize("sign", ["teleport", "clock", "column"])
def test_a_reset_splits_a_run_and_is_no_event(sign):
    time = np.arange(600) / 10
    mps = np.minimum(time, 8)
    leg = pl.DataFrame({"time_s": time, "speed_mps": mps, "x": np.cumsum(mps) / 10, "y": 0.0})
    frame = pl.concat([leg, leg.with_columns(pl.col("time_s") + (0.03 if sign == "clock" else 60))])
    if sign == "column":
        frame = frame.drop("x", "y").with_columns(reset=pl.col("time_s") == 60)
    trips = read_trips(frame)
    assert [trip.name for trip in trips] == ["frame1", "frame1#2"]
    for trip in trips:
        assert np.allclose(trip.speed_mps, mps)
        assert not events(trip)
