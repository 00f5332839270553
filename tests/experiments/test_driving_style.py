import polars as pl
import pytest


def test_the_experiment_reports_both_splits_beside_the_papers_figures(command, tmp_path):
    done = command(
        "reproduce", "driving-style", "--out", tmp_path, "--drivers", 9, "--runs", 1, "--repeats", 2
    )
    assert done.status == 0
    assert "simulated" in done.out
    assert pl.read_csv(tmp_path / "components.csv")["variance"].sum() == pytest.approx(1)
    accuracy = pl.read_csv(tmp_path / "accuracy.csv", infer_schema_length=None)
    assert set(accuracy["split"]) == {"paper", "by driver"}
    row = accuracy.filter(split="paper", trained_on="K-means", learner="iMLCU", percent_labelled=10)
    assert row["published"].item() == 0.8104
    errors = pl.read_csv(tmp_path / "comparison.csv").filter(judges="windows").sort("error")
    assert errors["learner"][0] == "default"


def test_a_table_of_your_own_is_not_replaced(command, tmp_path):
    (own := tmp_path / "clusters.csv").write_text("participant,group\nP01,a\n")
    done = command(
        "reproduce", "driving-style", "--out", tmp_path, "--drivers", 9, "--runs", 1, "--repeats", 2
    )
    assert done.status == 2
    assert own.read_text() == "participant,group\nP01,a\n"
