import socket
import sys

import fsspec
import numpy as np
import polars as pl
import pytest

from benchmarks import streets
from drivestyle import analyze, build_reference, train
from drivestyle.errors import DrivestyleError
from drivestyle.logs import ReadOptions, find_sources
from drivestyle.logs.large import partition
from drivestyle.workers import Workers, map_trips
from drivestyle.workers import dask as client_side
from tests.cluster import helpers
from tests.cluster.helpers import PRIVATE, assert_survives, is_gone, until, worker_processes
from tests.drives import assert_same_tables, small_fleet, stop_and_go

DBC = """VERSION ""
BO_ 256 Motion: 2 ECU
 SG_ {} : 0|16@1+ (0.01,0) [0|655] "km/h" ECU
"""


@pytest.fixture
def private(tmp_path):
    (folder := tmp_path / PRIVATE).mkdir()
    return folder


def test_workers_need_not_see_the_logs(cluster, logs, expected):
    found = analyze(logs, scheduler=cluster.address)
    assert_same_tables(found, expected)
    assert (found.failed, found.skipped) == ({}, expected.skipped)


def test_workers_fetch_from_s3_themselves(cluster, logs, expected, bucket, monkeypatch):
    fsspec.filesystem("s3").put(f"{logs}/", f"{bucket}/logs/", recursive=True)
    monkeypatch.delattr("drivestyle.logs.sources.file.File.open")
    found = analyze(f"{bucket}/logs", f"{bucket}/out", scheduler=cluster.address)
    assert_same_tables(found, expected, ignoring=["source"])


def test_a_model_and_the_parts_of_a_large_file_travel(cluster, private, monkeypatch):
    log, labels = small_fleet()
    log.write_csv(path := private / "export.csv")
    expected = analyze(path, model=train(path, labels, private / "here.json"))
    helpers.make_parts_small(monkeypatch)
    monkeypatch.setattr("tempfile.tempdir", str(private))
    with partition.in_parts(*find_sources(path), ReadOptions()) as pieces:
        assert len(pieces) > 1
    train(path, labels, model := private / "there.json", scheduler=cluster.address)
    assert model.read_bytes() == (private / "here.json").read_bytes()
    assert_same_tables(analyze(path, model=model, scheduler=cluster.address), expected)


def test_a_reference_is_built_on_the_cluster_and_travels(cluster):
    logs, _ = streets.mixed_fleet(np.random.default_rng(0), drivers=6, trips=4)
    logs = logs.partition_by("driver")
    reference = build_reference(logs, scheduler=cluster.address)
    assert len(reference.places)
    assert reference.digest == build_reference(logs).digest
    found = analyze(logs, reference=reference, scheduler=cluster.address)
    assert_same_tables(found, analyze(logs, reference=reference))


def test_a_dbc_file_travels(cluster, private):
    frames = (
        f"({1.7e9 + second:.6f}) can0 100#{round(speed * 100).to_bytes(2, 'little').hex()}\n"
        for second, speed in enumerate(stop_and_go(1))
    )
    (log := private / "drive.log").write_text("".join(frames))
    (dbc := private / "car.dbc").write_text(DBC.format("VehicleSpeed"))
    assert_same_tables(analyze(log, dbc=dbc, scheduler=cluster.address), analyze(log, dbc=dbc))
    dbc.write_text(DBC.format("Wiper"))
    with pytest.raises(DrivestyleError, match=f"{dbc} describes no vehicle speed"):
        analyze(log, dbc=dbc, scheduler=cluster.address)


@pytest.mark.filterwarnings("ignore:.*(missing|broken)")
def test_odd_sources_come_out_as_they_do_here(cluster, logs, private):
    (private / "broken.csv").write_text("")
    (private / "broken.zip").write_text("no")
    (private / "missing").mkdir()
    fsspec.filesystem("memory").pipe("/odd/a.csv", (logs / "d0" / "00.csv").read_bytes())
    frame = pl.read_csv(logs / "d1" / "01.csv")
    given = [private, private / "missing", private / "missing.csv", "memory://odd", frame]
    given.append(pl.scan_csv(logs / "d2" / "02.csv"))
    found, expected = analyze(given, scheduler=cluster.address), analyze(given)
    assert_same_tables(found, expected)
    assert (len(found.trips), found.failed, found.skipped) == (3, expected.failed, expected.skipped)


def test_a_killed_worker_loses_nothing(cluster, logs, expected, tmp_path):
    victim, its_own = cluster.add_worker(), []

    def kill():
        its_own.extend(until(lambda: worker_processes(victim.pid)))
        victim.kill()

    assert_survives(kill, logs, Workers(scheduler=cluster.address), tmp_path, expected)
    assert until(lambda: all(map(is_gone, its_own)), seconds=10)


def test_a_deadly_log_fails_alone_and_spares_the_cluster(cluster, logs):
    workers = Workers(scheduler=cluster.address)
    batch = map_trips(helpers.deadly_to_one, logs, ReadOptions(), workers=workers)
    assert (len(batch.results), list(batch.failed)) == (59, [str(logs / "d1" / "21.csv")])


@pytest.fixture
def refusal(command, logs, tmp_path):
    def run(address, status=1):
        done = command("analyze", logs, "--out", tmp_path / "out", "--scheduler", address)
        assert (done.status, done.err.count("\n")) == (status, 1), done.err
        assert not (tmp_path / "out").exists()
        return done.err

    return run


def test_other_versions_are_refused(cluster, refusal, monkeypatch):
    ours = client_side.versions()
    monkeypatch.setattr(client_side, "versions", lambda: ours | {"drivestyle": "9.9"})
    assert f"has drivestyle {ours['drivestyle']}, and this machine has 9.9" in refusal(
        cluster.address
    )
    from distributed import versions

    theirs = versions.get_package_info
    monkeypatch.setattr(versions, "get_package_info", lambda p: theirs(p) | {"python": "3.99.0"})
    assert "and this machine has 3.99" in refusal(cluster.address)


def test_a_worker_without_drivestyle_is_explained(empty_cluster, refusal):
    empty_cluster.add_worker("--name", "bare")
    assert "cannot run this drivestyle" in refusal(empty_cluster.address)


def test_a_wrong_address_is_explained(refusal, closed_port, monkeypatch):
    monkeypatch.setattr(client_side, "CONNECT_S", 0.3)
    assert "No Dask scheduler answers" in refusal(f"tcp://127.0.0.1:{closed_port}")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "No Dask scheduler answers" in refusal(f"127.0.0.1:{silent.getsockname()[1]}")
    assert "takes an address" in refusal(f"http://127.0.0.1:{closed_port}", status=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'needs the extra "cluster"' in refusal(f"tcp://127.0.0.1:{closed_port}")


def test_no_workers_and_a_lost_scheduler_are_explained(
    empty_cluster, refusal, logs, expected, tmp_path, monkeypatch
):
    monkeypatch.setattr(client_side, "FIRST_WORKER_S", 0.5)
    assert f"dask worker {empty_cluster.address}" in refusal(empty_cluster.address)
    empty_cluster.add_worker()
    workers = Workers(scheduler=empty_cluster.address)
    with pytest.raises(DrivestyleError, match="is lost"):
        assert_survives(empty_cluster.scheduler.kill, logs, workers, tmp_path / "out", expected)
    assert_same_tables(analyze(logs, tmp_path / "out"), expected)
