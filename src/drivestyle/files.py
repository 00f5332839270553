"""Writing results so that a failed or killed run leaves the earlier ones whole."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from drivestyle.errors import DrivestyleError, UsageError

FORMULA_START = r"^([=+\-@\t\r])"
"""Matches the start of a cell that a spreadsheet would run."""


def is_remote(address: str | os.PathLike[str]) -> bool:
    """Whether an address is one for fsspec, such as ``s3://bucket/logs``, and not a path."""
    return isinstance(address, str) and bool(re.match(r"[A-Za-z][\w+.-]+://", address))


@contextmanager
def staged(folder: str | Path, *, only_over_its_like: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files move into ``folder`` once the block has succeeded.

    Results with everyday names, such as ``trips.csv``, may meet a user's own file of that name.
    ``only_over_its_like`` refuses to replace a table or page that is plainly something else.
    """
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".drivestyle-") as scratch:
            yield Path(scratch)
            moves = {path: folder / path.name for path in Path(scratch).iterdir()}
            for path, target in moves.items():
                if only_over_its_like and _differs(outline(target), path):
                    raise UsageError(
                        f"{target} exists and is not an earlier result. Choose another --out."
                    )
                if target.is_dir():
                    raise IsADirectoryError(0, f"{target.name} is a folder")
            for path, target in moves.items():
                path.replace(target)
    except OSError as error:
        raise DrivestyleError(
            f"Cannot write to {folder}: {error.strerror or error}. Choose another --out."
        ) from error


def outline(path: str | Path) -> set[str]:
    """A table's column names or a page's title. Empty for a file that has neither, or none."""
    path = Path(path)
    with suppress(OSError, pl.exceptions.PolarsError), path.open("rb") as file:
        if path.suffix == ".parquet":
            return set(pl.read_parquet_schema(file))
        start = file.read(8192).decode(errors="replace")
        if path.suffix == ".html":
            return set(re.findall(r"(?is)<title>(.*?)</title>", start))
        names = re.findall(r'[^,;\t\r"\ufeff]+', start.partition("\n")[0])
        return set(names) if "\n" in start.strip() or len(names) > 1 else set()
    return set()


def _differs(old: set[str], new_file: Path) -> bool:
    """Runs may add columns of their own, so an earlier result need share only six, or most."""
    new = outline(new_file)
    return bool(old) and len(old & new) < min(6, 0.7 * len(new))


def write_csv(table: pl.DataFrame, path: Path) -> None:
    """Write a table for spreadsheets: text that would run as a formula gets an apostrophe."""
    table = table.rename(
        dict(
            zip(
                table.columns,
                pl.Series(table.columns).str.replace(FORMULA_START, "'$1"),
                strict=True,
            )
        )
    )
    table.with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'$1")).write_csv(path)
