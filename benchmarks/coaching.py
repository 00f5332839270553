"""How often coaching is said to have helped, in simulated fleets in which the truth is known.

    python -m benchmarks.coaching [DRIVES] [--fleets 200]

Each fleet is a ledger of trips, with no logs behind it. Drivers, days and trips vary as
``style/uncertainty.py`` says. With DRIVES, one more case draws each trip's length, and its distance
from its driver's mean, from real trips. The worst fifth so far is "coached" on a random day.
"""

import argparse
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle import analyze
from drivestyle.fleet import AnalysisSettings
from drivestyle.fleet.coaching import coaching_changes
from drivestyle.fleet.tables import EXCESS
from drivestyle.style.builtin.settings import SETTINGS
from drivestyle.style.uncertainty import DAY_SD, DRIVER_SD, TEN_MINUTES_SD

FIRST_DAY = date(2026, 1, 5)
DAYS = 56


def fleet(
    rng, *, drivers=50, hours=10, gain=0, noise=1, drift=0, weather=0, picked_on=DAYS, real=None
):
    """A ledger, and the day of coaching for each of the worst fifth.

    Each driver has about ``hours`` on each side, in trips of 20 minutes, three to a day. ``noise``
    scales how days and trips vary. Over four weeks, a driver's own level wanders by ``drift``
    points. All lose ``weather`` points after the day. The worst are those of ``picked_on`` days.
    """
    cut, days_each = int(rng.integers(21, DAYS - 21)), max(round(hours), 1)
    sides = np.arange(cut), np.arange(cut + 1, DAYS)
    day = np.repeat(
        [[rng.choice(side, days_each, False) for side in sides] for _ in range(drivers)], 3
    )
    who = np.repeat(np.arange(drivers), 6 * days_each)
    seconds = rng.gamma(2, 600, len(who)) + 60
    luck = rng.normal(0, TEN_MINUTES_SD * (600 / seconds) ** 0.5)
    if real is not None:
        seconds, luck = real[rng.integers(len(real), size=len(who))].T
    wander = rng.normal(0, drift / 28**0.5, (drivers, DAYS)).cumsum(axis=1)
    score = rng.normal(50, DRIVER_SD, drivers)[who] + wander[who, day] - weather * (day > cut)
    score += noise * (rng.normal(0, DAY_SD, (drivers, DAYS))[who, day] + luck)
    seen = seconds * ((day < cut) & (day >= cut - picked_on)) + 1e-9 * (day < cut)
    worst = np.argsort(np.bincount(who, score * seen) / np.bincount(who, seen))[-(drivers // 5) :]
    score = np.clip(score - gain * (np.isin(who, worst) & (day > cut)), 2, 98)
    ledger = pl.DataFrame(
        {
            "id": np.arange(len(who)),
            "driver": who.astype(str),
            "day": np.datetime64(FIRST_DAY) + day,
            "mean_score": score,
            "evidence_s": seconds,
            "scored_s": seconds,
            "error": np.sqrt(DAY_SD**2 + TEN_MINUTES_SD**2 * 600 / seconds),
        }
    ).with_columns(
        **dict.fromkeys(EXCESS, 0.0) | {"braking_excess": pl.Series(_excess(score))},
        bias=0.0,
        kind=pl.lit("driver"),
        vehicle_type=pl.lit(None, pl.String),
    )
    return ledger, dict.fromkeys(map(str, worst), FIRST_DAY + timedelta(cut))


def _excess(score):
    return np.log(score / (100 - score)) / SETTINGS.steepness


def outcomes(fleets, seed=0, **case):
    """The programme's row in each of some fleets."""
    rng, settings = np.random.default_rng(seed), AnalysisSettings()
    return pl.concat(coaching_changes(*fleet(rng, **case), settings)[-1] for _ in range(fleets))


def real_trips(drives):
    """Each real trip's scored seconds, and its score less its driver's mean."""
    found = []
    for name in "chicago", "ohio", "envirocar", "bmw_i3", "etios":
        result, score = analyze(drives / name, report=False), pl.col("score")
        scored = result.windows.group_by("trip").agg(seconds=6.0 * score.count())
        trips = result.trips.drop_nulls("score").join(scored, on="trip")
        luck = (score - score.mean()) * (pl.len() / (pl.len() - 1)).sqrt()
        found.append(trips.select("seconds", luck.over("driver")).drop_nans())
    return pl.concat(found).to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("drives", type=Path, nargs="?")
    parser.add_argument("--fleets", type=int, default=200)
    arguments = parser.parse_args()
    cases = {
        "50 drivers, 10 h on each side": {},
        "2 h on each side": {"hours": 2},
        "15 drivers": {"drivers": 15},
        "days and trips vary twice as much": {"noise": 2},
        "both: 2 h, and twice as much": {"hours": 2, "noise": 2},
        "everyone gains 3 points from the weather": {"weather": 3},
        "drivers drift by 2 points a month, and are picked on two weeks": {
            "drift": 2,
            "picked_on": 14,
        },
    }
    if arguments.drives:
        cases["real trips"] = {"real": real_trips(arguments.drives)}
    print(
        "| Case | No change: helped | after less before | estimate | Gain of 3: found | estimate |"
    )
    for name, case in cases.items():
        none, gain = (outcomes(arguments.fleets, gain=gain, **case) for gain in (0, 3))
        helped, found = ((each["verdict"] == "improved").mean() for each in (none, gain))
        naive = (none["score_after"] - none["score_before"]).mean()
        print(
            f"| {name} | {helped:.1%} | {naive:+.1f} | {none['change'].mean():+.1f} "
            f"| {found:.0%} | {gain['change'].mean():+.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
