"""The pages of a small depot: cars and vans, a roster, three weeks, and awkward names."""

import html
import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from drivestyle import analyze, train
from drivestyle.files import outline
from drivestyle.report import DRIVER_TITLE
from tests.drives import log_of, small_fleet, stop_and_go, with_positions

HOSTILE = "</h1><img src=x onerror=\"document.title='taken'\">"
VANS = {"Amara": 0.6, "Bruno": 0.9, "Chidi": 1.2, "Dagny": 1.5, "Emeka": 1.9}
CARS = {"Farid": 1.0, HOSTILE: 2.0}
MONDAY = datetime(2025, 3, 3, 8)


def dated(speed_kmh, start, driver, vehicle, step_s=1):
    """A trip in a depot whose exports are all called after Amara."""
    log = log_of(speed_kmh, driver=driver, vehicle=vehicle, trip=f"Amara {vehicle} {start:%j}")
    log = with_positions(log).gather_every(step_s)
    return log.with_columns(timestamp=start + pl.duration(seconds="time_s")).drop("time_s")


def depot():
    logs, types = [], {"Amara's van": "van", "KA-90": "van", "KA-91": "van"}
    for number, (driver, habit) in enumerate((VANS | CARS).items()):
        types[vehicle := f"KA-{number}"] = "van" if driver in VANS else "car"
        for week in range(3):
            speed = stop_and_go(habit, 900, seed=3 * number + week)
            logs.append(dated(speed, MONDAY + timedelta(weeks=week), driver, vehicle))
    one_stop = np.interp(range(200), [0, 40, 120, 124, 200], [0, 72, 72, 0, 0])
    logs.append(dated(one_stop, datetime(2025, 3, 5, 14, 30), "Bruno", "Amara's van"))
    logs.append(dated(one_stop, datetime(2025, 3, 6, 9), "Farid", "KA-1"))
    logs.append(dated(stop_and_go(1, 150), MONDAY, "Gudrun", "KA-90"))
    coarse = dated(stop_and_go(1, 1800), MONDAY, "Hamid", "KA-91", step_s=10)
    alarm = pl.when(pl.int_range(pl.len()) == 30).then(pl.lit("harsh braking"))
    logs += [coarse.with_columns(event=alarm), logs[0]]
    return logs, pl.DataFrame({"vehicle": list(types), "type": list(types.values())})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    logs, roster = depot()
    out = tmp_path_factory.mktemp("depot")
    return analyze(logs, out, roster=roster), out


def page_of(out, stem):
    (path,) = out.glob(f"drivers/{stem}-*.html")
    return path


