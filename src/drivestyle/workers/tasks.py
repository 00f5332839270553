"""Tasks: work on one log or part of one, and how to get it to a worker and do it there."""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from drivestyle.errors import LogError
from drivestyle.files import scratch_folder
from drivestyle.logs.batch import Outcome, Work, outcomes, read_ahead
from drivestyle.logs.large.partition import portable, unpacked_bytes
from drivestyle.logs.large.spill import Part
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources.download import loaded, will_be_read
from drivestyle.logs.sources.find import Source

FILE_WEIGHT = 700_000
"""Any log takes as long as so many bytes more of a large one."""


class Task(NamedTuple):
    """Work for task number ``at``. A source that ``is_part`` is not split further."""

    at: int
    source: Source
    work: Work
    is_part: bool = False


def weight(source: Source) -> int:
    """Roughly how long a source takes, as bytes of CSV. 0 for what no worker should be given."""
    if isinstance(source.content, pl.DataFrame):
        return FILE_WEIGHT + int(source.content.estimated_size())
    if isinstance(source.content, list):
        return FILE_WEIGHT + sum(trip.speed_mps.nbytes for trip in source.content)
    sizes = (FILE_WEIGHT + unpacked_bytes(file) for file in source.files)
    return sum(sizes) if will_be_read(source) else 0


def is_in_reach(source: Source, *, from_here: bool) -> bool:
    """Whether a worker, on this machine or on another, can read a source as it is."""
    if isinstance(source.content, Part):
        return from_here
    return all(from_here if file.is_local else not file.is_in_memory for file in source.files)


def carried(source: Source) -> Source | None:
    """The source with its bytes in it; None if they cannot be had, which reading it explains."""
    return portable(source) if isinstance(source.content, Part) else loaded(source)


class Packer:
    """Makes a pickled call of some tasks. What they share, such as a model, is pickled once."""

    def __init__(self, options: ReadOptions, *, for_here: bool) -> None:
        self._options = options
        self._dbc = Path(options.dbc).read_bytes() if options.dbc and not for_here else None
        # Credentials that a program gave to fsspec stay on this machine.
        fsspec = sys.modules.get("fsspec") if for_here else None
        self._stores = dict(fsspec.config.conf) if fsspec else {}
        self._works: list[int] = []
        self._shared = b""

    def call(self, tasks: Sequence[Task]) -> bytes:
        """A call that returns the outcomes of each task."""
        works = {id(task.work): task.work for task in tasks}
        if self._works != list(works):
            self._works = list(works)
            self._shared = pickle.dumps((works, self._options, self._dbc, self._stores))
        each = [(task.source, id(task.work), task.is_part) for task in tasks]
        return pickle.dumps(partial(_do, self._shared, each))


@lru_cache(maxsize=1)
def _unpacked(shared: bytes) -> tuple[dict[int, Work], ReadOptions, bytes | None]:
    works, options, dbc, stores = pickle.loads(shared)
    if stores:
        import fsspec

        fsspec.config.conf.update(stores)
    return works, options, dbc


def _do(shared: bytes, tasks: Sequence[tuple[Source, int, bool]]) -> list[list[Outcome]]:
    works, options, dbc = _unpacked(shared)
    with ExitStack() as stack:
        typed = own = os.fspath(options.dbc or "")
        if dbc is not None:
            (path := stack.enter_context(scratch_folder()) / Path(typed).name).write_bytes(dbc)
            options = replace(options, dbc=(own := str(path)))
        sources = read_ahead([source for source, _, _ in tasks], options)
        return [
            [
                (name, type(it)(str(it).replace(own, typed)) if isinstance(it, LogError) else it)
                for name, it in outcomes(source, works[work], options, is_part)
            ]
            for source, (_, work, is_part) in zip(sources, tasks, strict=True)
        ]
