"""Putting a command's results into a folder without losing any file that is there.

Each command keeps a hidden record, in the folder, of the SHA-256 of every file that it wrote. Only
a file that still has its recorded hash is replaced or removed. Any other file in the way is either
an earlier result that may have been edited, which is kept under another name, or somebody else's,
which stays where it is. What a file looks like decides only between these two.
"""

import json
import logging
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from drivestyle.errors import UsageError
from drivestyle.files.places import Address, Place
from drivestyle.files.staging import scratch_for, staged, writing_to
from drivestyle.files.tables import outline

EDITED = re.compile(r"\.edited-[0-9a-f]{6}(-\d+)?(?=(\.\w+)?$)")
"""Matches what is added to the name of a file that was kept."""
SPARE_FOLDER = "new-results"
MIN_SHARED_COLUMNS = 0.7
"""The share of a result's columns that an earlier one has, though a user has moved or cut some."""
LEADING_COLUMNS = 5
"""A table that starts with so many of a result's columns is one, however many a release adds."""

Tell = Callable[[str], None]
_warn: Tell = logging.getLogger("drivestyle").warning


@contextmanager
def publishing(
    folder: Address, record: str, *, indivisible: bool = False, tell: Tell = _warn
) -> Iterator[Path]:
    """Yield a scratch folder whose files, once the block has succeeded, replace an earlier run's.

    Parameters
    ----------
    folder : path or address
    record : str
        The name of the command's record. Files on it that this run does not write are removed.
    indivisible : bool, default=False
        For files that are wrong in any mix with others, and cheap to make again. An edited one
        stops the run too, and on a disk all are swapped or none.
    tell : callable, optional
        Takes a sentence for each file that was kept under another name. By default it is logged.

    Raises
    ------
    UsageError
        If somebody else's file is in the way. The results are then in a sub-folder that it names.
    """
    target = Place(folder)
    with scratch_for(target) as scratch:
        (new := scratch / "new").mkdir()
        yield new
        plan = first = _Plan.of(new, target, record)
        if indivisible and (unproven := [*plan.foreign, *plan.edited, *plan.edited_stale]):
            raise _in_the_way(target / unproven[0], "is not as an earlier run left it")
        spares = (SPARE_FOLDER + (f"-{number}" if number > 1 else "") for number in count(1))
        while plan.foreign:
            if (spare := target / next(spares)).is_remote or not Path(spare).is_file():
                plan = _Plan.of(new, spare, record)
        for name in plan.edited:
            keep_copy(plan.target / name, tell)
        if indivisible and not target.is_remote:
            plan.swap(scratch / "old")
        else:
            plan.replace()
        plan.remove_empty_folders()
    if first.foreign:
        raise UsageError(
            f"{target / first.foreign[0]} is not an earlier result, so it is left alone. The new "
            f"results are in {plan.target}. Move that file away, or choose another --out."
        )


def refuse_foreign(folder: Place, record: str, outlines: Mapping[str, Collection[str]]) -> None:
    """Refuse before any work if somebody else's file has the name of a result.

    ``outlines`` gives the columns, or the title, that each result will have.
    """
    with writing_to(folder):
        recorded = _read_record(folder / record) or {}
        for name, expected in outlines.items():
            old = folder / name
            if name not in recorded and old.exists() and not _is_like(old, expected):
                raise _in_the_way(old, "is not an earlier result")


def keep_copy(file: Place, tell: Tell = _warn) -> None:
    """Copy a file that is about to be replaced to ``NAME.edited-HASH.SUFFIX`` beside it."""
    digest, name = file.digest() or "", PurePosixPath(file.name)
    for number in count(1):
        mark = digest[:6] + (f"-{number}" if number > 1 else "")
        copy = file.parent / f"{name.stem}.edited-{mark}{name.suffix}"
        if copy.digest() in (None, digest):
            break
    with staged(file.parent) as scratch:
        with file.open() as source, (scratch / copy.name).open("wb") as draft:
            shutil.copyfileobj(source, draft, 1 << 23)
        if not file.is_remote:
            shutil.copystat(file, scratch / copy.name)
    tell(f"{file.name} may have been edited, so it is kept as {copy}.")


