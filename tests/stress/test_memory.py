"""When the host's memory runs out, the answer is MemoryError, and life goes on."""

import contextlib
import functools
import itertools

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, SHARED, installed
from pyvcl import _core
from support import assert_same, isolated, unavailable

from .tools import DEVICE, IS_SANITIZED, check_work, live_objects, memory_limit, status

MIB = 2**20
ONE_THREAD = {"PYVCL_NUM_THREADS": 1}  # The stacks of more would count against a limit.

limits_memory = pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer dies under a memory limit")


@isolated
def test_a_result_larger_than_any_machine(device):
    x = vcl.broadcast_to(vcl.asarray(1.0), (2**28,))
    with pytest.raises(MemoryError):
        np.asarray(x[:, None] + x)
    assert float(x[:3].sum()) == 3


@isolated
def test_an_array_too_large_to_store_does_not_fail_other_work(host):
    x = vcl.asarray(np.arange(2.0**13))
    vast = vcl.broadcast_to(x, (2**44, 2**13)) + 1
    del x
    others = [vcl.asarray(np.ones(9000)) + i for i in range(40)]
    assert [float(other[0]) for other in others] == list(range(1, 41))
    assert_same(vast[5, :3] * 2, np.array([2.0, 4.0, 6.0]))


@isolated
def test_an_update_of_several_regions_is_whole_whichever_allocation_fails(host):
    """The smaller region runs last, and has too many live values for the stack."""

    def update(xp, x):
        terms = [xp.sin(xp.asarray(data[:40_000]) + number) for number in range(12)]
        value = xp.concat(
            [xp.asarray(data[:60_000]), functools.reduce(lambda a, b: xp.atan2(b, a), terms)]
        )
        return x[2:], value

    data = np.arange(100_002.0)
    expected = data[2:] + update(np, data)[1]
    for count in itertools.count():
        part, value = update(vcl, vcl.asarray(data))
        _core.fail_allocation(count)
        try:
            part += value
        except MemoryError:
            assert_same(part, data[2:])
            continue
        has_failed = _core.fail_allocation(-1) < 0
        assert np.allclose(np.asarray(part), expected, rtol=0, atol=1e-6)
        if not has_failed:
            return


@limits_memory
@isolated(env=ONE_THREAD)
def test_idle_blocks_make_way(host):
    check_work()
    vcl.compute(vcl.arange(25_000_000) * 2)
    assert _core.counters()["idle_bytes"] >= 200_000_000
    with memory_limit(64 * MIB):
        x = vcl.arange(15_000_000) * 2
        vcl.compute(x)
        assert int(x[-1]) == 29_999_998
        with pytest.raises(MemoryError):
            vcl.compute(vcl.arange(100_000_000) * 2)


