"""Logs as they are written, broken and cut, give what clean samples do."""

import gzip
import io
import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivestyle import analyze
from drivestyle.errors import LogError
from tests.drives import with_positions
from tests.live.streams import fed, gist, lively, read
from tests.logs.dialects import sentence

LOG = lively(100)
ROWS = LOG.rows()
CLEAN = LOG.write_csv()


@cache
def expected():
    return gist(fed(LOG, close=True))


def written(header, row, rows=ROWS):
    return header + "".join(row.format(t=time, v=speed, n=int(time)) for time, speed in rows)


def parquet():
    LOG.write_parquet(stream := io.BytesIO())
    return stream.getvalue()


SAVED = {
    "clean": CLEAN,
    "title": "Fleet export\nDate: 2024-03-01\n\n" + CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": written("time_s;speed_kmh\n", '"{t}";"{v}"\n')
    .replace(".", ",")
    .replace(";", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "crlf and bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": written("Zeit [s];Öl °C;Geschwindigkeit [km/h]\n", "{t};90;{v}\n").encode("cp1252"),
    "row of units": written("time,speed\ns,km/h\n", "{t},{v}\n"),
    "units in cells": written("time_s,speed\n", "{t},{v} km/h\n"),
    "column of units": written("time_s,speed,unit\n", "{t},{v},km/h\n"),
    "long table": written(
        "SECONDS;PID;VALUE;UNITS\n", "{t};Vehicle speed;{v};km/h\n{t};Engine RPM;900;rpm\n"
    ),
    "repeated header": CLEAN.replace("\n50.0,", "\ntime_s,speed_kmh\n50.0,"),
    "repeated header, no units": written("time,speed\ns,km/h\n", "{t},{v}\n", ROWS[:50])
    + written("time,speed\n", "{t},{v}\n", ROWS[50:]),
    "columns swapped": written("time_s,speed_kmh\n", "{t},{v}\n", ROWS[:50])
    + written("speed_kmh;time_s\n", "{v};{t}\n", ROWS[50:]),
    "bad lines": CLEAN.replace("\n50.0,", '\nGPS lost\n\n,,\n"\n\xff\0\nerror 17\n{"a":\n50.0,'),
    "vast line": CLEAN.replace("\n50.0,", "\n" + "x" * 2_000_000 + "\n50.0,"),
    "no end to the last line": CLEAN.rstrip(),
    "units in two rows": written("time,speed\ns,km/h\n,1: gps\n", "{t},{v}\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": parquet(),
    "json array": json.dumps(LOG.to_dicts(), indent=1),
    "json": written("", '{{"time_s": {t}, "speed_kmh": {v}}}\n'),
    "nested json among other lines": written(
        "starting\n", '{{"time_s": {t}, "speed": {{"value": {v}, "unit": "km/h"}}}}\n{{"time\n'
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_however_it_is_saved(name):
    assert gist(read(SAVED[name])) == expected()


def test_named_columns_and_a_rate():
    text = written("a,b\n", "7,{v}\n")
    options = {"columns": {"speed": "b"}, "units": {"speed": "km/h"}, "rate_hz": 1}
    assert gist(read(text, **options)) == expected()


def test_a_later_header_brings_its_own_unit():
    miles = [(time, speed / 1.609344) for time, speed in ROWS[48:]]
    text = written("time_s,speed_kmh\n", "{t},{v}\n", ROWS[:48])
    verdicts = read(text + written("time_s,speed_mph\n", "{t},{v}\n", miles))
    assert [v.speed_kmh for v in verdicts[9:]] == [window[1] for window in expected()[9:]]


def test_rows_with_no_name_go_on_under_a_new_header():
    first = written("time_s,speed_kmh,vehicle\n0,0,Van 1\n", "{t},{v},\n", ROWS[1:50])
    verdicts = read(first + written("vehicle,time_s,speed_kmh\n", ",{t},{v}\n", ROWS[50:]))
    assert [(v.vehicle, v.start_s) for v in verdicts] == [("Van 1", w[0]) for w in expected()]


def test_a_title_that_names_another_vehicle_begins_its_trip():
    verdicts = read(f"Vehicle: Van 1\n{CLEAN}\nVehicle: Van 2\n{CLEAN}")
    for name in "live", "Van 2":
        assert gist(v for v in verdicts if v.trip == name) == expected()


@settings(max_examples=10)
@given(
    st.sampled_from(["title", "semicolons and decimal commas", "json"]),
    st.floats(0.1, 1),
    st.integers(1, 300),
)
def test_a_prefix_in_any_blocks_gives_a_prefix(name, share, block):
    text = SAVED[name][: int(share * len(SAVED[name]))]
    text = text[: text.rfind("\n") + 1]
    found = gist(read(text, block=block, close=False))
    assert found == expected()[: len(found)]
    assert len(found) >= (text.count("\n") - 5) // 6


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 101), st.binary(max_size=30)), max_size=8))
def test_no_line_stops_it(junk):
    lines = CLEAN.encode().splitlines()
    for at, line in junk:
        lines.insert(1 + at, line)
    verdicts = read(b"\n".join([*lines, b""]))
    assert verdicts[15].style == "aggressive"
    assert all(json.loads(verdict.as_json()) for verdict in verdicts)


