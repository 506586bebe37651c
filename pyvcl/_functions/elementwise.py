"""The elementwise functions that are not ufuncs."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain
from .._numpy.registry import exports, implements
from .common import (
    ABSENT,
    PYTHON_SCALARS,
    Operand,
    as_array,
    as_scalar,
    cast,
    fits,
    in_c_order,
    inexact,
    integer,
    integer_limits,
    is_fortran,
    isnan,
    maximum,
    minimum,
    promoted_dtype,
    select,
    store,
    weak,
)

_atan2 = _core.elementwise["atan2"]
_isfinite = _core.elementwise["isfinite"]
_rint = _core.elementwise["rint"]

_REAL_BOUNDS = (float, int)
_REPLACEMENTS = frozenset({float, int, np.float64, type(None)})
# Beyond this, NumPy's power of ten is not the nearest float.
_MOST_DECIMALS = 22


@implements("real")
def real(val: Operand) -> Array:
    """A view of the real part."""
    return plain(val).real


@implements("imag")
def imag(val: Operand) -> Array:
    """A view of the imaginary part."""
    return plain(val).imag


@implements("angle")
def angle(z: Operand, deg: bool = False) -> Array:
    """The argument of each complex number, in radians unless `deg`."""
    x = plain(z)
    if x.dtype.kind in "iu" and x.itemsize == 1:  # NumPy gives float16.
        raise Unsupported
    radians = _atan2(x.imag if x.dtype.kind == "c" else 0, x.real)
    return radians * (180 / np.pi) if deg else radians


def _limited(x: Array, low: Any, high: Any) -> Array:
    if x.dtype.kind in "iu":
        # A Python integer beyond the dtype's range limits nothing, and would not convert.
        least, most = integer_limits(x.dtype)
        low = None if type(low) is int and low <= least else low
        high = None if type(high) is int and high >= most else high
    if low is None:
        return +x if high is None else minimum(x, high)
    if high is None:
        return maximum(x, low)
    if type(low) is type(high) is int and x.dtype.kind != "b" and x.dtype.kind != "c":
        return _between_scalars(x, low, high)
    low, high = weak(low), weak(high)
    dtype = promoted_dtype(x, low, high)
    if dtype.kind == "c":  # NumPy's rule for NaN is not that of `maximum`.
        raise Unsupported
    if x.dtype is dtype and getattr(low, "ndim", 0) == getattr(high, "ndim", 0) == 0:
        return _between_scalars(x, low, high)
    return _core.ordered_as_ufunc(minimum(maximum(cast(x, dtype), low), high), x, low, high)


def _between_scalars(x: Array, low: Any, high: Any) -> Array:
    """Of two zeros these give the second, and from 2.1 on NumPy keeps the element's sign."""
    return minimum(high, maximum(low, x)) if NUMPY_RELEASE else minimum(maximum(x, low), high)


def _clipped(x: Array, low: Operand, high: Operand, out: Any) -> Array:
    is_simple = x.dtype.kind == "f" and type(low) in _REAL_BOUNDS and type(high) in _REAL_BOUNDS
    result = (_between_scalars if is_simple else _limited)(x, low, high)
    return result if out is None else store(result, out, "same_kind")


@exports("clip")
def clip(
    a: Operand,
    min: Operand = None,
    max: Operand = None,
    out: Any = None,
    *,
    a_min: Operand = None,
    a_max: Operand = None,
) -> Array:
    """`a` limited to an interval. A bound of None does not limit it.

    `a_min` and `a_max` are NumPy's older names for the bounds.
    """
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("clip() got a bound under both of its names")
    return _clipped(plain(a), a_min if min is None else min, a_max if max is None else max, out)


