"""A loop's translation: its C, and the tables that csrc/python/loops/version.h reads."""

import ast
import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

from .. import _core
from . import arrays, inputs, resume, scalars
from .expressions import NewInput
from .frames import INSPECTING, Frame, Point, check_is_movable, names_assigned
from .statements import Statements
from .values import (
    C_TYPES,
    DTYPES,
    KINDS,
    PYTHON_TYPES,
    ArrayType,
    Known,
    Range,
    TupleType,
    Type,
    Unsupported,
    Zipped,
)
from .writer import Variable, Writer

_MOST_PASSES = 12
_MOST_LINES = 20_000
# An iteration that takes this long in Python leaves a nest inside it enough work for threads.
_LONG_ITERATION_SECONDS = 0.05

_FUNCTION = """
vcl_loop_status entry(vcl_loop_run *run) {{
long position = run->position, fuel = FUEL;
int is_due = 0;
volatile double hidden_one = 1;
double const one = hidden_one;
vcl_loop_status status = VCL_LOOP_ENDED;
{body}
goto leave;
paused: status = VCL_LOOP_GOES_ON; goto leave;
broke: status = VCL_LOOP_BROKE; goto leave;
raised: status = VCL_LOOP_RAISED; goto leave;
stopped: status = VCL_LOOP_STOPPED;
leave: run->position = position;
{outputs}
return status;
}}
"""


@cache
def _helpers(function: str, kind: type) -> str:
    """kernels/scalar_*.h for one type; or one of C99's complex functions."""
    name, part = C_TYPES[kind], C_TYPES[scalars.part_of(kind)]
    suffix = "f" * (part == "float32")
    if function:
        number = f"{'float' if suffix else 'double'} _Complex"
        body = f"union {{ {name} parts; {number} z; }} u = {{a}};"
        body += f" u.z = __builtin_c{function}{suffix}(u.z);"
        return f"static inline {name} c{function}_{name}({name} a) {{ {body} return u.parts; }}\n"
    words = {
        "T": name,
        "R": part,
        "HELPER(f)": f"f##_{name}",
        "CMATH(f)": f"c##f##_{name}",
        "MATH(name)": f"__builtin_##name{'##f' * bool(suffix)}",
        "K(n)": "((R)(n))",
        "U(x)": f"(({scalars.unsigned_of(kind)})(x))",
        "WRAP(x)": "((T)(x))",
        "PAIR(x, y)": "((T){x, y})",
        "RATIO(a, b)": "((a) / (b))",
    }
    text = _core.loop_texts()[{"f": 3, "c": 4}.get(KINDS[kind], 2)]
    if KINDS[kind] == "c":
        text += f"#define pair_{name}(x, y) (({name}){{x, y}})\n"
    defined = "".join(f"#define {word} {meaning}\n" for word, meaning in words.items())
    return defined + text + "".join(f"#undef {word.partition('(')[0]}\n" for word in words)


def _prelude(w: Writer) -> str:
    needed = [
        (name, kind) for _, kind in w.helpers if KINDS[kind] == "c" for name in ("exp", "log", "")
    ]
    ordered = sorted(dict.fromkeys([*needed, *w.helpers]), key=lambda each: not each[0])
    return "".join([*_core.loop_texts()[:2], *(_helpers(*each) for each in ordered)])


def _with_members(variables: list[Variable]) -> list[Variable]:
    """The members of each tuple follow each other."""
    for variable in variables:
        variables += variable.members
    return variables


def _fields(variable: Variable, kind: Type) -> Iterator[tuple[str, str]]:
    """The C type and the name of each word of a variable's value."""
    if isinstance(kind, ArrayType):
        block, data, *others = variable.fields(len(kind.lengths))
        yield from [("vcl_block *", block), ("char *", data), *(("long", each) for each in others)]
    elif isinstance(kind, type):
        yield C_TYPES[kind], f"{variable.prefix}_{C_TYPES[kind]}"


def _declarations(variable: Variable) -> Iterator[str]:
    yield f"int {variable.tag} = 0;"
    for c_type, name in dict.fromkeys(
        x for kind in variable.types for x in _fields(variable, kind)
    ):
        yield f"{c_type} {name}{' = 0' * name.endswith('_block')};"


def _type_row(kind: Type) -> tuple[int, object, int]:
    if isinstance(kind, ArrayType):
        return inputs.ARRAY, DTYPES[kind.element], len(kind.lengths)
    if isinstance(kind, TupleType):
        return inputs.TUPLE, None, kind.length
    if isinstance(kind, Known):
        return (
            (inputs.SAME, kind.constant, 0)
            if kind.number is None
            else (inputs.INPUT, None, kind.number)
        )
    return inputs.SCALAR, kind if kind in PYTHON_TYPES else DTYPES[kind], 0


