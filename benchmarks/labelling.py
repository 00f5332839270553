"""Do the chosen stretches teach more than random ones?

usage: python benchmarks/labelling.py DRIVES_FOLDER [--development]

The choice was designed on SUMO's drivers d00 to d17 and on simulator seeds 1 and 2. This tests
d18 to d35, six at a time, while the other 30 drivers are labelled with their true styles.
`--development` leaves d18 to d35 out altogether.
"""

import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from few_labels import FIRST_TEST_DRIVER, sumo_examples

from drivestyle.errors import InputError
from drivestyle.labelling.session import Answer, Session
from drivestyle.logs import ReadOptions
from drivestyle.style.verdicts import STYLES
from drivestyle.training import Trainer
from drivestyle.training.corpus import read_corpus
from drivestyle.training.folds import assign_folds, balanced_accuracy, confusion

SIZES = (5, 10, 15, 20, 30, 60)
RUNS, RANDOM_ORDERS = 5, 5
BATCH = 10


def true_styles(drives):
    return dict(pl.read_csv(drives / "sumo" / "labels.csv").select("driver", "style").rows())


def tested(session, stretches, truth, test):
    """The confusion matrix on the test windows of what `train` makes of these stretches."""
    rows = pl.DataFrame([session.stretches.each[number] for number in stretches])
    labels = rows.with_columns(style=pl.col("driver").replace_strict(truth))
    try:
        model, _ = Trainer(labels).fit(session.corpus)
        likeliest = model.predict(test.features, test.labelled).probabilities.argmax(axis=1)
        said = np.array([STYLES.index(style) for style in model.styles])[likeliest]
    except InputError:  # one style only
        said = np.full(len(test), STYLES.index(labels["style"][0]))
    return confusion(test.style, said, None, len(STYLES))


def labelled(session, truth, batch):
    """The stretches in the order asked, and how many were answered when the verdicts settled."""
    asked, settled = [], []
    while len(asked) < max(SIZES):
        for _, number in zip(range(batch), session.choose(), strict=False):
            session.record(Answer(number, truth[session.stretches.each[number].driver]))
            asked.append(number)
        if session.progress()["settled"]:
            settled.append(len(asked))
    return asked, min(settled, default=len(asked))


def choice(drives, folder, development):
    logs, truth = pl.read_parquet(drives / "sumo" / "fleet.parquet"), true_styles(drives)
    examples, names = sumo_examples(drives), np.array(sorted(truth))
    if development:
        examples = examples.take(examples.driver < FIRST_TEST_DRIVER)
    testable = examples.keep_labels(development | (examples.driver >= FIRST_TEST_DRIVER))
    rng, shuffler = np.random.default_rng(0), np.random.default_rng(1)
    matrices, stops = defaultdict(lambda: np.zeros((RUNS, 3, 3))), []
    for run in range(RUNS):
        folds = assign_folds(testable, testable.driver, 3, rng)
        for fold in range(3):
            pool = names[np.unique(examples.driver[folds != fold])].tolist()
            corpus = read_corpus(logs.filter(pl.col("driver").is_in(pool)), ReadOptions())
            orders, test = [], examples.take(folds == fold)
            for name, batch in (f"chosen {BATCH} at a time", BATCH), ("chosen", 1):
                session = Session(corpus, folder / f"{run}-{fold}-{batch}.csv")
                asked, stop = labelled(session, truth, batch)
                orders.append((name, asked))
            stops.append(stop)
            count = len(session.stretches)
            orders += [("random", shuffler.permutation(count)) for _ in range(RANDOM_ORDERS)]
            for name, asked in orders:
                for size in SIZES:
                    matrices[name, size][run] += tested(session, asked[:size], truth, test)
            matrices["settled"][run] += tested(session, orders[1][1][:stop], truth, test)
            matrices["all"][run] += tested(session, range(count), truth, test)

    accuracy = {key: balanced_accuracy(matrix) for key, matrix in matrices.items()}
    print("Balanced accuracy a window, mean of", RUNS, "runs, with", *SIZES, "stretches")
    for name in dict(orders):
        print(f"{name}:", *(f"{accuracy[name, size].mean():.3f}" for size in SIZES))
    lead = accuracy["chosen", 30] - accuracy["random", 60]
    print(f"30 chosen less 60 random: {lead.mean():+.3f} (sd between runs {lead.std(ddof=1):.3f})")
    print(f"every stretch: {accuracy['all'].mean():.3f}")
    print(
        f"stopping when settled: {accuracy['settled'].mean():.3f}, "
        f"after a median of {np.median(stops):g} ({min(stops)} to {max(stops)})"
    )


if __name__ == "__main__":
    drives, *more = sys.argv[1:]
    with TemporaryDirectory() as scratch:
        choice(Path(drives), Path(scratch), "--development" in more)
