"""Functions that find elements, and those that pick elements by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, iota, plain
from .._numpy.registry import exports, implements
from .common import (
    ABSENT,
    ALL,
    Axes,
    Operand,
    along,
    as_array,
    as_scalar,
    axis_index,
    cast,
    each_of,
    fits,
    flat,
    in_c_order,
    maximum,
    minimum,
    promoted_dtype,
    store,
    weak,
)
from .common import select as choose


@implements("where")
def where(condition: Operand, x: Operand = ABSENT, y: Operand = ABSENT, /) -> Any:
    """`x` where `condition` holds and `y` elsewhere; with one argument, `nonzero`."""
    if y is not ABSENT:
        result = choose(condition, x, y)
        return result if result.ndim else as_array(result)
    if x is not ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    return nonzero(condition)


@implements("select")
def select(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Array:
    """Each element from the first of `choicelist` whose condition holds, or else `default`."""
    masks = [plain(mask) for mask in each_of(condlist)]
    choices = [weak(x) for x in (*each_of(choicelist), default)]
    if not 0 < len(masks) == len(choices) - 1 or any(mask.dtype.kind != "b" for mask in masks):
        raise Unsupported
    dtype = promoted_dtype(*choices)
    # NumPy goes on to treat a Python integer as an int64.
    is_unsigned = dtype.kind == "u" and int in map(type, choices[:-1])
    if is_unsigned or not all(fits(x, dtype) for x in choices):
        raise Unsupported
    *choices, result = (cast(plain(x), dtype) for x in choices)
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = choose(mask, choice, result)
    return in_c_order(as_array(result))


@implements("flatnonzero")
def flatnonzero(a: Operand) -> Array:
    """The positions, in the flattened array, of the elements that are not zero."""
    return _core.flatnonzero(flat(plain(a)))


@implements("nonzero")
def nonzero(a: Operand) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, one array for each axis."""
    x = plain(a)
    if x.ndim == 0:
        raise Unsupported
    positions, indices = flatnonzero(x), []
    for length in x.shape[:0:-1]:
        outer = positions // length
        indices.append(positions - outer * length)
        positions = outer
    return (positions, *indices[::-1])


@implements("argwhere")
def argwhere(a: Operand) -> Array:
    """The indices of the elements that are not zero, one row for each."""
    return _core.concat([indices[None] for indices in nonzero(a)], 0).T


@exports("count_nonzero")
def count_nonzero(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return _core.sum(cast(plain(a), np.bool_), axis, keepdims=keepdims)


def _count_as_int(a: Operand, axis: Axes = None, *, keepdims: bool = False) -> Any:
    count = count_nonzero(a, axis, keepdims=keepdims)
    return int(count) if axis is None and not keepdims else count


implements("count_nonzero", export=False)(count_nonzero if NUMPY_RELEASE >= 3 else _count_as_int)


@implements("searchsorted")
def searchsorted(a: Operand, v: Operand, side: str = "left", sorter: Operand = None) -> Array:
    """Where each of `v` would be inserted to keep the vector `a` sorted."""
    x, values = plain(a), plain(v)
    if side not in ("left", "right") or x.ndim != 1:
        raise Unsupported
    if sorter is not None:
        order = plain(sorter)
        if order.shape != x.shape or order.dtype.kind != "i":
            raise Unsupported
        if ((order < 0) | (order >= x.size)).any():  # NumPy minds only those that it comes to.
            raise Unsupported
        x = x[order]
    if x.dtype is not values.dtype:
        dtype = promoted_dtype(x, values)
        x, values = cast(x, dtype), cast(values, dtype)
    return as_scalar(_core.searchsorted(x, values, side == "right"))


def positions_in(length: int, indices: Operand, mode: str) -> Array:
    """`indices` as integers, brought into range if `mode` is "wrap" or "clip"."""
    positions = plain(indices)
    if positions.dtype.kind != "i":
        is_empty_list = type(indices) is list and positions.size == 0
        if not (is_empty_list or np.can_cast(positions.dtype, np.int64, _INDEX_CASTING)):
            raise Unsupported
        positions = positions._cast(np.int64)
    if mode == "raise":
        return positions
    if mode == "wrap":
        return cast(positions, np.int64) % length
    if mode == "clip":
        return minimum(maximum(cast(positions, np.int64), 0), length - 1)
    raise Unsupported


_INDEX_CASTING: Any = "same_kind" if NUMPY_RELEASE >= 1 else "safe"


@implements("take")
def take(
    a: Operand, indices: Operand, axis: int | None = None, out: Any = None, mode: str = "raise"
) -> Array:
    """The elements at `indices` along an axis, or of the flattened array."""
    x = plain(a)
    if axis is None or x.ndim == 0:
        x, axis = flat(x), 0 if axis is None else axis
    axis = axis_index(axis, x.ndim)
    if type(indices) is int and mode == "raise" and x.size:
        return store(along(x, axis, indices).copy(), out)
    if x.size == 0 and np.size(indices):
        raise Unsupported
    return store(_core.take(x, positions_in(x.shape[axis] or 1, indices, mode), axis), out)


@implements("compress")
def compress(condition: Operand, a: Operand, axis: int | None = None, out: Any = None) -> Array:
    """The slices of `a` along an axis, or its elements, for which the vector `condition` holds."""
    mask = plain(condition)
    if mask.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, flatnonzero(mask), axis, out)


def key_along_axis(x: Array, indices: Operand, axis: int) -> tuple[Array, ...]:
    """The index that takes `indices` on one axis and keeps its place on the others."""
    positions = plain(indices)
    if positions.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if positions.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis = axis_index(axis, x.ndim)
    return tuple(
        positions if i == axis else iota(length, None)[(ALL,) + (None,) * (x.ndim - 1 - i)]
        for i, length in enumerate(x.shape)
    )


@implements("take_along_axis")
def take_along_axis(arr: Operand, indices: Operand, axis: int | None = -1) -> Array:
    """For each line of `arr` along an axis, the elements at the matching line of `indices`."""
    x = plain(arr)
    if axis is None:
        x, axis = flat(x), 0
    return x[key_along_axis(x, indices, axis)]
