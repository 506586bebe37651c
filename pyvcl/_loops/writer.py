"""Writes the C of a loop: temporaries, the checks that hand it back to Python, and variables."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from .values import (
    C_TYPES,
    KINDS,
    PYTHON_TYPES,
    ArrayType,
    Known,
    Mixed,
    Scalar,
    Tensor,
    TupleType,
    Type,
    Unreached,
    Unsupported,
    Value,
    View,
    name_of,
)

DIVIDE, OVERFLOW, INVALID = 1, 2, 4  # vcl_fault

# The types that each variable may have at one place. None is for one that is not assigned.
Types = dict["Variable", frozenset[Type]]
UNSET: frozenset[Type] = frozenset({None})


class Check(NamedTuple):
    point: Any  # Where Python goes on; None for the loop's head.
    reason: str
    is_final: bool  # The loop is better off in Python for good.


class Variable:
    def __init__(self, prefix: str, name: str | None = None, is_global: bool = False) -> None:
        self.prefix, self.name, self.is_global = prefix, name, is_global
        self.tag = f"{prefix}_tag"
        self.is_hidden = prefix.startswith("c")  # It holds a choice, for one statement of one pass.
        self.types: dict[Type, None] = {}  # All that it ever has.
        self.members: list[Variable] = []  # As a tuple.
        self.roots: set[Any] = set()  # As an array.
        self.start: Value = None  # The input that it is when the loop is entered.

    def member(self, index: int) -> "Variable":
        while index >= len(self.members):
            self.members.append(Variable(f"{self.prefix}m{len(self.members)}"))
        return self.members[index]

    def fields(self, ndim: int) -> list[str]:
        """As an array, in the order of loop.h."""
        axes = [f"{kind}{axis}" for kind in "ns" for axis in range(ndim)]
        return [f"{self.prefix}_{name}" for name in ("block", "data", "flags", *axes)]


def merged(*all_types: Types | None) -> Types | None:
    """Where several paths meet. None is for a path that cannot be taken."""
    reached = [each for each in all_types if each is not None]
    variables = {variable for each in reached for variable in each}
    union = {x: frozenset().union(*(each.get(x, UNSET) for each in reached)) for x in variables}
    return union if reached else None


class Writer:
    """One pass over the loop. `numbers` of types last from one pass to the next."""

    def __init__(self, numbers: dict[Type, int], draws: bool) -> None:
        self.lines: list[str] = []
        self.numbers, self.draws = numbers, draws
        self.types: Types | None = {}
        self.checks: list[Check] = []
        self.choices: list[Variable] = []
        self.helpers: dict[tuple[str, type], None] = {}
        self.block_count = 0
        self.long_steps = 0  # The loops, and the operations on many elements, so far.
        self.point: Any = None
        self.frame: Any = None
        self.line = 0
        self.has_grown = False  # Another pass is needed.
        self.doubt: str | None = None  # Inside a loop over elements, what collects the faults.
        self.block: Any = None  # Inside a block of iterations; see blocks.py.
        self.materialise: Callable[[Tensor], View]
        self._serials = itertools.count()

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def name(self, stem: str = "t") -> str:
        return f"{stem}{next(self._serials)}"

    def let(self, c_type: str, code: object) -> str:
        name = self.name()
        self.emit(f"{c_type} {name} = {code};")
        return name

    def fixed(self, x: Scalar) -> Scalar:
        """Computed once, and now."""
        if x.constant is not None or (x.code.isalnum() and x.code[0] in "tki"):
            return x
        return x._replace(code=self.let(C_TYPES[x.type], x.code))

    @contextlib.contextmanager
    def braces(self, opening: str) -> Iterator[None]:
        self.emit(f"{opening} {{")
        yield
        self.emit("}")

    # Checks

    def reach(self, point: Any) -> None:
        """Python goes on from here if a check fails, so the draws until now will stand."""
        self.point = point
        if self.draws:
            self.emit("run->has_drawn = 0;")

    def check(self, reason: str, is_final: bool = False) -> int:
        self.checks.append(Check(self.point, f"it {reason} (line {self.line})", is_final))
        return len(self.checks) - 1

    def stop(self, reason: str) -> None:
        self.stop_if("1", reason)
        self.types = None

    @contextlib.contextmanager
    def unless_unreached(self) -> Iterator[None]:
        """A later pass may know the type that is missing."""
        count, point, levels = len(self.lines), self.point, self.frame.levels
        try:
            yield
        except Unreached:
            del self.lines[count:]
            self.point, self.frame.levels = point, levels
            self.stop("reads a variable before assigning it")

    def stop_if(
        self, condition: str, reason: str, *, is_final: bool = False, is_affine: bool = False
    ) -> None:
        if self.block:
            self.block.stop_if(condition, is_affine)
        else:
            self.emit(f"if (RARE({condition})) STOP({self.check(reason, is_final)}, 0);")

    def fault_if(self, condition: str, fault: int) -> None:
        """NumPy would warn, unless it has."""
        if self.block:
            self.block.stop_if(condition, False)
            return
        number = self.check("gives warnings")
        test = f"RARE({condition}) && !(run->quiet[{number}] & {fault})"
        self.emit(f"if ({test}) STOP({number}, {fault});")

    def check_flags_if(self, condition: str) -> None:
        if self.block:
            self.block.stop_if(condition, False)
        elif self.doubt:
            self.emit(f"{self.doubt} |= {condition};")
        else:
            number = self.check("gives warnings")
            test = f"RARE({condition}) && run->has_faulted(run, {number})"
            self.emit(f"if ({test}) STOP({number}, run->fault);")

    def settled(self, x: Value) -> Value:
        """A value that has been tested for faults. One gives a result that is not finite."""
        if type(x) is tuple:
            return tuple(map(self.settled, x))
        if _is_one_number(x):
            first = x.options[0][1]._replace(is_doubtful=any(v.is_doubtful for _, v in x.options))
            code = self.fixed(self.settled(first)).code
            return Mixed(
                self.let("int", x.tag), [(number, Scalar(v.type, code)) for number, v in x.options]
            )
        if not isinstance(x, Scalar) or not x.is_doubtful:
            return x
        x = self.fixed(x)
        self.check_flags_if(is_not_finite(x))
        return x._replace(is_doubtful=False)

    # Variables

    def number(self, kind: Type) -> int:
        return self.numbers.setdefault(kind, len(self.numbers) + 1)

    def held(self, value: Value) -> Value:
        """A value that no later assignment changes, and whose own assignment cannot stop."""
        value = self.settled(value)
        if type(value) is tuple:
            return tuple(map(self.held, value))
        if isinstance(value, Mixed):
            return (
                value
                if _is_one_number(value)
                else self.dispatch(lambda x: x, value, may_merge=False)
            )
        if isinstance(value, View):
            lengths = [x if isinstance(x, int) else self.let("long", x) for x in value.shape]
            strides = [self.let("long", x) for x in value.strides]
            data = self.let(f"{C_TYPES[value.element]} *", value.data)
            block, origin = self.let("vcl_block *", value.block), next(self._serials) * value.is_new
            flags = self.let("long", f"{value.flags} | {origin} << 2")
            if value.is_input:
                value.input.axes.add(None)
            return View(value.element, lengths, strides, data, block, flags, value.roots)
        if isinstance(value, Tensor):
            return self.materialise(value)
        if not isinstance(value, Scalar | Known):
            raise Unsupported(f"keeps a {name_of(value)}")
        return self.fixed(value) if isinstance(value, Scalar) else value

    def assign(self, variable: Variable, value: Value) -> None:
        """The value is `held`."""
        if _is_one_number(value):
            self.assign(variable, value.options[0][1])
            self.emit(f"{variable.tag} = {value.tag};")
            kinds = dict.fromkeys(x.type for _, x in value.options)
            variable.types |= kinds
            self.types = {**(self.types or {}), variable: frozenset(kinds)}
            return
        if isinstance(value, Mixed):
            self.dispatch(lambda x: self.assign(variable, x), value, may_merge=False)
            return
        kind: Type = value
        if isinstance(value, Scalar):
            kind = value.type
            self.emit(f"{variable.prefix}_{C_TYPES[kind]} = {value.code};")
        elif isinstance(value, View):
            kind = self._assign_view(variable, value)
        elif type(value) is tuple:
            kind = TupleType(len(value))
            for index, item in enumerate(value):
                self.assign(variable.member(index), item)
        self.emit(f"{variable.tag} = {self.number(kind)};")
        variable.types[kind] = None
        assert self.types is not None
        self.types = {**self.types, variable: frozenset({kind})}

    def _assign_view(self, variable: Variable, view: View) -> ArrayType:
        block, *fields = variable.fields(len(view.shape))
        self.emit(f"({view.block})->references++;", f"if ({block}) {block}->references--;")
        values = [view.block, f"(char *){view.data}", view.flags, *view.shape, *view.strides]
        self.emit(*(f"{x} = {y};" for x, y in zip([block, *fields], values, strict=True)))
        self.has_grown |= not variable.is_hidden and not view.roots <= variable.roots
        variable.roots |= view.roots
        return ArrayType(view.element, tuple(x if isinstance(x, int) else None for x in view.shape))

    def read(self, variable: Variable) -> Value:
        assert self.types is not None
        kinds = self.types.get(variable, UNSET)
        groups: dict[Any, list[Type]] = {}
        for kind in sorted(kinds - UNSET, key=self.number):
            key = (kind.element, len(kind.lengths)) if isinstance(kind, ArrayType) else kind
            groups.setdefault(key, []).append(kind)
        options = [
            (self.number(each[0]), self._read_as(variable, each)) for each in groups.values()
        ]
        if len(options) == 1:
            return options[0][1]
        tag = variable.tag
        for first, *others in groups.values():
            for other in others:
                tag = f"({variable.tag} == {self.number(other)} ? {self.number(first)} : {tag})"
        return Mixed(tag, options)

    def _read_as(self, variable: Variable, kinds: list[Type]) -> Value:
        kind = kinds[0]
        if isinstance(kind, Known):
            return kind
        if isinstance(kind, TupleType):
            return tuple(self.read(variable.member(i)) for i in range(kind.length))
        if not isinstance(kind, ArrayType):
            return Scalar(kind, f"{variable.prefix}_{C_TYPES[kind]}", slope=0)
        ndim = len(kind.lengths)
        block, data, flags, *axes = variable.fields(ndim)
        shape = [
            length if length is not None and all(x.lengths[i] == length for x in kinds) else axes[i]
            for i, length in enumerate(kind.lengths)
        ]
        pointer = f"(({C_TYPES[kind.element]} *){data})"
        return View(kind.element, shape, axes[ndim:], pointer, block, flags, variable.roots)

    # Choices

    def choose(self, branches: Sequence[tuple[str, Callable[[], Value]]]) -> Value:
        """The value of the first branch whose condition holds, or else of the last."""
        variable, before, after = Variable(self.name("c")), self.types, []
        self.choices.append(variable)
        for number, (condition, compute) in enumerate(branches):
            self.types = before
            test = f"if ({condition})" if number < len(branches) - 1 else ""
            with self.braces(f"{'else ' * (number > 0)}{test}"), self.unless_unreached():
                value = compute()
                if value is not None and self.types is not None:
                    self.assign(variable, self.held(value))
            after.append(self.types)
        self.types = merged(*after)
        if self.types is None:
            raise Unreached
        if not variable.types:
            return None
        return _of_unknown_slope(self.read(variable))

    def dispatch(
        self, function: Callable[..., Value], *values: Value, may_merge: bool = True
    ) -> Value:
        """Applies a function to each combination of types that the values may have."""
        if not any(isinstance(each, Mixed) for each in values):
            return function(*values)
        cases = []
        for combination in itertools.product(*map(_options_of, values)):
            tests, chosen = zip(*combination, strict=True)
            cases.append((" && ".join(filter(None, tests)), chosen))
        if len(cases) > 32:
            raise Unsupported("has values whose types change too much")
        if may_merge and (same := self._merge(function, cases)):
            return same
        failures: list[Unsupported] = []

        def attempt(chosen: Sequence[Value]) -> Value:
            count = len(self.lines)
            try:
                return function(*chosen)
            except Unsupported as failure:
                failures.append(failure)
                del self.lines[count:]
                self.stop(str(failure))

        result = self.choose([(test, partial(attempt, x)) for test, x in cases])
        if len(failures) == len(cases):
            raise failures[0]
        return result

    def _merge(self, function: Callable[..., Value], cases: list[Any]) -> Value:
        """Python's floats and NumPy's mostly need the same C, and so no branch."""
        if not all(isinstance(x, Scalar) for _, chosen in cases for x in chosen):
            return None
        count, checks = len(self.lines), len(self.checks)
        try:
            results = [function(*chosen) for _, chosen in cases]
        except Unsupported:
            results = [None]
        is_pure = len(self.lines) == count and all(isinstance(x, Scalar) for x in results)
        if not is_pure or len({(x.code, C_TYPES[x.type]) for x in results}) > 1:
            del self.lines[count:], self.checks[checks:]
            return None
        is_doubtful = any(x.is_doubtful for x in results)
        options = {
            self.number(x.type): x._replace(is_doubtful=is_doubtful and x.type not in PYTHON_TYPES)
            for x in results
        }
        tag = str(self.number(results[-1].type))
        for (test, _), result in zip(cases[-2::-1], results[-2::-1], strict=True):
            tag = f"({test} ? {self.number(result.type)} : {tag})"
        return (
            Mixed(self.let("int", tag), [*options.items()])
            if len(options) > 1
            else results[0]._replace(is_doubtful=any(x.is_doubtful for x in results))
        )


def _is_one_number(x: Value) -> bool:
    """Whether its options differ only in their types, such as `float` and `np.float64`."""
    if not isinstance(x, Mixed) or not all(isinstance(each, Scalar) for _, each in x.options):
        return False
    return len({(each.code, C_TYPES[each.type]) for _, each in x.options}) == 1


def _options_of(value: Value) -> list[tuple[str, Value]]:
    if isinstance(value, Mixed):
        return [(f"{value.tag} == {number}", each) for number, each in value.options]
    return [("", value)]


def _of_unknown_slope(value: Value) -> Value:
    if isinstance(value, Mixed):
        return Mixed(value.tag, [(number, _of_unknown_slope(x)) for number, x in value.options])
    if type(value) is tuple:
        return tuple(map(_of_unknown_slope, value))
    return value._replace(slope=None) if isinstance(value, Scalar) else value


def is_not_finite(x: Scalar) -> str:
    parts = [f"{x.code}.x", f"{x.code}.y"] if KINDS[x.type] == "c" else [x.code]
    return " | ".join(f"!__builtin_isfinite({part})" for part in parts)
