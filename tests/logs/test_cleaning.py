"""Faults of sensors are missing data, and real driving is left as it is."""

import numpy as np
import polars as pl
import pytest

from drivestyle.errors import LogError
from drivestyle.logs import ReadOptions, load_trips
from tests.logs.drives import Drive, correlation, events, one_trip

DRIVE = Drive()


def with_gps(drive, **more):
    return drive.frame(**{"lat": drive.latitude, "lon": drive.longitude, **more})


@pytest.mark.parametrize(
    ("rows", "kmh"),
    [
        (slice(0, 9), 255),
        (slice(50, 150), 255),
        (slice(50, 150), 65535),
        (slice(60, 70), -1),
        (90, 160),
        (slice(50, 70), 0),
        (slice(25, 33), 0),
    ],
)
def test_invalid_speeds_are_missing(rows, kmh):
    speeds = DRIVE.kmh.copy()
    speeds[rows] = kmh
    DRIVE.check(trip := one_trip(DRIVE.frame(speed_kmh=speeds)), 0.35, known=0.5)
    assert not events(trip)


@pytest.mark.parametrize("fault", ["signed byte", "two codes"])
def test_a_leap_to_negative_speeds_is_not_reversing(fault):
    time = np.arange(600)
    kmh = np.interp(time, [0, 60, 200, 260, 340, 400, 599], [0, 115, 120, 165, 160, 118, 0]).round()
    faulty = kmh - 256 if fault == "signed byte" else -1 - time // 30 % 2
    trip = one_trip(pl.DataFrame({"t": time, "speed_kmh": np.where(kmh > 127, faulty, kmh)}))
    assert np.isnan(trip.speed_mps[:: trip.rate_hz][kmh > 127]).all()
    assert trip.distance_km == pytest.approx(kmh[kmh <= 127].sum() / 3600, rel=0.02)


def test_a_sign_that_gives_the_direction_may_turn_at_speed():
    kmh = 50 * np.sin(np.linspace(0, np.pi, 200))
    trip = one_trip(pl.DataFrame({"t": np.arange(200), "speed_kmh": np.r_[kmh[:90], -kmh[90:]]}))
    assert trip.distance_km == pytest.approx(kmh.sum() / 3600, rel=0.01)


@pytest.mark.parametrize("forward_s", [0, 120])
def test_reversing_is_driving_and_a_negative_code_beside_it_is_not(forward_s):
    hop = np.r_[0, 0, 2, 5, 8, 9, 9, 9, 7, 4, 1, 0, 0]
    forward = 50 * np.sin(np.linspace(0, np.pi, forward_s))
    kmh = np.r_[-hop, forward, np.zeros(10), np.full(10, -1), np.zeros(10), -hop]
    trip = one_trip(pl.DataFrame({"t": np.arange(len(kmh)), "speed_kmh": kmh}))
    assert trip.distance_km == pytest.approx((2 * hop.sum() + forward.sum()) / 3600, rel=0.02)
    assert np.isnan(trip.speed_mps).sum() / trip.rate_hz == pytest.approx(10, abs=1)


def test_zeros_for_lost_replies_are_missing():
    kmh = np.where(DRIVE.time_s % 3 == 1, 0, DRIVE.kmh + 20)
    assert np.nanmin(one_trip(DRIVE.frame(speed_kmh=kmh)).speed_mps) > 5


def test_255_converted_to_mph_is_missing_and_a_real_255_is_kept():
    mph = np.where(DRIVE.time_s < 20, 158.45, DRIVE.mps / 0.44704)
    DRIVE.check(one_trip(pl.DataFrame({"t": DRIVE.time_s, "mph": mph})), 0.6, known=0.9)
    fast = pl.DataFrame({"t": range(60), "kph": np.minimum(np.arange(220, 280), 255)})
    assert one_trip(fast).max_speed_kmh == pytest.approx(255)


@pytest.mark.parametrize("rate_hz", [1, 10])
def test_an_emergency_stop_is_kept(rate_hz):
    time = np.arange(60 * rate_hz) / rate_hz
    mps = np.interp(time, [0, 30, 33.5, 60], [28, 28, 0, 0])
    trip = one_trip(pl.DataFrame({"t": time, "speed_mps": mps}))
    assert np.isfinite(trip.speed_mps).all()
    assert events(trip) == ["harsh_braking"]


def test_held_whole_numbers_invent_no_acceleration():
    fine = Drive(rate_hz=10)
    trip = one_trip(fine.frame(speed_kmh=np.round(DRIVE.kmh).repeat(10)[: len(fine.kmh)]))
    assert np.nanmax(np.abs(np.diff(trip.speed_mps))) * trip.rate_hz < 1.8
    assert np.median(trip.logged_step_s) == pytest.approx(1)


