"""NumPy's `fft`, which takes in the array API standard's extension of that name."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._core import Array, Unsupported, iota, plain
from ._functions import fourier
from ._functions.common import Axes, DTypeLike, Operand, axis_index, held_dtype, int_tuple, select
from ._functions.creation import narrowed
from ._functions.joining import roll
from ._numpy.registry import EXPORTS, implements, publish

__all__ = ["fftfreq", "rfftfreq"]


def _with_standard_axes(name: str) -> None:
    """Given `s` alone, the standard takes the last axes. NumPy does too, but warns."""
    numpys = EXPORTS["fft"][name]

    def transform(
        x: Operand,
        /,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str | None = "backward",
        out: Any = None,
    ) -> Any:
        if s is not None and axes is None:
            axes = range(-len(s), 0)
        return numpys(x, s, axes, norm, out)

    transform.__doc__ = getattr(fourier, name).__doc__
    publish(transform, f"fft.{name}")


for _name in ("fftn", "ifftn", "rfftn", "irfftn"):
    _with_standard_axes(_name)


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
