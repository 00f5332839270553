"""Accuracy and time of the multi-label learners, beside scikit-learn's.

    python benchmarks/multilabel_survey.py DATA/multilabel PART [--sets NAME...] [--learner SPEC...]

``auto`` races AutoMultiLabel with a grid-searched RBF SVC, and ``table`` measures every learner,
both on the standard splits. ``forest`` times fits on enron against a 500-tree random forest.
``develop`` cross-validates on training rows alone, and is the part to use when choosing a default.
Times are warm processor time: set OMP_NUM_THREADS=1.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from drivestyle.experiments.compare.datasets import find_datasets
from drivestyle.learn import metrics
from drivestyle.learn.comparison import Protocol, Task, parse_learners, run_folds
from drivestyle.learn.multilabel import AutoMultiLabel

SEVEN = ["yeast", "emotions", "enron", "medical", "flags", "birds", "yahoo-arts"]
STANDARD = Protocol(standard_split=True)


def read(folder, names):
    return [find_datasets([str(folder / name)], STANDARD).tasks[0] for name in names]


def fit_seconds(learner, X, Y):
    started = time.process_time()
    learner.fit(X, Y)
    return time.process_time() - started


def warm(learner):
    X, Y = make_multilabel_classification(60, 1000, sparse=True, random_state=0)
    for form in (X, X[:, :50].toarray()):
        clone(learner).fit(form, Y).predict(form)
    return learner


def searched_svc(X):
    """One SVC a label, with C and gamma from a 3 by 3 grid in 3 folds, as a user would write it."""
    dense = not sparse.issparse(X)
    variance = X.shape[1] if dense else X.power(2).mean(0).sum() - np.square(X.mean(0)).sum()
    grid = {"estimator__C": [1, 10, 100], "estimator__gamma": np.array([0.25, 1, 4]) / variance}
    search = GridSearchCV(
        OneVsRestClassifier(SVC()),
        grid,
        scoring=lambda model, X, Y: metrics.average_precision(Y, margins(model, X)),
        cv=KFold(3, shuffle=True, random_state=0),
    )
    return make_pipeline(StandardScaler() if dense else None, search)


def margins(model, X):
    """Return a one-vs-rest model's scores, with labels that it never saw last and not at 0."""
    columns = [
        part.decision_function(X) if isinstance(part, SVC) else np.full(X.shape[0], -10.0)
        for part in model.estimators_
    ]
    return np.column_stack(columns)


def auto(arguments):
    totals = np.zeros(2)
    for task in read(arguments.folder, arguments.sets or SEVEN):
        X, Y, new, truth = (
            part[rows]
            for rows in (slice(task.n_train), slice(task.n_train, None))
            for part in (task.X, task.Y)
        )
        ours, peer = warm(AutoMultiLabel()), searched_svc(X)
        times = [fit_seconds(model, X, Y) for model in (ours, peer)]
        scores = (
            ours.decision_function(new),
            margins(peer[-1].best_estimator_, peer[0].transform(new) if peer[0] else new),
        )
        totals += times
        for name, found, seconds in zip(("AutoMultiLabel", "SVC"), scores, times, strict=True):
            print(
                f"{task.name:11} {name:15} Hamming {metrics.hamming_loss(truth, found > 0):.4f}   "
                f"precision {metrics.average_precision(truth, found):.4f}   {seconds:6.1f} s",
                flush=True,
            )
    print(f"In all {totals[0]:.1f} s against {totals[1]:.1f} s: {totals[0] / totals[1]:.2f}")


def report(tasks, learners, protocol):
    print("| Learner |", " | ".join(task.name for task in tasks), "|")
    for name, learner in learners.items():
        folds = run_folds(tasks, {name: learner}, protocol)
        shown = folds.select("dataset", "average_precision", "hamming_loss")
        means = shown.group_by("dataset", maintain_order=True).mean().drop("dataset")
        cells = means.fill_null(np.nan).iter_rows()
        print(f"| `{name}` |", *("{:.3f} / {:.3f} |".format(*cell) for cell in cells))
        for note in folds["note"].drop_nulls().unique():
            print("   ", note)


def table(arguments):
    names = arguments.sets or ["yeast", "emotions", "enron", "medical"]
    report(read(arguments.folder, names), arguments.learner, STANDARD)


def develop(arguments):
    tasks = read(arguments.folder, arguments.sets or [*SEVEN, "genbase"])
    training = [Task(task.name, task.X[: task.n_train], task.Y[: task.n_train]) for task in tasks]
    report(training, arguments.learner, Protocol(folds=3))


def forest(arguments):
    (task,) = read(arguments.folder, ["enron"])
    X, Y = task.X[: task.n_train], task.Y[: task.n_train]
    peer = RandomForestClassifier(500, random_state=0)
    limit = min(fit_seconds(peer, form, Y) for form in (X, X.toarray()))
    print(f"{'random forest':24} {limit:6.2f} s, on the faster of sparse and dense rows")
    for name, learner in arguments.learner.items():
        seconds = fit_seconds(warm(learner), X, Y)
        print(f"{name:24} {seconds:6.2f} s   {seconds / limit:.2f} of the forest", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (auto, table, develop, forest)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--learner", nargs="+", default=["all"])
    arguments = parser.parse_args()
    arguments.learner = parse_learners(arguments.learner)
    warnings.filterwarnings("ignore", "Label .* is present in all training examples")
    parts[arguments.part](arguments)
