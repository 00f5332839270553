"""Writing a study over an earlier one, without touching anybody else's files."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
from joblib import Parallel, cpu_count, delayed

from drivestyle.errors import DrivestyleError
from drivestyle.files import Place, staged, write_csv
from drivestyle.simulate._study import Study

_LABELS = "labels.csv"
_RECORD = ".simulated.json"
_MAX_PROCESSES = 4


class Written(NamedTuple):
    """What is remembered of recordings once they are on disk."""

    checksums: dict[str, str]
    labels: pl.DataFrame
    void: int


def write_study(study: Study, folder: str | os.PathLike[str]) -> None:
    """Write ``logs/DRIVER/TRIP.csv`` and ``labels.csv``, replacing the study written there before.

    ``.simulated.json`` records the checksum of each file. A file is replaced or removed only if
    it still has that checksum; where another is in the way, nothing changes.
    """
    write_parts([lambda: study], Place(folder))


def write_parts(parts: Sequence[Callable[[], Study]], place: Place) -> Written:
    """Simulate and write a study as :func:`write_study` does, one part at a time on each core."""
    if place.is_remote:
        return _upload(parts, place)
    folder = Path(place)
    with staged(folder) as scratch, TemporaryDirectory(dir=scratch) as work:
        new, old = Path(work, "new"), Path(work, "old")
        written = _write_all(parts, new)
        (new / _RECORD).write_text(json.dumps(written.checksums))
        earlier = _earlier_files(folder)
        for name in written.checksums:
            if name not in earlier and os.path.lexists(folder / name):
                raise _in_the_way(folder / name, "is not part of a study simulated there")
        # In this order even a killed process leaves no mix of studies, no labels beside an
        # incomplete one, and no file that the record does not cover.
        _move_all(
            [(folder / name, old / name) for name in earlier]
            + [(new / name, folder / name) for name in (_RECORD, *written.checksums)]
        )
    for emptied in {(folder / name).parent for name in earlier} - {folder}:
        with suppress(OSError):
            emptied.rmdir()
    return written


def _upload(parts: Sequence[Callable[[], Study]], folder: Place) -> Written:
    """A remote store cannot swap one study for another at once, so it must hold none."""
    with staged(folder) as scratch:
        for name in _LABELS, "logs":
            if (folder / name).exists():
                raise _in_the_way(folder / name, "exists")
        return _write_all(parts, scratch)


def _write_all(parts: Sequence[Callable[[], Study]], folder: Path) -> Written:
    jobs = min(len(parts), cpu_count(), _MAX_PROCESSES)
    done = Parallel(jobs)(delayed(_write_logs)(part, folder.absolute()) for part in parts)
    labels = pl.concat(part.labels for part in done)
    checksums = {name: value for part in done for name, value in part.checksums.items()}
    checksums[_LABELS] = _write(labels, folder / _LABELS)
    return Written(checksums, labels, sum(part.void for part in done))


def _write_logs(part: Callable[[], Study], folder: Path) -> Written:
    study, checksums = part(), {}
    for (driver, trip), log in study.logs.group_by("driver", "trip", maintain_order=True):
        name = f"logs/{driver}/{trip}.csv"
        checksums[name] = _write(log, folder / name)
    return Written(checksums, study.labels, len(study.void))


def _write(table: pl.DataFrame, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_csv(table, path)
    return _checksum(path)


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _in_the_way(path: Path | Place, reason: str) -> DrivestyleError:
    return DrivestyleError(
        f"{path} {reason}, so nothing was written. Move it away, or choose another --out."
    )


def _earlier_files(folder: Path) -> list[str]:
    """Name what is left of the study in a folder: its labels, its logs, then its record."""
    record = folder / _RECORD
    if not record.exists():
        return []
    try:
        checksums = dict(json.loads(record.read_bytes()))
    except (ValueError, TypeError):
        raise _in_the_way(record, "is not the record of a simulated study") from None
    names = []
    for path in (*folder.glob(_LABELS), *folder.glob("logs/*/*.csv")):
        name = path.relative_to(folder).as_posix()
        if name in checksums:
            if _checksum(path) != checksums[name]:
                raise _in_the_way(path, "has been changed since it was simulated")
            names.append(name)
    return [*names, _RECORD]


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or after an error or an interrupt, none."""
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
