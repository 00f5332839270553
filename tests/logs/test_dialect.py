"""A log's dialect is settled once, and gives the same trips whole, in parts and line by line."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from drivestyle import Watcher, read_trips
from drivestyle.live.streams import verdicts_of
from drivestyle.logs import ReadOptions, find_sources
from drivestyle.logs.columns.clock import ClockKind
from drivestyle.logs.columns.dialect import Dialect
from drivestyle.logs.columns.match import tabulate
from drivestyle.logs.columns.numbers import numbers_in
from drivestyle.logs.formats import csv
from drivestyle.logs.large import chunks, partition
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.read import source_trips
from tests.live.streams import read
from tests.logs.dialects import nmea
from tests.logs.drives import Drive, one_trip, save

DRIVES = {f"V{number}": Drive(90, phase=number) for number in range(3)}
OPTIONS = ReadOptions()


def stamped(form):
    return lambda at, seconds: f"{at:{form}}"


CLOCKS = {
    "seconds": {"Time (s)": lambda at, s: f"{s:.1f}"},
    "milliseconds, unstated": {"Time": lambda at, s: f"{s * 1000:.0f}"},
    "seconds in cells": {"Time": lambda at, s: f"{s:.1f} s"},
    "Unix": {"timestamp": lambda at, s: f"{1.7e12 + s * 1000:.0f}"},
    "spreadsheet": {"Time": lambda at, s: f"{(at - datetime(1899, 12, 30)) / timedelta(1):.9f}"},
    "ISO": {"UTC": stamped("%FT%T.%fZ")},
    "zone": {"horodatage": stamped("%d/%m/%Y %T+02:00")},
    "month first": {"DateTime": stamped("%m/%d/%Y %I:%M:%S %p")},
    "month by name": {"Device Time": stamped("%d-%b-%Y %T.000")},
    "compact": {"Time": stamped("%Y%m%d%H%M%S")},
    "dashes": {"Time": stamped("%F_%H-%M-%S")},
    "time of day": {"Uhrzeit": stamped("%T")},
    "stopwatch": {"Time": stamped("%M:%S.0")},
    "date apart": {"Date": stamped("%m/%d/%y"), "Time": stamped("%T")},
}
UNITS = {"km/h": 3.6, "mph": 1 / 0.44704, "m/s": 1}
STARTS = [datetime(2026, 3, 25, 12, 58, 30), datetime(2026, 3, 4, 23, 59, 10)]


@st.composite
def logs(draw):
    """Three vehicles' drives, in any of the ways in which a table is written."""
    clock, start = CLOCKS[draw(st.sampled_from(list(CLOCKS)))], draw(st.sampled_from(STARTS))
    unit = draw(st.sampled_from(list(UNITS)))
    stated = draw(st.sampled_from(["header", "row below", "cells", "column", "long table"]))
    names = draw(st.sampled_from(["in blocks", "in turns", "on first rows"]))
    # The driving settles a clock's unit only where one vehicle's rows follow each other.
    assume(names != "in turns" or clock is not CLOCKS["milliseconds, unstated"])
    separator = draw(st.sampled_from([",", ";", "\t", "|", "JSON"]))
    habits = draw(st.sets(st.sampled_from(["comma", "quotes", "swap", "again", "title", "crlf"])))
    rows = []
    for vehicle, drive in DRIVES.items():
        for at, seconds, mps in zip(drive.moments(start), drive.time_s, drive.mps, strict=True):
            speed = f"{mps * UNITS[unit]:.4f}"
            cells = {header: spell(at, seconds) for header, spell in clock.items()}
            cells["Vehicle"] = "" if seconds and names == "on first rows" else vehicle
            cells |= {
                "cells": {"Speed": f"{speed} {unit}"},
                "column": {"Speed": speed, "Units": unit},
                "long table": {"PID": "Vehicle speed", "Value": speed, "Units": unit},
            }.get(stated, {f"Speed [{unit}]": speed})
            rows.append((seconds * (names == "in turns"), cells | {"Öl °C": "90.5"}))
    rows = [cells for _, cells in sorted(rows, key=lambda row: row[0])]
    if separator == "JSON":
        return "".join(json.dumps(cells) + "\n" for cells in rows).encode()
    head = [list(rows[0])]
    if stated == "row below":
        head = [[h.partition(" [")[part].strip("]") for h in rows[0]] for part in (0, 2)]
    body = [list(cells.values()) for cells in rows]
    if "comma" in habits and (separator != "," or "quotes" in habits):
        body = [[cell.replace(".", ",") for cell in row] for row in body]
    body[150:150] = head * ("again" in habits)
    quote, order = '"' * ("quotes" in habits), -1 if "swap" in habits else 1
    lines = [separator.join(f"{quote}{c}{quote}" for c in row[::order]) for row in head + body]
    text = "Fleet export\n\n" * ("title" in habits) + "\n".join(lines) + "\n"
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return text.replace("\n", "\r\n" if "crlf" in habits else "\n").encode(encoding)


def in_parts(path):
    (source,) = find_sources(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition, "LARGE_BYTES", 100)
        patch.setattr(partition, "PART_CELLS", 400)
        patch.setattr(partition, "SAMPLE_ROWS", 150)
        patch.setattr(partition, "SPREAD_ROWS", 2)
        patch.setattr(chunks, "CHUNK_BYTES", 1000)
        with partition.in_parts(source, OPTIONS) as parts:
            # A header of two lines that falls across two chunks has the file read whole.
            assume(len(parts) > 1)
            return [trip for part in parts for trip in source_trips(part, OPTIONS)]


