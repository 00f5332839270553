"""The files that a path, glob or remote address stands for.

Paths are plain text here: with ``pathlib``, listing a fleet's folder would take ten times as long.
"""

import glob
import os
from collections.abc import Iterator
from itertools import takewhile
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple

from drivestyle.errors import LogError
from drivestyle.files import file_system, is_remote, plain_address, remote_errors, without_secrets
from drivestyle.logs.storage import File, listed_file


class Found(NamedTuple):
    """A file, its path as the user would write it, and how much of that its name leaves out.

    ``path`` treats an archive as a folder. ``real`` is the same for every way to one file.
    """

    file: File
    path: str
    base: int
    real: object
    asked_for: bool = False


def find_files(given: str | os.PathLike[str]) -> Iterator[Found]:
    """Every file that an entry of LOGS means, in order. What means none is itself the one."""
    address = plain_address(given)
    for one in _remote(address) if is_remote(address) else _local(address):
        members = one.file.members() if one.path[-4:].lower() == ".zip" else []
        base = len(one.path) + 1 if one.asked_for else one.base
        inside = [
            Found(file, f"{one.path}/{'/'.join(parts)}", base, (one.real, file.member))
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


def _local(typed: str) -> list[Found]:
    given = PurePath(os.path.expanduser(typed))
    found: list[Found] = []
    if os.path.isdir(given):
        found += _walk(_prefix(given), len(_prefix(given)), set())
    elif glob.has_magic(str(given)) and not os.path.lexists(given):
        base = len(_prefix(PurePath(*takewhile(lambda p: not glob.has_magic(p), given.parts))))
        for match in sorted(glob.glob(str(given), recursive=True), key=lambda m: m.split(os.sep)):
            path = match.replace(os.sep, "/").rstrip("/")
            below = list(_walk(f"{path}/", base, set())) if os.path.isdir(path) else []
            found += below or [_one(path, base)]
    return found or [_one(given.as_posix(), len(_prefix(given.parent)))._replace(asked_for=True)]


def _prefix(folder: PurePath) -> str:
    return folder.as_posix().rstrip("/") + "/" if folder.parts else ""


def _one(path: str, base: int) -> Found:
    return Found(File(_absolute(path)), path, base, os.path.realpath(path))


def _absolute(path: str) -> str:
    """Workers stand in other folders. Unlike ``abspath``, this is right for ``link/..`` too."""
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def _walk(prefix: str, base: int, seen: set[str]) -> Iterator[Found]:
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
            yield Found(File(address), path, base, address if real == folder else real + entry.name)


def _remote(address: str) -> list[Found]:
    shown = without_secrets(address).rstrip("/")
    try:
        store, root = file_system(address)
        root = root.rstrip("/")
        with remote_errors(address):
            if store.isfile(root):
                file = listed_file(address, store.info(root))
                return [Found(file, shown, shown.rfind("/") + 1, shown, True)]
            # What follows the last folder that is spelt out is a pattern.
            pattern = "/".join(
                root.split("/")[len(list(takewhile(_is_plain, root.split("/")))) :]
                if glob.has_magic(shown)
                else ()
            )
            listed = store.glob(root, detail=True) if pattern else {root: {"type": "directory"}}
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
            found.append(Found(file, prefix + below, len(prefix), prefix + below))
    return found or [Found(File(address), shown, shown.rfind("/") + 1, shown, True)]


def _is_plain(part: str) -> bool:
    return not glob.has_magic(part)
