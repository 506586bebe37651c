"""Functions that tell what kind of number each element is, or take it apart."""

from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, iota, plain
from .._numpy.registry import implements
from .common import (
    Operand,
    as_scalar,
    cast,
    flat,
    in_c_order,
    integer,
    maximum,
    minimum,
    select,
    store,
)

_copysign = _core.elementwise["copysign"]
_nextafter = _core.elementwise["nextafter"]
_trunc = _core.elementwise["trunc"]
_exponent = _core.special["exponent"]
_scale = _core.special["scale"]

# Enough to take any float64 from one end of its range past the other.
_MOST_DOUBLINGS = 4096


def _real(values: Operand) -> Array:
    x = plain(values)
    if x.dtype.kind != "f":
        raise Unsupported
    return x


@implements("isposinf")
def isposinf(x: Operand, out: Any = None) -> Array:
    """Whether each element is positive infinity."""
    return store(_real(x) == np.inf, out)


@implements("isneginf")
def isneginf(x: Operand, out: Any = None) -> Array:
    """Whether each element is negative infinity."""
    return store(_real(x) == -np.inf, out)


@implements("iscomplex")
def iscomplex(x: Operand) -> Array:
    """Whether each element has an imaginary part other than zero."""
    z = plain(x)
    if z.dtype.kind == "c":
        return z.imag != 0
    return as_scalar(_core.full(z.shape, False, np.bool_, z._device_id))


@implements("isreal")
def isreal(x: Operand) -> Array:
    """Whether each element's imaginary part is zero."""
    if not isinstance(x, Array | np.ndarray):  # For a Python number, NumPy gives a Python bool.
        raise Unsupported
    return plain(x).imag == 0


@implements("real_if_close")
def real_if_close(a: Operand, tol: float = 100) -> Array:
    """A view of the real part if all imaginary parts are within `tol` epsilons; otherwise `a`."""
    if type(a) is not Array or a._is_scalar or type(tol) not in (int, float):
        raise Unsupported
    if a.dtype.kind != "c":
        return a
    limit = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return a.real if (abs(a.imag) < limit).all() else a


@implements("array_equiv")
def array_equiv(a1: Operand, a2: Operand) -> bool:
    """Whether two arrays broadcast together, and are then equal."""
    if not all(isinstance(x, Array | np.ndarray) for x in (a1, a2)):
        raise Unsupported
    x, y = plain(a1), plain(a2)
    pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
    return all(m == n or 1 in (m, n) for m, n in pairs) and bool((x == y).all())


@implements("fix")
def fix(x: Operand, out: Any = None) -> Array:
    """Each element rounded towards zero."""
    if NUMPY_RELEASE >= 5 or out is not None:  # NumPy warns that it is deprecated.
        raise Unsupported
    return _trunc(_real(x))


def _bit_places(x: Array, axis: Any, bitorder: Any) -> Array:
    """How far up each bit of a byte lies."""
    if x.size == 0 or bitorder not in ("big", "little"):
        raise Unsupported
    if axis is not None and (x.ndim != 1 or integer(axis) not in (0, -1)):
        raise Unsupported
    places = cast(iota(8, None), np.uint8)
    return 7 - places if bitorder == "big" else places


@implements("packbits")
def packbits(a: Operand, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """The truth of each eight elements as the bits of a byte."""
    x = plain(a)
    places = _bit_places(x, axis, bitorder)
    if x.dtype.kind not in "biu":
        raise Unsupported
    bits = _core.concat([flat(x) != 0, _core.full(-x.size % 8, False, np.bool_, None)], 0)
    return (cast(bits, np.uint8).reshape(-1, 8) << places).sum(1, np.uint8)


@implements("unpackbits")
def unpackbits(
    a: Operand, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of each byte, as eight elements."""
    x = plain(a)
    places = _bit_places(x, axis, bitorder)
    if x.dtype != np.uint8 or count is not None:
        raise Unsupported
    return flat(in_c_order(flat(x)[:, None] >> places & 1))


# The ufuncs. Their operands have the dtypes of NumPy's loop.


def _modf(x: Array) -> tuple[Array, Array]:
    whole = _trunc(x)
    return _copysign(select(x == whole, 0, x - whole), x), whole


def _frexp(x: Array) -> tuple[Array, Array]:
    exponents = _exponent(x)
    return _scale(x, -exponents), cast(exponents, np.int32)


def _ldexp(x: Array, exponents: Any) -> Array:
    n = plain(exponents)
    if n.dtype.kind != "i":
        raise TypeError("ldexp needs integer exponents")
    return _scale(x, cast(minimum(maximum(n, -_MOST_DOUBLINGS), _MOST_DOUBLINGS), x.dtype))


def _spacing(x: Array) -> Array:
    infinity = x.dtype.type(np.inf)
    return _nextafter(x, select(x < 0, -infinity, infinity)) - x


def _bitwise_count(x: Array) -> Array:
    """Adds neighbouring bits, then pairs, then nibbles, and then all the bytes."""
    if x.dtype.kind not in "iu":
        raise TypeError("bitwise_count needs integers")
    bits, ones = cast(abs(x), f"u{x.itemsize}"), 256**x.itemsize // 255
    bits = bits - (bits >> 1 & 0x55 * ones)
    bits = (bits & 0x33 * ones) + (bits >> 2 & 0x33 * ones)
    bits = (bits + (bits >> 4)) & 0x0F * ones
    return cast(bits * ones >> 8 * x.itemsize - 8, np.uint8)


UFUNCS: dict[Any, Any] = {
    np.modf: _modf,
    np.frexp: _frexp,
    np.ldexp: _ldexp,
    np.spacing: _spacing,
    np.bitwise_count: _bitwise_count,
}
