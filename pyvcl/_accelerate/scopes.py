"""Which functions are the user's own."""

import os
import site
import sysconfig
from functools import cache, lru_cache
from types import FunctionType
from typing import Any, NamedTuple

from .. import _core

_NEVER = ("pyvcl", "numpy")


class Scope(NamedTuple):
    """Whatever lies outside the standard library and site-packages, and these packages too.

    In a whole program, a function that is handed to foreign code is accelerated when it is called.
    """

    packages: frozenset[str]
    is_whole_program: bool

    def reaches(self, function: FunctionType) -> bool:
        module = module_of(function)
        if any(f"{module}.".startswith(f"{package}.") for package in self.packages):
            return True
        return is_outside_libraries(function)

    def site(self, line: int, *loop: Any) -> _core.Site:
        return _core.Site(self, line, bool(self.packages), self.is_whole_program, *loop)


@cache
def scope_of(packages: frozenset[str], is_whole_program: bool = False) -> Scope:
    """The core tells scopes apart by identity."""
    return Scope(packages.difference(_NEVER), is_whole_program)


def module_of(function: FunctionType) -> str:
    """Where its code was written. A decorator's wrapper has another's `__module__`."""
    return str(function.__globals__.get("__name__", ""))


def is_outside_libraries(function: FunctionType) -> bool:
    if module_of(function).partition(".")[0] in _NEVER:
        return False
    filename = function.__code__.co_filename
    if filename.startswith("<frozen "):
        return False
    return module_of(function) == "__main__" or not _is_in_a_library(filename)


@lru_cache(maxsize=1024)
def _is_in_a_library(filename: str) -> bool:
    path = os.path.realpath(filename)
    is_installed = f"{os.sep}site-packages{os.sep}" in path or f"{os.sep}dist-packages" in path
    return is_installed or path.startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), *site.getsitepackages()]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
