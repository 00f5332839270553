"""Writing a study over an earlier one, without touching anybody else's files."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from drivestyle.errors import DrivestyleError
from drivestyle.files import Place, staged, write_csv
from drivestyle.simulate._study import Study

_LABELS = "labels.csv"
_RECORD = ".simulated.json"


def write_study(study: Study, folder: str | os.PathLike[str]) -> None:
    """Write ``logs/DRIVER/TRIP.csv`` and ``labels.csv``, replacing the study written there before.

    ``.simulated.json`` records the checksum of each file. A file is replaced or removed only if
    it still has that checksum; where another is in the way, nothing changes.
    """
    place = Place(folder)
    folder = Path(place)
    logs = {
        f"logs/{driver}/{trip}.csv": log
        for (driver, trip), log in study.logs.partition_by("driver", "trip", as_dict=True).items()
    }
    tables = {**logs, _LABELS: study.labels}
    if place.is_remote:
        _upload(tables, place)
        return
    with staged(folder) as scratch, TemporaryDirectory(dir=scratch) as work:
        earlier = _earlier_files(folder)
        for name in tables:
            if name not in earlier and os.path.lexists(folder / name):
                raise _in_the_way(folder / name, "is not part of a study simulated there")
        new, old = Path(work, "new"), Path(work, "old")
        for name, table in tables.items():
            (new / name).parent.mkdir(parents=True, exist_ok=True)
            write_csv(table, new / name)
        (new / _RECORD).write_text(json.dumps({name: _checksum(new / name) for name in tables}))
        # In this order even a killed process leaves no mix of studies, no labels beside an
        # incomplete one, and no file that the record does not cover.
        _move_all(
            [(folder / name, old / name) for name in earlier]
            + [(new / name, folder / name) for name in (_RECORD, *tables)]
        )
    for emptied in {(folder / name).parent for name in earlier} - {folder}:
        with suppress(OSError):
            emptied.rmdir()


def _upload(tables: Mapping[str, pl.DataFrame], folder: Place) -> None:
    """A remote store cannot swap one study for another at once, so it must hold none."""
    with staged(folder) as scratch:
        for name in _LABELS, "logs":
            if (folder / name).exists():
                raise _in_the_way(folder / name, "exists")
        for name, table in tables.items():
            (scratch / name).parent.mkdir(parents=True, exist_ok=True)
            write_csv(table, scratch / name)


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