def words(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_ranks_within_type_and_owns_up(run, visit, width):
    page = visit(run[1] / "report.html", width)
    assert page.locator("#drivers h3").all_inner_texts() == ["van: 6 ranked", "car: 2 ranked"]
    assert re.search(r"Gudrun.*a rank needs", words(page, "#unranked"))
    assert "all else with cars" in words(page, "main")
    assert "van 2.8 2.8 3.2" in words(page, "#thresholds")
    for fact in ("overlap", "1 trip comes from coarse trackers", "1 event was reported by"):
        assert fact in words(page, "#notes")
    page.select_option("#driver", label="Hamid")
    assert "Reported by the tracker not given" in words(page, "#events")
    assert "a speed every 10 s" in words(page, "#trip-facts")
    page.select_option("#driver", label=HOSTILE)
    assert HOSTILE in page.locator("#trend-score .key button").all_text_contents()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.click("#own-page")
    assert (page.inner_text("h1"), page.title()) == (HOSTILE, DRIVER_TITLE)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_no_page_holds_another_name_or_a_place(run):
    result, out = run
    people = result.drivers["driver"].to_list()
    pages = list(out.glob("drivers/*.html"))
    assert len(pages) == len(people) == 9
    for path in pages:
        text = path.read_text(encoding="utf-8")
        assert sum(name.lower() in html.unescape(text).lower() for name in people) == 1
        assert not re.search(r"48\.1[23]|11\.65|<script|<img|<a ", text)
        assert outline(path) == [DRIVER_TITLE]
        assert len(text) < 20_000


def test_a_driver_sees_their_place_weeks_moments_and_one_change(run, visit):
    result, out = run
    row = result.drivers.row(by_predicate=pl.col("driver") == "Emeka", named=True)
    page = visit(page_of(out, "emeka"), 360)
    assert "6th of 6 drivers with the same type of vehicle (van)" in words(page, ".standing")
    assert page.inner_text(".score b") == f"{row['score']:.1f}"
    assert row["advice"] in words(page, ".advice")
    assert re.findall(r"(\d+) Mar 2025", words(page, ".weeks td")) == ["3", "10", "17"]
    assert page.locator(".moment svg").count() == 3
    figures = f"{row['braking_own']:.2f} {row['braking_ordinary']:.2f} +{row['braking_points']}"
    assert figures in words(page, ".figures tr.high")
    assert f"off by {row['energy_error']:.0%}" in words(page, "#usage")

    page = visit(page_of(out, "bruno"))
    assert words(page, ".moment >> nth=0").startswith("Hard braking Wed 5 Mar 2025, 14:3")
    assert "18 km/h in a second. From 72 km/h to 0 km/h." in words(page, ".moment >> nth=0")


def test_a_small_group_gives_away_no_ones_score(run, visit):
    page = visit(page_of(run[1], "emeka"))
    assert page.locator(".standing svg path").count() == 1
    assert "mean" not in words(page, "th, figcaption")
    assert page.get_attribute(".fleet", "d") == ""


def test_advice_comes_from_the_type_of_vehicle_in_which_it_is_needed(tmp_path, visit, command):
    habits = [("Ana", "van", 0.6, 1800), ("Ana", "car", 2.4, 900), ("Ben", "car", 0.6, 900)]
    logs = [
        log_of(stop_and_go(a, s), driver=d, vehicle_type=t, trip=d + t) for d, t, a, s in habits
    ]
    pl.concat(logs).write_csv(tmp_path / "fleet.csv")
    done = command("analyze", tmp_path / "fleet.csv", "--out", out := tmp_path / "out")
    assert done.out.splitlines()[1].split()[:2] == ["Ana", "car"]
    ana = pl.read_csv(out / "drivers.csv").row(by_predicate=pl.col("driver") == "Ana", named=True)
    assert (ana["vehicle_type"], ana["coach"]) == ("van", True)
    in_cars, in_vans = visit(page_of(out, "ana")).locator(".advice").all_inner_texts()
    assert "(car)" in in_cars
    assert ana["advice"] in in_cars
    assert "Nothing stands out" in in_vans


def test_a_log_that_cannot_show_events_is_not_said_to_have_none(tmp_path, visit):
    logs = [
        log_of(stop_and_go(1, 3600), driver=d).gather_every(s) for d, s in [("a", 5), ("b", 120)]
    ]
    analyze([*logs, log_of([0] * 99, driver="c")], tmp_path)
    assert "These are estimates" in page_of(tmp_path, "c").read_text(encoding="utf-8")
    assert "cannot show harsh events" in words(visit(page_of(tmp_path, "a")), "#moments")
    assert "about every 120 s" in words(visit(page_of(tmp_path, "b")), ".standing")
    page = visit(tmp_path / "report.html")
    assert "cannot show events" in words(page, "#severest")


def test_the_unranked_and_the_coarsely_tracked_are_told_so(run, visit):
    assert "too little for a fair" in words(visit(page_of(run[1], "gudrun")), ".standing")
    moment = words(visit(page_of(run[1], "hamid")), ".moment >> nth=0")
    assert "Mon 3 Mar 2025, 08:05, vehicle KA-91 Reported by the tracker itself" in moment


@pytest.mark.parametrize("ordered", [True, False])
def test_a_models_own_words_name_no_one_else(tmp_path, visit, ordered):
    logs, labels = small_fleet(6)
    styles = {"cautious": "smooth", "normal": HOSTILE, "aggressive": "like d2"}
    labels = labels.select(
        "trip",
        pl.col("style").replace(styles),
        behaviours=pl.when(style="aggressive").then(pl.lit("d2 stop")).otherwise(pl.lit("easy")),
    )
    model = train(logs, labels, order=list(styles.values()) if ordered else None)
    analyze(logs, tmp_path, model=model)
    assert "like d2" in page_of(tmp_path, "d2").read_text(encoding="utf-8")
    assert not re.search(r"\bd2\b", page_of(tmp_path, "d5").read_text(encoding="utf-8"))
    text = words(visit(page_of(tmp_path, "d1")), "main")
    for fact in (HOSTILE, "easy", "no dates", "into a trip of 5 min"):
        assert fact in text
    assert ("all else with cars" in text) != ordered
    assert ("all else with cars" in words(visit(tmp_path / "report.html"), "main")) != ordered
