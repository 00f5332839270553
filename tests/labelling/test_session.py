from collections import Counter
from itertools import islice, pairwise

import numpy as np
import polars as pl
import pytest

from drivestyle import analyze, train
from drivestyle.errors import InputError, UsageError
from drivestyle.labelling.session import Answer, ConflictError, Session
from drivestyle.logs import ReadOptions
from drivestyle.training.corpus import read_corpus
from tests.drives import log_of, small_fleet, stop_and_go


def answer(session, truth, count):
    asked = []
    for _ in range(count):
        asked.append(session.stretches.each[number := next(session.choose())])
        session.record(Answer(number, truth[asked[-1].trip]))
    return asked


def test_stretches_do_not_overlap_or_span_a_long_stop(labels):
    speed = np.concatenate([stop_and_go(1, 200), np.zeros(150), stop_and_go(1, 200)])
    stretches = Session(read_corpus(log_of(speed), ReadOptions()), labels).stretches
    assert all(a.end_s <= b.start_s for a, b in pairwise(stretches.each))
    assert not any(s.start_s < 275 < s.end_s for s in stretches.each)
    assert sum(s.end_s - s.start_s for s in stretches.each) > 340
    for start, end in (0, 1), (59, 130), (220, 330), (0, 549):
        sharing = [n for n, s in enumerate(stretches.each) if s.start_s < end and start < s.end_s]
        assert list(stretches.touched("frame1", start, end)) == sharing


def test_the_choice_spreads_and_soon_teaches_every_style(session, truth, logs, labels):
    asked = answer(session, truth, 4)
    assert len({truth[stretch.trip] for stretch in asked}) == 3
    unseen, styles = small_fleet(6, first=9)
    found = analyze(unseen, model=train(logs, labels), report=False).trips
    assert dict(found.select("trip", "style").rows()) == dict(styles.select("trip", "style").rows())
    asked += answer(session, truth, 14)
    assert len({stretch.driver for stretch in asked[:9]}) == 9
    assert len({stretch.trip for stretch in asked}) == 18


