"""Medians and quantiles.

The engine finds the one or two elements that each result lies between: the host by selection, and a
device with its sort. The few that it finds are then combined by NumPy's own arithmetic.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain
from .._numpy.registry import implements
from .common import Axes, NumpyArray, Operand, as_scalar, axis_tuple, is_contiguous, isnan, select
from .room import declines_without_room
from .searching import take_along_axis

_ROUNDINGS: dict[str, Any] = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
_EXACT_INTEGERS = 2**53
# Many ranks have a whole row collected as float64, which for narrow elements dwarfs NumPy's copy.
_FEW_RANKS, _LONG_ROW = 8, 1 << 23


class _Rows:
    """An array as a matrix, with a row for each result."""

    @declines_without_room
    def __init__(self, a: Operand, axis: Axes, keepdims: Any, skips_nan: bool) -> None:
        x = plain(a)
        if x.dtype.kind not in "iuf" or x.size == 0 or x.ndim == 0 or type(keepdims) is not bool:
            raise Unsupported
        if not (axis is None or type(axis) in (int, tuple)):
            raise Unsupported
        try:
            axes = axis_tuple(axis, x.ndim)
        except (TypeError, ValueError):
            raise Unsupported from None
        kept = [each for each in range(x.ndim) if each not in axes]
        # The order of such a result in memory follows from the steps that NumPy happens to take.
        if not axes or (len(kept) > 1 and not is_contiguous(x, "C")):
            raise Unsupported
        self.is_whole = not kept
        self.shape = tuple(x.shape[each] for each in kept)
        if keepdims:
            self.shape = tuple(x.shape[each] if each in kept else 1 for each in range(x.ndim))
        order = sorted(axes, key=lambda each: -abs(x.strides[each]))
        self.matrix = x.transpose(kept + order).reshape(math.prod(self.shape), -1)
        self.spreads_nan = not skips_nan and x.dtype.kind == "f"
        # How many elements of each row count: a column, or one for all.
        self.counts = np.array([[self.matrix.shape[1]]])
        if skips_nan and x.dtype.kind == "f":
            self.counts = self.counts - np.array(isnan(self.matrix).sum(1, keepdims=True))
            if not self.counts.all():  # NumPy warns.
                raise Unsupported

    @declines_without_room
    def at(self, ranks: NumpyArray) -> NumpyArray:
        """The elements of those ranks, which have a row for each of `counts`."""
        x, ranks = self.matrix, ranks.astype(np.int64)
        if not x._is_for_host:
            ordered = _core.sort(x, False, False)
            picked = take_along_axis(ordered, _core.asarray(ranks, copy=True), 1)
            last = ordered[:, -1:]
            return np.array(select(isnan(last), last, picked) if self.spreads_nan else picked)
        if x.itemsize < 4 and ranks.shape[1] > _FEW_RANKS and x.shape[1] > _LONG_ROW:
            raise Unsupported
        if (ranks[:, :-1] <= ranks[:, 1:]).all():
            found = np.array(_core.select_ranks(x, ranks, self.spreads_nan))
        else:
            order = np.argsort(ranks, 1)
            ascending = _core.select_ranks(x, np.take_along_axis(ranks, order, 1), self.spreads_nan)
            found = np.take_along_axis(np.array(ascending), np.argsort(order, 1), 1)
        if x.dtype.kind != "f" and np.abs(found).max() >= _EXACT_INTEGERS:
            raise Unsupported
        return found.astype(x.dtype, copy=False)

    @declines_without_room
    def has_both_zeros(self) -> bool:
        is_zero, is_negative = self.matrix == 0, _core.elementwise["signbit"](self.matrix)
        return bool((is_zero & is_negative).any() and (is_zero & ~is_negative).any())

    def result(self, values: NumpyArray) -> Array:
        return as_scalar(_core.asarray(values, device=self.matrix._device_id, copy=True))


def _without_faults(function: Callable[..., NumpyArray], *args: Any) -> NumpyArray:
    """What would warn is left to NumPy."""
    try:
        with np.errstate(all="raise", under="ignore"):
            return function(*args)
    except FloatingPointError:
        raise Unsupported from None


def _middle(pairs: NumpyArray) -> Any:
    low, high = pairs.astype(pairs.dtype if pairs.dtype.kind == "f" else np.float64, copy=False).T
    # An odd count has one element twice, and halving its double is exact unless that overflows.
    return (low + high) / 2 + _sum_of_negative_zero()


@cache
def _sum_of_negative_zero() -> float:
    """Adding this to a zero gives it the sign that NumPy's mean would."""
    return float(np.mean([-0.0]))


