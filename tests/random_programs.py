"""Runs seeded random programs on NumPy and on pyvcl, and prints any on which they differ.

    python tests/random_programs.py --count 100000 --jobs 16
    python tests/random_programs.py --count 2000 --jobs 16 --length 8 --devices host,opencl

The programs mix all dtypes, views, overlapping writes and devices. They use only operations whose
results are exact, so values have to be equal. A failing program is cut down to the lines that
matter and printed as a script.
"""

import argparse
import faulthandler
import functools
import linecache
import multiprocessing
import os
import random
import sys
import textwrap
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
DTYPES += ["float32", "float64"] * 3 + ["complex64", "complex128"]
SHAPES = [(9,), (5, 5), (3, 4, 5), (2, 1, 3, 2)]
SHAPES += [
    (4100,),
    (9001,),
    (70, 70),
    (1500, 3),
    (3, 2500),
    (17, 17, 17),
    (6, 7, 8, 19),
    (260, 260),
    (41, 42, 43),
]

# NumPy's assignment mishandles some overlaps, so its side reads a `snapshot` of the source.
PRELUDE = """\
import contextlib
import numpy as np

def data(seed, shape, dtype):
    # Small numbers; for one seed in four, with the extremes of their type among them.
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind
    values = np.frombuffer(rng.bytes(np.prod(shape)), "int8").reshape(shape) // 3
    if kind == "c":
        return (values / 7 + 1j * values[::-1]).astype(dtype)
    values = (values > 0 if kind == "b" else values / 7 if kind == "f" else values).astype(dtype)
    if seed % 4 == 0 and kind == "f":
        values.flat[rng.integers(values.size, size=4)] = np.nan, np.inf, -np.inf, -0.0
    elif seed % 4 == 0 and kind != "b":
        values.flat[rng.integers(values.size, size=2)] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return values

def snapshot(x):
    return x.copy() if on is nowhere and isinstance(x, np.ndarray) else x

def nowhere(device):
    return contextlib.nullcontext()

on, compute = nowhere, lambda *arrays: None
"""

CHECK = """\
with np.errstate(all="ignore"):
    arrays = [x.copy() for x in inputs]
    expected = [*program(np, *arrays), *arrays]
    import pyvcl as vcl
    on, compute = lambda device: vcl.use(device=device), vcl.compute
    with on(device):
        if entry == "accelerated":
            vcl._core.large_size(1)
            try:
                ours = [*vcl.accelerate(program)(np, *inputs), *inputs]
            finally:
                vcl._core.large_size()
        else:
            arrays = [vcl.asarray(x, copy=entry != "shared") for x in inputs]
            ours = [*program(vcl, *arrays), *(inputs if entry == "shared" else arrays)]
    for number, (a, b) in enumerate(zip(ours, expected, strict=True)):
        a, b = np.asarray(a), np.asarray(b)
        if (a.dtype, a.shape) != (b.dtype, b.shape) or not (a == b).all():
            np.testing.assert_array_equal(a, b, strict=True, err_msg=f"result {number}")
"""


@functools.cache
def compiled(source):
    return compile(source, "<program>", "exec")


@dataclass(frozen=True)
class Program:
    inputs: list[str]
    lines: list[str]
    results: list[str]
    device: str
    entry: str  # How the inputs reach pyvcl: "copied", "shared" or "accelerated".

    def definitions(self):
        names = ", ".join(f"v{number}" for number in range(len(self.inputs)))
        body = "\n".join([*self.lines, f"return [{', '.join(self.results)}]"])
        return (
            f"device, entry = {self.device!r}, {self.entry!r}\n"
            f"inputs = [{', '.join(self.inputs)}]\n\n"
            f"def program(xp, {names}):\n{textwrap.indent(body, '    ')}\n"
        )

    def script(self):
        return "\n".join([PRELUDE, self.definitions(), CHECK])

    def failure(self):
        """What went wrong in pyvcl, or None. A program that NumPy rejects cannot fail."""
        names, text = {}, self.definitions()
        own = f"<program of thread {threading.get_ident()}>"
        linecache.cache[own] = len(text), None, text.splitlines(True), own
        try:
            with warnings.catch_warnings(action="ignore"):
                warnings.filterwarnings("error", ".* is not accelerated")
                for part in (compiled(PRELUDE), compile(text, own, "exec"), compiled(CHECK)):
                    exec(part, names)
        except Exception as error:
            return error if "expected" in names else None
        return None

    def shrunk(self):
        """Drops results and lines for as long as the program fails in the same way."""
        kind, best = type(self.failure()), self
        for field in ("results", "lines", "results", "lines"):
            for number in reversed(range(len(getattr(best, field)))):
                items = getattr(best, field)
                smaller = replace(best, **{field: items[:number] + items[number + 1 :]})
                if type(smaller.failure()) is kind:
                    best = smaller
        return best


