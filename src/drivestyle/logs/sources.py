"""LOGS as users give them (files, folders, archives, globs, frames) to a list of things to read."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from lzma import LZMAError
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from drivestyle.errors import LogError, UsageError
from drivestyle.logs.formats import LOGGER_SUFFIXES, suffix_of
from drivestyle.logs.formats.content import damage_explained, open_zip, read_content, unpacked
from drivestyle.logs.formats.recordings import is_recording, role_of

Logs = Any
"""A path, glob, Polars or pandas frame, or several of these."""


@dataclass(frozen=True)
class File:
    """A file on disk, or the ``member`` of a zip archive there."""

    disk: Path
    member: str | None = None

    @property
    def path(self) -> Path:
        """Where it is, as if its archive were a folder."""
        return self.disk / self.member.lstrip("/") if self.member else self.disk

    def read(self) -> bytes:
        """Its bytes."""
        if self.member is None:
            return read_content(self.disk)
        with (
            damage_explained(RuntimeError, ValueError, LZMAError),
            _archive(self.disk, self.disk.stat().st_mtime_ns).open(self.member) as file,
        ):
            return unpacked(file.read())


@dataclass(frozen=True)
class Source:
    """One log: a file, a frame, or a recording's files by their names.

    ``asked_for`` is false for what merely lay in a folder and may be something else.
    """

    content: Any
    label: str
    name: str
    driver: str | None = None
    asked_for: bool = True

    def stamp(self) -> str | None:
        """Text that changes whenever the content may have; None if that cannot be vouched for."""
        files = self.content.values() if isinstance(self.content, dict) else [self.content]
        try:
            found = [(f.member, f.disk.stat()) for f in files if isinstance(f, File)]
        except OSError:
            return None
        marks = (f"{m}:{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}:{s.st_ino}" for m, s in found)
        return "|".join(marks) or None


class _Found(NamedTuple):
    """A file, and the folder that its name counts from."""

    file: File
    base: Path
    asked_for: bool


def find_sources(logs: Logs) -> list[Source]:
    """List what to read, each file once, in a stable order."""
    if (
        isinstance(logs, str | os.PathLike)
        or hasattr(type(logs), "columns")
        or not isinstance(logs, Iterable)
    ):
        logs = [logs]
    found: dict[object, _Found | Source] = {}
    for number, entry in enumerate(logs, start=1):
        if isinstance(entry, str | os.PathLike):
            for one in _files(Path(os.path.expanduser(entry))):  # noqa: PTH111 - it never raises
                found.setdefault((os.path.realpath(one.file.disk), one.file.member), one)
        elif hasattr(type(entry), "columns"):
            found[number] = Source(entry, f"frame{number}", f"frame{number}")
        else:
            raise UsageError(f"Logs are paths or data frames; got {type(entry).__name__}.")
    return _with_recordings(list(found.values()))


def _files(given: Path) -> Iterator[_Found]:
    if os.path.isdir(given):  # noqa: PTH112 - unlike Path.is_dir, it never raises
        base, paths = given, sorted(_walk(given))
    elif glob.has_magic(str(given)) and not os.path.lexists(given):
        base = Path(*takewhile(lambda part: not glob.has_magic(part), given.parts))
        matches = sorted(map(Path, glob.glob(str(given), recursive=True)))  # noqa: PTH207
        paths = [path for match in matches for path in (sorted(_walk(match)) or [match])]
    else:
        base, paths = given.parent, []
    if not paths:
        members = _members(given)
        yield from (_Found(file, given, False) for file in members)
        if not members:
            yield _Found(File(given), given.parent, True)
    for path in paths:
        yield from (_Found(file, base, False) for file in _members(path) or [File(path)])


def _walk(folder: Path) -> Iterator[Path]:
    """Every file below a folder but hidden ones, and every folder that cannot be looked into."""
    closed: list[OSError] = []
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=closed.append, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders[:] = names[:] = []
        seen.add(real)
        folders[:] = sorted(filter(_is_shown, folders))
        yield from (Path(parent, name) for name in filter(_is_shown, names))
    yield from (Path(error.filename) for error in closed)


def _is_shown(name: str) -> bool:
    """Not .git, ._trip.csv, or what macOS and Excel leave beside a file."""
    return not name.startswith((".", "~$", "__MACOSX"))


@lru_cache(maxsize=8)
def _archive(path: Path, _changed: int) -> ZipFile:
    return open_zip(path)


def _members(path: Path) -> list[File]:
    """The files in a zip archive. One that will not open has none, and says why when it is read."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return []
    try:
        with damage_explained(ValueError, NotImplementedError):
            names = _archive(path, path.stat().st_mtime_ns).namelist()
    except LogError:
        return []
    shown = (n for n in sorted(set(names)) if all(map(_is_shown, n.removeprefix("./").split("/"))))
    return [File(path, name) for name in shown if name.strip("/") and not name.endswith("/")]


