"""Finding the data sets that a user means."""

import glob
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from drivestyle.errors import InputError
from drivestyle.learn.comparison import Protocol, Task
from drivestyle.learn.datasets import SPLIT_SUFFIX, read_arff


@dataclass
class FoundSets:
    """The usable data sets, why any others are not, and what was left out of the usable ones."""

    tasks: list[Task] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_datasets(sources: Sequence[str], protocol: Protocol) -> FoundSets:
    """Read ARFF files, folders and globs. ``x-train`` and ``x-test`` are one set, ``x``."""
    found = FoundSets()
    groups: dict[Path, dict[str, Path]] = {}
    for source in sources:
        try:
            files = _files(source) if source else []  # An empty path would be the whole folder.
        except OSError as error:
            found.problems.append(f"Cannot read {source}: {error.strerror}.")
            continue
        if not files:
            found.problems.append(f"There is no ARFF file at {source or 'an empty path'}.")
        for file in files:
            part = SPLIT_SUFFIX.search(file.stem)
            stem = file.parent.resolve() / SPLIT_SUFFIX.sub("", file.stem)
            groups.setdefault(stem, {})[part[1].lower() if part else "whole"] = file
    seen: dict[str, str] = {}
    for name, parts in zip(_names(list(groups)), groups.values(), strict=True):
        try:
            task = _read(name, parts, found.notes)
            protocol.check(task)
        except InputError as error:
            found.problems.append(str(error))
            continue
        if (first := seen.setdefault(task.digest(), name)) == name:
            found.tasks.append(task)
        else:
            found.notes.append(f"{name} is a copy of {first}, and counts once.")
    if not found.tasks:
        raise InputError("\n".join(found.problems))
    return found


def _files(source: str) -> list[Path]:
    if Path(source).is_file():
        return [Path(source)]
    matches = [source] if Path(source).is_dir() else glob.glob(source, recursive=True)  # noqa: PTH207
    below = (file for match in map(Path, matches) for file in (match, *match.rglob("*")))
    return sorted(
        file for file in below if file.suffix.lower() == ".arff" and not file.name.startswith(".")
    )


def _names(stems: list[Path]) -> list[str]:
    """Name each set after its file, with as many folders as it takes to tell them apart."""
    names, depth = [stem.name for stem in stems], 1
    while shared := {name for name, count in Counter(names).items() if count > 1}:
        depth += 1
        longer = ("/".join(stem.parts[-depth:]) for stem in stems)
        names = [new if old in shared else old for old, new in zip(names, longer, strict=True)]
    return names


def _read(name: str, parts: dict[str, Path], notes: list[str]) -> Task:
    paired = {"train", "test"} <= parts.keys()
    files = [parts["train"], parts["test"]] if paired else [parts.get("whole", min(parts.values()))]
    notes += [
        f"{file} is not used, as it repeats {name}." for file in parts.values() if file not in files
    ]
    sets = [read_arff(file) for file in files]
    first, last = sets[0], sets[-1]
    if (first.feature_names, first.label_names) != (last.feature_names, last.label_names):
        raise InputError(f"{files[0]} and {files[-1]} must declare the same attributes.")
    Y = np.vstack([part.Y for part in sets])
    known = Y.min(axis=1) >= 0
    if not known.any():
        raise InputError(f"{files[0]} has no row whose labels are all known.")
    if not known.all():
        notes.append(f"{name}: {(~known).sum()} rows with an unknown label are left out.")
    if first.dropped:
        notes.append(
            f"{name}: identifiers, text and dates are left out ({', '.join(first.dropped)})."
        )
    blocks = [part.X for part in sets]
    if any(map(sparse.issparse, blocks)):
        X = sparse.vstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    else:
        X = np.vstack(blocks)
    return Task(name, X[known], Y[known], int(known[: len(first.Y)].sum()) if paired else None)
