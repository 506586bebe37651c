"""NumPy-style arrays that fuse whole expressions and run them on the fastest device.

The namespace is the array API standard, with NumPy's spellings and positional arguments. Decorate
plain NumPy code with `accelerate`, or make arrays with `asarray` and keep them on the device.
"""

import atexit as _atexit
import os as _os
import sys as _sys
import typing as _typing

import numpy as _np
from numpy import e, inf, nan, newaxis, pi

from . import _core, _exchange, _functions, linalg
from ._accelerate import accelerate
from ._array import methods as _methods
from ._compat import threadpoolctl as _threadpoolctl
from ._core import Array, CompileError, DeviceError, asarray, compute
from ._devices import Device as Device
from ._devices import devices, use, workers
from ._exchange import from_dlpack
from ._functions.dtypes import finfo, iinfo, isdtype
from ._functions.views import broadcast_shapes
from ._numpy import dispatch as _dispatch
from ._numpy import registry as _registry
from ._profile import profile

if _typing.TYPE_CHECKING:
    from . import fft, random, sparse
    from ._explain import explain
    from ._functions.arranging import *  # noqa: F403
    from ._functions.creation import *  # noqa: F403
    from ._functions.dtypes import *  # noqa: F403
    from ._functions.einsum import *  # noqa: F403
    from ._functions.elementwise import *  # noqa: F403
    from ._functions.floats import *  # noqa: F403
    from ._functions.histograms import *  # noqa: F403
    from ._functions.indices import *  # noqa: F403
    from ._functions.joining import *  # noqa: F403
    from ._functions.nan_statistics import *  # noqa: F403
    from ._functions.polynomials import *  # noqa: F403
    from ._functions.products import *  # noqa: F403
    from ._functions.quantiles import *  # noqa: F403
    from ._functions.searching import *  # noqa: F403
    from ._functions.sets import *  # noqa: F403
    from ._functions.signals import *  # noqa: F403
    from ._functions.sorting import *  # noqa: F403
    from ._functions.statistics import *  # noqa: F403
    from ._functions.views import *  # noqa: F403
    from ._functions.writing import *  # noqa: F403
    from ._kernels import HostKernel, Image, Kernel
    from ._tune.kernels import tune

__version__ = "0.2.0"
__array_api_version__ = _functions.dtypes.API_VERSIONS[-1]
__array_namespace_info__ = _functions.dtypes.NamespaceInfo

bool = bool_ = _np.bool
int8 = _np.int8
int16 = _np.int16
int32 = _np.int32
int64 = _np.int64
uint8 = _np.uint8
uint16 = _np.uint16
uint32 = _np.uint32
uint64 = _np.uint64
float32 = _np.float32
float64 = _np.float64
complex64 = _np.complex64
complex128 = _np.complex128

__all__ = [  # noqa: RUF022
    # pyvcl's own
    "Array", "CompileError", "DeviceError", "accelerate", "compute", "devices", "explain",
    "profile", "tune", "use", "workers", "HostKernel", "Image", "Kernel",
    # Extensions, constants and dtypes
    "__array_api_version__", "__array_namespace_info__", "fft", "linalg", "random", "sparse", "e",
    "inf", "nan", "newaxis", "pi", "bool", "bool_", "int8", "int16", "int32", "int64", "uint8",
    "uint16", "uint32", "uint64", "float32", "float64", "complex64", "complex128",
    # Functions that hand nothing to NumPy
    "asarray", "broadcast_shapes", "finfo", "from_dlpack", "iinfo", "isdtype",
]  # fmt: skip

# From here on, `all`, `max`, `sum` and the like are ours and not Python's.
globals().update(_registry.EXPORTS[""])
__all__ += sorted(_registry.EXPORTS[""])

# Loaded on first use, to keep the import quick: the module that holds each name.
_LAZY = {"explain": "_explain", "tune": "_tune.kernels"}
_LAZY |= {name: name for name in ("fft", "random", "sparse")}
_LAZY |= dict.fromkeys(("HostKernel", "Image", "Kernel"), "_kernels")

# xarray looks these up in an array's namespace. NumPy's own will do: they dispatch back to us.
_FOR_XARRAY = ("lib",)


def __getattr__(name: str) -> _typing.Any:
    if name in _FOR_XARRAY:
        return getattr(_np, name)
    if name not in _LAZY:
        raise AttributeError(f"module 'pyvcl' has no attribute {name!r}")
    from importlib import import_module

    module = import_module(f"{__name__}.{_LAZY[name]}")
    globals()[name] = module if _LAZY[name] == name else getattr(module, name)
    return globals()[name]


def load_ipython_extension(shell: _typing.Any) -> None:
    """IPython calls this for `%load_ext pyvcl`."""
    from ._notebook import magics

    magics.install(shell)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


# Names in the pickles of release 0.1.0: of `unique_all`'s results, and of `sum` and the like.
_sys.modules["pyvcl._sorting"] = _functions.sorting
vars(_core)["reduce"] = _exchange.call_by_name

_methods.install()
_dispatch.install()
_threadpoolctl.install()
_atexit.register(_core.shutdown)
_os.register_at_fork(before=_core.before_fork, after_in_parent=_core.after_fork)
