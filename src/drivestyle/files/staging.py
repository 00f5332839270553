"""Writing results so that a failed or killed run leaves the earlier ones whole."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drivestyle.errors import DrivestyleError, UsageError
from drivestyle.files.places import Address, Place
from drivestyle.files.scratch import scratch_folder
from drivestyle.files.tables import outline

WRITTEN = ".drivestyle-written"
"""Lists the files of a sub-folder of results that are ours to replace."""


@contextmanager
def writing_to(folder: Address) -> Iterator[None]:
    """Explain a failure to write, in the block, to a folder."""
    try:
        yield
    except OSError as error:
        place, cause = Place(folder), str(error.strerror or error).rstrip(".")
        advice = "Check it and your credentials" if place.is_remote else "Choose another --out"
        raise DrivestyleError(f"Cannot write to {place}: {cause}. {advice}.") from error


@contextmanager
def staged(folder: Address, *, only_over_its_like: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files move into ``folder`` once the block has succeeded.

    ``folder`` may be a remote address. A sub-folder replaces what an earlier run put into the one
    of its name, so an empty one clears that; other files there stay.

    Results with everyday names, such as ``trips.csv``, may meet a user's own file of that name.
    ``only_over_its_like`` refuses to replace a table or page that is plainly something else.
    """
    target = Place(folder)
    with writing_to(target):
        if not target.is_remote:
            Path(target).mkdir(parents=True, exist_ok=True)
        with scratch_folder(None if target.is_remote else Path(target)) as scratch:
            yield scratch
            _publish(scratch, target, only_over_its_like)


def check_writable(folder: Address) -> None:
    """Find out before long work that a folder takes no files. Only a trial can tell."""
    with staged(folder) as scratch:
        (scratch / ".drivestyle-trial").touch()
    with suppress(OSError):
        (Place(folder) / ".drivestyle-trial").remove()


def refuse_unlike(old: Place, new_outline: Collection[str]) -> None:
    """Refuse to replace a table or page that is plainly not an earlier result.

    Runs may add columns of their own, so an earlier result need share only six, or most.
    """
    found = outline(old)
    if found and len(found.intersection(new_outline)) < min(6, 0.7 * len(new_outline)):
        raise UsageError(f"{old} exists and is not an earlier result. Choose another --out.")


def _publish(scratch: Path, target: Place, only_over_its_like: bool) -> None:
    # What others link to goes first.
    names = sorted(Place(scratch).files_below(), key=lambda n: ("/" not in n, n[-5:] == ".html"))
    there, ours, records = set[str](), set[str](), []
    for folder in (path.name for path in scratch.iterdir() if path.is_dir()):
        there |= {f"{folder}/{name}" for name in (target / folder).files_below()}
        records.append(record := f"{folder}/{WRITTEN}")
        if record in there:
            with suppress(ValueError, TypeError):
                ours |= {*json.loads((target / record).read_bytes()), record} & there
    for name in names:
        if not target.is_remote and Path(target, name).is_dir():
            raise IsADirectoryError(0, f"{name} is a folder")
        if only_over_its_like and ("/" not in name or (name in there and name not in ours)):
            refuse_unlike(target / name, outline(scratch / name))
    # Records cover old and new files alike, so a run that is killed here leaves no orphans.
    kept = []
    for record in records:
        folder = record.removesuffix(WRITTEN)
        if any(name.startswith(folder) for name in names):
            listed = sorted(name for name in {*ours, *names} if name.startswith(folder))
            (scratch / record).write_text(json.dumps(listed))
            kept.append(record)
    target.take(scratch, kept)
    target.take(scratch, names)
    for name in sorted(ours - {*names, *kept}, key=records.__contains__):
        (target / name).remove()
        if not target.is_remote:
            with suppress(OSError):
                Path(target, name).parent.rmdir()
