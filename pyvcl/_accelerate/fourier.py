"""Models of `np.fft`, and of the functions of `scipy.fft` that have the same names.

SciPy's differ from NumPy's in giving C order, keeping float32 throughout, and making the transform
of real values exactly symmetric.
"""

import math
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from .. import _core
from .._compat import scipy_fft_backend
from .._core import Array, Model, Unsupported
from .._functions.common import along, in_c_order
from .._functions.fourier import (
    FORWARD,
    HALF,
    INEXACT,
    INVERSE,
    Norm,
    Step,
    along_axes,
    many_steps_of,
    scales_of,
    steps_of,
)
from .._numpy.registry import NATIVE

import_module("pyvcl.fft")  # It registers the shifts.

_FORMS = {"fft": FORWARD, "ifft": INVERSE, "rfft": HALF, "irfft": HALF | INVERSE}
_HERMITIAN = {"hfft": HALF | INVERSE, "ihfft": HALF}
_NAMES = {name + end for name in _FORMS for end in ("", "2", "n")} | {*_HERMITIAN}
# SciPy keeps its plans, and we cannot. On the host, only threads and many lines make up for that.
_LEAST_LINES, _LEAST_POINTS = 16, 1 << 17

_conjugate = _core.elementwise["conj"]


def numpy_model(callee: Any, uses: str) -> Model:
    return Model("numpy", uses, native=callee in NATIVE, warns=True, writes_all=True)


def scipy_model(callee: Any) -> Model | None:
    """It holds only for now, since another backend may be set at any time."""
    name = getattr(callee, "__name__", "")
    is_known = name in _NAMES and getattr(sys.modules["scipy.fft"], name, None) is callee
    return _scipy_model(name) if is_known and scipy_fft_backend.is_scipys_own() else None


@cache
def _scipy_model(name: str) -> Model:
    substitute = _along_many(name) if name[-1] in "2n" else _along_one(name)
    return Model("numpy", "rrrror", native=True, warns=True, substitute=substitute)


def _along_one(name: str) -> Callable[..., Array]:
    form = (_FORMS | _HERMITIAN)[name]

    def transform(
        x: Any,
        n: Any = None,
        axis: Any = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: Any = None,
    ) -> Array:
        steps = steps_of(_checked(x, workers), (n,), (axis,), form)
        scale = scales_of(norm)[name[0] == "i"]
        result = _transform(_conjugate(_complex(x)) if name == "hfft" else x, steps, form, scale)
        return _conjugate(_with_symmetric_ends(result, steps)) if name == "ihfft" else result

    return transform


def _along_many(name: str) -> Callable[..., Array]:
    form = _FORMS[name[:-1]]

    def transform(
        x: Any,
        s: Any = None,
        axes: Any = (-2, -1) if name[-1] == "2" else None,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: Any = None,
    ) -> Array:
        if axes is None and type(s) in (tuple, list):
            axes = range(-len(s), 0)
        steps = many_steps_of(_checked(x, workers), s, axes, form)
        return _transform(x, steps, form, scales_of(norm)[form & INVERSE])

    return transform


def _checked(x: Any, workers: Any) -> Array:
    is_valid = workers is None or (type(workers) is int and (0 < workers < 2**31 or workers == -1))
    if type(x) is not Array or not is_valid:
        raise Unsupported("expected an array and a plain number of workers")
    return x


def _complex(x: Array) -> Array:
    return x if x.dtype.kind == "c" else x + 0j  # Unlike a cast, this leaves no -0.


def _transform(x: Array, steps: list[Step], form: int, scale: int) -> Array:
    *others, last = steps
    lengths = [dict(steps).get(axis, length) for axis, length in enumerate(x.shape)]
    least = max(_LEAST_POINTS, _LEAST_LINES * max(length for _, length in steps))
    if math.prod(lengths) < least and x._is_for_host:
        raise Unsupported("SciPy's is as quick")
    scale |= INEXACT
    if form == HALF | INVERSE:
        if x.shape[last[0]] > last[1] // 2 + 1:
            x = along(x, last[0], slice(last[1] // 2 + 1))
        x = along_axes(_complex(x), others[::-1], INVERSE | scale) if others else _complex(x)
        return along_axes(x, [last], form | scale)
    if x.dtype.kind == "c" or form == HALF:
        return along_axes(x, steps[::-1], form | scale)
    if form == FORWARD:
        half = along_axes(x, steps[::-1], HALF | scale)
    else:
        half = _conjugate(_with_symmetric_ends(along_axes(x, [last], HALF | scale), [last]))
        half = along_axes(half, others[::-1], INVERSE | scale) if others else half
    return _completed(_with_symmetric_ends(half, steps), steps)


def _ends(x: Array, axis: int, length: int) -> Array:
    """The frequencies that are their own opposites."""
    return along(x, axis, slice(0, length, length if length % 2 else length // 2))


def _opposites(x: Array, steps: list[Step]) -> Array:
    """The conjugates at the opposite of each negative frequency of the first step."""
    (axis, length), *others = steps
    x = along(x, axis, slice((length - 1) // 2, 0, -1))
    for other, _ in others:
        x = _core.roll(along(x, other, slice(None, None, -1)), 1, other)
    return _conjugate(x)


def _with_symmetric_ends(half: Array, steps: list[Step]) -> Array:
    """In place. Where a half spectrum holds both a frequency and its opposite, SciPy makes the
    later the conjugate of the earlier. The sign of a zero decides the angle of a negative value."""
    part, others = _ends(half, *steps[-1]), sorted(steps[:-1])
    for i, (axis, length) in enumerate(others):
        along(part, axis, slice(length // 2 + 1, None))[...] = _opposites(part, others[i:])
        part = _ends(part, axis, length)
    part[...] = _conjugate(part)
    return half


def _completed(half: Array, steps: list[Step]) -> Array:
    """A whole spectrum."""
    axis, length = steps[-1]
    if length <= 2:
        return half
    return in_c_order(_core.concat((half, _opposites(half, steps[::-1])), axis))
