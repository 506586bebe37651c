"""`__array_function__`, and the hooks through which the core reaches the Python package.

The core calls the entry of `NATIVE`. If there is none, or it declines, the call comes to
`array_function` and goes to NumPy.
"""

from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._functions import statistics
from . import operators, ufuncs
from .fallback import fall_back, numpy_method
from .registry import NATIVE

__all__ = ["NATIVE", "install"]


def array_function(function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    name = _name_of(function)
    if name.startswith("fft.") and _load_fft() and function in NATIVE:
        return function(*args, **kwargs)
    # NumPy would ask the types that follow ours, and give up if they too declined. But a type that
    # does not know our arrays may still know NumPy's, so it is asked here.
    for kind in types[types.index(Array) + 1 :] if len(types) > 1 else ():
        if not issubclass(kind, np.ndarray):
            for other in _instances(kind, (args, tuple(kwargs.values()))):
                result = other.__array_function__(function, types, args, kwargs)
                if result is not NotImplemented:
                    return result
                break
    return fall_back(name, function, args, kwargs)


@lru_cache(maxsize=1024)
def _name_of(function: Any) -> str:
    module = getattr(function, "__module__", None) or "numpy"
    return f"{module}.{function.__name__}".removeprefix("numpy.")


def _load_fft() -> bool:
    """Whether this added to NATIVE. It is put off because numpy.fft is slow to import."""
    known = len(NATIVE)
    import_module("pyvcl.fft")
    return len(NATIVE) > known


def _instances(kind: type, values: Any) -> Iterator[Any]:
    for value in values:
        if type(value) is kind:
            yield value
        elif isinstance(value, tuple | list):
            yield from _instances(kind, value)


def install() -> None:
    _core.set_hooks(
        ufunc=ufuncs.array_ufunc,
        function=array_function,
        method=numpy_method,
        operator=operators.hand_over,
        reduce=statistics.reduce_with_options,
        functions=NATIVE,
    )
