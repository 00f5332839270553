"""Whose the rows of a large table are, counted one chunk at a time."""

from dataclasses import replace

import polars as pl

from drivestyle.errors import LogError
from drivestyle.logs.clean.tracker_events import KINDS
from drivestyle.logs.columns.dialect import Dialect
from drivestyle.logs.columns.identity import KEYS, Identity, completed, continued, naming_column
from drivestyle.logs.columns.match import assign_columns, holding_names, tabulate
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.large.chunks import NotInChunks
from drivestyle.logs.large.spill import OWNER, LargeFile, as_table
from drivestyle.logs.limits import MAX_STREAMED_TRIPS
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw_table import RawTable
from drivestyle.tables.cells import as_names
from drivestyle.tables.grid import TextFormat
from drivestyle.tables.limits import MAX_STREAMED_ROWS
from drivestyle.trip import SETTINGS, Provenance

Spelling = tuple[str | None, ...]
"""What a row holds under each of ``KEYS``."""
BLANK = (None,) * len(KEYS)
TELLING_VALUES = 10
"""A column must show more before it is plain whether they are names or readings."""
MOTION = ("speed", "latitude", "x")
REPORTS = {"event", "status", "green_driving", *KINDS}


class RowIndex:
    """Numbers each spelling of the names in a table, and works out at the end who they mean."""

    def __init__(self, options: ReadOptions) -> None:
        self.headers: list[str] = []
        self.provenance = Provenance()
        self._motion: set[str] = set()
        self._text: TextFormat | None = None
        self._options = options
        self._naming: dict[str, int] = {}
        self._on_trial: dict[str, Column] = {}
        self._numbers: dict[Spelling, int] = {}
        self._sizes: list[int] = []
        self._rows = 0
        self._last: int | None = None

    def count(self, chunk: RawTable) -> pl.DataFrame:
        """The columns of the next chunk that are ever read, and the number of each row's names."""
        if not self.headers:
            self._choose_columns(chunk.headers)
        if chunk.headers != self.headers:
            raise NotInChunks
        self._text = chunk.text
        cells = chunk.load(self._kept, self._textual)
        rows = pl.DataFrame(dict(zip(map(str, self._kept), cells, strict=True)))
        if not self._rows:
            self._find_candidates(rows)
        self._rows += len(rows)
        if self._rows > MAX_STREAMED_ROWS:
            raise LogError(f"it has over {MAX_STREAMED_ROWS:,} rows. Split it.")
        self.provenance.repairs += set(chunk.provenance.repairs) - set(self.provenance.repairs)
        self._motion |= {self.headers[at] for at in self._of_motion if rows[str(at)].count()}
        self._judge_candidates(rows)
        return rows.with_columns(self._numbered(rows).alias(OWNER))

    def settle(self, sample: pl.DataFrame) -> LargeFile:
        """Infer the file's dialect from a sample of its rows, once all have been counted."""
        table = self._tabulated(sample, self.provenance)
        owners = {
            key: column
            for key in KEYS
            for column in table.columns.get(key, ())[::-1]
            if key in self._naming and column.header == self.headers[self._naming[key]]
        }
        if owners.keys() != self._naming.keys():
            raise NotInChunks
        dialect = Dialect.infer(table, self._options, owners)
        channels = {column.header for signal in MOTION for column in table.filled(signal)}
        return LargeFile(self.headers, dialect, frozenset(self._motion | channels), self.provenance)

    def _tabulated(self, rows: pl.DataFrame, record: Provenance) -> Table:
        raw = replace(as_table(rows, self.headers, record), text=self._text)
        return tabulate(raw, self._options)

    def owners(self) -> tuple[list[Identity], list[int], pl.Series]:
        """The identities, how many rows each has, and the identity that each number means."""
        spelt = pl.DataFrame(list(self._numbers), dict.fromkeys(KEYS, pl.String), orient="row")
        names = pl.DataFrame({key: as_names(spelt[key]) for key in KEYS}).with_row_index("rows")
        if self._naming:
            names = completed(names, list(self._naming))
        places: dict[Identity, int] = {}
        owner_of = [
            places.setdefault(Identity(**who), len(places)) for who in names.drop("rows").to_dicts()
        ]
        sizes = [0] * len(places)
        for owner, size in zip(owner_of, self._sizes, strict=True):
            sizes[owner] += size
        return list(places), sizes, pl.Series(owner_of, dtype=pl.UInt32)

    def _choose_columns(self, headers: list[str]) -> None:
        self.headers, self._columns = headers, assign_columns(headers, self._options)
        if self._columns.keys() & set(SETTINGS):
            # Whether a study's conditions tell its runs apart depends on every row's clock.
            raise NotInChunks
        places = {signal: [c.position for c in found] for signal, found in self._columns.items()}
        self._of_motion = [at for signal in MOTION for at in places.get(signal, ())]
        self.may_report_events = bool(places.keys() & REPORTS)
        kept = {at for found in places.values() for at in found}
        kept |= {at + 1 for signal in ("latitude", "longitude") for at in places.get(signal, ())}
        self._kept = [at for at in range(len(headers)) if at in kept or self._options.other_signals]
        self._textual = holding_names(self._columns)

    def _find_candidates(self, rows: pl.DataFrame) -> None:
        """The columns that may name things. One called "unit" may turn out to hold km/h."""
        table = self._tabulated(rows.head(1000), Provenance())
        self._candidates = {}
        for key in KEYS:
            found = {column.header for column in table.columns.get(key, ())}
            if not found <= set(self.headers):
                raise NotInChunks
            self._candidates[key] = [c for c in self._columns.get(key, ()) if c.header in found]

    def _judge_candidates(self, rows: pl.DataFrame) -> None:
        """Each is judged by the first chunk in which it holds anything."""
        cells = {int(cells.name): cells for cells in rows}
        table = Table(self._columns | self._candidates, cells, provenance=self.provenance)
        for key in KEYS:
            if key not in self._naming and (found := naming_column(table, key)):
                self._naming[key], self._on_trial[key] = found.position, found
            judged = table.filled(key)
            self._candidates[key] = [c for c in self._candidates[key] if c not in judged]
        for key, column in list(self._on_trial.items()):
            if cells[column.position].n_unique() > TELLING_VALUES + 1:
                del self._on_trial[key]
                if not naming_column(Table(self._columns | {key: [column]}, cells), key):
                    # Such as a trip meter that the first vehicles leave at 0.
                    raise NotInChunks

    def _numbered(self, rows: pl.DataFrame) -> pl.Series:
        """A row with no names continues the one above it."""
        if not self._naming:
            self._last = self._number(BLANK)
            self._sizes[self._last] += len(rows)
            return pl.repeat(self._last, len(rows), dtype=pl.UInt32, eager=True)
        text = {key: pl.col(str(at)).cast(pl.String) for key, at in self._naming.items()}
        names = rows.with_row_index().select(
            "index", **{key: text.get(key, pl.lit(None, pl.String)) for key in KEYS}
        )
        groups = names.group_by(KEYS, maintain_order=True).agg("index")
        named = pl.DataFrame([as_names(groups[key]) for key in KEYS]).rows()
        numbers = [
            None if name == BLANK else self._number(spelling)
            for spelling, name in zip(groups.drop("index").rows(), named, strict=True)
        ]
        listed = groups.select("index", number=pl.Series(numbers, dtype=pl.UInt32)).explode("index")
        owners = listed["number"].clear(len(rows)).scatter(listed["index"], listed["number"])
        owners = continued(owners, self._last)
        if owners.has_nulls():
            owners = owners.fill_null(self._number(BLANK))
        self._last = owners[-1]
        for number, size in owners.value_counts().rows():
            self._sizes[number] += size
        return owners

    def _number(self, spelling: Spelling) -> int:
        if spelling not in self._numbers:
            if len(self._numbers) == MAX_STREAMED_TRIPS:
                raise LogError(f"it has over {MAX_STREAMED_TRIPS:,} trips. Split it.")
            self._numbers[spelling] = len(self._sizes)
            self._sizes.append(0)
        return self._numbers[spelling]
