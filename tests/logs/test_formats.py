"""What is particular to some formats: no record is lost, and a refusal's advice works."""

import json
import sqlite3
import tracemalloc
from contextlib import closing
from datetime import UTC

import numpy as np
import polars as pl
import pytest

from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.logs import ReadOptions, load_trips
from tests.logs import dialects
from tests.logs.drives import START, Drive, correlation, lines, one_trip, save

DRIVE, OTHER = Drive(), Drive(phase=2)


def fixes(drive, **more):
    return [
        {"time": f"{moment:%FT%T}Z", "speedMilesPerHour": mps / 0.44704, **more}
        for moment, mps in zip(drive.moments(), drive.mps, strict=True)
    ]


FLEET = [
    {"id": "9", "name": "Parked", "gps": []},
    {"id": "10", "name": "Truck 7", "gps": fixes(DRIVE)},
    {"id": "11", "name": "Van 2", "gps": fixes(OTHER, address={"id": "1", "name": "Depot"})},
]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"data": FLEET, "pagination": {"hasNextPage": False}}),
        "\n".join(map(json.dumps, FLEET)),
        json.dumps({one["name"]: one["gps"] for one in FLEET}),
        json.dumps({"vehicles": {one["name"]: {"gps": one["gps"]} for one in FLEET}}),
        json.dumps([{"vehicle": {"name": v["name"]}, "trips": [{"p": v["gps"]}]} for v in FLEET]),
    ],
    ids=["list", "lines", "keys", "nested keys", "trips"],
)
def test_json_keeps_every_vehicle_that_drove_by_name(tmp_path, text):
    truck, van = read_trips(save(tmp_path / "fleet.json", text))
    assert (truck.vehicle, van.vehicle) == ("Truck 7", "Van 2")
    DRIVE.check(truck)
    OTHER.check(van)


def test_vehicles_that_share_a_name_stay_apart_and_trips_are_no_vehicles(tmp_path):
    twins = [one | {"name": "Van"} for one in FLEET[1:]]
    trips = read_trips(save(tmp_path / "a.json", json.dumps({"data": twins})))
    assert [trip.vehicle for trip in trips] == ["Van (10)", "Van (11)"]
    trips = read_trips(save(tmp_path / "a.json", json.dumps({"vehicle": "V", "trips": twins})))
    assert [trip.vehicle for trip in trips] == ["V", "V"]


def test_two_sensors_of_one_vehicle_are_one_drive(tmp_path):
    speeds = [{"time": one["time"], "value": one["speedMilesPerHour"]} for one in fixes(DRIVE)]
    for more in {}, {"gps": fixes(DRIVE)[::2]}:
        save(tmp_path / "a.json", json.dumps([{"name": "Van", "ecuSpeedMph": speeds, **more}]))
        batch = load_trips(tmp_path, ReadOptions())
        (trip,) = batch.results.values()
        DRIVE.check(trip)
        assert (trip.vehicle, len(batch.skipped)) == ("Van", len(more))


def with_a_route(text):
    collection = json.loads(text)
    line = {"type": "LineString", "coordinates": [[9, 48], [9, 49]]}
    collection["features"].append({"geometry": line, "properties": {"name": "Lost"}})
    return json.dumps(collection)


BROKEN_KML = "<Placemark><name>Lost</name><gx:Track><when/></gx:Track></Placemark></Document>"
UNTIMED_GPX = '<trk><name>Lost</name><trkseg><trkpt lat="48" lon="9"/></trkseg></trk></gpx>'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps([FLEET[1], {"name": "Lost", "gps": [{"a": 1, "b": "x"}] * 30}])),
        ("a.geojson", with_a_route(dialects.geojson_line(DRIVE))),
        ("a.kml", dialects.kml(DRIVE).replace("</Document>", BROKEN_KML)),
        ("a.gpx", dialects.gpx(DRIVE).replace("</gpx>", UNTIMED_GPX)),
    ],
    ids=["json", "geojson", "kml", "gpx"],
)
def test_a_track_that_cannot_be_read_is_a_named_failure(tmp_path, name, text):
    save(tmp_path / name, text)
    batch = load_trips(tmp_path, ReadOptions())
    (trip,), (label,) = batch.results.values(), batch.failed
    DRIVE.check(trip, 0.15)
    assert "Lost" in label


def test_rows_of_bare_numbers_in_a_folder_fail_and_are_not_skipped(tmp_path):
    save(tmp_path / "a.json", json.dumps(np.column_stack([DRIVE.time_s, DRIVE.kmh]).tolist()))
    assert "name no fields" in str(load_trips(tmp_path, ReadOptions()).failed)


