import os
import shutil
import sqlite3

import polars as pl
import pytest

from drivestyle import analyze, train
from drivestyle.errors import DrivestyleError
from drivestyle.fleet import assessment, cache
from tests.drives import assert_same_tables, drive, small_fleet


def day(number, mps2=1.5, vehicle="V1"):
    return drive(mps2, f"2026-03-{number:02} 08:00:00", 600, number, vehicle=vehicle)


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    for number in 1, 2, 3:
        day(number).write_csv(tmp_path / "logs" / f"{number}.csv")
    return tmp_path / "logs"


@pytest.fixture
def rerun(logs, tmp_path, monkeypatch):
    """Run into one folder, check against a fresh run, and return the trips that were judged."""
    judged, judge = [], assessment.judge_trip
    monkeypatch.setattr(
        assessment, "judge_trip", lambda t, *a: judged.append(t.name) or judge(t, *a)
    )

    def run(**options):
        judged.clear()
        result = analyze(logs, tmp_path / "out", **options)
        done = sorted(judged)
        assert_same_tables(result, analyze(logs, **options))
        assert pl.read_parquet(tmp_path / "out" / "windows.parquet").equals(result.windows)
        written = pl.read_csv(tmp_path / "out" / "drivers.csv", infer_schema=False)
        assert written["driver"].equals(result.drivers["driver"])
        return done

    assert run() == ["1", "2", "3"]
    return run


def test_only_what_is_new_or_changed_is_done(rerun, logs):
    assert rerun() == []
    day(4).write_csv(logs / "4.csv")
    day(2, 2.5).write_csv(logs / "2.csv")
    assert rerun() == ["2", "4"]
    (logs / "1.csv").unlink()
    assert rerun() == []


def test_a_change_that_keeps_size_and_date_is_noticed(rerun, logs):
    before = (logs / "1.csv").stat()
    (logs / "1.csv").write_text((logs / "1.csv").read_text().replace("V1", "V2"))
    os.utime(logs / "1.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rerun() == ["1"]


def test_a_changed_option_model_or_version_is_never_served_old_results(rerun, monkeypatch):
    for options in (
        {"thresholds": {"harsh_braking": 1}},
        {"show_locations": True},
        {"columns": {"driver": "vehicle"}},
        {"model": train(*small_fleet(3))},
        {"model": train(*small_fleet(6))},
        {},
    ):
        assert len(rerun(**options)) == 3
    monkeypatch.setattr(pl, "__version__", "99")
    assert len(rerun()) == 3


def test_a_grown_roster_redoes_only_the_trips_that_it_changes(rerun):
    shifts = pl.DataFrame(
        {"vehicle": "V1", "driver": ["a", "b"], "date": ["2026-03-01", "2026-03-02"]}
    )
    assert rerun(roster=shifts[:1]) == ["1"]
    assert rerun(roster=shifts) == ["2"]
    assert rerun() == ["1", "2"]


def test_an_overlap_is_counted_once_as_exports_come_and_go(rerun, logs):
    whole = day(5)
    whole[200:].write_csv(logs / "b.csv")
    assert rerun() == ["b"]
    whole[:400].write_csv(logs / "a.csv")
    assert rerun() == ["a", "b"]
    assert rerun() == []
    (logs / "a.csv").unlink()
    assert rerun() == []


def test_results_are_rewritten_only_if_they_would_differ_or_were_touched(rerun, tmp_path):
    out = tmp_path / "out"
    written = (out / "report.html").stat().st_mtime_ns
    rerun()
    assert (out / "report.html").stat().st_mtime_ns == written
    shutil.rmtree(out / "drivers")
    rerun()
    assert list((out / "drivers").iterdir())


def test_labels_typed_into_the_results_are_kept(rerun, logs, tmp_path):
    table = tmp_path / "out" / "trips.csv"
    table.write_text(edited := table.read_text().replace("V1", "V1 (raining)"))
    notes = analyze(logs, tmp_path / "out").notes
    (kept,) = table.parent.glob("trips.edited-*.csv")
    assert kept.read_text() == edited != table.read_text()
    assert kept.name in notes[-1]


@pytest.mark.parametrize("through_write", [False, True])
def test_an_edited_table_is_kept_without_the_cache(logs, through_write):
    out = logs / "out"
    first = analyze(logs, out)
    (out / "trips.csv").write_text(edited := (out / "trips.csv").read_text() + "my own row\n")
    (out / cache.FILE_NAME).unlink()
    first.write(out) if through_write else analyze(logs, out)
    assert not analyze(logs, out).skipped
    assert [path.read_text() for path in out.glob("*.edited-*")] == [edited]


def test_an_interrupted_run_resumes(logs, tmp_path, monkeypatch):
    judged, judge = [], assessment.judge_trip

    def stopping_once(trip, *settings):
        judged.append(trip.name)
        if judged == ["1", "2", "3"]:
            raise KeyboardInterrupt
        return judge(trip, *settings)

    monkeypatch.setattr(assessment, "judge_trip", stopping_once)
    monkeypatch.setattr(cache, "COMMIT_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        analyze(logs, tmp_path / "out")
    resumed = analyze(logs, tmp_path / "out")
    assert judged == ["1", "2", "3", "3"]
    assert_same_tables(resumed, analyze(logs))


def test_an_earlier_analysis_outlives_a_later_run(logs, tmp_path):
    earlier, expected = analyze(logs, tmp_path / "out"), analyze(logs)
    analyze(logs / "1.csv", tmp_path / "out")
    assert_same_tables(earlier, expected)


def test_a_failed_log_is_reported_by_every_run(rerun, logs):
    (logs / "bad.csv").write_text("time_s,speed\n1,2\n2,3\n")
    for _ in range(2):
        with pytest.warns(UserWarning, match="bad.csv"):
            assert rerun() == []


def test_a_damaged_store_is_made_anew(rerun, tmp_path):
    (tmp_path / "out" / cache.FILE_NAME).write_bytes(b"not a database" * 100)
    assert len(rerun()) == 3


def test_a_figure_that_was_damaged_in_the_store_is_never_served(rerun, tmp_path):
    path = tmp_path / "out" / cache.FILE_NAME
    path.write_bytes(path.read_bytes().replace(b'"V1"', b'"V7"'))
    with pytest.raises(DrivestyleError, match="was damaged"):
        rerun()
    assert len(rerun()) == 3


def test_two_runs_cannot_share_a_folder(logs, tmp_path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, timeout=0))
    with cache.kept_store(tmp_path / "out"), pytest.raises(DrivestyleError, match="Another run"):
        analyze(logs, tmp_path / "out")


def test_a_run_that_reads_nothing_leaves_nothing(tmp_path):
    with pytest.raises(DrivestyleError):
        analyze(tmp_path / "missing.csv", tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_windows_are_written_in_parts(logs, tmp_path, monkeypatch):
    expected = analyze(logs).windows
    monkeypatch.setattr("drivestyle.fleet.analysis.WINDOWS_AT_ONCE", 50)
    analyze(logs, tmp_path / "out [1]")
    assert pl.read_parquet(tmp_path / "out [1]" / "windows.parquet", glob=False).equals(expected)
    assert len(list((tmp_path / "out [1]").glob("windows*"))) == 1
