"""The workers of an OpenCL device. Each new kernel takes PoCL about a second to compile, and each
of CLBlast's about ten, so the cases are chosen to share them."""

import ctypes
import itertools
from pathlib import Path

import numpy as np
import pytest
from products import LAYOUTS, assert_equal, check_product, pair, workers_of

import pyvcl as vcl
from faulty_driver import SEPARATE, SHARED, configure, installed, loaded
from libraries import absent, forcing
from support import assert_same, isolated, run_python

# (left, right): edges of tiles, vectors on either side, tiny batches and three batch axes.
SHAPES = [
    ((132, 72), (72, 260)),
    ((131, 77), (77, 259)),
    ((70, 1), (1, 90)),
    ((370, 70), (70, 1)),
    ((1, 700), (700, 370)),
    ((3000, 3, 3), (3000, 3, 3)),
    ((3, 1, 4, 20, 9), (2, 1, 9, 18)),
    ((6, 50, 7), (7, 90)),
]


def is_gpu(device):
    return vcl.Device(device).kind == "gpu"


@pytest.fixture
def generated(opencl):
    with vcl.use(device=opencl, blas="generated"):
        yield opencl


def test_every_shape_and_layout(generated, rng):
    for (left, right), layout in itertools.product(SHAPES, LAYOUTS):
        assert check_product(rng, left, right, "float32", (layout, layout)) == ["generated"]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float64", "complex128"])
def test_every_kind_of_dtype(generated, dtype, rng):
    shapes = SHAPES if is_gpu(generated) else [SHAPES[1], SHAPES[3]]
    for left, right in shapes:
        assert check_product(rng, left, right, dtype) == ["generated"]


def test_long_sums_are_split_and_symmetry_is_used(generated, rng):
    check_product(rng, (2, 90_000), (90_000, 1), "float32")
    for shape in [(9000, 10), (40, 300)]:
        a, x = pair(rng, shape, "float32")
        assert_equal(a.T @ a, x.T @ x)


def test_the_epilogue_is_fused(generated, rng):
    (a, x), (b, y) = pair(rng, (4, 70, 50), "float32"), pair(rng, (50, 90), "float32")
    (bias, z), (c, w) = pair(rng, (1, 90), "float32"), pair(rng, (4, 70, 90), "float32")
    with vcl.profile() as profile:
        result = (vcl.maximum(2 * (a @ b) + bias, 0) - c).astype("int16")
        vcl.compute(result)
    assert [task.kind for task in profile.tasks if task.kind != "transfer"] == ["matmul"]
    assert_same(result, (np.maximum(2 * (x @ y) + z, 0) - w).astype("int16"))
    c -= a @ b
    assert_equal(c, w - x @ y)
    c, w = pair(rng, (4, 90, 70), "float32", "window")
    c -= (a @ b).mT
    assert_equal(c, w - (x @ y).mT)


def test_padding_adds_no_nan(generated):
    x, y = np.ones((131, 77), "float32"), np.ones((77, 259), "float32")
    x[130, 76], y[76, 258] = np.inf, np.inf
    assert_equal(vcl.asarray(x) @ vcl.asarray(y), x @ y)


def test_the_kernels_for_gpus(separate_memory):
    """PoCL with memory of its own gets the kernels that use local memory."""
    run_python(
        f"""
        import sys
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import numpy as np, pyvcl as vcl
        from products import assert_equal, check_product, pair

        rng = np.random.default_rng(0)
        with vcl.use(device="opencl:0", blas="generated"):
            for left, right in {SHAPES[3:6]}:
                check_product(rng, left, right, "float32")
            check_product(rng, (2, 90_000), (90_000, 1), "float32")
            check_product(rng, (252, 72), (72, 256), "float32")
            check_product(rng, (3, 1, 4, 61, 77), (2, 1, 77, 59), "int16", ("transposed",) * 2)
            a, x = pair(rng, (9000, 30), "complex64")
            assert_equal(a.T @ a, x.T @ x)
        """,
        env=separate_memory,
        timeout=180,
    )


@pytest.fixture(params=["clblast", "cublas"])
def library(request, opencl):
    if request.param == "cublas" and "NVIDIA" not in vcl.Device(opencl).name:
        pytest.skip("cuBLAS needs an NVIDIA GPU")
    with forcing(request.param, opencl):
        yield request.param


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_libraries(library, opencl, dtype, rng):
    if not is_gpu(opencl) and dtype in ("float64", "complex64"):
        pytest.skip("two dtypes take both ways of passing a scalar, and compiling is slow")
    for (left, right), layout in itertools.product(SHAPES[:5], ["dense", "window"]):
        stale = vcl.full((left[0], right[1]), np.nan, dtype) + 1
        vcl.compute(stale)
        del stale  # Its memory is the next to be used.
        assert check_product(rng, left, right, dtype, (layout, layout)) == [library]
    (a, x), (b, y) = pair(rng, (70, 50), dtype), pair(rng, (50, 90), dtype)
    c, z = pair(rng, (70, 90), dtype)
    with vcl.profile() as profile:
        c -= a @ b
        vcl.compute(c)
    assert workers_of(profile) == [library]
    assert_equal(c, z - x @ y)


def test_libraries_take_batches_and_transposes(library, rng):
    assert check_product(rng, (70, 50), (50, 90), "float32", ("transposed", "dense")) == [library]
    assert check_product(rng, (3, 1, 40, 9), (4, 9, 38), "float32") == [library]


