import polars as pl
import pytest
from polars.testing import assert_frame_equal

from drivestyle import train
from drivestyle.errors import InputError
from drivestyle.features.catalogue import HABIT_NAMES, PAPER, TAG_FEATURES
from drivestyle.logs import ReadOptions
from drivestyle.training import Trainer
from drivestyle.training.corpus import read_corpus
from drivestyle.workers import Workers
from tests.drives import small_fleet

MOST = 400
LABELS = pl.DataFrame(
    [("D0-0.csv", None, "cautious"), (None, "d1", "normal"), ("d2-1", None, "aggressive")],
    ["trip", "driver", "style"],
    orient="row",
)
LABELLED = {"d0-0", "d1-0", "d1-1", "d2-1"}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for (driver,), log in small_fleet(15)[0].partition_by("driver", as_dict=True).items():
        log.write_csv(folder / f"{driver}.csv")
    return folder


@pytest.fixture(scope="module")
def whole(logs):
    windows = read_corpus(logs, ReadOptions()).windows
    return windows.drop(*HABIT_NAMES, *PAPER, *TAG_FEATURES, strict=False)


def sample(logs, labels=LABELS, jobs=1, seed=0):
    recipe = "paper" if labels is None else "default"
    return Trainer(labels, recipe=recipe).read(logs, ReadOptions(), Workers(jobs), seed)


def test_a_small_fleet_is_kept_whole(logs, whole):
    assert_frame_equal(sample(logs).windows, whole)


def test_a_large_one_keeps_labelled_trips_and_a_seeded_draw(logs, whole, monkeypatch):
    monkeypatch.setattr("drivestyle.training.corpus.MAX_WINDOWS", MOST)
    corpus = sample(logs)
    kept = set(corpus.windows["trip"])
    assert kept > LABELLED
    assert_frame_equal(corpus.windows, whole.filter(pl.col("trip").is_in(kept)))
    assert MOST - 50 < len(corpus.windows.filter(~pl.col("trip").is_in(LABELLED))) <= MOST
    assert corpus.unsampled_windows == len(whole) - len(corpus.windows)
    assert_frame_equal(sample(logs, jobs=2).windows, corpus.windows)
    assert set(sample(logs, seed=1).windows["trip"]) != kept
    assert MOST - 50 < len(sample(logs, labels=None).windows) <= MOST


def test_labels_mean_the_same_in_a_sample(logs, monkeypatch, command, tmp_path):
    unsampled = train(logs, LABELS).training
    monkeypatch.setattr("drivestyle.training.corpus.MAX_WINDOWS", MOST)
    sampled = train(logs, LABELS).training
    assert sampled["labelled_windows"] == unsampled["labelled_windows"]
    assert sampled["unlabelled_windows"] <= MOST < unsampled["unlabelled_windows"]
    with pytest.raises(InputError, match='no trip "d14-2"'):
        train(logs, pl.DataFrame({"trip": ["d14-2"], "style": ["normal"]}))
    LABELS.write_csv(labels := tmp_path / "labels.csv")
    assert "were sampled" in command("train", logs, "--labels", labels, "--out", tmp_path / "m").err


@pytest.mark.parametrize("tags", [None, "rain"])
def test_only_the_features_that_the_labels_need_are_made(fleet, tags):
    trainer = Trainer(fleet[1].with_columns(behaviours=pl.lit(tags, pl.String)))
    made = trainer.read(fleet[0].head(600), ReadOptions(), Workers(1), 0).features()
    assert ("harshness" in made, "braking_rank" in made) == (True, False)
    assert ("speed:max" in made) == bool(tags)
