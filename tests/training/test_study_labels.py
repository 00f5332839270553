"""Labels as a simulator study keeps them: by participant, and run or condition."""

import numpy as np
import polars as pl
import pytest

from drivestyle.errors import InputError
from drivestyle.logs import ReadOptions
from drivestyle.training.corpus import read_corpus
from drivestyle.training.evaluation.plan import Plan
from drivestyle.training.selection import window_task
from drivestyle.training.targets import feature_table, find_targets, place_labels
from tests.drives import log_of, stop_and_go

PEOPLE = ("P1", "P2", "P3", "P4")
CONDITIONS = {1: "Baseline", 2: "Hurry"}


def saved(folder, name, *, named=True):
    """The corpus of a study whose runs go into the files that ``name`` gives."""
    files = {}
    for number, person in enumerate(PEOPLE):
        for run, condition in CONDITIONS.items():
            names = {"Participant": person, "Run": run, "Condition": condition} if named else {}
            speed = stop_and_go(run, seed=number)[:200]
            weaving = 0.2 * run * np.sin(np.arange(len(speed)) / 2)
            log = log_of(speed, **names, lane_position_m=weaving)
            files.setdefault(name.format(person, run, condition), []).append(log)
    for path, logs in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        pl.concat(logs).write_csv(folder / path)
    return read_corpus(folder, ReadOptions(other_signals=True))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("study"), "all.csv")


def styles(corpus, **columns):
    labels = pl.DataFrame(columns | {"Style": ["cautious", "aggressive"]})
    table = feature_table(corpus, place_labels(corpus, labels)[0]).drop_nulls("style")
    return dict(table.select("trip", "style").rows())


@pytest.mark.parametrize(
    "columns",
    [
        {"Participant": ["P1", "P2"], "Run": [1, 2]},
        {"subject": ["P1", "P2"], "Trial": ["01", "run 2"]},
        {"driver": ["P1", "P2"], "Condition": ["baseline", "HURRY"]},
        {"trip": ["P1/run1", "P2/run2"]},
    ],
)
def test_a_run_or_condition_narrows_a_label_to_its_trip(study, columns):
    assert styles(study, **columns) == {"all/P1/run1": "cautious", "all/P2/run2": "aggressive"}


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("{0}/{0}_trial0{1}.csv", "run", [1, 2]),
        ("{0}/{1}.csv", "run", [1, 2]),
        ("{0}/{0}_{2}.csv", "condition", ["baseline", "hurry"]),
    ],
)
def test_a_file_name_may_hold_the_run_or_condition(tmp_path, name, column, values):
    found = styles(saved(tmp_path, name, named=False), driver=["P1", "P2"], **{column: values})
    expected = [name.format(*run)[:-4] for run in [("P1", 1, "Baseline"), ("P2", 2, "Hurry")]]
    assert found == dict(zip(expected, ["cautious", "aggressive"], strict=True))


def test_an_unknown_run_never_stretches_over_the_driver(study):
    with pytest.raises(InputError, match='row 3: no trip of driver P2 is known as run "7"'):
        styles(study, driver=["P1", "P2"], run=[1, 7])


def test_a_condition_that_changes_within_a_trip_needs_times():
    speed = stop_and_go(1)
    condition = np.where(np.arange(len(speed)) < 100, "dry", "wet")
    corpus = read_corpus(log_of(speed, driver="P1", condition=condition), ReadOptions())
    with pytest.raises(InputError, match="the condition changes within trip"):
        styles(corpus, driver=["P1", "P1"], condition=["dry", "wet"])


def test_drivers_that_only_the_labels_name_are_held_out_whole(tmp_path):
    corpus = saved(tmp_path, "{0}_run{1}.csv", named=False)
    rows = [(f"{who}_run{run}", who, "ab"[run - 1]) for who in PEOPLE for run in CONDITIONS]
    labels = pl.DataFrame(rows, ["trip", "participant", "style"], orient="row")
    plan = Plan.of(place_labels(corpus, labels)[0])
    people = corpus.windows["trip"].str.head(2)
    assert plan.unit == "driver"
    assert len(set(zip(people, plan.groups, strict=True))) == len(set(plan.groups)) == len(PEOPLE)


def test_logs_with_no_drivers_are_named_as_the_cause_once(tmp_path):
    corpus = saved(tmp_path, "{0}_run{1}.csv", named=False)
    with pytest.raises(InputError, match=r"^labels, rows 2, 3: the logs name no drivers.*$"):
        styles(corpus, driver=["P1", "P2"], run=[1, 2])


def test_lane_position_is_a_candidate(study):
    rows = [(who, run, "ab"[run - 1]) for who in PEOPLE for run in CONDITIONS]
    labels = pl.DataFrame(rows, ["participant", "run", "style"], orient="row")
    task = window_task(study, find_targets(study, labels, None))
    assert task.signals["lane_offset:std"] == "lane position"
    spread = task.features["lane_offset:std"].to_numpy()
    assert spread[task.y == 1].mean() == pytest.approx(2 * spread[task.y == 0].mean(), rel=0.1)
