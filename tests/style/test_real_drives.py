"""The built-in scorer on public logs."""

import numpy as np
import polars as pl
import pytest

from benchmarks.drives import CARS
from benchmarks.reference import fit_reference
from benchmarks.scoreboard import levels, loggers, repeatability, trackers
from benchmarks.scoreboard.board import Board
from drivestyle import analyze
from drivestyle.style.builtin.reference import shipped_reference


@pytest.fixture(scope="module")
def board(data):
    return Board(data / "drives", "all")


def test_the_shipped_reference_is_what_the_public_logs_give(board):
    for kind, fresh in fit_reference(board.drives).items():
        shipped = shipped_reference()[kind]
        for name, means in fresh.means.items():
            np.testing.assert_allclose(shipped.means[name], means, rtol=0.03)
        for name, gains in fresh.gains.items():
            np.testing.assert_allclose(shipped.gains[name], gains, rtol=0.1, atol=0.2)


def test_the_cycles_come_out_as_they_were_designed(board):
    scores = levels.cycle_scores(board)
    assert min(scores[name] for name in ("US06", "ARB02", "HL07")) > 60
    assert scores["REP05"] >= 57
    assert max(scores[name] for name in ("udds", "hwfet", "wltc_3b")) < 60


def test_simulated_aggressive_trips_outscore_cautious_ones(board):
    assert levels.sumo_auc(board, board.trips("sumo")) >= 0.97


def test_ordinary_people_mostly_drive_normally(board):
    shares = np.array([levels.style_shares(board, source)[2] for source in CARS])
    assert (shares[:, 1] >= 0.4).all()
    cautious, _, aggressive = shares.mean(axis=0)
    assert 0.06 < cautious < 0.17
    assert 0.06 < aggressive < 0.17


def test_held_out_trucks_are_ordinary_among_trucks(board):
    _, mean, shares = levels.style_shares(Board(board.drives), "trucks")
    assert (mean, shares[1] > 0.7) == (pytest.approx(50, abs=3), True)


def test_the_score_is_the_drivers_own(board):
    assert repeatability.driver_share(board, "chicago")[0] > 0.33
    assert min(repeatability.route_figures(board)) > 0.7


def test_the_icc_is_that_of_a_published_table():
    # Shrout and Fleiss (1979), table 2: ICC(1,1) is 0.17.
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    trips = pl.DataFrame({"driver": np.repeat(range(6), 4), "score": np.ravel(ratings) * 1.0})
    assert repeatability.icc(trips)[0] == pytest.approx(0.17, abs=0.005)


def test_halves_of_a_drivers_trips_agree_within_their_intervals(board):
    assert np.mean(repeatability.halves_apart(board, "chicago", splits=3) < 1.96) >= 0.9


def test_a_fine_logger_hardly_moves_a_real_trip(board):
    for change in loggers.logger_changes(board, "chicago").values():
        assert change.abs().max() < 2


@pytest.mark.parametrize(
    ("tracker", "export"),
    [
        *((tracker, "") for tracker in ("2 s", "5 s", "10 s", "7 to 13 s", "corners, to 2 km/h")),
        ("10 s", ", interpolated"),
        ("5 s", ", positions only"),
    ],
)
def test_real_trips_keep_their_scores_on_a_tracker(board, tracker, export):
    fine = board.scores(board.logs("ohio", trackers.MIN_TRIP_S), "ohio")
    change = trackers.tracked_scores(board, "ohio", tracker, export) - fine
    assert abs(change.mean()) < 5
    assert change.count() >= 0.95 * fine.count()


def test_the_full_stop_is_found_and_nothing_impossible(data):
    events = analyze(data / "drives" / "kit", report=False).events
    assert -7.5 < events.filter(pl.col("trip").str.contains("Vollbremsung"))["peak"].min() < -5
    assert events["peak"].is_between(-9, 5).all()
