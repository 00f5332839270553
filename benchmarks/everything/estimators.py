"""A case for every public estimator, splitter and ranking measure of ``drivestyle.learn``.

A rival is a peer, which is another package's version of the method; or else the nearest thing
that a scikit-learn user has; or a floor, which does only a part of the job that none can avoid.
"""

import inspect
import pkgutil
import re
from dataclasses import replace
from importlib import import_module

from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.discovery import all_estimators

import drivestyle.learn.metrics
from benchmarks.everything import inputs
from benchmarks.everything.case import Call, Case

PREDICT, TRANSFORM = "{}.fit(X, y).predict(new)", "{}.fit(X, y).transform(new)"
SPLIT, MEASURE = "list({}.split(X, y))", "{}(y, X)"
ALL_LABELLED = "{}.fit(X, np.arange(len(y)) % 2).predict(new)"
LABELLED_ONLY = "{}.fit(X[y >= 0], y[y >= 0]).transform(new)"

_SKLEARN = {name: kind.__module__.partition("._")[0] for name, kind in all_estimators()}


def public_estimators():
    """Return the module of every estimator and splitter that ``drivestyle.learn`` exports."""
    modules = pkgutil.iter_modules(drivestyle.learn.__path__, "drivestyle.learn.")
    return {
        name: module.__name__
        for module in (import_module(entry.name) for entry in modules)
        for name in getattr(module, "__all__", ())
        if inspect.isclass(kind := getattr(module, name))
        and issubclass(kind, BaseEstimator | BaseCrossValidator)
    }


def _imports(code, modules):
    names = [name for name in re.findall(r"(?<![.\w])\w+", code) if name in modules]
    return "\n".join(["import numpy as np", *(f"from {modules[n]} import {n}" for n in names)])


def nearest(name, code, use=PREDICT, setup="", **options):
    """A rival from scikit-learn. Its input is filled in by the case."""
    setup = f"{_imports(code, _SKLEARN)}\n{setup}"
    return Call(setup, use.format(code), None, **{"name": name, "compiles": False, **options})


def peer(name, package, setup, code, use=PREDICT, **options):
    return nearest(f"peer: {name}", code, use, setup, needs=package, **options)


def qn_s3vm(kernel):
    setup = "from benchmarks.qn_s3vm import QnS3vm"
    return peer("QN-S3VM", "semisupervised", setup, f"QnS3vm({kernel!r})")


def multilearn(module, code, use=PREDICT, **options):
    setup = f"from skmultilearn import {module}"
    return peer("multilearn-ng", "skmultilearn", setup, f"{module}.{code}", use, **options)


def fast_select(code):
    return peer("fast-select", "fast_select", "import fast_select", code, TRANSFORM, compiles=True)


def sequential(classifier, **options):
    code = f"SequentialFeatureSelector({classifier}, n_features_to_select=3)"
    return nearest("peer: scikit-learn", code, TRANSFORM, **options)


def measure(name):
    setup = f"from sklearn.metrics import {name}"
    return nearest("peer: scikit-learn", name, MEASURE, setup)


