"""Runs a line of NumPy code on random arguments, with NumPy's arrays and with ours, and compares
all that a program could observe of it."""

import dataclasses
import functools
import io
import random
import warnings
import zlib

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from support import DTYPES

FILENAME = "<case>"
# The last few are large enough to be deferred.
SHAPES = [
    (),
    (1,),
    (5,),
    (0,),
    (3, 4),
    (4, 4),
    (1, 3),
    (4, 1),
    (0, 3),
    (2, 0),
    (2, 3, 4),
    (3, 1, 2),
]
SHAPES += [(3, 3, 3), (2, 3, 2, 3), (2100,), (50, 45), (9, 20, 13)]
SCALARS = [True, 0, 1, 2, 3, -1, 300, 2**40, 0.5, 2.0, -1.5, 1j]
SCALARS += [np.True_, np.int8(2), np.int64(300), np.uint64(2), np.float32(0.5), np.float64(2)]
FOREIGN_DTYPES = ["float16", ">f4", ">i2"]


@dataclasses.dataclass
class Laid:
    """How to make an array in either library: its memory, and the view that is taken of that."""

    memory: np.ndarray
    axes: list[int]
    key: tuple
    shape: tuple[int, ...] | None = None  # To broadcast to.

    def make(self, xp):
        memory = xp.asarray(self.memory.copy())
        view = memory.transpose(self.axes)[self.key]
        return memory, view if self.shape is None else xp.broadcast_to(view, self.shape)

    def __repr__(self):
        view = self.make(np)[1]
        return f"<{type(view).__name__} {view.dtype} {view.shape} strides {view.strides}>"


class Draw:
    """The names that a case may use. Each is drawn when it is first asked for."""

    def __init__(self, seed, writes, is_finite):
        self.writes = writes  # Then `a` is no scalar, for which NumPy has other rules.
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.shape = self.random.choice(SHAPES)
        self.dtype = self.any_dtype()
        self.has_nan = self.random.random() < 0.3 and not is_finite

    def any_dtype(self):
        return np.dtype(self.random.choice([*DTYPES, "float64", "float64", "float32", "int64"]))

    def values(self, shape, dtype):
        """Small multiples of a half, so that most arithmetic on them is exact."""
        if dtype.kind == "b":
            return self.rng.random(shape) < 0.6
        if dtype.kind in "iu":
            return self.rng.integers(-4 * (dtype.kind == "i"), 6, shape)
        values = np.array(self.rng.integers(-4, 6, shape) / 2)
        if self.has_nan:
            values[self.rng.random(shape) < 0.3] = np.nan
        return values + 0.5j * self.rng.integers(-2, 3, shape) if dtype.kind == "c" else values

    def laid(self, shape, dtype, values=None, is_target=False, is_out=False):
        """In C's order, Fortran's or any other; perhaps reversed, stepped or broadcast."""
        choice, ndim = self.random.choice, len(shape)
        axes = choice([[*range(ndim)], [*range(ndim)][::-1], self.random.sample(range(ndim), ndim)])
        kind = choice(
            ["dense", "dense", "dense", "strided", "strided", "dense" if is_out else "broadcast"]
        )
        steps = [choice([1, -1, 2]) if kind == "strided" else 1 for _ in shape]
        kept = [1 if kind == "broadcast" and choice([0, 1]) else length for length in shape]
        room = [length * abs(step) for length, step in zip(kept, steps, strict=True)]
        filling = (values or self.values)(room, dtype)
        memory = np.asarray(filling, dtype).transpose(np.argsort(axes)).copy()
        key = tuple(slice(None, None, step) for step in steps) or choice(
            [(...,), (...,) * is_target]
        )
        return Laid(memory, axes, key, shape if kind == "broadcast" else None)

    def partner(self, shape):
        return self.laid(shape, self.random.choice([self.dtype, self.any_dtype()]))

    def positions(self, shape, length):
        dtype = np.dtype(self.random.choice(["int64", "int64", "int32", "uint8"]))
        least = 0 if dtype.kind == "u" else -length
        most = min(length, 100) + (self.random.random() < 0.05)
        return self.laid(shape, dtype, lambda room, _: self.rng.integers(least, most or 1, room))

    def narrower(self):
        shape = [self.random.choice([length, length, 1]) for length in self.shape]
        return tuple(shape[self.random.choice([0, 0, 1]) :])

    @functools.cached_property
    def ax(self):
        """An axis of `a`."""
        return self.random.randrange(-len(self.shape), len(self.shape)) if self.shape else 0

    @property
    def length(self):
        return self.shape[self.ax] if self.shape else 1

    def __getitem__(self, name):
        choice, shape, ndim = self.random.choice, self.shape, len(self.shape)
        last = shape[-1:] or (1,)
        makers = {
            # Arrays: `a`; of its shape; of a shape that broadcasts to it; and others.
            "a": lambda: self.laid(shape, self.dtype, is_target=self.writes),
            "e": lambda: self.partner(shape),
            "b": lambda: self.partner(self.narrower()),
            "c": lambda: self.partner(self.narrower()),
            "v": lambda: self.partner((self.length,)),
            "p": lambda: self.partner(choice([last, (*last, 3), (*shape[:-2], *last, 2)])),
            "square": lambda: self.laid(shape[:-2] + (min(last[0], 4),) * 2, self.dtype),
            "triples": lambda: self.partner((*shape[:2], 3)),
            "others": lambda: self.partner((*shape[:2], 3)),
            # Masks, and positions along `ax`.
            "m": lambda: self.laid(shape, np.dtype(bool)),
            "w": lambda: self.laid(self.narrower(), np.dtype(bool)),
            "along": lambda: self.laid((self.length,), np.dtype(bool)),
            "i": lambda: self.positions(choice([(), (3,), (0,), (2, 3), (2, 3, 2)]), self.length),
            "j": lambda: self.positions(choice([(3,), (2, 3), (2, 1)]), min(shape, default=1)),
            "g": lambda: self.positions(choice([(), (3,), (2, 3)]), min(shape, default=1)),
            "lines": lambda: self.positions(shape, self.length),
            # Other arguments.
            "ax": lambda: self.ax,
            "axs": lambda: choice(
                [None, self.ax, tuple(self.random.sample(range(ndim), choice(range(ndim + 1))))]
            ),
            "perm": lambda: self.random.sample(range(ndim), ndim),
            "s": lambda: choice(SCALARS),
            "t": lambda: choice(SCALARS),
            "k": lambda: choice([0, 1, 2, -1, -2, 5, np.int64(1)]),
            "n": lambda: choice([0, 1, 2, 3, np.int64(2)]),
            "d": lambda: choice([self.dtype, self.any_dtype(), choice([*DTYPES, *FOREIGN_DTYPES])]),
            "o": lambda: choice("CFAK"),
            "rule": lambda: choice(["no", "safe", "same_kind", "unsafe"]),
            "yes": lambda: choice([True, False]),
            "shape": lambda: shape,
        }
        return makers[name]() if name in makers else None


