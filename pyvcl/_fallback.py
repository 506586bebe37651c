"""Calls handed to NumPy on the host.

Each is a task of the worker "numpy" in a profile, and PYVCL_FALLBACK can make it warn or raise.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._core import call_numpy, fallback_policy, settings

ANY_ARGUMENT = -1

# pyvcl issues no floating-point warnings, whoever does the work.
_call_quietly = np.errstate(all="ignore")(call_numpy)


def _reporter(name: str) -> Callable[[float, int, float], None] | None:
    current = settings.get(None)
    return None if current is None or current.log is None else partial(_report, current.log, name)


def _report(log: Callable[..., None], name: str, seconds: float, size: int, start: float) -> None:
    log(name, "host", "numpy", seconds, size, False, start)


def run_on_host(name: str, function: Callable[..., Any], *args: Any) -> Any:
    """For work that is NumPy's by design, only reads its arguments and never warns."""
    return call_numpy(function, args, {}, 0, _reporter(name))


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
    return _call_quietly(function, args, kwargs, written, _reporter(name))


def apply_policy(name: str) -> None:
    policy = fallback_policy()
    if not policy or policy == "allow":
        return
    message = f"this call of {name} is handed to NumPy on the host (PYVCL_FALLBACK={policy})"
    if policy == "error":
        raise RuntimeError(message)
    if policy != "warn":
        raise ValueError(f"PYVCL_FALLBACK must be allow, warn or error, not {policy!r}")
    warnings.warn(message, RuntimeWarning, stacklevel=_frames_to_caller())


def _frames_to_caller() -> int:
    """The `stacklevel` at which our caller's warning points at the user's line."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level