def line_by_line(content):
    """The names in the verdicts, and the trips that the last of them were made from."""
    watcher = Watcher(name="log", warn=pytest.fail)
    verdicts = list(verdicts_of(content.splitlines(keepends=True), watcher, pytest.fail))
    buffers = {who.vehicle: track._buffer for who, (track, _) in watcher._tracks.items()}
    trips = [trip for name in DRIVES for _, trip in buffers[name].cleaned(OPTIONS)]
    return sorted({(verdict.trip, verdict.vehicle) for verdict in verdicts}), trips


@settings(max_examples=60)
@given(content=logs())
def test_whole_in_parts_and_line_by_line_give_the_same_trips(tmp_path_factory, content):
    path = save(tmp_path_factory.getbasetemp() / "dialect" / "log.txt", content)
    whole, parts, (names, live) = read_trips(path), in_parts(path), line_by_line(content)
    assert names == [(trip.name, trip.vehicle) for trip in whole]
    for drive, one, part, seen in zip(DRIVES.values(), whole, parts, live, strict=True):
        drive.check(one)
        assert (part.name, part.vehicle, part.start_time) == (one.name, one.vehicle, one.start_time)
        assert part.provenance.used == one.provenance.used
        for other in part, seen:
            assert other.provenance.origins["speed"] == one.provenance.origins["speed"]
            assert other.duration_s == pytest.approx(one.duration_s, abs=1e-6)
            np.testing.assert_allclose(other.speed_mps, one.speed_mps, atol=1e-6)


def test_a_dialect_says_what_was_settled_and_reads_rows_that_could_not_settle_it():
    text = "Fahrzeug;Zeit;Geschwindigkeit\n" + "".join(
        f"Öltank;03/13/2026 08:00:0{second};4{second},5 mph\n" for second in range(9)
    )
    (raw,) = csv.read(text.encode("utf-16"), OPTIONS)
    dialect = Dialect.infer(tabulate(raw, OPTIONS), OPTIONS)
    assert (dialect.text.encoding, dialect.text.separator) == ("utf_16", ";")
    (speed,) = dialect.columns["speed"]
    assert (speed.header, speed.unit.name, speed.decimal) == ("Geschwindigkeit", "mph", ",")
    assert (dialect.clock.kind, dialect.clock.stamps.orders) == (ClockKind.STAMPS, ("mdy",))
    assert dialect.owners["vehicle"].header == "Fahrzeug"

    row = {"Geschwindigkeit": ["48,125"], "Zeit": ["04/05/2026 09:00:00"]}
    table = dialect.read(RawTable.of(pl.DataFrame(row)))
    clock = dialect.clock.read(table)
    assert clock.moment(clock.seconds[0]) == datetime(2026, 4, 5, 9)
    assert numbers_in(table, table.columns["speed"][0]) == [48.125]


def without_checksum(line):
    return line.partition("*")[0] + "\n"


def wrong_checksum(line):
    return line.replace(",,,A*", ",,,D*")


@pytest.mark.parametrize(
    ("change", "where", "lost"),
    [
        (without_checksum, slice(40, None), 0),
        (without_checksum, slice(None, 40), 0),
        (without_checksum, slice(None, None, 2), 0),
        (wrong_checksum, slice(None), 0),
        (lambda line: line.replace(",E,", ",E,9"), slice(50, 51), 1),
        (lambda line: line[: line.index(",E,") + 4] + "\n", slice(50, 51), 1),
    ],
    ids=["only at first", "only later", "on every other", "all wrong", "one wrong", "one cut"],
)
def test_nmea_checksums(tmp_path, change, where, lost):
    drive, told = Drive(180), []
    lines = nmea(drive).splitlines(keepends=True)[1:]
    lines[where] = map(change, lines[where])
    drive.check(trip := one_trip(save(tmp_path / "log.nmea", "".join(lines))), 0.3)
    assert sum("left out" in repair for repair in trip.provenance.repairs) == lost
    speeds = [verdict.speed_kmh for verdict in read("".join(lines), told=told)]
    means = trip.speed_mps[:-1].reshape(-1, 12).mean(axis=1) * 3.6
    assert speeds == pytest.approx(means, abs=0.06)
    assert len(told) == lost


@pytest.mark.parametrize("form", ["%F %T", "%d/%m/%Y %T", "%FT%TZ", "%T", "%s"])
@pytest.mark.parametrize("hour", [2, 15])
def test_a_clock_that_is_put_back_an_hour_runs_on(form, hour):
    drive = Drive(240)
    moments = drive.moments(datetime(2026, 3, 4, hour, 58))
    times = [f"{at - timedelta(hours=at.hour > hour):{form}}" for at in moments]
    log = pl.DataFrame({"time": times, "speed_kmh": drive.kmh})
    drive.check(one_trip(log))
    verdicts = read(log.write_csv())
    assert [(v.trip, v.start_s) for v in verdicts] == [("live", at) for at in range(0, 240, 6)]
    assert all(verdict.speed_kmh for verdict in verdicts)


def test_an_hour_that_is_there_twice_was_driven_once():
    drive = Drive(3599)
    log = pl.DataFrame({"time": drive.moments(), "speed_kmh": drive.kmh})
    drive.check(one_trip(pl.concat([log, log])))
