"""NumPy's functions for traced arrays, as far as the scorer uses them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from drivestyle.export.graph import Node, Program
from drivestyle.export.tracing import (
    FUNCTIONS,
    Selection,
    Tape,
    Traced,
    UntraceableError,
    apply,
    by_row,
    fold,
    tape_of,
)
from drivestyle.filters import bridged, correlated, nearest
from drivestyle.trip import median

LARGEST = float(np.finfo(np.float32).max)
ARITHMETIC = (
    *(np.add, np.subtract, np.multiply, np.divide, np.negative, np.absolute, np.sqrt, np.exp),
    *(np.log, np.floor, np.rint, np.maximum, np.minimum, np.fmax, np.fmin),
)
TESTS = np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal, np.isnan
LOGIC = {np.bitwise_and: "and", np.bitwise_or: "or", np.invert: "not"}


def trace(
    function: Callable[[dict[str, Any]], Mapping[str, Any]], lengths: Mapping[str, int]
) -> Program:
    """Record what a function of named rows, of these lengths, does to give its named results."""
    tape = Tape()
    return tape.program(function({name: tape.input(name, n) for name, n in lengths.items()}))


def _for(*keys: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        for key in keys:
            FUNCTIONS[(key, "__call__") if isinstance(key, np.ufunc) else key] = function
        return function

    return register


def _instead_of(ours: Any, kind: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For those of our own functions whose quick way has no fixed shapes."""
    return ours.register(kind)


def _as(kind: type, value: Any) -> Any:
    return (value if isinstance(value, Traced) else np.asarray(value)).astype(kind)


def _alike(values: Sequence[Any], tape: Tape | None = None) -> list[Traced]:
    """All traced, and all numbers unless all are flags."""
    arrays = list(map((tape or tape_of(values)).lift, values))
    return arrays if all(a.is_flag for a in arrays) else [a.astype(float) for a in arrays]


def _elementwise(op: str, kind: type, is_flag: bool, *values: Any) -> Traced:
    return apply(op, *(_as(kind, value) for value in values), is_flag=is_flag)


FUNCTIONS |= {
    (ufunc, "__call__"): partial(_elementwise, ufunc.__name__, float, ufunc in TESTS)
    for ufunc in (*ARITHMETIC, *TESTS)
} | {(ufunc, "__call__"): partial(_elementwise, op, bool, True) for ufunc, op in LOGIC.items()}


# Element by element.


@_for(np.isfinite)
def _isfinite(x: Any) -> Any:
    return np.abs(x) <= LARGEST


@_for(np.power)
def _power(x: Any, exponent: Any) -> Any:
    if exponent != 2:
        raise UntraceableError("Of the powers, only squares can be traced.")
    return x * x


@_for(np.where)
def _where(condition: Any, a: Any, b: Any) -> Any:
    a, b = _alike([a, b], tape_of([condition, a, b]))
    condition = _as(bool, condition)
    if a.shape == b.shape == condition.shape and (a.at == b.at).all():
        return a.copy()
    return (condition & a) | (~condition & b) if a.is_flag else apply("where", condition, a, b)


@_for(np.clip)
def _clip(x: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(x, low), high)


@_for(np.nan_to_num)
def _nan_to_num(x: Any, nan: float = 0, posinf: float = LARGEST) -> Any:
    return np.where(np.isnan(x), nan, np.where(x > LARGEST, posinf, np.maximum(x, -LARGEST)))


@_for(np.round)
def _round(x: Any, decimals: int = 0) -> Any:
    return np.rint(x * 10**decimals) / 10**decimals


# Making and moving.


@_for(np.full)
def _full(shape: Any, value: float, *, tape: Tape, **_: Any) -> Any:
    return tape.lift(np.full(shape, value))


@_for(np.array)
def _array(rows: Sequence[Any], *, tape: Tape) -> Any:
    return _joined(np.stack, _alike(rows, tape))


