"""interp, digitize, sliding products, small matrices and scipy.special, on every device."""

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import N, check, numbers
from pyvcl import _core
from support import assert_like_numpy, assert_same, need_module

ODD = [np.nan, np.inf, -np.inf, 0.0, -0.0]


def natively(function, *arrays, **options):
    with vcl.profile() as profile:
        result = np.asarray(function(*map(vcl.asarray, arrays), **options))
    assert "numpy" not in {task.worker for task in profile.tasks}
    return result


def test_interp_has_numpys_bits(device, rng):
    knots = np.sort(rng.integers(-40, 40, 50) / 8)  # Some repeat.
    values = rng.normal(size=50)
    values[[3, 10, 11, 20, 30]] = np.inf, -np.inf, -np.inf, np.nan, -0.0
    scattered = np.concatenate([rng.normal(size=9000) * 3, knots, ODD])
    for x in (scattered, np.sort(scattered), np.sort(scattered)[::-1], knots.repeat(70)):
        assert_same(natively(np.interp, x, knots, values), np.interp(x, knots, values))
    x = vcl.asarray(scattered[:9000].reshape(90, 100))[::2].T
    expected = np.interp(np.asarray(x), knots, knots, -7, 7)
    assert_same(np.interp(x, *[vcl.asarray(knots)] * 2, -7, 7), expected)


@pytest.mark.parametrize("knots", [[3, 1, 2], [1, np.nan, 2], [1]])
def test_interp_leaves_doubtful_knots_to_numpy(knots):
    x, values = np.linspace(0, 4, 99), np.arange(len(knots))
    assert_same(np.interp(vcl.asarray(x), knots, values), np.interp(x, knots, values))


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
def test_digitize_places_scattered_and_ordered_values(dtype, host, rng):
    x = (rng.normal(size=5000) * 9).round().astype(dtype)
    if dtype != "int16":
        x[::997] = np.resize(ODD, 6)
    bins = np.array([-9, -2, 0, 0, 3, 11], dtype)
    for values in (x, np.sort(x), np.sort(x)[::-1]):
        for edges, right in [(bins, False), (bins, True), (bins[::-1], False)]:
            ours = natively(np.digitize, values, edges, right=right)
            assert_same(ours, np.digitize(values, edges, right))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
@pytest.mark.parametrize("function", [np.convolve, np.correlate])
def test_sliding_products_of_whole_numbers_are_exact(function, dtype, device, rng):
    for lengths in [(1, 1), (700, 4), (4, 700), (333, 34), (90, 301), (2500, 1100)]:
        a, v = (rng.integers(-9, 9, n).astype(dtype) for n in lengths)
        for mode in ("full", "same", "valid"):
            assert_same(natively(function, a, v, mode=mode), function(a, v, mode), note=mode)


def test_taps_beyond_the_ends_make_no_nan(device):
    a, v = np.ones(400), np.ones(100)
    v[0] = np.inf
    assert_same(natively(np.convolve, a, v), np.convolve(a, v))


def test_long_sliding_sums_stay_accurate(host):
    a, v = np.full(100_100, 0.1, "float32"), np.ones(100_000, "float32")
    assert_same(natively(np.correlate, a, v), np.full(101, 1e4, "float32"), rtol=1e-6)


def test_covariance_is_symmetric(host, rng):
    x = rng.normal(size=(37, 900))
    ours = natively(np.cov, x)
    assert_same(ours, ours.T.copy())
    assert_same(ours, np.cov(x), atol=1e-14)


def batch(rng, n, count=203):
    """Well conditioned, but only with pivoting."""
    rows = rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1)
    return (
        rng.uniform(-1, 1, (count, n, n)) * (rng.random((count, n, n)) < 0.7) + 9 * np.eye(n)[rows]
    )


def test_small_matrices_match_lapack(device, rng):
    for n in range(1, 9) if device == "host" else [3]:  # Each size is another kernel.
        compare_factorisations(n, device, rng)


def compare_factorisations(n, device, rng):
    a, b = batch(rng, n), rng.normal(size=(203, n, 2))
    positive = a @ a.mT + np.triu(np.full((n, n), np.nan), 1)  # That half is not read.
    cases = [("inv", a), ("det", a), ("solve", a, b), ("cholesky", positive)]
    if device == "host":
        cases += [("solve", a, b[0, :, 0]), ("solve", a[:7, None], b[:5]), ("inv", a.astype(int))]
    for name, *operands in cases:
        function = getattr(np.linalg, name)
        assert_same(natively(function, *operands), function(*operands), rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "solve"])
