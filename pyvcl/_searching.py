"""Functions that find elements, and those that pick elements by position."""

from typing import Any

import numpy as np

from . import _core
from ._common import (
    ALL,
    Axes,
    Operand,
    along,
    as_scalar,
    axis_index,
    cast,
    flat,
    maximum,
    minimum,
    promoted_dtype,
    select,
    store,
)
from ._core import Array, iota, operand

_ABSENT: Any = object()


def where(condition: Operand, x: Operand = _ABSENT, y: Operand = _ABSENT, /) -> Any:
    """`x` where `condition` holds and `y` elsewhere; with one argument, `nonzero`."""
    if y is not _ABSENT:
        return select(condition, x, y)
    if x is not _ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    return nonzero(condition)


def flatnonzero(a: Operand) -> Array:
    return _core.flatnonzero(flat(operand(a)))


def nonzero(a: Operand) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array for each axis."""
    x = operand(a)
    if x.ndim == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed")
    positions, indices = flatnonzero(x), []
    for length in x.shape[:0:-1]:
        outer = positions // length
        indices.append(positions - outer * length)
        positions = outer
    return (positions, *indices[::-1])


def count_nonzero(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return cast(operand(a), np.bool_).sum(axis, keepdims=keepdims)


def searchsorted(a: Operand, v: Operand, side: str = "left", sorter: Operand = None) -> Array:
    """Where each of `v` would be inserted to keep the vector `a` sorted."""
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got {side!r})")
    x, values = operand(a), operand(v)
    if x.ndim != 1:
        raise ValueError(f"searchsorted needs a vector to search, not shape {x.shape}")
    if sorter is not None:
        order = operand(sorter)
        if order.shape != x.shape:
            raise ValueError("sorter.size must equal arr.size")
        x = take(x, order)
    if x.dtype is not values.dtype:
        dtype = promoted_dtype(x, values)
        x, values = cast(x, dtype), cast(values, dtype)
    return as_scalar(_core.searchsorted(x, values, side == "right"))


def positions_in(length: int, indices: Operand, mode: str) -> Array:
    """`indices` as integers, brought into range if `mode` is "wrap" or "clip"."""
    positions = operand(indices)
    if positions.dtype.kind not in "iu":
        if positions.dtype.kind != "b" and isinstance(indices, Array | np.ndarray):
            raise TypeError(f"indices must be integers, not {positions.dtype}")
        positions = positions.astype(np.int64)
    if mode == "raise":
        return positions
    if mode == "wrap":
        return cast(positions, np.int64) % length
    if mode == "clip":
        return minimum(maximum(cast(positions, np.int64), 0), length - 1)
    raise ValueError(f"clipmode must be one of 'clip', 'raise', or 'wrap' (got {mode!r})")


def take(
    a: Operand, indices: Operand, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Array:
    """The elements at `indices` along an axis, or of the flattened array."""
    x = operand(a)
    if axis is None or x.ndim == 0:
        x, axis = flat(x), axis or 0
    axis = axis_index(axis, x.ndim)
    positions = positions_in(x.shape[axis], indices, mode)
    result = along(x, axis, positions)
    return store(result if positions.ndim else result.copy(), out)


def key_along_axis(x: Array, indices: Operand, axis: int) -> tuple[Array, ...]:
    """The index that takes `indices` on one axis and keeps its place on the others."""
    positions = operand(indices)
    if positions.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if positions.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis = axis_index(axis, x.ndim)
    return tuple(
        positions if i == axis else iota(length, None)[(ALL,) + (None,) * (x.ndim - 1 - i)]
        for i, length in enumerate(x.shape)
    )


def take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Array:
    """For each line of `arr` along an axis, the elements at the matching line of `indices`."""
    x = operand(arr)
    if axis is None:
        x, axis = flat(x), 0
    return x[key_along_axis(x, indices, axis)]
