"""What trackers' exports hold beside the driving, and what their folders are called."""

import numpy as np
import polars as pl
import pytest

from drivestyle import analyze
from drivestyle.errors import UsageError
from tests.drives import assert_same_tables, dated, drive, log_of

MONDAY, TUESDAY = "2026-03-02 08:00:00", "2026-03-03 08:00:00"


def owners(result):
    return result.trips["counted_for"].to_list()


def test_a_type_in_the_log_does_what_a_rosters_does():
    types = {"C": "Car", "T": "HGV"}
    logs = [drive(2.9, MONDAY, vehicle=name) for name in types]
    typed = [log.with_columns(vehicle_class=pl.col("vehicle").replace(types)) for log in logs]
    roster = pl.DataFrame({"vehicle": list(types), "type": list(types.values())})
    assert_same_tables(analyze(typed), analyze(logs, roster=roster))
    overruled = analyze(typed, roster=pl.DataFrame({"vehicle": ["C"], "type": ["van"]}))
    assert overruled.trips["vehicle_type"].to_list() == ["van", "truck"]


def test_a_logged_type_that_is_not_known_makes_no_peer_group():
    logs = [drive(1, MONDAY, vehicle=name, vehicle_type=name) for name in ("timid", "bold")]
    assert analyze(logs).ranking["peers"].to_list() == [2, 2]


def test_a_placeholder_is_no_driver():
    names = ["Nan", "0", "Unknown Driver", "(unassigned)", "N/A", "0000000000000000"]
    logs = [drive(1, MONDAY, 120, vehicle=f"V{n}", driver=name) for n, name in enumerate(names)]
    assert owners(analyze(logs)) == ["Nan", "0", "V2", "V3", "V4", "V5"]


@pytest.mark.parametrize(("named_rows", "second"), [(900, "V1"), (1, "a")])
def test_a_trip_without_a_key_is_not_the_last_drivers(named_rows, second):
    log = pl.concat([drive(1, day, vehicle="V1") for day in (MONDAY, TUESDAY)])
    log = log.with_columns(driver=pl.when(pl.int_range(pl.len()) < named_rows).then(pl.lit("a")))
    assert owners(analyze(log)) == ["a", second]


def test_driving_without_a_key_in_the_middle_of_a_trip_is_kept():
    log = drive(1, MONDAY, vehicle="V1")
    keyless = pl.int_range(pl.len()).is_between(300, 500)
    named = log.with_columns(driver=pl.when(keyless).then(pl.lit("Unknown")).otherwise(pl.lit("a")))
    assert analyze(named).trips["distance_km"].sum() == pytest.approx(
        log["speed_kmh"].sum() / 3600, abs=0.1
    )


@pytest.mark.parametrize(
    ("folder", "at_once", "person"),
    [("2026-03", False, False), ("North", True, False), ("North", False, True)],
)
def test_a_month_or_a_depot_is_no_driver(tmp_path, folder, at_once, person):
    (tmp_path / folder).mkdir()
    for n in range(3):
        start = MONDAY if at_once else f"2026-03-1{n} 08:00:00"
        drive(1, start, 300, n, vehicle=f"V{n}").write_csv(tmp_path / folder / f"{n}.csv")
    assert owners(analyze(tmp_path)) == ([folder] * 3 if person else ["V0", "V1", "V2"])


def test_heartbeats_are_no_trips_and_no_step():
    def parked(start, rows, vehicle="V1"):
        return dated(log_of(np.zeros(rows), 120, vehicle=vehicle), start)

    log = [
        parked("2026-03-02 06:00:00", 60),
        drive(1, MONDAY, vehicle="V1"),
        parked("2026-03-02 09:00:00", 600),
        parked(MONDAY, 60, "V2"),
    ]
    drivers = analyze(pl.concat(log)).drivers
    assert drivers.select("driver", "trips", "logged_step_s").rows() == [
        ("V1", 1, 1),
        ("V2", 1, 120),
    ]


def test_a_roster_without_a_zone_beside_logs_in_utc_is_pointed_out():
    log = drive(1, MONDAY, vehicle="V1")
    in_utc = log.with_columns(pl.col("timestamp").dt.epoch("s"))
    roster = pl.DataFrame({"vehicle": ["V1"], "driver": ["a"], "from": ["2026-03-02 06:00"]})
    assert "read as UTC" in analyze(in_utc, roster=roster).notes[0]
    assert not analyze(log, roster=roster).notes
    assert not analyze(in_utc, roster=roster, time_zone="Europe/London").notes


@pytest.mark.parametrize(("zone", "hours"), [("Europe/Berlin", 1), ("Asia/Kolkata", 5.5)])
@pytest.mark.parametrize("clock", ["unix", "headed"])
def test_local_shifts_are_not_laid_over_logs_in_utc(zone, hours, clock):
    days = [f"2026-03-0{day}" for day in (2, 3, 4)]
    starts = [f"{day} {time}:00" for day in days for time in ("06:10", "14:10", "21:40")]
    log = pl.concat(drive(1, start, 120, n, vehicle="V1") for n, start in enumerate(starts))
    utc = pl.col("timestamp") - pl.duration(minutes=60 * hours)
    stamps = utc.dt.epoch("s") if clock == "unix" else utc.alias("Time (UTC)")
    log = log.select(stamps, pl.exclude("timestamp"))
    shifts = [("a", "06:00-14:00"), ("b", "14:00-22:00")]
    rows = [("V1", day, *shift) for day in days for shift in shifts]
    roster = pl.DataFrame(rows, ["vehicle", "date", "driver", "shift"], orient="row")
    with pytest.raises(UsageError, match=f"3 more trips fall inside them at UTC\\+{hours:g}"):
        analyze(log, roster=roster)
    assert owners(analyze(log, roster=roster, time_zone=zone)) == ["a", "b", "b"] * 3
    assert owners(analyze(log, roster=roster, time_zone="UTC")) == ["V1", "a", "b"] * 3


def in_unix_time(starts):
    log = pl.concat(drive(1, start, 30, n, vehicle="V1") for n, start in enumerate(starts))
    return log.with_columns(pl.col("timestamp").dt.epoch("s"))


@pytest.mark.parametrize(
    "shifts",
    [
        [("a", "2026-03-02 12:00", None)],
        [
            ("a", "2026-03-02 12:00", "2026-03-03 00:00"),
            ("b", "2026-03-03 00:00", "2026-03-03 12:00"),
        ],
    ],
    ids=["handover", "round the clock"],
)
def test_trips_before_a_roster_begins_show_no_other_clock(shifts):
    log = in_unix_time(f"2026-03-02 {hour:02}:00:00" for hour in (8, 9, 10, 15))
    roster = pl.DataFrame(shifts, ["driver", "from", "to"], orient="row")
    found = analyze(log, roster=roster.with_columns(vehicle=pl.lit("V1")), report=False)
    assert owners(found) == ["V1", "V1", "V1", "a"]


def test_a_little_overtime_shows_no_other_clock():
    days = [f"2026-03-{day:02}" for day in range(1, 32)]
    times = [f"{hour:02}:{minute}:00" for hour in range(10, 16) for minute in (10, 40)]
    starts = [f"{day} {time}" for day in days for time in times]
    log = in_unix_time(sorted([*starts, *(f"{day} 16:10:00" for day in days[:3])]))
    roster = pl.DataFrame({"vehicle": "V1", "date": days, "driver": "a", "shift": "08:00-16:00"})
    assert owners(analyze(log, roster=roster, report=False)).count("V1") == 3
