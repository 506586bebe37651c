"""The functions of `linalg` that run natively: norms, powers and products."""

from itertools import pairwise
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from . import products
from .common import (
    Axes,
    DTypeLike,
    Operand,
    axis_tuple,
    in_c_order,
    inexact,
    integer,
    sqrt,
    squared_magnitude,
)
from .creation import eye


@implements("linalg.cross")
def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The cross product of vectors with three components."""
    if plain(x1).ndim == 0 or plain(x2).ndim == 0:
        raise Unsupported
    return products.cross(x1, x2, axis=axis)


@implements("linalg.diagonal")
def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix."""
    return plain(x).diagonal(offset, -2, -1)


@implements("linalg.trace")
def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """The sum along a diagonal of each matrix."""
    return products.trace(x, offset, -2, -1, dtype)


@implements("linalg.outer")
def outer(x1: Operand, x2: Operand, /) -> Array:
    """The outer product of two vectors."""
    x, y = plain(x1), plain(x2)
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError(f"outer needs two vectors, got shapes {x.shape} and {y.shape}")
    return products.outer(x, y)


@implements("linalg.matrix_power")
def matrix_power(a: Operand, n: int) -> Array:
    """Each square matrix raised to an integer power, by repeated squaring."""
    x, n = plain(a), integer(n)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2] or n < 0:
        raise Unsupported
    if n == 0:
        identity = eye(x.shape[-1], dtype=x.dtype, device=x._device_id)
        return _core.ordered_like(_core.broadcast_to(identity, x.shape).copy(), x)
    result = x
    for bit in f"{n:b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ x
    return result


def _vector_norm(x: Array, axis: Axes, keepdims: bool, ord: Any) -> Array:
    if ord is None or ord == 2:
        return sqrt(_core.sum(squared_magnitude(x), axis, keepdims=keepdims))
    # NumPy's releases differ on the greatest of no magnitudes.
    if not isinstance(ord, int | float | np.integer) or x.size == 0:
        raise Unsupported
    sizes, order = abs(x), float(ord)
    if abs(order) == np.inf:
        return (_core.max if order > 0 else _core.min)(sizes, axis, keepdims=keepdims)
    if order == 0:
        return _core.sum(sizes != 0, axis, sizes.dtype, keepdims=keepdims)
    if order == 1:
        return _core.sum(sizes, axis, keepdims=keepdims)
    return _core.sum(sizes**order, axis, keepdims=keepdims) ** (1 / order)


@implements("linalg.vector_norm")
def vector_norm(x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Array:
    """The `ord`-norm of the vectors along some axes, or of the flattened array."""
    array = plain(x)
    if array.ndim == 0:
        array, axis, keepdims = array[None], axis_tuple(axis, 0) or None, False
    result = _vector_norm(inexact(array), axis, keepdims, ord)
    return in_c_order(result) if type(axis) is tuple and not _merge(array, axis) else result


def _merge(x: Array, axes: tuple[int, ...]) -> bool:
    """Whether the axes make one in a view. If not, NumPy works on a copy in C order."""
    steps = [(x.shape[axis], x.strides[axis]) for axis in axes if x.shape[axis] != 1]
    return all(outer[1] == inner[0] * inner[1] for outer, inner in pairwise(steps))


@implements("linalg.matrix_norm")
def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """The `ord`-norm of each matrix."""
    return norm(x, ord, (-2, -1), keepdims)


@implements("linalg.norm")
def norm(x: Operand, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """A vector norm over one axis or a matrix norm over two, as numpy.linalg.norm."""
    array = plain(x)
    if ord is None and axis is None and array.dtype.kind == "f" and keepdims is False:
        return sqrt((array * array).sum())
    array = inexact(array)
    if ord is None and axis is None:
        return _vector_norm(array, None, keepdims, None)
    axes = axis_tuple(axis if axis is None or type(axis) is tuple else integer(axis), array.ndim)
    if len(axes) == 1 or (len(axes) == 2 and ord in (None, "fro", "f")):
        return _vector_norm(array, axes, keepdims, ord if len(axes) == 1 else None)
    if len(axes) != 2 or ord not in (1, -1, np.inf, -np.inf) or array.size == 0:
        raise Unsupported
    sizes = _core.sum(abs(array), axes[0 if ord in (1, -1) else 1], keepdims=True)
    return (_core.max if ord > 0 else _core.min)(sizes, axes, keepdims=keepdims)
