"""``drivestyle simulate``, and what it does to a folder that is already in use."""

from itertools import count
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from drivestyle.errors import DrivestyleError
from drivestyle.simulate import _vehicle, simulate_study, write_study


@pytest.fixture(scope="module")
def one():
    return simulate_study(drivers=1, runs=1, seed=1)


@pytest.fixture(scope="module")
def three():
    return simulate_study(drivers=3, runs=1)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_files_hold_the_study(command, tmp_path, three):
    done = command("simulate", "--out", tmp_path, "--drivers", 3, "--runs", 1)
    assert done.status == 0
    assert "is simulated" in done.out
    assert "not written): 0" in done.out
    assert_frame_equal(pl.read_csv(tmp_path / "labels.csv"), three.labels)
    paths = [tmp_path / f"logs/{driver}/{trip}.csv" for driver, trip, _ in three.labels.rows()]
    logs = pl.concat(pl.read_csv(path, schema=three.logs.schema) for path in paths)
    assert_frame_equal(logs, three.logs)


def test_parts_written_side_by_side_give_the_same_files(command, tmp_path, monkeypatch, three):
    monkeypatch.setattr("drivestyle.simulate._study._RUNS_A_PART", 2)
    done = command("simulate", "--out", tmp_path / "parts", "--drivers", 3, "--runs", 1)
    write_study(three, tmp_path / "whole")
    assert "Recordings: 9," in done.out
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


@pytest.mark.parametrize("grip", [3.5, 0.2])
def test_void_recordings_are_counted_and_not_written(command, tmp_path, monkeypatch, grip):
    monkeypatch.setattr(_vehicle, "GRIP_MPS2", grip)
    done = command("simulate", "--out", tmp_path, "--drivers", 3, "--runs", 1)
    written = {path.stem for path in tmp_path.glob("logs/*/*")}
    assert len(written) < 9
    assert f"not written): {9 - len(written)}" in done.out
    assert written == set(pl.read_csv(tmp_path / "labels.csv")["trip"])


def test_a_rerun_replaces_the_study_and_keeps_other_files(tmp_path, one, three):
    used, fresh = tmp_path / "used", tmp_path / "fresh"
    write_study(three, used)
    mine = {"notes.txt": b"a", "logs/d02/d02-run09-bends.csv": b"b"}
    for name, text in mine.items():
        (used / name).write_bytes(text)
    write_study(one, used)
    write_study(one, fresh)
    assert contents(used) == contents(fresh) | mine
    assert not (used / "logs/d03").exists()


@pytest.mark.parametrize("name", ["labels.csv", "logs/d01/d01-run01-bends.csv", ".simulated.json"])
@pytest.mark.parametrize("rerun", [False, True])
def test_a_users_file_is_never_overwritten(tmp_path, one, three, name, rerun):
    if rerun:
        write_study(three, tmp_path)
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("my own work")
    before = contents(tmp_path)
    with pytest.raises(DrivestyleError, match=Path(name).name):
        write_study(one, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", range(16))
def test_a_failure_at_any_move_leaves_the_earlier_study(tmp_path, monkeypatch, one, three, failing):
    write_study(three, tmp_path)
    before, calls, replace = contents(tmp_path), count(), Path.replace

    def flaky(source, target):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(DrivestyleError, match="No space left"):
        write_study(one, tmp_path)
    assert contents(tmp_path) == before


def test_wrong_usage_writes_nothing(command, tmp_path):
    done = command("simulate", "--out", tmp_path / "study", "--drivers", 0)
    assert (done.status, list(tmp_path.iterdir())) == (2, [])
    assert "drivers must be a whole number of at least 1" in done.err


def test_the_van_is_slower_and_an_unknown_vehicle_is_refused(command, tmp_path):
    rows = {}
    for vehicle in "car", "van":
        out = tmp_path / vehicle
        done = command("simulate", "--out", out, "--drivers", 3, "--runs", 1, "--vehicle", vehicle)
        assert done.status == 0
        rows[vehicle] = sum(path.read_text().count("\n") for path in out.glob("logs/d03/*"))
    assert rows["van"] > rows["car"]
    refused = command("simulate", "--out", tmp_path / "tram", "--vehicle", "tram")
    assert (refused.status, "car, van" in refused.err) == (2, True)
