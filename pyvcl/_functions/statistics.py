"""Reductions, running reductions and differences."""

from math import prod as product
from typing import Any, Literal

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain, warn
from .._numpy.registry import implements
from .common import (
    PYTHON_SCALARS,
    Axes,
    DType,
    DTypeLike,
    Operand,
    along,
    as_scalar,
    axis_index,
    axis_tuple,
    cast,
    check_cast,
    check_output,
    flat,
    held_dtype,
    inexact,
    mask_of,
    maximum,
    minimum,
    promoted_dtype,
    select,
    sqrt,
    squared_magnitude,
    store,
    weak,
)

# These are in C, so that small arrays pay for no Python frame.
implements("sum")(_core.sum)
implements("prod")(_core.prod)
implements("mean")(_core.mean)
implements("min", "amin")(_core.min)
implements("max", "amax")(_core.max)
implements("argmin")(_core.argmin)
implements("argmax")(_core.argmax)
implements("any")(_core.any)
implements("all")(_core.all)

_IDENTITIES = {"sum": 0, "mean": 0, "prod": 1, "any": 0, "all": 1}
_COMBINE = {
    "sum": _core.elementwise["add"],
    "prod": _core.elementwise["multiply"],
    "min": minimum,
    "max": maximum,
}


def mask_for(x: Array, where: Operand) -> Array:
    return _core.broadcast_to(mask_of(where), x.shape)


def reduce_with_options(
    name: str, a: Operand, *, where: Operand = True, out: Any = None, **options: Any
) -> Array:
    """A reduction with NumPy's `where` or `initial`; the core handles the other arguments."""
    x, reduce = plain(a), getattr(_core, name)
    # An `initial` of None takes the identity away.
    if options.get("initial", 0) is None and (x.size == 0 or where is not True):
        raise Unsupported
    initial = options.pop("initial", None)
    if where is not True:
        mask = mask_for(x, where)
        neutral = _IDENTITIES.get(name, initial)
        if neutral is None:
            raise ValueError(f"{name} has no identity, so `where` needs `initial`")
        x = _core.ordered_as_ufunc(select(mask, x, _element(neutral, x.dtype)), x, mask)
        if name == "mean":
            return _checked_mean(x, mask, out, **options)
    if initial is None:
        return store(reduce(x, **options), out)
    if x.size == 0 and name in ("min", "max"):
        shape = _core.any(x, **options).shape
        return store(
            as_scalar(_core.full(shape, _element(initial, x.dtype), x.dtype, x._device_id)), out
        )
    result = reduce(x, **options)
    start = _element(initial, result.dtype)
    # Our sums start from +0, and would lose the sign of a -0.
    if name == "sum" and start.dtype.kind in "fc" and np.signbit(start.real) and start.real == 0:
        raise Unsupported
    return store(_COMBINE[name](start, result), out)


def _element(value: Operand, dtype: DType) -> Array:
    """`value` as a scalar of `dtype`, converted or refused as by an assignment."""
    x = plain(value)
    if x.ndim or (x.dtype.kind == "c" and dtype.kind != "c"):
        raise Unsupported
    if dtype.kind in "iu":
        if type(value) in PYTHON_SCALARS:
            return plain(dtype.type(value))
        check_cast(x.dtype, dtype, "safe")
    return as_scalar(cast(x, dtype))


def divided(total: Array, count: Array) -> Array:
    """`total / count` in the dtype of `total`. A device may have no float64 to do it in."""
    if total.dtype.char in "fF":
        count = cast(count, np.float32)
    result = cast(total / count, total.dtype)
    return _core.ordered_like(result, total) if total.ndim > 1 else result


def masked_mean(
    zeroed: Array, mask: Array, axis: Axes, dtype: Any, keepdims: bool
) -> tuple[Array, Array]:
    """The mean of the elements under `mask`, the others being zero; and their number."""
    if zeroed.ndim == 0 and axis is not None:
        raise Unsupported
    if dtype is None and zeroed.dtype.kind not in "fc":
        dtype = np.float64
    total = _core.sum(zeroed, axis, dtype, keepdims=keepdims)
    count = _core.sum(mask, axis, keepdims=keepdims)
    return divided(total, count), count


def warn_unless(condition: Array, result: Array, message: str) -> None:
    """Warns unless all of `condition` is true, or not zero. The warning belongs to the call, so the
    result is computed now, in the same pass."""
    holds = _core.all(condition) if condition.ndim else condition
    _core.compute(result, holds)
    if not holds:
        warn(message, RuntimeWarning)