class Writer:
    """Writes a program line by line, running each on NumPy to learn its shapes and values."""

    def __init__(self, seed, devices):
        self.random, self.devices = random.Random(seed), devices
        self.pick = self.random.choice
        self.scope = {"xp": np}
        exec(compiled(PRELUDE), self.scope)
        self.values = {}  # Of the expressions met in writing the current line.
        shape = self.pick(SHAPES)
        dtypes = [self.pick(DTYPES) for _ in range(2)]
        self.inputs = [f"data({seed + n}, {shape}, {self.pick(dtypes)!r})" for n in range(3)]
        self.names = [f"v{number}" for number in range(3)]
        self.scope.update(zip(self.names, map(self.value, self.inputs), strict=True))
        # Whether a reshape is a view depends on strides, which only these are sure to share.
        self.numpy_strides = set(self.names)
        self.lines = []

    def value(self, text):
        if text not in self.values:
            self.values[text] = self.scope[text] if text in self.scope else eval(text, self.scope)
        return self.values[text]

    def chance(self, probability):
        return self.random.random() < probability

    def array(self):
        """A name with at least one axis; recent ones are likelier, which makes long chains."""
        names = [name for name in self.names if self.scope[name].ndim]
        return self.pick(names[-3:] if self.chance(0.5) else names)

    def axis(self, name):
        return self.random.randrange(self.scope[name].ndim)

    def span(self, have, want):
        """A slice that takes `want` of `have` elements."""
        if want == 0:
            return "0:0"
        step = self.pick([s for s in (1, 1, 1, 2, 3) if (want - 1) * s < have])
        first = self.random.randrange(have - (want - 1) * step)
        last = first + (want - 1) * step
        if self.chance(0.2):
            return f"{last}:{first - 1 if first else ''}:{-step}"
        return ":" if want == have else f"{first}:{last + 1}:{step}"

    def view(self, name):
        parts = []
        for length in self.scope[name].shape:
            want = self.pick([length, length, max(length - 1, 0), max(length - 2, 0), length // 2])
            single = length and self.chance(0.08)
            parts.append(str(self.random.randrange(length)) if single else self.span(length, want))
        return f"{name}[{', '.join(parts)}, ...]"

    def operand(self, shape):
        """A scalar, or a view that broadcasts to `shape`."""
        for _ in range(0 if self.chance(0.2) else 6):
            text = self.pick(self.names) + self.pick(["", "", "", ".T"])
            have = self.value(text).shape
            if not have:
                return text
            if len(have) <= len(shape) and all(have):
                pairs = zip(have, shape[-len(have) :], strict=True)
                spans = [self.span(h, w if w <= h and self.chance(0.9) else 1) for h, w in pairs]
                return f"{text}[{', '.join(spans)}]"
        return self.pick(
            ["2", "3", "1", "0", "True", "(-3)", "0.3", "np.int8(5)", "np.float32(1.5)"]
        )

    def operator(self, *operands):
        """NumPy may multiply complex numbers with a fused multiply-add."""
        if any(np.iscomplexobj(self.value(text)) for text in operands):
            return self.pick("+-")
        return self.pick([*"++--**/%&|^", "//", ">>", "<<"])

    def positions(self, length):
        count = self.pick([1, 4, length])
        return (
            f"(xp.arange({count}) * {self.pick([1, 7, 11])} % {length} - {self.pick([0, length])})"
        )

    def arithmetic(self, a):
        b = self.operand(self.value(a).shape)
        a, b = (a, b) if self.chance(0.7) else (b, a)
        return f"{a} {self.operator(a, b)} {b}"

    def function(self, a):
        b, c = (self.operand(self.value(a).shape) for _ in range(2))
        choices = [f"-{a}", f"~{a}", f"{a} == {b}", f"xp.where({a} != {b}, {a}, {c})", f"+{a}"]
        if not any(np.iscomplexobj(self.value(text)) for text in (a, b)):
            # Adding False turns -0.0 into 0.0: which zero is the larger is left open.
            choices += [f"xp.maximum({a}, {b}) + False", f"{a} < {b}", f"abs({a})", f"{a} * {a}"]
        if self.value(a).dtype.kind == "f":
            choices += [f"xp.sqrt({a})", f"xp.floor({a})", f"xp.isnan({a})"]
        return self.pick(choices)

    def cast(self, a):
        dtype = self.pick(DTYPES)
        return f"{a}.astype({dtype!r})" if self.converts(a, dtype) else f"{a}.copy()"

    def converts(self, text, dtype):
        """Whether NumPy defines the conversion of these values."""
        values, kind = np.asarray(self.value(text)), np.dtype(dtype).kind
        if values.dtype.kind == "c":
            return kind == "c"
        return (
            values.dtype.kind != "f" or kind not in "iu" or ((values >= 0) & (values < 127)).all()
        )

    def reduction(self, a):
        kind = self.value(a).dtype.kind
        names = ["any", "all"] + ["min", "max", "argmin", "argmax"] * (kind != "c")
        name = self.pick(names + ["sum", "sum", "sum", "prod"] * (kind in "biu"))
        axis = self.pick([None, *range(self.value(a).ndim), -1])
        return f"{a}.{name}(axis={axis}, keepdims={self.chance(0.6)}) + False"

    def product(self, a):
        b = self.pick([name for name in self.names if self.scope[name].dtype.kind in "biu"] or [a])
        b = b if 0 < self.value(b).ndim < 3 else a
        depth = min(self.value(a).shape[-1], self.value(b).shape[-1], 20)
        if self.value(b).ndim == 1:
            return f"{a}[..., :{depth}] @ {b}[:{depth}]"
        return f"{a}[..., :{depth}] @ {b}[..., :5, :{depth}].mT"

    def movement(self, a):
        axis = self.random.randrange(max(self.value(a).ndim, 1))
        length = self.value(a).shape[axis]
        choices = [
            f"xp.roll({a}, {self.random.randint(-3, 3)}, {axis})",
            f"xp.concatenate([{a}, {a}[{':, ' * axis}:2]], {axis})",
            f"{a}[{':, ' * axis}{self.positions(max(length, 1))}]",
            f"{a}[{a} != {self.operand(self.value(a).shape)}]",
        ]
        if self.value(a).dtype.kind in "biu":
            choices += [f"xp.cumsum({a}, {axis})", self.product(a)]
        if self.value(a).dtype.kind != "c" and self.value(a).size < 10_000:
            choices += [
                self.pick(
                    [f"xp.sort({a}, {axis}) + False", f"xp.argsort({a}, {axis}, stable=True)"]
                ),
            ]
        return self.pick(choices)

    def new_value(self, name):
        a = self.array()
        a = self.view(a) if self.chance(0.3) else a
        write = self.pick(
            [self.arithmetic] * 4 + [self.function] * 2 + [self.cast, self.reduction, self.movement]
        )
        return f"{name} = {write(a)}"

    def new_view(self, name):
        a = self.array()
        order = self.random.sample(range(self.scope[a].ndim), self.scope[a].ndim)
        shape = self.pick([(-1,), self.scope[a].shape[::-1], (-1, self.scope[a].shape[-1])])
        choices = [self.view(a), self.view(a), f"{a}.transpose({order})", f"{a}.real"]
        if self.scope[a].dtype.kind == "c":
            choices.append(f"{a}.imag")
        elif self.scope[a].dtype.kind in "iu":
            choices.append(f"{a}.view('{self.pick('iu')}{self.scope[a].itemsize}')")
        if a in self.numpy_strides:
            self.numpy_strides.add(name)
            choices.append(f"{a}.reshape({shape})")
        else:
            choices.append(f"{a}.reshape({shape}).copy()")
        return f"{name} = {self.pick(choices)}"

    def write(self, name):
        a = self.array()
        target = self.pick([self.view(a), self.view(a), f"{a}[...]"])
        if self.chance(0.15):
            target = f"{a}[{self.positions(max(len(self.scope[a]), 1))}]"
        source = self.operand(self.value(target).shape)
        if self.chance(0.15):
            target, source = f"{a}[{a} != {self.operand(self.scope[a].shape)}]", self.operand(())
        elif self.chance(0.4):
            return f"{target} {self.operator(target, source)}= snapshot({source})"
        elif self.chance(0.15) and target.endswith("...]"):
            other = self.operand(self.value(target).shape)
            return f"xp.subtract(snapshot({source}), snapshot({other}), out={target})"
        elif self.chance(0.5):
            source = self.arithmetic(source if "[" in source else target)
        if not self.converts(source, self.scope[a].dtype):
            raise TypeError("NumPy does not define this conversion")
        if np.ndim(self.value(source)) == 0 and self.scope[a].dtype.kind in "iu":
            source = f"xp.asarray({source}).astype({self.scope[a].dtype.name!r})"
        return f"{target} = snapshot({source})"

    def housekeeping(self, name):
        """Evaluates or drops arrays, which changes what is fused and which buffers are reused."""
        a, b = self.pick(self.names), self.pick(self.names)
        if self.chance(0.6) and a not in self.names[:3]:
            self.names.remove(a)
            return f"del {a}"
        return f"compute({a}, {b})"

    def add_line(self, writer=None, device=None):
        """Whether NumPy accepted the line that it tried."""
        self.values.clear()
        name = f"v{len(self.lines) + 3}"
        self.numpy_strides.discard(name)
        writers = [self.new_value] * 5 + [self.new_view, self.write, self.housekeeping] * 2
        try:
            line = (writer or self.pick(writers))(name)
            exec(line, self.scope)
        except (TypeError, ValueError, IndexError, OverflowError, DeprecationWarning):
            return False
        if line.startswith(f"{name} ="):
            self.names.append(name)
        if len(self.devices) > 1 and (device or self.chance(0.4)):
            line = f"with on({device or self.pick(self.devices)!r}): {line}"
        self.lines.append(line)
        return True


def generate(seed, devices, length=24):
    writer = Writer(seed, devices)
    wanted = writer.random.randint(length // 4, length)
    with warnings.catch_warnings(action="ignore"):
        # Before 2.3, NumPy only warns of an index out of bounds if the result is empty.
        warnings.filterwarnings("error", "Out of bound index", DeprecationWarning)
        while len(writer.lines) < wanted - 1:
            writer.add_line()
        while not writer.add_line(writer.new_value, devices[-1]):
            pass
    results = writer.random.sample(writer.names, len(writer.names))
    entry = writer.pick(["copied"] * 5 + ["accelerated"] * 2 + ["shared"])
    return Program(writer.inputs, writer.lines, results, writer.pick(devices), entry)


def report(seed, devices, length=24):
    """A script that shows how the program of this seed fails, or None if it does not."""
    program = generate(seed, devices, length)
    error = program.failure()
    if error is None:
        return None
    program = program.shrunk()
    heading = f"seed {seed}: {program.failure() or error!r}".strip()
    return f"{textwrap.indent(heading, '# ', lambda line: True)}\n{program.script()}"


def run_batch(options, seeds):
    faulthandler.enable()
    scripts = []
    for seed in seeds:
        if options.verbose:
            print("# seed", seed, flush=True)
        scripts.append(report(seed, options.devices, options.length))
    return len(seeds), list(filter(None, scripts))


def run(options, seeds):
    """Yields, for batches of seeds in order, their number and the reports of those that failed."""
    size = 100 if options.devices == ["host"] else 5
    batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
    if options.jobs == 1:
        yield from (run_batch(options, batch) for batch in batches)
        return
    for pool in ("PYVCL_NUM_THREADS", "POCL_MAX_PTHREAD_COUNT", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(pool, "2")
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as workers:
        yield from workers.map(functools.partial(run_batch, options), batches)


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--length", type=int, default=24, help="the most lines in a program")
    parser.add_argument(
        "--devices",
        type=lambda names: names.split(","),
        default="host",
        help="comma-separated; lines mix them, and every program ends on the last",
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many processes share the work")
    parser.add_argument("--max-failures", type=int, default=3)
    parser.add_argument("--verbose", action="store_true", help="print each seed, to find a crash")
    parser.add_argument("--show", action="store_true", help="print the programs; run nothing")
    return parser.parse_args()


def main():
    options, failed, ran = parse_options(), 0, 0
    seeds = range(options.first, options.first + options.count)
    if options.show:
        print(*(generate(seed, options.devices, options.length).script() for seed in seeds))
        return 0
    for count, scripts in run(options, seeds):
        ran, failed = ran + count, failed + len(scripts)
        print(*scripts, sep="\n", end="", flush=True)
        if failed >= options.max_failures:
            break
    print(f"# {','.join(options.devices)}: {ran - failed} agreed with NumPy, {failed} did not")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
