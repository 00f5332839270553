"""How often a log with random faults gives the right answer, a named gap, or a wrong one.

python -m benchmarks.cleaning DATA [--tries N]

The faults are laid on real drives that have a speed and positions. Each result is held against
that of the same drive with no fault added.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.scoreboard.board import print_table
from drivestyle import read_trips
from drivestyle.errors import LogError
from drivestyle.features.events import Thresholds, find_events
from drivestyle.style.judging import judge_trip

METRE = 1 / 111_195
PIECE_S = 900
MAX_DISTANCE_ERROR, MAX_SCORE_ERROR = 0.03, 4
SAME_EVENT_S = 5


def stuck(log, rows, rng):
    log["speed_kmh"][rows] = log["speed_kmh"][rows[0]]


def zero(log, rows, rng):
    log["speed_kmh"][rows] = 0


def missing(log, rows, rng):
    log["speed_kmh"][rows] = rng.choice([np.nan, -1, 255])


def other_unit(log, rows, rng):
    log["speed_kmh"][rows] *= rng.choice([1 / 3.6, 1 / 1.609344, 1 / 1.852, 1.609344, 3.6**-2])


def spikes(log, rows, rng):
    log["speed_kmh"][rows[::15]] += rng.uniform(40, 100)


def lost_fix(log, rows, rng):
    """The receiver repeats its last position and speed."""
    for name in "speed_kmh", "latitude", "longitude":
        log[name][rows] = log[name][rows[0]]


def late_fixes(log, rows, rng):
    for name in "latitude", "longitude":
        log[name][rows[1::7]] = log[name][rows[1::7] - 1]


def leap(log, rows, rng):
    log["latitude"][rows] += rng.uniform(50, 5000) * METRE


def network_fixes(log, rows, rng):
    """Every few fixes one is tens of metres off, and nothing marks it."""
    some = rows[:: rng.integers(4, 10)]
    for name in "latitude", "longitude":
        log[name][some] += rng.normal(0, 60, len(some)) * METRE


def wobble(log, rows, rng):
    """At every standstill."""
    standing = log["speed_kmh"] == 0
    for name in "latitude", "longitude":
        log[name][standing] += rng.normal(0, 2, standing.sum()) * METRE


def repeated_stamps(log, rows, rng):
    log["time_s"][rows[1::7]] = log["time_s"][rows[1::7] - 1]


def bursts(log, rows, rng):
    """Rows are stamped as they arrive, a few at a time."""
    for batch in np.array_split(rows, max(len(rows) // 4, 1)):
        log["time_s"][batch] = log["time_s"][batch[-1]] + 0.001 * np.arange(len(batch))


SPEED_FAULTS = [stuck, zero, missing, other_unit, spikes, lost_fix]
POSITION_FAULTS = [late_fixes, leap, network_fixes, wobble]
CLOCK_FAULTS = [repeated_stamps, bursts]
FAULTS = [*SPEED_FAULTS, *POSITION_FAULTS, *CLOCK_FAULTS]


def with_faults(log, faults, rng):
    """Each fault lasts from 20 s to 2 minutes, and may overlap the others."""
    columns = {name: log[name].cast(float).to_numpy().copy() for name in log.columns}
    time = columns["time_s"].copy()
    for fault in sorted(faults, key=lambda fault: (fault is not wobble, FAULTS.index(fault))):
        start_s = rng.uniform(time[0] + 10, time[-1] - 30)
        end_s = min(start_s + rng.uniform(20, 120), time[-1] - 10)
        rows = np.flatnonzero((time > start_s) & (time < end_s))
        if len(rows) > 1:
            fault(columns, rows, rng)
    return pl.DataFrame(columns)


def random_mix(log, rng, *, speed=True):
    """A log with one to three faults; with no ``speed``, one of positions alone."""
    pool = FAULTS if speed else [lost_fix, *POSITION_FAULTS, *CLOCK_FAULTS]
    faults = rng.choice(pool, rng.integers(1, 4), replace=False)
    return with_faults(log, faults, rng).drop([] if speed else ["speed_kmh"])


def figures(trip):
    """A trip's score or None, and its harsh events."""
    judged = judge_trip(trip, None, Thresholds())
    sightings = find_events(trip, Thresholds()).values()
    score = judged.estimate[0] if judged.estimate and not judged.cause else None
    return score, [event for seen in sightings for event in seen.events or ()]


