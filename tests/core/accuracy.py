"""Hard operands for each scalar operation, and how close its result has to be."""

import os

import numpy as np

from support import assert_same, sample

HOST_ULPS = 4
# The OpenCL specification's bounds, where they are looser than the host's.
OPENCL_ULPS = {"tan": 5, "tanh": 5, "atan": 5, "atanh": 5, "atan2": 6, "pow": 16}
# Set for a driver that says that it flushes float32 subnormals. `auto` keeps float32 off it.
FLUSHES = "PYVCL_TEST_FLUSHES" in os.environ

APPROXIMATE = set(
    "pow cbrt hypot exp exp2 expm1 log log1p log2 log10 logaddexp logaddexp2 "
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh".split()
)
ROUNDED_IF_COMPLEX = APPROXIMATE | set("multiply divide square reciprocal sqrt abs sign".split())
# Which of two zeros these return depends on the CPU, in NumPy too.
EITHER_ZERO = {"maximum", "minimum", "fmax", "fmin"}


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        edges = [info.min, info.min + 1, info.max - 1, info.max, info.bits - 1, info.bits]
        return np.array([*edges, *(n for n in (0, 1, 2, 3, 7, -1, -2, -7) if n >= info.min)], dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 0.5, -3.0, np.inf, -np.inf, np.nan]
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.1, 0.5, 1, 1.5, 2, 2.5, 3, np.pi]
    sizes += [88.5, 709.5, 2**info.nmant - 0.5, 1e22, info.max, np.inf, np.nan]
    return np.array([*sizes, *(-x for x in sizes)], dtype)


def operand_pair(dtype, length=4 * 1031):
    """Every pair of special values, and random ones, shuffled over all vector lanes."""
    rng = np.random.default_rng(1)
    a, b = sample(rng, (2, length), dtype)
    if dtype.kind == "f":
        a[::2] *= 10 ** rng.uniform(-6, 6, length // 2)
        b[::4] *= 10 ** rng.uniform(-6, 6, length // 4)
    if dtype.kind in "iu":
        b[::2] %= 70
    first, second = np.meshgrid(special_values(dtype), special_values(dtype))
    places = rng.permutation(length)[: first.size]
    a[places], b[places] = first.ravel(), second.ravel()
    return a, b


def operands_for(function, a, b):
    """Leaves out the integers on which NumPy raises or gives whatever the CPU does. Works alike
    on NumPy's arrays and on ours."""
    name = function.__name__
    if name == "where":
        return a != b, a, b
    if a.dtype.kind == "i" and name == "pow":
        return a, b & np.iinfo(b.dtype).max
    if a.dtype.kind in "iu" and name == "reciprocal":
        return (a | 1,)
    return (a, b)[: function.nin]


def precisely(numpy_function, operands):
    wide = np.clongdouble if operands[0].dtype.kind == "c" else np.longdouble
    return numpy_function(*(x.astype(wide) for x in operands))


def rank(x):
    """The place of each float among all floats, so that differences count ULPs."""
    bits = x.view(f"i{x.itemsize}").astype(object)
    return np.where(np.signbit(x), -(bits + 2 ** (8 * x.itemsize - 1)), bits)


def wrong_reals(ours, precise, ulps):
    rounded = precise.astype(ours.dtype)
    exact = (precise == 0) | np.isinf(precise)
    wrong = np.isnan(ours) != np.isnan(precise)
    wrong |= exact & ((ours != rounded) | (np.signbit(ours) != np.signbit(rounded)))
    inexact = (ours != rounded) & ~np.isnan(precise)
    wrong[inexact] |= abs(rank(ours[inexact]) - rank(rounded[inexact])) > ulps
    return wrong


def wrong_parts(ours, expected, tolerance):
    """Errors are relative to the modulus. Beside a NaN, C leaves the sign of infinity open."""
    scale = np.maximum(np.nan_to_num(abs(expected), nan=0, posinf=0), 1)
    wrong = np.zeros(ours.shape, bool)
    for a, b in ((ours.real, expected.real), (ours.imag, expected.imag)):
        close = abs(a - b) <= tolerance * np.fmax(scale, np.where(np.isinf(b), 0, abs(b)))
        open_sign = np.isnan(expected) & (abs(a) == abs(b))
        wrong |= ~(close | (a == b) | open_sign | (np.isnan(a) & np.isnan(b)))
    return wrong


class Expectation:
    """What one function must give for NumPy operands; costly to make, and cheap to check."""

    def __init__(self, function, operands):
        self.name, self.operands = function.__name__, operands
        numpy_function = getattr(np, function.numpy_name)
        self.kind = operands[-1].dtype.kind
        with np.errstate(all="ignore"):
            self.expected = numpy_function(*operands)
            if self.kind == "f" and self.name in APPROXIMATE:
                self.precise = precisely(numpy_function, operands)

    def check(self, result, device, part=slice(None), note=""):
        ours, expected = np.asarray(result).ravel(), self.expected[part]
        note = f"{self.name} {note}"
        assert ours.dtype == expected.dtype, note
        if device != "host" and ours.dtype == "float32" and FLUSHES:
            ours = np.where(abs(expected) < np.finfo("float32").tiny, expected, ours)
        with np.errstate(all="ignore"):
            wrong = self.wrong(ours, expected, device, part)
        if wrong is None:
            assert_same(ours, expected, note=note)
        elif wrong.any():
            rows = zip(*(x[part][wrong] for x in self.operands), ours[wrong], expected[wrong])  # noqa: B905
            lines = [f"{row[:-2]} gave {row[-2]!r}, not {row[-1]!r}" for row in rows]
            raise AssertionError("\n".join([f"{note}: {len(lines)} wrong", *lines[:8]]))

    def wrong(self, ours, expected, device, part):
        """Which results are too far off; None if they have to equal NumPy's."""
        if self.kind not in "fc":
            return None
        if self.name in EITHER_ZERO:
            return wrong_parts(ours, expected, 0)
        eps = np.finfo(self.operands[-1].dtype).eps
        if self.kind == "c" and self.name == "pow":
            a, b = (x[part] for x in self.operands)
            return wrong_parts(ours, expected, 200 * eps) & np.isfinite(a) & np.isfinite(b)
        if self.kind == "c":
            return (
                wrong_parts(ours, expected, 16 * eps) if self.name in ROUNDED_IF_COMPLEX else None
            )
        if self.name.startswith("logaddexp"):  # Near zero the two terms cancel, in NumPy too.
            return wrong_parts(ours, expected, 4 * eps)
        if self.name in APPROXIMATE:
            ulps = HOST_ULPS if device == "host" else OPENCL_ULPS.get(self.name, HOST_ULPS)
            return wrong_reals(ours, self.precise[part], ulps)
        return None
