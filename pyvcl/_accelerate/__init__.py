"""`accelerate`, and the Python half of the front end; see docs/internals/front-end.md.

Only this module and `lines` are loaded by `import pyvcl`.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ParamSpec, TypeVar, overload

P = ParamSpec("P")
R = TypeVar("R")


@overload
def accelerate(function: Callable[P, R], /, *, packages: Iterable[str] = ()) -> Callable[P, R]: ...
@overload
def accelerate(*, packages: Iterable[str] = ()) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def accelerate(function: Any = ..., /, *, packages: Iterable[str] = ()) -> Any:
    """Runs `function`, and the user's own code that it calls, with its NumPy work fused.

    It stays the same program: it takes, makes and returns ordinary NumPy arrays. The user's own
    code is `function`'s top-level package, whatever lies outside the standard library and
    site-packages, and the named `packages`.
    """
    from . import entries

    names = entries.package_names(packages)
    if function is ...:
        return partial(accelerate, packages=names)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(accelerate(function.__func__, packages=names))
    if not callable(function):
        raise TypeError(f"accelerate needs a callable, not {type(function).__name__}")
    return entries.make(function, names)
