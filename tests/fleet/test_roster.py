import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from drivestyle.errors import InputError
from drivestyle.fleet.roster import Roster, read_roster

HOUR = 3600
DAY = datetime(2026, 3, 14)
NIGHT = [(0, None), (22 * HOUR, "Ann"), (30 * HOUR, None)]
TWO_DAYS = [(0, "Ann"), (48 * HOUR, None)]


@pytest.fixture
def roster_of(tmp_path):
    def read(text):
        (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
        return read_roster(tmp_path / "roster.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "vehicle,driver,from,to\nV1,Ann,2026-03-14 22:00,2026-03-15T06:00:00",
        "Rota\n\nReg No.;Driver Name;Date;Start Time;End Time\nv 1;Ann;14.03.2026;22.00;6.00",
        "Plate,Employee,Day,Date,Shift\nV-1,Ann,Sat,14/3/26,22:00-06:00",
        "unit,driver,start_date,start_time,end_date,end_time\nV1,Ann,3/14/2026,10 PM,3/15/2026,6am",
        "van,driver,Valid From,Valid Until\nV1,Ann,14 March 2026 10:00 pm,06:00",
        "vehicle,driver,date,starttime,finish\nV1,Ann,Sat 14-Mar-26,2200,600",
        "Kennzeichen;Fahrer;von;bis\nV1;Ann;46095,9166666667;46096,25",
        "véhicule;chauffeur;date;heure de début;heure de fin\nV1;Ann;14 mars 2026;22h;6h00",
        "vehicle,driver,shift\nV1,Ann,2026-03-14 22:00 - 2026-03-15 06:00",
        "vehicle,driver,date,hours,shift,from,to\nV1,Ann,2026-03-14,7.5,Night 12,22:00,06:00",
    ],
)
def test_a_night_shift_however_it_is_typed(roster_of, text):
    assert roster_of(text).shifts("V1", DAY, 72 * HOUR) == NIGHT


@pytest.mark.parametrize(
    "text",
    [
        "vehicle,driver,from,to\nV1,Ann,2026-03-14,2026-03-15",
        "vehicle,driver,date\nV1,Ann,14/03/2026\nV1,ANN,15/03/2026",
        "vehicle,driver,from,to\nV1,Ann,,15 Mar 2026",
        "vehicle,driver,from,to\nV1,Ann,2026-03-14 00:00,2026-03-16 00:00",
        "vehicle,driver,period\nV1,Ann,14.03.2026 – 15.03.2026",
    ],
)
def test_a_last_day_counts_in_full(roster_of, text):
    assert roster_of(text).shifts("V1", DAY, 72 * HOUR) == TWO_DAYS


def test_workbooks_and_frames(tmp_path):
    days = {
        "vehicle": [7.0],
        "driver": ["Ann"],
        "from": [date(2026, 3, 14)],
        "to": [date(2026, 3, 15)],
    }
    night = days | {"from": [time(22)], "to": [time(6)], "date": [date(2026, 3, 14)]}
    for columns, expected in (days, TWO_DAYS), (night, NIGHT):
        with xlsxwriter.Workbook(tmp_path / "roster.xlsx") as book:
            pl.DataFrame(columns).write_excel(book)
        frames = pl.DataFrame(columns), pd.DataFrame(columns), pl.DataFrame(columns).to_pandas()
        for source in tmp_path / "roster.xlsx", *frames:
            assert read_roster(source).shifts("007", DAY, 72 * HOUR) == expected


