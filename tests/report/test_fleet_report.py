import json
import re

import numpy as np
import polars as pl
import pytest

from drivestyle import analyze
from tests.drives import cycle, log_of, small_fleet, stop_and_go, with_positions

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\">"


@pytest.fixture
def opened(visit, tmp_path):
    def open_report(logs, width=1280, **options):
        analyze(logs, tmp_path, **options)
        return visit(tmp_path / "report.html", width)

    return open_report


@pytest.mark.parametrize("width", [1280, 375])
def test_a_reader_goes_from_driver_to_trip(opened, width):
    logs, _ = small_fleet(12)
    page = opened([logs, log_of([0] * 99, trip="parked")], width)
    assert page.locator("#trips tbody tr").count() == 10
    page.locator("#drivers").get_by_role("button", name="d4", exact=True).click()
    page.locator("#trips").get_by_role("button", name="d4-1").click()
    assert page.locator("#trips tbody tr").count() == 2
    assert page.inner_text("#trip-name") == "d4-1"
    assert "What to change" in page.inner_text("#trip-verdict")
    assert page.locator("#trace .scatterlayer path").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.select_option("#driver", index=0)
    page.fill("#search", "parked")
    assert "standing" in page.inner_text("#trip-verdict")


def test_names_stay_text(opened):
    page = opened(log_of(stop_and_go(3.5), trip=HOSTILE, driver=HOSTILE))
    assert (page.inner_text("#trip-name"), page.title()) == (HOSTILE, "Driving style report")
    assert "Harsh braking" in page.inner_text("#trace")


def test_routes_have_no_coordinates_and_no_ends(opened, tmp_path):
    page = opened(with_positions(cycle("hwfet")))
    north = np.concatenate(page.evaluate("route.data.map(line => line.y.filter(y => y !== null))"))
    assert 16.51 - 2.1 < np.ptp(north) < 16.51 - 1
    text = (tmp_path / "report.html").read_text()
    data = re.search(r'id="data">(.*?)</script>', text)[1]
    assert "corner" not in json.loads(data)["trips"][0]["sketch"]["route"]
    assert not re.search(r"48\.1[23]|11\.65", data)
    assert "latitude" not in " ".join(pl.read_parquet(tmp_path / "windows.parquet").columns)


def test_locations_are_shown_when_asked_for(opened):
    page = opened(with_positions(cycle("hwfet")), show_locations=True)
    assert page.evaluate("route.data[0].text[0]") == "48.12346, 11.65432"


def test_vehicles_are_ranked_where_no_driver_is_known(opened, tmp_path):
    page = opened([log_of(stop_and_go(a, 900), vehicle=f"v{a}") for a in (1, 2)])
    assert "in place of drivers" in page.inner_text("#vehicles-note")
    assert "no dates" in page.inner_text("main")
    page.get_by_role("link", name="Own page", exact=True).last.click()
    assert page.inner_text("h1") == "v2"
    assert "it is 2nd of 2 vehicles" in page.inner_text(".standing")


def test_trips_that_name_nobody_get_no_page(tmp_path):
    analyze(log_of(stop_and_go(1)), tmp_path)
    assert not list(tmp_path.glob("drivers/*"))


def test_a_long_trip_is_thinned_for_its_chart(opened):
    page = opened(log_of(stop_and_go(1, 4 * 3600)))
    minutes = page.evaluate("trace.data[0].x")
    assert len(minutes) <= 1801
    assert minutes[-1] == pytest.approx(240, abs=0.2)
