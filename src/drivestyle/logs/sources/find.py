"""LOGS as users give them (files, folders, archives, globs, frames) to a list of things to read.

Paths are plain text here: with ``pathlib``, listing a fleet's folder would take ten times as long.
"""

import glob
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise, zip_longest
from operator import attrgetter
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from drivestyle.errors import LogError, UsageError
from drivestyle.files import file_system, is_remote, plain_address, remote_errors, without_secrets
from drivestyle.logs.formats import LOGGER_SUFFIXES, last_suffix, suffix_of
from drivestyle.logs.formats.phone import is_recording, role_of
from drivestyle.logs.sources.bag import BAG_FILE, METADATA
from drivestyle.logs.sources.file import File, listed_file
from drivestyle.trip import Trip

Logs = Any
"""A path, glob, remote address, Polars or pandas frame, trip, or several of these."""

_ONLY_LOGS = frozenset(LOGGER_SUFFIXES.split())


@dataclass(frozen=True, slots=True)
class Source:
    """One log: a file, a frame, a list of trips read before, or a recording's files by their names.

    ``asked_for`` is false for what merely lay in a folder and may be something else.
    A ``whole`` one is not read in parts, however large. A file that was opened ahead has the tuple
    of its tables as its ``content``.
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


class ListedFile(NamedTuple):
    """A file, its path as the user would write it, and how much of that its name leaves out.

    ``path`` treats an archive as a folder. ``real`` is the same for every way to one file.
    """

    file: File
    path: str
    base: int
    real: object
    asked_for: bool = False


def find_sources(logs: Logs) -> list[Source]:
    """List what to read, each file once, in a stable order."""
    if (
        isinstance(logs, str | os.PathLike)
        or hasattr(type(logs), "columns")
        or not isinstance(logs, Iterable)
    ):
        logs = [logs]
    found: dict[object, ListedFile | Source] = {}
    logs_of_trips: dict[tuple[str, int], Source] = {}
    namesakes: dict[tuple[str, str], set[int]] = defaultdict(set)
    number = 0
    for number, entry in enumerate(logs, start=1):
        if isinstance(entry, str | os.PathLike):
            for one in find_files(entry):
                found.setdefault(one.real, one)
        elif isinstance(entry, Trip):
            # A log's trips stay one log, since only another log can be a copy of it.
            seen = namesakes[label := entry.source, entry.name]
            if id(entry) not in seen:
                name = _without_suffix(label.rpartition("/")[2])
                log = logs_of_trips.setdefault((label, len(seen)), Source([], label, name))
                found[Trip, id(log)] = log
                log.content.append(entry)
                seen.add(id(entry))
        elif hasattr(type(entry), "columns"):
            found[number] = Source(entry, f"frame{number}", f"frame{number}")
        else:
            raise UsageError(f"Logs are paths, data frames or trips; got {type(entry).__name__}.")
    sources = _with_recordings(list(found.values()))
    return _with_drivers(sources) if number > 1 else sources


def _with_drivers(sources: list[Source]) -> list[Source]:
    """Give the files that a shell made of ``logs/*/may.csv`` the drivers that the glob gives."""
    # ``logs/*`` gives each driver's folder, and what lies below that may be sorted by date.
    by_date = all(_is_a_period(source) for source in sources if source.driver)
    folders = {
        at: source.label.rpartition("/")[0]
        for at, source in enumerate(sources)
        if (source.driver is None or by_date) and source.files
    }
    drivers = _parting_names(set(folders.values()))
    for at, folder in folders.items():
        if driver := drivers.get(folder):
            sources[at] = replace(sources[at], driver=driver)
    return sources


def _is_a_period(source: Source) -> bool:
    """Whether the sub-folder that stands for a driver is a year, a day, or a month of a year."""
    name = source.driver or ""
    if re.fullmatch(r"[01]\d", name):
        return bool(re.search(rf"(^|/)20\d\d/{name}/", source.label))
    return bool(re.fullmatch(r"20[0-3]\d([-_.]?[01]\d([-_.]?[0-3]\d)?)?", name))


def _parting_names(folders: set[str]) -> dict[str, str]:
    """For each folder, the part of its path at which the paths branch, where a ``*`` stood.

    A glob gives paths of one depth. If those of each depth branch at another place than all do,
    they came from several globs, and nothing tells which part names a person.
    """
    paths = {folder: folder.split("/") if folder else [] for folder in folders}

    def branching(some: Iterable[list[str]]) -> int | None:
        levels = (set(level) - {None} for level in zip_longest(*some))
        return next((at for at, names in enumerate(levels) if len(names) > 1), None)

    if (at := branching(paths.values())) is None:
        return {}
    for depth in set(map(len, paths.values())):
        if branching(path for path in paths.values() if len(path) == depth) not in (None, at):
            return {}
    below = {folder: path for folder, path in paths.items() if len(path) > at}
    # Paths that branch at the root, at a bucket or on the way up have no folder in common.
    if any({*path[max(at - 1, 0) : at + 1]} & {""} or path[at] == ".." for path in below.values()):
        return {}
    return {folder: re.sub(r"(?i)(?<=.)\.zip$", "", path[at]) for folder, path in below.items()}


def _with_recordings(found: list[ListedFile | Source]) -> list[Source]:
    """Sources, of which the sensor files or the files of a bag that share a folder make one."""
    parts: dict[str, dict[str, File]] = defaultdict(dict)
    folders = {}
    for at, one in enumerate(found):
        if isinstance(one, ListedFile) and (place := _place_in_recording(one.path)):
            folder, name = place
            if parts[folder].setdefault(name, one.file) is one.file:
                folders[at] = folder
    parts = {folder: files for folder, files in parts.items() if is_recording(list(files))}
    for folder, places in _bags(found).items():
        parts[folder] = {one.path: one.file for one in places.values() if BAG_FILE.search(one.path)}
        folders = {at: own for at, own in folders.items() if own != folder}
        folders |= dict.fromkeys(places, folder)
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


def _bags(found: list[ListedFile | Source]) -> dict[str, dict[int, ListedFile]]:
    """The folders that a ROS 2 recorder has written, with their files by their places in a list.

    It numbers the files. Unless it has crashed, it also describes them in a file of metadata.
    """
    folders: dict[str, dict[int, ListedFile]] = defaultdict(dict)
    for at, one in enumerate(found):
        if isinstance(one, ListedFile) and one.path.endswith((".db3", ".mcap", ".zstd", METADATA)):
            folders[one.path.rpartition("/")[0]][at] = one
    bags = {}
    for folder, files in folders.items():
        names = {at: one.path.rpartition("/")[2] for at, one in files.items()}
        stems = {at: BAG_FILE.sub("", n) for at, n in names.items() if BAG_FILE.search(n)}
        metadata = [at for at, name in names.items() if name == METADATA]
        own = re.escape(os.path.basename(os.path.abspath(folder)))
        pattern = r".*_\d+|\d+_.*" if metadata else rf"{own}_\d+"
        is_alone = len(stems) == 1 and metadata
        places = [at for at, stem in stems.items() if is_alone or re.fullmatch(pattern, stem)]
        if len(places) > 1 or (places and not files[places[0]].asked_for):
            bags[folder] = {at: files[at] for at in (*places, *metadata)}
    return bags


def _place_in_recording(path: str) -> tuple[str, str] | None:
    folder, _, name = path.rpartition("/")
    if not (ending := suffix_of(name)):
        return None
    name = name[: -len(ending)]
    if folder == "meta" or folder.endswith("/meta"):
        folder, name = folder[:-5], f"meta/{name}"
    return (folder, name) if role_of(name) else None


def _source(content: Any, path: str, found: ListedFile) -> Source:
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
    return _numbered(names, [source for _, source in trips])


def _numbered(names: list[str], sources: Sequence[Source]) -> list[str]:
    """Trips that were read before may share their file too, as two parts of one trip do."""
    if len(taken := set(names)) == len(names):
        return names
    owners: dict[str, dict[int, str]] = defaultdict(dict)
    for name, source in zip(names, sources, strict=True):
        if id(source) not in (own := owners[name]):
            free = (new for n in count(len(own) + 1) if (new := f"{name} ({n})") not in taken)
            own[id(source)] = next(free) if own else name
            taken.add(own[id(source)])
    return [owners[name][id(source)] for name, source in zip(names, sources, strict=True)]


def _first_part(name: str) -> str:
    return re.sub(r"#\d+$", "", name) if "#" in name else name


def find_files(given: str | os.PathLike[str]) -> Iterator[ListedFile]:
    """Every file that an entry of LOGS means, in order. What means none is itself the one."""
    address = plain_address(given)
    for one in _remote(address) if is_remote(address) else _local(address):
        members = one.file.members() if one.path[-4:].lower() == ".zip" else []
        base = len(one.path) + 1 if one.asked_for else one.base
        inside = [
            ListedFile(file, f"{one.path}/{'/'.join(parts)}", base, (one.real, file.member))
            for file in members
            if (parts := _shown_parts(file.member or ""))
        ]
        yield from inside or [one]


def _shown_parts(name: str) -> list[str]:
    """The parts of a file's path below a folder; none if it is hidden, or is a folder."""
    parts = [part for part in name.removeprefix("./").split("/") if part]
    return parts if all(map(_is_shown, parts)) and not name.endswith("/") else []


def _is_shown(name: str) -> bool:
    """Not .git, ._trip.csv, or what macOS and Excel leave beside a file."""
    return not name.startswith((".", "~$", "__MACOSX"))


def _local(typed: str) -> list[ListedFile]:
    given = PurePath(os.path.expanduser(typed))
    found: list[ListedFile] = []
    if os.path.isdir(given):
        found += _walk(_prefix(given), len(_prefix(given)), set())
    elif glob.has_magic(str(given)) and not os.path.lexists(given):
        spelt = _spelt_out(given.parts, lambda parts: os.path.isdir(PurePath(*parts)))
        base = len(_prefix(PurePath(*given.parts[:spelt])))
        pattern = PurePath(*map(glob.escape, given.parts[:spelt]), *given.parts[spelt:])
        for match in sorted(glob.glob(str(pattern), recursive=True), key=lambda m: m.split(os.sep)):
            path = match.replace(os.sep, "/").rstrip("/")
            below = list(_walk(f"{path}/", base, set())) if os.path.isdir(path) else []
            found += below or [_one(path, base)]
    return found or [_one(given.as_posix(), len(_prefix(given.parent)))._replace(asked_for=True)]


def _prefix(folder: PurePath) -> str:
    return folder.as_posix().rstrip("/") + "/" if folder.parts else ""


def _one(path: str, base: int) -> ListedFile:
    return ListedFile(File(_absolute(path)), path, base, os.path.realpath(path))


def _absolute(path: str) -> str:
    """Workers stand in other folders. Unlike ``abspath``, this is right for ``link/..`` too."""
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def _walk(prefix: str, base: int, seen: set[str]) -> Iterator[ListedFile]:
    """Every file below a folder but hidden ones, and every folder that cannot be looked into."""
    folder = _absolute(prefix)
    if (real := os.path.join(os.path.realpath(folder), "")) in seen:
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = sorted((e for e in listing if _is_shown(e.name)), key=attrgetter("name"))
    except OSError:
        yield _one(prefix.rstrip("/") or ".", base)
        return
    for entry in entries:
        path, linked = prefix + entry.name, entry.is_symlink()
        if os.path.isdir(entry.path) if linked else entry.is_dir():
            yield from _walk(f"{path}/", base, seen)
        elif linked:
            yield _one(path, base)
        else:
            address = path if path == entry.path else entry.path
            yield ListedFile(
                File(address), path, base, address if real == folder else real + entry.name
            )


def _remote(address: str) -> list[ListedFile]:
    shown = without_secrets(address).rstrip("/")
    try:
        store, root = file_system(address)
        root = root.rstrip("/")
        with remote_errors(address):
            if store.isfile(root):
                file = listed_file(address, store.info(root))
                return [ListedFile(file, shown, shown.rfind("/") + 1, shown, True)]
            parts = root.split("/")
            spelt = _spelt_out(parts, lambda some: store.isdir("/".join(some)))
            pattern = "/".join(parts[spelt:]) if glob.has_magic(shown) else ""
            escaped = "/".join([*map(glob.escape, parts[:spelt]), pattern])
            listed = store.glob(escaped, detail=True) if pattern else {root: {"type": "directory"}}
            files: dict[str, dict] = {}
            for path, facts in listed.items():
                is_folder = facts["type"] == "directory"
                files |= store.find(path, detail=True) if is_folder else {path: facts}
    except FileNotFoundError:
        files, root, pattern = {}, "", ""
    except OSError as error:
        raise LogError(
            f"{shown}: cannot be listed ({error}). Check the address and your credentials."
        ) from None
    root, folder, prefix = (
        text.rstrip("/").removesuffix(pattern).rstrip("/") + "/" for text in (root, address, shown)
    )
    found = []
    for path in sorted(files, key=lambda path: path.split("/")):
        if path.startswith(root) and _shown_parts(below := path[len(root) :]):
            file = listed_file(folder + below, files[path])
            found.append(ListedFile(file, prefix + below, len(prefix), prefix + below))
    return found or [ListedFile(File(address), shown, shown.rfind("/") + 1, shown, True)]


def _spelt_out(parts: Sequence[str], is_folder: Callable[[Sequence[str]], bool]) -> int:
    """How many parts of a path stand before its pattern. A folder ``May [old]`` is no pattern."""
    patterns = (at for at, part in enumerate(parts) if glob.has_magic(part))
    is_pattern = (at for at in patterns if "*" in parts[at] or not is_folder(parts[: at + 1]))
    return next(is_pattern, len(parts))
