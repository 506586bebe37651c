"""The ways that the host cuts work into tiles and shares it out all give NumPy's answers."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_like_numpy, assert_same, sample

pytestmark = pytest.mark.usefixtures("host")

THREADS = (1, 2, 3, 7, 16)


def with_each_thread_count(function):
    results = []
    for threads in THREADS:
        with vcl.use(threads=threads):
            results.append(np.asarray(function()))
    return results


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((700_001,), 0), ((3, 200_003), 1), ((200_003, 3), 0), ((9001, 70), 0), ((300, 2100), 0)],
)
def test_scans_have_the_same_bits_on_any_number_of_threads(shape, axis, rng):
    a = rng.random(shape)
    x = vcl.asarray(a)
    first, *others = with_each_thread_count(lambda: vcl.cumsum(x * x, axis))
    assert_same(first, np.cumsum(a * a, axis), rtol=1e-12)
    assert_same(others, [first] * len(others))
    assert (np.diff(first, axis=axis) >= 0).all()


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, a, b: xp.sum(a * b.T),
        lambda xp, a, b: xp.sum(a[:, :3] * b[0, :3], axis=0),
        lambda xp, a, b: xp.sum(a.reshape(7, 100, 700) * b.reshape(7, 100, 700), axis=(0, 2)),
        lambda xp, a, b: xp.sum(a.reshape(2, 49_000, 5), axis=1),
    ],
)
def test_odd_sums_have_the_same_bits_on_any_number_of_threads(function, rng):
    a, b = rng.random((2, 700, 700))
    x, y = vcl.asarray(a), vcl.asarray(b)
    first, *others = with_each_thread_count(lambda: function(vcl, x, y))
    assert_same(first, function(np, a, b), rtol=1e-12)
    assert_same(others, [first] * len(others))


@pytest.mark.parametrize("density", [0, 0.0005, 0.3, 1])
def test_masks_of_any_density_are_listed_in_order(density, rng):
    mask = rng.random(1_000_003) < density
    x = vcl.asarray(mask)
    for positions in with_each_thread_count(lambda: vcl.nonzero(x)[0]):
        assert_same(positions, np.flatnonzero(mask))


def test_the_last_of_repeated_writes_wins_on_any_number_of_threads(rng):
    places, values = rng.integers(0, 1000, 400_000), rng.random(400_000)

    def write(xp):
        target = xp.zeros(1000)
        target[xp.asarray(places)] = xp.asarray(values)
        return target

    assert_same(with_each_thread_count(lambda: write(vcl)), [write(np)] * len(THREADS))


@pytest.mark.parametrize("dtype", ["uint8", "float64"])
def test_results_larger_than_any_cache_are_stored_to_the_last_byte(dtype, rng):
    """Such results are streamed, here from and to addresses that are not aligned to a vector."""
    width = 4099
    a = sample(rng, (36_000_000 // width // np.dtype(dtype).itemsize, width), dtype)

    def program(xp, a):
        target = xp.zeros_like(a)
        target[1:, 3:-2] = a[:-1, 5:] + a[1:, :-5] * 3
        return target

    assert_like_numpy(program, a)


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
def test_searches_put_nan_last(dtype, rng):
    table, keys = (sample(rng, count, dtype).round(1) for count in (1000, 5003))
    if dtype != "int16":
        table[::50] = keys[::70] = np.nan

    def search(xp, table, keys):
        return [
            xp.searchsorted(table[:length], keys, side=side)
            for side in ("left", "right")
            for length in (1, 2, 7, 1000)
        ]

    assert_like_numpy(search, np.sort(table), keys)


@pytest.mark.parametrize("place", [0, 70_001, 999_999])
def test_one_element_decides_any_and_all_wherever_it_is(place):
    mask = np.zeros(1_000_000, bool)
    mask[place] = True

    def program(xp, mask):
        return (
            xp.any(mask),
            xp.all(~mask),
            xp.argmax(mask),
            xp.any(mask & ~mask),
            xp.all(mask | ~mask),
        )

    assert_like_numpy(program, mask)
    assert_like_numpy(lambda xp, mask: xp.any(mask.reshape(4, -1), axis=1), mask)


def test_the_first_of_equal_extremes_is_found_in_any_order_of_tiles(rng):
    steps = np.arange(600_000) // 50_001
    for a in (steps, steps[::-1], steps % 3, rng.integers(0, 100_000, 600_000)):
        assert_like_numpy(lambda xp, a: (xp.argmax(a * 0.5), xp.argmin(a * 0.5), xp.argmax(a)), a)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_transposes_and_picked_rows_of_every_element_size(dtype, rng):
    for shape in ((131, 517), (1030, 75), (40, 19)):
        a, rows = sample(rng, shape, dtype), rng.integers(-shape[0], shape[0], 700)
        assert_like_numpy(lambda xp, a, rows: (a.T.flatten(), a[rows], a[rows, 2:-1]), a, rows)
