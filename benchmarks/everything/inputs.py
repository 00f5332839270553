"""The estimators' generated inputs. No default was chosen on any of them.

Each function takes a size, and returns training rows ``X`` and ``y`` and a quarter as many ``new``
rows to predict.
"""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification

from benchmarks.everything.case import LARGE, SMALL, USUAL

SEED = 41
LABELLED = 100


def _sized(draw, usual, small=200):
    def variables(size):
        rows = {SMALL: small, USUAL: usual, LARGE: 10 * usual}[size]
        X, y = draw(rows + rows // 4)
        return {"X": X[:rows], "y": y[:rows], "new": X[rows:]}

    return variables


def _clusters(rows, labelled=LABELLED):
    """Two classes of three clusters each in 8 dimensions, seen through 30 noisy features."""
    rng = np.random.default_rng(SEED)
    centres, mixing = rng.normal(size=(6, 8)), rng.normal(size=(8, 30)) / 4
    cluster = np.arange(rows) % 6
    hidden = centres[cluster] + cluster[:, None] % 2 + 0.7 * rng.normal(size=(rows, 8))
    X = hidden @ mixing + 0.3 * rng.normal(size=(rows, 30))
    return X, np.where(np.arange(rows) < labelled, cluster % 2, -1)


def _table(rows):
    """40 features, and 10 labels of falling frequency that share 6 nonlinear causes."""
    rng = np.random.default_rng(SEED)
    inner, outer = rng.normal(size=(40, 6)) / 4, rng.normal(size=(6, 10))
    X = rng.normal(size=(rows, 40))
    scores = np.tanh(X @ inner) @ outer + 0.5 * rng.normal(size=(rows, 10))
    return X, (scores > scores.std(axis=0) * np.linspace(0.3, 1.6, 10)).astype(int)


def _text(rows, words=2000, labels=15):
    """Counts of 40 words a row: half are common to all, and half follow its 1 to 3 topics."""
    rng = np.random.default_rng(SEED)
    vocabulary = np.array([rng.permutation(words) for _ in range(labels + 1)])
    topics = (labels * rng.random((rows, 4)) ** 1.5).astype(int)
    topics[:, 1:] = np.where(rng.random((rows, 3)) < [0.5, 0.2, 0], topics[:, 1:], topics[:, :1])
    source = np.hstack([topics.repeat(5, axis=1), np.full((rows, 20), labels)])
    used = vocabulary[source, rng.zipf(1.15, source.shape) % words]
    X = sparse.csr_matrix((np.ones(used.size), (np.arange(rows).repeat(40), used.ravel())))
    X.resize(rows, words)
    return X, (topics[:, :, None] == np.arange(labels)).any(axis=1).astype(int)


def _features(rows, binned=False):
    """50 features, of which 8 are informative."""
    X, y = make_classification(rows, 50, n_informative=8, random_state=SEED)
    return (X.argsort(axis=0).argsort(axis=0) * 10 // rows if binned else X), y


def _scores(rows):
    """Scores of 50 labels, a tenth of which are relevant."""
    rng = np.random.default_rng(SEED)
    Y = (rng.random((rows, 50)) < 0.1).astype(int)
    return Y + rng.normal(size=Y.shape), Y


clusters = _sized(_clusters, 1000)
many_clusters = _sized(_clusters, 10_000)
few_clusters = _sized(partial(_clusters, labelled=6), 10, small=8)
table = _sized(_table, 1000)
text = _sized(_text, 1000)
features = _sized(_features, 1000)
binned_features = _sized(partial(_features, binned=True), 1000)
scores = _sized(_scores, 2000)
