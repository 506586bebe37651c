"""Has Python finish an iteration from the statement at which compiled code stopped.

What is left of each frame becomes a function of the same name, file and lines. So whatever the
statement raises or warns of is Python's and NumPy's own, at the right place.
"""

import ast
import copy
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from .._accelerate import source
from .frames import Loop, Point

GOES_ON, BROKE, RETURNED = 0, 2, 3  # vcl_loop_status


def _code(text: str, place: ast.AST, **parts: Any) -> list[Any]:
    """Statements at one place. A name that ends in `_` is one of the `parts`, or else gets a
    spelling that no program can use."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            if not node.id.endswith("_"):
                return node
            return parts.get(
                node.id[:-1], ast.copy_location(ast.Name(f"@{node.id}", node.ctx), node)
            )

        def visit_Expr(self, node: ast.Expr) -> Any:
            block = parts.get(getattr(node.value, "id", " ")[:-1])
            return (
                self.generic_visit(node)
                if block is None
                else block or ast.copy_location(ast.Pass(), node)
            )

    tree = source.parse(text)
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return Filler().visit(tree).body  # type: ignore[no-any-return]


def _items_left(structure: Any, state: Any, first: int, count: int) -> Any:
    if structure is range:
        start, step = state
        return range(start + first * step, start + count * step, step)
    if structure is slice:
        return state[first:count]
    parts = zip(structure, state, strict=True)
    return zip(*(_items_left(*part, first, count) for part in parts), strict=False)


def _remainder(loop: Loop, depth: int) -> ast.stmt:
    """It shares no node with the rest of the present iteration, or one would be adapted twice."""
    remainder = copy.deepcopy(loop.node)
    if isinstance(remainder, ast.For):
        remainder.iter = ast.copy_location(ast.Name(f"@items{depth}", ast.Load()), remainder.iter)
    return remainder


def _statements(point: Point, is_outermost: bool, has_callee: bool) -> list[ast.stmt]:
    """From the innermost block outwards. A loop of one iteration gives `break` its meaning."""
    rest: list[Any] = []
    for depth, (block, position, loop) in reversed([*enumerate(point.levels)]):
        if depth < len(point.levels) - 1:
            rest += block[position + 1 :]
        elif position >= 0:
            rest = [copy.copy(block[position]), *block[position + 1 :]]
            if has_callee or point.result:
                value = _code("callee_()" if has_callee else "result_", rest[0].value)
                rest[0].value = value[0].value
        if loop and (depth > 0 or not is_outermost):
            text = "for once_ in (0,):\n    rest_\nelse:\n    loop_"
            rest = _code(text, loop.node, rest=rest, loop=[_remainder(loop, depth)])
    return rest


class _Adapter(ast.NodeTransformer):
    def __init__(self, is_outermost: bool) -> None:
        self._is_outermost = is_outermost

    def visit_Return(self, node: ast.Return) -> Any:
        value = node.value or ast.copy_location(ast.Constant(None), node)
        return (
            _code(f"return {RETURNED}, value_", node, value=value) if self._is_outermost else node
        )

    def visit_Global(self, node: ast.stmt) -> ast.stmt:
        return ast.copy_location(ast.Pass(), node)

    visit_Nonlocal = visit_Global


def compile_rest(point: Point, has_callee: bool) -> CodeType:
    """A function of the frame's variables, of what takes them afterwards, and of `locals`."""
    frame, is_outermost = point.frame, point.frame.parent is None
    block, position, loop = point.levels[0]
    place = loop.node if loop else block[position]
    module = ast.Module(copy.deepcopy(_statements(point, is_outermost, has_callee)), [])
    body = _Adapter(is_outermost).visit(module).body
    if is_outermost:
        text = f"for once_ in (0,):\n    body_\nelse:\n    return {GOES_ON}, None\n"
        body = _code(f"{text}return {BROKE}, None", place, body=body)
    used = {each.id for each in ast.walk(module) if isinstance(each, ast.Name)}
    start = []
    for name in sorted(used):
        variable = frame.variables.get(name)
        if variable and variable.is_global:
            start.append(ast.Global([name]))
        elif name in frame.locals or name in ("@callee_", "@result_") or name.startswith("@items"):
            target = ast.copy_location(ast.Name(name, ast.Store()), place)
            start += _code(f"if {name!r} in given_: name_ = given_[{name!r}]", place, name=target)
    text = (
        "def rest():\n    start_\n    try:\n        body_\n    finally:\n        keep_(locals_())"
    )
    (function,) = _code(text, place, start=start, body=body)
    function.args.args = [ast.arg(name) for name in ("@given_", "@keep_", "@locals_")]
    compiled = source.compile_quietly(ast.fix_missing_locations(ast.Module([function], [])), 0)
    code = next(each for each in compiled.co_consts if isinstance(each, CodeType))
    return code.replace(co_name=frame.name, co_qualname=frame.qualname, co_filename=frame.filename)


def hidden_variables(point: Point, value_of: Callable[[Any], Any]) -> dict[str, Any]:
    found = {"@result_": value_of(point.result)} if point.result else {}
    for depth, (_, position, loop) in enumerate(point.levels):
        if loop and loop.state:
            items, count, place = value_of(loop.state)
            found[f"@items{depth}"] = _items_left(
                loop.structure, items, place + (position >= 0), count
            )
    return found


def bound(code: CodeType, namespace: Any, given: dict[str, Any], keep: Any) -> Callable[[], Any]:
    """Calling it adds no frame but its own."""
    return partial(FunctionType(code, namespace), given, keep, locals)
