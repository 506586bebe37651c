"""Floating-point warnings, and what np.errstate and the warning filters let the engine do."""

import re
import sys
import warnings
from collections import deque
from functools import cache, lru_cache
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from . import lines

# By the bits of vcl_fault: np.errstate's word, and the one in NumPy's messages.
_FAULTS = {
    1: ("divide", "divide by zero"),
    2: ("over", "overflow"),
    4: ("invalid", "invalid value"),
}
_BITS = {words: bit for bit, (_, words) in _FAULTS.items()}

# A value can be computed more than once, and in several regions, but NumPy warns once.
_RECENT: deque[tuple[int, str]] = deque(maxlen=1024)


def read_policy(tracer: object) -> tuple[bool, bool, bool, int]:
    """Whether the engine may work, if a warning may raise or repeat, and the faults to warn of."""
    modes: dict[str, Any] = dict(np.geterr())
    if modes["under"] != "ignore" or not {"ignore", "warn"}.issuperset(modes.values()):
        return False, False, False, 0
    faults = sum(bit for bit, (name, _) in _FAULTS.items() if modes[name] == "warn")
    actions = _possible_actions() if faults else set()
    repeats = not actions.isdisjoint(("error", "always", "all"))
    faults = 0 if actions == {"ignore"} else faults
    return not _is_debugged(tracer), "error" in actions, repeats, faults


@cache
def _messages() -> list[str]:
    names = {each.__name__ for each in vars(np).values() if isinstance(each, np.ufunc)}
    names |= {"cast", "reduce", "accumulate"}
    return [f"{words} encountered in {name}" for words in _BITS for name in names]


@lru_cache
def _may_match(pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.match, _messages()))


def _possible_actions() -> set[str]:
    actions: set[str] = set()
    for action, message, category, module, line in warnings.filters:
        if not issubclass(RuntimeWarning, category):
            continue
        if message is None and module is None and not line:
            return {*actions, action}
        if message is None or _may_match(message):
            actions.add(action)
    return {*actions, "default"}


def _is_debugged(tracer: object) -> bool:
    """A debugger can look at any array between any two lines."""
    monitoring = getattr(sys, "monitoring", None)
    is_monitored = monitoring is not None and monitoring.get_tool(monitoring.DEBUGGER_ID)
    return isinstance(tracer, FunctionType | MethodType) or bool(is_monitored)


def warn_of_fault(
    line_number: int,
    operation_number: int,
    wanted: int,
    fault: int,
    operation: Any,
    operands: tuple[Any, ...],
    named: np.ufunc | str | None,
) -> None:
    """NumPy repeats the operation on the operands that faulted, so we warn only if it would."""
    if isinstance(operation, str):
        found, name = [_FAULTS[fault][1]], operation
    else:
        found = []
        arrays = [np.full(1, each) for each in operands]
        with np.errstate(all="call", call=lambda words, _: found.append(words)):
            if isinstance(operation, np.ufunc):
                operation(*arrays)
            else:
                (arrays[0] if operation.kind == "c" else arrays[0].real).astype(operation)
        name = named if isinstance(named, str) else getattr(named or operation, "__name__", "cast")
    for words in found:
        message = f"{words} encountered in {name}"
        if _BITS.get(words, 0) & wanted and (operation_number, message) not in _RECENT:
            _RECENT.append((operation_number, message))
            _warn(message, lines.find(line_number))


def _warn(message: str, line: lines.Line) -> None:
    namespace = getattr(sys.modules.get(line.module), "__dict__", {})
    registry = namespace.setdefault("__warningregistry__", {})
    warnings.warn_explicit(
        message, RuntimeWarning, line.filename, line.number, line.module, registry
    )
