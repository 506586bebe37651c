"""The user's own kernels. These classes build them; the core's `Launcher` makes every call."""

import functools
import os
import shlex
import threading
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from . import host, opencl
from .signature import mentions

_TEXEL_TYPES = ("float32", "int8", "int16", "int32", "uint8", "uint16", "uint32")


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError(f"{what} contains a null character")
    return value


def _words(values: object, what: str) -> tuple[str, ...]:
    if isinstance(values, str):
        return tuple(shlex.split(_text(values, what)))
    if isinstance(values, os.PathLike):
        values = [values]
    elif not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a str or a sequence of them, not {type(values).__name__}")
    return tuple(
        _text(os.fspath(value) if isinstance(value, os.PathLike) else value, f"each of {what}")
        for value in values
    )


class _UserKernel(_core.Launcher):
    def _define(self, source: str, name: str, **lists: Any) -> None:
        self._source, self._name = _text(source, "source"), _text(name, "name")
        if not name.isidentifier():
            raise ValueError(f"name must be that of a function in the source, not {name!r}")
        self._lists = {key: _words(values, key) for key, values in lists.items()}
        self._locks: dict[int, threading.Lock] = {}

    def _build(self, device: str) -> object:
        # Threads that arrive together share one compilation. A forked child has a lock of its own.
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            return self._compile(device)

    def _compile(self, device: str) -> object:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self._lists), (self._source, self._name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._name}>"


class Kernel(_UserKernel):
    """The `__kernel` function `name` of OpenCL C `source`, which is trusted native code.

    Call it as `kernel(*args, size, local=None, device=None)`, with one to three dimensions. A
    `const` pointer takes an array that is read, and any other one an array that is written. Local
    memory is given by its size in bytes. `options` go to the compiler, and only devices with the
    extensions in `requires` are used. It is compiled by its first call on each device.
    """

    __module__ = "pyvcl"

    def __init__(
        self, source: str, name: str, *, options: Iterable[str] = (), requires: Iterable[str] = ()
    ) -> None:
        self._define(source, name, options=options, requires=requires)
        extensions = "".join(f"{word}\0" for word in " ".join(self._lists["requires"]).split())
        may_need_float64 = mentions(r"\bdouble", source, *self._lists["options"])
        super().__init__(name, extensions.encode(), may_need_float64)

    def _compile(self, device: str) -> object:
        return opencl.build(device, self._source, self._name, self._lists["options"])

    @classmethod
    def _defined_in(cls, source: str, **keywords: Any) -> dict[str, Self]:
        """Every kernel of a source, which is compiled now. The keywords are the constructor's."""
        some = cls(source, "source", **keywords)
        names = opencl.kernel_names(some._default_device(), source, some._lists["options"])
        return {name: cls(source, name, **some._lists) for name in names}


class HostKernel(_UserKernel):
    """The C function `void name(int64_t begin, int64_t end, ...)`, which is trusted native code.

    `kernel(*args, size)` calls it on several threads, with sub-ranges that cover `range(size)`
    once. A `const` pointer takes an array that is read, and any other one an array that is written.
    `options` go to the compiler, and `libraries` are names or paths to link with. It is compiled by
    its first call.
    """

    __module__ = "pyvcl"

    def __init__(
        self,
        source: str,
        name: str,
        *,
        options: Iterable[str] = (),
        libraries: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        self._define(source, name, options=options, libraries=libraries)
        super().__init__(name)

    def _compile(self, device: str) -> object:
        return host.build(self._source, self._name, **self._lists)

    @classmethod
    def _defined_in(cls, source: str, **keywords: Any) -> dict[str, Self]:
        """Every function of a source that can be a kernel and is not static, once the compiler has
        accepted the source. The keywords are the constructor's."""
        lists = cls(source, "source", **keywords)._lists
        names = host.kernel_names(source, lists["options"])
        return {name: cls(source, name, **lists) for name in names}


class Image(_core.Texture):
    """A copy of an array, for a `Kernel` that takes an `image2d_t` or an `image3d_t`.

    Its shape is (height, width) or (depth, height, width), with or without a last axis of 1, 2 or 4
    channels. `asarray` gives its contents back.
    """

    __module__ = "pyvcl"
    __slots__ = ("__weakref__",)

    def __new__(cls, array: Any) -> Self:
        given = _core.operand(array._contents if isinstance(array, Image) else array)
        if given.dtype.name not in _TEXEL_TYPES:
            raise TypeError(f"an image holds {', '.join(_TEXEL_TYPES)}, not {given.dtype}")
        if not given.size or not (given.ndim in (2, 3) or given.shape[3:] in ((1,), (2,), (4,))):
            raise ValueError(
                "an image has the shape (height, width) or (depth, height, width), with or without "
                f"a last axis of 1, 2 or 4 channels, and is not empty; this one is {given.shape}"
            )
        if given.shape[2:] == (3,):  # Far more often a picture in colour than a narrow volume.
            raise ValueError(
                "an image has 1, 2 or 4 channels, not 3; pad the last axis, or for a volume of "
                "width 3, add a last axis of 1"
            )
        return super().__new__(cls, given.copy(order="C"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self._contents.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._contents.dtype

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("copy=False, but an Image needs a copy")
        return np.array(self._contents, dtype, copy=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._contents.copy(),)

    def __repr__(self) -> str:
        return f"<Image of shape {self.shape}, {self.dtype}>"
