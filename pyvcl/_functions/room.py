"""For functions that need more memory on the way than NumPy's do."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from .._core import Unsupported

P = ParamSpec("P")
R = TypeVar("R")


def declines_without_room(function: Callable[P, R]) -> Callable[P, R]:
    """For a helper with no effect but its result.

    Around a native function itself, it would keep arguments that do not fit from being declined.
    """

    @wraps(function)
    def attempt(*args: P.args, **options: P.kwargs) -> R:
        try:
            return function(*args, **options)
        except MemoryError:
            raise Unsupported("there is no room, and NumPy may need less") from None

    return attempt
