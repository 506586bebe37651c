"""Sorting, and the set functions that build on it.

A device sorts with our own kernels. On the host NumPy's SIMD sort is the implementation, so a
profile names the worker "numpy" but PYVCL_FALLBACK does not apply.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain
from .._numpy.registry import exports, implements
from .common import (
    ABSENT,
    Operand,
    as_array,
    axis_index,
    cast,
    flat,
    in_c_order,
    integer_limits,
    isnan,
    minimum,
    promoted_dtype,
)
from .statistics import cumsum, diff
from .views import swapaxes

# Up to this many candidates, comparing with each in one fused pass beats a search.
_FEW_CANDIDATES = 16
# A table of the integers that occur beats sorting, if it is within this factor of their number.
_TIMES_SPAN = 4


def _ascending(x: Array, positions: bool, stable: bool) -> Array:
    """Sorts along the last axis. Any byte may stand for true."""
    return _core.sort(x | False if x.dtype.kind == "b" else x, positions, stable)


def _mirrored(x: Array) -> Array:
    """Reverses the order of numbers, and undoes itself. NaN stays the greatest."""
    return -x if x.dtype.kind in "fc" else ~x


def _sorted(
    a: Operand,
    axis: int | None,
    kind: Any,
    order: Any,
    positions: bool,
    stable: Any,
    descending: Any,
) -> Array:
    # Heapsort leaves equal elements in an order of its own.
    kinds = (None, "quicksort", "mergesort", "stable", *(() if positions else ("heapsort",)))
    if order is not None or kind not in kinds:
        raise Unsupported
    stable = bool(stable) or kind in ("mergesort", "stable")
    x = plain(a)
    if axis is None or (positions and x.ndim == 0):
        x, axis = flat(x), 0 if axis is None else axis
    is_last = (axis == -1 and x.ndim > 0) or axis_index(axis, x.ndim) == x.ndim - 1
    lines = x if is_last else swapaxes(x, axis, -1)
    result = _ascending(_mirrored(lines) if descending else lines, positions, stable)
    if descending and not positions:
        result = _mirrored(result)
    if not is_last:
        result = swapaxes(result, axis, -1)
    return in_c_order(result) if positions else _core.ordered_like(result, x)


@exports("sort")
def sort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> Array:
    """A sorted copy, with NaN last."""
    return _sorted(a, axis, kind, order, False, stable, descending)


@exports("argsort")
def argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> Array:
    """The positions that would sort `a`."""
    return _sorted(a, axis, kind, order, True, stable, descending)


def _is_descending(kind: Any, stable: Any, descending: Any) -> bool:
    """NumPy refuses `kind` together with the newer keywords, and has `descending` from 2.5."""
    if kind is not None and (stable is not None or descending is not ABSENT):
        raise Unsupported
    if descending is not ABSENT and NUMPY_RELEASE < 5:
        raise Unsupported
    return descending is not ABSENT and bool(descending)


@implements("sort", export=False)
def numpy_sort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = ABSENT,
) -> Array:
    return _sorted(a, axis, kind, order, False, stable, _is_descending(kind, stable, descending))


@implements("argsort", export=False)
def numpy_argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = ABSENT,
) -> Array:
    """The positions that would sort the array."""
    descending = _is_descending(kind, stable, descending)
    if descending and not stable:  # Only NumPy knows where it leaves equal elements.
        raise Unsupported
    return _sorted(a, axis, kind, order, True, stable, descending)


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _run_starts(ordered: Array, equal_nan: bool) -> Array:
    """Marks the first of each run of equal elements."""
    changes = ordered[1:] != ordered[:-1]
    if equal_nan and ordered.dtype.kind in "fc":
        changes &= ~isnan(ordered[:-1])
    return _core.concat([_core.full(min(ordered.size, 1), True, np.bool_, None), changes], 0)


def _table_of(x: Array, least: int, most: int) -> Array:
    """Whether each integer from `least` to `most` occurs, and then a False."""
    table = _core.full(most - least + 2, False, np.bool_, x._device_id)
    table[cast(flat(x), np.int64) - least] = True
    return table


@implements("unique")
def unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values in order, and if asked, as `unique_all` has them, the other results."""
    x = plain(ar)
    # Which of several complex NaNs stands for them all depends on NumPy's release.
    if axis is not None or not sorted or (x.dtype.kind == "c" and equal_nan and isnan(x).any()):
        raise Unsupported
    is_plain = not (return_index or return_inverse or return_counts)
    if is_plain and x.dtype.kind in "iu" and x.size > _TIMES_SPAN << 8 * x.itemsize:
        least, most = integer_limits(x.dtype)
        return cast(_core.flatnonzero(_table_of(x, least, most)) + least, x.dtype)
    if return_index or return_inverse:
        order = argsort(x, None, stable=return_index)
        ordered = flat(x)[order]
    else:
        ordered = sort(x, None, stable=False)
    is_start = _run_starts(ordered, equal_nan)
    starts = _core.flatnonzero(is_start)
    results = [ordered[starts]]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = _core.empty(x.size, np.int64, x._device_id)
        inverse[order] = cumsum(is_start) - 1
        results.append(inverse.reshape(x.shape))
    if return_counts:
        results.append(diff(starts, append=x.size))
    return tuple(results) if len(results) > 1 else results[0]