def _joined(function: Callable[..., Any], parts: Sequence[Any], *args: Any, **options: Any) -> Any:
    arrays = _alike(parts)
    return arrays[0].moved(lambda _: function([array.at for array in arrays], *args, **options))


@_for(np.concatenate)
def _concatenate(parts: Sequence[Any], axis: int = 0) -> Any:
    joined = _joined(np.concatenate, parts, axis)
    if joined.ndim > 1:
        return joined
    traced = [at for at, part in enumerate(parts) if isinstance(part, Traced)]
    fill = np.unique([x for part in parts if not isinstance(part, Traced) for x in part])
    if len(traced) > 1 or len(fill) != 1 or parts[traced[0]].is_flag:
        return joined
    table, before = parts[traced[0]].table(), sum(map(len, parts[: traced[0]]))
    value = fill.astype(np.float32)
    return joined.tape.record(Node("pad", joined.shape, table=table, value=value, offset=-before))


@_for(np.append)
def _append(a: Any, b: Any) -> Any:
    return np.concatenate([x.ravel() if isinstance(x, Traced) else np.ravel(x) for x in (a, b)])


def _moved(function: Callable[..., Any], x: Traced, *args: Any, **options: Any) -> Any:
    return x.moved(lambda at: function(at, *args, **options))


FUNCTIONS |= {each: partial(_joined, each) for each in (np.stack, np.column_stack, np.hstack)}
FUNCTIONS |= {each: partial(_moved, each) for each in (np.delete, np.moveaxis, np.expand_dims)}
_for(np.zeros_like)(lambda x: x.tape.lift(np.zeros(x.shape, bool if x.is_flag else float)))
_for(np.ones_like)(lambda x: x.tape.lift(np.ones(x.shape, bool if x.is_flag else float)))
_for(np.split)(lambda x, count: [x[rows] for rows in np.split(np.arange(len(x)), count)])


@_for(np.diff)
def _diff(x: Any, n: int = 1, axis: int = -1, prepend: float | None = None) -> Any:
    x = np.moveaxis(x if prepend is None else np.append(prepend, x), axis, 0)
    for _ in range(n):
        x = x[1:] - x[:-1]
    return np.moveaxis(x, 0, axis)


# Summing up.


def _along(op: str, combine: np.ufunc, x: Any, axis: int | None, keepdims: bool = False) -> Any:
    x = x.astype(float)
    folded = fold(op, combine, x.ravel() if axis is None else np.moveaxis(x, axis, -1))
    return np.expand_dims(folded, axis or 0) if keepdims else folded


@_for(np.sum, np.count_nonzero)
def _sum(x: Any, axis: int | None = None, keepdims: bool = False) -> Any:
    return _along("sum", np.add, x, axis, keepdims)


@_for((np.fmax, "reduce"))
def _fmax(x: Any, axis: int | None = 0, initial: float | None = None) -> Any:
    top = _along("highest", np.maximum, np.fmax(x, -np.inf), axis)
    return np.where(top == -np.inf, np.nan, top) if initial is None else np.maximum(top, initial)


@_for(np.max)
def _max(x: Any, axis: int | None = None, keepdims: bool = False) -> Any:
    return _along("highest", np.maximum, x, axis, keepdims)


@_for(np.mean)
def _mean(x: Any, axis: int | None = None) -> Any:
    return _sum(x, axis) / (x.size if axis is None else x.shape[axis])


@_for(np.std)
def _std(x: Any, axis: int, where: Any = True) -> Any:
    counted = np.ones(x.shape) * where
    count = counted.sum(axis)
    centred = x - np.expand_dims(_sum(np.where(where, x, 0), axis) / count, axis)
    return np.sqrt(_sum(np.where(where, centred * centred, 0), axis) / count)


@_for(np.argmax)
def _argmax(x: Any, axis: int) -> Any:
    x = np.moveaxis(x, axis, -1)
    return -_fmax(np.where(x == _max(x, -1, keepdims=True), -np.arange(x.shape[-1]), np.nan), -1)


