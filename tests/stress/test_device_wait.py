"""Ctrl-C ends a wait for a device, and a driver that is starting leaves the handlers alone."""

import ctypes
import os
import signal
import threading
import time

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, SHARED, configure, installed
from pyvcl import _core
from support import LARGE, assert_same, isolated, run_python

from .tools import DEVICE, interrupt, live_objects, press_ctrl_c

DATA = np.arange(LARGE, dtype="float32")


@installed(separate=SEPARATE)
@isolated
def test_ctrl_c_ends_every_way_of_waiting(driver):
    x = vcl.asarray(DATA, device=DEVICE)
    configure(stall=1)
    y = x + 1
    interrupt(lambda: vcl.compute(y))
    interrupt(lambda: np.asarray(y))
    interrupt(lambda: float(y[5]))
    interrupt(lambda: y.tolist())
    interrupt(lambda: np.from_dlpack(y, device="cpu"))
    interrupt(lambda: vcl.compute(y.to_device("host") + 1))
    interrupt(lambda: vcl.asarray(DATA, device=DEVICE))
    configure(stall=0)
    assert_same([x, y], [DATA, DATA + 1])


@installed(separate=SEPARATE)
@isolated
def test_ctrl_c_ends_a_wait_for_another_thread_that_is_waiting(driver):
    x = vcl.asarray(DATA, device=DEVICE)
    configure(stall=1)
    y = x + 1
    reader = threading.Thread(target=np.from_dlpack, args=[y])
    reader.start()
    reader.join(0.1)
    while _core.is_pending(y):
        reader.join(0.1)
    for action in (np.asarray, np.from_dlpack, lambda y: vcl.compute(y + 1)):
        interrupt(lambda action=action: action(y))
    configure(stall=0)
    assert_same(y, DATA + 1)


@installed(separate=SEPARATE)
@isolated
def test_ctrl_c_ends_a_loop_that_has_run_far_ahead_and_each_step_counts_once(driver):
    x, steps = vcl.asarray(DATA, device=DEVICE), 0

    def run_ahead():
        nonlocal x, steps
        while True:
            x, steps = x + 1, steps + 1
            x.to_device(DEVICE)[:1] += 0

    configure(stall=1)
    interrupt(run_ahead)
    configure(stall=0)
    assert_same(x, DATA + steps)


@installed(shared=SHARED)
@isolated
def test_memory_that_an_abandoned_kernel_uses_stays_alive(driver):
    before = live_objects()
    x = vcl.asarray(DATA, device=DEVICE)
    square = vcl.reshape(x[:90_000] % 3, (300, 300))
    vcl.compute(square)
    configure(stall=1)
    with vcl.use(blas="generated"):
        pending = [x + 1, square @ square]
    for index in range(2):
        interrupt(lambda index=index: vcl.compute(pending[index]))
    del x, square
    kept = pending.pop()
    pending.clear()
    bystanders = [vcl.asarray(np.full(LARGE, 7, "float32"), device="host") for _ in range(4)]
    configure(stall=0)
    expected = DATA[:90_000].reshape(300, 300) % 3
    assert_same(kept, expected @ expected)
    assert_same(bystanders, [np.full(LARGE, 7, "float32")] * 4)
    del kept, bystanders
    assert live_objects() == before


@installed(shared=SHARED, separate=SEPARATE)
@isolated
def test_a_handler_that_does_not_raise_leaves_results_right(driver):
    x = vcl.asarray(DATA, device=DEVICE)
    signal.signal(signal.SIGINT, lambda number, frame: configure(stall=0))
    for read in (np.asarray, lambda y: (vcl.compute(y), y)[1]):
        configure(stall=1)
        press_ctrl_c()
        assert_same(read(x + 1), DATA + 1)


def test_a_script_that_ctrl_c_ends_does_not_wait_for_its_kernels(faulty):
    code = """
        import os, signal, threading, pyvcl as vcl, faulty_driver
        x = vcl.ones(99_999, device="opencl:0") + 1
        faulty_driver.configure(stall=1)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        vcl.compute(x)
    """
    run_python(code, env=faulty(**SEPARATE), status=-signal.SIGINT)


@installed(hung={"hang": "GetDeviceIDs"})
@isolated(env={"_PYVCL_PROBATION_SECONDS": 1000})
def test_ctrl_c_ends_probation(driver):
    interrupt(vcl.devices)
    interrupt(lambda: vcl.ones(3, device="gpu"))
    with pytest.raises(ChildProcessError):
        os.wait()


@installed(slow={"pause": "GetDeviceIDs", "pause_ms": 300})
@isolated
def test_a_handler_set_just_before_the_driver_sets_its_own_is_kept(driver):
    """The driver pauses, and then has PoCL list its devices, which is when LLVM takes SIGUSR1."""
    seen = []
    starter = threading.Thread(target=vcl.devices)
    starter.start()
    while "libpocl" not in open("/proc/self/maps").read():  # noqa: SIM115
        time.sleep(0.005)
    time.sleep(0.05)
    signal.signal(signal.SIGUSR1, lambda number, frame: seen.append(number))
    starter.join()
    assert len(vcl.devices()) == 2
    ctypes.CDLL(None)["raise"](signal.SIGUSR1)
    assert seen == [signal.SIGUSR1]