LINEAR_SVM = nearest("floor: LinearSVC, all labels", "LinearSVC()", ALL_LABELLED)
SELF_TRAINING = nearest(
    "self-trained SVC", "SelfTrainingClassifier(CalibratedClassifierCV(SVC(), ensemble=False))"
)
LOGISTIC = nearest("logistic per label", "OneVsRestClassifier(LogisticRegression())")
SVMS = nearest("LinearSVC per label", "OneVsRestClassifier(LinearSVC())")
CHAIN = nearest("logistic chain", "ClassifierChain(LogisticRegression())")
FOREST = nearest("random forest", "RandomForestClassifier(random_state=0)")
KERNEL_RIDGE = nearest("peer: KernelRidge", "KernelRidge(kernel='rbf')")
NEIGHBOURS = "NearestNeighbors(n_neighbors={}, p={}).fit(X).kneighbors(np.vstack([X, new]))"
EUCLIDEAN = nearest("floor: neighbour search", NEIGHBOURS.format(11, 2), "{}")
MANHATTAN = nearest("floor: neighbour search", NEIGHBOURS.format(16, 1), "{}")
NAIVE_BAYES = nearest("naive Bayes per label", "OneVsRestClassifier(MultinomialNB())")
BOOSTING = nearest(
    "boosted trees per label", "OneVsRestClassifier(HistGradientBoostingClassifier())"
)
ENTROPY_TREE = nearest("entropy tree", "DecisionTreeClassifier(criterion='entropy')")
F_TEST = nearest("floor: F test", "SelectKBest()", TRANSFORM)
RBF_S3VM = qn_s3vm("rbf"), SELF_TRAINING
POWERSET = "np.unique(y, axis=0, return_inverse=True)[1]"
FOLDS = nearest(
    "floor: KFold", "KFold(5, shuffle=True)", SPLIT, "from sklearn.model_selection import KFold"
)

