"""Functions that make indices, convert them, or pick by them."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, iota, plain
from .._numpy.registry import exports, implements
from .common import (
    PYTHON_SCALARS,
    DTypeLike,
    Operand,
    Shape,
    as_scalar,
    cast,
    each_of,
    fits,
    flat,
    held_dtype,
    in_c_order,
    int_tuple,
    integer,
    memory_order,
    promoted_dtype,
    select,
    weak,
)
from .searching import flatnonzero, nonzero, positions_in

_MOST_CHOICES = 16
_MOST_POSITIONS = 2**62


def _positions(values: Operand, length: int, mode: Any) -> Array:
    """As int64 within an axis. Unlike an index, a negative one is out of range."""
    x = plain(values)
    if x.size == 0 or x.dtype.kind not in "biu" or x.dtype == np.uint64 or type(mode) is not str:
        raise Unsupported
    if mode == "raise" and x.astype(np.uint64).max() >= length:
        raise Unsupported
    return cast(positions_in(length, x, mode), np.int64)


@implements("choose")
def choose(a: Operand, choices: Any, out: Any = None, mode: str = "raise") -> Array:
    """Each element from the one of `choices` that `a` gives the number of."""
    if out is not None:
        raise Unsupported
    if type(choices) is Array and choices.ndim == 1 and 0 < choices.size < 64:
        return as_scalar(_core.take(choices, _positions(a, choices.size, mode), 0))
    if not hasattr(choices, "__len__") or not 0 < len(choices) <= _MOST_CHOICES:
        raise Unsupported
    given = [weak(x) for x in each_of(choices)]
    options = [plain(x) for x in given]
    dtype = promoted_dtype(*options)
    # Whether a Python scalar is weak here depends on NumPy's release.
    if promoted_dtype(*given) != dtype or not all(fits(x, dtype) for x in given):
        raise Unsupported
    numbers, result = _positions(a, len(options), mode), cast(options[0], dtype)
    for number in range(len(options) > 1, len(options)):
        result = select(numbers == number, cast(options[number], dtype), result)
    return as_scalar(_core.ordered_as_ufunc(result))


@implements("extract")
def extract(condition: Operand, arr: Operand) -> Array:
    """The elements of `arr` for which `condition` holds, both being flattened."""
    mask, x = flat(plain(condition)), flat(plain(arr))
    if mask.size != x.size:
        raise Unsupported
    return x[cast(mask, np.bool_)]


@implements("place")
def place(arr: Any, mask: Operand, vals: Operand) -> None:
    """Writes `vals` in turn, over and over, to the elements of `arr` for which `mask` holds."""
    if not _core.is_output(arr) or not arr.flags.writeable:
        raise Unsupported
    x, chosen, values = plain(arr), plain(mask), flat(plain(vals))
    if chosen.shape != x.shape or x.ndim == 0 or values.size == 0:
        raise Unsupported
    is_weak = type(vals) in PYTHON_SCALARS and x.dtype.kind == values.dtype.kind == "i"
    if not (fits(vals, x.dtype) if is_weak else np.can_cast(values.dtype, x.dtype)):
        raise Unsupported
    if chosen.dtype.kind == "b" and _core.may_overlap(x, chosen):  # NumPy reads it as it writes.
        raise Unsupported
    chosen, values = cast(chosen, np.bool_), cast(values, x.dtype)
    if values.size > 1:
        if type(vals) not in (list, tuple):  # It may overlap `arr`, which NumPy reads as it writes.
            raise Unsupported
        values = values[iota(int(chosen.sum()), None) % values.size]
    x[chosen] = values


@implements("ix_")
def ix_(*args: Operand) -> tuple[Array, ...]:
    """An index for every combination of the given vectors of positions, or of booleans."""
    vectors = [plain(x) for x in args]
    if len(args) > _core.MAX_DIMS or any(x.ndim != 1 or x.size == 0 for x in vectors):
        raise Unsupported
    vectors = [flatnonzero(x) if x.dtype.kind == "b" else x for x in vectors]
    return tuple(_on_axis(x, axis, len(args)) for axis, x in enumerate(vectors))


def _on_axis(vector: Array, axis: int, ndim: int) -> Array:
    return vector.reshape([vector.size if i == axis else 1 for i in range(ndim)])


def _lengths(shape: Shape) -> tuple[int, ...]:
    lengths = int_tuple(shape)
    if not 0 < len(lengths) < _core.MAX_DIMS or min(lengths) <= 0:
        raise Unsupported
    if math.prod(lengths) > _MOST_POSITIONS:
        raise Unsupported
    return lengths


def _slowest_first(order: Any) -> slice:
    if order not in ("C", "F"):
        raise Unsupported
    return slice(None, None, 1 if order == "C" else -1)


@implements("unravel_index")
def unravel_index(indices: Operand, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    """The index on each axis of `shape`, for positions in the flattened array."""
    turn = _slowest_first(order)
    lengths = _lengths(shape)[turn]
    rest, parts = _positions(indices, math.prod(lengths), "raise"), []
    if rest.ndim == _core.MAX_DIMS:
        raise Unsupported
    for length in lengths[:0:-1]:
        outer = rest // length
        parts.append(rest - outer * length)
        rest = outer
    parts = [rest, *parts[::-1]][turn]
    # As in NumPy, they are the columns of one array, whose rows are in a ufunc's order.
    axes = memory_order(_core.ordered_as_ufunc(rest, plain(indices)))
    joined = in_c_order(_core.concat([x.transpose(axes)[..., None] for x in parts], -1))
    joined = joined.transpose([*map(axes.index, range(len(axes))), len(axes)])
    return tuple(as_scalar(joined[..., axis]) for axis in range(len(lengths)))


@implements("ravel_multi_index")
def ravel_multi_index(
    multi_index: Any, dims: Shape, mode: Any = "raise", order: str = "C"
) -> Array:
    """The positions in the flattened array, for an index on each axis of the shape `dims`."""
    lengths, given = _lengths(dims), each_of(multi_index)
    modes = mode if type(mode) in (list, tuple) else [mode] * len(lengths)
    if not len(given) == len(lengths) == len(modes):
        raise Unsupported
    operands = [plain(x) for x in given]
    # NumPy orders the result as a ufunc would, and we know the rule for up to three operands.
    if len(operands) > 3 and any(x.ndim > 1 for x in operands):
        raise Unsupported
    result: Any = 0
    for x, length, how in [*zip(operands, lengths, modes, strict=True)][_slowest_first(order)]:
        result = result * length + _positions(x, length, how)
    return _core.ordered_as_ufunc(result, *operands[:3])


@exports("indices")
def indices(
    dimensions: Shape, dtype: DTypeLike = int, sparse: bool = False, *, device: Any = None
) -> Any:
    """For each axis of a grid, the index of every point along it."""
    if type(dimensions) not in (list, tuple) or held_dtype(dtype).kind == "b":
        raise Unsupported
    shape = _lengths(dimensions)
    if not fits(max(shape) - 1, np.dtype(dtype)) or max(shape) > 2**24:
        raise Unsupported
    axes = [_on_axis(cast(iota(n, device), dtype), i, len(shape)) for i, n in enumerate(shape)]
    if sparse:
        return tuple(axes)
    return in_c_order(_core.concat([_core.broadcast_to(x, shape)[None] for x in axes], 0))


@exports("diag_indices")
def diag_indices(n: int, ndim: int = 2, *, device: Any = None) -> tuple[Array, ...]:
    """The index of the main diagonal of an array with `ndim` axes of length `n`."""
    return (iota(max(integer(n), 0), device),) * integer(ndim)


@implements("diag_indices_from")
def diag_indices_from(arr: Operand) -> tuple[Array, ...]:
    """The index of the main diagonal of `arr`."""
    x = plain(arr)
    if x.ndim < 2 or len(set(x.shape)) != 1:
        raise Unsupported
    return diag_indices(len(x), x.ndim, device=x._device_id)


def _lower(n: Any, m: Any, k: Any, device: Any) -> Array:
    rows, columns = _lengths((n, n if m is None else m))
    k = min(max(integer(k), -rows), columns)
    return in_c_order(iota(rows, device)[:, None] + k >= iota(columns, device))


@exports("tri")
def tri(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, *, device: Any = None
) -> Array:
    """A matrix with ones on and below its `k`th diagonal, and zeros above."""
    return cast(_lower(N, M, k, device), held_dtype(dtype))


@exports("tril_indices")
def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: Any = None
) -> tuple[Array, ...]:
    """The index of the elements on and below the `k`th diagonal of an `n` by `m` matrix."""
    return nonzero(_lower(n, m, k, device))


@exports("triu_indices")
def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: Any = None
) -> tuple[Array, ...]:
    """The index of the elements on and above the `k`th diagonal of an `n` by `m` matrix."""
    return nonzero(~_lower(n, m, integer(k) - 1, device))


def _matrix(arr: Operand) -> Array:
    x = plain(arr)
    if x.ndim != 2:
        raise Unsupported
    return x


@implements("tril_indices_from")
def tril_indices_from(arr: Operand, k: int = 0) -> tuple[Array, ...]:
    """`tril_indices` for the shape of `arr`."""
    x = _matrix(arr)
    return tril_indices(x.shape[0], k, x.shape[1], device=x._device_id)


@implements("triu_indices_from")
def triu_indices_from(arr: Operand, k: int = 0) -> tuple[Array, ...]:
    """`triu_indices` for the shape of `arr`."""
    x = _matrix(arr)
    return triu_indices(x.shape[0], k, x.shape[1], device=x._device_id)
