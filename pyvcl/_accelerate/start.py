"""Gives the core what it needs from Python. Importing this starts the front end."""

import abc
import builtins
import functools
import itertools
import operator
import warnings
from typing import Any

import numpy as np

from .. import _core, _profile
from .._compat.numpy_errstate import ERROR_STATE
from .._loops import items
from .._numpy import fallback
from . import compiler, faults, models


def _name_of(callee: Any, first: object) -> str:
    """What a profile calls it. `first` is a method's `self`."""
    if isinstance(callee, str):
        return callee
    if not isinstance(callee, type | np.ufunc) and not models.is_function(callee):
        return type(callee).__name__
    if getattr(callee, "__objclass__", None) is np.ufunc and isinstance(first, np.ufunc):
        return f"{first.__name__}.{callee.__name__}"
    parts = ["numpy"] if isinstance(callee, np.ufunc) else models.module_of(callee).split(".")
    public = [*itertools.takewhile(lambda part: part and part[0] != "_", parts)]
    if parts[0] == "numpy":
        return ".".join([*public[1:2], callee.__name__])
    return ".".join([*public, callee.__qualname__]).removeprefix("builtins.")


def _report(cause: Any, first: object, seconds: float, size: int, start: float) -> None:
    """`first` is None for a barrier, and otherwise the first argument of a call left to NumPy."""
    settings = _core.settings.get(None)
    if settings is not None and settings.log is not None:
        worker = _profile.BARRIER if first is None else "numpy"
        settings.log(_name_of(cause, first), "host", worker, seconds, size, False, start)


def _report_loop(reason: str | None, seconds: float, start: float) -> None:
    settings = _core.settings.get(None)
    if settings is None or settings.log is None:
        return
    if reason is None:
        settings.log("loop", "host", "compiled", seconds, 0, False, start)
    else:
        cause = f"a loop stays in Python, because {reason}"
        settings.log(cause, "host", _profile.BARRIER, seconds, 0, False, start)


def _translate_loop(*facts: Any) -> Any:
    from .._loops.program import translate  # Most programs have no hot loop.

    return translate(*facts)


def _object_to(callee: Any, first: object) -> None:
    fallback.apply_policy(_name_of(callee, first))


_core.install_front_end(
    rewrite=compiler.rewrite_function,
    classify=models.classify,
    read_policy=faults.read_policy,
    warn_of_fault=faults.warn_of_fault,
    report=_report,
    object_to=_object_to,
    models=models.MODELS,
    inert_types=models.INERT_TYPES,
    container_types=models.CONTAINER_TYPES,
    adaptor_types=models.ADAPTOR_TYPES,
    memmap=np.memmap,
    error_state=ERROR_STATE,
    warnings=warnings,
    loops=(
        _translate_loop,
        lambda program, *state: program.resume(*state),
        items.items_of,
        items.iterate_from,
        _report_loop,
    ),
    originals={
        each.__name__: dict(vars(each)) for each in (abc, builtins, functools, np, operator)
    },
)
