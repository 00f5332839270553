"""The report as a fleet analyst uses it: a month, a depot, whom to coach, and whether it helped."""

from datetime import date

import polars as pl
import pytest

from drivestyle import analyze
from tests.drives import drive

HABITS = {"Ana": (2.2, 0.9), "Jürgen Müller": (3.6, 3.6), "Cleo": (0.8, 0.8), "Dev": (0.7, 1.8)}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    logs, out = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("out")
    pl.concat(
        drive(habit, f"2026-0{month}-{day} 08:00:00", 600, seed=day, driver=name)
        for name, habits in HABITS.items()
        for month, habit in enumerate(habits, 2)
        for day in (10, 20)
    ).write_parquet(logs / "fleet.parquet")
    (logs / "fuel cards.csv").write_text("date,litres\n2026-01-01,30\n2026-01-04,40\n")
    roster = pl.DataFrame({"driver": list(HABITS), "team": ["North", "North", "South", "South"]})
    coached = pl.DataFrame({"driver": ["Ana"], "date": [date(2026, 3, 1)]})
    analyze(logs, out, roster=roster, coached=coached, prices=1.8)
    return out / "report.html"


def names(page, table):
    return page.locator(f"{table} td.name button").all_inner_texts()


def test_a_month_says_whom_to_coach_and_who_changed(report, visit):
    page = visit(report)
    assert "1 file was skipped" in page.inner_text("#skipped")
    assert "Coaching helped" in page.inner_text("#programme")
    page.select_option("#period", label="February 2026")
    assert names(page, "#coach") == ["Jürgen Müller", "Ana"]
    page.select_option("#period", label="March 2026")
    assert names(page, "#coach") == ["Jürgen Müller", "Dev"]
    assert page.locator("#changed .slipped, #changed .improved").count() == 2
    assert names(page, "#changed") == ["Dev", "Ana"]
    assert "Feb" not in page.inner_text("#trips") + page.inner_text("#severest")
    page.locator("#groups").get_by_role("button", name="South").click()
    assert (names(page, "#drivers"), page.inner_text("#totals b")) == (["Cleo", "Dev"], "4")
    assert "None was seen" in page.inner_text("#severest")


def test_a_page_does_not_give_away_how_one_colleague_changed(report, tmp_path):
    assert "Since coaching" in next(report.parent.glob("drivers/ana-*")).read_text("utf-8")
    logs = [
        drive(1, f"2026-03-0{day} 08:00:00", 720, day + len(name), driver=name)
        for name in ("Ana", "Cleo")
        for day in (2, 4)
    ]
    coached = pl.DataFrame({"driver": ["Ana"], "date": [date(2026, 3, 3)]})
    assert analyze(logs, tmp_path, coached=coached).changes["compared_with"][0] == 1
    assert (
        "coaching"
        not in next(tmp_path.glob("drivers/ana-*")).read_text("utf-8").partition("<body")[2]
    )


def test_back_returns_to_what_was_shown(report, visit):
    page = visit(report)
    page.select_option("#period", label="March 2026")
    page.fill("#find-driver", "muller ")
    assert names(page, "#drivers") == ["Jürgen Müller"]
    page.locator("#drivers tbody button").click()
    before = page.inner_text("main")
    page.click("#own-page")
    assert page.inner_text("h1") == "Jürgen Müller"
    page.go_back()
    assert (page.input_value("#driver"), page.inner_text("main")) == ("Jürgen Müller", before)
    assert page.locator("#trips tbody tr").count() == 2
    page.go_back()
    assert (page.input_value("#driver"), page.locator("#trips tbody tr").count()) == ("Everyone", 8)


def test_a_phone_hides_nothing(report, visit):
    page = visit(report, 360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("td:visible").count() == page.locator("td").count()
    worst = pl.read_csv(report.with_name("drivers.csv")).row(-1, named=True)
    row = page.locator("#drivers tbody tr").last
    for fact in worst["why"], worst["advice"], f"{worst['harsh_braking']} braking", "–":
        assert fact in row.inner_text()
    assert "per 100" not in row.inner_text()
    assert row.locator(".range").bounding_box()["width"] > 20
    assert "estimate, ±50%" in page.inner_text("#usage")


def test_a_borrowed_vehicles_trips_count_in_its_own_group(tmp_path, visit):
    logs = [
        drive(3.6 if vehicle == "B" else 1, f"2026-03-0{day} 08:00:00", 200, day, vehicle=vehicle)
        for day, vehicle in enumerate("AAB", 2)
    ]
    roster = pl.DataFrame({"vehicle": ["A", "B"], "depot": ["North", "South"]})
    analyze([log.with_columns(driver=pl.lit("Ana")) for log in logs], tmp_path, roster=roster)
    page = visit(tmp_path / "report.html")
    for group, trips, events in ("North", 2, "None was seen"), ("South", 1, "Harsh"):
        page.locator("#groups").get_by_role("button", name=group).click()
        assert page.inner_text("#totals b") == str(trips)
        assert page.locator("#trips tbody tr").count() == trips
        assert events in page.inner_text("#severest")
