"""Random loops, each compared with what CPython and NumPy do.

Compiling is what takes time. So a loop holds several cases, of which an argument picks one, and
each case is run on several sets of values. `python -m loops.generated FIRST END` runs more seeds.
"""

import copy
import functools
import linecache
import math
import random
import sys
import textwrap
import warnings

import numpy as np

import pyvcl as vcl
from support import DTYPES

from .watch import eagerly, loops_in, outcome, reasons_in

LENGTH, CASES, TRIALS = 20, 5, 6
CODES = [each.str[1:] for each in DTYPES]
TYPES = {bool, int, float, complex, *(each.type for each in DTYPES)}

DRAWS = ["rng.random()", "rng.normal(0, x_float)", "rng.integers(-2, j)", "rng.choice(a_i2)"]
LEGACY_DRAWS = ["np.random.randn()", "np.random.randint(j)", "np.random.uniform(-1, x_f8)"]
HELPERS = """
def clamp(x, low=-3, high=9):
    if x < low:
        return low
    return high if x > high else x

def ratio(x, y):
    return x // y, x % y

def total(vector, count):
    s = 0
    for k in range(count):
        if vector[k] == 3:
            break
        s += vector[k]
    return s

def put(vector, k, x):
    vector[0] = vector[1]
    vector[k] = x
    return vector[k - 1]

twice = lambda x: x + x
"""

# Only functions whose bits are fixed: NumPy's exp, for one, depends on the processor.
UNARY = """(-{}) (+{}) (~{}) (not~{}) abs({}) int({}) float({}) bool({}) complex({}) round({})
    math.floor({}) math.ceil({}) math.sqrt({}) math.exp({}) math.log({}) math.sin({}) math.isnan({})
    math.fabs({}) np.sqrt({}) np.floor({}) np.rint({}) np.sign({}) np.abs({}) np.negative({})
    np.square({}) np.isfinite({}) np.logical_not({}) np.invert({}) ({}).real ({}).imag
    clamp({}) twice({}) np.fabs({}) np.degrees({}) math.isqrt({}) math.gcd({},12) np.clip({},0,5)
    ({}).item() np.real({})""".split()
UNARY = [each.replace("not~", "not ") for each in UNARY]
OPERATORS = "+ - * + - * / // % << >> & | ^ == != < <= > >=".split()
BINARY = """min max np.add np.subtract np.multiply np.floor_divide np.remainder np.fmod np.less
    np.logical_and np.logical_xor np.left_shift math.fmod math.atan2""".split()
SLICES = "[:4] [2:6] [-4:] [3::-1] [1:9:2] [i:i+4] [i+1:i+5] [i:i+4] [j:j+4] [picks] [[0,i,-1,2]]"
RAGGED = "[:i] [i:] [::-1] [j:i] [i::3] [i:j:-1] [:] [-i:] [a_b1] [a_i1>2]"
REDUCTIONS = "sum sum any all argmax argmin max min".split()


