"""Python threads use pyvcl at the same time."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyvcl as vcl
from support import LARGE, assert_same, run_python


def in_threads(work, device, count=8):
    start = threading.Barrier(count)

    def run(number):
        start.wait()
        with vcl.use(device=device):
            return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def test_the_gil_is_released_during_long_work(host):
    """With no switches on a timer, the other thread can run only if `compute` lets it."""
    x = vcl.asarray(np.linspace(0, 1, 4000))
    pending = vcl.sin(x[:, None] * x).sum(axis=1)
    go, events = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), events.append("other thread")))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        vcl.compute(pending)
        events.append("computed")
    finally:
        sys.setswitchinterval(interval)
        thread.join()
    assert events == ["other thread", "computed"]


def test_threads_with_their_own_arrays(device):
    def work(number):
        x = vcl.asarray(np.full(LARGE, number))
        for _ in range(20):
            x += 1
            total = int(x.sum())
        return total

    assert in_threads(work, device) == [(number + 20) * LARGE for number in range(8)]


def test_threads_read_one_pending_array(host):
    values = np.arange(10.0 * LARGE)
    for _ in range(10):
        shared = vcl.sqrt(vcl.asarray(values))
        results = in_threads(
            lambda n, shared=shared: np.asarray(shared + n if n % 2 else shared), host
        )
        assert_same(results, [np.sqrt(values) + n % 2 * n for n in range(8)])


@pytest.mark.parametrize("pending", [False, True], ids=["stored", "pending"])
def test_threads_write_their_own_rows_of_one_array(pending, size, host):
    x = vcl.zeros((8, size)) if pending else vcl.asarray(np.zeros((8, size)))

    def work(number):
        for _ in range(30):
            x[number] += number
            x[number, 0] = x[number, 1]

    in_threads(work, host)
    assert_same(x, np.arange(8.0)[:, None] * np.full(size, 30))


def test_a_forked_child_computes_on_the_host():
    run_python(f"""
        import os, numpy as np, pyvcl as vcl
        x = vcl.asarray(np.ones({10 * LARGE}))
        assert float(vcl.sqrt(x).sum()) == x.size
        pending = x + 1
        if os.fork() == 0:
            os._exit(0 if float(pending.sum()) == 2 * x.size else 1)
        assert os.wait()[1] == 0
    """)


def test_the_deepest_plans_fit_a_small_stack():
    run_python("""
        import threading
        import numpy as np, pyvcl as vcl

        def programs(xp):
            x = xp.arange(50_000) % 7
            chain = seams = scans = x
            for i in range(1, 200):
                chain = chain ^ i
                seams = xp.roll(seams, i)
                scans = xp.cumsum(scans)
            return [np.asarray(each) for each in (chain, seams, scans)]

        def work():
            with vcl.use(device="host"):
                results.extend(programs(vcl))

        results = []
        # A sanitizer's frames are larger.
        threading.stack_size((1024 if "asan" in open("/proc/self/maps").read() else 256) << 10)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        assert np.array_equal(results, programs(np))
    """)
