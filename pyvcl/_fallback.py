"""Calls handed to NumPy on the host.

NumPy works on our arrays' own memory, so its writes reach them and its views stay views. Each call
is a task of the worker "numpy" in a profile, and PYVCL_FALLBACK can make it warn or raise.
"""

import os
import sys
import warnings
from collections.abc import Callable
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._common import DTYPES, common_pin
from ._core import Array, adopt, asarray, share
from ._profile import current_log

# Arguments of these types cannot hold on to an array that the call returns.
_INERT = frozenset({bool, int, float, complex, str, slice, range, type, type(None), type(...)})


class Handover:
    """One call's arrays on their way to NumPy and back."""

    __slots__ = ("arrays", "bytes", "known", "lent", "opaque", "pin", "taken")

    def __init__(self) -> None:
        self.arrays: list[Array] = []
        self.bytes = 0
        self.pin = "auto"
        # By the id of a NumPy array: that array, kept alive, and what the caller gets for it.
        self.known: dict[int, tuple[NDArray[Any], Any]] = {}
        # The ids of the arrays that own the arguments' memory, and that of the results so far.
        self.lent: set[int] = set()
        self.taken: set[int] = set()
        # Whether an argument, such as a DataFrame or a callback, may own arrays that we cannot see.
        self.opaque = False

    def lend(self, value: Any, writable: bool) -> Any:
        """`value` with NumPy arrays in the place of ours."""
        kind = type(value)
        if kind is Array:
            self.arrays.append(value)
            if value._is_scalar:
                return share(value, False)[()]
            return self._remember(share(value, writable and value._is_writable), value)
        if kind in _INERT:
            return value
        if kind is tuple or kind is list:
            return kind([self.lend(item, writable) for item in value])
        if kind is dict:
            return {key: self.lend(item, writable) for key, item in value.items()}
        if isinstance(value, np.ndarray):
            return self._remember(value, value)
        if isinstance(value, tuple | list) and any(type(item) is Array for item in value):
            return [self.lend(item, writable) for item in value]
        self.opaque |= not isinstance(value, np.generic | np.dtype)
        return value

    def _remember(self, array: NDArray[Any], original: Any) -> NDArray[Any]:
        self.known[id(array)] = (array, original)
        self.lent.add(id(_owner(array)))
        self.bytes += array.nbytes
        return array

    def take_back(self, value: Any) -> Any:
        """NumPy's result with our arrays in the place of those that we can hold."""
        if id(value) in self.known:
            return self.known[id(value)][1]
        if type(value) is np.ndarray:
            result = self._adopt(value)
            self.known[id(value)] = (value, result)
            return result
        if isinstance(value, np.generic):
            return asarray(value, device=self.pin)[()] if value.dtype in DTYPES else value
        if isinstance(value, tuple | list):
            items = [self.take_back(item) for item in value]
            return getattr(type(value), "_make", type(value))(items)
        return value

    def _adopt(self, array: NDArray[Any]) -> Any:
        if array.dtype not in DTYPES:
            return array
        owner = _owner(array)
        if not owner.flags.owndata or id(owner) in self.lent:
            return adopt(array, self.pin, False)
        self.bytes += array.nbytes
        if self.opaque or id(owner) in self.taken:
            return asarray(array, device=self.pin, copy=True)
        self.taken.add(id(owner))
        return adopt(array, self.pin, True)


def _owner(array: NDArray[Any]) -> NDArray[Any]:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


@np.errstate(all="ignore")
def run_on_host(
    kind: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    written: int = 0,
) -> Any:
    """Calls `function`, which may write to `out` and to its first `written` arguments.

    The others are lent read-only, which keeps their copies on devices valid.
    """
    handover = Handover()
    lent = [handover.lend(value, i < written) for i, value in enumerate(args)]
    if kwargs:
        everything = written == sys.maxsize
        kwargs = {
            key: handover.lend(value, everything or key == "out") for key, value in kwargs.items()
        }
    handover.pin = common_pin(handover.arrays)
    start = monotonic()
    result = function(*lent, **kwargs)
    seconds = monotonic() - start
    result = handover.take_back(result)
    if (log := current_log()) is not None:
        log(kind, "host", "numpy", seconds, handover.bytes, False, start)
    return result


def fall_back(
    name: str,
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    written: int = sys.maxsize,
) -> Any:
    """`run_on_host` for what pyvcl does not implement, if PYVCL_FALLBACK allows."""
    policy = os.environ.get("PYVCL_FALLBACK")
    if policy and policy != "allow":
        _object(policy, name)
    return run_on_host(name, function, args, kwargs, written)


def _object(policy: str, name: str) -> None:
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
