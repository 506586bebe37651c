"""NVIDIA's libraries as workers: the stand-ins in tests/c/mock_cuda.c, and the real ones if any."""

import contextlib
import ctypes
import os
import warnings

import numpy as np
import pytest

import faulty_driver
import pyvcl as vcl
from libraries import build
from pyvcl import _core
from support import ROOT, assert_same, isolated, sample

FILES = ["libcuda.so.1", "libcublas.so.13", "libcufft.so.12", "libcusolver.so.12"]
ROWS = 260  # A smaller matrix is always LAPACK's.
on_both = pytest.mark.parametrize("environment", ["mock", "real"], indirect=True)
on_mocks = pytest.mark.parametrize("environment", ["mock"], indirect=True)


@pytest.fixture(scope="module")
def mocks(tmp_path_factory):
    """The first file has all the code, and the others lead to it."""
    folder = tmp_path_factory.mktemp("cuda")
    source = (ROOT / "tests/c/mock_cuda.c").read_text()
    for name in FILES:
        needs = ["-O2", "-lm"] if source else [f"-L{folder}", f"-l:{FILES[0]}"]
        build(folder / name, source, f"-I{ROOT / 'csrc'}", f"-Wl,-soname,{name}", *needs)
        source = ""
    drivers = tmp_path_factory.mktemp("vendors")
    vendors = faulty_driver.Vendors(drivers, faulty_driver.build(tmp_path_factory.getbasetemp()))
    vendors.add_faulty(separate_memory=1, nvidia=1, megahertz=10**6)
    return vendors.env | {"MOCK_CUDA": folder}


@pytest.fixture
def environment(request):
    if request.param == "mock":
        return request.getfixturevalue("mocks")
    if not any("NVIDIA" in device.name for device in vcl.devices()):
        pytest.skip("NVIDIA's libraries need its GPU")
    return {}


def load_mocks():
    """A library that is loaded already comes before any other."""
    folder = os.environ.get("MOCK_CUDA")
    loaded = [ctypes.CDLL(f"{folder}/{name}", os.RTLD_GLOBAL) for name in FILES if folder]
    return loaded[0] if loaded else None


@contextlib.contextmanager
def forcing(library):
    try:
        _, device, _ = _core.find_library(library)
    except vcl.DeviceError as error:
        if "were not found" not in str(error) or "MOCK_CUDA" in os.environ:
            raise
        pytest.skip(f"{library} is not installed")
    token = _core.settings.set(_core.Settings(device, library=library))
    yield device
    _core.settings.reset(token)


def workers_of(profile):
    return {task.worker for task in profile.tasks if task.kind in ("fft", "factor", "matmul")}


def transform(name, a, *args, view=lambda x: x, **options):
    """Returns the workers that had a part in it."""
    function, x = getattr(np.fft, name), vcl.asarray(a)
    expected = function(view(a), *args, **options)
    with vcl.profile() as profile:
        result = np.asarray(function(view(x), *args, **options))
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    bound = 16 * np.finfo(expected.dtype).eps * np.abs(expected).max()
    assert np.abs(result - expected).max() <= bound, (name, a.shape, args, options)
    assert_same(x[...].copy(), a, note="the input")
    return workers_of(profile)


@on_both
@isolated(timeout=120)
def test_cufft_gives_numpys_transforms(environment):
    mock, rng = load_mocks(), np.random.default_rng(0)
    with forcing("cufft"):
        for real in ("float32", "float64"):
            a = sample(rng, (3, 5, 12), real)
            z = a + 1j * sample(rng, a.shape, real)
            for workers in [
                transform("fftn", z),
                transform("ifft2", z, norm="ortho"),
                transform("ifft", a),
                transform("fft", z, 11),
                transform("fftn", z, axes=(0, 1)),
                transform("rfftn", a),
                transform("rfft", a.ravel(), view=lambda x: x[1:13]),
                transform("irfft", z, norm="forward"),
                transform("irfft2", z[0]),
                transform("fft", z[0], view=lambda x: x[::-1, ::2]),
                transform("fft", z[0], view=lambda x: x[2:]),
                transform("rfft", z[0], view=lambda x: x.imag),
            ]:
                assert workers == {"cufft"}
            assert transform("rfft", a, 11) == transform("fft", z, axis=1) == {"generated"}
        large = sample(rng, (2**19 + 3, 2), "complex128")  # CUDA addresses it where it lies.
        assert transform("fft", large, view=lambda x: x[3:]) == {"cufft"}
        if mock:
            assert transform("fft", z, 26) == {"generated"}  # The stand-in refuses to plan it.
            assert 0 < ctypes.c_int.in_dll(mock, "mock_live_plans").value <= 16


def factor(name, *operands, **options):
    """Single precision is laid out by columns, and double by rows from the last."""
    function = getattr(np.linalg, name)
    view = np.transpose if operands[0].itemsize == 4 else np.flipud
    expected = function(*operands, **options)
    given = [view(vcl.asarray(view(x).copy())) for x in operands]
    with vcl.profile() as profile:
        result = function(*given, **options)
    pairs = zip(result, expected, strict=True) if name == "slogdet" else [(result, expected)]
    for ours, theirs in pairs:
        bound = max(2 * np.finfo(theirs.dtype).eps, 1e-10) * np.abs(theirs).max()
        assert_same(ours, theirs, atol=bound, note=name)
        assert ours.strides == theirs.strides
    assert "numpy" not in {task.worker for task in profile.tasks}
    return workers_of(profile)


