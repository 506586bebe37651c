"""Fusion, counted in tasks and bytes."""

import contextlib
import types

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same

N = 1024
BYTES = N * N * 8
SCRATCH = BYTES // 4


@contextlib.contextmanager
def counting():
    """Counts the tasks that compute, the bytes they move, and the peak of extra host memory."""
    counts = types.SimpleNamespace()
    before = _core.counters()["live_bytes"]
    with vcl.profile() as profile:
        yield counts
    counts.peak = _core.counters()["peak_bytes"] - before
    counts.tasks = [task for task in profile.tasks if task.kind != "transfer"]
    counts.bytes = sum(task.bytes for task in counts.tasks)


@pytest.fixture(scope="module")
def data():
    return np.random.default_rng(0).random((2, N, N)) + 0.5


def run_counted(program, data):
    arrays = [vcl.asarray(x) for x in data]
    with counting() as counts:
        results = program(vcl, *arrays)
        results = results if isinstance(results, tuple) else (results,)
        vcl.compute(*results)
    expected = program(np, *data.copy())
    assert_same(
        results, expected if isinstance(expected, tuple) else (expected,), rtol=1e-9, atol=1e-9
    )
    counts.temporary = counts.peak - sum(result.nbytes for result in results)
    return counts


def softmax(xp, a, b):
    e = xp.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def layer_norm(xp, a, b):
    centred = a - a.mean(axis=1, keepdims=True)
    return centred / xp.sqrt((centred**2).mean(axis=1, keepdims=True) + 1e-5) * b[0] + b[1]


def shared_term(xp, a, b):
    t = xp.sin(a) + b
    return t * t - t


ONE_TASK = {
    "tree": lambda xp, a, b: xp.where(a > b, a * 2 + b, xp.sqrt(a) - 1),
    "tree_into_sum": lambda xp, a, b: ((a - b) ** 2).sum(),
    "softmax": softmax,
    "sibling_reductions": lambda xp, a, b: (a.min(), a.max(), (a * b).sum()),
    "casts": lambda xp, a, b: (a * 100).astype("uint8") + (b > 1),
    "shared_term": shared_term,
    "sibling_maps": lambda xp, a, b: (a + b, a - b),
    "stencil": lambda xp, a, b: a[2:, 1:-1] + a[:-2, 1:-1] - 2 * a[1:-1, 1:-1],
    "transpose": lambda xp, a, b: (a * 2).T + b,
    "slice_of_a_result": lambda xp, a, b: (a + b)[::2, ::-1] * 3,
    "reshape_of_a_result": lambda xp, a, b: (a + b).reshape(-1) * 3,
    "flip": lambda xp, a, b: xp.flip(a + 1, 0) * b,
    "arange": lambda xp, a, b: xp.arange(N * N).reshape(N, N) * a,
    "constant": lambda xp, a, b: xp.ones((N, N)) * 2 + a,
    "outer_into_sum": lambda xp, a, b: abs(a[0][:, None] - b[0]).sum(axis=1),
    "columns": lambda xp, a, b: (a * b).sum(axis=0),
    "middle_axis": lambda xp, a, b: (a * b).reshape(16, 64, N).max(axis=1),
    "count": lambda xp, a, b: (a > b).sum(),
    "argmin": lambda xp, a, b: abs(a - b).argmin(axis=1),
    "row_epilogue": lambda xp, a, b: xp.sqrt((a * a).sum(axis=1)) + 1,
    "layer_norm": layer_norm,
    "scan": lambda xp, a, b: xp.cumsum(a * b, 1),
}


@pytest.mark.parametrize("name", ONE_TASK)
def test_one_task_and_no_temporaries(name, data, host):
    counts = run_counted(ONE_TASK[name], data)
    assert len([task for task in counts.tasks if task.bytes > SCRATCH]) <= 1
    assert counts.temporary < SCRATCH
    assert {task.worker for task in counts.tasks} == {"simd"}