def _checked_mean(
    zeroed: Array,
    mask: Array,
    out: Any,
    axis: Axes = None,
    dtype: Any = None,
    keepdims: bool = False,
) -> Array:
    result, count = masked_mean(zeroed, mask, axis, dtype, keepdims)
    check_output(result, out)
    warn_unless(count, result, "Mean of empty slice" + "." * (NUMPY_RELEASE < 4))
    return store(result, out)


def degrees_lost(ddof: Any, correction: Any) -> float:
    if correction is not None:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    if type(ddof) in (int, float):
        return ddof  # type: ignore[no-any-return]
    x = plain(ddof)
    if x.ndim or x.dtype.kind == "c":
        raise Unsupported
    return float(x)


def check_variance(x: Array, dtype: DTypeLike, mean: Operand) -> None:
    """NumPy does the work in any dtype that it is given, with effects that only it can repeat."""
    kind = "c" if x.dtype.kind == "c" else "f"
    if dtype is not None and held_dtype(dtype).kind != kind:
        raise Unsupported
    if mean is not None and kind == "f" and plain(mean).dtype.kind == "c":
        raise Unsupported


def _variance(
    x: Array, axis: Axes, dtype: Any, out: Any, ddof: float, keepdims: bool, where: Any, mean: Any
) -> Array:
    check_variance(x, dtype, mean)
    if dtype is None and x.dtype.kind not in "fc":
        dtype = np.float64
    if where is not True:
        return _masked_variance(x, axis, dtype, out, ddof, keepdims, mask_for(x, where), mean)
    count = x.size if axis is None else product([x.shape[i] for i in axis_tuple(axis, x.ndim)])
    if mean is None:
        mean = (
            _core.mean(x, axis, dtype, None, True)
            if count
            else _core.sum(x, axis, dtype, None, True)
        )
    total = _core.sum(squared_magnitude(x - weak(mean)), axis, dtype, None, keepdims)
    if ddof >= count:
        check_output(total, out)
        warn("Degrees of freedom <= 0 for slice", RuntimeWarning)
    return total / max(count - ddof, 0)


def _masked_variance(
    x: Array, axis: Axes, dtype: Any, out: Any, ddof: float, keepdims: bool, mask: Array, mean: Any
) -> Array:
    if mean is None:
        zeroed = _core.ordered_as_ufunc(select(mask, x, False), x, mask)
        mean, _ = masked_mean(zeroed, mask, axis, dtype, True)
    total = _core.sum(
        select(mask, squared_magnitude(x - weak(mean)), False), axis, dtype, None, keepdims
    )
    check_output(total, out)
    freedom = cast(_core.sum(mask, axis, keepdims=keepdims), total.real.dtype) - ddof
    result = divided(total, maximum(freedom, 0))
    warn_unless(freedom > 0, result, "Degrees of freedom <= 0 for slice")
    return result


@implements("var")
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
    ddof = degrees_lost(ddof, correction)
    return store(_variance(plain(a), axis, dtype, out, ddof, keepdims, where, mean), out)


@implements("std")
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
    ddof = degrees_lost(ddof, correction)
    return store(sqrt(_variance(plain(a), axis, dtype, out, ddof, keepdims, where, mean)), out)


