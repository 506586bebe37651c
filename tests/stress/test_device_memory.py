"""A device's memory is full, or smaller than it claims; and the transfers that make room."""

import signal
import threading
import time
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, SHARED, configure, installed, loaded
from pyvcl import _core
from support import assert_same, isolated, run_python

from .tools import DEVICE, in_threads, make_auto_prefer_the_device, meanwhile, until_on_the_device

MIB = 1 << 20
DATA = np.arange(MIB // 4, dtype="float32")
SMALL_DEVICES = {
    "honest": SEPARATE | {"memory": 4 * MIB},
    "shared_with_others": SEPARATE | {"memory": 64 * MIB, "room": 4 * MIB},
}


def plus_one(x):
    y = x + 1
    vcl.compute(y)
    return y


@installed(**SMALL_DEVICES)
@isolated
def test_more_arrays_than_fit_take_turns(driver):
    arrays = [plus_one(vcl.asarray(DATA + i, device=DEVICE)) for i in range(10)]
    with vcl.profile() as profile:
        results = [plus_one(x) for x in arrays]
    assert {task.device for task in profile.tasks if task.kind == "map"} == {DEVICE}
    assert_same(arrays, [DATA + i + 1 for i in range(10)])
    assert_same(results, [DATA + i + 2 for i in range(10)])
    del arrays, results
    counters = _core.opencl_counters(DEVICE)
    assert counters["live_bytes"] == 0
    assert loaded().faulty_driver_allocated() <= 4 * MIB


@installed(**SMALL_DEVICES)
@isolated
def test_threads_whose_tasks_fit_only_one_at_a_time_take_turns(driver):
    def work(number):
        x, y = (vcl.asarray(DATA + number, device=DEVICE) for _ in range(2))
        for _ in range(10):
            assert_same(x + y, 2 * (DATA + number))

    in_threads(work, 4)


@installed(small=SMALL_DEVICES["shared_with_others"])
@isolated
def test_a_task_that_can_never_fit_raises_however_busy_other_threads_are(driver):
    def work():
        with vcl.profile():  # Which makes it wait for the device, holding its arrays.
            vcl.compute(vcl.sin(x[:, None] * x[:1000]).sum())
        finished.release()

    def count_allocations():
        return _core.opencl_counters(DEVICE)["fresh_takes"]

    x, finished = vcl.asarray(DATA[:9000], device=DEVICE), threading.Semaphore(0)
    with meanwhile(work), meanwhile(work), meanwhile(work):
        for _ in range(5):
            assert finished.acquire(timeout=30)
            before = count_allocations()
            with pytest.raises(MemoryError):
                plus_one(vcl.broadcast_to(x, (200, 9000)))
            assert count_allocations() - before < 30


@installed(small=SMALL_DEVICES["honest"])
@isolated(timeout=30)
def test_a_signal_handler_can_wait_for_a_thread_while_its_own_awaits_a_turn(driver):
    def work():
        with vcl.profile():  # Which makes it wait for the device, holding its arrays.
            plus_one(x)
        plus_one(x)

    def finish_the_work(*_):
        configure(stall=0)
        thread.join()

    x = vcl.asarray(DATA, device=DEVICE)
    assert_same(plus_one(x), DATA + 1)
    before = _core.opencl_counters(DEVICE)["takes"]
    configure(stall=1)
    thread = threading.Thread(target=work)
    thread.start()
    while _core.opencl_counters(DEVICE)["takes"] == before:
        time.sleep(0.001)
    signal.signal(signal.SIGALRM, finish_the_work)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    large = plus_one(vcl.broadcast_to(x[::2], (5, x.size // 2)))
    assert not thread.is_alive()
    assert_same(large, np.tile(DATA[::2] + 1, (5, 1)))


@installed(**SMALL_DEVICES)
@isolated
def test_idle_buffers_make_way(driver):
    for size in (len(DATA) // 2, len(DATA), 7 * len(DATA) // 4, 5 * len(DATA) // 4):
        x = vcl.asarray(np.ones(size, "float32"), device=DEVICE)
        assert_same(plus_one(x), np.full(size, 2, "float32"))
        del x


@installed(small=SMALL_DEVICES["shared_with_others"])
@isolated
def test_a_pinned_task_that_cannot_fit_raises_and_harms_nothing(driver):
    x = plus_one(vcl.asarray(DATA, device=DEVICE))
    with pytest.raises(MemoryError, match=r"opencl:0 .* no room for 8388608 bytes"):
        vcl.compute(x + vcl.zeros((8, 1), dtype="float32", device=DEVICE))
    with pytest.raises(MemoryError):
        vcl.asarray(np.ones(2 * MIB, "float32"), device=DEVICE)
    assert_same([x, plus_one(x)], [DATA + 1, DATA + 2])


@installed(small=SEPARATE | {"largest_buffer": MIB // 2})
@isolated
def test_an_array_over_the_limit_of_one_buffer_is_left_to_the_host(driver):
    with vcl.profile() as profile:
        y = plus_one(vcl.asarray(DATA, device=DEVICE))
    assert [task.device for task in profile.tasks] == ["host"]
    assert_same(y, DATA + 1)


@installed(separate=SEPARATE)
@isolated
def test_an_allocation_that_was_put_off_until_the_launch_is_tried_again(driver):
    x = vcl.asarray(DATA, device=DEVICE)
    configure(fail="EnqueueNDRangeKernel", error=-4)
    assert_same(plus_one(x), DATA + 1)
    configure(fail="EnqueueNDRangeKernel", times=10**9)
    with pytest.raises(MemoryError, match="launch a kernel"):
        plus_one(x)
    configure(fail="")
    assert_same([x, plus_one(x)], [DATA, DATA + 1])


@installed(shared=SHARED, separate=SEPARATE)
@isolated
def test_auto_goes_on_with_the_host_and_warns_once(driver):
    make_auto_prefer_the_device()
    x = vcl.asarray(DATA)
    until_on_the_device(lambda: plus_one(x))
    configure(fail="CreateBuffer", error=-4, times=10**9)
    larger = vcl.asarray(np.tile(DATA, 2))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(4):
            assert_same(plus_one(larger), np.tile(DATA, 2) + 1)
    assert [warning.category for warning in caught] == [RuntimeWarning]
    configure(fail="")
    until_on_the_device(lambda: plus_one(x))  # Being full is not held against it.


@installed(separate=SEPARATE)
@isolated
def test_transfers_work_without_pinned_memory_and_survive_a_failure(driver):
    data = np.frombuffer(np.random.default_rng(0).bytes(9 * MIB + 3), "uint8")
    vcl.devices()
    configure(fail="EnqueueMapBuffer", times=10**9)
    assert_same(vcl.asarray(data, device=DEVICE), data)
    for nth in (1, 3):
        configure(fail="EnqueueWriteBuffer", nth=nth, times=1)
        with pytest.raises(vcl.DeviceError, match="receive data"):
            vcl.asarray(data, device=DEVICE)
        x = vcl.asarray(data, device=DEVICE)
        configure(fail="EnqueueReadBuffer", nth=nth)
        with pytest.raises(vcl.DeviceError, match="send data"):
            np.asarray(x)
        assert_same(x, data)


def test_exit_handlers_and_finalisers_read_what_only_the_device_holds(separate_memory):
    code = """
        import atexit
        atexit.register(lambda: print(float(x[-1]), float((x + 1)[-1])))
        import numpy as np, pyvcl as vcl

        class Checkpoint:
            def __init__(self, state):
                self.state = state
            def __del__(self):
                print(float(self.state[-1]))

        x = vcl.asarray(np.ones(99_999, "float32"), device="opencl:0") + 1
        vcl.compute(x)
        checkpoint = Checkpoint(x)
    """
    assert run_python(code, env=separate_memory).stdout.split() == ["2.0", "3.0", "2.0"]
