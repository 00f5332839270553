import json
import subprocess
import sys

import polars as pl
import pytest

from tests.drives import cycle

COLUMNS = {
    "trips.csv": "trip driver vehicle source start_time duration_s distance_km max_speed_kmh "
    "style score score_low score_high note",
    "drivers.csv": "driver rank trips distance_km scored_share events_per_100km style score "
    "score_low score_high",
    "events.csv": "trip kind start_s end_s peak",
}


@pytest.fixture
def logs(tmp_path):
    for driver, name in ("a", "udds"), ("b", "us06"):
        (tmp_path / "logs" / driver).mkdir(parents=True)
        cycle(name).write_csv(tmp_path / "logs" / driver / f"{name}.csv")
    return tmp_path / "logs"


def test_a_folder_gives_the_documented_files(command, logs, tmp_path):
    done = command("analyze", logs, "--out", tmp_path / "out")
    assert (done.status, done.err) == (0, "")
    for name, columns in COLUMNS.items():
        assert (
            pl.read_csv(tmp_path / "out" / name).columns[: len(columns.split())] == columns.split()
        )
    windows = pl.read_parquet(tmp_path / "out" / "windows.parquet")
    assert windows.columns[:6] == ["trip", "start_s", "end_s", "speed_kmh", "style", "score"]
    trips = pl.read_csv(tmp_path / "out" / "trips.csv")
    assert trips.select("trip", "driver", "duration_s", "style").rows() == [
        ("a/udds", "a", 1369, "normal"),
        ("b/us06", "b", 600, "aggressive"),
    ]
    assert trips["distance_km"].to_list() == pytest.approx([11.99, 12.89], abs=0.01)


def test_one_bad_file_is_named_and_the_rest_are_done(command, logs, tmp_path):
    (logs / "broken.parquet").write_bytes(b"PAR1 cut short")
    done = command("analyze", logs, "--out", tmp_path / "out")
    assert done.status == 1
    assert "broken.parquet" in done.err
    assert len(pl.read_csv(tmp_path / "out" / "trips.csv")) == 2
    assert "broken.parquet" in (tmp_path / "out" / "report.html").read_text()


def test_a_failed_run_keeps_earlier_results(command, logs, tmp_path):
    out = tmp_path / "out"
    command("analyze", logs, "--out", out)
    before = {path.name: path.read_bytes() for path in out.rglob("*.*")}
    assert command("analyze", tmp_path / "missing.csv", "--out", out).status == 1
    assert {path.name: path.read_bytes() for path in out.rglob("*.*")} == before


def test_results_among_the_logs_are_not_read_back(command, logs):
    for _ in range(2):
        assert command("analyze", logs, "--out", logs / "out").status == 0
    assert len(pl.read_csv(logs / "out" / "trips.csv")) == 2


def test_results_never_replace_a_log(command, tmp_path):
    cycle("udds").write_csv(tmp_path / "trips.csv")
    done = command("analyze", tmp_path, "--out", tmp_path)
    assert done.status == 2
    assert "trips.csv" in done.err
    assert pl.read_csv(tmp_path / "trips.csv").equals(cycle("udds"))


def test_no_report_leaves_no_stale_report(command, logs, tmp_path):
    command("analyze", logs, "--out", tmp_path / "out")
    command("analyze", logs / "a", "--out", tmp_path / "out", "--no-report")
    assert not (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize(
    "wrong",
    [
        ["--unit", "speed=furlongs"],
        ["--column", "speed"],
        ["--threshold", "x=1"],
        ["--jobs", "0"],
        ["--rate", "0"],
        ["--nonsense"],
    ],
)
def test_wrong_usage_exits_with_2(command, logs, tmp_path, wrong):
    assert command("analyze", logs, "--out", tmp_path / "out", *wrong).status == 2
    assert not (tmp_path / "out").exists()


def test_inspect_says_what_was_used(command, logs):
    (trip,) = json.loads(command("inspect", logs / "b" / "us06.csv", "--json").out)["trips"]
    assert (trip["duration_s"], trip["max_speed_kmh"]) == (600, 129.2)
    assert "speed_kmh" in trip["used"]["speed"]


def test_demo_marks_what_is_simulated(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "simulated" in command("demo").out
    styles = dict(pl.read_csv("drivestyle-demo/trips.csv").select("trip", "style").rows())
    assert (styles.pop("us06"), styles.pop("udds"), styles.pop("hwfet")) == (
        "aggressive",
        "normal",
        "normal",
    )
    assert set(styles.values()) == {"cautious", "normal", "aggressive"}
    assert {trip.split("-")[0] for trip in styles} == {"simulated"}


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], "polars numpy"),
        (["analyze", ".", "--out", "out"], "sklearn scipy numba pandas"),
    ],
)
def test_quick_commands_leave_heavy_libraries_alone(logs, arguments, heavy):
    run = [sys.executable, "-X", "importtime", "-m", "drivestyle", *arguments]
    lines = subprocess.run(run, cwd=logs, capture_output=True, text=True, check=True).stderr
    assert {line.split("|")[-1].strip() for line in lines.splitlines()} & set(
        heavy.split()
    ) == set()
