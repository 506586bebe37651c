"""Runs a whole program as `python` would, with its own code accelerated."""

import builtins
import os
import pkgutil
import runpy
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import (
    BuiltinImporter,
    FrozenImporter,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
    SourcelessFileLoader,
)
from importlib.util import MAGIC_NUMBER
from types import CodeType, ModuleType, TracebackType
from typing import Any

from . import compiler
from . import start as start
from .scopes import Scope, scope_of


def run(
    target: str, arguments: Sequence[str], *, is_module: bool, packages: frozenset[str]
) -> None:
    """Returns, or raises, for the interpreter to end as it does after any main program."""
    main = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __loader__=BuiltinImporter)
    if sys.version_info < (3, 14):
        vars(main)["__annotations__"] = {}
    sys.modules["__main__"] = main
    sys.argv[:] = ["-m" if is_module else target, *arguments]
    try:
        if is_module:
            _set_first_path(os.getcwd())
            _run_module(target, True, scope_of(packages | {target.partition(".")[0]}, True))
        elif pkgutil.get_importer(_absolute(target)) is not None:  # A folder or a zip file.
            _set_first_path(_absolute(target), even_if_safe=True)
            _run_module("__main__", False, scope_of(packages, True))
        else:
            _set_first_path(os.path.dirname(os.path.realpath(target)))
            _run_script(_absolute(target), main, scope_of(packages, True))
    except SystemExit:
        raise
    except BaseException:
        sys.excepthook = _without_our_frames(sys.excepthook)
        raise


def _absolute(path: str) -> str:
    """As Python makes it: with nothing tidied."""
    return os.path.join(os.getcwd(), path) if path != "." else os.getcwd()


def _set_first_path(folder: str, even_if_safe: bool = False) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif even_if_safe:
        sys.path.insert(0, folder)
    else:
        return
    _forget_shadowed_modules(folder)


def _forget_shadowed_modules(folder: str) -> None:
    """The program's own `statistics.py` comes before one that only pyvcl has imported."""
    names = list(sys.modules)
    for name in names[names.index("site") + 1 if "site" in names else 0 :]:
        top = name.partition(".")[0]
        if top in ("__main__", "numpy", "pyvcl") or top in sys.builtin_module_names:
            continue
        spec = None if FrozenImporter.find_spec(top) else PathFinder.find_spec(top, [folder])
        if spec and spec.origin:
            del sys.modules[name]


def _run_script(path: str, main: ModuleType, scope: Scope) -> None:
    try:
        data = SourceFileLoader("__main__", path).get_data(path)
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        print(f"pyvcl: can't open file {path!r}: {reason}", file=sys.stderr)
        raise SystemExit(2) from None
    is_compiled = path.endswith(".pyc") or data.startswith(MAGIC_NUMBER)
    loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    # `get_code` would write bytecode beside a script, which Python does not.
    code: Any = loader.get_code("__main__") if is_compiled else loader.source_to_code(data, path)
    exec(compiler.rewrite_module(None if is_compiled else data, code, scope), vars(main))


def _run_module(name: str, is_named: bool, scope: Scope) -> None:
    """Goes through the function that `python -m` calls, so that messages and tracebacks are its."""
    finder = _MainFinder({name, f"{name}.__main__"}, scope)
    sys.meta_path.insert(0, finder)
    try:
        runpy._run_module_as_main(name, is_named)  # type: ignore[attr-defined]
    finally:
        finder.withdraw()


class _MainFinder:
    """Has the main module's loader give rewritten code, once."""

    def __init__(self, names: set[str], scope: Scope) -> None:
        self._names, self._scope = names, scope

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
            return compiler.rewrite_module(loader.get_source(name), code, self._scope)

        loader.get_code = get_code


def _without_our_frames(hook: Callable[..., Any]) -> Callable[..., None]:
    def show(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        sys.excepthook = hook
        kept = None
        while frames is not None:
            following, module = frames.tb_next, frames.tb_frame.f_globals.get("__name__")
            # Up to the last frame of this file, and those of the loader that it called.
            if module == __name__ or (kept is frames and str(module).startswith("importlib.")):
                kept = following
            frames = following
        sys.last_traceback = kept
        hook(kind, error.with_traceback(kept), kept)

    return show
