"""The array API standard's linear algebra extension, and NumPy's `norm`.

Products and norms run on any device. Factorisations go to NumPy's LAPACK on the host.
"""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from . import _core, _products, _views
from ._common import Axes, DTypeLike, Operand, axis_tuple, cast, inexact, sqrt, squared_magnitude
from ._core import Array, operand
from ._creation import eye
from ._fallback import fall_back
from ._products import matmul, tensordot, vecdot
from ._views import matrix_transpose

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh",
    "inv", "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "norm",
    "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "trace", "vecdot",
    "vector_norm",
]  # fmt: skip


def _lapack(name: str, x: Operand, *args: Any, **kwargs: Any) -> Any:
    return fall_back(f"linalg.{name}", getattr(np.linalg, name), (operand(x), *args), kwargs, 0)


def _lapack_array(name: str, x: Operand, *args: Any, **kwargs: Any) -> Array:
    return _lapack(name, x, *args, **kwargs)  # type: ignore[no-any-return]


def _complex(x: Array) -> Array:
    return cast(x, np.result_type(x.dtype, np.complex64))


def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """The Cholesky factor of each Hermitian, positive-definite matrix."""
    return _lapack_array("cholesky", x, upper=upper)


def det(x: Operand, /) -> Array:
    """The determinant of each matrix."""
    return _lapack_array("det", x)


def eig(x: Operand, /) -> Any:
    """The `eigenvalues` and `eigenvectors` of each matrix; always complex."""
    result = _lapack("eig", x)
    return result._make(map(_complex, result))


def eigvals(x: Operand, /) -> Array:
    """The eigenvalues of each matrix; always complex."""
    return _complex(_lapack("eigvals", x))


def eigh(x: Operand, /, UPLO: str = "L") -> Any:
    """The `eigenvalues` and `eigenvectors` of each Hermitian matrix."""
    return _lapack("eigh", x, UPLO)


def eigvalsh(x: Operand, /, UPLO: str = "L") -> Array:
    """The eigenvalues of each Hermitian matrix."""
    return _lapack_array("eigvalsh", x, UPLO)


def inv(x: Operand, /) -> Array:
    """The inverse of each matrix."""
    return _lapack_array("inv", x)


def matrix_rank(
    x: Operand, /, tol: Operand = None, hermitian: bool = False, *, rtol: Operand = None
) -> Array:
    """The rank of each matrix."""
    return operand(_lapack("matrix_rank", x, tol, hermitian, rtol=rtol))


def pinv(
    x: Operand, /, rcond: Operand = None, hermitian: bool = False, *, rtol: Operand = None
) -> Array:
    """The pseudo-inverse of each matrix."""
    if rcond is not None and rtol is None:
        return _lapack_array("pinv", x, rcond, hermitian)
    return _lapack_array("pinv", x, rcond, hermitian, rtol=rtol)


def qr(x: Operand, /, mode: str = "reduced") -> Any:
    """The factors `Q` and `R` of each matrix."""
    return _lapack("qr", x, mode)


def slogdet(x: Operand, /) -> Any:
    """The `sign` and `logabsdet` of each matrix's determinant."""
    return _lapack("slogdet", x)


def solve(x1: Operand, x2: Operand, /) -> Array:
    """The solution of `x1 @ result == x2`."""
    return _lapack_array("solve", x1, x2)


def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The factors `U`, `S` and `Vh` of each matrix."""
    return _lapack("svd", x, full_matrices, compute_uv, hermitian)


def svdvals(x: Operand, /) -> Array:
    """The singular values of each matrix."""
    return _lapack_array("svdvals", x)


def cross(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Array:
    """The cross product of vectors with three components."""
    result = _products.cross(x1, x2, axis=axis)
    if result is NotImplemented:
        raise ValueError(f"cross needs three components, got {np.shape(x1)} and {np.shape(x2)}")
    return result  # type: ignore[no-any-return]


def diagonal(x: Operand, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix."""
    return _views.diagonal(x, offset, -2, -1)


def trace(x: Operand, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """The sum along a diagonal of each matrix."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: Operand, x2: Operand, /) -> Array:
    """The outer product of two vectors."""
    x, y = operand(x1), operand(x2)
    if x.ndim != 1 or y.ndim != 1:
        raise ValueError(f"outer needs two vectors, got shapes {x.shape} and {y.shape}")
    return _products.outer(x, y)


def matrix_power(a: Operand, n: int) -> Array:
    """Each square matrix raised to an integer power, by repeated squaring."""
    x = operand(a)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"matrix_power needs square matrices, got shape {x.shape}")
    if not hasattr(n, "__index__"):
        raise TypeError("exponent must be an integer")
    n = n.__index__()
    if n == 0:
        identity = eye(x.shape[-1], dtype=x.dtype, device=x._device_id)
        return _core.broadcast_to(identity, x.shape).copy()
    if n < 0:
        x, n = inv(x), -n
    result = x
    for bit in f"{n:b}"[1:]:
        result = result @ result
        if bit == "1":
            result = result @ x
    return result


def _greatest(x: Array, axis: Axes, keepdims: bool) -> Array:
    """The maximum of magnitudes, which is zero if there are none."""
    return x.max(axis, keepdims=keepdims) if x.size else x.sum(axis, keepdims=keepdims)


def vector_norm(x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2) -> Array:
    """The `ord`-norm of the vectors along some axes, or of the flattened array."""
    array = inexact(operand(x))
    if ord is None or ord == 2:
        return sqrt(squared_magnitude(array).sum(axis, keepdims=keepdims))
    if isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    sizes, order = abs(array), float(ord)
    if order == np.inf:
        return _greatest(sizes, axis, keepdims)
    if order == -np.inf:
        return sizes.min(axis, keepdims=keepdims)
    if order == 0:
        return (sizes != 0).sum(axis, sizes.dtype, keepdims=keepdims)
    if order == 1:
        return sizes.sum(axis, keepdims=keepdims)
    return (sizes**order).sum(axis, keepdims=keepdims) ** (1 / order)


def _matrix_norm(x: Array, rows: int, columns: int, keepdims: bool, ord: Any) -> Array:
    axes = (rows, columns)
    if ord in (None, "fro", "f"):
        return vector_norm(x, axis=axes, keepdims=keepdims)
    if ord in (1, -1, np.inf, -np.inf):
        sizes = abs(x).sum(rows if ord in (1, -1) else columns, keepdims=True)
    elif ord in (2, -2, "nuc"):
        values = svdvals(_views.moveaxis(x, axes, (-2, -1)))
        sizes = _views.moveaxis(values[..., None], (-2, -1), axes)
    else:
        raise ValueError(f"Invalid norm order {ord!r} for matrices.")
    if ord == "nuc":
        return sizes.sum(axes, keepdims=keepdims)
    return _greatest(sizes, axes, keepdims) if ord > 0 else sizes.min(axes, keepdims=keepdims)


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    """The `ord`-norm of each matrix."""
    return norm(x, ord, (-2, -1), keepdims)


def norm(x: Operand, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """A vector norm over one axis or a matrix norm over two, as numpy.linalg.norm."""
    array = operand(x)
    if ord is None and axis is None:
        if array.dtype.kind == "f" and not keepdims:
            return sqrt((array * array).sum())
        return vector_norm(array, keepdims=keepdims)
    axes = axis_tuple(axis, array.ndim)
    if len(axes) == 1:
        return vector_norm(array, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) == 2:
        return _matrix_norm(inexact(array), axes[0], axes[1], keepdims, ord)
    raise ValueError("Improper number of dimensions to norm.")