class Exports:
    """pyvcl's namespace in the place of NumPy's, but for where it follows the standard instead."""

    STANDARD = frozenset("argsort ceil clip count_nonzero floor sort trunc unique_values".split())

    def __getattr__(self, name):
        return getattr(np if name in self.STANDARD or name.startswith("unique_") else vcl, name)


@dataclasses.dataclass
class Outcome:
    inputs: dict  # By name: (memory, view).
    result: object = None
    error: Exception | None = None
    warnings: list = dataclasses.field(default_factory=list)


def run(codes, names, xp, namespace):
    inputs = {name: x.make(xp) for name, x in names.items() if isinstance(x, Laid)}
    scope = {"np": namespace, "numpy": np, "xp": xp, **names}
    scope |= {name: view for name, (_, view) in inputs.items()}
    outcome = Outcome(inputs)
    with warnings.catch_warnings(record=True, action="always") as outcome.warnings:
        try:
            exec(codes[0], scope)
            outcome.result = eval(codes[1], scope)
        except Exception as error:
            outcome.error = error
    return outcome


def memory_of(x):
    return _core.share(x, False) if type(x) is vcl.Array else x


def relation(x, outcome):
    """What a result is to the arguments."""
    for name, (memory, view) in outcome.inputs.items():
        if x is view:
            return f"{name} itself"
        if np.may_share_memory(memory_of(x), memory_of(memory)):
            return (
                f"a view of {name}, at {memory_of(x).ctypes.data - memory_of(memory).ctypes.data}"
            )
    return "new"


def steps_of(x):
    """The strides that make a difference."""
    return [stride for stride, length in zip(x.strides, x.shape, strict=True) if length > 1]


def compare_values(ours, theirs, what):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), what
    if np.array_equal(ours, theirs, equal_nan=theirs.dtype.kind in "fc"):
        return
    assert theirs.dtype.kind in "fc", f"{what}: {ours!r} and {theirs!r}"
    scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * scale, err_msg=what)


def compare_results(x, expected, ours, theirs, options):
    if isinstance(expected, tuple | list):
        assert (type(x), len(x)) == (type(expected), len(expected))
        for pair in zip(x, expected, strict=True):
            compare_results(*pair, ours, theirs, options)
        return
    if type(x) is vcl.Array and type(expected) in (bool, complex) and x._is_scalar:
        # Python's complex takes NumPy's float64 for a float, and does the work itself.
        assert any(type(view) is np.float64 for _, view in theirs.inputs.values())
        expected = np.asarray(expected)[()]
    if not isinstance(expected, np.ndarray | np.generic):
        assert type(x) is type(expected) and repr(x) == repr(expected), f"{x!r} and {expected!r}"
        return
    if "values" in options:
        compare_values(x, expected, "result")
    assert (x.dtype, x.shape) == (expected.dtype, expected.shape), "dtype and shape"
    if expected.dtype not in DTYPES:
        assert type(x) is type(expected)
        return
    assert type(x) is vcl.Array, f"gave {type(x)}"
    assert x._is_scalar == isinstance(expected, np.generic), "scalar or 0-d"
    if x._is_scalar or x.size == 0:
        return
    related = relation(x, ours)
    assert related == relation(expected, theirs), f"{related}, not {relation(expected, theirs)}"
    if "flags" in options:
        assert x.flags.writeable == expected.flags.writeable, "writeable"
    if "strides" in options:
        assert steps_of(x) == steps_of(expected), f"strides {x.strides}, not {expected.strides}"
    if related == "new" and "dense" in options:
        assert x.base is None or x.base.nbytes == x.nbytes, "covers its base"
        assert x.copy("K").strides == x.strides or steps_of(x.copy("K")) == steps_of(x), "dense"


