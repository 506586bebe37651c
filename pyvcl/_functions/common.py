"""Small helpers that the composed functions share."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index as axis_index
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._core import Array, Elementwise, Unsupported, plain

Operand: TypeAlias = Any
Shape: TypeAlias = int | Sequence[int]
Axes: TypeAlias = int | Sequence[int] | None
DType: TypeAlias = np.dtype[Any]
NumpyArray: TypeAlias = np.ndarray[Any, DType]
DTypeLike: TypeAlias = Any  # numpy.typing has a narrower one, but is slow to import.

ALL = slice(None)
PYTHON_SCALARS = frozenset({bool, int, float, complex})
DTYPES = frozenset(_core.DTYPES)
_SEQUENCES = (tuple, list, range)
_CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")
ABSENT: Any = object()  # The default of a parameter for which None has a meaning.

# The rows of ops.def that most modules compose with.
select: Elementwise = _core.elementwise["where"]
maximum: Elementwise = _core.elementwise["maximum"]
minimum: Elementwise = _core.elementwise["minimum"]
isnan: Elementwise = _core.elementwise["isnan"]
sqrt: Elementwise = _core.elementwise["sqrt"]

# For a new result: a ufunc of no operands has C order.
in_c_order = _core.ordered_as_ufunc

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
    if not isinstance(value, _SEQUENCES):
        is_vector = isinstance(value, Array | np.ndarray) and value.ndim
        value = value.tolist() if is_vector else (value,)
    return tuple([item if type(item) is int else integer(item) for item in value])


def integer(value: Any) -> int:
    if type(value) is int:
        return value
    is_ours = type(value) is Array and value.ndim == 0 and value.dtype.kind in "iu"
    if not (is_ours or isinstance(value, np.integer)):
        raise Unsupported(f"expected an integer, got {value!r}")
    return int(value)


def weak(value: Operand) -> Any:
    """An operand whose dtype, if it is a Python scalar, is left to promotion."""
    return value if type(value) in PYTHON_SCALARS else plain(value)


def each_of(arrays: Any) -> Sequence[Operand]:
    """The arrays of a sequence. An iterator is declined before any of it is used up."""
    if isinstance(arrays, _SEQUENCES):
        return arrays
    if type(arrays) not in (Array, np.ndarray):
        raise Unsupported(f"expected a sequence of arrays, not {type(arrays).__name__}")
    return list(plain(arrays))


def mask_of(where: Operand) -> Array:
    """NumPy takes the truth of a list or a number, but an array has to be boolean."""
    mask = plain(where)
    if mask.dtype.kind != "b" and type(where) not in (list, tuple, int):
        raise Unsupported(f"`where` must be boolean, not {mask.dtype}")
    return cast(mask, np.bool_)


def held_dtype(dtype: DTypeLike) -> DType:
    """The dtype, if an Array can have it."""
    found: DType = np.dtype(dtype)
    if found not in DTYPES or found.metadata is not None:
        raise Unsupported(f"pyvcl arrays cannot hold {found!r}")
    return found


def fits(value: Any, dtype: DType) -> bool:
    """False for a Python integer beyond an integer dtype, on which NumPy's releases disagree."""
    if type(value) is not int or dtype.kind not in "iu":
        return True
    least, most = integer_limits(dtype)
    return least <= value <= most


@cache
def integer_limits(dtype: DType) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def along(x: Array, axis: int, key: Any) -> Array:
    """`x` indexed by `key` on one non-negative axis."""
    return x[(ALL,) * axis + (key,)] if axis else x[key]


def flat(x: Array) -> Array:
    """`x` in one dimension; a view where the strides allow."""
    return x if x.ndim == 1 else x.reshape(-1)


def cast(x: Array, dtype: Any) -> Array:
    """A cast that NumPy would warn of is declined, so that the warning comes once."""
    if x.dtype is dtype:
        return x
    if x.dtype.kind == "c" and np.dtype(dtype).kind not in "bc":
        raise Unsupported("the cast drops imaginary parts")
    return x._cast(dtype, copy=False)


def as_scalar(x: Array) -> Array:
    """A 0-d result as the scalar that NumPy would give; any other as it is."""
    return x if x.ndim else x[()]


def as_array(x: Array) -> Array:
    """A scalar as the 0-d array that NumPy would give; any other result as it is."""
    return x[...] if x._is_scalar else x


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


def is_fortran(x: Array) -> bool:
    """Whether `x` is dense in Fortran's order, and not in C's."""
    return x.ndim > 1 and is_contiguous(x, "F") and not is_contiguous(x, "C")


def store(result: Array, out: Any, casting: Any = "no") -> Array:
    """Honours an `out` argument, which may be None, an Array or a NumPy array.

    By default it must have the result's dtype, since NumPy may do the work in the output.
    """
    if out is None:
        return result
    check_output(result, out, casting)
    plain(out)[...] = cast(result, out.dtype)
    return out  # type: ignore[no-any-return]


def check_output(result: Array, out: Any, casting: Any = "no") -> None:
    if out is None:
        return
    if not _core.is_output(out) or out.shape != result.shape:
        raise Unsupported(f"out must be a plain array of shape {result.shape}")
    check_cast(result.dtype, out.dtype, casting)


def check_cast(source: DType, target: DType, casting: Any) -> None:
    if casting not in _CASTINGS or not (source is target or np.can_cast(source, target, casting)):
        raise Unsupported(f"cannot cast {source} to {target} by the rule {casting!r}")
