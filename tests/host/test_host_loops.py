"""The host's shortcuts give the values of the loops that they replace, at every SIMD level."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import COMPLEXES, INTEGERS, REALS, assert_like_numpy, assert_same, sample


@pytest.fixture(autouse=True, params=_core.simd_levels())
def level(request, host):
    highest = _core.simd_level()
    _core.simd_level(request.param)
    yield
    _core.simd_level(highest)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_division_is_exact_at_every_magnitude(dtype, rng):
    info = np.iinfo(dtype)
    for shift in range(0, info.bits, 7):
        a = sample(rng, 3001, dtype) >> shift
        b = sample(rng, 3001, dtype) >> rng.integers(shift, info.bits, 3001).astype(dtype) | 1
        a[::2] -= a[::2] % b[::2] + rng.integers(0, 2, 1501).astype(dtype)
        assert_like_numpy(lambda xp, a, b: (a // b, a % b), a, b)
        for divisor in (1, 3, 64, info.max >> shift, *((-1, -7) if info.min else ())):
            assert_like_numpy(lambda xp, a, d=divisor: (a // d, a % d), a)
    assert_like_numpy(
        lambda xp, a: (a // -1, a % -1) if info.min else a, np.full(99, info.min, dtype)
    )


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_real_division_by_one_number_is_exact(dtype, rng):
    info = np.finfo(dtype)
    for divisor in np.array(
        [1, -1, 0.1, 2 * np.pi, -7.3, 4, 2**-20, 3 * info.tiny / 64, 1e29], dtype
    ):
        for most in (2, 1000, 2**19, 2**23, 2**29):
            multiples = rng.integers(-most, most, 1000).astype(dtype) * divisor
            a = np.concatenate([
                *(np.nextafter(multiples, towards) for towards in (multiples, np.inf, -np.inf)),
                rng.uniform(-most, most, 1000).astype(dtype) * divisor,
                np.array([0.0, -0.0, info.smallest_subnormal, -info.smallest_subnormal], dtype),
            ])  # fmt: skip
            assert_like_numpy(lambda xp, a, d=divisor: (a % d, a // d, np.fmod(a, d), a / d), a)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_small_powers_are_within_four_ulp(dtype, rng):
    a = np.concatenate([sample(rng, 5000, dtype), np.array([0, -0.0, np.inf, -np.inf], dtype)])
    for exponent in (-1, 2, 3, 4, 5):
        with np.errstate(divide="ignore"):
            expected = (a.astype(np.longdouble) ** exponent).astype(dtype)
        ours = np.asarray(vcl.pow(vcl.asarray(a), vcl.asarray(exponent, dtype=dtype)))
        np.testing.assert_array_max_ulp(ours, expected, 4)
        assert_same(ours[-4:], expected[-4:])


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_sines_stay_within_one(dtype):
    near = np.linspace(-1e-3, 1e-3, 20_001)
    x = vcl.asarray(np.concatenate([near + k * np.pi / 2 for k in range(-4, 5)]).astype(dtype))
    assert float(abs(vcl.sin(x)).max()) == float(abs(vcl.cos(x)).max()) == 1


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_logarithms_of_powers_are_whole(dtype):
    exponents = np.tile(np.arange(11, dtype=dtype), 50)
    assert_same(vcl.log10(vcl.asarray((10 ** exponents.astype(int)).astype(dtype))), exponents)
    assert_same(vcl.log2(vcl.asarray(2**exponents)), exponents)


@pytest.mark.parametrize("dtype", REALS + COMPLEXES, ids=str)
def test_a_value_does_not_depend_on_its_place(dtype, rng):
    functions = [
        lambda a, b: a * b,
        lambda a, b: a / b,
        lambda a, b: a * a + b * a,
        lambda a, b: abs(a) ** b,
        lambda a, b: vcl.square(a) + vcl.reciprocal(b),
        lambda a, b: vcl.exp(a) + vcl.sin(b) + vcl.log10(abs(a)),
    ]
    for a, b in sample(rng, (20, 2), dtype):
        for function in functions:
            values = np.asarray(function(vcl.asarray(np.full(39, a)), vcl.asarray(np.full(39, b))))
            assert_same(values, np.full(39, values[0]))
