"""Sets as sorted vectors, and the other functions that are composed of sorts."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from .common import Operand, axis_index, cast, each_of, flat, in_c_order
from .searching import take_along_axis
from .sorting import argsort, isin, sort, unique


def _members(values: Operand) -> Array:
    x = flat(plain(values))
    if x.size == 0 or x.dtype.kind == "c" or np.isscalar(values):
        raise Unsupported
    return x


def _distinct(ar1: Operand, ar2: Operand, assume_unique: Any) -> list[Array]:
    pair = [_members(ar1), _members(ar2)]
    return pair if assume_unique else [unique(x) for x in pair]


def _merged(ar1: Operand, ar2: Operand, assume_unique: Any) -> tuple[Array, Array]:
    """The members of both in order, and whether each but the last equals the next."""
    ordered = sort(_core.concat(_distinct(ar1, ar2, assume_unique), 0), stable=False)
    return ordered, ordered[:-1] == ordered[1:]


@implements("union1d")
def union1d(ar1: Operand, ar2: Operand) -> Array:
    """The distinct values that are in either array, in order."""
    return unique(_core.concat([_members(ar1), _members(ar2)], 0))  # type: ignore[no-any-return]


@implements("intersect1d")
def intersect1d(
    ar1: Operand, ar2: Operand, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both arrays, in order."""
    kinds = plain(ar1).dtype.kind + plain(ar2).dtype.kind
    if return_indices or kinds in ("iu", "ui"):  # NumPy 2.6 keeps any such pair as integers.
        raise Unsupported
    ordered, repeats = _merged(ar1, ar2, assume_unique)
    return ordered[:-1][repeats]


@implements("setxor1d")
def setxor1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The distinct values that are in one array and not in the other, in order."""
    if assume_unique and (plain(ar1).ndim != 1 or plain(ar2).ndim != 1):  # NumPy 2.0 refuses them.
        raise Unsupported
    ordered, repeats = _merged(ar1, ar2, assume_unique)
    end = _core.full(1, False, np.bool_, None)
    return ordered[~(_core.concat([end, repeats], 0) | _core.concat([repeats, end], 0))]


@implements("setdiff1d")
def setdiff1d(ar1: Operand, ar2: Operand, assume_unique: bool = False) -> Array:
    """The distinct values of `ar1` that are not in `ar2`, in order."""
    if assume_unique:  # If that is not so, NumPy's answer depends on the method that it picks.
        raise Unsupported
    x = unique(_members(ar1))
    return x[isin(x, _members(ar2), invert=True)]  # type: ignore[no-any-return]


@implements("lexsort")
def lexsort(keys: Any, axis: int = -1) -> Array:
    """The positions that sort by the last of `keys`, then by the one before, and so on."""
    columns = [plain(x) for x in each_of(keys)] if np.iterable(keys) else []
    if len({x.shape for x in columns}) != 1 or columns[0].ndim == 0 or columns[0].size == 0:
        raise Unsupported
    axis = axis_index(axis, columns[0].ndim)
    order = argsort(columns[0], axis, stable=True)
    for column in columns[1:]:
        moves = argsort(take_along_axis(column, order, axis), axis, stable=True)
        order = take_along_axis(order, moves, axis)
    return in_c_order(order)


@implements("sort_complex")
def sort_complex(a: Operand) -> Array:
    """`a` sorted along its last axis, as complex numbers."""
    x = plain(a)
    if x.ndim != 1:
        raise Unsupported
    is_narrow = x.dtype.char in "bhBHF"
    return cast(sort(x, stable=False), np.complex64 if is_narrow else np.complex128)
