"""Functions that write to their first argument. They leave a NumPy array in that place to NumPy."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, iota, plain
from .._numpy.registry import implements
from .common import (
    PYTHON_SCALARS,
    Operand,
    as_array,
    cast,
    check_cast,
    fits,
    flat,
    mask_of,
    promoted_dtype,
    select,
)
from .searching import key_along_axis, positions_in


def _target(a: Any) -> Array:
    if type(a) is not Array or not a._is_writable:
        raise Unsupported
    return a


def _converted(values: Operand, dtype: Any) -> Array:
    """Python's numbers are refused as in an assignment, and arrays are cast."""
    x = plain(values)
    if isinstance(values, Array | np.ndarray | np.generic) or x.dtype.kind == "c":
        if x._is_scalar and dtype.kind in "iu":
            check_cast(x.dtype, dtype, "safe")
        return cast(x, dtype)
    return _core.asarray(values, dtype)


@implements("copyto")
def copyto(dst: Any, src: Operand, casting: Any = "same_kind", where: Operand = True) -> None:
    """Writes `src` to `dst`, at the elements for which `where` holds."""
    x, source = _target(dst), plain(src)
    if source is src and source.dtype is x.dtype and where is True and casting == "same_kind":
        x[...] = source
        return
    is_weak = type(src) in PYTHON_SCALARS
    if is_weak and not fits(src, x.dtype):
        raise Unsupported
    if not is_weak or promoted_dtype(x, src) != x.dtype:
        check_cast(source.dtype, x.dtype, casting)
    elif casting not in ("same_kind", "unsafe"):
        raise Unsupported
    source = cast(source, x.dtype)
    if where is True:
        x[...] = source
    elif source.ndim > x.ndim:
        raise Unsupported
    else:
        select(mask_of(where), source, x, out=x)


@implements("putmask")
def putmask(a: Any, /, mask: Operand, values: Operand) -> None:
    """Writes `values` to `a`, at the elements for which `mask` holds."""
    x, chosen, source = _target(a), plain(mask), plain(values)
    if chosen.shape != x.shape or source.shape not in ((), x.shape):
        raise Unsupported
    copyto(
        x, values, "same_kind" if type(values) in PYTHON_SCALARS else "safe", cast(chosen, np.bool_)
    )


@implements("fill_diagonal")
def fill_diagonal(a: Any, val: Operand, wrap: bool = False) -> None:
    """Writes `val` to the main diagonal."""
    x = _target(a)
    if x.ndim != 2 or wrap or x.size == 0 or plain(val).shape not in ((), (min(x.shape),)):
        raise Unsupported
    x._writable_diagonal()[...] = _converted(val, x.dtype)


@implements("put")
def put(a: Any, ind: Operand, v: Operand, mode: str = "raise") -> None:
    """Writes the values `v`, repeated if need be, to positions in the flattened array."""
    x = _target(a)
    if x.size == 0 or plain(v).size == 0:
        raise Unsupported
    values = flat(as_array(_converted(v, x.dtype)))
    positions = flat(positions_in(x.size, ind, mode))
    if values.size not in (1, positions.size):
        values = values[iota(positions.size, None) % values.size]
    try:
        vector = x.reshape(-1, copy=False)
    except ValueError:  # The strides allow no flat view.
        vector = x.reshape(-1)
        vector[positions] = values
        x[...] = vector.reshape(x.shape)
    else:
        vector[positions] = values


@implements("put_along_axis")
def put_along_axis(arr: Any, indices: Operand, values: Operand, axis: int | None) -> None:
    """For each line of `arr` along an axis, writes `values` at the matching line of `indices`."""
    x = _target(arr)
    if axis is None:
        raise Unsupported
    x[key_along_axis(x, indices, axis)] = values
