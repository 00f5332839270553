from dataclasses import replace

import polars as pl
import pytest

from benchmarks.report import made_up_results
from drivestyle.report import highlights
from drivestyle.report.fleet import write_report


@pytest.fixture(scope="module")
def results():
    return made_up_results(trips=4000, drivers=40, events_per_trip=5)


def test_detail_goes_to_the_worst_trips_of_all_and_of_each_driver(results):
    mild = results.trips.sort("score")["trip"][0]
    trips = results.trips.with_columns(
        harsh_braking=pl.when(trip=mild).then(99).otherwise("harsh_braking")
    )
    chosen = set(highlights.detailed_trips(replace(results, trips=trips))["trip"])
    worst = trips.sort("score_low", "trip", descending=True)
    assert len(chosen) == 500
    assert chosen >= {mild, *worst["trip"][:100], *worst.unique("driver", keep="first")["trip"]}


def test_each_drivers_first_moment_is_their_severest_event(results, monkeypatch):
    monkeypatch.setattr(highlights, "EVENTS_AT_ONCE", 3000)
    owners, severest = results.trips.rows_by_key("trip", named=True, unique=True), {}
    for event in results.events.iter_rows(named=True):
        trip = owners[event["trip"]]
        threshold = getattr(results.thresholds[trip["vehicle_type"]], event["kind"])
        severest[trip["driver"]] = max(severest.get(trip["driver"], 0), event["peak"] / threshold)
    candidates = highlights.candidate_moments(results).rows_by_key("counted_for", named=True)
    lists = {driver: highlights.shortlist(rows) for driver, rows in candidates.items()}
    assert {driver: own[0]["severity"] for driver, own in lists.items()} == pytest.approx(severest)
    assert all(len(own) == 3 and len({row["kind"] for row in own}) > 1 for own in lists.values())


def test_a_fleets_week_is_the_mean_by_distance(results):
    week = results.fleet_weeks().row(7, named=True)
    trips = results.trips.filter(week=week["week"], vehicle_type=week["vehicle_type"])
    assert week["trips"] == trips.height
    assert week["score"] == pytest.approx(trips["score"].mean(), abs=0.1)


def test_a_large_report_is_bounded_and_says_so(results, tmp_path, visit):
    asked = []

    def sketches(names):
        asked.extend(names)
        return results.sketches(names)

    failed = {f"logs/{number}.csv": "empty" for number in range(5000)}
    write_report(tmp_path, replace(results, sketches=sketches, failed=failed))
    assert len(asked) <= 500 + 3 * 40
    page = visit(tmp_path / "report.html")
    assert "500 of 4,000 trips" in page.inner_text("#chosen-note")
    assert page.inner_text("#totals b") == "4,000"
    assert page.locator("details li").all_text_contents()[100:] == ["And 4,900 more."]
    assert sorted(page.locator("#drivers h3").all_inner_texts()) == [
        "car: 20 ranked",
        "van: 20 ranked",
    ]
    page.fill("#find-driver", "driver 33")
    page.locator("#drivers").get_by_role("button", name="driver 33").click()
    fleet, own = page.evaluate("byId('trend-score').data")
    weeks = results.weeks.filter(driver="driver 33")
    assert (fleet["name"], own["y"]) == ("van", weeks["score"].to_list())
    assert own["x"] == weeks["week"].cast(pl.String).to_list()
    page.click("#own-page")
    assert page.inner_text("h1") == "driver 33"
