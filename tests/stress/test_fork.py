"""A forked child keeps its arrays and computes on the host. It never hangs."""

import ctypes
import glob
import multiprocessing
import os
import threading
import time

import numpy as np
import pytest

import pyvcl as vcl
from libraries import absent, build, forcing, skipping_if_absent
from support import LARGE, assert_same, isolated, need_module

from .tools import DEVICE, LIBC, check_work, helper_threads, in_child, meanwhile


def sum_on(device):
    return float(vcl.ones(9999, device=device).sum())


def total_of_squares(x):
    return float((x * x).sum())


def worker_of_a_product():
    a = vcl.asarray(np.ones((200, 200)))
    with vcl.profile() as profile:
        assert float((a @ a.copy())[0, 0]) == 200
    return next(task.worker for task in profile.tasks if task.kind == "matmul")


@isolated
def test_after_a_bare_import_the_child_has_every_device(opencl):
    def child():
        assert sum_on(opencl) == 9999

    in_child(child)
    child()


@isolated
def test_the_child_has_stored_and_pending_arrays():
    x = vcl.asarray(np.ones(10 * LARGE))
    assert float(vcl.sqrt(x).sum()) == x.size
    pending = x + 1
    in_child(lambda: assert_same(pending.sum(), np.float64(2 * x.size)))


@pytest.mark.parametrize("first_use", ["listing", "computing"])
@isolated
def test_after_opencl_has_started_a_pinned_device_suggests_spawn(first_use, separate_memory):
    arrays, device = [vcl.ones(9999, device=DEVICE)], vcl.Device(DEVICE)
    if first_use == "computing":
        vcl.compute(*arrays)

    def child():
        for attempt in (lambda: float(arrays.pop().sum()), lambda: sum_on(DEVICE)):
            with pytest.raises(vcl.DeviceError, match="spawn"):
                attempt()
        with pytest.raises(vcl.DeviceError, match="spawn"):
            _ = device.name
        assert DEVICE in repr(device) and vcl.devices() == ["host"]
        check_work()

    in_child(child)
    assert float(arrays[0].sum()) == 9999


@isolated(env={"PYVCL_NUM_THREADS": 3})
def test_a_child_forked_during_work_starts_threads_of_its_own(host):
    def child():
        check_work()
        assert len(helper_threads()) == 2

    with meanwhile(check_work):
        for _ in range(5):
            in_child(child)


@pytest.mark.parametrize("part", [slice(None), slice(1, None)], ids=["whole", "part"])
@isolated
def test_the_child_never_sees_half_of_another_thread_s_update(part, host):
    x = vcl.asarray(np.zeros(8_000_000))

    def update():
        view = x[part]
        view += 1
        vcl.compute(x)

    def child():
        assert float(x[1:].min()) == float(x[1:].max())

    with meanwhile(update):
        for _ in range(8):
            in_child(child)


@isolated
def test_a_fork_while_another_thread_uses_a_device(opencl):
    with meanwhile(lambda: sum_on(opencl)):
        for _ in range(5):
            in_child(check_work)
        assert sum_on(opencl) == 9999


def force_blas(name):
    os.environ["PYVCL_BLAS"] = name  # For every thread.
    with skipping_if_absent(name):
        assert worker_of_a_product() == name


@pytest.mark.parametrize("name", ["openblas", "blis", "mkl"])
@isolated
def test_the_child_can_multiply_though_another_thread_was(name, host):
    force_blas(name)

    def child():
        assert worker_of_a_product() == name

    with meanwhile(worker_of_a_product):
        for _ in range(5):
            in_child(child)


OPENMP_OPENBLAS = next(
    iter(glob.glob("/usr/lib/*/openblas-openmp/libopenblas.so.0")), "/missing/libopenblas0-openmp"
)
COUNT_A_TEAM = """
int count_a_team(void) {
    int count = 0;
    #pragma omp parallel num_threads(2) reduction(+ : count)
    count++;
    return count;
}
"""
TEAMS_OF_TWO = {"OMP_NUM_THREADS": 2, "PYVCL_NUM_THREADS": 2, "OPENBLAS_NUM_THREADS": None}


def multiply_on_openmp():
    with forcing(OPENMP_OPENBLAS):
        assert worker_of_a_product() == "openblas"


