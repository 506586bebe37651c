"""Manipulation functions that give new arrays. All of them fuse with their neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, iota, plain
from .._numpy.fallback import run_numpy
from .._numpy.registry import implements
from .common import (
    ALL,
    PYTHON_SCALARS,
    Axes,
    DTypeLike,
    Operand,
    Shape,
    along,
    as_array,
    axis_index,
    cast,
    check_cast,
    each_of,
    fits,
    flat,
    held_dtype,
    in_c_order,
    int_tuple,
    is_fortran,
    promoted_dtype,
    select,
    store,
    weak,
)
from .views import at_least

_MANY_COUNTS = 2048


@implements("concat", "concatenate")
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
    if axis is not None and out is None and dtype is None and casting == "same_kind":
        return _core.concat(each_of(arrays), axis)
    pieces = [weak(x) for x in each_of(arrays)]
    if not pieces or (out is not None and (dtype is not None or not _core.is_output(out))):
        raise Unsupported
    # NumPy writes each piece before it reads the next.
    later = [x for x in pieces[1:] if out is not None and type(x) is Array]
    if any(_core.may_overlap(x, plain(out)) for x in later):
        raise Unsupported
    if dtype is None:
        dtype = promoted_dtype(*pieces) if out is None else out.dtype
    dtype = held_dtype(dtype)
    pieces = [_piece(x, dtype, casting) for x in pieces]
    joined = (
        _core.concat([flat(x) for x in pieces], 0) if axis is None else _core.concat(pieces, axis)
    )
    return store(joined, out)


def _piece(x: Any, dtype: Any, casting: str) -> Array:
    if type(x) is Array:
        check_cast(x.dtype, dtype, casting)
        return cast(x, dtype)
    if casting != "same_kind" or promoted_dtype(dtype, x) != dtype or not fits(x, dtype):
        raise Unsupported
    return cast(plain(x), dtype)


@implements("stack")
def stack(
    arrays: Sequence[Operand],
    axis: int = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Joins arrays of one shape along a new axis."""
    operands = [plain(x) for x in each_of(arrays)]
    if not operands:
        raise ValueError("need at least one array to stack")
    shapes = {x.shape for x in operands}
    if len(shapes) != 1:
        raise ValueError(f"all input arrays must have the same shape, not {sorted(shapes)}")
    axis = axis_index(axis, operands[0].ndim + 1)
    key = (ALL,) * axis + (None,)
    return concat([x[key] for x in operands], axis, out, dtype=dtype, casting=casting)


@implements("hstack")
def hstack(tup: Sequence[Operand], *, dtype: DTypeLike = None, casting: str = "same_kind") -> Array:
    """Joins arrays along their second axis, or vectors end to end."""
    arrays = [at_least(x, 1) for x in each_of(tup)]
    return concat(arrays, int(bool(arrays) and arrays[0].ndim > 1), dtype=dtype, casting=casting)


@implements("vstack")
def vstack(tup: Sequence[Operand], *, dtype: DTypeLike = None, casting: str = "same_kind") -> Array:
    """Joins arrays along their first axis, with vectors as rows."""
    return concat([at_least(x, 2) for x in each_of(tup)], 0, dtype=dtype, casting=casting)


@implements("column_stack")
def column_stack(tup: Sequence[Operand]) -> Array:
    """Joins arrays along their second axis, with vectors as columns."""
    return concat([x if x.ndim > 1 else at_least(x, 2).T for x in map(plain, each_of(tup))], 1)


@implements("dstack")
def dstack(tup: Sequence[Operand]) -> Array:
    """Joins arrays along their third axis."""
    arrays = map(plain, each_of(tup))
    return concat([x if x.ndim > 2 else at_least(x, 2)[..., None] for x in arrays], 2)


@implements("append")
def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    """`arr` followed by `values`, along an axis or flattened."""
    x, y = plain(arr), plain(values)
    if axis is not None:
        return _core.concat((x, y), axis)
    result = _core.concat((flat(x), flat(y)), 0)
    # A Python scalar is not weak here, and from 2.6 on NumPy warns where that matters.
    may_warn = NUMPY_RELEASE >= 6 and not PYTHON_SCALARS.isdisjoint((type(arr), type(values)))
    if may_warn and promoted_dtype(weak(arr), weak(values)) != result.dtype:
        raise Unsupported
    return result


@implements("roll")
def roll(a: Operand, shift: Shape, axis: Axes = None) -> Array:
    """`a` shifted cyclically along some axes, or flattened if `axis` is None."""
    x = plain(a)
    if axis is None:
        return roll(x, shift, 0) if x.ndim == 1 else roll(flat(x), shift, 0).reshape(x.shape)
    if type(shift) is int and type(axis) is int:
        axis = axis_index(axis, x.ndim)
        return _core.roll(x, shift % (x.shape[axis] or 1), axis)
    shifts, axes = int_tuple(shift), int_tuple(axis)
    count = max(len(shifts), len(axes))
    if not (shifts and axes) or {len(shifts), len(axes)} - {1, count}:
        raise Unsupported
    totals: dict[int, int] = {}
    for number in range(count):
        i = axis_index(axes[number % len(axes)], x.ndim)
        totals[i] = totals.get(i, 0) + shifts[number % len(shifts)]
    for i, amount in totals.items():
        x = roll(x, amount, i)
    return x