def test_what_a_library_cannot_address_goes_to_our_kernels(library, rng):
    assert check_product(rng, *SHAPES[1], "float32", ("reversed",) * 2) == ["generated"]


@pytest.mark.parametrize("library", ["cublas"], indirect=True)
def test_cublas_shares_large_arrays_with_our_kernels(library, rng):
    a, x = pair(rng, (2048, 2048), "float64")
    with vcl.profile() as profile:
        for _ in range(3):
            a = vcl.remainder(a @ a, 5) - 2
            x = np.remainder(x @ x, 5) - 2
        vcl.compute(a)
    assert workers_of(profile) == ["cublas"] * 3
    assert "host" not in [task.device for task in profile.tasks]
    assert_equal(a, x)


def override_clblast(kernel, **parameters):
    """Replaces CLBlast's own tuning for float32, so that small matrices take its every path."""
    opencl, platform, device = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    assert opencl.clGetPlatformIDs(1, ctypes.byref(platform), None) == 0
    assert opencl.clGetDeviceIDs(platform, ctypes.c_ulong(6), 1, ctypes.byref(device), None) == 0
    count = len(parameters)
    names = (ctypes.c_char_p * count)(*map(str.encode, parameters))
    values = (ctypes.c_size_t * count)(*parameters.values())
    override = ctypes.CDLL("libclblast.so.1").CLBlastOverrideParameters
    assert override(device, kernel.encode(), 32, ctypes.c_size_t(count), names, values) == 0


def clblast_that_pads_from(side):
    forced = forcing("clblast", "opencl:0")
    override_clblast("GemmRoutine", XGEMM_MIN_INDIRECT_SIZE=side)
    return forced


@installed(shared=SHARED)
@isolated(timeout=300)
def test_clblast_takes_large_matrices_from_anywhere_in_a_batch(driver, rng):
    """None of these needs padding, and CLBlast's batched routine would then read the wrong ones."""
    with clblast_that_pads_from(100), vcl.profile() as profile:
        (a, x), (b, y) = (pair(rng, (3, 256, 256), "float32") for _ in range(2))
        for product in (
            lambda a, b: a[1:] @ b[1:],
            lambda a, b: a[::2] @ b[::2],
            lambda a, b: a[0].T @ b[:2],
            lambda a, b: a.mT[1:] @ b[:2],
        ):
            assert_equal(product(a, b), product(x, y))
    assert workers_of(profile) == ["clblast"] * 4


@installed(shared=SHARED)
@isolated(timeout=300)
def test_clblast_is_not_given_memory_that_its_vectors_would_fault_on(driver, rng):
    memory = rng.integers(-3, 4, 256 * 256 + 16).astype("float32")
    x = memory[-memory.ctypes.data % 64 // 4 + 1 :][: 256 * 256].reshape(256, 256)
    with clblast_that_pads_from(100):
        a = vcl.asarray(x, copy=False)
        assert_equal(a @ a, x @ x)


@pytest.mark.parametrize(("columns", "worker"), [(16, "generated"), (32, "clblast")])
@installed(shared=SHARED)
@isolated(timeout=300)
def test_an_old_clblast_is_not_used_with_the_tiles_that_it_gets_wrong(columns, worker, driver, rng):
    """The first are those that release 1.5.3 has for a TITAN RTX."""
    try:
        ctypes.CDLL("libclblast.so.1")
    except OSError:
        absent("clblast")
    names = "GEMMK KREG KWG KWI MDIMA MDIMC MWG NDIMB NDIMC NWG SA SB STRM STRN VWM VWN".split()
    values = [1, 2, 1, 1, 16, 16, 32, 8, 8, columns, 0, 0, 0, 0, 2, 1]
    vcl.devices()
    override_clblast("Xgemm", **dict(zip(names, values, strict=True)))
    with clblast_that_pads_from(100):
        workers = check_product(rng, (129, 100), (100, 145), "float32")
    (library,) = [each.library for each in vcl.workers() if each.name == "clblast"]
    is_mended = tuple(map(int, library.rpartition(".so.")[2].split("."))) >= (1, 6, 3)
    assert workers == ["clblast" if is_mended else worker]


@installed(small=SEPARATE | {"largest_buffer": 4 << 20, "room": 6 << 20})
@isolated(timeout=300)
def test_clblast_is_never_left_without_room_to_pad(driver, rng):
    with clblast_that_pads_from(100):
        assert check_product(rng, (601, 601), (601, 601), "float32") == ["generated"]
        assert check_product(rng, (301, 301), (301, 301), "float32") == ["clblast"]
        a, b = (pair(rng, (301, 301), "float32")[0] for _ in range(2))
        vcl.compute(c := a + b)
        configure(fail="CreateBuffer", times=10**6, error=-4)
        with pytest.raises(MemoryError):
            c[:281] += a[:281] @ b
            vcl.compute(c)


@installed(slow={"kind": "gpu", "megahertz": 1, "compute_units": 1})
@isolated(timeout=300)
def test_a_library_s_long_product_is_cut_into_calls(driver, rng):
    with forcing("clblast", "opencl:0"):
        for left, right, layout in [
            ((600, 40), (40, 50), "transposed"),
            ((2, 7, 30, 40), (7, 40, 150), "dense"),
        ]:
            before = loaded().faulty_driver_launches()
            assert check_product(rng, left, right, "float32", (layout, "dense")) == ["clblast"]
            assert loaded().faulty_driver_launches() - before > 2
