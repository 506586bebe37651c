"""Ctrl-C ends long work on the host, and the application's own handlers stay in force."""

import signal
import socket
import threading

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, isolated

from .tools import check_work, endless_sum, interrupt, press_ctrl_c, untouched_zeros


@pytest.mark.parametrize("threads", [1, 3])
@isolated
def test_ctrl_c_ends_a_sum_that_would_take_hours(threads, host):
    for axis in (None, 0, 1):
        with vcl.use(threads=threads):
            pending = endless_sum(axis)
        interrupt(lambda pending=pending: vcl.compute(pending))
        assert _core.is_pending(pending)


@isolated
def test_ctrl_c_ends_every_way_of_reading(host):
    interrupt(lambda: np.asarray(endless_sum()))
    interrupt(lambda: float(endless_sum()[0]))
    interrupt(lambda: vcl.sort(endless_sum()).tolist())
    rows = vcl.accelerate(lambda a: np.broadcast_to(a * 2, (a.size, a.size)).sum(1))
    interrupt(lambda: rows(np.ones(2_000_000)))


@isolated
def test_ctrl_c_ends_an_update_and_leaves_its_target_whole(host):
    def assign_to_part(x):
        x[::2] = endless_sum()

    def add_to_shared(x):
        x += endless_sum()

    x = vcl.asarray(np.ones(4_000_000))
    interrupt(lambda: assign_to_part(x))
    assert_same(x, np.ones(4_000_000))
    shared = np.ones(2_000_000)
    interrupt(lambda: add_to_shared(vcl.asarray(shared, copy=False)))
    assert (shared == 1).all()
    interrupt(lambda: vcl.compute(vcl.asarray(shared) + endless_sum()))


@pytest.mark.parametrize(("blas", "dtype"), [("simd", "int32"), ("openblas", "float32")])
@isolated
def test_ctrl_c_ends_a_product_that_would_take_minutes(blas, dtype, host):
    zeros = vcl.asarray(untouched_zeros(2**34, dtype), copy=False)
    wide, batch = zeros.reshape(2048, -1), zeros[: 2**25].reshape(2, 256, -1)
    with vcl.use(blas=blas, threads=2):
        interrupt(lambda: wide @ wide[1:].T)
        interrupt(lambda: vcl.broadcast_to(batch[0], (4000, 256, 2**16)) @ batch[1].T)


@isolated(env={"PYVCL_NUM_THREADS": 2})
def test_a_handler_that_does_not_raise_leaves_results_right(host):
    a = np.linspace(0, 1, 20_000_000)
    x, seen = vcl.asarray(a), []
    pending = vcl.cumsum(vcl.atan2(x, x + 1) ** x)
    signal.signal(signal.SIGINT, lambda *_: seen.append(float(x[-1])))
    timer = press_ctrl_c(0.02)
    total = float(pending[-1])
    timer.join()
    assert seen == [1] and np.isclose(total, np.sum(np.arctan2(a, a + 1) ** a), rtol=1e-12)


@isolated
def test_an_event_loop_hears_of_one_ctrl_c_once(host):
    """asyncio runs a handler for each byte that arrives at the wakeup file."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.fileno())
    interrupt(lambda: vcl.compute(endless_sum()))
    assert signal.set_wakeup_fd(-1) == writer.fileno()
    assert list(reader.recv(16)) == [signal.SIGINT]


@isolated
def test_handlers_survive_a_driver_and_a_ctrl_c(opencl):
    """PoCL's LLVM takes these signals as it starts, and resets them all at its first one."""
    seen, numbers = [], [signal.SIGUSR1, signal.SIGTERM]
    for number in numbers:
        signal.signal(number, lambda number, frame: seen.append(number))
    assert float(vcl.ones(9999, device=opencl).sum()) == 9999
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    for number in numbers:
        signal.raise_signal(number)
    assert seen == numbers
    assert float(vcl.ones(9999, device=opencl).sum()) == 9999


@isolated
def test_a_handler_set_while_drivers_load_is_kept(opencl):
    """SIGALRM is one that no driver takes, so only our own restoring could lose it."""
    seen = []
    starter = threading.Thread(target=vcl.devices)
    starter.start()
    starter.join(0.01)
    signal.signal(signal.SIGALRM, lambda number, frame: seen.append(number))
    starter.join()
    signal.raise_signal(signal.SIGALRM)
    assert seen == [signal.SIGALRM]


@isolated
def test_a_storm_of_signals_disturbs_nothing(device):
    """As under a sampling profiler: any system call may be cut short."""
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
    try:
        for _ in range(20):
            check_work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
