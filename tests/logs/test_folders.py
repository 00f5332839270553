"""Folders with all that lies in them, and the limits on one file."""

import gzip
import json
import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from drivestyle import analyze, read_trips
from drivestyle.errors import LogError
from drivestyle.logs import ReadOptions, find_sources, load_trips
from tests.logs.dialects import WRITERS
from tests.logs.drives import Drive, one_trip, save

DRIVE = Drive()
LOG = DRIVE.frame().write_csv()


def test_what_is_no_log_is_named_and_fails_nothing(tmp_path):
    save(tmp_path / "ann" / "monday.csv", LOG)
    analyze(tmp_path, tmp_path / "results")
    beside = {
        "labels.csv": "trip,start_s,end_s,style\nmonday,0,60,calm\n",
        "roster.csv": "vehicle,driver,from\n7,Ann,2026-01-01\n8,Bo,2026-01-01\n",
        "diary.csv": "date,note\n2026-03-01,new tyres\n2026-03-02,rain\n",
        "notes.txt": "Speed was low, and\ntime was short.\nAnn drove 2 laps.\n",
        "empty.txt": "",
        "settings.json": '{"speed": "km/h"}',
        "roads.net.xml": "<net><edge/></net>",
        "car.dbc": 'VERSION ""',
        "photo.jpg": b"\xff\xd8\xff",
    }
    for name, content in beside.items():
        save(tmp_path / name, content)
    batch = load_trips(tmp_path, ReadOptions())
    assert (list(batch.results), batch.failed) == (["ann/monday"], {})
    files = {str(path) for path in tmp_path.rglob("[!.]*") if path.is_file()}
    assert set(batch.skipped) == files - {str(tmp_path / "ann" / "monday.csv")}


def test_a_broken_log_fails_alone(tmp_path, command):
    broken = {
        "empty.csv": "",
        "channels.csv": "a,b\n1,2\n3,4\n",
        "bad.zip": "PK",
        "cut.parquet": "PAR1",
    }
    for name, content in {"good.csv": LOG, **broken}.items():
        save(tmp_path / name, content)
    done = command("inspect", tmp_path, "--json")
    report = json.loads(done.out)
    assert done.status == 1
    assert [trip["trip"] for trip in report["trips"]] == ["good"]
    assert set(report["failed"]) == {str(tmp_path / name) for name in broken}


def test_one_vehicles_fault_costs_no_other():
    noise = np.random.default_rng(0).uniform(0, 200, len(DRIVE.kmh))
    frame = pl.concat([DRIVE.frame(vehicle="a"), DRIVE.frame(vehicle="b", speed_kmh=noise)])
    batch = load_trips(frame, ReadOptions())
    assert (list(batch.results), list(batch.failed)) == (["frame1/a"], ["frame1 (frame1/b)"])


def test_names_that_would_collide_take_their_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a/log.csv", "b/log.csv", "b/log.tsv":
        save(tmp_path / name, LOG)
    assert [trip.name for trip in read_trips(["a", "b"])] == ["a/log", "b/log.csv", "b/log.tsv"]
    assert [(t.name, t.driver) for t in read_trips("*/*.csv")] == [("a/log", "a"), ("b/log", "b")]


