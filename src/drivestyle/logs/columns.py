"""Finding the signals among a table's columns."""

from collections.abc import Sequence
from dataclasses import replace

from drivestyle.errors import LogError
from drivestyle.logs.cells import without_units
from drivestyle.logs.layouts import keep_one_clock, sign_positions, widened, with_unit_column
from drivestyle.logs.limits import MAX_COLUMNS, MAX_ROWS
from drivestyle.logs.options import ReadOptions
from drivestyle.logs.raw import RawTable
from drivestyle.logs.refusals import require_log
from drivestyle.logs.table import Column, Columns, Table
from drivestyle.logs.vocabulary import (
    SIGNALS,
    meanings,
    spellings,
    squash,
    trailing_unit,
)

LONG_TABLE = {"channel", "value", "units"}
MOST_SOURCES = 6


def tabulate(raw: RawTable, options: ReadOptions) -> Table:
    """Load the columns of a log that hold signals."""
    columns = assign_columns(raw.headers, options)
    if "speed" not in columns and {"channel", "value"} <= columns.keys():
        raw = widened(raw, columns)
        columns = assign_columns(raw.headers, options)
    require_log(raw, columns, options)
    raw = with_unit_column(raw, columns)
    table = load_columns(raw, columns, options.other_signals)
    if not table.height:
        raise LogError("it has a header but no rows.")
    sign_positions(raw, table)
    keep_one_clock(table)
    return table


def assign_columns(headers: Sequence[str], options: ReadOptions) -> Columns:
    """Each signal's columns, best first."""
    if len(headers) > MAX_COLUMNS:
        raise LogError(f"it has over {MAX_COLUMNS:,} columns.")
    chosen = {
        signal: position
        for signal, name in options.columns.items()
        if (position := _position_of(name, headers)) is not None
    }
    recognised = meanings(headers)
    known = [
        (found.rank, found.unit is None, position, found)
        for position, found in enumerate(recognised)
        if found and position not in chosen.values()
    ]
    columns: Columns = {}
    for *_, position, found in sorted(known, key=lambda entry: entry[:3]):
        unit = found.unit or options.unit(found.signal)
        sources = columns.setdefault(found.signal, [])
        if len(sources) < MOST_SOURCES or found.signal == "time":
            sources.append(Column(position, headers[position], unit))
    for signal, at in chosen.items():
        own = recognised[at]
        stated = own.unit if own and own.signal == signal else trailing_unit(headers[at], signal)
        unit = options.unit(signal) or stated
        columns[signal] = [Column(at, headers[at], unit, chosen=True)]
    return columns


def _position_of(name: str, headers: Sequence[str]) -> int | None:
    """The header that a user means: as typed, in another case, or without its unit."""
    for spell in str, squash, lambda text: squash(text.partition(" [")[0].partition("(")[0]):
        wanted = name if spell is str else squash(name)
        for position, header in enumerate(headers):
            if wanted and spell(header) == wanted:
                return position
    return None


def holding_names(columns: Columns) -> set[int]:
    """The positions of the columns whose cells are text, even where they look like numbers."""
    return {c.position for s, found in columns.items() if "text" in SIGNALS[s] for c in found}


def load_columns(raw: RawTable, columns: Columns, others: bool = False) -> Table:
    """Load the given columns, or with ``others`` all, and take units out of their cells."""
    columns = {signal: found for signal, found in columns.items() if signal not in LONG_TABLE}
    known = {column.position for found in columns.values() for column in found}
    rest = [Column(at, name, None) for at, name in enumerate(raw.headers) if at not in known]
    rest = [column for column in rest if others and column.header]
    positions = sorted(known | {column.position for column in rest})
    cells = dict(zip(positions, raw.load(positions, holding_names(columns)), strict=True))
    if len(cells[positions[0]]) > MAX_ROWS:
        raise LogError(f"it has over {MAX_ROWS:,} rows. Split it.")
    for signal, found in columns.items():
        for at, column in enumerate(found if spellings(signal) else ()):
            if signal == "time" and ":" in str(cells[column.position].first()):
                continue
            if stated := without_units(cells[column.position], column, signal):
                cells[column.position], found[at] = stated[0], replace(column, unit=stated[1])
    return Table(columns, cells, rest, raw.start, raw.provenance)
