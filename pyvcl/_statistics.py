"""Reductions, running reductions and differences."""

import builtins
from collections.abc import Callable
from functools import partial
from math import prod as product
from typing import Any, Literal

import numpy as np

from . import _core
from ._common import (
    Axes,
    DTypeLike,
    Operand,
    along,
    as_scalar,
    axis_index,
    axis_tuple,
    cast,
    flat,
    maximum,
    minimum,
    select,
    sqrt,
    squared_magnitude,
    store,
)
from ._core import Array, operand


def _reduction(name: str, what: str) -> Callable[..., Array]:
    # A partial is a C callable, so small arrays pay for no Python frame.
    function: Any = partial(_core.reduce, name)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{what} Takes the arguments of numpy.{name}."
    return function  # type: ignore[no-any-return]


sum = _reduction("sum", "The sum over some axes.")
prod = _reduction("prod", "The product over some axes.")
mean = _reduction("mean", "The mean over some axes.")
min = _reduction("min", "The least element over some axes.")
max = _reduction("max", "The greatest element over some axes.")
argmin = _reduction("argmin", "The position of the first least element.")
argmax = _reduction("argmax", "The position of the first greatest element.")
any = _reduction("any", "Whether any element is true.")
all = _reduction("all", "Whether every element is true.")

_IDENTITIES = {"sum": 0, "mean": 0, "prod": 1, "any": 0, "all": 1}
_COMBINE = {
    "sum": _core.elementwise["add"],
    "prod": _core.elementwise["multiply"],
    "min": minimum,
    "max": maximum,
}


def _mask_for(x: Array, where: Operand) -> Array:
    mask = operand(where)
    if mask.dtype.kind != "b":
        raise TypeError(f"`where` must be boolean, not {mask.dtype}")
    return _core.broadcast_to(mask, x.shape)


def reduce_with_options(
    name: str, a: Operand, *, where: Operand = True, initial: Any = None, out: Any = None, **kw: Any
) -> Array:
    """A reduction with NumPy's `where` or `initial`; the core handles the other arguments."""
    x = operand(a)
    if initial is not None and name not in _COMBINE:
        raise TypeError(f"{name}() got an unexpected keyword argument 'initial'")
    if where is not True:
        mask = _mask_for(x, where)
        neutral = _IDENTITIES.get(name, initial)
        if neutral is None:
            raise ValueError(f"{name} has no identity, so `where` needs `initial`")
        x = select(mask, x, _core.full((), neutral, x.dtype, None))
        if name == "mean":
            return store(masked_mean(x, mask, **kw), out, "unsafe")
    if initial is None:
        return store(_core.reduce(name, x, **kw), out, "unsafe")
    if x.size == 0 and name in ("min", "max"):
        result = cast(x.sum(**kw), x.dtype)
        return store(as_scalar(_core.full(result.shape, initial, x.dtype, x._device_id)), out)
    result = _core.reduce(name, x, **kw)
    start = _core.full((), initial, result.dtype, None)
    return store(_COMBINE[name](start, result), out, "unsafe")


def masked_mean(
    zeroed: Array, mask: Array, axis: Axes = None, dtype: Any = None, keepdims: bool = False
) -> Array:
    """The mean of the elements under `mask`, the others being zero."""
    if dtype is None and zeroed.dtype.kind not in "fc":
        dtype = np.float64
    total = zeroed.sum(axis, dtype, keepdims=keepdims)
    return cast(total / mask.sum(axis, keepdims=keepdims), total.dtype)


def var(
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
    """The variance over some axes. `correction` is the standard's name for `ddof`."""
    x = operand(a)
    if correction is not None:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    freedom: Any
    if where is True:
        centre = x.mean(axis, dtype, keepdims=True) if mean is None else mean
        squares = squared_magnitude(x - centre)
        count = x.size if axis is None else product([x.shape[i] for i in axis_tuple(axis, x.ndim)])
        freedom = builtins.max(count - ddof, 0)
    else:
        mask = _mask_for(x, where)
        if mean is None:
            mean = masked_mean(select(mask, x, False), mask, axis, dtype, keepdims=True)
        squares = select(mask, squared_magnitude(x - mean), 0)
        freedom = maximum(mask.sum(axis, keepdims=keepdims) - ddof, 0)
    total = squares.sum(axis, dtype, keepdims=keepdims)
    return store(cast(total / freedom, total.dtype), out, "unsafe")


def std(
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
    """The standard deviation over some axes; see `var`."""
    spread = var(
        a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction
    )
    return store(cast(sqrt(spread), spread.dtype), out, "unsafe")


_ACCUMULATORS = {"b": np.dtype(np.int64), "i": np.dtype(np.int64), "u": np.dtype(np.uint64)}


def running(
    name: Literal["sum", "prod", "min", "max"], a: Operand, axis: int | None, dtype: Any, out: Any
) -> Array:
    """A running reduction along an axis, or of the flattened array."""
    x = operand(a)
    if axis is None or x.ndim == 0:
        x, axis = flat(x), axis or 0
    if dtype is None:
        dtype = x.dtype if out is None else out.dtype
        if out is None and name in _IDENTITIES:
            dtype = _ACCUMULATORS.get(dtype.kind, dtype)
    result = _core.scan(name, x, axis, dtype)
    return result if out is None else store(result, out, "unsafe")


def cumsum(a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """The running sum along an axis, or of the flattened array."""
    return running("sum", a, axis, dtype, out)


def cumprod(a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """The running product along an axis, or of the flattened array."""
    return running("prod", a, axis, dtype, out)


def _cumulative(
    name: Literal["sum", "prod"], a: Operand, axis: int | None, dtype: Any, include_initial: bool
) -> Array:
    x = operand(a)
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension `axis` is required.")
    result = running(name, x, axis, dtype, None)
    if not include_initial:
        return result
    axis = axis_index(axis or 0, result.ndim)
    shape = (*result.shape[:axis], 1, *result.shape[axis + 1 :])
    return _core.concat([_core.full(shape, _IDENTITIES[name], result.dtype, None), result], axis)


def cumulative_sum(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    *,
    include_initial: bool = False,
) -> Array:
    """The running sum along an axis, starting from zero if `include_initial`."""
    return store(_cumulative("sum", x, axis, dtype, include_initial), out, "unsafe")


def cumulative_prod(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    *,
    include_initial: bool = False,
) -> Array:
    """The running product along an axis, starting from one if `include_initial`."""
    return store(_cumulative("prod", x, axis, dtype, include_initial), out, "unsafe")


_ALL_BUT_FIRST, _ALL_BUT_LAST = slice(1, None), slice(None, -1)


def diff(
    a: Operand, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None
) -> Array:
    """The `n`th differences between neighbours along an axis."""
    x = operand(a)
    if n == 0:
        return x
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if x.ndim == 0:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [operand(part) for part in (prepend, x, append) if part is not None]
        x = _core.concat([p if p.ndim else _core.broadcast_to(p, edge) for p in parts], axis)
    for _ in range(n):
        later, earlier = along(x, axis, _ALL_BUT_FIRST), along(x, axis, _ALL_BUT_LAST)
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x
