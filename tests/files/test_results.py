"""No command loses a file that is in the way of its results."""

import json
import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivestyle import analyze, load_model, train
from drivestyle.errors import DrivestyleError, UsageError
from drivestyle.files import Place, publishing, staged
from tests.drives import drive, small_fleet

RECORD = ".record.json"


@pytest.fixture(params=["disk", "memory"])
def out(request, tmp_path):
    return Place(tmp_path / "out" if request.param == "disk" else f"memory://{uuid4().hex}")


def table(value):
    return f"a,b,c\n{value},0,0\n"


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def save(out, files):
    with staged(out) as folder:
        fill(folder, files)


def publish(out, files, record=RECORD):
    told = []
    with publishing(out, record, tell=told.append) as folder:
        fill(folder, files)
    return told


def contents(out):
    names = (name for name in Place(out).files_below() if not Path(name).name.startswith("."))
    return {name: (Place(out) / name).read_bytes().decode("latin-1") for name in names}


def test_a_rerun_replaces_its_own_files_and_removes_those_it_no_longer_writes(out):
    publish(out, {"t.csv": table(1), "old.csv": table(2), "pages/ann.html": "a"})
    save(out, {"pages/mine.html": "mine"})
    assert publish(out, {"t.csv": table(3)}) == []
    assert contents(out) == {"t.csv": table(3), "pages/mine.html": "mine"}


@pytest.mark.parametrize("record", ["whole", "missing", "damaged"])
def test_an_edited_result_is_kept(out, record):
    publish(out, {"t.csv": table(1), "same.csv": table(1)})
    save(out, {"t.csv": table("edited")} | ({RECORD: "{"} if record == "damaged" else {}))
    if record == "missing":
        (out / RECORD).remove()
    told = publish(out, {"t.csv": table(2), "same.csv": table(1)})
    found = contents(out)
    assert (found.pop("t.csv"), found.pop("same.csv")) == (table(2), table(1))
    ((name, text),) = found.items()
    assert (text, name in told[-1]) == (table("edited"), True)
    assert publish(out, {"t.csv": table(3), "same.csv": table(3)}) == []


def test_a_kept_copy_that_was_edited_further_is_kept_too(out):
    for value in 1, 2:
        publish(out, {"t.csv": table(0)})
        save(out, {"t.csv": table("edited")})
        publish(out, {"t.csv": table(0)})
        (copy,) = (name for name, text in contents(out).items() if text == table("edited"))
        save(out, {copy: table(value)})
    assert sorted(contents(out).values()) == [table(0), table(1), table(2)]


@pytest.mark.parametrize("mine", ["a,x,y\n1,2,3\n", "one line", ""])
def test_a_users_file_stays_and_the_results_go_beside_it(out, mine):
    save(out, {"t.csv": mine})
    for value in 1, 2:
        with pytest.raises(UsageError, match=r"t\.csv is not an earlier result.*/new-results\."):
            publish(out, {"t.csv": table(value), "u.csv": "u"})
    assert contents(out) == {"t.csv": mine, "new-results/t.csv": table(2), "new-results/u.csv": "u"}


def test_folders_and_files_in_each_others_way(tmp_path):
    fill(tmp_path, mine := {"t.csv/x": "x", "pages": "y", "new-results": "z"})
    with pytest.raises(UsageError, match="new-results-2"):
        publish(tmp_path, new := {"t.csv": table(1), "pages/ann.html": "a"})
    assert contents(tmp_path) == mine | {f"new-results-2/{name}": new[name] for name in new}


def test_one_command_leaves_the_results_of_another(out):
    publish(out, {"t.csv": table(1)})
    publish(out, {"u.csv": table(2)}, ".other.json")
    publish(out, {"t.csv": table(3)})
    assert contents(out) == {"t.csv": table(3), "u.csv": table(2)}


def test_a_record_speaks_only_of_its_own_folder(tmp_path):
    fill(tmp_path, {"mine.csv": table(1)})
    listed = dict.fromkeys(["../mine.csv", f"{tmp_path}/mine.csv"], Place(tmp_path / "mine.csv"))
    save(tmp_path / "out", {RECORD: json.dumps(listed, default=Place.digest)})
    publish(tmp_path / "out", {"t.csv": table(2)})
    assert (tmp_path / "mine.csv").exists()


@pytest.mark.parametrize("failing", range(5))
def test_a_rerun_clears_up_after_a_run_that_stopped_at_any_move(tmp_path, monkeypatch, failing):
    publish(tmp_path, {"t.csv": table(1), "pages/ann.html": "a"})
    calls, replace = count(), Path.replace

    def flaky(source, target):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(DrivestyleError, match="No space left"):
        publish(tmp_path, {"t.csv": table(2), "u.csv": table(2), "pages/bo.html": "b"})
    assert publish(tmp_path, {"t.csv": table(3)}) == []
    assert contents(tmp_path) == {"t.csv": table(3)}


NAMES = st.sets(st.sampled_from(["t.csv", "u.csv", "pages/v.csv"]), min_size=1)