@implements("ptp")
def ptp(a: Operand, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element less the least, over some axes."""
    x = plain(a)
    return store(_core.max(x, axis, None, keepdims) - _core.min(x, axis, None, keepdims), out)


@implements("average")
def average(
    a: Operand,
    axis: Axes = None,
    weights: Operand = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array:
    """The weighted mean over some axes."""
    x = plain(a)
    if returned or x.size == 0:
        raise Unsupported
    axes = None if axis is None else axis_tuple(axis, x.ndim)
    if weights is None:
        return _core.mean(x, axes, keepdims=keepdims)
    scale = plain(weights)
    if scale.shape != x.shape:
        if axes is None or len(axes) != 1 or scale.shape != (x.shape[axes[0]],):
            raise Unsupported
        scale = scale.reshape([-1 if i in axes else 1 for i in range(x.ndim)])
    dtype = promoted_dtype(x, scale, *([] if x.dtype.kind in "fc" else [np.float64]))
    total = _core.sum(scale, axes, dtype, keepdims=keepdims)
    if (total == 0).any():
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    terms = _core.elementwise["multiply"](x, scale, dtype=dtype)
    return _core.sum(terms, axes, keepdims=keepdims) / total


_ACCUMULATORS = {"b": np.dtype(np.int64), "i": np.dtype(np.int64), "u": np.dtype(np.uint64)}


def running(
    name: Literal["sum", "prod", "min", "max"], a: Operand, axis: int | None, dtype: Any, out: Any
) -> Array:
    """A running reduction along an axis, or of the flattened array."""
    x = plain(a)
    if axis is None or x.ndim == 0:
        x, axis = flat(x), 0 if axis is None else axis
    if dtype is not None:
        if x.dtype.kind == "c" and held_dtype(dtype).kind != "c":
            raise Unsupported
    elif type(out) is Array and out.dtype.kind in "fc":  # The work is as wide as such an output.
        dtype = promoted_dtype(x, out)
    else:
        dtype = _ACCUMULATORS.get(x.dtype.kind, x.dtype) if name in _IDENTITIES else x.dtype
    result = _core.scan(name, x, axis, dtype)
    return result if out is None else store(result, out)


@implements("cumsum")
def cumsum(a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """The running sum along an axis, or of the flattened array."""
    return running("sum", a, axis, dtype, out)


@implements("cumprod")
def cumprod(a: Operand, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """The running product along an axis, or of the flattened array."""
    return running("prod", a, axis, dtype, out)


def _cumulative(
    name: Literal["sum", "prod"], a: Operand, axis: int | None, dtype: Any, include_initial: bool
) -> Array:
    x = plain(a)
    if axis is None and x.ndim > 1:
        raise ValueError("For arrays which have more than one dimension `axis` is required.")
    result = running(name, x, axis, dtype, None)
    if not include_initial:
        return result
    axis = axis_index(axis or 0, result.ndim)
    shape = (*result.shape[:axis], 1, *result.shape[axis + 1 :])
    first = _core.ordered_like(_core.full(shape, _IDENTITIES[name], result.dtype, None), result)
    return _core.concat([first, result], axis)


@implements("cumulative_sum")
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
    return store(_cumulative("sum", x, axis, dtype, include_initial), out)


@implements("cumulative_prod")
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
    return store(_cumulative("prod", x, axis, dtype, include_initial), out)


_ALL_BUT_FIRST, _ALL_BUT_LAST = slice(1, None), slice(None, -1)


@implements("diff")
def diff(
    a: Operand, n: int = 1, axis: int = -1, prepend: Operand = None, append: Operand = None
) -> Array:
    """The `n`th differences between neighbours along an axis."""
    x = plain(a)
    if n == 0:
        return x
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if x.ndim == 0:
        raise ValueError("diff requires input that is at least one dimensional")
    axis = axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        parts = [plain(part) for part in (prepend, x, append) if part is not None]
        x = _core.concat([p if p.ndim else _core.broadcast_to(p, edge) for p in parts], axis)
    for _ in range(n):
        later, earlier = along(x, axis, _ALL_BUT_FIRST), along(x, axis, _ALL_BUT_LAST)
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


@implements("gradient")
def gradient(f: Operand, *varargs: Operand, axis: Axes = None, edge_order: int = 1) -> Any:
    """The slope along each axis, by central differences; `varargs` are the spacings."""
    x, spacings = plain(f), [weak(spacing) for spacing in varargs]
    axes = axis_tuple(axis, x.ndim)
    if len(spacings) < 2:
        spacings = (spacings or [1.0]) * len(axes)
    uniform = len(spacings) == len(axes) > 0 and not any(map(np.ndim, spacings))
    if not uniform or edge_order != 1 or x.dtype.kind == "b" or any(x.shape[i] < 2 for i in axes):
        raise Unsupported
    slopes = [_slope(inexact(x), i, step) for i, step in zip(axes, spacings, strict=True)]
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _slope(x: Array, axis: int, step: Any) -> Array:
    def part(start: int | None, stop: int | None) -> Array:
        return along(x, axis, slice(start, stop))

    first, last = (part(1, 2) - part(0, 1)) / step, (part(-1, None) - part(-2, -1)) / step
    middle = (part(2, None) - part(None, -2)) / (2.0 * step)
    return _core.ordered_like(
        _core.concat([cast(p, x.dtype) for p in (first, middle, last)], axis), x
    )


@implements("trapezoid")
def trapezoid(y: Operand, x: Operand = None, dx: Operand = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule, at the points `x` or `dx` apart."""
    heights = plain(y)
    index = axis_index(axis, heights.ndim)
    if x is None:
        widths = weak(dx)
    elif (points := plain(x)).ndim == 1:
        widths = diff(points)[(slice(None),) + (None,) * (heights.ndim - 1 - index)]
    else:
        widths = diff(points, axis=axis)
    sides = along(heights, index, _ALL_BUT_FIRST) + along(heights, index, _ALL_BUT_LAST)
    return _core.sum(widths * sides / 2.0, axis)
