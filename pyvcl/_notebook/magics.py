"""The magics that `%load_ext pyvcl` gives."""

import argparse
import ast
import shlex
from itertools import takewhile
from typing import Any, NoReturn

from IPython.core.displayhook import DisplayHook
from IPython.core.error import UsageError
from IPython.display import display

from .._array.nested import compute_within
from .._core import CompileError
from .._kernels import HostKernel, Kernel
from .._profile import profile


class _Parser(argparse.ArgumentParser):
    def __init__(self, magic: str) -> None:
        super().__init__(f"%%{magic}", add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}")

    def read(self, line: str) -> tuple[argparse.Namespace, list[str]]:
        """The magic's own options, and the other words."""
        try:
            return self.parse_known_args(shlex.split(line))
        except ValueError as error:
            self.error(str(error))


class _Magics:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._rewriter: Any = None

    def pyvcl(self, line: str) -> None:
        """%pyvcl on | off

        From the next cell on, accelerates the notebook's NumPy code, or stops doing so.
        """
        if line.strip() not in ("on", "off"):
            raise UsageError(f"%pyvcl takes on or off, not {line.strip()!r}")
        if self._rewriter is not None:
            self.shell.ast_transformers.remove(self._rewriter)
            self.shell.events.unregister("post_execute", self._rewriter.finish)
            self._rewriter = None
        if line.strip() == "on":
            from .._accelerate.cells import CellRewriter

            self._rewriter = CellRewriter(self.shell)
            self.shell.ast_transformers.append(self._rewriter)
            self.shell.events.register("post_execute", self._rewriter.finish)

    def opencl(self, line: str, cell: str) -> None:
        """%%opencl [NAME]... [--requires EXTENSION]... [COMPILER OPTION]...

        Compiles the cell as OpenCL C. Each kernel, or each that is named, becomes a Kernel.
        """
        parser = _Parser("opencl")
        parser.add_argument("--requires", action="append", default=[])
        self._define(parser, Kernel, line, cell)

    def hostc(self, line: str, cell: str) -> None:
        """%%hostc [NAME]... [-lLIBRARY]... [COMPILER OPTION]...

        Compiles the cell as C. Each function `void name(int64_t begin, int64_t end, ...)` that is
        not static, or each that is named, becomes a HostKernel.
        """
        parser = _Parser("hostc")
        parser.add_argument("-l", action="append", default=[], dest="libraries")
        self._define(parser, HostKernel, line, cell)

    def _define(self, parser: _Parser, kind: Any, line: str, cell: str) -> None:
        keywords, words = parser.read(line)
        names = list(takewhile(str.isidentifier, words))
        try:
            # The magic's own line counts, so that the compiler's line numbers are the cell's.
            kernels = kind._defined_in(f"\n{cell}", options=words[len(names) :], **vars(keywords))
        except CompileError as error:
            raise error.with_traceback(None) from None  # Our frames would only bury the log.
        absent = [name for name in names if name not in kernels]
        if absent or not kernels:
            parser.error(f"the cell defines no kernel {', '.join(absent)}".rstrip())
        self.shell.push({name: kernels[name] for name in names or kernels})

    def vclprofile(self, line: str, cell: str) -> Any:
        """%%vclprofile [NAME]

        Runs the cell and shows its profile, which NAME keeps. Arrays that the cell assigns to,
        or ends with, are evaluated, also inside tuples, lists and dicts, so that their work counts.
        """
        name = line.strip()
        if name and not name.isidentifier():
            raise UsageError(f"%%vclprofile takes the name of a variable, not {name!r}")
        namespace, source = self.shell.user_ns, self.shell.transform_cell(cell)
        with profile() as record:
            result = self._run(source)
            compute_within([result, *map(namespace.get, _names_written(source))])
        if name:
            namespace[name] = record
        display(record)
        return None if DisplayHook.semicolon_at_end_of_expression(cell) else result

    def _run(self, source: str) -> Any:
        """The value of the last statement, if that is an expression."""
        filename = self.shell.compile.cache(source)  # Tracebacks find the lines there.
        tree = self.shell.transform_ast(ast.parse(source, filename))
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        scopes = self.shell.user_global_ns, self.shell.user_ns
        exec(compile(tree, filename, "exec"), *scopes)
        if isinstance(last, ast.Expr):
            return eval(compile(ast.Expression(last.value), filename, "eval"), *scopes)
        return None


def _names_written(source: str) -> set[str]:
    """Those in the targets of assignments, as `y` is in `y += 1` and in `y[1:] = 0`."""
    nodes = ast.walk(ast.parse(source))
    targets = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    return {each.id for node in targets for each in ast.walk(node) if isinstance(each, ast.Name)}


def install(shell: Any) -> None:
    magics = _Magics(shell)
    for magic in (magics.opencl, magics.hostc, magics.vclprofile):
        shell.register_magic_function(magic, "cell")
    shell.register_magic_function(magics.pyvcl, "line")