@given(st.lists(st.tuples(st.sampled_from(["run", "run", "edit", "own", "forget"]), NAMES)))
def test_no_run_loses_what_a_user_wrote_or_its_own_results(steps):
    with TemporaryDirectory() as folder:
        for number, (step, names) in enumerate(steps):
            if step == "run":
                users = {text for text in contents(folder).values() if "user" in text}
                new = {name: table(f"{number} {name}") for name in names}
                try:
                    publish(folder, new)
                except UsageError:
                    assert set(new.values()) <= set(contents(folder).values())
                else:
                    assert new.items() <= contents(folder).items()
                assert users <= set(contents(folder).values())
            elif step == "forget":
                Path(folder, RECORD).unlink(missing_ok=True)
            else:
                text = table if step == "edit" else str
                fill(Path(folder), {name: text(f"user {number} {name}") for name in names})


LOG = drive(1.5, "2026-03-02 08:00:00", 400, driver="ann")


@pytest.mark.parametrize(
    ("name", "mine"),
    [
        ("ranking.csv", "driver,rank,trips,distance_km,style,score,note\nann,1,2,3,calm,4,good\n"),
        ("events.csv", "trip,kind,start_s,end_s\na,pothole,1,2\n"),
        ("weeks.csv", "driver,week,trips,distance_km,score,bonus\nann,1,2,3,4,5\n"),
        ("trips.csv", "trip,driver,vehicle,start_time,distance_km,note\n1,ann,v,8:00,3,x\n"),
        ("report.html", "<h1>My report</h1>"),
    ],
)
def test_analyze_refuses_at_once_to_replace_a_users_file(tmp_path, name, mine):
    fill(tmp_path, {name: mine})
    with pytest.raises(UsageError, match=f"{name} is not an earlier result, so nothing"):
        analyze(LOG, tmp_path)
    assert contents(tmp_path) == {name: mine}


def test_analyze_keeps_edits_in_a_copy_that_lacks_the_hidden_files(tmp_path):
    first, copy = tmp_path / "first", tmp_path / "copy"
    analyze(LOG, first)
    shutil.copytree(first, copy, ignore=shutil.ignore_patterns(".*"))
    pl.read_csv(copy / "trips.csv").with_columns(label=pl.lit("calm")).write_csv(copy / "trips.csv")
    pl.read_parquet(copy / "windows.parquet").head(3).write_parquet(copy / "windows.parquet")
    for page in copy.rglob("*.html"):
        page.write_bytes(page.read_bytes() + b"<p>Talk to her.</p>")
    before = contents(copy)
    analyze(LOG, copy)
    assert contents(first).items() <= contents(copy).items()
    assert set(before.values()) <= set(contents(copy).values())
    assert len(contents(copy)) == len(before) + 4


HEADERS_OF_0_2_0 = {
    "trips.csv": "trip,driver,vehicle,source,start_time,duration_s,distance_km,max_speed_kmh,style,"
    "score,score_low,score_high,note,scored_share,harsh_braking,harsh_acceleration,harsh_cornering,"
    "speeding,events_note,why,advice,acceleration_points,braking_points,unsteadiness_points,"
    "pedal_points,speed_points,bends_points,urban_va95,urban_rpa,urban_dynamics,rural_va95,"
    "rural_rpa,rural_dynamics,motorway_va95,motorway_rpa,motorway_dynamics,vehicle_type,"
    "counted_for,scored_km,logged_step_s,week",
    "drivers.csv": "driver,rank,trips,distance_km,scored_share,events_per_100km,style,score,"
    "score_low,score_high,note,trip_styles,harsh_braking_per_100km,harsh_acceleration_per_100km,"
    "harsh_cornering_per_100km,speeding_per_100km,why,advice,acceleration_points,braking_points,"
    "unsteadiness_points,pedal_points,speed_points,bends_points,vehicle_type,kind,peers,rank_low,"
    "rank_high,scored_km,logged_step_s",
    "weeks.csv": "driver,vehicle_type,week,trips,distance_km,scored_km,events_per_100km,score,"
    "score_low,score_high",
    "events.csv": "trip,kind,start_s,end_s,peak,origin",
}


def test_analyze_runs_into_a_folder_of_an_earlier_release_and_keeps_its_tables(tmp_path):
    old = {name: f"{header}\n" for name, header in HEADERS_OF_0_2_0.items()}
    fill(tmp_path, old)
    analyze(LOG, tmp_path, report=False)
    assert pl.read_csv(tmp_path / "trips.csv")["driver"].to_list() == ["ann"]
    assert {path.read_text() for path in tmp_path.glob("*.edited-*")} == set(old.values())


def test_pages_of_drivers_who_left_go_when_nobody_is_named(tmp_path):
    analyze(LOG, tmp_path)
    assert list(tmp_path.glob("drivers/*.html"))
    analyze(LOG.drop("driver"), tmp_path)
    assert not (tmp_path / "drivers").exists()


def test_a_model_replaces_only_an_unedited_model(tmp_path, caplog):
    path = tmp_path / "model.json"
    model = train(*small_fleet(3), path)
    model.save(path)
    assert list(contents(tmp_path)) == ["model.json"]
    path.write_text(edited := path.read_text().replace("cautious", "calm"))
    model.save(path)
    (kept,) = tmp_path.glob("model.edited-*.json")
    assert (kept.read_text(), load_model(path).summary) == (edited, model.summary)
    assert kept.name in caplog.text
    path.write_text(notes := "Notes on my drivestyle model")
    with pytest.raises(UsageError, match="not a model file"):
        train("logs that are never read", small_fleet(3)[1], path)
    assert path.read_text() == notes