# For each table, rows of: ours, what is done with it, its input, and its rivals in order.
TABLES = {
    "Semi-supervised": [
        ("AutoSemiSupervised()", PREDICT, inputs.clusters, *RBF_S3VM),
        ("TSVM()", PREDICT, inputs.clusters, *RBF_S3VM),
        ("TSVM(kernel='linear')", PREDICT, inputs.many_clusters, qn_s3vm("linear"), LINEAR_SVM),
        ("PTSVM()", PREDICT, inputs.clusters, *RBF_S3VM),
        ("MDASSVM()", PREDICT, inputs.clusters, *RBF_S3VM),
        ("BranchAndBoundS3VM()", PREDICT, inputs.few_clusters, LINEAR_SVM),
        ("IMLCU()", PREDICT, inputs.many_clusters, LINEAR_SVM),
        (
            *("MDA()", TRANSFORM, inputs.many_clusters),
            nearest("floor: LDA", "LinearDiscriminantAnalysis()", LABELLED_ONLY),
        ),
        ("LabelledSplit()", SPLIT, inputs.many_clusters, FOLDS),
    ],
    "Multi-label, on a table": [
        ("AutoMultiLabel()", PREDICT, inputs.table, FOREST),
        ("MLkNN()", PREDICT, inputs.table, multilearn("adapt", "MLkNN()"), EUCLIDEAN),
        ("IMLLA()", PREDICT, inputs.table, MANHATTAN),
        ("FFMLLA()", PREDICT, inputs.table, MANHATTAN),
        ("KernelELM()", PREDICT, inputs.table, KERNEL_RIDGE),
        ("MLASRKELM()", PREDICT, inputs.table, KERNEL_RIDGE),
        ("RankSVM()", PREDICT, inputs.table, SVMS),
        ("LIFT(random_state=0)", PREDICT, inputs.table, FOREST),
        ("BoosTexter()", PREDICT, inputs.table, BOOSTING),
        ("ADTBoostMH()", PREDICT, inputs.table, BOOSTING),
        ("MLC45()", PREDICT, inputs.table, ENTROPY_TREE),
        (
            "BPMLL(random_state=0)",
            PREDICT,
            inputs.table,
            nearest("MLP of its size", "MLPClassifier(8, max_iter=100, random_state=0)"),
        ),
        (
            *("LabelPowerset()", PREDICT, inputs.table),
            nearest(
                "peer: LogisticRegression",
                f"LogisticRegression().fit(X, {POWERSET}).predict(new)",
                "{}",
            ),
        ),
        (
            "LabelFrequency()",
            PREDICT,
            inputs.table,
            nearest("peer: DummyClassifier", "DummyClassifier()"),
        ),
    ],
    "Multi-label, on text": [
        ("BinaryRelevance()", PREDICT, inputs.text, LOGISTIC),
        ("HierarchyConsistent()", PREDICT, inputs.text, LOGISTIC),
        ("LearnedThreshold()", PREDICT, inputs.text, LOGISTIC),
        (
            *("RAkEL(random_state=0)", PREDICT, inputs.text),
            multilearn("ensemble", "RakelO(LogisticRegression(), 30, 3, [False, True])"),
            FOREST,
        ),
        ("CML()", PREDICT, inputs.text, CHAIN),
        ("CMLF()", PREDICT, inputs.text, CHAIN),
        ("MLME()", PREDICT, inputs.text, CHAIN),
        ("MFoM()", PREDICT, inputs.text, LOGISTIC),
        ("StackedSVM()", PREDICT, inputs.text, SVMS),
        ("MaximalMarginLabelling()", PREDICT, inputs.text, SVMS),
        (
            "MMP()",
            PREDICT,
            inputs.text,
            nearest(
                "perceptron per label", "OneVsRestClassifier(Perceptron(max_iter=1, tol=None))"
            ),
        ),
        ("PMM1()", PREDICT, inputs.text, NAIVE_BAYES),
        ("PMM2()", PREDICT, inputs.text, NAIVE_BAYES),
        ("McCallumMixture()", PREDICT, inputs.text, NAIVE_BAYES),
        (
            *("IterativeStratifiedKFold()", SPLIT, inputs.text),
            multilearn("model_selection", "IterativeStratification(5, order=1)", SPLIT),
            FOLDS,
        ),
    ],
    "Ranking measures": [
        (
            "average_precision",
            MEASURE,
            inputs.scores,
            measure("label_ranking_average_precision_score"),
        ),
        ("ranking_loss", MEASURE, inputs.scores, measure("label_ranking_loss")),
        ("coverage", MEASURE, inputs.scores, measure("coverage_error")),
    ],
    "Feature selection": [
        (
            "ReliefF(n_jobs=1)",
            TRANSFORM,
            inputs.features,
            fast_select("fast_select.ReliefF(10, n_neighbors=10, n_jobs=1)"),
            F_TEST,
        ),
        (
            "MRMR(categorical_features='all')",
            TRANSFORM,
            inputs.binned_features,
            fast_select("fast_select.mRMR(10)"),
            F_TEST,
        ),
        (
            "SubsetSelector()",
            TRANSFORM,
            inputs.features,
            fast_select("fast_select.CFS(n_jobs=1)"),
            F_TEST,
        ),
        ("SubsetSelector('best_first', 'consistency')", TRANSFORM, inputs.features, F_TEST),
        (
            "SubsetSelector('forward', GaussianNB(), 3)",
            TRANSFORM,
            inputs.features,
            sequential("GaussianNB()"),
        ),
        (
            "SubsetSelector('forward', KNeighborsClassifier(), 3)",
            TRANSFORM,
            inputs.features,
            sequential("KNeighborsClassifier()"),
        ),
        (
            "SubsetSelector('forward', 'c45', 3)",
            TRANSFORM,
            inputs.features,
            sequential("DecisionTreeClassifier(criterion='entropy')"),
        ),
        ("C45()", PREDICT, inputs.features, ENTROPY_TREE),
        (
            "MDLDiscretizer()",
            TRANSFORM,
            inputs.features,
            nearest("quantile bins", "KBinsDiscretizer(encode='ordinal')", TRANSFORM),
        ),
        (
            "TreeAugmentedNB()",
            PREDICT,
            inputs.features,
            nearest("floor: naive Bayes", "GaussianNB()"),
        ),
    ],
}


def cases():
    measures = dict.fromkeys(drivestyle.learn.metrics.METRICS, "drivestyle.learn.metrics")
    modules = _SKLEARN | public_estimators() | measures
    for table, rows in TABLES.items():
        for code, use, variables, *rivals in rows:
            ours = Call(_imports(code, modules), use.format(code), variables)
            rivals = [replace(rival, variables=variables) for rival in rivals]
            yield Case(table, re.sub(r"\(((random_state|n_jobs)=\d)?\)$", "", code), ours, rivals)
