"""`__array_function__`: which of our functions stands for which of NumPy's.

The core calls the entry of `NATIVE`. If there is none, or it returns NotImplemented, or it raises
TypeError, as it does for a keyword or a dtype that we lack, the call comes to `array_function` and
goes to NumPy. So a wrong call gets NumPy's own error.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any

import numpy as np

from . import (
    _core,
    _creation,
    _dtypes,
    _einsum,
    _elementwise,
    _joining,
    _nan_statistics,
    _numpy_functions,
    _products,
    _searching,
    _sorting,
    _statistics,
    _ufuncs,
    _views,
    linalg,
)
from ._core import Array
from ._fallback import fall_back

# Functions that have NumPy's name and its meaning.
_SAME_NAME = {
    _creation: """arange empty empty_like eye full full_like linspace meshgrid ones ones_like tril
        triu zeros zeros_like""",
    _dtypes: "astype can_cast result_type",
    _einsum: "einsum",
    _elementwise: "clip imag real round",
    _joining: "concat pad repeat roll stack tile",
    _nan_statistics: """nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmin nanprod
        nanstd nansum nanvar""",
    _numpy_functions: """allclose angle append argwhere array_equal array_split atleast_1d
        atleast_2d average column_stack compress copy copyto diag dstack fill_diagonal fliplr flipud
        gradient hstack inner isclose nan_to_num ptp put put_along_axis putmask split trapezoid vdot
        vstack""",
    _products: "cross dot outer tensordot trace",
    _searching: "count_nonzero flatnonzero nonzero searchsorted take take_along_axis where",
    _sorting: "isin unique unique_all unique_counts unique_inverse unique_values",
    _statistics: """all any argmax argmin cumprod cumsum cumulative_prod cumulative_sum diff max
        mean min prod std sum var""",
    _views: """broadcast_arrays broadcast_to diagonal expand_dims flip matrix_transpose moveaxis
        permute_dims ravel reshape squeeze swapaxes unstack""",
}
_LINALG = """cross diagonal matmul matrix_norm matrix_power matrix_transpose norm outer tensordot
    trace vecdot vector_norm"""


def _size(a: Array, axis: int | None = None) -> int:
    return a.size if axis is None else a.shape[axis]


NATIVE: dict[Any, Callable[..., Any]] = {
    getattr(np, name): getattr(module, name)
    for module, names in _SAME_NAME.items()
    for name in names.split()
    if hasattr(np, name)  # NumPy 2.0 lacks a few.
}
NATIVE |= {getattr(np.linalg, name): getattr(linalg, name) for name in _LINALG.split()}
NATIVE |= {
    np.amax: _statistics.max,
    np.amin: _statistics.min,
    np.around: _elementwise.round,
    np.asarray: _core.asarray,
    np.select: _numpy_functions.select_first,
    np.sort: partial(_sorting.sort, stable=False),
    np.argsort: partial(_sorting.argsort, stable=False),
    np.lib.stride_tricks.sliding_window_view: _views.sliding_window_view,
    np.shape: attrgetter("shape"),
    np.ndim: attrgetter("ndim"),
    np.size: _size,
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
}


def array_function(function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    for kind in types:
        if kind is not Array and not issubclass(kind, np.ndarray):
            return NotImplemented
    return _handler(function)(args, kwargs)


@lru_cache(maxsize=1024)
def _handler(function: Any) -> Callable[[tuple[Any, ...], dict[str, Any]], Any]:
    module = getattr(function, "__module__", None) or "numpy"
    name = f"{module}.{function.__name__}".removeprefix("numpy.")
    if name in ("fft.fftshift", "fft.ifftshift"):  # Not in NATIVE: numpy.fft is slow to import.
        from . import fft

        shift = getattr(fft, function.__name__)
        return lambda args, kwargs: shift(*args, **kwargs)
    return partial(fall_back, name, function)


def install() -> None:
    _core.set_hooks(
        ufunc=_ufuncs.array_ufunc,
        function=array_function,
        elementwise=_ufuncs.call_with_options,
        reduce=_statistics.reduce_with_options,
        functions=NATIVE,
    )
