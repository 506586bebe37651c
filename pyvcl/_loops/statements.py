"""Translates statements, and the bodies of the user's functions that they call."""

import ast
import contextlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._accelerate import scopes, source
from . import arrays, blocks, numpy_library, scalars
from .expressions import Expressions
from .frames import Frame, Level, Loop, Point, check_is_movable, kind_of, names_assigned
from .values import (
    C_TYPES,
    DTYPES,
    NONE,
    Known,
    Mixed,
    Range,
    Scalar,
    Tensor,
    Unreached,
    Unsupported,
    Value,
    View,
    Zipped,
    integer,
)
from .writer import Types, Variable, merged

_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_DEEPEST_CALL = 8


class _Exit:
    """A label, and the types on each path that jumps to it."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.types: list[Types | None] = []


class Statements(Expressions):
    def __init__(self, *facts: Any) -> None:
        super().__init__(*facts)
        self.heads: dict[tuple[Frame, ast.AST], Types | None] = {}
        self.has_exit = False  # The outermost loop can end early, or Python has a part in it.
        self._exits: list[tuple[_Exit, _Exit | None]] = []  # For `continue` and `break`.
        self._returns: list[_Exit] = []
        self._direct: ast.AST | None = None  # The call that is all of its statement's value.

    def block(self, statements: list[ast.stmt], loop: Loop | None = None) -> None:
        w, frame = self.w, self.w.frame
        outer = frame.levels
        for position, statement in enumerate(statements):
            if w.types is None:
                break
            frame.levels = (*outer, Level(statements, position, loop))
            self.mark(statement)
            self._direct = getattr(statement, "value", None)
            with w.unless_unreached():
                self.statement(statement)
        frame.levels = outer

    def mark(self, statement: ast.stmt) -> None:
        """Where Python goes on, if a check fails from here."""
        frame = self.w.frame
        self.w.line = statement.lineno
        if not frame.is_nested:
            self.w.reach(Point(frame, frame.levels, frame.caller) if frame.levels else None)

    def statement(self, node: ast.stmt) -> None:
        method = getattr(self, f"_{type(node).__name__}", None)
        if method is None:
            raise Unsupported(f"has {kind_of(node)}")
        method(node)

    def _jump(self, to: _Exit) -> None:
        self.w.emit(f"goto {to.label};")
        to.types.append(self.w.types)
        self.w.types = None

    def _arrive(self, at: _Exit) -> None:
        self.w.emit(f"{at.label}:;")
        self.w.types = merged(self.w.types, *at.types)

    # Assignment

    def _prepare(self, target: ast.expr, value: Value) -> list[Callable[[], None]]:
        """Makes every check, and returns what assigns."""
        w, frame = self.w, self.w.frame
        if isinstance(target, ast.Name):
            if frame.private is not None:
                return [partial(frame.private.__setitem__, target.id, w.held(value))]
            return [partial(w.assign, frame.variables[target.id], w.held(value))]
        if isinstance(target, ast.Subscript):
            return [self._prepare_item(self.value(target.value), self.key(target.slice), value)]
        if not isinstance(target, ast.Tuple | ast.List):
            raise Unsupported(f"assigns to {ast.unparse(target)}")
        items = self._unpacked(self.sequence(value), len(target.elts))
        return [
            act for pair in zip(target.elts, items, strict=True) for act in self._prepare(*pair)
        ]

    def _prepare_item(self, owner: Value, key: Value, value: Value) -> Callable[[], None]:
        if not isinstance(owner, View):
            raise Unsupported(f"assigns to an item of {self.describe(owner)}")
        if isinstance(value, Mixed) and all(isinstance(x, Scalar) for _, x in value.options):
            value = self.w.dispatch(
                lambda x: scalars.cast(self.w, x, owner.element, wraps=False), value
            )
        return arrays.prepare_store(self.w, owner, key, value)

    def _unpacked(self, value: Value, count: int) -> list[Value]:
        if isinstance(value, Tensor):
            view = self.w.held(value)
            self.w.stop_if(f"{view.shape[0]} != {count}", "unpacks an array of another length")
            return [arrays.get(self.w, view, integer(i)) for i in range(count)]
        if type(value) is not tuple or len(value) != count:
            raise Unsupported(f"unpacks {self.describe(value)} into {count} targets")
        return [*value]

    def _has_view(self, value: Value) -> bool:
        if isinstance(value, Mixed):
            return any(self._has_view(each) for _, each in value.options)
        items = self.sequence(value)
        return any(map(self._has_view, items)) if type(items) is tuple else isinstance(items, View)

    def _reads_memory(self, target: ast.expr) -> bool:
        """To find its place."""
        if not isinstance(target, ast.Subscript):
            return any(isinstance(each, ast.Call | ast.Subscript) for each in ast.walk(target))
        return self._reads_memory(target.value) or any(
            isinstance(each, ast.Subscript | ast.Call)
            or (isinstance(each, ast.Name | ast.Attribute) and self._has_view(self.value(each)))
            for each in ast.walk(target.slice)
        )

    def _check_are_apart(self, targets: list[ast.expr], value: Value) -> None:
        """All are prepared before any is assigned, so none may depend on an earlier one."""
        names, has_stored = set(), False
        for target in _flattened(targets):
            if isinstance(target, ast.Name):
                names.add(target.id)
                continue
            if any(getattr(each, "id", None) in names for each in ast.walk(target)) or (
                has_stored and (self._has_view(value) or self._reads_memory(target))
            ):
                raise Unsupported("has targets that may depend on each other")
            has_stored = True

    def assign(self, targets: list[ast.expr], value: Value) -> None:
        self._check_are_apart(targets, value)
        value = self.w.held(value) if len(targets) > 1 else value
        for act in [act for target in targets for act in self._prepare(target, value)]:
            act()

    def _Assign(self, node: ast.Assign) -> None:
        self.assign(node.targets, self.value(node.value))

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is None or self.w.frame.name == "<module>":
            raise Unsupported("has an annotation")
        self.assign([node.target], self.value(node.value))

    def _updated(self, op: ast.operator, present: Value, operand: Value) -> Value:
        result = self.operate(op, present, operand)
        if isinstance(present, Tensor):
            if isinstance(op, ast.MatMult):
                raise Unsupported("has the operator @=")
            _check_kind(result, present)
        return result

    def _AugAssign(self, node: ast.AugAssign) -> None:
        w, target = self.w, node.target

        def update_item(owner: Value, key: Value, present: Value, operand: Value) -> None:
            self._prepare_item(owner, key, self._updated(node.op, present, operand))()

        def update(present: Value, operand: Value) -> Value:
            if not isinstance(present, View):
                return self.operate(node.op, present, operand)
            update_item(present, (), present, operand)
            return present

        if isinstance(target, ast.Name):
            present = self._Name(target)
            self.assign([target], w.dispatch(update, present, self.value(node.value)))
        elif isinstance(target, ast.Subscript):
            self._direct = None
            owner, key = self.value(target.value), self.key(target.slice)
            present, operand = self.get_item(owner, key), self.value(node.value)
            result = w.dispatch(partial(self._updated, node.op, present), operand)
            w.dispatch(lambda x: self._prepare_item(owner, key, x)(), result, may_merge=False)
        else:
            raise Unsupported(f"assigns to {ast.unparse(target)}")

    # Branches, and what is left to Python

    def _If(self, node: ast.If) -> None:
        w, test = self.w, self.test(node.test)
        if test.constant is not None:
            self.block(node.body if test.constant else node.orelse)
            return
        if (arms := _as_choice(node)) and (value := self.blended(test, *arms[1:])):
            self.assign([arms[0]], value)
            return
        before = w.types
        with w.braces(f"if ({test.code})"):
            self.block(node.body)
        w.types, after = before, w.types
        with w.braces("else"):
            self.block(node.orelse)
        w.types = merged(w.types, after)

    def _Pass(self, _: ast.stmt) -> None:
        pass

    _Global = _Nonlocal = _Pass

    def _leave_to_python(self, node: ast.stmt, reason: str) -> None:
        """Python does that with copies of the frame's cells, which no other function may read."""
        block, position, _ = self.w.frame.levels[-1]
        nodes = [each for statement in block[position:] for each in ast.walk(statement)]
        calls = sum(isinstance(each, ast.Call | ast.comprehension) for each in nodes)
        if calls > (not isinstance(node, ast.Return)) and any(
            x in self.top.cells for x in self.top.variables
        ):
            raise Unsupported("assigns a variable that another function may read")
        self.w.stop(reason)

    def _Raise(self, node: ast.Raise) -> None:
        self._leave_to_python(node, "raises")

    def _Assert(self, node: ast.Assert) -> None:
        if __debug__:
            self.w.stop_if(f"!{self.test(node.test).code}", "fails an assertion")

    def _is_rare_print(self, node: ast.Expr) -> bool:
        """One under a condition in the outermost loop, with no loop after it."""
        levels = self.w.frame.levels
        later = [each for block, position, _ in levels for each in block[position + 1 :]]
        return (
            getattr(getattr(node.value, "func", None), "id", None) == "print"
            and self.w.frame is self.top
            and len(levels) > 1
            and not any(level.loop for level in levels[1:])
            and not any(
                isinstance(x, ast.For | ast.While) for each in later for x in ast.walk(each)
            )
        )

    def _call_with_output(self, node: ast.Call) -> None:
        if not numpy_library.is_ufunc_model(self._callee(node.func)[0]):
            self.w.held(self.value(node))
            return
        result, out = (
            self.value(ast.Call(node.func, node.args, [])),
            self.value(node.keywords[0].value),
        )

        def store(result: Value, out: Value) -> None:
            if not isinstance(out, View) or not isinstance(result, Tensor):
                raise Unsupported(f"gives {ast.unparse(node.func)} an output of another kind")
            _check_kind(result, out)
            self._prepare_item(out, (), result)()

        self.w.dispatch(store, result, out, may_merge=False)

    def _append(self, owner: Value, item: Value) -> None:
        w, number = self.w, self.inputs.grown(owner)
        if w.frame.is_nested:
            raise Unsupported(f"calls {w.frame.name}, which appends, within an expression")
        if not isinstance(item, Scalar):
            raise Unsupported(f"appends {self.describe(item)}")
        self.has_exit = True
        words, code = w.name(), w.settled(item).code
        w.emit(f"vcl_word {words}[2] = {{0}};", f"*({C_TYPES[item.type]} *){words} = {code};")
        w.emit(f"if (!run->append(run, {number}, {w.number(item.type)}, {words})) goto raised;")

    def _Expr(self, node: ast.Expr) -> None:
        if operands := _as_append(node.value):
            self.w.dispatch(self._append, *map(self.value, operands), may_merge=False)
        elif self._is_rare_print(node):
            self.has_exit = True
            self._leave_to_python(node, "prints often")
        elif isinstance(node.value, ast.Call) and [x.arg for x in node.value.keywords] == ["out"]:
            self._call_with_output(node.value)
        else:
            self.w.held(self.value(node.value))

    def _Return(self, node: ast.Return) -> None:
        w = self.w
        if w.frame is self.top:
            self.has_exit = True
            self._leave_to_python(node, "returns")
            return
        w.assign(w.frame.result, w.held(NONE if node.value is None else self.value(node.value)))
        self._jump(self._returns[-1])

    def _Continue(self, _: ast.stmt) -> None:
        self._jump(self._exits[-1][0])

    def _Break(self, _: ast.stmt) -> None:
        end = self._exits[-1][1]
        self.has_exit |= end is None
        self._jump(end or _Exit("broke"))

    # Loops

    @contextlib.contextmanager
    def _iterations(
        self, node: ast.For | ast.While, opening: str, end: _Exit | None
    ) -> Iterator[None]:
        """The types at the head are those on entry, and those that earlier passes brought back."""
        w, again, key = self.w, _Exit(self.w.name("again")), (self.w.frame, node)
        w.types = head = merged(_lasting(w.types), self.heads.get(key))
        self._exits.append((again, end))
        w.long_steps += 1
        try:
            with w.braces(opening):
                w.emit(f"if (RARE(--fuel < 0)) {{ POLL(); {self._after_poll(node, end)} }}")
                if end is None:
                    w.emit("if (RARE(is_due)) goto paused;")
                yield
                self._arrive(again)
        finally:
            self._exits.pop()
        self.heads[key] = w.types = merged(head, _lasting(w.types))
        w.has_grown |= w.types != head

    def _after_poll(self, node: ast.stmt, end: _Exit | None) -> str:
        """An inner `while` may be waiting for another thread, or a handler, to rebind a name."""
        if end is None or not isinstance(node, ast.While):
            return ""
        check = self.w.check("reads what other code rebinds")
        keeping = "" if self.w.frame.is_nested else "run->has_drawn = 0; "
        return f"if (run->is_stale) {{ {keeping}STOP({check}, 0); }}"

    def _items_of(self, iterable: Value) -> tuple[Any, Value, list[str], Callable[[Scalar], Value]]:
        """Their structure, state and counts, and what gives the one at a place."""
        w = self.w
        if isinstance(iterable, Range):
            start, step, count = iterable

            def number(k: Scalar) -> Scalar:
                return integer(w.let("long", f"{start.code} + {k.code} * {step.code}"), k.slope)

            return range, (start, step), [count], number
        if isinstance(iterable, Zipped):
            structures, states, counts, parts = zip(
                *map(self._items_of, iterable.parts), strict=True
            )
            least = [count for each in counts for count in each]
            return [*structures], states, least, lambda k: tuple(part(k) for part in parts)
        if not isinstance(iterable, Tensor) and (type(iterable) is not tuple or not iterable):
            raise Unsupported(f"iterates over {self.describe(iterable)}")
        held = w.held(iterable)
        if isinstance(held, View):
            return slice, held, [str(held.shape[0])], partial(arrays.get, w, held)
        return slice, held, [str(len(held))], lambda k: self.pick(held, k.code)

    def counted(self, node: ast.For, iterable: Value, end: _Exit | None) -> None:
        """`end` is None for the outermost."""
        w, k = self.w, self.w.name("k")
        structure, items, counts, item_at = self._items_of(iterable)
        count = w.let("long", counts[0] if end else "run->end")
        for each in counts[1:] if end else ():
            w.emit(f"{count} = {each} < {count} ? {each} : {count};")
        state = w.frame.state_of(node) if end else None
        if state:
            w.assign(state, (items, integer(count), integer(0)))
        is_blocked = blocks.may_suit(node)
        slow_until = w.let("long", 0)
        opening = f"for (long {k} = {0 if end else 'position'}; {k} < {count}; {k}++)"
        first_line, long_steps = len(w.lines), w.long_steps + 1
        with self._iterations(node, opening, end):
            if is_blocked:
                blocks.write(self, node, item_at, k, count, slow_until)
            if state:
                w.assign(state.member(2), integer(k))
                if not w.frame.is_nested:
                    w.reach(self._point_at_head(node, state, structure))
            else:
                w.emit(f"position = {k};")
                w.reach(None)
            self.assign([node.target], item_at(integer(k)))
            w.emit("" if end else f"position = {k} + 1;")
            self.block(node.body, Loop(node, state, structure))
        if end and w.long_steps == long_steps:
            # A poll in each quick iteration would keep the compiler from removing its branches.
            w.lines[first_line : first_line + 2] = [f"POLLED_IN_STRIPS({k}, {count}) {{"]
            w.emit("}")

    def _point_at_head(self, node: ast.For, state: Variable, structure: Any) -> Point:
        """Before the target is assigned: the place -1 of the body."""
        frame = self.w.frame
        level = Level(node.body, -1, Loop(node, state, structure))
        return Point(frame, (*frame.levels, level), frame.caller)

    def _For(self, node: ast.For) -> None:
        end = _Exit(self.w.name("end"))
        self.counted(node, self.sequence(self.value(node.iter)), end)
        self.block(node.orelse)
        self._arrive(end)

    def conditional(self, node: ast.While, end: _Exit | None) -> None:
        w, done = self.w, _Exit(self.w.name("done"))
        with self._iterations(node, "for (;;)", end):
            self.mark(node)
            test = self.test(node.test)
            if not test.constant:
                w.emit(f"if (!{test.code}) goto {done.label};")
                done.types.append(w.types)
            w.emit("" if end else "position++;")
            self.block(node.body, Loop(node))
        w.types = None
        self._arrive(done)

    def _While(self, node: ast.While) -> None:
        end = _Exit(self.w.name("end"))
        self.conditional(node, end)
        self.block(node.orelse)
        self._arrive(end)

    # The user's functions

    def _definition(self, function: Any) -> Any:
        package = str(self.namespaces[0].get("__name__")).partition(".")[0]
        is_own = scopes.is_outside_libraries(function)
        if not is_own and scopes.module_of(function).partition(".")[0] != package:
            raise Unsupported(f"calls {function.__qualname__}")
        flags = _RESUMABLE | inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
        if function.__code__.co_flags & flags or len(self.w.frame.ancestors()) > _DEEPEST_CALL:
            raise Unsupported(f"calls {function.__qualname__}, which is recursive or not simple")
        try:
            return source.find(function).function
        except source.NoSource:
            raise Unsupported(f"calls {function.__qualname__}, which has no source") from None

    def _arguments(self, function: Known, given: list[Value], named: Any) -> dict[str, Value]:
        code = self.inputs.object_of(self.inputs.attribute(function, "__code__"))
        positional = code.co_varnames[: code.co_argcount]
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        arguments = dict(zip(positional, given, strict=False))
        free = [name for name in names[code.co_posonlyargcount :] if name not in arguments]
        is_sound = len(given) <= len(positional) and all(name in free for name in named)
        arguments |= named
        if (
            len(arguments) < len(names)
            and (defaults := self.inputs.attribute(function, "__defaults__")) is not NONE
        ):
            arguments = dict(zip(positional[::-1], defaults[::-1], strict=False)) | arguments
        for name in (each for each in names[len(positional) :] if each not in arguments):
            arguments[name] = self.get_item(
                self.inputs.attribute(function, "__kwdefaults__"), Known(name)
            )
        if not is_sound or len(arguments) < len(names):
            raise Unsupported(f"passes {code.co_name} other arguments")
        return arguments

    def inline(self, node: ast.Call, function: Known, given: list[Value], named: Any) -> Value:
        w, caller = self.w, self.w.frame
        if w.block:
            raise Unsupported("calls a function in a block")
        actual = self.inputs.object_of(function)
        definition = self._definition(actual)
        body = definition.body
        if isinstance(definition, ast.Lambda):
            body = [ast.copy_location(ast.Return(body), body)]
        arguments = {name: w.held(x) for name, x in self._arguments(function, given, named).items()}
        if (node, function) not in caller.callees:
            check_is_movable(body, is_callee=True)
            names = dict.fromkeys([*arguments, *names_assigned(body)])
            prefix = f"{caller.prefix}f{len(caller.callees)}"
            caller.callees[node, function] = Frame(prefix, actual.__code__, names, function, caller)
        frame = caller.callees[node, function]
        frame.is_nested, frame.caller = caller.is_nested or node is not self._direct, w.point
        point, line, direct = w.point, w.line, self._direct
        try:
            self._run(frame, arguments, body)
        finally:
            w.frame, w.point, self._direct = caller, point, direct
        w.line = line
        if w.types is None:
            raise Unreached
        if not frame.is_nested:
            w.reach(point._replace(result=frame.result))
        return w.read(frame.result)

    def _run(self, frame: Frame, arguments: dict[str, Value], body: list[ast.stmt]) -> None:
        w, end = self.w, _Exit(self.w.name("back"))
        assert w.types is not None
        own = {*frame.variables.values()}
        w.emit(*(f"{each.tag} = 0;" for each in frame.variables.values()))
        w.types = {variable: kinds for variable, kinds in w.types.items() if variable not in own}
        for name, value in arguments.items():
            w.assign(frame.variables[name], value)
        w.frame, frame.levels = frame, ()
        self._returns.append(end)
        try:
            self.block(body)
        finally:
            self._returns.pop()
        if w.types is not None:
            w.assign(frame.result, NONE)
        self._arrive(end)


