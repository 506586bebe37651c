"""Manipulation functions that are composed of the plainer ones in `views` and `joining`."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.registry import exports, implements
from .common import (
    PYTHON_SCALARS,
    DTypeLike,
    Operand,
    Shape,
    along,
    axis_index,
    axis_tuple,
    cast,
    fits,
    flat,
    in_c_order,
    int_tuple,
    integer,
    is_contiguous,
    is_fortran,
    promoted_dtype,
)
from .creation import diag, eye, linspace
from .joining import tile
from .views import at_least, flip, moveaxis, split

# Beyond this many elements, times the depth of its lists, NumPy's `block` has another memory order.
_LARGE_BLOCK = 2 * 512 * 512
_MOST_BLOCKS = 64


@implements("rot90")
def rot90(m: Operand, k: int = 1, axes: Any = (0, 1)) -> Array:
    """A view of `m` turned by `k` right angles, from the first of `axes` towards the second."""
    x, turns = plain(m), integer(k) % 4
    if len(int_tuple(axes)) != 2 or x.ndim < 2:
        raise Unsupported
    try:
        first, second = axis_tuple(int_tuple(axes), x.ndim)
    except ValueError:  # NumPy's is no AxisError.
        raise Unsupported from None
    if turns % 2:
        return flip(x, second if turns == 1 else first).swapaxes(first, second)
    return flip(x, (first, second)) if turns else x[:]


@implements("rollaxis")
def rollaxis(a: Operand, axis: int, start: int = 0) -> Array:
    """A view of `a` with one axis moved to just before the axis `start`."""
    x, start = plain(a), integer(start)
    axis, start = axis_index(axis, x.ndim), start + x.ndim * (start < 0)
    if not 0 <= start <= x.ndim:
        raise Unsupported
    return moveaxis(x, axis, start - (axis < start))


def _three_axes(a: Operand) -> Array:
    x = plain(a)
    return x if x.ndim > 2 else at_least(x, 2)[..., None]


@implements("atleast_3d")
def atleast_3d(*arys: Operand) -> Any:
    """Each array with at least three axes; a tuple of them unless there is one."""
    return _three_axes(arys[0]) if len(arys) == 1 else tuple(map(_three_axes, arys))


def _with_axes(a: Operand, least: int) -> Array:
    x = plain(a)
    if x.ndim < least:
        raise Unsupported
    return x


@implements("hsplit")
def hsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or the only one."""
    x = _with_axes(ary, 1)
    return split(x, indices_or_sections, int(x.ndim > 1))


@implements("vsplit")
def vsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """`split` along the first axis."""
    return split(_with_axes(ary, 2), indices_or_sections, 0)