@implements("tile")
def tile(A: Operand, reps: Shape) -> Array:
    """`A` repeated whole, `reps[i]` times along axis i."""
    x, counts = plain(A), int_tuple(reps)
    counts = (1,) * (x.ndim - len(counts)) + counts
    shape = (1,) * (len(counts) - x.ndim) + x.shape
    if counts.count(1) == len(counts):
        return as_array(x).copy("K").reshape(shape)
    if min(counts) < 0:
        raise Unsupported
    pairs = list(zip(counts, shape, strict=True))
    # Axes of length one are left out, so that the doubled rank stays within the limit.
    source = [n for count, length in pairs for n in (1,) * (count != 1) + (length,) * (length != 1)]
    copies = _core.broadcast_to(x.reshape(source), [n for pair in pairs for n in pair if n != 1])
    return copies.copy().reshape([count * length for count, length in pairs])


@implements("repeat")
def repeat(a: Operand, repeats: Operand, axis: int | None = None) -> Array:
    """Each element of `a` repeated along an axis, or flattened if `axis` is None."""
    x = plain(a)
    if type(axis) is bool:
        raise Unsupported
    if axis is None or x.ndim == 0:
        x, axis = flat(x), 0 if axis is None else axis
    axis = axis_index(axis, x.ndim)
    if type(repeats) is not int:
        counts = plain(repeats)
        if counts.ndim > 1 or not np.can_cast(counts.dtype, np.int64):
            raise Unsupported
        if repeats_on_host(x, counts):
            return run_numpy(np.repeat, x, counts, axis)  # type: ignore[no-any-return]
        if counts.size != 1:
            return _core.take(x, _repeated_positions(cast(counts, np.int64), x.shape[axis]), axis)
        repeats = int(counts.item())
    if repeats < 0:
        raise Unsupported
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if x.ndim == _core.MAX_DIMS:  # There is no room for an axis of copies.
        return _core.take(x, iota(length * repeats, x._device_id) // (repeats or 1), axis)
    copies = _core.broadcast_to(along(x, axis + 1, None), (*before, length, repeats, *after))
    return copies.copy().reshape((*before, length * repeats, *after))


def repeats_on_host(x: Any, counts: Any) -> bool:
    """There, NumPy copies elements seven times as fast as a search finds them."""
    are_arrays = type(x) is Array and type(counts) is Array
    return are_arrays and counts.size > _MANY_COUNTS and x._is_for_host and counts._is_for_host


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


@implements("pad")
def pad(array: Operand, pad_width: Any, mode: Any = "constant", **options: Any) -> Array:
    """`array` extended at both ends of each axis, as numpy.pad does it."""
    x, widths = plain(array), np.asarray(pad_width)
    known = options.keys() <= ({"constant_values"} if mode == "constant" else set())
    if not known or mode not in _NATIVE_PADDING or x.size == 0 or x.ndim == 0:
        raise Unsupported
    if widths.dtype.kind != "i" or widths.size == 0 or widths.min() < 0:
        raise Unsupported
    values = _constants(options["constant_values"], x.dtype) if options else np.asarray(0)
    result, constants = x, _pairs(values, x.ndim)
    for axis, (before, after) in enumerate(_pairs(widths, x.ndim)):
        if before or after:
            if mode == "constant":
                ends = _constant_ends(result, axis, (before, after), constants[axis])
            else:
                ends = _copied_ends(result, axis, before, after, mode)
            result = _core.concat([ends[0], result, ends[1]], axis)
    if result is x:
        return x.copy("A")
    return in_c_order(result.T).T if is_fortran(x) else in_c_order(result)


_NATIVE_PADDING = ("constant", "edge", "wrap", "reflect", "symmetric")


def _constants(given: Operand, dtype: Any) -> Any:
    """NumPy wraps or refuses a constant beyond an integer dtype, by how it is given."""
    values = np.asarray(plain(given))
    if values.dtype.kind == "c" and dtype.kind != "c":
        raise Unsupported
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
    if dtype.kind in "iu" and not np.array_equal(converted, values):
        raise Unsupported
    if dtype.kind in "fc" and (np.isinf(converted) != np.isinf(values)).any():  # NumPy warns.
        raise Unsupported
    return converted


def _pairs(values: Any, ndim: int) -> Any:
    """A (before, after) pair for each axis."""
    if values.size == 1 and values.ndim < 3:
        return [(values.item(),) * 2] * ndim
    return np.broadcast_to(values, (ndim, 2)).tolist()


def _constant_ends(x: Array, axis: int, widths: tuple[int, int], values: Any) -> list[Array]:
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    return [
        _core.full((*before, width, *after), value, x.dtype, x._device_id)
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
