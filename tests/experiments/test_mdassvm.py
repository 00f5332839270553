import numpy as np
import polars as pl
import pytest
from scipy import stats

from drivestyle.errors import InputError
from drivestyle.experiments.mdassvm import judge
from drivestyle.experiments.mdassvm_data import read_set, uci

LEARNERS = ["SVM", "PTSVM", "MDASSVM"]
TABLE = "a,b,class\n" + "".join(f"{row}.5,{row % 7},{'xy'[row % 2]}\n" for row in range(50))


def test_the_command_runs_the_synthetic_set(command, tmp_path):
    done = command("reproduce", "mdassvm", "--out", tmp_path, "--runs", 2)
    assert done.status == 0
    assert "reconstructions" in done.out
    assert "--data" in done.err
    summary = pl.read_csv(tmp_path / "summary.csv")
    assert summary["learner"].to_list() == LEARNERS
    assert summary["accuracy"].min() > 95
    assert "simulated" in (tmp_path / "report.html").read_text()


def test_missing_sets_are_named(command, tmp_path):
    (tmp_path / "Wine.csv").write_text(TABLE)
    done = command("reproduce", "mdassvm", "--out", tmp_path / "out", "--data", tmp_path)
    assert done.status == 1
    assert "lacks liver.csv, ionosphere.csv, diabetes.csv" in done.err


def test_uci_splits_follow_the_paper(data):
    expected = {
        "liver": (345, 40),
        "ionosphere": (351, 20),
        "wine": (178, 20),
        "diabetes": (768, 20),
    }
    for study in uci(data):
        split, (rows, labelled) = study.draw(np.random.default_rng(0)), expected.pop(study.name)
        assert set(np.bincount(split.y[split.y >= 0])) == {labelled}
        assert set(np.bincount(split.test_y)) == {20}
        assert len(split.y) + len(split.test_y) == rows
    assert not expected


def test_a_spreadsheet_export_reads_the_same(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    (tmp_path / "b.csv").write_text("My set\n" + TABLE.replace(",", ";").replace(".", ",").upper())
    for ours, theirs in zip(*(read_set(tmp_path / f"{n}.csv", 5) for n in "ab"), strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("\n3.5,", "\n?,"), 'row 5: "a" is empty'),
        (TABLE.replace("class", "kind"), "class"),
        (TABLE.replace(",y", ",x"), "two classes or more"),
        ("a,b,class\n", "two classes or more"),
    ],
)
def test_bad_tables_are_explained(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_set(tmp_path / "a.csv", 5)


def test_verdicts_follow_the_paired_interval():
    base, noise = np.random.default_rng(0).normal(size=(2, 10)) * [[9], [1]]
    scores = {"SVM": base, "PTSVM": base + 5 + noise, "MDASSVM": base + noise[::-1] - noise.mean()}
    rows = [("wine", n, run, value) for n, all_ in scores.items() for run, value in enumerate(all_)]
    claims = judge(pl.DataFrame(rows, ["data", "learner", "run", "accuracy"], orient="row"))
    assert claims["verdict"].to_list() == ["contradicted", "not shown", "holds"]
    paired = stats.ttest_rel(scores["PTSVM"], base).confidence_interval()
    assert (claims["low"][2], claims["high"][2]) == pytest.approx(tuple(paired))


def test_a_table_of_the_users_is_not_replaced(command, tmp_path, monkeypatch):
    found = [{"learner": name, "accuracy": 99.0, "ms": 1.0} for name in LEARNERS]
    monkeypatch.setattr("drivestyle.experiments.mdassvm._one_run", lambda split: found)
    (tmp_path / "summary.csv").write_text("name,mark\nmine,1\n")
    assert command("reproduce", "mdassvm", "--runs", 2, "--out", tmp_path).status == 2
    assert "mine" in (tmp_path / "summary.csv").read_text()
