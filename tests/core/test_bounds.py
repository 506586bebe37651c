"""Pending work stays bounded, however long a program runs without reading a result."""

import gc

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, run_python

DEFERRED = 2100


def test_a_million_steps_run_in_flat_memory():
    run_python(
        f"""
        import resource, numpy as np, pyvcl as vcl

        def peak_kib():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

        x = vcl.asarray(np.zeros({DEFERRED}, "int32"))
        for step in range(1_000_000):
            x = x + 1
            if step == 50_000:
                early = peak_kib()
        assert peak_kib() - early < 8192, (early, peak_kib())
        assert (np.asarray(x) == 1_000_000).all()
        """,
        # AddressSanitizer would otherwise hold on to freed memory.
        env={"PYVCL_DEVICE": "host", "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=0"},
        timeout=120,
    )


STEPS = {
    "chain": lambda xp, x, step: x * 3 + step,
    "doubling_tree": lambda xp, x, step: (x + x) ^ (x >> 1),
    "shifted_views": lambda xp, x, step: xp.roll(x, 1) + x[::-1],
    "reduction": lambda xp, x, step: x - x.max() // 3 + 1,
    "new_operand": lambda xp, x, step: x + xp.asarray(np.full(DEFERRED, step)),
    "scan": lambda xp, x, step: xp.cumsum(x),
}


@pytest.mark.parametrize("name", STEPS)
def test_loops_that_never_read_hold_a_bounded_graph(name, host):
    expected = np.arange(DEFERRED)
    x = vcl.asarray(expected)
    start, most = _core.counters()["nodes"], 0
    for step in range(6000):
        x, expected = STEPS[name](vcl, x, step), STEPS[name](np, expected, step)
        most = max(most, _core.counters()["nodes"] - start)
    assert most < 3000
    assert_same(x, expected)


def test_pending_work_does_not_hold_every_large_operand(host):
    chunk = np.ones(2**21)
    before = _core.counters()["live_bytes"]
    total = vcl.asarray(chunk)
    for _ in range(99):
        total = total + vcl.asarray(chunk)
    assert _core.counters()["peak_bytes"] - before < 40 * chunk.nbytes
    assert_same(total, chunk * 100)


def test_many_readers_of_one_array(host):
    x = vcl.asarray(np.zeros(DEFERRED, "int16"))
    readers = [x + number for number in range(5000)]
    x += 1
    assert [int(reader[-1]) for reader in readers] == list(range(5000))


def test_new_scalars_and_shapes_compile_nothing_new(opencl):
    values = np.arange(9000, dtype="float32")
    x = vcl.asarray(values)
    with vcl.use(device=opencl), vcl.profile() as profile:
        for step in range(200):
            part = slice(step, 5000 + 7 * step)
            assert_same(x[part] * (step + 0.5) - step, values[part] * (step + 0.5) - step)
    assert sum(task.compiled for task in profile.tasks) <= 3


def test_a_long_loop_on_a_device_compiles_a_few_kernels(opencl):
    x = vcl.asarray(np.zeros(DEFERRED, "int32"))
    with vcl.use(device=opencl), vcl.profile() as profile:
        for step in range(5000):
            x = x + step
        assert_same(x, np.full(DEFERRED, sum(range(5000)), "int32"))
    assert sum(task.compiled for task in profile.tasks) <= 4


def test_nothing_is_left_when_the_arrays_are_gone(size, device):
    def live():
        gc.collect()
        counters = _core.counters()
        return [counters[name] for name in ("nodes", "storages", "live_bytes")]

    def work():
        x = vcl.asarray(np.arange(size, dtype="float32"))
        unread = vcl.exp(x)[1:]
        x *= 1
        with pytest.raises(ValueError):
            unread + x
        return (
            float(x.sum()),
            np.asarray(x, copy=False)[0],
            vcl.accelerate(np.sum)(np.ones(3, "f4")),
        )

    before = live()
    work()
    assert live() == before


def test_an_array_too_large_to_store_does_not_fail_other_work(host):
    x = vcl.asarray(np.arange(2.0**13))
    vast = vcl.broadcast_to(x, (2**44, 2**13)) + 1
    del x
    others = [vcl.asarray(np.ones(9000)) + i for i in range(40)]
    assert [float(other[0]) for other in others] == list(range(1, 41))
    assert_same(vast[5, :3] * 2, np.array([2.0, 4.0, 6.0]))
