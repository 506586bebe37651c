"""Assignment, in-place operators and `out`, with operands that overlap."""

import operator

import numpy as np
import pytest

import pyvcl as vcl
from support import DTYPES, LARGE, assert_like_numpy, assert_same, sample

# Pairs of (target, source) views of one square array.
OVERLAPS = [
    ("x", "x"),
    ("x[1:]", "x[:-1]"),
    ("x[:-1]", "x[1:]"),
    ("x[:, 1:]", "x[:, :-1]"),
    ("x", "x.T"),
    ("x", "x[::-1]"),
    ("x[:, ::-1]", "x"),
    ("x", "x[2]"),
    ("x", "x[:, 2:3]"),
    ("x", "x[1, 1, ...]"),
    ("x[1]", "x[:, 3]"),
    ("x[:-1:2]", "x[1::2]"),
    ("x[:, :-1:2]", "x[:, 1::2]"),
    ("x[::2]", "x[: (len(x) + 1) // 2]"),
    ("x.reshape(-1)[::2]", "x.reshape(-1)[: (x.size + 1) // 2]"),
    ("x.reshape(-1)[1:]", "x.reshape(-1)[:-1]"),
    ("x[1:-1, 1:-1]", "x[2:, :-2]"),
]

WRITES = {
    "copy": lambda xp, target, source: operator.setitem(target, ..., source),
    "expression": lambda xp, target, source: operator.setitem(target, ..., source * 2 - target),
    "in_place": lambda xp, target, source: operator.isub(target, source),
    "out": lambda xp, target, source: xp.multiply(source, source, out=target),
}


def check_overlap(target, source, write, values):
    x, expected = vcl.asarray(values), values.copy()
    write(vcl, eval(target, {"x": x}), eval(source, {"x": x}))
    # The source is a view of the untouched values: NumPy itself mishandles some overlaps.
    write(np, eval(target, {"x": expected}), eval(source, {"x": values}))
    assert_same(x, expected)


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(("target", "source"), OVERLAPS)
def test_overlapping_operands_are_read_first(target, source, write, size, rng, host):
    side = int(size**0.5) + 1
    check_overlap(target, source, WRITES[write], sample(rng, (side, side)))


def test_a_reduction_of_the_target_is_read_first(size, rng, host):
    def program(xp, x):
        x -= x.max()
        x /= x.min(axis=0)
        x[...] = x - x.max(axis=1, keepdims=True)
        x[0] = x.min(axis=0)
        xp.max(x, axis=1, out=x[:, 2])

    assert_like_numpy(program, sample(rng, (size // 5, 5)))


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "lshift"]
)
def test_in_place_operators_keep_the_array_and_its_dtype(name, size, rng, host):
    update = getattr(operator, f"i{name}")
    dtypes = ("float32", "float64") if name == "truediv" else ("int16", "int64")

    def program(xp, x, y):
        alias = x[:]
        assert update(x, y) is x
        assert update(x, 3) is x
        return alias

    small = rng.integers(1, 5, size).astype(dtypes[1])
    assert_like_numpy(program, sample(rng, size, dtypes[0]), small)


@pytest.mark.parametrize(
    "value",
    [2, -2.7, True, np.float32(1.5), [1, 2, 3], [[4.5]], np.arange(3)[::-1], np.ones((1, 1, 3))],
    ids=repr,
)
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_values_are_broadcast_and_cast(value, dtype, size, host):
    def program(xp, x):
        x[1::2] = value
        x[0] = xp.asarray(value)

    assert_like_numpy(program, np.zeros((size // 3, 3), dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_single_elements(dtype, size, rng, host):
    def program(xp, x):
        before = x.copy()
        x[0], x[-1] = x[-1], x[0]
        x[3] = 1
        x[4] += x[5]
        return before

    assert_like_numpy(program, sample(rng, size, dtype))


def test_rows_swap_as_they_do_in_numpy(size, rng, host):
    def program(xp, x):
        x[[0, 1]] = x[[1, 0]]
        x[2], x[3] = x[3], x[2]  # Views, so both rows end up the same.

    assert_like_numpy(program, sample(rng, (4, size)))


def test_numpy_arrays_are_targets_too(size, rng, host):
    values = sample(rng, size)
    x, target = vcl.asarray(values), np.ones(size)
    alias = target
    target += x * 2
    assert target is alias
    assert np.multiply(x, target, out=target) is alias
    target[1:] = (x + target)[:-1]
    expected = values * (1 + values * 2)
    expected[1:] = (values + expected)[:-1]
    assert_same(target, expected)


def test_a_partial_write_keeps_the_rest(device, rng):
    def program(xp, x):
        y = x + 1
        y[7:-9] = 3
        x[5:1000] = y[:995]
        return y

    assert_like_numpy(program, sample(rng, LARGE, "int8"))


def test_empty_targets(device):
    def program(xp, x):
        x[2:2] = 5
        x[:, :0] += x[:, 3:]

    assert_like_numpy(program, np.ones((4, 3)))


def test_windows_that_overlap_are_read_before_they_are_written(host, size):
    x = vcl.asarray(np.arange(size * 1.0))
    windows = np.lib.stride_tricks.sliding_window_view(x, 3, writeable=True)
    windows += 1
    assert_same(x, np.arange(size * 1.0) + 1)


@pytest.mark.parametrize(("value", "error"), [(np.nan, ValueError), (1e30, OverflowError)])
def test_a_real_scalar_that_no_integer_holds_is_refused(host, size, value, error):
    counts, x = vcl.zeros(3, dtype="int64"), vcl.full(size, value)
    for scalar in (x[0], x.max()):
        with pytest.raises(error):
            counts[0] = scalar
    counts[1] = vcl.full(size, -2.5).max()
    assert_same(counts, np.array([0, -2, 0]))
