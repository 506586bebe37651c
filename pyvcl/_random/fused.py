"""PCG64's uniforms as lazy integer arithmetic, so that a device makes them where they are used.

The stream is laid out in rows. A word's state is the one before its row, times its column's factor,
plus its column's term. So only tables of about the square root of the size leave the host.
"""

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported
from .requests import FLOAT32, UNIFORM, Request

# Fewer are quicker to copy than their tables are to make.
_LEAST_ELEMENTS = 1 << 16
# The result of accelerated code must fit in memory, which is found out only after the draw.
_MOST_BYTES = _core.devices(False)[0][3]
_LOWER_HALF = 0xFFFFFFFF


def _suits(request: Request, shape: tuple[int, ...], device: Any) -> bool:
    """On the host, one multiplication of 128 bits a word is far less work."""
    return (
        request.kind == UNIFORM
        and _LEAST_ELEMENTS <= math.prod(shape) <= _MOST_BYTES // 8
        and not _core.empty(1, FLOAT32, device)._is_for_host
        and (request.dtype is FLOAT32 or _core.has_float64(device))
    )


def _upper_product(a: Array, b: Array) -> Array:
    a_low, a_high, b_low, b_high = a & _LOWER_HALF, a >> 32, b & _LOWER_HALF, b >> 32
    first = a_high * b_low + (a_low * b_low >> 32)
    second = a_low * b_high + (first & _LOWER_HALF)
    return a_high * b_high + (first >> 32) + (second >> 32)


def _words(positions: Array, rows: Array, columns: Array) -> Array:
    row = positions >> columns.shape[1].bit_length() - 1
    state_low, state_high = (_core.look_up(each, row) for each in rows)
    factor_low, factor_high, term_low, term_high = (_core.look_up(x, positions) for x in columns)
    low = state_low * factor_low + term_low
    high = _upper_product(state_low, factor_low) + state_low * factor_high + state_high * factor_low
    high = high + term_high + (low < term_low)
    mixed, turn = high ^ low, high >> 58
    return (mixed >> turn) | (mixed << (-turn & 63))


def uniforms(
    request: Request, shape: tuple[int, ...], device: Any, bits: Any, lock: Any
) -> Array | None:
    """None, with the generator untouched, for a draw that the host has to make."""
    if not _suits(request, shape, device):
        return None
    count, takes_halves = math.prod(shape), request.dtype is FLOAT32
    side = 1 << ((count - 1).bit_length() + 1) // 2
    try:
        tables = _core.skip_pcg64(count, takes_halves, side, bits, lock)
    except Unsupported:
        return None
    rows, columns = (_core.asarray(table, device=device, copy=True) for table in tables)
    index = _core.iota(count, device)
    if takes_halves:
        shifts = ((index & 1) * 32 + 8).astype(np.uint64)
        values = (_words(index >> 1, rows, columns) >> shifts & 0xFFFFFF).astype(FLOAT32) * 2.0**-24
    else:
        fractions = (_words(index, rows, columns) >> 11).astype(request.dtype) * 2.0**-53
        values = fractions * request.scale + request.shift
    return values.reshape(shape)