@pytest.mark.parametrize(
    "pattern",
    ["logs/*/05*.csv", "logs/*", "logs/**/*.csv", "deep/*/may/*.csv", "deep/*/may", "*.zip"],
)
def test_a_glob_gives_the_same_drivers_when_a_shell_expands_it(tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(tmp_path)
    for driver in "ann", "bo":
        for folder in f"logs/{driver}", f"deep/{driver}/may":
            save(tmp_path / folder / "05-01.csv", LOG)
            save(tmp_path / folder / f"05-{driver}.csv", LOG)
        shutil.make_archive(driver, "zip", f"logs/{driver}")
    for logs in pattern, sorted(Path().glob(pattern)), sorted(tmp_path.glob(pattern)):
        assert [trip.driver for trip in read_trips(logs)] == ["ann", "ann", "bo", "bo"]


@pytest.mark.parametrize(
    ("paths", "drivers"),
    [
        (["logs/ann/1.csv", "logs/ann/2.csv"], [None, None]),
        (["logs/ann/1.csv", "logs/bo/1.csv", "extra.csv"], ["ann", "bo", None]),
        (["logs/ann/1.csv", "logs/bo/may/1.csv"], ["ann", "bo"]),
        (["logs/ann/1.csv", "logs/bo/1.csv", "other/1.csv"], [None, None, None]),
        (["/data/1.csv", "/home/1.csv"], [None, None]),
        (["/data/1.csv", "logs/1.csv"], [None, None]),
        (["../1.csv", "logs/1.csv"], [None, None]),
    ],
)
def test_listed_files_count_for_the_folder_at_which_they_branch(paths, drivers):
    assert [source.driver for source in find_sources(paths)] == drivers


def test_listed_folders_keep_the_drivers_below_them(tmp_path):
    for name in "march/ann/1.csv", "april/bo/2.csv":
        save(tmp_path / name, LOG)
    found = find_sources([tmp_path / "march", tmp_path / "april"])
    assert [source.driver for source in found] == ["ann", "bo"]


def test_linked_folders_are_followed_once(tmp_path):
    save(tmp_path / "store" / "a.csv", LOG)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "ann").symlink_to(tmp_path / "store")
    (tmp_path / "store" / "loop").symlink_to(tmp_path / "logs")
    assert one_trip(tmp_path / "logs").name == "ann/a"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", lambda: "time_s,speed_kmh\n" + "1" * 2_000_000, "a line of over"),
        ("a.csv.gz", lambda: gzip.compress(b"0\n" * 30_000_000), "expands to over"),
        ("a.gpx", lambda: '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx>&a;</gpx>', "DOCTYPE"),
        ("a.jsonl", lambda: ('{"a":' + "[" * 99_999 + "]" * 99_999 + "}\n") * 2, "recursion"),
        (
            "a.csv",
            lambda: pl.DataFrame({"t_s": np.arange(9000) * 99, "kph": 50}).write_csv(),
            "7 days",
        ),
    ],
)
def test_limits(tmp_path, name, content, cause):
    with pytest.raises(LogError, match=cause):
        read_trips(save(tmp_path / name, content()))


def test_an_archive_that_expands_too_far_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", b"0" * 60_000_000)
    with pytest.raises(LogError, match="expands to over"):
        read_trips(path)


def test_a_stray_cell_in_a_sheets_far_corner_takes_no_memory(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        DRIVE.frame().write_excel(book, sheet := book.add_worksheet())
        sheet.write("XFD1048576", "oops")
    with pytest.raises(LogError, match="XFD1048576"):
        read_trips(path)


def test_an_mdf_whose_blocks_run_in_a_circle_is_refused(tmp_path):
    content = bytearray(WRITERS["channels.mf4"](DRIVE))
    group = content.index(b"##DG")
    struct.pack_into("<Q", content, group + 24, group)
    with pytest.raises(LogError, match="circle"):
        read_trips(save(tmp_path / "a.mf4", bytes(content)))


def test_xml_cut_short_is_read_as_far_as_it_goes(tmp_path):
    text = WRITERS["a.gpx"](DRIVE)
    trip = one_trip(save(tmp_path / "a.gpx", text[: len(text) // 2]))
    assert trip.duration_s == pytest.approx(120, abs=3)
    assert "cut short" in trip.provenance.repairs[0]


def test_nmea_with_a_wrong_checksum_is_left_out(tmp_path):
    sentences = WRITERS["rmc.txt"](DRIVE).splitlines()
    fields = sentences[50].split(",")
    sentences[50] = ",".join([*fields[:7], f"{float(fields[7]) + 2:.3f}", *fields[8:]])
    DRIVE.check(one_trip(save(tmp_path / "a.nmea", "\n".join(sentences))), 0.15)


@pytest.mark.parametrize(
    ("below", "glob"), [("2026-05", "*"), ("2026/05", "*"), ("2026/05", "*/2026")]
)
def test_folders_of_dates_below_an_expanded_glob_are_no_drivers(tmp_path, below, glob):
    for driver in "ann", "bo":
        (folder := tmp_path / driver / below).mkdir(parents=True)
        (folder / "a.csv").write_text("time_s,speed_kmh\n0,0\n1,3\n2,6\n")
    assert [trip.driver for trip in read_trips(sorted(tmp_path.glob(glob)))] == ["ann", "bo"]
