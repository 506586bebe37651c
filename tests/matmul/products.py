"""Operands and checks shared by the tests of matrix products."""

import numpy as np

import pyvcl as vcl
from support import assert_same

# How an operand is cut from a larger stored array: (stored shape, view of it).
LAYOUTS = {
    "dense": (lambda r, c: (r, c), lambda x: x),
    "transposed": (lambda r, c: (c, r), lambda x: x.mT),
    "window": (lambda r, c: (r + 3, c + 5), lambda x: x[..., 1:-2, 3:-2]),
    "stepped": (lambda r, c: (2 * r, 3 * c), lambda x: x[..., ::2, ::3]),
    "reversed": (lambda r, c: (r, c), lambda x: x[..., ::-1, ::-1]),
}


def exact(rng, shape, dtype):
    """Values whose products sum exactly in any order; integers wrap, and booleans are sparse."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.1
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.integers(-3, 4, shape)
    return (values + 1j * rng.integers(-3, 4, shape) if dtype.kind == "c" else values).astype(dtype)


def pair(rng, shape, dtype, layout="dense"):
    """The same view of the same values, in pyvcl and in NumPy."""
    stored, view = LAYOUTS[layout]
    values = exact(rng, (*shape[:-2], *stored(*shape[-2:])), dtype)
    ours = vcl.asarray(values)
    vcl.compute(ours)
    return view(ours), view(values)


def assert_equal(ours, expected, note=""):
    """The sign of a zero sum differs between libraries, so it is not compared."""
    __tracebackhide__ = True
    ours, zero = np.asarray(ours), np.zeros((), expected.dtype)
    assert_same(ours + zero, expected + zero, note=note)


def workers_of(profile):
    return [task.worker for task in profile.tasks if task.kind == "matmul"]


def check_product(rng, left, right, dtype, layouts=("dense", "dense")):
    """Compares one product with NumPy's, and returns the workers that ran it."""
    __tracebackhide__ = True
    (a, x), (b, y) = pair(rng, left, dtype, layouts[0]), pair(rng, right, dtype, layouts[1])
    with vcl.profile() as profile:
        result = np.asarray(a @ b)
    assert_equal(result, x @ y, f"{left} @ {right}, {dtype}, {layouts}")
    return workers_of(profile)
