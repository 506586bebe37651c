"""The public matrix type."""

import operator
from functools import cached_property
from pickle import UnpicklingError
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._exchange import available_device
from .._functions.common import DType, common_pin
from . import _structure
from ._product import Product

# Raise this when `restore` needs other arguments, and keep reading every earlier version.
_PICKLE_VERSION = 1


class csr_array:
    """A matrix in compressed sparse rows, which never changes once it is made.

    `arg1` is a SciPy matrix of any format, a dense matrix, a shape, `(data, (rows, columns))` or
    `(data, indices, indptr)`. It is always copied. A `device` pins the matrix and its products.
    """

    __module__ = "pyvcl.sparse"
    __array_ufunc__ = None  # So that `x @ A` comes here.
    ndim = 2

    def __init__(
        self,
        arg1: Any,
        shape: Any = None,
        dtype: Any = None,
        copy: bool = False,
        *,
        maxprint: int | None = None,
        device: Any = None,
    ) -> None:
        if isinstance(arg1, csr_array):
            device = arg1.device if device is None else device
            shape = arg1.shape if shape is None else shape
            arg1 = arg1._on_host()[:3]
        elif device is None:
            parts = arg1 if isinstance(arg1, tuple) else [arg1]
            pin = common_pin(each for each in parts if type(each) is Array)
            device = None if pin == "auto" else pin
        data, indices, indptr, shape = _structure.read(arg1, shape, dtype)
        # Narrow indices spare a quarter of the bytes that a product in float64 reads.
        kept = np.int32 if max(*shape, len(data)) < 2**31 else np.int64
        is_wide = kept is np.int64 or max(indices.itemsize, indptr.itemsize) > 4
        self._index_dtype: Any = np.int64 if is_wide else np.int32
        arrays = data, indices.astype(kept, copy=False), indptr.astype(kept, copy=False)
        values, columns, starts = (_core.asarray(x, device=device, copy=True) for x in arrays)
        self._product = Product(values, columns, starts, shape, int(np.diff(indptr).max(initial=0)))

    @property
    def shape(self) -> tuple[int, int]:
        return self._product.shape

    @property
    def dtype(self) -> DType:
        return self._product.dtype

    @property
    def nnz(self) -> int:
        """The number of stored entries, with duplicates and zeros."""
        return self._product.data.size

    @property
    def device(self) -> Any:
        return self._product.data.device

    @property
    def T(self) -> "csr_array":
        """The transpose. SciPy makes it on first use, and this matrix keeps it."""
        return self._transpose

    @cached_property
    def _transpose(self) -> "csr_array":
        return csr_array(self.to_scipy().T.tocsr(), device=self.device)

    def diagonal(self, k: int = 0) -> Array:
        """The elements `[i, i + k]`."""
        k = min(max(operator.index(k), -self.shape[0]), self.shape[1])
        data, indices, indptr, (height, width) = self._on_host()
        rows = np.repeat(np.arange(height), np.diff(indptr))
        found = np.flatnonzero(indices - rows == k)
        result = np.zeros(min(height + min(k, 0), width - max(k, 0)), self.dtype)
        with np.errstate(all="ignore"):
            np.add.at(result, rows[found] + min(k, 0), data[found])
        return _core.asarray(result, device=self.device)

    def to_scipy(self) -> Any:
        """A copy, as a `scipy.sparse.csr_array`."""
        import scipy.sparse

        *arrays, shape = self._on_host()
        return scipy.sparse.csr_array(tuple(arrays), shape=shape)

    def _on_host(self) -> _structure.Structure:
        own, index = self._product, self._index_dtype
        return _structure.Structure(
            np.array(own.data), np.array(own.indices, index), np.array(own.indptr, index), own.shape
        )

    def __matmul__(self, other: Any) -> Array:
        return self._product(dense_operand(other))

    def __rmatmul__(self, other: Any) -> Array:
        x = dense_operand(other)
        if x.ndim not in (1, 2) or x.shape[-1] != self.shape[0]:
            raise ValueError(f"{x.shape} cannot multiply a sparse matrix of shape {self.shape}")
        return self.T._product(x.T).T

    def __repr__(self) -> str:
        return f"<pyvcl csr_array of {self.dtype}, shape {self.shape}, {self.nnz} stored entries>"

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (_PICKLE_VERSION, *self._on_host(), self._product.data._device_id)


def dense_operand(given: Any) -> Array:
    if type(given) is Array:
        return given
    if isinstance(given, csr_array) or _structure.is_scipy_matrix(given):
        raise TypeError("pyvcl does not multiply two sparse matrices; use to_scipy()")
    return _core.asarray(given)


def restore(version: int, *state: Any) -> csr_array:
    """Rebuilds a pickled matrix. Stored pickles name this function, so it must never move."""
    if type(version) is not int or version != _PICKLE_VERSION:
        raise UnpicklingError(f"this pyvcl cannot read a matrix pickled in format {version!r}")
    try:
        data, indices, indptr, shape, device = state
        return csr_array((data, indices, indptr), shape, device=available_device(device))
    except (TypeError, ValueError) as error:
        raise UnpicklingError(f"a pickled pyvcl matrix is damaged: {error}") from error
