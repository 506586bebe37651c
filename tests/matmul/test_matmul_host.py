"""One suite for every worker on the host, with the real libraries."""

import glob
import itertools
import os
import platform

import numpy as np
import pytest
from products import LAYOUTS, assert_equal, check_product, exact, pair, workers_of

import pyvcl as vcl
from libraries import forcing
from pyvcl import _core
from support import COMPLEXES, DTYPES, REALS, run_python

FLOATING = [*REALS, *COMPLEXES]
REFERENCE_BLAS = next(iter(glob.glob("/usr/lib/*/blas/libblas.so.3")), "/missing/libblas.so.3")

# What `use(blas=)` is given, and the worker's name.
CHOICES = {
    "simd": ("simd", "simd"),
    "numpy": ("openblas", "openblas"),
    "openblas32": ("libopenblas.so.0", "openblas"),
    "openblas64": ("libopenblas64.so.0", "openblas"),
    "blis": ("blis", "blis"),
    "reference": (REFERENCE_BLAS, "cblas"),
    "mkl": ("mkl", "mkl"),
}

# (m, k, n): edges of tiles and panels, vectors on either side, and sums of one term.
SHAPES = [
    (1, 1, 1), (3, 3, 3), (5, 7, 4), (8, 8, 8), (9, 33, 17), (1, 70, 37), (37, 70, 1), (1, 9000, 1),
    (19, 1, 23), (2, 40, 600), (101, 270, 37),
]  # fmt: skip


PAIRS = [
    *itertools.product(["dense", "transposed"], repeat=2),
    ("window", "stepped"), ("reversed", "window"), ("stepped", "reversed"),
]  # fmt: skip


@pytest.fixture(params=CHOICES)
def worker(request):
    """The name of each host worker in turn, forced for the length of the test."""
    choice, name = CHOICES[request.param]
    if name == "mkl" and platform.machine() != "x86_64":
        pytest.skip("MKL is made for x86-64 only")
    with forcing(choice, "host"):
        yield name


@pytest.mark.parametrize("dtype", FLOATING, ids=str)
def test_every_shape_and_layout(worker, dtype, rng):
    for (m, k, n), layouts in itertools.product(SHAPES, PAIRS):
        ran = check_product(rng, (m, k), (k, n), dtype, layouts)
        assert ran == [worker] or m == n == 1 or k == 1


@pytest.mark.parametrize("level", _core.simd_levels())
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_our_loops_at_every_instruction_set(host, level, dtype, rng):
    usual = _core.simd_level()
    _core.simd_level(level)
    try:
        with vcl.use(blas="simd"):
            for (m, k, n), layout in itertools.product(SHAPES, ["dense", "transposed", "reversed"]):
                check_product(rng, (m, k), (k, n), dtype, (layout, layout))
            for m, n in itertools.product([4, 5, 6], [2, 4, 8, 16, 32, 64, 129]):
                check_product(rng, (m, 6), (6, n), dtype)
    finally:
        _core.simd_level(usual)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((300, 3, 3), (300, 3, 3)),
        ((70, 32, 33), (70, 33, 34)),
        ((6, 5, 7), (7, 9)),
        ((5, 7), (6, 7, 9)),
        ((6, 1, 7), (7, 9)),
        ((5, 7), (6, 7, 1)),
        ((2, 1, 3, 4, 5), (4, 1, 5, 6)),
        ((40, 9, 8), (40, 8, 1)),
    ],
    ids=str,
)
def test_batches_broadcast(worker, left, right, rng):
    for dtype, layout in itertools.product(["float32", "complex128"], LAYOUTS):
        assert check_product(rng, left, right, dtype, (layout, layout)) == [worker]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_small_products_run_at_once(dtype, rng):
    shapes = [((3, 3), (3, 3)), ((9, 7), (7, 1)), ((30, 30), (30, 30)), ((4, 1, 2, 5), (3, 5, 6))]
    for (left, right), layouts in itertools.product(shapes, PAIRS):
        (a, x), (b, y) = pair(rng, left, dtype, layouts[0]), pair(rng, right, dtype, layouts[1])
        assert not _core.is_pending(a @ b)
        assert_equal(a @ b, x @ y)
        assert_equal(a.mT @ a, x.mT @ x)
        assert_equal(a[0] @ b, x[0] @ y)
        assert_equal(a @ b.astype("bool"), x @ y.astype("bool"))


