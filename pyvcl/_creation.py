"""Creation functions. Ranges and patterns are arithmetic on an index, so they take no memory."""

import math
from typing import Any

import numpy as np

from . import _core
from ._common import (
    DTypeLike,
    Operand,
    Shape,
    cast,
    common_pin,
    flat,
    int_tuple,
    is_contiguous,
    memory_order,
    promoted_dtype,
    select,
)
from ._core import Array, iota, operand
from ._views import moveaxis

_FLOAT64 = np.dtype(np.float64)
_UNSET: Any = object()


def _new(shape: Shape, value: Operand, dtype: Any, device: Any) -> Array:
    if value is _UNSET:
        return _core.empty(shape, dtype, device)
    if type(value) is Array and device in (None, "auto"):
        device = value._device_id
    return _core.full(shape, value, dtype, device)


def _new_in_order(shape: Shape, value: Operand, dtype: Any, device: Any, axes: list[int]) -> Array:
    """An array whose memory runs through `axes`, the slowest first."""
    if axes == sorted(axes):
        return _new(shape, value, dtype, device)
    lengths = int_tuple(shape)
    if value is not _UNSET and np.ndim(value):
        value = _core.broadcast_to(operand(value), lengths).transpose(axes)
    result = _new([lengths[axis] for axis in axes], value, dtype, device)
    return result.transpose([axes.index(axis) for axis in range(len(axes))])


def _filled(shape: Shape, value: Operand, dtype: Any, order: str, device: Any) -> Array:
    dtype = _FLOAT64 if dtype is None else dtype
    if order == "C":
        return _new(shape, value, dtype, device)
    if order != "F":
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    return _new_in_order(shape, value, dtype, device, list(range(len(int_tuple(shape))))[::-1])


def empty(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Any = None) -> Array:
    """An array whose values are not set."""
    return _filled(shape, _UNSET, dtype, order, device)


def zeros(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Any = None) -> Array:
    """An array of zeros."""
    return _filled(shape, 0, dtype, order, device)


def ones(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Any = None) -> Array:
    """An array of ones."""
    return _filled(shape, 1, dtype, order, device)


def full(
    shape: Shape,
    fill_value: Operand,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Any = None,
) -> Array:
    """An array filled with `fill_value`, and by default of its dtype."""
    if dtype is None:
        dtype = (fill_value if type(fill_value) is Array else np.asarray(fill_value)).dtype
    return _filled(shape, fill_value, dtype, order, device)


def _like(
    prototype: Operand, value: Operand, dtype: Any, order: str, shape: Shape | None, device: Any
) -> Array:
    x = operand(prototype)
    dtype = x.dtype if dtype is None else dtype
    device = x._device_id if device is None else device
    shape = x.shape if shape is None else int_tuple(shape)
    if order == "K":
        if len(shape) < 2 or len(shape) != x.ndim or is_contiguous(x, "C"):
            return _new(shape, value, dtype, device)
        return _new_in_order(shape, value, dtype, device, memory_order(x))
    if order == "A":
        order = "F" if is_contiguous(x, "F") and not is_contiguous(x, "C") else "C"
    return _filled(shape, value, dtype, order, device)


def empty_like(
    prototype: Operand,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Any = None,
) -> Array:
    """`empty` with the shape, dtype, memory order and device of `prototype`."""
    return _like(prototype, _UNSET, dtype, order, shape, device)


def zeros_like(
    a: Operand,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Any = None,
) -> Array:
    """`zeros` with the shape, dtype, memory order and device of `a`."""
    return _like(a, 0, dtype, order, shape, device)


def ones_like(
    a: Operand,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Any = None,
) -> Array:
    """`ones` with the shape, dtype, memory order and device of `a`."""
    return _like(a, 1, dtype, order, shape, device)


def full_like(
    a: Operand,
    fill_value: Operand,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: Any = None,
) -> Array:
    """`full` with the shape, dtype, memory order and device of `a`."""
    return _like(a, fill_value, dtype, order, shape, device)


def _on_host(value: Operand) -> Any:
    """A bound of a range as NumPy's own, since the length and the step depend on its value."""
    return _core.share(value, False).copy()[()] if type(value) is Array else value


