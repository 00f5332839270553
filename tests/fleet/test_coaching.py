"""Periods, trends, whom to coach, and what coaching changed."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from benchmarks.coaching import fleet, outcomes
from drivestyle import analyze
from drivestyle.cli._summary import show_scores
from drivestyle.errors import InputError, UsageError
from drivestyle.fleet import AnalysisSettings, assessment
from drivestyle.fleet.coached import read_coached
from drivestyle.fleet.coaching import coaching_changes
from drivestyle.fleet.drivers import ranking_table
from drivestyle.fleet.periods import Days, compared_days
from drivestyle.fleet.trends import trends
from tests.drives import drive, log_of, stop_and_go

HABITS = {"Ana": (2.2, 1.0), "Ben": (2.2, 2.2), "Cleo": (0.8, 0.8), "Dev": (0.7, 1.8)}
DAYS = ("2026-02-10", "2026-02-28"), ("2026-03-01", "2026-03-31")


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Two trips each in February and in March. Ana calms down, and Dev does the opposite."""
    folder = tmp_path_factory.mktemp("months")
    trips = [
        drive(habit, f"{day} 23:50:00", 900, seed=at, driver=name)
        for name, habits in HABITS.items()
        for habit, days in zip(habits, DAYS, strict=True)
        for at, day in enumerate(days)
    ]
    pl.concat(trips).write_parquet(folder / "fleet.parquet")
    log_of(stop_and_go(1, 200), driver="Cleo").write_csv(folder / "undated.csv")
    return folder


