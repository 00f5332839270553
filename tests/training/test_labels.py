import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from drivestyle import train
from drivestyle.errors import InputError
from drivestyle.logs import ReadOptions
from drivestyle.training.corpus import read_corpus
from drivestyle.training.labels.match import Labels
from drivestyle.training.targets import feature_table, place_labels
from tests.drives import HABITS_MPS2, log_of, small_fleet, stop_and_go

CLEAN = "trip,start_s,end_s,style\nd0-0,30,90,cautious\nd2-1,,,aggressive\n"


@pytest.fixture
def placed(corpus, tmp_path):
    def place(text, encoding="utf-8", **options):
        (tmp_path / "labels.csv").write_bytes(text.encode(encoding))
        return place_labels(corpus, tmp_path / "labels.csv", **options)

    return place


def test_windows_spans_trips_and_drivers_get_their_windows(placed, corpus):
    examples, unused = placed(
        "driver,trip,start_s,end_s,style\n,d0-0,30,48,cautious\n,d0-1,20,21,cautious\n"
        ",d1-0,,,normal\nd2,,,,aggressive\n,d3-0,,,\n"
    )
    table = feature_table(corpus, examples).drop_nulls("style")
    assert table.filter(label_row=2)["start_s"].to_list() == [30, 36, 42]
    assert table.filter(label_row=3)["start_s"].to_list() == [18]
    assert len(table.filter(style="normal")) == len(corpus.windows.filter(trip="d1-0"))
    assert table.filter(label_row=5)["trip"].unique().sort().to_list() == ["d2-0", "d2-1"]
    assert examples.rows_per_style().tolist() == [2, 1, 1]
    assert np.bincount(examples.row + 1, examples.weights())[3:] == pytest.approx(1)
    assert unused == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Trip;Start_s;End_s;Style\r\nD0-0;30,0;90,0; Cautious \r\n;;;\r\nd2-1;;;AGGRESSIVE\r\n",
            "cp1252",
        ),
        (
            "My labels\n\nstyle\ttrip\tstart\tend\ncautious\td0-0.csv\t0:30\t1:30\n"
            "aggressive\td2-1\t\t\n",
            "utf-16",
        ),
        (
            "trip,Start (s),End (s),style,note\nd0-0,30 s,00:01:30,cautious,é\n"
            "d2-1,0,,aggressive,\nd1-1,,,unknown,\n",
            "utf-8-sig",
        ),
    ],
)
def test_a_file_as_people_type_it_equals_the_clean_one(placed, text, encoding):
    assert (placed(text, encoding)[0].style == placed(CLEAN)[0].style).all()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("d9-0,,,normal", 'row 4: the logs have no trip "d9-0"'),
        ("d1-0,280,400,normal", "row 4: 280 to 400 s lies outside"),
        ("d1-0,50,20,normal", "row 4: it ends at 20 s"),
        ("d1-0,soon,20,normal", 'row 4: start_s "soon" is not a time'),
        ("d0-0,80,120,normal", "row 4: .* where row 2 calls it cautious"),
        ("d2-1,80,120,normal", "row 4: .* where row 3 calls it aggressive"),
        ("d1-0,,,agressive", 'row 4: style "agressive" looks like a slip for "aggressive"'),
        ("d1-0,1.100,1.250,normal", "row 4: .* could be thousands"),
        (",,,normal", "row 4: it names no trip or driver"),
    ],
)
def test_a_wrong_row_is_named(placed, row, message):
    with pytest.raises(InputError, match=message):
        placed(CLEAN + row)


def test_spans_may_touch_and_agreeing_ones_may_overlap(placed):
    examples, _ = placed(CLEAN + "d0-0,90,120,normal\nd0-0,20,40,cautious\n")
    assert examples.rows_per_style().tolist() == [2, 1, 1]


@pytest.mark.parametrize(
    "times", ["start_min,end_min", "start,duration", "t0,t1", "windowStart,windowEnd", "time,note"]
)
def test_a_time_column_under_another_name_is_not_ignored(placed, times):
    with pytest.raises(InputError, match="looks like a time"):
        placed(f"trip,{times},style\nd0-0,1,2,normal\nd1-0,1,2,cautious\n")


def test_a_stray_word_is_no_style(placed, fleet):
    text = fleet[1].head(12).write_csv() + "d8,d8-0,"
    with pytest.raises(InputError, match='row 14: "not sure" stands alone'):
        placed(text + "not sure")
    assert len(placed(text + "not sure", order=[*HABITS_MPS2, "not sure"])[0].styles) == 4