@np.errstate(all="ignore")
def arange(
    start: Operand,
    stop: Operand = None,
    step: Operand = 1,
    dtype: DTypeLike = None,
    *,
    device: Any = None,
) -> Array:
    """Values from `start` up to `stop`, `step` apart, rounded exactly as NumPy's are."""
    if stop is None:
        start, stop = 0, start
    start, stop, step = _on_host(start), _on_host(stop), 1 if step is None else _on_host(step)
    if dtype is None:
        dtype = np.result_type(np.int64, *[np.asarray(bound) for bound in (start, stop, step)])
    dtype = np.dtype(dtype)
    start, stop, step = (b.item() if isinstance(b, np.integer) else b for b in (start, stop, step))
    length = _range_length(start, stop, step)
    if length < 2:
        return _core.full(length, start if length else 0, dtype, device)
    convert: Any = dtype.type
    first, second = convert(start), convert(start + step)
    if dtype.kind == "b":
        if length > 2:
            raise TypeError("arange() gives at most two booleans")
        return _core.asarray([first, second], device=device)
    index, delta = iota(length, device), second - first
    values = cast(index, dtype)
    if delta != 1:
        values = values * delta
    if first != 0:
        values = values + first
    # NumPy stores the first two as given, and the formula can round either differently.
    for position, value in enumerate((first, second)):
        if (first + position * delta if first else position * delta).tobytes() != value.tobytes():
            values = select(index == position, value, values)
    return values


def _range_length(start: Any, stop: Any, step: Any) -> int:
    if step == 0:
        raise ZeroDivisionError("arange() got a step of zero")
    span = stop - start
    count = span / step
    if isinstance(count, complex):
        count = min(count.real, count.imag)
    if not math.isfinite(count):
        raise ValueError(f"arange() cannot compute a length from {start}, {stop} and {step}")
    if count == 0 and span != 0:  # The quotient underflowed.
        return int(math.copysign(1, count) > 0)
    return max(math.ceil(count), 0)


@np.errstate(all="ignore")
def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, rounded exactly as NumPy's are."""
    (num,) = int_tuple(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    if device is None:
        device = common_pin(bound for bound in (start, stop) if type(bound) is Array)
    bounds = [b if np.isscalar(b) else np.asarray(b) for b in map(_on_host, (start, stop))]
    computed = promoted_dtype(*bounds, 1.0)
    first, last = (np.asarray(bound, computed) for bound in bounds)
    span, intervals = last - first, num - 1 if endpoint else num
    step = span / intervals if intervals > 0 else np.nan

    index = iota(num, device).reshape((num,) + (1,) * span.ndim)
    values = cast(index, computed)
    if intervals > 0 and not np.any(step == 0):
        values = values * _core.asarray(step)
    else:  # Dividing last keeps a subnormal span from vanishing.
        values = values / max(intervals, 1) * _core.asarray(span)
    values = values + _core.asarray(first)
    if endpoint and num > 1:
        values = select(index == num - 1, _core.asarray(last), values)
    if axis != 0:
        values = moveaxis(values, 0, axis)
    if dtype is not None:
        whole = np.dtype(dtype).kind in "iu"
        values = cast(_core.elementwise["floor"](values) if whole else values, dtype)
    return (values, _core.asarray(step, device=device)[()]) if retstep else values


def _diagonal_numbers(rows: int, columns: int, device: Any) -> Array:
    """For each element of a matrix, the `k` of the diagonal that it lies on."""
    if rows < 0 or columns < 0:
        raise ValueError("negative dimensions are not allowed")
    return iota(columns, device) - iota(rows, device)[:, None]


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: Any = None,
) -> Array:
    """A matrix with ones on its `k`th diagonal."""
    on_diagonal = _diagonal_numbers(N, N if M is None else M, device) == k
    return on_diagonal.astype(_FLOAT64 if dtype is None else dtype, order)


def _triangle(m: Operand, k: int, lower: bool) -> Array:
    x = operand(m)
    if x.ndim == 0:
        raise ValueError("tril and triu need at least one dimension")
    numbers = _diagonal_numbers(x.shape[-2:][0], x.shape[-1], x._device_id)
    return select(numbers <= k if lower else numbers >= k, x, x.dtype.type(0))


def tril(m: Operand, k: int = 0) -> Array:
    """`m` with zeros above its `k`th diagonal."""
    return _triangle(m, k, lower=True)


def triu(m: Operand, k: int = 0) -> Array:
    """`m` with zeros below its `k`th diagonal."""
    return _triangle(m, k, lower=False)


def meshgrid(
    *arrays: Operand, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Coordinate arrays from coordinate vectors."""
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    count = len(arrays)
    axes = list(range(count))
    if indexing == "xy" and count > 1:
        axes[:2] = 1, 0
    grids = [
        flat(operand(x)).reshape([-1 if i == axis else 1 for i in range(count)])
        for x, axis in zip(arrays, axes, strict=True)
    ]
    if not sparse:
        shape = [grids[axis].size for axis in axes]
        grids = [_core.broadcast_to(grid, shape) for grid in grids]
    return tuple([grid.copy() for grid in grids] if copy else grids)
