"""A table as a format's reader hands it on: headers, and columns that load when asked for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import LogError
from drivestyle.tables.frames import Loader, columns_of
from drivestyle.tables.grid import TextFormat
from drivestyle.trip import Floats, Provenance

CUT_SHORT = "the file was cut short, and is read as far as it goes"


class NotALogError(LogError):
    """A file is something else that lives beside logs, such as labels or results."""


@dataclass
class RawTable:
    """Rows as they were saved.

    ``name`` tells apart the tables of one file. ``start`` is the moment at which an elapsed clock
    read zero, where the file says. ``text`` says how its last rows were written, if as text.
    """

    headers: list[str]
    load: Loader
    name: str | None = None
    start: datetime | None = None
    provenance: Provenance = field(default_factory=Provenance)
    text: TextFormat | None = None
    fault: LogError | None = None

    @classmethod
    def failed(cls, name: str | None, fault: LogError) -> "RawTable":
        """A track that a file holds beside others, and that cannot be read."""
        return cls([], lambda *_: [], name, fault=fault)

    @classmethod
    def of(cls, frame: Any) -> "RawTable":
        """The table of a Polars or pandas frame."""
        return cls(*columns_of(frame))


class Stream(NamedTuple):
    """Channels that were read at the same times, by their headers."""

    time_s: Floats
    channels: dict[str, Floats]


def merged(streams: Iterable[Stream], start: datetime | None = None) -> RawTable:
    """Streams on one clock as one table, in which each row fills only its own stream's columns."""
    streams = list(streams)
    time = np.concatenate([stream.time_s for stream in streams])
    order = np.argsort(time, kind="stable")
    row_of = np.empty_like(order)
    row_of[order] = np.arange(len(order))
    rows = np.split(row_of, np.cumsum([len(stream.time_s) for stream in streams])[:-1])
    channels = [("time [s]", row_of, time)] + [
        (header, own, values)
        for stream, own in zip(streams, rows, strict=True)
        for header, values in stream.channels.items()
    ]

    def column(at: int) -> pl.Series:
        _, own, values = channels[at]
        cells = np.full(len(time), np.nan)
        cells[own] = values
        return pl.Series(cells, nan_to_null=True)

    headers = [header for header, *_ in channels]
    return RawTable(headers, lambda positions, _: list(map(column, positions)), start=start)


def distinct(headers: Iterable[str]) -> list[str]:
    """Headers that can serve as keys. One that is repeated gains a space, which means nothing."""
    seen: dict[str, None] = {}
    for header in headers:
        while header in seen:
            header += " "
        seen[header] = None
    return list(seen)


def with_unit(name: str, unit: str | None = None) -> str:
    """The header of a channel whose unit is stated apart from its name."""
    return f"{name} [{unit.strip()}]" if unit and unit.strip() else name
