"""How well are behaviours learnt?

usage: python benchmarks/behaviours.py DRIVES_FOLDER [LEARNER...]   real driving
       python benchmarks/behaviours.py --choose                     simulated driving

The default learner was chosen with --choose, on simulator seeds 21 and 22, before any learner ran
on the real driving. Mafalda and Ferreira are labelled by their authors.
"""

import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle.cli._terminal import show_table
from drivestyle.features.windows import WINDOW_S
from drivestyle.learn.metrics import all_metrics
from drivestyle.logs import ReadOptions
from drivestyle.simulate import simulate_study
from drivestyle.style.model import tag_scores
from drivestyle.training.corpus import read_corpus
from drivestyle.training.evaluation import evaluate_behaviours
from drivestyle.training.fit_behaviours import (
    BEHAVIOUR_LEARNERS,
    fit_tagger,
    usable_for_behaviours,
)
from drivestyle.training.folds import precision_recall_f1
from drivestyle.training.targets import Tagged, find_targets

DEVELOPMENT_SEEDS = (21, 22)
LABELLED_WINDOWS = (40, 200, 1000)
TRAINING_DRIVERS = 6
MAFALDA_COLUMNS = ("drivingStyle", "traffic", "roadSurface")
FERREIRA_TAGS = {
    "curva_direita_agressiva": "right turn",
    "curva_esquerda_agressiva": "left turn",
    "troca_faixa_direita_agressiva": "right lane change",
    "troca_faixa_esquerda_agressiva": "left lane change",
    "freada_agressiva": "braking",
    "aceleracao_agressiva": "acceleration",
    "evento_nao_agressivo": "none",
}
SPANS = ["trip", "start_s", "end_s", "behaviours"]


def tagged_windows(logs, labels, **options):
    corpus = read_corpus(logs, ReadOptions(speed_optional=True, **options))
    return find_targets(corpus, labels, None).tagged


def mafalda(drives):
    """Each row is a second, and each run of a value in a label column is a span."""
    paths, spans = sorted((drives / "mafalda").glob("*.csv")), []
    for path in paths:
        rows = pl.read_csv(path, separator=";", columns=MAFALDA_COLUMNS).with_row_index("second")
        for column in MAFALDA_COLUMNS:
            runs = rows.group_by(pl.col(column).rle_id().alias("run")).agg(
                start_s=pl.min("second"), end_s=pl.max("second") + 1, behaviours=pl.first(column)
            )
            runs = runs.filter(pl.col("start_s") < len(rows) - 1)
            spans.append(runs.with_columns(trip=pl.lit(path.stem)).select(SPANS))
    tagged = tagged_windows(paths, pl.concat(spans), units={"speed": "km/h"}, rate_hz=1)
    cars = np.unique([path.stem.partition("_")[0] for path in paths], return_inverse=True)[1]
    return replace(tagged, driver=cars[tagged.trip])


def ferreira(drives, *, rest_is_none):
    """The timed manoeuvres. The authors did not say that nothing happened between them."""
    spans = []
    for path in sorted((drives / "ferreira").glob("*/groundTruth.csv")):
        trip = path.parent.name
        spans += [(trip, None, None, "none")] * rest_is_none
        for event, start, end in pl.read_csv(path).drop_nulls().iter_rows():
            spans.append((trip, float(start), float(end), FERREIRA_TAGS[event]))
    return tagged_windows(drives / "ferreira", pl.DataFrame(spans, SPANS, orient="row"))


