"""Fitting every learner on every fold, keeping each result so that a run can resume."""

import hashlib
import json
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from drivestyle.files import staged
from drivestyle.fingerprint import code_digest
from drivestyle.learn.comparison._protocol import Protocol, Task, prepare
from drivestyle.learn.metrics import METRICS, all_metrics, label_scores

_MEASURED = dict.fromkeys([*METRICS, "seconds"], pl.Float64) | {"note": pl.String}
_PLACE = {"dataset": pl.String, "learner": pl.String, "repeat": pl.Int64, "fold": pl.Int64}


@dataclass(frozen=True)
class _Job:
    place: tuple[str, str, int, int]
    learner: Any
    task: Task
    rows: tuple[np.ndarray, np.ndarray]
    scaling: str
    file: Path | None


def run_folds(
    tasks: Sequence[Task],
    learners: Mapping[str, Any],
    protocol: Protocol,
    *,
    store: Path | None = None,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pl.DataFrame:
    """Return a row of the five measures for each data set, learner, repeat and fold.

    Parameters
    ----------
    tasks : sequence of Task
        The data sets, each with a name of its own.
    learners : mapping of str to estimator
        Each needs ``predict``, and ``decision_function`` or ``predict_proba``.
    protocol : Protocol
    store : Path, optional
        A folder that keeps each result as its fit ends, under a hash of the rows, scaling, learner
        settings and learners' code. A result that is found there is not computed again.
    n_jobs : int, optional
        How many fits to run at once.
    progress : callable, optional
        Called as ``progress(done, total)`` after each fit.

    Returns
    -------
    polars.DataFrame
        A fit that raises has ``failed`` set and the error in ``note``. One that came from
        ``store`` has ``reused`` set.
    """
    if len({task.name for task in tasks}) < len(tasks):
        raise ValueError("Each data set needs a name of its own.")
    jobs = list(_jobs(tasks, learners, protocol, store))
    results = {at: kept for at, job in enumerate(jobs) if (kept := _stored(job.file))}
    reused = set(results)
    progress(len(results), len(jobs))
    work = (delayed(_measure)(at, job) for at, job in enumerate(jobs) if at not in reused)
    for at, result in Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(work):
        results[at] = result
        if (file := jobs[at].file) and "seconds" in result:
            with staged(file.parent) as scratch:
                (scratch / file.name).write_text(json.dumps(result), encoding="utf-8")
        progress(len(results), len(jobs))
    rows = [
        dict(zip(_PLACE, job.place, strict=True)) | results[at] | {"reused": at in reused}
        for at, job in enumerate(jobs)
    ]
    table = pl.DataFrame(rows, schema=_PLACE | _MEASURED | {"reused": pl.Boolean})
    return table.fill_nan(None).with_columns(failed=pl.col("seconds").is_null())


def _jobs(
    tasks: Sequence[Task], learners: Mapping[str, Any], protocol: Protocol, store: Path | None
) -> Iterator[_Job]:
    code = code_digest(Path(__file__).parents[1])
    for task in tasks:
        scaling = protocol.scaling(task)
        content = f"{code} {scaling} {task.digest()}"
        for repeat in range(protocol.repeats):
            splits = protocol.splits(task, repeat)
            for name, learner in learners.items():
                seeded = _under_protocol(learner, protocol, repeat)
                settings = _describe(seeded)
                for fold, rows in enumerate(splits):
                    key = hashlib.sha256(f"{content}{settings}".encode() + rows[1].tobytes())
                    file = store / f"{key.hexdigest()[:32]}.json" if store else None
                    yield _Job((task.name, name, repeat, fold), seeded, task, rows, scaling, file)


def _under_protocol(learner: Any, protocol: Protocol, repeat: int) -> Any:
    """Seed a learner, and keep it from undoing a scaling that was asked for by name."""
    settings = learner.get_params().items()
    unset = [name for name, value in settings if name.endswith("random_state") and value is None]
    changes = dict.fromkeys(unset, protocol.seed + repeat)
    if protocol.scale != "auto":
        own = [name for name, value in settings if name.rpartition("__")[2] == "scale"]
        changes |= {name: False for name in own if learner.get_params()[name] == "auto"}
    return clone(learner).set_params(**changes)


def _describe(setting: Any) -> str:
    """Spell out a learner in full, where ``repr`` would leave out defaults and long values."""
    if hasattr(setting, "get_params"):
        setting = [type(setting).__name__, *setting.get_params(deep=False).items()]
    if isinstance(setting, np.ndarray):
        setting = setting.tolist()
    if isinstance(setting, list | tuple):
        return f"[{','.join(map(_describe, setting))}]"
    return repr(setting)


def _stored(file: Path | None) -> dict[str, Any] | None:
    try:
        result = json.loads(file.read_bytes()) if file else None
    except (OSError, ValueError):
        return None
    return result if isinstance(result, dict) and result.keys() == _MEASURED.keys() else None


def _measure(at: int, job: _Job) -> tuple[int, dict[str, Any]]:
    (train, test), X, Y = job.rows, job.task.X, job.task.Y
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            known, unseen = prepare(X[train], X[test], job.scaling)
            started = time.perf_counter()
            model = clone(job.learner).fit(known, Y[train])
            predicted = model.predict(unseen)
            seconds = time.perf_counter() - started
            measures = all_metrics(Y[test], predicted, label_scores(model, unseen))
        except Exception as error:  # One learner's failure must not cost the others' results.
            return at, {"note": f"{type(error).__name__}: {error}"}
    return at, measures | {"seconds": seconds, "note": str(caught[0].message) if caught else None}
