"""A file's bytes and text, within the limits."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
import polars as pl

from drivestyle.errors import LogError
from drivestyle.tables.limits import MAX_ARCHIVE_MEMBERS, MAX_BYTES, MAX_EXPANSION, SMALL_BYTES

# What loggers and spreadsheets write. Rarer code pages would only be mistaken for these.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
ENCODINGS += ["cp1252", "cp1250", "cp1251", "gb18030"]
TELLING_BYTES = 8_000_000
BLOCK_BYTES = 1 << 20
DAMAGE: tuple[type[BaseException], ...] = (
    OSError,
    EOFError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


class BlankError(LogError):
    """A file holds no text. That is a fault only where its name says that it is a log."""


@contextmanager
def damage_explained(*kinds: type[BaseException]) -> Iterator[None]:
    """Turn what the system, or a format's library, raises on a bad file into our own error."""
    try:
        yield
    except LogError:
        raise
    except FileNotFoundError as error:
        raise LogError("no such file or folder.") from error
    except DAMAGE + kinds as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise LogError(f"cannot be read ({cause}). Check the file, or export it again.") from error


def open_regular(path: Path) -> IO[bytes]:
    """Open a file, but not a pipe or a device, whose end may never come."""
    if not path.is_file() and path.exists():
        raise LogError("it is not a regular file.")
    return path.open("rb")


def read_content(path: Path) -> bytes:
    """The bytes of a file, unpacked if it is gzipped."""
    with open_regular(path) as file:
        return read_whole(file, path.stat().st_size)


def read_whole(file: IO[bytes], size: int) -> bytes:
    """All of a stream of some stored size, unpacked."""
    _refuse_size(size, MAX_BYTES)
    return b"".join(blocks(file, size, max(size + 1, BLOCK_BYTES), MAX_BYTES))


def blocks(file: IO[bytes], size: int, block_bytes: int, most: int) -> Iterator[bytes]:
    """A stream's bytes as they were before any gzip, a block at a time."""
    packed, total = file.read(2) == b"\x1f\x8b", 0
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file) if packed else file
    while block := stream.read(block_bytes):
        total += len(block)
        if packed:
            refuse_expansion(total, size or file.tell())
        _refuse_size(total, most)
        yield block


def open_zip(source: Path | bytes | IO[bytes], most: int = MAX_BYTES) -> zipfile.ZipFile:
    """An archive or workbook whose members together stay within the limits."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    size = file.stat().st_size if isinstance(file, Path) else file.seek(0, io.SEEK_END)
    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    if len(members) > MAX_ARCHIVE_MEMBERS:
        raise LogError(f"it holds over {MAX_ARCHIVE_MEMBERS:,} files. Unpack it first.")
    expanded = sum(member.file_size for member in members)
    refuse_expansion(expanded, size)
    _refuse_size(expanded, most)
    return archive


def refuse_expansion(size: int, packed_size: int) -> None:
    """Raise ``LogError`` if so few bytes hold more than any log does."""
    if size > max(SMALL_BYTES, MAX_EXPANSION * packed_size):
        raise LogError(f"it expands to over {MAX_EXPANSION} times its size, as no log does.")


def _refuse_size(size: int, most: int) -> None:
    if size > most:
        advice = ", or export it as one CSV or Parquet table" if most == MAX_BYTES else ""
        raise LogError(f"it holds over {most / 1e9:g} GB. Split it{advice}.")


def as_utf8(content: bytes, encoding: str | None = None) -> bytes:
    """Text in any usual encoding, as UTF-8. Its first 8 MB tell which, unless that is given."""
    encoding = encoding or encoding_of(content)
    return content if encoding == "utf_8" else content.decode(encoding, "replace").encode()


def encoding_of(content: bytes) -> str:
    """The encoding of text that starts so."""
    ends = range(TELLING_BYTES, len(content), 4)
    start = content[
        : next((end for end in ends[:10_000] if content[end - 4 : end].isascii()), None)
    ]
    text = min(
        charset_normalizer.from_bytes(start, cp_isolation=ENCODINGS, threshold=100),
        key=lambda fit: (fit.encoding != "utf_8", round(fit.chaos, 2), fit.encoding != "cp1252"),
        default=None,
    )
    if text is None or (text.chaos > 0.5 and text.encoding != "utf_8"):
        raise BlankError("it is not text, nor in any other format that drivestyle reads.")
    return "utf_8" if text.encoding == "ascii" else text.encoding


def whole_lines(text: bytes) -> bytes:
    """Text without a last line that has no end."""
    return text[: text.rfind(b"\n") + 1]
