"""The product of a CSR matrix and a dense one, with SciPy's types."""

import numpy as np

from .. import _core
from .._core import Array
from .._functions.common import DType, cast, common_pin

# A fused product gives a thread or a work-item whole rows. With more entries than this for each
# column of the result, they wait for the longest, and fusion saves little of the traffic anyway.
_LONGEST_FUSED_ROW = 32


class Product:
    """Multiplies by the matrix of these arrays, which it neither copies nor checks."""

    def __init__(
        self, data: Array, indices: Array, indptr: Array, shape: tuple[int, int], longest_row: int
    ) -> None:
        self.data, self.indices, self.indptr = data, indices, indptr
        self.shape, self.dtype = shape, data.dtype
        self._longest_row = longest_row
        self._casts: dict[DType, Array] = {data.dtype: data}

    def __call__(self, x: Array) -> Array:
        if x.ndim not in (1, 2) or x.shape[0] != self.shape[1]:
            raise ValueError(f"a sparse matrix of shape {self.shape} cannot multiply {x.shape}")
        dtype = self.dtype if x.dtype is self.dtype else np.result_type(self.dtype, x.dtype)
        if not (self.data.size and x.size):
            return _core.full((self.shape[0], *x.shape[1:]), 0, dtype, common_pin([self.data, x]))
        # Narrower integers wrap to the same values, and a sum of booleans is true unless it is 0.
        computed = dtype if dtype.kind in "fc" else np.dtype(np.int64)
        if computed not in self._casts:
            self._casts[computed] = cast(self.data, computed)
        fuses = self._longest_row * x.shape[0] <= _LONGEST_FUSED_ROW * x.size
        values, x = self._casts[computed], cast(x, computed)
        return cast(_core.sparse_product(values, self.indices, self.indptr, x, fuses), dtype)
