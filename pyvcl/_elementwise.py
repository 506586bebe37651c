"""The elementwise functions that are not a single row of ops.def."""

from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._common import DType, Operand, cast, maximum, minimum, store
from ._core import Array, operand

_rint = _core.elementwise["rint"]


def real(val: Operand, /) -> Array:
    """A view of the real part."""
    return operand(val).real


def imag(val: Operand, /) -> Array:
    """A view of the imaginary part."""
    return operand(val).imag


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
    x = operand(a)
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise ValueError("clip() got a bound under both of its names")
    low, high = a_min if min is None else min, a_max if max is None else max
    if x.dtype.kind in "iu":
        # A Python integer beyond the dtype's range limits nothing, and would not convert.
        limits = _integer_limits(x.dtype)
        low = None if type(low) is int and low <= limits[0] else low
        high = None if type(high) is int and high >= limits[1] else high
    if high is None:
        result = x.copy("K") if low is None else maximum(x, low)
    else:
        result = minimum(x if low is None else maximum(x, low), high)
    return result if out is None else store(result, out)


@cache
def _integer_limits(dtype: DType) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def round(a: Operand, decimals: int = 0, out: Any = None) -> Array:
    """`a` rounded to `decimals` places, with ties going to the even neighbour."""
    x = operand(a)
    kind = x.dtype.kind
    if kind in "biu" and decimals >= 0:
        return store(x.copy("K"), out)
    if decimals == 0:
        return store(_rint(x), out)
    if kind == "c":
        result = x[...].copy("K")
        result.real, result.imag = round(x.real, decimals), round(x.imag, decimals)
        return store(result if x.ndim else result[()], out)
    scale = 10.0 ** abs(decimals) if abs(decimals) <= 308 else np.inf
    result = _rint(x * scale) / scale if decimals > 0 else _rint(x / scale) * scale
    return store(cast(result, x.dtype), out)