def test_names_and_types(roster_of):
    roster = roster_of(
        "Vehicle,Registration,Fleet No,Class,Driver\nTransit,AB 12 CDE,7,LCV,Ann Lee\n"
        "Transit,XY 34 ZZZ,08,Sweeper,n/a\nActros,K-1,008,hgv,\n,,,Coach,Bo"
    )
    assert {roster.vehicle(name) for name in ("ab12cde", "7.0", "007")} == {"AB 12 CDE"}
    assert [roster.vehicle(name) for name in ("8", "Transit", "", None)] == [None] * 4
    assert [roster.type_of(name) for name in ("7", "08", "k1", "x")] == [
        "van",
        "sweeper",
        "truck",
        None,
    ]
    assert (roster.type_of_driver("BO"), roster.type_of_driver("ann_lee")) == ("bus", "van")
    assert (roster.has_driver("annlee"), roster.has_driver("n/a")) == (True, False)
    assert roster.shifts("7", None, 60) == [(0, "Ann Lee")]
    assert pickle.loads(pickle.dumps(roster)) == roster != Roster()
    assert not roster_of("vehicle,type\nV1,van").names_drivers
    assert Roster().shifts("7", DAY, 60) == [(0, None)]


def test_a_dated_row_overrides_the_usual_driver(roster_of):
    roster = roster_of(
        "vehicle,driver,date,from,to\nV1,Ann,,,\nV1,Bo,2026-03-14,06:00,13:59\n"
        "V1,Cy,2026-03-14,14:00,22:00"
    )
    expected = [(0, "Ann"), (6 * HOUR, "Bo"), (14 * HOUR, "Cy"), (22 * HOUR, "Ann")]
    assert roster.shifts("V1", DAY, 24 * HOUR) == expected
    assert roster.shifts("V1", DAY, 6 * HOUR) == [(0, "Ann")]
    assert roster.shifts("V1", None, 60) == [(0, None)]


def test_an_open_end_lasts_until_the_next(roster_of):
    roster = roster_of("vehicle,driver,from,to\nV1,Bo,2026-03-15,ongoing\nV1,Ann,2026-01-01,")
    assert roster.shifts("V1", DAY, 1e8) == [(0, "Ann"), (24 * HOUR, "Bo")]


@pytest.mark.parametrize(
    ("cells", "start", "change_h"),
    [
        ("2026-07-01 14:00,", datetime(2026, 7, 1, 10, tzinfo=timezone(timedelta(hours=2))), 4),
        ("2026-07-01 14:00,", datetime(2026, 7, 1, 10, tzinfo=UTC), 4),
        ("2026-07-01 14:00+02:00,", datetime(2026, 7, 1, 10, tzinfo=UTC), 2),
        ("2026-07-01 14:00+02:00,", datetime(2026, 7, 1, 10), 4),
        ("2026-07-01 14:00,europe/berlin", datetime(2026, 7, 1, 10, tzinfo=UTC), 2),
        ("2026-01-01 14:00,Europe/Berlin", datetime(2026, 1, 1, 10, tzinfo=UTC), 3),
        ("2026-07-01 14:00,UTC-5", datetime(2026, 7, 1, 10, tzinfo=UTC), 9),
    ],
)
def test_time_zones(roster_of, cells, start, change_h):
    roster = roster_of(f"vehicle,driver,from,time zone\nV1,Ann,{cells}")
    assert roster.shifts("V1", start, 12 * HOUR) == [(0, None), (change_h * HOUR, "Ann")]


