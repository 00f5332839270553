"""The watcher against the batch steps, and on the clocks and fleets that real streams have."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from drivestyle import Watcher, analyze, load_model
from drivestyle.errors import LogError, UsageError
from drivestyle.simulate import simulate_study
from tests.drives import cycle, log_of, stop_and_go, with_positions
from tests.live.streams import MODEL, events_of, fed, gist, lively, read, resampled


def simulated():
    logs = simulate_study(drivers=3, runs=1).logs
    return logs.filter(pl.col("trip") == logs["trip"][-1]).drop("trip", "driver").head(1900)


@pytest.mark.parametrize("model", [None, MODEL], ids=["built-in", "model"])
@pytest.mark.parametrize(
    "make",
    [lambda: cycle("us06"), lambda: with_positions(lively(400), 300), simulated],
    ids=["1 Hz", "positions", "simulator"],
)
def test_a_window_gets_what_analyze_says_of_the_trailing_rows(make, model):
    log, model = make(), model and load_model(model)
    clock = pl.col(log.columns[0] if "time_s" not in log.columns else "time_s")
    verdicts = fed(log, model=model, context_s=150)
    assert [v.start_s for v in verdicts] == list(range(0, 6 * len(verdicts), 6))
    compared = [v for v in verdicts if v.style != "unknown"][::5]
    assert len(compared) >= 3
    for verdict in compared:
        trailing = log.filter(clock.is_between(verdict.end_s - 150 - 1e-6, verdict.end_s + 1e-6))
        last = analyze(trailing, model=model, report=False).windows.row(-1, named=True)
        assert verdict.style == last["style"]
        assert verdict.score == pytest.approx(last["score"], abs=0.051)


@pytest.mark.parametrize("model", [None, MODEL], ids=["built-in", "model"])
def test_the_score_so_far_is_what_analyze_gives_the_trip_up_to_there(model):
    log = with_positions(cycle("us06")[:400], 300)
    verdicts = fed(log, model=model)
    assert verdicts[3].trip_score is None
    for verdict in verdicts[14::17]:
        so_far = analyze(log.filter(pl.col("time_s") <= verdict.end_s), model=model, report=False)
        assert verdict.trip_score == pytest.approx(so_far.trips["score"][0], abs=0.051)


def test_the_score_so_far_keeps_driving_that_has_left_the_buffer():
    brisk, calm = (stop_and_go(mps2, 400, top_kmh=80) for mps2 in (3.0, 0.6))
    log = log_of(np.concatenate([brisk, np.linspace(brisk[-1], 0, 40), calm, np.zeros(200)]))
    verdicts = fed(log, context_s=180)
    expected = analyze(log, report=False).trips["score"][0]
    assert verdicts[-1].trip_score == pytest.approx(expected, abs=1)
    assert (verdicts[-1].score, verdicts[125].score < expected - 20) == (None, True)
    after_a_pause = fed(pl.concat([log[:400], log[:30].with_columns(pl.col("time_s") + 900)]))
    assert (after_a_pause[-1].trip, after_a_pause[-1].trip_score) == ("live#2", None)


@pytest.mark.parametrize("step_s", [0.1, 1])
def test_a_window_is_answered_by_the_sample_that_ends_it(step_s):
    watcher = Watcher()
    for row in resampled(lively(90), step_s).iter_rows(named=True):
        time = round(row["time_s"], 3)
        assert [v.end_s for v in watcher.feed(row)] == [time] * (time > 0 and time % 6 == 0)


@pytest.mark.parametrize("step_s", [0.1, 1])
def test_each_event_of_analyze_comes_once_and_soon(step_s):
    log = resampled(lively(420), step_s)
    verdicts = fed(log, close=True, context_s=120)
    batch = analyze(log, report=False).events.sort("start_s")
    assert len(batch) > 15
    found = sorted(events_of(verdicts), key=lambda event: event.start_s)
    assert [e[:2] for e in found] == batch.select("kind", "start_s").rows()
    assert [e.peak for e in found] == pytest.approx(batch["peak"].to_list(), abs=0.02)
    # Those of the first half minute of driving wait until noise could have shown.
    assert all(v.end_s <= max(e.end_s + 12, 42) for v in verdicts for e in v.events)


def jittery(start_s, end_s):
    speed = 75 + 8 * np.sin(np.arange(400) / 20)
    speed[start_s:end_s] += np.random.default_rng(start_s).normal(0, 5, end_s - start_s)
    return speed


@pytest.mark.parametrize("start_s", [0, 40, 100])
def test_noise_makes_no_event_however_late_it_sets_in(start_s):
    log = log_of(jittery(start_s, 400))
    assert "too noisy" in analyze(log, report=False).trips["events_note"][0]
    assert not events_of(fed(log, close=True))


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_sets_in_before_a_stop_makes_no_event(seed):
    speed = np.interp(np.arange(400), [0, 20, 100, 115, 185, 200, 400], [0, 45, 50, 0, 0, 40, 55])
    speed[85:] += np.random.default_rng(seed).normal(0, 6, 315) * (speed[85:] > 2)
    log = log_of(speed.clip(0).round(1))
    assert "too noisy" in analyze(log, report=False).trips["events_note"][0]
    assert not events_of(fed(log, close=True))


def test_an_event_beside_passing_noise_is_late_and_not_lost():
    speed = jittery(100, 125)
    speed[130:] -= np.minimum(np.arange(270) * 14, 50)
    log = log_of(speed)
    batch = analyze(log, report=False).events.select("kind", "start_s").rows()
    assert any(kind == "harsh_braking" and 128 < start_s < 132 for kind, start_s in batch)
    assert sorted(event[:2] for event in events_of(fed(log))) == sorted(batch)


def test_a_real_drive_that_turns_noisy_has_no_event(data):
    assert not events_of(fed(pl.read_csv(data / "misread/scores/watch_noisy.csv"), close=True))


def test_speeding_is_told_while_it_lasts_and_only_once():
    log = log_of(np.append(np.linspace(50, 130, 60), np.full(400, 130)))
    (event,) = events_of(fed(log, close=True, context_s=120, thresholds={"speed_limit": 100}))
    assert (event.kind, event.ongoing) == ("speeding", True)
    assert event.end_s < 70


@pytest.mark.parametrize("start", range(100, 106))
def test_a_dropout_is_no_event_wherever_the_window_ends(start):
    speed = 30 + np.sin(np.arange(140) / 5)
    speed[start : start + 4] = 0
    assert not events_of(fed(log_of(speed), close=True))


def test_a_held_speed_makes_no_event_before_the_hold_can_be_seen():
    held = np.repeat([0, 3, 7, 16, 36, 47, 57, 59, 54, 45, 30, 12, 20, 33, 41, 48, 50], 9)
    assert analyze(log_of(held), report=False).events.is_empty()
    assert not events_of(fed(log_of(held), close=True))


def test_the_row_after_a_last_gap_counts():
    log = pl.concat([lively(100), lively(130)[-1:]])
    assert len(fed(log, close=True)) == len(analyze(log, report=False).windows)


@pytest.mark.parametrize(("step_s", "kept_s"), [(0.02, 180), (0.025, 240)])
def test_a_dense_log_is_judged_by_fewer_minutes(step_s, kept_s):
    log = resampled(lively(312), step_s)
    trailing = log.filter(pl.col("time_s") > 312 - kept_s - 1e-6)
    last = analyze(trailing, model=MODEL, report=False).windows["score"][-1]
    assert fed(log, model=MODEL)[-1].score == pytest.approx(last, abs=0.051)


def test_a_coarse_clock_with_no_unit_is_settled_by_the_driving():
    log = resampled(cycle("udds")[:300], 5)
    assert gist(fed(log.rename({"time_s": "time"}))) == gist(fed(log))


def test_a_type_of_vehicle_has_its_thresholds():
    log = log_of(stop_and_go(2.6, 150))
    assert not events_of(fed(log))
    assert events_of(fed(log, vehicle_type="truck"))


@pytest.mark.parametrize("step_s", [5, 10, 30])
def test_a_coarse_tracker_gets_every_window_and_what_analyze_would_say(step_s):
    log = resampled(cycle("udds")[:720], step_s)
    verdicts = fed(log)
    assert [v.start_s for v in verdicts] == list(range(0, int(log["time_s"][-1]) // 6 * 6, 6))
    assert all(v.note or v.score is not None for v in verdicts)
    for verdict in verdicts[29:100:10]:
        batch = analyze(log.filter(pl.col("time_s") <= verdict.end_s), report=False)
        if batch.trips["style"][0] != "unknown":
            assert verdict.score == pytest.approx(batch.windows["score"][-1], abs=0.051)


def test_a_long_pause_starts_a_trip_and_a_short_one_is_a_gap():
    def paused(seconds):
        return lively(240).with_columns(pl.col("time_s") + seconds * (pl.col("time_s") > 120))

    verdicts = fed(paused(301))
    assert {v.trip for v in verdicts} == {"live", "live#2"}
    assert gist(v for v in verdicts if v.trip == "live#2") == gist(fed(lively(240)[121:]))
    verdicts = fed(paused(60))
    assert [v.start_s for v in verdicts] == list(range(0, 300, 6))
    assert {v.note[:3] for v in verdicts[21:29]} == {"gap"}
    assert verdicts[-1].style == "aggressive"


def test_interleaved_vehicles_get_what_each_would_alone():
    logs = {f"van {n}": lively(150, seed=n) for n in range(4)}
    mixed = pl.concat(log.with_columns(vehicle=pl.lit(name)) for name, log in logs.items())
    verdicts = fed(mixed.sort("time_s", maintain_order=True))
    for name, log in logs.items():
        assert gist(v for v in verdicts if v.vehicle == name) == gist(fed(log))


@pytest.mark.parametrize(
    "column", [pl.int_range(pl.len()).alias("id"), (pl.col("time_s") // 9 / 10).alias("trip")]
)
def test_row_numbers_and_trip_meters_name_nothing(column):
    assert gist(fed(lively().with_columns(column))) == gist(fed(lively()))


@pytest.mark.parametrize(
    ("start", "spelling"),
    [
        ("2024-02-01 23:58:30", "%H:%M:%S"),
        ("2024-02-01 23:58:30", "%d/%m/%Y %H:%M:%S"),
        ("2024-02-01 23:58:30", "%m/%d/%Y %I:%M:%S %p"),
        ("2024-12-31 23:58:30", "%Y-%m-%dT%H:%M:%S.%fZ"),
        ("2024-02-01 23:58:30", "%Y%m%d%H%M%S"),
        ("2024-02-01 12:58:30", "%I:%M:%S"),
        ("2024-02-01 14:58:10", "%H%M%S"),
        ("2024-02-01 14:58:10", "%M:%S.0"),
        ("2024-02-01 14:58:10", None),
    ],
)
def test_clocks_run_on_through_midnight_and_the_hour(start, spelling):
    def stamp(seconds):
        moment = datetime.fromisoformat(start) + timedelta(seconds=seconds)
        return moment.strftime(spelling) if spelling else moment

    rows = [{"time": stamp(time), "speed_kmh": speed} for time, speed in lively().rows()]
    assert gist(fed(rows)) == gist(fed(lively()))


@pytest.mark.parametrize(("scale", "zero"), [(1, 1.7e9), (1000, 1.7e12), (1000, 0), (1, 5000)])
def test_a_clock_with_no_unit(scale, zero):
    log = lively().select(time=pl.col("time_s") * scale + zero, speed_kmh="speed_kmh")
    assert gist(fed(log)) == gist(fed(lively()))


@pytest.mark.parametrize("at", [0, 1, 100])
@pytest.mark.parametrize("wrong", [-50, 0, 250, 9e5])
def test_one_wrong_time_changes_nothing(wrong, at):
    rows = lively().with_columns(pl.col("time_s") + 1000).to_dicts()
    rows.insert(at, {"time_s": 1000 + wrong + at if wrong else 0, "speed_kmh": 0})
    verdicts = fed(rows)
    if (at, wrong) != (0, -50):  # That is a trip that begins with a gap.
        assert gist(verdicts) == gist(fed(lively()))
    assert {v.trip for v in verdicts} == {"live"}


def test_a_block_sent_twice_changes_nothing():
    log = lively()
    assert gist(fed(pl.concat([log[:130], log[90:]]))) == gist(fed(log))


def test_a_clock_that_starts_again_is_joined_on_with_no_event_at_the_seam():
    waves = np.sin(np.arange(121) / 5)
    verdicts = fed(pl.concat([log_of(60 + waves), log_of(30 + waves)]), close=True)
    assert [v.start_s for v in verdicts] == list(range(0, 240, 6))
    assert not events_of(verdicts)


def test_whole_seconds_at_ten_hertz():
    log = resampled(lively(), 0.1)
    verdicts = fed(log.with_columns((pl.col("time_s") + 1e-6).floor())[4:])
    assert [v.start_s for v in verdicts] == list(range(0, 198, 6))
    assert verdicts[-1].score == pytest.approx(fed(log)[-1].score, abs=2)


def test_a_speed_from_positions_alone_has_no_false_gaps():
    verdicts = fed(with_positions(lively()).drop("speed_kmh"))
    assert len(verdicts) >= 32
    assert not [v for v in verdicts[1:] if (v.note or "").startswith("gap")]


def test_a_unit_that_positions_settled_outlasts_them():
    log = with_positions(lively(500))
    lost = pl.when(pl.col("time_s") < 150).then(pl.col("latitude", "longitude"))
    bare = log.with_columns(lost, speed=pl.col("speed_kmh") / 1.609344).drop("speed_kmh")
    found, stated = fed(bare, context_s=120), fed(log, context_s=120)
    assert [v.speed_kmh for v in found[20:]] == pytest.approx(
        [v.speed_kmh for v in stated[20:]], abs=0.11
    )
    assert all(
        v.speed_kmh is None or v.speed_kmh == pytest.approx(w.speed_kmh, abs=0.11)
        for v, w in zip(found, stated, strict=True)
    )


def test_a_speed_with_no_unit_is_never_guessed():
    log = lively().rename({"speed_kmh": "speed"})
    verdicts = fed(log)
    assert {(v.style, v.speed_kmh) for v in verdicts} == {("unknown", None)}
    assert "--unit speed" in verdicts[-1].note
    assert gist(fed(log, units={"speed": "km/h"})) == gist(fed(lively()))


def test_a_signal_that_comes_late_is_used():
    rows = lively(120).to_dicts()
    rows[30:] = [row | {"speed_limit_kmh": 30} for row in rows[30:]]
    assert "speeding" in {event.kind for event in events_of(fed(rows))}


def test_a_simulators_reset_starts_a_trip():
    log = lively(260).with_columns(reset=(pl.col("time_s") == 130).cast(int))
    assert gist(v for v in fed(log) if v.trip == "live#2") == gist(fed(lively(260)[130:]))


def test_any_cell_leaves_strict_json():
    rows = lively().to_dicts()
    odd = [np.nan, np.inf, None, "n/a", [1], {"a": 1}, 10**400, b"7", np.float32(3), True, 1e300]
    for at, cell in enumerate(odd):
        rows[2 + 9 * at]["speed_kmh"] = rows[6 + 9 * at]["time_s"] = cell
    verdicts = fed(rows, close=True, model=MODEL)
    assert len(verdicts) >= 33
    assert all(json.loads(v.as_json(), parse_constant=pytest.fail) for v in verdicts)


def test_mistakes_are_named():
    with pytest.raises(LogError, match="--column speed"):
        fed(lively().rename({"speed_kmh": "ch3"}), close=True)
    with pytest.raises(UsageError, match="mapping"):
        Watcher().feed(50)
    with pytest.raises(UsageError, match="context"):
        Watcher(context_s=5)


def test_old_rows_and_finished_trips_are_let_go():
    watcher, held = Watcher(context_s=120), []
    for trip in range(30):
        for step in range(10):
            watcher.feed(trip=f"t{trip}", time_s=60 * step, speed_kmh=50 + step)
        held.append(len(watcher._tracks))
    assert max(held) < 10
    assert all(len(track._buffer) < 6 for track, _ in watcher._tracks.values())


@pytest.mark.parametrize(("kind", "expected"), [("car", []), ("HGV", ["harsh_braking"])])
def test_a_logged_type_sets_the_thresholds(kind, expected):
    watcher, verdicts = Watcher(), []
    for second in range(150):
        speed = max(80 - 3.6 * 2.6 * max(second - 90, 0), 20)
        verdicts += watcher.feed(time_s=second, speed_kmh=speed, vehicle_type=kind)
    assert [event.kind for v in verdicts + watcher.close() for event in v.events] == expected


def test_a_window_with_no_score_is_given_its_own_cause():
    drive, rng = stop_and_go(1.5, 300), np.random.default_rng(0)
    for stretch, note in (
        (7 + np.sin(np.arange(150) / 5), "walking pace"),
        (np.tile([0, 6], 30) + rng.normal(drive[-1] + 10, 1, 60), "too noisy"),
    ):
        log = log_of(np.concatenate([drive, np.linspace(drive[-1], stretch[0], 30), stretch]))
        verdicts = fed(log)
        assert (verdicts[-1].style, note in verdicts[-1].note) == ("unknown", True)
        assert read(log.write_csv(), close=False) == verdicts
