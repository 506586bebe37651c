"""Manipulation functions that give views: they move no data."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._common import (
    ALL,
    Axes,
    Operand,
    Shape,
    axis_index,
    axis_tuple,
    int_tuple,
)
from ._core import Array, operand

_REVERSED = slice(None, None, -1)


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


def broadcast_to(array: Operand, shape: Shape, subok: bool = False) -> Array:
    """A read-only view of `array` with the given shape."""
    return _core.broadcast_to(operand(array), shape)


def broadcast_arrays(*arrays: Operand, subok: bool = False) -> tuple[Array, ...]:
    """The arrays, broadcast against each other."""
    operands = [operand(x) for x in arrays]
    shape = np.broadcast_shapes(*[x.shape for x in operands])
    return tuple([x if x.shape == shape else _core.broadcast_to(x, shape) for x in operands])


def reshape(a: Operand, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    """`a` in a new shape; a view where the strides allow."""
    return operand(a).reshape(shape, order=order, copy=copy)


def ravel(a: Operand, order: str = "C") -> Array:
    """`a` as a dense vector; a view if it is dense already."""
    return operand(a).ravel(order)


def permute_dims(a: Operand, axes: Sequence[int] | None = None) -> Array:
    """`a` with its axes in the given order, or reversed."""
    return operand(a).transpose() if axes is None else operand(a).transpose(axes)


def matrix_transpose(x: Operand, /) -> Array:
    """`x` with its last two axes swapped."""
    return operand(x).mT


def swapaxes(a: Operand, axis1: int, axis2: int) -> Array:
    """`a` with two axes swapped."""
    return operand(a).swapaxes(axis1, axis2)


def moveaxis(a: Operand, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """`a` with some axes moved and the others left in their order."""
    x = operand(a)
    moved, places = axis_tuple(source, x.ndim), axis_tuple(destination, x.ndim)
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` must have the same number of elements")
    axes = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        axes.insert(place, axis)
    return x.transpose(axes)


def expand_dims(a: Operand, axis: int | Sequence[int] = 0) -> Array:
    """`a` with new axes of length one, at the given positions of the result."""
    x = operand(a)
    added = int_tuple(axis)
    shape = list(x.shape)
    for position in sorted(axis_tuple(added, x.ndim + len(added))):
        shape.insert(position, 1)
    return x.reshape(shape)


def squeeze(a: Operand, axis: Axes = None) -> Array:
    """`a` without the given axes of length one, or without all of them."""
    x = operand(a)
    if axis is None:
        return x.reshape([length for length in x.shape if length != 1])
    removed = axis_tuple(axis, x.ndim)
    if any(x.shape[i] != 1 for i in removed):
        raise ValueError(f"cannot squeeze axis {axis} of shape {x.shape}: its size is not one")
    return x.reshape([length for i, length in enumerate(x.shape) if i not in removed])


def flip(m: Operand, axis: Axes = None) -> Array:
    """`m` reversed along the given axes, or along all of them."""
    x = operand(m)
    if axis is None:
        return x[(_REVERSED,) * x.ndim]
    key = [ALL] * x.ndim
    for reversed_axis in axis_tuple(axis, x.ndim):
        key[reversed_axis] = _REVERSED
    return x[tuple(key)]


def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis."""
    array = operand(x)
    if array.ndim == 0:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(array, axis, 0))


def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal, which becomes the last axis."""
    return operand(a).diagonal(offset, axis1, axis2)


def sliding_window_view(
    x: Operand,
    window_shape: Shape,
    axis: Any = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    array, windows = operand(x), int_tuple(window_shape)
    axes = (
        range(array.ndim) if axis is None else [axis_index(i, array.ndim) for i in int_tuple(axis)]
    )
    if len(windows) != len(axes):
        raise ValueError(f"got {len(windows)} window lengths for {len(axes)} axes")
    shape = list(array.shape)
    for i, window in zip(axes, windows, strict=True):
        if not 0 <= window <= shape[i]:
            raise ValueError(f"a window of {window} does not fit an axis of length {shape[i]}")
        shape[i] -= window - 1
    strides = [*array.strides, *[array.strides[i] for i in axes]]
    return _core.view(array, [*shape, *windows], strides, 0, writeable and array._is_writable)
