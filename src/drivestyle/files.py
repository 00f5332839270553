"""Paths and remote addresses, and writing so that a killed run leaves earlier results whole."""

import json
import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import IO, Any
from urllib.parse import unquote

import polars as pl

from drivestyle.errors import DrivestyleError, MissingExtraError, UsageError

FORMULA_START = r"^([=+\-@\t\r])"
"""Matches the start of a cell that a spreadsheet would run."""
SCRATCH = ".drivestyle-scratch-"
WRITTEN = ".drivestyle-written"
"""Lists the files of a sub-folder of results that are ours to replace."""

_REMOTE = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
# A secret may hold "/" and "@". A colon before digits is a port, and no secret.
_LOGIN = re.compile(r"(?<=://)(?:[^/@:\s]*:(?!\d+/|//)(?:[^@\s]*@)(?:[^/@\s]*@)*|[^/\s]*@)")
_QUERY = re.compile(r"""(?i)(https?://[^?\s]*)\?[^\s'"]*""")


def is_remote(address: str | os.PathLike[str]) -> bool:
    """Whether an address is one for fsspec, such as ``s3://bucket/logs``, and not a path."""
    return isinstance(address, str) and bool(_REMOTE.match(address))


def without_secrets(text: str | os.PathLike[str]) -> str:
    """An address, or a message that quotes one, without its login or signed query.

    Examples
    --------
    >>> without_secrets("ftp://ann:se/cret@depot:21/logs"), without_secrets("https://x/a?sig=1")
    ('ftp://depot:21/logs', 'https://x/a')
    """
    return _QUERY.sub(r"\1", _LOGIN.sub("", os.fspath(text)))


def _login(address: str) -> tuple[str, str]:
    found = _LOGIN.search(address)
    user, _, secret = (found[0][:-1] if found else "").partition(":")
    return unquote(user), unquote(secret)


@contextmanager
def remote_errors(address: str) -> Iterator[None]:
    """Turn whatever a store's library raises into an ``OSError`` that holds no credentials."""
    try:
        yield
    except DrivestyleError:
        raise
    except Exception as error:
        cause = without_secrets(str(error).partition("\n")[0]) or type(error).__name__
        for secret in _login(address)[1], address.partition("?")[2]:
            cause = cause.replace(secret, "...") if len(secret) > 3 else cause
        kind = FileNotFoundError if isinstance(error, FileNotFoundError) else OSError
        raise kind(cause[:200]) from None


def file_system(address: str) -> tuple[Any, str]:
    """The fsspec file system of a remote address, and the path within it."""
    shown, login = without_secrets(address), {}
    try:
        import fsspec
    except ImportError:
        raise MissingExtraError(f"The address {shown}", "cluster") from None
    if address.startswith(("s3://", "s3a://")) and (found := _login(address))[1]:
        address, login = shown, {"key": found[0], "secret": found[1]}
    try:
        for protocol in address.partition("://")[0].split("::"):
            fsspec.get_filesystem_class(protocol)
    except (ImportError, ValueError) as error:
        raise UsageError(f"{shown}: {error}.") from None
    with remote_errors(address):
        return fsspec.url_to_fs(address, use_listings_cache=False, **login)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a hidden folder that goes with the block, or with the next one if this run is killed.

    It lies in ``parent``, or else among the system's temporary files.
    """
    from filelock import FileLock

    for old in Path(parent or gettempdir()).glob(f"{SCRATCH}*"):
        # A living run holds its lock, from before it makes "files".
        with suppress(OSError):
            if (old / "files").exists() or old.stat().st_mtime < time.time() - 3600:
                with FileLock(old / "lock", timeout=0):
                    shutil.rmtree(old, ignore_errors=True)
    with TemporaryDirectory(dir=parent, prefix=SCRATCH) as own, FileLock(Path(own, "lock")):
        Path(own, "files").mkdir()
        yield Path(own, "files")


@contextmanager
def staged(folder: str | Path, *, only_over_its_like: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files move into ``folder`` once the block has succeeded.

    ``folder`` may be a remote address. A sub-folder replaces what an earlier run put into the one
    of its name, so an empty one clears that; other files there stay.

    Results with everyday names, such as ``trips.csv``, may meet a user's own file of that name.
    ``only_over_its_like`` refuses to replace a table or page that is plainly something else.
    """
    try:
        target = _RemoteFolder(str(folder)) if is_remote(folder) else _Folder(str(folder))
        with scratch_folder(target.prepare()) as scratch:
            yield scratch
            _publish(scratch, target, only_over_its_like)
    except OSError as error:
        raise DrivestyleError(
            f"Cannot write to {without_secrets(folder)}: {error.strerror or error}. "
            "Choose another --out."
        ) from error


