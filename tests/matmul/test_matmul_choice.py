"""Finding, refusing and choosing workers."""

import ctypes

import pytest
from products import assert_equal, check_product, pair

import libraries
import pyvcl as vcl
from support import run_python

NAMES = ["simd", "openblas", "mkl", "blis", "cblas", "generated", "clblast", "cublas"]

PRELUDE = """
import numpy as np, pyvcl as vcl

def worker_of_a_product():
    a = vcl.asarray(np.ones((200, 200)))
    with vcl.profile() as profile:
        assert float((a @ a[::1].copy())[0, 0]) == 200
    return next(task.worker for task in profile.tasks if task.kind == "matmul")
"""


@pytest.mark.every_library
def test_workers_are_listed_with_their_libraries(opencl):
    workers = vcl.workers()
    assert {worker.name for worker in workers} <= set(NAMES)
    assert ("simd", "host", None) in workers
    assert ("generated", opencl, None) in workers
    files = [worker.library for worker in workers if worker.device == "host" and worker.library]
    assert len(set(files)) == len(files) > 0


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="atlas") as raised:
        vcl.use(blas="atlas")
    assert all(name in str(raised.value) for name in NAMES)


def test_an_absent_worker_gives_the_reason():
    with pytest.raises(vcl.DeviceError, match=r"/missing/libblas\.so.*No such file"):
        vcl.use(blas="/missing/libblas.so")
    with pytest.raises(vcl.DeviceError, match="no CBLAS routines"):
        vcl.use(blas="libm.so.6")
    if not any("NVIDIA" in device.name for device in vcl.devices()):
        with pytest.raises(vcl.DeviceError, match=r"cublas.*(not an NVIDIA GPU|OpenCL)"):
            vcl.use(blas="cublas")


SPY = """
#include <dlfcn.h>
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
const char *last;
int threads, openblas_get_num_threads(void);
#define SPY(name, T) \\
    void name(int o, int s, int t, \\
    int m, int n, int k, T x, const T *a, int p, const T *b, int q, T y, T *c, int r) { \\
    last = "gemm", threads = openblas_get_num_threads(); \\
    NEXT(name)(o, s, t, m, n, k, x, a, p, b, q, y, c, r); }
SPY(cblas_sgemm, float)
SPY(cblas_dgemm, double)
void cblas_dgemv(int o, int t, int m, int n, double x,
    const double *a, int p, const double *b, int q, double y, double *c, int r) {
    last = "gemv", NEXT(cblas_dgemv)(o, t, m, n, x, a, p, b, q, y, c, r); }
void cblas_dsyrk(int o, int u, int t, int n, int k,
    double x, const double *a, int p, double y, double *c, int r) {
    last = "syrk", NEXT(cblas_dsyrk)(o, u, t, n, k, x, a, p, y, c, r); }
"""


def test_each_shape_gets_its_routine_and_the_thread_limit_holds(host, tmp_path, rng):
    path = libraries.build(tmp_path / "spy.so", SPY, "-l:libopenblas.so.0")
    spy = ctypes.CDLL(path)
    usual = spy.openblas_get_num_threads()
    (a, x), (b, y) = pair(rng, (200, 100), "float64"), pair(rng, (100, 150), "float64")
    cases = [
        ("gemv", lambda a, b: a @ b[:, 0]),
        ("gemv", lambda a, b: a[0] @ b),
        ("syrk", lambda a, b: a.T @ a),
        ("syrk", lambda a, b: a @ a.T),
        ("gemm", lambda a, b: a[:100].T @ a[100:]),
    ]
    with vcl.use(blas=path, threads=1):
        for routine, product in cases:
            assert_equal(product(a, b), product(x, y))
            assert ctypes.c_char_p.in_dll(spy, "last").value.decode() == routine
    assert ctypes.c_int.in_dll(spy, "threads").value == 1
    assert spy.openblas_get_num_threads() == usual


def test_the_environment_forces_a_worker():
    run_python(PRELUDE + "assert worker_of_a_product() == 'simd'", env={"PYVCL_BLAS": "simd"})
    failed = run_python(PRELUDE + "worker_of_a_product()", env={"PYVCL_BLAS": "atlas"}, status=1)
    assert "unknown BLAS 'atlas'" in failed.stderr


def test_a_worker_brings_its_device_unless_one_is_forced(opencl, rng):
    with vcl.use(blas="generated"):
        assert check_product(rng, (131, 77), (77, 259), "float32") == ["generated"]
    with vcl.use(device=opencl, blas="simd"):
        assert check_product(rng, (131, 77), (77, 259), "float32") == ["generated"]
    with vcl.use(device="host", blas="generated"):
        assert check_product(rng, (131, 77), (77, 259), "int32") == ["simd"]


@pytest.mark.every_library
def test_listing_workers_adds_no_blas_names_to_the_process():
    run_python(
        """
        import ctypes, pyvcl as vcl
        assert len(vcl.workers()) > 1
        assert not any(hasattr(ctypes.CDLL(None), name) for name in ("dgemm_", "cblas_dgemm"))
        """
    )


def test_a_short_script_loads_no_library():
    run_python(
        PRELUDE
        + """
def loaded():
    with open("/proc/self/maps") as maps:
        return {line.split()[-1] for line in maps if ".so" in line}

vcl.compute(vcl.ones(100_000) + 1)
with vcl.profile():
    before = loaded()
assert len({worker_of_a_product() for _ in range(3)}) == 1
assert loaded() == before
"""
    )
