"""A table that is too large to hold, as one table after another with the same headers."""

import codecs
import shutil
from collections.abc import Generator, Iterator
from itertools import chain, islice
from pathlib import Path

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.formats import DELIMITED, csv, format_of_rows, read_tables
from drivestyle.logs.formats.csv import MAX_CELL_LINES
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.logs.sources.file import File
from drivestyle.tables.limits import MAX_STREAMED_BYTES, MAX_STREAMED_ROWS
from drivestyle.tables.text import blocks, encoding_of

CHUNK_BYTES = 16_000_000
CHUNK_ROWS = 500_000
MIN_CHUNKS = 4
"""A table with fewer is quicker to read whole."""


class NotInChunks(Exception):
    """A file is to be read whole: it is small, or is not one plain table."""


def read_chunks(file: File, options: ReadOptions, scratch: Path) -> Generator[RawTable, None, None]:
    """The rows of delimited text, JSON Lines or Parquet, in order."""
    with file.open() as stream:
        is_parquet = stream.read(4) == b"PAR1"
        stream.seek(0)
        if not is_parquet:
            content = blocks(stream, file.stored_bytes(), CHUNK_BYTES, MAX_STREAMED_BYTES)
            yield from _from_text(content, file, options)
            return
        path = Path(file.address)
        if file.member or not file.is_local:
            with (path := scratch / "copy.parquet").open("wb") as copy:
                shutil.copyfileobj(stream, copy)
    table = pl.scan_parquet(path, glob=False)
    rows = table.select(pl.len()).collect().item()
    if rows > MAX_STREAMED_ROWS:
        raise LogError(f"it has over {MAX_STREAMED_ROWS:,} rows. Split it.")
    if rows < MIN_CHUNKS * CHUNK_ROWS:
        raise NotInChunks
    for start in range(0, rows, CHUNK_ROWS):
        yield RawTable.of(table.slice(start, CHUNK_ROWS))


def _from_text(content: Iterator[bytes], file: File, options: ReadOptions) -> Iterator[RawTable]:
    start = [next(content, b"")]
    if start[0].count(b"\n") < 2 or not format_of_rows(start[0]):
        raise NotInChunks
    start += islice(content, MIN_CHUNKS - 1)
    if len(start) < MIN_CHUNKS:
        raise NotInChunks
    encoding = encoding_of(start[0])
    content = chain((start.pop(0) for _ in range(MIN_CHUNKS)), content)
    if encoding != "utf_8":
        content = (text.encode() for text in codecs.iterdecode(content, encoding, "replace"))
    kind, text = None, None
    for rows in _whole_rows(content):
        kind = kind or format_of_rows(rows)
        if kind is DELIMITED:
            table = csv.read_stretch(rows, text or encoding, options)
        else:
            tables = read_tables(rows, file.name, options) if kind else []
            table = tables[0] if len(tables) == 1 else None
        if table is None:
            raise NotInChunks
        text = table.text
        yield table


def _whole_rows(content: Iterator[bytes]) -> Iterator[bytes]:
    """Blocks that end with a row. The last, which may be short, goes with the one before it."""
    text = next(content)
    for block in content:
        if len(block) >= CHUNK_BYTES // 4:
            if not (end := _end_of_last_row(text)):
                raise NotInChunks
            yield text[:end]
            text = text[end:]
        text += block
    yield text.rstrip(b"\0")


def _end_of_last_row(text: bytes) -> int:
    """A line break within quotes ends no row, unless the quote is a stray one far above."""
    end = start = text.rfind(b"\n") + 1
    if b'"' in text and text.count(b'"', 0, end) % 2:
        for _ in range(MAX_CELL_LINES):
            start = text.rfind(b"\n", 0, max(start - 1, 0)) + 1
            if text.count(b'"', start, end) % 2:
                return start
    return end
