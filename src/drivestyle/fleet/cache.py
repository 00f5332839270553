"""Each log's results on disk, so that memory stays flat and no log is assessed twice."""

import json
import os
import sqlite3
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any

import polars as pl

from drivestyle.errors import DrivestyleError
from drivestyle.fleet.assessment import Assessment
from drivestyle.report.sketch import Sketch

FILE_NAME = ".drivestyle.cache"
COMMIT_EVERY_S = 0.25
ROWS_AT_ONCE = 2000

# Bulky columns come last, and in a table of their own, so that reading the rows skips them.
SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, omissions TEXT);
CREATE TABLE IF NOT EXISTS trips (
    id INTEGER PRIMARY KEY AUTOINCREMENT, log INTEGER REFERENCES logs ON DELETE CASCADE,
    name TEXT, is_rest INTEGER, from_s REAL, attribution TEXT, row BLOB);
CREATE INDEX IF NOT EXISTS trips_of_logs ON trips (log);
CREATE TABLE IF NOT EXISTS details (
    id INTEGER PRIMARY KEY REFERENCES trips ON DELETE CASCADE,
    marks BLOB, sketch BLOB, windows BLOB, window_text BLOB);
"""


class Store:
    """A SQLite file of plain data. With no path it is private, and goes when it is dropped."""

    def __init__(self, path: Path | None = None) -> None:
        self._db = sqlite3.connect(path or "", check_same_thread=False)
        self.close = weakref.finalize(self, self._db.close)
        self._committed = monotonic()
        self._db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;"
            "PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF"
        )
        if self._db.execute("PRAGMA page_count").fetchone() == (0,):
            self._db.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL")
        self._db.executescript(f"BEGIN EXCLUSIVE; {SCHEMA} COMMIT;")

    def private_copy(self) -> "Store":
        """A store that later runs cannot change."""
        self.commit()
        copy = Store()
        self._db.backup(copy._db)
        return copy

    def commit(self) -> None:
        """Make all that was added outlive a kill."""
        self._db.commit()
        self._committed = monotonic()

    def commit_if_due(self) -> None:
        """Commit, unless that was only just done."""
        if monotonic() - self._committed > COMMIT_EVERY_S:
            self.commit()

    def is_empty(self) -> bool:
        """Whether it holds no trip, and no word of results written."""
        return not (self._db.execute("SELECT 1 FROM trips").fetchone() or self.fact("written"))

    def fact(self, name: str) -> Any:
        """What was remembered under a name, or None."""
        found = self._db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return found and json.loads(found[0])

    def remember(self, name: str, value: object) -> None:
        """Keep plain data under a name."""
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", [name, json.dumps(value)])
        self.commit()

    def clear(self) -> None:
        """Forget every log. The tables are made anew, since another version may have made them."""
        self._db.executescript(
            f"BEGIN; DROP TABLE details; DROP TABLE trips; DROP TABLE logs; {SCHEMA} COMMIT;"
        )

    def logs(self, keys: Sequence[str]) -> list[tuple[int, str | None]]:
        """The id of each log, new or not, and its omissions as JSON if it is finished."""
        known = {key for (key,) in self._db.execute("SELECT key FROM logs")}
        new = ([key] for key in keys if key not in known)
        self._db.executemany("INSERT INTO logs (key) VALUES (?)", new)
        found = {
            key: rest for key, *rest in self._db.execute("SELECT key, id, omissions FROM logs")
        }
        return [tuple(found[key]) for key in keys]

    def keep_only(self, logs: Iterable[int]) -> None:
        """Forget the logs that have changed or gone."""
        self._forget({log for (log,) in self._db.execute("SELECT id FROM logs")} - set(logs))

    def forget_where(self, outdated: Callable[[str], bool]) -> None:
        """Forget each log that has a trip whose attribution is outdated."""
        rows = self._db.execute("SELECT log, attribution FROM trips WHERE NOT from_s")
        self._forget({log for log, attribution in rows if outdated(attribution)})

    def _forget(self, logs: set[int]) -> None:
        self._db.executemany("DELETE FROM logs WHERE id = ?", ([log] for log in logs))

    def reopen(self, logs: Iterable[int]) -> None:
        """Forget the results of some logs, which are to be assessed again."""
        for log in logs:
            self._db.execute("DELETE FROM trips WHERE log = ?", [log])
            self._db.execute("UPDATE logs SET omissions = NULL WHERE id = ?", [log])

    def names(self, log: int) -> frozenset[str]:
        """The trips of an unfinished log that are done."""
        rows = self._db.execute("SELECT name FROM trips WHERE log = ?", [log])
        return frozenset(name for (name,) in rows)

    def add(self, log: int, name: str, parts: Sequence[Assessment], *, is_rest: bool) -> None:
        """Keep the results of one trip's parts."""
        for part in parts:
            row = [log, name, is_rest, part.from_s, part.attribution, _sealed(part.row.encode())]
            added = self._db.execute("INSERT INTO trips VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
            text = (part.window_text or "").encode()
            blobs = part.marks, part.sketch or b"", part.windows, text
            details = [added.lastrowid, *map(_sealed, blobs)]
            self._db.execute("INSERT INTO details VALUES (?, ?, ?, ?, ?)", details)

    def finish(self, log: int, omissions: object) -> None:
        """Mark a log as done."""
        self._db.execute("UPDATE logs SET omissions = ? WHERE id = ?", [json.dumps(omissions), log])

    def ledger(self, schema: dict[str, Any], *, rests: bool = False) -> pl.DataFrame:
        """The rows of all trips, or of all rests of trips, with where each came from."""
        rows = self._db.execute(
            "SELECT id, log, name, from_s, row FROM trips WHERE is_rest = ? ORDER BY id", [rests]
        )
        place = {"id": pl.Int64, "log": pl.Int64, "name": pl.String, "from_s": pl.Float64}
        parts = [pl.DataFrame(schema=place | schema)]
        while batch := rows.fetchmany(ROWS_AT_ONCE):
            *columns, texts = zip(*batch, strict=True)
            figures = pl.read_ndjson(b"\n".join(map(_unsealed, texts)), schema=schema)
            parts.append(pl.DataFrame(columns, place, orient="col").hstack(figures))
        return pl.concat(parts)

    def marks(self, trip: int) -> bytes:
        """A trip's speeds at whole times of the calendar."""
        return self._details("marks", trip)[0]

    def sketch(self, trip: int) -> Sketch:
        """What the report draws of a trip."""
        return Sketch(**json.loads(zlib.decompress(self._details("sketch", trip)[0])))

    def windows(self, trip: int) -> tuple[bytes, str | None]:
        """A trip's packed windows."""
        packed, text = self._details("windows, window_text", trip)
        return packed, text.decode() or None

    def _details(self, columns: str, trip: int) -> list[bytes]:
        found = self._db.execute(f"SELECT {columns} FROM details WHERE id = ?", [trip]).fetchone()
        return [_unsealed(blob) for blob in found or [None]]


def _sealed(data: bytes) -> bytes:
    """With a checksum, since SQLite notices damage to its own structure only."""
    return zlib.crc32(data).to_bytes(4) + data


def _unsealed(blob: object) -> bytes:
    if not isinstance(blob, bytes) or zlib.crc32(data := blob[4:]).to_bytes(4) != blob[:4]:
        raise sqlite3.DatabaseError("a checksum is wrong")
    return data


@contextmanager
def kept_store(folder: Path) -> Iterator[Store]:
    """The store in a folder, for one run at a time. A damaged one is thrown away."""
    path, was_there = folder / FILE_NAME, os.path.exists(folder)  # noqa: PTH110 - never raises
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DrivestyleError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from error
    try:
        store = _opened(path)
        try:
            yield store
        finally:
            empty = store.is_empty()
            store.close()
            if empty:
                path.unlink()
            if empty and not was_there:
                with suppress(OSError):
                    folder.rmdir()
    except sqlite3.DatabaseError as error:
        # Text that is no longer UTF-8 gives an OperationalError with no code.
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_BUSY:
            raise DrivestyleError(f"Another run is writing to {folder}. Wait for it.") from error
        if code and isinstance(error, sqlite3.OperationalError):
            raise DrivestyleError(
                f"Cannot write to {folder}: {error}. Choose another --out."
            ) from error
        path.unlink()
        raise DrivestyleError(f"{path} was damaged, and is now removed. Run again.") from error


def _opened(path: Path) -> Store:
    try:
        return Store(path)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        path.unlink()
        return Store(path)
