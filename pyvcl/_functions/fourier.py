"""The transforms of `np.fft`. Like NumPy's, each takes its axes one at a time."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._compat.numpy_pocketfft import find_ufuncs
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from .common import Operand, along, inexact, integer, is_contiguous, memory_order, store

Integers: TypeAlias = Sequence[int] | None
Norm: TypeAlias = str | None
Step: TypeAlias = tuple[int, int]  # An axis, and the length of its transform.

# The options of csrc/ir/fourier.h.
FORWARD, INVERSE, HALF, _OVER_LENGTH, _OVER_ROOT, _WIDENS, INEXACT = 0, 1, 2, 4, 8, 16, 32
# Going forward, and back.
_SCALES = {
    None: (0, _OVER_LENGTH),
    "backward": (0, _OVER_LENGTH),
    "ortho": (_OVER_ROOT, _OVER_ROOT),
    "forward": (_OVER_LENGTH, 0),
}

_MOST_OTHERS = 8

_conjugate = _core.elementwise["conj"]
_core.use_fourier_loops(*find_ufuncs())


def scales_of(norm: Norm) -> tuple[int, int]:
    if norm is not None and (type(norm) is not str or norm not in _SCALES):
        raise Unsupported(f"invalid norm {norm!r}")
    return _SCALES[norm]


def steps_of(x: Array, lengths: Sequence[Any], axes: Sequence[Any], form: int) -> list[Step]:
    """A length of None is the default. `form` is that of the last axis."""
    if x.size == 0 or not axes or len(lengths) != len(axes):
        raise Unsupported("nothing to transform, or not one length for each axis")
    steps: dict[int, int] = {}
    for given, axis in zip(lengths, map(integer, axes), strict=True):
        if not -x.ndim <= axis < x.ndim or axis % x.ndim in steps:
            raise Unsupported("an axis is out of range, or repeated")
        length = x.shape[axis] if given is None else integer(given)
        if given is None and form == HALF | INVERSE and len(steps) == len(axes) - 1:
            length = 2 * (length - 1)
        if not 0 < length < 2**48 // x.size * x.shape[axis]:
            raise Unsupported(f"invalid number of points {length}")
        steps[axis % x.ndim] = length
    if form == HALF and x.dtype.kind == "c":
        raise Unsupported("the input must be real")
    return [*steps.items()]


def many_steps_of(x: Array, s: Integers, axes: Integers, form: int) -> list[Step]:
    if axes is None and s is None:
        axes = range(x.ndim)
    if not isinstance(axes, tuple | list | range) or not isinstance(s, tuple | list | None):
        raise Unsupported("expected sequences of lengths and axes")
    steps = steps_of(x, [None] * len(axes), axes, FORWARD if s is not None else form)
    if s is None:
        return steps
    if len(s) != len(steps):
        raise Unsupported("expected one length for each axis")
    lengths = [own if n == -1 else n for n, (_, own) in zip(map(integer, s), steps, strict=True)]
    return steps_of(x, lengths, axes, form)


def along_axes(x: Array, steps: list[Step], option: int) -> Array:
    """Into C order. Only the first axis may have half a spectrum. An axis joins the task of the
    one just after it if it keeps its length, and is then transformed in place."""
    (axis, length), *rest = steps
    others = 0
    while rest and others < _MOST_OTHERS and axis > others:
        if rest[0] != (axis - others - 1, x.shape[axis - others - 1]):
            break
        others, rest = others + 1, rest[1:]
    x = _core.fourier(_fitted(x, (axis, length), option), axis, others, length, option)
    return along_axes(x, rest, _later(option)) if rest else x


def _later(option: int) -> int:
    """For the complex result of an earlier axis."""
    return option & ~(HALF | (_WIDENS if option & (_OVER_LENGTH | _OVER_ROOT) else 0))


def _fitted(x: Array, step: Step, option: int) -> Array:
    """The input of a transform: cast, and cut or padded with zeros."""
    axis, length = step
    count, x = length, inexact(x)
    if option & HALF and option & INVERSE:
        count = length // 2 + 1
        x = x if x.dtype.kind == "c" else x.astype(np.result_type(x.dtype, 1j))
    if x.shape[axis] > count:
        x = along(x, axis, slice(count))
    elif x.shape[axis] < count:
        shape = (*x.shape[:axis], count - x.shape[axis], *x.shape[axis + 1 :])
        x = _core.concat((x, _core.full(shape, 0, x.dtype, x._device_id)), axis)
    return x


def _as_numpy(x: Array, steps: list[Step], form: int, scale: int) -> Array:
    """NumPy's result is in the memory order of its input. It computes float32 in float64,
    unless it has a scale and the input is of the kind that the transform takes."""
    is_narrow = scale and (x.dtype.kind == "c" or form == HALF)
    option = form | scale | (0 if is_narrow else _WIDENS)
    if x.ndim == 1 or is_contiguous(x, "C"):
        return along_axes(x, steps, option)
    if len(steps) > 1 and any(x.shape[axis] != length for axis, length in steps):
        # An axis that is cut to one element, or padded from one, can change the order.
        return _as_numpy(_as_numpy(x, steps[:1], form, scale), steps[1:], form & INVERSE, scale)
    is_fortran = is_contiguous(x, "F")
    if not is_fortran and x.shape[steps[0][0]] == 1 < steps[0][1]:
        raise Unsupported("the order would depend on the stride of an axis of one element")
    order = [*range(x.ndim)][::-1] if is_fortran else memory_order(x)
    result = along_axes(x.transpose(order), [(order.index(i), n) for i, n in steps], option)
    return result.transpose([order.index(axis) for axis in range(x.ndim)])


def _one(a: Operand, n: Any, axis: int, form: int, scale: int) -> Array:
    x = plain(a)
    return _as_numpy(x, steps_of(x, (n,), (axis,), form), form, scale)


def _many(a: Operand, s: Integers, axes: Integers, norm: Norm, out: Any, form: int) -> Array:
    if out is not None and s is not None:
        raise Unsupported("NumPy puts the result of each axis in `out`")
    x, scale = plain(a), scales_of(norm)[form & INVERSE]
    steps = many_steps_of(x, s, axes, form)
    if form == HALF | INVERSE and len(steps) > 1:
        x = _as_numpy(x, steps[:-1], INVERSE, scale)
        steps = steps[-1:]
    return store(_as_numpy(x, steps[::-1], form, scale), out)


def _refuse(out: Any) -> None:
    if out is not None:
        raise Unsupported("some releases of NumPy ignore `out` here")


@implements("fft.fft")
def fft(
    a: Operand, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """The discrete Fourier transform along one axis."""
    return store(_one(a, n, axis, FORWARD, scales_of(norm)[0]), out)


@implements("fft.ifft")
def ifft(
    a: Operand, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `fft`."""
    return store(_one(a, n, axis, INVERSE, scales_of(norm)[1]), out)


