"""Lets threadpoolctl see and limit the host's thread pool, without importing threadpoolctl."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def _register(threadpoolctl: Any) -> None:
    if not hasattr(threadpoolctl, "register"):  # Before 3.2 it knows no pools but its own.
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "pyvcl"
        filename_prefixes = ("_core.cpython",)
        check_symbols = ("pyvcl_get_num_threads",)

        def get_num_threads(self) -> int:
            return int(self.dynlib.pyvcl_get_num_threads())

        def set_num_threads(self, num_threads: int) -> None:
            self.dynlib.pyvcl_set_num_threads(num_threads)

        def get_version(self) -> str:
            return str(sys.modules["pyvcl"].__version__)

    threadpoolctl.register(Controller)


class _Finder:
    """Waits on `sys.meta_path` for threadpoolctl, and registers the pool once that has loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == "threadpoolctl" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            _register(module)

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


def install() -> None:
    if "threadpoolctl" in sys.modules:
        _register(sys.modules["threadpoolctl"])
    else:
        sys.meta_path.insert(0, _Finder())
