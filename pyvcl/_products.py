"""Products of arrays, lowered to `matmul` or to a fused multiply and sum."""

from collections.abc import Sequence
from math import prod
from typing import Any

from . import _core
from ._common import Operand, axis_index, axis_tuple, flat, store
from ._core import Array, operand
from ._views import moveaxis

_conj = _core.elementwise["conj"]


def conjugated(x: Array) -> Array:
    return _conj(x) if x.dtype.kind == "c" else x


def matmul(x1: Operand, x2: Operand, /, out: Any = None) -> Array:
    """The matrix product, with vectors and broadcast batches as in NumPy."""
    result = _core.matmul(x1, x2)
    return result if out is None else store(result, out)


def dot(a: Operand, b: Operand, out: Any = None) -> Array:
    """The product over the last axis of `a` and the second-to-last, or only, axis of `b`."""
    x, y = operand(a), operand(b)
    if x.ndim and 0 < y.ndim < 3:
        result = _core.matmul(x, y)
    elif x.ndim and y.ndim:
        result = tensordot(x, y, (-1, -2))
    else:
        result = x * y
    if out is None:
        return result
    if getattr(out, "dtype", result.dtype) != result.dtype:
        raise ValueError(f"out has dtype {out.dtype}, but the result has dtype {result.dtype}")
    return store(result, out)


def tensordot(a: Operand, b: Operand, axes: int | Sequence[Any] = 2) -> Array:
    """The product summed over pairs of axes: those given, or the last of `a` and first of `b`."""
    x, y = operand(a), operand(b)
    try:
        left, right = axes  # type: ignore[misc]
    except TypeError:
        left, right = range(-axes, 0), range(axes)  # type: ignore[arg-type, operator]
    left, right = axis_tuple(left, x.ndim), axis_tuple(right, y.ndim)
    if [x.shape[i] for i in left] != [y.shape[i] for i in right]:
        raise ValueError(f"shape-mismatch for sum over axes {axes} of {x.shape} and {y.shape}")
    rows = [i for i in range(x.ndim) if i not in left]
    columns = [i for i in range(y.ndim) if i not in right]
    row_shape, column_shape = [x.shape[i] for i in rows], [y.shape[i] for i in columns]
    depth = prod([x.shape[i] for i in left])
    x = x.transpose([*rows, *left]).reshape(prod(row_shape), depth)
    y = y.transpose([*right, *columns]).reshape(depth, prod(column_shape))
    return (_core.matmul(x, y) if left else x * y).reshape(row_shape + column_shape)


def vecdot(x1: Operand, x2: Operand, /, out: Any = None, *, axis: int = -1) -> Array:
    """Dot products along an axis, with `x1` conjugated and the other axes broadcast."""
    x, y = conjugated(operand(x1)), operand(x2)
    if x.shape[axis_index(axis, x.ndim)] != y.shape[axis_index(axis, y.ndim)]:
        raise ValueError(f"vecdot: axis {axis} differs in length between {x.shape} and {y.shape}")
    if axis != -1:
        x, y = moveaxis(x, axis, -1), moveaxis(y, axis, -1)
    if y.ndim == 1:
        return store(_core.matmul(x, y), out)
    terms = x * y
    return store(terms.sum(-1, terms.dtype), out)


def outer(a: Operand, b: Operand, out: Any = None) -> Array:
    """The product of each element of `a` with each of `b`, as a matrix."""
    result = operand(a).reshape(-1, 1) * flat(operand(b))
    return result if out is None else store(result, out)


def trace(
    a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Array:
    """The sum along a diagonal."""
    return operand(a).diagonal(offset, axis1, axis2).sum(-1, dtype, out)


def cross(
    a: Operand, b: Operand, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Any:
    """numpy.cross of vectors with three components."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    if x.shape[-1] != 3 or y.shape[-1] != 3:
        return NotImplemented
    u, v = ([vectors[..., i : i + 1] for i in range(3)] for vectors in (x, y))
    result = _core.concat([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], -1)
    return result if axisc == -1 else moveaxis(result, -1, axisc)
