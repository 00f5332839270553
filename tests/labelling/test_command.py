import io
import sys

import polars as pl

from drivestyle import train
from drivestyle.labelling.session import Answer, Session


def test_next_adds_blank_rows_that_train_reads_once_filled(command, logs, labels, truth):
    for _ in range(2):
        assert command("label", logs, "--labels", labels, "--next", 4).status == 0
    rows = pl.read_csv(labels)
    assert (rows["driver"].n_unique(), rows["style"].null_count()) == (8, 8)
    filled = pl.when(pl.int_range(8) < 6).then(pl.col("trip").replace_strict(truth))
    rows.with_columns(style=filled).write_csv(labels)
    counts = train(logs, labels).training["label_rows"]
    assert (len(counts), sum(counts.values())) == (3, 6)


def test_the_page_makes_the_same_choice_and_fills_the_blank_row(command, logs, labels, corpus):
    command("label", logs, "--labels", labels, "--next", 3)
    blank, session = labels.read_text(), Session(corpus, labels)
    given = session.record(Answer(next(session.choose()), "normal"))
    assert pl.read_csv(labels)["style"].to_list() == ["normal", None, None]
    session.undo(given)
    assert labels.read_text() == blank


def test_a_workbook_is_read_and_never_written(command, logs, tmp_path):
    book = tmp_path / "labels.xlsx"
    pl.DataFrame({"driver": ["d0", "d2"], "style": ["cautious", "aggressive"]}).write_excel(book)
    before = book.read_bytes()
    rows = pl.read_csv(io.StringIO(command("label", logs, "--labels", book, "--next", 99).out))
    assert set(rows["driver"]) == {f"d{n}" for n in range(9)} - {"d0", "d2"}
    page = command("label", logs, "--labels", book, "--no-browser")
    assert (page.status, "CSV UTF-8" in page.err, book.read_bytes()) == (1, True, before)


def test_a_log_given_as_labels_is_left_alone(command, logs, labels):
    labels.write_text(log := "trip,time_s,speed_kmh\na,0,0\n")
    assert command("label", logs, "--labels", labels, "--next", 1).status == 1
    assert labels.read_text() == log


def test_train_keeps_the_order_that_label_was_given(command, logs, labels, truth):
    own = {"cautious": "smooth", "normal": "usual", "aggressive": "brisk"}
    command("label", logs, "--labels", labels, "--next", 9, "--order", "Smooth,usual,brisk")
    rows = pl.read_csv(labels).with_columns(style=pl.col("trip").replace(truth).replace(own))
    rows.write_csv(labels)
    assert (model := train(logs, labels)).ordered
    assert model.styles == ("smooth", "usual", "brisk")
    rows.with_columns(pl.col("style").replace("usual", "drowsy")).write_csv(labels)
    assert not train(logs, labels).ordered


def test_a_large_fleet_is_sampled_and_keeps_its_labelled_trips(command, logs, labels, monkeypatch):
    monkeypatch.setattr("drivestyle.training.corpus.MAX_WINDOWS", 200)
    labels.write_text("trip,style\nd0-0,cautious\nd1-0,normal\nd2-0,aggressive\n")
    assert "were sampled" in command("label", logs, "--labels", labels, "--next", 99).err
    rows = pl.read_csv(labels)
    assert rows["style"].count() == 3
    assert 3 <= rows[3:]["trip"].n_unique() <= 5


def test_only_the_page_needs_the_extra(command, logs, labels, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "drivestyle.labelling.server", raising=False)
    assert '".[label]"' in command("label", logs, "--labels", labels).err
    assert command("label", logs, "--labels", labels, "--next", 1).status == 0


def test_the_report_is_never_saved_over_the_labels(command, logs, tmp_path, monkeypatch):
    monkeypatch.setattr("drivestyle.labelling.server.serve", lambda tabs, *_: tabs.save())
    command("analyze", logs, "--out", tmp_path)
    labels = tmp_path / "trips.csv"
    pl.read_csv(labels).with_columns(checked=pl.lit("yes")).write_csv(labels)
    before = labels.read_bytes()
    done = command("label", logs, "--labels", labels, "--out", tmp_path, "--no-browser")
    assert ("would replace your labels" in done.err, labels.read_bytes()) == (True, before)
