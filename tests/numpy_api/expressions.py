"""Runs a line of plain NumPy code on NumPy's arrays and on ours, and compares everything."""

import warnings

import numpy as np

import pyvcl as vcl
from support import assert_same


def lines(text):
    """The cases in a block of text, which are separated by newlines or by " ;; "."""
    return [
        case.strip() for line in text.splitlines() for case in line.split(" ;; ") if case.strip()
    ]


def variables(rows):
    """The names that a case may use. With many `rows`, work on them is deferred and fused."""
    rng = np.random.default_rng(0)
    m = rng.standard_normal((rows, 6))
    holes = np.where(rng.random(m.shape) < 0.3, np.nan, m)
    holes[1] = np.nan
    return {
        "m": m,
        "f": np.asfortranarray(m * 2),
        "s": rng.standard_normal((6, 6)),
        "t": rng.standard_normal((rows, 3, 4)),
        "v": rng.standard_normal(rows * 6),
        "w": rng.random(6) + 0.5,
        "h": m.astype("float32"),
        "z": m + 1j * m[::-1],
        "i": rng.integers(-5, 6, m.shape),
        "u": rng.integers(0, 256, m.shape, "uint8"),
        "k": rng.integers(0, 6, rows * 2),
        "b": m > 0.3,
        "n": holes,
        "e": np.empty((0, 6)),
        "o": np.array(2.5),
    }


def run(code, names):
    """Statements separated by "; " run in turn; the last one's value is the result."""
    *statements, expression = code.split("; ")
    scope = {"np": np, **names}
    exec("\n".join(statements), scope)
    return eval(expression, scope)


def assert_same_kind(ours, expected):
    """Arrays are ours, and stand for scalars exactly where NumPy gives scalars."""
    if isinstance(expected, tuple | list):
        assert isinstance(ours, tuple if isinstance(expected, tuple) else list)
        for a, b in zip(ours, expected, strict=True):
            assert_same_kind(a, b)
    elif isinstance(expected, np.ndarray | np.generic):
        assert type(ours) is vcl.Array
        assert ours._is_scalar == isinstance(expected, np.generic)


def check(code, rows=7, tolerance=1e-11):
    """Compares the result, its kind, and what the code left in the arrays."""
    theirs = {name: x for name, x in variables(rows).items() if name in code}
    ours = {name: vcl.asarray(x) for name, x in theirs.items()}
    with warnings.catch_warnings(action="ignore"):
        expected, result = run(code, theirs), run(code, ours)
    assert_same_kind(result, expected)
    if getattr(expected, "dtype", None) in (np.float32, np.complex64):
        tolerance = max(tolerance, 1e-4) if tolerance else 0
    if expected is not None:
        assert_same(result, expected, rtol=tolerance, atol=tolerance)
    assert_same(list(ours.values()), list(theirs.values()), rtol=tolerance, atol=tolerance)
