from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from drivestyle import analyze, train
from drivestyle.errors import InputError
from drivestyle.logs import ReadOptions
from drivestyle.training.corpus import read_corpus
from drivestyle.training.feature_sets import read_chosen
from drivestyle.training.selection import select_features, table_task, window_task
from drivestyle.training.selection.sensors import Sensors
from drivestyle.training.targets import find_targets
from tests.drives import log_of, stop_and_go
from tests.training.test_behaviours import manoeuvres, spans

QUICK = "--max-features", 3


@pytest.fixture(scope="module")
def revving():
    """Drivers whose speeds are alike, and whose style shows only in the engine's speed."""
    rng, logs, labels = np.random.default_rng(0), [], []
    for number in range(8):
        harsh, speed = number % 2, stop_and_go(1.1, 300, seed=number)
        columns = {
            "Engine RPM": rng.normal(1800 + 900 * harsh, 200, 300),
            "cabin noise": rng.normal(60, 3, 300),
            "odometer": 1000.0 * harsh + np.cumsum(speed) / 3600,
            "fuel left": 50 + 20 * harsh - np.cumsum(speed) / 36000,
            "unit_id": 7 + harsh,
            "one logger's sensor": rng.normal(size=300) if harsh else np.full(300, np.nan),
        }
        logs.append(log_of(speed, driver=f"d{number}", trip=f"t{number}", **columns))
        labels.append({"trip": f"t{number}", "style": ("normal", "aggressive")[harsh]})
    return pl.concat(logs), pl.DataFrame(labels)


@pytest.fixture
def decisions():
    """Driving modes that follow from the gap and the weather alone."""
    rng, rows = np.random.default_rng(0), 600
    gap, weather = rng.uniform(5, 60, rows), rng.choice(["dry", "wet", "snow"], rows)
    mode = np.where(gap < 20, "brake", np.where(weather == "snow", "follow", "overtake"))
    return pl.DataFrame(
        {
            "subject": np.arange(rows) // 100,
            "timestamp": rng.permutation(rows) * 0.1,
            "n": np.arange(rows),
            "gap": gap.round(2),
            "weather": weather,
            "time_to_collision": rng.uniform(1, 9, rows).round(2),
            "note": [f"case {row}" for row in range(rows)],
            "code": np.unique(mode, return_inverse=True)[1],
            "mode": mode,
        }
    )


def test_the_signal_that_matters_is_found_and_trained_on(command, revving, tmp_path, page):
    logs, labels = revving
    logs.write_csv(tmp_path / "logs.csv")
    labels.write_csv(tmp_path / "labels.csv")
    paths, out = (tmp_path / "logs.csv", "--labels", tmp_path / "labels.csv"), tmp_path / "out"
    done = command("select", *paths, "--out", out, *QUICK)
    assert done.out.startswith('You need: column "engine rpm". You can spare: ')
    assert pl.read_csv(out / "selection.csv")["signal"].to_list() == ['column "engine rpm"']
    signals = pl.read_csv(out / "selection_signals.csv")
    assert signals["alone"][0] > 0.95 > 0.8 > signals["all_but_it"][0]
    left_out = dict(pl.read_csv(out / "selection_left_out.csv").rows())
    assert left_out['column "odometer"'] == "it is a counter"
    assert "only moves one way" in left_out['column "fuel left"']
    assert left_out['column "unit_id"'] == "it is an identifier"
    assert "loggers apart" in left_out['column "one logger\'s sensor"']
    page.goto((out / "selection.html").as_uri())
    assert page.locator(".chart .plot").count() == 1
    assert page.inner_text("p").startswith("You need: ")

    model = tmp_path / "model.json"
    assert command("train", *paths, "--features", out, "--out", model).status == 0
    assert analyze(logs, model=model).trips.select(labels.columns).sort("trip").equals(labels)
    lacking = analyze(logs.drop("Engine RPM"), model=model).trips
    assert set(lacking["style"]) == {"unknown"}
    assert lacking["note"].str.contains('lacks the model\'s column "engine rpm"').all()
    rescaled = analyze(logs.with_columns(pl.col("Engine RPM") * 10), model=model).trips
    assert set(rescaled["style"]) == {"unknown"}
    assert rescaled["note"].str.contains("unlike any").all()
    with pytest.raises(InputError, match='needs column "engine rpm"'):
        train(logs.drop("Engine RPM"), labels, features=out)

    done = command("select", *paths, "--out", out, "--exclude", "ENGINE rpm", *QUICK)
    assert "not clearly above chance" in done.err


