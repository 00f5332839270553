"""Clocks in every spelling, and with every fault."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from drivestyle import read_trips
from drivestyle.errors import LogError
from tests.drives import stop_and_go
from tests.logs.drives import START, Drive, events, one_trip

DRIVE = Drive()
MIDNIGHT = datetime(2026, 3, 1, 23, 58)


def spelt(form, start=START):
    return pl.DataFrame({"time": [f"{at:{form}}" for at in DRIVE.moments(start)], "kph": DRIVE.kmh})


@pytest.mark.parametrize(
    "form",
    [
        *("%F %T", "%FT%T.%f", "%d.%m.%Y %T", "%d/%m/%y %T", "%m/%d/%Y %I:%M:%S %p", "%Y/%m/%d %T"),
        *("%d-%b-%Y %T.000", "%b %d, %Y, %I:%M:%S %p", "%a %b %d %T MEZ %Y", "%T %d.%m.%Y"),
        *("%Y%m%d%H%M%S", "%Y%m%dT%H%M%S", "%F_%H-%M-%S", "%d.%m.%Y %H.%M.%S", "%F %T:000"),
        *("%d-Mär-%Y %T", "%d-mars-%Y %T", "%d-мар.-%Y %T", "%d-3月-%Y %T", "mié %d mar %Y %T"),
        *("%Y年%m月%d日 下午%I:%M:%S", "%d/%m/%Y %I:%M:%S p. m."),
    ],
)
def test_dates(form):
    DRIVE.check(trip := one_trip(spelt(form)))
    assert trip.start_time == START


@pytest.mark.parametrize("zone", ["+05:30", " +0530", " UTC+05:30", " GMT+0530 (India)"])
def test_zones(zone):
    trip = one_trip(spelt(f"%F %T{zone}"))
    assert trip.start_time == START.replace(tzinfo=UTC) - timedelta(hours=5.5)
    assert trip.start_time.hour == START.hour


def test_an_offset_that_changes_on_the_way():
    frame = pl.concat(
        [spelt("%FT%T+01:00")[:99], spelt("%FT%T+02:00", START + timedelta(hours=1))[99:]]
    )
    DRIVE.check(one_trip(frame))


@pytest.mark.parametrize("start", [START, MIDNIGHT])
@pytest.mark.parametrize(
    "form", ["%T", "%I:%M:%S %p", "%I:%M:%S", "%M:%S.0", "%H%M%S", "0 days %T"]
)
def test_times_of_day_run_on_through_midnight_and_one_oclock(form, start):
    DRIVE.check(trip := one_trip(spelt(form, start)))
    assert trip.start_time is None


def test_local_time_runs_on_when_summer_time_ends():
    summer, winter = (spelt("%F %T", datetime(2026, 10, 25, hour, 58)) for hour in (2, 1))
    DRIVE.check(one_trip(pl.concat([summer[:120], winter[120:]])))


def test_minutes_with_no_unit_are_not_taken_for_seconds():
    with pytest.raises(LogError, match="units of time"):
        read_trips(pl.DataFrame({"time": DRIVE.time_s / 60, "kph": DRIVE.kmh}))


def test_midnight_settles_day_and_month():
    for form in "%d/%m/%Y %T", "%m/%d/%Y %T":
        DRIVE.check(trip := one_trip(spelt(form, MIDNIGHT)))
        assert trip.start_time == MIDNIGHT


def test_an_unsettled_date_gives_no_start_time():
    days = [spelt("%d/%m/%Y %T", datetime(2026, month, 1)) for month in (2, 3)]
    assert one_trip(days[0]).start_time is None
    assert [trip.start_time for trip in read_trips(pl.concat(days))] == [None, None]


@pytest.mark.parametrize("rate_hz", [0.1, 1, 20, 100])
@pytest.mark.parametrize("per_second", [1, 1e3, 1e6])
def test_the_driving_settles_a_clock_with_no_unit(rate_hz, per_second):
    drive = Drive(300, rate_hz)
    frame = pl.DataFrame({"time": np.round(drive.time_s * per_second, 3), "kph": drive.kmh})
    drive.check(one_trip(frame))


def test_a_clock_that_nothing_settles_is_refused():
    with pytest.raises(LogError, match="--unit time=s"):
        read_trips(pl.DataFrame({"time": np.arange(99) * 20, "kph": 50}))


@pytest.mark.parametrize("form", ["%H%M%S", "%T"])
def test_a_date_column_keeps_days_apart_even_if_it_cannot_be_read(form):
    for trip in read_trips(
        pl.concat(spelt(form).with_columns(date=day) for day in (250326, 260326))
    ):
        DRIVE.check(trip)


def test_a_spreadsheets_days():
    days = DRIVE.time_s / 86_400
    trip = one_trip(pl.DataFrame({"time": 46106.5 + days, "kph": DRIVE.kmh}))
    DRIVE.check(trip)
    assert trip.start_time == datetime(2026, 3, 25, 12)
    DRIVE.check(one_trip(pl.DataFrame({"time": 0.5 + days, "kph": DRIVE.kmh})))


def test_whole_seconds_at_a_higher_rate():
    drive = Drive(100, 5)
    drive.check(one_trip(drive.frame().with_columns(pl.col("time_s").floor())))


def test_the_finer_of_two_clocks_counts_and_the_other_dates_it():
    drive = Drive(100, 10)
    trip = one_trip(drive.frame(timestamp=[f"{at:%F %T}" for at in drive.moments()]))
    assert "time_s" in trip.provenance.used["time"]
    assert trip.start_time == START


FRAME = DRIVE.frame()


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.reverse(),
        FRAME.sample(fraction=1, shuffle=True, seed=0),
        pl.concat([FRAME[:50], FRAME[100:150], FRAME[50:100], FRAME[150:]]),
        pl.concat([FRAME[120:], FRAME[:120]]),
        pl.concat([FRAME, FRAME]),
        pl.concat([FRAME[:150], FRAME[100:]]),
        pl.concat([FRAME, FRAME]).sort("time_s"),
        FRAME.with_columns(pl.col("time_s") % 100),
    ],
    ids=["reversed", "shuffled", "late", "halves", "twice", "overlap", "doubled", "restarts"],
)
def test_rows_out_of_order_or_repeated(frame):
    DRIVE.check(one_trip(frame))


@pytest.mark.parametrize("row", [0, 100, 240])
@pytest.mark.parametrize("error_s", [-3e7, 3e7])
def test_one_wrong_timestamp_costs_one_row(row, error_s):
    time = 1.7e9 + DRIVE.time_s
    time[row] += error_s
    trip = one_trip(DRIVE.frame(time_s=time))
    assert trip.name == "frame1"
    assert 239 <= trip.duration_s <= 240
    assert not events(trip)


def test_a_long_pause_splits_and_a_short_one_is_a_gap():
    time = DRIVE.time_s + 30 * (DRIVE.time_s > 60) + 301 * (DRIVE.time_s > 150)
    first, second = read_trips(DRIVE.frame(time_s=time))
    assert (first.name, second.name) == ("frame1", "frame1#2")
    assert (first.duration_s, second.duration_s) == (180, 89)
    assert np.isnan(first.speed_mps[(first.time_s > 60) & (first.time_s < 91)]).all()


def test_a_tracker_that_never_stops_reporting_is_split_where_it_parks():
    time = np.arange(0, 10 * 86_400, 60)
    kmh = np.where((time % 86_400 > 30_000) & (time % 86_400 < 33_000), 50, 0)
    trips = read_trips(pl.DataFrame({"time_s": time, "kph": kmh}))
    assert sum(trip.max_speed_kmh > 0 and trip.duration_s < 4000 for trip in trips) == 10


def test_milliseconds_since_boot_are_told_from_a_slow_trackers_unix_time():
    speed = stop_and_go(1.0, 600)
    (trip,) = read_trips(pl.DataFrame({"time": 1.7e9 + 1000 * np.arange(600), "speed_kmh": speed}))
    assert (trip.duration_s, trip.start_time) == (599, None)
    speed = np.random.default_rng(0).uniform(10, 90, 200)
    (trip,) = read_trips(pl.DataFrame({"time": 1.7e9 + 120 * np.arange(200), "speed_kmh": speed}))
    assert (trip.duration_s, trip.start_time.year) == (199 * 120, 2023)


@pytest.mark.parametrize(
    ("stated", "order", "start"),
    [
        ("03/25/2026 12:58:30.0000 PM", None, datetime(2026, 3, 25, 12, 58, 30)),
        ("12/07/2024 02:35:30.2580 PM", "mdy", datetime(2024, 12, 7, 14, 35, 30, 258_000)),
        ("12/07/2024 02:35:30.2580 PM", None, None),
        ("13/13/2024 02:35:30 PM", None, None),
        ("02:35:30 PM", None, None),
        ("not known yet", None, None),
    ],
)
def test_a_start_time_above_the_header_dates_an_elapsed_clock(tmp_path, stated, order, start):
    (path := tmp_path / "log.csv").write_text(
        f"# StartTime = {stated}\r\n{DRIVE.frame().write_csv()}"
    )
    (trip,) = read_trips(path, date_order=order)
    assert trip.start_time == start
    DRIVE.check(trip)
