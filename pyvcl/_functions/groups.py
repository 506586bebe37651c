"""`ufunc.at` and `ufunc.reduceat`: folds over groups of elements that indices name."""

import math
import sys
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .common import DType, Operand, cast, is_contiguous, is_fortran, select
from .room import declines_without_room

_REDUCTIONS: dict[Any, str] = {np.add: "sum", np.minimum: "min", np.maximum: "max"}
_DTYPES = frozenset(map(np.dtype, ("int32", "int64", "float32", "float64")))
# We pass over the whole target, and NumPy only over the elements that are named.
_MOST_ELEMENTS_PER_VALUE = 4
_MOST_BESIDE_THREADS = 1 / 8  # Finding what has changed takes more passes.
_FEW_ELEMENTS = 4096


def _integers(indices: Operand) -> Array:
    """NumPy's releases disagree about uint64, and a boolean index is a mask."""
    if type(indices) not in (Array, np.ndarray, list):
        raise Unsupported
    x = plain(indices)
    if x.dtype.kind not in "iu" or x.dtype == np.uint64 or x.size == 0 or x.ndim == 0:
        raise Unsupported
    return x


def _values_for(dtype: DType, values: Operand) -> Array:
    """Declines those with which NumPy would compute in another type than the target's."""
    is_number = type(values) is int or (type(values) is float and dtype.kind == "f")
    # A wider loop rounds one sum or extreme of such numbers to the same result.
    if is_number and abs(values) < 2**31 and dtype.type(values).item() == values:
        return _core.asarray(values, dtype)
    x = plain(values)
    if not np.can_cast(x.dtype, dtype):
        raise Unsupported
    return x


def _flat_positions(shape: tuple[int, ...], picks: list[Array]) -> Array:
    """In C order, for indices of the leading axes. Past the end where one is out of bounds."""
    if len(shape) == 1:
        return picks[0]
    position: Any = 0
    is_valid: Any = True
    for pick, length in zip(picks, shape, strict=False):
        index = cast(pick, np.int64)
        is_valid = is_valid & (index >= -length) & (index < length)
        position = position * length + select(index < 0, index + length, index)
    rest = shape[len(picks) :]
    first: Array = select(is_valid, position * math.prod(rest), math.prod(shape))
    if rest:
        within = _core.iota(math.prod(rest), first._device_id).reshape(rest)
        first = first.reshape(first.shape + (1,) * len(rest)) + within
    return first._cast(np.int32 if math.prod(shape) < 2**30 else np.int64, "C", copy=False)


@declines_without_room
def _folded(ufunc: np.ufunc, a: Operand, indices: Any, b: Operand) -> tuple[Array, Array | None]:
    """What `a` is to become; and, if another thread may write it meanwhile, what that changes."""
    reduction = "sum" if ufunc is np.subtract else _REDUCTIONS.get(ufunc)
    if reduction is None or type(a) is not Array or a.dtype not in _DTYPES or not a._is_writable:
        raise Unsupported
    picks = [_integers(each) for each in (indices if type(indices) is tuple else (indices,))]
    is_distinct = a.strides != (0,) if a.ndim == 1 else is_contiguous(a, "C") or is_fortran(a)
    if not (0 < len(picks) <= a.ndim and a.size and is_distinct):
        raise Unsupported
    values = _values_for(a.dtype, b)
    try:
        shape = picks[0].shape
        if len(picks) > 1:
            shape = np.broadcast_shapes(*[pick.shape for pick in picks])
        shape += a.shape[len(picks) :]
        if not values.ndim <= len(shape) <= _core.MAX_DIMS:
            raise Unsupported
        if values.ndim and values.shape != shape:
            values = _core.broadcast_to(values, shape)
    except ValueError:
        raise Unsupported from None
    is_alone = "threading" not in sys.modules or sys.modules["threading"].active_count() == 1
    most = _MOST_ELEMENTS_PER_VALUE if is_alone else _MOST_BESIDE_THREADS
    if a.size > _FEW_ELEMENTS + most * math.prod(shape) and a._is_for_host:
        raise Unsupported
    if ufunc is np.subtract:
        values = -cast(values, a.dtype)
    start = a if is_alone else a.copy()
    result, highest = _core.tally(
        reduction, _flat_positions(a.shape, picks), values, start, a.size, True
    )
    if highest < 0:
        raise Unsupported
    result, bits = result.reshape(a.shape), f"i{a.itemsize}"
    return result, None if is_alone else result.view(bits) != start.view(bits)


def fold_at(ufunc: np.ufunc, a: Operand, indices: Any, b: Operand, /) -> None:
    """The result is made apart, so a bad index or a fault is declined with `a` unchanged."""
    result, is_changed = _folded(ufunc, a, indices, b)
    a[...] = result if is_changed is None else select(is_changed, result, a)


def fold_segments(
    ufunc: np.ufunc, array: Operand, indices: Operand, /, *, axis: Any = 0, dtype: Any = None
) -> Array:
    reduction, x, starts = _REDUCTIONS.get(ufunc), plain(array), _integers(indices)
    if reduction is None or dtype is not None or type(axis) is not int or axis not in (0, -1):
        raise Unsupported
    if x.ndim != 1 or starts.ndim != 1 or x.dtype not in _DTYPES:
        raise Unsupported
    if int(starts.min()) < 0 or int(starts.max()) >= x.size:
        raise Unsupported
    is_sum = reduction == "sum"
    result = _core.fold_segments(
        reduction, cast(x, np.int64) if is_sum and x.dtype.kind == "i" else x, starts
    )
    # Only NumPy can tell whether it would warn.
    if is_sum and x.dtype.kind == "f" and not _core.elementwise["isfinite"](result).all():
        raise Unsupported
    return result
