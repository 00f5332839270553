"""One very large file of many trips, as parts that each fit in memory.

A first pass puts the columns that matter on disk and notes whose each row is, and its sample
settles the file's dialect. A second deals the rows out to parts, which all carry that dialect. The
trips get the names that reading the file whole would give them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from math import inf
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.files import scratch_folder
from drivestyle.logs.clean.trips import TripSpan, later_name, trip_spans
from drivestyle.logs.columns.clock import SAMPLE_ROWS
from drivestyle.logs.columns.identity import Identity, trip_names
from drivestyle.logs.formats import suffix_of
from drivestyle.logs.large.chunks import NotInChunks, read_chunks
from drivestyle.logs.large.index import RowIndex
from drivestyle.logs.large.spill import OWNER, Part, append, appended, joined
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.sources.file import File
from drivestyle.logs.sources.find import Source
from drivestyle.tables.limits import MAX_BYTES
from drivestyle.tables.text import damage_explained

LARGE_BYTES = 64_000_000
FITTING_BYTES = 600_000_000
PACKED = (".gz", ".parquet", ".pq")
PACKING = 16
"""Roughly how much smaller than its text a Parquet or gzip file is."""
PART_CELLS = 2_000_000
SPREAD_ROWS = 200
"""The sample has a file's first rows, and so many from each later chunk, for their dates."""
MAX_PARTS_TOGETHER = 5
"""A vehicle whose tracker may report events is kept in one part, of up to so many usual ones."""


def whole_if_it_fits(source: Source) -> Source:
    """For callers who want speed more than little memory: parts take twice as long to read."""
    if not is_large(source):
        return source
    return replace(source, whole=unpacked_bytes(source.content) <= FITTING_BYTES)


def unpacked_bytes(file: File) -> int:
    """Roughly the size of a file as text."""
    is_packed = file.name.name.lower().endswith(PACKED)
    return file.stored_bytes() * (PACKING if is_packed else 1)


def is_large(source: Source) -> bool:
    """Whether a source may be worth reading in parts. Nothing is opened to tell."""
    if source.whole or not isinstance(file := source.content, File):
        return False
    size = file.stored_bytes()
    if size * PACKING < LARGE_BYTES or not ((ending := suffix_of(file.name)) or source.asked_for):
        return False
    return size > LARGE_BYTES or (ending or "").endswith(PACKED)


@contextmanager
def in_parts(source: Source, options: ReadOptions) -> Iterator[Iterable[Source]]:
    """Yield sources that together hold the same trips, and that last as long as the block."""
    contents: list[object] = [source.content]
    with ExitStack() as stack:
        try:
            if is_large(source):
                with damage_explained():
                    folder = stack.enter_context(scratch_folder())
                    contents = [*_Dealer(source, options, folder).parts()]
        except NotInChunks:
            stack.close()
        except LogError as error:
            # Read whole, a file gives the same cause, or gets by without the scratch space.
            stack.close()
            contents = contents if source.content.stored_bytes() <= MAX_BYTES else [error]
        yield [replace(source, content=content) for content in contents]


def portable(part: Source) -> Source:
    """A part that another machine can read."""
    if isinstance(part.content, Part) and isinstance(spill := part.content.spill, Path):
        return replace(part, content=replace(part.content, spill=spill.read_bytes()))
    return part


