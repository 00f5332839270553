import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import fsspec
import polars as pl
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from drivestyle import analyze, load_model, read_trips, train
from drivestyle.errors import DrivestyleError
from drivestyle.files import Place, staged
from drivestyle.fleet import assessment
from tests.cluster.helpers import written
from tests.drives import assert_same_tables, drive, small_fleet


@pytest.fixture(params=["s3", "memory", "file"])
def root(request, s3_server, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("bucket")
    return f"memory://{uuid4().hex}" if request.param == "memory" else tmp_path.as_uri()


def save(address, content):
    with fsspec.open(address, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)


def trip(seed):
    return drive(1, f"2026-03-{seed + 1:02}T08:00:00", 400, seed=seed).write_csv()


@pytest.fixture(autouse=True)
def nothing_strays(tmp_path_factory, monkeypatch):
    """An address that is taken for a path leaves a folder such as ``s3:``."""
    monkeypatch.chdir(folder := tmp_path_factory.mktemp("here"))
    yield
    assert not list(folder.iterdir())


def test_remote_logs_and_results_equal_local_ones(root, logs, tmp_path):
    store, path = fsspec.url_to_fs(root)
    store.put(f"{logs}/", f"{path}/logs/", recursive=True)
    analyze(f"{root}/logs", f"{root}/out", jobs=2)
    analyze(logs, tmp_path / "local")
    assert_same_tables(written(f"{root}/out"), written(tmp_path / "local"), ignoring=["source"])
    assert len(store.glob(f"{path}/out/drivers/*.html")) == 4


def test_globs_and_archives(root, tmp_path):
    for seed, name in enumerate(["a/1.csv", "a/2.csv", "b/1.csv"]):
        save(f"{root}/logs/{name}", trip(seed))
        save(f"{tmp_path}/packed/{name}", trip(seed))
    archive = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "packed")
    save(f"{root}/week.zip", Path(archive).read_bytes())

    def found(logs):
        return {trip.name: trip.distance_km for trip in read_trips(logs)}

    local = found(tmp_path / "packed")
    assert found(f"{root}/week.zip") == found(f"{root}/logs/") == local
    assert found(f"{root}/logs/*/1.csv") == {name: local[name] for name in ("a/1", "b/1")}
    assert found(f"{root}/logs/a/2.csv") == {"2": local["a/2"]}


def test_a_folder_may_have_brackets_in_its_name(root):
    folder = f"{root}/May [old]"
    for seed, name in enumerate(["ann/1 [a].csv", "bo/2.csv"]):
        with staged(f"{folder}/{name.partition('/')[0]}") as scratch:
            (scratch / name.partition("/")[2]).write_text(trip(seed))
    for logs in folder, f"{folder}/*/*.csv", f"{folder}/[ab]*":
        assert [one.name for one in read_trips(logs)] == ["ann/1 [a]", "bo/2"]
    for logs in f"{folder}/ann", f"{folder}/bo":
        analyze(logs, f"{root}/out [1]", report=False)
    assert pl.read_csv(Place(f"{root}/out [1]/trips.csv").read_bytes())["trip"].to_list() == [2]


def test_a_public_bucket_needs_no_credentials(bucket, tmp_path):
    store = fsspec.filesystem("s3")
    store.pipe_file(f"{bucket}/open/ann/1.csv", trip(0).encode(), ACL="public-read")
    store.pipe_file(f"{bucket}/closed/ann/1.csv", trip(0).encode())
    logs = f"{bucket}/open", f"{bucket}/closed"
    keys = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
    done = subprocess.run(
        [sys.executable, "-m", "drivestyle", "analyze", *logs, "--out", tmp_path],
        env={name: value for name, value in os.environ.items() if name not in keys},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "ann/1" in done.stdout) == (1, True)
    (error,) = done.stderr.splitlines()
    assert f"{bucket}/closed/ann/1.csv" in error


def test_an_azure_address_keeps_its_container(monkeypatch):
    class Azure(MemoryFileSystem):
        protocol = "abfs"

        @classmethod
        def _strip_protocol(cls, path):
            return super()._strip_protocol(re.sub(r"^abfs://(\w+)@[^/]+", r"/\1", path))

    monkeypatch.setitem(import_module("fsspec.registry")._registry, "abfs", Azure)
    one, other = (f"abfs://{uuid4().hex}@depot.dfs.core.windows.net/logs" for _ in range(2))
    for seed, folder in enumerate([one, other]):
        save(f"{folder}/1.csv", trip(seed))
    assert analyze([one, other]).trips["source"].to_list() == [f"{one}/1.csv", f"{other}/1.csv"]
    assert Place(one).cache_folder() != Place(other).cache_folder()
    assert str(Place("abfs://ann:secret@depot/logs")) == "abfs://depot/logs"