@_for(np.einsum)
def _einsum(subscripts: str, x: Any, dtype: Any = float) -> Any:
    if subscripts != "ij->i":
        raise UntraceableError(f"np.einsum({subscripts!r}) cannot be traced.")
    return _sum(x, 1)


@_for(np.matmul)
def _matmul(a: Any, b: Any) -> Any:
    return _sum(a * b, -1) if b.ndim == 1 else _sum(a[..., None, :] * b.T, -1)


@_instead_of(median, Selection)
def _median(some: Selection) -> Any:
    ordered, count = _scan("sort", some.filled(np.inf)), some.chosen.sum()
    middle = (ordered[np.floor((count - 1) / 2)] + ordered[np.floor(count / 2)]) / 2
    return np.where(count > 0, middle, np.nan)


@_for((np.fmax, "reduceat"))
def _fmax_between(x: Any, edges: Any) -> Any:
    found, at = np.zeros_like(edges), np.arange(len(x))
    edges = _joined(np.concatenate, [edges, [len(x)]])[:, None]
    for half in (0, 1):  # Apart, since the stretches between the wanted ones are then dropped.
        starts, stops = edges[half:-1:2], edges[half + 1 :: 2]
        inside = (at >= starts) & (at < np.maximum(stops, starts + 1))
        found[half::2] = _fmax(np.where(inside, x, np.nan), 1)
    return found


_for(np.min)(lambda x, axis=None: -_max(-x, axis))
_for(np.any)(lambda x, axis=None: _sum(x.astype(bool), axis) > 0)
_for(np.all)(lambda x, axis=None: _sum(~x.astype(bool), axis) == 0)
_for(np.nansum)(lambda x: _sum(np.where(np.isnan(x), 0, x)))


# Along a row.


def _scan(op: str, x: Any) -> Any:
    def scanned(row: Traced) -> Traced:
        return row.tape.record(Node(op, row.shape, operands=(row.operand(),)))

    return by_row(scanned, x.astype(float))


@_for(np.cumsum)
def _cumsum(x: Any, axis: int = 0) -> Any:
    return np.moveaxis(_scan("running_sum", np.moveaxis(x, axis, -1)), -1, axis)


_for((np.maximum, "accumulate"))(partial(_scan, "running_highest"))
_for((np.minimum, "accumulate"))(lambda x: -_scan("running_highest", -x))


@_instead_of(correlated, Traced)
def _correlated(x: Traced, weights: np.ndarray) -> Any:
    value, offset = weights.astype(np.float32), -(len(weights) // 2)
    return x.tape.record(Node("correlate", x.shape, table=x.dense(), value=value, offset=offset))


@_for(np.interp)
def _interp(x: Any, nodes: Any, values: Any) -> Any:
    tape = tape_of([x, nodes, values])
    x, values = tape.lift(x), tape.lift(values)
    steps = None if isinstance(nodes, Traced) else np.diff(nodes)
    if steps is not None and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-9):
        place = np.clip((x - nodes[0]) / steps[0], 0, len(steps))
        low = np.minimum(np.floor(place), len(steps) - 1) if len(steps) > 1 else 0
        share = place - low
    else:
        nodes = tape.lift(nodes)
        low = _bisect(nodes[:-1], x)
        start, end = nodes[:-1][low], nodes[1:][low]
        share = np.where(x >= end, 1, np.where(x <= start, 0, (x - start) / (end - start)))
    return values[:-1][low] + share * (values[1:][low] - values[:-1][low])


def _bisect(nodes: Any, x: Any) -> Any:
    """The place of the last node that is not above each ``x``, or 0."""
    low: Any = 0
    left = len(nodes)
    while left > 1:
        half = left // 2
        low, left = np.where(nodes[low + half] <= x, low + half, low), left - half
    return low


@_instead_of(bridged, Traced)
def _bridged(y: Traced) -> Any:
    before, after = nearest(known := np.isfinite(y))
    first, last = y[before], y[after]
    line = first + (last - first) * (np.arange(len(y)) - before) / np.maximum(after - before, 1)
    return np.where(known[before], np.where(known[after], line, first), last)
