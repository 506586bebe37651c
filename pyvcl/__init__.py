"""NumPy-style arrays that fuse whole expressions and run them on the fastest device.

The namespace is the array API standard, with NumPy's spellings and positional arguments. Decorate
plain NumPy code with `accelerate`, or make arrays with `asarray` and keep them on the device.
"""

import atexit as _atexit
import os as _os
import typing as _typing

import numpy as _np
from numpy import e, inf, nan, newaxis, pi

from . import _core, _dispatch, _dtypes, _methods, _threadpool, linalg
from ._accelerate import accelerate
from ._core import Array, CompileError, DeviceError, asarray, compute
from ._creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._devices import Device as Device
from ._devices import devices, use, workers
from ._dtypes import astype, can_cast, finfo, iinfo, isdtype, result_type
from ._einsum import einsum
from ._elementwise import clip, imag, real, round
from ._exchange import from_dlpack
from ._joining import concat, pad, repeat, roll, stack, tile
from ._nan_statistics import (
    nanargmax,
    nanargmin,
    nancumprod,
    nancumsum,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
)
from ._products import dot, matmul, outer, tensordot, vecdot
from ._profile import profile
from ._searching import count_nonzero, nonzero, searchsorted, take, take_along_axis, where
from ._sorting import argsort, isin, sort, unique_all, unique_counts, unique_inverse, unique_values
from ._statistics import (
    all,
    any,
    argmax,
    argmin,
    cumprod,
    cumsum,
    cumulative_prod,
    cumulative_sum,
    diff,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from ._views import (
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    expand_dims,
    flip,
    matrix_transpose,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
    unstack,
)

if _typing.TYPE_CHECKING:
    from . import fft
    from ._explain import explain
    from ._kernels import HostKernel, Image, Kernel
    from ._tuning import tune

__version__ = "0.1.0"
__array_api_version__ = _dtypes.API_VERSIONS[-1]
__array_namespace_info__ = _dtypes.NamespaceInfo

bool = _np.bool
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

abs = _core.elementwise["abs"]
acos = _core.elementwise["acos"]
acosh = _core.elementwise["acosh"]
add = _core.elementwise["add"]
asin = _core.elementwise["asin"]
asinh = _core.elementwise["asinh"]
atan = _core.elementwise["atan"]
atan2 = _core.elementwise["atan2"]
atanh = _core.elementwise["atanh"]
bitwise_and = _core.elementwise["bitwise_and"]
bitwise_invert = _core.elementwise["bitwise_invert"]
bitwise_left_shift = _core.elementwise["bitwise_left_shift"]
bitwise_or = _core.elementwise["bitwise_or"]
bitwise_right_shift = _core.elementwise["bitwise_right_shift"]
bitwise_xor = _core.elementwise["bitwise_xor"]
ceil = _core.elementwise["ceil"]
conj = _core.elementwise["conj"]
copysign = _core.elementwise["copysign"]
cos = _core.elementwise["cos"]
cosh = _core.elementwise["cosh"]
divide = _core.elementwise["divide"]
equal = _core.elementwise["equal"]
exp = _core.elementwise["exp"]
expm1 = _core.elementwise["expm1"]
floor = _core.elementwise["floor"]
floor_divide = _core.elementwise["floor_divide"]
greater = _core.elementwise["greater"]
greater_equal = _core.elementwise["greater_equal"]
hypot = _core.elementwise["hypot"]
isfinite = _core.elementwise["isfinite"]
isinf = _core.elementwise["isinf"]
isnan = _core.elementwise["isnan"]
less = _core.elementwise["less"]
less_equal = _core.elementwise["less_equal"]
log = _core.elementwise["log"]
log10 = _core.elementwise["log10"]
log1p = _core.elementwise["log1p"]
log2 = _core.elementwise["log2"]
logaddexp = _core.elementwise["logaddexp"]
logical_and = _core.elementwise["logical_and"]
logical_not = _core.elementwise["logical_not"]
logical_or = _core.elementwise["logical_or"]
logical_xor = _core.elementwise["logical_xor"]
maximum = _core.elementwise["maximum"]
minimum = _core.elementwise["minimum"]
multiply = _core.elementwise["multiply"]
negative = _core.elementwise["negative"]
nextafter = _core.elementwise["nextafter"]
not_equal = _core.elementwise["not_equal"]
positive = _core.elementwise["positive"]
pow = _core.elementwise["pow"]
reciprocal = _core.elementwise["reciprocal"]
remainder = _core.elementwise["remainder"]
sign = _core.elementwise["sign"]
signbit = _core.elementwise["signbit"]
sin = _core.elementwise["sin"]
sinh = _core.elementwise["sinh"]
sqrt = _core.elementwise["sqrt"]
square = _core.elementwise["square"]
subtract = _core.elementwise["subtract"]
tan = _core.elementwise["tan"]
tanh = _core.elementwise["tanh"]
trunc = _core.elementwise["trunc"]

# NumPy's spellings.
absolute = abs
amax = max
amin = min
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
around = round
bool_ = bool
concatenate = concat
conjugate = conj
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
transpose = permute_dims
true_divide = divide

__all__ = [  # noqa: RUF022
    # pyvcl's own
    "Array", "CompileError", "DeviceError", "accelerate", "compute", "devices", "explain",
    "profile", "tune", "use", "workers", "HostKernel", "Image", "Kernel",
    # The standard: extensions, constants and dtypes
    "__array_api_version__", "__array_namespace_info__", "fft", "linalg", "e", "inf", "nan",
    "newaxis", "pi", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32",
    "uint64", "float32", "float64", "complex64", "complex128",
    # The standard: elementwise functions
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and",
    "bitwise_invert", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "ceil", "conj", "copysign", "cos", "cosh", "divide", "equal", "exp", "expm1", "floor",
    "floor_divide", "greater", "greater_equal", "hypot", "isfinite", "isinf", "isnan", "less",
    "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative", "nextafter",
    "not_equal", "positive", "pow", "reciprocal", "remainder", "sign", "signbit", "sin", "sinh",
    "sqrt", "square", "subtract", "tan", "tanh", "trunc",
    # The standard: other functions
    "all", "any", "arange", "argmax", "argmin", "argsort", "asarray", "astype", "broadcast_arrays",
    "broadcast_shapes", "broadcast_to", "can_cast", "clip", "concat", "count_nonzero",
    "cumulative_prod", "cumulative_sum", "diff", "empty", "empty_like", "expand_dims", "eye",
    "finfo", "flip", "from_dlpack", "full", "full_like", "iinfo", "imag", "isdtype", "isin",
    "linspace", "matmul", "matrix_transpose", "max", "mean", "meshgrid", "min", "moveaxis",
    "nonzero", "ones", "ones_like", "permute_dims", "prod", "real", "repeat", "reshape",
    "result_type", "roll", "round", "searchsorted", "sort", "squeeze", "stack", "std", "sum",
    "take", "take_along_axis", "tensordot", "tile", "tril", "triu", "unique_all", "unique_counts",
    "unique_inverse", "unique_values", "unstack", "var", "vecdot", "where", "zeros", "zeros_like",
    # NumPy's spellings of those
    "absolute", "amax", "amin", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2",
    "arctanh", "around", "bool_", "concatenate", "conjugate", "cumprod", "cumsum", "invert",
    "left_shift", "mod", "power", "right_shift", "transpose", "true_divide",
    # NumPy's functions beyond the standard
    "dot", "einsum", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean",
    "nanmin", "nanprod", "nanstd", "nansum", "nanvar", "outer", "pad",
]  # fmt: skip

# Loaded on first use, to keep the import quick: the module that holds each name.
_LAZY = {"explain": "_explain", "fft": "fft", "tune": "_tuning"}
_LAZY |= dict.fromkeys(("HostKernel", "Image", "Kernel"), "_kernels")

# xarray looks these up in an array's namespace. NumPy's own will do: they dispatch back to us.
_FOR_XARRAY = ("cross", "gradient", "lib", "quantile")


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
    from . import _magics

    _magics.install(shell)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})


_methods.install()
_dispatch.install()
_threadpool.install()
_atexit.register(_core.shutdown)
_os.register_at_fork(before=_core.before_fork, after_in_parent=_core.after_fork)
