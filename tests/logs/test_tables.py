"""Headers, cells and rows as people and loggers write them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.logs.vocabulary import SIGNALS, meaning
from drivestyle.tables.words import entries
from tests.logs.drives import Drive, events, lines, one_trip, save

DRIVE = Drive()


@pytest.mark.parametrize(
    ("header", "signal", "unit"),
    [
        ("Speed (OBD)(mph)", "speed", "mph"),
        ("(DSG)Vehicle Speed (mph)", "speed", "mph"),
        ("[ECM] Vehicle speed (km/h)", "speed", "km/h"),
        ("Speed (m/s) *calc", "speed", "m/s"),
        ("locationSpeed(m/s)", "speed", "m/s"),
        ("WheelBasedVehicleSpeed [km/h]", "speed", "km/h"),
        ("Geschwindigkeit in km/h", "speed", "km/h"),
        ("Vitesse du vehicule (km/h)", "speed", "km/h"),
        ("Скорость (GPS), км/ч", "speed", "km/h"),
        ("车速（公里/小时）", "speed", "km/h"),
        ("MPH", "speed", "mph"),
        ("v_mps", "speed", "m/s"),
        ("Bearing(Â°)", "heading", "deg"),
        ("Accel Position (%)", "pedal", "%"),
        ("LATERALG", "lateral_acceleration", "g"),
        ("VIN", "vehicle", None),
        ("speed_limit_mph", "speed_limit", "mph"),
    ],
)
def test_headers_are_known_by_their_words(header, signal, unit):
    found = meaning(header)
    assert (found.signal, found.unit and found.unit.name) == (signal, unit)


@pytest.mark.parametrize(
    "header",
    [
        *("Fan speed", "Speed (rpm)", "Average speed (km/h)", "design_speed", "Max speed"),
        *("speedAccuracy", "Wind speed (m/s)", "0-100kph Time(s)", "Tmin", "Target Throttle (%)"),
        *("GPS vs OBD Speed difference(km/h)", "Vertical speed", "Средняя скорость", "lead_speed"),
    ],
)
def test_lookalikes_are_no_signal(header):
    assert meaning(header) is None


def test_the_engines_speed_is_not_the_vehicles():
    assert meaning("Engine speed").signal == "engine_speed"


def test_no_name_in_the_vocabulary_is_hidden_by_another():
    for signal, entry in SIGNALS.items():
        for name in entries(entry["names"]):
            assert name == "headway" or meaning(name.partition("=")[0]).signal == signal, name


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Время;Скорость (км/ч)", "cp1251"),
        ("时间;车速(km/h)", "gbk"),
        ("Czas;Prędkość (km/h)", "cp1250"),
        ("Čas;Rychlost (km/h)", "cp1250"),
        ("Tempo;Velocità (km/h)", "cp1252"),
    ],
)
def test_headers_in_legacy_code_pages(tmp_path, header, encoding):
    text = f"{header}\n" + lines(DRIVE.time_s, DRIVE.kmh, separator=";")
    DRIVE.check(one_trip(save(tmp_path / "a.csv", text.encode(encoding))))


def test_one_name_in_several_spellings_is_one_driver(tmp_path):
    name = "Zoë Rîmü-Façrôdö"
    drivers = [f" {name}", name.replace(" ", "\xa0"), "", *[name] * (len(DRIVE.kmh) - 3)]
    DRIVE.frame(driver=drivers, vehicle="7.0").write_csv(path := tmp_path / "a.csv")
    trip = one_trip(path)
    assert (trip.driver, trip.vehicle) == (name, "7")


def test_a_later_header_with_other_columns_is_followed(tmp_path):
    time, kmh, rpm = DRIVE.time_s, DRIVE.kmh, DRIVE.kmh / 2
    text = "Time,Speed (km/h),Load\n" + lines(time[:99], kmh[:99], rpm[:99])
    text += "Time,Load,Fuel,Speed (km/h)\n" + lines(time[99:], rpm[99:], rpm[99:], kmh[99:])
    DRIVE.check(one_trip(save(tmp_path / "a.csv", text)))


def test_a_later_header_with_another_unit_begins_another_log(tmp_path):
    text = "Time,Speed (km/h)\n" + lines(DRIVE.time_s, DRIVE.kmh)
    text += "Time,Speed (m/s)\n" + lines(DRIVE.time_s, DRIVE.mps)
    trips = read_trips(save(tmp_path / "a.csv", text))
    assert [trip.name for trip in trips] == ["a/part1", "a/part2"]
    for trip in trips:
        DRIVE.check(trip)


@pytest.mark.parametrize(
    "preamble", ["Driver,Vehicle,Date\n" + "1,2,3\n" * 30, "Channels:,Time,Speed\nUnits:,s,km/h\n"]
)
def test_a_table_above_the_header(tmp_path, preamble):
    DRIVE.check(one_trip(save(tmp_path / "a.csv", f"{preamble}\n{DRIVE.frame().write_csv()}")))


@pytest.mark.parametrize("cut", ["241", "241,", "241,2", '241,"2', "\0" * 50])
def test_a_last_line_cut_short_is_no_event(tmp_path, cut):
    text = "time_s,speed_kmh\n" + lines(DRIVE.time_s, np.full(241, 29.5)) + cut
    trip = one_trip(save(tmp_path / "a.csv", text))
    assert np.nanmin(trip.speed_mps) == pytest.approx(29.5 / 3.6)


def test_stray_quotes_swallow_no_rows_and_quoted_line_breaks_stay(tmp_path):
    notes = [""] * len(DRIVE.kmh)
    notes[40], notes[90], notes[120], notes[150] = '17" rims', '18" rims', '"a\n7,7"', '"open'
    text = "time_s,speed_kmh,note\n" + lines(DRIVE.time_s, DRIVE.kmh, notes)
    DRIVE.check(one_trip(save(tmp_path / "a.csv", text)), known=1)


def test_points_that_group_thousands(tmp_path):
    drive = Drive(60, 10)
    time = [f"{ms:,.0f}".replace(",", ".") for ms in drive.time_s * 1000]
    kmh = [f"{kmh:.2f}".replace(".", ",") for kmh in drive.kmh]
    text = "Zeit (ms);v (km/h)\n" + lines(time, kmh, separator=";")
    drive.check(one_trip(save(tmp_path / "a.csv", text)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,speed_kmh\n0,12,5\n1,13,5\n2,14,0\n", "commas mark both"),
        ("time_s,speed_kmh\n1,0,12.5\n2,1,13.5\n3,2,14.5\n", "row number"),
        ('time_ms,speed_kmh\n"1,000",5\n"2,000",6\n', "decimal comma or a thousands"),
        ("time_s,speed\n0,12\n1,13\n2,14\n", "--unit speed=km/h"),
        ("time_s,Nopea (km/h)\n0,12\n1,13\n", r'Is it "Nopea \(km/h\)"'),
        ("time,speed\ns,rpm\n0,900\n1,950\n", "no speed column"),
        ("time,wind\nsec,km/h\n0,9\n1,10\n", "no speed column"),
        ("speed_kmh\n12\n13\n", "--rate HZ"),
        ("time_s,speed_kmh\n0,1\n0,2\n0,3\n", "stands still"),
        ("time,speed_kmh\n10:15,1\n10:15,2\n10:16,3\n", "no seconds"),
        ("time_s,speed_kmh\n", "no rows"),
        ("time_s,speed_kmh\n" + "".join(f"{n},fast\n" for n in range(9)), 'holds "fast"'),
    ],
)
def test_what_cannot_be_known_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(LogError, match=cause):
        read_trips(save(tmp_path / "a.csv", text))


def test_a_column_that_states_the_unit():
    early = DRIVE.time_s < 99
    speed, unit = np.where(early, DRIVE.kmh, DRIVE.mps), np.where(early, "km/h", "m/s")
    DRIVE.check(trip := one_trip(pl.DataFrame({"t": DRIVE.time_s, "speed": speed, "unit": unit})))
    assert trip.vehicle is None


def test_options_name_columns_units_and_rate(tmp_path):
    path = save(tmp_path / "a.csv", "ch2,ch3\n" + lines(DRIVE.pedal, DRIVE.mps / 0.44704))
    DRIVE.check(one_trip(path, columns={"speed": "CH3"}, units={"speed": "mph"}, rate_hz=1))


def test_each_sheet_of_a_workbook_is_read(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "week.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Two days")
        for day in "Mon", "Tue":
            DRIVE.frame().write_excel(book, day)
    with pytest.warns(UserWarning, match=r"Skipped .*week.xlsx \(Notes\)"):
        assert [trip.name for trip in read_trips(path)] == ["week/Mon", "week/Tue"]


def test_a_workbooks_dates_and_times_in_two_columns(tmp_path):
    drive = Drive(60, 10)
    moments = pl.Series(drive.moments())
    frame = pl.DataFrame({"Date": moments.dt.date(), "Time": moments.dt.time(), "kph": drive.kmh})
    frame.write_excel(path := tmp_path / "a.xlsx")
    for logs in path, frame:
        drive.check(trip := one_trip(logs))
        assert trip.start_time == moments[0]


def test_json_lines_with_nan_and_a_cut_line(tmp_path):
    rows = [f'{{"t": {at}, "kph": {kmh}}}' for at, kmh in zip(DRIVE.time_s, DRIVE.kmh, strict=True)]
    rows[9] = '{"t": 9, "kph": NaN}'
    DRIVE.check(one_trip(save(tmp_path / "a.jsonl", "\n".join(rows) + '\n{"t": 2')), 0.2)


def test_frames():
    DRIVE.check(one_trip(DRIVE.frame().lazy()))
    DRIVE.check(one_trip(pd.DataFrame({"speed_kmh": DRIVE.kmh}, pd.to_datetime(DRIVE.moments()))))


def tracker(vehicle_column, rate_hz=1):
    drives = {f"#{number}": Drive(1200, rate_hz, 2 * number) for number in range(3)}
    frames = [drive.frame(**{vehicle_column: name}) for name, drive in drives.items()]
    return drives, pl.concat(frames).sort("time_s").select(vehicle_column, "time_s", "speed_kmh")


def test_interleaved_vehicles_come_apart(tmp_path):
    drives, frame = tracker("Device ID")
    frame.write_csv(path := tmp_path / "fleet.csv")
    trips = read_trips(path)
    assert sorted(trip.name for trip in trips) == ["fleet/#0", "fleet/#1", "fleet/#2"]
    for trip in trips:
        drives[trip.vehicle].check(trip)
        assert not events(trip)


@pytest.mark.parametrize("rate_hz", [1, 10, 0.2])
def test_vehicles_under_an_unknown_header_are_never_read_as_one(rate_hz):
    drives, frame = tracker("wagon", rate_hz)
    frame = frame.sort("time_s", "wagon")
    with pytest.raises(LogError, match="--column vehicle=NAME"):
        read_trips(frame)
    assert len(read_trips(frame, columns={"vehicle": "wagon"})) == len(drives)


def test_staggered_vehicles_are_told_by_their_positions():
    drive = Drive(3000, 0.05)
    frames = [
        drive.frame(time_s=drive.time_s + 7 * n, lat=drive.latitude + n, lon=9) for n in (0, 1)
    ]
    with pytest.raises(LogError, match="--column vehicle=NAME"):
        read_trips(pl.concat(frames).sort("time_s"))


def test_row_numbers_and_trip_meters_name_nothing():
    frame = DRIVE.frame(id=np.arange(241), Trip=np.round(DRIVE.time_s / 100, 1))
    DRIVE.check(one_trip(frame))
