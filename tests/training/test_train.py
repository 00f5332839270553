import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import scale

from benchmarks.few_labels import held_out_accuracy, sumo_examples
from drivestyle import analyze, train
from drivestyle.logs import ReadOptions
from drivestyle.simulate import STYLES, simulate_study, simulate_style_change
from drivestyle.training.corpus import read_corpus
from drivestyle.training.discriminant import fit_discriminant
from drivestyle.training.evaluation.contenders import LABELS_ONLY, NO_LABELS, OURS, contenders
from drivestyle.training.learners import LEARNERS
from drivestyle.training.recipes import cluster_styles, fit_pca
from drivestyle.training.targets import Examples
from tests.drives import cycle, log_of, small_fleet, stop_and_go, verdict


@pytest.fixture(scope="module")
def study():
    return simulate_study(drivers=9, runs=1, seed=3)


@pytest.fixture(scope="module")
def simulated_model(study):
    return train(study.logs, study.labels)


@pytest.mark.parametrize("learner", LEARNERS)
def test_six_labelled_trips_teach_new_drivers_styles(fleet, learner):
    model = train(fleet[0], fleet[1].head(6), learner=learner)
    logs, truth = small_fleet(3, first=30)
    trips = analyze(logs, model=model).trips
    assert trips["style"].to_list() == truth["style"].to_list()
    assert trips["score"][0] < trips["score"][2] < trips["score"][4]
    assert not model.training["tuned"]


def test_unordered_names_get_probabilities_beside_the_built_in_score(fleet):
    names = {"cautious": "x", "normal": "z", "aggressive": "y"}
    model = train(fleet[0], fleet[1].with_columns(pl.col("style").replace(names)))
    log = log_of(stop_and_go(2, seed=99))
    row = verdict(log, model=model)
    assert (row["style"], row["score"]) == ("y", verdict(log)["score"])
    assert row["p_x"] + row["p_y"] + row["p_z"] == pytest.approx(1, abs=0.01)


def test_a_log_without_the_trained_signals_is_judged_from_speed_and_says_so(study, simulated_model):
    bare = study.logs.select("driver", "trip", "time_s", "speed_kmh")
    trips = analyze(bare, model=simulated_model).trips
    assert (
        trips["note"].str.contains("judged from speed alone: the log lacks the model's pedal").all()
    )
    speed_model = train(bare, study.labels)
    assert (trips["style"] == analyze(bare, model=speed_model).trips["style"]).mean() > 0.9


def test_a_models_style_always_goes_with_its_score(study, simulated_model):
    result = analyze(study.logs, model=simulated_model)
    for table in result.windows.drop_nulls("score"), result.trips, result.drivers:
        by_score = [STYLES[band] for band in np.searchsorted([37.5, 62.5], table["score"])]
        assert table["style"].to_list() == by_score


@pytest.mark.parametrize("styles", [("cautious", "aggressive"), ("aggressive", "cautious")])
def test_verdicts_follow_a_change_of_style_within_a_minute(simulated_model, styles):
    log, change_s = simulate_style_change(*styles, seed=5)
    windows = analyze(log, model=simulated_model).windows
    near = windows.filter((pl.col("start_s") - change_s).abs().is_between(60, 180))
    assert near["style"].to_list() == [styles[t > change_s] for t in near["start_s"]]


def test_context_stays_within_a_run():
    calm, wild = log_of(stop_and_go(0.6), trip="calm"), log_of(stop_and_go(2.5), trip="wild")
    both = pl.concat([calm, wild.with_columns(pl.col("time_s") + 600)])
    assert (
        read_corpus(both, ReadOptions())
        .windows.filter(trip="calm")
        .equals(read_corpus(calm, ReadOptions()).windows)
    )


