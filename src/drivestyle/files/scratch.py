"""Folders for work in progress, which not even a killed run leaves for long."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

SCRATCH = ".drivestyle-scratch-"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Yield a hidden folder that goes with the block, or with the next one if this run is killed.

    It lies in ``parent``, or else among the system's temporary files.
    """
    from filelock import FileLock

    for old in Path(parent or gettempdir()).glob(f"{SCRATCH}*"):
        # A living run holds its lock, from before it makes "files".
        with suppress(OSError):
            if (old / "files").exists() or old.stat().st_mtime < time.time() - 3600:
                with FileLock(old / "lock", timeout=0):
                    shutil.rmtree(old, ignore_errors=True)
    with TemporaryDirectory(dir=parent, prefix=SCRATCH) as own, FileLock(Path(own, "lock")):
        Path(own, "files").mkdir()
        yield Path(own, "files")
