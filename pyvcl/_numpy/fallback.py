"""Calls handed to NumPy on the host.

Each is a task of the worker "numpy" in a profile, and PYVCL_FALLBACK can make it warn or raise.
"""

import operator
from collections.abc import Callable
from functools import cache, lru_cache, partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .._core import call_numpy, caller, fallback_policy, settings, warn

ANY_ARGUMENT = -1

# pyvcl issues no floating-point warnings, whoever does the work.
_quietly = np.errstate(all="ignore")(operator.call)

# An entry of a code object's line table: one instruction on the same line, with no columns.
_SAME_LINE = b"\xe8\x00"


def _reporter(name: str) -> Callable[[float, int, float], None] | None:
    current = settings.get(None)
    return None if current is None or current.log is None else partial(_report, current.log, name)


def _report(log: Callable[..., None], name: str, seconds: float, size: int, start: float) -> None:
    log(name, "host", "numpy", seconds, size, False, start)


def fall_back(
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    written: int = ANY_ARGUMENT,
) -> Any:
    """For what pyvcl does not implement.

    `function` may write to its keyword arguments and to the first `written` of the others.
    """
    apply_policy(name)
    # NumPy's warnings name the frame that calls it, so that frame stands at the user's line.
    user, relay = caller(), _relay
    if user is not None:
        relay = FunctionType(_relay_at(user.f_code.co_filename, user.f_lineno), user.f_globals)
    return _quietly(relay, call_numpy, (function, args, kwargs, written, _reporter(name)))


def run_numpy(function: Callable[..., Any], *args: Any) -> Any:
    """For what pyvcl implements, where NumPy's is the quicker on the host. It writes nothing."""
    return call_numpy(function, args, {}, 0, _reporter(function.__name__))


def _relay(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    return function(*args)


@lru_cache(maxsize=1024)
def _relay_at(filename: str, line: int | None) -> CodeType:
    code = _relay.__code__
    return code.replace(
        co_name="<handed to NumPy>",
        co_filename=filename,
        co_firstlineno=line or 0,
        co_linetable=_SAME_LINE * (len(code.co_code) // 2),
    )


def apply_policy(name: str) -> None:
    policy = fallback_policy()
    if not policy or policy == "allow":
        return
    message = f"this call of {name} is handed to NumPy on the host (PYVCL_FALLBACK={policy})"
    if policy == "error":
        raise RuntimeError(message)
    if policy != "warn":
        raise ValueError(f"PYVCL_FALLBACK must be allow, warn or error, not {policy!r}")
    warn(message, RuntimeWarning)


@cache
def numpy_method(name: str) -> Callable[..., Any]:
    """A method for Array that hands the call to NumPy's of the same name."""

    def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        owner = self.dtype.type if self._is_scalar else np.ndarray
        return fall_back(name.strip("_"), getattr(owner, name), (self, *args), kwargs)

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"ndarray.{name}, computed by NumPy on the host."
    return method