@pytest.mark.parametrize("name", ["freematics_packed.csv", "a.fit", "2026-03.rec", "a.kml"])
def test_formats_keep_their_dates_and_places(tmp_path, name):
    trip = one_trip(save(tmp_path / name, dialects.WRITERS[name](DRIVE)))
    assert trip.start_time == START.replace(tzinfo=UTC)
    assert trip.signals["latitude_deg"][100] == pytest.approx(DRIVE.latitude[50], abs=2e-6)


def test_nothing_in_a_database_runs_and_it_is_left_as_it_was(tmp_path):
    endless = (
        "CREATE VIEW a AS WITH RECURSIVE n(time, speed) AS "
        "(SELECT 1, 1 UNION ALL SELECT time + 1, 1 FROM n) SELECT * FROM n ORDER BY time;"
        'ALTER TABLE "track ""points""" ADD COLUMN pedal AS (zeroblob(900000000));'
    )
    path = save(tmp_path / "a.sqlite", content := dialects.sqlite(DRIVE, endless))
    DRIVE.check(one_trip(path))
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)


def test_a_database_in_use_is_refused_until_it_is_closed(tmp_path):
    path = save(tmp_path / "a.db", dialects.sqlite(DRIVE))
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE later (a)")
        with pytest.raises(LogError, match="Close the program"):
            read_trips(path)
    DRIVE.check(one_trip(path))


def test_a_history_holds_each_speed_until_it_changes(tmp_path):
    kmh = np.concatenate([np.zeros(40), np.arange(50), np.full(100, 50), np.arange(50, -1, -1)])
    rows = [
        f"sensor.{name},{kmh[at]:.0f},{DRIVE.moments()[at]:%FT%T}.000Z\n"
        for name in ("tacho", "rain")
        for at in np.flatnonzero(np.diff(kmh, prepend=-1))
    ]
    path = save(tmp_path / "history.csv", "entity_id,state,last_changed\n" + "".join(rows))
    with pytest.raises(LogError, match=r"--column speed=ENTITY.*sensor\.tacho"):
        read_trips(path)
    with pytest.raises(LogError, match="--unit speed=km/h"):
        read_trips(path, columns={"speed": "sensor.tacho"})
    trip = one_trip(path, columns={"speed": "sensor.tacho"}, units={"speed": "km/h"})
    assert trip.speed_mps[:: trip.rate_hz] * 3.6 == pytest.approx(kmh, abs=0.6)


def seconds_of_arc(degrees, letter):
    return [f"{int(d)}°{int(d * 60 % 60)}'{d * 3600 % 60:.4f}″{letter}" for d in degrees]


NORTH, EAST = DRIVE.latitude, DRIVE.longitude
PLACES = {
    "X;Y": (-EAST, NORTH),
    "y [deg];x [deg]": (NORTH, -EAST),
    "lat;lon": (seconds_of_arc(NORTH, "N"), seconds_of_arc(EAST, "W")),
    "Lat;Long": (
        [f"N 48° {d % 1 * 60:.5f}'" for d in NORTH],
        [f"-9 {d % 1 * 60:.5f}" for d in EAST],
    ),
    "latitude;longitude": (4800 + (NORTH - 48) * 60, -900 - (EAST - 9) * 60),
}


@pytest.mark.parametrize("header", PLACES)
def test_positions_in_any_notation(tmp_path, header):
    rows = lines(DRIVE.time_s, *PLACES[header], separator=";")
    trip = one_trip(save(tmp_path / "a.csv", f"time_s;{header}\n{rows}"))
    DRIVE.check(trip, 0.7)
    place = [trip.signals[name][100] for name in ("latitude_deg", "longitude_deg")]
    assert place == pytest.approx([NORTH[50], -EAST[50]], abs=1e-6)


def test_x_and_y_of_vehicles_far_apart_are_degrees():
    frames = [
        pl.DataFrame({"time_s": DRIVE.time_s, "x": EAST - away, "y": NORTH, "vehicle": away})
        for away in (0, 90)
    ]
    for trip in read_trips(pl.concat(frames).sort("time_s")):
        DRIVE.check(trip, 0.7)


@pytest.mark.parametrize("name", ["freematics.csv", "freematics_packed.csv", "dated.log"])
def test_other_separators_and_line_ends(tmp_path, name):
    text = dialects.WRITERS[name](DRIVE).replace(",", "\t").replace("\n", "\r")
    DRIVE.check(one_trip(save(tmp_path / name, text)), 0.15)


def test_x_and_y_in_metres_are_not_taken_for_degrees():
    angle = np.arange(6000) / 500
    circle = pl.DataFrame({"time_s": angle * 5, "x": 40 * np.cos(angle), "y": 40 * np.sin(angle)})
    with pytest.raises(LogError, match="--unit x=m --unit y=m"):
        read_trips(circle)
    assert one_trip(circle, units={"x": "m", "y": "m"}).max_speed_kmh == pytest.approx(28.8, 0.02)