def test_no_feature_is_chosen_of_a_signal_that_can_be_spared(fleet):
    gain = pl.col("speed_kmh").diff().shift(-1).over("trip").fill_null(0)
    corpus = read_corpus(fleet[0].with_columns(pedal_pct=(9 * gain).clip(0, 99)), ReadOptions())
    found = select_features(
        window_task(corpus, find_targets(corpus, fleet[1], None)), max_features=1
    )
    assert found.sensors().startswith("You need: speed. You can spare: pedal.")
    assert found.signals.select("signal", "needed").rows() == [("speed", True), ("pedal", False)]
    assert found.chosen["signal"].to_list() == ["speed"]


def test_each_accuracy_comes_with_its_classifier(fleet):
    corpus = read_corpus(fleet[0], ReadOptions())
    task = window_task(corpus, find_targets(corpus, fleet[1], None))
    two = select_features(task, max_features=1)
    assert "compared by a linear discriminant" in two.sensors()
    assert "another classifier, logistic regression" in two.summary()

    one = select_features(task, max_features=1, classifier="logistic")
    assert "compared by logistic regression" in one.sensors()
    assert "another" not in one.summary()
    assert one.accuracy_of_signals[0] == pytest.approx(one.accuracy_of_all)


@pytest.mark.parametrize(("error", "warned"), [(0.01, False), (0.09, True)])
def test_a_signal_spared_on_rough_figures_comes_with_a_warning(error, warned):
    signals = {"a": "speed", "b": "pedal"}
    task = SimpleNamespace(features=pl.DataFrame({"a": [], "b": []}), signals=signals)
    sensors = Sensors(task, lambda _: SimpleNamespace(score=0.6, standard_error=error))
    assert sensors.needed() == ["speed"]
    assert ("standard error of 0.09" in "".join(sensors.notes(["speed"], "trip"))) == warned


def test_identifiers_and_labels_are_known_by_their_values():
    phase = np.arange(600) // 60 % 2
    logs, labels = [], []
    for number in range(12):
        speed, trip = stop_and_go(1.1, seed=number), f"t{number}"
        logs.append(log_of(speed, trip=trip, driver=trip, q=5 * number % 12, phase=phase))
        labels += [(trip, 60 * at, 60 * at + 59, "ab"[at % 2]) for at in range(10)]
    corpus = read_corpus(pl.concat(logs), ReadOptions(other_signals=True))
    labels = pl.DataFrame(labels, ["trip", "start_s", "end_s", "style"], orient="row")
    task = window_task(corpus, find_targets(corpus, labels, None))
    assert set(task.signals.values()) == {"speed"}
    assert task.left_out['column "phase"'] == "it is a label under other names"


@pytest.mark.filterwarnings("ignore:.*(is not used|cover no driving)")
def test_features_for_behaviours(command, saved, fleet, tmp_path):
    labels = pl.concat([fleet[1], manoeuvres(fleet[0])], how="diagonal")
    labels.write_csv(saved[2])
    assert (
        command("select", *saved, "--target", "behaviours", "--out", tmp_path, *QUICK).status == 0
    )
    chosen = pl.read_csv(tmp_path / "selection.csv")["feature"].to_list()
    assert {name.partition(":")[0] for name in chosen} == {"speed", "acceleration"}
    model = train(fleet[0], labels, features=tmp_path)
    assert model.taggers[0].features == chosen
    assert model.training["recipe"] == "default"


def test_a_plain_table(command, decisions, tmp_path):
    decisions.write_csv(tmp_path / "t.csv", separator=";", decimal_comma=True)
    options = "--target", "MODE", "--group", "subject", "--out", tmp_path
    assert command("select", tmp_path / "t.csv", *options).status == 0
    assert set(pl.read_csv(tmp_path / "selection.csv")["feature"]) == {"gap", "weather"}
    assert pl.read_csv(tmp_path / "selection_sizes.csv")["balanced_accuracy"][1] > 0.97
    left_out = pl.read_csv(tmp_path / "selection_left_out.csv")["name"]
    assert set(left_out) == {"timestamp", "n", "note", "code"}
    with pytest.raises(InputError, match="not from a plain table"):
        train([], decisions, features=tmp_path)


