"""The host's threads follow the machine and the task, and its buffers are reused within a bound."""

import os

import pytest

from support import run_python

PRELUDE = """
import ctypes, os, pathlib, signal, time
import numpy as np, pyvcl as vcl
from pyvcl import _core

def helpers():
    tasks = pathlib.Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text() == "pyvcl\\n"]

def status(task, field):
    return (task / "status").read_text().split(field + ":")[1].split()[0]

def work(count=2_000_000):
    assert float(vcl.sqrt(vcl.asarray(np.full(count, 4.0))).sum()) == 2 * count

library = ctypes.CDLL(_core.__file__)
"""


def run(code, **variables):
    env = {"PYVCL_DEVICE": "host", "OMP_NUM_THREADS": None, **variables}
    return run_python(f"exec({PRELUDE!r})\nif True:{code}", env=env).stdout.strip()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PYVCL_NUM_THREADS": 5}, 5),
        ({"PYVCL_NUM_THREADS": 3, "OMP_NUM_THREADS": 1}, 3),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"PYVCL_NUM_THREADS": "many", "OMP_NUM_THREADS": 1}, 1),
    ],
)
def test_variables_set_the_number_of_threads(variables, expected):
    code = """
        work()
        print(library.pyvcl_get_num_threads(), 1 + len(helpers()))
    """
    assert run(code, **variables) == f"{expected} {expected}"


def test_the_number_of_threads_follows_affinity():
    code = f"""
        import os
        os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])
        import ctypes, pyvcl._core
        assert ctypes.CDLL(pyvcl._core.__file__).pyvcl_get_num_threads() == 1
    """
    run_python(code, env={"OMP_NUM_THREADS": 8})


def test_the_exported_setter_limits_threads():
    code = """
        library.pyvcl_set_num_threads(2)
        work()
        assert len(helpers()) == 1
    """
    run(code, PYVCL_NUM_THREADS=8)


def test_small_tasks_start_no_threads():
    code = """
        work(5000)
        assert not helpers()
    """
    run(code, PYVCL_NUM_THREADS=8)


def test_idle_threads_sleep_and_take_no_signals():
    code = """
        work()
        assert len(helpers()) == 3
        for task in helpers():
            while status(task, "State") != "S":
                time.sleep(0.01)
            blocked = int(status(task, "SigBlk"), 16)
            assert all(blocked >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGTERM))
        work()
    """
    run(code, PYVCL_NUM_THREADS=4)


def test_a_child_forked_during_work_starts_threads_of_its_own():
    code = """
        import threading
        done = threading.Event()
        def keep_busy():
            while not done.is_set():
                work()
        thread = threading.Thread(target=keep_busy)
        thread.start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(20)
                work()
                os._exit(0 if len(helpers()) == 2 else 1)
            if os.wait()[1] != 0:
                os._exit(1)
        done.set()
    """
    run(code, PYVCL_NUM_THREADS=3)


def test_a_loop_takes_no_fresh_blocks():
    code = """
        for count in (100, 5000, 50_000, 3_000_000):
            x = vcl.asarray(np.ones(count))
            for step in range(12):
                if step == 2:
                    before = _core.counters()["fresh_takes"]
                x = x + 1
                vcl.compute(x)
            assert _core.counters()["fresh_takes"] == before, count
    """
    run(code)


def test_idle_blocks_are_bounded_by_what_was_once_in_use():
    code = """
        for count in range(100_000, 4_000_000, 100_000):
            vcl.compute(vcl.arange(count) * 2)
        assert _core.counters()["idle_bytes"] <= 8 * count + 2**25
    """
    run(code)


def test_idle_blocks_make_way_when_memory_is_short():
    code = """
        import resource
        work()
        vcl.compute(vcl.arange(25_000_000) * 2)
        assert _core.counters()["idle_bytes"] >= 200_000_000
        used = 1024 * int(status(pathlib.Path("/proc/self"), "VmSize"))
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**26, -1))
        x = vcl.arange(15_000_000) * 2
        vcl.compute(x)
        assert int(x[-1]) == 29_999_998
        try:
            vcl.compute(vcl.arange(100_000_000) * 2)
        except MemoryError:
            print("refused")
    """
    assert run(code) == "refused"


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_ctrl_c_ends_a_task_that_would_take_hours(axis, threads):
    code = f"""
        import threading
        x = vcl.asarray(np.linspace(0, 1, 2_000_000))
        pending = vcl.sin(x[:, None] * x).sum(axis={axis})
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            vcl.compute(pending)
        except KeyboardInterrupt:
            work()
            print(_core.is_pending(pending))
    """
    assert run(code, PYVCL_NUM_THREADS=threads) == "True"


def test_a_handler_that_does_not_raise_leaves_results_right():
    code = """
        import threading
        a = np.linspace(0, 1, 20_000_000)
        x, seen = vcl.asarray(a), []
        pending = vcl.cumsum(vcl.atan2(x, x + 1) ** x)
        signal.signal(signal.SIGINT, lambda *_: seen.append(float(x[-1])))
        timer = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        total = float(pending[-1])
        timer.join()
        assert seen == [1] and np.isclose(total, np.sum(np.arctan2(a, a + 1) ** a), rtol=1e-12)
    """
    run(code, PYVCL_NUM_THREADS=2)
