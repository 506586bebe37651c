"""Laziness is invisible: who shares memory with whom, and when work has to run."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import LARGE, assert_like_numpy, assert_same

pytestmark = pytest.mark.usefixtures("host")


@pytest.fixture
def values(size):
    return np.arange(float(size))


def test_large_results_wait_and_small_ones_do_not():
    assert not _core.is_pending(vcl.asarray(np.ones(2048)) + 1)
    y = vcl.asarray(np.ones(2049)) + 1
    assert (y.shape, y.dtype, y[1:].T.size, len(y)) == ((2049,), np.float64, 2048, 2049)
    assert _core.is_pending(y)
    vcl.compute(y)
    assert not _core.is_pending(y)


def test_work_that_nobody_reads_never_runs():
    x = vcl.asarray(np.ones(LARGE))
    with vcl.profile() as profile:
        vcl.exp(x).sum(axis=())
        assert_same(x, np.ones(LARGE))
    assert not [task for task in profile.tasks if task.kind == "reduce"]


def test_a_result_is_computed_once():
    y = vcl.exp(vcl.asarray(np.ones(LARGE))).sum()
    with vcl.profile() as profile:
        assert float(y) == float(y)
        vcl.compute(y, y)
    assert len(profile.tasks) <= 1


WRITES = [
    "x[...] = 0",
    "x[3] = -1",
    "x += 1",
    "x[::-1][2:9] *= 2",
    "x[x > 5] = 0",
    "x[[1, 2]] = 9",
    "xp.negative(x, out=x)",
    "x.fill(4)",
    "np.copyto(x, 3)",
    "np.add.at(x, [1, 1], 5)",
    "x[::-1].sort()",
]


@pytest.mark.parametrize("write", WRITES)
def test_a_write_does_not_reach_earlier_results(write, values):
    def program(xp, x):
        doubled = x * 2
        earlier = [doubled, doubled[1:] + 1, x.max(), x.copy(), xp.cumsum(x), x[[3, 1]], x[3]]
        earlier += [xp.roll(x, 1), xp.concatenate([x, x]), x.astype("int32"), x @ x, +x]
        exec(write, {"xp": xp, "np": np, "x": x})
        return earlier

    assert_like_numpy(program, values)


@pytest.mark.parametrize("write", WRITES)
def test_a_write_to_a_pending_array_reaches_only_that_array(write, values):
    def program(xp, source):
        x = source + 1
        view, later = x[1:], x * 2
        exec(write, {"xp": xp, "np": np, "x": x})
        return x, view, later

    assert_like_numpy(program, values)


def test_an_assigned_value_stays_separate_from_its_target(values):
    def program(xp, x, y):
        value = x * 2
        y[...] = value
        value[0] = -1
        y[1] = -2
        x[...] = y
        y += 1
        return value

    assert_like_numpy(program, values, values)


def test_asarray_copies_in(values):
    x = vcl.asarray(values)
    x[0] = 7
    values[1] = 8
    assert (values[0], float(x[1])) == (0, 1)


def test_asarray_copies_a_temporary_view_of_a_live_array(values):
    x = vcl.asarray(values[:])
    values[1] = 8
    assert float(x[1]) == 1


def test_numpy_gets_an_independent_writable_copy(values):
    x = vcl.asarray(values) + 1
    first, second, view = np.asarray(x), np.asarray(x), np.asarray(x[1:])
    first[:] = -1
    view[:] = -2
    assert_same((x, second), (values + 1,) * 2)
    x[...] = 5
    assert_same(second, values + 1)


def test_a_copy_of_a_temporary_does_not_disturb_its_readers(values):
    holder = [vcl.asarray(values) + 1]
    vcl.compute(holder[0])
    reader = holder[0] * 2
    np.asarray(holder.pop())[:] = 0
    assert_same(reader, (values + 1) * 2)


@pytest.mark.parametrize("share", [lambda a: vcl.asarray(a, copy=False), vcl.from_dlpack])
def test_shared_input_is_read_at_once_and_written_through(share, values):
    original = values.copy()
    x = share(values)
    y = x * 2
    values[:] = 1
    assert_same((y, x), (original * 2, values))
    if _core.NUMPY_RELEASE < 3 and share is vcl.from_dlpack:
        pytest.skip("this NumPy's DLPack may not say that the memory is writable")
    x[1:] += y[1:]
    assert_same(values[1:], 1 + original[1:] * 2)


@pytest.mark.parametrize("share", [lambda x: np.asarray(x, copy=False), np.from_dlpack])
def test_shared_output(share, values):
    x = vcl.asarray(values) + 1
    before = x * 2
    shared = share(x)
    during = x * 3
    if shared.flags.writeable:  # Before NumPy 2.1, DLPack gives a read-only array.
        shared[:] = 0
        assert_same(x, np.zeros_like(values))
    x[...] = 4
    assert_same((before, during, shared), ((values + 1) * 2, (values + 1) * 3, values * 0 + 4))


def test_laziness_returns_when_the_sharing_ends():
    x = vcl.asarray(np.ones(LARGE))
    shared = np.asarray(x, copy=False)[1:]
    assert not _core.is_pending(x + 1)
    del shared
    assert _core.is_pending(x + 1)


def test_accelerate_finishes_its_work_before_it_returns(values):
    kept = []

    @vcl.accelerate
    def step(a):
        kept.append(a * 2)
        a += 1
        kept.append(a * 3)

    original = values.copy()
    step(values)
    assert_same(values, original + 1)
    values[:] = 0
    assert_same(kept, [original * 2, (original + 1) * 3])


def test_accelerate_finishes_its_writes_when_the_body_raises(values):
    @vcl.accelerate
    def step(a):
        a *= 0
        raise KeyError("stop")

    with pytest.raises(KeyError):
        step(values)
    assert not values.any()


def test_accelerate_with_arguments_that_overlap(values):
    def step(a, b, whole):
        before = b * 2
        a += b
        whole[::2] -= 1
        return before, b + a

    expected = values.copy()
    result = vcl.accelerate(step)(values[1:], values[:-1], values)
    assert_same((result, values), (step(expected[1:], expected[:-1], expected), expected))


def test_accelerate_orders_reads_and_writes_through_asarray(values):
    def step(a):
        before = a + 1
        raw = np.asarray(a)
        during = a + 2
        raw[:] = 0
        return before, during, a + 3

    assert_same(vcl.accelerate(step)(values.copy()), step(values))