def clip_method(a: Array, /, min: Operand = None, max: Operand = None, out: Any = None) -> Array:
    """The array limited to an interval. A bound of None does not limit it."""
    # NumPy 2.0 is stricter than the standard: it wants a bound, and both within the dtype's range.
    if NUMPY_RELEASE == 0 and (
        min is max is None or not (fits(min, a.dtype) and fits(max, a.dtype))
    ):
        raise Unsupported
    return _clipped(a, min, max, out)


@implements("clip", export=False)
def _numpy_clip(
    a: Operand,
    a_min: Operand = ABSENT,
    a_max: Operand = ABSENT,
    out: Any = None,
    *,
    min: Operand = None,
    max: Operand = None,
) -> Array:
    if a_min is ABSENT and a_max is ABSENT:
        return clip_method(plain(a), min, max, out)
    if a_min is ABSENT or a_max is ABSENT or min is not None or max is not None:
        raise Unsupported
    return clip_method(plain(a), a_min, a_max, out)


@implements("round", "around")
def round(a: Operand, decimals: int = 0, out: Any = None) -> Array:
    """`a` rounded to `decimals` places, with ties going to the even neighbour."""
    x, decimals = plain(a), integer(decimals)
    kind = x.dtype.kind
    if kind == "b" or abs(decimals) > _MOST_DECIMALS or (kind != "f" and out is not None):
        raise Unsupported
    if kind == "c":
        result = as_array(x).copy("K" if NUMPY_RELEASE >= 4 else "C")
        result.real, result.imag = round(x.real, decimals), round(x.imag, decimals)
        return as_scalar(result)
    if decimals >= 0 and kind != "f":
        return as_scalar(x.copy("K") if NUMPY_RELEASE >= 4 else x)
    if decimals == 0:
        return store(_rint(x), out)
    scale = 10.0 ** abs(decimals)
    result = cast(_rint(x * scale) / scale if decimals > 0 else _rint(x / scale) * scale, x.dtype)
    return store(result if x.ndim < 2 or is_fortran(x) else in_c_order(result), out)


@implements("nan_to_num")
def nan_to_num(
    x: Operand, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    """`x` with numbers for NaN and the infinities: by default zero, and the dtype's limits."""
    array = plain(x)
    are_numbers = nan is not None and _REPLACEMENTS.issuperset(map(type, (nan, posinf, neginf)))
    if array.dtype.kind != "f" or not copy or not are_numbers:
        raise Unsupported
    limits = np.finfo(array.dtype)
    result = select(isnan(array), float(nan), array)
    result = select(array == np.inf, limits.max if posinf is None else float(posinf), result)
    result = select(array == -np.inf, limits.min if neginf is None else float(neginf), result)
    return _core.ordered_like(result, array)


def _tolerance(value: Operand) -> Any:
    """NumPy warns of one that is not finite."""
    if type(value) is float and math.isfinite(value):
        return value
    if not _isfinite(value).all():
        raise Unsupported
    return weak(value)


@implements("isclose")
def isclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether each element of `a` lies within `atol + rtol * abs(b)` of that of `b`."""
    x = plain(a) if type(b) in PYTHON_SCALARS else weak(a)
    y = b + 0.0 if type(b) in PYTHON_SCALARS else inexact(plain(b))
    close = (abs(x - y) <= abs(y) * _tolerance(rtol) + _tolerance(atol)) & _isfinite(y) | (x == y)
    if equal_nan:
        return _core.ordered_like(close | (isnan(x) & isnan(y)), close)
    return close  # type: ignore[no-any-return]


@implements("allclose")
def allclose(
    a: Operand, b: Operand, rtol: Operand = 1e-5, atol: Operand = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every element."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


@implements("array_equal")
def array_equal(a1: Operand, a2: Operand, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and the same elements."""
    if not all(isinstance(x, Array | np.ndarray) for x in (a1, a2)):
        raise Unsupported
    x, y = plain(a1), plain(a2)
    if x.shape != y.shape:
        return False
    return bool(((x == y) | (isnan(x) & isnan(y)) if equal_nan else x == y).all())
