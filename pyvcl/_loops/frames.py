"""The frame whose loop is translated, and those of the functions that it calls."""

import ast
import inspect
from collections.abc import Iterable
from types import CodeType
from typing import Any, NamedTuple

from .inputs import Input
from .values import Known, Unsupported, Value
from .writer import Variable

INSPECTING = {"locals", "vars", "eval", "exec", "dir"}
# These suspend a frame, capture its variables, or bind them other than by assignment.
_TIED: tuple[type, ...] = ast.Yield, ast.YieldFrom, ast.Await, ast.AsyncFor, ast.AsyncWith
_TIED += ast.Lambda, ast.GeneratorExp, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_TIED += ast.Delete, ast.Import, ast.ImportFrom, ast.Try, ast.TryStar, ast.Match


class Loop(NamedTuple):
    """One that encloses a statement. `state` is None for a `while`, and for the outermost."""

    node: ast.For | ast.While
    state: Variable | None = None  # The items, their count, and the place of the present one.
    structure: Any = None  # Of the items: `range`, `slice` for a sequence, or a list of such.


class Level(NamedTuple):
    """A statement's place in a block, and the loop whose body that is."""

    block: list[ast.stmt]
    position: int
    loop: Loop | None


class Point(NamedTuple):
    """A statement from which Python can go on, and the call that led to its frame. If the call in
    the statement itself has been made, `result` has what it gave."""

    frame: "Frame"
    levels: tuple[Level, ...]
    caller: "Point | None"
    result: Variable | None = None


def names_assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return [*dict.fromkeys(each.id for each in names if isinstance(each.ctx, ast.Store))]


def check_is_movable(nodes: Iterable[ast.AST], is_callee: bool) -> None:
    """Python finishes an iteration in another frame, where even the code that is not translated
    has to mean the same."""
    refused = (*_TIED, ast.Global, ast.Nonlocal) if is_callee else _TIED
    for node in (each for root in nodes for each in ast.walk(root)):
        line, name = getattr(node, "lineno", 0), getattr(node, "id", getattr(node, "attr", ""))
        if isinstance(node, refused):
            raise Unsupported(f"has {kind_of(node)}", line)
        if name.startswith("__") and not name.endswith("__"):
            raise Unsupported(f"uses the private name {name}", line)
        if isinstance(node, ast.Name) and name in ("super", "__class__", *INSPECTING):
            raise Unsupported(f"uses {name}", line)


def kind_of(node: ast.AST) -> str:
    family = "a statement" if isinstance(node, ast.stmt) else "an expression"
    return f"{family} of the kind {type(node).__name__}"


class Frame:
    """It lasts from one pass to the next. `function` is None for the outermost."""

    def __init__(
        self, prefix: str, code: CodeType, names: Iterable[str], function: Known | None, parent: Any
    ) -> None:
        self.prefix, self.function = prefix, function
        self.parent: Frame | None = parent
        # Not the code itself, which may be what keeps the translation.
        self.name, self.qualname, self.filename = code.co_name, code.co_qualname, code.co_filename
        self.free = code.co_freevars
        self.cells = (*code.co_cellvars, *code.co_freevars)
        # From Python 3.12, a module's code lists the variables of its comprehensions.
        is_function = code.co_flags & inspect.CO_OPTIMIZED
        self.locals = (*code.co_varnames, *self.cells) if is_function else ()
        self.variables = {
            name: Variable(f"{prefix}v{number}", name, name not in self.locals)
            for number, name in enumerate(names)
        }
        self.states: dict[ast.AST, Variable] = {}
        self.result = Variable(f"{prefix}r")
        self.callees: dict[tuple[ast.AST, Known], Frame] = {}

        # A call inside an expression cannot be gone on from. Its statement is taken again.
        self.is_nested = False
        self.caller: Point | None = None
        self.levels: tuple[Level, ...] = ()
        self.private: dict[str, Value] | None = None  # The variables of a block of iterations.

    def state_of(self, node: ast.For) -> Variable:
        return self.states.setdefault(node, Variable(f"{self.prefix}s{len(self.states)}"))

    def all_variables(self) -> list[Variable]:
        own = [*self.variables.values(), *self.states.values(), self.result]
        return own + [each for callee in self.callees.values() for each in callee.all_variables()]

    def ancestors(self) -> list["Frame"]:
        return [self, *(self.parent.ancestors() if self.parent else ())]

    def note_write(self, roots: set[Any]) -> None:
        """A statement that is taken again must have had no effect."""
        nested = [each for each in self.ancestors() if each.is_nested]
        for root in roots:
            if isinstance(root, Input):
                root.is_written = True
            if nested and (isinstance(root, Input) or nested[0] not in root.ancestors()):
                raise Unsupported(f"calls {self.name}, which writes an array, within an expression")