def test_groups_stay_in_one_fold(decisions, tmp_path):
    decisions.sample(fraction=1, shuffle=True, seed=0).write_parquet(tmp_path / "t.parquet")
    task = table_task(tmp_path / "t.parquet", "mode", "subject", include=["timestamp"])
    assert len(set(zip(task.groups, task.folds, strict=True))) == 6
    assert task.features.columns == ["timestamp", "gap", "weather", "time_to_collision"]


def test_a_slip_in_the_target_is_no_class(decisions, tmp_path):
    decisions[0, "mode"], decisions[1, "mode"], decisions[2, "mode"] = "Brake.", "folow", None
    decisions.write_csv(tmp_path / "t.csv")
    task = table_task(tmp_path / "t.csv", "mode", "subject")
    assert (len(task.y), set(task.y)) == (598, {0, 1, 2})
    assert task.notes == ["Classes with under 5 rows are left out: folow."]


def test_rows_in_time_order_are_split_in_blocks(tmp_path):
    """Shuffled folds would recognise each row by its neighbours, and score nearly 1."""
    rng = np.random.default_rng(0)
    drifts = {
        f"f{at}": rng.normal(size=20).repeat(50) + rng.normal(0, 0.01, 1000) for at in range(4)
    }
    pl.DataFrame({**drifts, "y": rng.permutation(20).repeat(50) % 2}).write_csv(tmp_path / "t.csv")
    task = table_task(tmp_path / "t.csv", "y")
    assert np.count_nonzero(np.diff(task.folds)) == 4
    found = select_features(task, criterion="knn", classifier="knn")
    assert found.sizes["balanced_accuracy"].max() < 0.8


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ([], 2, "--labels FILE, or one table"),
        (["--target", "gap"], 1, "2 to 20 classes"),
        (["--target", "mode", "--group", "subjekt"], 2, "nearest: subject"),
        (["--target", "mode", "--search", "best"], 2, "Use one of"),
        (["--target", "mode", "--search", "branch_and_bound"], 1, "monotone"),
    ],
)
def test_wrong_input_names_the_cause(command, decisions, tmp_path, options, status, message):
    decisions.write_csv(tmp_path / "t.csv")
    done = command("select", tmp_path / "t.csv", "--out", tmp_path / "out", *options)
    assert (done.status, message in done.err) == (status, True)
    assert not (tmp_path / "out").exists()


def test_a_table_named_as_a_result_is_not_replaced(command, decisions, tmp_path):
    decisions.write_csv(table := tmp_path / "selection.csv")
    before, options = table.read_bytes(), ("--target", "mode", "--max-features", 1)
    assert command("select", table, *options, "--out", tmp_path).status == 2
    assert table.read_bytes() == before


def test_no_accuracy_is_given_when_only_one_class_can_be_tested(corpus):
    labels = spans(("d0-0", 12, 18, "x"), ("d0-0", None, None, "none"))
    with pytest.raises(InputError, match="more than one block"):
        select_features(window_task(corpus, find_targets(corpus, labels, None)), max_features=1)


def test_an_edited_target_may_be_spelt_as_in_a_labels_file(tmp_path):
    (tmp_path / "selection.csv").write_text("Feature;Target\nspeed:max;Behaviors\n")
    assert read_chosen(tmp_path) == ([], ["speed:max"])


@pytest.mark.parametrize("group", ["Driver", None])
def test_a_driver_is_held_out_unasked_and_however_spelt(decisions, tmp_path, group):
    drivers = np.arange(600) % 6
    spelt = [("{}", "{}.0", "0{}")[row // 200].format(n) for row, n in enumerate(drivers)]
    decisions.drop("subject").with_columns(Driver=pl.Series(spelt)).write_csv(tmp_path / "t.csv")
    task = table_task(tmp_path / "t.csv", "mode", group)
    assert (task.unit, len(set(zip(drivers, task.folds, strict=True)))) == ("Driver", 6)


@pytest.mark.parametrize("header", ["*", "^g.*$"])
def test_a_header_that_reads_as_a_pattern_is_named(decisions, tmp_path, header):
    (tmp_path / "t.csv").write_text(decisions.write_csv().replace("gap", header))
    with pytest.raises(InputError, match="Rename it"):
        table_task(tmp_path / "t.csv", "mode")