@implements("fft.rfft")
def rfft(
    a: Operand, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """The transform of real values, without the negative frequencies."""
    return store(_one(a, n, axis, HALF, scales_of(norm)[0]), out)


@implements("fft.irfft")
def irfft(
    a: Operand, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `rfft`."""
    return store(_one(a, n, axis, HALF | INVERSE, scales_of(norm)[1]), out)


@implements("fft.hfft")
def hfft(
    a: Operand, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """The real transform of a signal with Hermitian symmetry, given its first half."""
    _refuse(out)
    return _one(_conjugate(plain(a)), n, axis, HALF | INVERSE, scales_of(norm)[0])


@implements("fft.ihfft")
def ihfft(
    a: Operand, n: int | None = None, axis: int = -1, norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `hfft`."""
    return store(_conjugate(_one(a, n, axis, HALF, scales_of(norm)[1])), out)


@implements("fft.fftn")
def fftn(
    a: Operand, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> Array:
    """The discrete Fourier transform along several axes."""
    return _many(a, s, axes, norm, out, FORWARD)


@implements("fft.ifftn")
def ifftn(
    a: Operand, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `fftn`."""
    return _many(a, s, axes, norm, out, INVERSE)


@implements("fft.rfftn")
def rfftn(
    a: Operand, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> Array:
    """`fftn` of real values, without the negative frequencies of the last axis."""
    return _many(a, s, axes, norm, out, HALF)


@implements("fft.irfftn")
def irfftn(
    a: Operand, s: Integers = None, axes: Integers = None, norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `rfftn`."""
    return _many(a, s, axes, norm, out, HALF | INVERSE)


@implements("fft.fft2")
def fft2(
    a: Operand, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """`fftn`, by default along the last two axes."""
    return _many(a, s, axes, norm, out, FORWARD)


@implements("fft.ifft2")
def ifft2(
    a: Operand, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `fft2`."""
    _refuse(out)
    return _many(a, s, axes, norm, None, INVERSE)


@implements("fft.rfft2")
def rfft2(
    a: Operand, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """`rfftn`, by default along the last two axes."""
    return _many(a, s, axes, norm, out, HALF)


@implements("fft.irfft2")
def irfft2(
    a: Operand, s: Integers = None, axes: Integers = (-2, -1), norm: Norm = None, out: Any = None
) -> Array:
    """The inverse of `rfft2`."""
    _refuse(out)
    return _many(a, s, axes, norm, None, HALF | INVERSE)
