"""The `accelerate` decorator. The wrapping and unwrapping of arrays is done in C."""

from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

from ._core import call_accelerated

P = ParamSpec("P")
R = TypeVar("R")

# CO_GENERATOR, CO_COROUTINE and CO_ASYNC_GENERATOR; importing `inspect` for them would be slow.
_RUNS_AFTER_RETURNING = 0x20 | 0x80 | 0x200


def accelerate(function: Callable[P, R], /) -> Callable[P, R]:
    """Runs `function` on its NumPy arguments without copying them, and returns NumPy values.

    All work is finished, and writes to arguments have reached the caller's arrays, when the call
    returns or raises. During the call, change an argument only through that argument.

    A generator or coroutine function is returned as it is: its body runs after the call has ended.
    """
    if isinstance(function, staticmethod | classmethod):
        return type(function)(accelerate(function.__func__))
    if not callable(function):
        raise TypeError(f"accelerate needs a callable, not {type(function).__name__}")
    if getattr(getattr(function, "__code__", None), "co_flags", 0) & _RUNS_AFTER_RETURNING:
        return function

    def accelerated(*args: Any, **kwargs: Any) -> Any:
        return call_accelerated(function, args, kwargs)

    # The attributes of a callable object are its state, of which a copy would go stale.
    copied = ("__dict__",) if isinstance(function, FunctionType) else ()
    return update_wrapper(accelerated, function, updated=copied)