@exports("unique_all")
def unique_all(x: Operand, /) -> UniqueAllResult:
    """The distinct values in order, where each first occurs, the inverse mapping and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


@exports("unique_counts")
def unique_counts(x: Operand, /) -> UniqueCountsResult:
    """The distinct values in order, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@exports("unique_inverse")
def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    """The distinct values in order, and the indices into them that rebuild `x`."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@exports("unique_values")
def unique_values(x: Operand, /) -> Array:
    """The distinct values in order. Every NaN is distinct."""
    return unique(x, equal_nan=False)  # type: ignore[no-any-return]


@cache
def _numpy_result(function: Any) -> Any:
    """NumPy's named tuple, which has no public name."""
    return type(function(np.zeros(1)))


@implements("unique_all", export=False)
def _numpy_unique_all(x: Operand) -> Any:
    return _numpy_result(np.unique_all)(*unique_all(x))


@implements("unique_counts", export=False)
def _numpy_unique_counts(x: Operand) -> Any:
    return _numpy_result(np.unique_counts)(*unique_counts(x))


@implements("unique_inverse", export=False)
def _numpy_unique_inverse(x: Operand) -> Any:
    return _numpy_result(np.unique_inverse)(*unique_inverse(x))


@implements("unique_values", export=False)
def _numpy_unique_values(x: Operand) -> Any:
    """From 2.3 on, NumPy gives them in the order of a hash table."""
    return unique(x, equal_nan=False, sorted=NUMPY_RELEASE < 3)


@implements("isin")
def isin(
    element: Operand,
    test_elements: Operand,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each of `element` occurs in `test_elements`."""
    x = plain(element)
    if kind is not None or x.ndim == _core.MAX_DIMS:
        raise Unsupported
    if type(test_elements) is int and x.dtype.kind in "iu":
        found = x == test_elements
    else:
        found = _occurs(x, flat(plain(test_elements)))
    return in_c_order(as_array(~found if invert else found))


def _occurs(x: Array, candidates: Array) -> Array:
    if candidates.size <= _FEW_CANDIDATES:
        return (x[..., None] == candidates).any(-1)
    dtype = promoted_dtype(x, candidates)
    if dtype.kind in "iu" and dtype != np.uint64:
        least, most = int(candidates.min()), int(candidates.max())
        if most - least < _TIMES_SPAN * (x.size + candidates.size) and -(2**62) < least < 2**62:
            places = (cast(x, np.int64) - least).astype(np.uint64)
            return _table_of(candidates, least, most)[
                minimum(places, most - least + 1).astype(np.int64)
            ]
    candidates = sort(candidates, stable=False)
    if dtype.kind == "f" and x.dtype.kind in "iu" and candidates.dtype.kind in "iu":
        # int64 with uint64: only what both can hold can match, and float64 would round it.
        candidates, dtype = candidates[candidates >= 0], np.dtype(np.uint64)
        if candidates.size == 0:
            return _occurs(x, candidates)
    places = _core.searchsorted(cast(candidates, dtype), cast(x, dtype), False)
    return candidates[minimum(places, candidates.size - 1)] == x
