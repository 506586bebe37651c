"""The calls for which NumPy gives a view of a new array, and not the array itself.

A program can tell: NumPy computes `temporary + other` in a temporary that owns its memory, and the
sum then has that one's memory order. An argument may be deferred, so none is looked into.
"""

from collections.abc import Callable
from typing import Any

from .._core import NUMPY_RELEASE


def _always(*args: Any, **options: Any) -> bool:
    return True


def _roll(a: Any, shift: Any, axis: Any = None) -> bool:
    return axis is None


def _tile(A: Any, reps: Any) -> bool:
    counts = reps if type(reps) in (list, tuple) else [reps]
    return any(type(count) is not int or count != 1 for count in counts)


def _nanquantile(a: Any, q: Any, axis: Any = None, *args: Any, **options: Any) -> bool:
    return axis is not None and type(q) not in (int, float)


def _einsum(subscripts: Any, *operands: Any, optimize: Any = False, **options: Any) -> bool:
    """When optimised, it ends with a matrix product, which it may have to reshape or transpose."""
    if not optimize or type(subscripts) is not str or len(operands) < 2:
        return False
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    output = output if arrow else "".join(sorted(x for x in inputs if inputs.count(x) == 1))
    if all(x in output for x in inputs if x.isalpha()) or "." in inputs:
        return False
    # From 2.4 the product has the shared axes first, then the last operand's, then the other's.
    first, last = inputs.split(",")[0], inputs.split(",")[-1]
    groups = [
        "".join(x for x in output if (x in first, x in last) == where)
        for where in ((True, True), (False, True), (True, False))
    ]
    return NUMPY_RELEASE < 4 or "".join(groups) != output or max(map(len, groups)) > 1


GIVES_VIEW: dict[str, Callable[..., bool]] = {
    **dict.fromkeys(["argwhere", "cross", "isclose", "kron", "reshape", "tensordot"], _always),
    **dict.fromkeys(["nanpercentile", "nanquantile"], _nanquantile),
    "einsum": _einsum,
    "roll": _roll,
    "tile": _tile,
}