def test_small_matrices_in_any_layout(name, dtype, host, rng):
    a = batch(rng, 3, 60)
    a = (a @ a.mT).astype(dtype).reshape(6, 10, 3, 3)
    function = getattr(np.linalg, name)
    for axes in [(0, 1, 3, 2), (1, 0, 2, 3), (2, 3, 0, 1), (3, 2, 1, 0), (0, 2, 1, 3)]:
        for key in (..., 0, np.s_[::-2, ::3], np.s_[:0]):
            memory = a.transpose(axes).copy()
            x, y = (m.transpose(np.argsort(axes))[key] for m in (vcl.asarray(memory), memory))
            count = 2 if name == "solve" else 1
            ours, expected = function(*[x] * count), function(*[y] * count)
            assert_same(ours, expected, rtol=1e-6, atol=1e-12)
            assert ours.strides == expected.strides or not y.size, (axes, key)


SINGULAR = [np.zeros((3, 3)), np.ones((3, 3)), [[1, 2, 3], [4, 5, 6], [7, 8, 9]]]
SINGULAR += [[[0.1, 0.7, 0.3], [0.2, 0.3, 0.9], [0.1, 0.7, 0.3]], -np.eye(3), np.eye(3) * 1e-200]
SINGULAR += [np.eye(3) * 1e200, np.diag([1, np.inf, 1]), np.eye(3) + np.diag([np.nan], 2)]


@pytest.mark.parametrize("name", ["inv", "det", "cholesky", "solve"])
def test_lapack_judges_singular_and_non_finite_matrices(name, device):
    sides = [np.ones((3, 2))] if name == "solve" else []
    for matrix in SINGULAR:
        a = np.tile(np.eye(3), (50, 1, 1))
        a[37] = matrix
        try:
            with np.errstate(all="ignore"):
                expected = getattr(np.linalg, name)(a, *sides)
        except np.linalg.LinAlgError as error:
            with pytest.raises(np.linalg.LinAlgError, match=str(error)):
                getattr(vcl.linalg, name)(vcl.asarray(a), *sides)
        else:
            assert_same(getattr(vcl.linalg, name)(vcl.asarray(a), *sides) + 0.0, expected + 0.0)


def identities(odd=1.0):
    a = np.tile(np.eye(3), (3000, 1, 1))
    a[1234, 1, 1] = odd
    return a


@pytest.mark.usefixtures("host")
def test_accelerated_factorisations_raise_and_warn_as_numpys():
    check(lambda a: np.linalg.inv(a), identities)
    check(lambda a: np.linalg.det(a), lambda: identities(0))
    check(lambda a: np.linalg.det(a), lambda: identities(np.nan), native=False)
    check(lambda a: np.linalg.inv(a * 2), lambda: identities(0), raises=True)
    check(lambda a: np.linalg.cholesky(a), lambda: identities(-1), raises=True, native=False)


@pytest.mark.usefixtures("host")
def test_accelerated_calls_read_their_operands_before_later_writes():
    def program(x, taps):
        knots = np.arange(8.0)
        results = [np.interp(x, knots, taps), np.convolve(x, taps), np.polyval(taps[:3], x)]
        results.append(np.digitize(x, knots))
        x[-1], taps[-1], knots[-1] = 99, 99, 99
        return results

    check(program, numbers, lambda: numbers(8))


