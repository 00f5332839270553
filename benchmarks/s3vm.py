"""The semi-supervised SVMs beside their peers: python -m benchmarks.s3vm PART DATA.

All parts but growth need the peers, in an environment of their own:
``pip install . torch`` and ``pip install --no-deps semisupervised lamda-ssl``.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.svm import LinearSVC

from benchmarks.qn_s3vm import QnS3vm
from benchmarks.semisupervised_sets import BOOK, book_set, hide, two_gaussians
from drivestyle.learn import semisupervised


class LamdaTSVM:
    """LAMDA-SSL's TSVM less its slow probabilities, repaired for today's scikit-learn."""

    def fit(self, X, y):
        ClassifierMixin._estimator_type = "classifier"
        from LAMDA_SSL.Algorithm.Classification.TSVM import TSVM

        self.model = TSVM(probability=False).fit(X[y >= 0], y[y >= 0], X[y < 0])
        return self

    def predict(self, X):
        return self.model.predict(X, Transductive=False)


def race(models, X, y, splits):
    """Print each model's median seconds and mean error on the unlabelled rows."""
    for name, model in models.items():
        seconds, errors = [], []
        for labelled in splits:
            target = y if name == "LinearSVC, all labels" else hide(y, labelled)
            start = time.perf_counter()
            model.fit(X, target)
            seconds.append(time.perf_counter() - start)
            errors.append(100 * np.delete(model.predict(X) != y, labelled).mean())
        found = f"{np.median(seconds):7.3f} s (first {seconds[0]:.2f}) {np.mean(errors):5.1f}%"
        print(f"{name:22} {found}", flush=True)


def tsvms(kernel):
    methods = ("cccp", "switching")
    return {f"TSVM {m}": semisupervised.TSVM(kernel=kernel, method=m) for m in methods}


def linear(_):
    X, y = two_gaussians(200_000)
    peers = {"LinearSVC, all labels": LinearSVC(), "QN-S3VM": QnS3vm("linear")}
    race(tsvms("linear") | peers, X, y, np.arange(300).reshape(3, 100))


def rbf(data):
    X, y, splits = book_set(data, "digit1")
    race(tsvms("rbf") | {"QN-S3VM": QnS3vm("rbf")}, X, y, splits)


def auto(data):
    for name in ("digit1", "g241c"):
        X, y, splits = book_set(data, name)
        models = {"AutoSemiSupervised": semisupervised.AutoSemiSupervised()}
        race(models | {"LAMDA-SSL TSVM": LamdaTSVM()}, X, y, splits[:3])


def peer_error(data):
    for name in BOOK:
        print(name)
        X, y, splits = book_set(data, name)
        if sparse.issparse(X):  # The same distances in far fewer columns, or the peer takes long.
            values, vectors = np.linalg.eigh((X @ X.T).toarray())
            X = vectors * np.sqrt(np.maximum(values, 0))
        race({"QN-S3VM": QnS3vm("rbf")}, X, y, splits)


def growth(_):
    for name in ("TSVM", "MDASSVM", "AutoSemiSupervised"):
        for rows in (1000, 10_000, 100_000):
            X, y = two_gaussians(rows)
            tracemalloc.start()
            race({f"{name[:12]} {rows:,}": getattr(semisupervised, name)()}, X, y, [range(100)])
            print(f"{'':22} {tracemalloc.get_traced_memory()[1] / 1e6:7.0f} MB")
            tracemalloc.stop()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (linear, rbf, auto, peer_error, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, help="the public data folder")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data)
