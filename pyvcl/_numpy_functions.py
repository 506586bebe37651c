"""NumPy functions outside the standard that are common enough to be worth composing.

Users reach them through `__array_function__` and as methods. Each has NumPy's signature, and
returns NotImplemented for a case that it leaves to NumPy.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from . import _core
from ._common import (
    PYTHON_SCALARS,
    Axes,
    Operand,
    along,
    axis_index,
    axis_tuple,
    cast,
    check_cast,
    flat,
    inexact,
    isnan,
    promoted_dtype,
    select,
    store,
)
from ._core import Array, iota, operand
from ._joining import concat, stack
from ._products import conjugated, tensordot
from ._searching import flatnonzero, key_along_axis, nonzero, positions_in, take
from ._statistics import diff
from ._views import flip

_isfinite = _core.elementwise["isfinite"]


def copy(a: Operand, order: str = "K", subok: bool = False) -> Array:
    return operand(a)[...].copy(order)


def _at_least(x: Array, ndim: int) -> Array:
    return x if x.ndim >= ndim else x.reshape((1,) * (ndim - x.ndim) + x.shape)


def atleast_1d(x: Operand, /) -> Array:
    return _at_least(operand(x), 1)


def atleast_2d(x: Operand, /) -> Array:
    return _at_least(operand(x), 2)


def hstack(tup: Sequence[Operand], **options: Any) -> Array:
    arrays = [atleast_1d(x) for x in tup]
    return concat(arrays, int(bool(arrays) and arrays[0].ndim > 1), **options)


def vstack(tup: Sequence[Operand], **options: Any) -> Array:
    return concat([atleast_2d(x) for x in tup], 0, **options)


def column_stack(tup: Sequence[Operand]) -> Array:
    return concat([x if x.ndim > 1 else x.reshape(-1, 1) for x in map(operand, tup)], 1)


def dstack(tup: Sequence[Operand]) -> Array:
    return concat([x if x.ndim > 2 else atleast_2d(x)[..., None] for x in map(operand, tup)], 2)


def append(arr: Operand, values: Operand, axis: int | None = None) -> Array:
    return concat((arr, values), axis)


def array_split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    x = operand(ary)
    axis = axis_index(axis, x.ndim)
    if np.ndim(indices_or_sections):
        cuts = [0, *indices_or_sections, None]
    elif (count := int(indices_or_sections)) > 0:
        size, longer = divmod(x.shape[axis], count)
        cuts = [i * size + min(i, longer) for i in range(count + 1)]
    else:
        raise ValueError("number sections must be larger than 0.")
    return [along(x, axis, slice(start, stop)) for start, stop in pairwise(cuts)]


def split(ary: Operand, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    if np.ndim(indices_or_sections) == 0 and np.shape(ary)[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


def fliplr(m: Operand) -> Array:
    return flip(m, 1)


def flipud(m: Operand) -> Array:
    return flip(m, 0)


def diag(v: Operand, k: int = 0) -> Array:
    x = operand(v)
    if x.ndim == 2:
        return x.diagonal(k)
    if x.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    result = _core.full((x.size + abs(k),) * 2, 0, x.dtype, x._device_id)
    result._writable_diagonal(k)[...] = x
    return result


def argwhere(a: Operand) -> Any:
    return stack(nonzero(a), 1) if np.ndim(a) else NotImplemented


def compress(condition: Operand, a: Operand, axis: int | None = None, out: Any = None) -> Array:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, flatnonzero(condition), axis, out)


def vdot(a: Operand, b: Operand, /) -> Array:
    return _core.matmul(conjugated(flat(operand(a))), flat(operand(b)))


def inner(a: Operand, b: Operand, /) -> Array:
    x, y = operand(a), operand(b)
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    return _core.matmul(x, y) if y.ndim == 1 else tensordot(x, y, (-1, -1))


def ptp(a: Operand, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    x = operand(a)
    return store(x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims), out)


def average(
    a: Operand, axis: Axes = None, weights: Operand = None, *, keepdims: bool = False
) -> Any:
    x = operand(a)
    if weights is None:
        return x.mean(axis, keepdims=keepdims)
    scale = operand(weights)
    if scale.shape != x.shape:
        if type(axis) is not int or scale.shape != (x.shape[axis_index(axis, x.ndim)],):
            return NotImplemented
        scale = scale.reshape((-1,) + (1,) * (x.ndim - 1 - axis % x.ndim))
        scale = _core.broadcast_to(scale, x.shape)
    scale = cast(scale, promoted_dtype(inexact(x), scale))
    total = scale.sum(axis, keepdims=keepdims)
    if (total == 0).any():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return (x * scale).sum(axis, keepdims=keepdims) / total


def gradient(f: Operand, *spacings: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    x = operand(f)
    axes = axis_tuple(axis, x.ndim)
    if len(spacings) < 2:
        spacings = (spacings or (1.0,)) * len(axes)
    uniform = len(spacings) == len(axes) and not any(map(np.ndim, spacings))
    if not uniform or edge_order != 1 or x.dtype.kind == "b" or any(x.shape[i] < 2 for i in axes):
        return NotImplemented
    slopes = [_slope(inexact(x), i, step) for i, step in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slope(x: Array, axis: int, step: Any) -> Array:
    def part(start: int | None, stop: int | None) -> Array:
        return along(x, axis, slice(start, stop))

    first, last = (part(1, 2) - part(0, 1)) / step, (part(-1, None) - part(-2, -1)) / step
    middle = (part(2, None) - part(None, -2)) / (2.0 * step)
    return cast(_core.concat([first, middle, last], axis), x.dtype)


def trapezoid(y: Operand, x: Operand = None, dx: Operand = 1.0, axis: int = -1) -> Array:
    heights = operand(y)
    index = axis_index(axis, heights.ndim)
    if x is not None:
        dx = diff(x, axis=axis if np.ndim(x) > 1 else -1)
        if dx.ndim == 1:
            dx = dx.reshape((dx.size,) + (1,) * (heights.ndim - 1 - index))
    sides = along(heights, index, slice(1, None)) + along(heights, index, slice(None, -1))
    areas: Array = sides * dx / 2.0
    return areas.sum(axis)


def angle(z: Operand, deg: bool = False) -> Array:
    x = operand(z)
    radians: Any = np.arctan2(x.imag if x.dtype.kind == "c" else 0, x.real)
    return radians * (180 / np.pi) if deg else radians  # type: ignore[no-any-return]


def select_first(
    condlist: Sequence[Operand], choicelist: Sequence[Operand], default: Operand = 0
) -> Any:
    masks = [operand(mask) for mask in condlist]
    if not 0 < len(masks) == len(choicelist) or any(mask.dtype.kind != "b" for mask in masks):
        return NotImplemented
    choices = [x if type(x) in PYTHON_SCALARS else operand(x) for x in (*choicelist, default)]
    dtype = promoted_dtype(*choices)
    *choices, result = (_core.asarray(x, dtype) for x in choices)
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = select(mask, choice, result)
    return result


def nan_to_num(
    x: Operand, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    array = operand(x)
    if array.dtype.kind != "f" or not copy:
        return NotImplemented
    limits, convert = np.finfo(array.dtype), array.dtype.type
    result = select(isnan(array), convert(nan), array)
    result = select(array == np.inf, limits.max if posinf is None else convert(posinf), result)
    return select(array == -np.inf, limits.min if neginf is None else convert(neginf), result)


def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Array:
    x = a if type(a) in PYTHON_SCALARS else operand(a)
    y = b + 0.0 if type(b) in PYTHON_SCALARS else inexact(operand(b))
    close = (abs(x - y) <= abs(y) * rtol + atol) & _isfinite(y) | (x == y)
    return close | (isnan(x) & isnan(y)) if equal_nan else close  # type: ignore[no-any-return]


def allclose(a: Operand, b: Operand, *args: Any, **kwargs: Any) -> bool:
    return bool(isclose(a, b, *args, **kwargs).all())


def array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> Any:
    if not all(isinstance(x, Array | np.ndarray) for x in (a1, a2)):
        return NotImplemented
    x, y = operand(a1), operand(a2)
    if x.shape != y.shape:
        return False
    return bool(((x == y) | (isnan(x) & isnan(y)) if equal_nan else x == y).all())


# These write to their first argument, so they leave a NumPy array in that place to NumPy.


def copyto(dst: Any, src: Operand, casting: Any = "same_kind", where: Operand = True) -> Any:
    if type(dst) is not Array:
        return NotImplemented
    weak = type(src) in PYTHON_SCALARS
    source = _core.asarray(src, promoted_dtype(dst, src)) if weak else operand(src)
    check_cast(source.dtype, dst.dtype, casting)
    if where is not True:
        check_cast(operand(where).dtype, np.dtype(np.bool_), "safe")
        source = select(where, cast(source, dst.dtype), dst)
    dst[...] = source
    return None


def putmask(a: Any, /, mask: Operand, values: Operand) -> Any:
    if type(a) is not Array or np.shape(mask) != a.shape or np.shape(values) not in ((), a.shape):
        return NotImplemented
    return copyto(a, values, "safe", cast(operand(mask), np.bool_))


def fill_diagonal(a: Any, val: Operand, wrap: bool = False) -> Any:
    if type(a) is not Array or a.ndim != 2 or wrap or np.shape(val) not in ((), (min(a.shape),)):
        return NotImplemented
    a._writable_diagonal()[...] = val
    return None


def put(a: Any, ind: Operand, v: Operand, mode: str = "raise") -> Any:
    if type(a) is not Array:
        return NotImplemented
    positions = flat(positions_in(a.size, ind, mode))
    values = flat(_core.asarray(v, a.dtype))
    if values.size == 0:
        return None
    if values.size not in (1, positions.size):
        values = values[iota(positions.size, None) % values.size]
    try:
        vector = a.reshape(-1, copy=False)
    except ValueError:  # The strides allow no flat view.
        vector = a.reshape(-1)
        vector[positions] = values
        a[...] = vector.reshape(a.shape)
    else:
        vector[positions] = values
    return None


def put_along_axis(arr: Any, indices: Operand, values: Operand, axis: int | None) -> Any:
    if type(arr) is not Array or axis is None:
        return NotImplemented
    arr[key_along_axis(arr, indices, axis)] = values
    return None
