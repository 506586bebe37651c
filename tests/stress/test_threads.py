"""Sixteen threads get the results that one would. `make races` runs this under ThreadSanitizer."""

import os
import sys
import threading

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from random_programs import report
from support import LARGE, SMALL, assert_same, isolated

from .tools import DEVICE, IS_SANITIZED, in_threads, pretend_the_device_is_free

POOL = {"PYVCL_NUM_THREADS": 3}


def mixed_work(xp, number):
    """Exact in any order, and the same kernels for every number."""
    a = xp.asarray(np.arange(160_000, dtype="float32").reshape(400, 400) % 3) + number
    a[1:] -= a[:-1]
    return [np.asarray(each) + 0 for each in (a.sum(axis=0), a[:9] @ a[:, :40])]


def check_mixed_work(device_of):
    def work(number):
        with vcl.use(device=device_of(number)):
            return mixed_work(vcl, number)

    assert_same(in_threads(work), [mixed_work(np, number) for number in range(16)])


@isolated(env=POOL)
def test_first_use_of_the_host(tmp_path):
    os.environ["PYVCL_CACHE_DIR"] = str(tmp_path)
    check_mixed_work(lambda number: "auto")


def check_cold_start(device, cache):
    os.environ["PYVCL_CACHE_DIR"] = str(cache)
    check_mixed_work(lambda number: [device, device, "host", "auto"][number % 4])
    counters = _core.opencl_counters(device)
    assert counters["compiled"] + counters["loaded"] == counters["held"], "a kernel was built twice"


@isolated(env=POOL, timeout=180)
def test_first_use_of_a_device_with_a_cold_cache(opencl, tmp_path):
    check_cold_start(opencl, tmp_path)


@isolated(env=POOL, timeout=180)
def test_first_use_of_a_device_with_its_own_memory(separate_memory, tmp_path):
    check_cold_start(DEVICE, tmp_path)


@pytest.mark.every_library
@isolated(env=POOL)
def test_first_listing_of_devices_and_workers():
    listings = in_threads(lambda number: (vcl.devices(), vcl.workers()))
    assert listings == [(vcl.devices(), vcl.workers())] * 16


@pytest.fixture
def environment(faulty):
    return faulty(separate_memory=1, memory=40 * LARGE, largest_buffer=8 * LARGE)


@isolated(env=POOL, timeout=180)
def test_auto_starts_a_device_and_moves_to_it_while_threads_work(environment):
    """The driver starts and compiles on the background thread, and the device is too small."""
    pretend_the_device_is_free(host_memory_price=1e-3)

    def count(number):
        x = vcl.asarray(np.full(LARGE, number, "float32"))
        with vcl.profile() as profile:
            for step in range(20):
                x = x + 1
                vcl.compute(x)
                if step % 5 == 0:
                    _core.await_background()
        assert_same(x, np.full(LARGE, number + 20, "float32"))
        return {task.device for task in profile.tasks}

    assert set().union(*in_threads(count)) == {"host", DEVICE}


@isolated(env=POOL, timeout=120)
def test_random_programs(host):
    sys.setswitchinterval(1e-5)
    failures = in_threads(lambda number: [report(5000 + 2 * number + n, [host]) for n in range(2)])
    assert not any(map(any, failures)), failures


@isolated(env=POOL)
def test_threads_read_one_pending_array(host):
    values = np.arange(1.0 * LARGE)
    for _ in range(4):
        shared = vcl.sqrt(vcl.asarray(values))
        results = in_threads(lambda n, shared=shared: np.asarray(shared + n if n % 2 else shared))
        assert all(np.array_equal(results[n], np.sqrt(values) + n % 2 * n) for n in range(16))


@isolated(env=POOL, timeout=120)
def test_threads_share_one_array_between_devices(separate_memory):
    x = vcl.asarray(np.zeros((16, 20_000), "float32"))

    def work(number):
        with vcl.use(device=DEVICE if number % 2 else "host"):
            for step in range(1, 6):
                x[number] += number
                assert float(x[number, 7]) == step * number

    in_threads(work)
    assert_same(x, np.arange(16, dtype="float32")[:, None] * np.full(20_000, 5, "float32"))


@isolated(env=POOL)
def test_threads_write_their_own_rows_of_one_array(host):
    for size in (SMALL, 20_000):
        for x in (vcl.zeros((16, size)), vcl.asarray(np.zeros((16, size)))):

            def work(number, x=x):
                for _ in range(5):
                    x[number] += number
                    x[number, 0] = x[number, 1]

            in_threads(work)
            assert_same(x, np.arange(16.0)[:, None] * np.full(size, 5))


@isolated
def test_the_gil_is_released_during_long_work(host):
    """With no switches on a timer, the other thread can run only if `compute` lets it. A busy
    system may not schedule that thread during one task, so there are many."""
    x = vcl.asarray(np.linspace(0, 1, 2500))
    go, events = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), events.append("other thread")))
    sys.setswitchinterval(1000)
    thread.start()
    go.set()
    for _ in range(1000):
        if not events:
            vcl.compute(vcl.sin(x[:, None] * x).sum(axis=1))
    events.append("computed")
    thread.join()
    assert events == ["other thread", "computed"]


def deepest_programs(xp):
    x = xp.arange(50_000) % 7
    chain = seams = scans = centred = picks = x
    square = products = xp.asarray(np.eye(64)[::-1])
    for i in range(1, 200):
        chain = chain ^ i
        seams = xp.roll(seams, i)
        scans = xp.cumsum(scans)
        centred = centred - centred.max()
        picks = x[picks]
        products = products @ square
    return [np.asarray(each) for each in (chain, seams, scans, centred, picks, products)]


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's frames are larger")
@isolated
def test_the_deepest_graphs_fit_a_stack_of_128_kib(host):
    threading.stack_size(128 << 10)
    assert_same(in_threads(lambda _: deepest_programs(vcl), 1)[0], deepest_programs(np))


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer's frames are larger")
@isolated(timeout=120)
def test_a_driver_compiles_for_a_thread_with_a_stack_of_128_kib(opencl, tmp_path):
    def work(_):
        x = vcl.ones((99, 99), dtype="float32", device=opencl)
        for _ in range(90):
            x = x * 1 + 0
        return float(x[0, 0])

    os.environ["POCL_CACHE_DIR"] = str(tmp_path)
    threading.stack_size(128 << 10)
    assert in_threads(work, 1) == [1]
