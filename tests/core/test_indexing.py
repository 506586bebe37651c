"""Integer-array and boolean indexing, for reading and writing."""

import numpy as np
import pytest

import pyvcl as vcl
from support import DTYPES, LARGE, assert_like_numpy, assert_same, sample

# x is (n, 4, 5). `rows` and `cols` are integer vectors of one length, with repeats and negatives.
KEYS = [
    "rows",
    "[2, 0, -1]",
    "[[0, 1], [2, 0]]",
    "[]",
    "rows[:0]",
    "rows.astype('int8') % 3",
    "abs(rows).astype('uint64') // 2",
    "rows[::-2]",
    "np.array([1, -2])",
    "xp.asarray(2)",
    "rows, cols",
    "rows, cols, cols",
    "rows[:, None], cols[:3]",
    "rows, 1",
    "rows, :, cols",
    "1, :, cols",
    "rows, ..., 2",
    "rows, None, cols",
    ":, [3, 0]",
    "::-2, [3, 0], [[1], [4]]",
    "..., [0, 0, 4]",
    "None, 1:, [1], ::2",
    "x > 0",
    "x > 99",
    "x[:, 0, 0] > 0",
    "x[:, :, 0] > 0",
    "x[:, :, 0] > 0, 1:3",
    "x[:, :, 0] > 0, 2",
    ":, x[0] > 0",
    "..., [True, False, True, True, False]",
    ":, np.array([True, False, False, True]), [0, 4]",
    "np.asarray(x) < 0",
    "True",
    "False",
    "xp.asarray(True), 1:",
]


@pytest.fixture
def operands(size, rng):
    n = size // 20 + 3
    return sample(rng, (n, 4, 5)), rng.integers(-n, n, n), rng.integers(-4, 4, n)


def key_of(text, xp, x, rows, cols):
    return eval(f"np.s_[{text}]", {"np": np, "xp": xp, "x": x, "rows": rows, "cols": cols})


@pytest.mark.parametrize("key", KEYS)
def test_reading_gives_a_copy(key, operands, host):
    def program(xp, x, rows, cols):
        k = key_of(key, xp, x, rows, cols)
        results = x[k], (x * 2)[k] + 1, x[::-1, ::-1][k]
        x[...] = rows[...] = cols[...] = 0
        return results

    assert_like_numpy(program, *operands)


@pytest.mark.parametrize("key", KEYS)
def test_writing(key, operands, host):
    def program(xp, x, rows, cols):
        k = key_of(key, xp, x, rows, cols)
        before, filled, numbered = x + 1, x.copy(), x.copy()
        filled[::-1][k] = 7
        numbered[k] = xp.arange(x[k].size).reshape(x[k].shape)
        x[k] += 1.5
        return before, filled, numbered

    assert_like_numpy(program, *operands)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype, size, rng, host):
    def program(xp, x, at, mask):
        picked = x[at], x[mask]
        x[at] = x[::-1].copy()
        x[mask] = x[~mask][:1]
        return picked

    assert_like_numpy(
        program, sample(rng, size, dtype), rng.integers(0, size, size), sample(rng, size, bool)
    )


def test_on_every_device(device, rng):
    def program(xp, x, at):
        picked = x[at] * 2, x[x > 0]
        x[at] = picked[0] + xp.arange(LARGE, dtype="float32")
        x[x < 0] = 0
        return picked

    assert_like_numpy(program, sample(rng, LARGE, "float32"), rng.integers(-500, 500, LARGE))


def test_an_array_indexes_and_overwrites_itself(size, rng, host):
    order = rng.permutation(size)
    x = vcl.asarray(order)
    x[x] = x[::-1]
    expected = order.copy()
    expected[order] = order[::-1]
    assert_same(x, expected)


def test_a_mask_that_is_its_own_target(size, rng, host):
    mask = sample(rng, size, bool)
    x = vcl.asarray(mask)
    x[x[::-1]] = False
    assert_same(x, mask & ~mask[::-1])


def test_our_arrays_index_numpy_arrays(size, rng, host):
    values, at = sample(rng, size), rng.integers(0, size, size)
    assert_same(values[vcl.asarray(at) // 2], values[at // 2])
    assert_same(values[vcl.asarray(values) > 0], values[values > 0])
    assert values[vcl.asarray(values).argmax()] == values.max()


@pytest.mark.parametrize("bad", [LARGE, -LARGE - 1, 2**62])
def test_an_index_out_of_range_raises_and_writes_nothing(bad, device):
    x = vcl.asarray(np.arange(LARGE))
    at = np.arange(LARGE)
    at[-2] = bad
    with pytest.raises(IndexError, match="out of bounds"):
        np.asarray(x[vcl.asarray(at)])
    with pytest.raises(IndexError, match="out of bounds"):
        x[vcl.asarray(at)] = -1
    assert_same(x, np.arange(LARGE))


def test_each_axis_is_checked_by_itself(size, host):
    x = vcl.asarray(np.zeros((size, 4)))
    with pytest.raises(IndexError, match="axis 1"):
        np.asarray(x[vcl.asarray(np.zeros(size, int)), vcl.asarray(np.full(size, 4))])