def test_operands_larger_than_one_packed_block(worker, rng):
    for left, right in [((2100, 3), (3, 5)), ((3, 4200), (4200, 5)), ((5, 3), (3, 2100))]:
        check_product(rng, left, right, "float64", ("stepped", "reversed"))


def test_broadcast_operands(worker, rng):
    row, b = exact(rng, 40, "float64"), exact(rng, (40, 50), "float64")
    ours = vcl.broadcast_to(vcl.asarray(row), (30, 40)) @ vcl.asarray(b)
    assert_equal(ours, np.broadcast_to(row, (30, 40)) @ b)


@pytest.mark.parametrize("dtype", FLOATING, ids=str)
def test_a_matrix_times_its_transpose(worker, dtype, rng):
    for shape, layout in itertools.product([(50, 37), (3, 20, 9), (2100, 3)], LAYOUTS):
        a, x = pair(rng, shape, dtype, layout)
        assert_equal(a.mT @ a, x.mT @ x, f"{shape} {layout}")
    noisy = vcl.asarray(rng.standard_normal((90, 70)).astype(dtype))
    gram = np.asarray(noisy @ noisy.T)
    assert (gram == gram.T).all()


@pytest.mark.parametrize("shape", [(300, 40, 310), (5000, 40, 1)], ids=str)
def test_accumulating_is_one_task_and_needs_no_temporary(worker, shape, rng):
    m, k, n = shape
    for dtype in FLOATING:
        (a, x), (b, y), (c, z) = (pair(rng, s, dtype) for s in [(m, k), (k, n), (m, n)])
        takes = _core.counters()["takes"]
        with vcl.profile() as profile:
            c += a @ b
            vcl.compute(c)
            c -= a[::-1][::-1] @ b
            c -= a @ b
            vcl.compute(c)
        assert _core.counters()["takes"] == takes
        assert [task.worker for task in profile.tasks] == [worker] * 3
        assert_equal(c, z - x @ y)


def test_a_running_sum_of_products_holds_only_a_few(host, rng):
    a, x = pair(rng, (100, 100), "float64")
    total, before = a, _core.counters()["live_bytes"]
    for _ in range(100):
        total = total + a @ a
    vcl.compute(total)
    assert _core.counters()["peak_bytes"] - before < 8 * x.nbytes
    assert_equal(total, x + 100 * (x @ x))


def test_writing_into_views(worker, rng):
    for layout in LAYOUTS:
        (a, x), (b, y) = pair(rng, (90, 80), "float64"), pair(rng, (80, 70), "float64")
        c, z = pair(rng, (90, 70), "float64", layout)
        c += a @ b
        assert_equal(c, z + x @ y, layout)
        c[...] = a @ b
        assert_equal(c, x @ y, layout)


def test_windows_are_updated_in_place(worker, rng):
    (a, x), (c, z) = pair(rng, (200, 200), "float64"), pair(rng, (300, 300), "float64")
    takes = _core.counters()["takes"]
    with vcl.profile() as profile:
        for factor, out in ((a, c), (x, z)):
            out[100:, 100:] -= factor @ factor
            out.T[:200, :200] += factor @ factor
            out[50:250, :200] = factor @ factor
    assert [task.kind for task in profile.tasks] == ["matmul"] * 3
    assert _core.counters()["takes"] == takes
    assert_equal(c, z)


def test_blocks_of_one_matrix_update_each_other(worker, rng):
    a, x = pair(rng, (300, 300), "float64")
    for m in (a, x):
        m[100:, 100:] -= m[100:, :100] @ m[:100, 100:]
        m[:100, :100] = m[:100, 100:] @ m[100:, :100]
    assert_equal(a, x)


def test_epilogues_on_views_of_the_product(host, rng):
    (a, x), (b, y) = pair(rng, (70, 70), "float32"), pair(rng, (70, 70), "float32")
    views = [
        lambda p: p.T,
        lambda p: p[::-1],
        lambda p: p.reshape(35, 140),
        lambda p: p.reshape(2, 35, 70).mT,
        lambda p: p.reshape(-1),
    ]
    for view in views:
        c, z = (m.copy() for m in (view(a), view(x)))
        assert_equal(c - view(a @ b), z - view(x @ y))
        c -= view(a @ b)
        assert_equal(c, z - view(x @ y))


