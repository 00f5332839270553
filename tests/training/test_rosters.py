"""A model's styles do not hang on whether a roster is given when it is used."""

import numpy as np
import polars as pl
import pytest

from drivestyle import Watcher, analyze, build_reference, load_model, train, window_table
from drivestyle.errors import UsageError
from drivestyle.export.scorer import Scorer
from drivestyle.features.events import Thresholds
from tests.drives import drive, stop_and_go

ROSTER = pl.DataFrame({"vehicle": [f"v{n}" for n in range(9)], "type": "truck"})


@pytest.fixture(scope="module")
def logs(fleet):
    return fleet[0].with_columns(vehicle=pl.col("driver").str.replace("d", "v"))


def scores(logs, model, roster=None, **options):
    some = logs.filter(pl.col("driver") < "d3")
    return (
        analyze(some, model=model, roster=roster, report=False, **options).trips["score"].to_list()
    )


@pytest.mark.parametrize("roster", [None, ROSTER], ids=["untyped", "trucks"])
def test_the_training_logs_score_alike_with_and_without_a_roster(logs, fleet, roster):
    model = train(logs, fleet[1], roster=roster)
    assert scores(logs, model, ROSTER) == scores(logs, model)

    speed = np.repeat(stop_and_go(1.1, 200), 2)[:241] / 3.6
    samples = {"speed_mps": speed, "step_s": np.full(241, np.nan)}
    exported = [Scorer(model, Thresholds(), k, 120).verdict(samples) for k in (None, "truck")]
    assert exported[0]["score"] == exported[1]["score"]


@pytest.mark.parametrize(
    ("built_with", "trained_with"),
    [(None, None), (ROSTER, None), (ROSTER, ROSTER)],
    ids=["untyped", "typed reference", "trucks"],
)
def test_so_they_do_against_a_fleets_reference(logs, fleet, built_with, trained_with):
    reference = build_reference(logs, roster=built_with)
    model = train(logs, fleet[1], roster=trained_with, reference=reference)
    with_roster, without = (scores(logs, model, r, reference=reference) for r in (ROSTER, None))
    assert with_roster == without

    def live(kind):
        watcher = Watcher(model, reference=reference, vehicle_type=kind)
        verdicts = [v for row in logs.head(130).to_dicts() for v in watcher.feed(row)]
        return [verdict.score for verdict in verdicts if verdict.score]

    assert live("truck") == live(None) != []


@pytest.mark.parametrize("roster", [None, ROSTER], ids=["untyped", "trucks"])
def test_so_they_do_where_the_log_gives_a_make_as_the_type(logs, fleet, roster):
    logs = logs.with_columns(vehicle_type=pl.lit("Actros"))
    model = train(logs, fleet[1], roster=roster)
    assert scores(logs, model, ROSTER) == scores(logs, model)


def test_a_type_in_the_log_itself_always_counts(logs, fleet):
    model = train(logs, fleet[1])
    assert scores(logs.with_columns(vehicle_type=pl.lit("truck")), model) != scores(logs, model)


def test_the_command_learns_from_a_roster_as_from_a_column(logs, fleet, command, tmp_path):
    logs.drop("driver").write_parquet(path := tmp_path / "logs.parquet")
    fleet[1].select("driver", "style").write_csv(labels := tmp_path / "labels.csv")
    roster = ROSTER.with_columns(driver=pl.col("vehicle").str.replace("v", "d"))
    roster.write_csv(sheet := tmp_path / "roster.csv")
    out = command("train", path, "--labels", labels, "--roster", sheet, "--out", tmp_path / "m").out
    assert f"--roster {sheet}" in out
    typed = logs.with_columns(vehicle_type=pl.lit("truck"))
    assert scores(typed, load_model(tmp_path / "m")) == scores(typed, train(typed, labels))


def test_a_trip_through_a_change_of_shift_stays_whole_and_is_nobodys():
    starts = {"early": "2026-03-02T08:00:00", "both": "2026-03-02T11:55:00"}
    logs = pl.concat(drive(1, at, vehicle="v1", trip=name) for name, at in starts.items())
    roster = pl.DataFrame(
        {
            "vehicle": "v1",
            "driver": ["Ann", "Bo"],
            "from": ["2026-03-02 06:00", "2026-03-02 12:00"],
            "to": ["2026-03-02 12:00", "2026-03-02 18:00"],
        }
    )
    table = window_table(logs, roster=roster)
    assert set(table.select("trip", "driver").rows()) == {("early", "Ann"), ("both", None)}
    assert len(table) == len(window_table(logs))


def test_a_drivers_label_follows_local_shifts_over_logs_in_utc(command, tmp_path):
    days = [f"2026-03-0{day}" for day in (2, 3, 4)]
    habits = {"Ann": ("05:10", 0.6), "Bo": ("13:10", 2.2)}  # An hour behind Berlin.
    logs = pl.concat(
        drive(mps2, f"{day} {time}:00", 300, seed, vehicle="v1", trip=f"{name}{seed}")
        for seed, day in enumerate(days)
        for name, (time, mps2) in habits.items()
    ).with_columns(pl.col("timestamp").dt.epoch("s"))
    shifts = [("Ann", "06:00-14:00"), ("Bo", "14:00-22:00")]
    rows = [("v1", day, *shift) for day in days for shift in shifts]
    roster = pl.DataFrame(rows, ["vehicle", "date", "driver", "shift"], orient="row")
    with pytest.raises(UsageError, match="--time-zone"):
        window_table(logs, roster=roster)
    table = window_table(logs, roster=roster, time_zone="Europe/Berlin")
    assert (table["trip"].str.head(-1) == table["driver"]).all(ignore_nulls=False)

    logs.write_csv(path := tmp_path / "logs.csv")
    roster.write_csv(sheet := tmp_path / "roster.csv")
    (labels := tmp_path / "labels.csv").write_text("driver,style\nAnn,cautious\nBo,aggressive\n")
    words = "train", path, "--labels", labels, "--roster", sheet, "--out", tmp_path / "m"
    assert "--time-zone" in command(*words).err
    assert "--time-zone Europe/Berlin --out" in command(*words, "--time-zone", "Europe/Berlin").out
    styles = analyze(logs, model=tmp_path / "m", report=False).trips.sort("trip")["style"]
    assert styles.to_list() == ["cautious"] * 3 + ["aggressive"] * 3
