"""The objects behind `Array.flags` and `Array.flat`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core
from ._common import NumpyArray, Operand, flat, is_contiguous
from ._core import Array
from ._numpy_functions import put

_FLAG_NAMES = ("c_contiguous", "f_contiguous", "owndata", "writeable", "aligned", "writebackifcopy")
_FLAG_LETTERS = dict(zip("CFOWAX", _FLAG_NAMES, strict=True))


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
        return self.f_contiguous and not self.c_contiguous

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

    def __getitem__(self, key: Any) -> Array:
        if type(key) is int:
            return self.base[self._coordinates(key)]
        return flat(self.base)[key].copy()

    def __setitem__(self, key: Any, value: Operand) -> None:
        if type(key) is int:
            self.base[self._coordinates(key)] = value
        elif type(key) is slice:
            steps = range(self.base.size)[key]
            put(self.base, _core.iota(len(steps), None) * steps.step + steps.start, value)
        else:
            put(self.base, _core.iota(self.base.size, None)[key], value)

    def copy(self) -> Array:
        return self[:]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NumpyArray:
        return np.asarray(self.copy(), dtype)