def test_a_label_on_a_split_log_covers_its_parts():
    log = log_of(stop_and_go(1, 300), trip="a")
    parts = [log.with_columns(pl.col("time_s") + 1000 * part) for part in range(3)]
    corpus = read_corpus(pl.concat(parts), ReadOptions())
    labels = pl.DataFrame({"trip": ["a", "a#3"], "style": ["normal", "cautious"]})
    table = feature_table(corpus, place_labels(corpus, labels)[0])
    assert dict(table.select("trip", "style").rows()) == {
        "a": "normal",
        "a#2": "normal",
        "a#3": "cautious",
    }


def test_one_style_is_too_few(placed):
    with pytest.raises(InputError, match="two styles or more, and has only normal"):
        placed("trip,style\nd0-0,normal\nd1-0,normal\n")


def test_other_names_take_their_order_from_the_user(placed):
    text = "trip,style\nd0-0,eco\nd2-0,brisk\n"
    assert not placed(text)[0].ordered
    examples, _ = placed(text, order=["Eco", "Brisk"])
    assert (examples.styles, examples.ordered) == (("eco", "brisk"), True)


@pytest.mark.parametrize("typed", ["D01", "d_01", "d-01", "D 01", "'d01"])
@pytest.mark.parametrize("trip", [None, "a"])
def test_a_driver_may_be_spelt_as_in_a_roster(typed, trip):
    drivers = {"a": "d_01", "b": "D01", "c": "d-02", "d": "1-11", "e": "11-1"}
    logs = [log_of(stop_and_go(1, 120), trip=name, driver=drivers[name]) for name in drivers]
    corpus = read_corpus(pl.concat(logs), ReadOptions())
    labels = {"trip": [trip, None], "driver": [typed, "1-11"], "style": ["normal", "cautious"]}
    examples, _ = place_labels(corpus, pl.DataFrame(labels))
    assert np.unique(examples.trip[examples.labelled]).tolist() == ([0, 3] if trip else [0, 1, 3])
    assert np.unique(examples.driver).size == 4
    wrong = pl.DataFrame(labels | {"trip": ["c", None]})
    with pytest.raises(InputError, match='trip "c" was driven by d-02'):
        place_labels(corpus, wrong)


@pytest.mark.parametrize("end", ["120,5", "120.5", "2:00,5", "120,5 s"])
def test_a_time_may_have_either_decimal_mark(corpus, end):
    labels = pl.DataFrame({"trip": "d0-0", "start_s": "0", "end_s": end, "style": "normal"})
    assert Labels.read(corpus, labels).spans[0].end_s == 120.5


def test_a_lone_comma_before_three_digits_is_not_guessed(placed):
    with pytest.raises(InputError, match='row 4: end_s "1,250" could be thousands'):
        placed(CLEAN + 'd1-0,0,"1,250",normal')


def test_behaviours_may_be_lists_in_a_pandas_frame(corpus):
    labels = pd.DataFrame({"trip": ["d0-0", "d1-0"], "behaviours": [["late", "weaving"], []]})
    assert [span.label.tags for span in Labels.read(corpus, labels).spans] == [{"late", "weaving"}]


def test_frames_are_labels_too(corpus, fleet):
    expected = place_labels(corpus, fleet[1])[0].style
    assert (place_labels(corpus, fleet[1].to_pandas())[0].style == expected).all()
    by_driver = fleet[1].drop("trip").unique().with_columns(pl.col("driver").str.to_uppercase())
    assert (place_labels(corpus, by_driver)[0].style == expected).all()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('d012-,.:;e "\nnormal', max_size=8), min_size=4, max_size=4))
def test_any_extra_row_is_used_or_refused_in_our_own_words(placed, cells):
    try:
        examples, _ = placed(CLEAN + ",".join(cells))
    except InputError as error:
        assert "labels.csv" in str(error)  # noqa: PT017 - either outcome is allowed
    else:
        assert {"cautious", "aggressive"} <= set(examples.styles)


@pytest.mark.parametrize("key", ["driver", "trip"])
def test_columns_that_are_only_remarks_change_nothing(key):
    logs, labels = small_fleet(6)
    plain = labels.select(key, "style").unique(maintain_order=True)
    remark = {"condition": pl.lit("rain")} if key == "driver" else {"subject": pl.lit("commute")}
    assert train(logs, plain.with_columns(**remark)).training == train(logs, plain).training
