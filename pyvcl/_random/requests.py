"""Reads the arguments of NumPy's draws. Each function has the signature of the method of its name.

They take only what NumPy is sure to accept, so that every error is NumPy's own.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core import MAX_DIMS, Unsupported
from .._functions.common import DType, integer_limits

# In the order of vcl_draw_kind.
UNIFORM, NORMAL, INTEGERS, LEGACY_UNIFORM, LEGACY_NORMAL, LEGACY_INTEGERS = range(6)

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

_INTEGER_TYPES = frozenset({int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])})
_REAL_TYPES = _INTEGER_TYPES | {float, np.float32, np.float64}
_REAL_DTYPES = (FLOAT64, FLOAT32)
_INTEGER_DTYPES = tuple(map(np.dtype, "lLiIhHbB"))
_MOST_ELEMENTS = 2**40


class Request(NamedTuple):
    """The fields of vcl_draw. The defaults change no real number, not even a zero's sign."""

    kind: int
    dtype: DType
    shift: float = -0.0
    scale: float = 1.0
    least: int = 0
    span: int = 0


Reading: TypeAlias = tuple[Request, tuple[int, ...]]


def _shape(size: Any) -> tuple[int, ...]:
    lengths = size if type(size) in (tuple, list) else (size,)
    shape = tuple(map(_integer, lengths))
    if not 0 < len(shape) <= MAX_DIMS or min(shape) < 1 or math.prod(shape) > _MOST_ELEMENTS:
        raise Unsupported
    return shape


def _integer(value: Any) -> int:
    if type(value) not in _INTEGER_TYPES:
        raise Unsupported
    return int(value)


def _real(value: Any) -> float:
    if type(value) not in _REAL_TYPES or (type(value) is int and abs(value) >= 2**63):
        raise Unsupported
    return float(value)


def _dtype(given: Any, allowed: tuple[DType, ...]) -> DType:
    """By identity, since a dtype with metadata, or a long long, is equal to a plain one."""
    found = np.dtype(given) if isinstance(given, type | str | np.dtype) else None
    for each in allowed:
        if found is each:
            return each
    raise Unsupported


def _scaled(kind: int, shift: float, scale: float, size: Any) -> Reading:
    if not (math.isfinite(shift) and math.isfinite(scale)) or math.copysign(1, scale) < 0:
        raise Unsupported
    return Request(kind, FLOAT64, shift, scale), _shape(size)


def _bounded(kind: int, low: Any, high: Any, size: Any, dtype: DType, is_closed: bool) -> Reading:
    least, most = (0, _integer(low)) if high is None else (_integer(low), _integer(high))
    most -= not is_closed
    lowest, highest = integer_limits(dtype)
    if not lowest <= least < most <= highest:
        raise Unsupported
    return Request(kind, dtype, least=least % 2**64, span=most - least), _shape(size)


def _standard(kind: int, size: Any, dtype: Any, out: Any) -> Reading:
    if out is not None:
        raise Unsupported
    return Request(kind, _dtype(dtype, _REAL_DTYPES)), _shape(size)


# Generator


def random(size: Any = None, dtype: Any = FLOAT64, out: Any = None) -> Reading:
    return _standard(UNIFORM, size, dtype, out)


def standard_normal(size: Any = None, dtype: Any = FLOAT64, out: Any = None) -> Reading:
    return _standard(NORMAL, size, dtype, out)


def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Reading:
    return _scaled(UNIFORM, _real(low), _real(high) - _real(low), size)


def normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Reading:
    return _scaled(NORMAL, _real(loc), _real(scale), size)


def integers(
    low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: Any = False
) -> Reading:
    if type(endpoint) is not bool:
        raise Unsupported
    return _bounded(INTEGERS, low, high, size, _dtype(dtype, _INTEGER_DTYPES), endpoint)


# RandomState


def legacy_random(size: Any = None) -> Reading:
    return Request(LEGACY_UNIFORM, FLOAT64), _shape(size)


def legacy_standard_normal(size: Any = None) -> Reading:
    return Request(LEGACY_NORMAL, FLOAT64), _shape(size)


def legacy_rand(*lengths: Any) -> Reading:
    return legacy_random(lengths)


def legacy_randn(*lengths: Any) -> Reading:
    return legacy_standard_normal(lengths)


def legacy_uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Reading:
    return _scaled(LEGACY_UNIFORM, _real(low), _real(high) - _real(low), size)


def legacy_normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Reading:
    return _scaled(LEGACY_NORMAL, _real(loc), _real(scale), size)


def legacy_randint(low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Reading:
    reading = _bounded(LEGACY_INTEGERS, low, high, size, _dtype(dtype, _INTEGER_DTYPES[:4]), False)
    if reading[0].span >= 2**32:
        raise Unsupported
    return reading