class _Folder:
    """Where results go. Names are relative to it, with forward slashes."""

    def __init__(self, address: str) -> None:
        self._address = address

    def address(self, name: str) -> str:
        return str(Path(self._address, name))

    def prepare(self) -> Path | None:
        """Fail early if it cannot be reached, and say where to stage."""
        Path(self._address).mkdir(parents=True, exist_ok=True)
        return Path(self._address)

    def files_in(self, name: str) -> set[str]:
        if (path := Path(self._address, name)).is_file():
            raise NotADirectoryError(0, f"{name} is not a folder")
        return {f"{name}/{below}" for below in _files_below(path)}

    def check(self, name: str) -> None:
        if Path(self._address, name).is_dir():
            raise IsADirectoryError(0, f"{name} is a folder")

    def put(self, scratch: Path, names: Sequence[str]) -> None:
        for name in names:
            (target := Path(self._address, name)).parent.mkdir(parents=True, exist_ok=True)
            (scratch / name).replace(target)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            (path := Path(self._address, name)).unlink(missing_ok=True)
            with suppress(OSError):
                path.parent.rmdir()


class _RemoteFolder(_Folder):
    def __init__(self, address: str) -> None:
        self._address = address.rstrip("/")
        self._store, root = file_system(address)
        self._root = root.rstrip("/")

    def address(self, name: str) -> str:
        return f"{self._address}/{name}"

    def prepare(self) -> None:
        with remote_errors(self._address), suppress(FileNotFoundError):
            self._store.info(self._root)

    def files_in(self, name: str) -> set[str]:
        with remote_errors(self._address):
            found = self._store.find(f"{self._root}/{name}")
        return {path.removeprefix(f"{self._root}/") for path in found}

    def check(self, name: str) -> None:
        pass

    def put(self, scratch: Path, names: Sequence[str]) -> None:
        with remote_errors(self._address):
            targets = [f"{self._root}/{name}" for name in names]
            # Object stores have no folders, and asking for one may make a bucket.
            if not self._store.async_impl:
                for parent in {target.rpartition("/")[0] for target in targets}:
                    self._store.makedirs(parent, exist_ok=True)
            if names:
                self._store.put([str(scratch / name) for name in names], targets)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            remove(self.address(name))


def _files_below(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def _publish(scratch: Path, target: _Folder, only_over_its_like: bool) -> None:
    # What others link to goes first.
    names = sorted(_files_below(scratch), key=lambda name: ("/" not in name, name[-5:] == ".html"))
    there, ours, records = set[str](), set[str](), []
    for folder in (path.name for path in scratch.iterdir() if path.is_dir()):
        there |= target.files_in(folder)
        records.append(record := f"{folder}/{WRITTEN}")
        if record in there:
            with suppress(ValueError, TypeError), _opened(target.address(record)) as file:
                ours |= {*json.loads(file.read()), record} & there
    for name in names:
        target.check(name)
        unknown = "/" not in name or (name in there and name not in ours)
        if only_over_its_like and unknown and _differs(target.address(name), scratch / name):
            raise UsageError(
                f"{without_secrets(target.address(name))} exists and is not an earlier result. "
                "Choose another --out."
            )
    # Records cover old and new files alike, so a run that is killed here leaves no orphans.
    kept = []
    for record in records:
        folder = record.removesuffix(WRITTEN)
        if any(name.startswith(folder) for name in names):
            listed = sorted(name for name in {*ours, *names} if name.startswith(folder))
            (scratch / record).write_text(json.dumps(listed))
            kept.append(record)
    target.put(scratch, kept)
    target.put(scratch, names)
    target.remove(sorted(ours - {*names, *kept}, key=records.__contains__))


@contextmanager
def _opened(address: str | Path) -> Iterator[IO[bytes]]:
    if not is_remote(address):
        with Path(address).open("rb") as file:
            yield file
        return
    store, path = file_system(str(address))
    with remote_errors(str(address)), store.open(path, "rb", block_size=1 << 18) as file:
        yield file


def remove(address: str | Path) -> None:
    """Delete a file, local or remote, if it is there."""
    if not is_remote(address):
        Path(address).unlink(missing_ok=True)
        return
    store, path = file_system(str(address))
    with suppress(FileNotFoundError), remote_errors(str(address)):
        store.rm_file(path)


def outline(path: str | Path) -> set[str]:
    """A table's column names or a page's title. Empty for a file that has neither, or none."""
    suffix = Path(path).suffix
    with suppress(OSError, pl.exceptions.PolarsError), _opened(path) as file:
        if suffix == ".parquet":
            return set(pl.read_parquet_schema(_footer(file)))
        start = file.read(8192).decode(errors="replace")
        if suffix == ".html":
            return set(re.findall(r"(?is)<title>(.*?)</title>", start))
        names = re.findall(r'[^,;\t\r"\ufeff]+', start.partition("\n")[0])
        return set(names) if "\n" in start.strip() or len(names) > 1 else set()
    return set()


def _footer(file: IO[bytes]) -> bytes:
    """A Parquet file without its rows, which Polars would otherwise download."""
    end = file.seek(-8, os.SEEK_END)
    file.seek(max(end - int.from_bytes(file.read(4), "little"), 0))
    return b"PAR1" + file.read()


def _differs(old_file: str, new_file: Path) -> bool:
    """Runs may add columns of their own, so an earlier result need share only six, or most."""
    old, new = outline(old_file), outline(new_file)
    return bool(old) and len(old & new) < min(6, 0.7 * len(new))


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write a table for spreadsheets: text that would run as a formula gets an apostrophe."""
    table = table.rename(
        dict(
            zip(
                table.columns,
                pl.Series(table.columns).str.replace(FORMULA_START, "'$1"),
                strict=True,
            )
        )
    )
    table.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'$1")).write_csv(path)