@limits_memory
@isolated(env=ONE_THREAD)
def test_idle_blocks_leave_room_for_numpy(host):
    used = 1024 * int(status("VmSize"))
    with memory_limit(used):
        vcl.compute(*[vcl.full(used // 5, 1, dtype="int8") for _ in range(4)])
        assert np.empty(2 * used // 3, "int8").size


@limits_memory
@pytest.mark.parametrize("is_loaded", [False, True], ids=["at first use", "later"])
@pytest.mark.every_library
@isolated(env=ONE_THREAD)
def test_a_product_does_without_a_blas_that_would_exit_for_want_of_memory(is_loaded, host):
    a = vcl.asarray(np.ones((700, 700)))
    if is_loaded:
        vcl.compute(a[:9, :9] @ a[:9, :9])
    blas = "openblas" if is_loaded else None
    with vcl.use(blas=blas), vcl.profile() as profile, memory_limit(16 * MIB):
        assert float((a @ a).min()) == 700
    assert {task.worker for task in profile.tasks} == {"simd"}
    assert "openblas" in [worker.name for worker in vcl.workers()]


@limits_memory
@installed(shared=SHARED)
@isolated(env=ONE_THREAD)
def test_a_driver_is_not_loaded_without_room_for_its_libraries_and_threads(driver):
    with memory_limit(400 * MIB), pytest.raises(vcl.DeviceError, match=r"memory limit .* start"):
        vcl.Device(DEVICE)
    check_work()


@limits_memory
@installed(shared=SHARED)
@isolated(env=ONE_THREAD)
def test_a_compiler_that_would_abort_for_want_of_memory_is_not_called(driver):
    for length, headroom, action in ((9000, 40 * MIB, "compile"), (45000, 2 * MIB, "launch")):
        values = np.arange(length, dtype="float32")
        x = vcl.asarray(values, device=DEVICE)
        y = x * 3 + 1
        with memory_limit(headroom), pytest.raises(MemoryError, match=action):
            vcl.compute(y)
        assert_same(y, values * 3 + 1)


@limits_memory
@installed(shared=SHARED)
@isolated(env=ONE_THREAD)
def test_only_a_launch_of_a_new_shape_needs_room(driver):
    source = "kernel void add_one(global float *y) { y[get_global_id(0)] += 1; }"
    add_one = vcl.Kernel(source, "add_one")
    y = vcl.asarray(np.zeros(64, "float32"), device=DEVICE)
    add_one(y, size=64, local=8)
    assert_same(y, np.full(64, 1, "float32"))
    with memory_limit(8 * MIB):
        add_one(y, size=64, local=8)
        with pytest.raises(MemoryError, match="needs to launch a kernel"):
            add_one(y, size=64, local=16)
    assert_same(y, np.full(64, 2, "float32"))


@limits_memory
@installed(shared=SHARED)
@isolated(env=ONE_THREAD)
def test_a_product_does_without_clblast_where_its_kernels_would_not_compile(driver):
    a = vcl.asarray(np.ones((200, 200), "float32"), device=DEVICE)
    if "clblast" not in [worker.name for worker in vcl.workers()]:
        unavailable("the BLAS 'clblast' is not installed")
    with vcl.use(blas="clblast"), vcl.profile() as profile, memory_limit(300 * MIB):
        assert_same(a @ a, np.full((200, 200), 200, "float32"))
    assert {task.worker for task in profile.tasks if task.kind == "matmul"} == {"generated"}


@limits_memory
@installed(separate=SEPARATE)
@isolated(env=ONE_THREAD)
def test_want_of_room_to_compile_sends_no_arrays_to_the_host(driver):
    arrays = [vcl.full(4 * MIB, i, dtype="float32", device=DEVICE) + 1 for i in range(4)]
    vcl.compute(*arrays)
    x = vcl.asarray(np.ones(9000, "float32"), device=DEVICE)
    before = _core.opencl_counters(DEVICE)["live_bytes"]
    assert before >= 64 * MIB
    with memory_limit(40 * MIB), pytest.raises(MemoryError, match="compile"):
        vcl.compute(x * 3 - x)
    assert _core.opencl_counters(DEVICE)["live_bytes"] >= before


HUNGRY = {
    "map": lambda x: x + 1,
    "scan": vcl.cumsum,
    "sort": vcl.sort,
    "gather": lambda x: x[vcl.arange(x.size)],
    "mask": lambda x: x[x > 0],
    "join": lambda x: vcl.concat([x, x]),
    "product": lambda x: x.reshape(-1, 2) @ vcl.ones((2, 2)),
    "overlapping write": lambda x: x.__setitem__(slice(None, None, -1), x),
    "accelerate": lambda x: vcl.accelerate(np.sqrt)(np.asarray(x, copy=False)),
    "copy": np.asarray,
}


@limits_memory
@isolated(env=ONE_THREAD)
def test_every_kind_of_work_leaves_its_input_intact(host):
    values = np.arange(8_000_000.0)
    x = vcl.asarray(values)
    before = live_objects()
    for name, work in HUNGRY.items():
        with memory_limit(16 * MIB):
            with pytest.raises(MemoryError):
                vcl.compute(work(x), x)
                pytest.fail(f"{name} fitted")
            check_work(10_000)
        assert live_objects() == before, name
        assert np.array_equal(np.asarray(x, copy=False), values), name


@limits_memory
@pytest.mark.parametrize("headroom", [0, 2 * MIB])
@isolated(env={"PYVCL_NUM_THREADS": 8})
def test_at_first_use_there_is_no_room_for_threads_or_libraries(headroom, host):
    values = np.linspace(0, 1, 2_000_000)
    expected = np.exp(values).sum()
    with memory_limit(headroom), contextlib.suppress(MemoryError):
        total = float(vcl.exp(vcl.asarray(values, copy=False)[:20_000]).max())
        assert total == pytest.approx(np.exp(values[19_999]))
        assert float(vcl.accelerate(lambda a: np.exp(a).sum())(values)) == pytest.approx(expected)
    assert float(vcl.exp(vcl.asarray(values)).sum()) == pytest.approx(expected)


@limits_memory
@isolated(env=ONE_THREAD)
def test_small_arrays_fill_the_heap(host):
    x, kept = vcl.asarray(np.ones(100)), [None] * 100_000
    pending = vcl.asarray(np.ones(3000))
    first = [x + 1, pending + 1]
    with memory_limit(8 * MIB):
        try:
            for place in range(len(kept)):
                kept[place] = (x if place % 2 else pending) + place
        except MemoryError:
            kept.clear()
        assert not kept and [float(each[0]) for each in first] == [2, 2]