def _median(rows: _Rows) -> Array:
    pairs = rows.at((rows.counts - np.array([1, 0])) // 2)
    return rows.result(_without_faults(_middle, pairs).reshape(rows.shape))


def _check_writes(out: Any, overwrite_input: Any) -> None:
    """NumPy leaves an input that it may overwrite in an order of its own."""
    if out is not None or overwrite_input:
        raise Unsupported


@implements("median")
def median(
    a: Operand,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element, or the mean of the middle two."""
    _check_writes(out, overwrite_input)
    return _median(_Rows(a, axis, keepdims, False))


@implements("nanmedian")
def nanmedian(
    a: Operand,
    axis: Axes = None,
    out: None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The median of the elements that are not NaN."""
    _check_writes(out, overwrite_input)
    return _median(_Rows(a, axis, keepdims, True))


@cache
def _keeps_fractions_wide() -> bool:
    """Older releases round a Python fraction, and so the rank, to the dtype of float32 data."""
    steps = np.arange(1002, dtype=np.float32) // 1001
    fraction = 1000.3 / 1001
    results = np.quantile(steps, fraction), np.percentile(steps, 100 * fraction)
    return all(type(each) is np.float32 and abs(each - 0.3) < 1e-6 for each in results)


def _fractions(q: Any, whole: int) -> NumpyArray:
    if type(q) not in (int, float, np.float64, np.int64, list, tuple, range, np.ndarray, Array):
        raise Unsupported
    given = np.array(plain(q))
    # With integer fractions NumPy does not interpolate, in some releases.
    if given.dtype != np.float64 and (whole == 1 or given.dtype.kind not in "iu"):
        raise Unsupported
    if given.ndim > 1 or given.size == 0 or not (given.min() >= 0 and given.max() <= whole):
        raise Unsupported
    return np.asarray(given / whole)


def _interpolate(low: NumpyArray, high: NumpyArray, part: NumpyArray, is_weak: bool) -> Any:
    """From the nearer end, so that both ends are exact."""
    step, rest = high - low, 1 - part
    if low.dtype.kind == "i" and (step < 0).any():
        raise Unsupported
    is_late = part >= 0.5
    if is_weak:
        part, rest = part.astype(low.dtype), rest.astype(low.dtype)
    return np.where(is_late, high - step * rest, low + step * part)


def _quantiles(rows: _Rows, q: Any, whole: int, method: Any, skips_nan: bool) -> Array:
    fractions, last = _fractions(q, whole), rows.counts - 1
    # Older releases take an np.float64 for the Python float that it also is.
    is_lone = type(q) in (int, float) or (type(q) is np.float64 and not _keeps_fractions_wide())
    is_weak = is_lone and rows.matrix.dtype == np.float32
    if type(method) is not str or (is_weak and not _keeps_fractions_wide()):
        raise Unsupported
    places = last * fractions.reshape(1, -1)
    if method in _ROUNDINGS:
        values = rows.at(_ROUNDINGS[method](places))
    elif method in ("linear", "midpoint"):
        below = np.floor(places)
        # Before 2.6 NumPy measures from an integer, -1 for the last, which shows in a zero's sign.
        origin = below if NUMPY_RELEASE >= 6 else np.where(below < last, below, -1).astype(np.int64)
        part = places - origin if method == "linear" else (places > below) / 2
        pairs = rows.at(
            np.minimum(below[..., None] + (0, 1), last[..., None]).reshape(len(last), -1)
        )
        values = _without_faults(_interpolate, pairs[:, ::2], pairs[:, 1::2], part, is_weak)
        # A lone NaN is given as it is, where an array takes the type of the arithmetic.
        if rows.is_whole and fractions.ndim == 0 and np.isnan(values).any():
            values = values.astype(rows.matrix.dtype)
    else:
        raise Unsupported
    # Which of them has a rank depends on how NumPy partitions.
    if rows.matrix.dtype.kind == "f" and not values.all() and rows.has_both_zeros():
        raise Unsupported
    values = values.T.reshape(fractions.shape + rows.shape)
    if skips_nan and fractions.ndim and not rows.is_whole:
        # NumPy goes row by row, so each one's results are neighbours.
        by_row = rows.result(np.ascontiguousarray(np.moveaxis(values, 0, -1)))
        return by_row.transpose(-1, *range(len(rows.shape)))
    return rows.result(np.asarray(values, order="C"))


def _quantile_function(name: str, whole: int, doc: str) -> Callable[..., Array]:
    def function(
        a: Operand,
        q: Any,
        axis: Axes = None,
        out: None = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Array:
        _check_writes(out, overwrite_input)
        skips_nan = name.startswith("nan")
        return _quantiles(_Rows(a, axis, keepdims, skips_nan), q, whole, method, skips_nan)

    function.__doc__ = doc
    return implements(name)(function)


quantile = _quantile_function("quantile", 1, "The values below which the fractions `q` lie.")
percentile = _quantile_function("percentile", 100, "The values below which `q` percent lie.")
nanquantile = _quantile_function("nanquantile", 1, "`quantile` of the elements that are not NaN.")
nanpercentile = _quantile_function("nanpercentile", 100, "`percentile`, leaving out NaN.")
