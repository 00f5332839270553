import polars as pl
import pytest
from polars.testing import assert_frame_equal

from drivestyle import analyze, train
from drivestyle.errors import LogError
from tests.drives import cycle, log_of, small_fleet, stop_and_go, with_positions


def test_drivers_are_ranked_from_the_gentlest():
    logs, _ = small_fleet(3)
    parked = log_of([0] * 100, driver="parked", trip="parked")
    drivers = analyze([logs, parked, cycle("udds")]).drivers
    assert drivers.select("driver", "rank", "trips").rows() == [
        ("d0", 1, 2),
        ("d1", 2, 2),
        ("d2", 3, 2),
        ("(not named)", None, 1),
        ("parked", None, 1),
    ]
    assert "standing" in drivers["note"][-1]


def test_a_coarse_trip_does_not_dilute_a_drivers_events():
    fine = log_of(stop_and_go(3.5), driver="a", trip="fine")
    coarse = log_of([90] * 100, step_s=30, driver="a", trip="coarse")
    alone, both = analyze(fine), analyze([fine, coarse])
    assert both.drivers["events_per_100km"][0] == alone.drivers["events_per_100km"][0]
    assert alone.drivers["events_per_100km"][0] == pytest.approx(
        100 * len(alone.events) / alone.trips["distance_km"][0], rel=0.01
    )
    assert both.trips["harsh_braking"][1] is None
    assert "too far apart" in both.trips["events_note"][1]


def test_windows_tile_the_trip_and_make_its_score():
    result = analyze(cycle("udds"))
    windows = result.windows
    assert windows["start_s"].to_list() == list(range(0, 1368, 6))
    assert windows["score"].mean() == pytest.approx(result.trips["score"][0], abs=1)
    standing = windows.filter(pl.col("speed_kmh") <= 5)
    assert standing.select("style", "score", "note").unique().rows() == [
        ("unknown", None, "standing")
    ]


def test_files_and_frames_agree(tmp_path):
    logs, _ = small_fleet(3)
    for (trip,), log in logs.group_by("trip"):
        log.write_csv(tmp_path / f"{trip}.csv")
    expected = analyze(logs).trips.drop("source")
    for result in analyze(tmp_path), analyze(logs.to_pandas()):
        assert_frame_equal(result.trips.drop("source"), expected)


def test_an_unreadable_log_is_a_warning_unless_it_is_all(tmp_path):
    (tmp_path / "bad.csv").write_text("time_s,speed\n1,2\n2,3\n")
    with pytest.warns(UserWarning, match="bad.csv: .*states no unit"):
        assert len(analyze([tmp_path, cycle("udds")]).trips) == 1
    with pytest.raises(LogError, match=r"bad\.csv"):
        analyze(tmp_path)


def test_a_driver_is_not_ranked_on_a_sliver_of_their_driving():
    coarse = log_of([120] * 500, step_s=120, driver="a", trip="coarse")
    (driver,) = analyze([coarse, log_of([20] * 80, driver="A ", trip="crawl")]).drivers.to_dicts()
    assert (driver["rank"], driver["style"], driver["trips"]) == (None, "unknown", 2)
    assert "too coarsely sampled" in driver["note"]


def test_a_better_logger_does_not_raise_the_event_rate():
    plain = log_of(stop_and_go(3.5), driver="plain", trip="plain")
    gps = with_positions(log_of(stop_and_go(3.5), driver="gps", trip="gps"), radius_m=50)
    drivers = analyze([plain, gps]).drivers
    assert drivers["harsh_cornering_per_100km"].max() > 0
    assert drivers["events_per_100km"].n_unique() == 1


def test_several_processes_give_what_one_gives(tmp_path, monkeypatch):
    logs, labels = small_fleet(3)
    model = train(logs, labels)
    for (trip,), log in logs.group_by("trip"):
        log.write_csv(tmp_path / f"{trip}.csv")
    (tmp_path / "empty.csv").touch()
    labels.write_csv(tmp_path / "labels.csv")
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match="empty.csv"):
        alone = analyze(".", model=model, jobs=2)
    monkeypatch.setattr("drivestyle.workers.run.WEIGHT_FOR_PROCESSES", 0)
    with pytest.warns(UserWarning, match="empty.csv"):
        processes = analyze(".", model=model, jobs=2)
    assert_frame_equal(processes.trips, alone.trips)
    assert_frame_equal(processes.windows, alone.windows)
    assert (processes.failed, processes.skipped) == (alone.failed, alone.skipped)
