"""Runs the iterations of a simple innermost loop in blocks, which the compiler can vectorise.

A branch out of a loop prevents that. So a block's indices are checked at its two ends, its other
checks are only collected, and it saves what it overwrites. If any check has failed it is undone.
Otherwise only its last iteration is: the ordinary code takes that, and leaves the variables right.
"""

import ast
from collections.abc import Callable
from typing import Any

from .frames import names_assigned
from .values import C_TYPES, Scalar, Unsupported, Value, View, integer
from .writer import Writer

_LONGEST, _SHORTEST = 256, 16


def may_suit(node: ast.For) -> bool:
    """Only assignments, some of them to an array. Iterations may depend on each other: the compiler
    then keeps in registers what the next one reads."""
    if not all(isinstance(each, ast.Assign | ast.AugAssign) for each in node.body):
        return False
    nodes = [each for statement in node.body for each in ast.walk(statement)]
    choices = [
        x for x in nodes if isinstance(x, ast.IfExp | ast.BoolOp) or len(getattr(x, "ops", ())) > 1
    ]
    is_storing = any(isinstance(x, ast.Subscript) and isinstance(x.ctx, ast.Store) for x in nodes)
    return is_storing and not any(
        isinstance(x, ast.Subscript) for each in choices for x in ast.walk(each)
    )


class _Block:
    """`end` is "first" or "last" while one of those is checked, and otherwise None."""

    def __init__(self, w: Writer) -> None:
        self.w, self.name = w, w.name("b")
        self.end: str | None = None
        self.stores: list[str] = []  # Their C types.

    def stop_if(self, condition: str, is_affine: bool) -> None:
        if self.end and is_affine:
            self.w.emit(f"if ({condition}) goto {self.name}_later;")
        elif not self.end and not is_affine:
            self.w.emit(f"{self.name}_doubt |= {condition};")

    def store(self, view: View, value: Scalar) -> None:
        name = f"{self.name}_{len(self.stores)}"
        self.stores.append(C_TYPES[view.element])
        if self.end:
            self.w.emit(f"{name}_{self.end} = {view.data};")
        else:
            self.w.emit(f"{name}_old[{self.name}] = *{view.data};", f"*{view.data} = {value.code};")


def write(
    translator: Any,
    node: ast.For,
    item_at: Callable[[Scalar], Value],
    k: str,
    count: str,
    slow: str,
) -> None:
    """For the head of the ordinary loop, whose counter is `k`. No block starts before `slow`."""
    w: Writer = translator.w
    start, types, block = len(w.lines), w.types, _Block(w)
    b = block.name

    def iteration(end: str | None, opening: str, position: str) -> None:
        block.end, block.stores = end, []
        w.frame.private = dict.fromkeys(names_assigned([node]))
        with w.braces(opening):
            translator.assign([node.target], item_at(integer(w.let("long", position), 1)))
            for statement in node.body:
                translator.statement(statement)

    w.block = block
    try:
        iteration("first", "", k)
        iteration("last", "", f"{k} + {b}_count - 1")
        iteration(None, f"for (long {b} = 0; {b} < {b}_count; {b}++)", f"{k} + {b}")
    except Unsupported:
        del w.lines[start:]
        return
    finally:
        w.block, w.frame.private, w.types = None, None, types
    stores = [(f"{b}_{number}", c_type) for number, c_type in enumerate(block.stores)]
    w.lines[start:start] = [
        f"if ({k} >= {slow} && {count} - {k} >= {_SHORTEST}) {{",
        f"long {b}_count = {count} - {k} < {_LONGEST} ? {count} - {k} : {_LONGEST}, {b}_doubt = 0;",
        *(f"{c_type} *{x}_first, *{x}_last, {x}_old[{_LONGEST}];" for x, c_type in stores),
    ]
    with w.braces(f"if (RARE({b}_doubt)) for (long {b} = {b}_count - 1; {b} >= 0; {b}--)"):
        for x, _ in stores[::-1]:
            w.emit(f"{x}_first[({x}_last - {x}_first) / ({b}_count - 1) * {b}] = {x}_old[{b}];")
        w.emit(f"{slow} = {count};")
    with w.braces("else"):
        w.emit(*(f"*{x}_last = {x}_old[{b}_count - 1];" for x, _ in stores[::-1]))
        w.emit(f"{k} += {b}_count - 1;", f"fuel -= {b}_count;")
    w.emit(f"if (0) {b}_later: {slow} = {k} + {_SHORTEST};", "}")
