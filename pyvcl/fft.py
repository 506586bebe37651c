"""The array API standard's Fourier transform extension.

The transforms go to NumPy on the host. Frequencies and shifts run on any device.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._common import Axes, DTypeLike, Operand, axis_tuple, cast, select
from ._core import Array, iota, operand
from ._fallback import fall_back
from ._joining import roll

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfftn", "rfft", "rfftfreq", "rfftn",
]  # fmt: skip


def _transform(name: str, x: Operand, size: Any, axes: Any, norm: Any, out: Any) -> Array:
    args = (operand(x), size, axes, norm)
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


def _frequencies(cycles: Array, n: int, d: Operand, dtype: DTypeLike) -> Array:
    if dtype is not None and np.dtype(dtype).kind != "f":
        raise ValueError(f"frequencies need a real floating-point dtype, not {np.dtype(dtype)}")
    result = cycles * (1.0 / (n * d))
    return result if dtype is None else cast(result, dtype)


def fftfreq(n: int, /, d: Operand = 1.0, *, dtype: DTypeLike = None, device: Any = None) -> Array:
    """The frequency of each result of `fft`, for `n` samples that lie `d` apart."""
    index = iota(n, device)
    return _frequencies(select(index < (n + 1) // 2, index, index - n), n, d, dtype)


def rfftfreq(n: int, /, d: Operand = 1.0, *, dtype: DTypeLike = None, device: Any = None) -> Array:
    """The frequency of each result of `rfft`, for `n` samples that lie `d` apart."""
    return _frequencies(iota(n // 2 + 1, device), n, d, dtype)


def _shifted(x: Array, axes: Axes, direction: int) -> Array:
    axes = axis_tuple(axes, x.ndim)
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes)


def fftshift(x: Operand, /, axes: Axes = None) -> Array:
    """Moves the zero frequency to the centre."""
    return _shifted(operand(x), axes, 1)


def ifftshift(x: Operand, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _shifted(operand(x), axes, -1)