def calls(dtype):
    rng = np.random.default_rng(0)
    a = sample(rng, (ROWS, ROWS), dtype) / 10
    positive = a @ a.conj().T + np.eye(ROWS, dtype=dtype)
    unread = np.triu(np.full_like(a, np.nan), 1)
    yield "solve", (a, sample(rng, ROWS, dtype)), {}
    yield "solve", (a, rng.integers(9, size=(ROWS, 3))), {}
    yield "inv", (a,), {}
    yield "det", (a,), {}
    yield "slogdet", (a[np.r_[1, 0, 2:ROWS]],), {}
    yield "cholesky", (positive + unread,), {}
    yield "cholesky", (positive + unread.T,), {"upper": True}


def outcome(function, *operands):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = function(*operands)
        except np.linalg.LinAlgError as error:
            return str(error)
    parts = result if isinstance(result, tuple) else [result]
    return (
        type(result),
        [(type(x), x.dtype, x.strides, x.tobytes()) for x in parts],
        [str(w.message) for w in caught],
    )


def call(function, *operands):
    return function(*operands)


def check_doubtful_matrices():
    """They are NumPy's to judge, so even the bits are its own."""
    a = np.random.default_rng(0).normal(size=(ROWS, ROWS))
    repeats, infinite, indefinite = a / 10, a / 10, np.eye(ROWS)
    repeats[200], infinite[7, 3], indefinite[-1, -1] = repeats[5], np.inf, -1
    cases = [(name, x) for name in ("inv", "slogdet", "cholesky") for x in (repeats, infinite)]
    cases += [("cholesky", indefinite), ("cholesky", a[:, :9] @ a[:, :9].T), ("det", a * 99)]
    cases += [
        ("solve", np.ones_like(a), a[0]),
        ("inv", np.eye(ROWS, dtype="float32") / 2**70 / 2**70),
    ]
    for name, *operands in cases:
        function = getattr(np.linalg, name)
        expected = outcome(function, *operands)
        assert outcome(vcl.accelerate(call), function, *operands) == expected, name


@on_both
@isolated(timeout=120)
def test_cusolver_gives_lapacks_answers_or_leaves_them_to_it(environment):
    load_mocks()
    with forcing("cusolver"):
        for dtype in ("float32", "complex128"):
            for name, operands, options in calls(dtype):
                assert factor(name, *operands, **options) == {"cusolver"}
        check_doubtful_matrices()


@isolated
def test_the_hosts_factorisations_have_numpys_bits():
    _core.pretend_candidates(0b11)  # A GPU is expected, and is not worth starting.
    _core.prices(1, {"launch": 1e3})
    for dtype in ("float64", "complex64"):
        for name, operands, options in calls(dtype):
            function = getattr(np.linalg, name)
            if options:
                expected = function(*operands, **options)
                assert_same(function(*map(vcl.asarray, operands), **options), expected)
                continue
            with vcl.profile() as profile:
                result = outcome(vcl.accelerate(call), function, *operands)
            assert result == outcome(function, *operands) and workers_of(profile) == {"lapack"}
    check_doubtful_matrices()


@on_mocks
@isolated(timeout=120)
def test_auto_takes_a_factorisation_to_cusolver_only_if_that_is_quicker(environment):
    load_mocks()
    vcl.devices()
    _core.fake_clock(0)
    _core.pretend_candidates(0b11)
    _core.prices(1, dict.fromkeys(_core.prices(1), 0.0))
    for rows, worker in ((ROWS, "lapack"), (2 * ROWS, "cusolver")):
        with vcl.profile() as profile:
            assert float(np.linalg.det(vcl.asarray(np.eye(rows)))) == 1
        assert workers_of(profile) == {worker}


@on_mocks
@isolated(timeout=120)
def test_cublas_takes_shared_and_copied_operands(environment):
    load_mocks()
    a, b = (sample(np.random.default_rng(0), x, "float32") for x in ((2**21 + 1, 2), (3, 2, 5)))
    with forcing("cublas"), vcl.profile() as profile:
        assert_same(vcl.asarray(a)[-99:] @ vcl.asarray(b), a[-99:] @ b, atol=1e-5)
    assert workers_of(profile) == {"cublas"}


@on_mocks
@isolated(timeout=120)
def test_a_library_that_fails_its_test_is_not_used(environment):
    mock, a = load_mocks(), np.eye(ROWS) + 1
    ctypes.c_int.in_dll(mock, "mock_is_wrong").value = 1
    with vcl.use(device="opencl:0"):
        for _ in range(2):  # The first call finds out.
            assert_same(np.linalg.inv(vcl.asarray(a)), np.linalg.inv(a))
    for library in ("cufft", "cusolver"):
        with pytest.raises(vcl.DeviceError, match="failed its self-test"):
            _core.find_library(library)
    assert ctypes.c_int.in_dll(mock, "mock_live_plans").value == 0