@implements("dsplit")
def dsplit(ary: Operand, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return split(_with_axes(ary, 3), indices_or_sections, 2)


@implements("trim_zeros")
def trim_zeros(filt: Operand, trim: str = "fb") -> Array:
    """A view of a vector without the zeros at its front ("f") and back ("b")."""
    if type(filt) is not Array or filt.ndim != 1 or trim not in ("fb", "bf", "f", "b"):
        raise Unsupported
    is_kept = filt != 0
    if not is_kept.any():
        raise Unsupported
    start = int(is_kept.argmax()) if "f" in trim else 0
    return filt[start : filt.size - (int(is_kept[::-1].argmax()) if "b" in trim else 0)]


@implements("kron")
def kron(a: Operand, b: Operand) -> Array:
    """The Kronecker product: a block for each element of `a`, which is that element times `b`."""
    x, y = plain(a), plain(b)
    ndim = max(x.ndim, y.ndim)
    if min(x.ndim, y.ndim) == 0 or 2 * ndim > _core.MAX_DIMS or x.size == 0 or y.size == 0:
        raise Unsupported
    x, y = at_least(x, ndim), at_least(y, ndim)
    outer = x.reshape([n for length in x.shape for n in (length, 1)])
    inner = y.reshape([n for length in y.shape for n in (1, length)])
    return (outer * inner).reshape([m * n for m, n in zip(x.shape, y.shape, strict=True)])


def _leaves(nest: Any, depth: int) -> list[Array]:
    if (type(nest) is list) != (depth > 0) or isinstance(nest, tuple) or (depth and not nest):
        raise Unsupported
    return [x for item in nest for x in _leaves(item, depth - 1)] if depth else [plain(nest)]


@implements("block")
def block(arrays: Any) -> Array:
    """Joins nested lists of arrays: the innermost along the last axis, and so on outwards."""
    depth, first = 0, arrays
    while type(first) is list and first and depth <= _core.MAX_DIMS:
        depth, first = depth + 1, first[0]
    leaves = _leaves(arrays, depth)
    if not 0 < depth <= _core.MAX_DIMS or len(leaves) > _MOST_BLOCKS:
        raise Unsupported
    ndim, dtype = max(depth, *(x.ndim for x in leaves)), promoted_dtype(*leaves)
    is_large = depth * sum(x.size for x in leaves) > _LARGE_BLOCK
    if not is_large and any(x.dtype != dtype for x in leaves) and depth > 1:
        raise Unsupported  # NumPy then promotes list by list.
    pieces = (cast(at_least(x, ndim), dtype) for x in leaves)

    def join(nest: Any, level: int) -> Array:
        return _core.concat([join(x, level - 1) for x in nest], -level) if level else next(pieces)

    result = join(arrays, depth)
    if not is_large:
        return result
    fortran = all(is_contiguous(x, "F") for x in leaves) and any(map(is_fortran, leaves))
    return _in_order(result, fortran)


def _in_order(x: Array, fortran: bool) -> Array:
    return in_c_order(x.T).T if fortran else in_c_order(x)


def _with_axis(arr: Operand, axis: int | None) -> tuple[Array, int]:
    x = plain(arr)
    if x.size == 0:
        raise Unsupported
    return (flat(x), 0) if axis is None else (x, axis_index(axis, x.ndim))


def _inserted_values(values: Operand, dtype: Any) -> Array:
    given = plain(values)
    if type(values) in PYTHON_SCALARS and promoted_dtype(dtype, values) == dtype:
        is_exact = fits(values, dtype) and not 1e38 < abs(values) < math.inf
    else:
        is_exact = np.can_cast(given.dtype, dtype)
    if not is_exact:
        raise Unsupported
    return cast(given, dtype)


@implements("insert")
def insert(arr: Operand, obj: Any, values: Operand, axis: int | None = None) -> Array:
    """`arr` with `values` before the index `obj`, along an axis or flattened."""
    (x, axis), index = _with_axis(arr, axis), integer(obj)
    new = at_least(_inserted_values(values, x.dtype), x.ndim)
    if abs(index) > x.shape[axis] or new.ndim > x.ndim:
        raise Unsupported
    new = moveaxis(new, 0, axis)
    shape = (*x.shape[:axis], new.shape[axis], *x.shape[axis + 1 :])
    if any(own not in (1, length) for own, length in zip(new.shape, shape, strict=True)):
        raise Unsupported
    before, after = along(x, axis, slice(index)), along(x, axis, slice(index, None))
    joined = _core.concat([before, _core.broadcast_to(new, shape), after], axis)
    return _in_order(joined, is_fortran(x))


@implements("delete")
def delete(arr: Operand, obj: Any, axis: int | None = None) -> Array:
    """`arr` without an index, a slice, some indices or a mask, along an axis or flattened."""
    x, axis = _with_axis(arr, axis)
    length = x.shape[axis]
    if type(obj) is slice:
        gone = range(length)[obj]
        if gone.step != 1 or not gone:
            raise Unsupported
        start, stop = gone.start, gone.stop
    else:
        chosen = plain(obj)
        if chosen.size != 1 or chosen.dtype.kind not in "iu":
            return along(x, axis, _kept(chosen, length))
        start = int(chosen.item())
        if not -length <= start < length:
            raise Unsupported
        start, stop = start % length, start % length + 1
    joined = _core.concat([along(x, axis, slice(start)), along(x, axis, slice(stop, None))], axis)
    return _in_order(joined, is_fortran(x))


def _kept(chosen: Array, length: int) -> Array:
    if chosen.dtype.kind == "b" and chosen.shape == (length,):
        return ~chosen
    if chosen.dtype.kind not in "iu":
        raise Unsupported
    mask = _core.full(length, True, np.bool_, chosen._device_id)
    mask[chosen] = False
    return mask


@implements("resize")
def resize(a: Operand, new_shape: Shape) -> Array:
    """An array of a new shape, filled with the elements of `a` over and over."""
    x, shape = flat(plain(a)), int_tuple(new_shape)
    if x.size == 0 or min(shape, default=0) <= 0:
        raise Unsupported
    size = math.prod(shape)
    repeated = x if size <= x.size else tile(x, -(-size // x.size))
    return repeated[:size].copy().reshape(shape)


@implements("diagflat")
def diagflat(v: Operand, k: int = 0) -> Array:
    """A matrix with the elements of `v` on its `k`th diagonal."""
    return diag(flat(plain(v)), k)


@exports("identity")
def identity(n: int, dtype: DTypeLike = None, *, device: Any = None) -> Array:
    """The identity matrix with `n` rows."""
    return eye(n, dtype=np.float64 if dtype is None else dtype, device=device)


@exports("logspace")
def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    *,
    device: Any = None,
) -> Array:
    """`num` values from `base ** start` to `base ** stop`, with evenly spaced exponents."""
    if type(base) not in (int, float):
        raise Unsupported
    return base ** linspace(start, stop, num, endpoint, device=device)  # type: ignore[no-any-return]


def _dense(a: Operand, dtype: DTypeLike, order: str) -> Array:
    x = at_least(a, 1)
    if dtype is not None and (type(a) is not Array or not np.can_cast(x.dtype, dtype, "same_kind")):
        raise Unsupported
    return x._cast(x.dtype if dtype is None else dtype, order, copy=False)


@exports("ascontiguousarray")
def ascontiguousarray(a: Operand, dtype: DTypeLike = None) -> Array:
    """`a` in C order and with at least one axis; a copy only if it has to be."""
    return _dense(a, dtype, "C")


@exports("asfortranarray")
def asfortranarray(a: Operand, dtype: DTypeLike = None) -> Array:
    """`a` in Fortran's order and with at least one axis; a copy only if it has to be."""
    return _dense(a, dtype, "F")
