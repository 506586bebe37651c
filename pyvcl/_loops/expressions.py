"""Translates expressions."""

import ast
import contextlib
import operator
import types
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from . import arrays, draws, library, numpy_library, scalars
from .frames import Frame, kind_of
from .inputs import GLOBAL, ITEM, LOCAL, Inputs
from .values import (
    C_TYPES,
    ELLIPSIS,
    KINDS,
    NONE,
    Known,
    Listed,
    Mixed,
    Scalar,
    Slice,
    Tensor,
    Unreached,
    Unsupported,
    Value,
    literal,
    name_of,
)
from .writer import UNSET, Variable, Writer

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_CHEAP: tuple[type, ...] = ast.BinOp, ast.Name, ast.Load, ast.Constant, ast.Add, ast.Sub, ast.Mult
_CHEAP += ast.BitAnd, ast.BitOr, ast.BitXor, ast.LShift, ast.RShift


class NewInput(Exception):
    """A variable is read before it is assigned, so the translation has to begin again."""


class Expressions:
    """`variables` and `namespaces` are the outermost frame's: its locals, globals and builtins."""

    def __init__(self, top: Frame, variables: dict[str, Any], namespaces: Sequence[Any]) -> None:
        self.top, self.variables, self.namespaces = top, variables, namespaces
        self.inputs = Inputs()
        self.w: Writer
        self.counter: Variable | None = None
        self._constants: dict[object, Known] = {}

    def inline(self, node: ast.Call, function: Known, given: list[Value], named: Any) -> Value:
        raise NotImplementedError

    def value(self, node: Any) -> Value:
        method = getattr(self, f"_{type(node).__name__}", None)
        if method is None:
            raise Unsupported(f"has {kind_of(node)}")
        return method(node)

    def truth(self, x: Value) -> Scalar:
        if isinstance(x, Scalar) and x.constant is not None:
            return literal(bool(x.constant))
        if x is NONE:
            return literal(False)
        return self.w.dispatch(lambda each: Scalar(bool, library.truth(self.w, each)), x)  # type: ignore[no-any-return]

    def test(self, node: ast.expr) -> Scalar:
        if isinstance(node, ast.BoolOp):
            return self._either(node, self.test)  # type: ignore[no-any-return]
        return self.truth(self.value(node))

    def operate(self, op: ast.AST, *operands: Value) -> Value:
        if type(op) not in OPERATORS:
            raise Unsupported(f"has the operator {type(op).__name__}")
        function = partial(library.operate, self.w, OPERATORS[type(op)])
        if any(getattr(x, "type", None) is np.uint64 for x in operands):
            operands = tuple(map(_as_unsigned, operands))
        return self.w.dispatch(function, *operands)

    # Names

    def _Constant(self, node: ast.Constant) -> Value:
        given: Any = node.value
        if type(given) in KINDS and not (type(given) is int and given >= 2**63):
            return literal(given)
        if given is None or given is ...:
            return NONE if given is None else ELLIPSIS
        return self._constants.setdefault(given, Known(given))

    def _outer(self, frame: Frame, name: str) -> Value:
        """A name that the loop has not assigned; None if it has no value."""
        inputs, function = self.inputs, frame.function
        if function is None and name in frame.locals:
            is_bound = name in self.variables
            return inputs.add(LOCAL, None, name, self.variables[name]) if is_bound else None
        namespaces = self.namespaces
        if function is not None:
            given = inputs.object_of(function)
            namespaces = given.__globals__, given.__builtins__
            shared = self.top.variables.get(name)
            is_global = name not in frame.free
            if shared and (shared.is_global if is_global else name in self.top.cells):
                raise Unsupported(f"assigns {name}, which {frame.name} reads")
            if not is_global:
                cell = inputs.attribute(function, "__closure__")[frame.free.index(name)]
                return inputs.attribute(cell, "cell_contents")
        found = [each[name] for each in namespaces if name in each]
        return inputs.add(GLOBAL, function, name, found[0]) if found else None

    def _Name(self, node: ast.Name) -> Value:
        w, frame = self.w, self.w.frame
        if frame.private is not None and node.id in frame.private:
            if frame.private[node.id] is None:
                raise Unsupported("carries a value from one iteration to the next")
            return frame.private[node.id]
        variable = frame.variables.get(node.id)
        if variable is None:
            if (found := self._outer(frame, node.id)) is None:
                raise Unsupported(f"reads {node.id}, which has no value")
            return found
        assert w.types is not None
        kinds = w.types.get(variable, UNSET)
        if None in kinds:
            if frame is self.top and (start := self._outer(frame, node.id)) is not None:
                variable.start = start
                raise NewInput
            if kinds == UNSET:
                raise Unreached
            w.stop_if(f"!{variable.tag}", f"reads {node.id} before assigning it", is_affine=True)
        value = w.read(variable)
        return value._replace(is_counter=True) if variable is self.counter else value

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self._attribute(self.value(node.value), node.attr)

    def _attribute(self, owner: Value, name: str) -> Value:
        def get(x: Value) -> Value:
            if isinstance(x, Known):
                return self.inputs.attribute(x, name)
            return library.attribute(self.w, x, name)

        return self.w.dispatch(get, owner)

    # Operators

    def _BinOp(self, node: ast.BinOp) -> Value:
        return self.operate(node.op, self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if not isinstance(node.op, ast.Not):
            return self.operate(node.op, self.value(node.operand))
        test = self.test(node.operand)
        return (
            Scalar(bool, f"(!{test.code})") if test.constant is None else literal(not test.constant)
        )

    def _branch(
        self, test: Scalar, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        if test.constant is not None:
            return then() if test.constant else otherwise()
        return self.w.choose([(test.code, then), ("", otherwise)])

    def blended(self, test: Scalar, then: ast.expr, otherwise: ast.expr) -> Scalar | None:
        """A choice between two cheap integers, with no branch for the processor to mispredict. If
        the one that is not chosen overflows, Python merely takes the statement."""
        w, nodes = self.w, [*ast.walk(then), *ast.walk(otherwise)]
        if test.constant is not None or not all(isinstance(each, _CHEAP) for each in nodes):
            return None
        lines, checks, before = len(w.lines), len(w.checks), w.types
        with contextlib.suppress(Unsupported, Unreached):
            a, b = self.value(then), self.value(otherwise)
            kinds = {getattr(x, "type", float) for x in (a, b)}
            may_warn = w.block or any("warnings" in each.reason for each in w.checks[checks:])
            if kinds == {int} or (len(kinds) == 1 and KINDS[kinds.pop()] in "iu" and not may_warn):
                c_type, b = C_TYPES[a.type], w.fixed(b)
                mask = f"-({c_type}){test.code}"
                return Scalar(a.type, f"(({c_type})({b.code} ^ (({a.code} ^ {b.code}) & {mask})))")
        del w.lines[lines:], w.checks[checks:]
        w.types = before
        return None

    def _IfExp(self, node: ast.IfExp) -> Value:
        test = self.test(node.test)
        branches = partial(self.value, node.body), partial(self.value, node.orelse)
        return self.blended(test, node.body, node.orelse) or self._branch(test, *branches)

    def _either(self, node: ast.BoolOp, evaluate: Callable[[Any], Value], first: int = 0) -> Value:
        value = evaluate(node.values[first])
        if first == len(node.values) - 1:
            return value
        value = self.w.held(value)
        branches = [lambda: value, lambda: self._either(node, evaluate, first + 1)]
        return self._branch(
            self.truth(value), *branches[:: 1 if isinstance(node.op, ast.Or) else -1]
        )

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        return self._either(node, self.value)

    def _relate(self, op: ast.cmpop, left: Value, right: Value) -> Value:
        if isinstance(op, ast.Is | ast.IsNot) and right is NONE:
            return self.w.dispatch(lambda x: literal((x is NONE) == isinstance(op, ast.Is)), left)
        if isinstance(op, ast.In | ast.NotIn):
            found = self._is_among(self.w.held(left), self.w.held(self.sequence(right)))
            return found if isinstance(op, ast.In) else Scalar(bool, f"(!{found.code})")
        texts = [x.constant for x in (left, right) if isinstance(x, Known)]
        if [*map(type, texts)] == [str, str] and type(op) in OPERATORS:
            return literal(OPERATORS[type(op)](*texts))
        return self.operate(op, left, right)

    def _is_among(self, x: Value, items: Value) -> Scalar:
        """Floats are left out, since a NaN is found if it is the same object."""

        def equals(a: Value, b: Value) -> Scalar:
            if not all(isinstance(each, Scalar) and KINDS[each.type] in "biu" for each in (a, b)):
                raise Unsupported("applies `in` to what are not integers")
            return self.truth(self.operate(ast.Eq(), a, b))

        tests = [self.w.dispatch(equals, x, each).code for each in library.items_in(items)]
        return Scalar(bool, f"({' || '.join(tests) or 0})")

    def _Compare(self, node: ast.Compare, left: Value = None, first: int = 0) -> Value:
        left = self.value(node.left) if left is None else left
        right = self.value(node.comparators[first])
        if first == len(node.ops) - 1:
            return self._relate(node.ops[first], left, right)
        right = self.w.held(right)
        result = self.w.held(self._relate(node.ops[first], left, right))
        rest = partial(self._Compare, node, right, first + 1)
        return self._branch(self.truth(result), rest, lambda: result)

    # Containers

    def _Tuple(self, node: ast.Tuple) -> Value:
        return tuple(map(self.value, node.elts))

    def _List(self, node: ast.List) -> Value:
        return Listed([*map(self.value, node.elts)])

    def sequence(self, x: Value) -> Value:
        """Where only its items matter, a short list is as good as a tuple."""
        return tuple(x.items) if isinstance(x, Listed) else self.inputs.contents(x)

    def _Slice(self, node: ast.Slice) -> Value:
        return Slice(
            *(NONE if x is None else self.key(x) for x in (node.lower, node.upper, node.step))
        )

    def key(self, node: ast.expr) -> Value:
        """In an index, integers of all types are alike."""
        if isinstance(node, ast.Tuple):
            return tuple(map(self.key, node.elts))
        key = self.value(node)
        return (
            self.w.dispatch(partial(scalars.index, self.w), key) if isinstance(key, Mixed) else key
        )

    def pick(self, items: Sequence[Value], position: str) -> Value:
        cases = [(f"{position} == {i}", lambda x=x: x) for i, x in enumerate(items)]
        return self.w.choose(cases)

    def get_item(self, owner: Value, key: Value) -> Value:
        constant = getattr(key, "constant", None)
        if isinstance(owner, Tensor):
            return arrays.get(self.w, owner, key)
        if isinstance(owner, Known) and type(constant) in (int, str):
            given = self.inputs.object_of(owner)
            if (type(given) is dict and constant in given) and owner.number is not None:
                return self.inputs.add(ITEM, owner, constant, given[constant])
        if type(owner) is tuple and isinstance(key, Slice) and all(map(_is_fixed_bound, key)):
            return self.w.held(owner)[slice(*(each.constant for each in key))]
        owner = self.sequence(owner)
        if type(owner) is not tuple or not owner or not isinstance(key, Scalar):
            raise Unsupported(f"takes an item of {self.describe(owner)}")
        owner = self.w.settled(owner)
        if type(constant) is int and -len(owner) <= constant < len(owner):
            return owner[constant]
        return self.pick(owner, arrays.position(self.w, key, len(owner)))

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, key = self.value(node.value), self.key(node.slice)
        return self.w.dispatch(lambda x: self.get_item(x, key), owner, may_merge=False)

    def describe(self, x: Value) -> str:
        is_known = isinstance(x, Known)
        return f"a {type(self.inputs.object_of(x)).__name__ if is_known else name_of(x)}"

    # Calls

    def _callee(self, node: ast.expr) -> tuple[Any, list[Value]]:
        """A model or one of the user's functions, and the arguments that come with it."""
        if isinstance(node, ast.Attribute):
            owner = self.value(node.value)
            if not isinstance(owner, Known):
                if node.attr not in library.METHODS:
                    raise Unsupported(f"calls the method {node.attr}")
                return library.METHODS[node.attr], [owner]
            given = self.inputs.object_of(owner)
            if node.attr == "outer" and numpy_library.is_elementwise(given) and given.nin == 2:
                return partial(numpy_library.outer, given), []
            if model := draws.method(self.inputs, owner, node.attr):
                return model, []
            if isinstance(given, list | dict | set | str):
                raise Unsupported(f"calls the method {node.attr} of {self.describe(owner)}")
            callee = self._attribute(owner, node.attr)
        else:
            callee = self.value(node)
        first: list[Value] = []
        while isinstance(callee, Known):
            given = self.inputs.object_of(callee)
            if model := numpy_library.model_of(given) or draws.function(self.inputs, callee):
                return model, first
            if type(given) is types.FunctionType:
                return callee, first
            if type(given) is types.MethodType:
                first.append(self.inputs.attribute(callee, "__self__"))
                callee = self.inputs.attribute(callee, "__func__")
            elif type(given).__name__ == "Accelerated":
                callee = self.inputs.attribute(callee, "_callee")
            else:
                break
        raise Unsupported(f"calls {ast.unparse(node)}")

    def _Call(self, node: ast.Call) -> Value:
        callee, given = self._callee(node.func)
        given += map(self.value, node.args)
        named: dict[Any, Value] = {each.arg: self.value(each.value) for each in node.keywords}
        if isinstance(callee, Known):
            return self.inline(node, callee, given, named)
        if callee in (library.FUNCTIONS[each] for each in (len, min, max, enumerate, zip)):
            given = [*map(self.sequence, given)]
        if callee is library.FUNCTIONS[np.uint64]:
            given = [*map(_as_unsigned, given)]

        def call(*values: Value) -> Value:
            options = dict(zip(named, values[len(given) :], strict=True))
            try:
                return callee(self.w, *values[: len(given)], **options)
            except TypeError as error:
                if error.__traceback__.tb_next:  # type: ignore[union-attr]
                    raise
                raise Unsupported(f"passes {ast.unparse(node.func)} other arguments") from None

        if callee is library.FUNCTIONS[range]:
            given = [self.w.dispatch(partial(scalars.index, self.w), x) for x in given]
        return self.w.dispatch(call, *given, *named.values())


def _is_fixed_bound(x: Value) -> bool:
    return x is NONE or (isinstance(x, Scalar) and type(x.constant) is x.type is int)


def _as_unsigned(x: Value) -> Value:
    """A constant that only uint64 can hold."""
    is_huge = isinstance(x, Known) and type(x.constant) is int and x.constant < 2**64
    return Scalar(np.uint64, f"({x.constant:d}UL)") if is_huge else x
