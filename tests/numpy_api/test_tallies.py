"""bincount, histograms, ufunc.at and reduceat, against NumPy."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import check
from pyvcl import _core
from pyvcl._functions import histograms as binning
from pyvcl._tune.kernels import forced
from stress.tools import memory_limit
from support import assert_like_numpy, assert_same, isolated, sample

N = 140_003  # Enough for several pieces.


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def native(monkeypatch):
    monkeypatch.setenv("PYVCL_FALLBACK", "error")


def halves(rng, shape, dtype="float64"):
    """Their sums are exact in any order."""
    return (rng.integers(-8, 9, shape) / 2).astype(dtype)


@pytest.mark.usefixtures("device", "native")
@pytest.mark.parametrize("bins", [1, 9000, 3 * N])
def test_bincount_counts_and_adds(rng, bins):
    positions, weights = rng.integers(0, bins, N), halves(rng, N)
    for least in (0, 7, bins + 3):
        assert_like_numpy(lambda xp, k, n=least: xp.bincount(k, minlength=n), positions)
        assert_like_numpy(lambda xp, k, w, n=least: xp.bincount(k, w, n), positions, weights)


@pytest.mark.usefixtures("host", "native")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint32"])
def test_bincount_takes_any_integers_in_any_layout(rng, dtype):
    positions, weights = rng.integers(0, 99, N).astype(dtype), halves(rng, N, "float32")
    weights[[5, 9]] = np.nan, np.inf
    assert_like_numpy(lambda xp, k, w: xp.bincount(k[::-2], w[::2]), positions, weights)
    assert_like_numpy(lambda xp, k: xp.bincount(k[:1], k[:1]), positions)


@pytest.mark.usefixtures("device", "native")
def test_bincount_finds_a_position_that_its_sample_missed():
    positions = np.zeros(N, int)
    positions[12_345] = 70_000
    assert_like_numpy(lambda xp, k: xp.bincount(k), positions)


@pytest.mark.parametrize("bins", [9, 5000])
@pytest.mark.parametrize("gpu_style", [0, 1])
def test_a_device_counts_by_itself(rng, opencl, bins, gpu_style):
    start, positions = sample(rng, bins, "int64"), rng.integers(-bins, bins, N)
    with forced(opencl, {"gpu_style": gpu_style}), vcl.use(device=opencl), vcl.profile() as profile:
        assert_like_numpy(lambda _, a, i: np.add.at(a, i, -(2**30) - 1), start, positions)
        with pytest.raises(IndexError):
            np.add.at(vcl.asarray(start[1:]), positions, 1)
    assert {task.device for task in profile.tasks if task.kind == "tally"} == {opencl}


def tally_on(opencl, reduction, start, positions, values):
    """By a GPU's kernels. None if the work is left to NumPy."""
    with forced(opencl, {"gpu_style": 1}), vcl.use(device=opencl), vcl.profile() as profile:
        start = vcl.asarray(start)
        bins, highest = _core.tally(reduction, positions, values, start, start.size, True)
    assert {task.device for task in profile.tasks if task.kind == "tally"} == {opencl}
    return None if highest < 0 else np.array(bins)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("bins", [9, 5000])
def test_a_device_rounds_each_sum_once_at_its_own_scale(rng, opencl, bins, dtype):
    limits, positions = np.finfo(dtype), np.append(np.arange(bins), rng.integers(0, bins, 20_000))
    exponents = np.linspace(limits.minexp - 30, limits.maxexp - 30, bins).astype(int)[positions]
    values = np.ldexp(rng.uniform(-1, 1, positions.size), exponents).astype(dtype)
    groups = np.split(values[np.argsort(positions)], np.cumsum(np.bincount(positions))[:-1])
    totals = tally_on(opencl, "sum", values[:bins], positions[bins:], values[bins:])
    assert_same(totals + 0, np.array([*map(math.fsum, groups)], dtype))


def test_a_device_sums_special_values_as_numpy_does(opencl):
    def total(*values):
        terms = np.array(values)
        return tally_on(opencl, "sum", terms[:1], np.zeros(terms.size - 1, int), terms[1:])

    inf, nan = np.inf, np.nan
    for terms in ([-0.0, -0.0], [-0.0, 0.0], [-1.0, 1.0], [1, -inf, -inf], [inf, 2], [inf, nan, 1]):
        assert_same(total(*terms), np.cumsum(terms)[-1:])
    assert total(inf, 1, -inf) is total(0, 1e308, 1e308, -1e308) is total(1.79e308, 1e306) is None


