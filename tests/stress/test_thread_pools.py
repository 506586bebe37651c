"""The number of threads follows the machine and the caller, and idle threads sleep."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import ROOT, isolated, need_module, need_program, run_python

from .tools import check_work, helper_threads, in_threads, meanwhile, status


def thread_limit():
    return ctypes.CDLL(_core.__file__).pyvcl_get_num_threads()


def threads_used():
    check_work()
    return 1 + len(helper_threads())


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"PYVCL_NUM_THREADS": "5"}, 5),
        ({"PYVCL_NUM_THREADS": "3", "OMP_NUM_THREADS": "1"}, 3),
        ({"OMP_NUM_THREADS": "1,4"}, 1),
        ({"PYVCL_NUM_THREADS": "many", "OMP_NUM_THREADS": "1"}, 1),
    ],
)
def test_variables_set_the_number(variables, expected):
    code = f"import {__name__} as tests; print(tests.thread_limit(), tests.threads_used())"
    printed = run_python(code, env={"PYVCL_DEVICE": "host", **variables}).stdout
    assert printed.split() == [str(expected)] * 2


def test_the_number_follows_affinity():
    code = f"""
        import os
        os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])
        import {__name__} as tests
        assert tests.thread_limit() == 1
    """
    run_python(code, env={"OMP_NUM_THREADS": 8})


@pytest.fixture(scope="module")
def redirection(tmp_path_factory):
    library = tmp_path_factory.mktemp("redirection") / "other_root.so"
    source = ROOT / "tests/c/other_root.c"
    subprocess.run([need_program("cc"), "-shared", "-fPIC", source, "-o", library], check=True)
    return library


ONE_PROCESSOR = {
    "version 2": {"proc/self/cgroup": "0::/job", "sys/fs/cgroup/job/cpu.max": "80000 100000"},
    "version 2, above": {
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/step/cpu.max": "max 100000",
        "sys/fs/cgroup/job/cpu.max": "100000 100000",
    },
    "version 1, mounted as the root": {
        "proc/self/cgroup": "3:memory:/job\n2:cpu,cpuacct:/job",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
    },
}


@pytest.mark.parametrize("files", ONE_PROCESSOR.values(), ids=ONE_PROCESSOR)
def test_every_pool_follows_a_quota(files, redirection, vendors, tmp_path):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    vendors.add_pocl()
    code = f"""
        import pyvcl as vcl
        import {__name__} as tests
        before = int(tests.status("Threads"))
        assert tests.thread_limit() == 1 == tests.threads_used()
        assert float(vcl.ones(9999, device="opencl").sum()) == 9999
        assert int(tests.status("Threads")) == before + 1  # PoCL's.
    """
    variables = {"LD_PRELOAD": redirection, "OTHER_ROOT": tmp_path, "PYVCL_DEVICE": "host"}
    run_python(code, env=vendors.env | variables | {"OMP_NUM_THREADS": 8})


@pytest.mark.parametrize("imports", ["threadpoolctl, pyvcl", "pyvcl, threadpoolctl"])
def test_threadpoolctl_sees_and_limits_the_pool(imports):
    need_module("threadpoolctl")
    code = f"""
        import {imports}
        import {__name__} as tests

        def ours():
            pools = threadpoolctl.threadpool_info()
            return [pool["num_threads"] for pool in pools if pool["internal_api"] == "pyvcl"]

        assert ours() == [8]
        with threadpoolctl.threadpool_limits(2):
            assert ours() == [2] == [tests.threads_used()]
        assert ours() == [8]
    """
    run_python(code, env={"PYVCL_NUM_THREADS": 8, "PYVCL_DEVICE": "host"})


@isolated(env={"OMP_NUM_THREADS": None})
def test_joblib_workers_share_the_processors(host):
    joblib = need_module("joblib")
    used = joblib.Parallel(2)(joblib.delayed(threads_used)() for _ in range(2))
    assert max(used) <= max(joblib.cpu_count() // 2, 1)


@isolated(env={"PYVCL_NUM_THREADS": 8})
def test_small_tasks_start_no_threads(host):
    check_work(5000)
    assert not helper_threads()


@isolated(env={"PYVCL_NUM_THREADS": 4})
def test_idle_threads_sleep_and_take_no_signals(host):
    assert threads_used() == 4
    for task in helper_threads():
        while status("State", task) != "S":
            time.sleep(0.01)
        blocked = int(status("SigBlk", task), 16)
        assert all(blocked >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGTERM))
    check_work()


@isolated(env={"PYVCL_NUM_THREADS": 6})
def test_a_scan_stops_waiting_for_threads_that_have_no_processor(host):
    def in_place():
        y = x.ravel().copy()
        return vcl.cumsum(y, out=y)

    def breaks():
        return _core.counters()["broken_relays"]

    x = vcl.asarray(np.random.default_rng(0).standard_normal((2, 1_000_020)))
    scans = [in_place, lambda: (x * x).cumsum(axis=1), lambda: x.reshape(-1, 20).cumsum(axis=0)]
    with vcl.use(threads=1):
        expected = [np.asarray(scan()) for scan in scans]
    assert breaks() == 0
    vcl.compute(in_place())  # Starts the threads, which then have to share with a rival.
    for task in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(task.name), [min(os.sched_getaffinity(0))])
    rival = np.ones(10**6)
    with meanwhile(lambda: np.sin(rival)):
        for scan, values in zip(scans, expected, strict=True):
            before = breaks()
            while breaks() < before + 2:
                assert np.array_equal(np.asarray(scan()), values)


@pytest.mark.every_library
@isolated(timeout=120)
def test_pools_that_take_turns_start_no_more_threads_and_all_fall_asleep(opencl):
    def take_turns():
        for worker in libraries:
            with vcl.use(device="host", blas=worker.library):
                assert float(vcl.sqrt(x @ x).sum()) == 20 * x.size
            assert (a @ a)[0, 0] == 400
            assert float(vcl.ones(9999, device=opencl).sum()) == 9999
            check_work()

    def tasks():
        return sorted(Path("/proc/self/task").iterdir())

    a = np.ones((400, 400))
    x = vcl.asarray(a)
    libraries = [worker for worker in vcl.workers() if worker.device == "host" and worker.library]
    take_turns()
    time.sleep(0.2)  # Until then, threads lent by OpenBLAS may have stood in for our own.
    check_work()
    started = tasks()
    for _ in range(3):
        take_turns()
    assert len(tasks()) <= len(started)
    for task in tasks():
        while task.name != str(os.getpid()) and status("State", task) != "S":
            time.sleep(0.01)


@pytest.mark.every_library
@isolated
def test_passing_threads_leave_a_bounded_number_of_blas_threads_behind():
    x = vcl.ones((300, 300))

    def multiply(_):
        for worker in workers:
            with vcl.use(device="host", blas=worker.library or worker.name, threads=2):
                assert (x @ x)[0, 0] == 300

    workers = [worker for worker in vcl.workers() if worker.device == "host"]
    multiply(0)
    before = int(status("Threads"))
    for _ in range(60):
        in_threads(multiply, 1)
    assert int(status("Threads")) - before < 30
