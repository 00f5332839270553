"""The learners that the paper names as earlier work, on its six features, standardised.

Each takes inputs and examples for training and for testing, and returns a style a test window.
"""

import logging
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.special import log_softmax, logsumexp
from scipy.stats import norm
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from drivestyle.style.classifier import class_scores
from drivestyle.training.targets import Examples
from drivestyle.trip import Floats, Indices

Method = Callable[[Floats, Examples, Floats, Examples], Indices]
STAY = 0.98
MARKOV_STATES = 6
BLOCK_WINDOWS = 20


def _plain(estimator: Any) -> Method:
    return partial(_supervised, estimator)


def _supervised(
    estimator: Any, inputs: Floats, train: Examples, unseen: Floats, _: Examples
) -> Indices:
    fitted, known = clone(estimator), train.labelled
    if isinstance(fitted, KNeighborsClassifier):
        fitted.set_params(n_neighbors=min(5, np.bincount(train.style[known]).min()))
    return fitted.fit(inputs[known], train.style[known]).predict(unseen)


def _of_each_style(inputs: Floats, train: Examples) -> list[Floats]:
    return [inputs[train.style == code] for code in range(len(train.styles))]


def _gaussian_mixtures(inputs: Floats, train: Examples, unseen: Floats, _: Examples) -> Indices:
    mixtures = [
        GaussianMixture(
            min(3, len(own) // 20 + 1), covariance_type="diag", reg_covar=0.05, random_state=0
        ).fit(np.repeat(own, 2, axis=0) if len(own) == 1 else own)
        for own in _of_each_style(inputs, train)
    ]
    return np.argmax([mixture.score_samples(unseen) for mixture in mixtures], axis=0)


def _filtered(evidence: Floats, trip: Indices) -> Indices:
    """A Bayesian filter over each trip's windows, in which a style tends to stay."""
    likelihood = np.exp(evidence - logsumexp(evidence, axis=1, keepdims=True)) + 1e-12
    firsts = np.flatnonzero(np.diff(trip, prepend=-1))
    lengths = np.diff(firsts, append=len(trip))
    styles = likelihood.shape[1]
    belief, found = np.full((len(firsts), styles), 1 / styles), np.empty(len(trip), dtype=np.intp)
    for step in range(lengths.max()):
        live = lengths > step
        update = (STAY * belief[live] + (1 - STAY) / styles) * likelihood[firsts[live] + step]
        belief[live] = update / update.sum(axis=1, keepdims=True)
        found[firsts[live] + step] = update.argmax(axis=1)
    return found


def _svm_with_filter(inputs: Floats, train: Examples, unseen: Floats, test: Examples) -> Indices:
    fitted = SVC(class_weight="balanced").fit(inputs[train.labelled], train.style[train.labelled])
    return _filtered(log_softmax(class_scores(fitted, unseen), axis=1), test.trip)


def _markov_chains(inputs: Floats, train: Examples, unseen: Floats, test: Examples) -> Indices:
    """One chain a style over clustered driving states; its likelihoods are then filtered."""
    states = KMeans(min(MARKOV_STATES, len(inputs)), n_init=1, random_state=0).fit(inputs)
    seen, later = states.labels_, states.predict(unseen)
    counts = np.ones((len(train.styles), MARKOV_STATES, MARKOV_STATES))
    known = train.labelled & (train.trip == np.roll(train.trip, 1))
    np.add.at(counts, (train.style[known], np.roll(seen, 1)[known], seen[known]), 1)
    chances = np.log(counts / counts.sum(axis=2, keepdims=True))
    return _filtered(chances[:, np.roll(later, 1), later].T, test.trip)


def _hidden_markov(inputs: Floats, train: Examples, unseen: Floats, test: Examples) -> Indices:
    """One model a style; each two minutes of a trip go to the likeliest."""
    from hmmlearn.hmm import GaussianHMM

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it warns at every small sample
    place = np.arange(len(unseen)) - np.maximum.accumulate(
        np.where(np.diff(test.trip, prepend=-1), np.arange(len(unseen)), 0)
    )
    firsts = np.flatnonzero(place % BLOCK_WINDOWS == 0)
    sizes = np.diff(firsts, append=len(unseen))
    likelihoods = []
    for code, own in enumerate(_of_each_style(inputs, train)):
        rows = train.row[train.style == code]
        lengths = np.diff(np.flatnonzero(np.diff(rows, prepend=-1)), append=len(rows))
        sequences = len(own) >= max(60, 5 * len(lengths))
        model = GaussianHMM(
            3 if sequences else 1, covars_prior=0.5, transmat_prior=2, n_iter=5, random_state=0
        )
        if sequences:
            model.fit(own, lengths)
        else:
            model.fit(np.repeat(own, 2, axis=0))
        likelihoods.append(block_likelihoods(model, unseen, firsts, sizes))
    return np.repeat(np.argmax(likelihoods, axis=0), sizes)


def block_likelihoods(model: Any, rows: Floats, firsts: Indices, sizes: Indices) -> Floats:
    """``model.score`` of each run of rows, by one forward pass over all of them at once."""
    spreads = np.sqrt(np.diagonal(model.covars_, axis1=1, axis2=2))
    emitted = norm.logpdf(rows[:, None], model.means_, spreads).sum(axis=2)
    with np.errstate(divide="ignore"):
        forward, moves = np.log(model.startprob_) + emitted[firsts], np.log(model.transmat_)
    for step in range(1, sizes.max()):
        live = sizes > step
        reached = np.logaddexp.reduce(forward[live, :, None] + moves, axis=1)
        forward[live] = reached + emitted[firsts[live] + step]
    return np.logaddexp.reduce(forward, axis=1)


def earlier_work() -> dict[str, Method]:
    """The learners by name. The hidden Markov model is there if hmmlearn is installed."""
    methods = {
        "Gaussian mixtures": _gaussian_mixtures,
        "Fisher's discriminant": _plain(LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1)),
        "Markov chains": _markov_chains,
        "SVM with Bayesian filter": _svm_with_filter,
        "k-NN": _plain(KNeighborsClassifier()),
        "neural network": _plain(
            MLPClassifier((16,), solver="lbfgs", alpha=1, max_iter=60, random_state=0)
        ),
        "decision tree": _plain(
            DecisionTreeClassifier(max_depth=6, class_weight="balanced", random_state=0)
        ),
        "random forest": _plain(
            RandomForestClassifier(30, max_depth=8, class_weight="balanced", random_state=0)
        ),
    }
    return methods | ({"hidden Markov models": _hidden_markov} if find_spec("hmmlearn") else {})