def _in_the_way(file: Place, cause: str) -> UsageError:
    return UsageError(
        f"{file} {cause}, so nothing was written. Move it away, or choose another --out."
    )


def _is_like(old: Place, expected: Collection[str]) -> bool:
    found = outline(old)
    if len(found) >= LEADING_COLUMNS and found[:LEADING_COLUMNS] == [*expected][:LEADING_COLUMNS]:
        return True
    shared = len(set(found).intersection(expected))
    return shared > 0 and shared >= MIN_SHARED_COLUMNS * len(expected)


def _read_record(file: Place) -> dict[str, list[str]] | None:
    """The hashes that each file may have, or None if the record is damaged."""
    try:
        return {
            name: digests.split()
            for name, digests in json.loads(file.read_bytes()).items()
            if not Path(name).anchor and ".." not in Path(name).parts
        }
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, AttributeError, RecursionError):
        return None


def _digests(folder: Place, names: Sequence[str]) -> dict[str, str]:
    """The hashes of those of the files that are there."""
    with ThreadPoolExecutor(16 if folder.is_remote else 1) as pool:
        found = zip(names, pool.map(lambda name: (folder / name).digest(), names), strict=True)
        return {name: digest for name, digest in found if digest is not None}


@dataclass(frozen=True)
class _Plan:
    """The hashes of the ``new`` files and of the ``proven`` old ones, and the other old ones."""

    source: Path
    target: Place
    record: str
    new: dict[str, str]
    proven: dict[str, str]
    edited: list[str]
    edited_stale: list[str]
    foreign: list[str]

    @classmethod
    def of(cls, source: Path, target: Place, record: str) -> "_Plan":
        # What others link to or describe goes first.
        names = sorted(Place(source).files_below(), key=lambda n: ("/" not in n, n[-5:] == ".html"))
        new, recorded = _digests(Place(source), names), _read_record(target / record)
        plan = cls(source, target, record, new, {}, [], [], [])
        if recorded is None:
            plan.edited.append(record)
        recorded = recorded or {}
        for name, digest in _digests(target, list(recorded | new)).items():
            if digest == new.get(name) or digest in recorded.get(name, ()):
                plan.proven[name] = digest
            elif name not in new:
                plan.edited_stale.append(name)
            elif digest and (name in recorded or _is_like(target / name, outline(source / name))):
                plan.edited.append(name)
            else:
                plan.foreign.append(name)
        if not target.is_remote:
            folders = {folder for name in new for folder in PurePosixPath(name).parents}
            plan.foreign.extend(str(one) for one in folders if Path(target, one).is_file())
        return plan

    def replace(self) -> None:
        """Replace one file at a time. Meanwhile the record covers old and new files alike."""
        both = {
            name: f"{self.proven.get(name, '')} {self.new.get(name, '')}"
            for name in self.proven | self.new
        }
        self.target.take(self.source, [self._draft_record(both)])
        self.target.take(self.source, list(self.new))
        for name in self.proven.keys() - self.new.keys():
            (self.target / name).remove()
        self.target.take(self.source, [self._draft_record(self.new)])

    def swap(self, attic: Path) -> None:
        """Move all old files out and all new ones in, or after an error or an interrupt, none.

        In this order even a killed process leaves no mix of two runs, no top-level file beside
        incomplete sub-folders, and no file that the record does not cover.
        """
        folder, old = Path(self.target), sorted(self.proven, key=lambda name: "/" in name)
        old += [self.record] if (folder / self.record).exists() else []
        moves = [(folder / name, attic / name) for name in old] + [
            (self.source / name, folder / name)
            for name in (self._draft_record(self.new), *self.new)
        ]
        with ExitStack() as undo:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()

    def remove_empty_folders(self) -> None:
        if not self.target.is_remote:
            for folder in {Path(self.target, name).parent for name in self.proven if "/" in name}:
                with suppress(OSError):
                    folder.rmdir()

    def _draft_record(self, digests: Mapping[str, str]) -> str:
        (self.source / self.record).write_text(json.dumps(digests, sort_keys=True))
        return self.record
