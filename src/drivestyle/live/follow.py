"""Whole lines from a pipe, or from a file that grows, is replaced or is cut back."""

import codecs
import os
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path

from drivestyle.tables.limits import MAX_LINE_BYTES

BLOCK_BYTES = 1 << 18
MARK_BYTES = 256
NEW_FILE = b""
"""Among the blocks of a followed path, this says that those after it are another file's."""


class Splitter:
    """Cuts blocks of bytes into lines. ``rest`` is the line that has not ended yet."""

    def __init__(self) -> None:
        self.rest = b""
        self._start: bytes | None = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._overlong = False

    def lines(self, block: bytes) -> list[bytes]:
        """The lines that a block ends, less those that are longer than any log's."""
        if self._start is not None:
            block = self._start = self._start + block
            if len(block) < 2:
                return []
            self._start = None
            if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                self._decoder = codecs.getincrementaldecoder("utf-16")("replace")
        if self._decoder:
            block = self._decoder.decode(block).encode()
        # A writer that does not know that its file was cut back leaves zeros up to its place.
        text = self.rest + block.replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, self.rest = text.split(b"\n")
        if lines and self._overlong:
            self._overlong, lines = False, lines[1:]
        if self._overlong or len(self.rest) >= MAX_LINE_BYTES:
            self._overlong, self.rest = True, b""
        return [line for line in lines if len(line) < MAX_LINE_BYTES]


def to_the_end(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """A stream's bytes as they come."""
    return iter(lambda: read(BLOCK_BYTES), b"")


def follow(path: Path, wait: Callable[[], None]) -> Iterator[bytes]:
    """A file's bytes from its start, as they are written. Only ``wait`` can end it, by raising."""
    while True:
        try:
            file = FileIO(path)
        except FileNotFoundError:
            wait()
            continue
        with file:
            yield from _until_replaced(file, path, wait)
        yield NEW_FILE


def _until_replaced(file: FileIO, path: Path, wait: Callable[[], None]) -> Iterator[bytes]:
    mark = b""
    while True:
        # A file that is cut back may have grown past our place again, so its size cannot tell.
        file.seek(-len(mark), os.SEEK_CUR)
        if file.read(len(mark)) != mark:
            return
        replaced = _has_successor(file, path)
        if block := file.read(BLOCK_BYTES):
            mark = (mark + block)[-MARK_BYTES:]
            yield block
        elif replaced:
            return
        else:
            wait()


def _has_successor(file: FileIO, path: Path) -> bool:
    """A logger writes on into its renamed file until it starts on the new one."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return False
    return found.st_size > 0 and not os.path.samestat(found, os.fstat(file.fileno()))
