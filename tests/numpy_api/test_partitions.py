"""`partition`: any valid order for pyvcl arrays, and NumPy's own in accelerated code."""

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import check
from support import assert_same, sample

LONG = 140_003  # Enough to be split.


@pytest.fixture
def native(monkeypatch):
    monkeypatch.setenv("PYVCL_FALLBACK", "error")


def assert_partitioned(x, kth, axis=-1):
    result, like = np.partition(vcl.asarray(x), kth, axis), np.partition(x, kth, axis)
    assert type(result) is vcl.Array and (result.shape, result.dtype) == (like.shape, like.dtype)
    assert np.asarray(result).strides == like.strides
    lines, ordered = (np.moveaxis(np.array(each), axis or 0, 0) for each in (result, like))
    ordered = np.sort(ordered, 0)
    cuts = np.unique([(k % len(lines), k % len(lines) + 1) for k in np.ravel(kth).tolist()])
    parts = [np.sort(part, 0) for part in np.split(lines, cuts)]
    np.testing.assert_array_equal(np.concatenate(parts), ordered)


@pytest.mark.usefixtures("device", "native")
def test_any_axis_and_ranks_are_native(rng):
    x = sample(rng, (30, 7, 40))
    x[::3, 2, ::2], x[1] = np.nan, -np.inf
    for axis, kth in [(-1, 3), (0, [-1, 4, 4]), (1, np.array([0, 6])), (None, np.int8(99))]:
        assert_partitioned(x, kth, axis)
        assert_partitioned(x.T.copy().T[:, ::-1], kth, axis)


@pytest.mark.usefixtures("host", "native")
@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint64", "float32", "complex64"])
def test_a_long_row_of_any_type_is_partitioned(rng, dtype):
    for kth in (0, [LONG // 3, LONG // 2], -1):
        assert_partitioned(sample(rng, LONG, dtype), kth)


@pytest.mark.usefixtures("host", "native")
def test_order_repeats_and_nan_do_not_mislead_the_sample(rng):
    x = rng.standard_normal(LONG)
    holed = np.where(x > 0, np.nan, x)
    for each in (np.sort(x), x.round(), x * 0, holed, np.where(x > 0, np.inf, holed)):
        for kth in (9, LONG // 2 - 500, LONG - 9):
            assert_partitioned(each, kth)
    assert_partitioned(rng.standard_normal((2, 2 * LONG)), 5000)


@pytest.mark.usefixtures("host")
def test_the_order_does_not_depend_on_the_threads(rng):
    x, results = rng.standard_normal(LONG), []
    for threads in (1, 3):
        with vcl.use(threads=threads):
            results.append(np.array(vcl.partition(x, 50_000)))
    assert_same(*results)


def matrix():
    x = np.random.default_rng(1).integers(-99, 99, (300, 500)) / 2
    x[::7, ::9], x[::2, 1] = np.nan, -0.0
    return x


def test_accelerated_code_gets_numpys_order(device):
    def program(x):
        rows = np.partition(x, 9), np.partition(x, [9, 9]), np.partition(x.T, (-2, 5), axis=0)
        return rows, np.partition(x, 7, 0), np.partition(x, 7, None), np.partition(x.ravel(), 7)

    with vcl.use(threads=3):
        tasks = check(program, matrix, native=False).tasks
    assert sum(task.kind == "partition" for task in tasks) >= 4


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("arguments", [(500,), (1.0,), ([[1]],), (1, 2), (1, 0, "quick")])
def test_mistakes_are_numpys(arguments):
    check(lambda x: np.partition(x, *arguments), matrix, native=False, raises=True)
    with pytest.raises((ValueError, TypeError)):
        np.partition(vcl.asarray(matrix()), *arguments)


@pytest.mark.usefixtures("device")
def test_an_empty_array_stays_empty():
    assert np.partition(vcl.zeros((0, 3)), 1).shape == (0, 3)
