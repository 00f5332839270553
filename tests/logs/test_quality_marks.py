"""What a logger says of its own readings counts."""

import numpy as np
import polars as pl
import pytest

from tests.drives import cycle, log_of, trip_of, verdict, with_positions
from tests.logs.drives import Drive, events, one_trip, save

DRIVE = Drive()
TOWN = with_positions(cycle("udds")[:506], 2000)
J1939 = """VERSION ""
BO_ 2566844926 CCVS1: 8 Vector__XXX
 SG_ WheelBasedVehicleSpeed : 8|16@1+ (0.00390625,0) [0|250.996] "km/h" Vector__XXX
BO_ 2364539902 EEC2: 8 Vector__XXX
 SG_ AccelPedalPos1 : 8|8@1+ (0.4,0) [0|100] "%" Vector__XXX
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";
BA_DEF_DEF_ "VFrameFormat" "J1939PG";
"""


def gpx(path, log, **elements):
    points = (
        f'<trkpt lat="{row["latitude"]}" lon="{row["longitude"]}">'
        f"<time>2026-05-14T09:{at // 60:02}:{at % 60:02}Z</time>"
        + "".join(f"<{name}>{values[at]}</{name}>" for name, values in elements.items())
        + "</trkpt>"
        for at, row in enumerate(log.iter_rows(named=True))
    )
    return save(path / "a.gpx", f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>")


def assert_is_town(log, **options):
    row = verdict(log, **options)
    assert row["distance_km"] == pytest.approx(5.78, rel=0.01)
    assert row["max_speed_kmh"] == pytest.approx(91.3, rel=0.01)
    assert row["score"] == pytest.approx(verdict(TOWN)["score"], abs=2)
    assert not events(one_trip(log, **options))


@pytest.mark.parametrize("otherwise", ["3d", ""])
def test_a_gpx_speed_with_no_fix_is_missing(tmp_path, otherwise):
    lost = np.arange(len(TOWN)) < 19
    mps = np.where(lost, 40 * np.sin(np.arange(len(TOWN)) / 6), TOWN["speed_kmh"] / 3.6)
    assert_is_town(gpx(tmp_path, TOWN, speed=mps, fix=np.where(lost, "none", otherwise)))


def test_network_fixes_are_left_out(tmp_path):
    network = np.arange(len(TOWN)) % 30 < 2
    log = TOWN.with_columns(pl.col("latitude") + 2e-5 * network)
    path = gpx(tmp_path, log, src=np.where(network, "network", "gps"))
    assert_is_town(path)
    kept = one_trip(path).signals["latitude_deg"][60:62]
    assert kept[0] == pytest.approx(TOWN["latitude"][30], abs=1e-5)


@pytest.mark.parametrize(
    ("header", "marks"),
    [
        ("speedValidity", (True, False)),
        ("speed_valid", (1.0, 0.0)),
        ("Speed status", ("OK", "Invalid")),
        ("gps_status", ("A", "V")),
    ],
)
def test_speeds_marked_invalid_after_the_drive_count_for_nothing(header, marks):
    kmh = np.append(TOWN["speed_kmh"], 30 + np.arange(400) % 7)
    valid = np.where(np.arange(len(kmh)) < len(TOWN), *marks)
    assert_is_town(pl.DataFrame({"time_s": range(len(kmh)), "speed_kmh": kmh, header: valid}))


def test_the_vehicles_own_speed_needs_no_fix():
    log = DRIVE.frame(gps_fix=DRIVE.time_s < 100).rename({"speed_kmh": "OBD speed (km/h)"})
    DRIVE.check(one_trip(log))


def test_a_bearing_of_minus_one_is_no_bearing():
    bearing = np.where((DRIVE.time_s > 50) & (DRIVE.time_s < 56), -1, 20.0)
    trip = one_trip(DRIVE.frame(bearing=bearing))
    assert np.nanmax(np.abs(trip.signals["lateral_mps2"])) == 0


def test_traccar_logs_knots():
    log = pl.DataFrame({"deviceId": 1, "fixTime": DRIVE.moments(), "speed": DRIVE.kmh / 1.852})
    DRIVE.check(one_trip(log))


def test_j1939_is_read_from_the_sender_that_has_readings(tmp_path):
    frames = []
    for at, (kmh, pedal) in enumerate(zip(DRIVE.kmh, DRIVE.pedal, strict=True)):
        speed = round(kmh * 256).to_bytes(2, "little").hex()
        pressed = "FE" if 100 < at < 110 else "FF" if 50 < at < 60 else f"{round(pedal / 0.4):02X}"
        sent = [*["18FEF131#FFFFFF"] * 2, f"18FEF100#FF{speed}", f"0CF00300#FF{pressed}FF"]
        frames += [f"({at}.000000) can0 {frame}FFFFFFFFFF\n" for frame in sent]
    log = save(tmp_path / "truck.log", "".join(frames))
    DRIVE.check(trip := one_trip(log, dbc=save(tmp_path / "j.dbc", J1939)))
    assert np.nanmax(trip.signals["pedal"]) < 0.6


@pytest.mark.parametrize("header", ["valid", "Validity", "speed_quality"])
@pytest.mark.parametrize("after_s", [100, 900])
def test_a_flag_beside_a_bare_speed_marks_its_readings(header, after_s):
    kmh = np.append(cycle("udds")["speed_kmh"][:506], [41] * after_s)
    trip = trip_of(log_of(kmh, **{header: np.arange(len(kmh)) < 506}))
    assert trip.distance_km == pytest.approx(5.78, rel=0.01)


@pytest.mark.parametrize("code", [0, 360, 655.35, 65535])
def test_a_code_for_no_bearing_is_no_corner(code):
    seconds = np.arange(len(TOWN))
    bearing = np.where(seconds % 37 > 34, code, 20 + seconds / 10)
    assert not events(trip_of(log_of(TOWN["speed_kmh"], bearing=bearing)))


def test_a_hard_corner_through_north_is_kept():
    bearing = np.interp(np.arange(120), [60, 66], [300, 420]) % 360
    assert events(trip_of(log_of(55 + np.arange(120) / 50, bearing=bearing))) == ["harsh_cornering"]


@pytest.mark.parametrize("code", [65535 / 256, 327.67])
def test_a_decoded_not_available_is_no_speed(code):
    trip = trip_of(log_of(np.append(TOWN["speed_kmh"], [code] * 200)))
    assert trip.distance_km == pytest.approx(5.78, rel=0.01)
