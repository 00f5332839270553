"""Other loggers' habits that could be misread, or be taken for something other than a log."""

import json

import numpy as np
import pytest

from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.logs import ReadOptions, load_trips
from tests.logs.drives import Drive, lines, one_trip, save

DRIVE, FAST = Drive(), Drive(rate_hz=20)
ROWS = len(DRIVE.time_s)
KMH = DRIVE.kmh.round(2)


def spelt(pattern, drive=DRIVE):
    return [moment.strftime(pattern) for moment in drive.moments()]


STAMPS = spelt("%Y-%m-%d %H:%M:%S")


def table(header, *columns, separator=","):
    """Text among the columns stands for a column of that text."""
    filled = [[column] * ROWS if isinstance(column, str) else column for column in columns]
    return f"{header}\n{lines(*filled, separator=separator)}"


def sentence(kind, row):
    north, east = (d[row] // 1 * 100 + d[row] % 1 * 60 for d in (DRIVE.latitude, DRIVE.longitude))
    time, place = STAMPS[row][11:].replace(":", ""), f"{north:.5f},N,00{east:.5f},E"
    return {
        "RMC": f"$GPRMC,{time},A,{place},0,,250326",
        "GGA": f"$GPGGA,{time},{place},1\n$GPVTG,,T,,M,{KMH[row] / 1.852},N",
    }[kind]


RECORDS = [{"time": time, "speed_kmh": kmh} for time, kmh in zip(STAMPS, KMH, strict=True)]
PLAIN = table("time,speed_kmh", STAMPS, KMH)
READ = {
    "hhmmss headed as seconds": table("UTC time (s),speed_kmh", spelt("%H%M%S"), KMH),
    "a server's clock beside the receiver's": table(
        "timestamp,gps_time,speed_kmh",
        1.7e9 + DRIVE.time_s // 10 * 10 + DRIVE.time_s % 10 / 20,
        STAMPS,
        KMH,
    ),
    "a status at the end": table("time,speed_kmh,status", STAMPS, KMH, ["ok"] * 236 + ["void"] * 5),
    "an engine that runs": table("time,speed_kmh,run", STAMPS, KMH, (KMH > 30).astype(int)),
    "a header written twice": table("Time,GPS_Speed\nTime,GPS_Speed\nsec,km/h", DRIVE.time_s, KMH),
    "ranges in the header": table(
        '"Utc"|"ms"|0|0|1,"Speed"|"Km/h"|0.0|250.0|10', 1.7e12 + DRIVE.time_s * 1000, KMH
    ),
    "Torque's upload": table("time,kd,kff1005,kff1006", STAMPS, KMH, "0", "0"),
    "spaces, day and time": table("Date Time kph Gear", STAMPS, KMH, "3", separator=" "),
    "spaces, one clock": table("Time kph", spelt("%d/%m/%Y %H:%M:%S"), KMH, separator=" "),
    "spaces, PM": table("Time Lap kph", spelt("%I:%M:%S %p"), "1", KMH, separator=" "),
    "raw sentences in a column": table(
        "time,speed_kmh,raw", STAMPS, KMH, [f'"{sentence("RMC", 0)}"'] * ROWS
    ),
    "one RMC, then GGA": "\n".join(
        [sentence("RMC", 0), *(sentence("GGA", r) for r in range(ROWS))]
    ),
    "JSON by column": json.dumps({"time": STAMPS, "speed_kmh": list(KMH)}),
    "JSON deep down": json.dumps({"data": {"points": RECORDS}}),
}


@pytest.mark.parametrize("case", READ)
def test_it_is_the_same_drive(tmp_path, case):
    DRIVE.check(one_trip(save(tmp_path / "log.txt", READ[case])))


@pytest.mark.parametrize(
    "stamp",
    [
        lambda ms: f"{ms // 60_000:02}:{ms // 1000 % 60:02}:{ms % 1000:03}",
        lambda ms: f"{ms // 60_000:02}:{ms // 1000 % 60:02}:{ms % 1000 // 10:02}",
        lambda ms: f"12:{ms // 60_000:02}:{ms // 1000 % 60:02}:{ms % 1000}",
    ],
)
def test_fractions_after_a_colon(tmp_path, stamp):
    times = [stamp(50 * row) for row in range(len(FAST.kmh))]
    trip = one_trip(save(tmp_path / "log.csv", table("time,speed_kmh", times, FAST.kmh)))
    FAST.check(trip)
    assert not trip.provenance.repairs


REFUSED = {
    "goes on as .Speed .mph": PLAIN + table("Time,Speed (mph)", STAMPS, KMH / 1.609),
    "goes on as .time .ms": table("time (s),kph", DRIVE.time_s, KMH)
    + table("time (ms),kph", DRIVE.time_s * 1000, KMH),
    "--unit time=s": table("time,speed_kmh", DRIVE.time_s / 3600, KMH),
    "Main St,Town. may be one": table("time,place,odo,kph", STAMPS, "1 Main St, Town", "50.5", KMH),
    ",123. may be one": table("time,load,kph", STAMPS, "123", "50.5", KMH),
    "ft/s": table(
        "time,lat,lon,speed", STAMPS, DRIVE.latitude, DRIVE.longitude, DRIVE.mps / 0.3048
    ),
    "unequal numbers": table("Time Lap kph", DRIVE.time_s, "out lap", KMH, separator=" "),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_could_be_misread_is_refused(tmp_path, cause):
    with pytest.raises(LogError, match=cause):
        read_trips(save(tmp_path / "log.csv", REFUSED[cause]))


@pytest.mark.parametrize(
    ("headers", "mark"), [("LATITUDE N/S,LONGITUDE E/W", ""), ("LATITUDE,N/S,LONGITUDE,E/W", ",")]
)
def test_letters_give_the_hemisphere(tmp_path, headers, mark):
    north = [f"{degrees}{mark}N" for degrees in DRIVE.latitude]
    west = [f"{degrees}{mark}W" for degrees in DRIVE.longitude]
    text = table(f"TIME,{headers},SPEED", STAMPS, north, west, KMH)
    trip = one_trip(save(tmp_path / "log.csv", text))
    DRIVE.check(trip)
    place = [np.nanmean(trip.signals[f"{name}_deg"]) for name in ("latitude", "longitude")]
    assert place == pytest.approx([48, -9], abs=0.1)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"Vehicle: Van 1\n{PLAIN}\nVehicle:,Van 2\n{PLAIN}", ["Van 1", "Van 2"]),
        (json.dumps({"vans": {"a": RECORDS, "b": RECORDS}}), ["a", "b"]),
        (json.dumps([{"points": RECORDS}, {"points": RECORDS}]), ["1", "2"]),
    ],
    ids=["titles", "keys", "records"],
)
def test_each_vehicle_of_a_report_is_a_trip(tmp_path, text, names):
    trips = read_trips(save(tmp_path / "fleet.txt", text))
    assert [trip.name for trip in trips] == [f"fleet/{name}" for name in names]
    for trip in trips:
        DRIVE.check(trip)