def test_the_choice_covers_every_speed(labels):
    speeds = [base + stop_and_go(1, 300, 20, seed) for seed in range(4) for base in (10, 60, 110)]
    session = Session(read_corpus(log_of(np.concatenate(speeds)), ReadOptions()), labels)
    roads = Counter((int(row["start_s"]) + 30) // 300 % 3 for row in session.next_rows(12))
    assert min(roads[road] for road in range(3)) >= 3


def test_movement_is_the_share_of_verdicts_that_five_labels_changed(session, truth):
    def verdicts():
        return np.array([session.guess(number) for number in range(len(session.stretches))])

    answer(session, truth, 2)
    before = verdicts()
    answer(session, truth, 5)
    progress = session.progress()
    assert progress["movement"][-1] == np.mean(before != verdicts()) > 0
    assert not progress["settled"]
    assert progress["labels_to_go"] == 15 - sum(progress["counts"])
    answer(session, truth, 9)
    assert session.progress()["settled"]


def test_a_restart_goes_on_where_it_stopped(session, truth, corpus, labels):
    answer(session, truth, 9)
    session.record(Answer(skipped := next(session.choose()), "unknown"))
    again = Session(corpus, labels)
    assert list(again.choose()) == list(session.choose())
    assert skipped not in list(again.choose())
    assert again.progress(refit=True) == session.progress(refit=True)


def test_typed_labels_are_never_asked_about_but_blank_rows_are(corpus, labels):
    labels.write_text(
        "driver,trip,start,end,style\nd0,,,,cautious\n,D1-0,1:00,1:01,normal\nd2,,,,\n"
    )
    session = Session(corpus, labels)
    left_out = set(session.stretches.each) - {session.stretches.each[n] for n in session.choose()}
    assert left_out == {
        s
        for s in session.stretches.each
        if s.driver == "d0" or (s.trip == "d1-0" and s.start_s <= 60 < s.end_s)
    }


def test_a_second_answer_never_contradicts_or_repeats_the_first(session, corpus, labels):
    other = Session(corpus, labels)
    first = session.record(Answer(0, "normal", ("Late  Braking", "none")))
    assert first.tags == ("late braking",)
    other.record(first)
    with pytest.raises(ConflictError, match=r'row 2 .* "normal"'):
        other.record(Answer(0, "cautious"))
    assert len(pl.read_csv(labels)) == 1


def test_undo_leaves_an_answer_that_was_edited(session, labels):
    given = session.record(Answer(0, "normal"))
    labels.write_text(edited := labels.read_text().replace("normal", "cautious"))
    with pytest.raises(ConflictError):
        session.undo(given)
    assert labels.read_text() == edited


def test_answers_that_an_editor_saved_over_can_be_put_back(session, labels):
    session.record(Answer(0, "cautious"))
    older = labels.read_text()
    lost = session.record(Answer(7, "normal", ("none",)))
    labels.write_text(older + "d8-1,,,,aggressive,\n")
    assert session.missing() == [lost]
    session.settle_missing(restore=True)
    assert pl.read_csv(labels)["style"].to_list() == ["cautious", "aggressive", "normal"]


def test_a_slip_in_the_file_stops_a_start_but_not_a_sitting(session, corpus, labels):
    labels.write_text("trip,style\nd0-7,normal\n")
    session.record(Answer(next(session.choose()), "normal"))
    assert "row 2" in session.marks().problem
    assert len(pl.read_csv(labels)) == 2
    with pytest.raises(InputError, match='no trip "d0-7"'):
        Session(corpus, labels)


def test_the_users_own_styles(corpus, labels, truth):
    session = Session(corpus, labels, ["Eco", "Sporty"])
    answer(session, {t: "sporty" if s == "aggressive" else "eco" for t, s in truth.items()}, 6)
    assert all(session.progress()["counts"])
    unordered = Session(corpus, labels)
    assert unordered.styles() == ("eco", "sporty")
    assert next(unordered.choose()) >= 0
    labels.write_text("trip,style\nd0-0,eco\n")
    with pytest.raises(UsageError, match="--order"):
        Session(corpus, labels)


@pytest.mark.parametrize("tag", ["=1+1", "a;b", "", "x" * 61, "\x1b[2J", "unknown"])
def test_a_tag_that_would_not_stay_one_piece_of_text_is_refused(session, labels, tag):
    with pytest.raises(UsageError, match="cannot be"):
        session.record(Answer(0, "normal", (tag,)))
    assert not labels.exists()


@pytest.mark.parametrize("name", ["=A1", "007", '#1, "x"', "-5", "Süd"])
def test_any_trip_name_is_found_again(labels, name):
    session = Session(read_corpus(log_of(stop_and_go(1), trip=name), ReadOptions()), labels)
    session.record(Answer(0, "normal"))
    assert 0 not in list(islice(session.choose(), 20))
    assert session.marks().problem is None
    assert "\n=" not in labels.read_text()


@pytest.mark.parametrize(
    ("typed", "held"), [("Aggr. accel.", "aggr. accel"), ("\uff32ain", "rain")]
)
def test_a_tag_reads_back_as_it_was_saved_and_can_be_undone(session, labels, typed, held):
    given = session.record(Answer(0, "normal", (typed,)))
    assert given.tags == tuple(session.tags()) == (held,)
    session.undo(given)
    assert pl.read_csv(labels).is_empty()


def test_a_wide_comma_is_refused_in_a_tag_as_a_comma_is(session):
    with pytest.raises(UsageError, match="cannot be a style or tag"):
        session.record(Answer(0, "normal", ("急刹\uff0c雨",)))


def test_nothing_is_asked_about_the_later_parts_of_a_labelled_log(labels):
    paused = pl.col("time_s") + 1000 * (pl.col("time_s") >= 300)
    logs = pl.concat(log_of(stop_and_go(1), trip=name).with_columns(paused) for name in "ab")
    labels.write_text("trip,style\na,normal\n")
    rows = Session(read_corpus(logs, ReadOptions()), labels).next_rows(99)
    assert {row["trip"] for row in rows} == {"b", "b#2"}
