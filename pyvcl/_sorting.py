"""Sorting, and the set functions that build on it.

A device sorts with our own kernels. On the host NumPy's SIMD sort is the implementation, so a
profile names the worker "numpy" but PYVCL_FALLBACK does not apply.
"""

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._common import (
    PYTHON_SCALARS,
    NumpyArray,
    Operand,
    axis_index,
    cast,
    flat,
    isnan,
    minimum,
    promoted_dtype,
)
from ._core import Array, operand
from ._fallback import run_on_host
from ._statistics import cumsum, diff
from ._views import swapaxes

# Up to this many candidates, comparing with each in one fused pass beats a search.
_FEW_CANDIDATES = 16


def _sort_stably(array: NumpyArray) -> NumpyArray:
    """Among real numbers only the two zeros are equal and yet distinct, so the fast unstable sort
    needs just their order put back."""
    if array.dtype.kind != "f":
        return np.sort(array, stable=array.dtype.kind == "c")
    result = np.sort(array)
    zeros = array[array == 0]
    if zeros.size:
        result[result == 0] = zeros
    return result


def _sort_quickly(array: NumpyArray) -> NumpyArray:
    result = array.copy()
    result.sort()
    return result


def _ascending(x: Array, positions: bool, stable: bool) -> Array:
    """Sorts along the last axis."""
    result = _core.sort(x, positions)
    if result is not None:
        return result
    if positions:
        result = run_on_host("sort", np.ndarray.argsort, x, -1, "stable" if stable else None)
    else:
        result = run_on_host("sort", _sort_stably if stable else _sort_quickly, x)
    return result  # type: ignore[no-any-return]


def _sorted(
    a: Operand, axis: int | None, kind: Any, positions: bool, stable: Any, descending: Any
) -> Array:
    if kind not in (None, "quicksort", "heapsort", "mergesort", "stable"):
        raise ValueError(
            f"sort kind must be quicksort, heapsort, mergesort or stable, not {kind!r}"
        )
    stable = bool(stable) or kind in ("mergesort", "stable")
    x = operand(a)
    if axis is None or (positions and x.ndim == 0):
        x, axis = flat(x), axis or 0
    if (axis != -1 or x.ndim == 0) and axis_index(axis, x.ndim) != x.ndim - 1:
        lines = _sorted(swapaxes(x, axis, -1), -1, None, positions, stable, descending)
        return swapaxes(lines, axis, -1).copy()
    if not descending:
        return _ascending(x, positions, stable)
    # Reversing both before and after keeps equal elements in their order.
    result = _ascending(x[..., ::-1], positions, stable)[..., ::-1]
    return x.shape[-1] - 1 - result if positions else result.copy()


def sort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> Array:
    """A sorted copy, with NaN counted as the greatest value."""
    return _sorted(a, axis, kind, False, stable, descending)


def argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = True,
    descending: bool = False,
) -> Array:
    """The positions that would sort `a`."""
    return _sorted(a, axis, kind, True, stable, descending)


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
    """numpy.unique of the flattened array."""
    if axis is not None:
        return NotImplemented
    x = operand(ar)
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


def unique_all(x: Operand, /) -> UniqueAllResult:
    """The distinct values in order, where each first occurs, the inverse mapping and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Operand, /) -> UniqueCountsResult:
    """The distinct values in order, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    """The distinct values in order, and the indices into them that rebuild `x`."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Operand, /) -> Array:
    """The distinct values in order. Every NaN is distinct."""
    return unique(x, equal_nan=False)  # type: ignore[no-any-return]


def isin(
    element: Operand, test_elements: Operand, assume_unique: bool = False, invert: bool = False
) -> Array:
    """Whether each of `element` occurs in `test_elements`."""
    x = operand(element)
    if type(test_elements) in PYTHON_SCALARS and x.dtype.kind in "iu":
        return x != test_elements if invert else x == test_elements  # type: ignore[no-any-return]
    candidates = flat(operand(test_elements))
    if candidates.size <= _FEW_CANDIDATES:
        found = (x[..., None] == candidates).any(-1)
    else:
        dtype = promoted_dtype(x, candidates)
        candidates = sort(candidates, stable=False)
        if dtype.kind == "f" and x.dtype.kind in "iu" and candidates.dtype.kind in "iu":
            # int64 with uint64: only what both can hold can match, and float64 would round it.
            candidates, dtype = candidates[candidates >= 0], np.dtype(np.uint64)
            if candidates.size == 0:
                return isin(x, candidates, invert=invert)
        places = _core.searchsorted(cast(candidates, dtype), cast(x, dtype), False)
        found = candidates[minimum(places, candidates.size - 1)] == x
    return ~found if invert else found