@pytest.mark.parametrize(("ufunc", "dtype"), [(np.minimum, "float64"), (np.maximum, "int32")])
def test_a_device_finds_extremes(rng, opencl, ufunc, dtype):
    for bins in (9, 5000):
        start, positions = sample(rng, bins, dtype), rng.integers(-bins, bins, 9000)
        values = sample(rng, 9000, dtype)
        if dtype == "float64":  # They differ only in their lower words.
            values = np.sign(values) + values * 1e-12
        result = tally_on(opencl, ufunc.__name__[:3], start, positions, values)
        ufunc.at(start, positions, values)
        assert_same(result, start)
    for pair in ([0.0, -0.0], [1, np.nan]) if dtype == "float64" else ():
        assert tally_on(opencl, "min", np.ones(1), np.zeros(2, int), np.array(pair)) is None


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("bins", [50, 70_000, 400_000])
def test_sums_have_the_same_bits_on_any_number_of_threads(rng, bins):
    positions, weights = rng.integers(0, bins, 600_000), rng.standard_normal(600_000)
    results = []
    for threads in (1, 2, 7):
        with vcl.use(threads=threads):
            results.append(np.array(vcl.bincount(positions, weights)))
    assert_same(results[1:], results[:1] * 2)
    assert_same(results[0], np.bincount(positions, weights), atol=1e-10)


@pytest.mark.usefixtures("native")
def test_elements_at_and_beside_edges_fall_in_numpys_bins(rng, device):
    for dtype in ["float64", "float32", "int16"] * 30 if device == "host" else ["float32"]:
        low, high = sorted((rng.standard_normal(2) * 100).tolist())
        bins = int(rng.integers(1, 300))
        edges = np.histogram_bin_edges(np.zeros(1, dtype), bins, (low, high))
        near = [edges, np.nextafter(edges, 1000), np.nextafter(edges, -1000)]
        x = np.concatenate([*near, rng.standard_normal(3000) * 100]).astype(dtype)
        assert_same(vcl.histogram(x, bins), np.histogram(x, bins))
        if x.dtype.kind == "f":
            x[-3:] = np.nan, np.inf, -np.inf
        assert_same(vcl.histogram(x, bins, (low, high)), np.histogram(x, bins, (low, high)))
        uneven = np.sort(rng.choice(edges, 9))
        assert_same(vcl.histogram(x, uneven), np.histogram(x, uneven))


@pytest.mark.usefixtures("native")
def test_histograms_take_weights_densities_and_several_axes(rng, device):
    points, weights = rng.standard_normal((N, 3)), halves(rng, N)
    calls = (
        lambda xp, p, w: xp.histogram(p[:, 0], 40, (-1, 2), weights=w),
        lambda xp, p, w: xp.histogram(p, [-np.inf, 0, 1, 1, np.inf]),
        lambda xp, p, w: xp.histogram(p.T, 17, density=True),
        lambda xp, p, w: xp.histogram2d(p[:, 0], w, (5, 16), weights=w),
        lambda xp, p, w: xp.histogram2d(p[:, 0], w, [-2, 0, 0.5, 4], density=True),
        lambda xp, p, w: xp.histogramdd(p, (3, [0, 1, 2], 4), [(0, 1), None, (2, 2)]),
    )
    for call in calls if device == "host" else calls[3:4]:
        assert_like_numpy(call, points, weights)


@pytest.mark.usefixtures("host", "native")
@pytest.mark.parametrize("ufunc", [np.add, np.subtract, np.minimum, np.maximum])
@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_at_folds_every_repeated_index(rng, ufunc, dtype, monkeypatch):
    monkeypatch.setattr("threading.active_count", lambda: 1)  # A test runner may have threads.
    for bins in (3, 5000, 2 * N):
        arrays = halves(rng, bins, dtype), rng.integers(-bins, bins, N), halves(rng, N, dtype)
        assert_like_numpy(lambda _, a, i, b: ufunc.at(a[::-1], i, b), *arrays)
        assert_like_numpy(lambda _, a, i, b: ufunc.at(a, i, 3), *arrays)


@pytest.mark.usefixtures("host", "native")
def test_at_takes_rows_and_several_indices(rng):
    arrays = halves(rng, (40, 3)), rng.integers(-3, 3, 5000), halves(rng, (5000, 3))
    assert_like_numpy(lambda _, a, i, b: np.add.at(a, i * 9, b), *arrays)
    assert_like_numpy(lambda _, a, i, b: np.add.at(a, i, b[0]), *arrays)
    assert_like_numpy(lambda _, a, i, b: np.maximum.at(a.T, (i, i[::-1]), b[:, 1]), *arrays)


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("bins", [10, 20_000, N - 1])
def test_at_keeps_what_another_thread_writes_elsewhere(bins):
    def add(index):
        for _ in range(40):
            np.add.at(a, index, 1)

    a, evens = vcl.zeros(bins), np.arange(N) * 2 % bins
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(add, (evens, evens + 1)))
    assert_same(a, 40.0 * np.bincount(np.concatenate([evens, evens + 1])))


