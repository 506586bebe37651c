"""The syntax tree of a function, checked against its code: a file can be edited after import."""

import __future__

import ast
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from .._compat import pytest_asserts

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# A function's name and first line. cloudpickle does not keep the name of its file.
Place = tuple[str, int]
# Sources that came with unpickled functions.
RECEIVED: defaultdict[Place, set[str]] = defaultdict(set)

_FUTURES = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag
_MOST_RETRIES = 20
_QUIET_NAME = "<pyvcl>"
_QUIET = ("ignore", None, Warning, _QUIET_NAME, 0)


class NoSource(Exception):
    """Its message says why."""


class ChangedSource(NoSource):
    pass


class Found(NamedTuple):
    function: Function
    statement: ast.stmt  # The one at the top of its file that holds it.


def compile_quietly(source: Any, flags: int) -> Any:
    """Python has given this source's warnings already. `catch_warnings` would make it forget which
    of the program's own it has shown."""
    filters: Any = warnings.filters
    filters.insert(0, _QUIET)
    try:
        return compile(source, _QUIET_NAME, "exec", flags, dont_inherit=True)
    finally:
        if _QUIET in filters:
            filters.remove(_QUIET)


def parse(text: str | bytes, flags: int = 0) -> Any:
    """Some releases of Python 3.11 fail if another thread parses during a collection in this."""
    for _ in range(_MOST_RETRIES):
        with suppress(SystemError):
            return compile_quietly(text, flags | ast.PyCF_ONLY_AST)
    return compile_quietly(text, flags | ast.PyCF_ONLY_AST)


def flags_of(code: CodeType) -> int:
    return code.co_flags & _FUTURES | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Outermost first."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def first_line(node: Any) -> int:
    return int(min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]))


def holds_line(node: ast.AST, line: int) -> bool:
    """Some nodes, such as a list of arguments and pytest's own, do not say where they are."""
    last = getattr(node, "end_lineno", None)
    return last is None or first_line(node) <= line <= last


class _File:
    def __init__(self, tree: ast.Module, flags: int) -> None:
        self.tree, self.flags = tree, flags

    @cached_property
    def codes(self) -> set[CodeType]:
        return set(codes_in(compile_quietly(self.tree, self.flags)))

    def find(self, code: CodeType) -> Found | None:
        for statement in self.tree.body:
            function = _innermost(list(_functions_like(code, statement)), code)
            if function is not None and self._made(code, statement):
                return Found(function, statement)
        return None

    def _made(self, code: CodeType, statement: ast.stmt) -> bool:
        """A notebook compiles each statement alone, which changes the code for `np.f(x)`."""
        if code in self.codes:
            return True
        return code in codes_in(compile_quietly(ast.Module([statement], []), self.flags))


def _functions_like(code: CodeType, node: ast.AST) -> Iterator[Function]:
    if not holds_line(node, code.co_firstlineno):
        return
    name = "<lambda>" if isinstance(node, ast.Lambda) else getattr(node, "name", None)
    if isinstance(node, Function) and (name, first_line(node)) == (
        code.co_name,
        code.co_firstlineno,
    ):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _functions_like(code, child)


def _innermost(functions: list[Function], code: CodeType) -> Function | None:
    """Lambdas can share a line. The right one's body is the least that holds all of the code."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if end_column
    ]
    if len(functions) > 1 and not spans:
        return None
    for function in reversed(functions):
        if not isinstance(function, ast.Lambda):
            return function
        body = function.body
        start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        if all(start <= first and last <= end for first, last in spans):
            return function
    return None


@lru_cache(maxsize=32)
def _parse(text: str, flags: int, pytest_hook: Any, filename: str) -> _File:
    tree = parse(text, flags)
    if pytest_hook is not None:
        pytest_asserts.rewrite(tree, text, filename, pytest_hook)
    return _File(tree, flags)


def place_of(code: CodeType) -> Place:
    return code.co_qualname, code.co_firstlineno


def texts_of(function: FunctionType) -> Iterator[str]:
    filename = function.__code__.co_filename
    yield from tuple(RECEIVED.get(place_of(function.__code__), ()))
    yield "".join(linecache.getlines(filename, function.__globals__))
    linecache.checkcache(filename)
    yield "".join(linecache.getlines(filename, function.__globals__))


def _ways_to_compile(function: FunctionType) -> Iterator[Any]:
    """pytest rewrites the assertions of its modules, whose functions may have been pickled."""
    yield None
    if hook := pytest_asserts.hook_of(function):
        yield hook


def find(function: FunctionType) -> Found:
    code, has_text = function.__code__, False
    for text in filter(None, texts_of(function)):
        has_text = True
        for pytest_hook in _ways_to_compile(function):
            try:
                found = _parse(text, flags_of(code), pytest_hook, code.co_filename).find(code)
            except (SyntaxError, ValueError):
                continue
            if found is not None:
                return found
    # Generated code often borrows the name of a file, which has then not changed.
    if has_text and code.co_filename == function.__globals__.get("__file__"):
        raise ChangedSource(f"its code is not what {code.co_filename} now holds")
    raise NoSource(f"its source, {code.co_filename}, cannot be read")
