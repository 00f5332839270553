import csv
import gzip
import io
import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle.errors import InputError
from drivestyle.training.labels.read import Problems, read_label_rows
from drivestyle.training.labels.write import Edit, read_cells, rewrite

ROW = {"trip": "b", "driver": "x", "start_s": "0", "end_s": "60", "style": "normal"}


def add(path, **cells):
    rewrite(path, lambda: Edit(add=[ROW | cells]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("separator", "newline"), [(",", "\n"), (";", "\r\n"), ("\t", "\r")])
def test_a_row_is_added_as_the_file_is_typed_and_dropped_without_trace(
    labels, encoding, separator, newline
):
    def saved(text):
        return text.replace("~", separator).replace("\n", newline).encode(encoding)

    typed = 'My labels\n\nNote~Label~Trip ID~From~To~Tags\n"Straße~ ""früh""\nam"~ Normal ~007~~~\n'
    labels.write_bytes(saved(typed))
    add(labels, behaviours="überholen")
    assert labels.read_bytes() == saved(typed + "~normal~b~0~60~überholen\n")
    rewrite(labels, lambda: Edit(drop=[read_cells(labels)["row"][-1]]))
    assert labels.read_bytes() == saved(typed)


def test_missing_columns_go_on_the_right(labels):
    labels.write_text("driver;style;note\n# ours\nann;cautious\nbo;normal;=1+1")
    add(labels, behaviours="a;b")
    assert labels.read_text() == (
        "driver;style;note;trip;start_s;end_s;behaviours\n# ours\nann;cautious;;;;;\n"
        'bo;normal;=1+1;;;;\nx;normal;;b;0;60;"a;b"\n'
    )


@pytest.mark.parametrize("header", ["start_time", "Start Time"])
def test_the_date_in_a_copy_of_trips_csv_does_not_become_a_start(labels, header):
    labels.write_text(f"trip,{header},score,style\na,2024-05-01T08:00:00,20,cautious\n")
    add(labels)
    rows = read_label_rows(labels, Problems(labels))
    assert [(row.trip, row.start_s) for row in rows] == [("a", None), ("b", 0)]


def test_a_dropped_row_keeps_what_someone_typed_in_it(labels):
    labels.write_text("trip,style,note\na,normal,ask Ann\n")
    rewrite(labels, lambda: Edit(drop=[2]))
    assert labels.read_text() == "trip,style,note\na,,ask Ann\n"


@given(st.lists(st.text('a1 ,;"\n\t', max_size=6), max_size=4), st.sampled_from(",;\t|"))
def test_other_cells_survive_new_columns(tmp_path_factory, notes, separator):
    path, text = tmp_path_factory.mktemp("notes") / "labels.csv", io.StringIO()
    rows = [["trip", "style", "note"], *(["a", "normal", note] for note in notes)]
    csv.writer(text, delimiter=separator).writerows(rows)
    path.write_bytes(text.getvalue().encode())
    add(path)
    *kept, new = csv.reader(io.StringIO(path.read_bytes().decode()), delimiter=separator)
    assert [row[:3] for row in kept] == rows
    assert new == ["b", "normal", "", "0", "60"]


def workbook():
    pl.DataFrame({"trip": ["a"], "style": ["normal"]}).write_excel(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook(), "is a workbook"),
        (gzip.compress(b"trip,style\n"), "compressed"),
        (b'trip,style,note\na,normal,"never closed\n', "quote"),
        (b"trip  style\na  normal\n", "CSV UTF-8"),
        ("trip;style;note\na;normal;Straße früh\n".encode("cp1252"), "has no '急'"),
    ],
    ids=["workbook", "gzip", "quote", "spaces", "encoding"],
)
def test_what_cannot_be_written_back_is_left_alone(labels, content, cause):
    labels.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        add(labels, behaviours="急")
    assert labels.read_bytes() == content


def test_an_edit_saved_during_a_write_is_kept(labels, monkeypatch):
    labels.write_text("trip,style\n")
    edits, fsync = ["trip,style\na,cautious\n"], os.fsync
    monkeypatch.setattr(os, "fsync", lambda f: (edits and labels.write_text(edits.pop()), fsync(f)))
    add(labels)
    assert read_cells(labels)["trip"].to_list() == ["a", "b"]


def test_writers_take_turns(labels):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add(labels, trip=f"t{number:02}"), range(12)))
    assert sorted(read_cells(labels)["trip"]) == [f"t{number:02}" for number in range(12)]


def test_a_file_held_by_a_spreadsheet_is_named(labels, monkeypatch):
    def held(*_):
        raise PermissionError(13, "Permission denied")

    labels.write_text("trip,style\n")
    monkeypatch.setattr(type(labels), "replace", held)
    with pytest.raises(InputError, match=r"labels.csv: Permission denied.*close it"):
        add(labels)
    assert labels.read_text() == "trip,style\n"


def test_a_link_stays_a_link_and_a_private_file_private(labels, tmp_path):
    (real := tmp_path / "real.csv").write_text("trip,style\n")
    real.chmod(0o600)
    labels.symlink_to(real)
    add(labels)
    assert labels.is_symlink()
    assert (len(read_cells(real)), real.stat().st_mode & 0o777) == (1, 0o600)
