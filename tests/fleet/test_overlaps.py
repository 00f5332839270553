import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle import analyze
from tests.drives import assert_same_tables, cycle, drive

START = "2026-03-02 08:00:03"


def totals(result):
    return result.drivers["distance_km"].sum(), len(result.events)


@pytest.mark.parametrize("names", [{"vehicle": "V1"}, {"driver": "a"}, {}])
def test_exports_that_share_whole_trips_give_the_tables_of_one(names):
    days = [
        drive(3.4, f"2026-03-0{day} 08:00:00", seed=day, trip=f"t{day}", **names)
        for day in (1, 2, 3)
    ]
    overlapping = analyze([pl.concat([days[0], days[1][:500]]), pl.concat(days[1:])])
    assert_same_tables(overlapping, analyze(pl.concat(days)), ignoring=["source"])
    assert "count once" in overlapping.notes[0]


@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(30, 1500)), min_size=1, max_size=3))
def test_any_cuts_of_a_drive_add_up_to_what_they_cover(cuts):
    log = drive(1.5, START, 1500, vehicle="V1").with_row_index()
    parts = [log[start : start + length] for start, length in cuts]
    covered_km = pl.concat(parts).unique("index")["speed_kmh"].sum() / 3600
    found = analyze([part.drop("index") for part in parts], report=False)
    assert totals(found)[0] == pytest.approx(covered_km, abs=0.025 * len(cuts))


@pytest.mark.parametrize("names", [{"vehicle": "V1"}, {}])
def test_an_event_in_the_overlap_counts_once(names):
    log = drive(3.5, START, 1800, **names)
    assert totals(analyze([log[:1200], log[600:]])) == pytest.approx(totals(analyze(log)), abs=1)


def test_a_second_logger_in_the_vehicle_adds_nothing():
    log = drive(1.5, START, vehicle="V1")
    tracker = log[::5].with_columns((pl.col("speed_kmh") * 0.97).round())
    assert totals(analyze([tracker, log])) == totals(analyze(log))


@pytest.mark.parametrize("names", [{"vehicle": "V1"}, {"driver": "depot"}, {}])
def test_other_driving_at_the_same_time_is_kept(names):
    assert len(analyze([drive(1.5, START, seed=n, **names) for n in range(3)]).trips) == 3


def test_two_unnamed_vehicles_at_one_speed_limit_are_both_kept():
    log = drive(1, START).with_columns(speed_kmh=90.0)
    assert len(analyze([log[:800], log[100:]]).trips.filter(pl.col("duration_s") > 790)) == 2


def test_an_undated_copy_is_listed_and_counts_for_nobody(tmp_path):
    for name in "a/monday.csv", "a/monday - Copy.csv", "b/monday.csv":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cycle("udds").write_csv(tmp_path / name)
    result = analyze(tmp_path)
    assert result.trips["counted_for"].to_list() == [None, "a", "b"]
    assert result.trips["note"][0] == "a copy of a/monday, so not counted again"
    assert result.drivers["distance_km"].n_unique() == 1


@pytest.mark.parametrize(
    "worse",
    [
        lambda log: log[::10],
        lambda log: log[::30],
        lambda log: log.drop("driver"),
        lambda log: pl.concat([log[:300], log[500:]]),
    ],
    ids=["coarse", "very coarse", "no driver", "a gap"],
)
def test_the_better_record_counts_though_it_starts_later(worse):
    log = drive(1.5, START, 901, vehicle="V1", driver="a")
    assert_same_tables(analyze([worse(log), log[3:]]), analyze(log[3:]), ["trip", "source"])


@pytest.mark.parametrize(
    "other",
    [
        lambda log: log.with_columns(vehicle=pl.lit("ab12cde")),
        lambda log: log.drop("vehicle"),
        lambda log: log.with_columns(pl.col("timestamp").dt.epoch("s") - 3600),
    ],
    ids=["spelling", "no vehicle", "UTC"],
)
def test_an_export_that_says_it_otherwise_adds_nothing(other):
    log = drive(1.5, START, vehicle="AB12 CDE", driver="a")
    assert totals(analyze([log, other(log)])) == totals(analyze(log))
