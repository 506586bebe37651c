"""The methods and attributes of ndarray that are composed in Python, attached to the C type."""

# The stub of the core imports this module, so decorated functions have no type here yet.
# mypy: disable-error-code="has-type"

import math
import pickle
import sys
from collections.abc import Callable
from functools import update_wrapper
from numbers import Integral
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from .. import _core, _exchange
from .._compat import pandas
from .._core import Array, Method, Unsupported, plain, share
from .._devices import Device, device_of
from .._functions import (
    elementwise,
    joining,
    products,
    searching,
    sorting,
    statistics,
    views,
    writing,
)
from .._functions.common import ABSENT, PYTHON_SCALARS, Operand, integer
from .._functions.dtypes import API_VERSIONS
from .._numpy.fallback import numpy_method
from . import display
from .attributes import Flags, FlatIterator

_Native: TypeAlias = Callable[..., Array]

# The methods that may decline a call, which NumPy's method of the same name then gets.
_NATIVE = """argsort clip compress conj conjugate cumprod cumsum dot fill nonzero put repeat round
    searchsorted sort squeeze std take trace var"""
_IN_NUMPY = "argpartition byteswap choose getfield partition setfield"


def _reinterpreted(x: Array, dtype: Any) -> Array | None:
    """The bytes of `x` as another dtype, or None where only NumPy could make such a view."""
    if (isinstance(dtype, type) and issubclass(dtype, np.ndarray)) or dtype is None:
        return None
    try:
        return _core.reinterpret(x, dtype)
    except (Unsupported, ValueError):  # Our views start, and step, at whole elements.
        return None


class ComposedMethods:
    """Never instantiated: `install` copies these onto Array, whose stub inherits them."""

    argsort: _Native = sorting.numpy_argsort
    clip: _Native = elementwise.clip_method
    conj = conjugate = products.conjugated
    cumprod: _Native = statistics.cumprod
    cumsum: _Native = statistics.cumsum
    dot: _Native = products.dot
    nonzero = searching.nonzero
    repeat: _Native = joining.repeat
    round: _Native = elementwise.round
    searchsorted: _Native = searching.searchsorted
    squeeze: _Native = views.squeeze
    std: _Native = statistics.std
    take: _Native = searching.take
    trace: _Native = products.trace
    var: _Native = statistics.var

    _typ = property(pandas.claimed_type)

    __dlpack__ = _exchange.to_dlpack
    __dlpack_device__ = _exchange.dlpack_device
    __reduce_ex__ = _exchange.reduce_for_pickle  # type: ignore[assignment]
    __repr__ = display.to_repr
    __str__ = display.to_str
    __format__ = display.to_format
    _repr_html_ = display.to_html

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

    def setflags(self: Any, write: Any = None, align: Any = None, uic: Any = None) -> None:
        if uic:
            raise ValueError("cannot set WRITEBACKIFCOPY flag to True")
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

    def view(self: Any, dtype: Any = ABSENT, type: Any = None) -> Any:
        """A new view of the same memory, as another dtype or as a NumPy array type if given."""
        if type is None:
            view = _reinterpreted(self, self.dtype if dtype is ABSENT else dtype)
            if view is not None:
                return view
        options = {"dtype": dtype} if type is None else {"dtype": dtype, "type": type}
        theirs = share(self, self._is_writable)
        given = {name: value for name, value in options.items() if value is not ABSENT}
        return (theirs[()] if self._is_scalar else theirs).view(**given)

    def fill(self: Any, value: Operand) -> None:
        """Sets every element."""
        if self._is_scalar or (type(value) not in PYTHON_SCALARS and plain(value).ndim):
            raise Unsupported
        self[...] = value

    def put(self: Any, indices: Operand, values: Operand, mode: str = "raise") -> None:
        """Writes `values`, repeated if need be, to positions in the flattened array."""
        writing.put(self, indices, values, mode)

    def compress(self: Any, condition: Operand, axis: int | None = None, out: Any = None) -> Array:
        """The slices along an axis, or the elements, for which the vector `condition` holds."""
        return searching.compress(condition, self, axis, out)

    def sort(
        self: Any,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = ABSENT,
    ) -> None:
        """Sorts in place."""
        self[...] = sorting.numpy_sort(
            self, integer(axis), kind, order, stable=stable, descending=descending
        )

    def to_numpy(self: Any) -> Any:
        """`np.asarray(x)`. matplotlib looks for this name, and without it would take a matrix for
        a list of rows, where it takes NumPy's for columns."""
        return np.asarray(self)

    def tolist(self: Any) -> Any:
        return share(self, False).tolist()

    def tobytes(self: Any, order: Any = "C") -> bytes:
        return share(self, False).tobytes(order)

    def __bytes__(self: Any) -> bytes:
        theirs = share(self, False)
        return bytes(theirs[()] if self._is_scalar else theirs)

    def tofile(self: Any, *args: Any, **kwargs: Any) -> None:
        share(self, False).tofile(*args, **kwargs)

    def dump(self: Any, file: Any) -> None:
        share(self, False).dump(file)

    def dumps(self: Any) -> bytes:
        return pickle.dumps(self)

    def __contains__(self: Any, value: Operand) -> bool:
        if self._is_scalar:
            raise TypeError("a scalar is not iterable")
        return bool(np.any(self == value))

    def __copy__(self: Any) -> Array:
        return self.copy("K")  # type: ignore[no-any-return]

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Array:
        return self.copy("K")  # type: ignore[no-any-return]

    # What NumPy's scalars have beyond its arrays.

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        value = _number(self, "round()")
        return round(value) if ndigits is None else elementwise.round(self, ndigits)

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


def _method(name: str, native: Any) -> Any:
    method: Any = Method(native, numpy_method(name), stands_for=getattr(np, name, None))
    update_wrapper(method, native)
    method.__name__, method.__qualname__, method.__module__ = name, f"Array.{name}", "pyvcl"
    return method


def install() -> None:
    native = _NATIVE.split()
    for name, member in vars(ComposedMethods).items():
        if callable(member) or isinstance(member, property):
            setattr(Array, name, _method(name, member) if name in native else member)
    for name in _IN_NUMPY.split():
        setattr(Array, name, numpy_method(name))
    Array.__array_priority__ = 0.0  # type: ignore[attr-defined]  # As ndarray; Dask reads it.
