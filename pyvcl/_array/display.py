"""Arrays as text, laid out by NumPy. Only the elements that are shown leave the device."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._devices import use
from .._functions.common import NumpyArray, along

_IMPLIED_DTYPES = ("bool", "int64", "float64", "complex128")


def edges_of(x: Array, edges: Sequence[int]) -> NumpyArray:
    """Fetches so many elements from both ends of each axis. Where more than one lies between them,
    one is kept, for an ellipsis to replace."""
    # Left to itself, "auto" would download the whole array sooner than wait for a kernel.
    with use(device=_core.holder(x)):
        for axis, (length, edge) in enumerate(zip(x.shape, edges, strict=True)):
            if length > 2 * edge + 1:
                ends = [along(x, axis, slice(edge + 1)), along(x, axis, slice(length - edge, None))]
                x = _core.concat(ends, axis)
    return np.asarray(x)


def _text(x: Array, **layout: Any) -> tuple[str, bool]:
    options = np.get_printoptions()
    summarised = x.size > options["threshold"]
    array = edges_of(x, [options["edgeitems"]] * x.ndim if summarised else x.shape)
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


def to_html(x: Array) -> str | None:
    """None leaves a number, or an array without any, to its text."""
    from .._notebook.arrays import array_view

    return array_view(x) if x.ndim and x.size else None


def to_format(x: Array, spec: str) -> str:
    if x.ndim == 0:
        return format(_core.share(x, False)[()], spec)
    if spec:
        raise TypeError("unsupported format string passed to Array.__format__")
    return to_str(x)
