"""Loops for special arguments, sums of products, positions and runs, on each instruction set."""

import numpy as np
import pytest

import pyvcl as vcl
from core.accuracy import HOST_ULPS, precisely, special_values, wrong_reals
from pyvcl import _core
from support import DTYPES, REALS, assert_like_numpy, assert_same, sample

# Where some function leaves its ordinary range, or saturates.
EDGES = [0.5**0.5, 20, 40, 87, 88.7228, 89, 89.4159, 90, 103.97, 104, 126, 128, 150, 151, 707, 708]
EDGES += [709.7827, 710, 710.4758, 711, 745.13, 746, 1022, 1024, 1075, 1076, 1e4, 2**26]
FUNCTIONS = """cbrt exp exp2 expm1 log log1p log2 log10 sin cos tan
    arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh""".split()


@pytest.fixture(autouse=True, params=_core.simd_levels())
def level(request, host):
    highest = _core.simd_level()
    _core.simd_level(request.param)
    yield
    _core.simd_level(highest)


def assert_accurate(function, *operands):
    ours = np.asarray(function(*map(vcl.asarray, operands)))
    with np.errstate(all="ignore"):
        wrong = wrong_reals(ours, precisely(function, operands), HOST_ULPS)
    assert not wrong.any(), (function, [x[wrong] for x in operands])
    return ours


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_a_value_at_the_edge_of_a_range_is_accurate_whatever_its_neighbours(dtype, rng):
    edges = np.array(EDGES, dtype)
    edges = np.r_[edges, np.nextafter(edges, 0), np.nextafter(edges, np.inf)]
    x = np.r_[edges, -edges, special_values(dtype), rng.uniform(-160, 160, 99).astype(dtype)]
    for function in (getattr(np, name) for name in FUNCTIONS):
        mixed = assert_accurate(function, x)
        alone = vcl.asarray(np.repeat(x, 512))
        assert_same(function(alone, out=alone)[::512], mixed, note=str(function))


def test_logarithms_near_one_and_in_every_binade(rng):
    assert_accurate(np.log, np.ldexp(rng.uniform(1, 2, 2098), np.arange(-1074, 1024)))
    assert_accurate(np.log, 1 + rng.uniform(-0.5, 1, 3000) * 2.0 ** -(np.arange(3000) % 53))


def test_float32_sines_of_large_arguments_near_their_zeros(rng):
    x = (rng.integers(-(2**26), 2**26, 400_000) * (np.pi / 2)).astype("float32")
    for function in (np.sin, np.cos):
        nearest = np.argsort(abs(function(x.astype("float64"))))
        assert_accurate(function, np.r_[x[nearest[:2000]], x[:1000] / 1000])


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_powers_of_negative_numbers(dtype, rng):
    exponents = np.r_[np.arange(-1500, 1500), np.arange(99) / 2, 2**24 - 1, 2**53 - 1, 2**60]
    assert_accurate(np.power, -rng.uniform(0, 3, 3102).astype(dtype), exponents.astype(dtype))


@pytest.mark.parametrize("dtype", REALS, ids=str)
@pytest.mark.parametrize("width", [64, 65, 143, 513, 1025, 20_011])
def test_sums_of_products_take_every_term_once(dtype, width, rng):
    def program(_, a, b):
        pairs = [(a, b), (a, a), (a, b[0]), (a, b[:, :1]), (a[:, ::-1], b), (a[:, None], b)]
        return [(x * y).sum(-1) for x, y in pairs], (a * b).sum(), (abs(a) * -abs(b * 0)).sum(1)

    assert_like_numpy(
        program, *rng.integers(-5, 5, (2, 33 if width < 999 else 3, width)).astype(dtype)
    )


def test_a_sum_of_products_is_as_accurate_as_a_pairwise_one():
    x = vcl.asarray(np.full(2**20 + 77, 0.1, "float32"))
    exact = float(np.float32(0.1) ** 2) * x.size
    assert float((x * x).sum()) == pytest.approx(exact, rel=2**-21)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_first_extreme_is_found_at_every_place_in_a_line(dtype):
    for extreme in (1, np.nan) if dtype.kind in "fc" else (1,):
        x = np.where(np.triu(np.ones((131, 131))), extreme, 0).astype(dtype)
        assert_like_numpy(lambda _, x: (x.argmax(1), x.argmin(1), x[:, ::-1].argmin(1)), x)


@pytest.mark.parametrize("dtype", ["int8", "float32", "complex128"])
@pytest.mark.parametrize("width", [2, 70, 2500])
def test_rows_are_scattered_in_order(dtype, width, rng):
    def program(_, a, values, rows):
        a[rows] = values
        a[rows[::2], 1:] = values[0, 1:]
        a[rows] += a[rows[::-1]]
        a[rows[:9], ::-1] = a[:9]

    count = 30_000 // width
    rows = np.r_[rng.integers(-count, count, count - 2), 0, -1]
    assert_like_numpy(program, *sample(rng, (2, count, width), dtype), rows)
