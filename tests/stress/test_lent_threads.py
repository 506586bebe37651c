"""Host work that follows a product may run on OpenBLAS's threads, which OpenBLAS still needs."""

import ctypes
import os
import sysconfig
import threading
import time

import numpy as np
import pytest

import pyvcl as vcl
from libraries import build
from pyvcl import _core
from support import isolated, need_module, unavailable

from .tools import check_work, endless_sum, in_child, meanwhile

TWO_THREADS = {
    "PYVCL_DEVICE": "host",
    "PYVCL_BLAS": "openblas",
    "PYVCL_NUM_THREADS": 2,
    "OPENBLAS_NUM_THREADS": 2,
    "OPENBLAS_THREAD_TIMEOUT": None,
}
MATRIX = np.ones((300, 300))


@pytest.fixture(autouse=True)
def openblas_has_threads():
    pools = need_module("threadpoolctl").threadpool_info()
    if not any(pool.get("threading_layer") == "pthreads" for pool in pools):
        unavailable("NumPy's BLAS is not an OpenBLAS with threads of its own")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("OpenBLAS starts no threads on one processor")


def loans():
    return _core.counters()["loans"]


def compute_after_a_product(result):
    x = vcl.asarray(MATRIX)
    vcl.compute(x @ x)
    vcl.compute(result)


@isolated(env=TWO_THREADS)
def test_long_work_leaves_them_to_numpy_and_to_a_fork_and_an_exit():
    threading.Thread(target=compute_after_a_product, args=[endless_sum()], daemon=True).start()
    time.sleep(0.3)
    assert (MATRIX @ MATRIX)[0, 0] == 300
    in_child(check_work)
    assert loans() == 0


@isolated(env=TWO_THREADS)
def test_forks_come_while_the_main_thread_borrows_them():
    """The main thread needs the GIL to look for Ctrl-C, and a thread that forks holds it."""

    def fork():
        time.sleep(0.03)
        if (child := os.fork()) == 0:
            os._exit(0)
        os.waitpid(child, 0)

    # Huge angles are slower than estimated, so the loan lasts until it looks.
    x = vcl.asarray(np.full(2000, 1e100))
    with meanwhile(fork):
        while loans() < 5:
            mean = vcl.sin(x[:, None] * x).mean()
            compute_after_a_product(mean)
            assert np.isclose(float(mean), np.sin(1e100 * 1e100))


HIDDEN_POOL = """
int calls;
__attribute__((used))
static int gotoblas_pthread(int count, void (*job)(void *), char *at, int step) {
    calls++;
    for (int i = 0; i < count; i++)
        job(at + i * step);
    return 0;
}
int openblas_get_parallel(void) { return 1; }
int openblas_get_num_threads(void) { return 2; }
void openblas_set_num_threads(int count) {}
"""


@pytest.mark.parametrize("is_replaced", [False, True], ids=["as loaded", "upgraded meanwhile"])
@isolated(env=TWO_THREADS)
def test_they_are_found_in_a_library_that_does_not_export_them(is_replaced, tmp_path):
    """As in the wheels of NumPy 2.5. The reference BLAS does the arithmetic."""
    folder = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/blas"  # Not OpenBLAS's stand-in.
    options = "-l:libblas.so.3", f"-Wl,-rpath,{folder}"
    path = build(tmp_path / "hiding.so", HIDDEN_POOL, *options)
    calls = ctypes.c_int.in_dll(ctypes.CDLL(path), "calls")
    if is_replaced:
        newer = HIDDEN_POOL.replace("calls++", "calls += 2")
        os.replace(build(tmp_path / "newer.so", newer, *options), path)
    with vcl.use(blas=path):
        for _ in range(20):
            compute_after_a_product(vcl.sqrt(vcl.asarray(np.ones(10**6))))
    assert (calls.value > 0) != is_replaced and calls.value == loans()
