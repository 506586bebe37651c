"""The elementwise functions that are not a single row of ops.def."""

from typing import Any

import numpy as np

from . import _core
from ._common import Operand, cast, maximum, minimum, store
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
    a_min: Operand = None,
    a_max: Operand = None,
    out: Any = None,
    *,
    min: Operand = None,
    max: Operand = None,
) -> Array:
    """`a` limited to an interval. A bound of None does not limit it."""
    x = operand(a)
    if min is not None or max is not None:
        if (a_min is not None and min is not None) or (a_max is not None and max is not None):
            raise ValueError("clip() got a bound both by position and by keyword")
        a_min, a_max = a_min if min is None else min, a_max if max is None else max
    if x.dtype.kind in "iu":
        # A Python integer beyond the dtype's range limits nothing, and would not convert.
        limits = _INTEGER_LIMITS[x.dtype]
        a_min = None if type(a_min) is int and a_min <= limits[0] else a_min
        a_max = None if type(a_max) is int and a_max >= limits[1] else a_max
    if a_max is None:
        result = x.copy("K") if a_min is None else maximum(x, a_min)
    else:
        result = minimum(x if a_min is None else maximum(x, a_min), a_max)
    return result if out is None else store(result, out)


_INTEGER_LIMITS = {
    dtype: (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for dtype in _core.DTYPES
    if dtype.kind in "iu"
}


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
