"""Polynomials, as vectors of coefficients with the highest power first."""

import numpy as np

from .. import _core
from .._core import Array, Unsupported, iota, plain
from .._numpy.registry import implements
from .common import Operand, cast, in_c_order, integer, promoted_dtype, select
from .creation import zeros_like
from .signals import convolve


def _array(value: Operand) -> Array:
    if isinstance(value, np.poly1d):  # NumPy answers in kind.
        raise Unsupported
    return plain(value)


def _coefficients(p: Operand) -> Array:
    x = _array(p)
    if x.ndim != 1 or x.size == 0:
        raise Unsupported
    return x


@implements("polyval")
def polyval(p: Operand, x: Operand) -> Array:
    """The polynomial's value at each of `x`, by Horner's rule."""
    coefficients, points = _coefficients(p), _array(x)
    if coefficients.size > max(points.size, 64):
        raise Unsupported
    result = zeros_like(points)
    for coefficient in coefficients:
        result = result * points + coefficient
    return result


def _aligned(a1: Operand, a2: Operand) -> list[Array]:
    pair = _coefficients(a1), _coefficients(a2)
    length = max(map(len, pair))
    return [_core.concat([_core.full(length - len(p), 0, p.dtype, None), p], 0) for p in pair]


@implements("polyadd")
def polyadd(a1: Operand, a2: Operand) -> Array:
    """The sum of two polynomials."""
    first, second = _aligned(a1, a2)
    return first + second


@implements("polysub")
def polysub(a1: Operand, a2: Operand) -> Array:
    """The difference of two polynomials."""
    first, second = _aligned(a1, a2)
    return first - second


@implements("polymul")
def polymul(a1: Operand, a2: Operand) -> Array:
    """The product of two polynomials."""
    first, second = _coefficients(a1), _coefficients(a2)
    if not (first[0] and second[0]):  # NumPy drops leading zeros.
        raise Unsupported
    return convolve(first, second)


@implements("polyder")
def polyder(p: Operand, m: int = 1) -> Array:
    """The polynomial's `m`th derivative."""
    result, m = _coefficients(p), integer(m)
    if not 0 < m < min(result.size, 64):
        raise Unsupported
    for _ in range(m):
        result = result[:-1] * (result.size - 1 - iota(result.size - 1, None))
    return result


@implements("polyint")
def polyint(p: Operand, m: int = 1, k: Operand = None) -> Array:
    """The polynomial's `m`th antiderivative."""
    result, m = _coefficients(p), integer(m)
    if not 0 < m < 64 or k is not None:
        raise Unsupported
    for _ in range(m):
        terms = result / (result.size - iota(result.size, None))
        result = _core.concat([terms, _core.full(1, 0, np.float64, None)], 0)
    return result


@implements("vander")
def vander(x: Operand, N: int | None = None, increasing: bool = False) -> Array:
    """A matrix with the first `N` powers of the vector `x` as its columns."""
    base = plain(x)
    count = base.size if N is None else integer(N)
    if base.ndim != 1 or base.size == 0 or count < 1 or base.dtype.kind == "c":
        raise Unsupported
    dtype = promoted_dtype(base, np.int64)
    factors = select(iota(count, None) == 0, 1, cast(base, dtype)[:, None])
    powers = _core.scan("prod", factors, 1, dtype)
    return in_c_order(powers) if increasing else powers[:, ::-1].copy()
