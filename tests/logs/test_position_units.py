"""Positions in radians or feet, and fixes that are late or astray."""

import numpy as np
import polars as pl
import pytest

from drivestyle import read_trips
from drivestyle.errors import LogError
from tests.drives import cycle, trip_of, with_positions

FOOT_M = 0.3048
TOWN = cycle("udds")[:505]
TOP_KMH = TOWN["speed_kmh"].max()


@pytest.mark.parametrize("suffix", ["", "_rad"])
@pytest.mark.parametrize("speed", [{}, {"speed": "speed_kmh"}, {"speed_kmh": "speed_kmh"}])
@pytest.mark.parametrize("place", [(48.1, 11.6), (-33.9, 151.2), (37.7, -122.4)])
def test_radians_are_read_as_radians(suffix, speed, place):
    log = with_positions(TOWN, 400, *place)
    angles = {name + suffix: pl.col(name).radians() for name in ("latitude", "longitude")}
    trip = trip_of(log.select("time_s", **angles, **speed))
    assert trip.max_speed_kmh == pytest.approx(TOP_KMH, rel=0.02)
    starts = [trip.signals[name][0] for name in ("latitude_deg", "longitude_deg")]
    assert starts == pytest.approx(place, abs=0.01)
    assert suffix or "radians" in str(trip.provenance.repairs)


@pytest.mark.parametrize("place", [(0.0001, 0.0001), (1.0, 2.0)])
def test_a_made_up_track_at_sea_stays_in_degrees(place):
    trip = trip_of(with_positions(TOWN, 400, *place).drop("speed_kmh"))
    assert trip.max_speed_kmh == pytest.approx(TOP_KMH, rel=0.02)


def on_plane(length_m, speed_mps, x="x", y="y"):
    mps = TOWN["speed_kmh"].to_numpy() / 3.6
    driven = np.append(0, np.cumsum(mps[1:] + mps[:-1]) / 2) / length_m
    columns = {"time_s": TOWN["time_s"], "speed": mps / speed_mps, x: 0.6 * driven, y: 0.8 * driven}
    return pl.DataFrame(columns)


@pytest.mark.parametrize("speed_mps", [FOOT_M, 1 / 3.6, 0.44704, 1])
def test_feet_with_no_unit_settle_no_speed(speed_mps):
    with pytest.raises(LogError, match="may be feet"):
        read_trips(on_plane(FOOT_M, speed_mps))


@pytest.mark.parametrize("speed_mps", [1 / 3.6, 0.44704, 1])
def test_metres_and_stated_feet_settle_the_speed(speed_mps):
    for log in on_plane(1, speed_mps), on_plane(FOOT_M, speed_mps, "x_ft", "y_ft"):
        assert trip_of(log).max_speed_kmh == pytest.approx(TOP_KMH, rel=0.01)


def test_fixes_stamped_a_second_late_make_no_change_of_speed():
    time = np.arange(0, 600, 2)
    late = np.random.default_rng(0).random(len(time)) < 0.05
    north = 48 + 8 * (time - late) / 111_195
    trip = trip_of(pl.DataFrame({"time_s": time, "latitude": north, "longitude": 9.0}))
    assert np.nanstd(trip.speed_mps) < 0.1


def test_a_receiver_that_often_falls_back_on_an_old_fix_still_gives_the_speed():
    time = np.arange(0, 600, 2)
    north = np.where(time % 20 == 10, 47.9, 48 + 20 * time / 111_195)
    trip = trip_of(pl.DataFrame({"time_s": time, "latitude": north, "longitude": 9.0}))
    assert trip.distance_km == pytest.approx(12, rel=0.02)
