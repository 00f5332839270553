"""Is the built-in score true, and fair to routes and loggers?

usage: python benchmarks/scorer.py DRIVES_FOLDER

The scorer was designed on the KIT trips before 15 July 2017, POLIDriving's drivers 1 and 2 and
SUMO's drivers d00 to d11. Figures marked "held out" use none of those.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from drivestyle import analyze, read_trips
from drivestyle.features.measures import measure
from drivestyle.features.reference import fit_reference
from drivestyle.features.windows import Windows
from drivestyle.style.builtin import BuiltinScorer
from drivestyle.style.judging import judge_trip
from drivestyle.style.verdicts import style_of, trip_estimate
from drivestyle.trip import STYLES


def left_out(drives):
    """Real trips' windows, scored without that KIT trip or POLIDriving driver in the reference."""
    trips = {source: read_trips(drives / source) for source in ("kit", "polidriving")}
    windows = {trip.name: Windows.of(trip) for own in trips.values() for trip in own}
    measures = {name: measure(cut) for name, cut in windows.items()}
    tables = []
    for source, own in trips.items():
        for trip in own:
            rest = [
                [
                    measures[t.name]
                    for t in all_
                    if (t.driver or t.source) != (trip.driver or trip.source)
                ]
                for all_ in trips.values()
            ]
            cut = windows[trip.name]
            score = BuiltinScorer(fit_reference(rest)).points(cut).score
            designed_on = trip.driver in ("1", "2") if trip.driver else trip.name < "2017-07-15"
            table = pl.DataFrame({"kmh": cut.mean_speed_mps * 3.6, "score": score}).drop_nans()
            tables.append(
                table.with_columns(
                    source=pl.lit(source), trip=pl.lit(trip.name), held_out=not designed_on
                )
            )
    return pl.concat(tables)


def style_counts(windows):
    means = windows.group_by("trip").agg(pl.mean("score"))["score"]
    return Counter(style_of(score, {}, ordered=True) for score in means)


def by_speed(windows):
    band = (pl.col("kmh") >= 60).cast(int) + (pl.col("kmh") > 90)
    return windows.group_by(band).agg(pl.mean("score")).sort("kmh")["score"].to_numpy()


def by_traffic(windows):
    trips = windows.group_by("trip").agg(pl.mean("score"))
    words = ("Frei", "Normal", "Stau")
    return np.array([trips.filter(pl.col("trip").str.contains(w))["score"].mean() for w in words])


def interval_coverage(windows):
    """Of one driver's trips, the share whose interval holds the mean of all the others."""
    held = []
    for (name,), own in windows.group_by("trip"):
        span = trip_estimate(own["score"].to_numpy()).columns()
        others = windows.filter(pl.col("trip") != name)["score"].mean()
        held.append(span["score_low"] <= others <= span["score_high"])
    return np.mean(held)


def score_of(time_s, speed_kmh):
    log = pl.DataFrame({"time_s": time_s, "speed_kmh": speed_kmh})
    return analyze(log, report=False).trips["score"][0]


def as_other_loggers(cycle):
    """The change in a 1 Hz cycle's score when it is logged in other ways; None for unknown."""
    seconds, kmh = cycle["time_s"].to_numpy() * 1.0, cycle["speed_kmh"].to_numpy()
    fine, mile = np.arange(0, seconds[-1], 0.1), 1.609344
    noise = np.random.default_rng(0).normal(0, 0.3, len(kmh))
    logs = {
        "10 Hz": (fine, np.interp(fine, seconds, kmh)),
        "whole km/h": (seconds, kmh.round()),
        "whole mph": (seconds, (kmh / mile).round() * mile),
        "noise": (seconds, np.maximum(kmh + noise, 0)),
        **{f"{step} s": (seconds[::step], kmh[::step]) for step in (2, 3, 5, 10, 30)},
    }
    clean = score_of(seconds, kmh)
    return {name: (s := score_of(*log)) and round(s - clean, 1) for name, log in logs.items()}


def emergency_stop_change(kmh):
    """What a stop at 8 m/s2 from the top speed, and the way back up, add to a 1 Hz drive."""
    at = int(np.argmax(kmh[300:-300])) + 300
    stop = np.concatenate([np.arange(kmh[at], 0, -28.8), np.zeros(3), np.arange(0, kmh[at], 5.0)])
    with_stop = np.concatenate([kmh[:at], stop, kmh[at:]])
    return score_of(np.arange(len(with_stop)), with_stop) - score_of(np.arange(len(kmh)), kmh)


def sumo_auc(drives, first_driver="d12"):
    trips = analyze(drives / "sumo", report=False).trips.select("trip", "score")
    labels = pl.read_csv(drives / "sumo" / "labels.csv").filter(pl.col("driver") >= first_driver)
    ends = labels.join(trips, on="trip").filter(pl.col("style") != "normal")
    return roc_auc_score(ends["style"] == "aggressive", ends["score"])


def cost_ms(kmh, step_s):
    """The CPU time that scoring takes for one trip, once it is read."""
    log = pl.DataFrame({"time_s": np.arange(len(kmh)), "speed_kmh": kmh})
    (trip,) = read_trips(log[::step_s])
    copies, start = [trip.part(0, trip.duration_s) for _ in range(500)], time.process_time()
    for copy in copies:
        judge_trip(copy, None)
    return 1000 * (time.process_time() - start) / len(copies)


def main(drives):
    real = left_out(drives)
    for title, windows in ("held out", real.filter("held_out")), ("all", real):
        kit = windows.filter(source="kit")
        print(f"{title}:")
        for source in ("kit", "polidriving"):
            counts = style_counts(windows.filter(source=source))
            print(f"  {source}:", {style: counts[style] for style in STYLES})
        print("  KIT below 60, 60 to 90, above 90 km/h:", by_speed(kit).round(1))
        print("  KIT free, normal, jammed:", by_traffic(kit).round(1))
        print(f"  KIT intervals that hold the other trips' mean: {interval_coverage(kit):.0%}")
    for source, options in ("sumo", {}), ("mafalda", {"rate_hz": 1, "units": {"speed": "km/h"}}):
        print(
            f"{source}:",
            dict(Counter(analyze(drives / source, report=False, **options).trips["style"])),
        )
    print(f"SUMO AUC: {sumo_auc(drives):.3f} held out, {sumo_auc(drives, 'd00'):.3f} all")
    for path in sorted((drives / "cycles").glob("*.csv")):
        cycle = pl.read_csv(path)
        print(path.stem, score_of(*cycle.get_columns()), as_other_loggers(cycle))
    print("steady 160 km/h:", score_of(np.arange(1800), np.full(1800, 160)))
    halves = [t.speed_mps[:3600:2] * 3.6 for t in read_trips(drives / "kit") if t.duration_s > 1800]
    changes = [emergency_stop_change(kmh) for kmh in halves if np.isfinite(kmh).all()]
    whole = next(kmh for kmh in halves if np.isfinite(kmh).all())
    print(f"a half hour costs {cost_ms(whole, 1):.2f} ms at 1 s, {cost_ms(whole, 10):.2f} at 10 s")
    print(f"an emergency stop in {len(changes)} KIT half hours: at most {max(changes):+.1f}")
    print(
        f"and in a steady half hour at 130 km/h: {emergency_stop_change(np.full(1800, 130.0)):+.1f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
