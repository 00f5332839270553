"""How well does `train` learn from few labels on real driving?

usage: python -m benchmarks.real_labels DRIVES_FOLDER [--development] [PART...]

The parts are tasks, learners, studies and stretches.

The tasks and their splits are in ``real_tasks.py``. A figure is the balanced accuracy of the
verdicts on whole pieces, with 4 labels a class, as the mean of 10 draws. ``unknown`` is an error.
"""

import sys
import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import instructed
from benchmarks.drives import SOURCES, trips_of
from benchmarks.real_tasks import DRAWS, STYLES, TASKS, build, splits
from drivestyle.features.catalogue import POOLED_SCORE, SPEED_TRAITS, TRAIT_NAMES
from drivestyle.features.windows import RATE_HZ
from drivestyle.labelling.session import Answer, Session
from drivestyle.labelling.stretches import Trace
from drivestyle.logs import ReadOptions
from drivestyle.style.classifier import on_models_scale, stack
from drivestyle.style.model import MIN_FAMILIARITY
from drivestyle.style.verdicts import UNKNOWN, score_cut_offs, style_of
from drivestyle.training import read_for_labels
from drivestyle.training.corpus import read_corpus
from drivestyle.training.evaluation.plan import draw_labels, one_row_a_window
from drivestyle.training.fit_styles import fit_model
from drivestyle.training.labels.match import Labels
from drivestyle.training.targets import place_labels, place_styles
from drivestyle.workers import Workers

LABELS = 4
COARSE_STEP_S = 5
LEARNERS = ("svm", "imlcu", "tsvm", "ptsvm", "mdassvm")
STRETCHES = 20
SIZES = {
    "standard deviation": np.nanstd,
    "mean size": lambda values: np.nanmean(np.abs(values)),
    "peak": lambda values: np.nanmax(np.abs(values)),
}


def model_says(model, windows):
    """The verdict on some windows together, as `analyze` would give it to a trip."""
    found = model.predict(windows.features, np.ones(len(windows), bool))
    if not model.ordered and found.familiarity.mean() < MIN_FAMILIARITY:
        return UNKNOWN
    chances = dict(zip(model.styles, found.probabilities.mean(axis=0), strict=True))
    return style_of(found.score.mean(), chances, ordered=model.ordered)


def trained(train, learner=None):
    return partial(model_says, fit_model(train, learner=learner))


def labels_only(train):
    return trained(train.take(train.labelled))


def supervised(train):
    """Logistic regression on the same traits, of the labelled windows."""

    def traits(windows):
        return stack(windows.features, SPEED_TRAITS, len(windows))

    train = train.take(train.labelled)
    fitted = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        traits(train), train.style, logisticregression__sample_weight=train.balanced_weights([])
    )
    return lambda piece: train.styles[fitted.predict_proba(traits(piece)).mean(axis=0).argmax()]


def no_labels(train):
    """The built-in style, or the nearest of those in use."""
    cut_offs = score_cut_offs(train.styles)
    return lambda piece: train.styles[
        np.searchsorted(cut_offs, on_models_scale(piece.features[POOLED_SCORE].mean()))
    ]


def score_recut(train):
    """The style whose labels have the nearest mean built-in score."""
    weights, score = train.weights(), train.features[POOLED_SCORE]
    means = np.array(
        [np.average(score, weights=weights * (train.style == k)) for k in range(len(train.styles))]
    )
    return lambda piece: train.styles[np.abs(means - piece.features[POOLED_SCORE].mean()).argmin()]


METHODS = {
    "default": trained,
    "labels only": labels_only,
    "logistic": supervised,
    "no labels": no_labels,
    "score, recut": score_recut,
}


def accuracies(logs, labels, methods, count=LABELS):
    """Each method's balanced accuracy on one task."""
    corpus = read_corpus(logs, ReadOptions())
    examples = place_labels(corpus, labels.select("trip", "style"))[0].only(TRAIT_NAMES)
    piece = corpus.windows["trip"].str.replace(r"#\d+$", "")
    pieces = {name: examples.take((piece == name).to_numpy()) for name in piece.unique()}
    right = defaultdict(lambda: defaultdict(list))
    for draw, given, test in splits(labels, count):
        train = examples.keep_labels(piece.is_in(given["trip"].to_list()).to_numpy())
        train = train.take(~piece.is_in(test["trip"].to_list()).to_numpy())
        for name, method in methods.items():
            if name == "no labels" and not examples.ordered:
                continue
            says = method(train) if train.rows_per_style().all() else lambda _: UNKNOWN
            for trip, style in test.select("trip", "style").rows():
                right[name][draw, style].append(trip in pieces and says(pieces[trip]) == style)
    return {name: np.mean([np.mean(each) for each in own.values()]) for name, own in right.items()}


