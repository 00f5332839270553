"""Writing files so that a failed or killed run leaves the earlier ones whole."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from drivestyle.errors import DrivestyleError
from drivestyle.files.places import Address, Place
from drivestyle.files.scratch import scratch_folder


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
def scratch_for(folder: Place) -> Iterator[Path]:
    """Yield a scratch folder from which ``folder`` can take files atomically."""
    with writing_to(folder):
        if not folder.is_remote:
            Path(folder).mkdir(parents=True, exist_ok=True)
        with scratch_folder(None if folder.is_remote else Path(folder)) as scratch:
            yield scratch


@contextmanager
def staged(folder: Address) -> Iterator[Path]:
    """Yield a scratch folder whose files move into ``folder`` once the block has succeeded.

    They replace whatever is there, so the caller must know that to be safe. A command's results
    go through :func:`~drivestyle.files.publishing` instead.
    """
    with scratch_for(target := Place(folder)) as scratch:
        yield scratch
        target.take(scratch, Place(scratch).files_below())


def check_writable(folder: Address) -> None:
    """Find out before long work that a folder takes no files. Only a trial can tell."""
    with staged(folder) as scratch:
        (scratch / ".drivestyle-trial").touch()
    with suppress(OSError):
        (Place(folder) / ".drivestyle-trial").remove()
