"""Time ML-kNN, the ranking measures and stratification beside their peers.

    python benchmarks/multilabel_speed.py DATA/multilabel [knn] [metrics] [splits]

``knn`` and ``splits`` need scikit-multilearn-ng. Each time is the processor time of the best of
a few warm runs, so set OMP_NUM_THREADS=1.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import metrics as reference
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import KFold

from drivestyle.learn import metrics
from drivestyle.learn.datasets import read_arff
from drivestyle.learn.multilabel import (
    IterativeStratifiedKFold,
    MLkNN,
)


def seconds(work, runs=3):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=runs))


def race(what, ours, peer, peer_runs=3):
    fast, slow = seconds(ours, 5), seconds(peer, peer_runs)
    print(
        f"{what:34} ours {fast:7.3f} s   peer {slow:7.3f} s   {slow / fast:5.1f} times", flush=True
    )


def fit_predict(kind, X, Y, new):
    return kind().fit(X, Y).predict(new)


def generated(rows):
    X, Y = make_multilabel_classification(
        rows, 100, n_classes=20, n_labels=3, allow_unlabeled=False, random_state=0
    )
    return X[: rows * 4 // 5], Y[: rows * 4 // 5], X[rows * 4 // 5 :]


def knn(folder):
    from skmultilearn.adapt import MLkNN as Peer

    train, test = (read_arff(folder / f"yeast/yeast-{part}.arff") for part in ("train", "test"))
    for name, data, runs in (
        ("yeast", (train.X, train.Y, test.X), 5),
        ("20,000 rows", generated(20_000), 2),
    ):
        race(
            f"ML-kNN, {name}", *(partial(fit_predict, kind, *data) for kind in (MLkNN, Peer)), runs
        )


def ranking(_):
    rng = np.random.default_rng(0)
    scores = rng.random((100_000, 100))
    for share in (0.05, 0.5):
        Y = (rng.random(scores.shape) < share).astype(int)
        for ours, peer in (
            (metrics.average_precision, reference.label_ranking_average_precision_score),
            (metrics.ranking_loss, reference.label_ranking_loss),
            (metrics.coverage, reference.coverage_error),
        ):
            name = f"{ours.__name__}, {share:.0%} relevant"
            race(name, partial(ours, Y, scores), partial(peer, Y, scores), 1)


def folds(splitter, Y):
    return [test for _, test in splitter().split(Y, Y)]


def splits(folder):
    from skmultilearn.model_selection import IterativeStratification

    splitters = {
        "ours": IterativeStratifiedKFold,
        "peer": partial(IterativeStratification, n_splits=5, order=1),
        "random": partial(KFold, 5, shuffle=True, random_state=0),
    }
    for name in ("yeast", "bibtex"):
        Y = read_arff(folder / name / f"{name}-train.arff").Y
        race(f"5 folds, {name}", *(partial(folds, splitters[who], Y) for who in ("ours", "peer")))
        for who, splitter in splitters.items():
            counts = np.array([Y[test].sum(axis=0) for test in folds(splitter, Y)])
            error = np.abs(counts - Y.sum(axis=0) / 5).mean()
            print(f"  {who}: a label's count in a fold is off by {error:.2f} rows")


if __name__ == "__main__":
    parts = {"knn": knn, "metrics": ranking, "splits": splits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.folder)
