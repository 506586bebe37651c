"""Arrays as text, laid out by NumPy. Only the elements that are shown leave the device."""

import sys
from typing import Any

import numpy as np

from . import _core
from ._common import NumpyArray, along
from ._core import Array

_IMPLIED_DTYPES = ("bool", "int64", "float64", "complex128")


def shown_part(x: Array) -> tuple[NumpyArray, bool]:
    """A NumPy array that prints as `x` does, and whether it must be printed as a summary.

    In a summary each long axis keeps its edges and one element for the "..." to replace.
    """
    options = np.get_printoptions()
    summarised, edge = x.size > options["threshold"], options["edgeitems"]
    if summarised:
        for axis, length in enumerate(x.shape):
            if length > 2 * edge + 1:
                ends = [along(x, axis, slice(edge + 1)), along(x, axis, slice(length - edge, None))]
                x = _core.concat(ends, axis)
    return _core.share(x, False), summarised


def _text(x: Array, **layout: Any) -> tuple[str, bool]:
    array, summarised = shown_part(x)
    return np.array2string(array, threshold=0 if summarised else sys.maxsize, **layout), summarised


def to_str(x: Array) -> str:
    return _text(x)[0] if x.ndim else str(_core.share(x, False))


def to_repr(x: Array) -> str:
    prefix = "Array("
    body, summarised = _text(x, separator=", ", prefix=prefix, suffix=")")
    details = []
    if summarised or (x.size == 0 and x.ndim != 1):
        details.append(f"shape={x.shape}")
    if x.size == 0 or x.dtype.name not in _IMPLIED_DTYPES:
        details.append(f"dtype={x.dtype}")
    if x._device_id != "auto":
        details.append(f"device={x._device_id!r}")
    if not details:
        return f"{prefix}{body})"
    head, tail = f"{prefix}{body},", ", ".join(details) + ")"
    fits = len(head.rpartition("\n")[2]) + 1 + len(tail) <= np.get_printoptions()["linewidth"]
    return head + (" " if fits else "\n" + " " * len(prefix)) + tail


def to_format(x: Array, spec: str) -> str:
    if x.ndim == 0:
        return format(_core.share(x, False)[()], spec)
    if spec:
        raise TypeError("unsupported format string passed to Array.__format__")
    return to_str(x)