def simulated_labels(study):
    """Manoeuvres from the exact signals, the scene, and the driver's style."""
    lateral, forward = pl.col("lateral_acceleration_mps2"), pl.col("longitudinal_acceleration_mps2")
    tags = {
        "left bend": (lateral > 1.5).mean() > 0.3,
        "right bend": (lateral < -1.5).mean() > 0.3,
        "swerve": (lateral.max() > 1) & (lateral.min() < -1),
        "brisk acceleration": forward.max() > 1.3,
        "slowing": (forward < -0.7).mean() > 0.3,
        "obstacle road": pl.first("scene") == "obstacles",
        "aggressive": pl.first("style") == "aggressive",
    }
    words = pl.concat_str(
        [pl.when(tag).then(pl.lit(tag)) for tag in tags], separator=";", ignore_nulls=True
    )
    return (
        study.logs.join(study.labels.drop("driver"), on="trip")
        .group_by("trip", start_s=pl.col("time_s") // WINDOW_S * WINDOW_S, maintain_order=True)
        .agg(pl.len(), **tags)
        .filter(pl.col("len") > 55)
        .select("trip", "start_s", end_s=pl.col("start_s") + WINDOW_S, behaviours=words)
        .with_columns(pl.col("behaviours").replace("", "none"))
    )


def as_logger(logs, rng):
    """A 1 Hz logger with whole km/h and a noisy lateral sensor."""
    logs = logs.filter(pl.col("time_s") % 1 == 0)
    return logs.select(
        "driver",
        "trip",
        "time_s",
        pl.col("speed_kmh", "throttle_pct").round(),
        pl.col("lateral_acceleration_mps2") + rng.normal(0, 0.4, len(logs)),
    )


def as_phone(logs, rng, *, earth_axes=False):
    """Noisy motion sensors and no speed: mounted any way round, or turned to the earth's axes."""
    trips = []
    for log in logs.partition_by("trip"):
        lateral, forward = (
            log[f"{name}_acceleration_mps2"].to_numpy() for name in ("lateral", "longitudinal")
        )
        turn, flat = lateral / np.maximum(log["speed_kmh"].to_numpy() / 3.6, 1), np.zeros(len(log))
        level = (forward + 1j * lateral) * np.exp(1j * earth_axes * (1 + np.cumsum(turn) / 10))
        mount = np.eye(3) if earth_axes else np.linalg.qr(rng.normal(size=(3, 3)))[0]
        mount = mount * np.linalg.det(mount)
        accel = mount @ [level.real, level.imag, flat + (0 if earth_axes else 9.81)]
        sensors = {
            "accel_{} [m/s2]": rng.normal(accel, 0.4),
            "gyro_{} [rad/s]": rng.normal(mount @ [flat, flat, turn], 0.02),
        }
        columns = {
            name.format(axis): values
            for name, axes in sensors.items()
            for axis, values in zip("xyz", axes, strict=True)
        }
        trips.append(log.select("driver", "trip", "time_s").hstack(pl.DataFrame(columns)))
    return pl.concat(trips)


def development_results(seed):
    study, rng = simulate_study(drivers=12, runs=2, seed=seed), np.random.default_rng(seed)
    for device in as_logger, as_phone:
        ((tagged, names),) = Tagged.by_kind(
            tagged_windows(device(study.logs, rng), simulated_labels(study))
        )
        pool, test = (tagged.take((tagged.driver < TRAINING_DRIVERS) == side) for side in (1, 0))
        for count in LABELLED_WINDOWS:
            drawn = (
                np.isin(np.arange(len(pool)), rng.permutation(len(pool))[:count]) & pool.labelled
            )
            train = replace(pool, labelled=drawn, has=pool.has & drawn[:, None])
            for name, learner in BEHAVIOUR_LEARNERS.items():
                started = time.perf_counter()
                tagger = fit_tagger(train, usable_for_behaviours(train, names), learner)
                scores = tag_scores([tagger], test.features, test.labelled).scores
                judged = np.isfinite(scores[:, 0])
                truth, scores = test.has[judged], scores[judged]
                yield {
                    "learner": name,
                    "labelled": count,
                    **all_metrics(truth, scores > 0, scores),
                    "mean_f1": precision_recall_f1(truth, scores > 0)[2].mean(),
                    "seconds": time.perf_counter() - started,
                }


def choose():
    results = pl.DataFrame([row for seed in DEVELOPMENT_SEEDS for row in development_results(seed)])
    means = results.drop("labelled").group_by("learner").mean()
    by_count = results.pivot(
        "labelled", index="learner", values="mean_f1", aggregate_function="mean"
    )
    show_table(means.join(by_count, on="learner").sort("mean_f1", descending=True))


def by_minutes(tagged):
    """Deal out each ten windows as a trip, since one trip has all the turns of a kind."""
    return replace(tagged, trip=np.arange(len(tagged)) // 10)


def real(drives, learners):
    whole = ferreira(drives, rest_is_none=True)
    for title, tagged in (
        ("Mafalda, each car held out", mafalda(drives)),
        ("Ferreira's manoeuvres, each trip held out", ferreira(drives, rest_is_none=False)),
        ("Ferreira, with all other driving as none, each trip held out", whole),
        ("The same, with minutes held out in place of trips", by_minutes(whole)),
    ):
        found = evaluate_behaviours(tagged, learners=learners)
        print(f"\n{title}: {found.windows:,} windows", *found.notes, sep="\n")
        show_table(found.metrics)
        show_table(found.by_tag.filter(learner="default"), digits=2)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1] == "--choose":
        choose()
    else:
        real(Path(sys.argv[1]), sys.argv[2:])