def compare(ours, theirs, options):
    if theirs.error is not None:
        kinds = type(theirs.error).__mro__
        public = next(c for c in kinds if c.__module__ in ("builtins", "numpy.exceptions"))
        kind = public if "error" in options else (IndexError, OverflowError, TypeError, ValueError)
        assert isinstance(ours.error, kind), f"{ours.error!r}, not {theirs.error!r}"
        if "native" in options:
            for name, (memory, _) in ours.inputs.items():
                compare_values(memory, options["native"][name].memory, f"{name} after an error")
        return
    if ours.error is not None:
        raise ours.error
    told = [(each.category, each.filename) for each in theirs.warnings]
    if "native" in options:  # NumPy may repeat itself, or name a file of its own.
        told = [(category, FILENAME) for category in dict(told)]
    assert [(each.category, each.filename) for each in ours.warnings] == told, "warnings"
    compare_results(ours.result, theirs.result, ours, theirs, options)
    if "values" in options:
        for name, (memory, _) in theirs.inputs.items():
            compare_values(ours.inputs[name][0], memory, f"{name} afterwards")


def draw_names(codes, seed):
    wanted = dict.fromkeys(codes[0].co_names + codes[1].co_names)
    # NumPy's `dot` with a single element skips a zero, where it should give 0 times NaN.
    is_finite = "dot" in wanted or "tensordot" in wanted
    draw = Draw(seed, "a" in codes[0].co_names or "out" in wanted, is_finite)
    names = {name: x for name in wanted if (x := draw[name]) is not None or name == "axs"}
    if "out" in wanted:
        with np.errstate(all="ignore"):
            model = run(codes, names | {"out": None}, np, np).result
        is_alike = model is not None and model.dtype in DTYPES and draw.random.random() < 0.6
        dtype = model.dtype if is_alike else draw.any_dtype()
        names["out"] = None if model is None else draw.laid(model.shape, dtype, None, True, True)
    return names


def check_once(codes, seed, ignored):
    """Whether the case gave a result, and gave it natively."""
    names, log = draw_names(codes, seed), io.StringIO()
    with np.errstate(all="log", call=log):
        theirs = run(codes, names, np, np)
    # pyvcl's own functions give float32 for NumPy's float16.
    use_exports = seed % 2 and getattr(theirs.result, "dtype", None) != np.float16
    with np.errstate(all="ignore"), vcl.profile() as profile:
        ours = run(codes, names, vcl, Exports() if use_exports else np)
    is_native = all(task.worker != "numpy" or task.kind == "sort" for task in profile.tasks)
    options = dict.fromkeys({"error", "values", "flags", "strides", "dense"} - set(ignored))
    if is_native and (ours.error is None or not raised_in_numpy(ours.error)):
        options["native"] = names
    else:
        options.pop("dense", None)
    if any(view.size == 0 for _, view in theirs.inputs.values()):  # NumPy zeroes their strides.
        options.pop("strides", None)
    # What a cast makes of NaN differs between machines, and an overflow depends on the grouping.
    events = log.getvalue()
    casts = "in cast" in events or "out" in names or "d" in names
    if "overflow" in events or ("invalid" in events and casts):
        options.pop("values", None)
    try:
        compare(ours, theirs, options)
    except Exception as error:
        error.add_note(f"seed {seed}, {'pyvcl' if use_exports else 'numpy'}'s functions, {names}")
        raise
    return is_native and theirs.error is None


def raised_in_numpy(error):
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_name != "fall_back":
        traceback = traceback.tb_next
    return traceback is not None


def check(case, draws):
    """Statements separated by "; " run in turn, and the last is the result. A comment lists what is
    not to be compared, such as the type of "error" where a call can have two faults at once. It has
    "handed" if no call need run natively."""
    code, _, ignored = case.partition("  # ")
    *statements, expression = code.split("; ")
    codes = compile("\n".join(statements), FILENAME, "exec"), compile(expression, FILENAME, "eval")
    first = zlib.crc32(code.encode())
    native = [check_once(codes, first + number, ignored.split()) for number in range(draws)]
    more = (check_once(codes, first - number, ignored.split()) for number in range(1, 300))
    assert "handed" in ignored or any(native) or any(more), "no call ran natively"
