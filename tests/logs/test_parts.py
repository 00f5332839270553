"""A large file that is read in parts gives the trips that it gives whole."""

import gzip
import pickle
import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from drivestyle import read_trips
from drivestyle.logs import ReadOptions, find_sources, load_trips
from drivestyle.logs.large import chunks, partition
from drivestyle.logs.read import source_trips
from drivestyle.trip import Trip


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(partition, "LARGE_BYTES", 1000)
    monkeypatch.setattr(partition, "FITTING_BYTES", 1000)
    monkeypatch.setattr(partition, "PART_CELLS", 6000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 700)


def export(vehicles=6, trips=4, apart=timedelta(days=4)):
    """Each vehicle's trips of 300 s, one vehicle after another. March 1 to 13 by default."""
    random = np.random.default_rng(0)
    frames = []
    for vehicle in range(vehicles):
        for trip in range(trips):
            start = datetime(2026, 3, 1, 8, vehicle) + trip * apart
            speed = 40 + 20 * np.sin(np.arange(300) / random.uniform(8, 30) + random.uniform(0, 6))
            frame = {
                "time": [start + timedelta(seconds=second) for second in range(300)],
                "vehicle": f"V{vehicle}",
                "driver": f"d{(vehicle + trip) % 3}",
                "trip": f"t{trip}",
                "speed_kmh": speed.round(1),
            }
            frames.append(pl.DataFrame(frame))
    return pl.concat(frames)


def described(found):
    if not isinstance(found, Trip):
        return found.name, str(found.cause)
    who = found.name, found.vehicle, found.driver, found.start_time, found.duration_s
    return *who, np.nan_to_num(found.speed_mps).round(6).tolist()


def read_both_ways(path, **options):
    """The number of parts, having checked that they hold what the whole file does."""
    (source,), options = find_sources(path), ReadOptions(**options)
    whole = list(source_trips(source, options))
    with partition.in_parts(source, options) as own:
        sent = [pickle.dumps(partition.portable(part)) for part in own]
    found = [trip for part in sent for trip in source_trips(pickle.loads(part), options)]
    assert any(isinstance(trip, Trip) for trip in whole)
    assert list(map(described, found)) == list(map(described, whole))
    return len(sent)


def once(name):
    return pl.when(pl.col("trip", "vehicle").pipe(pl.struct).is_first_distinct()).then(name)