def test_a_rerun_does_only_what_changed(root, monkeypatch):
    judged, judge = [], assessment.judge_trip
    monkeypatch.setattr(
        assessment, "judge_trip", lambda t, *a: judged.append(t.name) or judge(t, *a)
    )
    out = Place(f"{root}/logs/out")

    def rerun(**options):
        judged.clear()
        found = analyze(f"{root}/logs", out, **options)
        assert not found.skipped
        return found

    for seed, name in enumerate(["ann/1", "bo/2"]):
        save(f"{root}/logs/{name}.csv", trip(seed))
    rerun()
    with monkeypatch.context() as patch:
        patch.delattr("drivestyle.fleet.analysis.Analysis.write")
        rerun()
    assert not judged

    save(f"{root}/logs/bo/2.csv", trip(1).replace("2026-03", "2026-04"))
    save(f"{out}/trips.csv", edited := (out / "trips.csv").read_bytes() + b"my own row\n")
    (note,) = (note for note in rerun().notes if "edited" in note)
    assert judged == ["bo/2"]
    assert Place(note.partition(" as ")[2][:-1]).read_bytes() == edited

    (out / "events.csv").remove()
    rerun()
    assert (judged, (out / "events.csv").exists()) == ([], True)

    save(f"{out}/drivers/.mine", "kept")
    rerun(report=False)
    assert ((out / "drivers").files_below(), (out / "report.html").exists()) == ([".mine"], False)


def test_a_users_own_table_is_not_replaced(root, logs, command, monkeypatch):
    monkeypatch.delattr(assessment, "judge_trip")
    save(f"{root}/trips.csv", mine := b"customer,fare\nann,12\n")
    done = command("analyze", logs, "--out", root)
    assert (done.status, Place(f"{root}/trips.csv").read_bytes()) == (2, mine)


def test_credentials_are_kept_and_shown_nowhere(bucket, command, monkeypatch):
    save(f"{bucket}/logs/ann/1.csv", trip(0))
    save(f"{bucket}/logs/bo/broken.csv", "")
    given = bucket.replace("://", "://hush-key:hush/hush+1@")
    said = [
        command("analyze", f"{given}/logs", "--out", f"{given}/out"),
        command("analyze", f"{given}/logs", "--out", f"{given}-absent/out"),
        command("analyze", f"{given}-absent/logs", "--out", f"{given}/out"),
        command("analyze", f"{given}/logs", "--out", f"{given}/out", "--model", f"{given}/m"),
        command("train", f"{given}/logs", "--recipe", "paper", "--out", f"{given}/out/trips.csv"),
        command("inspect", f"{given}/logs/ann/1.csv"),
    ]
    assert [done.status for done in said] == [1, 1, 1, 1, 2, 0]
    assert "Cannot write to" in said[1].err
    assert written(f"{bucket}/out").trips["source"].to_list() == [f"{bucket}/logs/ann/1.csv"]
    assert "hush" not in repr(said)
    for folder in Place(f"{bucket}/out"), Place(os.environ["XDG_CACHE_HOME"]):
        names = folder.files_below()
        assert names
        assert not any(b"hush" in name.encode() + (folder / name).read_bytes() for name in names)


def test_models_and_studies_go_to_addresses(bucket, command, tmp_path):
    log, labels = small_fleet()
    save(logs := f"{bucket}/logs.csv", log.write_csv())
    labels.write_csv(tmp_path / "labels.csv")
    given = logs, "--labels", tmp_path / "labels.csv"
    assert command("train", *given, "--out", f"{bucket}/m.json").status == 0
    assert load_model(f"{bucket}/m.json").training == train(log, labels).training
    assert command("analyze", logs, "--model", f"{bucket}/m.json", "--out", bucket).status == 0
    done = command("evaluate", *given, "--quick", "--repeats", 1, "--out", f"{bucket}/e")
    assert Place(done.out.split()[-1]).exists()
    save(f"{bucket}/s/selection.csv", "feature\nspeed_mean\n")
    done = command("train", *given, "--features", f"{bucket}/s", "--out", f"{bucket}/m.json")
    assert done.status == 0, done.err


def test_a_simulated_study_replaces_only_its_like_at_an_address(command):
    out = f"memory://{uuid4().hex}"
    for drivers in 2, 1:
        assert command("simulate", "--out", out, "--drivers", drivers, "--runs", 1).status == 0
    labels = pl.read_csv(Place(f"{out}/labels.csv").read_bytes())
    assert len(read_trips(f"{out}/logs")) == len(labels) == 3
    save(f"{out}/labels.csv", "trip,style\n")
    assert "nothing was written" in command("simulate", "--out", out, "--runs", 1).err


def test_an_address_that_cannot_work_is_explained(logs, monkeypatch):
    with pytest.raises(DrivestyleError, match="Protocol not known"):
        analyze("nothing://logs")
    with pytest.raises(DrivestyleError, match="Protocol not known"):
        analyze(logs, "nothing://out")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(DrivestyleError, match='extra "cluster"'):
        analyze(logs, "memory://out")


def test_a_comparison_resumes_at_an_address(bucket, command, tmp_path):
    head = "@relation 'x: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute x numeric\n"
    rows = "".join(f"{n % 2},{int(n > 20)},{n}\n" for n in range(40))
    (tmp_path / "x.arff").write_text(f"{head}@data\n{rows}")
    learners = "--learner", "MLkNN", "--learner", "BinaryRelevance"
    compare = "compare", tmp_path / "x.arff", "--out", bucket, "--folds", 2, *learners
    assert command(*compare).status == 0
    assert Place(f"{bucket}/report.html").exists()
    assert re.match(r"Resumed: (\d+) of \1 fits", command(*compare).err)
