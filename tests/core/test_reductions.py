"""Reductions and scans over every choice of axes: values, accuracy and repeatable bits."""

import itertools

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import DTYPES, LARGE, assert_like_numpy, assert_same, sample

from .layouts import LAYOUTS

REDUCTIONS = ["sum", "prod", "mean", "min", "max", "argmin", "argmax", "any", "all"]
AXES = [None, 0, 1, -1, (0, 1), (0, 2), (2, 1), (0, 1, 2), ()]
SHAPES = [(3, 4, 5), (19, 33, 70)]


def values_for(name, rng, shape, dtype):
    """Small whole numbers, so that any order of summing is exact and extremes have ties."""
    dtype = np.dtype(dtype)
    if name == "prod" and dtype.kind in "fc":
        return rng.choice([1, -1, 1j] if dtype.kind == "c" else [1, -1], shape).astype(dtype)
    if name == "prod":
        return sample(rng, shape, dtype) | dtype.type(1)
    if name in ("any", "all"):
        return ((rng.random(shape) < 0.03) == (name == "any")).astype(dtype)
    if dtype.kind in "biu":
        return (
            sample(rng, shape, dtype) if name != "mean" else (sample(rng, shape) > 0).astype(dtype)
        )
    return np.round(sample(rng, shape, dtype) * 3) + 0


def check(name, x, values, **options):
    expected = getattr(values, name)(**options)
    ours = getattr(x, name)(**options)
    assert_same(ours, expected, rtol=1e-6 if name == "mean" else 1e-30, note=f"{name} {options}")


def axes_for(name):
    return AXES[:4] if name.startswith("arg") else AXES


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_dtype_and_axis(name, dtype, rng, host):
    for shape in SHAPES:
        values = values_for(name, rng, shape, dtype)
        x = vcl.asarray(values)
        for axis, keepdims in itertools.product(axes_for(name), [False, True]):
            check(name, x, values, axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.__name__)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_layout(name, layout, rng, host):
    for shape in SHAPES:
        values = values_for(name, rng, shape, "float32")
        for axis in axes_for(name):
            check(name, layout(vcl, values), values, axis=axis)


@pytest.mark.parametrize(
    "shape", [(LARGE, 3), (3, LARGE), (1, LARGE), (LARGE, 1), (9, 40_001), (700, 513)], ids=str
)
def test_long_and_thin_shapes(shape, rng, host):
    values = values_for("sum", rng, shape, "float64")
    for name, axis in itertools.product(["sum", "max", "argmin"], [None, 0, 1]):
        check(name, vcl.asarray(values), values, axis=axis)


@pytest.mark.parametrize("axis", [None, 0, 1, 2])
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_on_every_device(dtype, axis, device, rng):
    values = values_for("sum", rng, SHAPES[1], dtype)
    x = vcl.asarray(values)
    names = [name for name in REDUCTIONS if name != "prod" or dtype == "int16"]
    results = [getattr(x, name)(axis=axis) for name in names]
    vcl.compute(*results)
    assert_same(results, [getattr(values, name)(axis=axis) for name in names], rtol=1e-6)


def test_every_simd_level(rng, host):
    best = _core.simd_level()
    try:
        for level, name, dtype in itertools.product(_core.simd_levels(), REDUCTIONS, DTYPES):
            _core.simd_level(level)
            values = values_for(name, rng, (23, 301), dtype)
            for axis in (None, 0, 1):
                check(name, vcl.asarray(values), values, axis=axis)
    finally:
        _core.simd_level(best)


def test_broadcast_operands_count_every_time(size, rng, host):
    def program(xp, x):
        wide = xp.broadcast_to(x, (3, size))
        return wide.sum(), wide.sum(axis=0), wide.argmax(axis=0), wide.T.argmax(), wide.prod(0)

    assert_like_numpy(program, rng.integers(-9, 9, size))


@pytest.mark.parametrize("place", [0, 1, 17, -2, -1])
def test_the_first_nan_wins(place, size, device, rng):
    values = sample(rng, size, "float32")
    values[[place, -1]] = np.nan
    values[5] = np.inf
    x = vcl.asarray(values)
    results = x.min(), x.max(), x.argmin(), x.argmax(), x.sum()
    vcl.compute(*results)
    assert_same(
        results, (values.min(), values.max(), values.argmin(), values.argmax(), values.sum())
    )


