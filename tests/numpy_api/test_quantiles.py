"""Medians and quantiles, against NumPy."""

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import check
from support import assert_same

N = 70_001
METHODS = "linear", "lower", "higher", "nearest", "midpoint"
PATTERNS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "tails": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "ascending": lambda rng, n: np.arange(n) / 7,
    "constant": lambda rng, n: np.full(n, 2.5),
    "two values": lambda rng, n: np.arange(n) % 2 * 1.0,
    "few integers": lambda rng, n: rng.integers(-5, 5, n, np.int8),
    "wide integers": lambda rng, n: rng.integers(0, 2**50, n, np.uint64),
    "float32": lambda rng, n: rng.random(n, np.float32),
}


@pytest.fixture
def native(monkeypatch):
    monkeypatch.setenv("PYVCL_FALLBACK", "error")


def compare(name, x, *args, **options):
    __tracebackhide__ = True
    expected = getattr(np, name)(x, *args, **options)
    result = getattr(vcl, name)(x, *args, **options)
    assert_same(result, expected, note=f"{name} {x.shape} {args} {options}")


@pytest.mark.usefixtures("host", "native")
@pytest.mark.parametrize("pattern", PATTERNS)
def test_results_have_numpys_bits(pattern):
    rng = np.random.default_rng(2)
    for length in (1, 2, 7, 100, 4096, N, N + 1):
        x = PATTERNS[pattern](rng, length)
        compare("median", x)
        compare("quantile", x[::-1], np.linspace(0, 1, 41))
        for method in METHODS:
            compare("percentile", x, [99.9, 0, 50, 100, 100 * rng.random()], method=method)


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_a_lone_fraction_gives_numpys_type(dtype):
    x = (np.random.default_rng(3).random(5000) * 1e6).astype(dtype)
    for q in (0, 1, 0.3337, np.float64(0.71), np.float32(0.2)):
        for method in METHODS:
            compare("quantile", x, q, method=method)
            compare("nanpercentile", x.reshape(5, -1), q, 1, method=method)


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("method", METHODS)
def test_zeros_have_numpys_signs(method):
    rounded = np.random.default_rng(7).uniform(-0.4, 0.4, (20, 50)).round()
    for x in (rounded, np.full((2, 9), -0.0), np.full((2, 1), -0.0)):
        compare("quantile", x, [-0.0, 0, 0.3, 0.7, 1], 1, method=method)
        compare("median", x, 1)


@pytest.mark.usefixtures("native")
def test_a_device_sorts(opencl):
    x = np.random.default_rng(1).standard_normal((60, 40))
    x[3, :5], x[4, 7] = np.nan, np.inf
    with vcl.use(device=opencl), vcl.profile() as profile:
        compare("median", x, 1)
        compare("nanquantile", x, [0.3, 0.1], 1)
    assert {task.device for task in profile.tasks if task.kind == "sort"} == {opencl}


@pytest.mark.usefixtures("host", "native")
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_nan_spreads_or_is_left_out_along_any_axes(axis):
    rng = np.random.default_rng(4)
    x = rng.standard_normal((9, 3, 5000 if axis else 300))
    x[:4, 1][rng.random(x[:4, 1].shape) < 0.4] = np.nan
    for keepdims in (False, True):
        for name in ("median", "nanmedian"):
            compare(name, x, axis, keepdims=keepdims)
        for name in ("quantile", "nanquantile"):
            compare(name, x, [0.9, 0.25], axis, keepdims=keepdims)


@pytest.mark.usefixtures("host", "native")
def test_bounds_that_miss_are_widened():
    """About one row in five hundred has a sample that misleads."""
    x = np.random.default_rng(6).random((1, 4096)).astype(np.float32)
    expected = np.full(4000, np.median(x))
    assert_same(vcl.median(vcl.broadcast_to(x, (4000, 4096)), 1), expected)


def summary(x):
    rows = x[1:].reshape(10, 70, 100)
    return (
        np.median(x * 2),
        np.percentile(x, [5, 95]),
        np.median(rows, 1),
        np.median(rows.T, 1),
        np.quantile(rows, [0.5, 0.1], 2),
        np.nanquantile(rows, [0.5, 0.1], (0, 2), keepdims=True),
        np.nanmedian(rows, 0),
    )


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("unusual", [3.0, -0.0, np.nan, np.inf, 1e308])
def test_accelerated_code_is_the_same_program(unusual):
    def make():
        x = np.sin(np.arange(N))
        x[:50_000] = unusual
        x[1::7000] = unusual
        return x

    check(summary, make)


@pytest.mark.usefixtures("host")
def test_what_is_declined_is_numpys():
    def make():
        return np.arange(N) * 7919 % N + 2**60

    check(lambda x: (np.median(x), np.percentile(x, 33)), make, native=False)
    check(lambda x: np.median(x, overwrite_input=True), make, native=False)
    check(lambda x: np.quantile(x, 1.5), make, native=False, raises=True)
    check(lambda x: np.median(x, 1), make, native=False, raises=True)
    with pytest.warns(RuntimeWarning):
        assert np.isnan(vcl.median(vcl.zeros(0)))


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize(
    "reorder",
    [
        lambda x: np.median(x, overwrite_input=True),
        lambda x: np.nanmedian(x[:99], None, None, True),
        lambda x: np.percentile(x, 40, None, None, 1),
        lambda x: np.nanquantile(a=x, q=0.3, overwrite_input=True),
    ],
)
def test_overwriting_an_input_leaves_earlier_results_alone(reorder):
    def program(x):
        doubled = x * 2
        earlier = x + 1, doubled + 1
        return reorder(x), reorder(doubled), doubled, earlier

    check(program, lambda: np.sin(np.arange(N)))
