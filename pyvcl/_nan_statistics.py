"""Reductions that skip NaN. Each replaces it by a neutral value inside the fused pass."""

from typing import Any

import numpy as np

from . import _core
from ._common import Axes, DTypeLike, Operand, isnan, select, sqrt, store
from ._core import Array, operand
from ._statistics import masked_mean, running, var


def _replaced(a: Operand, value: float) -> Array:
    x = operand(a)
    return select(isnan(x), value, x) if x.dtype.kind in "fc" else x


def _present(x: Array, where: Operand) -> Array:
    return ~isnan(x) if where is True else ~isnan(x) & where


def nansum(a: Operand, *args: Any, **kwargs: Any) -> Array:
    """`sum`, with NaN counted as zero."""
    return _replaced(a, 0).sum(*args, **kwargs)


def nanprod(a: Operand, *args: Any, **kwargs: Any) -> Array:
    """`prod`, with NaN counted as one."""
    return _replaced(a, 1).prod(*args, **kwargs)


def nancumsum(
    a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    """`cumsum`, with NaN counted as zero."""
    return running("sum", _replaced(a, 0), axis, dtype, out)


def nancumprod(
    a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Array:
    """`cumprod`, with NaN counted as one."""
    return running("prod", _replaced(a, 1), axis, dtype, out)


def _extreme(name: str, a: Operand, axis: Axes, keepdims: bool, options: dict[str, Any]) -> Array:
    x = operand(a)
    neutral = np.inf if name == "min" else -np.inf
    result = _core.reduce(name, _replaced(x, neutral), axis, keepdims=keepdims, **options)
    if x.dtype.kind not in "fc" or "initial" in options:
        return result
    return select(isnan(x).all(axis, keepdims=keepdims), np.nan, result)


def nanmin(
    a: Operand, axis: Axes = None, out: Any = None, keepdims: bool = False, **options: Any
) -> Array:
    """`min` of what is not NaN; NaN where there is nothing else."""
    return store(_extreme("min", a, axis, keepdims, options), out, "unsafe")


def nanmax(
    a: Operand, axis: Axes = None, out: Any = None, keepdims: bool = False, **options: Any
) -> Array:
    """`max` of what is not NaN; NaN where there is nothing else."""
    return store(_extreme("max", a, axis, keepdims, options), out, "unsafe")


def _searchable(a: Operand, axis: int | None, neutral: float) -> Array:
    x = operand(a)
    if x.dtype.kind in "fc" and x.size and isnan(x).all(axis).any():
        raise ValueError("All-NaN slice encountered")
    return _replaced(x, neutral)


def nanargmin(
    a: Operand, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Array:
    """`argmin` of what is not NaN."""
    return _searchable(a, axis, np.inf).argmin(axis, out, keepdims=keepdims)


def nanargmax(
    a: Operand, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Array:
    """`argmax` of what is not NaN."""
    return _searchable(a, axis, -np.inf).argmax(axis, out, keepdims=keepdims)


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
    x = operand(a)
    mask = _present(x, where)
    return store(masked_mean(select(mask, x, False), mask, axis, dtype, keepdims), out, "unsafe")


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
    x = operand(a)
    mask = _present(x, where) if x.dtype.kind in "fc" else where
    result = var(x, axis, dtype, None, ddof, keepdims, where=mask, mean=mean, correction=correction)
    if x.dtype.kind in "fc":
        result = select(mask.sum(axis, keepdims=keepdims) > (correction or ddof), result, np.nan)
    return store(result, out, "unsafe")


def nanstd(
    a: Operand,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    **options: Any,
) -> Array:
    """`std` of what is not NaN; see `nanvar`."""
    return store(sqrt(nanvar(a, axis, dtype, None, ddof, keepdims, **options)), out, "unsafe")
