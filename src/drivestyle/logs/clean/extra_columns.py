"""The measured columns that are no known signal, for learners that may find a use for them."""

from collections.abc import Collection

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.clean.channels import Channels
from drivestyle.logs.clean.timeline import Segment
from drivestyle.logs.columns.table import Column, Table
from drivestyle.logs.vocabulary import SIGNALS, TABLE
from drivestyle.tables.words import entries, words_of
from drivestyle.trip import Floats

KINDS = {
    "a clock": ("time", "date"),
    "a position": ("latitude", "longitude", "x", "y", "z", "heading", "accuracy", "fix"),
    "a label": ("void", "valid", "status", "reset", "condition", "scene"),
}
MIN_COUNTS = 10


def kind_by_name(header: str, signal: str | None) -> str | None:
    """What a column holds, such as "a clock", if its signal or header says it is no measurement."""
    if signal:
        kind = next((kind for kind, signals in KINDS.items() if signal in signals), None)
        return kind or ("an identifier" if "text" in SIGNALS[signal] else None)
    words, lists = header_words(header), TABLE["never_signals"].items()
    return next((kind for kind, text in lists if words & set(entries(text))), None)


def header_words(header: str) -> set[str]:
    """The words of a header, without its unit."""
    return set(words_of(header.partition("(")[0].partition("[")[0]))


class ExtraColumns:
    """Sorts a table's columns into measurements and what would only give the answer away."""

    def __init__(self, table: Table, channels: Channels) -> None:
        self._channels = channels
        self._measured: list[Column] = []
        signals = {column: signal for signal, found in table.columns.items() for column in found}
        for column in sorted([*signals, *table.others], key=lambda column: column.position):
            if cause := self._why_not(column, signals.get(column)):
                table.provenance.unused[str(column)] = cause
            else:
                self._measured.append(column)

    def read(self, trip: Segment, grid_s: Floats, used: Collection[int]) -> dict[str, Floats]:
        """One trip's values of the measurements that its named signals do not already hold."""
        found: dict[str, Floats] = {}
        for column in self._measured:
            if column.position not in used:
                name = column.header
                name = f"{name} (column {column.position + 1})" if name in found else name
                found[name] = self._channels.readings(column, trip).resampled(grid_s)
        return found

    def _why_not(self, column: Column, signal: str | None) -> str | None:
        if kind := kind_by_name(column.header, signal):
            return f"it is {kind}"
        try:
            values = self._channels.numbers(column)
        except LogError:
            return "it is not numeric"
        steps = np.diff(values[np.isfinite(values)])
        changes = np.count_nonzero(steps)
        if signal:
            return None
        if not changes:
            return "it never changes"
        if only_rises(steps):
            return "it only rises, as a counter does"
        if changes < min(MIN_COUNTS, 0.01 * len(steps)):
            return "it hardly ever changes, as a label does"
        return None


def only_rises(steps: Floats) -> bool:
    """Whether a column with these steps is a counter, which may be reset now and then."""
    changes = np.count_nonzero(steps)
    return bool(changes >= MIN_COUNTS and np.count_nonzero(steps < 0) <= 0.01 * changes)