def tasks(drives, development, methods, *, coarse):
    rows = []
    for name in TASKS:
        if task := build(drives, name, development=development):
            rows.append({"task": name} | accuracies(*task, methods))
            if coarse:
                every = {"default, all labels": trained, "logistic, all labels": supervised}
                rows[-1] |= accuracies(*task, every, count=len(task[1]))
                task = build(drives, name, development=development, step_s=COARSE_STEP_S)
                rows[-1] |= accuracies(*task, {f"default at {COARSE_STEP_S} s": trained})
    show(rows)


def studies(drives, development):
    """Simulated studies, with single windows as the labels and each driver left out in turn."""
    rows = defaultdict(list)
    for source in instructed.SOURCES:
        logs, labels = instructed.build(drives, source, development=development)
        corpus = read_corpus(logs, ReadOptions())
        trip = corpus.windows["trip"].str.replace(r"#\d+$", "")
        for styles in STYLES[1:], STYLES:
            rng, right = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
            for _ in range(DRAWS):
                study = instructed.study(labels, styles, rng)
                examples = place_labels(corpus, study.select("trip", "style"))[0].only(TRAIT_NAMES)
                driver = trip.replace_strict(study["trip"], study["driver"], default=-1).to_numpy()
                examples = replace(examples, driver=driver).take(examples.labelled)
                for name, style, said in study_verdicts(examples, rng):
                    right[name][style].append(said == style)
            found = {n: np.mean([*map(np.mean, own.values())]) for n, own in right.items()}
            rows[styles].append({"task": f"{source}, {len(styles)} styles"} | found)
    for table in rows.values():
        show(table)


def study_verdicts(examples, rng):
    """Each method's name, with the true style of each trip and the one that it says."""
    for driver in np.unique(examples.driver):
        held = examples.driver == driver
        train = draw_labels(one_row_a_window(examples.take(~held)), LABELS, rng)
        trips = [examples.take(examples.trip == trip) for trip in np.unique(examples.trip[held])]
        for name, method in METHODS.items():
            says = method(train)
            yield from ((name, trip.styles[trip.style[0]], says(trip)) for trip in trips)


def show(rows):
    table = pl.DataFrame(rows)
    means = table.select(pl.lit("mean").alias("task"), pl.exclude("task").mean())
    print(pl.concat([table, means]).write_csv(float_precision=3))


def stretches(drives, development):
    """Answer the labelling page by thirds of the acceleration that it draws, on POLIDriving.

    With ``development`` None, all seven trips are shown.
    """
    source = SOURCES["polidriving"]
    logs = [
        trip.source
        for trip in trips_of(drives, "polidriving")
        if development is None or source.is_development(trip.driver, trip.name) == development
    ]
    corpus = read_for_labels(logs, ReadOptions(), None, None, Workers(), attach=Trace.of)
    for rule, size_of in SIZES.items():
        right, shown = np.array([sitting(corpus, size_of, n) for n in range(DRAWS)]).T
        print(
            f"By the {rule}: {right.mean():.1f} of {STRETCHES} when trained without each "
            f"({right.min()} to {right.max()}); the page shows {shown.mean():.1f}"
        )


def sitting(corpus, size_of, skips):
    """How many answers the others get right, and how many the page says. It starts with skips."""
    with TemporaryDirectory() as folder:
        session = Session(corpus, Path(folder) / "labels.csv")
        sizes = [
            size_of(corpus.attached[trip].signals["acceleration_mps2"][a * RATE_HZ : b * RATE_HZ])
            for trip, _, a, b in session.stretches.each
        ]
        third = np.searchsorted(np.quantile(sizes, [1 / 3, 2 / 3]), sizes)
        for asked in range(skips + STRETCHES):
            number = next(session.choose())
            session.record(Answer(number, UNKNOWN if asked < skips else STYLES[third[number]]))
        shown = session.progress()["right"]
        examples = place_styles(Labels.read(corpus, session.labels, None))[0].only(TRAIT_NAMES)
    right = 0
    for row in np.unique(examples.row[examples.labelled]):
        own = examples.take(examples.row == row)
        model = fit_model(examples.keep_labels(examples.row != row))
        right += model_says(model, own) == own.styles[own.style[0]]
    return right, shown


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, *wanted = sys.argv[1:]
    drives, development = Path(folder), "--development" in wanted
    parts = set(wanted) - {"--development"} or {"tasks", "learners", "studies", "stretches"}
    if "tasks" in parts:
        tasks(drives, development, METHODS, coarse=True)
    if "learners" in parts:
        others = {name: partial(trained, learner=name) for name in LEARNERS}
        tasks(drives, development, {"default": trained} | others, coarse=False)
    if "studies" in parts:
        studies(drives, development)
    if "stretches" in parts:
        stretches(drives, development or None)
