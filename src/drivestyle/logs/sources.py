"""LOGS as users give them (files, folders, archives, globs, frames) to a list of things to read."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from drivestyle.errors import UsageError
from drivestyle.logs.formats import LOGGER_SUFFIXES, last_suffix, suffix_of
from drivestyle.logs.formats.recordings import is_recording, role_of
from drivestyle.logs.listing import Found, find_files
from drivestyle.logs.storage import File

Logs = Any
"""A path, glob, remote address, Polars or pandas frame, or several of these."""

_ONLY_LOGS = frozenset(LOGGER_SUFFIXES.split())


@dataclass(frozen=True, slots=True)
class Source:
    """One log: a file, a frame, or a recording's files by their names.

    ``asked_for`` is false for what merely lay in a folder and may be something else.
    A ``whole`` one is not read in parts, however large.
    """

    content: Any
    label: str
    name: str
    driver: str | None = None
    asked_for: bool = True
    whole: bool = False

    @property
    def files(self) -> list[File]:
        """The files that it is read from. A frame has none."""
        if isinstance(self.content, dict):
            return list(self.content.values())
        return [self.content] if isinstance(self.content, File) else []

    def stamp(self) -> str | None:
        """Text that changes whenever the content may have; None if that cannot be vouched for."""
        if isinstance(self.content, File):
            return self.content.stamp()
        if not isinstance(self.content, dict):
            return None
        stamps = {name: file.stamp() for name, file in self.content.items()}
        return str(stamps) if all(stamps.values()) else None


def find_sources(logs: Logs) -> list[Source]:
    """List what to read, each file once, in a stable order."""
    if (
        isinstance(logs, str | os.PathLike)
        or hasattr(type(logs), "columns")
        or not isinstance(logs, Iterable)
    ):
        logs = [logs]
    found: dict[object, Found | Source] = {}
    for number, entry in enumerate(logs, start=1):
        if isinstance(entry, str | os.PathLike):
            for one in find_files(entry):
                found.setdefault(one.real, one)
        elif hasattr(type(entry), "columns"):
            found[number] = Source(entry, f"frame{number}", f"frame{number}")
        else:
            raise UsageError(f"Logs are paths or data frames; got {type(entry).__name__}.")
    return _with_recordings(list(found.values()))


def _with_recordings(found: list[Found | Source]) -> list[Source]:
    """Sources, of which the sensor files that share a folder make one."""
    parts: dict[str, dict[str, File]] = defaultdict(dict)
    folders = {}
    for at, one in enumerate(found):
        if isinstance(one, Found) and (place := _place_in_recording(one.path)):
            folder, name = place
            if parts[folder].setdefault(name, one.file) is one.file:
                folders[at] = folder
    parts = {folder: files for folder, files in parts.items() if is_recording(list(files))}
    sources, done = [], set()
    for at, one in enumerate(found):
        if isinstance(one, Source):
            sources.append(one)
        elif at not in folders or (folder := folders[at]) not in parts:
            sources.append(_source(one.file, one.path, one))
        elif folder not in done:
            done.add(folder)
            sources.append(_source(parts[folder], folder or ".", one))
    return sources


def _place_in_recording(path: str) -> tuple[str, str] | None:
    folder, _, name = path.rpartition("/")
    if not (ending := suffix_of(name)):
        return None
    name = name[: -len(ending)]
    if folder == "meta" or folder.endswith("/meta"):
        folder, name = folder[:-5], f"meta/{name}"
    return (folder, name) if role_of(name) else None


def _source(content: Any, path: str, found: Found) -> Source:
    below = path[found.base :]
    if below in ("", ".", ".."):
        below = (Path(path).resolve().name if found.file.is_local else Path(path).name) or "log"
    if ".zip" in below.lower():
        # A zipped folder holds a folder of the archive's own name.
        parts = (b for a, b in pairwise(("", *below.split("/"))) if a.lower() != f"{b}.zip".lower())
        below = "/".join(re.sub(r"(?i)(?<=.)\.zip$", "", part) for part in parts)
    first, nested, _ = (below := _shown(below)).partition("/")
    is_recorded = isinstance(content, dict)
    return Source(
        content,
        _shown(path),
        below if is_recorded else _without_suffix(below),
        sys.intern(first) if nested else None,
        found.asked_for or is_recorded or last_suffix(path).lower() in _ONLY_LOGS,
    )


def _shown(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="replace")


def _without_suffix(path: str) -> str:
    return path[: len(path) - len(suffix_of(path) or last_suffix(path))]


def unique_names(trips: Sequence[tuple[str, Source]]) -> list[str]:
    """Final trip names: one that several files share takes its file's path too."""
    names = [name for name, _ in trips]
    for keep_suffix in (False, True):
        owners = defaultdict(set)
        for name, (_, source) in zip(names, trips, strict=True):
            owners[_first_part(name)].add(source.label)
        if all(len(labels) == 1 for labels in owners.values()):
            break
        for at, (name, source) in enumerate(trips):
            if len(owners[_first_part(names[at])]) > 1:
                path = source.label if keep_suffix else _without_suffix(source.label)
                from_file = re.match(f"{re.escape(source.name)}($|[#/])", name)
                names[at] = path + (name[len(source.name) :] if from_file else f"/{name}")
    return names


def _first_part(name: str) -> str:
    return re.sub(r"#\d+$", "", name) if "#" in name else name
