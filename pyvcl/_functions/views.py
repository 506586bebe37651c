"""Manipulation functions that give views: they move no data."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain
from .._numpy.registry import implements
from .common import (
    ALL,
    Axes,
    Operand,
    Shape,
    along,
    as_array,
    axis_index,
    axis_tuple,
    int_tuple,
    integer,
)

_REVERSED = slice(None, None, -1)


def broadcast_shapes(*shapes: Shape) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*shapes)


@implements("broadcast_to")
def broadcast_to(array: Operand, shape: Shape, subok: bool = False) -> Array:
    """A read-only view of `array` with the given shape."""
    return _core.broadcast_to(plain(array), shape)


@implements("broadcast_arrays")
def broadcast_arrays(*arrays: Operand, subok: bool = False) -> tuple[Array, ...]:
    """The arrays, broadcast against each other."""
    operands = [as_array(plain(x)) for x in arrays]
    shape = np.broadcast_shapes(*[x.shape for x in operands])
    if NUMPY_RELEASE == 0 and any(x.shape != shape for x in operands):  # It makes views of all.
        operands = [x[...] for x in operands]
    return tuple([x if x.shape == shape else _core.broadcast_to(x, shape) for x in operands])


@implements("reshape")
def reshape(a: Operand, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    """`a` in a new shape; a view where the strides allow."""
    if shape is None:
        raise Unsupported
    return plain(a).reshape(shape, order=order, copy=copy)


@implements("ravel")
def ravel(a: Operand, order: str = "C") -> Array:
    """`a` as a dense vector; a view if it is dense already."""
    return plain(a).ravel(order)


@implements("permute_dims", "transpose")
def permute_dims(a: Operand, axes: Sequence[int] | None = None) -> Array:
    """`a` with its axes in the given order, or reversed."""
    return plain(a).transpose() if axes is None else plain(a).transpose(axes)


@implements("matrix_transpose", "linalg.matrix_transpose")
def matrix_transpose(x: Operand, /) -> Array:
    """`x` with its last two axes swapped."""
    return plain(x).mT


@implements("swapaxes")
def swapaxes(a: Operand, axis1: int, axis2: int) -> Array:
    """`a` with two axes swapped."""
    return plain(a).swapaxes(axis1, axis2)


@implements("moveaxis")
def moveaxis(a: Operand, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """`a` with some axes moved and the others left in their order."""
    x = plain(a)
    if source is None or destination is None:
        raise Unsupported
    moved, places = axis_tuple(source, x.ndim), axis_tuple(destination, x.ndim)
    if len(moved) != len(places):
        raise ValueError("`source` and `destination` must have the same number of elements")
    axes = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        axes.insert(place, axis)
    return x.transpose(axes)


@implements("expand_dims")
def expand_dims(a: Operand, axis: int | Sequence[int] = 0) -> Array:
    """`a` with new axes of length one, at the given positions of the result."""
    x = plain(a)
    added = int_tuple(axis)
    shape = list(x.shape)
    for position in sorted(axis_tuple(added, x.ndim + len(added))):
        shape.insert(position, 1)
    return as_array(x.reshape(shape))


@implements("squeeze")
def squeeze(a: Operand, axis: Axes = None) -> Array:
    """`a` without the given axes of length one, or without all of them."""
    x = plain(a)
    if axis is None:
        shape = [length for length in x.shape if length != 1]
    elif x.ndim == 0:
        raise Unsupported
    else:
        removed = axis_tuple(axis if type(axis) is tuple else integer(axis), x.ndim)
        if any(x.shape[i] != 1 for i in removed):
            raise ValueError(f"cannot squeeze axis {axis} of shape {x.shape}: its size is not one")
        shape = [length for i, length in enumerate(x.shape) if i not in removed]
    return x if len(shape) == x.ndim else x.reshape(shape)


def at_least(x: Operand, ndim: int) -> Array:
    array = plain(x)
    return array if array.ndim >= ndim else array[(None,) * (ndim - array.ndim)]


@implements("atleast_1d")
def atleast_1d(*arys: Operand) -> Any:
    """Each array with at least one axis; a tuple of them unless there is one."""
    return at_least(arys[0], 1) if len(arys) == 1 else tuple(at_least(x, 1) for x in arys)


@implements("atleast_2d")
def atleast_2d(*arys: Operand) -> Any:
    """Each array with at least two axes; a tuple of them unless there is one."""
    return at_least(arys[0], 2) if len(arys) == 1 else tuple(at_least(x, 2) for x in arys)


@implements("flip")
def flip(m: Operand, axis: Axes = None) -> Array:
    """`m` reversed along the given axes, or along all of them."""
    x = plain(m)
    if axis is None:
        return x[(_REVERSED,) * x.ndim]
    key = [ALL] * x.ndim
    for reversed_axis in axis_tuple(axis, x.ndim):
        key[reversed_axis] = _REVERSED
    return x[tuple(key)]


@implements("fliplr")
def fliplr(m: Operand) -> Array:
    """`m` reversed along its second axis."""
    return flip(m, 1)


@implements("flipud")
def flipud(m: Operand) -> Array:
    """`m` reversed along its first axis."""
    return flip(m, 0)


def _cuts(indices_or_sections: Any, length: int, evenly: bool) -> list[int]:
    if np.ndim(indices_or_sections):
        return [0, *int_tuple(indices_or_sections), length]
    count = integer(indices_or_sections)
    if count <= 0 or (evenly and length % count):
        raise Unsupported
    size, longer = divmod(length, count)
    return [i * size + min(i, longer) for i in range(count + 1)]


def _split(ary: Operand, indices_or_sections: Any, axis: int, evenly: bool) -> list[Array]:
    x = plain(ary)
    axis = axis_index(axis, x.ndim)
    cuts = _cuts(indices_or_sections, x.shape[axis], evenly)
    return [along(x, axis, slice(start, stop)) for start, stop in pairwise(cuts)]


@implements("array_split")
def array_split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """`ary` cut along an axis at the given indices, or into so many nearly equal parts."""
    return _split(ary, indices_or_sections, axis, evenly=False)


@implements("split")
def split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """`ary` cut along an axis at the given indices, or into so many equal parts."""
    return _split(ary, indices_or_sections, axis, evenly=True)


@implements("unstack")
def unstack(x: Operand, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis."""
    array = plain(x)
    if array.ndim == 0:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(moveaxis(array, axis, 0))


@implements("diagonal")
def diagonal(a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal, which becomes the last axis."""
    return plain(a).diagonal(offset, axis1, axis2)


@implements("lib.stride_tricks.sliding_window_view")
def sliding_window_view(
    x: Operand,
    window_shape: Shape,
    axis: Any = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """A view with a further axis for each window, read-only unless `writeable`."""
    array, windows = plain(x), int_tuple(window_shape)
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
