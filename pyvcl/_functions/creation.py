"""Creation functions. Ranges and patterns are arithmetic on an index, so they take no memory."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, iota, plain
from .._numpy.registry import exports, implements
from .common import (
    ABSENT,
    DTYPES,
    PYTHON_SCALARS,
    DTypeLike,
    Operand,
    Shape,
    cast,
    common_pin,
    flat,
    held_dtype,
    int_tuple,
    integer,
    is_contiguous,
    is_fortran,
    memory_order,
    promoted_dtype,
    select,
)
from .views import broadcast_arrays, moveaxis

_FLOAT64 = np.dtype(np.float64)

implements("asarray", export=False)(_core.asarray)


def array(
    object: Any,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
) -> Array:
    """An Array with the contents of `object`: a copy, unless `copy` says otherwise."""
    if subok and isinstance(object, np.ndarray) and type(object) is not np.ndarray:
        raise Unsupported(f"a pyvcl array cannot be a {type(object).__name__}")
    if copy and order in ("A", "a") and isinstance(object, Array | np.ndarray):
        order = "F" if object.flags.fnc else "C"
    x = _core.asarray(object, dtype, order, device=device, copy=copy)
    return x if x.ndim >= ndmin else x[(None,) * (ndmin - x.ndim)]


# Like `asarray`, it is there to make an Array, so it raises where it cannot.
implements("array", export=False)(array)
exports("array", otherwise=array)(array)


@implements("copy")
def copy(a: Operand, order: str | None = "K", subok: bool = False) -> Array:
    """An independent array."""
    return plain(a)[...].copy("K" if order is None else order)


def _new(shape: Shape, value: Operand, dtype: Any, device: Any) -> Array:
    if value is ABSENT:
        return _core.empty(shape, dtype, device)
    if type(value) is Array and device in (None, "auto"):
        device = value._device_id
    return _core.full(shape, value, dtype, device)


def _fill(value: Operand, shape: Shape) -> Operand:
    """NumPy 2.0 wraps an integer that does not fit, and any NumPy drops a value's surplus axes."""
    if type(value) in PYTHON_SCALARS:
        if NUMPY_RELEASE == 0 and type(value) is int and -(2**63) <= value < 2**63:
            return np.int64(value)
        return value
    x = plain(value)
    if x.ndim and x.ndim > len(int_tuple(shape)):
        raise Unsupported
    return x


def _new_in_order(shape: Shape, value: Operand, dtype: Any, device: Any, axes: list[int]) -> Array:
    """An array whose memory runs through `axes`, the slowest first."""
    if axes == sorted(axes):
        return _new(shape, value, dtype, device)
    lengths = int_tuple(shape)
    if type(value) is Array and value.ndim:
        value = _core.broadcast_to(value, lengths).transpose(axes)
    result = _new([lengths[axis] for axis in axes], value, dtype, device)
    return result.transpose([axes.index(axis) for axis in range(len(axes))])


def _filled(shape: Shape, value: Operand, dtype: Any, order: str, device: Any) -> Array:
    dtype = _FLOAT64 if dtype is None else dtype
    if order == "C":
        return _new(shape, value, dtype, device)
    if order != "F":
        raise Unsupported
    return _new_in_order(shape, value, dtype, device, list(range(len(int_tuple(shape))))[::-1])


@implements("empty")
def empty(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Any = None) -> Array:
    """An array whose values are not set."""
    return _filled(shape, ABSENT, dtype, order, device)


@implements("zeros")
def zeros(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Any = None) -> Array:
    """An array of zeros."""
    return _filled(shape, 0, dtype, order, device)


@implements("ones")
def ones(shape: Shape, dtype: DTypeLike = None, order: str = "C", *, device: Any = None) -> Array:
    """An array of ones."""
    return _filled(shape, 1, dtype, order, device)


@implements("full")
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
        dtype = plain(fill_value).dtype
    return _filled(shape, _fill(fill_value, shape), dtype, order, device)


def _like(
    prototype: Operand, value: Operand, dtype: Any, order: str, shape: Shape | None, device: Any
) -> Array:
    x = plain(prototype)
    dtype = x.dtype if dtype is None else dtype
    device = x._device_id if device is None else device
    shape = x.shape if shape is None else int_tuple(shape)
    if order == "K":
        if len(shape) < 2 or len(shape) != x.ndim or is_contiguous(x, "C"):
            return _new(shape, value, dtype, device)
        if not is_fortran(x):
            return _new_in_order(shape, value, dtype, device, memory_order(x))
    if order in ("A", "K"):
        order = "F" if is_fortran(x) else "C"
    return _filled(shape, value, dtype, order, device)


@implements("empty_like")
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
    return _like(prototype, ABSENT, dtype, order, shape, device)


@implements("zeros_like")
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


@implements("ones_like")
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


@implements("full_like")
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
    x = plain(a)
    return _like(
        x, _fill(fill_value, x.shape if shape is None else shape), dtype, order, shape, device
    )


def _on_host(value: Operand) -> Any:
    """A bound of a range as NumPy's own, since the length and the step depend on its value."""
    if type(value) in PYTHON_SCALARS or (isinstance(value, np.generic) and value.dtype in DTYPES):
        return value
    x = plain(value)
    if x.ndim > 1 and not is_contiguous(x, "C"):  # The result's order depends on NumPy's release.
        raise Unsupported
    return np.asarray(x)[()]