@isolated(env=TEAMS_OF_TWO)
def test_the_child_can_use_openmp_though_a_blas_had_a_team(tmp_path, host):
    other = ctypes.CDLL(build(tmp_path / "other.so", COUNT_A_TEAM, "-fopenmp"))

    def child():
        multiply_on_openmp()
        assert other.count_a_team() == 2
        in_child(multiply_on_openmp)

    for _ in range(2):
        multiply_on_openmp()
        in_child(child)


@isolated(env=TEAMS_OF_TWO)
def test_the_child_can_load_a_blas_though_other_code_had_a_team(tmp_path, host):
    if not os.path.exists(OPENMP_OPENBLAS):
        absent(OPENMP_OPENBLAS)
    assert ctypes.CDLL(build(tmp_path / "other.so", COUNT_A_TEAM, "-fopenmp")).count_a_team() == 2

    def child():
        multiply_on_openmp()
        in_child(multiply_on_openmp)

    in_child(child)


@isolated(env={"KMP_INIT_AT_FORK": "FALSE"})  # As an import of joblib or scikit-learn sets it.
def test_the_child_can_exit_though_mkl_was_told_to_ignore_forks(host):
    force_blas("mkl")
    time.sleep(0.1)  # For its threads to fall asleep.
    in_child(worker_of_a_product)
    LIBC.getenv.restype = ctypes.c_char_p
    assert LIBC.getenv(b"KMP_INIT_AT_FORK") == b"FALSE"


def when_this_thread_ends(function, argument):
    """Has the C library call a function of its own among the thread's destructors."""
    key = ctypes.c_uint()
    assert LIBC.pthread_key_create(ctypes.byref(key), function) == 0
    assert LIBC.pthread_setspecific(key, argument) == 0


@isolated
def test_a_fork_waits_for_the_end_of_a_thread_that_used_mkl(tmp_path, host):
    """MKL holds its locks for microseconds then, so slow destructors stand in for its own."""
    force_blas("mkl")
    first, last = tmp_path / "first", tmp_path / "last"
    first.touch()
    last.touch()
    names = bytes(first), bytes(last)

    def multiply():
        worker_of_a_product()
        when_this_thread_ends(LIBC.unlink, names[0])
        when_this_thread_ends(LIBC.usleep, ctypes.c_void_p(300_000))
        when_this_thread_ends(LIBC.unlink, names[1])

    def child():
        assert not last.exists()
        assert worker_of_a_product() == "mkl"

    threading.Thread(target=multiply).start()
    while first.exists():
        time.sleep(0.001)
    in_child(child)


@isolated
def test_a_child_forked_from_a_thread_can_fork_again():
    def in_thread():
        if os.fork() == 0:
            status = os.fork() and os.wait()[1]
            os._exit(status != 0 or total_of_squares(vcl.ones(LARGE)) != LARGE)
        statuses.append(os.wait()[1])

    check_work()
    statuses, thread = [], threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    assert statuses == [0]


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@isolated
def test_multiprocessing_after_a_device_was_used(method, separate_memory):
    assert sum_on(DEVICE) == 9999
    arrays = [vcl.full(LARGE, float(number)) for number in range(4)]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(total_of_squares, arrays) == [LARGE * n * n for n in range(4)]
        assert_same(pool.apply(vcl.negative, arrays[-1:]), np.full(LARGE, -3.0))
        if method == "fork":
            with pytest.raises(vcl.DeviceError, match="spawn"):
                pool.apply(sum_on, [DEVICE])
        else:
            assert pool.apply(sum_on, [DEVICE]) == 9999


@isolated
def test_joblib_after_a_device_was_used(opencl):
    """Arguments this large reach the workers as read-only mapped files."""
    joblib = need_module("joblib")
    assert sum_on(opencl) == 9999
    size, accelerated = 3 * LARGE, vcl.accelerate(total_of_squares)
    calls = [joblib.delayed(total_of_squares)(vcl.full(size, 2.0))]
    mapped = [joblib.delayed(accelerated)(np.full(size, 2.0))]
    for backend, work in [("multiprocessing", calls), ("loky", calls + mapped)]:
        assert set(joblib.Parallel(2, backend=backend)(2 * work)) == {4 * size}