def test_a_product_that_is_kept_is_computed_once(worker, rng):
    (a, x), (c, z) = pair(rng, (90, 90), "float64"), pair(rng, (100, 90), "float64")
    with vcl.profile() as profile:
        kept = a @ a
        c[10:] += kept
        assert_equal(kept, x @ x)
    assert workers_of(profile) == [worker]
    assert_equal(c[10:], z[10:] + x @ x)


def test_scaling_by_zero_keeps_nan_and_infinity(worker, rng):
    x, y, z = (exact(rng, (80, 80), "float64") + 4 for _ in range(3))
    x[1, 2], y[3, 4], z[5, 6] = np.nan, np.inf, np.nan
    a, b, c = map(vcl.asarray, (x, y, z))
    for alpha, beta in [(0.0, 1.0), (2.0, 0.0)]:
        with np.errstate(invalid="ignore"):
            assert_equal(alpha * (a @ b) + beta * c, alpha * (x @ y) + beta * z)


def test_operands_that_a_library_can_address_are_not_copied(worker, rng):
    for layout in ["dense", "transposed", "window"]:
        (a, _), (b, _) = (pair(rng, (200, 200), "float64", layout) for _ in range(2))
        takes = _core.counters()["takes"]
        vcl.compute(a @ b)
        assert _core.counters()["takes"] == takes + 1


def test_integers_go_to_our_loops_whatever_is_forced(worker, rng):
    assert check_product(rng, (60, 70), (70, 80), "int64") == ["simd"]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_long_sums_into_small_outputs(host, dtype, rng):
    with vcl.use(blas="simd"):
        for (m, k, n), layout in itertools.product([(9, 20_003, 7), (40, 8192, 1)], LAYOUTS):
            (a, x), (b, y) = pair(rng, (m, k), dtype, layout), pair(rng, (k, n), dtype)
            assert_equal(a @ b, x @ y)
            c, z = pair(rng, (m, n), dtype, layout)
            c += a @ b
            assert_equal(c, z + x @ y)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="OpenBLAS would start no thread")
def test_elementwise_work_after_a_product_runs_on_the_threads_of_openblas():
    run_python(
        """
        import glob, numpy as np, pyvcl as vcl

        def has_own_threads():
            return "pyvcl\\n" in [open(name).read() for name in glob.glob("/proc/self/task/*/comm")]

        x = np.ones((1000, 1000))
        with vcl.use(threads=1):
            a = vcl.asarray(x)
        with vcl.use(blas="openblas"):
            result = np.asarray(vcl.sqrt(a @ a) + 1, copy=False)
        assert (result == np.sqrt(1000) + 1).all() and not has_own_threads()
        """,
        env={"OPENBLAS_THREAD_TIMEOUT": None, "OPENBLAS_NUM_THREADS": 2, "PYVCL_NUM_THREADS": 2},
    )


@pytest.mark.parametrize("worker", ["openblas32"], indirect=True)
def test_a_batch_after_a_large_product_does_not_wait_for_its_own_threads(worker):
    # This OpenBLAS starts its threads even for the small complex matrices of the batch.
    run_python(
        """
        import numpy as np, pyvcl as vcl
        large, batch = np.ones((200, 200), "complex64"), np.ones((40, 36, 36), "complex64")
        with vcl.use(blas="libopenblas.so.0"):
            for _ in range(3):
                results = vcl.matmul(large, large), vcl.matmul(batch, batch)
        assert (np.asarray(results[1]) == 36).all()
        """,
        timeout=30,
    )


def test_our_bits_do_not_depend_on_the_thread_count(host, rng):
    a, b = (vcl.asarray(rng.standard_normal(shape)) for shape in [(300, 700), (700, 600)])
    results = []
    for threads in (1, 2, 7):
        with vcl.use(blas="simd", threads=threads), vcl.profile() as profile:
            results.append(np.asarray(a @ b))
        assert workers_of(profile) == ["simd"]
    assert (results[0] == results[1]).all() and (results[0] == results[2]).all()
