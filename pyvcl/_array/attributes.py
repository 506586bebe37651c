"""The objects behind `Array.flags` and `Array.flat`."""

import operator
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Function, Unsupported
from .._functions.common import NumpyArray, Operand, flat, is_contiguous, is_fortran
from .._functions.writing import put
from .._numpy.fallback import fall_back

_FLAG_NAMES = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_FLAG_LETTERS = dict(zip("CFOWAX", _FLAG_NAMES, strict=True))
_FLAG_LETTERS |= {"B": "behaved", "CA": "carray", "FA": "farray"}


class Flags:
    """As ndarray.flags: read as attributes or by key."""

    __slots__ = ("_array",)
    aligned = True
    writebackifcopy = False

    def __init__(self, array: Array) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return is_contiguous(self._array, "C")

    @property
    def f_contiguous(self) -> bool:
        return is_contiguous(self._array, "F")

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return is_fortran(self._array)

    @property
    def behaved(self) -> bool:
        return self.writeable

    @property
    def carray(self) -> bool:
        return self.writeable and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.writeable and self.fnc

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return self._array._is_writable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._array._is_writable = bool(value)

    def __getitem__(self, key: str) -> bool:
        try:
            return bool(getattr(self, _FLAG_LETTERS.get(key, key.lower())))
        except AttributeError:
            raise KeyError(f"Unknown flag {key!r}") from None

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            raise KeyError(f"only WRITEABLE can be set, not {key!r}")
        self.writeable = value

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {self[name]}\n" for name in _FLAG_NAMES)


def _is_integer(key: Any) -> bool:
    if type(key) is Array:
        return key._is_scalar and key.dtype.kind in "iu"
    return type(key) is int or isinstance(key, np.integer)


def _positions(x: Array, key: Any) -> Any:
    """The keys of `flat` on which all of NumPy's releases agree."""
    if type(key) is slice:
        return key
    if type(key) is list and key and all(type(item) is int for item in key):
        return key
    kind = key.dtype.kind if type(key) in (Array, np.ndarray) and key.ndim == 1 else None
    if kind == "i" or (kind == "b" and key.size == x.size):
        return key
    raise Unsupported


def _read_flat(x: Array, key: Any) -> Array:
    return flat(x)[_positions(x, key)].copy()


def _write_flat(x: Array, key: Any, value: Operand) -> None:
    if x.size == 0:
        raise Unsupported
    if type(key) is slice:
        steps = range(x.size)[key]
        put(x, _core.iota(len(steps), None) * steps.step + steps.start, value)
    else:
        put(x, _core.iota(x.size, None)[_positions(x, key)], value)


def _flat_in_numpy(x: Array, key: Any, *value: Operand) -> Any:
    theirs = _core.share(x, x._is_writable and bool(value)).flat
    result = fall_back(
        "flat", operator.setitem if value else operator.getitem, (theirs, key, *value), {}, 0
    )
    return _core.asarray(result, device=x._device_id)[()] if type(result) is Array else result


_get_flat = Function(_read_flat, _flat_in_numpy)
_set_flat = Function(_write_flat, _flat_in_numpy)


def _elements(value: Operand) -> Operand:
    return flat(value.base) if type(value) is FlatIterator else value


class FlatIterator:
    """As ndarray.flat: the array in C order, for iterating, reading and writing."""

    __slots__ = ("base", "index")

    def __init__(self, array: Array) -> None:
        self.base = array
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return self

    def __next__(self) -> Array:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self.base[self._coordinates(self.index - 1)]

    def _coordinates(self, position: int) -> tuple[int, ...]:
        size, coordinates = self.base.size, []
        if not -size <= position < size:
            raise IndexError(f"index {position} is out of bounds for size {size}")
        position %= size
        for length in reversed(self.base.shape):
            position, coordinate = divmod(position, length)
            coordinates.append(coordinate)
        return tuple(coordinates[::-1])

    @property
    def coords(self) -> tuple[int, ...]:
        if self.index < self.base.size:
            return self._coordinates(self.index)
        return self.base.shape[:1] + (0,) * (self.base.ndim - 1)

    # As in NumPy, a subscript starts the iteration again.

    def __getitem__(self, key: Any) -> Any:
        self.index = 0
        if type(key) is int or _is_integer(key):
            return self.base[self._coordinates(int(key))]
        return _get_flat(self.base, key)

    def __setitem__(self, key: Any, value: Operand) -> None:
        self.index = 0
        if _is_integer(key) and np.ndim(value) == 0:
            # NumPy has errors of its own here, which it is left to raise.
            with suppress(IndexError, TypeError, ValueError, OverflowError):
                self.base[self._coordinates(int(key))] = value
                return
        _set_flat(self.base, key, value)

    def __eq__(self, other: object) -> Any:
        return flat(self.base) == _elements(other)

    def __ne__(self, other: object) -> Any:
        return flat(self.base) != _elements(other)

    def __lt__(self, other: Operand) -> Any:
        return flat(self.base) < _elements(other)

    def __le__(self, other: Operand) -> Any:
        return flat(self.base) <= _elements(other)

    def __gt__(self, other: Operand) -> Any:
        return flat(self.base) > _elements(other)

    def __ge__(self, other: Operand) -> Any:
        return flat(self.base) >= _elements(other)

    def copy(self) -> Array:
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumpyArray:
        return np.array(self.base.ravel(), dtype, copy=copy)
