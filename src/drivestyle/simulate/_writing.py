"""Writing a study over an earlier one, without touching anybody else's files."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import polars as pl
from joblib import Parallel, cpu_count, delayed

from drivestyle.files import Place, publishing, write_csv
from drivestyle.simulate._study import Study

_LABELS = "labels.csv"
_RECORD = ".simulated.json"
_MAX_PROCESSES = 4


class Written(NamedTuple):
    """What is remembered of recordings once they are on disk.

    Attributes
    ----------
    labels : polars.DataFrame
        As in :class:`Study`.
    void : int
        The number of recordings that left the road, and were not written.
    """

    labels: pl.DataFrame
    void: int


def write_study(study: Study, folder: str | os.PathLike[str]) -> None:
    """Write ``logs/DRIVER/TRIP.csv`` and ``labels.csv``, replacing the study written there before.

    ``.simulated.json`` records the checksum of each file. A file is replaced or removed only if
    it still has that checksum; where another is in the way, nothing changes.

    Parameters
    ----------
    study : Study
    folder : path or address
    """
    write_parts([lambda: study], Place(folder))


def write_parts(parts: Sequence[Callable[[], Study]], place: Place) -> Written:
    """Simulate and write a study as :func:`write_study` does, one part at a time on each core."""
    jobs = min(len(parts), cpu_count(), _MAX_PROCESSES)
    with publishing(place, _RECORD, indivisible=True) as folder:
        done = Parallel(jobs)(delayed(_write_logs)(part, folder.absolute()) for part in parts)
        labels = pl.concat(part.labels for part in done)
        write_csv(labels, folder / _LABELS)
    return Written(labels, sum(part.void for part in done))


def _recordings(logs: pl.DataFrame) -> Iterator[tuple[tuple[str, str], pl.DataFrame]]:
    """As ``group_by`` gives them, but without a copy of the rows."""
    names, slices = pl.col("driver", "trip"), defaultdict(list)
    starts = logs.select(pl.any_horizontal(names.ne_missing(names.shift())).arg_true()).to_series()
    for start, stop in pairwise([*starts, len(logs)]):
        slices[logs["driver"][start], logs["trip"][start]].append(logs[start:stop])
    return ((who, pl.concat(own)) for who, own in slices.items())


def _write_logs(part: Callable[[], Study], folder: Path) -> Written:
    study = part()
    for (driver, trip), log in _recordings(study.logs):
        (path := folder / f"logs/{driver}/{trip}.csv").parent.mkdir(parents=True, exist_ok=True)
        write_csv(log, path)
    return Written(study.labels, len(study.void))
