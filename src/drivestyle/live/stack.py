"""Many arrays of one shape, which NumPy code takes for one. It then does the work of all at once.

On the few minutes of a context, most of a NumPy call's time goes into the call itself. Code that
can be exported has fixed shapes and no branches, so it runs on a stack as it is.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from drivestyle.filters import bridged, correlated
from drivestyle.trip import Floats, median

Function = Callable[..., Any]


def _method(function: Any) -> Function:
    return lambda self, *args, **options: _along(function, self, *args, **options)


class Stack(NDArrayOperatorsMixin):
    """The arrays ``layers[0]``, ``layers[1]`` and so on, with the shape of one of them."""

    def __init__(self, layers: np.ndarray) -> None:
        self.layers, self.shape, self.ndim = layers, layers.shape[1:], layers.ndim - 1
        self.size = layers.size // len(layers)

    sum, max, min, any, all = map(_method, (np.sum, np.max, np.min, np.any, np.all))

    def astype(self, kind: Any, copy: bool = True) -> "Stack":
        """As for an array."""
        return Stack(self.layers.astype(kind, copy=copy))

    def copy(self) -> "Stack":
        """As for an array."""
        return Stack(self.layers.copy())

    def reshape(self, *shape: int) -> "Stack":
        """As for an array."""
        return Stack(self.layers.reshape(len(self.layers), *shape))

    def ravel(self) -> "Stack":
        """As for an array."""
        return self.reshape(-1)

    def item(self) -> "Stack":
        """A single value stays a stack of them."""
        return self

    @property
    def T(self) -> "Stack":
        """As for an array."""
        return Stack(self.layers.transpose(0, *range(self.ndim, 0, -1)))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, Stack):
            return Stack(self.layers[_within_layers(key)])
        if key.layers.dtype == bool:
            return Selection(self, key)
        firsts = np.arange(0, self.layers.size, len(self))
        return Stack(self.layers.take(key.layers + firsts[:, None]))

    def __setitem__(self, key: Any, value: Any) -> None:
        at = key.layers if isinstance(key, Stack) else _within_layers(key)
        self.layers[at] = value.layers if isinstance(value, Stack) else value

    def __bool__(self) -> bool:
        raise TypeError("A branch depends on a value. Use np.where, or possibly().")

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError("A stack is no single array. Pass like= to what makes an array.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method != "__call__":
            options.setdefault("axis", 0)
            return _along(getattr(ufunc, method), *args, **options)
        if ufunc is np.matmul:
            return _one_by_one(ufunc, *args)
        if "out" in options:
            options["out"] = options["out"][0].layers
        return _elementwise(ufunc, *args, **options)

    def __array_function__(self, function: Function, _: Any, args: Any, options: Any) -> Any:
        if function is np.full:  # This comes here by like=.
            return Stack(np.full((len(self.layers), args[0]), *args[1:]))
        return AT_ONCE.get(function, _one_by_one)(function, *args, **options)


class Selection:
    """``values[chosen]``, whose length differs from layer to layer. It can only be summed up."""

    def __init__(self, values: Stack, chosen: Stack) -> None:
        self.values, self.chosen = values, chosen

    def filled(self, others: float) -> Any:
        """All the values, with one number in place of those that are not chosen."""
        return _elementwise(np.where, self.chosen, self.values, others)

    def sum(self) -> Any:
        """Of the chosen values."""
        return self.filled(0).sum()

    def mean(self) -> Any:
        """Of the chosen values; NaN if there is none."""
        return self.sum() / self.chosen.sum()

    def max(self) -> Any:
        """Of the chosen values; minus infinity if there is none."""
        return self.filled(-np.inf).max()


def _stacked(layers: np.ndarray) -> Any:
    """A condition on which all layers agree is a plain one, so that idle work is still skipped."""
    if layers.ndim == 1 and layers.dtype == bool and np.count_nonzero(layers) in (0, len(layers)):
        return layers[0]
    return Stack(layers)


def _within_layers(key: Any) -> tuple[Any, ...]:
    return (slice(None), *key) if isinstance(key, tuple) else (slice(None), key)


def _elementwise(function: Function, *args: Any, **options: Any) -> Any:
    ndim = max([getattr(arg, "ndim", 0) for arg in args])
    layers = [
        arg.layers[:, *[None] * (ndim - arg.ndim)] if type(arg) is Stack else arg for arg in args
    ]
    return _stacked(function(*layers, **options))


def _along(function: Function, stack: Stack, axis: int | None = None, **options: Any) -> Any:
    if axis is None:
        stack, axis = stack.ravel(), 0
    return _stacked(function(stack.layers, axis=axis + (axis >= 0), **options))


def _one_by_one(function: Function, *args: Any, **options: Any) -> Stack:
    """Any function can be called on each layer in turn. That is only slower."""
    count = next(len(arg.layers) for arg in args if isinstance(arg, Stack))
    each = (arg.layers if isinstance(arg, Stack) else [arg] * count for arg in args)
    return Stack(np.array(list(map(partial(function, **options), *each))))


def _concatenate(function: Function, parts: Sequence[Any]) -> Stack:
    count = next(len(part.layers) for part in parts if isinstance(part, Stack))
    layers = [p.layers if isinstance(p, Stack) else np.tile(p, (count, 1)) for p in parts]
    return Stack(function(layers, axis=1))


def _diff(function: Function, stack: Stack, n: int = 1, axis: int = -1) -> Any:
    return _along(function, stack, axis, n=n)


def _einsum(function: Function, subscripts: str, stack: Stack, **options: Any) -> Stack:
    return Stack(function("..." + subscripts.replace("->", "->..."), stack.layers, **options))


def _interp(function: Function, at: Any, *table: Any) -> Any:
    if any(isinstance(part, Stack) for part in table):
        return _one_by_one(function, at, *table)
    return Stack(function(at.layers, *table))


AT_ONCE: dict[Function, Function] = {
    **dict.fromkeys([np.where, np.clip, np.nan_to_num, np.zeros_like, np.ones_like], _elementwise),
    **dict.fromkeys([np.sum, np.nansum, np.count_nonzero, np.cumsum], _along),
    np.concatenate: _concatenate,
    np.diff: _diff,
    np.einsum: _einsum,
    np.interp: _interp,
}


def _correlated(stack: Stack, weights: Floats) -> Stack:
    """The layers are laid end to end, with zeros between them."""
    apart = np.zeros((len(stack.layers), len(stack) + len(weights) // 2))
    apart[:, : len(stack)] = stack.layers
    return Stack(correlated(apart.ravel(), weights).reshape(apart.shape)[:, : len(stack)])


def _median(some: Selection) -> Stack:
    ordered, count = np.sort(some.filled(np.nan).layers), some.chosen.layers.sum(axis=1)
    layer = np.arange(len(count))
    return Stack((ordered[layer, (count - 1) // 2] + ordered[layer, count // 2]) / 2)


OURS: list[tuple[Any, type, Function]] = [
    (bridged, Stack, partial(_one_by_one, bridged)),
    (correlated, Stack, _correlated),
    (median, Selection, _median),
]
"""Those of our own functions whose quick way for one array has no fixed shapes."""
for function, kind, stacked in OURS:
    function.register(kind, stacked)