def test_brief_labelled_bursts_choose_a_short_context():
    logs, labels = [], []
    for trip in map(str, range(6)):
        parts = [stop_and_go((0.7, 2.2)[part % 2], 200, seed=part) for part in range(12)]
        parts = [part[: np.flatnonzero(part[10:] == 0)[0] + 10] for part in parts]
        edges = np.cumsum([0, *map(len, parts)])
        logs.append(log_of(np.concatenate(parts), trip=trip))
        labels += [
            (trip, edges[n], edges[n + 1] - 1, ("normal", "aggressive")[n % 2]) for n in range(12)
        ]
    model = train(logs, pl.DataFrame(labels, ["trip", "start_s", "end_s", "style"], orient="row"))
    assert model.classifiers[0].features[0].endswith("_10s")


def test_with_many_labels_the_default_is_fishers_discriminant():
    rng, style = np.random.default_rng(0), np.arange(6000) % 3
    inputs = rng.normal(size=(6000, 4)) @ rng.normal(size=(4, 4)) + rng.normal(size=(3, 4))[style]
    each = np.arange(6000)
    examples = Examples({}, each, each, each, style, each, ("a", "b", "c"), ordered=False)
    ours = fit_discriminant(inputs, examples, np.ones(6000)).decision_function(inputs).argmax(1)
    assert (ours == LinearDiscriminantAnalysis().fit(inputs, style).predict(inputs)).mean() > 0.98


def test_the_papers_pca_equals_scikit_learns():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(500, 3)) @ rng.normal(size=(3, 6)) + rng.normal(0, 0.3, (500, 6))
    expected = PCA(0.9).fit_transform(scale(features))
    np.testing.assert_allclose(
        np.abs(fit_pca(features).apply(features)), np.abs(expected), atol=1e-8
    )


def test_clusters_are_ordered_by_aggressiveness():
    level = np.random.default_rng(0).integers(0, 3, 300)
    features = 5 * level[:, None] + np.random.default_rng(1).normal(size=(300, 6))
    assert (cluster_styles(features) == level).all()


def test_the_papers_recipe_needs_no_labels_and_says_whence_its_styles(command, saved, tmp_path):
    done = command("train", saved[0], "--recipe", "paper", "--out", tmp_path / "m.json")
    assert "K-means" in done.out
    assert "form=published; by cross-validation" in done.out
    styles = analyze(cycle("udds"), model=tmp_path / "m.json").windows["style"]
    assert set(styles) == {"cautious", "normal", "aggressive", "unknown"}


def test_train_then_analyze_by_command(command, saved, fleet, tmp_path):
    model, out = tmp_path / "model.json", tmp_path / "out"
    assert command("train", *saved, "--out", model).status == 0
    assert command("analyze", saved[0], "--model", model, "--out", out).status == 0
    assert pl.read_csv(out / "trips.csv")["style"].to_list() == fleet[1]["style"].to_list()


@pytest.mark.parametrize(
    "wrong", [["--learner", "oracle"], ["--recipe", "mine"], ["--order", "a,a"]]
)
def test_wrong_usage_exits_with_2(command, saved, tmp_path, wrong):
    assert command("train", *saved, "--out", tmp_path / "m.json", *wrong).status == 2


def test_a_model_is_never_saved_over_the_labels(command, saved):
    before = saved[2].read_bytes()
    assert command("train", *saved, "--out", saved[2]).status == 2
    assert saved[2].read_bytes() == before


def test_few_labels_suffice_on_the_sumo_fleet(data):
    examples = sumo_examples(data / "drives")
    methods = contenders(examples.styles, [], quick=True)

    def accuracy(name, counts, single_windows):
        return held_out_accuracy(
            examples, methods[name], counts, single_windows=single_windows
        ).mean()

    assert accuracy(OURS, [4, 4, 4], True) >= max(0.85, accuracy(LABELS_ONLY, [4, 4, 4], True))
    assert accuracy(OURS, [6, 3, 1], False) >= accuracy(NO_LABELS, [6, 3, 1], False)
