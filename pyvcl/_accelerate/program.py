"""Runs a whole program as `python` would, with its own code accelerated."""

import builtins
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.machinery import (
    BuiltinImporter,
    FrozenImporter,
    PathFinder,
    SourceFileLoader,
    SourcelessFileLoader,
)
from importlib.util import MAGIC_NUMBER
from types import ModuleType, TracebackType
from typing import Any

from .._compat import runpy_main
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
    runpy_main.run(name, is_named, partial(compiler.rewrite_module, scope=scope))


def _without_our_frames(hook: Callable[..., Any]) -> Callable[..., None]:
    ours = (__name__, runpy_main.__name__)

    def show(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        sys.excepthook = hook
        kept = None
        while frames is not None:
            following, module = frames.tb_next, frames.tb_frame.f_globals.get("__name__")
            # Up to the last frame of ours, and those of the loader that it called.
            if module in ours or (kept is frames and str(module).startswith("importlib.")):
                kept = following
            frames = following
        sys.last_traceback = kept
        hook(kind, error.with_traceback(kept), kept)

    return show