def outcome(log, truth):
    """Whether a log gives the trip ``truth``: right, gap, refused, wrong or false event.

    A gap must be in the record of repairs, and the distance outside it must be right.
    """
    try:
        trip, *others = read_trips(log)
    except LogError:
        return "refused"
    (score, events), (true_score, true_events) = figures(trip), figures(truth)
    # A real event may lie just under the threshold, so the truth is searched with lower ones.
    near = Thresholds(*(0.8 * limit for limit in list(vars(Thresholds()).values())[:3]), 0.5)
    true_events = [e for seen in find_events(truth, near).values() for e in seen.events or ()]
    for event in events:
        alike = (
            e.start_s - SAME_EVENT_S < event.start_s < e.end_s + SAME_EVENT_S
            for e in true_events
            if e.kind == event.kind
        )
        if not any(alike):
            return "false event"
    allowed_km = MAX_DISTANCE_ERROR * truth.distance_km
    same_score = (
        score == true_score or abs((score or np.inf) - (true_score or 0)) <= MAX_SCORE_ERROR
    )
    if abs(trip.distance_km - truth.distance_km) <= allowed_km and same_score:
        return "right"
    true_mps = np.interp(trip.time_s, truth.time_s, truth.speed_mps)
    error_km = np.nansum(trip.speed_mps - true_mps) / trip.rate_hz / 1000
    named = np.isnan(trip.speed_mps[true_mps > 0]).any() and trip.provenance.repairs
    unknown = score is None and true_score is not None
    return "gap" if (named or unknown) and abs(error_km) <= allowed_km and not others else "wrong"


def real_logs(data):
    """Pieces of real drives by source, as their loggers wrote them."""
    wanted = ["time_s", "speed_kmh", "latitude", "longitude"]
    quito = [
        pl.read_csv(path, infer_schema_length=None).with_columns(
            time_s=pl.col("time").str.to_time().cast(pl.Int64) / 1e9, speed_kmh="speed"
        )
        for path in sorted((data / "drives" / "polidriving").glob("*/*.csv"))
    ]
    tables = {
        "polidriving": quito,
        "envirocar": pl.read_parquet(data / "drives/envirocar/envirocar.parquet").partition_by(
            "trip"
        ),
        "columbus": pl.read_parquet(data / "maps/columbus/traces.parquet").partition_by("trip"),
    }
    tables["loggers"] = list(_loggers(data))
    return {
        source: [
            piece.with_columns(pl.col("time_s") - piece["time_s"][0])
            for log in logs
            for piece in log.select(wanted)
            .drop_nulls()
            .with_columns(piece=(pl.col("time_s") - pl.col("time_s").first()) // PIECE_S)
            .partition_by("piece", include_key=False)
            if piece["time_s"][-1] - piece["time_s"][0] > 120
            and piece["time_s"].diff().max() < 60
            and piece["speed_kmh"].mean() > 10
        ]
        for source, logs in tables.items()
    }


def _loggers(data):
    """These come in many formats, so each is written anew from its trip, once a second."""
    for row in pl.read_csv(data / "loggers/expected.tsv", separator="\t", quote_char=None).rows(
        named=True
    ):
        path = data / "loggers" / row["file"]
        for trip in (
            read_trips(path, dbc=next(path.parent.glob("*.dbc"), None))
            if row["max_speed_kmh"]
            else ()
        ):
            if "latitude_deg" in trip.signals and np.median(trip.logged_step_s) < 1.5:
                places = {name: trip.signals[f"{name}_deg"] for name in ("latitude", "longitude")}
                log = pl.DataFrame(
                    {"time_s": trip.time_s, "speed_kmh": trip.speed_mps * 3.6, **places}
                )
                yield log.gather_every(trip.rate_hz).drop_nans()


OUTCOMES = ["right", "gap", "refused", "wrong", "false event"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rows = []
    for source, logs in real_logs(args.data).items():
        for speed in True, False:
            truths = [read_trips(log if speed else log.drop("speed_kmh"))[0] for log in logs]
            counts = Counter()
            for number in range(args.tries):
                rng, at = np.random.default_rng([args.seed, number]), number % len(logs)
                counts[outcome(random_mix(logs[at], rng, speed=speed), truths[at])] += 1
            shares = [f"{counts[kind] / args.tries:.1%}" for kind in OUTCOMES]
            rows.append([source + ("" if speed else ", positions only"), len(logs), *shares])
    print_table(["Source", "Pieces", *OUTCOMES], rows)


if __name__ == "__main__":
    main()
