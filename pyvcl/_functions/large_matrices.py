"""Factorisations of one large matrix, where a device may have a library for them.

No worker decides that a matrix is singular. It leaves NaN in any result that is in doubt, and NumPy
then gets the whole call.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from .. import _core
from .._compat.numpy_lapack import find_ufuncs
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from .common import DType, Operand, cast

# As vcl_factor_option has them.
_SOLVE, _INVERT, _DETERMINANT, _CHOLESKY, _CHOLESKY_UPPER = range(5)
# LAPACK is done with less than the factors of 256 x 256 before a GPU has begun.
_LEAST_WORK, _LEAST_ROWS = 256**3, 32

_isfinite = _core.elementwise["isfinite"]
_core.use_lapack_loops(*find_ufuncs())


def _factor(option: int, x: Array, sides: Array) -> tuple[Array, DType]:
    """Also gives the dtype of NumPy's result, which it computes in float64 all the same."""
    if x.ndim != 2 or sides.ndim != 2 or not x.shape[0] == x.shape[1] == sides.shape[0]:
        raise Unsupported
    rows, count = len(x), sides.shape[1] if option in (_SOLVE, _INVERT) else 0
    if rows < _LEAST_ROWS or sides.size == 0 or rows**2 * (rows + 3 * count) < _LEAST_WORK:
        raise Unsupported
    if not _core.factor_may_move(x, sides):
        raise Unsupported
    dtype = np.result_type(*(y.dtype if y.dtype.kind in "fc" else float for y in (x, sides)))
    wide = np.promote_types(dtype, float)
    return _core.factor(option, cast(x, wide), cast(sides, wide)), dtype


def _matrix(option: int, x: Array, sides: Array) -> Array:
    wide, dtype = _factor(option, x, sides)
    if math.isnan(wide.item(0).real):
        raise Unsupported
    result = cast(wide, dtype)
    is_numpys = wide.dtype == dtype and wide._is_for_host
    if not is_numpys and not _isfinite(result).all():
        raise Unsupported
    return result


def _sign_and_logarithm(x: Array) -> tuple[Any, float, DType]:
    pair, dtype = _factor(_DETERMINANT, x, x)
    [(sign, logarithm)] = pair.tolist()
    if math.isnan(sign.real) or not logarithm.real < math.inf:
        raise Unsupported
    return sign, logarithm.real, dtype


def _scalar(value: Any, dtype: DType, like: Array) -> Array:
    return _core.full((), dtype.type(value), dtype, like._device_id)[()]


@cache
def _pair_type() -> Any:
    """It has no public name."""
    return type(np.linalg.slogdet([[1.0]]))


def solve(x: Array, b: Array) -> Array:
    return _matrix(_SOLVE, x, b[:, None]).reshape(-1) if b.ndim == 1 else _matrix(_SOLVE, x, b)


def inv(x: Array) -> Array:
    return _matrix(_INVERT, x, x)


def cholesky(x: Array, upper: bool) -> Array:
    return _matrix(_CHOLESKY_UPPER if upper else _CHOLESKY, x, x)


def det(x: Array) -> Array:
    sign, logarithm, dtype = _sign_and_logarithm(x)
    if logarithm > math.log(np.finfo(dtype).max) - 1:  # NumPy may have an overflow to warn of.
        raise Unsupported
    return _scalar(sign * type(sign)(math.exp(logarithm)), dtype, x)


@implements("linalg.slogdet", export=False)
def slogdet(a: Operand) -> Any:
    x = plain(a)
    sign, logarithm, dtype = _sign_and_logarithm(x)
    pair = _scalar(sign, dtype, x), _scalar(logarithm, np.finfo(dtype).dtype, x)
    return _pair_type()(*pair)
