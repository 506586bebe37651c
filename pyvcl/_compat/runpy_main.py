"""Runs a module as `python -m` does, but with rewritten code.

It goes through the private function that `python -m` calls, so that messages and tracebacks are
the same, and replaces `get_code` on the module's loader for one call.
"""

import runpy
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import CodeType
from typing import Any

# From a module's source, if it has one, and its code.
Rewrite = Callable[[str | None, CodeType], CodeType]


def run(name: str, is_named: bool, rewrite: Rewrite) -> None:
    finder = _MainFinder({name, f"{name}.__main__"}, rewrite)
    sys.meta_path.insert(0, finder)
    try:
        runpy._run_module_as_main(name, is_named)  # type: ignore[attr-defined]
    finally:
        finder.withdraw()


class _MainFinder:
    """Has the main module's loader give rewritten code, once."""

    def __init__(self, names: set[str], rewrite: Rewrite) -> None:
        self._names, self._rewrite = names, rewrite

    def withdraw(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        # A built-in or frozen module's loader is a class.
        if spec and spec.submodule_search_locations is None and not isinstance(spec.loader, type):
            self._intercept(spec.loader)
        return spec

    def _intercept(self, loader: Any) -> None:
        def get_code(name: str) -> CodeType | None:
            del loader.get_code
            code: CodeType | None = loader.get_code(name)
            if code is None or sys._getframe(1).f_globals is not vars(runpy):
                return code  # The module's package imports it too.
            self.withdraw()
            return self._rewrite(loader.get_source(name), code)

        loader.get_code = get_code
