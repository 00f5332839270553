"""The columns of a Polars or pandas frame, loaded when they are asked for."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import polars as pl

Loader = Callable[[Sequence[int], Collection[int]], list[pl.Series]]
"""Gives the columns at some positions. Those in the second argument are names, not numbers."""


class FrameColumns(NamedTuple):
    """A frame's headers, and what loads the cells under them."""

    headers: list[str]
    load: Loader


def columns_of(frame: Any) -> FrameColumns:
    """The columns of a Polars or pandas frame."""
    return (_from_polars if isinstance(frame, pl.DataFrame | pl.LazyFrame) else _from_pandas)(frame)


def _from_polars(frame: pl.DataFrame | pl.LazyFrame) -> FrameColumns:
    """A frame's columns. The fields of a struct count as columns named ``outer.inner``."""
    waiting: list[tuple[str, pl.Expr, Any]] = [
        (name, pl.nth(at), kind) for at, (name, kind) in enumerate(frame.collect_schema().items())
    ]
    columns = []
    while waiting:
        name, column, kind = waiting.pop()
        if isinstance(kind, pl.Struct):
            fields = enumerate(kind.fields)
            waiting += [(f"{name}.{f.name}", column.struct[at], f.dtype) for at, f in fields]
        elif not (kind.is_nested() or kind in (pl.Binary, pl.Object)):
            columns.append((name, column))
    columns.reverse()
    return FrameColumns(
        [name for name, _ in columns],
        lambda positions, _: (
            frame.lazy()
            .select(columns[at][1].alias(str(at)) for at in positions)
            .collect()
            .get_columns()
        ),
    )


def _from_pandas(frame: Any) -> FrameColumns:
    """A pandas frame's columns. Its index counts as columns, unless it only numbers the rows."""
    if frame.index.name is None and frame.index.dtype.kind in "mM":
        frame = frame.rename_axis("time")
    frame = frame.reset_index(allow_duplicates=True, drop=not any(frame.index.names))
    return FrameColumns(
        [str(name) for name in frame.columns],
        lambda positions, _: [_series(frame.iloc[:, at]) for at in positions],
    )


def _series(column: Any) -> pl.Series:
    # Polars' own conversion would need pyarrow for text and zoned times.
    if column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy(dtype=float, na_value=float("nan")), nan_to_null=True)
    if column.dtype.kind == "m":
        return pl.Series(column.to_numpy(dtype="timedelta64[ns]"))
    text = column.astype("string").to_numpy(dtype=object, na_value=None).tolist()
    return pl.Series(text, dtype=pl.String)