@pytest.mark.usefixtures("host")
def test_accelerated_compositions_warn_of_faults():
    with pytest.warns(RuntimeWarning, match="overflow encountered in multiply"):
        vcl.accelerate(lambda x: np.polyval([1e200, 1], x * 1e200))(numbers())
    with pytest.warns(RuntimeWarning, match="invalid value encountered in divide"):
        assert np.isnan(vcl.accelerate(lambda x: np.corrcoef(x, x * 0))(numbers())[0, 1])


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize(
    "program",
    [
        lambda x: np.cov(x * 1e200, x)[0, 0],
        lambda x: np.cov(x[1:].reshape(4, -1) * 1e200),
        lambda x: np.corrcoef(x * 1e-200, x),
        lambda x: np.convolve(np.append(x, np.inf) + 0j, [1, 2j]).imag,
        lambda x: np.pad(x.astype("float32"), 1, constant_values=1e300),
        lambda x: np.concatenate([x * 1e200, x], dtype="float32"),
        lambda x: np.concatenate([x[9:], x[:9]], out=x),
        lambda x: (np.place((mask := x > 0)[1:], mask[:-1], True), mask),
    ],
)
def test_accelerated_compositions_treat_faults_and_overlaps_as_numpy_does(program):
    check(program, numbers, native=False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_scipys_special_functions_are_accelerated(dtype, device, rng):
    special = need_module("scipy.special")
    x = np.concatenate([rng.normal(size=N) * 3, np.linspace(-40, 40, 999), ODD, [-800, 1e30]])
    x = x.astype(dtype)

    def program(x):
        return special.erf(x), special.erfc(x), special.ndtr(x), special.expit(x)

    with vcl.profile() as profile:
        results = vcl.accelerate(program)(x)
    assert profile.tasks and "numpy" not in {task.worker for task in profile.tasks}
    limits = np.finfo(dtype)
    for ours, expected in zip(results, program(x), strict=True):
        # SciPy's own error in the tails grows with the square of the argument.
        assert_same(ours, expected, rtol=max(2e-13, 20 * limits.eps), atol=limits.tiny)
        assert_same(ours[-7:], expected[-7:])


def test_scipys_error_modes_and_other_arguments_are_left_to_it():
    special = need_module("scipy.special")

    def strict(x):
        with special.errstate(all="raise"):
            return special.erfc(x * 9)

    check(strict, numbers, raises=True, native=False)
    check(lambda x: special.erf(x, out=x), numbers, native=False)
    check(lambda x: special.expit(x), lambda: numbers(dtype="int8"), native=False)


def test_taking_floats_apart(device):
    limits = np.finfo("float64")
    x = np.array([*ODD, 1, -2.5, 0.75, limits.max, limits.tiny, -3 * limits.smallest_subnormal])
    powers = np.array([3, -1, 0, 2**40, 5, -1074, 1023, -1074, -2098, 2045, -1])

    def parts(x, powers):
        return *np.frexp(x), *np.modf(x), np.spacing(x), np.ldexp(x, powers)

    with np.errstate(all="ignore"):
        expected = parts(x, powers)
    results = parts(vcl.asarray(x), vcl.asarray(powers))
    vcl.compute(*results)
    for ours, theirs in zip(results, expected, strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize("order", "CF")
def test_large_blocks_have_numpys_memory_order(order, host):
    a, b = np.ones((300, 400), order=order), np.zeros((300, 200), "int8", order=order)
    x, y = vcl.asarray(a, order=order), vcl.asarray(b, order=order)
    ours, expected = np.block([[x, y], [y, x]]), np.block([[a, b], [b, a]])
    assert_same(ours, expected)
    assert ours.strides == expected.strides


def test_bits_depend_on_neither_the_threads_nor_the_instruction_set(host, rng):
    x, a = rng.normal(size=N), batch(rng, 5, 3001)

    def results():
        curve = natively(np.interp, x, np.linspace(-2, 2, 99), x[:99])
        return curve, natively(np.convolve, x, x[:9]), natively(np.linalg.inv, a)

    expected, best = results(), _core.simd_level()
    _core.simd_level("baseline")
    try:
        with vcl.use(threads=1):
            for ours, theirs in zip(results(), expected, strict=True):
                assert_same(ours, theirs)
    finally:
        _core.simd_level(best)


@pytest.mark.parametrize("pace", [0.07, 0.5, 0.99, 1, 1.9, 2.5, -1])
def test_resampling_at_an_even_pace_has_numpys_bits(rng, host, pace):
    knots = np.repeat(np.arange(9000.0), rng.choice([1, 1, 1, 1, 2], 9000))
    points, values = (
        np.arange(-300, 9300, abs(pace))[:: 1 if pace > 0 else -1],
        rng.standard_normal(knots.size),
    )
    assert_like_numpy(lambda xp, *arrays: xp.interp(*arrays), points, knots, values)
