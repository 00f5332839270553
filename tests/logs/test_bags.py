"""ROS bags and MCAP files: the right topic, the right clock, and one trip of a bag's files."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType
from rosbags.rosbag2 import CompressionMode
from rosbags.typesys import Stores
from rosbags.typesys import store as typestore

from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.logs import ReadOptions, load_trips
from tests.live.streams import read
from tests.logs import bags
from tests.logs.bags import START_S, fixes, json_mcap, mcap, odometry, topic, write_bag
from tests.logs.drives import START, Drive, correlation, one_trip, save

DRIVE, OTHER = Drive(90), Drive(90, phase=2)
TIME = DRIVE.time_s
REPLIES = [np.array([3, 0x41, 0x0D, round(kmh), 0, 0, 0, 0], np.uint8) for kmh in DRIVE.kmh]
SPEEDS = {
    "autoware_vehicle_msgs/VelocityReport": {"longitudinal_velocity": -DRIVE.mps},
    "geometry_msgs/Twist": {"linear__x": DRIVE.mps},
    "geometry_msgs/TwistStamped": {
        "twist__linear__x": DRIVE.mps * np.cos(TIME),
        "twist__linear__y": DRIVE.mps * np.sin(TIME),
    },
    "geometry_msgs/TwistWithCovarianceStamped": {"twist__twist__linear__x": DRIVE.mps},
    "can_msgs/Frame": {"id": [0x7E8] * len(TIME), "dlc": [8] * len(TIME), "data": REPLIES},
    "ros2_socketcan_msgs/FdFrame": {
        "id": [0x7E8] * len(TIME),
        "len": [8] * len(TIME),
        "data": REPLIES,
    },
    "std_msgs/Float64": {"data": DRIVE.kmh},
    "acme_msgs/State": {"speed_kmh": DRIVE.kmh},
}


@pytest.fixture
def bag(tmp_path):
    return lambda rows, *how: write_bag(tmp_path / "run", rows, *how)


@pytest.mark.parametrize("kind", SPEEDS)
def test_types_of_speed_with_and_without_their_definitions(bag, kind):
    path = bag(topic("/vehicle/speed_kmh", kind, TIME, **SPEEDS[kind]), "SQLITE3")
    DRIVE.check(trip := one_trip(path), 0.15)
    assert trip.start_time == START.replace(tzinfo=UTC)
    with closing(sqlite3.connect(path)) as database:
        database.execute("DROP TABLE message_definitions")
    if kind.startswith("acme"):
        with pytest.raises(LogError, match="does not define its type"):
            read_trips(path)
    else:
        DRIVE.check(one_trip(path), 0.15)


@pytest.mark.parametrize(
    ("kind", "fields", "signal", "expected"),
    [
        (
            "dbw_mkz_msgs/SteeringReport",
            {"speed": DRIVE.mps, "steering_wheel_angle": np.sin(TIME / 5)},
            "steering_deg",
            np.degrees(np.sin(TIME / 5)),
        ),
        ("ds_dbw_msgs/VehicleVelocity", {"vehicle_velocity_propulsion": -DRIVE.mps}, None, None),
        (
            "carla_msgs/CarlaEgoVehicleStatus",
            {"velocity": DRIVE.mps, "control__throttle": (DRIVE.pedal - 15) / 85},
            "pedal",
            (DRIVE.pedal - 15) / 85,
        ),
        (
            "gps_msgs/GPSFix",
            {"speed": DRIVE.mps, "latitude": DRIVE.latitude, "longitude": DRIVE.longitude},
            "latitude_deg",
            DRIVE.latitude,
        ),
    ],
)
def test_types_of_drive_by_wire_kits_simulators_and_receivers(bag, kind, fields, signal, expected):
    DRIVE.check(trip := one_trip(bag(topic("/report", kind, TIME, **fields))), 0.15)
    if signal:
        assert trip.signals[signal][::2] == pytest.approx(expected, abs=np.ptp(expected) / 50)


@pytest.mark.parametrize("names", [("car1", "car2"), ("sim/blue", "sim/green")])
def test_each_vehicle_of_a_bag_has_its_own_trip(bag, command, names):
    first, second = (f"/{name}/" for name in names)
    path = bag(
        odometry(DRIVE, f"{first}odom")
        + fixes(DRIVE, f"{first}fix", status__status=-np.ones(len(TIME), int))
        + odometry(OTHER, f"{second}odom")
        + fixes(OTHER, f"{second}fix")
        + fixes(DRIVE, "/base/fix", latitude=0 * TIME + 48, longitude=0 * TIME + 9)[:1]
    )
    one, other = read_trips(path)
    vehicles = [name.rpartition("/")[2] for name in names]
    assert [one.vehicle, other.vehicle] == vehicles
    DRIVE.check(one)
    OTHER.check(other, 0.15)
    assert ("latitude_deg" in one.signals, "latitude_deg" in other.signals) == (False, True)
    OTHER.check(one_trip(path, columns={"speed": f"{second}odom"}), 0.15)
    verdicts = list(map(json.loads, command("watch", path.parent).out.splitlines()))
    starts = {v["vehicle"]: v["speed_kmh"] for v in verdicts if v["start_s"] == 0}
    expected = dict(zip(vehicles, (DRIVE.kmh[:7].mean(), OTHER.kmh[:7].mean()), strict=True))
    assert starts == pytest.approx(expected, abs=2)


def test_the_recording_vehicle_needs_no_namespace(bag):
    path = bag(odometry(DRIVE) + odometry(OTHER, "/car1/odom") + odometry(OTHER, "/car2/odom"))
    assert {trip.vehicle for trip in read_trips(path)} == {None, "car1", "car2"}
    DRIVE.check(one_trip(path, columns={"speed": "/odom"}))


def test_two_sensors_with_the_same_topics_are_one_vehicle(bag):
    late = replace(DRIVE)
    late.mps = np.roll(DRIVE.mps, 1) * 1.05
    rows = odometry(DRIVE, "/gps1/odom") + odometry(late, "/gps2/odom")[1:]
    DRIVE.check(one_trip(bag(rows + fixes(DRIVE, "/gps1/fix") + fixes(DRIVE, "/gps2/fix"))), 0.15)


def test_measured_topics_are_chosen_over_commands_and_blank_ones(bag):
    fine, lost = Drive(90, 10), np.where((TIME > 40) & (TIME < 44), -1, 0)
    axes = {"x": fine.forward, "y": fine.left, "z": np.full(len(fine.left), 9.81)}
    axes = {f"linear_acceleration__{axis}": values for axis, values in axes.items()}
    path = bag(
        odometry(OTHER, "/planning/odom")
        + topic("/lidar/odom", "nav_msgs/Odometry", fine.time_s)
        + topic("/cmd_vel", "geometry_msgs/Twist", TIME, linear__x=OTHER.mps)
        + topic("/car/twist", "geometry_msgs/TwistStamped", TIME, twist__linear__x=DRIVE.mps)
        + fixes(OTHER, "/base/fix")
        + fixes(DRIVE, "/car/fix", status__status=lost, latitude=DRIVE.latitude + lost / 5000)
        + topic("/imu", "sensor_msgs/Imu", fine.time_s, **axes)
    )
    DRIVE.check(trip := one_trip(path), 0.15)
    assert trip.provenance.used["topics"] == "/car/twist, /car/fix, /imu"
    north = np.interp(trip.time_s, TIME, DRIVE.latitude)
    assert np.nanmax(np.abs(trip.signals["latitude_deg"] - north)) < 5e-5
    assert correlation(trip.signals["acceleration_mps2"], fine.forward[::5]) > 0.95
    OTHER.check(one_trip(path, columns={"speed": "/cmd_vel", "latitude": "/base/fix"}), 0.15)


def test_reversing_in_a_type_of_ones_own_is_driving_and_a_code_is_not(bag):
    kmh = np.where(TIME < 15, -1, 1) * 20.3 * np.abs(np.sin(np.pi * TIME / 15))
    kmh[(TIME > 50) & (TIME < 58)] = -1
    trip = one_trip(bag(topic("/state", "acme_msgs/State", TIME, speed_kmh=kmh)))
    reversing, coded = (trip.speed_mps[round(at * trip.rate_hz)] for at in (7.5, 54))
    assert reversing == pytest.approx(20.3 / 3.6, abs=0.1)
    assert np.isnan(coded)


def test_a_field_can_be_named(bag):
    path = bag(topic("/state", "acme_msgs/State", TIME, speed_kmh=OTHER.kmh, v2=DRIVE.mps))
    DRIVE.check(one_trip(path, columns={"speed": "/state.v2"}, units={"speed": "m/s"}))
    with pytest.raises(LogError, match="Its topics are /state"):
        read_trips(path, columns={"speed": "/state.v3"})


def test_commands_alone_are_no_drive(bag):
    with pytest.raises(LogError, match=r"--column speed=TOPIC.*/cmd_vel"):
        read_trips(bag(topic("/cmd_vel", "geometry_msgs/Twist", TIME, linear__x=DRIVE.mps)))


@pytest.mark.parametrize(
    ("recorded_s", "speeds", "positions"),
    [
        (TIME + np.sin(TIME) ** 2 / 2, START_S + TIME, START_S + TIME),
        (3 * TIME, 5 + TIME, 0 * TIME),
        (TIME, 0 * TIME, 900 + TIME),
    ],
    ids=["late", "slow simulator", "no stamps and a clock of its own"],
)
def test_stamps_and_recorded_times_make_one_clock(bag, recorded_s, speeds, positions):
    rows = odometry(DRIVE, stamp_s=speeds) + fixes(DRIVE, stamp_s=positions)
    times = [*recorded_s, *recorded_s]
    trip = one_trip(bag([(at, *row[1:]) for at, row in zip(times, rows, strict=True)]))
    DRIVE.check(trip)
    assert trip.signals["latitude_deg"][120] == pytest.approx(DRIVE.latitude[60], abs=2e-6)


@pytest.mark.parametrize("packed", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_the_files_of_a_bag_are_one_trip(tmp_path, storage, packed):
    (folder := tmp_path / "logs" / "monday").mkdir(parents=True)
    for number, part in (9, odometry(DRIVE)[:50]), (10, odometry(DRIVE)[50:]):
        path = write_bag(tmp_path / str(number), part, storage, packed)
        path.rename(folder / f"monday_{number}{''.join(path.suffixes)}")
    DRIVE.check(one_trip(folder))
    shutil.copy(tmp_path / "9" / "metadata.yaml", folder := folder.rename(folder.with_name("a")))
    for logs in folder, folder.parent, shutil.make_archive(tmp_path / "a", "zip", folder):
        batch = load_trips(logs, ReadOptions())
        ((name, trip),) = batch.results.items()
        assert (name, trip.driver, batch.skipped) == ("a", None, {})
        DRIVE.check(trip)


def test_numbered_files_that_are_no_bag_stay_apart(tmp_path):
    save(tmp_path / "car_1.mcap", json_mcap(DRIVE))
    save(tmp_path / "car_2.mcap", json_mcap(OTHER, compression=CompressionType.LZ4))
    first, second = read_trips(tmp_path)
    DRIVE.check(first)
    OTHER.check(second)


def test_json_with_foxgloves_fixes_and_a_bad_message(tmp_path):
    places = [
        (
            at + 0.3,
            {"timestamp": {"sec": START_S + int(at), "nsec": 0}, "latitude": n, "longitude": e},
        )
        for at, n, e in zip(TIME, DRIVE.latitude, DRIVE.longitude, strict=True)
    ]
    states = [
        (at, {"vehicle": {"speed_mph": mps / 0.44704}, "throttle_pct": pedal})
        for at, mps, pedal in zip(TIME, DRIVE.mps, DRIVE.pedal, strict=True)
    ]
    channels = [
        ("/fan", "", "", [(at / 2, {"speed": 900}) for at in range(180)]),
        ("/gps", "foxglove.LocationFix", "{}", places),
        ("/state", "", "", [*states, (3.5, b"{")]),
    ]
    DRIVE.check(trip := one_trip(save(tmp_path / "a.mcap", mcap(channels))))
    assert trip.signals["latitude_deg"][120] == pytest.approx(DRIVE.latitude[60], abs=2e-6)
    assert "pedal" in trip.signals
    assert "damaged messages of /state" in str(trip.provenance.repairs)


def test_ros_1_messages_in_mcap_are_read(tmp_path):
    types, rows = bags.store(Stores.ROS1_NOETIC), odometry(DRIVE)
    kind = rows[0][2]
    messages = [
        (at, types.serialize_ros1(bags.message(kind, v, types), kind)) for at, *_, v in rows
    ]
    channel = "/odom", "nav_msgs/Odometry", types.generate_msgdef(kind)[0], messages
    DRIVE.check(one_trip(save(tmp_path / "a.mcap", mcap([channel], "ros1"))))
    with pytest.raises(LogError, match="encoded as flatbuffer"):
        read_trips(save(tmp_path / "a.mcap", mcap([channel], "flatbuffer")))


@pytest.mark.parametrize("packed", [None, "BZ2", "LZ4"])
def test_ros_1_bags_whole_and_cut_short(tmp_path, packed):
    path = bags.write_ros1(tmp_path / "a.bag", odometry(DRIVE) + fixes(DRIVE), packed)
    DRIVE.check(trip := one_trip(tmp_path), 0.15)
    assert (trip.start_time, trip.provenance.repairs) == (START.replace(tzinfo=UTC), [])
    content = path.read_bytes()
    trip = one_trip(save(tmp_path / "a.bag.active", content[: len(content) // 2]))
    assert 10 < trip.duration_s < 80
    assert "cut short" in str(trip.provenance.repairs)


def test_protobuf_with_a_field_that_is_left_out(tmp_path):
    places = [
        (at + 0.3, {"timestamp": {"seconds": START_S + int(at)}, "latitude": n, "longitude": e})
        for at, n, e in zip(TIME, DRIVE.latitude, DRIVE.longitude, strict=True)
    ]
    states = [(at, {"speed_kmh": kmh}) for at, kmh in zip(TIME, DRIVE.kmh, strict=True)]
    states += [(at + 0.5, {"throttle_pct": DRIVE.pedal[int(at)]}) for at in TIME[:-1]]
    channels = [
        bags.protobuf_channel("/gps", "foxglove.LocationFix", ["latitude", "longitude"], places),
        bags.protobuf_channel("/state", "acme.State", ["speed_kmh", "throttle_pct"], states),
        ("/broken", "acme.Other", b"\xff", [(0, b"\xff")]),
    ]
    DRIVE.check(trip := one_trip(save(tmp_path / "a.mcap", mcap(channels, "protobuf"))), 0.15)
    assert trip.signals["latitude_deg"][120] == pytest.approx(DRIVE.latitude[60], abs=2e-6)
    assert "pedal" in trip.signals


def test_a_recorder_that_crashed_leaves_a_trip_and_watch_replays_it(tmp_path):
    content = json_mcap(DRIVE, chunk_size=500)
    trip = one_trip(save(tmp_path / "a.mcap", content[: len(content) // 2]))
    assert 30 < trip.duration_s < 80
    assert "cut short" in str(trip.provenance.repairs)
    with pytest.raises(LogError, match="cut short"):
        read_trips(save(tmp_path / "a.mcap", content[:100]))
    assert read(content)[0].speed_kmh == pytest.approx(DRIVE.kmh[:6].mean(), abs=2)


def test_no_text_of_a_file_reaches_the_code_that_rosbags_writes(tmp_path, monkeypatch):
    written, write = [], typestore.generate_python_code
    monkeypatch.setattr(
        typestore, "generate_python_code", lambda types: written.append(types) or write(types)
    )
    messages = [(at, b"\0\1\0\0" + kmh.tobytes()) for at, kmh in zip(TIME, DRIVE.kmh, strict=True)]
    channel = "/state", "acme/State", 'string ACME="acme"\nfloat64 speed_kmh', messages
    DRIVE.check(one_trip(save(tmp_path / "a.mcap", mcap([channel], "cdr"))))
    assert "float64" in str(written)
    assert not re.search("(?i)acme|speed", str(written))


def test_what_expands_too_far_is_refused(tmp_path):
    content = mcap([("/a", "", "", [(0, bytes(60_000_000))])])
    with pytest.raises(LogError, match="expands"):
        read_trips(save(tmp_path / "a.mcap", content))
    content = bags.write_ros1(tmp_path / "a.bag", odometry(DRIVE)[:1], "BZ2").read_bytes()
    with pytest.raises(LogError, match="expands"):
        read_trips(save(tmp_path / "a.bag", re.sub(rb"(?s)size=....", b"size=~~~~", content)))
    with pytest.raises(LogError, match="expands"):
        read_trips(save(tmp_path / "a.db3.zstd", zstandard.compress(b"SQLite" + bytes(60_000_000))))


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    path = save(tmp_path / "a.mcap", json_mcap(DRIVE))
    monkeypatch.setitem(sys.modules, "mcap.records", None)
    with pytest.raises(LogError, match='extra "ros"'):
        read_trips(path)