@pytest.mark.parametrize("fault", ["frozen", "zeros", "frozen with no positions"])
def test_a_lost_fix_is_a_gap(fault):
    frame = with_gps(DRIVE)
    lost = pl.col("time_s").is_between(56, 72)
    stale = pl.when(~lost).then(pl.exclude("time_s"))
    frame = frame.with_columns(stale.fill_null(0) if fault == "zeros" else stale.forward_fill())
    trip = one_trip(frame[:, :2] if "no positions" in fault else frame)
    DRIVE.check(trip, known=0.9)
    assert not events(trip)


def test_of_two_speeds_the_one_that_keeps_going_is_used():
    obd = np.where(DRIVE.time_s < 60, DRIVE.kmh, DRIVE.kmh[60])
    trip = one_trip(DRIVE.frame(speed_kmh=obd, gps_speed_mps=DRIVE.mps))
    DRIVE.check(trip)
    assert "frozen" in trip.provenance.unused["speed"]


@pytest.mark.parametrize("per_mps", [1, 3.6, 1 / 0.44704, 1.943844])
@pytest.mark.parametrize("evidence", ["positions", "acceleration"])
def test_a_missing_unit_is_settled(per_mps, evidence):
    frame = with_gps(DRIVE) if evidence == "positions" else DRIVE.frame(accel_mps2=DRIVE.forward)
    speed = np.where((DRIVE.time_s > 50) & (DRIVE.time_s < 80), 255, DRIVE.mps * per_mps)
    DRIVE.check(one_trip(frame.drop("speed_kmh").with_columns(speed=speed)), 0.7, known=0.85)


def test_positions_overrule_a_wrong_unit():
    trip = one_trip(with_gps(DRIVE, speed_kmh=DRIVE.mps / 0.44704))
    DRIVE.check(trip)
    assert "not in km/h" in trip.provenance.used["speed"]


def test_speeds_beyond_any_car_are_refused():
    with pytest.raises(LogError, match="no car does"):
        one_trip(pl.DataFrame({"t": DRIVE.time_s, "speed_mps": DRIVE.kmh + 60}))


@pytest.mark.parametrize("noise_m", [0, 1, 3])
def test_speed_from_noisy_positions_has_no_event(noise_m):
    noise = np.random.default_rng(0).normal(0, noise_m / 111_195, (2, len(DRIVE.kmh)))
    latitude = DRIVE.latitude + noise[0]
    latitude[100] += 0.002
    trip = one_trip(with_gps(DRIVE, lat=latitude, lon=DRIVE.longitude + noise[1]).drop("speed_kmh"))
    assert not events(trip)
    assert trip.max_speed_kmh == pytest.approx(DRIVE.kmh.max(), rel=0.01 + 0.03 * noise_m)


def test_repeated_positions_are_standing_unless_the_car_turns_up_elsewhere():
    time = np.arange(200.0)
    north = np.cumsum(np.interp(time, [0, 30, 45, 75, 90], [15, 15, 0, 0, 15]))
    north[130:150] = north[130]
    trip = one_trip(pl.DataFrame({"t": time, "lat": 48 + north / 111_195, "lon": 9.0}))
    assert (trip.speed_mps[(trip.time_s > 50) & (trip.time_s < 70)] == 0).all()
    assert np.isnan(trip.speed_mps[(trip.time_s > 132) & (trip.time_s < 148)]).all()
    assert not events(trip)


def test_acceleration_is_used_only_on_the_speeds_scale():
    trip = one_trip(DRIVE.frame(acceleration=-DRIVE.forward / 9.80665))
    assert np.allclose(trip.signals["acceleration_mps2"][::2], DRIVE.forward, atol=0.05)
    trip = one_trip(DRIVE.frame(acceleration_mps2=DRIVE.forward * 3.6))
    assert "another scale" in trip.provenance.unused["acceleration"]


def test_a_throttle_that_ignores_the_driver_is_not_used():
    throttle = np.random.default_rng(0).uniform(80, 85, len(DRIVE.kmh))
    assert "pedal" not in one_trip(DRIVE.frame(throttle=throttle)).signals
    pedal = one_trip(DRIVE.frame(throttle=throttle, pedal=DRIVE.pedal)).signals["pedal"]
    assert np.allclose(pedal[::2], (DRIVE.pedal - 15) / 85)


def test_lateral_acceleration_from_positions_is_positive_to_the_left():
    assert correlation(one_trip(with_gps(DRIVE)).signals["lateral_mps2"][::2], DRIVE.left) > 0.98


def test_other_signals_are_measurements_only():
    rows = np.arange(len(DRIVE.kmh))
    noise = np.random.default_rng(0).normal(size=len(rows))
    decoys = {"packets": rows * 3, "sensor_id": noise, "altitude": noise, "cohort": rows > 99}
    frame = with_gps(
        DRIVE, rpm=DRIVE.kmh * 40, pedal=DRIVE.pedal, label=rows % 3, note="a", **decoys
    )
    (trip,) = load_trips(frame, ReadOptions(other_signals=True)).results.values()
    assert list(trip.others) == ["rpm"]
    assert np.allclose(trip.others["rpm"], trip.speed_mps * 144)
    assert "counter" in trip.provenance.unused['column "packets"']
    assert not one_trip(frame).others
