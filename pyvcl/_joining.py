"""Manipulation functions that give new arrays. All of them fuse with their neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._common import (
    ALL,
    Axes,
    DTypeLike,
    Operand,
    Shape,
    along,
    axis_index,
    cast,
    check_cast,
    flat,
    int_tuple,
    select,
    store,
)
from ._core import Array, iota, operand
from ._fallback import fall_back


def concat(
    arrays: Sequence[Operand],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Joins arrays along an existing axis, or flattened if `axis` is None."""
    if axis is None:
        arrays, axis = [flat(operand(x)) for x in arrays], 0
    if dtype is not None:
        if out is not None:
            raise TypeError("concatenate() takes only one of `out` and `dtype`")
        arrays = [operand(x) for x in arrays]
        for x in arrays:
            check_cast(x.dtype, np.dtype(dtype), casting)
        arrays = [cast(x, dtype) for x in arrays]
    result = _core.concat(arrays, axis)
    return result if out is None else store(result, out, casting)


def stack(
    arrays: Sequence[Operand],
    axis: int = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Joins arrays of one shape along a new axis."""
    operands = [operand(x) for x in arrays]
    if not operands:
        raise ValueError("need at least one array to stack")
    shapes = {x.shape for x in operands}
    if len(shapes) != 1:
        raise ValueError(f"all input arrays must have the same shape, not {sorted(shapes)}")
    axis = axis_index(axis, operands[0].ndim + 1)
    key = (ALL,) * axis + (None,)
    return concat([x[key] for x in operands], axis, out, dtype=dtype, casting=casting)


def roll(a: Operand, shift: Shape, axis: Axes = None) -> Array:
    """`a` shifted cyclically along some axes, or flattened if `axis` is None."""
    x = operand(a)
    if axis is None:
        return roll(x, shift, 0) if x.ndim == 1 else roll(flat(x), shift, 0).reshape(x.shape)
    if type(shift) is int and type(axis) is int:
        axis = axis_index(axis, x.ndim)
        return _core.roll(x, shift % (x.shape[axis] or 1), axis)
    totals: dict[int, int] = {}
    for amount, i in np.broadcast(np.asarray(shift), int_tuple(axis)):
        i = axis_index(i, x.ndim)
        totals[i] = totals.get(i, 0) + int(amount)
    for i, amount in totals.items():
        x = roll(x, amount, i)
    return x if totals else x.copy()


def tile(A: Operand, reps: Shape) -> Array:
    """`A` repeated whole, `reps[i]` times along axis i."""
    x, counts = operand(A), int_tuple(reps)
    counts = (1,) * (x.ndim - len(counts)) + counts
    shape = (1,) * (len(counts) - x.ndim) + x.shape
    pairs = list(zip(counts, shape, strict=True))
    # Axes of length one are left out, so that the doubled rank stays within the limit.
    source = [n for count, length in pairs for n in (1,) * (count != 1) + (length,) * (length != 1)]
    copies = _core.broadcast_to(x.reshape(source), [n for pair in pairs for n in pair if n != 1])
    return copies.copy().reshape([count * length for count, length in pairs])


def repeat(a: Operand, repeats: Operand, axis: int | None = None) -> Array:
    """Each element of `a` repeated along an axis, or flattened if `axis` is None."""
    x = operand(a)
    if axis is None or x.ndim == 0:
        x, axis = flat(x), axis or 0
    axis = axis_index(axis, x.ndim)
    if type(repeats) is not int:
        counts = operand(repeats)
        if counts.dtype.kind not in "biu" and counts.size:
            raise TypeError(f"repeats must be integers, not {counts.dtype}")
        if counts.size != 1 or counts.ndim > 1:
            return along(x, axis, _repeated_positions(cast(counts, np.int64), x.shape[axis]))
        repeats = int(counts.item())
    if repeats < 0:
        raise ValueError("repeats may not contain negative values")
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if x.ndim == _core.MAX_DIMS:  # There is no room for an axis of copies.
        return along(x, axis, iota(length * repeats, x._device_id) // (repeats or 1))
    copies = _core.broadcast_to(along(x, axis + 1, None), (*before, length, repeats, *after))
    return copies.copy().reshape((*before, length * repeats, *after))


def _repeated_positions(counts: Array, length: int) -> Array:
    if counts.shape != (length,):
        raise ValueError(f"repeats of shape {counts.shape} do not fit an axis of length {length}")
    if length == 0:
        return counts
    if counts.min() < 0:
        raise ValueError("repeats may not contain negative values")
    ends = _core.scan("sum", counts, 0, counts.dtype)
    if ends.min() < 0:  # The first sum to overflow is negative.
        raise ValueError("the repeated array is too big to address")
    return _core.searchsorted(ends, iota(int(ends[-1]), counts._device_id), True)


def pad(array: Operand, pad_width: Any, mode: Any = "constant", **options: Any) -> Array:
    """`array` extended at both ends of each axis, as numpy.pad does it."""
    x = operand(array)
    plain = options.keys() <= ({"constant_values"} if mode == "constant" else set())
    if not plain or mode not in _NATIVE_PADDING or isinstance(pad_width, dict) or x.size == 0:
        return fall_back("pad", np.pad, (x, pad_width, mode), options, 0)  # type: ignore[no-any-return]
    widths = np.asarray(pad_width)
    if widths.dtype.kind != "i":
        raise TypeError("`pad_width` must be of integral type.")
    if widths.size and widths.min() < 0:
        raise ValueError("index can't contain negative values")
    values = _pairs(np.asarray(options.get("constant_values", 0)), x.ndim)
    result = x
    for axis, (before, after) in enumerate(_pairs(widths, x.ndim)):
        if before or after:
            if mode == "constant":
                ends = _constant_ends(result, axis, (before, after), values[axis])
            else:
                ends = _copied_ends(result, axis, before, after, mode)
            result = _core.concat([ends[0], result, ends[1]], axis)
    return x.copy() if result is x else result


_NATIVE_PADDING = ("constant", "edge", "wrap", "reflect", "symmetric")


def _pairs(values: Any, ndim: int) -> Any:
    """A (before, after) pair for each axis."""
    if values.size == 1:
        return [(values.item(),) * 2] * ndim
    return np.broadcast_to(values, (ndim, 2)).tolist()


def _constant_ends(x: Array, axis: int, widths: tuple[int, int], values: Any) -> list[Array]:
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    return [
        _core.full((*before, width, *after), x.dtype.type(value), x.dtype, x._device_id)
        for width, value in zip(widths, values, strict=True)
    ]


def _copied_ends(x: Array, axis: int, before: int, after: int, mode: str) -> list[Array]:
    length = x.shape[axis]
    if mode == "edge" or length == 1:
        edges = along(x, axis, slice(1)), along(x, axis, slice(length - 1, None))
        return [
            _core.broadcast_to(edge, (*x.shape[:axis], width, *x.shape[axis + 1 :]))
            for edge, width in zip(edges, (before, after), strict=True)
        ]
    skipped = int(mode == "reflect")  # A reflection does not repeat the edge.
    if max(before, after) <= length - skipped:
        source = x if mode == "wrap" else along(x, axis, slice(None, None, -1))
        first = slice(length - skipped - before, length - skipped)
        return [along(source, axis, first), along(source, axis, slice(skipped, skipped + after))]
    period = length if mode == "wrap" else 2 * (length - skipped)
    phases = [(iota(before, None) - before) % period, (iota(after, None) + length) % period]
    return [along(x, axis, select(i < length, i, period - 1 + skipped - i)) for i in phases]