@pytest.mark.usefixtures("host", "native")
def test_a_long_histogram_is_made_in_slabs(rng, monkeypatch):
    monkeypatch.setattr(binning, "_SLAB", 35_000)
    x, weights = rng.standard_normal((N, 2)), halves(rng, (N, 2))
    assert_like_numpy(lambda xp, x: xp.histogram(x * 2, [-1, 0, 3]), x)
    assert_like_numpy(lambda xp, x, w: xp.histogram(x.T, 9, weights=w.T), x, weights)


@isolated
def test_what_fits_in_memory_for_numpy_does_not_fail(host):
    def program(x):
        rows = np.zeros((200, 64))
        np.add.at(rows, x[:300_000], 1.0)
        return np.histogram(x)[0], np.median(x), rows

    x, ours = np.tile(np.arange(200, dtype=np.uint8), 60_000), vcl.accelerate(program)
    expected = program(x)
    ours(x[:N])
    with memory_limit(48 << 20):
        result = ours(x)
    assert_same(result, expected)


@pytest.mark.usefixtures("native")
@pytest.mark.parametrize("dtype", ["int32", "float64"])
def test_reduceat_folds_segments_of_any_length(rng, dtype, device):
    x = sample(rng, N, dtype) if dtype == "int32" else halves(rng, N)
    x[:4] = -0.0
    starts = np.concatenate([[0, 3, 9, 9, 2], np.sort(rng.integers(50_000, N, 4000))])
    for ufunc in (np.add, np.minimum, np.maximum):
        expected = ufunc.reduceat(x, starts)
        with vcl.profile() as profile:
            result = np.array(ufunc.reduceat(vcl.asarray(x), starts))
        assert [task.device for task in profile.tasks if task.kind == "segments"] == [device]
        assert_same(*((result, expected) if ufunc is np.add else (result + 0, expected + 0)))


def positions():
    return np.arange(N) * 7 % 23


def values():
    return positions() / 2 - 3


def bins():
    return np.ones(23)


def changed(make, value):
    def changed():
        x = make()
        x[N - 9] = value
        return x

    return changed


def deposit(a, i, b):
    before = a * 2
    np.add.at(a, i, b)
    np.maximum.at(a, i, b * 3)
    return before, np.bincount(i, b + 1), np.add.reduceat(b, i[:50])


def histograms(x):
    edges = np.linspace(-1, 5, 9)
    return (
        np.histogram(x * 2, 12),
        np.histogram(x, edges),
        edges,
        np.histogram2d(x, x[::-1], edges),
        np.histogram2d(x, x[::-1], [0, 1, 3]),
        np.histogramdd([x, x * x], 4, density=True),
    )


@pytest.mark.usefixtures("host")
def test_accelerated_code_is_the_same_program():
    check(deposit, bins, positions, values)
    check(histograms, values)


@pytest.mark.usefixtures("host")
def test_bad_indices_and_faults_are_numpys():
    for index in (23, -24, -1, 2**62):
        check(deposit, bins, changed(positions, index), values, native=False, raises=True)
    check(deposit, bins, positions, changed(values, np.nan), native=False)
    check(lambda a, i: np.add.at(a, i, 1e308), bins, positions, native=False)
    check(lambda a, i: np.add.at(a, i, i * 1e306), bins, positions, native=False)
    check(histograms, changed(values, np.inf), native=False, raises=True)
    check(lambda x: np.histogram(x, 3, (50, 60), True), values, native=False)


@pytest.mark.usefixtures("device")
def test_empty_inputs_give_numpys_results():
    none = np.zeros(0, int)
    assert_like_numpy(lambda xp, k: (xp.bincount(k, minlength=2), xp.histogram(k)), none)
    assert_like_numpy(lambda _, a, k: (np.add.at(a, k, 1), np.add.reduceat(a, k))[1], bins(), none)


@pytest.mark.usefixtures("host")
def test_reduceat_with_an_output_is_numpys():
    assert_like_numpy(
        lambda _, x, out: np.add.reduceat(x, np.arange(23), out=out), values(), bins()
    )
