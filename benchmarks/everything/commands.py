"""Every command, beside the script that one would write instead, or beside a floor."""

import sys
from functools import partial

from benchmarks.everything.case import LARGE, SMALL, USUAL, Case, Command

DRIVERS = {SMALL: 3, USUAL: 20, LARGE: 200}
DRIVESTYLE = [sys.executable, "-m", "drivestyle"]

WINDOWS = """
tables = {}
for path in sorted(given.glob("*.csv")) or [given]:
    log = pd.read_csv(path, parse_dates=["timestamp"], index_col="timestamp")[["speed_kmh"]]
    log = log.resample("500ms").mean().interpolate()
    log["acceleration"] = log.speed_kmh.diff(2) / 3.6
    tables[path.stem] = log.rolling(12, step=12).agg(["mean", "std", "min", "max"]).dropna()
windows = pd.concat(tables)
"""
PANDAS_WINDOWS = "import sys, pathlib, pandas as pd; given = pathlib.Path(sys.argv[1])" + WINDOWS
READ_CSV = "import sys, polars; polars.read_csv(sys.argv[1])"
READ_CANDUMP = "import sys, can; list(can.LogReader(sys.argv[1]))"
SELF_TRAINING = """
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.semi_supervised import SelfTrainingClassifier
X, trips = scale(windows.to_numpy()), windows.index.get_level_values(0).astype(int).to_numpy()
y = (trips % 3 + 1) * (trips < 12) - 1
model = SelfTrainingClassifier(LogisticRegression()).fit(X, y)
"""
CROSS_VALIDATION = """
from sklearn.model_selection import GroupKFold, learning_curve
from sklearn.svm import SVC
for learner in LogisticRegression(), SVC():
    learning_curve(learner, X[y >= 0], y[y >= 0], groups=trips[y >= 0], cv=GroupKFold(4),
                   shuffle=True, random_state=0)
"""
FORWARD_SEARCH = """
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.naive_bayes import GaussianNB
SequentialFeatureSelector(GaussianNB(), n_features_to_select=4).fit(X[y >= 0], y[y >= 0])
"""
NEIGHBOURS = """
import sys, arff, numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
table = np.array(arff.load(open(sys.argv[1]))["data"], dtype=float)
for learner in KNeighborsClassifier(10), OneVsRestClassifier(LogisticRegression()):
    cross_validate(learner, table[:, 6:], table[:, :6], scoring="average_precision")
"""


def cases(given):
    def script(name, code, source=None, **more):
        return Command(
            lambda size: [sys.executable, "-c", code, *([source(size)] if source else [])],
            name=name,
            **more,
        )

    def case(name, arguments, rival, **more):
        ours = Command(lambda size: [*DRIVESTYLE, *name.split()[:1], *arguments(size)], **more)
        return Case("Commands", name, ours, [rival])

    def into(*extra):
        return lambda size: [given.logs(size), "--out", given.out(), *extra]

    def of_quarter(*extra):
        return lambda size: [given.quarter(size), "--out", given.out(), *extra]

    def with_file(option, file, size):
        return [given.located_logs(size), "--out", given.out(), option, file()]

    def labelled(size):
        return [given.logs(size), "--labels", given.copied_labels()]

    def study(size):
        return ["--out", given.out(), "--drivers", DRIVERS[size]]

    once = {"sizes": (SMALL,)}
    polars = script("floor: import Polars", "import polars", **once)
    sklearn = script("floor: import scikit-learn", "import sklearn.svm, polars", **once)
    pandas = script("pandas script", PANDAS_WINDOWS, given.logs)
    pandas_once = script("pandas script", PANDAS_WINDOWS, given.one_log)
    learning = PANDAS_WINDOWS + SELF_TRAINING
    trained = script("pandas and self-training", learning, given.logs)

    yield case("--help", lambda _: [], polars, **once)
    yield case("demo", lambda _: ["--out", given.out()], polars, **once)
    yield case("analyze --no-report", into("--no-report"), pandas)
    yield case("analyze", into(), pandas)
    yield case("analyze --model", lambda size: into("--model", given.model())(size), pandas)
    dated = script("pandas script", PANDAS_WINDOWS, given.quarter)
    yield case("analyze --price", of_quarter("--price", 1.8), dated)
    yield case("analyze --from --to", of_quarter("--from", "2026-02", "--to", "2026-02"), dated)
    yield case(
        "analyze --coached", lambda size: of_quarter("--coached", given.coached())(size), dated
    )
    located = script("pandas script", PANDAS_WINDOWS, given.located_logs)
    for option, file in ("--map", given.map), ("--reference", given.reference):
        yield case(f"analyze {option}", partial(with_file, option, file), located)
    yield case(
        "reference",
        lambda size: [given.located_logs(size), "--out", f"{given.out()}/r.json"],
        located,
    )
    yield case(
        "analyze (a phone)",
        lambda size: [given.phone_log(size), "--out", given.out()],
        script("floor: Polars reads it", READ_CSV, given.phone_log),
    )
    yield case("inspect", lambda size: [given.one_log(size)], pandas_once)
    yield case("watch", lambda size: [given.one_log(size), "--no-follow"], pandas_once)
    yield case(
        "watch (candump)",
        lambda size: [given.can_log(size), "--no-follow"],
        script("floor: python-can reads it", READ_CANDUMP, given.can_log),
    )
    yield case("export", lambda _: ["--out", given.out()], polars, **once)
    yield case(
        "export --model", lambda _: ["--out", given.out(), "--model", given.model()], polars, **once
    )
    yield case("train", lambda size: [*labelled(size), "--out", f"{given.out()}/m.json"], trained)
    yield case("label --next 10", lambda size: [*labelled(size), "--next", 10], trained)
    for name, rival, code in (
        ("evaluate", "two learning curves", CROSS_VALIDATION),
        ("select", "a forward search of 8 features", FORWARD_SEARCH),
    ):
        floor = script(f"floor: {rival}", learning + code, given.logs)
        yield case(name, lambda size: [*labelled(size), "--out", given.out()], floor)
    yield case("simulate", study, polars)
    learners = ["--learner", "MLkNN", "--learner", "BinaryRelevance"]
    yield case(
        "compare",
        lambda size: [given.table(size), "--out", given.out(), *learners],
        script("scikit-learn script", NEIGHBOURS, given.table),
    )
    # The papers' own numbers of splits take minutes.
    fewest = {
        "driving-style": ["--repeats", 2],
        "ffmlla": [],
        "mdassvm": ["--runs", 2],
        "selection": [],
    }
    for name, few in fewest.items():
        title = " ".join(map(str, ["reproduce", name, *few]))
        yield case(title, lambda _, own=(name, *few): [*own, "--out", given.out()], sklearn, **once)
