"""A file or folder, on this machine or at a remote address."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from drivestyle.files.addresses import (
    file_system,
    is_remote,
    plain_address,
    remote_errors,
    without_secrets,
)

Address = str | os.PathLike[str]


class Place:
    """Unlike a ``Path``, it keeps the ``//`` of an address. As text it shows no credentials.

    Every failure to reach it is an ``OSError``.

    Examples
    --------
    >>> print(Place("s3://key:secret@fleet/results/") / "trips.csv")
    s3://fleet/results/trips.csv
    """

    def __init__(self, address: Address) -> None:
        text = plain_address(address)
        self.is_remote = is_remote(text)
        self._address = text.rstrip("/") if self.is_remote else str(Path(text))
        if self.is_remote and not is_remote(self._address):
            self._address = text

    def __fspath__(self) -> str:
        return self._address

    def __str__(self) -> str:
        return without_secrets(self) if self.is_remote else self._address

    def __truediv__(self, name: str) -> "Place":
        return Place(f"{self._address}/{name}" if self.is_remote else Path(self, name))

    @property
    def name(self) -> str:
        """The last part of its path."""
        return Path(self).name

    @property
    def parent(self) -> "Place":
        """The folder that holds it."""
        return Place(self._address.removesuffix(self.name) if self.is_remote else Path(self).parent)

    def cache_folder(self) -> Path:
        """Where work towards this folder is kept: in it or, if remote, in the user's cache."""
        if not self.is_remote:
            return Path(self)
        file_system(self._address)
        from platformdirs import user_cache_path

        return user_cache_path("drivestyle") / hashlib.sha256(str(self).encode()).hexdigest()[:24]

    def exists(self) -> bool:
        """Whether anything is there."""
        if not self.is_remote:
            return os.path.exists(self)  # noqa: PTH110 - unlike Path.exists, it never raises
        store, path = file_system(self._address)
        with suppress(FileNotFoundError), remote_errors(self._address):
            return bool(store.info(path))
        return False

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file, to read."""
        if not self.is_remote:
            with Path(self).open("rb") as file:
                yield file
            return
        store, path = file_system(self._address)
        with remote_errors(self._address), store.open(path, "rb", block_size=1 << 18) as file:
            yield file

    def read_bytes(self) -> bytes:
        """All of the file."""
        with self.open() as file:
            return file.read()

    def digest(self) -> str | None:
        """The file's SHA-256. It is None if nothing is there, and empty for what is no file."""
        if not self.is_remote and not Path(self).is_file():
            return "" if os.path.lexists(self) else None
        found = hashlib.sha256()
        with suppress(FileNotFoundError), self.open() as file:
            while block := file.read(1 << 23):
                found.update(block)
            return found.hexdigest()
        return None

    def size(self) -> int:
        """The file's size in bytes."""
        with self.open() as file:
            return file.seek(0, os.SEEK_END)

    def files_below(self) -> list[str]:
        """The files in the folder at any depth, by their paths from it, in order."""
        if not self.is_remote:
            if (folder := Path(self)).is_file():
                raise NotADirectoryError(0, f"{self.name} is not a folder")
            files = (path for path in folder.rglob("*") if path.is_file())
            return sorted(path.relative_to(folder).as_posix() for path in files)
        store, root = file_system(self._address)
        with remote_errors(self._address):
            return sorted(path.removeprefix(f"{root}/") for path in store.find(root))

    def take(self, scratch: Path, names: Sequence[str]) -> None:
        """Put files from a scratch folder into this one, each whole or not at all."""
        if not self.is_remote:
            for name in names:
                (target := Path(self, name)).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).replace(target)
            return
        store, root = file_system(self._address)
        targets = [f"{root.rstrip('/')}/{name}" for name in names]
        with remote_errors(self._address):
            # Object stores have no folders, and asking for one may make a bucket.
            if not store.async_impl:
                for parent in {target.rpartition("/")[0] for target in targets}:
                    store.makedirs(parent, exist_ok=True)
            if names:
                store.put([str(scratch / name) for name in names], targets)

    def remove(self) -> None:
        """Delete the file, if it is there."""
        if not self.is_remote:
            Path(self).unlink(missing_ok=True)
            return
        store, path = file_system(self._address)
        with suppress(FileNotFoundError), remote_errors(self._address):
            store.rm_file(path)