@implements("arange")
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
    try:
        return _range(start, stop, step, dtype, device)
    except OverflowError:  # Which error NumPy meets first, if any, is for it to say.
        raise Unsupported from None


@np.errstate(all="ignore")
def _range(start: Any, stop: Any, step: Any, dtype: DTypeLike, device: Any) -> Array:
    bounds = [np.asarray(bound) for bound in (start, stop, step)]
    for bound in bounds:
        if bound.ndim or bound.dtype.kind not in "iuf":
            raise Unsupported
    dtype = np.result_type(np.int64, *bounds) if dtype is None else held_dtype(dtype)
    length = _range_length(start, stop, step)
    if dtype.kind == "b":
        raise Unsupported
    ends = np.zeros(2, dtype)
    for position, value in enumerate((start, start + step)[:length]):
        ends[position] = value.item() if isinstance(value, np.generic) else value
    if length < 2:
        return _core.full(length, ends[0], dtype, device)
    first, second = ends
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
    span = stop - start
    count = span / step if step else math.nan
    if not abs(count) < 2**63:
        raise Unsupported
    if count == 0 and span != 0:  # The quotient underflowed.
        return int(math.copysign(1, count) > 0)
    return max(math.ceil(count), 0)


def narrowed(compute: Callable[[Any], Array], dtype: DTypeLike, device: Any) -> Array:
    """`compute(device)` as `dtype`. It may use float64, so a device without that gets the result
    from the host."""
    if _core.has_float64(device):
        return cast(compute(device), dtype)
    result = cast(compute("host"), dtype)
    _core.compute(result)
    return _core.asarray(result, device="auto" if device is None else device)


@implements("linspace")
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
    num = integer(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    if device is None:
        device = common_pin(bound for bound in (start, stop) if type(bound) is Array)
    bounds = [_on_host(start), _on_host(stop)]
    computed = promoted_dtype(*bounds, 1.0)
    wanted = computed if dtype is None else held_dtype(dtype)
    intervals = num - 1 if endpoint else num
    with np.errstate(all="ignore"):
        first, last = (np.asarray(bound, computed) for bound in bounds)
        span = last - first
        step = span / intervals if intervals > 0 else math.nan
    is_finite = np.isfinite(span).all() if span.ndim else math.isfinite(abs(span))
    if not is_finite or (computed.kind == "c" and wanted.kind != "c"):
        raise Unsupported

    def compute(device: Any) -> Array:
        index = iota(num, device).reshape((num,) + (1,) * span.ndim)
        steps = cast(index, computed)
        if intervals > 0 and np.all(step):
            steps = steps * _core.asarray(step)
        else:  # Dividing last keeps a subnormal span from vanishing.
            steps = steps / max(intervals, 1) * _core.asarray(span)
        values = steps + _core.asarray(first)
        if endpoint and num > 1:
            values = select(index == num - 1, _core.asarray(last), values)
        values = _core.ordered_like(values, steps)
        return _core.elementwise["floor"](values) if wanted.kind in "iu" else values

    values = compute(device) if wanted is computed else narrowed(compute, wanted, device)
    if axis != 0:
        values = moveaxis(values, 0, axis)
    if not retstep:
        return values
    return values, _core.asarray(step, device=device)[()] if intervals > 0 else step


def _diagonal_numbers(rows: int, columns: int, device: Any) -> Array:
    """For each element of a matrix, the `k` of the diagonal that it lies on."""
    if rows < 0 or columns < 0:
        raise ValueError("negative dimensions are not allowed")
    return iota(columns, device) - iota(rows, device)[:, None]


@implements("eye")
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
    if order not in ("C", "F"):
        raise Unsupported
    rows = integer(N)
    numbers = _diagonal_numbers(rows, rows if M is None else integer(M), device)
    return (numbers == integer(k))._cast(_FLOAT64 if dtype is None else dtype, order)


def _triangle(m: Operand, k: int, lower: bool) -> Array:
    x, k = plain(m), integer(k)
    if x.ndim == 0:
        raise Unsupported
    numbers = _diagonal_numbers(x.shape[-2:][0], x.shape[-1], x._device_id)
    return select(numbers <= k if lower else numbers >= k, x, x.dtype.type(0))


@implements("tril")
def tril(m: Operand, k: int = 0) -> Array:
    """`m` with zeros above its `k`th diagonal."""
    return _triangle(m, k, lower=True)


@implements("triu")
def triu(m: Operand, k: int = 0) -> Array:
    """`m` with zeros below its `k`th diagonal."""
    return _triangle(m, k, lower=False)


@implements("diag")
def diag(v: Operand, k: int = 0) -> Array:
    """A matrix with the vector `v` on its `k`th diagonal, or that diagonal of the matrix `v`."""
    x, k = plain(v), integer(k)
    if x.ndim == 2:
        return x.diagonal(k)
    if x.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    result = _core.full((x.size + abs(k),) * 2, 0, x.dtype, x._device_id)
    result._writable_diagonal(k)[...] = x
    return result


@implements("meshgrid")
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
        flat(plain(x)).reshape([-1 if i == axis else 1 for i in range(count)])
        for x, axis in zip(arrays, axes, strict=True)
    ]
    if not sparse:
        grids = list(broadcast_arrays(*grids))
    elif not copy:  # Some releases of NumPy give a list.
        raise Unsupported
    return tuple([grid.copy() for grid in grids] if copy else grids)