class Program:
    def __init__(self, translator: Statements, is_independent: bool) -> None:
        w, top, given = translator.w, translator.top, translator.inputs
        variables = _with_members(top.all_variables())
        self._numbers = {variable: number for number, variable in enumerate(variables)}
        self._checks, self._top = w.checks, top
        self._codes: dict[tuple[int, int], CodeType] = {}
        self.is_independent = is_independent

        rows, words = [], 0
        outputs: list[str] = []
        for variable in variables:
            is_own = top.variables.get(variable.name or "") is variable
            first = self._numbers[variable.members[0]] if variable.members else 0
            rows.append((variable.name if is_own else None, variable.is_global, words, first))
            outputs += self._outputs(w, variable, words)
            words += 3 + max((len([*_fields(variable, x)]) for x in variable.types), default=0)
        declared = [
            x for each in [*variables, *_with_members(w.choices)] for x in _declarations(each)
        ]
        body = "\n".join([*given.declarations, *declared, *w.lines])
        self.source = _prelude(w) + _FUNCTION.format(body=body, outputs="\n".join(outputs))
        self.tables = (
            tuple(each.row(is_independent) for each in given.all),
            (_type_row(int), *map(_type_row, w.numbers)),
            tuple(rows),
            *(given.words, words, w.block_count, len(w.checks), is_independent),
        )

    @staticmethod
    def _outputs(w: Writer, variable: Variable, first: int) -> Iterator[str]:
        yield f"run->outputs[{first}].integer = {variable.tag};"
        groups: dict[tuple[tuple[str, str], ...], list[str]] = {}
        for kind in variable.types:
            groups.setdefault((*_fields(variable, kind),), []).append(
                f"{variable.tag} == {w.number(kind)}"
            )
        for fields, tests in groups.items():
            stores = [
                f"*({t} *)&run->outputs[{i}] = {x};" for i, (t, x) in enumerate(fields, first + 1)
            ]
            yield f"if ({' || '.join(tests)}) {{ {' '.join(stores)} }}"

    def reason_to_give_up(self, check: int, is_often: bool) -> str | None:
        _, reason, is_final = self._checks[check]
        return reason if is_often or is_final else None

    def resume(
        self,
        check: int,
        values: dict[int, Any],
        objects: list[Any],
        variables: dict[str, Any],
        namespace: dict[str, Any],
    ) -> Callable[[], Any] | None:
        """What finishes the iteration, and leaves in `values` the variables that are to be
        assigned; None at the loop's head."""
        point: Point | None = self._checks[check].point
        boxed = {variable: values[n] for variable, n in self._numbers.items() if n in values}
        values.clear()

        def keep(left: dict[str, Any]) -> None:
            own = self._top.variables.items()
            values.update((self._numbers[x], left[name]) for name, x in own if name in left)

        rest, depth = None, 0
        while point is not None:
            frame, is_top = point.frame, point.frame is self._top
            if (check, depth) not in self._codes:
                self._codes[check, depth] = resume.compile_rest(point, rest is not None)
            function: Any = None if is_top else objects[frame.function.number]  # type: ignore[union-attr,index]
            given = variables if is_top else _variables_of(frame, function, boxed)
            given |= resume.hidden_variables(point, boxed.get) | {"@callee_": rest}
            code, scope = self._codes[check, depth], namespace if is_top else function.__globals__
            rest = resume.bound(code, scope, given, keep if is_top else len)
            point, depth = point.caller, depth + 1
        return rest


