"""Reads a matrix in any of SciPy's forms as CSR arrays on the host, and checks them."""

import operator
import sys
from typing import Any, NamedTuple

import numpy as np

from .._functions.common import DTYPES


class Structure(NamedTuple):
    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shape: tuple[int, int]


def is_scipy_matrix(given: Any) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(given))


def read(given: Any, shape: Any, dtype: Any) -> Structure:
    """The arrays may be the caller's own."""
    if not (isinstance(given, tuple) and len(given) == 3):
        matrix = _converted(given, shape, dtype)
        if shape is not None and tuple(shape) != matrix.shape:
            raise ValueError(f"the shape {shape} is not the matrix's, which is {matrix.shape}")
        given, shape = (matrix.data, matrix.indices, matrix.indptr), matrix.shape
    data = np.asarray(given[0], dtype)
    if data.dtype.newbyteorder("=") not in DTYPES:
        raise ValueError(f"a sparse matrix cannot hold {data.dtype}")
    indices, indptr = _integers("indices", given[1]), _integers("indptr", given[2])
    if data.shape != indices.shape:
        raise ValueError(f"data has the shape {data.shape}, and indices {indices.shape}")
    _check_starts(indptr, len(indices))
    data, indices = data[: indptr[-1]], indices[: indptr[-1]]
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    return Structure(data, indices, indptr, _checked_shape(shape, indices, len(indptr) - 1))


def _converted(given: Any, shape: Any, dtype: Any) -> Any:
    import scipy.sparse

    if not scipy.sparse.issparse(given):
        entries = given if isinstance(given, tuple) else np.asarray(given)
        if isinstance(entries, np.ndarray) and entries.ndim == 0:
            raise TypeError(f"expected the entries of a matrix, not {type(given).__name__}")
        return scipy.sparse.csr_array(entries, shape=shape, dtype=dtype)
    if given.format == "csr":
        return given
    # SciPy's conversions trust the structure. Its own checks miss these, and may change the matrix.
    if given.format in ("csc", "bsr"):
        _check_starts(given.indptr, len(given.indices))
    if given.format == "lil":
        lengths = list(map(len, given.rows))
        if len(lengths) != given.shape[0] or lengths != list(map(len, given.data)):
            raise ValueError("each row of a LIL matrix needs as many values as indices")
    given = given.copy()
    if hasattr(given, "check_format"):
        given.check_format(full_check=True)
    return given.tocsr()


def _integers(name: str, given: Any) -> np.ndarray:
    array = np.asarray(given)
    if array.ndim != 1 or (array.dtype.kind not in "iu" and array.size):
        raise ValueError(
            f"{name} must be a vector of integers, not {array.dtype} of shape {array.shape}"
        )
    return array if array.size else array.astype(np.int32)


def _check_starts(indptr: np.ndarray, entries: int) -> None:
    if not len(indptr) or indptr[0] != 0:
        raise ValueError("indptr must start with 0")
    falls = indptr[1:] < indptr[:-1]
    if falls.any():
        raise ValueError(f"indptr must not decrease, as it does after element {falls.argmax()}")
    if indptr[-1] > entries:
        raise ValueError(f"indptr ends at {indptr[-1]}, but there are only {entries} entries")


def _checked_shape(shape: Any, indices: np.ndarray, rows: int) -> tuple[int, int]:
    lowest, highest = (int(indices.min()), int(indices.max())) if indices.size else (0, -1)
    if shape is None and not indices.size:
        raise ValueError("a matrix without entries needs a shape")
    found = (rows, highest + 1) if shape is None else tuple(map(operator.index, shape))
    if len(found) != 2 or not all(0 <= length < 2**63 for length in found):
        raise ValueError(f"a sparse matrix has two lengths from 0 to 2**63 - 1, and not {found}")
    if found[0] != rows:
        raise ValueError(f"indptr has {rows + 1} elements, but {found[0]} rows need {found[0] + 1}")
    if lowest < 0 or highest >= found[1]:
        index = lowest if lowest < 0 else highest
        raise ValueError(f"the column index {index} is out of range for the shape {found}")
    return found[0], found[1]