def test_positions_that_are_not_degrees_are_named(tmp_path):
    text = table("time,lat,lon,kph", STAMPS, DRIVE.latitude * 1e7, DRIVE.longitude * 1e7, KMH)
    assert "degrees" in one_trip(save(tmp_path / "log.csv", text)).provenance.unused["latitude"]


def test_logs_that_give_no_trip_fail_and_lists_do_not(tmp_path):
    logs = {
        "headless.csv": table("", "van7", STAMPS, KMH, "ON"),
        "speedless.csv": table("time,ignition,place,rpm", STAMPS, "On", "Main St", "900 rpm"),
        "greek.csv": table("Ώρα,Ταχύτητα,Όχημα", STAMPS, KMH, "van"),
        "cut.csv": "GPS Time, Device Ti",
        "download.csv": "<html><body>Sign in</body></html>",
        "damaged.gpx": "hello\n",
        "lap.vbo": "[header]\n",
    }
    lists = {
        "fuel.csv": "date,litres,cost\n2026-01-01,30,50\n2026-01-04,40,60\n",
        "depots.csv": "name,lat,lon\nNorth,48.1,9.1\nSouth,48.0,9.2\n",
        "trips.csv": table("start time,end time,max speed (km/h)", STAMPS, STAMPS, KMH),
        "marks.csv": table("from,to,label", STAMPS, STAMPS, "1"),
        "server.log": table("", STAMPS, "123 INFO worker started"),
    }
    for name, content in (logs | lists).items():
        save(tmp_path / name, content)
    batch = load_trips(tmp_path, ReadOptions())
    assert set(batch.failed) == {str(tmp_path / name) for name in logs}
    assert set(batch.skipped) == {str(tmp_path / name) for name in lists}