class _Dealer:
    """Deals the rows of one file out to spill files in a folder."""

    def __init__(self, source: Source, options: ReadOptions, folder: Path) -> None:
        self._source, self._options, self._folder = source, options, folder
        self._index = RowIndex(options)
        count = 0
        with closing(read_chunks(source.content, options, folder)) as chunks:
            for chunk in chunks:
                append(folder / "all", rows := self._index.count(chunk))
                first = max(SAMPLE_ROWS - count, 0)
                spread = rows[first :: len(rows) // SPREAD_ROWS + 1]
                append(folder / "sample", pl.concat([rows[:first], spread]))
                count += len(rows)
        self._file = self._index.settle(joined(list(appended(folder / "sample"))))
        self._most_rows = self._part_rows = PART_CELLS // rows.width
        if self._index.may_report_events:
            self._most_rows *= MAX_PARTS_TOGETHER

    def parts(self) -> Iterator[Part]:
        """In the order in which their first rows stand in the file."""
        identities, sizes, owner_of = self._index.owners()
        names = list(trip_names(identities, self._source.name).values())
        hands: list[list[int]] = []
        held = self._part_rows
        for group in self._groups(identities, sizes):
            if held + (size := sum(sizes[owner] for owner in group)) > self._part_rows:
                hands.append([])
                held = 0
            hands[-1] += group
            held += size
        numbers = {owner: number for number, hand in enumerate(hands) for owner in hand}
        hand_of = pl.Series([numbers[owner] for owner in range(len(sizes))])
        self._deal(owner_of, hand_of)
        for number, hand in enumerate(hands):
            path, first = self._folder / str(number), hand[0]
            cut = sizes[first] > self._most_rows and self._cut(
                path, sizes[first], names[first], identities[first]
            )
            owners = {at: (names[at], identities[at]) for at in hand}
            yield from cut or [Part(path, self._file, owners)]

    def _deal(self, owner_of: pl.Series, hand_of: pl.Series) -> None:
        everything = self._folder / "all"
        if len(owner_of) == 1:
            everything.rename(self._folder / "0")
            return
        for rows in appended(everything):
            rows = rows.with_columns(owners := owner_of.gather(rows[OWNER]).alias(OWNER))
            dealt = rows.with_columns(hand=hand_of.gather(owners))
            for (hand,), own in dealt.partition_by("hand", as_dict=True, include_key=False).items():
                append(self._folder / str(hand), own)
        everything.unlink()

    def _groups(self, identities: list[Identity], sizes: list[int]) -> Iterator[list[int]]:
        """Owners that share a part. What a tracker can report shows in all its vehicle's rows."""
        groups: dict[object, list[int]] = defaultdict(list)
        for owner, who in enumerate(identities):
            key = (who.vehicle or who.driver) if self._index.may_report_events else owner
            groups[key].append(owner)
        for group in groups.values():
            fits = sum(sizes[owner] for owner in group) <= self._most_rows
            yield from [group] if fits else ([owner] for owner in group)

    def _cut(self, path: Path, size: int, name: str, who: Identity) -> list[Part] | None:
        """One vehicle's many rows, cut where it pauses; None if they had better stay together."""
        parts: list[Part] = []
        count, reached_s = 0, -inf
        for rows, spans in self._batches(path, size):
            if spans is None or min(span.start_s for span in spans) < reached_s:
                return None
            reached_s = max(span.end_s for span in spans)
            new = range(count + 1, (count := count + len(spans)) + 1)
            owners = {number: (later_name(name, number), who) for number in new}
            numbers = np.repeat(new, [len(span.rows) for span in spans])
            piece = path.with_suffix(f".{len(parts)}")
            kept = rows[np.concatenate([span.rows for span in spans])]
            append(piece, kept.with_columns(pl.Series(OWNER, numbers)))
            parts.append(Part(piece, self._file, owners))
        return parts or None

    def _batches(
        self, path: Path, size: int
    ) -> Iterator[tuple[pl.DataFrame, list[TripSpan] | None]]:
        """Rows with their trips. The last trip of some rows may go on, so it waits for more."""
        waiting: list[pl.DataFrame] = []
        enough, is_cut = self._part_rows, False
        for more in chain(appended(path), [None]):
            if not is_cut and (more is None or enough > size):
                # All the rows would fit in one batch.
                return
            waiting += [] if more is None else [more]
            if more is not None and sum(map(len, waiting)) < enough:
                continue
            rows = joined(waiting)
            if not (spans := self._spans(rows)):
                yield rows, None
                return
            if more is not None:
                start = int(spans.pop().rows.min())
                waiting, enough = [rows[start:]], max(self._part_rows, 4 * (len(rows) - start))
                if any(span.rows.max() > start for span in spans):
                    yield rows, None
                    return
            if spans:
                is_cut = True
                yield rows, spans

    def _spans(self, rows: pl.DataFrame) -> list[TripSpan]:
        try:
            table = self._file.table(rows)
            return trip_spans(table, self._file.dialect.clock, self._source, self._options)
        except LogError:
            return []
