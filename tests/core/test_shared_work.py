"""Work that several results need is done once, and work for one result is not stored."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_like_numpy, assert_same

SIDE = 400


def whole_numbers(rng, *shape):
    return rng.integers(1, 9, shape).astype("float64")


def run(program, *data):
    """Checks the results, and gives the tasks."""
    arrays = [vcl.asarray(each) for each in data]
    with vcl.profile() as profile:
        results = program(vcl, *arrays)
        vcl.compute(*results)
    for ours, expected in zip(results, program(np, *data), strict=True):
        assert_same(ours, expected)
    return [task for task in profile.tasks if task.kind != "transfer"]


def kinds_of(tasks):
    return [task.kind for task in tasks]


def test_reductions_that_are_joined_share_a_pass(rng, host):
    def forces(xp, x, y):
        dx, dy = x[:, None] - x, y[:, None] - y
        weight = dx * dx + dy * dy
        return [xp.stack([-(weight * dx).sum(1), -(weight * dy).sum(1)], axis=1)]

    tasks = run(forces, whole_numbers(rng, 2000), whole_numbers(rng, 2000))
    assert kinds_of(tasks) == ["reduce", "map"]


def test_a_reduction_that_no_array_stands_for_is_not_repeated(rng, host):
    def program(xp, a):
        total = a.sum(1)
        first, second = total + 1, total * 2
        del total
        if xp is vcl:
            vcl.compute(first)
        return first, second

    assert kinds_of(run(program, whole_numbers(rng, 3000, 50))) == ["reduce", "map"]


def costly(a, b):
    return a / b + b / a + (a + 1) / (b + 2) + (a + 3) / (b + 4) + (a + 5) / (b + 6) + a / 7 + b / 9


def test_results_that_share_most_of_their_work_share_a_pass(rng, host):
    def program(xp, a, b):
        common = costly(a, b)
        fluxes = [common * a, common * b, common + a]
        del common
        return [flux - xp.roll(flux, 1) for flux in fluxes]

    data = whole_numbers(rng, SIDE * SIDE), whole_numbers(rng, SIDE * SIDE)
    first, *others = run(program, *data)
    assert first.bytes == 5 * data[0].nbytes and len(others) <= 3


def test_a_result_that_shares_little_stays_pending(rng, host):
    def program(xp, a, b):
        common = a + b
        flux, other = costly(common, b), common * 2
        del common
        return flux - xp.roll(flux, 1), other

    data = whole_numbers(rng, SIDE * SIDE), whole_numbers(rng, SIDE * SIDE)
    assert run(program, *data)[0].bytes == 3 * data[0].nbytes


def test_a_costly_array_is_stored_for_a_reader_that_waits(rng, host):
    a, b = (vcl.asarray(whole_numbers(rng, SIDE, SIDE)) for _ in range(2))
    common = costly(a, b)
    first, second = common + 1, common + 2
    vcl.compute(first)
    with vcl.profile() as profile:
        vcl.compute(second)
    assert [task.bytes for task in profile.tasks] == [2 * a.nbytes]


def test_more_results_than_a_task_has_room_for_are_halved(rng, host):
    def program(xp, *arrays):
        return [a + 1 for a in arrays]

    assert len(run(program, *whole_numbers(rng, 24, 5000))) == 2


@pytest.mark.parametrize("shape", [(SIDE,), (SIDE, 1)])
def test_a_pending_matrix_times_a_vector_is_one_pass(shape, rng, host):
    def program(xp, x, v):
        return [(x[:, None] - x) @ v]

    def from_the_left(xp, x, v):
        return [v.T @ (x[:, None] * x)]

    for each in (program, from_the_left):
        tasks = run(each, whole_numbers(rng, SIDE), whole_numbers(rng, *shape))
        assert kinds_of(tasks) == ["reduce"]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "complex128"])
def test_pending_matrices_times_vectors_are_numpys(dtype, rng, host):
    def program(xp, a, v):
        stack = a.reshape(4, -1, SIDE)
        return (
            (a + 1) @ v,
            (a + 1).T[::-1] @ v[:, None],
            v @ (a * 2).T,
            (stack - 1) @ v,
            (stack - 1).transpose(1, 0, 2) @ v[:, None],
            (a + 1) @ xp.stack([v, v])[:, :, None],
            (a > 4) @ v,
        )

    a = whole_numbers(rng, SIDE, SIDE).astype(dtype)
    assert_like_numpy(program, a, whole_numbers(rng, SIDE).astype("float32"))


def test_a_column_that_meets_many_rows_is_packed_once(rng, host):
    def program(xp, points):
        x = points[:, 1:2]
        differences = x.T - x
        points[...] = 0
        return [differences.sum(1)]

    tasks = run(program, whole_numbers(rng, 3000, 3))
    assert tasks[0].bytes == 2 * 3000 * 8


def test_packing_leaves_the_memory_order_alone(rng, host):
    def program(xp, a, points):
        x = points[::-1, 1]
        return a + x, a.T + x, a.T + x[:, None], x[:, None] * x, xp.where(x > 4, a, x)

    assert_like_numpy(program, whole_numbers(rng, SIDE, SIDE), whole_numbers(rng, SIDE, 3))


def test_a_pending_matrix_that_many_vectors_meet_is_stored(rng, host):
    def program(xp, a, vectors):
        return [vectors @ (a + 1)]

    tasks = run(program, whole_numbers(rng, SIDE, SIDE), whole_numbers(rng, 30, 1, SIDE))
    assert kinds_of(tasks) == ["map", "matmul"]


def test_each_step_of_an_iteration_does_not_repeat_those_before(rng, host):
    """No array stands for the earlier iterates by the time that anything is computed."""
    x = vcl.asarray(whole_numbers(rng, SIDE, SIDE))
    for _ in range(20):
        x = vcl.sqrt(x / x.sum(0))
    roots = [step for task in vcl.explain(x).tasks for step in task.steps if "sqrt" in step]
    assert 20 <= len(roots) <= 60


def test_a_pending_matrix_that_an_iteration_applies_goes_to_the_blas(rng, host):
    def iterate(xp, a, x):
        matrix = a - 4
        for _ in range(12):
            x = matrix @ x % 8
        return [x]

    tasks = run(iterate, whole_numbers(rng, SIDE, SIDE), whole_numbers(rng, SIDE))
    assert kinds_of(tasks).count("matmul") == 8
