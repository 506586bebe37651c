"""The planner's choices: what it fuses, stores, recomputes and splits."""

import itertools

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_like_numpy, assert_same

SIDE = 400  # Large enough for a write to an array's interior to be recorded.


@pytest.fixture
def grid(rng):
    return rng.integers(-50, 50, (SIDE, SIDE)).astype("float64")


def tasks_of(action):
    with vcl.profile() as profile:
        action()
    return [task for task in profile.tasks if task.kind != "transfer"]


def test_a_stencil_updates_its_own_interior_in_one_pass(grid, device):
    def relax(u):
        u[1:-1, 1:-1] = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        vcl.compute(u)

    u = vcl.asarray(grid)
    assert len(tasks_of(lambda: relax(u))) == 1
    relax(grid)
    assert_same(u, grid)


def test_successive_updates_fuse(grid, host):
    def laplacian(u):
        result = 4 * u
        result[1:, :] -= u[:-1, :]
        result[:-1, :] -= u[1:, :]
        result[:, 1:] -= u[:, :-1]
        result[:, :-1] -= u[:, 1:]
        vcl.compute(result)
        return result

    u = vcl.asarray(grid)
    assert len(tasks_of(lambda: laplacian(u))) == 1
    assert_same(laplacian(u), laplacian(grid))


@pytest.mark.parametrize("order", "CF")
def test_writes_to_every_kind_of_box(order, grid, host):
    spans = [slice(None), slice(1, None), slice(None, -2), slice(3, -3), slice(None, None, -1)]

    def program(xp, u):
        kept = []
        for rows, columns in itertools.product(spans, repeat=2):
            kept.append(u[::7] + 1)
            u[rows, columns] = u.T[rows, columns] % 11 + u[rows, columns]
        return u, *kept

    assert_like_numpy(program, np.asarray(grid, order=order))


def test_a_long_run_of_updates_that_nobody_reads_stays_bounded(grid, host):
    u, before = vcl.asarray(grid) + 1, _core.counters()["nodes"]
    for step in range(300):
        u[step % 5 :, : -1 - step % 3] = step
        assert _core.counters()["nodes"] - before < 100
    assert float(u[-1, 0]) == 299


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_reduction_over_rolled_data_needs_no_temporary(axis, grid, host):
    def roughness(xp, u):
        return xp.sum((xp.roll(u, 1, 0) - u) ** 2 + (xp.roll(u, -2, 1) - u) ** 2, axis=axis)

    u = vcl.asarray(grid)
    before = _core.counters()["live_bytes"]
    assert_same(roughness(vcl, u), roughness(np, grid))
    assert _core.counters()["peak_bytes"] - before < grid.nbytes / 2


def test_rolls_along_many_axes(rng, host):
    def program(xp, u):
        for axis in range(5):
            u = xp.roll(u, 1, axis) + xp.roll(u, -2, axis)
        return u

    assert_like_numpy(program, rng.integers(0, 9, (6, 7, 6, 7, 6)))


def test_reading_one_statistic_computes_its_siblings(grid, host):
    u = vcl.asarray(grid)
    low, high, mean = u.min(), u.max(), u.mean()
    assert len(tasks_of(lambda: (float(low), float(high), float(mean)))) == 1
    assert_same((low, high, mean), (grid.min(), grid.max(), grid.mean()))


def test_a_named_array_is_recomputed_once_and_then_stored(grid, host):
    u = vcl.asarray(grid)
    costly = vcl.exp(u / 50)
    float(costly.sum())
    assert _core.is_pending(costly)
    assert len(tasks_of(lambda: float(costly.max()))) == 1
    assert not _core.is_pending(costly)


def test_the_state_of_a_loop_is_stored_in_place_beside_its_reduction(grid, host):
    x, v = vcl.asarray(grid), vcl.asarray(grid)
    for _ in range(5):
        x = x + 2 * v
        before = _core.counters()["live_bytes"]
        assert len(tasks_of(lambda x=x: float(x.sum()))) == 1
        assert not _core.is_pending(x)
        assert _core.counters()["peak_bytes"] - before < grid.nbytes / 2
    assert_same(x, 11 * grid)


def test_a_cheap_term_is_recomputed_at_each_shift_and_a_costly_one_stored(grid, host):
    def differences(term):
        vcl.compute(term[2:] - 2 * term[1:-1] + term[:-2])

    u = vcl.asarray(grid)
    assert len(tasks_of(lambda: differences(u + 1))) == 1
    assert len(tasks_of(lambda: differences(vcl.sin(u)))) == 2


def test_a_costly_term_is_not_recomputed_along_a_broadcast(rng, host):
    row, table = vcl.asarray(rng.random(5000)), vcl.asarray(rng.random((50, 5000)))
    first, second = tasks_of(lambda: vcl.compute(vcl.exp(row) * table))
    assert (first.bytes, second.bytes) == (2 * row.nbytes, row.nbytes + 2 * table.nbytes)


def test_a_column_is_known_not_to_overlap_the_block_beside_it(grid, host):
    def eliminate(a, k):
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]

    a = vcl.asarray(grid)
    before = _core.counters()["live_bytes"]
    assert len(tasks_of(lambda: eliminate(a, 150))) == 1
    assert _core.counters()["peak_bytes"] - before < grid.nbytes / 8
    eliminate(grid, 150)
    assert_same(a, grid)


@pytest.mark.parametrize("consume", ["sum", "cumsum", "scatter", "copy"])
def test_an_expression_too_wide_for_one_task_is_cut(consume, rng, host):
    def program(xp, a):
        total = sum(a[shift : shift + 3000] * shift for shift in range(45))
        wide = total + sum(a[shift + 50 : shift + 3050] for shift in range(20))
        if consume != "scatter":
            return getattr(wide, consume)()
        out = xp.zeros(3000, dtype=a.dtype)
        out[xp.arange(3000)[::-1]] = wide
        return out

    assert_like_numpy(program, rng.integers(0, 9, 3100))


@pytest.mark.parametrize(
    "step",
    [
        lambda xp, a, u, k: a.max(axis=0) + u,
        lambda xp, a, u, k: xp.cumsum(a, axis=1) - u,
        lambda xp, a, u, k: xp.where(a[k] > 0, u, a * 2),
        lambda xp, a, u, k: a[k] * 2 - (a[:, k, None] + u),
    ],
    ids=lambda step: step.__code__.co_firstlineno,
)
def test_a_chain_that_nests_to_the_right_is_cut_in_few_places(step, grid, host):
    def program(xp, a):
        u = xp.zeros_like(a)
        for k in range(100):
            u = step(xp, a, u, k)
        return u

    assert_like_numpy(program, grid)
    a = vcl.asarray(grid)
    tasks = tasks_of(lambda: vcl.compute(program(vcl, a)))
    assert sum(task.kind == "map" and task.bytes > grid.nbytes for task in tasks) < 50
