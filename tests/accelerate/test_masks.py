"""Writes through a mask: one pass where much is selected, and no sign of the elements left out."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_like_numpy, assert_same, isolated

from .compare import N, check, native_tasks, numbers, observe


def divide(y):
    m = y > 0
    y[m] = np.sqrt(y[m]) / y[m]


def divide_a_pending_array(y):
    m, x = y > 0, y * 2
    y[m] = 1 / (y * 3)[m] + 1 / x[m]


def divide_by_a_comparison(y):
    m = y > 0
    t = y[m]
    np.greater(t, 0, out=t)
    y[m] = 1 / t


def divide_integers(y):
    k, m = y.astype(int), y > 0
    k[m] = 100 // k[m]
    return k


def raise_integers(y):
    k, m = y.astype(int), y >= 0
    k[m] = 2 ** k[m]
    return k


def choose(y):
    m = y > 0
    y[m] = 1 / np.where(y[m] > 3, y[m], y[m] * 2)


def narrow(y):
    m = y > 0
    huge, z, k = np.where(m, y, 1e300), np.zeros(N, "float32"), np.zeros(N, int)
    z[m] = huge[m]
    k[m] = huge[m]
    return z, k


def shift(y):
    m = y[1:] > 0
    y[1:][m] = y[:-1][m] / y[1:][m]


def reverse(y):
    m = y > 0
    y[::-1][m] = y[m] * 2
    y[m] = y[m][::-1] + 1


def transpose(y):
    a = y[: 200 * 200].reshape(200, 200)
    m = a > 0
    a.T[m] = 1 / a[m]


def change_the_source_and_the_mask(y):
    m, x = y > 0, y + 1
    t = x[m] * 2
    x += 1
    y[m] = t
    m[:] = False
    t[0] = 9
    return x, m, t


def move_the_mask(y):
    m = y > 0
    t = y[m] * 2
    m[:] = np.roll(m, 1)
    y[m] = t


def mask_itself(y):
    m = y > 0
    m[m] = ~m[m]
    return m


def mask_of_other_bytes(y):
    m = ((y > 0) * np.uint8(254)).view(bool)
    y[m] = 1 / y[m]


def make_the_mask_twice(y):
    y[y > 0] = 1 / y[y > 0]


def make_two_masks_of_one_count(y):
    y[np.roll(y, 1) > 0] = 1 / y[y > 0]


def make_equal_masks_of_other_shapes(y):
    a, b = y[: 200 * 300].reshape(200, 300), (y[: 200 * 300] + 0).reshape(300, 200)
    a[a > 0] = 1 / b[b > 0]
    b.T[(b > 0).reshape(200, 300)] = 1 / a[a > 0]
    return b


def change_the_second_mask(y):
    t, m = 1 / y[y > 0], y > 0
    y[m] = t
    m[:] = y < 0
    return y[m], t


QUIET = [divide, divide_a_pending_array, divide_by_a_comparison, divide_integers, raise_integers]
QUIET += [choose, narrow, shift, reverse, transpose, change_the_source_and_the_mask]
QUIET += [move_the_mask, mask_itself, mask_of_other_bytes, make_the_mask_twice]
QUIET += [make_two_masks_of_one_count, make_equal_masks_of_other_shapes, change_the_second_mask]


@pytest.mark.parametrize("program", QUIET)
def test_elements_left_out_have_no_effect(program, host):
    assert not observe(program, numbers()).warnings
    check(program, numbers)
    assert_like_numpy(lambda _, y: program(y), numbers())


@isolated
def test_the_same_with_a_mask_that_only_a_device_has(separate_memory):
    with vcl.use(device="opencl:0"):
        kinds = [task.kind for task in native_tasks(check(divide, numbers))]
    assert kinds == ["reduce", "map"]


@isolated  # Beside another thread, NumPy would make the first writes.
def test_an_update_is_a_count_and_one_pass(host):
    for program in (divide, choose):
        assert [task.kind for task in native_tasks(check(program, numbers))] == ["reduce", "map"]
    kinds = [task.kind for task in native_tasks(check(make_the_mask_twice, numbers))]
    assert kinds == ["reduce", "reduce", "map"]


@pytest.mark.parametrize("place", [1, N - 5])
@pytest.mark.parametrize(
    "function",
    [
        lambda t: np.log(t - 0.5) > 1,
        lambda t: np.sqrt(np.maximum(t, 0.1) - 0.5),
        lambda t: 1 / (t - 0.25),
    ],
)
def test_one_selected_element_warns_once(function, place, host):
    def program(y):
        y[place] = 0.25
        m = y > 0
        t = function(y[m])
        y[m] = t
        return t

    assert len(observe(program, numbers()).warnings) == 1
    check(program, numbers)


def test_threads_update_disjoint_masks(host):
    @vcl.accelerate
    def count(out, m):
        for _ in range(5):
            out[m] = out[m] + 1

    def work(j):
        with vcl.use(device=host):
            count(out, labels == j)

    labels, out = np.arange(4 * N) % 3, np.zeros(4 * N)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert_same(out, np.full(4 * N, 5.0))


@pytest.mark.parametrize("rows", [[], [0], [3, 1999], range(0, 2000, 100)])
def test_the_cost_of_masked_rows_follows_what_is_selected(rows, host):
    def clear(v, m):
        v[m, 50:] = 0

    mask = np.isin(np.arange(2000), rows)
    profile = check(clear, lambda: numbers(400_000).reshape(2000, 200), mask.copy, native=False)
    assert sum(task.bytes for task in native_tasks(profile)) < 400_000 * 8 / 20


@pytest.mark.parametrize(
    "places",
    [[], [0, N - 1], range(0, N, 70), range(200, 4000)],
    ids=["none", "ends", "few", "run"],
)
def test_sparse_masks(places, host):
    def program(xp, y, m):
        y[m] = -0.0
        y[1:][m[:-1]] += 1
        y[m] = y[5, ...]
        return y[m], xp.flatnonzero(m), xp.flatnonzero(m[1:])

    assert_like_numpy(program, numbers(), np.isin(np.arange(N), places))
