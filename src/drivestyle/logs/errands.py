"""Errands: work on one log or part of one, and how to get it to a worker and do it there."""

import os
import pickle
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from drivestyle.errors import LogError
from drivestyle.files import scratch_folder
from drivestyle.logs.formats import UNREAD_SUFFIXES, suffix_of
from drivestyle.logs.limits import MAX_BYTES
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.parts import PACKED, PACKING, in_parts, portable
from drivestyle.logs.reading import source_trips
from drivestyle.logs.sources import Source
from drivestyle.logs.spill import Part
from drivestyle.logs.storage import BLOCK_BYTES, File
from drivestyle.trip import Trip

FILE_WEIGHT = 100_000
"""Any log takes as long as so many bytes more of a large one."""
DOWNLOADS_AT_ONCE = 8
_NEVER_READ = (".dbc", *UNREAD_SUFFIXES.split())

Work = Callable[[Trip], Any]
Outcome = tuple[str, Any]
"""A trip's name with its result, or the name of what gave none with a ``LogError``."""


class Errand(NamedTuple):
    """Work for task number ``at``. A source that ``is_part`` is not split further."""

    at: int
    source: Source
    work: Work
    is_part: bool = False


def outcomes(
    source: Source, work: Work, options: ReadOptions, is_part: bool
) -> Generator[Outcome, None, None]:
    """Apply work to each trip of a source, in a stable order."""
    with nullcontext([source]) if is_part else in_parts(source, options) as parts:
        for part in parts:
            for one in source_trips(part, options):
                yield one.name, work(one) if isinstance(one, Trip) else one.cause


def weight(source: Source) -> int:
    """Roughly how long a source takes, as bytes of CSV. 0 for what no worker should be given."""
    if isinstance(source.content, pl.DataFrame):
        return FILE_WEIGHT + int(source.content.estimated_size())
    total = 0
    for file in source.files:
        name = (file.member or file.address).lower()
        ending = suffix_of(name)
        if ending == ".zip" or not (ending or source.asked_for) or name.endswith(_NEVER_READ):
            return 0
        is_packed = name.endswith(PACKED)
        total += FILE_WEIGHT + file.stored_bytes() * (PACKING if is_packed else 1)
    return total


def is_in_reach(source: Source, *, from_here: bool) -> bool:
    """Whether a worker, on this machine or on another, can read a source as it is."""
    if isinstance(source.content, Part):
        return from_here
    return all(from_here if file.is_local else not file.is_in_memory for file in source.files)


def carried(source: Source) -> Source | None:
    """The source with its bytes in it; None if they cannot be had, which reading it explains."""
    if isinstance(source.content, Part):
        return portable(source)
    if sum(file.stored_bytes() for file in source.files) <= MAX_BYTES:
        with suppress(OSError, LogError):
            if isinstance(source.content, File):
                return replace(source, content=source.content.loaded())
            return replace(source, content={k: v.loaded() for k, v in source.content.items()})
    return None


def downloaded(sources: Sequence[Source]) -> Iterator[Source]:
    """Each source in turn. Small remote files come several at a time, to hide the waiting."""
    for first in range(0, len(sources), 2 * DOWNLOADS_AT_ONCE):
        some = sources[first : first + 2 * DOWNLOADS_AT_ONCE]
        if any(map(_is_small_download, some)):
            with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as threads:
                some = list(
                    threads.map(lambda s: (_is_small_download(s) and carried(s)) or s, some)
                )
        yield from some


def _is_small_download(source: Source) -> bool:
    file = source.content
    if not isinstance(file, File) or file.is_local or file.member or file.content is not None:
        return False
    return 0 < file.stored_bytes() < BLOCK_BYTES and weight(source) > 0


class Packer:
    """Makes a pickled call of some errands. What they share, such as a model, is pickled once."""

    def __init__(self, options: ReadOptions, *, for_here: bool) -> None:
        self._options = options
        self._dbc = Path(options.dbc).read_bytes() if options.dbc and not for_here else None
        # Credentials that a program gave to fsspec stay on this machine.
        fsspec = sys.modules.get("fsspec") if for_here else None
        self._stores = dict(fsspec.config.conf) if fsspec else {}
        self._works: list[int] = []
        self._shared = b""

    def call(self, errands: Sequence[Errand]) -> bytes:
        """A call that returns the outcomes of each errand."""
        works = {id(errand.work): errand.work for errand in errands}
        if self._works != list(works):
            self._works = list(works)
            self._shared = pickle.dumps((works, self._options, self._dbc, self._stores))
        each = [(errand.source, id(errand.work), errand.is_part) for errand in errands]
        return pickle.dumps(partial(_do, self._shared, each))


@lru_cache(maxsize=1)
def _unpacked(shared: bytes) -> tuple[dict[int, Work], ReadOptions, bytes | None]:
    works, options, dbc, stores = pickle.loads(shared)
    if stores:
        import fsspec

        fsspec.config.conf.update(stores)
    return works, options, dbc


def _do(shared: bytes, errands: Sequence[tuple[Source, int, bool]]) -> list[list[Outcome]]:
    works, options, dbc = _unpacked(shared)
    with ExitStack() as stack:
        typed = own = os.fspath(options.dbc or "")
        if dbc is not None:
            (path := stack.enter_context(scratch_folder()) / Path(typed).name).write_bytes(dbc)
            options = replace(options, dbc=(own := str(path)))
        sources = downloaded([source for source, _, _ in errands])
        return [
            [
                (name, type(it)(str(it).replace(own, typed)) if isinstance(it, LogError) else it)
                for name, it in outcomes(source, works[work], options, is_part)
            ]
            for source, (_, work, is_part) in zip(sources, errands, strict=True)
        ]