@pytest.mark.parametrize("name", list(ONE_TASK)[:4])
def test_one_kernel(name, data, opencl):
    with vcl.use(device=opencl):
        counts = run_counted(ONE_TASK[name], data)
    assert [(task.device, task.worker) for task in counts.tasks] == [(opencl, "generated")]


def test_softmax_reads_its_input_once(data, host):
    assert run_counted(softmax, data).bytes == 2 * BYTES


def test_roll_needs_no_temporary(data, host):
    counts = run_counted(lambda xp, a, b: xp.roll(a, 1, 0) + xp.roll(a, -1, 1) - b, data)
    assert counts.temporary < SCRATCH


def test_column_statistics_need_no_temporary(data, host):
    def standardize(xp, a, b):
        centred = a - a.mean(axis=0)
        return centred / xp.sqrt((centred * centred).mean(axis=0))

    assert run_counted(standardize, data).temporary < SCRATCH


@pytest.mark.parametrize(
    "update",
    [
        "a += 2 * b",
        "a[...] = a * a - b",
        "a[1:-1] = b[2:] - b[:-2]",
        "a[b > 1] = 0",
        "a[:9] = a[9:18]",
    ],
)
def test_updates_write_in_place(update, data, host):
    a, b = map(vcl.asarray, data)
    with counting() as counts:
        exec(update, {"a": a, "b": b})
        vcl.compute(a)
    assert len(counts.tasks) == 1
    # A whole new value may replace the old buffer instead of overwriting it.
    assert counts.peak < BYTES + SCRATCH
    expected = data[0].copy()
    exec(update, {"a": expected, "b": data[1]})
    assert_same(a, expected)


def test_a_numpy_operand_is_fused_and_not_copied(data, host):
    a = vcl.asarray(data[0])
    with counting() as counts:
        result = (a * 2 + 1) * data[1]
    assert not _core.is_pending(result)
    assert len(counts.tasks) == 1
    assert counts.peak < BYTES + SCRATCH


def test_an_ndarray_is_updated_in_place(data, host):
    a, total = vcl.asarray(data[0], copy=True), data[1].copy()
    with counting() as counts:
        total += a * 2
    assert (len(counts.tasks), counts.peak < SCRATCH) == (1, True)
    np.testing.assert_array_equal(total, data[1] + data[0] * 2)


def test_accelerate_copies_neither_arguments_nor_results(data, host):
    with counting() as counts:
        result = vcl.accelerate(lambda a, b: 2 * a + 3 * b)(*data)
    assert len(counts.tasks) == 1
    assert counts.peak < BYTES + SCRATCH
    assert_same(result, 2 * data[0] + 3 * data[1])


def test_a_freed_buffer_is_used_again(data, host):
    a = vcl.asarray(data[0])
    vcl.compute(a + 1)
    before = _core.counters()["fresh_takes"]
    for number in range(5):
        vcl.compute(a + number)
    assert _core.counters()["fresh_takes"] == before


def test_an_evaluated_result_lets_go_of_its_inputs(data, host):
    before = _core.counters()["live_bytes"]
    total = (vcl.asarray(data[0]) + vcl.asarray(data[1])).sum(axis=0)
    vcl.compute(total)
    assert _core.counters()["live_bytes"] - before < SCRATCH


def test_a_local_variable_is_not_taken_for_a_temporary(host):
    """From Python 3.14 on, both can have a reference count of one."""
    a, total = vcl.asarray(np.ones((200, 200))), vcl.asarray(np.zeros((200, 200)))
    with vcl.profile() as profile:
        added, assigned = a @ a, a[1:] @ a
        for _ in range(4):
            total += added
            total[1:] = assigned
            vcl.compute(total)
    assert [task.kind for task in profile.tasks].count("matmul") == 2
    converted = vcl.exp(a)
    np.asarray(converted)
    assert not _core.is_pending(converted)
