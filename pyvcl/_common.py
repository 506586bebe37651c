"""Small helpers that the composed functions share."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index as axis_index
from numpy.lib.array_utils import normalize_axis_tuple

from . import _core
from ._core import Array, Elementwise

Operand: TypeAlias = Any
Shape: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None
DType: TypeAlias = np.dtype[Any]
NumpyArray: TypeAlias = np.ndarray[Any, DType]
DTypeLike: TypeAlias = Any  # numpy.typing has a narrower one, but is slow to import.

ALL = slice(None)
PYTHON_SCALARS = frozenset({bool, int, float, complex})
DTYPES = frozenset(_core.DTYPES)
_ARRAY_TYPES = (Array, np.ndarray)

# The rows of ops.def that most modules compose with.
select: Elementwise = _core.elementwise["where"]
maximum: Elementwise = _core.elementwise["maximum"]
minimum: Elementwise = _core.elementwise["minimum"]
isnan: Elementwise = _core.elementwise["isnan"]
sqrt: Elementwise = _core.elementwise["sqrt"]

__all__ = ["axis_index"]


def axis_tuple(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Distinct, non-negative axes; None stands for all of them."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int:
        return (axis_index(axes, ndim),)
    return normalize_axis_tuple(axes, ndim)


def int_tuple(value: Any) -> tuple[int, ...]:
    """One integer, or several, as a tuple."""
    if type(value) is int:
        return (value,)
    try:
        return tuple([item.__index__() for item in value])
    except TypeError:
        return (range(value).stop,)
    except AttributeError:
        raise TypeError(f"expected integers, got {value!r}") from None


def along(x: Array, axis: int, key: Any) -> Array:
    """`x` indexed by `key` on one non-negative axis."""
    return x[(ALL,) * axis + (key,)] if axis else x[key]


def flat(x: Array) -> Array:
    """`x` in one dimension; a view where the strides allow."""
    return x if x.ndim == 1 else x.reshape(-1)


def cast(x: Array, dtype: Any) -> Array:
    return x if x.dtype is dtype else x.astype(dtype, copy=False)


def as_scalar(x: Array) -> Array:
    """A 0-d result as the scalar that NumPy would give; any other as it is."""
    return x if x.ndim else x[()]


def inexact(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else x.astype(np.float64)


def squared_magnitude(x: Array) -> Array:
    if x.dtype.kind == "c":
        return x.real * x.real + x.imag * x.imag
    return x * x


def promoted_dtype(*operands: Operand) -> DType:
    """NumPy 2's promotion, in which Python scalars are weak."""
    return np.result_type(*[x.dtype if type(x) is Array else x for x in operands])


def common_pin(arrays: Iterable[Array]) -> str:
    """The device of a result computed from `arrays`."""
    pin = "auto"
    for x in arrays:
        device = x._device_id
        if device != pin and device != "auto":
            if pin != "auto":
                raise ValueError(f"operands are pinned to different devices: {pin} and {device}")
            pin = device
    return pin


def memory_order(x: Array) -> list[int]:
    """The axes of `x`, from the longest stride to the shortest."""
    strides = [-abs(stride) for stride in x.strides]
    return sorted(range(len(strides)), key=strides.__getitem__)


def is_contiguous(x: Array, order: str) -> bool:
    """Whether `x` is dense in the order "C" or "F"."""
    step = -1 if order == "C" else 1
    expected = x.itemsize
    for length, stride in zip(x.shape[::step], x.strides[::step], strict=True):
        if length != 1 and stride != expected:
            return x.size == 0
        expected *= length
    return True


def store(result: Array, out: Any, casting: Any = "same_kind") -> Array:
    """Honours an `out` argument, which may be None, an Array or a NumPy array."""
    if out is None:
        return result
    if not isinstance(out, _ARRAY_TYPES):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    check_cast(result.dtype, out.dtype, casting)
    if isinstance(out, Array):
        out[...] = result
    else:
        out[...] = _core.share(result, False)
    return out  # type: ignore[return-value]


def check_cast(source: DType, target: DType, casting: Any) -> None:
    if source is not target and not np.can_cast(source, target, casting):
        raise TypeError(
            f"Cannot cast array data from {source!r} to {target!r} "
            f"according to the rule {casting!r}"
        )
