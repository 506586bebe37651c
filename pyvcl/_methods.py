"""The methods and attributes of ndarray that are composed in Python, attached to the C type."""

import math
import pickle
import sys
from collections.abc import Callable
from numbers import Integral
from types import ModuleType
from typing import Any

import numpy as np

from . import (
    _core,
    _display,
    _elementwise,
    _exchange,
    _joining,
    _numpy_functions,
    _products,
    _searching,
    _sorting,
    _statistics,
    _views,
)
from ._attributes import Flags, FlatIterator
from ._common import PYTHON_SCALARS, Operand
from ._core import Array, share
from ._devices import Device, device_of
from ._dtypes import API_VERSIONS
from ._fallback import fall_back


def _reinterpreted(x: Array, dtype: Any) -> Array | None:
    """The bytes of `x` as another dtype, or None where only NumPy could make such a view."""
    try:
        view = _core.reinterpret(x, dtype)
    except ValueError:  # Our views start, and step, at whole elements of their memory.
        return None
    # NumPy takes any byte but 0 for true; our bools are 0 or 1.
    if view.dtype == bool and x.dtype != bool and (_core.reinterpret(view, "uint8") > 1).any():
        return None
    return view


class ComposedMethods:
    """Never instantiated: `install` copies these onto Array, whose stub inherits them."""

    cumprod = _statistics.cumprod
    cumsum = _statistics.cumsum
    dot = _products.dot
    nonzero = _searching.nonzero
    repeat = _joining.repeat
    round = _elementwise.round
    searchsorted = _searching.searchsorted
    squeeze = _views.squeeze
    std = _statistics.std
    take = _searching.take
    trace = _products.trace
    var = _statistics.var
    clip = _elementwise.clip

    __dlpack__ = _exchange.to_dlpack
    __dlpack_device__ = _exchange.dlpack_device
    __reduce_ex__ = _exchange.reduce_for_pickle  # type: ignore[assignment]
    __repr__ = _display.to_repr
    __str__ = _display.to_str
    __format__ = _display.to_format
    _repr_html_ = _display.to_html

    def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"pyvcl does not support version {api_version!r} of the array API")
        return sys.modules["pyvcl"]

    @property
    def device(self: Any) -> Device:
        """What the user asked for, not where the bytes happen to be."""
        return device_of(self._device_id)

    def to_device(self: Any, device: Any, /, *, stream: None = None) -> Array:
        """The array pinned to `device`; with "auto", free to move again."""
        if stream is not None:
            raise ValueError("pyvcl has no streams: `stream` must be None")
        return _core.asarray(self, device=device)

    @property
    def flags(self: Any) -> Flags:
        return Flags(self)

    def setflags(self: Any, write: bool | None = None) -> None:
        if write is not None:
            self.flags.writeable = write

    @property
    def flat(self: Any) -> FlatIterator:
        return FlatIterator(self)

    @flat.setter
    def flat(self: Any, values: Operand) -> None:
        FlatIterator(self)[:] = values

    @property
    def ctypes(self: Any) -> Any:
        """As ndarray.ctypes. The address is valid while the returned object lives."""
        return share(self, self._is_writable).ctypes

    @property
    def data(self: Any) -> memoryview:
        return share(self, self._is_writable).data

    def view(self: Any, dtype: Any = None, type: Any = None) -> Any:
        """A new view of the same memory, as another dtype or as a NumPy array type if given."""
        if dtype is None and type is None:
            return self[...]
        if type is None:
            try:
                is_dtype = not issubclass(dtype, np.ndarray)
            except TypeError:
                is_dtype = np.dtype(dtype) in _core.DTYPES
            if is_dtype and (view := _reinterpreted(self, dtype)) is not None:
                return view
        given = [argument for argument in (dtype, type) if argument is not None]
        return share(self, self._is_writable).view(*given)

    def conjugate(self: Any) -> Array:
        return _products.conjugated(self)

    conj = conjugate

    def fill(self: Any, value: Operand) -> None:
        if type(value) not in PYTHON_SCALARS and np.ndim(value):
            raise ValueError("fill() takes a scalar")
        self[...] = value

    def put(self: Any, indices: Operand, values: Operand, mode: str = "raise") -> None:
        _numpy_functions.put(self, indices, values, mode)

    def compress(self: Any, condition: Operand, axis: int | None = None, out: Any = None) -> Array:
        return _numpy_functions.compress(condition, self, axis, out)

    def sort(self: Any, axis: int = -1, kind: str | None = None, *, stable: Any = None) -> None:
        """Sorts in place."""
        self[...] = _sorting.sort(self, axis.__index__(), kind, stable=stable)

    def argsort(self: Any, axis: Any = -1, kind: str | None = None, *, stable: Any = None) -> Array:
        return _sorting.argsort(self, axis, kind, stable=stable)

    def to_numpy(self: Any) -> Any:
        """`np.asarray(x)`. matplotlib looks for this name, and without it would take a matrix for
        a list of rows, where it takes NumPy's for columns."""
        return np.asarray(self)

    @property
    def _typ(self: Any) -> str | None:
        """pandas knows its own types by this name, and would read any other mask as the positions
        0 and 1. So a mask claims to be the type that only wraps a NumPy array."""
        return "npy_extension" if self.dtype == bool and self.ndim else None

    def tolist(self: Any) -> Any:
        return share(self, False).tolist()

    def tobytes(self: Any, order: Any = "C") -> bytes:
        return share(self, False).tobytes(order)

    def tofile(self: Any, *args: Any, **kwargs: Any) -> None:
        share(self, False).tofile(*args, **kwargs)

    def dump(self: Any, file: Any) -> None:
        share(self, False).dump(file)

    def dumps(self: Any) -> bytes:
        return pickle.dumps(self)

    def __contains__(self: Any, value: Operand) -> bool:
        return bool(np.any(self == value))

    def __copy__(self: Any) -> Array:
        return self.copy("K")  # type: ignore[no-any-return]

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Array:
        return self.copy("K")  # type: ignore[no-any-return]

    # What NumPy's scalars have beyond its arrays.

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        value = _number(self, "round()")
        return round(value) if ndigits is None else _elementwise.round(self, ndigits)

    def __trunc__(self: Any) -> int:
        return math.trunc(_number(self, "trunc()"))  # type: ignore[no-any-return]

    def __floor__(self: Any) -> int:
        return math.floor(_number(self, "floor()"))  # type: ignore[no-any-return]

    def __ceil__(self: Any) -> int:
        return math.ceil(_number(self, "ceil()"))  # type: ignore[no-any-return]

    def is_integer(self: Any) -> bool:
        value = _number(self, "is_integer()")
        return isinstance(value, Integral) or bool(value.is_integer())

    def as_integer_ratio(self: Any) -> tuple[int, int]:
        return _number(self, "as_integer_ratio()").as_integer_ratio()  # type: ignore[no-any-return]


def _number(x: Array, purpose: str) -> Any:
    if x.ndim:
        raise TypeError(f"{purpose} needs a 0-d array, not one of shape {x.shape}")
    return x.item()


def _through_numpy(name: str) -> Callable[..., Any]:
    def method(*args: Any, **kwargs: Any) -> Any:
        return fall_back(name, getattr(np.ndarray, name), args, kwargs)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"ndarray.{name}, computed by NumPy on the host."
    return method


def install() -> None:
    for name, member in vars(ComposedMethods).items():
        if callable(member) or isinstance(member, property):
            setattr(Array, name, member)
    for name in ("argpartition", "byteswap", "choose", "getfield", "partition", "setfield"):
        setattr(Array, name, _through_numpy(name))
    Array.__array_priority__ = 0.0  # type: ignore[attr-defined]  # As ndarray; Dask reads it.
    Array._astype_in_numpy = _through_numpy("astype")  # type: ignore[attr-defined]
