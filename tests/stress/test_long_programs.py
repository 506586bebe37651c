"""However long a program runs without reading a result, what it holds stays bounded, and its work
grows in proportion."""

import pickle
import resource

import numpy as np

import pyvcl as vcl
import soak
from pyvcl import _core
from support import assert_like_numpy, assert_same, isolated

from .tools import DEVICE, NO_QUARANTINE

DEFERRED = 2100

STEPS = {
    "chain": lambda xp, x, step: x * 3 + step,
    "doubling tree": lambda xp, x, step: (x + x) ^ (x >> 1),
    "shifted views": lambda xp, x, step: xp.roll(x, 1) + x[::-1],
    "reduction": lambda xp, x, step: x - x.max() // 3 + 1,
    "new operand": lambda xp, x, step: x + xp.asarray(np.full(x.size, step)),
    "scan": lambda xp, x, step: xp.cumsum(x),
    "gather": lambda xp, x, step: x[abs(x) % x.size] + step,
    "stencil": lambda xp, x, step: xp.concatenate([x[:1], x[2:] - x[:-2], x[-1:]]),
}


def peak_kib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@isolated(env=NO_QUARANTINE, timeout=120)
def test_a_million_steps_run_in_flat_memory(host):
    x = vcl.asarray(np.zeros(DEFERRED, "int32"))
    for step in range(1_000_000):
        x = x + 1
        if step == 50_000:
            early = peak_kib()
    assert peak_kib() - early < 8192, (early, peak_kib())
    assert (np.asarray(x) == 1_000_000).all()


def costs_of(step, length, size):
    """What a loop that reads nothing takes: the first three in all, the others at most."""
    expected = np.arange(size)
    for number in range(length):
        expected = step(np, expected, number)
    x, start, nodes, peak = vcl.asarray(np.arange(size)), _core.counters(), 0, 0
    _core.fail_allocation(2**60)
    with vcl.profile() as profile:
        for number in range(length + 1):
            x = step(vcl, x, number) if number < length else vcl.compute(x) or x
            now = _core.counters()
            nodes = max(nodes, now["nodes"] - start["nodes"])
            peak = max(peak, now["peak_bytes"] - start["live_bytes"])
    allocations = 2**60 - _core.fail_allocation(-1)
    assert_same(x, expected)
    traffic = sum(task.bytes for task in profile.tasks)
    return np.array([len(profile.tasks), traffic, allocations, nodes, peak + x.nbytes])


@isolated(timeout=120)
def test_ten_times_the_length_or_the_size_costs_ten_times_as_much(host):
    for name, step in STEPS.items():
        usual, longer = costs_of(step, 300, DEFERRED), costs_of(step, 3000, DEFERRED)
        larger = costs_of(step, 300, 10 * DEFERRED)
        assert (longer <= usual * [12, 12, 12, 1.5, 1.5]).all(), (name, usual, longer)
        assert (larger <= usual * [1.5, 12, 1.5, 1.5, 12]).all(), (name, usual, larger)


@isolated
def test_ten_times_the_arrays_cost_ten_times_as_much(host):
    def allocations(program, count):
        arrays = [vcl.asarray(np.zeros(DEFERRED, "int16")) + number for number in range(count)]
        _core.fail_allocation(2**60)
        program(arrays)
        return 2**60 - _core.fail_allocation(-1)

    for program in (
        lambda arrays: vcl.compute(*arrays),
        lambda arrays: vcl.compute(vcl.stack(arrays)),
        lambda arrays: vcl.compute(sum(arrays)),
        lambda arrays: vcl.accelerate(sum)([np.asarray(x) for x in arrays]),
        pickle.dumps,
    ):
        assert allocations(program, 2000) <= 12 * allocations(program, 200)


@isolated
def test_pending_work_does_not_hold_every_large_operand(host):
    chunk = np.ones(2**21)
    total = vcl.asarray(chunk)
    for _ in range(99):
        total = total + vcl.asarray(chunk)
    assert _core.counters()["peak_bytes"] < 40 * chunk.nbytes
    assert_same(total, chunk * 100)


@isolated
def test_many_readers_of_one_array(host):
    x = vcl.asarray(np.zeros(DEFERRED, "int16"))
    readers = [x + number for number in range(5000)]
    x += 1
    assert [int(reader[-1]) for reader in readers] == list(range(5000))


@isolated(timeout=120)
def test_an_expression_with_500_inputs(device):
    inputs = np.arange(500 * DEFERRED, dtype="int32").reshape(500, -1)
    assert_like_numpy(lambda xp, *terms: sum(terms), *inputs)


@isolated
def test_new_scalars_and_shapes_compile_nothing_new(opencl):
    values = np.arange(9000, dtype="float32")
    x = vcl.asarray(values)
    with vcl.use(device=opencl), vcl.profile() as profile:
        for step in range(200):
            part = slice(step, 5000 + 7 * step)
            assert_same(x[part] * (step + 0.5) - step, values[part] * (step + 0.5) - step)
    assert sum(task.compiled for task in profile.tasks) <= 3


@isolated(env=NO_QUARANTINE, timeout=120)
def test_a_long_loop_on_a_device_holds_a_few_kernels_and_buffers(separate_memory):
    x = vcl.asarray(np.zeros(DEFERRED, "int32"), device=DEVICE)
    for step in range(100_000):
        x = x + step % 7
    assert_same(x, np.full(DEFERRED, sum(step % 7 for step in range(100_000)), "int32"))
    counters = _core.opencl_counters(DEVICE)
    assert counters["held"] <= 4 and counters["fresh_takes"] <= 4, counters


def test_the_soak_tells_growth_from_warming_up_and_noise():
    samples = [
        {"warms up": min(step, 4), "wavers": step % 3, "leaks": step // 4} for step in range(20)
    ]
    assert soak.growth(samples).keys() == {"leaks"}