def test_the_order_of_day_and_month_comes_from_the_whole_roster(roster_of):
    week = "".join(f"\nV1,D{day},0{day}/03/2026" for day in (2, 3, 4))
    for rows in week, "\nV1,D2,03/02/2026\nV2,Bo,03/25/2026":
        roster = roster_of("vehicle,driver,date" + rows)
        assert roster.shifts("V1", datetime(2026, 3, 2, 9), 60) == [(0, "D2")]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("V1,van,,,\nv1,car,,,", 'rows 2 and 3 give "V1" two types'),
        ("V1,,Ann,,\nV1,,Bo,,", "rows 2 and 3 .* two drivers"),
        ("V1,,Ann,2026-03-01,2026-03-14\nV1,,Bo,2026-03-14,", "rows 2 and 3 .* whole day"),
        ("V1,,Ann,2026-03-01,\nV1,,Bo,2026-03-14,2026-03-15", "Give row 2 an end"),
        ("V1,,Ann,02/03/2026,", "row 2.*either way round"),
        ("V1,,A,01/01/2026,\nV1,,B,01/02/2026,\nV1,,C,01/03/2026,", "row 3.*either way round"),
        ("V1,,Ann,13/03/2026,\nV2,,Bo,03/14/2026,", "row 2 .* row 3 .* different orders"),
        ("V1,,Ann,2026-02-30,", 'row 2: cannot read "2026-02-30"'),
        ("V1,,Ann,2026-03-14 25:00,", "row 2: cannot read"),
        ("V1,,Ann,2026-03-14,2026-03-13", "row 2 ends before"),
        ("V1,,Ann,06:00,14:00", "row 2 .* no date"),
        ("V1,,Ann,2026-03-14,\n,,Bo,2026-03-15,", "row 3 .* no vehicle"),
        ("3.56307E+14,van,,,", "row 2: a spreadsheet has rounded"),
        ("", "no row gives"),
    ],
)
def test_faults_name_their_rows(roster_of, rows, cause):
    with pytest.raises(InputError, match=f"roster.csv: .*{cause}"):
        roster_of(f"vehicle,type,driver,from,to\n{rows}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("vehicle,colour\nV1,red", "needs two of"),
        ("a,b\n1,2", "no row is a header with any of: .{0,100}$"),
        (
            "vehicle,type,who,date\nV1,van,Ann,2026-03-14\nV1,van,Bo,2026-03-15",
            "no column of drivers",
        ),
        ("vehicle,driver,day\nV1,Ann,Monday", 'cannot read "Monday"'),
        ("vehicle,driver,from,tz\nV1,Ann,2026-03-14,Mars", "no time zone"),
    ],
)
def test_faults_in_the_columns(roster_of, text, cause):
    with pytest.raises(InputError, match=cause):
        roster_of(text)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from("ABC"), st.integers(0, 40), st.integers(1, 9)), max_size=6),
    st.integers(0, 30),
)
def test_shifts_agree_with_a_count_by_the_hour(rows, first):
    def at(hour):
        return DAY + timedelta(hours=hour, minutes=30)

    cells = [("V", "A", None, None), *(("V", who, at(h), at(h + n)) for who, h, n in rows)]
    frame = pl.DataFrame(cells, ["vehicle", "driver", "from", "to"], orient="row")
    hours = [{who for who, h, n in rows if h <= hour < h + n} or {"A"} for hour in range(50)]
    if any(len(drivers) > 1 for drivers in hours):
        with pytest.raises(InputError, match="at the same time"):
            read_roster(frame)
        return
    own = [min(drivers) for drivers in hours[first:]]
    expected = [(n * HOUR, who) for n, who in enumerate(own) if not n or who != own[n - 1]]
    assert read_roster(frame).shifts("V", at(first), len(own) * HOUR) == expected


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.text("0123459:-/. TZ+apmh", max_size=22), min_size=3, max_size=3))
def test_any_times_are_read_or_refused(cells):
    columns = {"vehicle": "V", "driver": "A"} | dict(
        zip(("date", "from", "to"), cells, strict=True)
    )
    try:
        roster = read_roster(pl.DataFrame(columns))
    except InputError:
        return
    assert roster.shifts("V", DAY, 60)[0][0] == 0


@pytest.mark.parametrize(
    "text",
    [
        "Vehicle,Type,Sat 14/03/26,Sun 15/03/26,Mon 16/03/26\nV1,van,Ann,Ann,\nV2,car,Bo,-,Bo",
        "Driver,2026-03-14,2026-03-15,2026-03-16\nAnn,V1,V1,off\nBo,V2,,V2",
    ],
)
def test_a_grid_of_days(roster_of, text):
    roster = roster_of(text)
    assert roster.shifts("V1", DAY, 72 * HOUR) == TWO_DAYS
    assert roster.shifts("V2", DAY, 72 * HOUR) == [(0, "Bo"), (24 * HOUR, None), (48 * HOUR, "Bo")]