LAYOUTS = {
    "by vehicle": lambda rows: rows,
    "interleaved": lambda rows: rows.sort("time"),
    "newest first": lambda rows: rows.sort("time", descending=True),
    "only vehicles": lambda rows: rows.drop("trip", "driver").sort("time"),
    "names on first rows": lambda rows: rows.with_columns(map(once, ["vehicle", "driver", "trip"])),
    "driver on first rows": lambda rows: rows.with_columns(
        once("driver"), trip=pl.concat_str("vehicle", "trip")
    ),
    "drivers only late": lambda rows: rows.with_columns(
        pl.when(pl.col("vehicle") == "V5").then("driver")
    ),
    "row numbers as id": lambda rows: rows.with_row_index("id"),
    "names like 1.0 and 1.1": lambda rows: rows.with_columns(
        pl.col("vehicle").str.replace("V", "1.")
    ),
    "one part's days are ambiguous": lambda rows: rows.sort("time").with_columns(
        pl.col("time").dt.strftime("%m/%d/%Y %T")
    ),
    "notes over two lines": lambda rows: rows.with_columns(remark=pl.lit('a, "b"\nc')),
    "units in a column": lambda rows: rows.rename({"speed_kmh": "speed"}).with_columns(
        unit=pl.lit("mph")
    ),
    "a row to each reading": lambda rows: rows.rename({"speed_kmh": "value"}).with_columns(
        signal=pl.lit("Vehicle speed"), units=pl.lit("km/h")
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    LAYOUTS[layout](export()).write_csv(tmp_path / "fleet.csv")
    assert read_both_ways(tmp_path / "fleet.csv") > 3


@pytest.mark.parametrize("kind", ["parquet", "jsonl", "csv.gz", "zip", "utf-16", "cp1252"])
def test_formats(tmp_path, kind):
    rows, path = export().sort("time"), tmp_path / f"fleet.{kind}"
    text = rows.with_columns(pl.col("driver") + " Müller").write_csv(
        separator=";", decimal_comma=True
    )
    if kind == "parquet":
        rows.write_parquet(path)
    elif kind == "jsonl":
        rows.write_ndjson(path)
    elif kind == "csv.gz":
        path.write_bytes(gzip.compress(text.encode()))
    elif kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("fleet.csv", text)
    else:
        path.write_text(f"Fleet export\n\n{text}", encoding=kind)
    assert read_both_ways(path) > 3


@pytest.mark.parametrize("clock", ["%F %T", "%s", "%T"])
def test_one_vehicle_is_cut_at_its_pauses(tmp_path, clock):
    rows = export(1, 40, timedelta(minutes=50)).select(
        pl.col("time").dt.strftime(clock), "speed_kmh"
    )
    rows.write_csv(tmp_path / "car.csv")
    assert read_both_ways(tmp_path / "car.csv") > 3


@pytest.mark.parametrize("order", ["newest first", "halves swapped", "shuffled"])
def test_one_vehicle_out_of_order_stays_together(tmp_path, order):
    rows = export(1, 40, timedelta(hours=1)).select("time", "speed_kmh")
    rows = {
        "newest first": rows.reverse(),
        "halves swapped": pl.concat([rows[6100:], rows[:6100]]),
        "shuffled": rows.sample(fraction=1, shuffle=True, seed=0),
    }[order]
    rows.write_csv(tmp_path / "car.csv")
    assert read_both_ways(tmp_path / "car.csv") == 1


def test_a_start_time_above_the_header_reaches_every_part(tmp_path):
    time_s = np.arange(8000) + 400 * (np.arange(8000) // 2000)
    rows = pl.DataFrame({"time_s": time_s, "speed_kmh": 50 + 10 * np.sin(time_s / 20)})
    (path := tmp_path / "log.csv").write_text(f"# StartTime = 03/25/2026 08:00\n{rows.write_csv()}")
    assert read_both_ways(path) > 1
    assert [trip.start_time.hour for trip in read_trips(path)] == [8, 8, 9, 10]


def test_later_headers_are_followed(tmp_path):
    first, second = export().partition_by("vehicle")[::5]
    rest = export().filter(pl.col("vehicle").is_in(["V0", "V5"]).not_())
    path = tmp_path / "fleet.csv"
    path.write_text(first.write_csv() + rest.write_csv() + second.write_csv())
    assert read_both_ways(path) > 3
    path.write_text(first.write_csv() + rest[:, ::-1].write_csv() + second.write_csv())
    read_both_ways(path)
    titled = export().partition_by("vehicle", as_dict=True, include_key=False)
    path.write_text(
        "".join(f"Vehicle: {name}\n{rows.write_csv()}" for (name,), rows in titled.items())
    )
    assert read_both_ways(path) == 1


def test_a_file_too_large_to_read_whole_names_its_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(partition, "MAX_BYTES", 1000)
    export().drop("speed_kmh").write_csv(tmp_path / "fleet.csv")
    (source,) = find_sources(tmp_path / "fleet.csv")
    with partition.in_parts(source, ReadOptions()) as (part,):
        (omission,) = source_trips(part, ReadOptions())
    assert "speed" in str(omission.cause)


@pytest.mark.parametrize("speed", ["speed_kmh", "speed"])
def test_a_footer_that_gets_a_part_of_its_own_fails_nothing(tmp_path, speed):
    rows = export(2, 8).drop("trip", "driver").rename({"speed_kmh": speed})
    north = 48 + (pl.col(speed) / 3.6 / 111_200).cum_sum()
    text = rows.with_columns(latitude=north, longitude=9.0).write_csv()
    (tmp_path / "fleet.csv").write_text(text + ",Total,41.5,,\n")
    assert read_both_ways(tmp_path / "fleet.csv") > 2


def test_a_vehicle_without_speeds_keeps_its_trips(tmp_path):
    rows = export(3, 8).drop("trip", "driver")
    rows = rows.with_columns(pl.when(pl.col("vehicle") != "V1").then("speed_kmh"))
    rows.write_csv(tmp_path / "fleet.csv")
    assert read_both_ways(tmp_path / "fleet.csv") > 3


def test_what_a_tracker_reports_is_judged_from_all_of_its_trips(tmp_path):
    rows = export(3, 8).with_row_index().sort("time")
    event = pl.when(pl.col("index") % 2400 == 100).then(pl.lit("Harsh braking"))
    rows.with_columns(event=event).drop("index").write_csv(tmp_path / "fleet.csv")
    trips = read_trips(tmp_path / "fleet.csv")
    counts = [np.abs(trip.signals["tracker_harsh_braking"]).sum() for trip in trips]
    assert sorted(counts) == [0] * 21 + [1] * 3


def test_a_part_that_fails_names_its_trips(tmp_path):
    rows = export(2, 4).drop("trip", "driver").rename({"speed_kmh": "speed"})
    north = 48 + (pl.col("speed") / 3.6 / 111_200).cum_sum()
    rows = rows.with_columns(latitude=pl.when(pl.col("vehicle") == "V0").then(north), longitude=9.0)
    rows.write_csv(tmp_path / "fleet.csv")
    (label,) = load_trips(tmp_path / "fleet.csv", ReadOptions()).failed
    assert label.endswith("(fleet/V1)")


def test_days_of_trips_whose_clock_restarts_are_not_one_trip(tmp_path):
    seconds = np.tile(np.arange(0, 3000, 2), 40)
    speed = 50 + 20 * np.sin(np.arange(len(seconds)) / 17)
    pl.DataFrame({"time_s": seconds, "speed_kmh": speed}).write_csv(tmp_path / "car.csv")
    assert [trip.duration_s for trip in read_trips(tmp_path / "car.csv")] == [2998] * 40


def test_a_trip_meter_that_starts_late_names_no_trips(tmp_path):
    meter = pl.when(pl.col("vehicle") > "V1").then(pl.col("speed_kmh").cum_sum() / 3600)
    export().with_columns(trip=meter.otherwise(0).round(1)).write_csv(tmp_path / "fleet.csv")
    read_both_ways(tmp_path / "fleet.csv")
