"""Each function's name is registered once, and its export and its dispatch both follow.

A native function gives exactly NumPy's result, or declines by raising `Unsupported` before it has
changed anything or warned. It also declines arguments that it has no parameter for. The decorators
return it unchanged, so that another native function can call it and share its declining.
"""

from collections.abc import Callable
from functools import cache, partial, update_wrapper
from typing import Any, TypeVar

import numpy as np

from .._core import Array, Function, asarray
from .fallback import fall_back

F = TypeVar("F", bound=Callable[..., Any])

# By NumPy's function: a callable that gives its result, or else NotImplemented.
NATIVE: dict[Any, Callable[..., Any]] = {}
# By module, the public functions.
EXPORTS: dict[str, dict[str, Callable[..., Any]]] = {"": {}, "linalg": {}, "fft": {}}


def implements(*names: str, export: bool = True) -> Callable[[F], F]:
    """Makes a native function stand for NumPy's of these names, such as "max" or "linalg.norm".

    Without `export`, pyvcl's function of that name is another, which follows the standard.
    """

    def register(native: F) -> F:
        for function in filter(None, map(_in_numpy, names)):
            NATIVE[function] = Function(native, accepts=cache(partial(_takes, function)))
        return exports(*names)(native) if export else native

    return register


def exports(*names: str, otherwise: Callable[..., Any] | None = None) -> Callable[[F], F]:
    """Makes a native function public. What it declines goes to NumPy's function of that name."""

    def register(native: F) -> F:
        function = _in_numpy(names[0])
        # Where this NumPy has no such function, a second call raises the reason for declining.
        by_default = native if function is None else partial(_hand_over, names[0], function)
        public = Function(native, otherwise or by_default, stands_for=function)
        publish(update_wrapper(public, native), *names)
        return native

    return register


def publish(function: Any, *names: str) -> None:
    for name in reversed(names):  # It is known by the first.
        path, _, last = name.rpartition(".")
        module = path if path in EXPORTS else ""
        EXPORTS[module][last] = function
        function.__name__ = function.__qualname__ = last
        function.__module__ = f"pyvcl.{module}" if module else "pyvcl"


def _in_numpy(name: str) -> Any:
    """None if the installed release lacks it."""
    found: Any = np
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _takes(function: Any, count: int, keywords: tuple[str, ...] | None) -> bool:
    """Whether NumPy's function takes such arguments. Ours may take the standard's too."""
    import inspect

    if "device" in (keywords or ()):  # NumPy knows other devices than we do.
        return False
    try:
        signature = inspect.signature(function)
    except ValueError:  # Before NumPy 2.4, those written in C have none.
        return True
    try:
        signature.bind(*range(count), **dict.fromkeys(keywords or ()))
    except TypeError:
        return False
    return True


def _hand_over(name: str, function: Any, /, *args: Any, device: Any = None, **kwargs: Any) -> Any:
    result = fall_back(name, function, args, kwargs)
    return result if device is None else _pinned(result, device)


def _pinned(result: Any, device: Any) -> Any:
    if type(result) is tuple:
        return tuple(_pinned(item, device) for item in result)
    if isinstance(result, np.ndarray):
        raise TypeError(f"an array of {result.dtype!r} is NumPy's, and cannot be put on a device")
    return asarray(result, device=device) if type(result) is Array else result