def test_left_is_positive_in_carla_too():
    controls = dict.fromkeys(["throttle", "steer", "brake"], 0)
    trip = one_trip(DRIVE.frame(location_x=DRIVE.x, location_y=-DRIVE.y, **controls))
    assert correlation(trip.signals["lateral_mps2"][::2], DRIVE.left) > 0.9


@pytest.mark.parametrize(("speed_first", "cut"), [(True, 0), (False, 0), (True, 1), (False, 1)])
def test_each_vtg_goes_with_its_own_gga(tmp_path, speed_first, cut):
    rows = dialects.nmea_without_rmc(DRIVE).splitlines()
    fixed, speeds = ([row for row in rows if kind in row] for kind in ("GGA", "VTG"))
    pairs = zip(*([speeds, fixed] if speed_first else [fixed, speeds]), strict=True)
    text = "\n".join([row for pair in pairs for row in pair][cut:]) + "\n"
    trip = one_trip(save(tmp_path / "a.nmea", text))
    assert trip.speed_mps[:: trip.rate_hz][-100:] == pytest.approx(DRIVE.mps[-100:], abs=0.05)


def test_an_id_that_goes_round_splits_nothing_but_one_of_two_vehicles_does():
    DRIVE.check(one_trip(DRIVE.frame(id=np.arange(241) % 4)))
    later = OTHER.frame(id=2).with_columns(pl.col("time_s") + 0.5)
    trips = read_trips(pl.concat([DRIVE.frame(id=1), later]).sort("time_s"))
    assert [trip.vehicle for trip in trips] == ["1", "2"]


def test_an_endless_line_is_refused_before_it_is_loaded(tmp_path):
    path = save(tmp_path / "a.csv", b"time_s,speed_kmh\n" + b"1" * 50_000_000)
    tracemalloc.start()
    with pytest.raises(LogError, match="a line of over"):
        read_trips(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000_000


def test_tracks_that_share_a_name_are_all_kept(tmp_path):
    features = [
        timed_line(drive, name="Drive", time="2026-03-25", speed=50) for drive in (DRIVE, OTHER)
    ]
    marks = "".join(
        "<Placemark><name>Drive</name><Track>"
        + "".join(f"<when>{time}</when>" for time in one["properties"]["coordTimes"])
        + "".join(f"<coord>{x} {y} 0</coord>" for x, y in one["geometry"]["coordinates"])
        + "</Track></Placemark>"
        for one in features
    )
    texts = {"a.kml": f"<kml>{marks}</kml>", "b.geojson": json.dumps({"features": features})}
    for name, text in texts.items():
        trips = read_trips(save(tmp_path / name, text))
        assert [trip.duration_s for trip in trips] == [DRIVE.time_s[-1], OTHER.time_s[-1]]


def timed_line(drive, **properties):
    places = list(zip(drive.longitude, drive.latitude, strict=True))
    times = [moment.isoformat() for moment in drive.moments()]
    line = {"type": "LineString", "coordinates": places}
    return {"geometry": line, "properties": {"coordTimes": times, **properties}}


def test_a_short_list_with_other_fields_is_a_vehicle_if_it_is_named_like_one(tmp_path):
    fleet = {"Van 1": fixes(DRIVE, ele=1), "Van 2": fixes(OTHER, hdop=1)[:30]}
    trips = read_trips(save(tmp_path / "a.json", json.dumps(fleet)))
    assert [trip.vehicle for trip in trips] == ["Van 1", "Van 2"]


def test_the_advice_for_positions_in_whole_numbers_leads_to_the_drive(tmp_path):
    rows = zip(DRIVE.time_s, DRIVE.latitude * 1e6, DRIVE.longitude * 1e6, strict=True)
    text = "time_s,lat,lon\n" + "".join(f"{t},{y:.0f},{x:.0f}\n" for t, y, x in rows)
    with pytest.raises(LogError, match="--unit latitude=E6 --unit longitude=E6"):
        read_trips(path := save(tmp_path / "a.csv", text))
    (trip,) = read_trips(path, units={"latitude": "E6", "longitude": "E6"})
    assert trip.distance_km == pytest.approx(DRIVE.mps.mean() * DRIVE.time_s[-1] / 1000, rel=0.02)


def test_lists_that_each_number_their_trips_from_one_are_all_kept(tmp_path):
    fleet = {"A": fixes(DRIVE, trip="1"), "B": fixes(OTHER, trip="1")}
    trips = read_trips(save(tmp_path / "a.json", json.dumps(fleet)))
    assert [(trip.name, trip.vehicle) for trip in trips] == [("1", "A"), ("a/B/1", "B")]
