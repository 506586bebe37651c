"""Whatever a solver can multiply by, in one form."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._functions.common import DType, cast, common_pin, squared_magnitude
from .._numpy.fallback import fall_back
from ._matrix import csr_array, dense_operand
from ._product import Product
from ._structure import is_scipy_matrix


class Operator:
    """A square linear map. SciPy's solvers take one too, since it has `shape` and `matvec`."""

    __array_ufunc__ = None

    def __init__(
        self, apply: Callable[[Array], Array], shape: Any, dtype: Any, pin: str = "auto"
    ) -> None:
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(f"expected a square matrix, but the shape is {shape}")
        self._apply, self._device_id = apply, pin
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


def pin_of(*given: Any) -> str:
    """The device of a result computed from those of these that are pyvcl's."""
    return common_pin(each for each in given if hasattr(each, "_device_id"))


def as_vector(name: str, given: Any, length: int) -> Array:
    try:
        x = _core.asarray(given)
    except _core.Unsupported as error:
        raise TypeError(f"{name} must be a dense vector: {error}") from None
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


class Basis:
    """Orthonormal `rows`, with the coefficients of the vector that each was made from.

    These gather in one table, since a device would be waited for to make each an array of its own.
    """

    def __init__(self, count: int, length: int, dtype: DType, pin: str) -> None:
        self.rows = _core.empty((count, length), dtype, pin)
        self._table = _core.full((count, count), 0, dtype, pin)

    def extend(self, size: int, w: Array, first: int = 0) -> None:
        """Makes `rows[size]` the unit vector along what the rows before it leave of `w`.

        Projecting twice is as accurate as taking one row at a time, and needs only four passes
        however many rows there are. Along the rows before `first`, `w` is known to have only
        rounding errors, for which once is enough.
        """
        parts = []
        for rows in (self.rows[first:size], self.rows[:size]):
            parts.append((rows @ w.conj()).conj() if w.dtype.kind == "c" else rows @ w)
            w = w - parts[-1] @ rows
        (most, rest), length = parts, norm(w)
        self.rows[size] = w / length
        self._table[size, :first] = rest[:first]
        self._table[size, first:size] = rest[first:] + most
        self._table[size, size] = length
        _core.launch(self._table)

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        """For each of these rows, the coefficients along the rows up to itself."""
        return [line[: start + i + 1] for i, line in enumerate(np.array(self._table[start:stop]))]
