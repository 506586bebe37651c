"""Every row of the operation table, for every dtype, layout, instruction set and device."""

import functools
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import DTYPES, LARGE, assert_like_numpy, assert_same, sample

from .accuracy import Expectation, operand_pair, operands_for, special_values
from .layouts import LAYOUTS

each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


@pytest.fixture(params=_core.simd_levels())
def level(request, host):
    best = _core.simd_level()
    assert _core.simd_level(request.param) == request.param
    yield
    _core.simd_level(best)


@functools.cache
def expectations(dtype):
    """The functions that compute in this dtype itself. The others convert their operands first."""
    a, b = operand_pair(dtype)
    found = {}
    for function in _core.elementwise.values():
        if _core.NUMPY_RELEASE < 3 and dtype.kind == "c" and function.__name__ == "acosh":
            continue  # It loses the imaginary part of acosh(NaN i), which C defines.
        try:
            expectation = Expectation(function, operands_for(function, a, b))
        except TypeError:
            continue
        result = expectation.expected.dtype
        if result in (dtype, bool) or dtype.kind == "c":
            found[function] = expectation
    return found


def sweep(dtype, a, b, device, part=slice(None), together=False):
    results = {f: f(*operands_for(f, a, b)) for f in expectations(dtype)}
    if together:
        vcl.compute(*results.values())
    failures = []
    for function in list(results):
        try:
            expectations(dtype)[function].check(results.pop(function), device, part)
        except AssertionError as error:
            failures.append(str(error))
    assert not failures, "\n".join(failures)


@each_dtype
def test_every_function_on_every_device(dtype, device):
    """Computed together, the results share a few kernels."""
    sweep(dtype, *map(vcl.asarray, operand_pair(dtype)), device, together=True)


@each_dtype
def test_every_function_at_every_simd_level(dtype, level):
    a, b = map(vcl.asarray, operand_pair(dtype))
    for part in np.s_[:, 1:2000, 2000:2067, 7:8]:
        sweep(dtype, a[part], b[part], "host", part)


@each_dtype
@pytest.mark.parametrize("layout", LAYOUTS[1:], ids=lambda layout: layout.__name__)
def test_every_function_in_every_layout(dtype, layout, host):
    for part in np.s_[:, :120]:
        a, b = (x[part].reshape(4, -1) for x in operand_pair(dtype))
        sweep(dtype, layout(vcl, a), vcl.asarray(b), "host", part)


@each_dtype
def test_every_binary_function_with_one_operand_the_same_throughout(dtype, level):
    a = operand_pair(dtype)[0][:2100]
    x = vcl.asarray(a)
    for value in special_values(dtype)[[1, -1]]:
        same, one = np.full_like(a, value), vcl.asarray(value)
        for f in (f for f in expectations(dtype) if f.nin == 2):
            for ours, theirs in [((x, one), (a, same)), ((one, x), (same, a))]:
                expectation = Expectation(f, operands_for(f, *theirs))
                expectation.check(f(*operands_for(f, *ours)), "host", note=f"with {value}")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_all_layouts_in_one_expression(dtype, device, rng):
    def program(xp):
        total = xp.asarray(values[0][:, :1]) - xp.asarray(values[0][0])
        for layout, value in zip(LAYOUTS, values, strict=True):
            total = layout(xp, value) - total
        return total

    values = sample(rng, (len(LAYOUTS), 67, 131), dtype)
    assert_like_numpy(program)


def test_every_length_of_tail(device, rng):
    values = sample(rng, 2200, "float32")
    x = vcl.asarray(values)
    for length in [*range(2, 70), *range(2040, 2120)]:
        assert_same(x[3:][:length] * x[:length] + 1, values[3:][:length] * values[:length] + 1)


def castable(values, to):
    """NumPy leaves the conversion of a float that does not fit an integer to the CPU."""
    if values.dtype.kind not in "fc" or to.kind not in "iu":
        return np.ones(values.shape, bool)
    info = np.iinfo(to)
    return (values.real > info.min - 1) & (values.real < info.max)


def check_casts(dtype, part):
    values = operand_pair(dtype)[0][part]
    x = vcl.asarray(values)
    with warnings.catch_warnings(action="ignore"):
        results = [x.astype(to) for to in DTYPES]
        vcl.compute(*results)
        for result, to in zip(results, DTYPES, strict=True):
            fits = castable(values, to)
            assert_same(np.asarray(result)[fits], values.astype(to)[fits], note=f"to {to}")


@each_dtype
def test_casts_on_every_device(dtype, device):
    check_casts(dtype, slice(None))


@each_dtype
def test_casts_at_every_simd_level(dtype, level):
    for part in np.s_[:, :1999]:
        check_casts(dtype, part)


def test_large_floats_reach_the_top_of_unsigned_integers(device):
    values = np.resize([2.0**63, 2.0**64 - 2048, 2.0**53 + 2, 3.9], LARGE)
    assert_like_numpy(lambda xp, x: (x.astype("uint64"), (x / 2**32).astype("uint32")), values)