def _check_kind(result: Tensor, out: Tensor) -> None:
    if not np.can_cast(DTYPES[result.element], DTYPES[out.element], "same_kind"):
        raise Unsupported("updates an array with a result of another kind")


def _as_append(node: ast.expr) -> tuple[ast.expr, ast.expr] | None:
    match node:
        case ast.Call(ast.Attribute(owner, "append"), [item], []):
            return owner, item
    return None


def _as_assignment(block: list[ast.stmt]) -> tuple[ast.Name, ast.expr] | None:
    match block:
        case [ast.Assign([ast.Name() as target], value)]:
            return target, value
        case [ast.AugAssign(ast.Name(name) as target, op, value)]:
            return target, ast.BinOp(ast.Name(name, ast.Load()), op, value)
    return None


def _as_choice(node: ast.If) -> tuple[ast.Name, ast.expr, ast.expr] | None:
    """The variable, and its two values, if assigning it is all that either arm does."""
    then, otherwise = _as_assignment(node.body), _as_assignment(node.orelse)
    if then and otherwise and then[0].id == otherwise[0].id:
        return *then, otherwise[1]
    return None


def _lasting(types: Types | None) -> Types | None:
    return types and {
        variable: kinds for variable, kinds in types.items() if not variable.is_hidden
    }


def _flattened(targets: list[ast.expr]) -> Iterator[ast.expr]:
    for target in targets:
        yield from _flattened(target.elts) if isinstance(target, ast.Tuple | ast.List) else [target]
