"""Whatever a solver can multiply by, in one form."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._functions.common import DType, cast, squared_magnitude
from .._numpy.fallback import fall_back
from ._matrix import csr_array, dense_operand
from ._product import Product
from ._structure import is_scipy_matrix


class Operator:
    """A square linear map. SciPy's solvers take one too, since it has `shape` and `matvec`."""

    __array_ufunc__ = None

    def __init__(
        self, apply: Callable[[Array], Array], shape: Any, dtype: Any, pin: str | None = None
    ) -> None:
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(f"expected a square matrix, but the shape is {shape}")
        self._apply, self._pin = apply, pin
        self.shape: tuple[int, int] = tuple(shape)
        self.dtype: DType = np.dtype(dtype)

    def matvec(self, x: Any) -> Array:
        """The product with a vector, or with each column of a matrix."""
        x = dense_operand(x)
        if x.ndim not in (1, 2) or x.shape[0] != self.shape[1]:
            raise ValueError(f"an operator of shape {self.shape} cannot multiply {x.shape}")
        return self._apply(x)

    __matmul__ = matvec


def as_operator(given: Any) -> Operator:
    if isinstance(given, Operator):
        return given
    if is_scipy_matrix(given):
        given = csr_array(given)
    if isinstance(given, csr_array):
        given = given._product
    if isinstance(given, Product):
        return Operator(given, given.shape, given.dtype, given.data._device_id)
    if isinstance(given, Array | np.ndarray):
        dense = _core.asarray(given if type(given) is Array else np.asarray(given))
        return Operator(dense.__matmul__, dense.shape, dense.dtype, dense._device_id)
    if hasattr(given, "shape") and hasattr(given, "matvec"):
        return _foreign_operator(given)
    raise TypeError(f"expected a matrix or a linear operator, not {type(given).__name__}")


def _foreign_operator(given: Any) -> Operator:
    """It gets an ndarray of its own, on the host, and may keep both that and its result."""

    def multiply(x: np.ndarray) -> np.ndarray:
        return np.array(given.matvec(x.copy())).reshape(x.shape)

    def apply(x: Array) -> Array:
        return _core.asarray(fall_back("matvec", multiply, (x,), {}, 0), device=x._device_id)

    dtype = getattr(given, "dtype", None)
    if dtype is None:
        dtype = multiply(np.zeros(given.shape[-1], np.int8)).dtype
    return Operator(apply, given.shape, dtype)


def floating(*dtypes: DType) -> DType:
    """The type that SciPy's solvers work in."""
    return np.result_type(*[each if each.kind in "fc" else np.float64 for each in dtypes])


def as_vector(name: str, given: Any, length: int) -> Array:
    x = _core.asarray(given)
    if x.shape not in ((length,), (length, 1)):
        raise ValueError(f"{name} has the shape {x.shape}, but the matrix has {length} rows")
    return x.reshape(-1)


def keeping_dtype(operator: Operator) -> Callable[[Array], Array]:
    def apply(x: Array) -> Array:
        product = operator._apply(x)
        if product.dtype.kind == "c" and x.dtype.kind != "c":
            raise TypeError("an operator gave complex values for a real system")
        return cast(product, x.dtype)

    return apply


def dot(x: Array, y: Array) -> Array:
    """With `x` conjugated."""
    return _core.matmul(x.conj() if x.dtype.kind == "c" else x, y)


def squared_norm(x: Array) -> Array:
    return _core.sum(squared_magnitude(x))


def norm(x: Array) -> Array:
    return squared_norm(x) ** 0.5


def extend_basis(basis: Array, size: int, w: Array, first: int = 0) -> Array:
    """Makes `basis[size]` the unit vector along what the rows before it leave of `w`.

    Gives the `size + 1` coefficients of `w`. Projecting twice is as accurate as taking one row at a
    time, and needs only four passes however many rows there are. Along the rows before `first`, `w`
    is known to have only rounding errors, for which once is enough.
    """
    parts = []
    for rows in (basis[first:size], basis[:size]):
        parts.append((rows @ w.conj()).conj() if w.dtype.kind == "c" else rows @ w)
        w = w - parts[-1] @ rows
    (most, rest), length = parts, norm(w)
    basis[size] = w / length
    column = _core.concat((rest[:first], rest[first:] + most, length.reshape(1)), 0)
    _core.launch(column)
    return column