def number(rng, kind, is_wild):
    """Wild numbers are those at which arithmetic goes wrong."""
    dtype = np.dtype(kind)
    if dtype.kind == "b":
        return kind(rng.random() < 0.5)
    if dtype.kind == "c":
        return kind(complex(rng.randint(-6, 6) / 2, rng.randint(-6, 6) / 2))
    if not is_wild or rng.random() < 0.7:
        whole = rng.randint(1, 7) if not is_wild or dtype.kind == "u" else rng.randint(-5, 7)
        return kind(whole if dtype.kind != "f" else whole * rng.choice([1, 0.5, 0.1]))
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        return kind(rng.choice([0.0, -0.0, math.inf, -math.inf, math.nan, largest, 300, 2.0**63]))
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return kind(rng.choice([0, low, high, high - 1, high // 2 + 1, math.isqrt(high) + 1]))


@functools.cache
def _values(seed, is_wild):
    rng, given = random.Random(seed), {}
    for code, dtype in zip(CODES, DTYPES, strict=True):
        given[f"a_{code}"] = np.array([number(rng, dtype.type, is_wild) for _ in range(LENGTH)])
        given[f"x_{code}"] = number(rng, dtype.type, is_wild)
    given |= {
        f"x_{kind.__name__}": number(rng, kind, is_wild) for kind in (bool, int, float, complex)
    }
    given["j"] = rng.randint(-LENGTH - 2, LENGTH + 2) if is_wild else rng.randint(0, 5)
    given["picks"] = np.array([rng.randint(-LENGTH, LENGTH - 1 + is_wild) for _ in range(4)])
    given["m_f8"] = np.arange(30.0).reshape(5, 6) * rng.randint(1, 3) % 7
    given["m_i2"] = (np.arange(30, dtype="i2").reshape(6, 5) * rng.randint(1, 999)).T
    given["weights"] = [number(rng, kind, is_wild) for kind in (float, int, np.float32)]
    given["whole"] = np.arange(36.0).reshape(6, 6) % 5  # Never written, so its products are exact.
    return given


def arguments(seed, is_wild):
    """Their types and layouts are always the same, so that one compiled loop serves them all."""
    given = copy.deepcopy(_values(seed, is_wild))
    given["rng"] = np.random.default_rng(seed)
    return given | {"alias_f8": given["a_f8"][seed % 3 :], "alias_i4": given["a_i4"][::-1]}


class Writer:
    """Tries each part on tame values, and keeps those that make sense."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        np.random.seed(0)
        self.scope = {"np": np, "math": math, "i": 1, "left": [], **arguments(0, False)}
        self.draws = [[], DRAWS, [], LEGACY_DRAWS][seed % 4]
        exec(HELPERS, self.scope)
        self.vectors = [name for name in self.scope if name.startswith(("a_", "alias_"))]
        self.scalars = [name for name in self.scope if name.startswith("x_")]
        self.starts, self.near, self.counters = {}, [], ["i"]

    def pick(self, *options):
        return self.rng.choice(options)

    def sensible(self, write, accepts=lambda value: True, run=eval):
        while True:
            text = write()
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                warnings.filterwarnings("ignore", ".* encountered in ")
                try:
                    value = run(text, self.scope if run is eval else self.trial_scope())
                except (
                    TypeError,
                    ValueError,
                    ArithmeticError,
                    LookupError,
                    AttributeError,
                    Warning,
                ):
                    continue
            if accepts(value):
                return text

    def trial_scope(self):
        return {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in self.scope.items()}

    def is_complex(self, text):
        return np.iscomplexobj(eval(text, self.scope))

    # Expressions

    def index(self):
        i = self.pick(*self.counters)
        return self.pick(
            i, i, i, f"{i} + 1", f"{i} - 2", f"-{i}", f"2 * {i}", "j", "-1", "a_u1[i] % 9"
        )

    def element(self):
        if self.rng.random() < 0.15:
            return self.pick("m_f8", "m_i2") + self.pick("[i % 5, j]", "[-1, i % 6]", "[2][i - 3]")
        return f"{self.pick(*self.vectors)}[{self.index()}]"

    def leaf(self):
        constant = self.pick(*"0 1 2 3 (-1) (-7) 300 2**40 0.5 2.0 0.1 1e300 True 1j".split())
        options = [self.element(), self.element(), self.pick(*self.scalars), f"({constant})"]
        options += [self.pick(*self.draws)] if self.draws else []
        return self.pick(*options, self.pick(*self.counters), *self.near[-3:])

    def real(self, depth):
        return self.sensible(lambda: self.scalar(depth), lambda x: not np.iscomplexobj(x))

    def scalar(self, depth=2):
        if depth == 0 or self.rng.random() < 0.1:
            return self.leaf()

        def any_kind():
            return self.scalar(depth - 1)

        def real():
            return self.real(depth - 1)

        forms = [
            *[lambda: f"({any_kind()} {self.pick(*OPERATORS)} {real()})"] * 6,
            lambda: f"({any_kind()} {self.pick(*'+-*/')} {any_kind()})",
            *[lambda: self.pick(*UNARY).format(real())] * 3,
            lambda: self.pick("({}).real", "({}).imag", "(-{})", "bool({})").format(any_kind()),
            lambda: f"{self.pick(*BINARY)}({real()}, {real()})",
            lambda: f"np.{self.pick(*DTYPES).name}({real()})",
            lambda: f"({self.pick('x_int', 'i', 'x_i2', 'a_u1[i]')} ** {self.pick(2, 3, 40, 'i')})",
            lambda: f"({self.leaf()} if {any_kind()} else {self.leaf()})",
            lambda: f"({self.leaf()} {self.pick('and', 'or')} {self.leaf()})",
            lambda: f"({self.real(0)} < {real()} <= {self.real(0)})",
            lambda: f"{self.pick('divmod', 'ratio')}({real()}, {self.real(0)})[{self.pick(0, -1)}]",
            lambda: f"({self.leaf()}, {self.leaf()})[{self.pick('i % 2', 'i % 3', 'j')}]",
            lambda: (
                f"{self.vector(depth - 1, self.pick(SLICES, RAGGED))}.{self.pick(*REDUCTIONS)}()"
            ),
            lambda: self.pick("whole[i % 6, :j] @ whole[:j, 2]", "np.dot(a_i2[:i], a_u1[:i])"),
            lambda: f"{self.pick('min', 'max', 'sum')}({self.vector(0, RAGGED)})",
            lambda: self.pick("weights[j]", "max(weights[0], i)", "(i in (1, j))", "len(weights)"),
            lambda: self.pick("m_f8[m_i2 > 9].sum()", "np.add.outer(a_i1, picks).max(axis=(1, 0))"),
            lambda: f"total({self.pick('a_i8', 'a_f4', 'a_u1')}, {self.index()})",
        ]
        return self.sensible(lambda: f"({self.pick(*forms)()})", lambda x: type(x) in TYPES)

    def vector(self, depth, slices=SLICES):
        """Its operands are real: NumPy's products of complex arrays depend on the processor."""

        def view():
            name = self.pick(*(each for each in self.vectors if "_c" not in each))
            rows = ["m_f8[i % 5, :4]", "m_i2[1:, j]", "m_f8.T[2][:4]"] * (slices == SLICES)
            rows += ["a_c8[i : i + 4].imag", "(a_c16[:4] - 1).real.copy()"] * (slices == SLICES)
            return self.pick(*[name + self.pick(*slices.split())] * 9, *rows)

        def inner():
            return self.vector(depth - 1, slices)

        forms = [
            lambda: f"({inner()} {self.pick(*OPERATORS)} {inner()})",
            lambda: f"({inner()} {self.pick(*OPERATORS)} {self.real(0)})",
            lambda: f"({self.real(0)} {self.pick(*OPERATORS)} {inner()})",
            lambda: self.pick("(-{})", "(~{})", "abs({})", "np.sqrt({})", "{}.copy()").format(
                inner()
            ),
            lambda: f"{inner()}.astype(np.{self.pick(*DTYPES[:-2]).name})",
            lambda: f"np.where({inner()}, {inner()}, {self.real(0)})",
            lambda: f"np.array([{self.real(0)}, x_f4, {self.real(0)}, i])",
            lambda: self.pick("(whole[:4, :j] @ whole[:j, 1])", "m_i2[:, :4].sum(axis=0)"),
        ]
        write = self.pick(*forms) if depth else view
        return self.sensible(
            lambda: self.pick(write, write, write, view)(), lambda x: x.dtype.type in TYPES
        )

    # Statements

    def variable(self, value, start="None"):
        name = f"v{len(self.starts)}"
        self.starts[name], self.scope[name] = start, eval(value, self.scope)
        return name

    def store(self, write):
        return self.sensible(write, run=exec)

    def assignment(self):
        value = self.scalar()
        self.near.append(self.variable(value))
        return f"{self.near[-1]} = {value}"

    def accumulation(self):
        start = self.pick("0", "1", "0.0", *self.scalars)
        name = self.variable(start, start)
        return self.store(lambda: f"{name} {self.pick(*'++-*^|')}= {self.scalar(1)}")

    def element_store(self):
        operator = self.pick("=", "=", "=", "+=", "-=", "*=", "//=")
        return self.store(lambda: f"{self.element()} {operator} {self.scalar()}")

    def slice_store(self):
        def write():
            target = self.pick(*self.vectors) + self.pick(*SLICES.split())
            value = self.pick(self.vector(1), self.vector(0), self.real(1))
            return self.pick(
                *[f"{target} {operator} {value}" for operator in ("=", "=", "+=", "-=")],
                f"{self.pick(*self.vectors)}[a_b1] {self.pick('=', '*=')} {self.real(0)}",
                f"np.subtract({self.vector(0)}, {value}, out={self.pick(*self.vectors)}[1:5])",
            )

        return self.store(write)

    def temporary(self):
        value = self.vector(self.pick(0, 1, 2), self.pick(SLICES, SLICES, RAGGED))
        name = self.variable(value)
        return f"{name} = {value}\n" + self.pick("", f"{name}[-1] = 1", f"{name} *= {name}")

    def unpacking(self):
        a, b = self.element(), self.element()
        if self.rng.random() < 0.5 and not (self.is_complex(a) or self.is_complex(b)):
            return f"{a}, {b} = {b}, {a}".replace("a_u1[i] % 9", "3").replace("[2][", "[2, ")
        first, second = self.variable(a, "x_int"), self.variable(b, "x_float")
        return f"{first}, {second} = {second}, {self.real(1)}"

    def call(self):
        vector = self.pick("a_i1", "a_f4", "alias_f8", "a_u8")
        return f"{self.variable('0')} = put({vector}, {self.index()}, {self.real(1)})"

    def block(self, depth, count):
        near = len(self.near)
        text = "\n".join(self.statement(depth) for _ in range(count))
        del self.near[near:]
        return textwrap.indent(text, "    ")

    def branch(self, depth):
        ending = self.pick("break", "continue", f"return {self.scalar(1)}", "raise KeyError(i)")
        test = f"{self.real(1)} {self.pick('<', '>', '==')} {self.real(0)}"
        if self.rng.random() < 0.5:
            return f"if {test}:\n    {ending}"
        return f"if {test}:\n{self.block(depth - 1, 1)}\nelse:\n{self.block(depth - 1, 1)}"

    def loop(self, depth):
        k, a, b = self.variable("1"), self.pick(*self.vectors), self.pick(*self.vectors)
        x, y = self.variable(f"{a}[0]"), self.variable(f"{b}[0]")
        head, bound = self.pick(
            (f"for {k} in range({self.pick('i', 'j', '3, -2, -1', 'i, 9, 2', '1, 7, j')}):", []),
            (f"for {k} in reversed(range(i)):", []),
            (f"for {k}, {x} in enumerate({a}[:i]):", [x]),
            (f"for {k}, ({x}, {y}) in enumerate(zip({a}[j:], {b}), -2):", [x, y]),
            (f"for {k} in [1, i, -1]:", []),
            (f"{k} = 0\nwhile {k} < i:\n    {k} += 1", []),
        )
        self.counters.append(k)
        self.near += bound
        body = self.block(depth - 1, 2)
        del self.near[len(self.near) - len(bound) :]
        self.counters.pop()
        return f"{head}\n{body}" + self.pick("", "", f"\nelse:\n{self.block(0, 1)}")

    def sweep(self):
        """A loop that is simple and long enough to be run in blocks."""
        k = self.variable("1")

        def write():
            to, a, b = (self.pick(*self.vectors, *["a_f8", "alias_f8"] * 4) for _ in range(3))
            at = self.pick(k, k, f"{k} - 1", f"{k} + j", f"17 - {k}")
            value = (
                f"{a}[{at if a == to else k}] {self.pick(*OPERATORS)} {self.pick(k, *self.scalars)}"
            )
            return f"{to}[{at}] {self.pick('=', '+=')} {value}" + f" - {b}[{k} + 1]" * (b != to)

        return f"for {k} in range({self.pick(17, 18, '1, 19')}):\n    {self.store(write)}"

    def statement(self, depth):
        simple = [self.assignment, self.element_store, self.accumulation] * 2
        simple += [self.slice_store, self.temporary, self.unpacking, self.call, self.sweep]
        simple += [lambda: f"left.append({self.sensible(self.scalar)})"] * bool(self.draws)
        nested = [lambda: self.branch(depth), lambda: self.loop(depth)] * 2 * (depth > 0)
        return self.pick(*simple, *nested)()

    def program(self, cases):
        bodies = [f"if case == {case}:\n{self.block(2, 2)}" for case in range(cases)]
        head = self.pick(
            "for i in range(count):",
            "for i in range(count - 1, -1, -1):",
            "for i, item in enumerate(a_f8[:count]):",
            "for item, i in zip(m_i2, range(count)):",
            "while i < count - 1:\n    i += 1",
        )
        loop = (
            f"{head}\n{textwrap.indent(chr(10).join(bodies), '    ')}\nelse:\n    ending = 'else'"
        )
        starts = {"i": "-1", "item": "None", "ending": "None", **self.starts}
        lines = [
            *(f"{name} = {start}" for name, start in starts.items()),
            f"try:\n{textwrap.indent(loop, '    ')}",
            f"finally:\n    left += [{', '.join(starts)}, rng.random(), np.random.randn()]",
        ]
        parameters = ", ".join(arguments(0, False))
        body = textwrap.indent("\n".join(lines), "    ")
        return f"{HELPERS}\ndef run(case, count, left, {parameters}):\n{body}\n"


def define(text, filename):
    linecache.cache[filename] = len(text), None, text.splitlines(True), filename
    namespace = {"np": np, "math": math, "__name__": "generated_loop"}
    exec(compile(text, filename, "exec"), namespace)
    return namespace["run"]


def run_trial(function, case, trial):
    """Where warnings are ignored, compiled code goes on through what Python would otherwise do."""
    given = arguments(case * TRIALS + trial, is_wild=trial > 1)
    np.random.seed(trial)
    return outcome(
        function, [case, 5 + trial, [], *given.values()], ("always", "ignore")[trial % 2]
    )


def check(seed):
    """Gives the reasons for which the loop stayed in Python, if it did."""
    __tracebackhide__ = True
    with np.errstate(all="ignore"):
        text = Writer(seed).program(CASES)
    function = define(text, f"<loop {seed}>")
    accelerated = vcl.accelerate(function)
    with eagerly(), vcl.profile() as profile:
        for case, trial in np.ndindex(CASES, TRIALS):
            expected, found = run_trial(function, case, trial), run_trial(accelerated, case, trial)
            assert found == expected, (
                f"seed {seed}, case {case}, trial {trial}\n{_case_of(text, case)}\n"
                f"{[*_differences(tuple(found), tuple(expected))][:3]}"
            )
    return reasons_in(profile) or ["it was seldom entered"] * (
        len(loops_in(profile)) < CASES * TRIALS
    )


def _case_of(text, case):
    return (
        text.partition(f"if case == {case}:")[2].partition("if case ==")[0].partition("finally")[0]
    )


def _differences(found, expected, path=()):
    if (
        type(found) in (list, tuple)
        and type(found) is type(expected)
        and len(found) == len(expected)
    ):
        for position, pair in enumerate(zip(found, expected, strict=True)):
            yield from _differences(*pair, (*path, position))
    elif found != expected:
        yield path, found, expected


if __name__ == "__main__":
    for each in range(*map(int, sys.argv[1:])):
        try:
            print(each, *check(each), flush=True)
        except AssertionError as failure:
            print(failure, flush=True)