def test_bad_lines_are_counted_without_a_flood():
    told = []
    read(CLEAN + "oops\n" * 150, told=told)
    assert [message.rpartition(" ")[2] for message in told] == ["1", "10", "100"]


@pytest.mark.parametrize("kinds", ["RMC GGA", "GGA VTG"])
def test_nmea(kinds, tmp_path):
    text = ""
    for time, kmh, north, _ in with_positions(LOG).rows():
        clock, knots = f"12{int(time) // 60:02}{int(time) % 60:02}.00", f"{kmh / 1.852:.3f}"
        place = f"48{north % 1 * 60:08.5f},N,01139.00000,E"
        bodies = {
            "RMC": f"GPRMC,{clock},A,{place},{knots},0.0,130324,,,A",
            "GGA": f"GPGGA,{clock},{place},1,08,0.9,500,M,47,M,,",
            "VTG": f"GPVTG,0.0,T,,M,{knots},N,{kmh},K",
        }
        text += "".join(sentence(bodies[kind]) for kind in kinds.split())
        text += sentence(bodies["RMC"]).replace(",A,", ",A,1") * (time == 50)
    found = read(text)
    assert found == read(text, block=777)
    assert [v.speed_kmh for v in found] == pytest.approx([w[1] for w in expected()], abs=0.11)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        pytest.param(LOG.reverse().write_csv(), "newest first", id="reversed"),
        ("time_s,speed_kmh\n", "no rows"),
        (CLEAN.replace("speed_kmh", "ch3"), "--column speed"),
        ('<?xml version="1.0"?>\n<gpx>\n', "no track points"),
        (b"PAR1\x15\x04\n", "cannot be read"),
    ],
)
def test_what_is_no_log_is_refused_with_the_cause(text, cause):
    with pytest.raises(LogError, match=cause):
        read(text)


@pytest.mark.parametrize(
    "pattern",
    [
        "loggers/carscanner_long/2024*",
        "loggers/nmea/*",
        "loggers/obdlink/*",
        "loggers/racechrono/*",
        "loggers/torque/trackLog.csv",
        "drives/kit/2017-07-05*Stau*",
        "drives/polidriving/driver1/*",
    ],
)
def test_real_logs_give_the_windows_of_analyze(pattern, data, tmp_path):
    content = (source := next(data.glob(pattern))).read_bytes()
    content = gzip.decompress(content) if source.suffix == ".gz" else content
    count = 400 if "poli" in pattern else 1500
    (path := tmp_path / "log.txt").write_bytes(b"".join(content.splitlines(True)[:count]))
    batch = analyze(path, report=False).windows.filter(pl.col("speed_kmh").is_not_null())
    live = {v.start_s: v.speed_kmh for v in read(path.read_bytes()) if v.speed_kmh is not None}
    apart = [abs(live[at] - kmh) for at, kmh in batch["start_s", "speed_kmh"].rows() if at in live]
    assert len(apart) > 0.8 * len(batch)
    assert np.quantile(apart, 0.9) < 0.5
