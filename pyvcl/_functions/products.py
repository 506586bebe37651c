"""Products of arrays, lowered to `matmul` or to a fused multiply and sum."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain, warn
from .._numpy.fallback import run_numpy
from .._numpy.registry import implements
from .common import (
    Operand,
    as_array,
    axis_index,
    axis_tuple,
    check_output,
    flat,
    in_c_order,
    integer,
    store,
)
from .views import moveaxis

_conj = _core.elementwise["conj"]
_multiply = _core.elementwise["multiply"]
_MANY_TERMS = 2048


def as_sum(terms: Array) -> Array:
    """Each term as a sum of one, which starts from +0 and so is never -0."""
    return terms + 0 if terms.dtype.kind in "fc" else terms


def conjugated(x: Array) -> Array:
    """The complex conjugate; of real numbers, the array itself."""
    return _conj(x) if x.dtype.kind == "c" else x


@implements("linalg.matmul", export=False)
def matmul(x1: Operand, x2: Operand, /, out: Any = None) -> Array:
    """The matrix product, with vectors and broadcast batches as in NumPy."""
    result = _core.matmul(x1, x2)
    return result if out is None else store(result, out, "same_kind")


def _dot(x: Array, y: Array) -> Array:
    # NumPy scales by a scalar through its BLAS, which skips a factor of zero even before NaN.
    if x.ndim == 0 or y.ndim == 0:
        raise Unsupported
    result = _core.matmul(x, y) if y.ndim < 3 else tensordot(x, y, (-1, -2))
    return in_c_order(result) if x.ndim > 2 else result


@implements("dot")
def dot(a: Operand, b: Operand, out: Any = None) -> Array:
    """The product over the last axis of `a` and the second-to-last, or only, axis of `b`."""
    x, y = plain(a), plain(b)
    if out is None and 0 < x.ndim < 3 and 0 < y.ndim < 3:
        return _core.matmul(x, y)
    result = _dot(x, y)
    if out is not None:
        check_output(result, out)
        if result.ndim == 0 or not out.flags.c_contiguous:
            raise Unsupported
    if y.ndim > 2 and x.ndim > 1 and NUMPY_RELEASE >= 6:
        warn(
            "dot of a matrix and a stack is deprecated from NumPy 2.6; use tensordot",
            DeprecationWarning,
        )
    return result if out is None else store(result, out)


def suits_host_blas(x: Any, y: Any) -> bool:
    """On the host, a BLAS takes a long complex product several times as fast as the engine."""
    if type(x) is not Array or type(y) is not Array or x.dtype.kind != "c" or x.dtype != y.dtype:
        return False
    return x.size == y.size > _MANY_TERMS and x._is_for_host and y._is_for_host


@implements("vdot")
def vdot(a: Operand, b: Operand, /) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    x, y = flat(plain(a)), flat(plain(b))
    if suits_host_blas(x, y):
        return run_numpy(np.vdot, x, y).to_device(x._device_id)  # type: ignore[no-any-return]
    return _core.matmul(conjugated(x), y)


@implements("inner")
def inner(a: Operand, b: Operand, /) -> Array:
    """The product over the last axes."""
    x, y = plain(a), plain(b)
    return _dot(x, y.mT if y.ndim > 1 else y)


@implements("tensordot", "linalg.tensordot")
def tensordot(a: Operand, b: Operand, axes: int | Sequence[Any] = 2) -> Array:
    """The product summed over pairs of axes: those given, or the last of `a` and first of `b`."""
    x, y = plain(a), plain(b)
    if isinstance(axes, tuple | list):
        left, right = axes
    else:
        left, right = range(-integer(axes), 0), range(integer(axes))
    if left is None or right is None:
        raise Unsupported
    left, right = axis_tuple(left, x.ndim), axis_tuple(right, y.ndim)
    if [x.shape[i] for i in left] != [y.shape[i] for i in right]:
        raise ValueError(f"shape-mismatch for sum over axes {axes} of {x.shape} and {y.shape}")
    rows = [i for i in range(x.ndim) if i not in left]
    columns = [i for i in range(y.ndim) if i not in right]
    row_shape, column_shape = [x.shape[i] for i in rows], [y.shape[i] for i in columns]
    depth = prod([x.shape[i] for i in left])
    x = x.transpose([*rows, *left]).reshape(prod(row_shape), depth)
    y = y.transpose([*right, *columns]).reshape(depth, prod(column_shape))
    product = _core.matmul(x, y) if left else as_sum(x * y)
    return as_array(product.reshape(row_shape + column_shape))


@implements("linalg.vecdot", export=False)
def vecdot(x1: Operand, x2: Operand, /, out: Any = None, *, axis: int = -1) -> Array:
    """Dot products along an axis, with `x1` conjugated and the other axes broadcast."""
    x, y = plain(x1), plain(x2)
    if x.ndim == 0 or y.ndim == 0:
        raise Unsupported
    if x.shape[axis_index(axis, x.ndim)] != y.shape[axis_index(axis, y.ndim)]:
        raise ValueError(f"vecdot: axis {axis} differs in length between {x.shape} and {y.shape}")
    if axis != -1:
        x, y = moveaxis(x, axis, -1), moveaxis(y, axis, -1)
    if y.ndim == 1:
        result = _core.matmul(conjugated(x), y)
    else:
        terms = conjugated(x) * y
        result = _core.sum(terms, -1, terms.dtype)
    if result.ndim > 1 and x.shape[-1]:
        result = _core.ordered_as_ufunc(result, x[..., 0], y[..., 0])
    return store(result, out, "same_kind")


def _with_vectors(matrices: Array, vectors: Array) -> Array:
    if matrices.ndim < 2 or vectors.ndim < 1 or matrices.shape[-1] != vectors.shape[-1]:
        raise Unsupported
    if max(matrices.ndim - 2, vectors.ndim - 1) > 1:  # NumPy's result follows the batch's order.
        raise Unsupported
    if matrices.ndim == 2 and vectors.ndim == 1:
        if matrices._is_for_host and vectors._is_for_host:  # NumPy calls the same BLAS sooner.
            raise Unsupported
        return _core.matmul(matrices, vectors)
    product = _core.matmul(matrices, vectors[..., None])
    return in_c_order(product.reshape(product.shape[:-1]))


def matvec(x1: Operand, x2: Operand, /) -> Array:
    """Each matrix of `x1` times each vector of `x2`."""
    return _with_vectors(plain(x1), plain(x2))


def vecmat(x1: Operand, x2: Operand, /) -> Array:
    """Each vector of `x1`, conjugated, times each matrix of `x2`."""
    matrices = plain(x2)
    return _with_vectors(matrices.mT if matrices.ndim > 1 else matrices, conjugated(plain(x1)))


@implements("outer")
def outer(a: Operand, b: Operand, out: Any = None) -> Array:
    """The product of each element of `a` with each of `b`, as a matrix."""
    return _multiply(plain(a).reshape(-1, 1), flat(plain(b)), out)


@implements("trace")
def trace(
    a: Operand, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Array:
    """The sum along a diagonal."""
    return _core.sum(plain(a).diagonal(offset, axis1, axis2), -1, dtype, out)


@implements("cross")
def cross(
    a: Operand, b: Operand, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: Any = None
) -> Array:
    """The cross product of vectors with three components."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = moveaxis(a, integer(axisa), -1), moveaxis(b, integer(axisb), -1)
    if x.shape[-1] != 3 or y.shape[-1] != 3:
        raise Unsupported
    u, v = ([vectors[..., i : i + 1] for i in range(3)] for vectors in (x, y))
    result = _core.concat([u[i] * v[j] - u[j] * v[i] for i, j in ((1, 2), (2, 0), (0, 1))], -1)
    return in_c_order(result) if axisc == -1 else moveaxis(in_c_order(result), -1, axisc)