def test_a_month_comes_from_the_cache_and_is_compared_with_the_last(
    logs, tmp_path, command, monkeypatch
):
    (coached := tmp_path / "coached.csv").write_text("Name;Date\nANA;28.02.2026\nZoe;28.02.2026\n")
    out = tmp_path / "out"
    whole = analyze(logs, out, report=False)
    monkeypatch.setattr(assessment, "judge_trip", None)
    month = "--from", "2026-03-01", "--to", "2026-03", "--coached", coached
    done = command("analyze", logs, "--out", out, "--no-report", *month)
    trips = pl.read_csv(out / "trips.csv")
    assert set(trips["start_time"].str.head(10)) == set(DAYS[1])
    assert set(pl.read_parquet(out / "windows.parquet")["trip"]) == set(trips["trip"])
    for line in "To coach: Ben, Dev.", "Improved: Ana.", "Slipped: Dev.", "Coaching: improved":
        assert line in done.out
    assert "leave out 1 trip with no date" in done.err
    assert "Zoe: no trip in the logs has this name" in done.err
    changes = pl.read_csv(out / "changes.csv")
    assert changes.columns[:4] == ["driver", "change", "change_low", "change_high"]
    assert changes["driver"].to_list() == ["Ana", "Zoe", "(programme)"]
    shown = changes.select("change", "change_low", "change_high", "score_after").drop_nulls()
    assert all(float(f"{points:.1f}") == points for row in shown.rows() for points in row)
    ana = whole.trips.filter(driver="Ana")["score"]
    assert changes["score_before"][0] == pytest.approx(ana[0], abs=0.1)
    assert changes["score_after"][0] == pytest.approx(ana[2:].mean(), abs=0.2)
    assert changes["hours_after"][0] == pytest.approx(0.45, abs=0.05)
    assert analyze(logs, out, report=False).trips.height == 17
    assert not (out / "changes.csv").exists()
    with pytest.raises(InputError, match="run from 2026-02-10 to 2026-03-31"):
        analyze(logs, out, report=False, first_day=date(2026, 4, 1))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"first_day": "03/04/2026"}, "either way round"),
        ({"last_day": "2026-02-30"}, "is no date"),
        ({"first_day": "2026-03-02", "last_day": "2026-03-01"}, "is before"),
        ({"prices": {"coal": 1}}, "no known fuel"),
        ({"prices": {"diesel": "-1"}}, "--price takes"),
        ({"time_zone": "Mars/Olympus"}, "no time zone"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(UsageError, match=cause):
        analyze("never read.csv", **options)


def test_a_month_whose_trips_start_late_is_still_compared_with_the_last():
    ledger = pl.DataFrame({"day": [date(2026, 2, 3), date(2026, 3, 20), date(2026, 3, 31)]})
    earlier, later = compared_days(ledger[1:], ledger, date(2026, 3, 1))
    assert (earlier.last, later.first) == (date(2026, 2, 28), date(2026, 3, 1))
    assert compared_days(ledger, ledger, date.min) == compared_days(ledger, ledger)


def test_the_command_rounds_an_interval_as_the_pages_do(logs, capsys):
    trips = analyze(logs / "undated.csv", report=False).trips
    show_scores(trips.with_columns(score_low=pl.lit(56.5), score_high=pl.lit(62.5)))
    assert "57-63" in capsys.readouterr().out


def test_a_sheet_of_sessions_is_read_as_people_save_it(tmp_path):
    (path := tmp_path / "coached.csv").write_text(
        "Spring\n\nEmployee\tCoached on\tBy\nAna\t03/20/2026 14:00\tX\nAna\t03/02/2026\tY\n"
    )
    assert read_coached(path) == {"Ana": date(2026, 3, 2)}
    for text, cause in {
        "driver,date\nAna,03/04/2026\n": "row 2.*order of day and month",
        "driver,date\nAna,soon\n": 'row 2: cannot read "soon"',
        "driver,team\nAna,1\n": 'needs a column "date"',
        "driver,date\n": "lists nobody",
    }.items():
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_coached(path)


@pytest.mark.parametrize(
    "text",
    [
        "Driver,Session\nAna,2026-03-04\nBen,\nCleo,TBC\nDev,not yet\n",
        "Driver,Coached,Date\nAna,Yes,2026-03-04\nBen,No,2026-03-04\nCleo,,2026-03-04\n",
        "Driver,Date,Status\nAna,2026-03-01,No-show\nAna,2026-03-04,\nBen,2026-03-04,Cancelled\n",
    ],
)
def test_a_session_that_did_not_take_place_is_no_coaching(tmp_path, text):
    (path := tmp_path / "coached.csv").write_text(text)
    assert read_coached(path) == {"Ana": date(2026, 3, 4)}


def test_bad_luck_that_passes_is_not_put_down_to_coaching():
    found = outcomes(25, hours=1, noise=1.5, weather=2)
    assert (found["score_after"] - found["score_before"]).mean() < -4.5
    assert abs(found["change"].mean()) < 1
    assert (found["verdict"] == "improved").sum() <= 2


def test_a_true_gain_is_found():
    found = outcomes(12, gain=3)
    assert (found["verdict"] == "improved").sum() >= 10
    assert found["change"].mean() == pytest.approx(-3, abs=0.6)


def test_with_nobody_left_to_compare_with_no_change_is_claimed():
    ledger, coached = fleet(np.random.default_rng(0), gain=10)
    everyone = dict.fromkeys(ledger["driver"], min(coached.values()))
    changes = coaching_changes(ledger, everyone, AnalysisSettings())
    assert changes["change"].count() == 0
    assert "not coached" in changes["note"][0]


def test_in_a_large_fleet_nobody_is_named_by_chance():
    ledger, _ = fleet(np.random.default_rng(0), drivers=400)
    days = compared_days(ledger, ledger)
    assert days[1] == Days(date(2026, 2, 2), date(2026, 3, 1))
    found = trends(ledger, days, AnalysisSettings())
    assert ((found["change_low"] > 0) | (found["change_high"] < 0)).sum() > 3
    assert set(found["trend"]) == {"no clear change"}


def test_whoever_is_to_be_coached_is_told_on_what(logs):
    result = analyze(logs / "fleet.parquet", report=False)
    # Years of driving, in which one driver is a little above ordinary in everything.
    slight = pl.when(driver="Ben").then(0.03).otherwise(-0.1)
    years = result.history.join(pl.select(week=pl.int_range(200)), how="cross").with_columns(
        *(slight.alias(f"{cause}_excess") for cause in ("acceleration", "braking", "unsteadiness")),
        day=pl.col("day") + pl.duration(weeks="week_right"),
        aggressive_share=0.1,
    )
    ranking = ranking_table(years, trends(years, None, result.settings), result.settings)
    ben = ranking.row(by_predicate=pl.col("coach"), named=True)
    assert ben["why"].startswith("Close to ordinary")
    assert ben["advice"].startswith("Build up speed")
    assert ranking.filter(~pl.col("coach"))["advice"].str.starts_with("Nothing").all()
