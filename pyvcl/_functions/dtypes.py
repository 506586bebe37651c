"""Functions of dtypes and shapes, and the standard's inspection API."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._devices import Device, device_of, devices
from .._numpy.registry import implements
from .common import DType, DTypeLike, Operand, promoted_dtype

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

isdtype = np.isdtype


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, Array | np.ndarray) else value


@implements("astype")
def astype(x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: Any = None) -> Array:
    """`x` converted to `dtype`, and pinned to `device` if one is given."""
    result = plain(x)._cast(dtype, copy=copy)
    return result if device is None else _core.asarray(result, device=device)


@implements("can_cast")
def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether a dtype, or an array's, converts to `to` under the rule `casting`."""
    return np.can_cast(_dtype_of(from_), to, casting)


@implements("result_type")
def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that arrays, dtypes and Python scalars promote to."""
    return promoted_dtype(*arrays_and_dtypes)


@implements("shape")
def shape(a: Operand) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if type(a) is Array else np.shape(a)


@implements("ndim")
def ndim(a: Operand) -> int:
    """The number of axes."""
    return a.ndim if type(a) is Array else np.ndim(a)


@implements("size")
def size(a: Operand, axis: Any = None) -> int:
    """The number of elements, or the length of an axis."""
    if type(a) is not Array:
        return np.size(a, axis)
    if axis is None:
        return a.size
    if type(axis) is not int or not -a.ndim <= axis < a.ndim:
        raise Unsupported
    return a.shape[axis]


@implements("iscomplexobj")
def iscomplexobj(x: Operand) -> bool:
    """Whether the dtype is complex, whatever the values."""
    return x.dtype.kind == "c" if type(x) is Array else np.iscomplexobj(x)


@implements("isrealobj")
def isrealobj(x: Operand) -> bool:
    """Whether the dtype is not complex, whatever the values."""
    return not iscomplexobj(x)


class FloatLimits:
    """numpy.finfo, with Python floats where the standard asks for them."""

    def __init__(self, limits: "np.finfo[Any]") -> None:
        self._limits = limits
        self.bits = int(limits.bits)
        self.dtype: DType = limits.dtype
        self.eps = float(limits.eps)
        self.max = float(limits.max)
        self.min = float(limits.min)
        self.smallest_normal = float(limits.smallest_normal)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._limits, name)

    def __repr__(self) -> str:
        return repr(self._limits)


def finfo(type: Any, /) -> FloatLimits:
    """The limits of a floating-point dtype, or of an array's."""
    return FloatLimits(np.finfo(_dtype_of(type)))


def iinfo(type: Any, /) -> "np.iinfo[Any]":
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_dtype_of(type))


class NamespaceInfo:
    """What `__array_namespace_info__()` returns."""

    def capabilities(self) -> dict[str, bool | int]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _core.MAX_DIMS,
        }

    def default_device(self) -> Device:
        return device_of("auto")

    def devices(self) -> tuple[Device, ...]:
        return (device_of("auto"), *devices())

    def default_dtypes(self, *, device: Any = None) -> dict[str, DType]:
        double = Device(device)._has_float64
        return {
            "real floating": np.dtype(np.float64 if double else np.float32),
            "complex floating": np.dtype(np.complex128 if double else np.complex64),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, DType]:
        lacking = () if Device(device)._has_float64 else ("float64", "complex128")
        return {
            dtype.name: dtype
            for dtype in _core.DTYPES
            if dtype.name not in lacking and (kind is None or isdtype(dtype, kind))
        }
