"""Arrays with no values, which record what NumPy code does to them.

A traced array is an ordinary array of addresses, each of one element of one node. So NumPy itself
slices, stacks and broadcasts them, and a view shares its base's fate as it would with numbers.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from drivestyle.export.graph import SOURCES, Node, Operand, Program, pruned
from drivestyle.trip import Indices

NODE = 1 << 32
"""An address is this times the number of the node, plus the index within it."""
FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""What stands in for each NumPy function, and for each ufunc with the name of its method."""


class UntraceableError(TypeError):
    """The code does something whose shape or course depends on the values."""


class Tape:
    """The nodes so far. The same work, done twice, is recorded once."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def input(self, name: str, length: int) -> "Traced":
        """A row of numbers that comes from outside."""
        return self.record(Node("input", (length,), name=name))

    def program(self, outputs: Mapping[str, Any]) -> Program:
        """All that some results depend on."""
        rows = {name: self.lift(value).astype(float).ravel() for name, value in outputs.items()}
        operands = {name: row.operand() for name, row in rows.items()}
        return pruned(self.nodes, operands)

    def record(self, node: Node) -> "Traced":
        """The array that a node gives."""
        reads = tuple((each.node, each.at.shape, each.at.tobytes()) for each in node.reads)
        key = node.op, node.shape, node.is_flag, reads, node.value.tobytes(), node.offset, node.name
        number = self._numbers.setdefault(key, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(node)
        return Traced(self, number * NODE + node.whole.at, node.is_flag)

    def lift(self, value: Any) -> "Traced":
        """A traced array as it is, and anything else as a constant."""
        if isinstance(value, Traced):
            return value
        value = np.asarray(value)
        is_flag, shape = value.dtype == bool, value.shape
        value = value.astype(bool if is_flag else np.float32)
        if np.array_equal(value, np.broadcast_to(value.flat[0], shape), equal_nan=True):
            value = np.asarray(value.flat[0])
        constant = self.record(Node("constant", value.shape, is_flag, value=value))
        return constant.moved(lambda at: np.broadcast_to(at, shape).copy())


def tape_of(values: Sequence[Any]) -> Tape:
    """The tape of the first of some values that is traced."""
    return next(value.tape for value in values if isinstance(value, Traced))


def apply(op: str, *values: Any, is_flag: bool = False) -> "Traced":
    """Record an operation that works element by element."""
    tape = tape_of(values)
    arrays = [tape.lift(value) for value in values]
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    arrays = [array.moved(lambda at: np.broadcast_to(at, shape)) for array in arrays]
    if stacked := _layers(arrays):
        axis, layers = stacked
        parts = [apply(op, *(a[layer] for a in arrays), is_flag=is_flag).at for layer in layers]
        return Traced(tape, np.concatenate(parts, axis), is_flag)
    return tape.record(Node(op, shape, is_flag, tuple(array.operand() for array in arrays)))


def fold(op: str, combine: np.ufunc, array: "Traced") -> "Traced":
    """Record a reduction along the last axis. ``combine`` does the same for two arrays."""
    if array.shape[-1] == 1:
        return array[..., 0]
    if stacked := _layers([array]):
        axis, layers = stacked
        parts = [fold(op, combine, array[layer]) for layer in layers]
        if axis == array.ndim - 1:
            return reduce(combine, parts)
        return Traced(array.tape, np.concatenate([part.at for part in parts], axis), False)
    return array.tape.record(Node(op, array.shape[:-1], operands=(array.operand(),)))


def by_row(function: Callable[["Traced"], "Traced"], array: "Traced") -> "Traced":
    """Apply a function to each row along the last axis."""
    rows = [function(array[place]) for place in np.ndindex(array.shape[:-1])]
    at = np.array([row.at for row in rows]).reshape(array.shape[:-1] + rows[0].shape)
    return Traced(array.tape, at, rows[0].is_flag)


def _layers(arrays: Sequence["Traced"]) -> tuple[int, list[tuple[slice, ...]]] | None:
    """The axis along which arrays are stacks of several nodes, and the layers of those stacks.

    Layers are recorded apart, so that one which is not needed is dropped, and the others need not
    be in memory together.
    """
    numbers = np.array([array.at // NODE for array in arrays])
    changes = {}
    for axis, size in enumerate(arrays[0].shape):
        differs = np.diff(numbers, axis=axis + 1).swapaxes(0, axis + 1) != 0
        if differs.any():
            changes[axis] = [0, *np.flatnonzero(differs.reshape(size - 1, -1).any(1)) + 1, size]
    if len(changes) != 1:
        return None
    ((axis, edges),) = changes.items()
    if arrays[0].ndim == 1 and len(edges) <= arrays[0].size:
        return None
    return axis, [(slice(None),) * axis + (slice(*ends),) for ends in pairwise(edges)]


def _function(name: str) -> Callable[..., Any]:
    return lambda self, *args, **options: FUNCTIONS[getattr(np, name)](self, *args, **options)


def _movement(name: str) -> Callable[..., Any]:
    return lambda self, *args, **options: self.moved(lambda at: getattr(at, name)(*args, **options))


class Traced(NDArrayOperatorsMixin):
    """An array of numbers or of flags, whose elements are at the addresses ``at``."""

    def __init__(self, tape: Tape, at: Any, is_flag: bool) -> None:
        self.tape, self.at, self.is_flag = tape, np.asarray(at), bool(is_flag)
        self.shape, self.ndim, self.size = self.at.shape, self.at.ndim, self.at.size

    def moved(self, move: Callable[[Indices], Any]) -> "Traced":
        """The elements as a function rearranges them."""
        return Traced(self.tape, move(self.at), self.is_flag)

    def operand(self) -> Operand:
        """The elements as those of one node, into which they are joined if need be."""
        numbers, index = np.divmod(self.at.ravel(), NODE)
        edges = [0, *np.flatnonzero(np.diff(numbers)) + 1, self.size]
        pieces = [Operand(self.tape.nodes[numbers[a]], index[a:b]) for a, b in pairwise(edges)]
        if len(pieces) == 1:
            return Operand(pieces[0].node, index.reshape(self.shape))
        joined = self.tape.record(Node("join", (self.size,), self.is_flag, tuple(pieces)))
        return joined.reshape(self.shape).operand()

    def table(self) -> Operand:
        """A row as evenly spaced elements of one node, so that any place in it can be read."""
        return operand if (operand := self.operand()).steps() else self.dense()

    def dense(self) -> Operand:
        """A row as adjacent elements of a computed node, along which a pointer can run."""
        operand = self.operand()
        if operand.node.op not in SOURCES and (np.diff(operand.at) == 1).all():
            return operand
        return self.tape.record(Node("join", self.shape, self.is_flag, (operand,))).operand()

    def astype(self, kind: Any, copy: bool = True) -> "Traced":
        """Whole numbers are numbers too, which is exact for the counts and places of a trip."""
        kind = np.dtype(kind).kind
        if kind == "b":
            return self if self.is_flag else apply("not_equal", self, 0, is_flag=True)
        if self.is_flag:
            return apply("where", self, 1, 0)
        return apply("trunc", self) if kind == "i" else self

    def item(self) -> "Traced":
        """A single value stays traced."""
        return self

    @property
    def T(self) -> "Traced":
        """The axes in reverse."""
        return self.moved(np.transpose)

    reshape, ravel, copy, take = map(_movement, ("reshape", "ravel", "copy", "take"))
    sum, mean, std, max, min = map(_function, ("sum", "mean", "std", "max", "min"))
    any, all, argmax = map(_function, ("any", "all", "argmax"))

    def __len__(self) -> int:
        return len(self.at)

    def __iter__(self) -> Iterator["Traced"]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        *rest, last = key if isinstance(key, tuple) and key else (key,)
        if not isinstance(last, Traced):
            return self.moved(lambda at: at[key])
        if rest != [slice(None)] * (self.ndim - 1) or (last.is_flag and rest):
            raise UntraceableError("Only the last axis can be indexed by computed values.")
        if last.is_flag:
            return Selection(self, last)
        places = (last.operand(),)
        return by_row(
            lambda row: self.tape.record(
                Node("take", last.shape, self.is_flag, places, row.table())
            ),
            self,
        )

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, Traced):
            key, value = ..., np.where(key, value, self)
        self.at[key] = self.tape.lift(value).astype(bool if self.is_flag else float).at

    def __bool__(self) -> bool:
        raise UntraceableError("A branch depends on a value. Use np.where, or possibly().")

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise UntraceableError("A traced array has no values. Pass like= to what makes an array.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        result = _stand_in((ufunc, method), f"{ufunc.__name__}.{method}")(*args, **options)
        if out is None:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        if function in (np.array, np.full):  # These come here by like=, which is not passed on.
            options = {**options, "tape": self.tape}
        return _stand_in(function, function.__name__)(*args, **options)


class Selection:
    """``values[chosen]``, whose length is unknown. It can only be summed up."""

    def __init__(self, values: Traced, chosen: Traced) -> None:
        self.values, self.chosen = values, chosen

    def filled(self, others: float) -> Any:
        """All the values, with one number in place of those that are not chosen."""
        return np.where(self.chosen, self.values, others)

    def sum(self) -> Any:
        """Of the chosen values."""
        return self.filled(0).sum()

    def mean(self) -> Any:
        """Of the chosen values; NaN if there is none."""
        return self.sum() / self.chosen.sum()

    def max(self) -> Any:
        """Of the chosen values; minus infinity if there is none."""
        return self.filled(-np.inf).max()

    def __array_function__(self, function: Any, *_: Any) -> Any:
        raise UntraceableError(f"np.{function.__name__} of a selection has no fixed shape.")


def _stand_in(key: Any, name: str) -> Callable[..., Any]:
    if key not in FUNCTIONS:
        raise UntraceableError(f"np.{name} cannot be traced. Add it to export/functions.py.")
    return FUNCTIONS[key]