def test_arrays_made_of_an_identity(size, host):
    def program(xp, x):
        return x.min(), x.max(), x.argmin(), x.argmax()

    for value in (np.inf, -np.inf, -(2**63), 2**63 - 1, True, False):
        assert_like_numpy(program, np.full(size, value))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_empty_and_zero_dimensional_arrays(device):
    def program(xp, e, s):
        identities = e.sum(), e.prod(axis=0), e.any(axis=0), e.all(), e.mean(axis=0)
        return *identities, e.max(axis=1), e.argmax(axis=1), xp.cumsum(e, 0), s.sum(), s.argmax()

    assert_like_numpy(program, np.empty((0, 3), "float32"), np.array(2.5, "float32"))


def test_dtype_and_out(size, rng, host):
    def program(xp, x, out):
        assert x.sum(axis=1, out=out) is out
        return x.sum(dtype="uint8"), x.sum(dtype="float64"), (x > 9).mean(dtype="float32")

    assert_like_numpy(program, sample(rng, (size, 2), "uint8"), np.zeros(size, "int32"))


@pytest.mark.parametrize(
    ("shape", "axis"), [((2**22,), 0), ((2**20, 4), 0), ((2, 2**19, 3), 1), ((2**15, 128), 0)]
)
def test_float32_sums_are_accurate_along_any_axis(shape, axis, device, rng):
    """Adding the terms one by one would be wrong by a thousand times this bound."""
    values = rng.random(shape, "float32") * np.float32(0.01) + np.float32(0.7)
    ours = np.asarray(vcl.asarray(values).sum(axis=axis))
    np.testing.assert_allclose(ours, values.sum(axis=axis, dtype="float64"), rtol=5e-7)


@pytest.mark.parametrize(
    "shape", [(1_000_003, 1), (1009, 997), (3, 300_007), (300_007, 3)], ids=str
)
def test_bits_do_not_depend_on_the_number_of_threads(shape, rng):
    x = vcl.asarray(sample(rng, shape, "float32"))

    def results(threads):
        with vcl.use(device="host", threads=threads):
            sums = [vcl.sin(x).sum(axis=axis) for axis in (None, 0, 1)]
            return [np.asarray(y) for y in (*sums, vcl.cumsum(x, 0), vcl.cumsum(x, 1))]

    for threads in (2, 3, 7):
        assert_same(results(threads), results(1), note=f"{threads} threads")


def test_bits_repeat(device, rng):
    x = vcl.asarray(sample(rng, 2**20, "float32"))
    assert len({float(x.sum()) for _ in range(5)}) == 1


SCANS = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}


def check_scan(name, x, values, axis):
    expected = SCANS[name].accumulate(values, axis=axis)
    assert_same(SCANS[name].accumulate(x, axis=axis), expected, rtol=1e-30, note=f"axis {axis}")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", SCANS)
def test_scans_of_every_dtype_along_every_axis(name, dtype, rng, host):
    for shape in [*SHAPES, (LARGE,)]:
        values = values_for(name, rng, shape, dtype)
        for axis in range(len(shape)):
            check_scan(name, vcl.asarray(values), values, axis)


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.__name__)
def test_scans_in_every_layout(layout, rng, host):
    for shape, axis in itertools.product(SHAPES, range(3)):
        values = values_for("sum", rng, shape, "float64")
        check_scan("sum", layout(vcl, values), values, axis)


@pytest.mark.parametrize(("shape", "axis"), [((LARGE,), 0), ((300, 70), 0), ((300, 70), 1)])
def test_scans_on_every_device(shape, axis, device, rng):
    assert_like_numpy(lambda xp, x: xp.cumsum(x * x, axis) + 1, sample(rng, shape, "int64"))


def test_a_running_maximum_keeps_a_nan(size, rng, host):
    values = sample(rng, size)
    values[size // 2] = np.nan
    check_scan("max", vcl.asarray(values), values, 0)