def _variables_of(frame: Frame, function: Any, boxed: dict[Variable, Any]) -> dict[str, Any]:
    found = {name: boxed[each] for name, each in frame.variables.items() if each in boxed}
    for name, cell in zip(frame.free, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It is empty.
            found[name] = cell.cell_contents
    return found


def _zipped(items: Any) -> Any:
    return Zipped([*map(_zipped, items)]) if type(items) is tuple else items


def _write_pass(translator: Statements, node: Any, items: Any, numbers: dict[Type, int]) -> Writer:
    w = translator.w = Writer(numbers, translator.inputs.generator is not None)
    w.frame, w.line, translator.top.levels = translator.top, node.lineno, ()
    w.materialise = lambda x: arrays.materialise(w, x)
    for variable in translator.top.variables.values():
        if variable.start is not None:
            w.assign(variable, w.held(variable.start))
    if isinstance(node, ast.While):
        translator.conditional(node, None)
    else:
        translator.counted(node, _zipped(items), None)
    if len(w.lines) > _MOST_LINES:
        raise Unsupported("is too long")
    w.has_grown |= w.draws != (translator.inputs.generator is not None)
    return w


def _is_independent(translator: Statements) -> bool:
    """No iteration reads what another wrote, in a variable or in an array."""
    written = [each.axes for each in translator.inputs.all if each.is_written]
    return (
        translator.counter is not None
        and not translator.has_exit
        and not translator.w.draws
        and all(each.start is None for each in translator.top.variables.values())
        and bool(written)
        and all(len(axes) == 1 and None not in axes for axes in written)
    )


def _is_nan(x: object) -> bool:
    return type(x) is float and x != x


def _translated(node: Any, frame: FrameType, variables: dict[str, Any], given: Any) -> Program:
    is_for = isinstance(node, ast.For)
    parts = [node.target if is_for else node.test, *node.body]
    check_is_movable(parts, is_callee=False)
    names = names_assigned(parts)
    top = Frame("", frame.f_code, names, None, None)
    translator = Statements(top, variables, (frame.f_globals, frame.f_builtins))
    numbers: dict[Type, int] = {}
    try:
        items = translator.inputs.add(inputs.ITEMS, None, "its items", given) if is_for else None
        target = getattr(getattr(node, "target", None), "id", None)
        if isinstance(items, Range) and target and target not in names_assigned(node.body):
            translator.counter = top.variables[target]
        for _ in range(_MOST_PASSES + len(names)):
            try:
                if not _write_pass(translator, node, items, numbers).has_grown:
                    break
            except NewInput:
                translator.heads.clear()
        else:
            raise Unsupported("has types that keep changing")
    except Unsupported as failure:
        if not failure.line and hasattr(translator, "w"):
            failure.line = translator.w.line
        raise
    for each, array in zip(translator.inputs.all, translator.inputs.objects, strict=True):
        if each.is_written and not array.flags.writeable:
            raise Unsupported(f"may write {each.key}, which is read-only")
        if each.form == inputs.GROWN and any(map(_is_nan, translator.inputs.objects)):
            raise Unsupported(f"may append a NaN to {each.key}, which knows it by its identity")
    return Program(translator, _is_independent(translator))


def _has_independent_nest(node: Any, frame: FrameType, variables: dict[str, Any]) -> bool:
    for inner in node.body:
        if (
            isinstance(inner, ast.For)
            and getattr(getattr(inner.iter, "func", 0), "id", 0) == "range"
        ):
            with contextlib.suppress(Unsupported):
                is_nest = any(isinstance(each, ast.For | ast.While) for each in inner.body)
                if is_nest and _translated(inner, frame, variables, range(1)).is_independent:
                    return True
    return False


def _check_frame(node: Any, frame: FrameType, items: Any) -> None:
    monitoring = getattr(sys, "monitoring", None)
    if monitoring and any(
        map(monitoring.get_tool, (monitoring.DEBUGGER_ID, monitoring.COVERAGE_ID))
    ):
        raise Unsupported("is being traced")
    if not isinstance(node, ast.For | ast.While):
        raise Unsupported("is too deeply nested")
    if frame.f_code.co_name == "<module>" and frame.f_locals is not frame.f_globals:
        raise Unsupported("is in code that has two namespaces")
    if INSPECTING.intersection(frame.f_code.co_names) and frame.f_code.co_name != "<module>":
        raise Unsupported("is in a function that looks at its own variables")
    if isinstance(node, ast.For) and items is None:
        raise Unsupported(f"iterates over {ast.unparse(node.iter)}, which is no range or array")


def translate(
    node: Any, frame: FrameType, variables: dict[str, Any], items: Any, pace: float
) -> Program | str:
    """The program, or else the reason. `pace` is the time of an iteration in Python."""
    try:
        _check_frame(node, frame, items)
        with np.errstate(all="ignore"):
            program = _translated(node, frame, variables, items)
        is_long = pace > _LONG_ITERATION_SECONDS and not program.is_independent
        if is_long and _has_independent_nest(node, frame, variables):
            return "a loop inside it is compiled by itself, for threads to share"
        return program
    except Unsupported as failure:
        return f"it {failure} (line {failure.line or node.lineno})"
    except Exception as error:  # The program must not fail for a fault of ours.
        return f"pyvcl could not translate it: {error!r}"
