"""Compiles rewritten functions and modules.

A code object may hold any constant, but a syntax tree may not. So the tree has a mark for each
site, which is replaced after compiling.
"""

import ast
import inspect
import marshal
import warnings
from functools import cache
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakSet

from .. import _core
from . import lines, source
from .rewrite import Loop, Rewriter, copied
from .scopes import Scope, module_of

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# The code of functions that the user asked for by name, and has not yet been told about.
EXPECTED: WeakSet[CodeType] = WeakSet()
_WARNED: WeakSet[CodeType] = WeakSet()


def _spelling(constants: frozenset[Any]) -> frozenset[bytes]:
    """Tells apart values that are equal, such as 1 and 1.0."""
    return frozenset(marshal.dumps(each, 2) for each in constants)


class _Sites:
    def __init__(self, scope: Scope, original: CodeType, module: str) -> None:
        self._scope, self._filename, self._module = scope, original.co_filename, module
        # A set of constants has another order if it was read from cached bytecode.
        constants = (each for code in source.codes_in(original) for each in code.co_consts)
        self._sets = {_spelling(each): each for each in constants if type(each) is frozenset}
        self._by_mark: dict[str, _core.Site] = {}
        self._usual = cache(self._new)

    def make(self, line: int, loop: Loop | None) -> ast.expr:
        return self._usual(line) if loop is None else self._new(line, *loop)

    def _new(self, line: int, *loop: Any) -> ast.expr:
        mark = f"\0pyvcl site {len(self._by_mark)}"
        number = lines.number_of(lines.Line(self._filename, line, self._module))
        self._by_mark[mark] = self._scope.site(number, *loop)
        return ast.Constant(mark)

    def are_in(self, code: CodeType) -> bool:
        return any(type(each) is str and each in self._by_mark for each in code.co_consts)

    def put_into(self, code: CodeType) -> CodeType:
        constants = tuple(map(self._replace, code.co_consts))
        return code.replace(co_consts=constants, co_filename=self._filename)

    def _replace(self, constant: object) -> object:
        if isinstance(constant, CodeType):
            return self.put_into(constant)
        if type(constant) is frozenset:
            return self._sets.get(_spelling(constant), constant)
        return self._by_mark.get(constant, constant) if type(constant) is str else constant


def _with_replacement(node: Any, old: ast.AST, new: ast.AST) -> Any:
    """Leaves out a class's other statements, on which no function's code depends."""
    if node is old:
        return new
    line = source.first_line(old)
    if type(node) is list:
        return [_with_replacement(each, old, new) for each in node]
    if not isinstance(node, ast.AST) or not source.holds_line(node, line):
        return node
    if isinstance(node, ast.ClassDef):
        node = copied(node, body=[x for x in node.body if source.holds_line(x, line)] or node.body)
    fields = {name: _with_replacement(value, old, new) for name, value in ast.iter_fields(node)}
    return copied(node, **fields)


def _compile_function(function: FunctionType, scope: Scope) -> CodeType:
    original = function.__code__
    node, statement = source.find(function)
    is_resumable = bool(original.co_flags & _RESUMABLE)
    if is_resumable and isinstance(node, ast.Lambda):
        raise source.NoSource("it is a lambda that yields")
    sites = _Sites(scope, original, module_of(function))
    try:
        rewritten = Rewriter(sites.make).function(node, is_resumable)
        module = ast.Module([_with_replacement(statement, node, rewritten)], [])
        compiled = source.compile_quietly(module, source.flags_of(original))
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise source.NoSource("it is too deeply nested") from error
    code = next(filter(sites.are_in, source.codes_in(compiled)), None)
    return original.replace() if code is None else sites.put_into(code)


def rewrite_function(
    function: FunctionType, scope: Scope, is_wrapper: bool
) -> tuple[CodeType, tuple[str, ...]] | None:
    """The rewritten code and its plain local variables; None if the function runs as it is."""
    if not is_wrapper and not scope.reaches(function):
        return None
    try:
        code = _compile_function(function, scope)
    except RecursionError:  # The program is near its limit, and must not be pushed over.
        return None
    except source.NoSource as reason:
        _explain(function, reason)
        return None
    return code, tuple(name for name in code.co_varnames if name not in code.co_cellvars)


def _explain(function: FunctionType, reason: source.NoSource) -> None:
    """Generated code, such as a dataclass's methods, is no news to anybody."""
    code = function.__code__
    if code not in _WARNED and (code in EXPECTED or isinstance(reason, source.ChangedSource)):
        _WARNED.add(code)
        message = f"{function.__qualname__} is not accelerated, because {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def rewrite_module(text: str | bytes | None, original: CodeType, scope: Scope) -> CodeType:
    """The code of a main program, from its source and what Python made of that."""
    flags = source.flags_of(original) & ~ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    sites = _Sites(scope, original, "__main__")
    try:
        if text is None:
            raise source.NoSource("it has no source")
        tree = source.parse(text, flags)
        if source.compile_quietly(tree, flags) != original:
            raise source.ChangedSource("its code is not what its source gives")
        module = ast.Module(Rewriter(sites.make).unit(tree.body), [])
        return sites.put_into(source.compile_quietly(module, flags))
    except (SyntaxError, RecursionError, MemoryError, source.NoSource) as error:
        reason = error if isinstance(error, source.NoSource) else "it is too deeply nested"
        message = f"{original.co_filename} is not accelerated, because {reason}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)
        return original
