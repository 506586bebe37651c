"""Reductions that skip NaN. Each replaces it by a neutral value inside the fused pass."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from .common import (
    ABSENT,
    Axes,
    DTypeLike,
    Operand,
    cast,
    check_output,
    held_dtype,
    isnan,
    select,
    sqrt,
    squared_magnitude,
    store,
    weak,
)
from .statistics import (
    check_variance,
    degrees_lost,
    divided,
    mask_for,
    masked_mean,
    running,
    std,
    var,
    warn_unless,
)


def _replaced(a: Operand, value: float) -> Array:
    x = plain(a)
    return _core.ordered_like(select(isnan(x), value, x), x) if x.dtype.kind in "fc" else x


def _present(x: Array, where: Operand) -> tuple[Array, Array]:
    """Where `x` counts, and `x` with zero elsewhere."""
    mask = _core.ordered_like(x == x, x)
    if where is not True:
        mask = mask & mask_for(x, where)
    return mask, _core.ordered_like(select(mask, x, False), mask)


@implements("nansum")
def nansum(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = ABSENT,
    where: Operand = True,
) -> Array:
    """`sum`, with NaN counted as zero."""
    if initial is ABSENT:
        return _core.sum(_replaced(a, 0), axis, dtype, out, keepdims, where=where)
    return _core.sum(_replaced(a, 0), axis, dtype, out, keepdims, initial, where)


@implements("nanprod")
def nanprod(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = ABSENT,
    where: Operand = True,
) -> Array:
    """`prod`, with NaN counted as one."""
    if initial is ABSENT:
        return _core.prod(_replaced(a, 1), axis, dtype, out, keepdims, where=where)
    return _core.prod(_replaced(a, 1), axis, dtype, out, keepdims, initial, where)


@implements("nancumsum")
def nancumsum(
    a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    """`cumsum`, with NaN counted as zero."""
    return running("sum", _replaced(a, 0), axis, dtype, out)


@implements("nancumprod")
def nancumprod(
    a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    """`cumprod`, with NaN counted as one."""
    return running("prod", _replaced(a, 1), axis, dtype, out)


def _extreme(
    reduce: Any,
    neutral: float,
    x: Array,
    axis: Axes,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: Operand,
) -> Array:
    options = {"where": where} if initial is ABSENT else {"where": where, "initial": initial}
    if x.dtype.kind not in "fc":
        return reduce(x, axis, out, keepdims, **options)  # type: ignore[no-any-return]
    # No complex number is neutral. NumPy has other rules for a scalar, and skips an initial NaN.
    initial = options.get("initial")
    if x.dtype.kind == "c" or x._is_scalar or (initial is not None and initial != initial):
        raise Unsupported
    skipping = _core.elementwise["fmax" if neutral < 0 else "fmin"]
    result: Array = reduce(skipping(x, neutral), axis, None, keepdims, **options)
    if out is not None:
        check_output(result, out)
    if initial is None and (result == neutral).any():
        has_any = _core.any(x == x, axis, None, keepdims)
        result = select(has_any, result, np.nan)
        warn_unless(has_any, result, "All-NaN slice encountered")
    return store(result, out)


@implements("nanmin")
def nanmin(
    a: Operand,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = ABSENT,
    where: Operand = True,
) -> Array:
    """`min` of what is not NaN; NaN where there is nothing else."""
    return _extreme(_core.min, np.inf, plain(a), axis, out, keepdims, initial, where)


@implements("nanmax")
def nanmax(
    a: Operand,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = ABSENT,
    where: Operand = True,
) -> Array:
    """`max` of what is not NaN; NaN where there is nothing else."""
    return _extreme(_core.max, -np.inf, plain(a), axis, out, keepdims, initial, where)


def _searchable(a: Operand, axis: int | None, neutral: float) -> Array:
    x = plain(a)
    if x.dtype.kind in "fc" and x.size and _core.all(isnan(x), axis).any():
        raise ValueError("All-NaN slice encountered")
    return _replaced(x, neutral)


@implements("nanargmin")
def nanargmin(
    a: Operand, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Array:
    """`argmin` of what is not NaN."""
    return _core.argmin(_searchable(a, axis, np.inf), axis, out, keepdims=keepdims)


@implements("nanargmax")
def nanargmax(
    a: Operand, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Array:
    """`argmax` of what is not NaN."""
    return _core.argmax(_searchable(a, axis, -np.inf), axis, out, keepdims=keepdims)


@implements("nanmean")
def nanmean(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Array:
    """`mean` of what is not NaN."""
    x = plain(a)
    if x.dtype.kind not in "fc":
        return _core.mean(x, axis, dtype, out, keepdims, where=where)
    if dtype is not None and held_dtype(dtype).kind not in "fc":
        raise Unsupported
    mask, zeroed = _present(x, where)
    result, count = masked_mean(zeroed, mask, axis, dtype, keepdims)
    check_output(result, out)
    warn_unless(count, result, "Mean of empty slice")
    return store(result, out)


def _variance(
    x: Array, axis: Axes, dtype: Any, out: Any, ddof: float, keepdims: bool, where: Any, mean: Any
) -> Array:
    check_variance(x, dtype, mean)
    mask, zeroed = _present(x, where)
    if mean is None:
        mean, _ = masked_mean(zeroed, mask, axis, dtype, True)
    # NumPy subtracts in place, so the deviations have the shape and the dtype of `x`.
    deviations = cast(x - weak(mean), x.dtype)
    if deviations.shape != x.shape:
        raise Unsupported
    squares = _core.ordered_like(select(mask, squared_magnitude(deviations), False), mask)
    total = _core.sum(squares, axis, dtype, None, keepdims)
    check_output(total, out)
    freedom = cast(_core.sum(mask, axis, keepdims=keepdims), total.real.dtype) - ddof
    result = select(freedom > 0, divided(total, freedom), np.nan)
    warn_unless(freedom > 0, result, "Degrees of freedom <= 0 for slice.")
    return result


@implements("nanvar")
def nanvar(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand = None,
    correction: float | None = None,
) -> Array:
    """`var` of what is not NaN; NaN where no degree of freedom is left."""
    x, ddof = plain(a), degrees_lost(ddof, correction)
    if x.dtype.kind not in "fc":
        return var(x, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    return store(_variance(x, axis, dtype, out, ddof, keepdims, where, mean), out)


@implements("nanstd")
def nanstd(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand = None,
    correction: float | None = None,
) -> Array:
    """`std` of what is not NaN; see `nanvar`."""
    x, ddof = plain(a), degrees_lost(ddof, correction)
    if x.dtype.kind not in "fc":
        return std(x, axis, dtype, out, ddof, keepdims, where=where, mean=mean)
    return store(sqrt(_variance(x, axis, dtype, out, ddof, keepdims, where, mean)), out)
