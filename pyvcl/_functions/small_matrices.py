"""Batches of small matrices, in our own kernels. A single one is for large_matrices.py."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.fallback import run_numpy
from .._numpy.registry import implements
from . import large_matrices
from .common import Operand, cast, isnan

# As vcl_matrices_option has them.
_SOLVE, _INVERT, _DETERMINANT, _CHOLESKY, _NARROW = range(5)
_MOST_ROWS = 8


def _check(x: Array) -> Array:
    if x.dtype.kind == "c" or x.size == 0 or max(x.shape[-2:]) > _MOST_ROWS:
        raise Unsupported
    # NumPy's result follows the memory order of the batch's axes.
    steps = [abs(s) for s, n in zip(x.strides[:-2], x.shape[:-2], strict=True) if s and n > 1]
    if steps != sorted(steps, reverse=True):
        raise Unsupported
    return x


def _squares(x: Array) -> Array:
    if x.ndim < 3 or x.shape[-1] != x.shape[-2]:
        raise Unsupported
    return _check(x)


def _factor(option: int, function: Callable[..., Any], *operands: Array) -> Array:
    """The operands have the same batch. As in NumPy, float32 is computed in float64."""
    is_narrow = all(x.dtype == np.float32 for x in operands)
    batches = [x.reshape(-1, *x.shape[-2:]) for x in operands]
    wide = [cast(x, np.float64) for x in batches]
    result = _core.factor_matrices(option + _NARROW * is_narrow, wide[0], wide[-1])
    doubts = isnan(result if result.ndim == 1 else result[:, 0, 0])
    if is_narrow:
        result = cast(result, np.float32)
    if doubts.any():
        places = _core.flatnonzero(doubts)
        if 4 * places.size > doubts.size:
            raise Unsupported
        result[places] = _by_lapack(function, [x[places] for x in batches])
    return result.reshape(operands[0].shape[:-2] + result.shape[1:])


def _by_lapack(function: Callable[..., Any], batches: list[Array]) -> Any:
    """It judges what is singular or not finite. If it objects, NumPy gets the whole call."""
    try:
        with np.errstate(all="raise", under="ignore"):
            return run_numpy(function, *batches)
    except (np.linalg.LinAlgError, FloatingPointError):
        raise Unsupported from None


@implements("linalg.inv", export=False)
def inv(a: Operand) -> Array:
    x = plain(a)
    return large_matrices.inv(x) if x.ndim == 2 else _factor(_INVERT, np.linalg.inv, _squares(x))


@implements("linalg.det", export=False)
def det(a: Operand) -> Array:
    x = plain(a)
    if x.ndim == 2:
        return large_matrices.det(x)
    return _factor(_DETERMINANT, np.linalg.det, _squares(x))


@implements("linalg.cholesky", export=False)
def cholesky(a: Operand, /, *, upper: bool = False) -> Array:
    x = plain(a)
    if x.ndim == 2:
        return large_matrices.cholesky(x, upper)
    lower = _factor(_CHOLESKY, np.linalg.cholesky, _squares(x).mT if upper else _squares(x))
    return lower.mT.copy() if upper else lower


@implements("linalg.solve", export=False)
def solve(a: Operand, b: Operand) -> Array:
    x, given = plain(a), plain(b)
    if x.ndim == 2:
        return large_matrices.solve(x, given)
    sides = given[:, None] if given.ndim == 1 else given
    if sides.ndim < 2 or _check(sides).shape[-2] != _squares(x).shape[-1]:
        raise Unsupported
    batch = x.shape[:-2]
    if sides.shape[:-2] != batch:
        try:
            batch = np.broadcast_shapes(batch, sides.shape[:-2])
        except ValueError:
            raise Unsupported from None
        x, sides = (_core.broadcast_to(each, batch + each.shape[-2:]) for each in (x, sides))
    result = _factor(_SOLVE, np.linalg.solve, x, sides)
    return result.reshape(result.shape[:-1]) if given.ndim == 1 else result
