import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from drivestyle import analyze
from drivestyle.errors import MissingExtraError
from drivestyle.fleet import assessment
from drivestyle.logs import ReadOptions, find_sources
from drivestyle.workers import Workers, local, map_trips, run_tasks
from tests.cluster import helpers
from tests.cluster.helpers import assert_survives, is_gone, until, worker_processes, written
from tests.drives import assert_same_tables, log_of, stop_and_go

ROOT = Path(__file__).parents[2]


def mapped(work, logs, jobs=2):
    return map_trips(work, logs, ReadOptions(), workers=Workers(jobs))


def test_a_script_with_no_main_guard_gets_what_one_process_does(logs, tmp_path):
    script = tmp_path / "plain.py"
    script.write_text(
        f"import drivestyle\nprint(1)\ndrivestyle.analyze({str(logs)!r}, 'two', jobs=2)"
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "1\n", "")
    analyze(logs, tmp_path / "one", jobs=1)
    assert_same_tables(written(tmp_path / "two"), written(tmp_path / "one"))


def test_processes_are_used_when_asked_for_or_when_they_pay(logs, monkeypatch):
    def processes(jobs):
        return set(mapped(helpers.process_id, logs, jobs).results.values())

    assert processes(None) == processes(1) == {os.getpid()}
    assert len(processes(2) - {os.getpid()}) == 2
    monkeypatch.setattr("polars.thread_pool_size", lambda: 2)
    # More than their bytes, and less than their number makes of it.
    monkeypatch.setattr("drivestyle.workers.run.WEIGHT_FOR_PROCESSES", 5_000_000)
    assert os.getpid() not in processes(None)
    assert not worker_processes()


def test_killed_workers_lose_nothing(logs, expected, tmp_path):
    def kill():
        workers = worker_processes()
        assert workers
        for worker in workers:
            worker.kill()

    assert_survives(kill, logs, Workers(2), tmp_path, expected)


def test_a_log_that_kills_every_worker_fails_alone(logs):
    batch = mapped(helpers.deadly_to_one, logs)
    assert len(batch.results) == 59
    assert list(batch.failed) == [str(logs / "d1" / "21.csv")]
    assert "died 3 times" in batch.why_incomplete()


def test_an_error_in_a_worker_is_raised_as_it_was(logs):
    with pytest.raises(ZeroDivisionError, match="in faulty"):
        mapped(helpers.faulty, logs)
    assert not worker_processes()
    error = MissingExtraError("This", "can")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_the_parts_of_a_large_file_come_in_order(tmp_path, monkeypatch):
    names = [f"t{number:02}" for number in range(12)]
    trips = [log_of(stop_and_go(1, seed=at), trip=name) for at, name in enumerate(names)]
    pl.concat(trips).write_csv(tmp_path / "export.csv")
    helpers.make_parts_small(monkeypatch)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    tasks = [(source, helpers.slow_at_first) for source in find_sources(tmp_path)]
    pieces = list(run_tasks(tasks, ReadOptions(), Workers(2)))
    assert len(pieces) > 3
    assert [name for piece in pieces for name, _ in piece.found] == names
    assert [piece.last for piece in pieces] == [False] * (len(pieces) - 1) + [True]
    assert [path.name for path in tmp_path.iterdir()] == ["export.csv"]


def test_little_work_is_handed_out_ahead(logs, monkeypatch):
    calls, submit = [], local._LocalPool.submit
    monkeypatch.setattr(local._LocalPool, "submit", lambda *a: calls.append(1) or submit(*a))
    monkeypatch.setattr("drivestyle.workers.dispatch.BATCH_WEIGHT", 1)
    tasks = [(source, helpers.process_id) for source in find_sources(logs)]
    for taken, _ in enumerate(run_tasks(tasks, ReadOptions(), Workers(2))):
        assert len(calls) <= taken + 4
    assert len(calls) == 60


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_busy_workers_end_with_their_parent(logs, stop, tmp_path):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from drivestyle.logs import *; from drivestyle.workers import *\n"
        "from tests.cluster.helpers import endless; from functools import partial\n"
        f"work = partial(endless, {str(tmp_path)!r})\n"
        f"map_trips(work, {str(logs)!r}, ReadOptions(), workers=Workers(2))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stderr=subprocess.DEVNULL) as run:
        try:
            until(lambda: len(worker_processes(run.pid)) == 2)
            workers = worker_processes(run.pid)
            until(lambda: all((tmp_path / str(worker.pid)).exists() for worker in workers))
            run.send_signal(stop)
            assert until(lambda: all(map(is_gone, workers)), seconds=10)
        finally:
            run.kill()


def test_a_killed_command_resumes(logs, expected, tmp_path, monkeypatch):
    code = (
        "import os, sys; from drivestyle.cli import main; from drivestyle.fleet import cache\n"
        "cache.COMMIT_EVERY_S, finish = 0, cache.Store.finish\n"
        "def dying(self, log, omissions, done=[]):\n"
        "    done.append(finish(self, log, omissions))\n"
        "    if len(done) == 30: os.kill(os.getpid(), 9)\n"
        "cache.Store.finish = dying; main(sys.argv[1:])"
    )
    arguments = ["analyze", logs, "--out", tmp_path, "--jobs", "2"]
    assert subprocess.run([sys.executable, "-c", code, *arguments]).returncode == -signal.SIGKILL
    assert not (tmp_path / "trips.csv").exists()
    judged, judge = [], assessment.judge_trip
    monkeypatch.setattr(assessment, "judge_trip", lambda *a: judged.append(1) or judge(*a))
    assert_same_tables(analyze(logs, tmp_path, jobs=1), expected)
    assert 30 <= len(judged) <= 32