def _with_recordings(found: list[_Found | Source]) -> list[Source]:
    """Sources, of which the sensor files that share a folder make one."""
    places = {one: _place_in_recording(one.file.path) for one in found if isinstance(one, _Found)}
    parts: dict[Path, dict[str, File]] = defaultdict(dict)
    for (file, *_), (folder, name) in places.items():
        if role_of(name):
            parts[folder].setdefault(name, file)
    parts = {folder: files for folder, files in parts.items() if is_recording(list(files))}
    sources, done = [], set()
    for one in found:
        if isinstance(one, Source):
            sources.append(one)
            continue
        folder, name = places[one]
        if parts.get(folder, {}).get(name) != one.file:
            sources.append(_source(one.file, one.file.path, one))
        elif folder not in done:
            done.add(folder)
            sources.append(_source(parts[folder], folder, one))
    return sources


def _place_in_recording(path: Path) -> tuple[Path, str]:
    name = _without_suffix(Path(path.name)).name if suffix_of(path) else ""
    return (
        (path.parent.parent, f"meta/{name}") if path.parent.name == "meta" else (path.parent, name)
    )


def _source(content: Any, path: Path, found: _Found) -> Source:
    parts = path.parts[len(found.base.parts) :] or (path.resolve().name or "log",)
    # A zipped folder holds a folder of the archive's own name.
    parts = tuple(b for a, b in pairwise(("", *parts)) if a.lower() != f"{b}.zip".lower())
    below = Path(*(re.sub(r"(?i)(?<=.)\.zip$", "", part) for part in parts))
    driver = _shown(Path(below.parts[0])) if len(below.parts) > 1 else None
    name = _shown(below if isinstance(content, dict) else _without_suffix(below))
    is_log = isinstance(content, dict) or path.suffix.lower() in LOGGER_SUFFIXES.split()
    return Source(content, _shown(path), name, driver, found.asked_for or is_log)


def _shown(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="replace")


def _without_suffix(path: Path) -> Path:
    ending = suffix_of(path) or path.suffix
    return path.parent / (path.name[: len(path.name) - len(ending)] or path.name)


def unique_names(trips: Sequence[tuple[str, Source]]) -> list[str]:
    """Final trip names: one that several files share takes its file's path too."""
    names = [name for name, _ in trips]
    for keep_suffix in (False, True):
        owners = defaultdict(set)
        for name, (_, source) in zip(names, trips, strict=True):
            owners[_first_part(name)].add(source.label)
        for at, (name, source) in enumerate(trips):
            if len(owners[_first_part(names[at])]) > 1:
                path = (
                    source.label if keep_suffix else _without_suffix(Path(source.label)).as_posix()
                )
                from_file = re.match(f"{re.escape(source.name)}($|[#/])", name)
                names[at] = path + (name[len(source.name) :] if from_file else f"/{name}")
    return names


def _first_part(name: str) -> str:
    return re.sub(r"#\d+$", "", name)
