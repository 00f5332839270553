"""Feature selection beside its peers, on 5,000 rows of 100 features, 10 of them informative.

    python benchmarks/selection.py [TASK...] [--weka weka.jar] [--jobs 2] [--rows 5000]

Needs fast-select and mlxtend, and for "consistency" Java and Weka. Quick tasks take turns and
report the best of several runs; a slow peer runs once. "scale" times drivestyle alone.
"""

import argparse
import re
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

QUICK = ("relieff", "mrmr", "cfs")
TASKS = (*QUICK, "consistency", "forward_nb", "exhaustive_nb", "forward_knn")


def table(task, rows):
    X, y = make_classification(rows, 100, n_informative=10, random_state=0)
    if task == "mrmr":
        X = X.argsort(axis=0).argsort(axis=0) * 10 // rows
    return (X[:, :12] if task == "exhaustive_nb" else X), y


def ours(task, options):
    from drivestyle.learn.selection import MRMR, ReliefF, SubsetSelector

    selector = {
        "relieff": ReliefF(10, n_jobs=options.jobs),
        "mrmr": MRMR(10, categorical_features="all"),
        "cfs": SubsetSelector("best_first", "cfs"),
        "consistency": SubsetSelector("best_first", "consistency"),
        "forward_nb": SubsetSelector("forward", GaussianNB(), 10),
        "exhaustive_nb": SubsetSelector("exhaustive", GaussianNB()),
        "forward_knn": SubsetSelector("forward", KNeighborsClassifier(), 10),
    }[task]
    return lambda X, y: selector.fit(X, y).get_support(indices=True)


def peer(task, options):
    jobs = options.jobs
    if task in QUICK:
        import fast_select

        return {
            "relieff": lambda X, y: (
                fast_select.ReliefF(10, n_neighbors=10, n_jobs=jobs).fit(X, y).top_features_
            ),
            "mrmr": lambda X, y: fast_select.mRMR(10).fit(X, y).top_features_,
            "cfs": lambda X, y: fast_select.CFS(n_jobs=jobs).fit(X, y).selected_indices_,
        }[task]
    from mlxtend import feature_selection as mlxtend
    from sklearn.feature_selection import SequentialFeatureSelector

    forward = mlxtend.SequentialFeatureSelector(GaussianNB(), 10, cv=5, n_jobs=jobs)
    exhaustive = mlxtend.ExhaustiveFeatureSelector(
        GaussianNB(), max_features=12, cv=5, print_progress=False, n_jobs=jobs
    )
    knn = SequentialFeatureSelector(KNeighborsClassifier(), n_features_to_select=10, n_jobs=jobs)
    return {
        "forward_nb": lambda X, y: forward.fit(X, y).k_feature_idx_,
        "exhaustive_nb": lambda X, y: exhaustive.fit(X, y).best_idx_,
        "forward_knn": lambda X, y: knn.fit(X, y).get_support(indices=True),
    }[task]


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def weka_consistency(X, y, jar):
    """Weka's seconds, less those of starting Java and reading the file, and its subset."""

    def java(*arguments):
        command = ["java", "-cp", jar, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    header = "".join(f"@attribute x{j} numeric\n" for j in range(X.shape[1]))
    header = f"@relation task\n{header}@attribute y {{0,1}}\n@data"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.arff")
        np.savetxt(path, np.column_stack([X, y]), "%.17g", ",", header=header, comments="")
        reading, _ = timed(java, "weka.core.Instances", path)
        search = ["-s", "weka.attributeSelection.BestFirst", "-i", path]
        seconds, text = timed(java, "weka.attributeSelection.ConsistencySubsetEval", *search)
    listed = re.search(r"Selected attributes: ([\d,]+)", text)[1]
    return seconds - reading, [int(number) - 1 for number in listed.split(",")]


def side_by_side(task, options):
    X, y = table(task, options.rows)
    our_runs, peer_runs, select = [], [], ours(task, options)
    for turn in range(2 if task == "forward_knn" else 15):
        our_runs.append(timed(select, X, y))
        if task in QUICK or (turn == 0 and task != "consistency"):
            peer_runs.append(timed(peer(task, options), X, y))
    peer_runs = peer_runs or [weka_consistency(X, y, options.weka)]
    (our_s, mine), (peer_s, theirs) = (min(r, key=lambda r: r[0]) for r in (our_runs, peer_runs))
    same = "same subset" if set(mine) == set(theirs) else f"{mine} against {np.sort(theirs)}"
    print(f"{task:14} ours {our_s:.3f} s, peer {peer_s:.3f} s: {peer_s / our_s:.1f} times; {same}")


def scale(task, options):
    select = ours(task, options)
    select(*table(task, 200))
    for rows in (options.rows // 10, options.rows, options.rows * 10):
        X, y = table(task, rows)
        seconds, _ = timed(select, X, y)
        tracemalloc.start()
        select(X, y)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{task:14} {rows:7,} rows: {seconds:.3f} s, {megabytes:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--weka", default="/usr/share/java/weka.jar")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--rows", type=int, default=5000)
    options = parser.parse_args()
    for task in options.tasks:
        measure, names = (scale, TASKS[:-1]) if task == "scale" else (side_by_side, [task])
        for name in names:
            measure(name, options)


if __name__ == "__main__":
    main()
