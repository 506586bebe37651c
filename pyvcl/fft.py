"""The array API standard's Fourier transform extension.

The transforms go to NumPy on the host. Frequencies and shifts run on any device.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._core import Array, Unsupported, iota, plain
from ._functions.common import Axes, DTypeLike, Operand, axis_index, held_dtype, int_tuple, select
from ._functions.creation import narrowed
from ._functions.joining import roll
from ._numpy.fallback import fall_back
from ._numpy.registry import EXPORTS, implements

__all__ = [
    "fft", "fftfreq", "fftn", "hfft", "ifft", "ifftn", "ihfft", "irfft", "irfftn", "rfft",
    "rfftfreq", "rfftn",
]  # fmt: skip


def _transform(name: str, x: Operand, size: Any, axes: Any, norm: Any, out: Any) -> Array:
    args = (x, size, axes, norm)
    return fall_back(f"fft.{name}", getattr(np.fft, name), args, {"out": out}, 0)  # type: ignore[no-any-return]


def _named(function: Callable[..., Array], name: str) -> Callable[..., Array]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"numpy.fft.{name}, computed on the host."
    return function


def _along_one_axis(name: str) -> Callable[..., Array]:
    def transform(
        x: Operand,
        /,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = "backward",
        out: Any = None,
    ) -> Array:
        return _transform(name, x, n, axis, norm, out)

    return _named(transform, name)


def _along_many_axes(name: str) -> Callable[..., Array]:
    def transform(
        x: Operand,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str | None = "backward",
        out: Any = None,
    ) -> Array:
        if s is not None and axes is None:
            axes = range(-len(s), 0)
        return _transform(name, x, s, axes, norm, out)

    return _named(transform, name)


fft = _along_one_axis("fft")
ifft = _along_one_axis("ifft")
rfft = _along_one_axis("rfft")
irfft = _along_one_axis("irfft")
hfft = _along_one_axis("hfft")
ihfft = _along_one_axis("ihfft")
fftn = _along_many_axes("fftn")
ifftn = _along_many_axes("ifftn")
rfftn = _along_many_axes("rfftn")
irfftn = _along_many_axes("irfftn")


def _frequencies(
    cycles: Callable[[Any], Array], n: int, d: Operand, dtype: DTypeLike, device: Any
) -> Array:
    if dtype is not None and held_dtype(dtype).kind != "f":
        raise ValueError(f"frequencies need a real floating-point dtype, not {np.dtype(dtype)}")

    def compute(device: Any) -> Array:
        return cycles(device) * (1.0 / (n * d))  # type: ignore[no-any-return]

    return compute(device) if dtype is None else narrowed(compute, dtype, device)


def fftfreq(n: int, /, d: Operand = 1.0, *, dtype: DTypeLike = None, device: Any = None) -> Array:
    """The frequency of each result of `fft`, for `n` samples that lie `d` apart."""

    def cycles(device: Any) -> Array:
        index = iota(n, device)
        return select(index < (n + 1) // 2, index, index - n)

    return _frequencies(cycles, n, d, dtype, device)


def rfftfreq(n: int, /, d: Operand = 1.0, *, dtype: DTypeLike = None, device: Any = None) -> Array:
    """The frequency of each result of `rfft`, for `n` samples that lie `d` apart."""
    return _frequencies(lambda device: iota(n // 2 + 1, device), n, d, dtype, device)


def _shifted(x: Array, axes: Axes, direction: int) -> Array:
    if x.ndim == 0:
        raise Unsupported
    axes = range(x.ndim) if axes is None else [axis_index(i, x.ndim) for i in int_tuple(axes)]
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes)


@implements("fft.fftshift")
def fftshift(x: Operand, axes: Axes = None) -> Array:
    """Moves the zero frequency to the centre."""
    return _shifted(plain(x), axes, 1)


@implements("fft.ifftshift")
def ifftshift(x: Operand, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _shifted(plain(x), axes, -1)


globals().update(EXPORTS["fft"])
__all__ += sorted(EXPORTS["fft"])
